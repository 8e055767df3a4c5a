"""Whether the columns were chosen on these very labels before the study, which no cross-validation can undo.

Sampling noise blurs real effects, so the columns' statistics thin out gradually towards zero. A threshold leaves a
cliff instead: many columns just above it, and none just below.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import gammaln, logsumexp

from knowstfm.cohort.matrix import in_blocks

_FEWEST_COLUMNS = 7
_LOWEST_CLIFF = 1.3  # a z score; below it, nothing was worth selecting
_LEAST_SHARE = 0.1  # of the columns, just above the cliff
_CHANCE = 0.005


def look_preselected(values: np.ndarray | pd.DataFrame, memberships: np.ndarray) -> bool:
    """`values` are (samples, columns), with gaps, and `memberships` are the endpoint's."""
    if values.shape[1] < _FEWEST_COLUMNS:
        return False
    unmixing, measured = np.linalg.pinv(memberships), []
    for block in map(_varying_centred, column_blocks(values)):
        measured.append(np.vstack([explained_share(block, memberships).clip(max=0.999), unmixing @ block]))
    explained, means = np.hstack(measured)[0], np.hstack(measured)[1:]  # of each class, or at the low and the high end
    if len(explained) < _FEWEST_COLUMNS:
        return False
    scores = np.arctanh(np.sqrt(explained)) * np.sqrt(len(values) - 3)  # Fisher's z, whose noise is about 1
    ordered = np.sort(scores)
    edges = np.unique(np.quantile(ordered, np.linspace(0, 1 - _LEAST_SHARE, 40), method="lower"))
    cliffs = edges[edges > _LOWEST_CLIFF]
    if not len(cliffs):
        return False

    # Columns that move together share their noise, and so may rightly lie close.
    is_above, signs = scores[:, None] >= cliffs, np.sign(means[np.argmax(np.abs(means).sum(axis=1))])
    weights, shared, start = signs[:, None] * is_above / is_above.sum(axis=0), np.zeros((len(values), len(cliffs))), 0
    for block in map(_varying_centred, column_blocks(values)):
        residuals = block - memberships @ (unmixing @ block)
        shared += residuals / np.linalg.norm(residuals, axis=0).clip(min=1e-12) @ weights[start:][: block.shape[1]]
        start += block.shape[1]

    for edge, above, together in zip(cliffs, is_above.T, np.square(shared).sum(axis=0), strict=True):
        noise = np.sqrt(max(1 - together, 0) * (1 - np.median(explained[above]) / 2)) * (1 if len(means) == 2 else 0.8)
        for width in (0.5, 1):
            below, just_above, further = np.diff(np.searchsorted(ordered, edge + noise * width * np.arange(-1, 3)))
            is_steep = just_above >= max(4 * below, _LEAST_SHARE * len(ordered), _FEWEST_COLUMNS)
            tries = 1 if edge == ordered[0] else len(edges)
            if is_steep and _chance_of_a_cliff(below, just_above, further, width) < _CHANCE / tries:
                return True
    return False


def column_blocks(values: np.ndarray | pd.DataFrame) -> Iterator[np.ndarray]:
    """In float64, a few columns at a time, so that a large cohort is never copied whole."""
    table = pd.DataFrame(values, copy=False)
    for columns in in_blocks(table.shape[1], len(table)):
        yield table.iloc[:, columns].to_numpy(float)


def _varying_centred(values: np.ndarray) -> np.ndarray:
    values = values[:, np.fmin.reduce(values) < np.fmax.reduce(values)]
    return np.nan_to_num(values - np.nanmean(values, axis=0))


def explained_share(values: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that the outcome explains. A gap counts as the column's mean."""
    seen = ~np.isnan(values)
    centred = np.where(seen, values - np.nansum(values, axis=0) / seen.sum(axis=0).clip(min=1), 0)
    between = np.square(orth(memberships).T @ centred).sum(axis=0)
    return between / (centred**2).sum(axis=0).clip(min=1e-24)


def _chance_of_a_cliff(below: int, middle: int, above: int, width: float) -> float:
    """That the middle of three neighbouring bins stands out this far, if noise has blurred the effects.

    No blurred density bends more than the noise's own, which bounds middle² / (below x above) by exp(width²). The test
    is exact given the total and the difference of the outer bins, as for Hardy-Weinberg proportions.
    """
    moved = np.arange(-min(below, above), middle // 2 + 1)  # pairs taken from the middle, one for each outer bin
    counts = np.array([below + moved, middle - 2 * moved, above + moved])
    weights = counts[1] * width**2 / 2 - gammaln(counts + 1).sum(axis=0)
    return float(np.exp(logsumexp(weights[moved <= 0]) - logsumexp(weights)))
