"""Paired comparisons. The unit is the data set: average its folds first, because they share rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

type Judgement = Literal["better", "worse", "tie", "inconclusive"]

LEVEL = 0.05
_FEW_PAIRS = 13  # up to here, SciPy's test goes through every pattern of signs when ranks tie
DIGITS = 12  # means of equal scores taken in another order differ in their last bits, and must still tie


@dataclass(frozen=True)
class Comparison:
    """First minus second, over paired units."""

    count: int
    mean: float
    low: float  # of Student's 95% interval; NaN for a single pair
    high: float
    wins: int
    losses: int
    p: float  # Wilcoxon's signed-rank test, two-sided


def compare(first: ArrayLike, second: ArrayLike) -> Comparison:
    """Compare scores that are paired by position. A pair with a missing score is left out."""
    differences = _differences(first, second)
    count, mean = len(differences), float(differences.mean())
    margin = float(stats.t.ppf(1 - LEVEL / 2, count - 1) * stats.sem(differences)) if count > 1 else np.nan
    unequal = differences[differences != 0]
    p = _wilcoxon(unequal) if len(unequal) > 1 else 1.0
    return Comparison(count, mean, mean - margin, mean + margin, int(sum(unequal > 0)), int(sum(unequal < 0)), p)


def judge_interval(low: float, high: float, margin: float) -> Judgement:
    """What an interval for a difference (first minus second) says of the first.

    A tie needs the whole interval inside ±`margin`, and then holds even if the interval leaves out zero: the difference
    is too small to matter. Any other interval that holds zero is inconclusive, and so is a missing one (NaN).
    """
    if -margin <= low and high <= margin:
        return "tie"
    if low > 0:
        return "better"
    return "worse" if high < 0 else "inconclusive"


def _wilcoxon(differences: NDArray[np.float64]) -> float:
    """SciPy's two-sided p. For few pairs it is counted here, which is far quicker."""
    if len(differences) > _FEW_PAIRS:
        return float(stats.wilcoxon(differences).pvalue)
    ranks, sums = stats.rankdata(abs(differences)), np.zeros(1)
    for rank in ranks:
        sums = np.concatenate([sums, sums + rank])
    observed = ranks[differences > 0].sum()
    return min(1.0, 2 * float(min(np.mean(sums <= observed), np.mean(sums >= observed))))


def _differences(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    differences = np.round(np.asarray(first, dtype=float) - np.asarray(second, dtype=float), DIGITS)
    if np.isnan(differences).all():
        raise ValueError("There is no pair of scores to compare.")
    return differences[~np.isnan(differences)]
