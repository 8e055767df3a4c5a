"""Sizes, splits and selection: from simulated tables to the episodes that pretraining reads."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator

from knowstfm.evidence.pooling import pool
from knowstfm.models.task import Episode, Task
from knowstfm.priors.default.draws import from_mixture, log_uniform, one_of, stratified_order
from knowstfm.priors.default.families import FAMILIES, MIXTURES, Family
from knowstfm.priors.default.travels import QUERIES_AT_HOME, Journey, Travels
from knowstfm.targets.base import Target
from knowstfm.targets.classes import ClassTarget
from knowstfm.targets.continuous import ContinuousTarget
from knowstfm.targets.survival import SurvivalTarget

# Rough multiply-adds, so that an episode of large tables holds fewer of them.
EPISODE_WORK, TABLE_WORK, CELL_WORK, ROW_PAIR_WORK, FOCUS_WORK, FOCUS_COLUMNS = 1.2e8, 5e6, 500, 400, 25, 64


@dataclass(frozen=True)
class EpisodeShape:
    """What the tables of one episode share."""

    family: Family
    target: Target
    support: int
    queries: int
    columns: int
    origin: str
    with_graph: bool
    with_evidence: bool
    with_covariates: bool

    @property
    def classes(self) -> int:
        """0 for an endpoint without classes."""
        return self.target.outputs if isinstance(self.target, ClassTarget) else 0

    @property
    def work(self) -> float:
        rows = self.support + self.queries
        per_pair = ROW_PAIR_WORK + FOCUS_WORK * min(self.columns, FOCUS_COLUMNS)
        return rows * self.support * per_pair + rows * self.columns * CELL_WORK + TABLE_WORK


@dataclass(frozen=True)
class DrawnTable:
    """One table of a `Task`, with its support rows first."""

    values: np.ndarray
    labels: np.ndarray
    categorical: np.ndarray
    links: np.ndarray | None = None  # (2, n) ends
    evidence: np.ndarray | None = None
    covariates: np.ndarray | None = None
    cohort: np.ndarray | None = None


def sample(rng: Generator, tables: int, family: str | None = None, mixture: str = "one_cohort") -> Episode:
    """Up to `tables` tables of one random shape."""
    shape = draw_shape(rng, FAMILIES[family or one_of(rng, MIXTURES[mixture])])
    drawn = [draw_table(rng, shape) for _ in range(int(np.clip(round(EPISODE_WORK / shape.work), 1, tables)))]

    def stacked(name: str) -> torch.Tensor:
        joined = torch.from_numpy(np.stack([getattr(table, name) for table in drawn]))
        return joined.float() if joined.is_floating_point() else joined

    optional = ("categorical", "evidence", "covariates", "cohort")
    extras: dict = {name: stacked(name) for name in optional if getattr(drawn[0], name) is not None}
    if links := [table.links for table in drawn if table.links is not None]:
        ends = np.hstack([np.vstack([np.full(each.shape[1], index), each]) for index, each in enumerate(links)])
        size = (len(drawn), shape.columns, shape.columns)
        graph = torch.sparse_coo_tensor(torch.from_numpy(ends), torch.ones(ends.shape[1]), size, check_invariants=False)
        extras["graph"] = graph.coalesce()
    values, labels, split = stacked("values"), stacked("labels"), shape.support
    task = Task(values[:, :split], labels[:, :split], values[:, split:], shape.target, **extras)
    return Episode(replace(task, other_platform=shape.origin != QUERIES_AT_HOME), labels[:, split:])


def draw_shape(rng: Generator, family: Family) -> EpisodeShape:
    classes = 2 if rng.random() < family.binary_probability else int(from_mixture(rng, family.classes))
    targets = {"classes": ClassTarget(classes), "continuous": ContinuousTarget(), "survival": SurvivalTarget()}
    kind, support = one_of(rng, family.targets), from_mixture(rng, family.support)
    columns = int(min(from_mixture(rng, family.columns), family.max_cells / support))
    rows = max(int(support), family.min_rows_per_class * classes if kind == "classes" else family.min_endpoint_rows)
    queries, origin = round(rng.uniform(*family.queries)), one_of(rng, family.origins)
    chances = family.graph_probability, family.evidence_probability, family.covariate_probability
    return EpisodeShape(family, targets[kind], rows, queries, columns, origin, *(rng.random(3) < chances).tolist())


def draw_table(rng: Generator, shape: EpisodeShape) -> DrawnTable:
    family, support = shape.family, shape.support
    while True:
        journey, table = draw_rows(rng, shape)
        if not shape.classes or len(np.unique(table.labels[:support])) == shape.classes:
            break
    labels = table.labels
    if shape.with_covariates:
        clinical, are_categories, labels = family.covariates.draw(rng, labels)
    if not shape.classes:
        labels = (family.values if isinstance(shape.target, ContinuousTarget) else family.times).observe(
            rng, labels, support
        )
    table = replace(table, labels=labels)
    if journey is not None and isinstance(family.simulator, Travels):
        members = memberships(shape, labels)
        values, cohort = family.simulator.arrive(rng, journey, members, shape.origin)
        evidence = pool(journey.findings, values[:support], members[:support]).stacked() if journey.findings else None
        table = replace(table, values=values, cohort=cohort, evidence=evidence)
    if family.scaled_probability and rng.random() < family.scaled_probability:
        table = replace(table, values=table.values / (np.nan_to_num(table.values[:support]).std(0) + 1e-6))
    if shape.with_covariates:  # they take the place of the last genes
        are_covariates = np.arange(shape.columns) >= shape.columns - clinical.shape[1]
        table.values[:, are_covariates], table.categorical[are_covariates] = clinical, are_categories
        for of_genes in (None if table.evidence is None else table.evidence[:-1], table.cohort):
            if of_genes is not None:
                of_genes[:, are_covariates] = 0
        table = replace(table, covariates=are_covariates)
    for column in np.flatnonzero(table.categorical):
        table.values[:, column] = by_frequency(table.values[:, column], support)
    return table


def draw_rows(rng: Generator, shape: EpisodeShape) -> tuple[Journey | None, DrawnTable]:
    """The values as they were measured, with classes or liabilities as their labels."""
    family, simulator, shortlist, columns = shape.family, shape.family.simulator, shape.family.shortlist, shape.columns
    if isinstance(simulator, Travels):
        sizes = shape.support, shape.queries, columns, shape.classes
        journey = simulator.draw(rng, *sizes, shape.origin, shape.with_evidence)
        return journey, DrawnTable(journey.values, journey.labels, np.zeros(columns, bool))
    if shortlist:
        columns = min(int(columns * log_uniform(rng, *shortlist.candidates)), shortlist.max_candidates)
    table = simulator.draw(rng, shape.support + shape.queries, columns, shape.classes)
    order = stratified_order(rng, table.labels, shape.support)
    values, labels = table.values[order], table.labels[order]
    kept: slice | np.ndarray = slice(None)
    if shortlist:
        kept = shortlist.choose(rng, values[: shape.support], labels[: shape.support], shape.columns)
    links = None
    if shape.with_graph:
        links = np.array(family.knowledge.draw(rng, table.groups, table.studied)[kept][:, kept].nonzero(), dtype=int)
    return None, DrawnTable(values[:, kept], labels, table.categorical[kept], links)


def memberships(shape: EpisodeShape, labels: np.ndarray) -> np.ndarray:
    """Of all rows. The queries' serve only to mimic the estimate of their cohort's class shares."""
    own, together = (
        shape.target.memberships(torch.from_numpy(each)[None])[0].float().numpy()
        for each in (labels[: shape.support], labels)
    )
    shift = 0 if shape.classes else own.mean(0) - together[: shape.support].mean(0)
    return np.vstack([own, together[shape.support :] + shift])


def by_frequency(codes: np.ndarray, support: int) -> np.ndarray:
    """Recode as the estimator does: 0 is the support's commonest level, and an unseen level is missing."""
    present = np.isfinite(codes)
    levels = np.where(present, codes, 0).astype(int)
    counts = np.bincount(levels[:support], present[:support], levels.max() + 1)
    return np.where(present & (counts[levels] > 0), np.argsort(-counts, kind="stable").argsort()[levels], np.nan)
