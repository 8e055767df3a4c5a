"""Intervals for the scores of out-of-fold predictions within one cohort.

The independent unit is the group (a patient, or else a sample), never the fold or the repeat, so the samples' shares
of a score's error are summed within groups. `weights` are the target's, and `groups` are codes. Predictions of
one model for another cohort are not `cross_validated`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from knowstfm.evaluation.comparisons import LEVEL, judge_interval
from knowstfm.targets.base import Estimate

# In cross-validation, sample i helps to predict j and j helps to predict i. Where the signal is weak, the two errors
# are nearly one, so the score varies twice as much as the spread between samples suggests.
FOLD_OVERLAP = 2
TIE_MARGIN = 0.05  # of the target's metric: two methods tie if their difference is surely smaller
UNDECIDED = "too few samples to tell"


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    @property
    def outcome(self) -> str:
        """Of a difference. The verdict, the table and the plot all take their word from here."""
        return judge_interval(self.low, self.high, TIE_MARGIN).replace("inconclusive", UNDECIDED)


def score_interval(score: Estimate, weights: np.ndarray, groups: np.ndarray, cross_validated: bool = True) -> Interval:
    """Wilson's interval at the effective sample size, so that even a perfect score on few samples has a width."""
    value, variance = min(score.value, 1.0), _variance(score.shares, groups, cross_validated)
    if not score.is_proportion:  # Student's
        half = _quantile(groups, LEVEL) * variance**0.5
        return Interval(score.value, score.value - half, min(score.value + half, score.highest))
    size = independent_samples(weights, groups)
    if variance > 1e-12:
        size = min(size, value * (1 - value) / variance)
    pull = _quantile(groups, LEVEL) ** 2 / size
    centre, margin = value + pull / 2, np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    return Interval(value, float((centre - margin) / (1 + pull)), float((centre + margin) / (1 + pull)))


def difference(
    first: Estimate,
    rivals: list[Estimate],
    weights: np.ndarray,
    groups: np.ndarray,
    comparisons: int = 1,
    cross_validated: bool = True,
) -> Interval:
    """First minus the mean of the rivals, paired by sample. The interval holds for `comparisons` at once.

    Several rivals are draws of one control, such as shuffled maps. The first could be just another draw, so the
    spread between draws is part of the uncertainty.
    """
    rival = Estimate.mean_of(rivals)
    variance = _variance(first.shares - rival.shares, groups, cross_validated)
    margin: float = _quantile(groups, LEVEL / comparisons) * np.sqrt(variance)
    if first.is_proportion:  # the rule of three: methods that agree on all of n samples may still differ on 3 in n
        margin = max(margin, 3 / independent_samples(weights, groups))
    if (draws := len(rivals)) > 1:
        spread = np.std([draw.value for draw in rivals], ddof=1)
        margin = max(margin, stats.t.ppf(1 - LEVEL / 2, draws - 1) * spread * np.sqrt(1 + 1 / draws))
    value = round(first.value - rival.value, 12)
    limit = 1.0 if first.is_proportion else np.inf
    return Interval(value, max(-limit, value - float(margin)), min(limit, value + float(margin)))


def independent_samples(weights: np.ndarray, groups: np.ndarray) -> float:
    """Kish's effective size, if the samples of a group always err together."""
    return 1 / float(np.sum(np.bincount(groups, weights) ** 2))


def _variance(shares: np.ndarray, groups: np.ndarray, cross_validated: bool) -> float:
    return float((FOLD_OVERLAP if cross_validated else 1) * np.sum(np.bincount(groups, shares) ** 2))


def _quantile(groups: np.ndarray, level: float) -> float:
    return float(stats.t.ppf(1 - level / 2, len(np.unique(groups)) - 1))
