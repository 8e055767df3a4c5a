"""Plots of survival. `values` are (samples, 2): the time, and 1 for an event."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from knowstfm.study.figures.style import BLUE, GREY, RED, legend_above, short, unit_square
from knowstfm.study.survival_summaries import risk_groups, survival_at, survival_curve

_RISK_COLOURS = {"Low risk": BLUE, "High risk": RED}


def kaplan_meier(values: np.ndarray, groups: dict[str, np.ndarray], time_name: str) -> Figure:
    """A curve for each of the `risk_groups`, with the numbers at risk below."""
    figure = Figure((4.3, 3.9))
    axes, table = figure.subplots(2, sharex=True, height_ratios=[12, len(groups) + 0.5])
    last = values[:, 0].max()
    ticks = [tick for tick in MaxNLocator(7, steps=[1, 2, 2.5, 3, 5, 10]).tick_values(0, last) if tick <= last]
    colours = {title: _RISK_COLOURS.get(title, GREY) for title in groups}
    for place, (title, members) in enumerate(groups.items()):
        curve, (times, events), colour = survival_curve(values[members]), values[members].T, colours[title]
        axes.step(curve.index, curve["survival"], where="post", color=colour)
        axes.fill_between(curve.index, curve["low"], curve["high"], step="post", color=colour, alpha=0.12, linewidth=0)
        censored = np.unique(times[events == 0])
        axes.plot(censored, curve["survival"].loc[censored], "|", color=colour, markersize=5)
        for tick in ticks:
            table.text(tick, place, f"{np.sum(times >= tick):,}", color=colour, ha="center", va="center")
    axes.set(xlabel=short(time_name), ylabel="Share without the event", ylim=(0, 1.02), xticks=ticks)
    axes.set_xlim(-0.06 * last, 1.04 * last)
    axes.tick_params(labelbottom=True)
    table.set_yticks(range(len(groups)), [title.removesuffix(" risk") for title in groups])
    table.set_title("Number at risk", loc="left", fontsize=9, pad=2)
    table.set(ylim=(len(groups) - 0.5, -0.5), frame_on=False)
    table.tick_params(length=0, labelbottom=False)
    legend_above(figure, colours)
    return figure


def calibration(values: np.ndarray, survival: np.ndarray, horizon: float, time_name: str) -> Figure:
    """`survival` (repeats, samples) is the predicted chance of reaching the horizon without the event."""
    figure, axes = unit_square("Predicted share without the event", "Observed share (Kaplan-Meier)", diagonal=True)
    figure.set_size_inches(4.3, 3.9)
    predicted = survival.mean(axis=0)
    for title, members in risk_groups(-predicted, values).items():
        if (observed := survival_at(values[members], horizon)) is not None:
            across, colour = predicted[members].mean(), _RISK_COLOURS.get(title, GREY)
            axes.plot([across, across], [observed["low"], observed["high"]], color=colour)
            axes.plot(across, observed["survival"], "o", color=colour, clip_on=False)
    axes.plot(predicted, np.zeros(len(predicted)), "|", color=GREY, alpha=0.5, markersize=6)
    axes.set_title(f"At {short(time_name)} = {horizon:g}", fontsize=9)
    return figure
