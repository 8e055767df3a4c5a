"""Which columns are features, and of what type."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from knowstfm.cohort.cells import amounts
from knowstfm.cohort.expression import identifier_kind, is_technical, looks_like_genes, read_expression
from knowstfm.cohort.labels import value_keys
from knowstfm.cohort.matrix import Matrix, in_blocks
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.samples import Samples
from knowstfm.cohort.table import Table
from knowstfm.data.names import (
    fold,
    names_a_clinical_value,
    names_an_id,
    names_outcome_or_design,
    names_personal_data,
    squeeze,
    words_of,
)
from knowstfm.features.encoding import identifies_people
from knowstfm.features.normalisation import Measurement
from knowstfm.io.messages import listed

_MOST_LEVELS = 10  # a column with more different numbers is a measurement, and text in it is a mistake
_TELLING_ROWS = 32  # most columns show within so many that they are no row numbers
_LEDGER_NEGATIVE = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")
_PLAIN_WORDS = re.compile(r"[A-Za-z][a-z]{2,}([ _.][A-Za-z()%/]+)*")

# A fitted model's columns: the levels of each one with categories, and None for each numeric one.
type Types = Mapping[str, Sequence[str] | None]


def read_features(
    samples: Samples, options: FeatureOptions, platform: str | None, notes: list[str]
) -> tuple[pd.DataFrame, Measurement]:
    """A frame of numbers and text, a row per sample."""
    table = _without_ids(samples, options, notes)
    kept = [table.require(name, "--keep") for name in options.keep]
    names = [table.header[column] for column in _numeric_columns(table) if column not in kept]
    plain = [name for name in table.header if not names_a_clinical_value(name)]
    mostly_numeric = len(names) >= max(2, 0.9 * (len(plain) - len(kept)))
    are_genes = options.asks_for_genes or (mostly_numeric and looks_like_genes(names, samples.transposed))
    kind = options.features or ("genes" if are_genes else "general")
    if not (names if kind == "genes" else table.header):
        raise ValueError("No column is left to predict from. Check --samples-in, --delimiter and --keep.")
    samples = replace(samples, table=table)
    if kind == "general":
        frame = _typed(samples, range(len(table.header)), {}, notes)
        categories = frame.select_dtypes(object).columns
        notes.append(
            f"A general table (--features) of {frame.shape[1]:,} features"
            + (f", with categories in {listed(categories)}." if len(categories) else ", all numeric.")
        )
        return frame, Measurement(kind)
    uses = Counter(table.header)
    beside = (column for column in _not_genes(samples) if column not in kept and uses[table.header[column]] == 1)
    kept += [column for column in beside if not names_outcome_or_design(table.header[column])]
    covariates = _typed(samples, kept, {}, notes)
    if kept:
        notes.append(f"These are features beside the genes, and are not normalised (--drop): {listed(covariates)}.")
    genes, scale = _genes(samples, kept, options, platform, notes)
    measurement = Measurement(kind, scale, identifier_kind(names), tuple(covariates))
    if genes.columns.isin(covariates.columns).any():
        genes = genes.drop(columns=covariates.columns, errors="ignore")
    return pd.concat([genes, covariates], axis=1, copy=False), measurement


def read_known_features(
    samples: Samples,
    types: Types,
    trained: Measurement,
    options: FeatureOptions,
    platform: str | None,
    notes: list[str],
) -> tuple[pd.DataFrame, Measurement]:
    """The same for a fitted model, whose columns and their types are given."""
    if unknown := [name for name in options.keep if squeeze(name) not in map(squeeze, types)]:
        raise ValueError(f"--keep names {listed(unknown)}, but the model's features were settled when it was fitted.")
    samples = replace(samples, table=_without_dropped(samples, options))
    wanted = {name: types[name] for name in (trained.covariates if trained.kind == "genes" else types)}
    spellings = {squeeze(name): name for name in wanted} | {name: name for name in wanted}
    found = {
        column: spellings.get(name, None if name in types else spellings.get(squeeze(name)))  # the gene PGR is no pgr
        for column, name in enumerate(samples.table.header)
    }
    known = {column: wanted[name] for column, name in found.items() if name is not None}
    others = _typed(samples, list(known), known, notes)
    if trained.kind != "genes":
        if options.asks_for_genes or options.features == "genes":
            raise ValueError(
                "The model was fitted on a general table, so leave out --features, --scale and --platform."
            )
        return others, trained
    genes, scale = _genes(samples, list(known), options, platform, notes, trained.scale)
    return pd.concat([genes, others], axis=1, copy=False), Measurement("genes", scale, covariates=tuple(others))


def _numeric_columns(table: Table) -> list[int]:
    return np.flatnonzero(table.number_counts >= table.text_counts).tolist()


def _not_genes(samples: Samples) -> list[int]:
    """The few numeric columns among genes that are titled like an age, or in plain words among capitals."""
    header, numeric = samples.table.header, _numeric_columns(samples.table)
    in_capitals = sum(map(str.isupper, header)) > 0.8 * len(header) and not samples.transposed

    def is_other(name: str) -> bool:
        return bool(in_capitals and _PLAIN_WORDS.fullmatch(name)) or (
            names_a_clinical_value(name) and len(words_of(name)) <= 3
        )

    others = [column for column in numeric if is_other(header[column]) and not is_technical(header[column])]
    return others if len(others) < len(numeric) / 2 else []


def _genes(
    samples: Samples,
    covariates: list[int],
    options: FeatureOptions,
    platform: str | None,
    notes: list[str],
    trained_on: str | None = None,
) -> tuple[pd.DataFrame, str]:
    """The columns that hold expression. Text, and an age among the genes, are not normalised with them."""
    table, others = samples.table, {*covariates, *_not_genes(samples)}
    genes = [column for column in _numeric_columns(table) if column not in others]
    if left_out := sorted(set(range(len(table.header))) - {*genes, *covariates}):
        notes.append(f"These are not genes, and so no features (--keep): {listed(table.header[i] for i in left_out)}.")
    samples = replace(samples, table=table.columns(genes))
    _require_numbers(samples.table, samples.ids)
    return read_expression(samples, options, platform, notes, trained_on)


def _without_dropped(samples: Samples, options: FeatureOptions) -> Table:
    table, gone = samples.table, set(map(squeeze, samples.set_aside))
    dropped = {table.header[table.require(name, "--drop")] for name in options.drop if squeeze(name) not in gone}
    return table.columns([column for column, name in enumerate(table.header) if name not in dropped])


def _without_ids(samples: Samples, options: FeatureOptions, notes: list[str]) -> Table:
    table = _without_dropped(samples, options)
    if samples.transposed:
        return table
    kept = {table.require(name, "--keep") for name in options.keep}
    counts_rows = _counts_rows(table.numbers)
    all_text = table.text_counts > 9 * table.number_counts

    def is_id(column: int, name: str) -> bool:
        if names_an_id(name) or names_personal_data(name) or (counts_rows[column] and not names_a_clinical_value(name)):
            return True
        is_date = "date" in words_of(name) and _are_serial_dates(table.numbers_in(column))
        if not is_date and (not all_text[column] or amounts(table.text(column)) is not None):
            return False
        values = list(filter(None, value_keys(table, column)))
        return identifies_people(name, len(set(values)), len(values))

    ids = [column for column, name in enumerate(table.header) if column not in kept and is_id(column, name)]
    if ids:
        notes.append(
            f"Ids, names, dates and free text are not features (--keep): {listed(table.header[i] for i in ids)}."
        )
    return table.columns(sorted(set(range(len(table.header))) - set(ids)))


def _counts_rows(numbers: Matrix) -> np.ndarray:
    """A column of row numbers, in any order and with a few gone, is whole, never repeats and leaves few gaps."""

    def steps(some: Matrix) -> np.ndarray:
        return np.diff(np.sort(some.read().clip(-1e18, 1e18), axis=0), axis=0)

    (rows, columns), top = numbers.shape, numbers.rows(range(min(numbers.shape[0], _TELLING_ROWS)))
    counts_rows, candidates = np.zeros(columns, bool), np.flatnonzero((steps(top) >= 1).all(axis=0))
    for some in in_blocks(len(candidates), rows):
        own = steps(numbers.columns(candidates[some]))
        counts_rows[candidates[some]] = (own >= 1).all(axis=0) & ((own == 1).sum(axis=0) >= max(9, 0.8 * rows))
    return counts_rows


def _are_serial_dates(numbers: np.ndarray) -> bool:
    """A date that lost its format is a count of days, here from 1927 to 2064."""
    days = numbers[~np.isnan(numbers)]
    return len(days) > 0 and days.min() > 10_000 and days.max() < 60_000


def _typed(
    samples: Samples, chosen: Sequence[int], known: Mapping[int, Sequence[str] | None], notes: list[str]
) -> pd.DataFrame:
    """The chosen columns as numbers or as categories. Their cells decide, unless their levels are `known`."""
    table = samples.table
    if repeated := [name for name, uses in Counter(table.header[i] for i in chosen).items() if uses > 1]:
        raise ValueError(f"Columns share a name: {listed(repeated)}. Rename them, or pass --features genes to average.")
    columns: dict[str, np.ndarray] = {}
    for column in chosen:
        name, numbers, levels = table.header[column], table.numbers_in(column), known.get(column)
        is_category = levels is not None if column in known else None
        if not is_category and table.text_counts[column]:
            if (values := amounts(table.text(column))) is not None:
                notes.append(f"The unit in every cell of {name!r} was removed.")
                columns[name] = values
                continue
            if is_category is None:
                is_category = _holds_categories(numbers, table.words[column][table.is_text_in(column)])
        if is_category:
            columns[name] = np.array([key or None for key in value_keys(table, column, levels or ())], object)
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


def _require_numbers(table: Table, ids: list[str]) -> None:
    suspect = table.has_text
    for _, block in table.numbers.blocks():
        suspect |= np.isinf(block).any(axis=0)
    for column in np.flatnonzero(suspect).tolist():
        _require_numbers_in(table, column, ids)


def _require_numbers_in(table: Table, column: int, ids: list[str]) -> None:
    is_infinite, words = np.isinf(table.numbers_in(column)), table.words_in(column)
    for row in np.flatnonzero(table.is_text_in(column) | is_infinite):
        word, place = words[row], f"{table.header[column]!r} in sample {ids[row]!r}"
        if is_infinite[row]:
            raise ValueError(f"{place} is infinite, as log(0) is. Use log(x + 1), or give the values before the log.")
        if fold(word) != "none":
            raise ValueError(
                f"{place} is {word[:80]!r}, where a number belongs. Correct the cell or empty it. If it is part of a "
                "second header or a row of units, delete that row."
            )
