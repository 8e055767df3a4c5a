"""Plots of the features that a model relied on."""

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from knowstfm.study.figures.style import GREY, PALE, WIDE, colours_of, legend_above, legend_keys, short


def heat_map(values: pd.DataFrame, bands: pd.Series, ordering: str) -> Figure:
    """`bands` has a category for each sample's position, in the order that the samples are to be drawn in."""
    standardised = ((values - values.mean()) / values.std()).to_numpy()[bands.index].T
    colours = colours_of(bands.cat.categories)
    figure = Figure((WIDE, 0.9 + 0.16 * len(standardised)))
    band, axes = figure.subplots(2, sharex=True, height_ratios=[1, len(standardised)])
    cells: dict = {"aspect": "auto", "interpolation": "none"}
    band.imshow([[to_rgb(colours[name]) for name in bands]], **cells)
    band.set_axis_off()
    image = axes.imshow(standardised, "RdBu_r", vmin=-2.5, vmax=2.5, **cells)
    axes.set_yticks(range(len(standardised)), map(short, values.columns), fontsize=8)
    axes.set(xticks=[], xlabel=f"Samples, by {short(ordering)}", facecolor=GREY)  # grey shows through missing values
    figure.colorbar(image, ax=[band, axes], shrink=0.5, label="z-score")
    legend_above(figure, colours)
    return figure


def network(graph: nx.Graph, directions: list[str]) -> Figure:
    """Linked features on a circle, with each community together: labels never collide there."""
    order = [name for members in nx.community.greedy_modularity_communities(graph) for name in sorted(members)]
    order = [name for name in order if graph.degree[name]]
    angles = dict(zip(order, np.linspace(0, 2 * np.pi, len(order), endpoint=False), strict=True))
    place = {name: (np.cos(angle), np.sin(angle)) for name, angle in angles.items()}
    colours = colours_of(directions)
    figure = Figure((WIDE, 5))
    axes = figure.subplots()
    for are_direct, colour, width in [(False, PALE, 0.6), (True, "#30363d", 1.1)]:
        ends = [
            (place[a], place[b]) for a, b, kinds in graph.edges(data="relations") if ("direct" in kinds) == are_direct
        ]
        axes.add_collection(LineCollection(ends, colors=colour, linewidths=width))
    nodes = pd.DataFrame([graph.nodes[name] for name in place])
    shades = [colours.get(direction, GREY) for direction in nodes["direction"]]
    across, up = np.transpose(list(place.values()))
    axes.scatter(across, up, 25 + 90 * nodes["stability"], shades, zorder=3)
    for name, (x, y) in place.items():
        turn, side = np.degrees(angles[name]) + 180 * (x < 0), "right" if x < 0 else "left"
        axes.text(1.08 * x, 1.08 * y, short(name), rotation=turn, rotation_mode="anchor", ha=side, va="center", size=8)
    axes.set(xlim=(-1.45, 1.45), ylim=(-1.45, 1.45), aspect="equal")
    axes.set_axis_off()
    other = {"other": GREY} if GREY in shades else {}
    figure.legend(*legend_keys(colours | other), loc="center right")
    return figure
