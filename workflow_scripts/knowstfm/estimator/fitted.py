"""What a fit takes from its table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy import sparse

from knowstfm.features.encoding import Encoder
from knowstfm.features.normalisation import Measurement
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

    def of_columns(self, positions: np.ndarray) -> "TrainingRows":
        return TrainingRows(
            self.rows[:, positions],
            self.labels,
            self.categorical[positions],
            None if self.graph is None else self.graph[positions][:, positions],
            self.covariates[positions],
            None if self.evidence is None else self.evidence[:, positions],
        )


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
    evidence_notes: tuple[str, ...] = ()

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.training.labels)

    @property
    def are_genes(self) -> np.ndarray:
        """For each of `columns`. None is known to be, unless a command read the table."""
        measured = (self.measurement or Measurement("general")).are_genes(self.columns.to_numpy())
        return measured & ~self.columns.isin(self.covariate_names)

    def decoded_rows(self) -> pd.DataFrame:
        """The training rows, with their categories as text again."""
        table = pd.DataFrame(self.training.rows, columns=self.columns[self.kept], copy=True)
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
        rows, labels, categorical = (
            torch.tensor(each)[None] for each in (training.rows, training.labels, training.categorical)
        )
        task = Task(rows, labels, rows[:, :0], self.target, graph, categorical)
        if training.evidence is not None:
            task = replace(task, evidence=torch.tensor(training.evidence)[None])
        if training.covariates.any():
            task = replace(task, covariates=torch.tensor(training.covariates)[None])
        return task
