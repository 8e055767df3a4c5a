"""A study of survival. A forecast is the risk, and the chance of reaching the horizon without the event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.study.answers import Metric, percent, quantity
from knowstfm.study.endpoints.base import Endpoint, Plot
from knowstfm.study.survival_summaries import default_horizon, risk_groups, survival_at
from knowstfm.targets.base import low_and_high_of

FEWEST_EVENTS = 5
_NULL_VARIANCE = 1 / 9  # of the C-index, times the number of events; censoring only lowers it


@dataclass(frozen=True)
class SurvivalEndpoint(Endpoint):
    metric = Metric(
        "C-index",
        "c_index",
        "The C-index says how often, of two samples, the one with the higher predicted risk had the event first: "
        "1 is always, and 0.5 is guessing.",
    )
    estimator = "KnowsTFMSurvival"
    effect_explanation = "the correlation with the martingale residuals, as in a Cox model's score test"
    baseline_method = "Cox regression with a ridge penalty was fitted on the same folds, on all the columns."
    method = (
        "The folds were stratified by event, or by time where few times are censored, and Harrell's C was computed on "
        "the pooled held-out risks of each repeat. Intervals are Wilson's at the effective number of events for "
        "scores, and Student's for paired differences (never narrower than the rule of three). Kaplan-Meier curves and "
        "their bands are from lifelines."
    )

    @property
    def times(self) -> np.ndarray:
        return self.values[:, 0]

    @property
    def events(self) -> np.ndarray:
        return self.values[:, 1] == 1

    @property
    def calibration_time(self) -> float:
        return self.horizon or default_horizon(self.values)

    def require_enough(self, groups: np.ndarray, unit: str) -> None:
        if (count := len(set(groups[self.events]))) < FEWEST_EVENTS:
            raise ValueError(
                f"Cross-validation needs {FEWEST_EVENTS} or more {unit} with an event, but there are {count}. "
                "If the wrong value was read as the event, name the right one with --event-value."
            )
        if not self.has_contrast(np.ones(len(groups), bool)):
            raise ValueError(f"No sample is known to have outlasted another's event, so {self.name!r} orders none.")
        first, last = self.times[self.events].min(), self.times.max()
        if self.horizon is not None and not first <= self.horizon <= last:
            raise ValueError(
                f"--horizon {self.horizon:g} is not between the first event and the end of the follow-up. Give a time "
                f"from {first:g} to {last:g}, in the unit of {self.name!r}."
            )

    def forecast(self, model: Any, rows: pd.DataFrame, training_values: np.ndarray) -> np.ndarray:
        return np.column_stack([model.predict(rows), model.predict_survival(rows, [self.calibration_time])])

    def facets(self) -> list[np.ndarray]:
        parts = self.times, pd.Series(self.times).rank().to_numpy(), self.values[:, 1]
        return [self.memberships, *map(low_and_high_of, parts)]

    def luck(self, score: float, size: float) -> float:
        return float(np.exp(-size * max(score - self.target.chance, 0) ** 2 / (2 * _NULL_VARIANCE)))

    @property
    def subject(self) -> str:
        return f"survival (“{self.name}”)"

    @property
    def summary(self) -> str:
        return f"{self.events.sum():,} events"

    def remark(self, forecasts: np.ndarray) -> str:
        shares = [
            f"{percent(observed['survival'])} of the samples with a {title.split()[0].lower()} predicted risk"
            for title, members in self._risk_groups(forecasts).items()
            if title != "Middle risk"
            and (observed := survival_at(self.values[members], self.calibration_time)) is not None
        ]
        if len(shares) < 2:
            return ""
        low, high = shares
        return f"At time {quantity(self.calibration_time)}, {low} were still free of the event, against {high}."

    def plots(self, forecasts: np.ndarray) -> dict[str, Plot]:
        from knowstfm.study.figures.survival import calibration, kaplan_meier

        return {
            "kaplan_meier": Plot(
                kaplan_meier(self.values, self._risk_groups(forecasts), self.name),
                "Kaplan-Meier curves",
                "Groups of equal size, by a risk that was predicted without the sample's own outcome"
                f"{' and averaged over the repeats' * (len(forecasts) > 1)}. Bands are 95% intervals, and ticks mark "
                "censored times.",
            ),
            "calibration": Plot(
                calibration(self.values, forecasts[..., 1], self.calibration_time, self.name),
                f"Calibration at time {quantity(self.calibration_time)}",
                "Honest predictions lie on the dashed line. Each dot is a group of samples with its 95% interval, and "
                "the ticks are the single predictions. A group that was not followed for so long is left out.",
            ),
        }

    def table(self, ids: pd.Index, forecasts: np.ndarray) -> pd.DataFrame:
        predicted = {"risk": forecasts[:, 0], f"survival_at_{self.calibration_time:g}": forecasts[:, 1]}
        return pd.DataFrame({"sample": ids, **predicted, "time": self.times, "event": self.events.astype(int)})

    @property
    def direction_names(self) -> list[str]:
        return ["lower risk", "higher risk"]

    def bands(self) -> pd.Series:
        kinds = pd.Series(pd.Categorical.from_codes(self.events.astype(int), ["censored", "event"]))
        return kinds.iloc[np.lexsort((-self.times, self.events))]

    def colouring(self) -> pd.Series:
        time, is_early = quantity(self.calibration_time), self.times <= self.calibration_time
        names = [f"no event by time {time}", f"event by time {time}", "follow-up ended earlier"]
        kinds = pd.Categorical.from_codes(np.where(is_early, 2 - self.events, 0), names)
        return pd.Series(kinds.remove_unused_categories())

    def _severity(self, train: list[int]) -> np.ndarray:
        return self.target.memberships_of(self.values[train])[:, 1]

    def _risk_groups(self, forecasts: np.ndarray) -> dict[str, np.ndarray]:
        return risk_groups(self.predictions(forecasts).mean(axis=0), self.values)
