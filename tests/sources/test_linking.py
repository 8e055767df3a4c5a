"""The real clients against loopback servers. The items and triples are made up; SPARQL runs on pyoxigraph."""

import json
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pyoxigraph
import pytest
import yaml
from knowstfm.data.retries import Retries, ServiceError
from knowstfm.data.sheets import Sheet
from knowstfm.graphs.gemini import choice_prompt, proposal_prompt
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.wikidata.linking import link_columns
from knowstfm.graphs.wikidata.sparql import find_edges
from knowstfm.papers.knowstfm.table_graphs import llm_direct_graph, mapping_statistics

TRIPLES = """@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
wd:Q1 wdt:P828 wd:Q2 ; wdt:P527 wd:Q10 ; wdt:P1343 wd:Q99 ; wdt:P31 wd:Q20 ; wdt:P2067 "1.5" .
wd:Q2 wdt:P1343 wd:Q99 ; wdt:P361 wd:Q11 ; wdt:P2067 "1.5" ; <http://schema.org/about> wd:Q3 .
wd:Q3 wdt:P361 wd:Q10 .
wd:Q11 wdt:P527 wd:Q4 .
wd:Q4 wdt:P279 wd:Q21 .
wd:Q20 wdt:P279 wd:Q22 . wd:Q21 wdt:P279 wd:Q23 . wd:Q23 wdt:P279 wd:Q22 . wd:Q22 wdt:P279 wd:Q23 .
wd:Q50 wdt:P921 wd:Q2, wd:Q3 .
wd:Q60 <http://www.w3.org/2002/07/owl#sameAs> wd:Q1 . wd:Q61 <http://www.w3.org/2002/07/owl#sameAs> wd:Q60 .
"""
ODD = 'say "hi" {0} } # ü: \\'
ITEMS = {"a": "Q1", "no": "Q2", ODD: "Q3", "4": "Q4", "twin": "Q1", "unsure": "", "rare": None}
SHEET = Sheet("toy", "A toy {table}.", {column: f"about {column}" for column in ITEMS})
EXPECTED = {
    "direct": [("a", "no"), ("twin", "no")],
    "one_hop": [("a", ODD), ("twin", ODD), ("no", "4")],
    "ancestor": [("a", "4"), ("twin", "4")],
}
EXPECTED["union"] = [edge for edges in EXPECTED.values() for edge in edges]
HTML = (200, {"Content-Type": "text/html"}, b"<html>Down for maintenance</html>")
BUSY = {"code": 429, "message": "Slow down."}


def said(content, finish="STOP"):
    parts = [{"text": content if isinstance(content, str) else json.dumps(content)}]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
        "modelVersion": "v9",
    }


def pairs(edges):
    return set(map(frozenset, edges))


@pytest.fixture
def services(serve, waits, monkeypatch, tmp_path):
    store, choices = pyoxigraph.Store(), dict(ITEMS)
    store.load(TRIPLES, pyoxigraph.RdfFormat.TURTLE)

    def gemini(request):
        columns = json.loads(json.loads(request.body)["contents"][0]["parts"][0]["text"].splitlines()[-1])["columns"]
        if isinstance(columns["a"], str):
            hints = {"type_hint": "other", "value_level": False, "rationale": "-"}
            return said({"columns": [{"column": name, "queries": [name, "nothing", " "]} | hints for name in columns]})
        offered = [name for name, entry in columns.items() if "candidates" in entry]
        reasons = {"confidence": 0.9, "rationale": "It fits."}
        return said({"columns": [{"column": name, "qid": choices[name]} | reasons for name in offered]})

    def search(request):
        qid = ITEMS.get(parse_qs(urlsplit(request.path).query)["search"][0])
        hits = [{"id": qid or "Q7", "display": {"label": {"value": f"item {qid}"}}}, {"id": "Q50"}]
        return {"search": [] if qid is None else hits, "success": 1}

    def sparql(request):
        results = store.query(parse_qs(request.body)["query"][0])
        return (
            200,
            {"Content-Type": "application/sparql-results+json"},
            results.serialize(format=pyoxigraph.QueryResultsFormat.JSON),
        )

    monkeypatch.setenv("GEMINI_API_KEY", "test")
    servers = {"gemini": serve(gemini), "search": serve(search), "sparql": serve(sparql)}
    urls = {f"{name}_url": server.url for name, server in servers.items()}
    settings = LinkSettings(paid_calls=True, pause=0, contact="me@example.org", retries=Retries(attempts=2), **urls)
    path = tmp_path / "qids" / "toy.yaml"

    def link(**changes):
        return link_columns(SHEET, path, replace(settings, **changes))

    def calls():
        return [len(server.requests) for server in servers.values()]

    return SimpleNamespace(**servers, settings=settings, path=path, choices=choices, link=link, calls=calls)


