"""Whether new rows are on the training rows' scale. A model that meets other units is wrong, and sure of itself.

Only what most of the new rows share counts, so one wild value or one odd sample among others stops nothing.
Shapes: R training rows, Q new rows, C numeric columns, K classes.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

# A whole profile, in standard deviations of the typical column.
_FEWEST_PROFILE_COLUMNS = 10
_MOST_PROFILE_COLUMNS = 500  # evenly spaced ones stand for all
_MOST_OFFSET = 0.8  # for a large cohort. A small one may also lie as far out as the oddest training row
_LEAST_OFFSET = 0.2
_FEWEST_FOR_SMALL_OFFSETS = 50  # columns; a few may all move with the patients
_MOST_GAIN = 1.25  # log2 against ln is 1.44
_CLEAR_OF_ZERO = 1.5
_ODDER_THAN_ALL = 2  # times the oddest training row
_STANDARD_ERRORS = 4
_NORMAL_MEDIAN_DEVIATION = 0.6745
_MOST_SPREAD = 2.5
_SHRUNK = (0.1, 0.45)  # as log10 ratios are against log2 ratios; with less, the rows are copies of one
_FEWEST_FOR_SPREAD = 10  # rows

# A single column.
_FEWEST_VALUES = 10  # different ones; a column with fewer holds codes
_TAIL = 0.05  # of each class, at either end of its usual range
_LEAST_UNIT_RATIO = 1.8  # pounds to kilograms is 2.2
_LEAST_UNIT_OFFSET = 4  # standard deviations, for units with another zero, such as Fahrenheit
_MOST_CHANCE = 1e-6
_LEAST_LONE_RATIO = 3  # beyond every training value, which alone gives away the units of one sample


@contextmanager
def _without_warnings() -> Iterator[None]:
    """NumPy's, about the mean of a column that nobody measured."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        yield


