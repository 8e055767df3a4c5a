"""Rows of text as numbers and words, a block at a time, so that a large file takes little more than its own size."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from knowstfm.cohort import matrix
from knowstfm.cohort.table import Words, refuse_oversize
from knowstfm.io.delimited import UnsplitRow
from knowstfm.io.missing import MISSING
from knowstfm.io.numbers import Cells, DecimalVotes, parse_numbers

_LOST_AS_A_NUMBER = r"^(0\d+|\d+e\d+|\d{16,})$"  # ids such as 007 and 12E3


@dataclass(frozen=True)
class ParsedGrid:
    numbers: np.ndarray  # (R, C), NaN where a cell is missing or is text
    filled: np.ndarray  # (R, C) bool: a cell that is neither empty nor a ruled line
    word_rows: np.ndarray  # (W,), as are the next two
    word_columns: np.ndarray
    word_texts: np.ndarray

    def words(self, rows: np.ndarray) -> Words:
        """Of these rows alone: with its header, every column would have some."""
        places = np.full(len(self.numbers), -1)
        places[rows] = np.arange(len(rows))
        kept = places[self.word_rows] >= 0
        columns, which = np.unique(self.word_columns[kept], return_inverse=True)
        cells = np.full((len(columns), len(rows)), None)
        cells[which, places[self.word_rows[kept]]] = self.word_texts[kept]
        return dict(zip(columns.tolist(), cells, strict=True))

    def first_words(self) -> np.ndarray:
        words, is_first = np.full(len(self.numbers), None), self.word_columns == 0
        words[self.word_rows[is_first]] = self.word_texts[is_first]
        return words


class Grid:
    """The text is kept until all of it has been seen, because its last row may decide how its first is read."""

    def __init__(self, blocks: Iterable[tuple[Cells, Sequence[int]]]) -> None:
        """Each block has its rows' cells, padded to its longest row, and their own lengths."""
        self.votes, self.lengths = DecimalVotes(), list[int]()
        self._blocks: list[tuple[range, Cells, int]] = []
        self._signed: set[int] = set()  # the columns that hold a "+"
        for cells, lengths in blocks:
            width, start = max(lengths), len(self.lengths)
            self.lengths += lengths
            if width:
                self.votes.add(cells, width)
                self._signed.update((np.flatnonzero(cells.like(r"^\++$")) % width).tolist())
                self._blocks.append((range(start, len(self.lengths)), cells, width))
            del cells.text
        self.width = max(self.lengths, default=0)

    @classmethod
    def of_rows(cls, rows: Iterable[Sequence[str]]) -> Grid:
        return cls((_tidy_cells(block), list(map(len, block))) for block in _in_blocks(rows))

    def row_text(self, row: int) -> list[str]:
        for rows, cells, width in self._blocks:
            if row in rows:
                return cells.text.slice((row - rows.start) * width, width).to_pylist() + [""] * (self.width - width)
        return [""] * self.width

    def parse(self, decimal: str, text_columns: int) -> ParsedGrid:
        """The first `text_columns` keep their spelling even where they are numbers."""
        shape = len(self.lengths), self.width
        numbers, filled = np.full(shape, np.nan), np.zeros(shape, bool)
        words = [(np.empty(0, int), np.empty(0, int), np.empty(0, object))]
        for rows, cells, width in self._blocks:
            place = np.s_[rows.start : rows.stop, :width]
            numbers[place] = parse_numbers(cells, decimal).reshape(-1, width)
            filled[place] = ~cells.like(r"^(|[-=_*]{3,})$").reshape(-1, width)
            as_text = np.isnan(numbers[place]) | cells.like(_LOST_AS_A_NUMBER).reshape(-1, width)
            as_text[:, :text_columns] = True
            as_text &= ~cells.like(MISSING).reshape(-1, width)
            if self._signed:  # beside "+", a dash means negative, not missing
                as_text |= cells.like("^[-–]$").reshape(-1, width) & np.isin(np.arange(width), list(self._signed))
            found = np.flatnonzero(as_text)
            texts = cells.text.take(found).to_numpy(zero_copy_only=False)
            words.append((rows.start + found // width, found % width, texts))
            del cells.text
        return ParsedGrid(numbers, filled, *map(np.concatenate, zip(*words, strict=True)))


def _in_blocks(rows: Iterable[Sequence[str]]) -> Iterator[list[Sequence[str]]]:
    block, width = [], 0
    for count, row in enumerate(tqdm(rows, "Reading", unit=" rows", delay=2, leave=False), 1):
        block.append(row)
        width = max(width, len(row))
        refuse_oversize(count, width)
        if len(block) * width >= matrix.BLOCK_CELLS:
            yield block
            block = []
    if block:
        yield block


def _tidy_cells(rows: list[Sequence[str]]) -> Cells:
    """Without stray spaces and control characters."""
    cells = Cells(_padded(rows))
    if cells.like(r"[\x00-\x1f]").any():
        cells = Cells(pc.replace_substring_regex(cells.text, r"[\x00-\x1f]+", " "))
    if cells.like(r"^[\pZ\x85]|[\pZ\x85]$").any():
        cells = Cells(pc.utf8_trim_whitespace(cells.text))
    return cells


def _padded(rows: list[Sequence[str]]) -> pa.LargeStringArray:
    """All cells, row after row, with every row as long as the longest."""
    width, cells = max(map(len, rows)), list[str]()
    unsplit = [row for row in rows if isinstance(row, UnsplitRow) and len(row) == width]
    if len(unsplit) == len(rows):
        lines = pa.array([row.line for row in unsplit], pa.large_string())
        return pc.split_pattern(lines, unsplit[0].delimiter).flatten()
    for row in rows:
        cells += row
        cells += [""] * (width - len(row))
    return pa.array(cells, pa.large_string())
