"""Recognising the outcome under another name, which would let a model read the answer instead of predicting it."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from knowstfm.cohort.labels import value_key
from knowstfm.cohort.outcome import CLASSES, CONTINUOUS, SURVIVAL, Outcome, names_follow_up

_SAME_CALLS = 0.95  # balanced accuracy: a copy may hold a few slips
_SAME_ORDER = 0.98  # rank correlation
_MOST_CODES = 10  # different numbers; a column with more is a measurement
_FEWEST_ROWS = 6
_PERMUTATIONS = 200  # in a small cohort, an innocent column can match the outcome by luck


def outcome_copied(column: pd.Series, outcome: Outcome) -> str | None:
    """How the column gives the outcome away, in words that follow its name; or None if it does not."""
    if outcome.endpoint == SURVIVAL and names_follow_up(str(column.name)):
        return "is named like a result of the follow-up"
    column = column.reset_index(drop=True)
    for name, answers, is_classes in _parts(outcome):
        if _repeats(column, answers):
            return f"repeats {name!r}"
        if _gives_away(column, answers, is_classes):
            return f"gives {name!r} almost exactly"
        if is_classes and _beyond_luck(_by_level, _SAME_CALLS, column.isna(), answers):
            return f"is filled in or empty according to {name!r}"
    return None


def in_same_order(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two columns of numbers may be one, in any units. They may if too little of them is known to tell."""
    ranks = pd.DataFrame({"first": first, "second": second}).dropna().rank()
    return ranks.nunique().min() < 2 or _order_agreement(*ranks.to_numpy().T) >= _SAME_ORDER


def _parts(outcome: Outcome) -> Iterator[tuple[str, pd.Series, bool]]:
    """Each column of the outcome, and whether it holds classes."""
    if outcome.endpoint in (CLASSES, CONTINUOUS):
        yield outcome.names[0], pd.Series(outcome.values), outcome.endpoint == CLASSES
    else:
        yield outcome.names[0], pd.Series(outcome.values[:, 0]), False
        yield outcome.names[1], pd.Series(outcome.values[:, 1]), True


def _repeats(column: pd.Series, answers: pd.Series) -> bool:
    def keys(cells: pd.Series) -> list[str]:
        return [value_key(cell) if isinstance(cell, str) else f"{cell:.15g}" for cell in cells.fillna("")]

    return answers.nunique() > 1 and keys(column) == keys(answers)


def _gives_away(column: pd.Series, answers: pd.Series, is_classes: bool) -> bool:
    column, answers = column.dropna(), answers[column.notna()]
    is_coded = column.dtype == object or column.nunique() <= min(_MOST_CODES, len(column) / 2)
    if is_classes:
        return _beyond_luck(_by_level if is_coded else _by_range, _SAME_CALLS, column, answers)
    if is_coded and column.nunique() <= _MOST_CODES:  # such as long and short survivors
        return _beyond_luck(_by_range, _SAME_CALLS, answers, column)
    return not is_coded and _beyond_luck(_order_agreement, _SAME_ORDER, column, answers)


def _beyond_luck(
    measure: Callable[[np.ndarray, np.ndarray], float], least: float, given: pd.Series, wanted: pd.Series
) -> bool:
    if len(given) < _FEWEST_ROWS or min(given.nunique(), wanted.nunique()) < 2:
        return False
    known = pd.factorize(given, sort=True)[0] if measure is _by_level else given.rank().to_numpy()
    sought = wanted.rank().to_numpy() if measure is _order_agreement else pd.factorize(wanted)[0]
    if (score := measure(known, sought)) < least:
        return False
    rng = np.random.default_rng(0)
    return all(measure(known, rng.permutation(sought)) < score - 1e-9 for _ in range(_PERMUTATIONS))


def _by_level(levels: np.ndarray, codes: np.ndarray) -> float:
    """The balanced accuracy of the best class for each level."""
    shares = np.zeros((levels.max() + 1, codes.max() + 1))
    np.add.at(shares, (levels, codes), 1 / np.bincount(codes)[codes])
    return float(shares.max(axis=1).sum() / shares.shape[1])


def _by_range(ranks: np.ndarray, codes: np.ndarray) -> float:
    """The balanced accuracy of the best cut of the numbers into one range for each class."""
    levels, sizes = np.unique(ranks, return_inverse=True)[1], np.bincount(codes)
    best = np.zeros(levels.max() + 2)  # of the classes so far, if their ranges end before each level
    for code in np.argsort(np.bincount(codes, ranks) / sizes):
        below = np.append(0, np.bincount(levels[codes == code], minlength=len(best) - 1).cumsum()) / sizes[code]
        best = below + np.maximum.accumulate(best - below)
    return float(best[-1] / len(sizes))


def _order_agreement(first: np.ndarray, second: np.ndarray) -> float:
    return float(abs(np.corrcoef(first, second)[0, 1]))
