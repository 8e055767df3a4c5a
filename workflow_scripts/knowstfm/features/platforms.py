"""Bringing genes that another platform measured to the training rows' scale. No label of a new row is read here.

Shapes: R training rows, N new rows, C genes that both sides have, K classes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

FEWEST_TO_BRIDGE = 50  # genes; the order of fewer says too little
TREND_DEGREE = 3
# In typical deviations. Where the genes' levels differ less, as among ratios, the highest may be the very genes that
# differ between the classes, and only a straight trend is taken out.
LEVEL_RANGE = (0.5, 1.2)
ROWS_FOR_A_SPREAD, ROWS_FOR_CORRELATIONS = 200, 300
MAX_LOG_RATIO = 1.5  # of a gene's deviations on the two platforms
ROWS_FOR_HALF_TRUST = 6  # a deviation or a correlation of so few new rows counts by half
TINY = 1e-9


@dataclass(frozen=True)
class Bridge:
    """It reads only the order of a row's genes, which no logarithm, unit or compression changes."""

    quantiles: np.ndarray  # (C,): the mean of the sorted training rows
    levels: np.ndarray  # (C,): each gene's midpoint between the classes, once the rows have those quantiles
    trends: np.ndarray  # (C, T), orthogonal: polynomials in the rank of that level, and terms in the gene's spread

    @classmethod
    def fit(cls, training: np.ndarray, memberships: np.ndarray) -> tuple[Self, np.ndarray]:
        """The bridge, and the training rows as it would bring them over."""
        quantiles = np.sort(filled(training), axis=1).mean(axis=0)
        rows = with_quantiles(training, quantiles)
        levels = ((memberships / memberships.sum(axis=0)).mean(axis=1) @ filled(rows)).astype(rows.dtype)
        ranks = levels.argsort().argsort() / len(levels) - 0.5
        some = slice(None, None, -(-len(rows) // ROWS_FOR_A_SPREAD))
        centred, spread = deviations(rows[some])
        within = deviations(centred - memberships[some] @ (np.linalg.pinv(memberships[some]) @ centred))[1]
        # The spread within the classes, since the total spread would name the very genes that tell them apart.
        spreads = np.log(within + typical(within))
        polynomials = np.vander(ranks, TREND_DEGREE + 1, increasing=True)
        trends = np.linalg.qr(np.column_stack([polynomials, spreads, spreads * ranks]))[0]
        trends[:, 2 : TREND_DEGREE + 1] *= np.interp(levels.std() / typical(spread), LEVEL_RANGE, (0, 1)) ** 0.5
        bridge = cls(quantiles, levels, trends.astype(rows.dtype))
        return bridge, bridge.without_trend(rows)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Each row by itself."""
        return self.without_trend(with_quantiles(rows, self.quantiles))

    def without_trend(self, rows: np.ndarray) -> np.ndarray:
        """A platform's brightest or most variable genes lie elsewhere on another, which says nothing of a sample."""
        return rows - np.nan_to_num(rows - self.levels) @ self.trends @ self.trends.T


def with_quantiles(rows: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Each row's values replaced by the quantiles of their ranks. Ties, such as zero counts, share their mean."""
    result = np.full(rows.shape, np.nan, quantiles.dtype)
    for row, replaced in zip(np.ascontiguousarray(rows), result, strict=True):
        order, values = row.argsort(), quantiles  # gaps come last
        if np.isnan(row[order[-1]]):
            order = order[: np.count_nonzero(~np.isnan(row))]
            values = np.interp(np.linspace(0, len(row) - 1, len(order)), np.arange(len(row)), quantiles)
        ordered = row[order]
        if (ties := ordered[1:] == ordered[:-1]).any():
            runs = np.concatenate([[0], np.cumsum(~ties)])
            values = (np.bincount(runs, values) / np.bincount(runs))[runs]
        replaced[order] = values
    return result


def column_means(rows: np.ndarray) -> np.ndarray:
    """Over the measured values, and 0 where there is none."""
    if not np.isnan(means := rows.mean(axis=0)).any():
        return means
    return (np.nansum(rows, axis=0) / (~np.isnan(rows)).sum(axis=0).clip(min=1)).astype(rows.dtype)


def filled(rows: np.ndarray) -> np.ndarray:
    gaps = np.isnan(rows)
    return np.where(gaps, column_means(rows), rows) if gaps.any() else rows


def deviations(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows less their column's mean, with 0 for a gap, and each column's standard deviation."""
    centred = filled(rows) - column_means(rows)
    return centred, np.sqrt(np.square(centred).sum(axis=0) / max(len(rows) - 1, 1))


def typical(spreads: np.ndarray) -> float:
    """The median among the genes that vary at all."""
    return float(np.median(spreads[spreads > TINY])) if (spreads > TINY).any() else 1.0


def trust_in(new: np.ndarray) -> float:
    """From 0 to 1, how far a deviation or a correlation of these rows counts."""
    return (len(new) - 1) / (len(new) - 1 + ROWS_FOR_HALF_TRUST)


def replication(training: np.ndarray, memberships: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(3, C): how well each gene of a new cohort behaves as in training. A probe that fails there is low in all three.

    They are the log ratio of its deviations, how far it keeps its correlations with the informative genes, and how
    far it moves with the other genes' call, in its own direction.
    """
    (known, known_spread), (other, other_spread) = deviations(training), deviations(new)
    ratios = [spread / typical(spread) + 0.1 for spread in (other_spread, known_spread)]
    log_ratio = np.log(ratios[0] / ratios[1]).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)
    known, other = known / (known_spread + typical(known_spread)), other / (other_spread + typical(other_spread))
    effects = ((memberships - memberships.mean(axis=0)) / memberships.sum(axis=0)).T.astype(known.dtype) @ known
    effects -= effects.mean(axis=0)
    sizes = np.sqrt(np.square(effects).sum(axis=0)) + TINY

    def profile_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (((first * sizes**2) @ second.T @ second) * first).sum(axis=0)

    some = [np.random.default_rng(0).permutation(each)[:ROWS_FOR_CORRELATIONS] for each in (known, other)]
    lengths = [np.sqrt(profile_products(each, each).clip(min=0)) for each in some]
    kept = profile_products(*some) / (lengths[0] * lengths[1] + TINY)
    calls = other @ (effects * sizes).T  # (N, K)
    along = (calls.T @ other * effects).sum(axis=0) / sizes
    follows = along / (np.linalg.norm(calls) * np.linalg.norm(other, axis=0) + TINY)
    return trust_in(new) * np.stack([2 * log_ratio, 3 * kept, 3 * follows])


@dataclass(frozen=True)
class Alignment:
    """One cohort's offsets and gains, for rows that have crossed the bridge."""

    centre: np.ndarray  # (C,): the cohort's means
    gains: np.ndarray
    anchor: np.ndarray  # where the training platform would have measured those means

    @classmethod
    def fit(cls, training: np.ndarray, memberships: np.ndarray, new: np.ndarray, mix: np.ndarray) -> Self:
        """`mix` (K,) sums to 1, and says where the cohort's mean lies among the training classes' means."""
        centred, (_, spread) = deviations(training)[0], deviations(new)
        means = (memberships / memberships.sum(axis=0)).T @ centred
        within = deviations(centred - memberships @ means)[1]
        between = mix.clip(min=0) @ np.square(means - mix @ means)
        # Padded, so that a gene that has gone quiet is not blown up into noise.
        expected, found = (each + typical(each) for each in (np.sqrt(within**2 + between), spread))
        overall = typical(expected) / typical(found)
        gains = overall * (expected / found / overall) ** trust_in(new) if len(new) > 1 else np.ones_like(found)
        return cls(column_means(new), gains, column_means(training) + mix @ means)

    @classmethod
    def column_by_column(cls, training: np.ndarray, new: np.ndarray) -> Self:
        """Each column gets its training mean and spread, which is right only if the outcomes are mixed alike."""
        wanted, found = deviations(training)[1], deviations(new)[1]
        gains = np.divide(wanted, found, out=np.ones_like(found), where=found > 0)
        return cls(column_means(new), gains, column_means(training))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.centre) * self.gains + self.anchor
