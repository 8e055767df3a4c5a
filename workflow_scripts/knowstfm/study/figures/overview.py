"""The samples on their first two principal components."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from knowstfm.study.answers import percent
from knowstfm.study.figures.style import PALE, colours_of, dot_area, legend_above, short

_SIZE = (4.3, 3.5)
_MOST_VECTOR_DOTS = 1000  # more become one picture, which keeps the page small
_MOST_RINGS = 10


def components(
    places: np.ndarray, shares: np.ndarray, values: pd.Series, ends: tuple[str, str], outliers: Sequence[int]
) -> Figure:
    """`places` are (samples, 2). `values` colour them: categories, or numbers whose `ends` may be spelt out.

    The `outliers` are positions. They get a ring, and their number in the report's list.
    """
    figure = Figure(_SIZE)
    axes = figure.subplots()
    dots: dict = {"s": 4 + 1.2 * dot_area(values), "linewidths": 0, "rasterized": len(places) > _MOST_VECTOR_DOTS}
    order = np.random.default_rng(0).permutation(np.flatnonzero(values.notna()))  # so that no class hides another
    missing = {"not given": PALE} if values.hasnans else {}
    axes.scatter(*places[values.isna()].T, color=PALE, **dots)
    across, up = places[order].T
    if isinstance(values.dtype, pd.CategoricalDtype):
        colours = colours_of(values.cat.categories)
        axes.scatter(across, up, c=[colours[name] for name in values.iloc[order]], alpha=0.85, **dots)
        legend_above(figure, colours | missing)
    else:
        bar = figure.colorbar(axes.scatter(across, up, c=values.iloc[order], **dots), location="top", shrink=0.6)
        if any(ends):
            bar.set_ticks([values.min(), values.max()], labels=list(map(short, ends)))
    for number, position in enumerate(outliers[:_MOST_RINGS], 1):
        axes.plot(*places[position], "o", markersize=9, markerfacecolor="none", color="black", markeredgewidth=0.8)
        axes.annotate(str(number), places[position], (5, 4), textcoords="offset points", fontsize=8)
    first, second = (f"PC{number} ({percent(share)} of the variance)" for number, share in enumerate(shares, 1))
    axes.set(xlabel=first, ylabel=second, xticks=[], yticks=[])
    return figure
