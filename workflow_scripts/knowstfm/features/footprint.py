"""Whether a row of genes was measured on the training rows' platform. Shapes: R training and N new rows, C genes.

Patients differ along the axes on which the training rows differ too. What those axes leave of a row is mostly the
platform's own noise, which is much the same in all of its rows. Another lab shows there long before it does in the
row's distance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import stats

from knowstfm.features.likeness import FEWEST_GENES, MEDIAN_ERROR, MOST_ROWS, Likeness, row_medians
from knowstfm.features.platforms import column_means, deviations, typical

MOST_GENES = 1000  # evenly spaced ones stand for all
RIDGE, CONSTANT = 0.3, 10  # of the kernel; the constant makes a left-out row leave the mean too
FALSE_ALARMS = 0.0003  # for each statistic, if the training rows' were normal
USUAL_SCATTER, USUAL_ROWS = np.array([0.08, 0.04, 0.04]), 3  # of the statistics, and how many rows that guess is worth
LEAST_LIMITS = (0.35, 0.2, 0.13)  # however even the training rows are, less than this is no other platform
MAX_DEVIATIONS = 3  # an odd training row widens the limits no more than this one would
MAX_RESIDUAL = 4
MOST_OTHERS = 0.25  # of a cohort's rows
MOST_OFFSET, OFFSET_BY_CHANCE = 0.05, 1.3  # of a cohort's typical gene, in deviations and in standard errors


@dataclass(frozen=True)
class Footprint:
    genes: np.ndarray  # positions
    centre: np.ndarray  # (C,)
    spread: np.ndarray
    scores: np.ndarray  # (R, C)
    solved: np.ndarray  # (R, C): the inverse kernel times the scores
    usual: np.ndarray  # (2, 3): the lowest and the highest of the classes' typical `statistics`
    scatter: np.ndarray  # (3,)

    @classmethod
    def fit(cls, rows: np.ndarray, strata: np.ndarray) -> Self:
        genes = np.arange(rows.shape[1])[:: -(-rows.shape[1] // MOST_GENES)]
        some = np.argsort(strata, kind="stable")[:: -(-len(rows) // MOST_ROWS)]
        values, strata = rows.take(genes, axis=1)[some].astype(float), strata[some]
        (centred, spread), centre = deviations(values), column_means(values)
        spread = np.maximum(spread, typical(spread) / 2)
        scores = centred / spread
        inverse = np.linalg.inv(scores @ scores.T / len(genes) + CONSTANT + RIDGE * np.eye(len(scores)))
        solved = inverse @ scores
        left_out = np.where(np.isnan(values), np.nan, solved / inverse.diagonal()[:, None])
        found = statistics(left_out, (centre - centre.mean()) / spread - scores / (len(scores) - 1))
        of_classes = {code: np.median(found[strata == code], axis=0) for code in np.unique(strata)}
        departures = found - np.median(found, axis=0)
        most = MAX_DEVIATIONS * (stats.median_abs_deviation(found, scale="normal") + USUAL_SCATTER / 2)
        squares = np.square(departures.clip(-most, most)).sum(axis=0) + USUAL_ROWS * USUAL_SCATTER**2
        usual = np.array([np.min([*of_classes.values()], axis=0), np.max([*of_classes.values()], axis=0)])
        # A training row that comes again has neither a shift nor a slope.
        usual[0, 1:], usual[1, 1:] = usual[0, 1:].clip(max=0), usual[1, 1:].clip(min=0)
        return cls(genes, centre, spread, scores, solved, usual, np.sqrt(squares / (len(found) - 1 + USUAL_ROWS)))

    def matches(self, rows: np.ndarray) -> np.ndarray:
        """(N,). No row's answer depends on another."""
        scores = (rows.take(self.genes, axis=1) - self.centre) / self.spread
        measured, known = (~np.isnan(scores)).sum(axis=1, keepdims=True), len(self.scores)
        residuals = scores - (np.nan_to_num(scores) @ self.scores.T / measured.clip(min=1) + CONSTANT) @ self.solved
        found = statistics(residuals, (self.centre - self.centre.mean()) / self.spread)
        lacking = (1 / measured.clip(min=1) - 1 / len(self.genes)) * MEDIAN_ERROR**2
        limits = stats.t.isf(FALSE_ALARMS, known - 1 + USUAL_ROWS) * np.sqrt(
            self.scatter**2 * (1 + 1 / known) + lacking
        )
        limits = np.maximum(limits, LEAST_LIMITS)
        above, below = found > self.usual[1] + limits, found < self.usual[0] - limits
        # A row may be as quiet as it likes: a copy of a training row leaves almost nothing.
        return ~above.any(axis=1) & ~below[:, 1:].any(axis=1) & (measured[:, 0] >= min(FEWEST_GENES, len(self.genes)))


def cohort_difference(training: np.ndarray, strata: np.ndarray, new: np.ndarray) -> str | None:
    """How a cohort differs from any mixture of the training classes, in words; None if it does not."""
    new, likeness = new[:: -(-len(new) // MOST_ROWS)], Likeness.fit(training, strata)
    if (offset := likeness.offset(new)) > MOST_OFFSET + OFFSET_BY_CHANCE * np.sqrt(1 / len(new) + 1 / likeness.rows):
        return f"its typical gene lies {offset:.1f} standard deviations from the training mean"
    if (others := 1 - Footprint.fit(training, strata).matches(new).mean()) > MOST_OTHERS:
        return f"{others:.0%} of its samples seem to have been measured otherwise"
    return None


def statistics(residuals: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(N, 3): the log of the residuals' typical size, their typical value, and their slope on the genes' levels."""
    levels = np.where(np.isnan(residuals), 0, levels)
    lengths = np.sqrt(np.square(levels).sum(axis=1) * (~np.isnan(residuals)).sum(axis=1))
    slopes = (np.nan_to_num(residuals).clip(-MAX_RESIDUAL, MAX_RESIDUAL) * levels).sum(axis=1) / (lengths + 1e-12)
    return np.nan_to_num(
        np.column_stack([np.log(row_medians(np.abs(residuals)) + 0.05), row_medians(residuals), slopes])
    )
