"""Where a new cohort's mean lies among the training classes. Shapes: R training rows, N new rows, C genes, K classes.

Centring a cohort removes its offsets, but would also split a cohort of one class in half. So every mixture of the
classes is weighed by three things: how large an offset it leaves to explain, whether the rows' scores fall into such
groups, and any labelled controls. The scores are a plain ridge's, for which an offset's likely size can be worked out.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal

from knowstfm.features.platforms import column_means, deviations, filled, typical

PENALTY, FOLDS, MOST_ROWS = 3.0, 4, 300
# An offset moves a score through each gene by itself, and along the axes on which the genes vary together.
GENE_OFFSET_GAIN, AXIS_OFFSET_GAIN, LEAST_OFFSET, OFFSET_FREEDOM = 1.5, 0.7, 0.1, 5
# The gap between the classes in the new cohort and the noise within them, against those in training, are log-normal.
GAPS, NOISES = np.geomspace(0.25, 1.6, 6), np.geomspace(0.35, 1.8, 6)
USUAL_GAP_AND_NOISE, THEIR_LOG_COVARIANCE = (0.9, 0.85), ((0.25, 0.12), (0.12, 0.2))
EFFECTIVE_ROWS = 40  # scores are not quite normal, so more rows than this say no more of their shape
ONE_CLASS_PROBABILITY, EVENNESS, LIKE_TRAINING = 0.2, 2.0, 2.0  # the last two are Dirichlet counts
MIXTURES, MOST_SCORED_ROWS = 300, 200
OUTLIER = 1e-4  # the least density, so that one odd row decides nothing
ENDPOINT_SHIFT = 0.3  # how far cohorts differ in a continuous value or a risk, in deviations of the training rows'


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
        rows, memberships = filled(rows)[by_label], memberships[by_label]
        midpoint, slopes = _ridge(rows, memberships)
        left_out = np.empty((len(rows), slopes.shape[1]))
        for fold in range(FOLDS):
            held = np.arange(len(rows)) % FOLDS == fold
            fold_midpoint, fold_slopes = _ridge(rows[~held], memberships[~held])
            left_out[held] = (rows[held] - fold_midpoint) @ fold_slopes
        averages = (memberships / memberships.sum(axis=0)).T
        fitted, centres = averages @ (rows - midpoint) @ slopes, averages @ left_out
        honesty = float(
            np.clip(((centres - centres.mean(0)) * fitted).sum() / (np.square(fitted).sum() + 1e-12), 0.2, 1)
        )
        residuals = left_out - memberships @ centres
        covariance = residuals.T @ residuals / max(len(rows) - len(centres), 1)
        floor = 0.1 * covariance.trace() / len(covariance) + 1e-3 * np.square(fitted).mean() + 1e-12
        whitener = np.linalg.cholesky(np.linalg.inv(0.9 * covariance + floor * np.eye(len(covariance))))
        return cls(midpoint, slopes @ whitener, honesty * fitted @ whitener, honesty)


def _ridge(rows: np.ndarray, memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stiff one, on genes weighted by their squared effects, so that the genes' offsets average out."""
    counts, classes = memberships.sum(axis=0).clip(min=0.5), memberships.shape[1]
    means = column_means(rows) + (memberships / counts).T @ (rows - column_means(rows))
    midpoint, spread = means.mean(axis=0), deviations(rows - memberships @ means)[1]
    spread = spread + typical(spread)
    scores, weights = (rows - midpoint) / spread, np.square((means - midpoint) / spread).sum(axis=0)
    weighted = scores * (weights / (np.square(scores).mean(axis=0) @ weights + 1e-12))
    penalties = PENALTY / (memberships.clip(0, 1) @ (len(rows) / counts / classes))
    contrasts = np.linalg.svd(np.eye(classes) - 1 / classes)[0][:, :-1]
    solution = np.linalg.solve(scores @ weighted.T + 1 + np.diag(penalties), memberships @ contrasts)
    return midpoint, weighted.T @ solution / spread[:, None]


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray  # (K,): the cohort's mean memberships
    balanced_shares: np.ndarray  # (K,): the same, if the classes that it has at all count equally
    mix: np.ndarray  # (K,): its place among the training classes' means, whose gaps are in part chance


def likely_mixture(
    training: np.ndarray, memberships: np.ndarray, new: np.ndarray, controls: np.ndarray, are_classes: bool
) -> Mixture:
    """`controls` (N, K) are the new rows' memberships, NaN where they are not known."""
    rule = Discriminant.fit(training, memberships)
    gain = typical(deviations(training)[1]) / typical(deviations(new)[1])
    offsets = gain * (column_means(new) - rule.midpoint)
    scores = gain * (filled(new) - rule.midpoint) @ rule.slopes
    moves, along = offsets[:, None] * rule.slopes, _shift_along_axes(training, memberships, offsets)
    along_axes = (AXIS_OFFSET_GAIN**2 * along + LEAST_OFFSET**2) * np.eye(moves.shape[1])
    reach = GENE_OFFSET_GAIN**2 * moves.T @ moves + along_axes
    return weigh_mixtures(scores, reach, rule, memberships.mean(axis=0), controls, are_classes)


