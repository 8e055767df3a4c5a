"""Stage 4: edges between items under the direct, 1-hop and ancestor policies.

The service is only asked for the statements of listed items, in plain SPARQL 1.1, and the joins are made here. Such
queries are cheap, run on Blazegraph and QLever alike, and can be halved when a reply is cut off.
"""

import logging
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from http.client import HTTPException
from itertools import combinations
from typing import Any, NamedTuple
from urllib.error import HTTPError

from knowstfm.data.retries import ServiceError, TransientError, raise_status, user_agent
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.search import QID
from knowstfm.io.messages import needs_extra

_ENTITY, _PROPERTY = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
_SAME_AS = "http://www.w3.org/2002/07/owl#sameAs"  # all that is left of an item that was merged into another
_INSTANCE_OF, _SUBCLASS_OF = "P31", "P279"
# Described by source, on focus list, maintained by WikiProject: these tie nearly all well-kept items together.
_HOUSEKEEPING = {"P1343", "P5008", "P6104"}
_BATCH = 200

log = logging.getLogger(__name__)


class Edge(NamedTuple):
    a: str
    b: str
    policy: str
    via: tuple[str, ...]  # the properties of a direct edge; else the shared neighbours or ancestors


class _CutOffError(TransientError):
    """The query may have run out of time."""


def find_edges(qids: Iterable[str], settings: LinkSettings) -> list[Edge]:
    """Direct: a -> b. 1-hop: a -> x <- b or a -> x -> b. Ancestor: a shared class within the depth."""
    items = sorted(set(qids))
    if invalid := [qid for qid in items if not QID.fullmatch(qid)]:
        raise ValueError(f"{invalid} are not QIDs, which read like Q42.")
    if len(items) < 2:
        return []
    settings.require_contact(settings.sparql_url)
    own = _statements(items, settings)
    merged = _merged_into(sorted(set(items) - {subject for subject, _, _ in own}), settings)
    for old, new in merged.items():
        log.info("Wikidata has merged %s into %s, whose statements are used.", old, new)
    own |= _statements(sorted(set(merged.values())), settings)
    own = {(subject, predicate, merged.get(value, value)) for subject, predicate, value in own}
    if not own:
        raise ServiceError(f"{settings.sparql_url} knows none of the items {items[:5]}. Check them and sparql_url.")
    current = {item: merged.get(item, item) for item in items}
    if silent := sorted(set(current.values()) - {subject for subject, _, _ in own}):
        log.warning("Wikidata has no statements on %s. Check that these items exist.", ", ".join(silent))

    targets = sorted({*items, *merged.values()})
    properties, neighbours, cited_by = defaultdict(set), defaultdict(set), defaultdict(set)
    for subject, predicate, value in own:
        properties[subject, value].add(predicate)
        neighbours[subject].add(value)
    for subject, _, value in _statements(sorted({value for _, _, value in own}), settings, values=targets):
        cited_by[merged.get(value, value)].add(subject)
    ancestors = _ancestors(own, settings)

    edges = []
    for first, second in combinations(items, 2):  # an edge keeps the QIDs that it was asked for
        if (a := current[first]) == (b := current[second]):
            continue
        between = neighbours[a] & (neighbours[b] | cited_by[b]) | neighbours[b] & cited_by[a]
        found = {
            "direct": properties[a, b] | properties[b, a],
            "one_hop": between - {a, b},
            "ancestor": ancestors[a] & ancestors[b],
        }
        edges += [Edge(first, second, policy, tuple(sorted(via))) for policy, via in found.items() if via]
    return edges


def _merged_into(items: Sequence[str], settings: LinkSettings) -> dict[str, str]:
    """Of these items, those that redirect, each with the item at the end of its redirects."""
    redirects: dict[str, str] = {}
    waiting = list(items)
    while waiting:
        query = f"SELECT ?s ?p ?o WHERE {{ {_listed('s', _ENTITY, waiting)} VALUES ?p {{ <{_SAME_AS}> }} ?s ?p ?o }}"
        rows = settings.retries.call(partial(_select, query, settings))
        found = {old: new for old, _, new in rows if old in waiting and QID.fullmatch(new)}
        redirects |= found
        waiting = sorted(set(found.values()) - set(redirects))
    for _ in range(len(redirects)):
        redirects = {old: redirects.get(new, new) for old, new in redirects.items()}
    return {item: redirects[item] for item in items if item in redirects}


