"""From the rows of the kept columns to a backbone's outputs, through whatever must be done to their genes first."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from knowstfm.estimator.fitted import FittedTable
from knowstfm.features.platforms import Alignment, Bridge
from knowstfm.models.backbone import Backbone, Predictor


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
        return cls(fitted.movable, bridge, alignment, model.condition(task))

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        for step in (self.bridge, self.alignment):
            if step is not None:
                rows = rows.copy()
                rows[:, self.movable] = step(rows[:, self.movable])
        return self.predictor.outputs(rows).double().cpu().numpy()
