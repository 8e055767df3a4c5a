"""The plot of a signature's accuracy against its size."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from knowstfm.evaluation.intervals import Interval
from knowstfm.study.answers import Metric
from knowstfm.study.figures.style import BLUE, GREY, RED, WIDE


def accuracy_by_size(
    scores: Mapping[int, Interval], chosen: int, whole: Interval, chance: float, metric: Metric, noun: str
) -> Figure:
    figure = Figure((WIDE, 2.8))
    axes = figure.subplots()
    axes.axhspan(whole.low, whole.high, color=GREY, alpha=0.15, linewidth=0)
    axes.axhline(whole.value, color=GREY, label="The whole model")
    axes.plot(list(scores), [score.value for score in scores.values()], "o-", color=BLUE, label="Signatures")
    for size, score in scores.items():
        axes.plot([size, size], [score.low, score.high], color=RED if size == chosen else BLUE, linewidth=1)
    axes.plot(chosen, scores[chosen].value, "o", color=RED, markersize=8, label="The size asked for")
    axes.axhline(chance, color=GREY, linestyle="--", linewidth=1, label="Chance")
    axes.set(xscale="log", xlabel=f"{noun.capitalize()}s in the signature", ylabel=metric.title)
    axes.set_xticks(list(scores), [str(size) for size in scores])
    axes.minorticks_off()
    if metric.is_percentage:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(loc="outside right upper")
    return figure
