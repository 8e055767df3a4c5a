"""A time to an event, which may be censored, as a target."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from knowstfm.targets.base import Estimate, Target, halves, low_and_high, low_and_high_of
from knowstfm.targets.labels import as_numbers
from knowstfm.targets.survival_statistics import concordance

if TYPE_CHECKING:
    from torch import Tensor

LEAST_INFORMATION = 0.05  # of a sample that was censored before the first event
LEAST_EVENT_SHARE = 0.02
FEWEST_CENSORED = 10  # to be a stratum of their own, unless the events are fewer still
FIELDS = ("event", "time")
EVENT_ADVICE = "Give True or 1 for an event, and False or 0 for a censored time."


@dataclass(frozen=True)
class SurvivalTarget(Target):
    """Values are (N, 2): the time, and 1 for an event. Outputs are log relative hazards, the metric Harrell's C."""

    outputs: int = 1
    fields: tuple[str, str] = field(default=FIELDS, compare=False)  # a user's names for the event and the time

    kind, metric, baseline_names = "survival", "C-index", ("cox",)

    @property
    def chance(self) -> float:
        return 0.5

    @classmethod
    def learn(cls, y: Any) -> tuple[Self, np.ndarray]:
        table = _events_and_times(y)
        event, time = table.columns
        events = as_numbers(table[event].to_numpy(), f"The event, {event!r},", EVENT_ADVICE)
        times = as_numbers(table[time].to_numpy(), f"The time, {time!r},", "Give days, months or years.")
        if not (are_flags := np.isin(events, (0, 1))).all():
            raise ValueError(f"The event, {event!r}, holds {events[~are_flags][0]:g}. {EVENT_ADVICE}")
        if times.min() < 0:
            raise ValueError(f"The time, {time!r}, is negative in {np.sum(times < 0)} rows. Leave them out.")
        if not events.any():
            raise ValueError(f"y has no event: {event!r} says that all {len(events):,} times are censored.")
        if events.all() and times.min() == times.max():
            raise ValueError(f"All the events in y are at the time {times[0]:g}, so there is nothing to learn.")
        are_named = isinstance(event, str) and isinstance(time, str)
        return cls(fields=(event, time) if are_named else FIELDS), np.column_stack([times, events])

    def partly_known(self, y: Any) -> tuple[np.ndarray, np.ndarray]:
        values = _events_and_times(y).iloc[:, ::-1].apply(pd.to_numeric).to_numpy(float, na_value=np.nan)
        known = np.isfinite(values).all(axis=1)
        if not np.isin(values[known, 1], (0, 1)).all():
            raise ValueError(f"The events in y are not all 0 or 1. {EVENT_ADVICE}")
        return known, values[known]

    def to_y(self, values: np.ndarray) -> np.ndarray:
        """A structured array, as in scikit-survival."""
        y = np.empty(len(values), list(zip(self.fields, (bool, float), strict=True)))
        y[self.fields[0]], y[self.fields[1]] = values[:, 1], values[:, 0]
        return y

    def strata(self, values: np.ndarray) -> np.ndarray:
        """Censored times and events, or early and late times where nearly all are events."""
        events = values[:, 1].astype(np.int64)
        return events if np.sum(events == 0) >= min(FEWEST_CENSORED, int(events.sum())) else halves(values[:, 0])

    def memberships(self, labels: Tensor) -> Tensor:
        """From martingale residuals: a column's covariance with them is the score test of a Cox model."""
        return low_and_high(labels[..., 1] - _expected_events(labels))

    def memberships_of(self, values: np.ndarray) -> np.ndarray:
        _, at, counts = np.unique(values[:, 0], return_inverse=True, return_counts=True)
        at_risk = np.cumsum(counts[::-1])[::-1]
        return low_and_high_of(values[:, 1] - np.cumsum(np.bincount(at, values[:, 1]) / at_risk)[at])

    def information(self, labels: Tensor) -> Tensor:
        """The mean of a row's observed and expected events, each of which estimates the Cox likelihood's curvature."""
        events = labels[..., 1] + _expected_events(labels)
        return (events / events.mean(1, keepdim=True).clamp_min(1e-12) + LEAST_INFORMATION) / (1 + LEAST_INFORMATION)

    def from_standard(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """A martingale residual's variance is the share of events, so this turns its z score into a log hazard."""
        return outputs[..., :1] / labels[..., 1].mean(1).clamp_min(LEAST_EVENT_SHARE).sqrt().to(outputs)[:, None, None]

    def loss(self, outputs: Tensor, answers: Tensor) -> Tensor:
        """Cox's partial likelihood among the queries, with Breslow's rule for ties."""
        risks, (times, events) = outputs[..., 0], answers.unbind(2)
        at_risk = risks[:, None].where(times[:, None] >= times[..., None], -np.inf)
        return events * (at_risk.logsumexp(2) - risks)

    def score(self, predictions: np.ndarray, values: np.ndarray) -> Estimate:
        """Risks are pooled over the folds: each is relative to its own training rows, with no intercept to differ."""
        return concordance(predictions, values)

    def baseline(self, name: str, seed: int) -> Any:
        from knowstfm.targets.cox import RidgeCox

        return {"cox": RidgeCox()}[name]

    def weights(self, values: np.ndarray) -> np.ndarray:
        """A censored sample counts only through its pairs with the events."""
        return values[:, 1] / values[:, 1].sum() if values[:, 1].any() else super().weights(values)

    @classmethod
    def from_header(cls, stored: Any) -> Self:
        return cls(stored["outputs"], tuple(stored["fields"]))


def _events_and_times(y: Any) -> pd.DataFrame:
    """Two columns, with the event first. Names tell which that is, or else types, or else the values 0 and 1."""
    table = pd.DataFrame(y if isinstance(y, pd.DataFrame | np.ndarray | list | dict) else np.asarray(y)).infer_objects()
    named = {str(name).lower(): name for name in table.columns}
    if named.keys() >= set(FIELDS):
        return table[[named[name] for name in FIELDS]]
    if table.shape[1] != 2 or table.columns.has_duplicates:
        raise ValueError(
            "y must hold an event and a time for each row: a structured array as in scikit-survival, or a data frame "
            f"with the columns 'time' and 'event'. This one has {table.shape[1]} column(s)."
        )
    first, second = (
        (column.dtype.kind == "b", column.dropna().isin((0, 1)).all(), column.dtype.kind == "O", -column.nunique())
        for _, column in table.items()
    )
    if first == second and not first[0] and first[1]:
        raise ValueError("Both columns of y hold only 0 and 1. Name them 'time' and 'event'.")
    return table.iloc[:, ::-1] if second > first else table


def _expected_events(labels: Tensor) -> Tensor:
    """(B, S): the Nelson-Aalen hazard up to each row's time. Rows with one time share one risk set."""
    import torch

    times = labels[..., 0].contiguous()
    ordered, order = times.sort(1)
    at_risk = times.shape[1] - torch.searchsorted(ordered, ordered)
    hazard = (labels[..., 1].gather(1, order) / at_risk).cumsum(1)
    return hazard.gather(1, torch.searchsorted(ordered, times, right=True) - 1)
