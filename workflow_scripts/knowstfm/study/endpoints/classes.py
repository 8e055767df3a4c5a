"""A study of classes. A forecast is a probability for each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, rel_entr
from sklearn.tree import DecisionTreeClassifier

from knowstfm.cohort.writing import prediction_table
from knowstfm.evaluation.intervals import Interval, score_interval
from knowstfm.study.answers import Metric
from knowstfm.study.endpoints.base import Endpoint, Plot
from knowstfm.targets.class_metrics import log_loss, roc_auc
from knowstfm.targets.classes import ClassTarget

FEWEST_PER_CLASS = 3
MOST_CODES = 10  # different numbers; a column with more is a measurement
ROC_AUC, LOG_LOSS = Metric("ROC AUC", "roc_auc"), Metric("log loss", "log_loss")
_LEAST_PROBABILITY = 1e-6  # so that one sure mistake of a forest does not decide its log loss


@dataclass(frozen=True)
class ClassEndpoint(Endpoint):
    target: ClassTarget

    metric = Metric(
        "balanced accuracy",
        "balanced_accuracy",
        "Balanced accuracy is the share of each class that is called correctly, averaged over the classes.",
        is_percentage=True,
    )
    estimator = "KnowsTFMClassifier"
    effect_explanation = "the gap between the class named and the rest, in standard deviations within classes"
    baseline_method = (
        "Logistic regression and a random forest, with scikit-learn's default regularisation, were fitted on the same "
        "folds."
    )
    selecting_baselines = "Both"
    method = (
        "Each model's probabilities were divided by the training class sizes and normalised, and the likeliest class "
        "was predicted. Intervals are Wilson's at the effective sample size for scores, and Student's for paired "
        "differences (never narrower than the rule of three)."
    )

    @property
    def classes(self) -> list[str]:
        return self.target.names.tolist()

    def require_enough(self, groups: np.ndarray, unit: str) -> None:
        units = {name: len(set(groups[self.values == code])) for code, name in enumerate(self.classes)}
        if small := {name: count for name, count in units.items() if count < FEWEST_PER_CLASS}:
            are_numbers = pd.to_numeric(pd.Series(self.classes), errors="coerce").notna().all().item()
            raise ValueError(
                f"Cross-validation needs {FEWEST_PER_CLASS} or more {unit} in each class, but "
                f"{', '.join(f'{name!r} has {count}' for name, count in small.items())}. "
                "Merge such classes, or list the others with --classes."
                + " For a measured quantity, pass --label-type numbers."
                * are_numbers
            )

    def can_be_learnt_from(self, members: np.ndarray) -> bool:
        return len(np.unique(self.values[members])) == len(self.classes)

    def forecast(self, model: Any, rows: pd.DataFrame, training_values: np.ndarray) -> np.ndarray:
        return self.target.predict(model, rows, training_values)

    def predictions(self, forecasts: np.ndarray) -> np.ndarray:
        return forecasts

    def chance(self, members: np.ndarray) -> float:
        return 1 / len(np.unique(self.values[members]))

    def has_contrast(self, members: np.ndarray) -> bool:
        return len(np.unique(self.values[members])) > 1

    def other_scores(self, predictions: np.ndarray, groups: np.ndarray) -> dict[Metric, Interval | float]:
        weights = self.target.weights(self.values)
        return {
            ROC_AUC: score_interval(roc_auc(predictions, self.values), weights, groups),
            LOG_LOSS: log_loss(predictions, self.values, weights, _LEAST_PROBABILITY),
        }

    def predict_alone(self, training: np.ndarray, train: list[int], new: np.ndarray) -> np.ndarray:
        is_coded = training.shape[1] > 1 or len(np.unique(np.vstack([training, new]))) <= MOST_CODES
        tree = DecisionTreeClassifier(max_leaf_nodes=None if is_coded else len(self.classes), random_state=0)
        tree.fit(training, self.target.to_y(self.values[train]))
        return self.target.predict(tree, new, self.values[train])

    def luck(self, score: float, size: float) -> float:
        """Chernoff's, under any pairing of a column's values with the classes."""
        chance = self.target.chance
        if score <= chance:
            return 1.0
        divergence = rel_entr([score, max(1 - score, 0)], [chance, 1 - chance]).sum()
        return float(np.exp(min(0, gammaln(len(self.classes) + 1) - size * divergence)))

    @property
    def summary(self) -> str:
        return f"{len(self.classes)} classes"

    def plots(self, forecasts: np.ndarray) -> dict[str, Plot]:
        from knowstfm.study.figures.classes import calibration, confusion, precision_recall, roc

        words = {
            roc: (
                "ROC curves",
                "How many of a class are found, against how many of the other samples are wrongly included, as the "
                "cut-off moves. The dashed line is chance.",
            ),
            precision_recall: (
                "Precision and recall",
                "How many calls of a class are right, against how many of that class are found. Dashed lines are "
                "each class's share of the cohort.",
            ),
            calibration: (
                "Calibration",
                "If the probabilities can be trusted, the dots lie on the dashed line. Classes are weighted equally, "
                "and larger dots hold more samples.",
            ),
            confusion: (
                "Right and wrong calls",
                f"Numbers of samples{', averaged over the repeats' * (len(forecasts) > 1)}. Shades are shares of a "
                "row.",
            ),
        }
        return {draw.__name__: Plot(draw(forecasts, self.values, self.classes), *words[draw]) for draw in words}

    def table(self, ids: pd.Index, forecasts: np.ndarray) -> pd.DataFrame:
        return prediction_table(list(ids), self.classes, forecasts).assign(label=self.target.names[self.values])

    @property
    def direction_names(self) -> list[str]:
        return [f"higher in {name}" for name in self.classes]

    def bands(self) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(self.values, self.classes)).sort_values(kind="stable")

    def directions(self, features: pd.DataFrame) -> pd.DataFrame:
        """The class that differs most from the rest, and by how much."""
        codes, count = self.values, len(self.classes)
        gaps = np.array([features[codes == k].mean() - features[codes != k].mean() for k in range(count)], float)
        furthest = np.nan_to_num(gaps if count == 2 else abs(gaps)).argmax(axis=0)
        gap = gaps[furthest, np.arange(features.shape[1])]
        within = (features - features.groupby(codes).transform("mean")).std()
        words = [
            f"{'higher' if size > 0 else 'lower'} in {name}" if abs(size) > 0 else ""
            for size, name in zip(gap, self.target.names[furthest], strict=True)
        ]
        return pd.DataFrame({"direction": words, "difference": gap, "effect_size": gap / within}, features.columns)
