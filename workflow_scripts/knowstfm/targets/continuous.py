"""A number as a target."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from knowstfm.targets.base import Estimate, Target, halves, low_and_high, low_and_high_of
from knowstfm.targets.labels import as_column, as_numbers

if TYPE_CHECKING:
    from torch import Tensor

DEGREES_OF_FREEDOM = 6  # of the Student t that errors are taken to follow
LEAST_SPREAD = 0.3  # of a part of the training values, against all of them: a rare value may be missing from it
SCALE_WEIGHT = 0.25  # of the scale's loss beside the mean's
RIDGE_PENALTIES = np.logspace(0, 7, 22)  # for leave-one-out to choose from; under 1, it would fit noise by luck
FOREST_COLUMN_SHARE = 1 / 3  # tried at each split, as is usual in regression


@dataclass(frozen=True)
class ContinuousTarget(Target):
    """Values are the numbers themselves, outputs are a Student t's mean and log scale, and the metric is R squared."""

    spread: float = 1.0  # of the training values, so that the loss has no unit
    outputs: int = 2

    kind, metric, baseline_names = "continuous", "R²", ("ridge", "forest")

    @classmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        values = as_numbers(as_column(y), "y", "For classes, use KnowsTFMClassifier.")
        if values.min() == values.max():
            raise ValueError(f"y is {values[0]:g} in every row, so there is nothing to learn.")
        return cls(float(values.std())), values

    def strata(self, values: np.ndarray) -> np.ndarray:
        return halves(values)

    def memberships(self, labels: Tensor) -> Tensor:
        return low_and_high(labels)

    def memberships_of(self, values: np.ndarray) -> np.ndarray:
        return low_and_high_of(values)

    def from_standard(self, outputs: Tensor, labels: Tensor) -> Tensor:
        centre, spread = labels.mean(1), labels.std(1, correction=0).clamp_min(1e-30)
        restored = outputs.to(labels.dtype, copy=True)
        restored[..., 0] = outputs[..., 0] * spread[:, None] + centre[:, None]
        restored[..., 1] = outputs[..., 1] + spread.clamp_min(LEAST_SPREAD * self.spread).log()[:, None]
        return restored

    def calls(self, outputs: np.ndarray, values: np.ndarray) -> np.ndarray:
        return outputs[:, 0] > np.median(values)

    def loss(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """Squared error for the mean, as R squared judges it, and the likelihood for the scale alone."""
        errors, log_scale = (outputs[..., 0] - answers) / self.spread, outputs[..., 1] - math.log(self.spread)
        surprise = ((errors.detach() / log_scale.exp()).square() / DEGREES_OF_FREEDOM).log1p()
        return errors.square() / 2 + SCALE_WEIGHT * (log_scale + (DEGREES_OF_FREEDOM + 1) / 2 * surprise)

    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        errors, deviations = np.square(predictions - values).mean(axis=0), np.square(values - values.mean())
        if values.min() == values.max():
            return Estimate(np.nan, np.zeros(len(values)), is_proportion=False)
        unexplained = errors.sum() / deviations.sum()
        shares = (unexplained * deviations - errors) / deviations.sum()
        return Estimate(float(1 - unexplained), shares, is_proportion=False, highest=1.0)

    def baseline(self, name: str, seed: int) -> Any:
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.linear_model import RidgeCV

        forest = RandomForestRegressor(max_features=FOREST_COLUMN_SHARE, random_state=seed)
        return {"ridge": RidgeCV(RIDGE_PENALTIES), "forest": forest}[name]

    def agreement(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """The mean's covariance with the answers, which unlike the loss does not vanish once a row is fitted."""
        return outputs[..., 0] * (answers - answers.mean(1, keepdim=True)) / self.spread**2
