"""Sizes, splits and selection: from simulated tables to the episodes that pretraining reads."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator

from knowstfm.models.task import Episode, Task
from knowstfm.priors.default.draws import Simulated, log_uniform, standardise
from knowstfm.priors.default.expression import simulate_expression
from knowstfm.priors.default.knowledge import imperfect_graph
from knowstfm.priors.default.records import simulate_records
from knowstfm.targets.classes import ClassTarget

FAMILIES = {"records": 0.58, "transcriptome": 0.24, "pathways": 0.12, "shortlist": 0.06}
GRAPH_ODDS = {"records": 0.12, "transcriptome": 0.2, "pathways": 0.9, "shortlist": 0.5}
EPISODE_WORK = 1.2e8  # rough multiply-adds, so that an episode of large tables holds fewer of them


@dataclass(frozen=True)
class Shape:
    """What the tables of one episode share."""

    family: str
    support: int
    queries: int
    columns: int
    classes: int
    with_graph: bool

    @property
    def work(self) -> float:
        rows = self.support + self.queries
        return rows * self.support * (400 + 25 * min(self.columns, 64)) + rows * self.columns * 500 + 5e6


def sample(rng: Generator, tables: int, family: str | None = None) -> Episode:
    """Up to `tables` tables of one random shape."""
    shape = draw_shape(rng, family or str(rng.choice(list(FAMILIES), p=list(FAMILIES.values()))))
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


def draw_shape(rng: Generator, family: str) -> Shape:
    classes = 2 if rng.random() < 0.6 else int(log_uniform(rng, 3, 9 if rng.random() < 0.9 else 16))
    if family == "records":
        support = log_uniform(rng, *[(6, 80), (80, 700), (700, 1300)][rng.choice(3, p=[0.18, 0.81, 0.01])])
        columns = log_uniform(rng, 5, 50) if rng.random() < 0.85 else log_uniform(rng, 1, 250)
    else:
        support = log_uniform(rng, 10, 180) if rng.random() < 0.92 else log_uniform(rng, 5, 400)
        columns = log_uniform(
            rng, *{"transcriptome": (1000, 20_000), "pathways": (30, 2000), "shortlist": (20, 500)}[family]
        )
        columns = min(columns, 1.2e6 / support)
    queries = {"records": 128, "transcriptome": 48}.get(family, 64)
    with_graph = rng.random() < GRAPH_ODDS[family]
    return Shape(family, max(int(support), 3 * classes), queries, int(columns), classes, with_graph)


def draw_table(rng: Generator, shape: Shape) -> tuple[Simulated, np.ndarray]:
    """A table with its support rows first, and the ends (2, n) of its graph's links."""
    rows, simulated_columns = shape.support + shape.queries, shape.columns
    if shape.family == "shortlist":
        simulated_columns = min(int(shape.columns * log_uniform(rng, 3, 60)), 4000)
    while True:
        if shape.family == "records":
            table = simulate_records(rng, rows, shape.columns, shape.classes)
        else:
            table = simulate_expression(rng, rows, simulated_columns, shape.classes, shape.family == "pathways")
        order = stratified_order(rng, table.labels, shape.support)
        if len(np.unique(table.labels[order[: shape.support]])) == shape.classes:
            break
    values, labels = table.values[order], table.labels[order]
    kept: slice | np.ndarray = slice(None)
    if shape.family == "shortlist":
        kept = shortlist(rng, values[: shape.support], labels[: shape.support], shape.columns)
    values, categorical = values[:, kept], table.categorical[kept]
    if shape.family != "records" and rng.random() < (0.5 if shape.family == "shortlist" else 0.1):
        values = values / (np.nan_to_num(values[: shape.support]).std(0) + 1e-6)  # scaled before it reaches the model
    for column in np.flatnonzero(categorical):
        values[:, column] = by_frequency(values[:, column], shape.support)
    ends = np.empty((2, 0), int)
    if shape.with_graph:
        graph = imperfect_graph(rng, table.groups, table.renown, truthful=rng.random() < 0.7)
        ends = np.array(graph[kept][:, kept].nonzero(), dtype=int)
    return replace(table, values=values, labels=labels, categorical=categorical), ends


def stratified_order(rng: Generator, labels: np.ndarray, support: int) -> np.ndarray:
    """Rows in an order whose first `support` have the class shares of the whole, as in a stratified fold."""
    by_class = np.lexsort((rng.random(len(labels)), labels))
    chosen = np.zeros(len(labels), bool)
    chosen[((np.arange(support) + rng.random()) * len(labels) / support).astype(int)] = True
    return np.r_[rng.permutation(by_class[chosen]), by_class[~chosen]]


def shortlist(rng: Generator, support: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Columns as a selection on the support rows leaves them: some of the seemingly best, and some at random."""
    members = np.eye(labels.max() + 1)[labels]
    score = (np.square(members.T @ standardise(np.nan_to_num(support))) / members.sum(0)[:, None]).sum(0)
    order = np.argsort(-score * np.exp(rng.normal(0, rng.uniform(0, 0.5), len(score))))
    best = int(count * rng.choice([0.25, 0.5, 1]))
    return np.r_[order[:best], rng.permutation(order[best:])[: count - best]]


def by_frequency(codes: np.ndarray, support: int) -> np.ndarray:
    """Recode as the estimator does: 0 is the support's commonest level, and an unseen level is missing."""
    present = np.isfinite(codes)
    levels = np.where(present, codes, 0).astype(int)
    counts = np.bincount(levels[:support], present[:support], levels.max() + 1)
    return np.where(present & (counts[levels] > 0), np.argsort(-counts, kind="stable").argsort()[levels], np.nan)
