"""Finding the samples in a table, whether they are its rows or its columns."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from knowstfm.cohort.ids import id_columns, is_row_count, match_ids
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.table import Table
from knowstfm.data.names import fold, names_a_person, names_an_id, squeeze
from knowstfm.data.species import are_running_numbers
from knowstfm.io.messages import listed

_SYMBOL_COLUMN = re.compile(r"(gene|hgnc|hugo|mgi)?symbols?|(external)?genenames?")
_GENE_ANNOTATION = re.compile(
    r"(gene|effective|transcript)?length|start|end|strand|chr(om(osome)?)?|description|entrez.*|total|sum|mean|average|"
    r"|basemean|log2?f(old)?c(hange)?|lfcse|stat|p(val(ue)?|adj)|adjpval|fdr|aveexpr|logcpm|gc(content)?"
)


@dataclass(frozen=True)
class Samples:
    """A row per sample. `table` holds whatever may be a feature or a label, but not the ids."""

    ids: list[str]
    table: Table
    transposed: bool
    set_aside: Sequence[str] = ()  # the file's columns that describe genes
    batches: Sequence[str] | None = None  # given once the rows are settled, because each may be on its own scale

    def rows(self, kept: Sequence[int]) -> Samples:
        return Samples([self.ids[row] for row in kept], self.table.rows(kept), self.transposed, self.set_aside)


def orient(table: Table, options: FeatureOptions, reserved: Collection[int | None], notes: list[str]) -> Samples:
    """Without a sample sheet to find the ids by. The `reserved` columns are known to be no ids."""
    if options.samples_in != "columns":
        return samples_in_rows(table, _guess_id_column(table, options, reserved), options, notes)
    if options.id is not None:
        raise ValueError("--id names a column of sample ids, but here the samples are the columns. Leave it out.")
    return samples_in_columns(table, options, [], notes)


def samples_in_rows(table: Table, id_column: int | None, options: FeatureOptions, notes: list[str]) -> Samples:
    if options.gene_column is not None:
        raise ValueError("--gene-column is for genes in rows, but here the rows are samples. See --samples-in.")
    if id_column is None:
        notes.append("Samples are in rows. No column names them, so they are numbered from 1.")
        return Samples([str(row + 1) for row in range(len(table))], table, transposed=False)
    notes.append(f"Samples are in rows, named by {table.title(id_column)}.")
    others = [column for column in range(len(table.header)) if column != id_column]
    return Samples(table.text(id_column), table.columns(others), False, [table.header[id_column]])


def samples_in_columns(table: Table, options: FeatureOptions, known: list[str], notes: list[str]) -> Samples:
    """Transpose, setting aside the columns that describe genes. `known` are ids that a sample sheet lists."""
    numeric, text = table.number_counts, table.text_counts
    dropped = {squeeze(name) for name in options.drop}
    listed_in_sheet = [bool(rows) for rows in match_ids(table.header, known)]

    def describes_genes(column: int, name: str) -> bool:
        is_named_so = names_an_id(name) or _GENE_ANNOTATION.fullmatch(squeeze(name))
        return not listed_in_sheet[column] and bool(column == 0 or text[column] > numeric[column] or is_named_so)

    annotation = [
        column for column, name in enumerate(table.header) if squeeze(name) in dropped or describes_genes(column, name)
    ]
    if options.gene_column is not None:
        naming = [table.require(options.gene_column, "--gene-column")]
    else:
        naming = [column for column in annotation if not is_row_count(table.header[column], table.text(column))]
        naming.sort(
            key=lambda column: (
                not _SYMBOL_COLUMN.fullmatch(squeeze(table.header[column])),
                are_running_numbers(table.text(column)),
            )
        )
    if not naming:
        raise ValueError("Samples are in columns, but no column names the rows. Add one, or set --gene-column.")
    # Where a gene has no symbol, its id in the next such column stands in.
    spare = [column for column in naming[1:2] if not are_running_numbers(table.text(column))]
    names = [next(filter(None, choices), "") for choices in zip(*map(table.text, naming[:1] + spare), strict=True)]
    samples = sorted(set(range(len(table.header))) - {*annotation, naming[0]})
    notes.append(f"Samples are in columns, and rows are named by {table.title(naming[0])}.")
    if others := [table.header[column] for column in annotation if column != naming[0]]:
        notes.append(f"These columns are not samples: {listed(others)}.")
    return Samples([table.header[column] for column in samples], table.columns(samples).transposed(names), True, others)


def _guess_id_column(table: Table, options: FeatureOptions, reserved: Collection[int | None]) -> int | None:
    if options.id is not None:
        return table.require(options.id, "--id")
    kept = {squeeze(name) for name in options.keep}
    columns = [
        column
        for column in id_columns(table, None)
        if column not in reserved and squeeze(table.header[column]) not in kept
    ]
    columns.sort(
        key=lambda column: (
            is_row_count(table.header[column], table.text(column)),
            names_a_person(table.header[column]),
        )
    )
    for column in columns:
        ids, name = table.text(column), table.header[column]
        given = list(filter(None, ids))
        distinct = len(set(given)) == len(given) > 0.9 * len(ids)
        if "sample" in fold(name) and names_an_id(name) and len(set(ids)) > len(ids) / 2:
            return column  # even with a repeat, which is then reported instead of leaking across folds
        if distinct and (names_an_id(name) or (column == 0 and table.is_text_in(0).sum() == len(given))):
            return column
    return None
