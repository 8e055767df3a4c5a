"""What Table 31 and Figures 4 and 5 show of a table's graphs."""

from typing import Any

import networkx as nx

from knowstfm.data.sheets import Sheet
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.linking import link_columns
from knowstfm.graphs.wikidata.links import POLICIES, Links
from knowstfm.papers.knowstfm.grid import WIKIDATA
from knowstfm.papers.knowstfm.llm_graph import llm_direct_graph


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


def mapping_statistics(links: Links | None, llm_graph: nx.Graph | None) -> dict[str, float]:
    """Shares run from 0 to 1. The figures of a graph that is None are left out.

    `direct`, `one_hop` and `ancestor` are raw counts, as in the paper: a pair counts once per property or shared item.
    """
    row: dict[str, float] = {}
    if links is not None:
        union = links.graph()
        row |= {"columns": len(union), "coverage": sum(map(bool, links.qids.values())) / len(union)}
        for policy in POLICIES:  # a user's own edge may name no property or item
            row[policy] = sum(len(via[policy]) or 1 for *_, via in union.edges(data="via") if policy in via)
        row["density"] = nx.density(union)
    if llm_graph is not None:
        row |= {"columns": len(llm_graph), "llm_edges": llm_graph.size(), "llm_density": nx.density(llm_graph)}
    if links is not None and llm_graph is not None:
        shared = sum(llm_graph.has_edge(*edge) for edge in union.edges)
        row["jaccard"] = shared / max(union.size() + llm_graph.size() - shared, 1)
    return row
