"""Reading gene sets from rows of text: GMT, or one membership a row."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice

from knowstfm.graphs.edge_lists import plain_titles
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.delimited import Row

# As msigdbr and clusterProfiler title their columns, and as people do.
_SET_TITLES = ("gsname", "geneset", "term", "pathway")
_GENE_TITLES = ("genesymbol", "symbol", "gene")


def read_gene_sets(rows: Iterable[Row]) -> GraphIndex:
    """GMT: a set's name, its description, then its genes, to which Enrichr may append a weight ("TP53,1.0")."""
    members = [
        (gene.partition(",")[0], number)
        for number, row in enumerate(rows)
        if row and not row[0].startswith("#")
        for gene in row[2:]
        if gene
    ]
    return _index(members)


def looks_like_gene_sets(head: list[Row]) -> bool:
    """A GMT file under another suffix shows by its descriptions, which are blank, "na" or addresses."""
    rows = [row for row in head if sum(map(bool, row)) > 1]
    described = [len(row) > 2 and (row[1].lower() in ("", "na") or row[1].startswith("http")) for row in rows]
    return sum(described) > len(rows) / 2


def read_memberships(head: list[Row], rows: Iterable[Row]) -> GraphIndex | None:
    """A table with a column of sets and one of genes. None, with `rows` untouched, if there is no such header."""
    for number, row in enumerate(head[:5], 1):
        titles = plain_titles(row)
        sets, genes = (
            [titles.index(name) for name in names if name in titles] for names in (_SET_TITLES, _GENE_TITLES)
        )
        if sets and genes:
            body = (row for row in islice(rows, number, None) if len(row) > max(genes[0], sets[0]))
            return _index([pair for row in body if all(pair := (row[genes[0]], row[sets[0]]))])
    return None


def _index(members: Sequence[tuple[str, Hashable]]) -> GraphIndex:
    return GraphIndex.from_links(sorted({gene for gene, _ in members}), [], {"set": members})
