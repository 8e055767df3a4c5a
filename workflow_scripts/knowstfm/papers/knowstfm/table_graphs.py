"""A general table's LLM-direct graph (appendix D.3), and what Table 31 and Figures 4 and 5 show of its graphs."""

from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from knowstfm.data.sheets import Sheet
from knowstfm.graphs import gemini
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.records import one_line, read_link_file, today, write_link_file
from knowstfm.graphs.settings import LinkSettings, has_key
from knowstfm.graphs.wikidata.linking import POLICIES, Links, link_columns
from knowstfm.papers.knowstfm.grid import WIKIDATA

MIN_STRENGTH = 0.5


def llm_direct_graph(sheet: Sheet, path: str | PathLike[str], settings: LinkSettings | None = None) -> nx.Graph:
    """The graph kept at `path`, which Gemini writes first if it is missing. `graph.graph["model"]` names its author."""
    path, settings = Path(path), settings or LinkSettings()
    if not path.exists():
        _propose(sheet, path, settings)
    record = read_link_file(path)
    graph = nx.Graph(model=str(record.get("model", "unknown")))
    graph.add_nodes_from(sheet.columns)
    for number, edge in enumerate(record.get("edges") or [], 1):
        ends = [str(edge.get(end)) for end in ("from", "to")] if isinstance(edge, dict) else []
        if not ends or not set(ends) <= set(sheet.columns) or not isinstance(edge.get("strength", 1), int | float):
            raise ValueError(f"Edge {number} of {path} is {edge}. Write {{from: COLUMN, to: COLUMN, strength: 0.8}}.")
        if edge.get("strength", 1) >= MIN_STRENGTH and ends[0] != ends[1]:
            graph.add_edge(*ends)
    return graph


def _propose(sheet: Sheet, path: Path, settings: LinkSettings) -> None:
    if not (settings.paid_calls and has_key()):
        raise FileNotFoundError(
            f"There is no LLM-direct graph of {sheet.name} at {path}. "
            "Set GEMINI_API_KEY and allow paid calls (one), or write the file as docs/wikidata.md shows."
        )
    content, model = gemini.ask(*gemini.edges_prompt(sheet), settings)
    edges = [one_line(**edge) for edge in content["edges"] if {edge["from"], edge["to"]} <= set(sheet.columns)]
    record = {"dataset": sheet.name, "model": model, "date": today(), "notes": content["notes"]}
    write_link_file(record | {"edges_to_unknown_columns": len(content["edges"]) - len(edges), "edges": edges}, path)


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
