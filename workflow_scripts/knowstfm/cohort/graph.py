"""The graph that --graph asks for, matched to a cohort's features."""

from pathlib import Path
from typing import Any

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.formats import read_source
from knowstfm.cohort.options import GraphOptions, TableOptions, pick, qid_file
from knowstfm.data.genes import gene_names
from knowstfm.data.names import squeeze
from knowstfm.data.sheets import Sheet
from knowstfm.data.species import are_simulated, look_like_rodent_genes
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.settings import LinkSettings
from knowstfm.graphs.sources import fetch_primekg, load_graph
from knowstfm.io.messages import listed


def cohort_graph(cohort: Cohort, settings: dict[str, Any], linking: dict[str, Any] | None = None) -> GraphIndex:
    """Refuses a graph that links no two features: it could only ever tie with its controls."""
    options, columns = pick(GraphOptions, settings), cohort.features.columns
    if options.graph == "wikidata":
        from knowstfm.graphs.wikidata.linking import link_columns

        described = _descriptions(options.descriptions, list(columns))
        sheet = Sheet("this table", f"A table for predicting {cohort.label_name}.", described)
        services = LinkSettings(**{"contact": options.contact, **(linking or {})}, paid_calls=options.paid_calls)
        graph = load_graph(link_columns(sheet, qid_file(settings), services).graph("union"))
        advice = f"Look through {qid_file(settings)}, or leave --graph out."
    else:
        path = fetch_primekg() if options.graph == "primekg" else Path(options.graph)
        are_real_genes = cohort.measurement.kind == "genes" and not are_simulated(list(columns))
        graph = load_graph(path, gene_names(settings.get("hgnc")) if are_real_genes else None)
        advice = "Gene ids need HGNC's table (--hgnc) to match symbols, and probes need --platform."
    graph = graph.for_columns(list(columns))
    direct, groups = graph.relations(columns)
    if not direct.nnz and not any(members.nnz for members in groups.values()):
        raise ValueError(
            f"The graph links none of the {cohort.noun}s. They are named like {listed(columns[:3])}, and its nodes "
            f"like {listed(list(graph.names)[:3])}. {advice}"
        )
    return graph


def describe_match(cohort: Cohort, graph: GraphIndex) -> str:
    columns = cohort.features.columns
    known = f"The graph knows {graph.covers(columns).sum():,} of the {len(columns):,} {cohort.noun}s"
    if cohort.noun == "gene" and look_like_rodent_genes(columns) and not look_like_rodent_genes(graph.names):
        return f"{known}: its human genes are matched to these mouse or rat genes by symbol alone."
    return f"{known}."


def _descriptions(path: str | None, columns: list[str]) -> dict[str, str]:
    """A column that the sheet does not describe is linked by its name alone."""
    described: dict[str, str] = {}
    if path is not None:
        table = read_source(path, TableOptions(), [], label="description", is_sheet=True).table
        texts = table.text(table.require("description", f"In {path},"))
        described = dict(zip(map(squeeze, table.text(table.find("column") or 0)), texts, strict=True))
        if not described.keys() & set(map(squeeze, columns)):
            raise ValueError(f"{path} describes none of {listed(columns)}. Put their names in its first column.")
    return {column: described.get(squeeze(column), "") for column in columns}
