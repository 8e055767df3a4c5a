"""A study of a number. A forecast is the prediction, and the two ends of its interval."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.evaluation.intervals import Interval
from knowstfm.study.answers import Metric, percent, quantity
from knowstfm.study.endpoints.base import Endpoint, Plot
from knowstfm.targets.base import Estimate, low_and_high_of

COVERAGE = 0.9
FEWEST_APART = 3  # from the commonest value, so that every fold has something to learn
CORRELATION = Metric("correlation", "correlation")
MEAN_ERROR = Metric("mean absolute error", "mean_absolute_error", has_unit=True)


@dataclass(frozen=True)
class ContinuousEndpoint(Endpoint):
    metric = Metric(
        "R²",
        "r_squared",
        "R² is the share of the differences between samples that the predictions explain: 1 is perfect, and giving "
        "every sample the mean scores 0.",
    )
    estimator = "KnowsTFMRegressor"
    effect_explanation = "Pearson's correlation with the label"
    baseline_method = (
        "Ridge regression, with its penalty chosen by leaving one training sample out, and a random forest were fitted "
        "on the same folds."
    )
    selecting_baselines = "The forest"
    method = (
        "The folds were stratified by the lower and upper half of the label, and R² was computed on the pooled "
        "held-out predictions of each repeat. Intervals are Student's, by the delta method."
    )

    def require_enough(self, groups: np.ndarray, unit: str) -> None:
        commonest = pd.Series(self.values).mode()[0]
        if (count := len(set(groups[self.values != commonest]))) < FEWEST_APART:
            raise ValueError(
                f"Cross-validation needs {FEWEST_APART} or more {unit} in which {self.name!r} is not {commonest:g}, "
                f"but there are {count}."
            )

    def forecast(self, model: Any, rows: pd.DataFrame, training_values: np.ndarray) -> np.ndarray:
        return np.column_stack([model.predict(rows), model.predict_interval(rows, COVERAGE)])

    def score_within(self, predictions: np.ndarray, batches: np.ndarray) -> Estimate:
        """One R², around each batch's means: the R² of a small batch alone is wild."""
        columns = pd.DataFrame(np.column_stack([self.values, predictions.T]))
        centred = (columns - columns.groupby(batches).transform("mean")).to_numpy().T
        return self.target.score(centred[1:], centred[0])

    def other_scores(self, predictions: np.ndarray, groups: np.ndarray) -> dict[Metric, Interval | float]:
        correlations = [np.corrcoef(repeat, self.values)[0, 1] if np.ptp(repeat) else 0 for repeat in predictions]
        return {CORRELATION: float(np.mean(correlations)), MEAN_ERROR: self._mean_error(predictions)}

    def facets(self) -> list[np.ndarray]:
        return [self.memberships, low_and_high_of(pd.Series(self.values).rank().to_numpy())]

    def luck(self, score: float, size: float) -> float:
        """The tail of a squared correlation between normal variables."""
        return float(np.clip(1 - score, 0, 1) ** (max(size - 2, 0) / 2))

    @property
    def summary(self) -> str:
        return f"values from {quantity(self.values.min())} to {quantity(self.values.max())}"

    def remark(self, forecasts: np.ndarray) -> str:
        predictions, low, high = np.moveaxis(forecasts, -1, 0)
        covered = np.mean((low <= self.values) & (self.values <= high))
        return (
            f"A prediction is off by {quantity(self._mean_error(predictions))} on average, against "
            f"{quantity(self._mean_error(self.values.mean()))} if every sample were given the cohort's mean. "
            f"The {percent(COVERAGE)} prediction intervals hold "
            f"{percent(covered)} of the values."
        )

    def plots(self, forecasts: np.ndarray) -> dict[str, Plot]:
        from knowstfm.study.figures.continuous import intervals, predicted_against_observed

        predictions, are_repeated = self.predictions(forecasts), len(forecasts) > 1
        return {
            "predicted": Plot(
                predicted_against_observed(self.values, predictions, self.name),
                "Predicted against observed",
                f"A dot for each sample{', averaged over the repeats' * are_repeated}. Perfect predictions lie on the "
                "dashed line, and a model that knows little stays near the mean.",
            ),
            "intervals": Plot(
                intervals(self.values, predictions, forecasts[..., 1:], self.name),
                f"The {percent(COVERAGE)} prediction intervals",
                f"The line is the prediction{' in the first repeat' * are_repeated}, the band its interval, and a dot "
                f"the observed value. Honest intervals miss {percent(1 - COVERAGE)} of the dots.",
            ),
        }

    def table(self, ids: pd.Index, forecasts: np.ndarray) -> pd.DataFrame:
        prediction, low, high = forecasts.T
        return pd.DataFrame({"sample": ids, "prediction": prediction, "low": low, "high": high, "label": self.values})

    @property
    def direction_names(self) -> list[str]:
        return [f"falls with {self.name}", f"rises with {self.name}"]

    def bands(self) -> pd.Series:
        median = np.median(self.values)
        names = [f"up to {quantity(median)}", f"above {quantity(median)}"]
        halves = pd.Series(pd.Categorical.from_codes((self.values > median).astype(int), names))
        return halves.iloc[np.argsort(self.values, kind="stable")]

    def colouring(self) -> pd.Series:
        return pd.Series(self.values)

    def _mean_error(self, predictions: np.ndarray) -> float:
        return float(np.abs(predictions - self.values).mean())
