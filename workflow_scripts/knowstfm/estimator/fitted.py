"""What a fit takes from its table."""

from dataclasses import dataclass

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
    labels: np.ndarray  # (R,), as the target encodes them
    categorical: np.ndarray  # (C,)
    graph: sparse.csr_array | None  # (C, C)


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

    @property
    def strata(self) -> np.ndarray:
        return self.target.strata(self.training.labels)

    @property
    def are_genes(self) -> np.ndarray:
        """For each of `columns`. None is known to be, unless a command read the table."""
        return (self.measurement or Measurement("general")).are_genes(self.columns.to_numpy())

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
        return Task(rows, labels, rows[:, :0], self.target, graph, categorical)
