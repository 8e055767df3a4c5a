"""Where a new cohort's mean lies among the training classes. Shapes: R training rows, N new rows, C genes, K classes.

Centring a cohort removes its offsets, but would also split a cohort of one class in half. So every mixture of the
classes is weighed by three things: how large an offset it leaves to explain, whether the rows' scores fall into such
groups, and any labelled controls. The scores are linear, so that an offset's likely size can be worked out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal

from knowstfm.features.discriminant import MOST_ROWS, Discriminant
from knowstfm.features.platforms import column_means, deviations, filled, typical

# An offset moves a score through each gene by itself, and along the axes on which the genes vary together.
GENE_OFFSET_GAIN, BRIDGED_GENE_OFFSET_GAIN, AXIS_OFFSET_GAIN, OFFSET_FREEDOM = 1.0, 0.3, 0.33, 5
LEAST_OFFSET, LEAST_OFFSET_OF_GAP = 0.25, 0.09  # in deviations within a class, and in gaps between the classes
REACH_WITH_CONTROLS = 3  # times as far, so that what the controls show prevails over what is usual
BRIDGED_GAIN_POWER = 0.3  # bridged rows have the training unit already, and a narrow cohort may just be of one class
# The gap between the classes in the new cohort and the noise within them, against those in training, are log-normal.
GAPS, NOISES = np.geomspace(0.3, 1.9, 6), np.geomspace(0.3, 2.4, 7)
USUAL_GAP_AND_NOISE, THEIR_LOG_COVARIANCE = (0.8, 0.9), ((0.2, 0.12), (0.12, 0.21))
NOISE_FREEDOM = 6  # real classes have long tails, which a normal curve would take for a few rows of another class
EFFECTIVE_ROWS = 100  # however many rows there are, they say no more of their shape than so many would
ONE_CLASS_PROBABILITY, EVENNESS, LIKE_TRAINING = 0.18, 3.0, 2.0  # the last two are Dirichlet counts
MIXTURES, MOST_SCORED_ROWS = 300, 200
ENDPOINT_SHIFT = 0.3  # how far cohorts differ in a continuous value or a risk, in deviations of the training rows'


@dataclass(frozen=True)
class Mixture:
    shares: np.ndarray  # (K,): the cohort's mean memberships
    balanced_shares: np.ndarray  # (K,): the same, if the classes that it has at all count equally
    mix: np.ndarray  # (K,): its place among the training classes' means, whose gaps are in part chance


def likely_mixture(
    rule: Discriminant,
    training: np.ndarray,
    memberships: np.ndarray,
    new: np.ndarray,
    controls: np.ndarray,
    are_classes: bool,
    are_bridged: bool,
) -> Mixture:
    """`controls` (N, K) are the new rows' memberships, NaN where they are not known."""
    gain = typical(deviations(training)[1]) / typical(deviations(new)[1])
    gain **= BRIDGED_GAIN_POWER if are_bridged else 1
    offsets = gain * (column_means(new) - rule.midpoint)
    scores = gain * (filled(new) - rule.midpoint) @ rule.slopes
    moves, along = offsets[:, None] * rule.slopes, _shift_along_axes(training, memberships, offsets)
    along_axes = AXIS_OFFSET_GAIN**2 * along + LEAST_OFFSET**2 + LEAST_OFFSET_OF_GAP**2 * rule.squared_gap
    moves *= BRIDGED_GENE_OFFSET_GAIN if are_bridged else GENE_OFFSET_GAIN
    reach = moves.T @ moves + along_axes * np.eye(moves.shape[1])
    if not np.isnan(controls).all():
        reach = reach * REACH_WITH_CONTROLS**2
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
            distances = squares.reshape(len(shares), -1, classes) / (NOISE_FREEDOM * noises[..., None, None] ** 2)
            densities = (1 + distances) ** (-(NOISE_FREEDOM + dimensions) / 2)
            each = np.log((densities @ (shares + 1e-3)[..., None])[..., 0]).mean(axis=2) - dimensions * np.log(noises)
            fit += each / (1 / len(others) + 1 / EFFECTIVE_ROWS)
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
