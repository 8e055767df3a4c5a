"""How far a row of genes, or a cohort, lies from the training classes. Shapes: R and N rows, C genes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from knowstfm.features.platforms import column_means, deviations, typical

MOST_GENES, MOST_ROWS = 2000, 200  # evenly spaced ones stand for all
FEWEST_GENES = 10  # with fewer, nothing can be told
FALSE_ALARMS = 0.002  # for each of the two statistics, if the training rows' were normal
USUAL_SCATTER, USUAL_ROWS = np.array([0.08, 0.05]), 3  # of those statistics, and how many rows that guess is worth
MEDIAN_ERROR = 1.25  # of the median of n standard normal values, times the root of n


@dataclass(frozen=True)
class Likeness:
    genes: np.ndarray  # positions
    means: np.ndarray  # (K, C), of the classes
    spread: np.ndarray  # (C,)
    usual: np.ndarray  # (2,): `statistics` of the training rows
    scatter: np.ndarray
    rows: int

    @classmethod
    def fit(cls, rows: np.ndarray, strata: np.ndarray) -> Self:
        genes = np.arange(rows.shape[1])[:: -(-rows.shape[1] // MOST_GENES)]
        values, strata = rows.take(genes, axis=1), np.unique(strata, return_inverse=True)[1]
        counts, spread = np.bincount(strata), deviations(values)[1]
        spread = np.maximum(spread, typical(spread) / 2)
        means = np.array([column_means(values[strata == code]) for code in range(len(counts))])
        some = np.flatnonzero(counts[strata] > 1) if counts.max() > 1 else np.arange(len(rows))
        some = some[:: -(-len(some) // MOST_ROWS)]
        # As far from its class as the row would be, had it been left out of the class's mean.
        stretch = (counts / np.maximum(counts - 1, 1))[strata[some], None]
        found = statistics((values[some] - means[strata[some]]) * stretch / spread)
        squares = np.square(found - found.mean(axis=0)).sum(axis=0) + USUAL_ROWS * USUAL_SCATTER**2
        return cls(genes, means, spread, found.mean(axis=0), np.sqrt(squares / (len(some) - 1 + USUAL_ROWS)), len(some))

    def alike(self, rows: np.ndarray) -> np.ndarray:
        """(N,): whether each row could be of one of the training classes. It reads no other row."""
        values, alike = rows.take(self.genes, axis=1), np.zeros(len(rows), bool)
        measured = (~np.isnan(values)).sum(axis=1, keepdims=True)
        lacking = (1 / measured.clip(min=1) - 1 / len(self.genes)) * MEDIAN_ERROR**2
        limits = stats.t.isf(FALSE_ALARMS, self.rows - 1 + USUAL_ROWS) * np.sqrt(
            self.scatter**2 * (1 + 1 / self.rows) + lacking
        )
        for means in self.means:
            distance, shift = ((statistics((values[~alike] - means) / self.spread) - self.usual) / limits[~alike]).T
            alike[~alike] = (distance < 1) & (np.abs(shift) < 1)
        return alike & (measured[:, 0] >= min(FEWEST_GENES, len(self.genes)))

    def offset(self, rows: np.ndarray) -> float:
        """How far a cohort's typical gene lies from the nearest mixture of the classes, in standard deviations."""
        measured = ~np.isnan(rows[:, self.genes]).all(axis=0)
        means, spread = self.means[:, measured], self.spread[measured]
        offsets = (column_means(rows[:, self.genes])[measured] - means.mean(axis=0)) / spread
        classes = ((means - means.mean(axis=0)) / spread).T
        mixture = classes @ np.linalg.lstsq(classes, offsets, rcond=1e-6)[0].clip(-1, 1)
        return float(np.median(np.abs(offsets - mixture))) if measured.any() else 0.0


def statistics(scores: np.ndarray) -> np.ndarray:
    """(N, 2), of z scores: the log of their typical size, and their typical value."""
    return np.nan_to_num(np.stack([np.log(row_medians(np.abs(scores)) + 0.1), row_medians(scores)], axis=1))


def row_medians(values: np.ndarray) -> np.ndarray:
    """`np.nanmedian` along each row, but severalfold faster: NumPy sorts with vector instructions."""
    ordered, counts = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    return np.take_along_axis(ordered, np.column_stack([(counts - 1) // 2, counts // 2]), axis=1).mean(axis=1)
