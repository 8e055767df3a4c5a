"""The paper's figures 2 to 6."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.artist import setp
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from knowstfm.papers.figure import captioned
from knowstfm.papers.knowstfm.availability import advice
from knowstfm.papers.knowstfm.grid import Grid
from knowstfm.papers.knowstfm.report import captions
from knowstfm.papers.knowstfm.report.fact_tables import FactsByName
from knowstfm.papers.knowstfm.report.results import Method, Results, own_arms
from knowstfm.papers.table import NOT_RUN

LINE_INCHES = 0.13  # of a caption, for which a figure grows
EDGES = {  # drawn in this order, so that the rarer kinds lie on top
    "ancestor": ("Wikidata ancestor", "0.75"),
    "one_hop": ("Wikidata 1-hop", "tab:green"),
    "direct": ("Wikidata direct", "tab:blue"),
    "dag": ("true DAG", "tab:red"),
}


def build_figure(name: str, grid: Grid, scores: pd.DataFrame, facts: FactsByName) -> Figure:
    if name in ("figure2", "figure3"):
        figure, about, results = (_models if name == "figure2" else _panels)(grid, scores)
        used = [*captions.graphs(results), *captions.protocol(results), *captions.slots(results)]
        caption = " ".join([about, *used, *captions.gaps(results, name)])
    elif name == "figure6":
        figure, caption = _attention(grid, next(iter(facts.values())))
    else:
        figure, caption = _graphs(grid, facts, name)
    return captioned(figure, f"Figure {name.removeprefix('figure')}. {caption}".replace("`", ""), LINE_INCHES)


def _models(grid: Grid, scores: pd.DataFrame) -> tuple[Figure, str, Results]:
    """Figure 2: every arm of every model."""
    selection = grid.selections("panels")[0]
    results = Results(grid, scores, "panels", grid.config["panels"]["arms"], [selection])
    models, arms = results.models, results.arms
    figure = Figure(figsize=(max(9, 3 + 1.3 * len(models)), 4.6), layout="constrained")
    axes = figure.subplots()
    for j, arm in enumerate(arms):
        means = [results.means(Method((model,), arm, selection)) for model in models]
        places = np.arange(len(models)) + 0.8 * ((j + 0.5) / len(arms) - 0.5)
        centres, errors = [m.mean() for m in means], [m.sem() for m in means]
        marker = "os^"[j // 10 % 3]  # the ten colours repeat
        axes.errorbar(places, centres, errors, fmt=marker, color=f"C{j}", label=grid.label(arm))
    for method, style in zip(results.baselines(selection), cycle(("--", ":", "-.")), strict=False):
        label = captions.arm_name(results, method)
        axes.axhline(results.means(method).mean(), color="0.3", linestyle=style, linewidth=1, label=label)
    for i in range(1, len(models), 2):
        axes.axvspan(i - 0.5, i + 0.5, color="0.95", zorder=0)
    axes.set_xticks(range(len(models)), [textwrap.fill(grid.label(model), 13) for model in models])
    axes.set(xlim=(-0.5, max(len(models), 1) - 0.5), ylabel=captions.METRICS[results.metric])
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    errors_shown = ", with their standard errors over data sets" if len(results.datasets) > 1 else ""
    return figure, f"Means on {captions.data(results)}, selection {selection}{errors_shown}.", results


def _panels(grid: Grid, scores: pd.DataFrame) -> tuple[Figure, str, Results]:
    """Figure 3: the spread over panels, for each selection."""
    own = own_arms(grid, "panels")
    arms = ["zero_shot", "full", "lora", "random_graph", "knowstfm", *own]
    everything = Results(grid, scores, "panels", arms, grid.selections("panels"))
    models = everything.nano() or tuple(everything.models[:1])
    selections = [name for name in everything.selections if everything.planned(Method(models, "knowstfm", name))]
    results = Results(grid, scores, "panels", arms, selections or everything.selections[:1], models)
    pairs = []
    for selection in results.selections:
        ours = Method(models, "knowstfm", selection)
        pairs += [(ours, ours._replace(arm=other)) for other in ("full", "random_graph")]
        pairs += [pair for pair in results.contrasts(models, selection) if {pair[0].arm, pair[1].arm} & {*own}]
    tests = results.tests(pairs)

    figure = Figure(figsize=(max(8, 5 * len(results.selections)), 5), layout="constrained")
    every_axes = figure.subplots(1, len(results.selections), sharey=True, squeeze=False)[0]
    for selection, axes in zip(results.selections, every_axes, strict=True):
        methods = [*(Method(models, arm, selection) for arm in arms), *results.baselines(selection)]
        for i, method in enumerate(methods):
            _violin(axes, i, results.means(method))
        labels = [captions.arm_name(results, method) for method in methods]
        axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
        axes.set_xlim(-0.6, len(labels) - 0.4)
        lines = [
            f"{captions.arm_name(results, test.first)} − {captions.arm_name(results, test.second)}: "
            f"{test.result.mean:+z.3f}, p = {test.p:.2g}, n = {test.result.count}, {test.verdict}"
            for test in tests
            if test.first.selection == selection
        ]
        axes.set_title("\n".join([selection, *lines]), fontsize=9)
    every_axes[0].set_ylabel(captions.METRICS[results.metric])
    about = (
        f"{captions.row_name(results, models)}, on {captions.data(results)}. A point is a data set, a line the mean."
    )
    if tests:
        about += f" {captions.about_tests(results, 'all of them')} Differences are on the splits that both arms ran."
    return figure, about, results


def _violin(axes: Axes, place: int, scores: pd.Series) -> None:
    if scores.empty:
        axes.text(place, 0.5, NOT_RUN, transform=axes.get_xaxis_transform(), rotation=90, ha="center", va="center")
        return
    if scores.nunique() > 2:
        setp(axes.violinplot([scores], [place], showextrema=False)["bodies"], facecolor=f"C{place}")
    jitter = np.random.default_rng(0).uniform(-0.12, 0.12, len(scores))
    axes.plot(place + jitter, scores, ".", color=f"C{place}")
    axes.hlines(scores.mean(), place - 0.25, place + 0.25, color="black")


def _graphs(grid: Grid, facts: FactsByName, target: str) -> tuple[Figure, str]:
    """Figure 4: the three densest Wikidata graphs. Figure 5: Wikidata's graphs beside the true ones."""
    found = {name: fact for name, fact in facts.items() if fact}
    unlinked = [name for name in facts if "union" not in found.get(name, {}).get("edges", {})]
    if target == "figure4":
        shares = {name: fact["statistics"]["density"] for name, fact in found.items() if name not in unlinked}
        names = sorted(shares, key=shares.__getitem__, reverse=True)[:3]
        caption = f"The densest Wikidata graphs, among the {len(shares)} general tables that have one."
    else:
        names, links = list(found), " and Wikidata's links" if len(unlinked) < len(facts) else ""
        caption = f"The true DAG{links} over each network's columns, without its target."
    figure = Figure(figsize=(max(8, 4.5 * len(names)), 5 if names else 2.5), layout="constrained")
    for axes, name in zip(figure.subplots(1, max(len(names), 1), squeeze=False)[0], names or [""], strict=True):
        axes.set_axis_off()
        if name:
            _draw_graph(axes, name, found[name]["columns"], found[name]["edges"])
        else:
            axes.text(0.5, 0.5, NOT_RUN, ha="center", fontsize=14)
    drawn = [EDGES[source] for source in EDGES if any(source in found[name]["edges"] for name in names)]
    if drawn:
        handles = [Line2D([], [], color=colour, label=label) for label, colour in drawn]
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)
    if unlinked:
        absent = [name for name in facts if name not in found]
        caption += f" Wikidata was not run for {', '.join(unlinked)}. {advice(grid, target, absent, [], ['union'])}"
    return figure, caption


