"""A file's cells under one header, before anything is known of what they mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from knowstfm.cohort.options import TableOptions
from knowstfm.data.limits import MAX_SAMPLES
from knowstfm.data.names import fold, squeeze
from knowstfm.io.messages import listed
from knowstfm.io.missing import MISSING
from knowstfm.io.numbers import Cells, guess_decimal, parse_numbers

MAX_RAW_FEATURES = 250_000  # probes or transcripts, before they are merged into genes

_LOST_AS_A_NUMBER = r"^(0\d+|\d+e\d+|\d{16,})$"  # ids such as 007 and 12E3
_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}


@dataclass(frozen=True)
class Table:
    header: list[str]
    numbers: np.ndarray  # (R, C) float, NaN where a cell is missing or is text
    words: np.ndarray  # (R, C) object: the text of a cell that its number cannot give back, otherwise None

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def is_text(self) -> np.ndarray:
        found = np.isnan(self.numbers)
        found[found] = self.words[found].astype(bool)
        return found

    @property
    def has_text(self) -> np.ndarray:
        return self.is_text.sum(axis=0) > 0

    def text(self, column: int) -> list[str]:
        """A column as text, with "" where a cell is missing."""
        cells = zip(self.words[:, column], self.numbers[:, column], strict=True)
        return [word or ("" if np.isnan(number) else f"{number:.15g}") for word, number in cells]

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

    def joined(self, other: "Table") -> "Table":
        """With the other's columns after its own."""
        return Table(
            self.header + other.header, *map(np.hstack, [(self.numbers, other.numbers), (self.words, other.words)])
        )

    def rows(self, kept: Sequence[int] | np.ndarray) -> "Table":
        return Table(self.header, _take(self.numbers, kept, 0), _take(self.words, kept, 0))

    def columns(self, kept: Sequence[int]) -> "Table":
        return Table([self.header[column] for column in kept], _take(self.numbers, kept, 1), _take(self.words, kept, 1))

    def without(self, dropped: Sequence[int]) -> "Table":
        return self.columns(sorted(set(range(len(self.header))) - set(dropped)))

    def transposed(self, row_names: list[str]) -> "Table":
        return Table(row_names, self.numbers.T, self.words.T)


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


def from_frame(frame: pd.DataFrame) -> Table:
    """A typed table. An index that is more than a row count becomes the first column."""
    if not isinstance(frame.index, pd.RangeIndex):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    numbers, words = np.full(frame.shape, np.nan), np.full(frame.shape, None)
    numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(float, na_value=np.nan)
    text = ["" if pd.isna(cell) else str(cell) for cell in frame.iloc[:, ~numeric].to_numpy(object).ravel()]
    cells = Cells(pc.utf8_trim_whitespace(pa.array(text, pa.large_string())))
    shape = len(frame), int((~numeric).sum())
    numbers[:, ~numeric], words[:, ~numeric] = _parse(cells, shape, "point", shape[1])
    return Table([str(name).strip() for name in frame.columns], numbers, words)


def from_rows(
    rows: Iterable[Sequence[str]],
    options: TableOptions,
    notes: list[str],
    *,
    label: str | None = None,
    is_sheet: bool = False,
) -> Table:
    """Find the header among rows of text and read what lies below it. A row that holds `label` is the header."""
    prefix = "--samples-" if is_sheet else "--"
    cells, lengths = _pad(rows)
    width = int(lengths.max())
    decimal = options.decimal or guess_decimal(cells, width, options.delimiter == ";", f"{prefix}decimal")
    if decimal == "comma":
        notes.append("numbers have decimal commas")
    numbers, words = _parse(cells, (len(lengths), width), decimal, width if is_sheet else 1)
    filled = ~cells.like(r"^(|[-=_*]{3,})$").reshape(-1, width)
    extents = np.where(filled.any(axis=1), width - filled[:, ::-1].argmax(axis=1), 0)

    def row_text(row: int) -> list[str]:
        return cells.text.slice(row * width, width).to_pylist()

    used = np.flatnonzero(extents)
    if not len(used):
        raise ValueError("The file is empty.")
    if options.header_row is not None:
        top = options.header_row - 1
    else:
        top = _find_header(row_text, extents, ~np.isnan(numbers), label)
    body = used[used > top]
    if top < 0 or not len(body):
        raise ValueError(f"There are no rows of data below the header in row {top + 1}.")
    if top > used[0]:
        notes.append(f"the header is in row {top + 1}")

    header = row_text(top)
    length = int(lengths[top])
    if np.median(lengths[body]) == length + 1 and (extents[body] == length + 1).any():
        header, length = ["", *header[:-1]], length + 1  # R writes no cell above the row names
    named = max(column for column, name in enumerate(header) if name or column == 0) + 1
    remarks = body[_remarks(words[body, 0], filled[body].sum(axis=1), named)].tolist()
    if header[0].startswith("#"):  # more lines about the columns may follow it
        remarks += takewhile(lambda row: (words[row, 0] or "").startswith("#"), body)
    # Files that were joined end to end repeat their header.
    remarks += (row for row in body if words[row, 0] == (header[0] or None) and row_text(row) == header)
    if remarks:
        notes.append(f"rows that are not data were skipped: {listed(row_text(row)[0] for row in remarks)}")
    body = np.setdiff1d(body, remarks)
    for row in body:
        if extents[row] > length or (lengths[row] < named and not is_sheet):
            raise ValueError(
                f"Row {row + 1} has {lengths[row]:,} cells, but the header in row {top + 1} has {length:,}. Look for "
                f"an unquoted separator or a cut-off file, or set {prefix}header-row or {prefix}delimiter."
            )
    kept = np.flatnonzero(filled[body].any(axis=0) | np.array(header).astype(bool)).tolist()
    return Table(header, numbers, words).rows(body).columns(kept)


