"""Opening a file of evidence. Its worksheets, gene sets and comparisons each give a result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

from knowstfm.data.names import fold
from knowstfm.evidence.cells import Table, from_frame, from_rows
from knowstfm.evidence.directions import sense_of
from knowstfm.evidence.result import Result, gene_list, join_halves
from knowstfm.evidence.tables import read_table
from knowstfm.evidence.titles import kind_of, option
from knowstfm.io.delimited import Row, split_rows
from knowstfm.io.inputs import InputFile, input_file, reading
from knowstfm.io.messages import listed
from knowstfm.io.typed_files import parquet_file, worksheet_rows, worksheets

MAX_CELLS = 5_000_000  # a result for each of 250,000 transcripts, in 20 columns
MAX_RESULTS = 20  # in one file; more are a collection, and no answer to one question
_STUDY_TABLE = "genes.tsv"


@dataclass(frozen=True)
class Choices:
    """What the user has said about one file."""

    higher_in: str | None = None
    effect: str | None = None
    sheet: str | None = None
    gene_column: str | None = None
    decimal: str | None = None


def read_file(path: str | PathLike[str], choices: Choices) -> list[Result]:
    path = Path(path)
    if (path / _STUDY_TABLE).is_file():
        path = path / _STUDY_TABLE
    with reading(path):
        file = input_file(path)
        results = join_halves(_read(path.name, file, choices))
        if len(results) > MAX_RESULTS:
            raise ValueError(
                f"It holds {len(results):,} gene sets or tables, and the limit is {MAX_RESULTS}. Evidence is about "
                f"one question: name the set or worksheet that is about yours with {option('sheet')}."
            )
        if not results:
            raise ValueError("It names no genes.")
        return results


def _read(source: str, file: InputFile, choices: Choices) -> list[Result]:
    if file.kind == "workbook":
        return _read_workbook(source, file, choices)
    if file.kind == "parquet":
        table = from_frame(parquet_file(file).read(use_pandas_metadata=True).to_pandas(), choices.decimal)
    elif file.kind == "text":
        delimiter, lines = split_rows(file.lines())
        rows = _within_limit(lines)
        if file.suffix == ".gmt" or _are_gene_sets(rows):
            return _read_gene_sets(source, rows, choices.sheet)
        if delimiter == " " and _are_phrases(rows):
            rows = [[" ".join(row)] for row in rows]
        table = from_rows(rows, choices.decimal, delimiter == ";")
    else:
        raise ValueError("It is no table or list. Give the evidence as text, as a workbook or as Parquet.")
    if choices.sheet is not None:
        raise ValueError(f"It has no worksheet or gene set to choose. For this file, give 'auto' to {option('sheet')}.")
    return read_table(source, table, "", choices.effect, choices.gene_column)


def _read_workbook(source: str, file: InputFile, choices: Choices) -> list[Result]:
    sheets = worksheets(file)
    tables: dict[str, Table] = {
        name: from_rows(_within_limit(worksheet_rows(sheets[name])), choices.decimal)
        for name in _chosen(list(sheets), choices.sheet)
    }
    results, refusals = [], []
    for name, table in tables.items():
        try:
            results += read_table(f"{source}, sheet {name!r}", table, name, choices.effect, choices.gene_column)
        except (LookupError, ValueError) as error:  # such as a sheet of patients, or one without the column chosen
            refusals.append(f"In sheet {name!r}: {error}")
    if refusals and not any(result.signed for result in results):
        raise ValueError(refusals[-1])
    return results


def _read_gene_sets(source: str, rows: Sequence[Row], wanted: str | None) -> list[Result]:
    """A line of a GMT file holds a set's name, its description and its genes."""
    sets = {
        row[0].strip(): [name for cell in row[2:] if (name := cell.strip())]
        for row in rows
        if len(row) > 2 and not row[0].startswith("#")
    }
    results = []
    for name in _chosen([name for name in sets if sets[name]], wanted)[: 10 * MAX_RESULTS]:
        sense, rest = sense_of(name)
        results.append(gene_list(f"{source}, set {name!r}", sets[name], rest if sense else name, sense))
    return results


def _chosen(names: Sequence[str], wanted: str | None) -> list[str]:
    """The worksheet or set of that name, or the two that add up and down to it."""
    if wanted is None:
        return list(names)
    stem = fold(wanted.replace("_", " ").replace("-", " "))
    found = [name for name in names if fold(name) == fold(wanted)]
    if found := found or [name for name in names if fold(sense_of(name)[1]) == stem]:
        return found
    raise ValueError(f"{option('sheet')} names {wanted!r}, but it holds {listed(names)}.")


def _are_gene_sets(rows: Sequence[Row]) -> bool:
    """Whether it is a GMT file under another name."""
    sets = [row for row in rows if any(row)]
    return bool(sets) and all(len(row) > 3 and "_" in row[0] and sense_of(row[0])[0] for row in sets)


def _are_phrases(rows: Sequence[Row]) -> bool:
    """Whether spaces part the words of names such as `mean radius`, and not cells."""
    lasts = [row[-1] for row in rows if len(row) > 1]
    plain = [
        word for word in lasts if word.islower() and word.isalpha() and not sense_of(word)[0] and not kind_of(word)
    ]
    if len(lasts) < sum(len(row) == 1 for row in rows):
        return True
    return len(plain) > len(lasts) / 2 and sum(row[0][1:].islower() for row in rows if row) > len(rows) / 2


def _within_limit(rows: Iterator[Row]) -> list[Row]:
    kept: list[Row] = []
    cells = 0
    while block := list(islice(rows, 1000)):
        kept += block
        cells += sum(map(len, block))
        if cells > MAX_CELLS:
            raise ValueError(f"It has more than {MAX_CELLS:,} cells. Give a comparison's result, and not its data.")
    return kept
