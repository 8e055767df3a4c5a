"""The four structural fingerprints of a graph family."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from knowstfm.priors.causal.samplers import FAMILIES, draw_integer, sample_graph

FINGERPRINTS = {
    "asymmetry": "top out-degree − top in-degree",
    "hub": "largest hub (degree)",
    "modularity": "community modularity",
    "depth": "causal depth (longest path)",
}
GRAPHS = 200


def fingerprint(edges: np.ndarray) -> dict[str, float]:
    """Of an acyclic graph."""
    children, parents = edges.sum(1), edges.sum(0)
    graph = nx.from_numpy_array(edges, create_using=nx.DiGraph, edge_attr=None)
    skeleton = graph.to_undirected()
    return {
        "asymmetry": children.max() - parents.max(),
        "hub": (children + parents).max(),
        "modularity": nx.community.modularity(skeleton, nx.community.louvain_communities(skeleton, seed=0)),
        "depth": nx.dag_longest_path_length(graph),
    }


def fingerprints(
    tuned: Sequence[Mapping[str, Any]], nodes: tuple[int, int], node_columns: tuple[int, int]
) -> pd.DataFrame:
    """Graphs as the final models saw them: `tuned` has each fold's settings by family, and the folds take turns."""
    rng, rows = np.random.default_rng(0), []
    for family in tuned[0]:
        for index in range(GRAPHS):
            sampler = FAMILIES[family](**tuned[index % len(tuned)][family])
            graph = sample_graph(sampler, rng, draw_integer(rng, nodes), node_columns)
            rows.append({"family": family} | fingerprint(graph.edges))
    return pd.DataFrame(rows)
