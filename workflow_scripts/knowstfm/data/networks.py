"""Tables drawn from Bayesian networks, whose true graph is known (the paper's third question)."""

from os import PathLike

import networkx as nx
import pandas as pd

from knowstfm.data.prepared import labelled
from knowstfm.data.sheets import Sheet
from knowstfm.io.inputs import input_file


def sample_network(sheet: Sheet, path: str | PathLike[str], seed: int = 0) -> tuple[pd.DataFrame, nx.DiGraph]:
    """A prepared data set of `sheet.rows` draws from a BIF file, and the true arcs between its features.

    The target is no column of the graph, so its arcs are left out.
    """
    from pgmpy.readwrite import BIFReader
    from pgmpy.sampling import BayesianModelSampling

    network = BIFReader(string="".join(input_file(path).lines())).get_model()
    if missing := [name for name in (*sheet.columns, sheet.target) if name not in network]:
        raise ValueError(f"The network in {path} lacks the variables {missing} of {sheet.name}. Give its BIF file.")
    rows = BayesianModelSampling(network).forward_sample(size=sheet.rows, seed=seed, show_progress=False, n_jobs=1)
    arcs = nx.DiGraph()
    arcs.add_nodes_from(sheet.columns)
    arcs.add_edges_from((a, b) for a, b in network.edges if a in sheet.columns and b in sheet.columns)
    return labelled(rows[list(sheet.columns)].astype(str), rows[sheet.target]), arcs
