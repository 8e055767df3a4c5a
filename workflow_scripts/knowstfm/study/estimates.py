"""Scores of out-of-fold predictions, with intervals.

The independent unit is the group (a patient, or else a sample), never the fold or the repeat. A score is therefore
kept with each sample's share of its error, averaged over the repeats, and shares are summed within groups.
Shapes: P repeats, N samples, K classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from knowstfm.report.statistics import LEVEL, judge_interval

# In cross-validation, sample i helps to predict j and j helps to predict i. Where the signal is weak, the two errors
# are nearly one, so the score varies twice as much as the spread between samples suggests.
FOLD_OVERLAP = 2
TIE_MARGIN = 0.05  # of balanced accuracy: two methods tie if their difference is surely smaller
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


@dataclass(frozen=True)
class Estimate:
    value: float
    shares: np.ndarray  # (N,), summing to 0: the first-order effect of each sample on the value


def balanced_accuracy(probabilities: np.ndarray, codes: np.ndarray) -> Estimate:
    """The mean of the classes' recalls, from (P, N, K) probabilities."""
    right = (probabilities.argmax(axis=-1) == codes).mean(axis=0)
    return _mean_of([_mean_within(right, codes == code) for code in range(probabilities.shape[-1])])


def roc_auc(probabilities: np.ndarray, codes: np.ndarray) -> Estimate:
    """The mean area of each class against the rest. The shares are DeLong's placement values."""
    areas = []
    for code in range(probabilities.shape[-1]):
        inside, scores = codes == code, probabilities[..., code]
        outranked = stats.rankdata(scores, axis=1)  # less the rank on its own side: how many of the other side
        for side in (inside, ~inside):
            outranked[:, side] -= stats.rankdata(scores[:, side], axis=1)
        placements = np.where(inside, outranked / (~inside).sum(), 1 - outranked / inside.sum()).mean(axis=0)
        positive, negative = _mean_within(placements, inside), _mean_within(placements, ~inside)
        areas.append(Estimate(positive.value, positive.shares + negative.shares))
    return _mean_of(areas)


def log_loss(probabilities: np.ndarray, codes: np.ndarray) -> float:
    """With every class weighted equally. Chance is log K, and lower is better."""
    losses = -np.log(probabilities[:, np.arange(len(codes)), codes].clip(min=1e-6)).mean(axis=0)
    return float(np.average(losses, weights=class_weights(codes)))


def class_weights(codes: np.ndarray) -> np.ndarray:
    """A weight per sample. They sum to 1, and equally within each class."""
    counts = np.bincount(codes)
    return 1 / (len(counts) * counts[codes])


def score_interval(score: Estimate, codes: np.ndarray, groups: np.ndarray) -> Interval:
    """Wilson's interval at the effective sample size, so that even a perfect score on few samples has a width."""
    value, variance = min(score.value, 1.0), _variance(score.shares, groups)
    size = independent_samples(codes, groups)
    if variance > 1e-12:
        size = min(size, value * (1 - value) / variance)
    pull = _quantile(groups, LEVEL) ** 2 / size
    centre, margin = value + pull / 2, np.sqrt(pull * value * (1 - value) + pull**2 / 4)
    return Interval(value, float((centre - margin) / (1 + pull)), float((centre + margin) / (1 + pull)))


def difference(
    first: Estimate, rivals: list[Estimate], codes: np.ndarray, groups: np.ndarray, comparisons: int = 1
) -> Interval:
    """First minus the mean of the rivals, paired by sample. The interval holds for `comparisons` at once.

    Several rivals are draws of one control, such as shuffled maps. The first could be just another draw, so the
    spread between draws is part of the uncertainty.
    """
    rival = _mean_of(rivals)
    variance = _variance(first.shares - rival.shares, groups)
    margin = _quantile(groups, LEVEL / comparisons) * np.sqrt(variance)
    # The rule of three: methods that agree on all of n samples may still differ on 3 in n.
    margin = max(margin, 3 / independent_samples(codes, groups))
    if (draws := len(rivals)) > 1:
        spread = np.std([draw.value for draw in rivals], ddof=1)
        margin = max(margin, stats.t.ppf(1 - LEVEL / 2, draws - 1) * spread * np.sqrt(1 + 1 / draws))
    value = round(first.value - rival.value, 12)
    return Interval(value, max(-1.0, value - float(margin)), min(1.0, value + float(margin)))


def _mean_within(values: np.ndarray, members: np.ndarray) -> Estimate:
    mean, count = values[members].mean(), members.sum()
    return Estimate(float(mean), np.where(members, values - mean, 0) / np.sqrt(count * max(1, count - 1)))


def _mean_of(estimates: list[Estimate]) -> Estimate:
    values, shares = zip(*((estimate.value, estimate.shares) for estimate in estimates), strict=True)
    return Estimate(float(np.mean(values)), np.mean(shares, axis=0))


def independent_samples(codes: np.ndarray, groups: np.ndarray) -> float:
    """Kish's effective size, if the samples of a group always err together."""
    return 1 / float(np.sum(np.bincount(groups, class_weights(codes)) ** 2))


def _variance(shares: np.ndarray, groups: np.ndarray) -> float:
    return float(FOLD_OVERLAP * np.sum(np.bincount(groups, shares) ** 2))


def _quantile(groups: np.ndarray, level: float) -> float:
    return float(stats.t.ppf(1 - level / 2, len(np.unique(groups)) - 1))
