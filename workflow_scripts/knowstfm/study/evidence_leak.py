"""Whether evidence agrees with a cohort better than other samples could. Shapes: N samples, C columns, K classes.

A gene's effect in the cohort is its true effect plus sampling noise, and evidence from other samples knows nothing of
that noise. So among genes that the evidence treats alike, the cohort's effects scatter at least as widely as noise
alone would, however strong the question and however exact the evidence. Two kinds of scatter are measured:

- between genes that are neighbours in the evidence's order, which vanishes for the cohort's own table or ranked list;
- at the weak end of its best genes and the strong end of the rest, where the cohort's own list leaves a cliff.

Each is set against the same scatter in redrawn noise, which keeps the correlations between genes and within patients.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

LEAK_RATIO = 0.85  # a leak scatters less than this share of what the calmest draws of noise do
_CALMEST = 0.01  # of the draws
_DRAWS = 300
_FEWEST_GENES = 10
_BEST_GENES, _LONGEST_LIST, _MOST_PAIRS = 100, 1000, 1000
_WEAK_END = (0.04, 0.4)  # quantiles
_RUNNERS_UP = (2, 30)  # ranks, among the genes that the evidence leaves out
_MOST_MISSED = 0.2
_CLEAR_OF_ZERO = 1.5  # noise deviations; weaker genes are not the best of any cohort
# The evidence may have divided a gene's difference by its own deviation, as t does, by none, or by one in between.
_OWN_DEVIATION = (1.0, 0.5, 0.0)
_MOST_PAIRED_CLASSES = 6


@dataclass(frozen=True)
class LinearFit:
    """Each column of a cohort against its classes, or against the low and high end of its outcome."""

    memberships: np.ndarray  # (N, K)
    averages: np.ndarray  # (K, N): these take a class's mean
    means: np.ndarray  # (K, C)
    residuals: np.ndarray  # (N, C), scaled to be as large as the errors that they stand for
    deviations: np.ndarray  # (C,)

    @classmethod
    def of(cls, values: np.ndarray, memberships: np.ndarray) -> LinearFit:
        """A gap counts as the column's mean."""
        seen = np.isfinite(values)
        centred = np.where(seen, values - np.where(seen, values, 0).sum(axis=0) / seen.sum(axis=0).clip(min=1), 0)
        averages = np.linalg.pinv(memberships)
        means, leverage = averages @ centred, (memberships * averages.T).sum(axis=1)
        residuals = (centred - memberships @ means) / np.sqrt((1 - leverage).clip(min=1e-6))[:, None]
        return cls(memberships, averages, means, residuals, np.sqrt(np.square(residuals).mean(axis=0)))

    def scale(self, own: float) -> np.ndarray:
        """(C,): each column's deviation, mixed with the median one's."""
        varying = self.deviations[self.deviations > 0]
        typical = np.median(varying) if len(varying) else 1.0
        return own * self.deviations + (1 - own + 1e-3) * typical

    @property
    def effects(self) -> np.ndarray:
        """(K, C): each class's mean less the mean of those means, in deviations that are padded against chance."""
        return (self.means - self.means.mean(axis=0)) / self.scale(0.5)


def scatter_ratio(fit: LinearFit, groups: np.ndarray, positions: np.ndarray, effects: np.ndarray) -> float:
    """The least scatter that is found, as a share of the noise's. It is about 1 or more for independent evidence.

    `effects` are the evidence's for the columns at `positions`, in the order of its file. `groups` are codes.
    """
    telling = (effects != 0) & (fit.deviations[positions] > 0)
    positions, effects = positions[telling], effects[telling]
    if len(positions) < _FEWEST_GENES:
        return np.inf
    flips = np.random.default_rng(0).choice([-1.0, 1.0], (_DRAWS, groups.max() + 1))[:, groups]  # (draws, N)
    contrast = _closest_contrast(fit, positions, effects)
    ordered = positions[np.argsort(effects, kind="stable")]
    firsts = np.unique(np.linspace(0, len(ordered) - 2, _MOST_PAIRS).astype(int))
    ratios = []
    for own in _OWN_DEVIATION:
        pairs = np.array([_scores(fit, ordered[firsts + step], contrast, own, flips) for step in (0, 1)])
        before, after = pairs if (effects < 0).any() else np.abs(pairs)
        leeway = 1 + _FEWEST_GENES / len(firsts)  # a few pairs may lie close by chance
        ratios.append(leeway * _ratio(np.median(np.abs(after - before), axis=1)))
        for best in _best_genes(positions, effects):
            for view in [contrast, None] if len(contrast) > 2 else [contrast]:
                ratios += _around_the_best(fit, best, view, own, flips)
    return min(ratios)


