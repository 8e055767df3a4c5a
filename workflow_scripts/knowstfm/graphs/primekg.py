"""Streaming PrimeKG's kg.csv, of which three relations matter (section 3.2 of the paper)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import smart_open
from pyarrow import csv

from knowstfm.graphs.index import GraphIndex

COLUMNS = ("relation", "x_type", "x_source", "x_id", "x_name", "y_type", "y_source", "y_id", "y_name")
_DIRECT, _GROUPS = "protein_protein", {"disease_protein": "disease", "pathway_protein": "pathway"}
_GENE = "gene/protein"


def read_primekg(path: Path, header: Sequence[str], delimiter: str, skip_rows: int) -> GraphIndex:
    """Nodes are keyed on type, source and id: one gene can have two names, and a disease can have a gene's number."""
    if missing := [name for name in COLUMNS if name not in header]:
        raise ValueError(f"it looks like PrimeKG but lacks the columns {missing}. Give kg.csv with all its columns")
    with smart_open.open(path, "rb") as file:
        batches = csv.open_csv(
            file,
            csv.ReadOptions(column_names=header, skip_rows=skip_rows, use_threads=False),
            csv.ParseOptions(delimiter=delimiter, invalid_row_handler=_skip_blank),
            csv.ConvertOptions(include_columns=COLUMNS, column_types=dict.fromkeys(COLUMNS, pa.string())),
        )
        wanted = pa.array([_DIRECT, *_GROUPS])
        kept = [batch.filter(pc.is_in(pc.utf8_trim_whitespace(batch["relation"]), wanted)) for batch in batches]
    table = pa.Table.from_batches(kept, batches.schema)
    rows = {name: pc.utf8_trim_whitespace(table[name]) for name in COLUMNS}
    for end in "xy":
        rows[end] = pc.binary_join_element_wise(*(rows[f"{end}_{part}"] for part in ("type", "source", "id")), "|")

    # Either end may be the gene, and an extract may hold one direction only.
    edges = pa.concat_tables(
        pa.table({"relation": rows["relation"], "gene": rows[a], "name": rows[f"{a}_name"], "other": rows[b]}).filter(
            pc.equal(rows[f"{a}_type"], _GENE)
        )
        for a, b in ("xy", "yx")
    )

    def pairs(first: str, second: str, relation: str | None = None) -> list[tuple[str, str]]:
        chosen = edges.filter(pc.field("relation") == relation) if relation else edges
        distinct = chosen.group_by([first, second], use_threads=False).aggregate([])
        return list(zip(distinct[first].to_pylist(), distinct[second].to_pylist(), strict=True))

    genes = sorted(pairs("gene", "name"))  # sorted, so that a seeded shuffle does not depend on the order of the rows
    memberships = {name: pairs("gene", "other", relation) for relation, name in _GROUPS.items()}
    index = GraphIndex.from_links((gene for gene, _ in genes), pairs("gene", "other", _DIRECT), memberships)
    return replace(
        index,
        names={name: index.names[gene] for gene, name in genes if name},
        aliases={gene.rpartition("|")[2]: node for gene, node in index.names.items()},
    )


def _skip_blank(row: csv.InvalidRow) -> str:
    return "error" if row.text.strip(' \t,;"') else "skip"
