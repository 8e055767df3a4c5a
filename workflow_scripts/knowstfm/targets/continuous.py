"""A number as a target."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from knowstfm.targets.base import Estimate, Target, low_and_high

if TYPE_CHECKING:
    from torch import Tensor

DEGREES_OF_FREEDOM = 6  # of the Student t that errors are taken to follow
SCALE_WEIGHT = 0.25  # of the scale's loss beside the mean's


@dataclass(frozen=True)
class ContinuousTarget(Target):
    """Values are the numbers themselves, outputs are a Student t's mean and log scale, and the metric is R squared."""

    spread: float = 1.0  # of the training values, so that the loss has no unit
    outputs: int = 2

    @classmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        values = np.asarray(y, float)
        return cls(float(values.std())), values

    def strata(self, values: np.ndarray) -> np.ndarray:
        return (values > np.median(values)).astype(np.int64)

    def memberships(self, labels: "Tensor") -> "Tensor":
        return low_and_high(labels)

    def from_standard(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        centre, spread = labels.mean(1), labels.std(1, correction=0).clamp_min(1e-30)
        restored = outputs.to(labels.dtype, copy=True)
        restored[..., 0] = outputs[..., 0] * spread[:, None] + centre[:, None]
        restored[..., 1] = outputs[..., 1] + spread.log()[:, None]
        return restored

    def loss(self, outputs: "Tensor", answers: "Tensor") -> "Tensor":
        """Squared error for the mean, as R squared judges it, and the likelihood for the scale alone."""
        errors, log_scale = (outputs[..., 0] - answers) / self.spread, outputs[..., 1] - math.log(self.spread)
        surprise = ((errors.detach() / log_scale.exp()).square() / DEGREES_OF_FREEDOM).log1p()
        return errors.square() / 2 + SCALE_WEIGHT * (log_scale + (DEGREES_OF_FREEDOM + 1) / 2 * surprise)

    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        raise NotImplementedError

    def baseline(self, name: str, seed: int) -> Any:
        raise NotImplementedError
