"""A stiff ridge for genes from another platform. Shapes: R training rows, C genes, K classes.

Every gene has an offset there. This ridge leans on the genes that differ most in the data's own unit, where an offset
counts least, and spreads its weight among them so that their offsets average out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knowstfm.features.platforms import column_means, deviations, filled, typical

PENALTY, FOLDS, MOST_ROWS = 6.0, 4, 300
EFFECT_POWER = 3  # of a gene's weight
EFFECT_PADDING, SCORE_PADDING = 2, 4  # typical deviations, added to each gene's own
MOST_GENES = 4000  # by their weights; the others would count for little
LEAST_HONESTY = 0.1
# On another platform the scores' variance is this, plus a share of the squared gap between the classes for the offset.
VARIANCE_ELSEWHERE, OFFSET_VARIANCE = 1.9, 0.1


@dataclass(frozen=True)
class Discriminant:
    """Scores in K - 1 dimensions, in which a class's left-out rows have a deviation of 1."""

    midpoint: np.ndarray  # (C,), of the class means
    slopes: np.ndarray  # (C, K - 1)
    centres: np.ndarray  # (K, K - 1), of left-out rows
    honesty: float  # the gaps between those centres, against the gaps between the fitted rows'

    @classmethod
    def fit(cls, rows: np.ndarray, memberships: np.ndarray) -> Self:
        by_label = np.argsort(memberships @ np.arange(memberships.shape[1]), kind="stable")
        if len(rows) > MOST_ROWS:
            first_of_each = np.argsort(-memberships, axis=0, kind="stable")[:FOLDS]
            is_kept = np.isin(by_label, first_of_each) | (np.arange(len(rows)) % -(-len(rows) // MOST_ROWS) == 0)
            by_label = by_label[is_kept]
        rows, memberships = filled(rows[by_label]), memberships[by_label]
        centre = rows.mean(axis=0)
        rows = (rows - centre).astype(np.float32)
        midpoint, slopes = _ridge(rows, memberships)
        left_out = np.empty((len(rows), slopes.shape[1]))
        for fold in range(FOLDS):
            held = np.arange(len(rows)) % FOLDS == fold
            fold_midpoint, fold_slopes = _ridge(rows[~held], memberships[~held])
            left_out[held] = (rows[held] - fold_midpoint) @ fold_slopes
        averages = (memberships / memberships.sum(axis=0)).T
        fitted, centres = averages @ ((rows - midpoint) @ slopes), averages @ left_out
        agreement = ((centres - centres.mean(0)) * fitted).sum() / (np.square(fitted).sum() + 1e-12)
        honesty, residuals = float(np.clip(agreement, LEAST_HONESTY, 1)), left_out - memberships @ centres
        covariance = residuals.T @ residuals / max(len(rows) - len(centres), 1)
        floor = 0.1 * covariance.trace() / len(covariance) + 1e-3 * np.square(fitted).mean() + 1e-12
        whitener = np.linalg.cholesky(np.linalg.inv(0.9 * covariance + floor * np.eye(len(covariance))))
        return cls(centre + midpoint, slopes @ whitener, honesty * fitted @ whitener, honesty)

    @property
    def squared_gap(self) -> float:
        """The mean over all pairs of the classes' centres."""
        return float(2 * self.centres.var(axis=0, ddof=1).sum())

    def logit_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Slopes (C, K) from the midpoint and intercepts (K,), for equally common classes on another platform."""
        scatter = np.cov(self.centres, rowvar=False).reshape(self.centres.shape[1], -1)
        covariance = VARIANCE_ELSEWHERE * np.eye(len(scatter)) + 2 * OFFSET_VARIANCE * scatter
        pulls = np.linalg.solve(covariance, self.centres.T)
        return self.slopes @ pulls, -(self.centres.T * pulls).sum(axis=0) / 2


def _ridge(rows: np.ndarray, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The midpoint of the classes (C,), and the slopes (C, K - 1)."""
    counts, classes = memberships.sum(axis=0).clip(min=0.5), memberships.shape[1]
    centre, members = column_means(rows), memberships.astype(rows.dtype)
    means = centre + (members / counts.astype(rows.dtype)).T @ (rows - centre)
    midpoint, spread = means.mean(axis=0), deviations(rows - members @ means)[1]
    effects = np.linalg.norm(means - midpoint, axis=0) / (spread + EFFECT_PADDING * typical(spread))
    genes = np.sort(effects.argsort()[-MOST_GENES:])
    unit, weights = spread[genes] + SCORE_PADDING * typical(spread), effects[genes].astype(float) ** EFFECT_POWER
    scores = (rows.take(genes, axis=1) - midpoint[genes]) / unit.astype(float)
    weighted = scores * (weights / (np.square(scores).mean(axis=0) @ weights + 1e-30))
    penalties = PENALTY / (memberships.clip(0, 1) @ (len(rows) / counts / classes))
    contrasts = np.linalg.svd(np.eye(classes) - 1 / classes)[0][:, :-1]
    solution = np.linalg.solve(scores @ weighted.T + 1 + np.diag(penalties), memberships @ contrasts)
    slopes = np.zeros((rows.shape[1], classes - 1), rows.dtype)
    slopes[genes] = weighted.T @ solution / unit[:, None]
    return midpoint, slopes