def _shift_along_axes(training: np.ndarray, memberships: np.ndarray, offsets: np.ndarray) -> float:
    """The offsets' variance along the axes on which a class's rows vary, as a share of the rows' own variance there."""
    step = -(-len(training) // MOST_ROWS)
    (centred, spread), memberships = deviations(training[::step]), memberships[::step]
    scores, offsets = (each / (spread + typical(spread)) for each in (centred, offsets))
    means = np.linalg.lstsq(memberships, scores, rcond=None)[0]
    within, offsets = scores - memberships @ means, offsets - means.T @ np.linalg.lstsq(means.T, offsets, rcond=1e-4)[0]
    variances, products = np.square(within).mean(axis=0), within @ within.T / len(within)
    # Each less what independent genes would give.
    found = np.square(within @ offsets).mean() - np.square(offsets) @ variances
    of_a_row = np.square(products).sum() - products.trace() ** 2 / max(len(within) - len(means), 1)
    return float(max(found, 0) / max(of_a_row, np.square(variances).sum(), 1e-12))


def weigh_mixtures(
    scores: np.ndarray,
    reach: np.ndarray,
    rule: Discriminant,
    usual: np.ndarray,
    controls: np.ndarray,
    are_classes: bool,
) -> Mixture:
    """The posterior mean, over class shares, gaps and noises. `reach` is the covariance of the scores' offset."""
    classes, dimensions = rule.centres.shape
    known, mean = ~np.isnan(controls[:, 0]), scores.mean(axis=0)
    shares, prior = _class_mixtures(usual, controls) if are_classes else _endpoint_mixtures()
    precision, likely = np.linalg.inv(reach), multivariate_normal(np.log(USUAL_GAP_AND_NOISE), THEIR_LOG_COVARIANCE)
    others, noises = scores[~known][:: -(-len(scores) // MOST_SCORED_ROWS)] - mean, NOISES[:, None]
    fits = []
    for gap in GAPS:
        places = gap * shares @ rule.centres  # (mixtures, K - 1): the cohort's true mean score
        surprise = (((mean - places) @ precision) * (mean - places)).sum(axis=1)
        fit = prior - (OFFSET_FREEDOM + dimensions) / 2 * np.log1p(surprise / OFFSET_FREEDOM)
        errors = scores[known] - mean - gap * controls[known] @ rule.centres + places[:, None]
        fit = fit - np.square(errors).sum(axis=(1, 2)) / (2 * noises**2) - known.sum() * dimensions * np.log(noises)
        if are_classes and len(others):
            squares = cdist((others + places[:, None]).reshape(-1, dimensions), gap * rule.centres, "sqeuclidean")
            densities = np.exp(-squares.reshape(len(shares), -1, classes) / (2 * noises[..., None, None] ** 2))
            each = np.log((densities @ (shares + 1e-3)[..., None])[..., 0] + OUTLIER) - dimensions * np.log(
                noises[..., None]
            )
            fit += each.mean(axis=2) * min(len(others), EFFECTIVE_ROWS)
        fits.append(fit + likely.logpdf(np.log([(gap, noise) for noise in NOISES]))[:, None])
    weights, even = softmax(fits).sum(axis=1), 1 / classes  # (gaps, mixtures)
    mix, chances = even + rule.honesty * GAPS @ weights @ (shares - even), weights.sum(axis=0)
    return Mixture(chances @ shares, chances @ ((shares > 0) / (shares > 0).sum(axis=1, keepdims=True)), mix)


def _class_mixtures(usual: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares that the cohort could have, with their log prior. Controls say nothing of the other rows' classes."""
    classes, rng = len(usual), np.random.default_rng(0)
    counts = EVENNESS / classes * 2 + LIKE_TRAINING * usual
    if classes == 2:
        mixed = np.linspace([0.95, 0.05], [0.05, 0.95], 19)
        prior = (np.log(mixed) * (counts - 1)).sum(axis=1)
    else:
        mixed, prior = rng.dirichlet(counts, MIXTURES), np.zeros(MIXTURES)
    prior = np.log([*softmax(prior) * (1 - ONE_CLASS_PROBABILITY), *[ONE_CLASS_PROBABILITY / classes] * classes])
    unknown = np.isnan(controls[:, 0]).sum()
    return (unknown * np.vstack([mixed, np.eye(classes)]) + np.nansum(controls, axis=0)) / len(controls), prior


def _endpoint_mixtures() -> tuple[np.ndarray, np.ndarray]:
    shifts = np.linspace(-3, 3, 61)
    return (1 + np.outer(shifts, [-1, 1])) / 2, -2.5 * np.log1p(np.square(shifts / ENDPOINT_SHIFT) / 4)
