"""Samples that are unlike all others, and may have failed or been mistyped. They are named, and never left out.

Shapes: N samples, C columns.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from knowstfm.features.platforms import column_means
from knowstfm.study.answers import percent, quantity

_FEWEST_GENES = 20  # distances in fewer vary too much by chance
_MOST_GENES, _MOST_NEIGHBOURS = 2000, 2000  # evenly spaced ones stand for all
_NEIGHBOUR = 3  # so that two or three failed samples cannot vouch for one another
_FEWEST_PEERS = 5  # of a class or batch that is judged by its own spread
_LEAST_RATIO, _LEAST_DEVIATIONS = 1.5, 4  # of the distance to that neighbour, against the peers' distances
_EXTRA_GAPS = 0.4  # as a share of the columns, beyond what the peers lack
_FEWEST_VALUES = 10  # different ones; a column with fewer holds codes
_TAIL = 0.05  # at each end of a column, beyond its usual range
_FAR, _FAR_AS_LOGS = 3, 1  # lengths of that range: 11 and 5 standard deviations of a normal column


@dataclass(frozen=True)
class Outlier:
    position: int
    name: str
    reason: str  # a sentence


def find_outliers(
    features: pd.DataFrame, are_genes: np.ndarray, peers: np.ndarray, groups: np.ndarray
) -> list[Outlier]:
    """`peers` (N,) are codes of the samples that should resemble one another, such as a class within a batch."""
    genes = features.loc[:, are_genes].iloc[:, :: max(1, -(-are_genes.sum() // _MOST_GENES))].to_numpy(np.float32)
    reasons = _far_profiles(genes, peers, groups) if genes.shape[1] >= _FEWEST_GENES else {}
    reasons |= _far_values(features.loc[:, ~are_genes].select_dtypes(np.number))
    if genes.shape[1] >= _FEWEST_GENES:
        reasons |= _many_gaps(np.isnan(genes).mean(axis=1), peers)
    return [Outlier(position, str(features.index[position]), reason) for position, reason in reasons.items()]


def _far_profiles(genes: np.ndarray, peers: np.ndarray, groups: np.ndarray) -> dict[int, str]:
    """By the distance to the nearest samples and not to the centre, so a subtype or a batch is no outlier."""
    centred = genes - column_means(genes)  # which keeps float32 precise
    some = slice(None, None, -(-len(genes) // _MOST_NEIGHBOURS))
    squares = _mean_squares(centred, centred[some])
    squares[groups[:, None] == groups[some]] = np.nan  # its own replicates would be its neighbours
    squares = np.sort(squares, axis=1)[:, min(_NEIGHBOUR, squares.shape[1]) - 1]
    if np.isnan(squares).all() or np.nanmedian(squares) <= 0:
        return {}
    squares[np.isnan(squares)] = np.nanmedian(squares)  # it shares no gene with others
    logs = np.log(squares.clip(min=1e-12)) / 2
    usual, limits = np.full(len(logs), np.median(logs)), np.full(len(logs), _limit(logs))
    for members in np.unique(peers)[:, None] == peers:  # tumours differ more from one another than normal tissues do
        if members.sum() >= _FEWEST_PEERS and (own := _limit(logs[members])) > limits[members][0]:
            usual[members], limits[members] = np.median(logs[members]), own
    ratios = np.exp(logs - usual)
    far = sorted(np.flatnonzero(logs > limits).tolist(), key=lambda position: -ratios[position])
    return {at: f"Its profile lies {ratios[at]:.1f} times as far from its nearest samples as is usual." for at in far}


def _mean_squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each pair's differences, over the genes that both have. scikit-learn's version is far slower."""
    has_first, has_second = ((~np.isnan(each)).astype(each.dtype) for each in (first, second))
    first, second = np.nan_to_num(first), np.nan_to_num(second)
    sums = np.square(first) @ has_second.T + has_first @ np.square(second).T - 2 * first @ second.T
    shared = has_first @ has_second.T
    return sums / np.where(shared > 0, shared, np.nan)


def _limit(logs: np.ndarray) -> float:
    return np.median(logs) + max(np.log(_LEAST_RATIO), _LEAST_DEVIATIONS * median_abs_deviation(logs, scale="normal"))


def _far_values(numbers: pd.DataFrame) -> dict[int, str]:
    """Such as 999 for an unknown age. A positive value must stand out as a logarithm too, for many have long tails."""
    reasons: dict[int, str] = {}
    for name, values in zip(numbers.columns, numbers.to_numpy(float).T, strict=True):
        seen = values[~np.isnan(values)]
        if len(np.unique(seen)) < _FEWEST_VALUES:
            continue
        low, high = _usual_range(seen)
        is_far = (high > low) & (np.maximum(low - values, values - high) > _FAR * (high - low))
        if low >= 0 and is_far.any():
            least, most = _usual_range(seen[seen > 0])
            is_far &= (values < low) | (values > most * (most / least) ** _FAR_AS_LOGS)
        usual = f"most samples have {quantity(low)} to {quantity(high)}"
        for position in np.flatnonzero(is_far).tolist():
            reasons[position] = f"Its “{name}” is {quantity(values[position])}, where {usual}."
    return reasons


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    ordered, beyond = np.sort(values), int(np.ceil(_TAIL * len(values))) * (len(values) > 2)
    return ordered[beyond], ordered[-1 - beyond]


def _many_gaps(shares: np.ndarray, peers: np.ndarray) -> dict[int, str]:
    usual = pd.Series(shares).groupby(peers).transform("median").to_numpy()
    return {
        at: f"It lacks {percent(shares[at])} of the values, where {percent(usual[at])} is usual."
        for at in np.flatnonzero(shares > usual + _EXTRA_GAPS).tolist()
    }
