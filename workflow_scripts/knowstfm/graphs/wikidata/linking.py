"""A table's QID file, which holds each column's item and the edges between them, and the stages that fill its gaps."""

import hashlib
import json
import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
from tqdm import tqdm

from knowstfm.data.locations import cache_dir
from knowstfm.data.sheets import Sheet
from knowstfm.graphs import gemini
from knowstfm.graphs.records import one_line, read_link_file, today, write_link_file
from knowstfm.graphs.settings import LinkSettings, has_key
from knowstfm.graphs.wikidata.search import QID, search
from knowstfm.graphs.wikidata.sparql import Edge, find_edges
from knowstfm.io.storage import FIRST_VERSION, atomic_path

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


def link_columns(sheet: Sheet, path: str | PathLike[str], settings: LinkSettings | None = None) -> Links:
    """The links kept in the QID file at `path`.

    A missing file costs two Gemini calls, if `settings` allow them. Missing or outdated edges need Wikidata but no key.
    A complete file needs no network. The QIDs in an existing file are never changed.

    Examples
    --------
    >>> from tempfile import NamedTemporaryFile
    >>> written = "{columns: {Na: Q1, K: Q2}, edges: {found: [{a: Q1, b: Q2, policy: direct}]}}"  # placeholder items
    >>> with NamedTemporaryFile("w") as file:
    ...     print(written, file=file, flush=True)
    ...     list(link_columns(Sheet("glass", "", {"Na": "sodium", "K": "potassium"}), file.name).graph().edges)
    [('Na', 'K')]
    """
    path, settings = Path(path), settings or LinkSettings()
    if not path.exists():
        replies = cache_dir() / f"replies-{FIRST_VERSION}" / _digest(str(path.resolve()))
        write_link_file({"dataset": sheet.name, "columns": _choose_items(sheet, path, settings, replies)}, path)
        shutil.rmtree(replies, ignore_errors=True)  # so that deleting the file starts afresh
    record = read_link_file(path)
    qids = _stored_qids(record, sheet, path)
    items = {qid for qid in qids.values() if qid}
    edges = _stored_edges(record, items, settings.ancestor_depth, path)
    if edges is None:
        edges = find_edges(items, settings)
        record = read_link_file(path)  # it may have been edited during the queries
        record["edges"] = _edges_section(items, edges, settings)
        write_link_file(record, path)
    return Links(qids, edges)


def _choose_items(sheet: Sheet, path: Path, settings: LinkSettings, replies: Path) -> dict[str, dict[str, Any]]:
    """Stages 1 to 3."""

    def kept(question: object, request: Callable[[], Any]) -> Any:
        """Good replies are kept until the file is written, so a failure in a later stage pays for nothing twice."""
        file = replies / f"{_digest(question)}.json"
        if not file.exists():
            reply = request()
            with atomic_path(file) as scratch:
                scratch.write_text(json.dumps(reply))
        return json.loads(file.read_text())

    prompt = gemini.proposal_prompt(sheet)
    if not (settings.paid_calls and has_key()):
        lacking = "GEMINI_API_KEY is not set" if settings.paid_calls else "paid calls are not allowed"
        raise FileNotFoundError(
            f"There is no QID file for {sheet.name} at {path}, and {lacking}. Set GEMINI_API_KEY and allow paid calls "
            "(two), or write the file by hand: 'columns:', then an indented line for each column, as in 'Na: Q42'."
        )
    settings.require_contact(settings.search_url, settings.sparql_url)  # before anything is paid for
    proposals, model = kept((settings.model, prompt), partial(gemini.ask_per_column, *prompt, sheet.columns, settings))

    offers = {}
    for column in tqdm(sheet.columns, desc=f"Searching Wikidata for {sheet.name}", delay=2):
        proposal = proposals[column]
        candidates: dict[str, dict[str, str]] = {}
        for term in filter(None, map(str.strip, proposal["queries"][: gemini.MAX_QUERIES])):
            hits = kept((settings.search_url, settings.candidates, term), partial(search, term, settings))
            candidates |= {hit["qid"]: hit for hit in hits}
        if candidates:
            hints = {hint: proposal[hint] for hint in ("type_hint", "value_level")}
            offers[column] = hints | {"candidates": list(candidates.values())}

    choices, model = (
        gemini.ask_per_column(*gemini.choice_prompt(sheet, offers), offers, settings) if offers else ({}, model)
    )
    return {
        column: _entry(choices.get(column), offers.get(column, {}).get("candidates", []))
        | {"model": model, "date": today()}
        for column in sheet.columns
    }


def _entry(choice: Any, candidates: list[dict[str, str]]) -> dict[str, Any]:
    """Only a QID that the search returned for this very column is accepted."""
    if not candidates:
        return {"qid": None, "rationale": "The search found no candidates."}
    qid, labels = choice["qid"].strip(), {candidate["qid"]: candidate["label"] for candidate in candidates}
    if qid and qid not in labels:
        return {"qid": None, "rationale": "Refused: the model chose an item that was not among the candidates."}
    return {
        "qid": qid or None,
        "label": labels.get(qid),
        "confidence": choice["confidence"],
        "rationale": choice["rationale"],
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _stored_qids(record: Mapping[str, Any], sheet: Sheet, path: Path) -> dict[str, str | None]:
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


def _stored_edges(record: Mapping[str, Any], items: set[str], depth: int, path: Path) -> list[Edge] | None:
    """The edges, or None if they were found for other items or another depth. With no `items`, they are a user's."""
    if (section := record.get("edges")) is None:
        return None
    try:
        if not items <= set(section.get("items", items)) or section.get("ancestor_depth", depth) != depth:
            return None
        edges = [Edge(row["a"], row["b"], row["policy"], tuple(row.get("via", ()))) for row in section["found"] or ()]
        if all(edge.policy in POLICIES and QID.fullmatch(edge.a) and QID.fullmatch(edge.b) for edge in edges):
            return edges
    except AttributeError, KeyError, TypeError:
        pass
    raise ValueError(
        f"The edges in {path} are malformed. Under 'edges:' and 'found:', each reads "
        f"'- {{a: Q1, b: Q2, policy: {' or '.join(POLICIES)}}}'. Delete the section to have them looked up."
    )


def _edges_section(items: set[str], edges: Sequence[Edge], settings: LinkSettings) -> dict[str, Any]:
    return {
        "endpoint": settings.sparql_url,
        "date": today(),
        "ancestor_depth": settings.ancestor_depth,
        "items": sorted(items),
        "found": [one_line(a=edge.a, b=edge.b, policy=edge.policy, via=list(edge.via)) for edge in edges],
    }
