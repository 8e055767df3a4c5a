"""The graph that comes with a simulated table: incomplete, padded with false links, or about something else."""

import numpy as np
from numpy.random import Generator
from scipy import sparse

from knowstfm.priors.default.draws import log_uniform

MAX_MEAN_DEGREE = 40


def imperfect_graph(rng: Generator, groups: np.ndarray, renown: np.ndarray, truthful: bool) -> sparse.csr_array:
    """A symmetric 0/1 graph from the true `groups`, (2, n) pairs of a column and a group."""
    (column, group), columns = groups, len(renown)
    known = rng.random(len(column)) < rng.uniform(0.5, 1.6)
    wrong = rng.random(len(column)) < max(rng.uniform(-0.5, 0.5), 0)
    column = np.where(wrong, rng.integers(columns, size=len(column)), column)
    links = [links_within(rng, column[known], group[known], rng.uniform(0.15, 1.4))]
    if rng.random() < 0.5:  # curated sets that mean nothing for these samples
        count = int(columns * log_uniform(rng, 0.1, 1.5))
        sets = (rng.random(count) ** 2 * max(count // 12, 1)).astype(int)
        links.append(links_within(rng, rng.integers(columns, size=count), sets, rng.uniform(0.3, 1)))
    if rng.random() < 0.6:  # well-studied columns collect links
        fame = np.exp(renown.astype(float) * rng.uniform(0, 1.5))
        links.append(rng.choice(columns, (2, int(columns * log_uniform(rng, 0.1, 20))), p=fame / fame.sum()))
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