@dataclass(frozen=True)
class Profile:
    """The level of many columns together, which another logarithm, z scores or another platform all move."""

    columns: np.ndarray  # positions
    class_means: np.ndarray  # (K, C)
    spread: np.ndarray  # (C,)
    oddest_offset: float  # of a training row
    least_scatter: float  # of a class
    gains: np.ndarray  # (R,), as logs

    @classmethod
    @_without_warnings()
    def fit(cls, rows: np.ndarray, labels: np.ndarray, columns: np.ndarray) -> Self | None:
        columns = columns[:: -(-len(columns) // _MOST_PROFILE_COLUMNS) or 1]
        spread = np.nanstd(rows[:, columns], axis=0, ddof=1)
        columns, spread = columns[spread > 0], spread[spread > 0]
        if len(columns) < _FEWEST_PROFILE_COLUMNS:
            return None
        values, counts = rows[:, columns], np.bincount(labels)
        by_class = (values[labels == code] for code in range(len(counts)))
        means = np.array([np.nanmean(members, axis=0) for members in by_class])
        # As far from its class as the row would be, had it been left out of the class's mean.
        residuals = (values - means[labels]) * (counts / np.maximum(counts - 1, 1))[labels, None]
        offsets, gains = _median(np.abs(residuals) / spread), _log_gains(residuals, means[labels], spread)
        sizeable = [values[labels == code] for code in np.flatnonzero(counts >= _FEWEST_FOR_SPREAD)]
        scatter = min((_scatter(each, spread) for each in sizeable), default=0.0)
        return cls(columns, means, spread, float(offsets.max()), scatter, gains)

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """(Q, K): how far each row's typical column lies from each class."""
        values = rows[:, self.columns]
        return np.stack([_median(np.abs(values - means) / self.spread) for means in self.class_means], axis=1)

    @_without_warnings()
    def shift(self, rows: np.ndarray, decides_calls: Callable[[], bool]) -> str | None:
        """How the rows differ from the training rows, in words; None if they do not. Classes may come in any mix.

        A small offset, as between two labs on one platform, counts only if `decides_calls` says that it does.
        """
        nearest = self.class_means[self.distances(rows).argmin(axis=1)]
        residuals = rows[:, self.columns] - nearest
        shared = _shared(residuals)
        # Medians stray from the means in skewed columns, and means follow one wild row.
        offset = min(_median(np.abs(each) / self.spread) for each in (shared, np.nanmean(residuals, axis=0)))
        gain = _shared(_log_gains(residuals, nearest, self.spread))
        luck = np.sqrt(1 / len(rows) + 1 / len(self.gains))
        by_chance = max(
            _ODDER_THAN_ALL * np.abs(self.gains).max() / len(rows), _STANDARD_ERRORS * self.gains.std() * luck
        )
        if abs(gain) > max(np.log(_MOST_GAIN), by_chance):
            return f"The typical value is {np.exp(gain):.2f} times its column's training mean"
        is_noticeable = offset > _LEAST_OFFSET + _ODDER_THAN_ALL * luck
        is_telling = len(rows) >= _FEWEST_FOR_SPREAD and len(self.columns) >= _FEWEST_FOR_SMALL_OFFSETS
        if offset > _MOST_OFFSET + _ODDER_THAN_ALL * luck * self.oddest_offset or (
            is_noticeable and is_telling and decides_calls()
        ):
            return f"The typical column lies {offset:.1f} standard deviations from its training mean"
        scatter = _median((np.abs(residuals - shared) / self.spread).ravel()) / _NORMAL_MEDIAN_DEVIATION
        if min(len(rows), len(self.gains)) >= _FEWEST_FOR_SPREAD and scatter > _MOST_SPREAD:
            return f"The typical column varies {scatter:.1f} times as much as in training"
        shrunk = _scatter(rows[:, self.columns], self.spread) / max(self.least_scatter, 1e-12)
        if is_telling and _SHRUNK[0] < shrunk < _SHRUNK[1] and decides_calls():
            return f"The typical column varies {shrunk:.2f} times as much as in training"
        return None


def _scatter(values: np.ndarray, spread: np.ndarray) -> float:
    """The mean distance of (rows, C) values from their column's median, with wild ones counting as 3."""
    return float(np.nanmean((np.abs(values - _median(values.T)) / spread).clip(max=3)))


def _log_gains(residuals: np.ndarray, means: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """For each row, the log of its values over its class's means. 0 unless many columns stay clear of zero."""
    clear = (np.abs(means) > _CLEAR_OF_ZERO * spread) & ~np.isnan(residuals)
    changes = np.divide(residuals, means, out=np.zeros_like(residuals), where=clear).clip(-2, 2)
    count = clear.sum(axis=1)
    enough = count >= max(_FEWEST_PROFILE_COLUMNS, len(spread) / 4)
    return np.log((1 + changes.sum(axis=1) / count.clip(min=1)).clip(min=0.01)) * enough


@_without_warnings()
def _shared(values: np.ndarray) -> np.ndarray:
    """The departure from 0 that more than half of the rows reach: of the two middle values, the smaller."""
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, axis=0)[0] for place in ((count - 1) // 2, count // 2))
    return np.maximum(low, 0) + np.minimum(high, 0)


@_without_warnings()
def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis, and 0 where nothing was measured."""
    return np.nan_to_num(np.nanmedian(values, axis=-1))


def columns_in_other_units(training: np.ndarray, labels: np.ndarray, new: np.ndarray) -> list[int]:
    """Positions, among the columns of (R, C) and (Q, C)."""
    middle = _median(np.where(new == 0, np.nan, new).T)
    below, above = ((compare(training, middle) & (training != 0)).sum(axis=0) for compare in (np.less, np.greater))
    at_an_end = (np.minimum(below, above) <= 3 * _TAIL * (below + above)) | (_median(new.T) == 0)
    return [at for at in np.flatnonzero(at_an_end).tolist() if _in_other_units(training[:, at], labels, new[:, at])]


def _in_other_units(training: np.ndarray, labels: np.ndarray, new: np.ndarray) -> bool:
    """Whether one column's new values (Q,) are too far from its training values (R,) for a change of patients."""
    labels, training, new = labels[~np.isnan(training)], training[~np.isnan(training)], new[~np.isnan(new)]
    steps = np.diff(training)
    # A column that the rows are sorted by, such as a date, always goes on beyond its training values.
    if not len(new) or len(np.unique(training)) < _FEWEST_VALUES or (steps >= 0).all() or (steps <= 0).all():
        return False
    if training.min() >= 0 and (new > 0).mean() > 0.5:  # an amount, whose zeros are the same in any unit
        labels, training, new = labels[training > 0], training[training > 0], new[new > 0]
    ends = np.array([np.quantile(training[labels == code], [_TAIL, 1 - _TAIL]) for code in np.unique(labels)])
    beyond = max((new < ends.min()).sum(), (new > ends.max()).sum())
    if beyond <= len(new) / 2:
        return False
    centre, new_centre = np.median(training), np.median(new)
    is_amount = min(training.min(), new_centre) > 0
    ratio = abs(np.log(new_centre / centre)) if is_amount else 0
    if _chance_beyond(len(training), len(new), beyond) < _MOST_CHANCE:
        return bool(ratio > np.log(_LEAST_UNIT_RATIO) or abs(new_centre - centre) > _LEAST_UNIT_OFFSET * training.std())
    if not is_amount:
        return False
    low, high = np.log(np.quantile(training, [0.01, 0.99]))
    outside = max(low - np.log(new_centre), np.log(new_centre) - high)
    return bool(outside > max(np.log(_LEAST_LONE_RATIO), high - low))


def _chance_beyond(training: int, new: int, beyond: int) -> float:
    """That this many new values or more fall in one tail of the training values, if all come from one population."""
    tail = np.ceil(_TAIL * training) + 1
    counts = np.arange(beyond, new + 1)

    def ways(among: np.ndarray | float, chosen: np.ndarray | float) -> np.ndarray:
        return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)

    inside = ways(counts + tail - 1, counts) + ways(new - counts + training - tail, new - counts)
    return float(np.exp(inside - ways(new + training, new)).sum())
