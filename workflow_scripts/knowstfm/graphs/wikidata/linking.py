"""The four stages in order, running only those that the QID file does not already answer."""

import hashlib
import json
import shutil
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from tqdm import tqdm

from knowstfm.data.locations import cache_dir
from knowstfm.data.sheets import Sheet
from knowstfm.graphs import gemini
from knowstfm.graphs.prompts import MAX_QUERIES, choice_prompt, proposal_prompt
from knowstfm.graphs.records import FORMAT_VERSION, read_record, today, write_record
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.links import Links, edges_section, stored_edges, stored_qids
from knowstfm.graphs.wikidata.search import search
from knowstfm.graphs.wikidata.sparql import find_edges
from knowstfm.io.storage import atomic_path


def link_columns(sheet: Sheet, path: str | PathLike[str], settings: LinkSettings | None = None) -> Links:
    """The links kept in the QID file at `path`.

    A missing file costs two Gemini calls, if `settings` allow them. Missing or outdated edges need Wikidata but no key.
    A complete file needs no network. The QIDs in an existing file are never changed.
    """
    path, settings = Path(path), settings or LinkSettings()
    if not path.exists():
        replies = cache_dir() / f"replies-{FORMAT_VERSION}" / _digest(str(path.resolve()))
        write_record({"dataset": sheet.name, "columns": _choose_items(sheet, path, settings, replies)}, path)
        shutil.rmtree(replies, ignore_errors=True)  # so that deleting the file starts afresh
    record = read_record(path)
    qids = stored_qids(record, sheet, path)
    items = {qid for qid in qids.values() if qid}
    edges = stored_edges(record, items, settings.ancestor_depth, path)
    if edges is None:
        edges = find_edges(items, settings)
        record = read_record(path)  # it may have been edited during the queries
        record["edges"] = edges_section(items, edges, settings)
        write_record(record, path)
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

    prompt = proposal_prompt(sheet)
    if not (settings.paid_calls and gemini.has_key()):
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
        for term in filter(None, map(str.strip, proposal["queries"][:MAX_QUERIES])):
            hits = kept((settings.search_url, settings.candidates, term), partial(search, term, settings))
            candidates |= {hit["qid"]: hit for hit in hits}
        if candidates:
            hints = {hint: proposal[hint] for hint in ("type_hint", "value_level")}
            offers[column] = hints | {"candidates": list(candidates.values())}

    choices, model = gemini.ask_per_column(*choice_prompt(sheet, offers), offers, settings) if offers else ({}, model)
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
