"""Raw columns as numbers: NaN for a gap, and codes for text, from the commonest level down."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from knowstfm.data.names import names_personal_data
from knowstfm.io.messages import listed
from knowstfm.io.missing import is_no_number

LARGEST = 1e15  # values are clipped here, where float32 can still square and sum them
MAX_LEVELS = 1000  # rarer levels count as missing
MOST_PLAIN_LEVELS = 10  # a column with no more is never an id
FEWEST_ROWS_PER_LEVEL = 4  # on average; with fewer, its values name people or things, not kinds
BLOCK_CELLS, CACHED_CELLS = 1_000_000, 100_000
WITH_COMMA = r"[+-]?\d[\d.]*(,\d+)+(\.\d+)?([eE][+-]?\d+)?"


@dataclass(frozen=True)
class Encoder:
    levels: dict[int, list[str]]  # by position, for the categorical columns

    @classmethod
    def fit(cls, table: pd.DataFrame) -> Encoder:
        levels = {}
        for position in np.flatnonzero(~is_numeric(table)).tolist():
            column = table.iloc[:, position]
            if column.dtype.kind in "mM":
                continue
            text = as_text(column)
            if not isinstance(column.dtype, pd.CategoricalDtype) and holds_numbers(text, column.name):
                continue
            counts = Counter(text.dropna())
            never_repeats = len(counts) > 2 and max(counts.values()) == 1
            is_chosen = isinstance(column.dtype, pd.CategoricalDtype)
            is_id = never_repeats or (not is_chosen and identifies_people(str(column.name), len(counts), len(text)))
            levels[position] = [] if is_id else sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]
        return cls(levels)

    def categorical(self, positions: np.ndarray) -> np.ndarray:
        return np.isin(positions, list(self.levels))

    def blocks(self, table: pd.DataFrame, positions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Positions and values of columns, a few at a time, so that the widest table is never copied whole."""
        step = max(BLOCK_CELLS // len(table), 1)
        for start in range(0, len(positions), step):
            yield positions[start : start + step], self.transform(table, positions[start : start + step])

    def transform(self, table: pd.DataFrame, positions: np.ndarray, warn: bool = False) -> np.ndarray:
        """The columns at `positions`, as float64. `warn` reports levels that `fit` did not see."""
        first = positions.min(initial=table.shape[1])
        places, end = positions - first, positions.max(initial=0) + 1
        table = table if end - first == table.shape[1] else table.iloc[:, first:end]  # a view, not a copy
        plain = is_numeric(table)[places] & ~self.categorical(positions)
        if plain.all():
            values = as_floats(table, places)
        else:
            values = np.empty((len(table), len(places)))
            values[:, plain] = as_floats(table, places[plain])
        unseen = []
        for index in np.flatnonzero(~plain):
            column, levels = table.iloc[:, places[index]], self.levels.get(int(positions[index]))
            if levels is None:
                values[:, index] = as_numbers(column)
                continue
            text = as_text(column)
            codes = pd.Index(levels).get_indexer(text)
            values[:, index] = np.where(codes < 0, np.nan, codes)
            unseen += [f"{level!r} in {column.name!r}" for level in text[codes < 0].dropna().unique()]
        if warn and unseen:
            warnings.warn(f"Categories unseen in fit count as unknown: {listed(unseen)}.", stacklevel=4)
        if max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)) <= LARGEST:
            return values
        if np.isinf(values).any():
            row, index = np.argwhere(np.isinf(values))[0]
            sample, name = table.index.tolist()[row], table.columns.tolist()[places[index]]
            raise ValueError(
                f"Sample {sample!r} has {values[row, index]} in column {name!r}. Make infinity a number or NaN; for a "
                "log of counts, add 1 first."
            )
        return values.clip(-LARGEST, LARGEST, out=values)


def identifies_people(name: str, levels: int, rows: int) -> bool:
    """Whether a text column holds names or ids. A model would store them, and could only learn who is who."""
    return names_personal_data(name) or levels > max(MOST_PLAIN_LEVELS, rows / FEWEST_ROWS_PER_LEVEL)


def column_kinds(table: pd.DataFrame) -> np.ndarray:
    """NumPy's letter for each column's dtype."""
    dtypes = table.dtypes.tolist()
    are_alike = dtypes and dtypes.count(dtypes[0]) == len(dtypes)
    return np.full(len(dtypes), dtypes[0].kind) if are_alike else np.array([dtype.kind for dtype in dtypes], "U1")


def as_floats(table: pd.DataFrame, places: np.ndarray) -> np.ndarray:
    """A new float64 array of some numeric columns, row after row, with NaN for a gap."""
    dtypes = table.dtypes.tolist()
    if not (dtypes and isinstance(dtypes[0], np.dtype) and dtypes.count(dtypes[0]) == len(dtypes)):
        return np.array(table.iloc[:, places].to_numpy(float, na_value=np.nan), order="C")
    given, values = table.to_numpy(), np.empty((len(table), len(places)))
    is_whole, step = np.array_equal(places, np.arange(len(dtypes))), max(CACHED_CELLS // max(len(table), 1), 1)
    for start in range(0, len(places), step):  # pandas may hold the columns one after another
        some = slice(start, start + step)
        values[:, some] = given[:, some if is_whole else places[some]]
    return values


def is_numeric(table: pd.DataFrame) -> np.ndarray:
    kinds = column_kinds(table)
    if (kinds == "c").any():
        raise ValueError(f"Complex data not supported, in column {table.columns[kinds == 'c'][0]!r}.")
    return np.isin(kinds, list("biuf"))


def as_text(column: pd.Series) -> pd.Series:
    """Stripped text, and None for a gap. 1, 1.0 and True are spelt alike, since a gap turns one into the other."""

    def spell(value: object) -> str | None:
        return (
            str(float(value)).removesuffix(".0") if isinstance(value, Real | np.bool_) else str(value).strip() or None
        )

    cells = zip(column.astype(object), column.isna(), strict=True)
    return pd.Series([None if gap else spell(value) for value, gap in cells], dtype=object)


def parse(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a text column, and which of its cells are neither a number nor a gap."""
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
    return numbers, np.isnan(numbers) & ~text.fillna("").map(is_no_number).to_numpy(bool)


def holds_numbers(text: pd.Series, name: object) -> bool:
    numbers, words = parse(text)
    if words.any() and words.mean() < 0.1 and len(np.unique(numbers)) > max(len(text) / 2, 10):
        raise ValueError(
            f"Column {name!r} holds numbers, but also {text[words].iloc[0]!r}. Make that a number or NaN, "
            "or give the column the dtype 'category'."
        )
    if words.any() and text[words].str.fullmatch(WITH_COMMA).all() and text.nunique() > 10:
        raise ValueError(
            f"Column {name!r} holds numbers with a comma, such as {text[words].iloc[0]!r}. Read the file with "
            "decimal=',' or thousands=',', or give the column the dtype 'category'."
        )
    return not words.any()


def as_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "mM":
        elapsed = column if column.dtype.kind == "m" else column - pd.Timestamp(0, tz=column.dt.tz)
        return elapsed.dt.total_seconds().to_numpy(float, na_value=np.nan)
    text = as_text(column)
    numbers, words = parse(text)
    if words.any():
        raise ValueError(f"Column {column.name!r} held numbers in fit, but now holds {text[words].iloc[0]!r}.")
    return numbers
