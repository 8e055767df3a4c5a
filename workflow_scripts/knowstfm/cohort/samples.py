"""Finding the samples in a table, and joining them to a sample sheet by id."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from knowstfm.cohort.names import fold, names_a_person, names_an_id, squeeze
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.table import Table
from knowstfm.messages import listed

_SYMBOL_COLUMN = re.compile(r"(gene|hgnc|hugo)?symbols?|(external)?genename")
_GENE_ANNOTATION = re.compile(r"(gene|effective)?length|start|end|strand|chr(om(osome)?)?|description|entrez.*|total|")


@dataclass(frozen=True)
class Samples:
    """A row per sample. `table` holds whatever may be a feature or a label, but not the ids."""

    ids: list[str]
    table: Table
    transposed: bool


@dataclass(frozen=True)
class Join:
    sheet_column: int
    data_column: int | None  # None: the ids are the data's header


def id_key(name: str) -> str:
    """An id without what tools do to it: a path and extension, R's leading X and dots, Excel's loss of zeros."""
    key = re.sub(r"^(.*[/\\])?(.*?)\.(cel|bam|sam|fastq|txt)(\.gz)?$", r"\2", fold(name))
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"[\s_.\-]+", "_", re.sub(r"^x(?=\d)|(?<=\d)\.0$", "", key)))


def match_ids(ids: list[str], sheet_ids: list[str]) -> list[list[int]]:
    """For each id, its rows in the sheet. A loose match counts only where it cannot confuse two ids."""
    exact: dict[str, list[int]] = {}
    for row, name in enumerate(sheet_ids):
        exact.setdefault(name, []).append(row)
    exact.pop("", None)
    loose: dict[str, list[str]] = {}
    for name in exact.keys() - set(ids):
        loose.setdefault(id_key(name), []).append(name)
    keys = {name: id_key(name) for name in set(ids) - exact.keys()} if loose else {}
    uses = Counter(keys.values())
    spelt = {name: loose[key][0] for name, key in keys.items() if uses[key] == 1 == len(loose.get(key, []))}
    return [exact.get(spelt.get(name, name), []) for name in ids]


def find_join(table: Table, sheet: Table, options: FeatureOptions) -> Join:
    """The column of the sheet, and the column or header of the data, that share the most ids."""
    sides: dict[int | None, list[str]] = {} if options.samples_in == "rows" else {None: table.header}
    if options.samples_in != "columns":
        sides |= {column: table.text(column) for column in _id_columns(table, options.id)}
    columns = _id_columns(sheet, options.id) if options.id is None else [sheet.require(options.id, "--id")]
    pairings = {}
    for column in columns:
        for side, ids in sides.items():
            rows = match_ids(ids, sheet.text(column))
            names = [sheet.header[column], *([] if side is None else [table.header[side]])]
            same_name = len(names) == 2 and squeeze(names[0]) == squeeze(names[1]) != ""
            # Two row counts always match, and joining them would be a join by position.
            if (
                not any(
                    _is_row_count(name, values) for name, values in zip(names, (sheet.text(column), ids), strict=False)
                )
                or same_name
                or options.id
            ):
                merit = len({found[0] for found in rows if found}), same_name, "sample" in fold(names[0])
                pairings[Join(column, side)] = merit, rows
    best = max(pairings, key=lambda join: pairings[join][0], default=None)
    if best is None or pairings[best][0][0] < 2:
        raise ValueError(
            f"The data and the sample sheet share no ids. The data's header starts {listed(table.header[:4])} and its "
            f"first column {listed(table.text(0)[:3])}; the sheet's {sheet.header[columns[0]]!r} starts "
            f"{listed(sheet.text(columns[0])[:3])}. Make the ids agree, or name their column with --id."
        )
    for join, (merit, rows) in pairings.items():
        if merit == pairings[best][0] and rows != pairings[best][1]:
            raise ValueError(
                f"The samples can be joined in two ways, by {sheet.header[best.sheet_column]!r} and by "
                f"{sheet.header[join.sheet_column]!r}. Settle it with --id or --samples-in."
            )
    return best


def samples_in_rows(table: Table, id_column: int | None, notes: list[str]) -> Samples:
    if id_column is None:
        notes.append("Samples are in rows. No column names them, so they are numbered from 1.")
        return Samples([str(row + 1) for row in range(len(table))], table, transposed=False)
    notes.append(f"Samples are in rows, named by {_title(table, id_column)}.")
    others = [column for column in range(len(table.header)) if column != id_column]
    return Samples(table.text(id_column), table.columns(others), transposed=False)


def samples_in_columns(table: Table, options: FeatureOptions, known: list[str], notes: list[str]) -> Samples:
    """Transpose, setting aside the columns that describe genes. `known` are ids that a sample sheet lists."""
    numeric, text = (~np.isnan(table.numbers)).sum(axis=0), table.is_text.sum(axis=0)
    dropped = {squeeze(name) for name in options.drop}
    listed_in_sheet = [bool(rows) for rows in match_ids(table.header, known)]
    annotation = [
        column
        for column, name in enumerate(table.header)
        if squeeze(name) in dropped
        or (
            not listed_in_sheet[column]
            and (
                column == 0
                or text[column] > numeric[column]
                or names_an_id(name)
                or _GENE_ANNOTATION.fullmatch(squeeze(name))
            )
        )
    ]
    if options.gene_column is not None:
        naming = [table.require(options.gene_column, "--gene-column")]
    else:
        naming = [column for column in annotation if not _is_row_count(table.header[column], table.text(column))]
        naming.sort(key=lambda column: not _SYMBOL_COLUMN.fullmatch(squeeze(table.header[column])))
    if not naming:
        raise ValueError("Samples are in columns, but no column names the rows. Add one, or set --gene-column.")
    # Where a gene has no symbol, its id in the next such column stands in.
    names = [next(filter(None, choices), "") for choices in zip(*map(table.text, naming[:2]), strict=True)]
    samples = sorted(set(range(len(table.header))) - {*annotation, naming[0]})
    notes.append(f"Samples are in columns, and rows are named by {_title(table, naming[0])}.")
    if others := [table.header[column] for column in annotation if column != naming[0]]:
        notes.append(f"These columns are not samples: {listed(others)}.")
    return Samples([table.header[column] for column in samples], table.columns(samples).transposed(names), True)


def guess_id_column(table: Table, options: FeatureOptions, reserved: set[int | None]) -> int | None:
    """The column that names each row, when there is no sample sheet to find it by."""
    if options.id is not None:
        return table.require(options.id, "--id")
    kept = {squeeze(name) for name in options.keep}
    columns = [
        column
        for column in _id_columns(table, None)
        if column not in reserved and squeeze(table.header[column]) not in kept
    ]
    columns.sort(
        key=lambda column: (
            _is_row_count(table.header[column], table.text(column)),
            names_a_person(table.header[column]),
        )
    )
    for column in columns:
        ids, name = table.text(column), table.header[column]
        given = list(filter(None, ids))
        distinct = len(set(given)) == len(given) > 0.9 * len(ids)
        if "sample" in fold(name) and names_an_id(name) and len(set(ids)) > len(ids) / 2:
            return column  # even with a repeat, which is then reported instead of leaking across folds
        if distinct and (names_an_id(name) or (column == 0 and table.is_text[:, 0].sum() == len(given))):
            return column
    return None


def _id_columns(table: Table, given: str | None) -> list[int]:
    if given is not None and (column := table.find(given)) is not None:
        return [column]
    has_text = table.is_text.sum(axis=0) > 0
    candidates = [
        column for column, name in enumerate(table.header) if not column or has_text[column] or names_an_id(name)
    ]
    varied = (column for column in candidates[:200] if not column or len(set(table.text(column))) > len(table) / 4)
    return list(varied)[:20]


def _is_row_count(name: str, values: list[str]) -> bool:
    unnamed = re.fullmatch(r"|unnamed:?\d+|index|row|no|#|x", squeeze(name))
    return bool(unnamed) and any(values == [str(row + start) for row in range(len(values))] for start in (0, 1))


def _title(table: Table, column: int) -> str:
    return repr(table.header[column]) if table.header[column] else f"column {column + 1}"