def test_four_stages_give_the_policies_and_a_rerun_is_offline(services):
    links = services.link()
    for policy, edges in EXPECTED.items():
        assert pairs(links.graph(policy).edges) == pairs(edges)
    assert list(links.graph()) == list(ITEMS)

    text, calls = services.path.read_text(), services.calls()
    record = yaml.safe_load(text)
    assert record["format_version"] == 1 and record["edges"]["endpoint"] == services.sparql.url
    date = record["edges"]["date"]
    entry = {"qid": "Q3", "label": "item Q3", "confidence": 0.9, "rationale": "It fits.", "model": "v9", "date": date}
    assert record["columns"][ODD] == entry
    assert services.link(paid_calls=False) == links
    assert (services.path.read_text(), services.calls(), calls[0]) == (text, calls, 2)
    assert services.gemini.requests[0].path == f"/v1beta/models/{services.settings.model}:generateContent"
    assert all(
        "me@example.org" in server.requests[0].headers["User-Agent"] for server in (services.search, services.sparql)
    )


@pytest.mark.parametrize(("depth", "via"), [(1, []), (2, []), (3, [("Q22", "Q23")]), (9, [("Q22", "Q23")])])
def test_ancestors_stop_at_the_depth(services, depth, via):
    assert [edge.via for edge in find_edges(["Q1", "Q4"], replace(services.settings, ancestor_depth=depth))] == via


@pytest.mark.parametrize("qid", ["Q777", "Q2", "Q1 } DROP ALL"])
def test_a_qid_outside_the_columns_candidates_is_refused(services, qid):
    services.choices["4"] = qid
    assert services.link().qids["4"] is None
    assert "Refused" in services.path.read_text() and "Q777" not in services.path.read_text()


@pytest.mark.parametrize("service", ["gemini", "search", "sparql"])
@pytest.mark.parametrize("header", ["Retry-After", "retry-after"])
def test_retry_after_is_respected(services, waits, service, header):
    getattr(services, service).script = [(429, {header: 17}, {"error": BUSY})]
    assert pairs(services.link().graph().edges) == pairs(EXPECTED["union"])
    assert waits == [17]


