"""The study's three figures."""

import textwrap

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knowstfm.papers.figure import captioned
from knowstfm.papers.graph_priors.facts import FINGERPRINTS, PriorStudyFacts
from knowstfm.papers.graph_priors.plan import families_of, title
from knowstfm.papers.graph_priors.table import describe
from knowstfm.priors.causal.samplers import FAMILIES, CausalGraph, sample_graph

COLOURS = {family: f"C{number}" for number, family in enumerate(FAMILIES)}
# Sparse enough to follow by eye.
PICTURED: dict[str, dict] = {
    "erdos_renyi": {"edge_probability": (0.16, 0.16)},
    "ba_hierarchical": {"links": (2, 2)},
    "ba_random": {"links": (2, 2)},
    "stochastic_block": {"blocks": (3, 3), "inside_probability": (0.7, 0.7), "between_probability": (0.03, 0.03)},
    "feedback": {"edge_probability": (0.16, 0.16), "loops": (3, 3)},
}
PICTURED_NODES = 18


def plot_differences(facts: PriorStudyFacts) -> Figure:
    scores = facts.scores.pivot(index="dataset", columns=["prior", "seed"], values="roc_auc").loc[facts.compared]
    spreads = facts.tasks.pivot(index="dataset", columns="prior", values="bootstrap_sd")
    differences = {prior: scores[prior] - scores[facts.baseline] for prior in facts.study["priors"][1:]}
    order = sum(each.mean(axis=1) for each in differences.values()).sort_values().index  # type: ignore[union-attr]
    places = np.arange(len(order))

    figure = Figure(figsize=(4 + 1.7 * len(differences), 2.6 + 0.2 * len(order)), layout="constrained")
    panels = figure.subplots(1, len(differences), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (prior, by_seed) in zip(panels, differences.items(), strict=True):
        mean = by_seed.loc[order].mean(axis=1)
        colours = np.where(mean > 0, "tab:blue", "tab:orange")
        axes.barh(places, mean, xerr=spreads.loc[order, prior], color=colours, alpha=0.6, error_kw={"linewidth": 0.8})
        axes.plot(by_seed.loc[order], places, ".", color="0.35", markersize=2.5)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_title(f"{textwrap.fill(title(prior), 18)}\nmean {mean.mean():+.3f}", fontsize=9)
        axes.set_xlabel("Δ ROC AUC", fontsize=8)
        axes.tick_params(labelsize=8)
    panels[0].set(yticks=places, yticklabels=order, ylim=(-0.7, len(order) - 0.3))
    caption = (
        f"Each prior minus {title(facts.baseline)}, on the {len(order)} tasks with enough rows of every class. "
        "Bars are means over pretraining seeds and dots single seeds. "
        "Whiskers are ±1 SD of a paired bootstrap over a task's rows, which leaves seed noise out."
    )
    return captioned(figure, f"{caption} {describe(facts)}")


def plot_structure(facts: PriorStudyFacts) -> Figure:
    families = dict(iter(facts.structure.groupby("family", sort=False)))
    figure = Figure(figsize=(12, 1.4 + 0.42 * len(families)), layout="constrained")
    for axes, (name, label) in zip(figure.subplots(1, 4, sharey=True), FINGERPRINTS.items(), strict=True):
        values = [graphs[name] for graphs in families.values()]
        violins = axes.violinplot(values, orientation="horizontal", showextrema=False, widths=0.85, bw_method=0.4)
        for body, family in zip(violins["bodies"], families, strict=True):
            body.set(facecolor=COLOURS[family], alpha=0.6)
        axes.plot([each.mean() for each in values], range(1, len(values) + 1), "k|", markersize=10)
        axes.set_yticks(range(1, len(values) + 1), map(title, families))
        axes.set(xlabel=label, ylim=(len(values) + 0.6, 0.4))
    low, high = facts.study["shape"]["nodes"]
    count = len(facts.structure) // len(families)
    return captioned(
        figure, f"{count} graphs of {low}–{high} nodes per family, at the searched settings. Ticks are means."
    )


def plot_gallery(facts: PriorStudyFacts) -> Figure:
    entries = facts.study["entries"]
    families = families_of(*entries.values())
    mixtures = {name: entry for name, entry in entries.items() if len(families_of(entry)) > 1}
    figure = Figure(figsize=(max(2.8 * len(families), 8), 6.2 if mixtures else 4), layout="constrained")
    parts = figure.subfigures(1 + bool(mixtures), squeeze=False, height_ratios=[3, 2] if mixtures else [1])[:, 0]
    for axes, family in zip(parts[0].subplots(1, len(families), squeeze=False)[0], families, strict=True):
        _draw_graph(axes, _connected_graph(family), COLOURS[family])
        axes.set_title(title(family), color=COLOURS[family], fontsize=10)
    if mixtures:
        panels = parts[1].subplots(1, len(mixtures), sharey=True, squeeze=False)[0]
        for axes, (name, entry) in zip(panels, mixtures.items(), strict=True):
            ends = [entry["weights"], entry.get("final_weights", entry["weights"])]
            shares = [[weights.get(family, 0) / sum(weights.values()) for weights in ends] for family in families]
            axes.stackplot([0, 1], shares, colors=[COLOURS[family] for family in families], alpha=0.7)
            axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="progress of pretraining")
            axes.set_title(title(name), fontsize=10)
        panels[0].set_ylabel("share of batches")
    caption = (
        f"A connected graph of {PICTURED_NODES} nodes from each family, at sparse settings. A node's area grows with "
        "its children. The target is black, a node with no visible column is hollow, and a red arrow closes a loop."
    )
    return captioned(figure, caption)


def _connected_graph(family: str) -> CausalGraph:
    """Loose pieces would take most of the picture."""
    sampler, rng = FAMILIES[family](**PICTURED[family]), np.random.default_rng(1)
    while True:
        graph = sample_graph(sampler, rng, PICTURED_NODES, (1, 3))
        if nx.is_connected(nx.from_numpy_array(graph.edges)):
            return graph


def _draw_graph(axes: Axes, graph: CausalGraph, colour: str) -> None:
    network = nx.from_numpy_array(graph.edges, create_using=nx.DiGraph, edge_attr=None)
    places = nx.kamada_kawai_layout(network.to_undirected())
    seen = set(graph.owner[graph.visible])
    fills = ["black" if node == graph.target else colour if node in seen else "white" for node in network]
    sizes = 35 + 40 * graph.edges.sum(1)
    common = {"ax": axes, "node_size": sizes}
    nx.draw(network, places, node_color=fills, edgecolors=colour, edge_color="0.55", width=0.7, arrowsize=8, **common)
    loops = [tuple(edge) for edge in np.argwhere(graph.feedback)]
    nx.draw_networkx_edges(network, places, loops, edge_color="red", connectionstyle="arc3,rad=0.4", **common)
