"""Which columns are features, and of what type."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from knowstfm.cohort.expression import identifier_kind, looks_like_genes, read_expression
from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.names import fold, names_an_id, squeeze, words_of
from knowstfm.cohort.numbers import Cells, guess_decimal, parse_numbers
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.samples import Samples
from knowstfm.cohort.table import Table
from knowstfm.messages import listed

_MOST_LEVELS = 10  # a column with more different numbers is a measurement, and text in it is a mistake
_AMOUNT = re.compile(r"([$€£¥]?)\s?([-−+]?\d[\d.,]*)(\s?[%$€£¥]|\s[^\W\d][\w/]*)?")
_LEDGER_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")


@dataclass(frozen=True)
class Measurement:
    """How features were measured, which a later cohort is compared with."""

    kind: str  # "genes" or "general"
    scale: str | None = None
    identifiers: str | None = None


def read_features(
    samples: Samples,
    options: FeatureOptions,
    platform: str | None,
    notes: list[str],
    categorical: dict[str, bool] | None = None,
) -> tuple[pd.DataFrame, Measurement]:
    """A frame of numbers and text, a row per sample. `categorical` fixes a general table's columns and their types."""
    if categorical is not None:
        return _typed(samples, _named_like(samples.table, categorical), notes), Measurement("general")
    table = _without_ids(samples, options, notes)
    numbers, text = (~np.isnan(table.numbers)).sum(axis=0), table.is_text.sum(axis=0)
    numeric = np.flatnonzero(numbers >= text).tolist()
    names = [table.header[column] for column in numeric]
    mostly_numeric = len(numeric) >= max(2, 0.9 * len(table.header))
    kind = options.features or (
        "genes" if mostly_numeric and looks_like_genes(names, samples.transposed) else "general"
    )
    if not (numeric if kind == "genes" else table.header):
        raise ValueError("No column is left to predict from. Check --samples-in, --delimiter and --keep.")
    if kind == "general":
        frame = _typed(replace(samples, table=table), dict.fromkeys(range(len(table.header))), notes)
        categories = frame.select_dtypes(object).columns
        notes.append(
            f"A general table (--features) of {frame.shape[1]:,} features"
            + (f", with categories in {listed(categories)}." if len(categories) else ", all numeric.")
        )
        return frame, Measurement(kind)
    if words := [table.header[column] for column in np.flatnonzero(numbers < text)]:
        notes.append(f"Text is not expression, so these are not features: {listed(words)}.")
    genes = replace(samples, table=table.columns(numeric))
    _require_numbers(genes.table, samples.ids)
    frame, scale = read_expression(genes, options, platform, notes)
    return frame, Measurement(kind, scale, identifier_kind(names))


def _without_ids(samples: Samples, options: FeatureOptions, notes: list[str]) -> Table:
    table = samples.table
    if samples.transposed:
        return table.columns([column for column, name in enumerate(table.header) if name not in options.drop])
    kept = {table.require(name, "--keep") for name in options.keep}
    dropped = {table.require(name, "--drop") for name in options.drop}
    # A row number, in any order and with a few rows gone, is whole, never repeats and leaves few gaps.
    steps = np.diff(np.sort(table.numbers.clip(-1e18, 1e18), axis=0), axis=0)
    counts_rows = (steps >= 1).all(axis=0) & ((steps == 1).sum(axis=0) >= max(9, 0.8 * len(table)))
    all_text = table.is_text.mean(axis=0) > 0.9

    def is_id(column: int) -> bool:
        if names_an_id(table.header[column]) or counts_rows[column]:
            return True
        is_date = _is_serial_date(table.header[column], table.numbers[:, column])
        if not is_date and (not all_text[column] or _amounts(table.text(column)) is not None):
            return False
        return len(set(table.text(column))) > max(_MOST_LEVELS, len(table) / 2)

    ids = [column for column in range(len(table.header)) if column not in kept | dropped and is_id(column)]
    if ids:
        notes.append(f"Ids, dates and free text are not features (--keep): {listed(table.header[i] for i in ids)}.")
    return table.columns(sorted(set(range(len(table.header))) - dropped - set(ids)))


def _is_serial_date(name: str, numbers: np.ndarray) -> bool:
    """A date that lost its format is a count of days, here from 1927 to 2064."""
    if "date" not in words_of(name):
        return False
    days = numbers[~np.isnan(numbers)]
    return len(days) > 0 and days.min() > 10_000 and days.max() < 60_000


def _named_like(table: Table, categorical: dict[str, bool]) -> dict[int, bool | None]:
    wanted = {squeeze(name): is_category for name, is_category in categorical.items()}
    wanted |= categorical
    found = ((column, wanted.get(name, wanted.get(squeeze(name)))) for column, name in enumerate(table.header))
    return {column: is_category for column, is_category in found if is_category is not None}


def _typed(samples: Samples, categorical: dict[int, bool | None], notes: list[str]) -> pd.DataFrame:
    """The given columns as numbers or as categories. None leaves the choice to the column's cells."""
    table, is_text = samples.table, samples.table.is_text
    if repeated := [name for name, uses in Counter(table.header[i] for i in categorical).items() if uses > 1]:
        raise ValueError(f"Columns share a name: {listed(repeated)}. Rename them, or pass --features genes to average.")
    columns: dict[str, np.ndarray] = {}
    for column, is_category in categorical.items():
        name, numbers = table.header[column], table.numbers[:, column]
        if not is_category and is_text[:, column].any():
            if (amounts := _amounts(table.text(column))) is not None:
                notes.append(f"The unit in every cell of {name!r} was removed.")
                columns[name] = amounts
                continue
            if is_category is None:
                is_category = _holds_categories(numbers, table.words[is_text[:, column], column])
        if is_category:
            columns[name] = np.array([key or None for key in value_keys(table, column)], object)
        else:
            _require_numbers(table.columns([column]), samples.ids)
            columns[name] = numbers
    return pd.DataFrame(columns, samples.ids)


def _holds_categories(numbers: np.ndarray, words: np.ndarray) -> bool:
    """Whether a column with some text is categories, and not a measurement whose text must be refused."""
    levels = len(np.unique(numbers[~np.isnan(numbers)]))
    if len(set(words)) + levels > _MOST_LEVELS and all(map(_LEDGER_NEGATIVE.fullmatch, words)):
        return False
    return (levels <= _MOST_LEVELS and not (numbers % 1 > 0).any()) or levels < len(words)


def _amounts(cells: list[str]) -> np.ndarray | None:
    """The numbers of a column such as `12.5 mg` or `$40`, if all its cells have one unit."""
    parts = [_AMOUNT.fullmatch(cell) for cell in cells]
    units = {
        (part[1], (part[3] or "").strip()) if part else None for part, cell in zip(parts, cells, strict=True) if cell
    }
    if len(units) != 1 or units <= {None, ("", "")}:
        return None
    digits = Cells(pa.array([part[2] if part else "" for part in parts], pa.large_string()))
    return parse_numbers(digits, guess_decimal(digits, 1, False, "--decimal"))


def _require_numbers(table: Table, ids: list[str]) -> None:
    for row, column in np.argwhere(table.is_text | np.isinf(table.numbers)):
        word, place = table.words[row, column], f"{table.header[column]!r} in sample {ids[row]!r}"
        if np.isinf(table.numbers[row, column]):
            raise ValueError(f"{place} is infinite, as log(0) is. Use log(x + 1), or give the values before the log.")
        if fold(word) != "none":
            raise ValueError(
                f"{place} is {word[:80]!r}, where a number belongs. Correct the cell or empty it. If it is part of a "
                "second header or a row of units, delete that row."
            )
