"""From lines of text to rows of cells: the one place where a delimiter is guessed and quotes are read."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

type Row = list[str]

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_HEAD_LINES = 40  # the layout is told from these
_LONG_LINE = 1000  # characters


@dataclass(frozen=True)
class UnsplitRow(Sequence[str]):
    """A line without quotes, for a reader that can split many at once faster than Python splits each."""

    line: str
    delimiter: str

    @cached_property
    def _length(self) -> int:
        return self.line.count(self.delimiter) + 1

    @cached_property
    def _cells(self) -> Row:
        return self.line.split(self.delimiter)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, place: Any) -> Any:
        return self._cells[place]

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)


def split_rows(lines: Iterable[str], delimiter: str | None = None) -> tuple[str, Iterator[Row]]:
    """The delimiter, guessed unless it is given, and the rows."""
    delimiter, rows = rows_to_split(lines, delimiter)
    return delimiter, map(list, rows)


def rows_to_split(lines: Iterable[str], delimiter: str | None = None) -> tuple[str, Iterator[Sequence[str]]]:
    """`split_rows`, with each long and plain line as an `UnsplitRow`."""
    lines = iter(lines)
    head = list(islice(lines, _HEAD_LINES))
    telling = [line for line in head if line.strip() and not line.startswith("#")] or head
    delimiter = {"tab": "\t", r"\t": "\t"}.get(delimiter or "", delimiter) or _guess_delimiter(telling)
    widths = _widths([line for line in telling if line.count('"') % 2 == 0] or telling, delimiter)
    return delimiter, _rows(chain(head, lines), delimiter, max(widths, key=widths.__getitem__, default=1))


def _guess_delimiter(lines: list[str]) -> str:
    """The one that splits most lines into the same number of cells. Commas also mark decimals, so they lose ties."""
    if sum("\t" in line.strip() for line in lines) > len(lines) / 2:  # no cell holds a tab, and gene sets are ragged
        return "\t"

    def merit(delimiter: str) -> float:
        widths = _widths(lines, delimiter)
        return max(widths.values(), default=0) * (0.45 if delimiter == " " else 1)  # spaces also part words

    return max(DELIMITERS, key=merit)


def _widths(lines: list[str], delimiter: str) -> Counter[int]:
    """How many lines have each number of cells, among those that the delimiter splits."""
    return Counter(width for line in lines if (width := _width(line, delimiter)) > 1)


def _width(line: str, delimiter: str) -> int:
    if delimiter != " " and '"' not in line:
        return line.count(delimiter) + 1
    return len(_split(line, delimiter) or _split_ignoring_quotes(line, delimiter))


def _rows(lines: Iterator[str], delimiter: str, width: int) -> Iterator[Sequence[str]]:
    """A quote that a line leaves open either starts a cell of several lines, or is a stray one, as in `"5' end`.

    Taking a stray one for the start of a cell would swallow every row up to the next quote.
    """
    following, number = next(lines, None), 0
    while (line := following) is not None:
        following, number = next(lines, None), number + 1
        if len(line) > _LONG_LINE and delimiter != " " and '"' not in line:
            yield UnsplitRow(line.rstrip("\r\n"), delimiter)
            continue
        if (row := _split(line, delimiter)) is not None:
            yield row
            continue
        row = _split_ignoring_quotes(line, delimiter)
        if following is None or min(len(row), len(_split_ignoring_quotes(following, delimiter))) >= width:
            yield row
            continue
        reader = csv.reader(chain([line, following], lines), delimiter=delimiter, skipinitialspace=True)
        try:
            row = next(reader)
            swallowed = any(part.count(delimiter) >= max(2, width - 1) for cell in row for part in cell.split("\n")[1:])
        except csv.Error:
            swallowed = True
        if swallowed:
            raise ValueError(f'A quote (") opens in line {number:,} and runs on over other rows. Remove or close it.')
        yield row
        following, number = next(lines, None), number + reader.line_num - 1


def _split(line: str, delimiter: str) -> Row | None:
    """None if the line ends inside quotes."""
    if '"' not in line:
        return _split_ignoring_quotes(line, delimiter)
    reader = csv.reader([line.strip() if delimiter == " " else line, ""], delimiter=delimiter, skipinitialspace=True)
    try:
        row = next(reader)
    except csv.Error:  # the rest of a wide row as one cell
        return None
    return row if reader.line_num == 1 else None


def _split_ignoring_quotes(line: str, delimiter: str) -> Row:
    line = line.rstrip("\r\n")
    return line.split(None if delimiter == " " else delimiter) if line else []


def spreadsheet_safe(text: str) -> str:
    """Keep a spreadsheet from reading text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
