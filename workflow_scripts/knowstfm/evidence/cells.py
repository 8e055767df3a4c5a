"""From a frame, or from rows of text with captions and footnotes around them, to titled columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from statistics import median_high

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knowstfm.evidence.directions import sense_of
from knowstfm.evidence.titles import GENE_KINDS, Kind, kind_of
from knowstfm.io.delimited import Row
from knowstfm.io.missing import MISSING, is_missing
from knowstfm.io.numbers import Cells, guess_decimal, parse_numbers

_TOP_ROWS = 200  # the layout is told from these
# What papers print around a number, and what is left of it: <0.001, 1.5 (1.1–2.0), 2.3**, –1.2, 3 × 10-5.
_ORNAMENTS = {
    r"^\(([\d.,]+)\)$": r"-\1",  # as accountants write a negative number
    r"^([\d.,]+)-$": r"-\1",
    r"^[<>≤≥'] ?|\s*[(\[][^a-z]*[)\]]$|[*†‡]+$|[- ]fold$": "",
    r"[–−‐‑] ?": "-",
    r"(\d) ?[x×] ?10\^?(-\d)": r"\1e\2",
}
_FRACTION = re.compile(r"[-+]?\d*[.,]\d{2,}(e[-+]?\d+)?")
_STARTS_AS_NUMBER = re.compile(r"(?i)[<>≤≥'(]? ?[-+−–]?([.,]?\d[\d.,]*(e[-+−]?\d+)?|inf)(-?$|[ *†‡×x()])")


@dataclass(frozen=True)
class Column:
    title: str
    values: np.ndarray  # floats with NaN for gaps, or else text with "" for gaps
    above: str = ""  # a title that spans it and its neighbours

    @property
    def label(self) -> str:
        return repr(self.title) if self.title else "the column beside the names"

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def holds_counts(self) -> bool:
        """Whole numbers from zero up, as ids are."""
        return self.is_numeric and not ((self.values < 0) | (self.values > np.floor(self.values))).any()

    @cached_property
    def kind(self) -> Kind | None:
        return kind_of(self.title)

    @cached_property
    def text(self) -> np.ndarray:
        if not self.is_numeric:
            return self.values
        return np.array(["" if np.isnan(number) else f"{number:.15g}" for number in self.values], object)


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    captions: list[str] = field(default_factory=list)  # the text above and below it
    headings: np.ndarray | None = None  # for each row, the last line such as "Upregulated genes" above it


def from_frame(frame: pd.DataFrame, decimal: str | None) -> Table:
    if sum(str(title).startswith("Unnamed: ") for title in frame.columns) > 1:  # pandas took a caption for the header
        header = [re.sub(r"^Unnamed: \d+$", "", str(title)) for title in frame.columns]
        return from_rows([header, *(_as_text(row) for row in frame.to_numpy(object))], decimal)
    titles = ["" if title is None else str(title).strip() for title in [*frame.index.names, *frame.columns]]
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = []
    for title, values in zip(titles, [*levels, *(values for _, values in frame.items())], strict=True):
        if values.dtype.kind in "iufb":
            columns.append(Column(title, values.to_numpy(float, na_value=np.nan)))
        else:
            columns += _parse([title], [_as_text(values.to_numpy(object))], [""], decimal or "point")
    return Table(columns)


def from_rows(rows: Sequence[Row], decimal: str | None = None, semicolons: bool = False) -> Table:
    rows = [row for row in ([cell.strip() for cell in row] for row in rows) if any(row)]
    if not rows:
        return Table([])
    width = median_high(_filled(row) for row in rows[:_TOP_ROWS] if not row[0].startswith("#") or len(rows) == 1)
    start, header = _find_header(rows[:_TOP_ROWS], width)
    titles = [] if header is None else [rows[header][0].lstrip("# "), *rows[header][1:]]
    body, captions, headings, heading = [], [], [], ""
    for number, row in enumerate(rows):
        if number == header or (header is not None and row == rows[header]):
            continue
        is_alone = _filled(row) == 1 and (width > 1 or _is_remark("".join(row)))
        if number >= start and not is_alone and not row[0].startswith("#"):
            body.append(row)
            headings.append(heading)
        elif sense_of(line := " ".join(filter(None, row)))[0]:
            heading = line
            captions.append(line)
        elif " " in line or "_" in line:
            captions.append(line)
    if not body:
        return Table([], captions)
    if titles and median_high(map(len, body)) == len(titles) + 1:  # R's write.table gives the row names no title
        titles = ["", *titles]
    cells = list(zip_longest(*body, fillvalue=""))
    titles = (titles + [""] * len(cells))[: len(cells)]
    spanning = rows[header - 1] if header and _filled(rows[header - 1]) > 1 else []
    above = [next(filter(None, reversed(spanning[: place + 1])), "") for place in range(len(cells))]
    return Table(_parse(titles, cells, above, decimal, semicolons), captions, np.array(headings, object))


def _find_header(rows: Sequence[Row], width: int) -> tuple[int, int | None]:
    """The first row of data, and the row of titles if there is one."""
    numbers = [sum(bool(_STARTS_AS_NUMBER.match(cell)) for cell in row) for row in rows]
    for number, row in enumerate(rows):
        is_wide = _filled(row) > width / 2 or (width == 2 and len(row) == 2 and not row[0])
        has_fractions = any(map(_FRACTION.fullmatch, row))
        if is_wide and not has_fractions and any(kind_of(cell.lstrip("# ")) in GENE_KINDS for cell in row if cell):
            lower = rows[number + 1 : number + 2]
            has_second_line = bool(lower) and not numbers[number + 1] and _filled(lower[0]) > 1 and median_high(numbers)
            if has_second_line and any(map(kind_of, lower[0])):
                return number + 2, number + 1
            return number + 1, number
    if width > 1 and median_high(numbers):
        is_data = [
            count > 0 and count + sum(map(is_missing, filter(None, row))) >= median_high(numbers) / 2
            for row, count in zip(rows, numbers, strict=True)
        ]
        start = next((number for number, row in enumerate(rows) if is_data[number] and _filled(row) > width / 2), 0)
        if _titles_by_number(rows[start], rows[start + 1 : start + 2]):
            return start + 1, start
        wide = [n for n in range(start) if _filled(rows[n]) >= width - 1 and not _is_caption(rows[n], width)]
        return start, wide[-1] if wide else None
    for number, row in enumerate(rows[:5]):  # lists side by side, under "Up" and "Down" or under classes
        below = [cell for each in rows[number + 1 :] for cell in each if cell]
        are_words = not any(map(str.isupper, row)) and sum(map(str.isupper, below)) > 0.8 * len(below) > 0
        if _filled(row) > 1 and (
            all(sense_of(cell)[0] for cell in row if cell) or (are_words and _filled(row) >= width)
        ):
            return number + 1, number
    return 0, None


def _titles_by_number(row: Row, following: Sequence[Row]) -> bool:
    """Whether the row is `,0,1`, as pandas writes a frame whose classes are numbers."""
    return not row[0] and all(cell.isdigit() for cell in row[1:]) and any(each[0] for each in following)


def _is_caption(row: Row, width: int) -> bool:
    return _filled(row) == 1 and bool(row[0]) and (width > 2 or " " in row[0] or row[0].startswith("#"))


def _is_remark(cell: str) -> bool:
    """In a list of names: a sentence or a heading, which a name of a few words is not."""
    return len(cell.split()) > 4 or bool(sense_of(cell)[0]) or cell.endswith(":")


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _as_text(cells: np.ndarray) -> list[str]:
    return ["" if gap else str(cell).strip() for cell, gap in zip(cells, pd.isna(cells), strict=True)]


def _parse(
    titles: Sequence[str],
    columns: Sequence[Sequence[str]],
    above: Sequence[str],
    decimal: str | None,
    semicolons: bool = False,
) -> list[Column]:
    """A column is numeric if most of its cells are numbers. An empty one is left out."""
    text = np.array(columns, object).T  # (rows, columns)
    bare = pc.utf8_normalize(pa.array(text.ravel(), pa.large_string()), "NFKC")
    for ornament, replacement in _ORNAMENTS.items():
        bare = pc.replace_substring_regex(bare, ornament, replacement)
    cells = Cells(bare)
    decimal = decimal or guess_decimal(cells, len(columns), semicolons, "--evidence-decimal")
    numbers = parse_numbers(cells, decimal).reshape(text.shape)
    given = ~cells.like(MISSING).reshape(text.shape)
    if (given & np.isnan(numbers) & cells.like(r"^[-+]?\d*[.,]\d+$").reshape(text.shape)).any():
        # In a workbook, numbers that were pasted as text keep their own mark. A cell that fits only that one is safe.
        others = parse_numbers(cells, "comma" if decimal == "point" else "point").reshape(text.shape)
        numbers = np.where(np.isnan(numbers), others, numbers)
    parsed = []
    for place, title in enumerate(titles):
        count = np.count_nonzero(~np.isnan(numbers[:, place]))
        if count > given[:, place].sum() / 2:
            parsed.append(Column(title, numbers[:, place], above[place]))
        elif (words := np.where(given[:, place] | (text[:, place] == "-"), text[:, place], "")).any():
            parsed.append(Column(title, words, above[place]))
    return parsed
