"""A figure's caption, and its files."""

import textwrap
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from knowstfm.io.storage import atomic_path

LETTERS_PER_INCH = 15
METADATA = {".pdf": {"CreationDate": None}, ".png": {"Software": None}}  # left out, so that the bytes repeat


def captioned(figure: Figure, caption: str, line_inches: float = 0) -> Figure:
    """The figure grows by `line_inches` for each line of its caption."""
    lines = textwrap.wrap(caption, int(LETTERS_PER_INCH * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + line_inches * len(lines))
    figure.supxlabel("\n".join(lines), fontsize=8, x=0.01, ha="left", ma="left")
    return figure


def write_figure(figure: Figure, paths: Iterable[str | PathLike[str]]) -> None:
    for path in paths:
        with atomic_path(path) as scratch:
            figure.savefig(scratch, dpi=130, metadata=METADATA[Path(path).suffix])
