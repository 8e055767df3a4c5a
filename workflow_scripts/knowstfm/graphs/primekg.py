"""Streaming PrimeKG's kg.csv, of which three relations matter (section 3.2 of the paper)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from knowstfm.data.locations import PRIMEKG_COLUMNS
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.delimited import Row
from knowstfm.io.inputs import InputFile

_DIRECT, _GROUPS = "protein_protein", {"disease_protein": "disease", "pathway_protein": "pathway"}
_RELATIONS = (_DIRECT, *_GROUPS)
_GENE = "gene/protein"


def stream_rows(file: InputFile, header: Sequence[str], delimiter: str, skip_rows: int) -> pa.Table:
    """The rows of the three relations. The whole file is 1 GB, so it is never held."""
    _require_columns(header)
    with file.open_bytes() as stream:
        batches = csv.open_csv(
            stream,
            csv.ReadOptions(column_names=header, skip_rows=skip_rows, use_threads=False, encoding=file.encoding),
            csv.ParseOptions(delimiter=delimiter, invalid_row_handler=_skip_blank),
            csv.ConvertOptions(
                include_columns=PRIMEKG_COLUMNS, column_types=dict.fromkeys(PRIMEKG_COLUMNS, pa.string())
            ),
        )
        return pa.Table.from_batches(map(_relevant, batches), batches.schema)


def gather_rows(header: Sequence[str], rows: Iterable[Row]) -> pa.Table:
    """The same from a file that is not text, such as an extract in a workbook."""
    _require_columns(header)
    places = {name: header.index(name) for name in PRIMEKG_COLUMNS}
    wanted = [row for row in rows if row[places["relation"]] in _RELATIONS]
    return pa.table({name: pa.array([row[place] for row in wanted], pa.string()) for name, place in places.items()})


def index_primekg(table: pa.Table) -> GraphIndex:
    """Nodes are keyed on type, source and id: one gene can have two names, and a disease can have a gene's number."""
    rows = {name: pc.utf8_trim_whitespace(table[name]) for name in PRIMEKG_COLUMNS}
    for end in "xy":
        rows[end] = pc.binary_join_element_wise(*(rows[f"{end}_{part}"] for part in ("type", "source", "id")), "|")

    # Either end may be the gene, and an extract may hold one direction only.
    edges = pa.concat_tables(
        pa.table(
            [rows[name] for name in ("relation", a, f"{a}_name", b, f"{b}_name")],
            ["relation", "gene", "name", "other", "other_name"],
        ).filter(pc.equal(rows[f"{a}_type"], _GENE))
        for a, b in ("xy", "yx")
    )

    def pairs(first: str, second: str, relation: str | None = None) -> list[tuple[str, str]]:
        chosen = edges.filter(pc.field("relation") == relation) if relation else edges
        distinct = chosen.group_by([first, second], use_threads=False).aggregate([])
        return list(zip(distinct[first].to_pylist(), distinct[second].to_pylist(), strict=True))

    genes = sorted(pairs("gene", "name"))  # sorted, so that a seeded shuffle does not depend on the order of the rows
    memberships = {name: pairs("gene", "other", relation) for relation, name in _GROUPS.items()}
    index = GraphIndex.from_links((gene for gene, _ in genes), pairs("gene", "other", _DIRECT), memberships)
    titles = {key: title for relation in _GROUPS for key, title in pairs("other", "other_name", relation)}
    return replace(
        index,
        group_names={name: [titles[key] or key for key in keys] for name, keys in index.group_names.items()},
        names={name: index.names[gene] for gene, name in genes if name},
        aliases={gene.rpartition("|")[2]: node for gene, node in index.names.items()},
    )


def _require_columns(header: Sequence[str]) -> None:
    if missing := [name for name in PRIMEKG_COLUMNS if name not in header]:
        raise ValueError(f"it looks like PrimeKG but lacks the columns {missing}. Give kg.csv with all its columns")


def _relevant(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.filter(pc.is_in(pc.utf8_trim_whitespace(batch["relation"]), pa.array(_RELATIONS)))


def _skip_blank(row: csv.InvalidRow) -> str:
    return "error" if row.text.strip(' \t,;"') else "skip"
