"""Plots of predicted numbers. `predicted` is (repeats, samples), and `bounds` is (repeats, samples, 2)."""

import numpy as np
from matplotlib.figure import Figure

from knowstfm.study.figures.style import BLUE, GREY, RED, SQUARE, dot_area, legend_above, short


def predicted_against_observed(observed: np.ndarray, predicted: np.ndarray, name: str) -> Figure:
    """A dot for each sample, at its mean over the repeats."""
    figure = Figure(SQUARE)
    axes = figure.subplots()
    means = predicted.mean(axis=0)
    ends = [min(observed.min(), means.min()), max(observed.max(), means.max())]
    axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.8)
    axes.scatter(observed, means, dot_area(observed), color=BLUE, alpha=0.7, linewidths=0)
    axes.set(xlabel=f"Observed {short(name)}", ylabel=f"Predicted {short(name)}")
    return figure


def intervals(observed: np.ndarray, predicted: np.ndarray, bounds: np.ndarray, name: str) -> Figure:
    """The first repeat's intervals, and the observed values inside and outside them."""
    order = np.argsort(predicted[0], kind="stable")
    observed, (low, high), places = observed[order], bounds[0, order].T, np.arange(len(order))
    is_inside = (low <= observed) & (observed <= high)
    figure = Figure(SQUARE)
    axes = figure.subplots()
    axes.fill_between(places, low, high, step="mid", color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(places, predicted[0, order], color=GREY, linewidth=1)
    axes.scatter(places, observed, dot_area(observed), np.where(is_inside, BLUE, RED), linewidths=0)
    axes.set(xlabel="Samples, by their prediction", ylabel=short(name), xticks=[])
    legend_above(figure, {f"{is_inside.sum():,} inside": BLUE, f"{(~is_inside).sum():,} outside": RED})
    return figure