def _around_the_best(
    fit: LinearFit, best: np.ndarray, contrast: np.ndarray | None, own: float, flips: np.ndarray
) -> Iterator[float]:
    """The scatter among the evidence's best genes, at their weak end, and at the strong end of all others."""
    scores = _scores(fit, best, contrast, own, flips)
    sizes = scores * np.sign(scores[0])
    typical = np.median(sizes[0])
    if typical < _CLEAR_OF_ZERO * np.median(sizes[1:].std(axis=0)):
        return
    sizes[1:] = np.abs(typical + sizes[1:])  # near zero, sizes crowd together because they have lost their signs
    low, high = np.quantile(sizes, _WEAK_END, axis=1)
    yield _ratio(np.median(np.abs(np.diff(sizes)), axis=1))
    yield _ratio(sizes.std(axis=1))
    yield _ratio(high - low)
    others, sides = np.setdiff1d(np.flatnonzero(fit.deviations), best), np.unique(np.sign(scores[0]))
    outward = np.abs if len(sides) > 1 else partial(np.multiply, sides[0])
    rivals = outward(_scores(fit, others, contrast, own, flips[:0])[0])
    # Only if these are the cohort's best genes too does the cliff beside them say anything about the evidence.
    if len(others) > _RUNNERS_UP[1] and (rivals > low[0]).sum() <= _MOST_MISSED * len(best):
        ranked = -np.partition(-outward(_scores(fit, others, contrast, own, flips)), _RUNNERS_UP, axis=1)
        yield _ratio(ranked[:, _RUNNERS_UP[0]] - ranked[:, _RUNNERS_UP[1]])


def _ratio(scatters: np.ndarray) -> float:
    """The cohort's comes first, and then those of the draws."""
    calmest = np.quantile(scatters[1:], _CALMEST)
    return float(scatters[0] / calmest) if calmest > 0 else np.inf


def _best_genes(positions: np.ndarray, effects: np.ndarray) -> Iterator[np.ndarray]:
    """Those that go up, those that go down, and both: the top of a table, and the whole of a list."""
    order = np.argsort(-np.abs(effects), kind="stable")
    ranked, up = positions[order], effects[order] > 0
    for side in [ranked] if up.all() or not up.any() else [ranked, ranked[up], ranked[~up]]:
        if len(side) >= _FEWEST_GENES:
            yield side if len(ranked) <= _LONGEST_LIST else side[:_BEST_GENES]


def _closest_contrast(fit: LinearFit, positions: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """(K,): the comparison that the evidence follows best, whatever it says: two classes, or one against the rest."""
    classes, sizes = np.eye(len(fit.means)), fit.memberships.sum(axis=0)
    contrasts = [own - (1 - own) * sizes / ((1 - own) @ sizes) for own in classes]
    if 2 < len(classes) <= _MOST_PAIRED_CLASSES:
        contrasts += [own - own.mean() for own in classes] + [a - b for a, b in combinations(classes, 2)]
    scores = np.array(contrasts) @ fit.effects[:, positions]
    if (effects < 0).any():
        fits = np.abs(scores @ effects) / np.linalg.norm(scores, axis=1).clip(min=1e-12)
    else:  # the one that the weakest of the genes do best in
        errors = np.linalg.norm(np.array(contrasts) @ fit.averages, axis=1)
        fits = np.quantile(np.abs(scores[:, np.argsort(-effects, kind="stable")[:_BEST_GENES]]), 0.1, axis=1) / errors
    return contrasts[int(fits.argmax())]


def _scores(
    fit: LinearFit, columns: np.ndarray, contrast: np.ndarray | None, own: float, flips: np.ndarray
) -> np.ndarray:
    """(1 + draws, columns): the cohort's effects, then draws of their noise. With no contrast, the root of F."""
    means, residuals, deviations = fit.means[:, columns], fit.residuals[:, columns], fit.deviations[columns]
    if contrast is None:
        fitted = fit.memberships @ means
        differences = np.linalg.norm(fitted, axis=0)
        weights = fitted / differences.clip(min=1e-12)
    else:
        differences, weights = contrast @ means, (contrast @ fit.averages)[:, None]
    scale = fit.scale(own)[columns]
    if not len(flips):
        return (differences / scale)[None]
    # Each sample's share of the error: in the difference, and in the deviation that it is divided by.
    in_deviation = own * (np.square(residuals) - np.square(deviations)) / (2 * deviations * len(residuals))
    shares = (weights * residuals - differences / scale * in_deviation) / scale
    return np.vstack([differences / scale, flips @ shares])