def _ancestors(own: set[tuple[str, str, str]], settings: LinkSettings) -> defaultdict[str, set[str]]:
    """One step of instance-of or subclass-of, then subclass-of up to the depth. Unlimited, all items would meet."""
    ancestors: defaultdict[str, set[str]] = defaultdict(set)
    for subject, predicate, value in own:
        if predicate in (_INSTANCE_OF, _SUBCLASS_OF):
            ancestors[subject].add(value)
    parents: dict[str, set[str]] = {}
    for _ in range(settings.ancestor_depth - 1):
        unseen = sorted(set().union(*ancestors.values()) - set(parents))
        parents |= {item: set() for item in unseen}
        for subject, _, value in _statements(unseen, settings, predicate=_SUBCLASS_OF):
            parents[subject].add(value)
        for known in ancestors.values():
            known.update(*[parents[item] for item in known])
    return ancestors


def _statements(
    subjects: Sequence[str], settings: LinkSettings, predicate: str | None = None, values: Sequence[str] = ()
) -> set[tuple[str, str, str]]:
    """The subjects' item-valued statements, of one predicate or towards certain values if those are given."""

    def fetch(batch: Sequence[str]) -> set[tuple[str, str, str]]:
        query = f"""SELECT ?s ?p ?o WHERE {{
            {_listed("s", _ENTITY, batch)} {_listed("p", _PROPERTY, [predicate] if predicate else [])} ?s ?p ?o .
            FILTER(STRSTARTS(STR(?p), "{_PROPERTY}P") && isIRI(?o) && STRSTARTS(STR(?o), "{_ENTITY}Q"))
            {f"FILTER(?o IN ({', '.join(f'<{_ENTITY}{value}>' for value in values)}))" if values else ""} }}"""

        def request() -> set[tuple[str, str, str]] | None:
            try:
                return _select(query, settings)
            except _CutOffError:
                if len(batch) == 1:
                    raise
                return None

        found = settings.retries.call(request)
        return fetch(batch[: len(batch) // 2]) | fetch(batch[len(batch) // 2 :]) if found is None else found

    found = set().union(*(fetch(subjects[start : start + _BATCH]) for start in range(0, len(subjects), _BATCH)))
    return {(s, p, o) for s, p, o in found if p not in _HOUSEKEEPING and QID.fullmatch(o)}


def _listed(variable: str, prefix: str, names: Sequence[str]) -> str:
    return f"VALUES ?{variable} {{ {' '.join(f'<{prefix}{name}>' for name in names)} }}" if names else ""


def _select(query: str, settings: LinkSettings) -> set[tuple[str, str, str]]:
    with needs_extra("wikidata", "Linking columns"):
        from SPARQLWrapper import JSON, POST, SPARQLWrapper
        from SPARQLWrapper.SPARQLExceptions import EndPointInternalError, SPARQLWrapperException

    url = settings.sparql_url
    client = SPARQLWrapper(url, agent=f"{user_agent(settings.contact)} SPARQLWrapper", returnFormat=JSON)
    client.setMethod(POST)
    client.setTimeout(settings.retries.timeout)
    client.setQuery(query)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # for an HTML page, handled below
            body: Any = client.queryAndConvert()
    except HTTPError as error:
        raise_status(url, error.code, dict(error.headers))
    except (EndPointInternalError, HTTPException, TimeoutError, ValueError) as error:
        raise _CutOffError(f"{url} sent no whole reply ({type(error).__name__})") from error
    except SPARQLWrapperException as error:
        raise ServiceError(
            f"{url} refused the query ({type(error).__name__}). Check the setting sparql_url."
        ) from error
    except OSError as error:
        raise TransientError(
            f"{url} cannot be reached ({error}). Check the network and the setting sparql_url."
        ) from error
    try:
        rows = body["results"]["bindings"]
        return {(s, p, o) for row in rows for s, p, o in [[row[name]["value"].rpartition("/")[2] for name in "spo"]]}
    except (KeyError, TypeError) as error:
        raise TransientError(f"{url} sent something other than SPARQL results: {str(body)[:200]}") from error
