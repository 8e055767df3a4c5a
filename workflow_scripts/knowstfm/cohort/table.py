"""A file's cells under one header, before anything is known of what they mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knowstfm.cohort.matrix import Matrix, Positions
from knowstfm.data.limits import MAX_SAMPLES
from knowstfm.data.names import fold, squeeze
from knowstfm.io.messages import listed

MAX_RAW_FEATURES = 250_000  # probes or transcripts, before they are merged into genes

# For the columns that have any, (R,) objects: the text of a cell that its number cannot give back, otherwise None.
type Words = dict[int, np.ndarray]


@dataclass(frozen=True)
class Table:
    header: list[str]
    numbers: Matrix  # NaN where a cell is missing or is text
    words: Words

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def numbers_in(self, column: int) -> np.ndarray:
        return self.numbers.column(column)

    def words_in(self, column: int) -> np.ndarray:
        return self.words[column] if column in self.words else np.full(len(self), None)

    def is_text_in(self, column: int) -> np.ndarray:
        if column not in self.words:
            return np.zeros(len(self), bool)
        return np.isnan(self.numbers_in(column)) & self.words[column].astype(bool)

    @cached_property
    def text_counts(self) -> np.ndarray:
        """For each column."""
        counts = np.zeros(len(self.header), int)
        counts[list(self.words)] = [self.is_text_in(column).sum() for column in self.words]
        return counts

    @cached_property
    def number_counts(self) -> np.ndarray:
        """For each column."""
        counts = np.full(len(self.header), len(self))
        for _, block in self.numbers.blocks():
            if (gaps := np.isnan(block)).any():
                counts -= gaps.sum(axis=0)
        return counts

    @property
    def has_text(self) -> np.ndarray:
        return self.text_counts > 0

    def text(self, column: int) -> list[str]:
        """A column as text, with "" where a cell is missing."""
        cells = zip(self.words_in(column).tolist(), self.numbers_in(column).tolist(), strict=True)
        return [word or ("" if math.isnan(number) else f"{number:.15g}") for word, number in cells]

    def find(self, name: str) -> int | None:
        for form in (str, fold, squeeze):
            wanted = form(name)
            found = [column for column, title in enumerate(self.header) if form(title) == wanted]
            if any(self.text(column) != self.text(found[0]) for column in found[1:]):
                raise ValueError(f"{len(found)} different columns are named {name!r}. Rename all but one.")
            if found:
                return found[0]
        return None

    def require(self, name: str, flag: str) -> int:
        if (column := self.find(name)) is None:
            raise ValueError(f"{flag} {name!r} is not a column. The columns are {listed(self.header, 30)}.")
        return column

    def title(self, column: int) -> str:
        """For messages. R leaves the column of row names without one."""
        return repr(self.header[column]) if self.header[column] else f"column {column + 1}"

    def joined(self, other: Table) -> Table:
        """With the other's columns after its own."""
        words = self.words | {len(self.header) + column: cells for column, cells in other.words.items()}
        return Table(self.header + other.header, self.numbers.joined(other.numbers), words)

    def rows(self, kept: Positions) -> Table:
        kept = np.asarray(kept, int)
        return Table(self.header, self.numbers.rows(kept), {column: each[kept] for column, each in self.words.items()})

    def columns(self, kept: Sequence[int]) -> Table:
        words = {place: self.words[column] for place, column in enumerate(kept) if column in self.words}
        return Table([self.header[column] for column in kept], self.numbers.columns(kept), words)

    def padded(self, rows: int) -> Table:
        """With so many empty rows below."""
        numbers = np.vstack([self.numbers.read(), np.full((rows, len(self.header)), np.nan)])
        words = {column: np.append(each, np.full(rows, None)) for column, each in self.words.items()}
        return Table(self.header, Matrix.of(numbers), words)

    def without(self, dropped: Sequence[int]) -> Table:
        return self.columns(sorted(set(range(len(self.header))) - set(dropped)))

    def transposed(self, row_names: list[str]) -> Table:
        words: Words = {}
        for column, cells in self.words.items():
            for row in np.flatnonzero(cells).tolist():
                if row not in words:
                    words[row] = np.full(len(self.header), None)
                words[row][column] = cells[row]
        return Table(row_names, self.numbers.transposed(), words)


def column_among(tables: Sequence[Table], name: str, flag: str) -> tuple[Table, int]:
    """The first table that has a column of this name, and the column."""
    table = next((table for table in tables if table.find(name) is not None), tables[0])
    return table, table.require(name, flag)


def refuse_oversize(rows: int, columns: int) -> None:
    if min(rows, columns) > MAX_SAMPLES + 100 or max(rows, columns) > MAX_RAW_FEATURES:  # 100: titles and annotation
        raise ValueError(
            f"The table has at least {rows:,} rows and {columns:,} columns, and the limit is {MAX_SAMPLES:,} samples "
            f"by {MAX_RAW_FEATURES:,} raw features. Aggregate or subset it first."
        )