def _take(cells: np.ndarray, kept: Sequence[int] | np.ndarray, axis: int) -> np.ndarray:
    """An unbroken run, which is the usual case, needs no copy."""
    if len(kept) and (np.diff(kept) == 1).all():
        return np.split(cells, [kept[0], kept[-1] + 1], axis)[1]
    return cells.take(np.asarray(kept, int), axis)


def _pad(rows: Iterable[Sequence[str]]) -> tuple[Cells, np.ndarray]:
    """All cells, row after row, with every row as long as the longest; and each row's own length."""
    arrays, width = [], 0
    for row in tqdm(rows, "Reading", unit=" rows", delay=2, leave=False):
        arrays.append(pa.array(row, pa.large_string()))
        width = max(width, len(row))
        refuse_oversize(len(arrays), width)
    if not width:
        raise ValueError("The file is empty.")
    blank = pa.array([""] * width, pa.large_string())
    cells = Cells(pa.concat_arrays([part for row in arrays for part in (row, blank[len(row) :])]))
    if cells.like(r"[\x00-\x1f]").any():
        cells = Cells(pc.replace_substring_regex(cells.text, r"[\x00-\x1f]+", " "))
    if cells.like(r"^[\pZ\x85]|[\pZ\x85]$").any():
        cells = Cells(pc.utf8_trim_whitespace(cells.text))
    return cells, np.array([len(row) for row in arrays])


def _parse(cells: Cells, shape: tuple[int, int], decimal: str, text_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A table's `numbers` and `words`. The first `text_columns` keep their spelling even where they are numbers."""
    numbers = parse_numbers(cells, decimal).reshape(shape)

    def like(pattern: str) -> np.ndarray:
        return cells.like(pattern).reshape(shape)

    as_text = np.isnan(numbers) | like(_LOST_AS_A_NUMBER)
    as_text[:, :text_columns] = True
    as_text &= ~like(MISSING)
    if (signed := like(r"^\++$").any(axis=0)).any():
        as_text |= like("^[-–]$") & signed  # beside "+", a dash means negative, not missing
    words = np.full(shape, None)
    words[as_text] = cells.text.filter(as_text.ravel()).to_numpy(zero_copy_only=False)
    return numbers, words


def _find_header(
    row_text: Callable[[int], list[str]], extents: np.ndarray, numeric: np.ndarray, label: str | None
) -> int:
    """The first row that is as wide as the table. Titles and notes above it are narrower, or are comments."""
    used = np.flatnonzero(extents)
    usual = np.percentile(extents[used], 75, method="lower")
    wide, comments = [], set()
    for row, below in pairwise(used[:100]):
        comment = row_text(row)[0].startswith("#") and (row_text(below)[0].startswith("#") or not numeric[below].any())
        short_of_row_names = extents[row] == usual - 1 > 1 and numeric[below].any()
        if comment:
            comments.add(row)
        elif extents[row] >= usual or short_of_row_names or (extents[row] > max(2, usual / 2)):
            wide.append(int(row))
        if len(wide) == 5:
            break
    if label is not None:
        wanted = squeeze(label)
        # cBioPortal's sheets give the columns' titles for people in a comment, above the real header.
        for row in sorted({*wide, *used[:5], *comments}, key=lambda row: (row in comments, row)):
            if wanted in map(squeeze, row_text(row)[1:]) and row_text(row)[1] and extents[row] > usual / 2:
                return int(row)
    return wide[0] if wide else int(used[0])


def _remarks(first_cells: np.ndarray, filled: np.ndarray, width: int) -> np.ndarray:
    """Which rows are footnotes or totals. A word such as "Average" that repeats is a value."""
    words = pd.Series([fold(cell or "").rstrip(":") for cell in first_cells])
    totals = words.isin(_SUMMARY_ROWS) & ~words.duplicated(keep=False)
    return (totals | ((words != "") & (filled == 1) & (width > 2))).to_numpy()
