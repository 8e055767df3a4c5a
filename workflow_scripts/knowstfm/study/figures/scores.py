"""Plots of scores and their intervals."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from knowstfm.study.answers import Metric, standing
from knowstfm.study.batches import BatchScore
from knowstfm.study.figures.style import BLUE, GREY, WIDE, short
from knowstfm.study.scoring import Row


def comparison(rows: Sequence[Row], metric: Metric, chance: float) -> Figure:
    """Each row's score, and the lead of the first row over it."""
    figure = Figure((WIDE, 0.9 + 0.32 * len(rows)))
    scores, leads = figure.subplots(1, 2, sharey=True)
    for place, row in enumerate(rows):
        for axes, interval in [(scores, row.score), (leads, row.lead)]:
            if interval is not None:
                colour = GREY if place else BLUE
                axes.plot([interval.low, interval.high], [place, place], color=colour, linewidth=2)
                axes.plot(interval.value, place, "o", color=colour)
        if row.lead is not None:
            leads.annotate(standing(row.lead), (1.02, place), xycoords=leads.get_yaxis_transform(), va="center")
        scores.plot(row.draws, [place] * len(row.draws), "|", color="black", markersize=9)
    scores.set_yticks(range(len(rows)), [row.title for row in rows])
    scores.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"{metric.title} (dashed: chance)")
    leads.update_datalim([(-0.04, 0), (0.04, 0)])  # keeps the ticks at whole points
    leads.set_xlabel(f"Lead of the first row{metric.unit and f', in{metric.unit}'}")
    for axes, neutral, symbol in [(scores, chance, "%"), (leads, 0, "")]:
        axes.axvline(neutral, color=GREY, linestyle="--", linewidth=1)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        if metric.is_percentage:
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0, symbol))
    return figure


def batch_scores(batches: Sequence[BatchScore], metric: Metric) -> Figure:
    """The last of them stands for all together."""
    figure = Figure((WIDE, 0.7 + 0.28 * len(batches)))
    axes = figure.subplots()
    for place, batch in enumerate(batches):
        if batch.score is not None and batch.chance is not None:
            colour = BLUE if batch is batches[-1] else GREY
            axes.plot([batch.score.low, batch.score.high], [place, place], color=colour, linewidth=2)
            axes.plot(batch.score.value, place, "o", color=colour)
            axes.plot(batch.chance, place, "|", color="black", markersize=14)
    axes.set_yticks(range(len(batches)), [f"{short(batch.name)} ({batch.samples:,})" for batch in batches])
    axes.set(ylim=(len(batches) - 0.5, -0.5), xlabel=metric.title)
    if metric.is_percentage:
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    return figure


def permutation(permuted: np.ndarray, real: float, metric: Metric) -> Figure:
    figure = Figure((WIDE, 1.9))
    axes = figure.subplots()
    lowest = min(0, permuted.min(), real)  # R² can be negative
    axes.hist(permuted, 51, range=(lowest - 0.01, 1.01), histtype="stepfilled", color=GREY, label="Shuffled outcomes")
    axes.axvline(real, color=BLUE, linewidth=2, label="Real outcomes")
    axes.set(xlabel=metric.title, ylabel="Runs")
    if metric.is_percentage:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.legend(loc="outside right upper")
    return figure
