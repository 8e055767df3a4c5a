"""Which of a table's numeric columns is the effect, and how it becomes a signed, roughly normal score.

A test statistic comes before a fold change, which is largest for the genes that are barely expressed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from knowstfm.evidence.cells import Column
from knowstfm.evidence.titles import Kind

_SIZES = (Kind.LOG_FOLD, Kind.FOLD, Kind.HAZARD, Kind.EFFECT)  # signed, but blind to their own error
_P_VALUES = (Kind.P, Kind.LOG_P, Kind.ADJUSTED_P)
_HALF_TRUSTED_Z = 2.5  # a fold change with this z score is halved
_HALF_TRUSTED_COUNT = 20.0  # and so is one of a gene with this mean count, or with one count per million
_SMALLEST_P = 1e-300
_LONGEST_AMBIGUOUS_TITLE = 3  # T, F, P and HR may be classes


@dataclass(frozen=True)
class Effect:
    column: Column
    values: np.ndarray
    reading: str  # what the values are, for the notes
    signed: bool = True


def find_effects(columns: Sequence[Column]) -> list[Effect]:
    """One for each comparison in a table of test results. None if the titles are not those of such a table."""
    known = _statistics(columns)
    sizes = next((found for kind in _SIZES if (found := _of_kind(known, kind))), _limma_contrasts(columns))
    # A likelihood-ratio test's statistic is never negative, though fold changes are.
    goes_down = any((_log_size(size) < 0).any() for size in sizes)
    statistics = [each for each in _of_kind(known, Kind.STATISTIC) if (each.values < 0).any() or not goes_down]
    if statistics and len(statistics) >= len(sizes):
        named = sizes if len(sizes) == len(statistics) else statistics  # a fold change's title names the comparison
        return [Effect(title, each.values, repr(each.title)) for each, title in zip(statistics, named, strict=True)]
    if sizes:
        return [_moderated(size, known, place, len(sizes)) for place, size in enumerate(sizes)]
    unsigned = _of_kind(known, Kind.P, Kind.LOG_P, Kind.TEST, Kind.ADJUSTED_P)
    return [chosen_effect(unsigned[0], [])] if unsigned else []


def chosen_effect(column: Column, others: Sequence[Column]) -> Effect:
    """The column that the user named. A fold change keeps its size, but shrinks where it is uncertain."""
    kind = column.kind if _fits_its_title(column) else None
    if kind in _P_VALUES:
        return Effect(column, _z_of_p(column), f"{column.title!r}, as z scores", bool((column.values < 0).any()))
    if kind is Kind.TEST:
        return Effect(column, np.sqrt(column.values), f"the root of {column.title!r}", signed=False)
    if kind in _SIZES:
        known = _statistics(others)
        alike = _of_kind(known, kind) or [column]
        place = next((place for place, each in enumerate(alike) if each is column), 0)
        return _moderated(column, known, place, len(alike), keep_size=True)
    return Effect(column, column.values, repr(column.title))


def _statistics(columns: Sequence[Column]) -> list[Column]:
    known = [column for column in columns if column.kind and _fits_its_title(column)]
    others_are_effects = any((column.values < 0).any() for column in columns if column.kind is None)
    is_unmistakable = any(len(each.title) > _LONGEST_AMBIGUOUS_TITLE or each.kind in _P_VALUES for each in known)
    return known if is_unmistakable or not others_are_effects else []


def _fits_its_title(column: Column) -> bool:
    values = column.values[~np.isnan(column.values)]
    if len(column.title) <= _LONGEST_AMBIGUOUS_TITLE and np.isin(values, (-1, 0, 1)).all():
        return False
    if column.kind in (Kind.P, Kind.ADJUSTED_P):
        return bool(((values >= 0) & (values <= 1)).all())
    must_be_positive = column.kind in (Kind.TEST, Kind.ERROR, Kind.HAZARD) and not _says_log(column)
    return not must_be_positive or bool((values >= 0).all())


def _of_kind(columns: Sequence[Column], *kinds: Kind) -> list[Column]:
    return [column for kind in kinds for column in columns if column.kind is kind]


def _limma_contrasts(columns: Sequence[Column]) -> list[Column]:
    """limma's table of an F test starts with a log fold change per contrast, titled by the user."""
    kinds = [column.kind for column in columns]
    if Kind.TEST not in kinds or Kind.MEAN_LOG not in kinds:
        return []
    return [column for column in columns[: kinds.index(Kind.MEAN_LOG)] if (column.values < 0).any()]


def _moderated(size: Column, known: Sequence[Column], place: int, comparisons: int, keep_size: bool = False) -> Effect:
    """The fold change of the comparison at `place`, with the best that the table knows of its error."""
    logs = _log_size(size)
    name = repr(size.title) if logs is size.values else f"the logarithm of {size.title!r}"
    for kind in (Kind.ERROR, *_P_VALUES, Kind.TEST):
        if len(found := _of_kind(known, kind)) not in (1, comparisons):
            continue
        error = found[place if len(found) > 1 else 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            z = np.abs(logs / error.values if kind is Kind.ERROR else chosen_effect(error, []).values)
        is_rounded = len(np.unique(z[z > 1])) < np.count_nonzero(z > 1) / 2  # as with "<0.001"
        if not (keep_size or is_rounded or len(found) < comparisons):
            words = f"{name} over" if kind is Kind.ERROR else f"the sign of {name} with the z score of"
            return Effect(size, np.sign(logs) * z, f"{words} {error.title!r}")
        return Effect(size, logs * z**4 / (z**4 + _HALF_TRUSTED_Z**4), f"{name}, shrunk by {error.title!r}")
    for level in _of_kind(known, Kind.MEAN_COUNT, Kind.MEAN_LOG):
        amount = level.values / _HALF_TRUSTED_COUNT if level.kind is Kind.MEAN_COUNT else 2 ** level.values.clip(max=50)
        return Effect(size, logs * amount / (1 + amount), f"{name}, shrunk where {level.title!r} is low")
    return Effect(size, logs, name)


def _log_size(column: Column) -> np.ndarray:
    """A ratio of one half may be written as 0.5 or as -2. Negative values above -1 show that they are logs already."""
    values = column.values
    is_log = _says_log(column) or ((values < 0) & (values > -1)).any()
    if column.kind not in (Kind.FOLD, Kind.HAZARD) or is_log:
        return values
    with np.errstate(divide="ignore"):
        return np.where(values < 0, -1, 1) * np.log2(np.abs(values))


def _says_log(column: Column) -> bool:
    return re.search(r"(?i)log|\bln", column.title) is not None


def _z_of_p(column: Column) -> np.ndarray:
    values = column.values
    if column.kind is not Kind.LOG_P:
        return norm.isf(values.clip(min=np.nanmin(values, where=values > 0, initial=1).clip(min=_SMALLEST_P)) / 2)
    signs = np.sign(values) if (values > 0).any() else 1
    return signs * norm.isf((10 ** -np.abs(values)).clip(min=_SMALLEST_P) / 2)