def _draw_graph(axes: Axes, title: str, columns: Sequence[str], edges: dict[str, list]) -> None:
    graph = nx.empty_graph(columns)
    places = nx.circular_layout(graph)  # force layouts pile up the nodes of a nearly complete graph
    for source, (_, colour) in EDGES.items():
        width = 1.0 if source == "dag" else 2.5
        nx.draw_networkx_edges(graph, places, list(map(tuple, edges.get(source, []))), width, colour, ax=axes)
    nx.draw_networkx_labels(graph, places, font_size=8, bbox={"boxstyle": "round", "fc": "white"}, ax=axes)
    axes.set(title=title, xlim=(-1.35, 1.35), ylim=(-1.15, 1.15))


def _attention(grid: Grid, fact: dict[str, Any] | None) -> tuple[Figure, str]:
    """Figure 6: attention between columns after KnowsTFM's tuning."""
    chosen = grid.config["attention"]
    subject = f"{grid.label(chosen['model'])}, on {chosen['dataset']} ({grid.config['panels']['label']})"
    if fact is None:
        figure = Figure(figsize=(8, 2.5), layout="constrained")
        figure.text(0.5, 0.6, NOT_RUN, ha="center", fontsize=14)
        return figure, f"Attention of {subject}. {advice(grid, 'figure6', [chosen['dataset']], [], [])}"
    maps = {f"block {i}: {slot}": weights for i, (slot, weights) in enumerate(fact["maps"])}
    figure = Figure(figsize=(3.4 * (len(maps) + 1), 4.3), layout="constrained")
    first, *others = figure.subplots(1, len(maps) + 1, sharey=True)
    first.imshow(fact["graph"], cmap="Greys", vmin=0, vmax=1)
    first.set(title="linked in the graph", ylabel="column that attends")
    for axes, (title, weights) in zip(others, maps.items(), strict=True):
        figure.colorbar(axes.imshow(weights, norm=PowerNorm(0.5, vmin=0)), ax=axes, shrink=0.6)
        axes.set(title=title, xlabel="column attended to")
    about = f"The graph is {grid.config['panels']['graph_label']}. {fact['tuning']}"
    return figure, f"Attention between columns, averaged over rows and heads: {subject}. {about}"
