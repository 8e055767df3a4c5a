"""A table, and its Markdown, CSV and LaTeX forms."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from knowstfm.io.delimited import spreadsheet_safe
from knowstfm.io.storage import atomic_path

NOT_RUN = "not run"
NOT_APPLICABLE = "—"


@dataclass(frozen=True)
class Number:
    """A figure, which stays a number in the CSV: its spread and mark get columns of their own there."""

    value: float
    spread: float | None = None
    mark: str = ""  # follows the figure: stars, or how many data sets it covers
    bold: bool = False
    format: str = ".3f"

    def parts(self) -> tuple[str, str, str]:
        spread = "" if self.spread is None or math.isnan(self.spread) else f"{self.spread:{self.format.lstrip('+')}}"
        return f"{self.value:{self.format}}", spread, self.mark

    def __str__(self) -> str:
        value, spread, mark = self.parts()
        return value + (spread and f" ± {spread}") + (mark and f" {mark}")


type Entry = str | int | Number


@dataclass(frozen=True)
class PaperTable:
    """Text is plain text throughout, except that the caption and notes may hold `commands` in backticks."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    notes: Sequence[str] = ()


def write_paper_table(table: PaperTable, paths: Iterable[str | PathLike[str]]) -> None:
    """Write each path in the form that its suffix names: .md, .csv or .tex."""
    forms = {".md": to_markdown, ".csv": to_csv, ".tex": to_latex}
    for path in paths:
        with atomic_path(path) as scratch:
            scratch.write_text(forms[Path(path).suffix](table), encoding="utf-8", newline="\n")


def to_markdown(table: PaperTable) -> str:
    def show(cell: Entry) -> str:
        text = _escape_markdown(str(cell))
        return f"**{text}**" if isinstance(cell, Number) and cell.bold else text

    def prose(text: str) -> str:
        return "`".join(part if i % 2 else _escape_markdown(part) for i, part in enumerate(text.split("`")))

    header, *body = ([show(cell) for cell in row] for row in (table.header, *table.rows))
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rows = [header, ["-" * width for width in widths], *body]
    lines = "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in rows)
    notes = "\n".join(f"- {prose(note)}" for note in table.notes)
    return "\n\n".join(filter(None, [prose(table.caption), lines, notes])) + "\n"


def to_csv(table: PaperTable) -> str:
    """One header row, so that any reader loads it. The caption and notes are in the first row's last column."""
    columns: list[list[str]] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        parts = [cell.parts() if isinstance(cell, Number) else (spreadsheet_safe(str(cell)), "", "") for cell in cells]
        for i, suffix in enumerate(["", " sd", " mark"]):
            if i == 0 or any(part[i] for part in parts):
                columns.append([spreadsheet_safe(f"{name}{suffix}"), *(part[i] for part in parts)])
    about = ["caption", spreadsheet_safe(" ".join([table.caption, *table.notes])), *[""] * len(table.rows)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, about, strict=False))
    return text.getvalue()


def to_latex(table: PaperTable) -> str:
    """A float for `\\input`. It needs the packages booktabs and graphicx."""

    def show(cell: Entry) -> str:
        text = _escape_latex(str(cell))
        return rf"\textbf{{{text}}}" if isinstance(cell, Number) and cell.bold else text

    def prose(text: str) -> str:
        parts = map(_escape_latex, text.split("`"))
        return "".join(rf"\texttt{{{part.replace('--', '-{}-')}}}" if i % 2 else part for i, part in enumerate(parts))

    header, *body = (f"{{}}{' & '.join(map(show, row))} \\\\" for row in (table.header, *table.rows))
    caption = re.sub(r"^Table \d+\. ", "", table.caption)  # LaTeX numbers its floats itself
    lines = [
        r"\begin{table}[htbp]\centering\footnotesize",
        rf"\caption{{{prose(caption)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.header)}}}",
        *[r"\toprule", header, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}}",
        *(rf"\par\smallskip\raggedright {prose(note)}" for note in table.notes),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _escape_markdown(text: str) -> str:
    # An underscore inside a word is plain in Markdown, and data sets' names are full of them.
    return re.sub(r"[\\`*|]|<(?=\S)|(?<=\])\(|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.splitlines()))


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": "$|$", "<": "$<$"}
    | {">": "$>$", "±": r"$\pm$", "×": r"$\times$", "−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$", "Δ": r"$\Delta$"}
    | {"α": r"$\alpha$", "η": r"$\eta$", "σ": r"$\sigma$", "ρ": r"$\rho$"}
)


def _escape_latex(text: str) -> str:
    return text.translate(_LATEX)
