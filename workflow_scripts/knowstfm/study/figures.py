"""The report's plots. Curves pool the out-of-fold predictions of all repeats."""

from collections.abc import Iterator
from itertools import cycle

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from knowstfm.cohort.cohort import Cohort
from knowstfm.study.design import MODEL, SHUFFLED
from knowstfm.study.verdict import Verdict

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
_COLOURS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#332288",
    "#882255",
    "#999933",
    "#000000",
]
_GREY = "#7a828a"
_SQUARE = (3.4, 3.1)


def comparison(verdict: Verdict) -> Figure:
    rows = verdict.rows
    figure = Figure((9, 0.9 + 0.32 * len(rows)))
    scores, leads = figure.subplots(1, 2, sharey=True)
    for place, (arm, row) in enumerate(rows.items()):
        for axes, interval in [(scores, row.accuracy), (leads, row.lead)]:
            if interval is not None:
                colour = _COLOURS[0] if arm == MODEL else _GREY
                axes.plot([interval.low, interval.high], [place, place], color=colour, linewidth=2)
                axes.plot(interval.value, place, "o", color=colour)
        if row.lead is not None:
            leads.annotate(row.lead.outcome, (1.02, place), xycoords=leads.get_yaxis_transform(), va="center")
        if arm == SHUFFLED:
            scores.plot(verdict.maps, [place] * len(verdict.maps), "|", color="black", markersize=9)
    scores.set_yticks(range(len(rows)), [row.title for row in rows.values()])
    scores.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Balanced accuracy (dashed: chance)")
    leads.update_datalim([(-0.04, 0), (0.04, 0)])  # keeps the ticks at whole points
    leads.set_xlabel(f"{rows[MODEL].title} minus this row, in points")
    for axes, neutral, symbol in [(scores, verdict.chance, "%"), (leads, 0, "")]:
        axes.axvline(neutral, color=_GREY, linestyle="--", linewidth=1)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0, symbol))
        axes.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    return figure


def roc(probabilities: np.ndarray, cohort: Cohort) -> Figure:
    figure, axes = _unit_square("False positive rate", "True positive rate", diagonal=True)
    for colour, inside, scores in _each_class(probabilities, cohort):
        axes.plot(*roc_curve(inside, scores)[:2], color=colour)
    _class_legend(figure, cohort)
    return figure


def precision_recall(probabilities: np.ndarray, cohort: Cohort) -> Figure:
    figure, axes = _unit_square("Recall", "Precision", diagonal=False)
    for colour, inside, scores in _each_class(probabilities, cohort):
        precision, recall, _ = precision_recall_curve(inside, scores)
        axes.step(recall, precision, color=colour, where="post")
        axes.axhline(inside.mean(), color=colour, linestyle="--", linewidth=0.8)
    _class_legend(figure, cohort)
    return figure


def calibration(probabilities: np.ndarray, cohort: Cohort) -> Figure:
    figure, axes = _unit_square("Predicted probability", "Observed share", diagonal=True)
    weights = np.tile(cohort.target.weights(cohort.codes), len(probabilities))
    for colour, inside, scores in _each_class(probabilities, cohort):
        bins = np.minimum(scores * 5, 4).astype(int)
        mass, predicted, observed = (np.bincount(bins, weights * values) for values in (1, scores, inside))
        line = predicted[mass > 0] / mass[mass > 0], observed[mass > 0] / mass[mass > 0]
        axes.plot(*line, color=colour, linewidth=1)
        axes.scatter(*line, 8 + 150 * mass[mass > 0] / mass.sum(), color=colour, clip_on=False)
    _class_legend(figure, cohort)
    return figure


def confusion(probabilities: np.ndarray, cohort: Cohort) -> Figure:
    repeats, names = len(probabilities), list(map(_short, cohort.classes))
    counts = confusion_matrix(np.tile(cohort.codes, repeats), probabilities.argmax(axis=-1).ravel()) / repeats
    shares = counts / counts.sum(axis=1, keepdims=True)
    growth = max(1, len(names) / 6)
    figure = Figure((growth * _SQUARE[0], growth * _SQUARE[1]))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (true, predicted), count in np.ndenumerate(counts):
        colour = "white" if shares[true, predicted] > 0.6 else "black"
        axes.text(predicted + 0.5, true + 0.5, f"{round(count, 1):g}", color=colour, ha="center", va="center")
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=0 if len("".join(names)) < 28 else 90)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(len(names), 0))
    return figure


