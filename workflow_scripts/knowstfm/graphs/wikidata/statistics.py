"""A row of the paper's Table 31."""

import networkx as nx

from knowstfm.graphs.wikidata.links import POLICIES, Links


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
