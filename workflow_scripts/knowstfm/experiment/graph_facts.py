"""What Table 31 and Figures 4 and 5 show of a table's graphs."""

from typing import Any

import networkx as nx

from knowstfm.data.sheets import Sheet
from knowstfm.experiment.grid import WIKIDATA
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.llm_direct import llm_direct_graph
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.linking import link_columns
from knowstfm.graphs.wikidata.statistics import mapping_statistics


def graph_facts(
    sheet: Sheet, settings: LinkSettings, qids: str | None = None, llm: str | None = None, dag: str | None = None
) -> dict[str, Any]:
    """From the files that are at hand: a complete QID file, an LLM-direct graph, and the index of a true DAG."""
    columns = list(sheet.columns)
    links = link_columns(sheet, qids, settings) if qids else None
    graphs = {policy: links.graph(policy) for policy in WIKIDATA} if links else {}
    if llm:
        graphs["llm"] = llm_direct_graph(sheet, llm)
    if dag:
        graphs["dag"] = nx.from_scipy_sparse_array(GraphIndex.load(dag).project(columns))
        graphs["dag"] = nx.relabel_nodes(graphs["dag"], dict(enumerate(columns)))
    return {
        "columns": columns,
        "edges": {source: sorted(map(sorted, graph.edges)) for source, graph in graphs.items()},
        "statistics": mapping_statistics(links, graphs.get("llm")),
        "llm_author": graphs["llm"].graph["model"] if llm else None,
    }
