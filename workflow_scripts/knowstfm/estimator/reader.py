"""From the rows of the kept columns to a backbone's outputs, through whatever must be done to their genes first."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from knowstfm.estimator.blended import BlendedPredictor
from knowstfm.estimator.fitted import FittedTable, only_columns, with_columns
from knowstfm.features.platforms import Alignment, Bridge
from knowstfm.models.backbone import Backbone, Predictor


@dataclass(frozen=True)
class Reading:
    """Some of the new rows, as one predictor takes them."""

    members: np.ndarray  # positions among the new rows
    columns: np.ndarray  # mask of the kept columns
    rows: np.ndarray  # (members, columns), after batches, bridge and alignment
    predictor: Predictor | None  # None where no column is left


@dataclass(frozen=True)
class Reader:
    movable: np.ndarray  # mask
    bridge: Bridge | None
    alignment: Alignment | None
    predictor: Predictor

    @classmethod
    def fit(cls, fitted: FittedTable, model: Backbone, other_platform: bool = False) -> Self:
        """For the cohort that `fitted` was aligned to, or else for single rows of this platform or of another."""
        alignment, replication = (fitted.cohort.alignment, fitted.cohort.replication) if fitted.cohort else (None, None)
        bridge, fitted = fitted.bridged() if other_platform or replication is not None else (None, fitted)
        task = replace(fitted.task(), other_platform=bridge is not None and model.travels)
        if replication is not None and model.travels:
            cohort = np.zeros((len(replication), len(fitted.kept)))
            cohort[:, fitted.genes] = replication
            task = replace(task, cohort=torch.from_numpy(cohort)[None])
        predictor = model.condition(task)
        knows_genes_alone = fitted.genes.all() and task.graph is None and task.evidence is None
        if task.other_platform and knows_genes_alone and fitted.target.class_names is not None:
            predictor = BlendedPredictor(predictor, fitted.discriminant())
        return cls(fitted.movable, bridge, alignment, predictor)

    def read(self, rows: np.ndarray) -> Reading:
        """Of all the rows and columns that it is given."""
        for step in (self.bridge, self.alignment):
            if step is not None:
                rows = with_columns(rows, self.movable, step(only_columns(rows, self.movable)))
        return Reading(np.arange(len(rows)), np.ones(rows.shape[1], bool), rows, self.predictor)
