"""A signature as a spreadsheet with live formulas. The model is in the top rows, and each row below takes a sample."""

import re
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

from knowstfm.estimator.signature_formula import LinearModel
from knowstfm.features.platforms import column_means, deviations
from knowstfm.io.storage import atomic_path, short_digest

if TYPE_CHECKING:
    from openpyxl import Workbook
    from openpyxl.worksheet.worksheet import Worksheet

SAMPLE_ROWS = 100  # ready to fill in; more can be copied down
UNLIKE, INCOMPLETE = "unlike the training samples", "needs a number in every cell"
OTHER_SCALE, OTHER_SCALE_RATIO = "on another scale: not predicted", 2  # times the distance of an unlike sample
INPUT_COLOUR, NAME_WIDTH, VALUE_WIDTH = "FFF9E5", 34, 12
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_spreadsheet(path: str | PathLike[str], model: LinearModel) -> None:
    from openpyxl import Workbook

    if Path(path).suffix.lower() != ".xlsx":
        raise ValueError(f"A spreadsheet's name must end in .xlsx, unlike {path}.")
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Signature"
    Calculator(sheet, model).write()
    book.properties.creator, book.properties.identifier = "knowstfm", _digest(book)
    with atomic_path(path) as scratch:
        book.save(scratch)


def is_unused_spreadsheet(path: Path) -> bool:
    """One that `write_spreadsheet` wrote, and into which nobody has typed."""
    from openpyxl import load_workbook

    with suppress(ValueError, OSError, KeyError, BadZipFile):
        book = load_workbook(path)
        return book.properties.identifier == _digest(book)
    return False


class Calculator:
    """The columns are the sample's name, the terms, and the results. Rows and columns count from 1."""

    def __init__(self, sheet: Worksheet, model: LinearModel) -> None:
        self.sheet, self.model = sheet, model
        self.terms, self.scores = model.term_names(), model.score_names()
        self.classes = model.table.target.class_names or []
        self.notes = [
            f"A signature of {len(model.table.columns)} features, from {len(model.known):,} training samples.",
            "Type each sample's values into a shaded row. Its results appear on the right once the row is full.",
            model.scale_note(),
            model.reading(),
        ]
        self.first_result = len(self.terms) + 2
        self.weights_row = len(self.notes) + 3
        self.means_row = self.weights_row + len(self.scores)
        self.header_row = self.means_row + 3

    def write(self) -> None:
        from openpyxl.formatting.rule import FormulaRule
        from openpyxl.styles import PatternFill

        sheet, model, shade = self.sheet, self.model, PatternFill("solid", bgColor=INPUT_COLOUR)
        for row, note in enumerate(self.notes, 1):
            self._put(row, [note], bold=row == 1)
        self._put(self.weights_row - 1, ["Weights", *map(str, self.terms), "intercept"], bold=True)
        for at, score in enumerate(self.scores):
            self._put(self.weights_row + at, [score, *model.formula.weights[:, at], model.formula.intercepts[at]])
        self._put(self.means_row, ["training mean", *column_means(model.known)], number_format="0.000")
        self._put(
            self.means_row + 1, ["training standard deviation", *deviations(model.known)[1]], number_format="0.000"
        )
        # The classes have cells of their own, so that no name of a user's is ever part of a formula.
        titles = [*self.scores, *map(str, self.classes), *["prediction"] * bool(self.classes), "check"]
        self._put(self.header_row, ["sample", *map(str, self.terms), *titles], bold=True)
        if self.classes:
            self._put(self.header_row - 1, ["Probability of"], self.first_result + len(self.scores), bold=True)
        for row in range(self.header_row + 1, self.header_row + 1 + SAMPLE_ROWS):
            for column, formula in enumerate(self._results(row), self.first_result):
                sheet.cell(row, column, formula).number_format = "0.000"
        for cell in sheet[self.header_row]:
            width = NAME_WIDTH if cell.column == 1 else min(max(VALUE_WIDTH, len(cell.value) + 3), NAME_WIDTH)
            sheet.column_dimensions[cell.column_letter].width = width
        # The cells to fill in are not written at all, since some programs read a styled, empty cell as 0.
        sheet.column_dimensions["A"].number_format = "@"  # an id such as 3-12 stays text
        last = f"{sheet.cell(self.header_row, self.first_result - 1).column_letter}{self.header_row + SAMPLE_ROWS}"
        sheet.conditional_formatting.add(f"A{self.header_row + 1}:{last}", FormulaRule(formula=["TRUE"], fill=shade))
        sheet.freeze_panes = "B1"

    def _results(self, row: int) -> list[str]:
        count, first = len(self.scores), self.first_result
        values, scores = self._span(row, 2, len(self.terms), False), self._span(row, first, count, False)
        means, spreads = (self._span(self.means_row + below, 2, len(self.terms)) for below in (0, 1))
        formulas = [
            f"{self._span(at, first, 1)}+SUMPRODUCT({self._span(at, 2, len(self.terms))},{values})"
            for at in range(self.weights_row, self.weights_row + count)
        ]
        if len(self.classes) == 2:
            formulas += [f"1/(1+EXP(MIN(700,{sign}{scores})))" for sign in ("", "-")]
        elif self.classes:
            lifted = [f"EXP({self._span(row, first + at, 1, False)}-MAX({scores}))" for at in range(count)]
            formulas += [f"{each}/({'+'.join(lifted)})" for each in lifted]
        if self.classes:
            names = self._span(self.header_row, first + count, len(self.classes))
            chances = self._span(row, first + count, len(self.classes), False)
            formulas.append(f"INDEX({names},1,MATCH(MAX({chances}),{chances},0))")
        distance = f"SQRT(SUMPRODUCT((({values}-{means})/{spreads})^2)/{len(self.terms)})"
        limit, check = self.model.most_distance, self._span(row, first + len(formulas), 1, False)
        judged = (
            f'IF({distance}>{OTHER_SCALE_RATIO * limit:g},"{OTHER_SCALE}",IF({distance}>{limit:g},"{UNLIKE}","ok"))'
        )
        return [
            *(f'=IF(OR({check}="ok",{check}="{UNLIKE}"),{formula},"")' for formula in formulas),
            f'=IF(COUNT({values})={len(self.terms)},{judged},IF(COUNTA({values})=0,"","{INCOMPLETE}"))',
        ]

    def _span(self, row: int, column: int, width: int, fixed: bool = True) -> str:
        from openpyxl.utils import get_column_letter

        ends = dict.fromkeys(f"${get_column_letter(at)}{'$' * fixed}{row}" for at in (column, column + width - 1))
        return ":".join(ends)

    def _put(
        self, row: int, values: list[Any], start: int = 1, bold: bool = False, number_format: str = "General"
    ) -> None:
        from openpyxl.styles import Font

        for column, value in enumerate(values, start):
            is_text = isinstance(value, str)
            cell = self.sheet.cell(row, column, _NOT_IN_XML.sub(" ", value) if is_text else float(value))
            cell.font, cell.number_format = Font(bold=bold), "@" if is_text else number_format
            if is_text:  # so that SEPT2 never becomes a date, nor =A1 a formula, even once the cell is edited
                cell.data_type, cell.quotePrefix = "s", True


def _digest(book: Workbook) -> str:
    """Of the cells. Numbers are rounded, since the file holds fewer digits than a float does."""
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row if cell.value is not None]
    return short_digest(
        [(cell.coordinate, f"{cell.value:.9g}" if cell.data_type == "n" else cell.value) for cell in cells]
    )
