"""A table's QID file: which item each column stands for, and the edges that Wikidata gave for those items."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx

from knowstfm.data.sheets import Sheet
from knowstfm.graphs.records import one_line, today
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.search import QID
from knowstfm.graphs.wikidata.sparql import Edge

POLICIES = ("direct", "one_hop", "ancestor")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Links:
    qids: Mapping[str, str | None]  # per column; None is unlinked
    edges: Sequence[Edge]

    def graph(self, policy: str = "union") -> nx.Graph:
        """The graph over the columns. An edge's `via` maps each policy that gives it to its properties or shared items.

        Two columns with one QID are not linked to each other.
        """
        if policy not in (*POLICIES, "union"):
            raise ValueError(f"policy={policy!r} is unknown. Choose {', '.join(POLICIES)} or union.")
        columns = defaultdict(list)
        for column, qid in self.qids.items():
            columns[qid].append(column)
        graph = nx.Graph()
        graph.add_nodes_from(self.qids)
        for edge in self.edges:
            if policy in (edge.policy, "union") and edge.a != edge.b:
                for a, b in product(columns[edge.a], columns[edge.b]):
                    graph.add_edge(a, b)
                    graph[a][b].setdefault("via", {})[edge.policy] = edge.via
        return graph


def stored_qids(record: Mapping[str, Any], sheet: Sheet, path: Path) -> dict[str, str | None]:
    """Each column's QID. An entry is a mapping with `qid`, or just the QID or its address; an empty one abstains."""
    if not isinstance(record.get("columns"), dict):
        raise ValueError(f"{path} has no 'columns:' section. Under it, write a line for each column, as in 'Na: Q42'.")
    entries = {str(column): entry for column, entry in record["columns"].items()}
    unlisted = [column for column in sheet.columns if column not in entries]
    if unlisted and (unknown := [column for column in entries if column not in sheet.columns]):
        raise ValueError(
            f"{path} lists {unknown[:5]}, which {sheet.name} lacks, and not {unlisted[:5]}. Correct the names."
        )
    if unlisted:
        log.warning("%s does not list %s, which stay unlinked.", path, ", ".join(unlisted))
    qids = {}
    for column in sheet.columns:
        entry = entries.get(column)
        written = entry.get("qid", "no 'qid' key") if isinstance(entry, dict) else entry
        qid = str(written or "").strip().rpartition("/")[2].upper()
        if written and not QID.fullmatch(qid):
            raise ValueError(f"{path} has {written!r} for {column!r}. Write a QID such as Q42, or nothing.")
        qids[column] = qid or None
    return qids


def stored_edges(record: Mapping[str, Any], items: set[str], depth: int, path: Path) -> list[Edge] | None:
    """The edges, or None if they were found for other items or another depth. With no `items`, they are a user's."""
    if (section := record.get("edges")) is None:
        return None
    try:
        if not items <= set(section.get("items", items)) or section.get("ancestor_depth", depth) != depth:
            return None
        edges = [Edge(row["a"], row["b"], row["policy"], tuple(row.get("via", ()))) for row in section["found"] or ()]
        if all(edge.policy in POLICIES and QID.fullmatch(edge.a) and QID.fullmatch(edge.b) for edge in edges):
            return edges
    except (AttributeError, KeyError, TypeError):
        pass
    raise ValueError(
        f"The edges in {path} are malformed. Under 'edges:' and 'found:', each reads "
        f"'- {{a: Q1, b: Q2, policy: {' or '.join(POLICIES)}}}'. Delete the section to have them looked up."
    )


def edges_section(items: set[str], edges: Sequence[Edge], settings: LinkSettings) -> dict[str, Any]:
    return {
        "endpoint": settings.sparql_url,
        "date": today(),
        "ancestor_depth": settings.ancestor_depth,
        "items": sorted(items),
        "found": [one_line(a=edge.a, b=edge.b, policy=edge.policy, via=list(edge.via)) for edge in edges],
    }
