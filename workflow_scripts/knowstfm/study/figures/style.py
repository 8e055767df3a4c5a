"""What all plots share."""

from collections.abc import Iterable, Mapping, Sized
from contextlib import AbstractContextManager
from itertools import cycle

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

STYLE = {
    "svg.fonttype": "none",  # text stays text, in any script that the reader's fonts cover
    "svg.hashsalt": "knowstfm",
    "text.parse_math": False,  # a name with dollar signs is no formula
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}
BLUE, RED, GREY, PALE = "#0072b2", "#d55e00", "#7a828a", "#c3c9cf"
COLOURS = [BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933", "#000000"]
SQUARE = (3.4, 3.1)  # inches, of a plot that stands beside another
WIDE = 9  # inches, of one that spans the page
_LONGEST_NAME = 32


def styled() -> AbstractContextManager[None]:
    """Draw and save figures inside this."""
    return mpl.rc_context(STYLE)  # type: ignore[arg-type]


def unit_square(across: str, up: str, diagonal: bool) -> tuple[Figure, Axes]:
    figure = Figure(SQUARE)
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if diagonal:
        axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.8)
    return figure, axes


def dot_area(samples: Sized) -> float:
    """Smaller in a crowd."""
    return min(max(1500 / len(samples), 3), 16)


def colours_of(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(COLOURS), strict=False))


def legend_above(figure: Figure, colours: Mapping[str, str]) -> None:
    """With as many names in a line as fit."""
    longest = max(len(short(name)) for name in colours)
    per_line = max(1, int(14 * figure.get_figwidth() / (longest + 8)))
    figure.legend(*legend_keys(colours), loc="outside upper center", ncols=per_line, handletextpad=0)


def legend_keys(colours: Mapping[str, str]) -> tuple[list[Line2D], list[str]]:
    marks = [Line2D([], [], color=colour, marker="s", linestyle="") for colour in colours.values()]
    return marks, [f" {short(name)}" for name in colours]  # the space: a legend hides names that start with "_"


def short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