def permutation(verdict: Verdict) -> Figure:
    figure = Figure((9, 1.9))
    axes = figure.subplots()
    axes.hist(verdict.permuted, 51, range=(-0.01, 1.01), color=_GREY, label="Permuted labels")
    axes.axvline(verdict.first_repeat, color=_COLOURS[0], linewidth=2, label="Real labels")
    axes.set(xlabel="Balanced accuracy of one repeat", ylabel="Runs")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.legend(loc="outside right upper")
    return figure


def heat_map(values: pd.DataFrame, cohort: Cohort) -> Figure:
    order = np.argsort(cohort.codes, kind="stable")
    standardised = ((values - values.mean()) / values.std()).to_numpy()[order].T
    figure = Figure((9, 0.9 + 0.16 * len(standardised)))
    band, axes = figure.subplots(2, sharex=True, height_ratios=[1, len(standardised)])
    cells: dict = {"aspect": "auto", "interpolation": "none"}
    band.imshow(cohort.codes[None, order], ListedColormap([*_class_colours(cohort).values()]), **cells)
    band.set_axis_off()
    image = axes.imshow(standardised, "RdBu_r", vmin=-2.5, vmax=2.5, **cells)
    axes.set_yticks(range(len(standardised)), map(_short, values.columns), fontsize=8)
    axes.set(xticks=[], xlabel="Samples, by class", facecolor=_GREY)  # grey shows through missing values
    figure.colorbar(image, ax=[band, axes], shrink=0.5, label="z-score")
    _class_legend(figure, cohort)
    return figure


def network(graph: nx.Graph, cohort: Cohort) -> Figure:
    """Linked features on a circle, with each community together: labels never collide there."""
    order = [name for members in nx.community.greedy_modularity_communities(graph) for name in sorted(members)]
    order = [name for name in order if graph.degree[name]]
    angles = dict(zip(order, np.linspace(0, 2 * np.pi, len(order), endpoint=False), strict=True))
    place = {name: (np.cos(angle), np.sin(angle)) for name, angle in angles.items()}
    colours = {f"higher in {name}": colour for name, colour in _class_colours(cohort).items()}
    figure = Figure((9, 5))
    axes = figure.subplots()
    for first, second, relations in graph.edges(data="relations"):
        colour, width = ("#30363d", 1.1) if "direct" in relations else ("#c3c9cf", 0.6)
        axes.plot(*zip(place[first], place[second], strict=True), color=colour, linewidth=width, zorder=width)
    for name, (x, y) in place.items():
        node = graph.nodes[name]
        axes.scatter(x, y, 25 + 90 * node["stability"], color=colours.get(node["direction"], _GREY), zorder=3)
        turn, side = np.degrees(angles[name]) + 180 * (x < 0), "right" if x < 0 else "left"
        axes.text(1.08 * x, 1.08 * y, _short(name), rotation=turn, rotation_mode="anchor", ha=side, va="center", size=8)
    axes.set(xlim=(-1.45, 1.45), ylim=(-1.45, 1.45), aspect="equal")
    axes.set_axis_off()
    other = {"other": _GREY} if any(graph.nodes[name]["direction"] not in colours for name in place) else {}
    figure.legend(*_keys(colours | other), loc="center right")
    return figure


def _unit_square(across: str, up: str, diagonal: bool) -> tuple[Figure, Axes]:
    figure = Figure(_SQUARE)
    axes = figure.subplots()
    axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    if diagonal:
        axes.plot([0, 1], [0, 1], color=_GREY, linestyle="--", linewidth=0.8)
    return figure, axes


def _each_class(probabilities: np.ndarray, cohort: Cohort) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for code, colour in enumerate(_class_colours(cohort).values()):
        yield colour, np.tile(cohort.codes == code, len(probabilities)), probabilities[..., code].ravel()


def _class_legend(figure: Figure, cohort: Cohort) -> None:
    """Above the plot, with as many names in a line as fit."""
    longest = max(len(_short(name)) for name in cohort.classes)
    per_line = max(1, int(14 * figure.get_figwidth() / (longest + 8)))
    figure.legend(*_keys(_class_colours(cohort)), loc="outside upper center", ncols=per_line, handletextpad=0)


def _keys(colours: dict[str, str]) -> tuple[list[Line2D], list[str]]:
    marks = [Line2D([], [], color=colour, marker="s", linestyle="") for colour in colours.values()]
    return marks, [f" {_short(name)}" for name in colours]  # the space: a legend hides names that start with "_"


def _class_colours(cohort: Cohort) -> dict[str, str]:
    return dict(zip(cohort.classes, cycle(_COLOURS), strict=False))


def _short(name: str) -> str:
    return name if len(name) <= 32 else f"{name[:31]}…"
