"""What a study asks of an outcome, beyond its `Target`. Shapes: P repeats, N samples, K classes.

A prediction is what the target scores. A forecast is all that the report shows of KnowsTFM's answer for a sample.
Plots are imported where they are drawn, because the jobs that fit models never need them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from knowstfm.evaluation.baselines import baselines_of
from knowstfm.evaluation.intervals import Interval, independent_samples
from knowstfm.study.answers import Metric
from knowstfm.targets.base import Estimate, Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAVES = 16  # of the tree that predicts from one column alone
_SMALLEST_LEAF = 3


@dataclass(frozen=True)
class Plot:
    figure: Figure
    title: str
    caption: str


@dataclass(frozen=True)
class Endpoint(ABC):
    """A cohort's outcome. Where a method has a body, it suits every outcome that runs from low to high."""

    target: Target
    values: np.ndarray
    name: str  # of the label's column, or of the time's
    horizon: float | None = None  # a user's choice, for survival

    metric: ClassVar[Metric]
    estimator: ClassVar[str]  # the name of its class
    effect_explanation: ClassVar[str]  # of the column `effect_size`
    # For the methods paragraph:
    baseline_method: ClassVar[str]
    selecting_baselines: ClassVar[str] = ""  # those that get a fold's best features only
    method: ClassVar[str]  # how predictions became scores and intervals

    # ---- Fitting ----

    @property
    def baselines(self) -> dict[str, str]:
        """Titles by arm. The first is the linear one."""
        return baselines_of(self.target)

    @property
    def memberships(self) -> np.ndarray:
        """(N, K). An outcome without classes has two, low and high."""
        return self.target.memberships_of(self.values)

    @abstractmethod
    def require_enough(self, groups: np.ndarray, unit: str) -> None:
        """Refuse an outcome that cannot be cross-validated. `unit` says what the groups are, in the plural."""

    def can_be_learnt_from(self, members: np.ndarray) -> bool:
        return self.has_contrast(members)

    @abstractmethod
    def forecast(self, model: Any, rows: pd.DataFrame, training_values: np.ndarray) -> np.ndarray:
        """(rows, ...), from a fitted KnowsTFM estimator."""

    def predictions(self, forecasts: np.ndarray) -> np.ndarray:
        return forecasts[..., 0]

    # ---- Scoring ----

    def chance(self, members: np.ndarray) -> float:
        """The most that guessing can be expected to score on these samples."""
        return self.target.chance

    def has_contrast(self, members: np.ndarray) -> bool:
        """Whether the outcomes of these samples differ enough to be scored among themselves."""
        return not np.isnan(self.target.score(np.zeros((1, members.sum())), self.values[members]).value)

    def scored_batches(self, batches: np.ndarray) -> list[np.ndarray]:
        """Masks of those that have contrast."""
        return [members for members in np.unique(batches)[:, None] == batches if self.has_contrast(members)]

    def batch_weights(self, batches: np.ndarray) -> np.ndarray:
        """(N,), summing to 1: a batch counts by its effective size, and not at all without contrast."""
        weights = np.zeros(len(batches))
        for members in self.scored_batches(batches):
            own = self.target.weights(self.values[members])
            weights[members] = own * independent_samples(own, np.arange(len(own)))
        return weights / weights.sum()

    def score_within(self, predictions: np.ndarray, batches: np.ndarray) -> Estimate:
        """The mean of the batches' own scores, to which knowing a sample's batch adds nothing."""
        weights, value, shares = self.batch_weights(batches), 0.0, np.zeros(len(batches))
        for members in self.scored_batches(batches):
            own, weight = self.target.score(predictions[:, members], self.values[members]), weights[members].sum()
            value, shares[members] = value + weight * own.value, weight * own.shares
        return Estimate(float(value), shares)

    def other_scores(self, predictions: np.ndarray, groups: np.ndarray) -> dict[Metric, Interval | float]:
        """Shown beside the metric, which alone decides."""
        return {}

    def predict_alone(self, training: np.ndarray, train: list[int], new: np.ndarray) -> np.ndarray:
        """Predictions from one column, as numbers or as flags. `train` are the positions of the `training` rows."""
        tree = DecisionTreeRegressor(max_leaf_nodes=_LEAVES, min_samples_leaf=_SMALLEST_LEAF, random_state=0)
        return tree.fit(training, self._severity(train)).predict(new)

    def facets(self) -> list[np.ndarray]:
        """The (N, K) forms of the outcome that a column may copy."""
        return [self.memberships]

    @abstractmethod
    def luck(self, score: float, size: float) -> float:
        """A bound on the chance that guessing scores so well on this many independent samples."""

    # ---- Showing ----

    @property
    def subject(self) -> str:
        """As in "Can ... be predicted?"."""
        return f"“{self.name}”"

    @property
    @abstractmethod
    def summary(self) -> str:
        """A few words for the page's header."""

    def remark(self, forecasts: np.ndarray) -> str:
        """A sentence on the (P, N, ...) forecasts, in the terms of the outcome's field."""
        return ""

    @abstractmethod
    def plots(self, forecasts: np.ndarray) -> dict[str, Plot]:
        """By the name of each one's file."""

    @abstractmethod
    def table(self, ids: pd.Index, forecasts: np.ndarray) -> pd.DataFrame:
        """One repeat's forecasts and the true outcomes, for predictions.tsv."""

    @property
    @abstractmethod
    def direction_names(self) -> list[str]:
        """The directions that have a colour, in the order of `bands`."""

    @abstractmethod
    def bands(self) -> pd.Series:
        """A category for each sample's position, in the order that a heat map shows them."""

    def colouring(self) -> pd.Series:
        """A category or a number for each sample, by which to colour its dot."""
        return self.bands().sort_index()

    def directions(self, features: pd.DataFrame) -> pd.DataFrame:
        """For each numeric feature, its `direction` in words, and its `effect_size`."""
        varying = features.loc[:, features.std() > 0]
        correlations = varying.corrwith(pd.Series(self.memberships[:, 1], features.index))
        words = np.sign(correlations).map(dict(zip((-1, 1), self.direction_names, strict=True)))
        return pd.DataFrame({"direction": words, "effect_size": correlations})

    def _severity(self, train: list[int]) -> np.ndarray:
        """A number for each of these samples, from their outcomes alone, on the scale of a prediction."""
        return self.values[train]