@pytest.mark.parametrize(("delay", "wait"), [("37s", 37), ("41.5s", 41.5), ("soon", 2)])
def test_geminis_delay_is_read_from_the_body(services, waits, delay, wait):
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure"}]
    details += [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    services.gemini.script = [(429, {}, {"error": BUSY | {"details": details}})]
    assert services.link().qids["a"] == "Q1" and waits == [wait]


def test_a_schema_does_not_grow_with_the_columns():
    wide = Sheet("wide", "", dict.fromkeys(map(str, range(100)), ""))
    assert proposal_prompt(wide)[1] == proposal_prompt(SHEET)[1]
    assert choice_prompt(wide, dict.fromkeys(wide.columns, ITEMS))[1] == choice_prompt(SHEET, {})[1]


def test_wikimedia_is_not_called_without_a_contact_and_nothing_is_paid_for(services, monkeypatch):
    monkeypatch.setattr("knowstfm.graphs.settings.WIKIMEDIA_DOMAIN", "127.0.0.1")  # the mocks stand in for it
    with pytest.raises(ValueError, match="asks every client for a contact"):
        services.link(contact="")
    with pytest.raises(ValueError, match="--contact"):
        find_edges(["Q1", "Q2"], replace(services.settings, contact=" "))
    assert services.calls() == [0, 0, 0]
    assert services.link() == services.link(contact="")  # a complete file needs none


@pytest.mark.parametrize("merged", ["Q60", "Q61"])
def test_a_merged_item_has_the_edges_of_the_item_that_it_became(services, merged):
    services.path.parent.mkdir()
    services.path.write_text(yaml.safe_dump({"columns": ITEMS | {"twin": merged}}))
    for _ in "from the service", "from the file":
        links = services.link()
        assert links.qids["twin"] == merged
        assert all(pairs(links.graph(policy).edges) == pairs(edges) for policy, edges in EXPECTED.items())


def test_a_lagging_query_service_does_not_stall_the_search(services):
    services.search.script = [{"error": {"code": "maxlag", "type": "wikibase-queryservice"}}]
    assert services.link().qids["a"] == "Q1"
    assert ["maxlag" in request.path for request in services.search.requests[:3]] == [True, False, True]


@pytest.mark.parametrize(
    ("service", "reply", "cause", "attempts"),
    [
        ("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}, "SAFETY", 1),
        ("gemini", said('{"a": {"quer', "MAX_TOKENS"), "MAX_TOKENS", 1),
        ("gemini", said('{"a": {"quer'), "not the JSON", 1),
        ("gemini", said({}), "required", 1),
        ("gemini", said({"columns": []}), "exactly one entry for each of ..a", 1),
        ("gemini", (404, {}, {"error": {"code": 404, "message": "Retired."}}), "Retired.*model", 1),
        ("gemini", HTML, "no whole reply", 2),
        ("search", {"error": {"code": "ratelimited"}}, "ratelimited", 2),
        ("search", {"error": {"code": "badvalue"}}, "badvalue", 1),
        ("search", b'{"search": [', "no whole JSON", 2),
        ("search", {"success": 1}, "without search results", 1),
        ("search", HTML, "no whole JSON", 2),
        ("search", (403, {}, b""), "403", 1),
        ("sparql", b'{"results": {"bindings": [ java.util.concurrent.TimeoutException', "no whole reply", 4),
        ("sparql", {"status": "ERROR"}, "other than SPARQL results", 2),
        ("sparql", HTML, "other than SPARQL results", 2),
        ("sparql", {"results": {"bindings": []}}, "knows none", 2),
        ("sparql", (403, {}, b""), "403", 1),
    ],
)
def test_a_failure_is_never_cached_and_nothing_is_paid_twice(services, service, reply, cause, attempts):
    server = getattr(services, service)
    answer, server.answer = server.answer, lambda _: reply
    with pytest.raises(ServiceError, match=cause):
        services.link()
    assert len(server.requests) == attempts
    assert (
        "edges" not in yaml.safe_load(services.path.read_text()) if service == "sparql" else not services.path.exists()
    )

    server.answer = answer
    assert pairs(services.link().graph().edges) == pairs(EXPECTED["union"])
    assert len(services.gemini.requests) == 2 + (attempts if service == "gemini" else 0)


@pytest.mark.parametrize("reply", [b'{"results": {"bin', (200, {"Content-Length": 999}, b"{"), (500, {}, b"Timeout")])
def test_a_cut_off_query_is_halved(services, reply):
    services.sparql.script = [reply]
    assert pairs(services.link().graph().edges) == pairs(EXPECTED["union"])
    sizes = [parse_qs(request.body)["query"][0].split("}")[0].count("/entity/") for request in services.sparql.requests]
    assert sizes[:3] == [4, 2, 2]


def test_a_miss_says_what_to_do_and_calls_nobody(services, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"paid calls are not allowed.*by hand"):
        services.link(paid_calls=False)
    with pytest.raises(ValueError, match="up to 100"):
        link_columns(Sheet("wide", "", dict.fromkeys(map(str, range(101)), "")), services.path, services.settings)
    monkeypatch.delenv("GEMINI_API_KEY")
    with pytest.raises(FileNotFoundError, match="GEMINI_API_KEY is not set"):
        services.link()
    with pytest.raises(FileNotFoundError, match="allow paid calls"):
        llm_direct_graph(SHEET, services.path, services.settings)
    assert services.calls() == [0, 0, 0]


def test_a_handwritten_file_needs_no_key_and_a_correction_renews_the_edges(services):
    services.path.parent.mkdir()
    text = "\ufeffcolumns:\r\n  a: q1  # my note\r\n  no: https://www.wikidata.org/wiki/Q2\r\n  4:\r\n"
    services.path.write_bytes(text.encode())
    assert pairs(services.link(paid_calls=False).graph().edges) == pairs([("a", "no")])

    corrected = services.path.read_text().replace("  4:\n", "  4: {qid: Q4}\n")
    services.path.write_text(corrected)
    services.sparql.script = [(403, {}, b"")]
    with pytest.raises(ServiceError):
        services.link()
    assert services.path.read_text() == corrected
    assert pairs(services.link().graph().edges) == pairs([("a", "no"), ("no", "4"), ("a", "4")])
    assert not services.link(ancestor_depth=1).graph("ancestor").edges
    assert "# my note" in services.path.read_text() and services.calls()[:2] == [0, 0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format_version: 2\ncolumns: {}", "Upgrade"),
        ("columns: {a: sodium}", "'sodium' for 'a'"),
        ("columns: {a: {QID: Q1}}", "no 'qid' key"),
        ("columns: {A: Q1}", r"lists \['A'\]"),
        ("columns: {a: Q1, a: Q2}", "duplicate"),
        ("a: Q1", "no 'columns:'"),
        ("columns: {a: Q1}\nedges: {found: [{a: Q1, b: Q2, policy: near}]}", "malformed"),
    ],
)
def test_a_faulty_file_is_explained_and_left_alone(services, text, cause):
    services.path.parent.mkdir()
    services.path.write_text(text)
    with pytest.raises(ValueError, match=cause):
        services.link()
    assert (services.path.read_text(), services.calls()) == (text, [0, 0, 0])


def test_the_llm_direct_graph_and_table_31(services, tmp_path):
    proposed = [("no", "a", 0.5), (ODD, "4", 1), ("a", "4", 0.49), ("a", "a", 1), ("a", "invented", 1)]
    edges = [{"from": a, "to": b, "strength": s, "relation": "r", "rationale": "-"} for a, b, s in proposed]
    services.gemini.script = [said({"edges": edges, "notes": "-"})]
    graph = llm_direct_graph(SHEET, tmp_path / "llm.yaml", services.settings)
    assert pairs(graph.edges) == pairs([("a", "no"), (ODD, "4")]) and graph.graph["model"] == "v9"
    assert pairs(llm_direct_graph(SHEET, tmp_path / "llm.yaml").edges) == pairs(graph.edges)

    wikidata = {"columns": 7, "coverage": 5 / 7, "direct": 2, "one_hop": 3, "ancestor": 4, "density": 7 / 21}
    llm = {"llm_edges": 2, "llm_density": 2 / 21, "jaccard": 1 / 8}
    assert mapping_statistics(services.link(), graph) == pytest.approx(wikidata | llm)
