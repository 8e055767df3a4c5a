"""Sizes, splits and selection: from simulated tables to the episodes that pretraining reads."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.random import Generator

from knowstfm.models.task import Episode, Task
from knowstfm.priors.default.draws import Mixture, Range, SimulatedTable, from_mixture, log_uniform, one_of, standardise
from knowstfm.priors.default.expression import Expression, Pathways
from knowstfm.priors.default.knowledge import Knowledge
from knowstfm.priors.default.records import Records
from knowstfm.targets.classes import ClassTarget

# Rough multiply-adds, so that an episode of large tables holds fewer of them.
EPISODE_WORK, TABLE_WORK, CELL_WORK, ROW_PAIR_WORK, FOCUS_WORK, FOCUS_COLUMNS = 1.2e8, 5e6, 500, 400, 25, 64


@dataclass(frozen=True)
class Shortlist:
    """Columns as a selection on the support rows leaves them: some of the seemingly best, and some at random."""

    candidates: Range = (3, 60)  # for each column that is kept
    max_candidates: int = 4000
    score_scatter: Range = (0, 0.5)
    best_shares: tuple[float, ...] = (0.25, 0.5, 1)

    def choose(self, rng: Generator, support: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
        members = np.eye(labels.max() + 1)[labels]
        score = (np.square(members.T @ standardise(np.nan_to_num(support))) / members.sum(0)[:, None]).sum(0)
        order = np.argsort(-score * np.exp(rng.normal(0, rng.uniform(*self.score_scatter), len(score))))
        best = int(count * rng.choice(self.best_shares))
        return np.r_[order[:best], rng.permutation(order[best:])[: count - best]]


@dataclass(frozen=True)
class Family:
    share: float  # of the episodes
    columns: Mixture
    graph_probability: float
    simulator: Expression | Records = field(default_factory=Expression)
    knowledge: Knowledge = field(default_factory=Knowledge)
    shortlist: Shortlist | None = None
    support: Mixture = ((0.92, (10, 180)), (0.08, (5, 400)))
    max_cells: float = 1.2e6  # of the support
    queries: int = 64
    binary_probability: float = 0.6
    classes: Mixture = ((0.9, (3, 9)), (0.1, (3, 16)))
    min_rows_per_class: int = 3  # on average, in the support
    scaled_probability: float = 0.1  # that the columns are scaled before they reach the model


RECORD_ROWS = ((0.18, (6, 80)), (0.81, (80, 700)), (0.01, (700, 1300)))
RECORD_COLUMNS = ((0.85, (5, 50)), (0.15, (1, 250)))
# Most of the signal is in pathways, where a graph can find it.
PATHWAY_LED = Expression(pathways=Pathways(coherence=(0.05, 1)), signal_odds=(4, 0.2, 0.3), realistic_probability=0.5)
FAMILIES = {
    "records": Family(
        share=0.58,
        columns=RECORD_COLUMNS,
        graph_probability=0.12,
        simulator=Records(),
        support=RECORD_ROWS,
        queries=128,
        scaled_probability=0,
    ),
    "transcriptome": Family(share=0.24, columns=((1, (1000, 20_000)),), graph_probability=0.2, queries=48),
    "pathways": Family(share=0.12, columns=((1, (30, 2000)),), graph_probability=0.9, simulator=PATHWAY_LED),
    "shortlist": Family(
        share=0.06, columns=((1, (20, 500)),), graph_probability=0.5, shortlist=Shortlist(), scaled_probability=0.5
    ),
}


@dataclass(frozen=True)
class EpisodeShape:
    """What the tables of one episode share."""

    family: Family
    support: int
    queries: int
    columns: int
    classes: int
    with_graph: bool

    @property
    def work(self) -> float:
        rows = self.support + self.queries
        per_pair = ROW_PAIR_WORK + FOCUS_WORK * min(self.columns, FOCUS_COLUMNS)
        return rows * self.support * per_pair + rows * self.columns * CELL_WORK + TABLE_WORK


def sample(rng: Generator, tables: int, family: str | None = None) -> Episode:
    """Up to `tables` tables of one random shape."""
    shape = draw_shape(rng, FAMILIES[family or one_of(rng, {name: each.share for name, each in FAMILIES.items()})])
    drawn = [draw_table(rng, shape) for _ in range(int(np.clip(round(EPISODE_WORK / shape.work), 1, tables)))]
    values = torch.from_numpy(np.stack([table.values for table, _ in drawn]).astype(np.float32, copy=False))
    labels = torch.from_numpy(np.stack([table.labels for table, _ in drawn]))
    categorical = torch.from_numpy(np.stack([table.categorical for table, _ in drawn]))
    graph = None
    if shape.with_graph:
        ends = np.hstack([np.vstack([np.full(each.shape[1], index), each]) for index, (_, each) in enumerate(drawn)])
        size = (len(drawn), shape.columns, shape.columns)
        graph = torch.sparse_coo_tensor(torch.from_numpy(ends), torch.ones(ends.shape[1]), size, check_invariants=False)
        graph = graph.coalesce()
    split = shape.support
    task = Task(values[:, :split], labels[:, :split], values[:, split:], ClassTarget(shape.classes), graph, categorical)
    return Episode(task, labels[:, split:])


def draw_shape(rng: Generator, family: Family) -> EpisodeShape:
    classes = 2 if rng.random() < family.binary_probability else int(from_mixture(rng, family.classes))
    support = from_mixture(rng, family.support)
    columns = int(min(from_mixture(rng, family.columns), family.max_cells / support))
    rows = max(int(support), family.min_rows_per_class * classes)
    return EpisodeShape(family, rows, family.queries, columns, classes, rng.random() < family.graph_probability)


def draw_table(rng: Generator, shape: EpisodeShape) -> tuple[SimulatedTable, np.ndarray]:
    """A table with its support rows first, and the ends (2, n) of its graph's links."""
    family, shortlist, columns = shape.family, shape.family.shortlist, shape.columns
    if shortlist:
        columns = min(int(columns * log_uniform(rng, *shortlist.candidates)), shortlist.max_candidates)
    while True:
        table = family.simulator.draw(rng, shape.support + shape.queries, columns, shape.classes)
        order = stratified_order(rng, table.labels, shape.support)
        if len(np.unique(table.labels[order[: shape.support]])) == shape.classes:
            break
    values, labels = table.values[order], table.labels[order]
    kept: slice | np.ndarray = slice(None)
    if shortlist:
        kept = shortlist.choose(rng, values[: shape.support], labels[: shape.support], shape.columns)
    values, categorical = values[:, kept], table.categorical[kept]
    if family.scaled_probability and rng.random() < family.scaled_probability:
        values = values / (np.nan_to_num(values[: shape.support]).std(0) + 1e-6)
    for column in np.flatnonzero(categorical):
        values[:, column] = by_frequency(values[:, column], shape.support)
    ends = np.empty((2, 0), int)
    if shape.with_graph:
        graph = family.knowledge.draw(rng, table.groups, table.studied)
        ends = np.array(graph[kept][:, kept].nonzero(), dtype=int)
    return replace(table, values=values, labels=labels, categorical=categorical), ends


def stratified_order(rng: Generator, labels: np.ndarray, support: int) -> np.ndarray:
    """Rows in an order whose first `support` have the class shares of the whole, as in a stratified fold."""
    by_class = np.lexsort((rng.random(len(labels)), labels))
    chosen = np.zeros(len(labels), bool)
    chosen[((np.arange(support) + rng.random()) * len(labels) / support).astype(int)] = True
    return np.r_[rng.permutation(by_class[chosen]), by_class[~chosen]]


def by_frequency(codes: np.ndarray, support: int) -> np.ndarray:
    """Recode as the estimator does: 0 is the support's commonest level, and an unseen level is missing."""
    present = np.isfinite(codes)
    levels = np.where(present, codes, 0).astype(int)
    counts = np.bincount(levels[:support], present[:support], levels.max() + 1)
    return np.where(present & (counts[levels] > 0), np.argsort(-counts, kind="stable").argsort()[levels], np.nan)
