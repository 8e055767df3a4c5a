"""The LLM-direct graph: edges that a language model proposes with no knowledge graph behind it (appendix D.3)."""

from os import PathLike
from pathlib import Path

import networkx as nx

from knowstfm.data.sheets import Sheet
from knowstfm.graphs import gemini
from knowstfm.graphs.prompts import edges_prompt
from knowstfm.graphs.records import one_line, read_record, today, write_record
from knowstfm.graphs.settings import LinkSettings

MIN_STRENGTH = 0.5


def llm_direct_graph(sheet: Sheet, path: str | PathLike[str], settings: LinkSettings | None = None) -> nx.Graph:
    """The graph kept at `path`, which Gemini writes first if it is missing. `graph.graph["model"]` names its author."""
    path, settings = Path(path), settings or LinkSettings()
    if not path.exists():
        _propose(sheet, path, settings)
    record = read_record(path)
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
    if not (settings.paid_calls and gemini.has_key()):
        raise FileNotFoundError(
            f"There is no LLM-direct graph of {sheet.name} at {path}. "
            "Set GEMINI_API_KEY and allow paid calls (one), or write the file as docs/wikidata.md shows."
        )
    content, model = gemini.ask(*edges_prompt(sheet), settings)
    edges = [one_line(**edge) for edge in content["edges"] if {edge["from"], edge["to"]} <= set(sheet.columns)]
    record = {"dataset": sheet.name, "model": model, "date": today(), "notes": content["notes"]}
    write_record(record | {"edges_to_unknown_columns": len(content["edges"]) - len(edges), "edges": edges}, path)
