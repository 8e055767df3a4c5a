"""Single columns of a sample sheet, as numbers or as yes and no."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from knowstfm.cohort.table import Table
from knowstfm.data.names import fold
from knowstfm.io.numbers import Cells, guess_decimal, parse_numbers

YES, NO = {"1", "true", "t", "yes", "y"}, {"0", "false", "f", "no", "n"}
_AMOUNT = re.compile(r"([$€£¥]?)\s?([-−+]?\d[\d.,]*)(\s?[%$€£¥]|\s[^\W\d][\w/]*)?")
_UNKNOWN = re.compile(r"\[?(unknown|unk|missing|not (reported|recorded|known|available|applicable)|discrepancy|'--)\]?")


def without_unknowns(table: Table) -> Table:
    """With `unknown` and `not reported` as gaps. Only in a label of classes may they be a value like any other."""
    words = {column: cells.copy() for column, cells in table.words.items()}
    for column, cells in words.items():
        for row in np.flatnonzero(table.is_text_in(column)):
            if _UNKNOWN.fullmatch(fold(cells[row])):
                cells[row] = None
    return replace(table, words=words)


def amounts(cells: list[str]) -> np.ndarray | None:
    """The numbers of a column such as `12.5 mg` or `$40`, if all its cells have one unit."""
    parts = [_AMOUNT.fullmatch(cell) for cell in cells]
    units = {
        (part[1], (part[3] or "").strip()) if part else None for part, cell in zip(parts, cells, strict=True) if cell
    }
    if len(units) != 1 or units <= {None, ("", "")}:
        return None
    digits = Cells(pa.array([part[2] if part else "" for part in parts], pa.large_string()))
    return parse_numbers(digits, guess_decimal(digits, 1, False, "--decimal"))


def read_numbers(table: Table, column: int, ids: list[str], flag: str) -> np.ndarray:
    """A column that must hold numbers, with NaN for its gaps."""
    table = without_unknowns(table.columns([column]))
    if table.has_text[0] and (numbers := amounts(table.text(0))) is not None:
        return numbers
    numbers, is_text = table.numbers_in(0), table.is_text_in(0)
    for row, text in enumerate(table.text(0)):
        if np.isinf(numbers[row]) or (is_text[row] and fold(text) != "none"):
            raise ValueError(
                f"{flag} {table.title(0)} is {text[:80]!r} for sample {ids[row]!r}, where a number belongs. Correct "
                "the cell or empty it."
            )
    return numbers
