"""A table from rows of text, whose header must be found, or from typed columns."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knowstfm.cohort.grid import Grid
from knowstfm.cohort.matrix import Matrix
from knowstfm.cohort.options import TableOptions
from knowstfm.cohort.table import Table
from knowstfm.data.names import fold, squeeze
from knowstfm.io.messages import listed
from knowstfm.io.numbers import Cells

_SUMMARY_ROWS = {"total", "totals", "grand total", "sum", "mean", "average"}


def from_frame(frame: pd.DataFrame) -> Table:
    """A typed table. An index that is more than a row count becomes the first column."""
    table = _typed_columns(frame)
    if isinstance(frame.index, pd.RangeIndex):
        return table
    levels = pd.DataFrame({level: frame.index.get_level_values(level) for level in range(frame.index.nlevels)})
    names = ["" if name is None else name for name in frame.index.names]
    return _typed_columns(levels.set_axis(names, axis=1)).joined(table)


def _typed_columns(frame: pd.DataFrame) -> Table:
    header, dtypes = [str(name).strip() for name in frame.columns], frame.dtypes.tolist()
    numeric = np.array([dtype.kind in "iuf" for dtype in dtypes], bool)
    if numeric.all() and len(set(dtypes)) == 1 and isinstance(dtypes[0], np.dtype):  # a matrix, which stays as it is
        return Table(header, Matrix.of(frame.to_numpy()), {})
    numbers = Matrix.of(frame.iloc[:, numeric].to_numpy(float, na_value=np.nan))
    text = ["" if pd.isna(cell) else str(cell) for cell in frame.iloc[:, ~numeric].to_numpy(object).ravel()]
    cells, others = Cells(pc.utf8_trim_whitespace(pa.array(text, pa.large_string()))), np.flatnonzero(~numeric)
    if not text:
        return Table(header, Matrix.of(frame.to_numpy(float, na_value=np.nan)), {})
    parsed = Grid([(cells, [len(others)] * len(frame))]).parse("point", len(others))
    order = np.append(np.flatnonzero(numeric), others).argsort()
    words = {int(others[column]): each for column, each in parsed.words(np.arange(len(frame))).items()}
    return Table(header, numbers.joined(Matrix.of(parsed.numbers)).columns(order), words)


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
    grid = Grid.of_rows(rows)
    if not grid.width:
        raise ValueError("The file is empty.")
    width, lengths, row_text = grid.width, np.array(grid.lengths), grid.row_text
    decimal = options.decimal or grid.votes.mark(options.delimiter == ";", f"{prefix}decimal")
    if decimal == "comma":
        notes.append("numbers have decimal commas")
    parsed = grid.parse(decimal, width if is_sheet else 1)
    filled, first_words = parsed.filled, parsed.first_words()
    extents = np.where(filled.any(axis=1), width - filled[:, ::-1].argmax(axis=1), 0)

    used = np.flatnonzero(extents)
    if not len(used):
        raise ValueError("The file is empty.")
    if options.header_row is not None:
        top = options.header_row - 1
    else:
        top = _find_header(row_text, extents, ~np.isnan(parsed.numbers), label)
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
    remarks = body[_remarks(first_words[body], np.count_nonzero(filled, axis=1)[body], named)].tolist()
    if header[0].startswith("#"):  # more lines about the columns may follow it
        remarks += takewhile(lambda row: (first_words[row] or "").startswith("#"), body)
    # Files that were joined end to end repeat their header.
    remarks += (row for row in body.tolist() if first_words[row] == (header[0] or None) and row_text(row) == header)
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
    return Table(header, Matrix.of(parsed.numbers).rows(body), parsed.words(body)).columns(kept)


def _find_header(
    row_text: Callable[[int], list[str]], extents: np.ndarray, numeric: np.ndarray, label: str | None
) -> int:
    """The first row that is as wide as the table. Titles and notes above it are narrower, or are comments."""
    used = np.flatnonzero(extents)
    usual = np.percentile(extents[used], 75, method="lower")
    wide, comments = [], set()
    for row, below in pairwise(used[:100].tolist()):
        comment = row_text(row)[0].startswith("#") and (row_text(below)[0].startswith("#") or not numeric[below].any())
        short_of_row_names = extents[row] == usual - 1 > 1 and numeric[below].any()
        if comment:
            comments.add(row)
        elif extents[row] >= usual or short_of_row_names or (extents[row] > max(2, usual / 2)):
            wide.append(row)
        if len(wide) == 5:
            break
    if label is not None:
        wanted = squeeze(label)
        # cBioPortal's sheets give the columns' titles for people in a comment, above the real header.
        for row in sorted({*wide, *used[:5].tolist(), *comments}, key=lambda row: (row in comments, row)):
            if wanted in map(squeeze, row_text(row)[1:]) and row_text(row)[1] and extents[row] > usual / 2:
                return row
    return wide[0] if wide else int(used[0])


def _remarks(first_cells: np.ndarray, filled: np.ndarray, width: int) -> np.ndarray:
    """Which rows are footnotes or totals. A word such as "Average" that repeats is a value."""
    words = pd.Series([fold(cell or "").rstrip(":") for cell in first_cells])
    totals = words.isin(_SUMMARY_ROWS) & ~words.duplicated(keep=False)
    return (totals | ((words != "") & (filled == 1) & (width > 2))).to_numpy()
