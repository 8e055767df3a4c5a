"""The graph that comes with a simulated table: incomplete, padded with false links, or about something else."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from knowstfm.priors.default.draws import Range, log_uniform

MAX_MEAN_DEGREE = 40


@dataclass(frozen=True)
class Knowledge:
    truthful_probability: float = 0.7  # otherwise the graph is about other columns altogether
    known_share: Range = (0.5, 1.6)  # of the true memberships
    wrong_share: Range = (-0.5, 0.5)
    linked_share: Range = (0.15, 1.4)  # of the pairs in a group
    idle_probability: float = 0.5  # of curated sets that mean nothing for these samples
    idle_memberships: Range = (0.1, 1.5)  # per column
    idle_set_size: int = 12
    idle_linked_share: Range = (0.3, 1)
    hub_probability: float = 0.6  # that well-studied columns collect links
    hub_scatter: Range = (0, 1.5)
    hub_links: Range = (0.1, 20)  # per column

    def draw(self, rng: Generator, groups: np.ndarray, studied: np.ndarray) -> sparse.csr_array:
        """A symmetric 0/1 graph from the true `groups`, (2, n) pairs of a column and a group."""
        (column, group), columns, truthful = groups, len(studied), rng.random() < self.truthful_probability
        known = rng.random(len(column)) < rng.uniform(*self.known_share)
        wrong = rng.random(len(column)) < rng.uniform(*self.wrong_share)
        column = np.where(wrong, rng.integers(columns, size=len(column)), column)
        links = [links_within(rng, column[known], group[known], rng.uniform(*self.linked_share))]
        if rng.random() < self.idle_probability:
            count = int(columns * log_uniform(rng, *self.idle_memberships))
            sets = (rng.random(count) ** 2 * max(count // self.idle_set_size, 1)).astype(int)
            links.append(
                links_within(rng, rng.integers(columns, size=count), sets, rng.uniform(*self.idle_linked_share))
            )
        if rng.random() < self.hub_probability:
            odds = np.exp(studied.astype(float) * rng.uniform(*self.hub_scatter))
            count = int(columns * log_uniform(rng, *self.hub_links))
            links.append(rng.choice(columns, (2, count), p=odds / odds.sum()))
        ends = np.hstack(links)
        if not truthful:
            ends = rng.permutation(columns)[ends]
        ends = ends[:, ends[0] != ends[1]]
        graph = sparse.csr_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(columns, columns))
        return graph + graph.T


def links_within(rng: Generator, column: np.ndarray, group: np.ndarray, share: float) -> np.ndarray:
    """About `share` of the pairs within each group, as (2, n) ends."""
    order = np.argsort(group, kind="stable")
    column, group = column[order], group[order]
    later = np.searchsorted(group, group, side="right") - np.arange(len(group)) - 1
    first = np.repeat(np.arange(len(group)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
    kept = rng.random(len(first)) < min(share, MAX_MEAN_DEGREE * len(group) / (2 * len(first) + 1))
    return column[np.array([first[kept], second[kept]])]
