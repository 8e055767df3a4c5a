"""How much of a difference between priors is the luck of one pretraining.

A test over tasks takes the pretrained models as given. All tasks share those models, so it cannot see this noise.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from knowstfm.evaluation.comparisons import LEVEL, compare


@dataclass(frozen=True)
class SeedNoise:
    error: float  # standard error of the difference between two priors' means
    freedom: int

    @classmethod
    def estimate(cls, means: pd.DataFrame) -> "SeedNoise":
        """From mean AUCs, priors by seeds. The priors share their seeds, so this is a two-way analysis of variance."""
        values = means.to_numpy()
        residuals = values - values.mean(0) - values.mean(1, keepdims=True) + values.mean()
        freedom = (values.shape[0] - 1) * (values.shape[1] - 1)
        return cls(float(np.sqrt(2 * (residuals**2).sum() / freedom / values.shape[1])), freedom)

    @property
    def margin(self) -> float:
        """Half the width of a difference's 95% interval."""
        return float(stats.t.ppf(1 - LEVEL / 2, self.freedom)) * self.error

    def p(self, difference: float) -> float:
        return float(2 * stats.t.sf(abs(difference) / max(self.error, 1e-12), self.freedom))


def false_alarms(scores: pd.DataFrame) -> list[bool]:
    """For each two seeds of one prior, whether the test over tasks calls them different. Rows are (prior, seed)."""
    return [
        compare(first, second).p < LEVEL
        for _, repeats in scores.groupby("prior")
        for first, second in combinations(repeats.to_numpy(), 2)
    ]
