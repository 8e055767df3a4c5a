"""A time to an event, which may be censored, as a target."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from knowstfm.targets.base import Estimate, Target, low_and_high

if TYPE_CHECKING:
    from torch import Tensor

LEAST_INFORMATION = 0.05  # of a sample that was censored before the first event


@dataclass(frozen=True)
class SurvivalTarget(Target):
    """Values are (N, 2): the time, and 1 for an event. The output is the log relative hazard, the metric Harrell's C."""

    outputs: int = 1

    @classmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        event, time = y.dtype.names
        return cls(), np.column_stack([y[time], y[event]]).astype(float)

    def strata(self, values: np.ndarray) -> np.ndarray:
        return values[:, 1].astype(np.int64)

    def memberships(self, labels: "Tensor") -> "Tensor":
        """From martingale residuals: a column's covariance with them is the score test of a Cox model."""
        return low_and_high(labels[..., 1] - _expected_events(labels))

    def information(self, labels: "Tensor") -> "Tensor":
        """The mean of a row's observed and expected events, each of which estimates the Cox likelihood's curvature."""
        events = labels[..., 1] + _expected_events(labels)
        return (events / events.mean(1, keepdim=True).clamp_min(1e-12) + LEAST_INFORMATION) / (1 + LEAST_INFORMATION)

    def from_standard(self, outputs: "Tensor", labels: "Tensor") -> "Tensor":
        return outputs[..., :1]

    def loss(self, outputs: "Tensor", answers: "Tensor") -> "Tensor":
        """Cox's partial likelihood among the queries, with Breslow's rule for ties."""
        risks, (times, events) = outputs[..., 0], answers.unbind(2)
        at_risk = risks[:, None].where(times[:, None] >= times[..., None], -np.inf)
        return events * (at_risk.logsumexp(2) - risks)

    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        raise NotImplementedError

    def baseline(self, name: str, seed: int) -> Any:
        raise NotImplementedError


def _expected_events(labels: "Tensor") -> "Tensor":
    """(B, S): the Nelson-Aalen hazard up to each row's time. Rows with one time share one risk set."""
    import torch

    times = labels[..., 0].contiguous()
    ordered, order = times.sort(1)
    at_risk = times.shape[1] - torch.searchsorted(ordered, ordered)
    hazard = (labels[..., 1].gather(1, order) / at_risk).cumsum(1)
    return hazard.gather(1, torch.searchsorted(ordered, times, right=True) - 1)
