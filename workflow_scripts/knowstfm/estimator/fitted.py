"""What a fit takes from its table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy import sparse

from knowstfm.features.batches import BatchOffsets
from knowstfm.features.discriminant import Discriminant
from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
from knowstfm.features.platforms import FEWEST_TO_BRIDGE, Alignment, Bridge
from knowstfm.models.task import Task
from knowstfm.targets.base import Target


@dataclass(frozen=True)
class TrainingRows:
    """The kept columns, as every prediction reads them."""

    rows: np.ndarray  # (R, C) float64
    labels: np.ndarray  # (R, ...), as the target encodes them
    categorical: np.ndarray  # (C,)
    graph: sparse.csr_array | None  # (C, C)
    covariates: np.ndarray  # (C,) bool
    evidence: np.ndarray | None = None  # (K + 2, C), as `PooledEvidence.stacked` gives it

    @cached_property
    def bridges(self) -> dict[bytes, tuple[Bridge, TrainingRows]]:
        """What `FittedTable.bridged` has made of these rows, by the mask of the genes. It sorts every row."""
        return {}

    @cached_property
    def discriminants(self) -> dict[bytes, Discriminant]:
        """Those of `FittedTable.discriminant`, by the mask of the columns."""
        return {}

    def of_columns(self, positions: np.ndarray) -> TrainingRows:
        return TrainingRows(
            self.rows.take(positions, axis=1),
            self.labels,
            self.categorical[positions],
            None if self.graph is None else self.graph[positions][:, positions],
            self.covariates[positions],
            None if self.evidence is None else self.evidence[:, positions],
        )


@dataclass(frozen=True)
class Batches:
    codes: np.ndarray  # (R,)
    offsets: BatchOffsets  # of the movable columns. The training rows are held without them


@dataclass(frozen=True)
class CohortFit:
    """What `for_cohort` learnt. Without an alignment, it only left out the columns that the cohort lacks."""

    counts: str | None = None  # new counts are normalised again, over the "model"'s genes or the "shared" ones
    alignment: Alignment | None = None  # of the movable columns
    replication: np.ndarray | None = None  # (3, genes), if they cross a bridge
    shares: np.ndarray | None = None  # (2, K): `Mixture.shares` and `balanced_shares`


@dataclass(frozen=True)
class FittedTable:
    """What a fit takes from the table, apart from any tuned weights."""

    columns: pd.Index
    target: Target
    encoder: Encoder
    kept: np.ndarray  # positions among `columns`
    dropped: np.ndarray
    training: TrainingRows
    measurement: Measurement | None = None  # known where a command read the table from a file
    label_name: str | None = None
    covariate_names: tuple = ()  # those that were dropped too
    seems_expression: bool = False  # of a table from Python, whose measurement nobody stated
    evidence_notes: tuple[str, ...] = ()
    batches: Batches | None = None
    cohort: CohortFit | None = None

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.training.labels)

    @cached_property
    def are_genes(self) -> np.ndarray:
        """For each of `columns`."""
        return find_genes(self.columns, self.encoder, self.covariate_names, self.measurement, self.seems_expression)

    @cached_property
    def genes(self) -> np.ndarray:
        """For each kept column."""
        return self.are_genes[self.kept]

    @property
    def is_profile(self) -> bool:
        """Whether there are genes enough for a row to be read by their order."""
        return bool(self.genes.sum() >= FEWEST_TO_BRIDGE)

    @property
    def is_aligned(self) -> bool:
        return self.cohort is not None and self.cohort.alignment is not None

    @property
    def movable(self) -> np.ndarray:
        """The kept columns that may have an offset: the genes or, in a general table, the numbers."""
        return self.genes if self.are_genes.any() else ~self.training.categorical & ~self.training.covariates

    def genes_of(self, rows: np.ndarray) -> np.ndarray:
        """Of rows of the kept columns. It may be the same array, so it is only to be read."""
        return only_columns(rows, self.genes)

    def movable_of(self, rows: np.ndarray) -> np.ndarray:
        """As `genes_of`."""
        return only_columns(rows, self.movable)

    def of_columns(self, kept: np.ndarray) -> Self:
        """`kept` is a mask of the kept columns."""
        if kept.all():
            return self
        batches = self.batches and Batches(self.batches.codes, self.batches.offsets.of_columns(kept[self.movable]))
        training = self.training.of_columns(np.flatnonzero(kept))
        return replace(self, kept=self.kept[kept], training=training, batches=batches)

    def bridged(self) -> tuple[Bridge, Self]:
        """The bridge for genes from another platform, and the table that they are then compared with."""
        training, key = self.training, self.genes.tobytes()
        if key not in training.bridges:
            bridge, genes = Bridge.fit(self.genes_of(training.rows), self.target.memberships_of(training.labels))
            training.bridges[key] = bridge, replace(training, rows=with_columns(training.rows, self.genes, genes))
        bridge, training = training.bridges[key]
        return bridge, replace(self, training=training)

    def discriminant(self) -> Discriminant:
        """Of the movable columns."""
        training, key = self.training, self.movable.tobytes()
        if key not in training.discriminants:
            memberships = self.target.memberships_of(training.labels)
            training.discriminants[key] = Discriminant.fit(self.movable_of(training.rows), memberships)
        return training.discriminants[key]

    def without_batches(self, rows: np.ndarray) -> np.ndarray:
        """Each new row without the offsets of the training batch that it is nearest to."""
        if self.batches is None:
            return rows
        offsets, values = self.batches.offsets, self.movable_of(rows)
        moved = np.where(np.isnan(values), np.nan, offsets(values, offsets.nearest(values)))
        return with_columns(rows, self.movable, moved)

    def uninformed_outputs(self) -> np.ndarray:
        """(outputs,) for a row of which nothing is known."""
        labels = torch.tensor(self.training.labels)[None]
        shares = self.target.memberships(labels).mean(1, keepdim=True)
        standard = torch.zeros_like(shares) if self.target.class_names is None else shares.log()
        return self.target.from_standard(standard, labels)[0, 0].numpy()

    def decoded_rows(self, as_given: bool = False) -> pd.DataFrame:
        """The training rows, with their categories as text again; `as_given`, with their batches' offsets too."""
        rows = self.training.rows.copy()
        if as_given and self.batches is not None:
            rows[:, self.movable] = self.batches.offsets.undo(rows[:, self.movable], self.batches.codes)
        table = pd.DataFrame(rows, columns=self.columns[self.kept])
        for at in np.flatnonzero(self.training.categorical):
            table.isetitem(at, table.iloc[:, at].map(dict(enumerate(self.encoder.levels[self.kept[at]]))))
        return table

    def task(self) -> Task:
        """With no queries yet, and a sparse graph."""
        training, graph = self.training, None
        if training.graph is not None:
            ends = torch.from_numpy(np.array(training.graph.sorted_indices().nonzero(), dtype=np.int64))
            ones, shape = torch.ones(ends.shape[1]), (1, *training.graph.shape)
            graph = torch.sparse_coo_tensor(
                F.pad(ends, (0, 0, 1, 0)), ones, shape, is_coalesced=True, check_invariants=False
            )
        rows = torch.from_numpy(np.require(training.rows, requirements=("C", "W")))[None]  # shared, not copied
        labels, categorical = torch.tensor(training.labels)[None], torch.tensor(training.categorical)[None]
        task = Task(rows, labels, rows[:, :0], self.target, graph, categorical)
        if training.evidence is not None:
            task = replace(task, evidence=torch.tensor(training.evidence)[None])
        if training.covariates.any():
            task = replace(task, covariates=torch.tensor(training.covariates)[None])
        return task


def only_columns(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Those of a mask, without a copy if that is all of them."""
    return rows if columns.all() else rows.compress(columns, axis=1)


def with_columns(rows: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`rows` with other `values` in a mask of the columns. They are left as they were."""
    if columns.all():
        return values
    rows = rows.copy()
    rows[:, columns] = values
    return rows


def find_genes(
    columns: pd.Index, encoder: Encoder, covariates: tuple, measurement: Measurement | None, seems_expression: bool
) -> np.ndarray:
    genes = (
        np.full(len(columns), seems_expression) if measurement is None else measurement.are_genes(columns.to_numpy())
    )
    return genes & ~columns.isin(covariates) & ~encoder.categorical(np.arange(len(columns)))
