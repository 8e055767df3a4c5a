"""From lines of text to rows of cells: the one place where a delimiter is guessed and quotes are read."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

Row = list[str]

DELIMITERS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
_HEAD_LINES = 40  # the layout is told from these


def split_rows(lines: Iterable[str], delimiter: str | None = None) -> tuple[str, Iterator[Row]]:
    """The delimiter, guessed unless it is given, and the rows."""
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
    rows = (_split(line, delimiter) or _split_ignoring_quotes(line, delimiter) for line in lines)
    return Counter(len(row) for row in rows if len(row) > 1)


def _rows(lines: Iterator[str], delimiter: str, width: int) -> Iterator[Row]:
    """A quote that a line leaves open either starts a cell of several lines, or is a stray one, as in `"5' end`.

    Taking a stray one for the start of a cell would swallow every row up to the next quote.
    """
    following, number = next(lines, None), 0
    while (line := following) is not None:
        following, number = next(lines, None), number + 1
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
