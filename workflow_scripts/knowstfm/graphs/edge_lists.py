"""Reading graphs from rows of text: edge lists, STRING's included, and gene sets."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from knowstfm.data.genes import name_key
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.delimited import Row
from knowstfm.io.inputs import input_file
from knowstfm.io.missing import is_no_number

# Titles of an edge's two ends, reduced to lower-case letters and digits. Names come before database ids.
_ENDS = [
    ("preferrednamea", "preferrednameb"),  # STRING's API
    ("officialsymbolinteractora", "officialsymbolinteractorb"),  # BioGRID
    ("sourcegenesymbol", "targetgenesymbol"),  # OmniPath
    *((f"{a}name", f"{b}name") for a, b in [("source", "target"), ("from", "to"), ("node1", "node2"), ("x", "y")]),
    *(
        (stem + a, stem + b)
        for stem in ("node", "symbol", "gene", "protein", "feature", "column")
        for a, b in ("12", "ab")
    ),
    *(("source", "target"), ("from", "to"), ("head", "tail"), ("subject", "object"), ("tf", "target")),
]
_STRING_ID = re.compile(r"(\d+)\.[A-Za-z]\S*")  # 9606.ENSP00000269305
# As msigdbr and clusterProfiler title their columns, and as people do.
_SET_TITLES = ("gsname", "geneset", "term", "pathway")
_GENE_TITLES = ("genesymbol", "symbol", "gene")


def read_edge_list(head: list[Row], rows: Iterator[Row], path: Path, min_score: float) -> GraphIndex:
    """`rows` are all rows and `head` the first of them. An unknown header becomes an edge that matches no column."""
    start, titles, ends = _find_header(head) or (0, [], _guess_ends(head))
    score = next((titles.index(name) for name in ("combinedscore", "weight") if name in titles), None)
    if "preferrednamea" in titles and "score" in titles:
        score = titles.index("score")
    is_string = score is not None and titles[score] != "weight"
    nodes: dict[str, None] = {}

    def links() -> Iterator[tuple[str, str]]:
        for line, row in enumerate(rows, 1):
            if line <= start or not row or row[0].startswith("#"):
                continue
            pair = [row[end] for end in ends if end < len(row) and row[end]]
            nodes.update(dict.fromkeys(pair))
            if len(pair) < 2:
                continue
            if score is not None and score < len(row) and not is_no_number(row[score]):
                try:
                    value = float(row[score].replace(",", "."))
                except ValueError:
                    if _plain_titles(row) == titles:  # files joined end to end
                        continue
                    raise ValueError(f"row {line} has the score {row[score]!r}, which is not a number") from None
                # STRING's downloads count to 1,000 and its web exports to 1.
                if value == 0 or (is_string and (value / 1000 if value > 1 else value) < min_score):
                    continue
            yield pair[0], pair[1]

    found = list(links())
    index = GraphIndex.from_links(sorted(nodes), found)
    return _name_proteins(index, path) if nodes and all(map(_STRING_ID.fullmatch, nodes)) else index


def read_interactions(rows: Iterable[Row]) -> GraphIndex:
    """Cytoscape's SIF: a node, the kind of interaction, then any number of partners."""
    filled = [row for row in rows if row and row[0]]
    return GraphIndex.from_links((row[0] for row in filled), ((row[0], b) for row in filled for b in row[2:] if b))


def string_info_files(path: Path) -> list[Path]:
    """STRING keeps its proteins' names in a second file, 9606.protein.info.v12.0.txt.gz."""
    return sorted(path.parent.glob("*protein.info*"))


def _plain_titles(row: Row) -> Row:
    return [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in row]


def _find_header(head: list[Row]) -> tuple[int, Row, tuple[int, int]] | None:
    """The first data row, the titles and the two end columns."""
    first_data = next(
        (i for i, row in enumerate(head) if len(row) > 1 and all(row[:2]) and row[0][0] != "#"), len(head)
    )
    for number, row in enumerate(head):
        titles = _plain_titles(row)
        below = [other for other in head[number + 1 :] if any(other)]
        for a, b in _ENDS:
            if a not in titles or b not in titles:
                continue
            # In a bare list over columns called gene1, gene2, gene3, such a row is an edge.
            names = {row[titles.index(a)], row[titles.index(b)]}
            others = [other for other in head if _plain_titles(other) != titles]
            if any(names & set(other) for other in others) or (number > first_data + 3):
                continue
            if (
                len(row) == 2
                and a[-1] == "1"
                and any(re.fullmatch(rf"{a[:-1]}\d+", cell) for o in others for cell in _plain_titles(o))
            ):
                continue
            if below and all(len(other) == len(row) + 1 for other in below):  # R writes no title over its row names
                titles = ["", *titles]
            return number + 1, titles, (titles.index(a), titles.index(b))
    return None


def _guess_ends(head: list[Row]) -> tuple[int, int]:
    """The first two columns, unless they show themselves to be row numbers or the relation of a triple."""
    rows = [row for row in head if sum(map(bool, row)) > 1 and not row[0].startswith("#")]
    if not rows:
        raise ValueError("no row holds two names. Give one edge a row, as in 'TP53,MDM2'")
    top, body = rows[0], rows[1:]
    if (
        len(body) > 1
        and len(top) > 2
        and all(row[0] == name for row, name in zip(body, top[-len(body[0]) + 1 :], strict=False))
    ):
        raise ValueError("it is an adjacency matrix. Give one edge a row, or pass networkx.from_pandas_adjacency(...)")
    if len({sum(map(bool, row)) for row in body}) > 3:
        raise ValueError("its rows differ in length. Give one edge a row, or name a file of gene sets *.gmt")
    if not body or min(map(len, body)) < 3:
        return 0, 1
    if not top[0] or len(top) + 1 == len(body[0]):
        return 1, 2
    first, second, third = ({row[column] for row in rows} for column in range(3))
    is_number = any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in third)
    return (0, 2) if first & third and not is_number and not second & (first | third) else (0, 1)


def _name_proteins(index: GraphIndex, path: Path) -> GraphIndex:
    symbols: dict[str, str] = {}
    for info in string_info_files(path):
        symbols.update((cells[0], cells[1]) for line in input_file(info).lines() if len(cells := line.split()) > 1)
    named = {symbols[protein]: node for protein, node in index.names.items() if protein in symbols}
    if not named:
        protein = next(iter(index.names))
        raise ValueError(
            f"it names proteins by STRING id, such as {protein}. Put STRING's "
            f"{protein.partition('.')[0]}.protein.info file, from the same download page, in the same folder"
        )
    ids = {
        name_key(name): node for protein, node in index.names.items() for name in (protein, protein.partition(".")[2])
    }
    return replace(index, names=named, aliases=ids)


def read_gene_sets(rows: Iterable[Row]) -> GraphIndex:
    """GMT: a set's name, its description, then its genes, to which Enrichr may append a weight ("TP53,1.0")."""
    sets = [row for row in rows if any(row[2:]) and not row[0].startswith("#")]
    members = [(gene.partition(",")[0], number) for number, row in enumerate(sets) for gene in row[2:] if gene]
    return replace(_index(members), group_names={"set": [row[0] for row in sets]})  # two sets may share a name


def looks_like_gene_sets(head: list[Row]) -> bool:
    """A GMT file under another suffix shows by its descriptions, which are blank, "na" or addresses."""
    rows = [row for row in head if sum(map(bool, row)) > 1]
    described = [len(row) > 2 and (row[1].lower() in ("", "na") or row[1].startswith("http")) for row in rows]
    return sum(described) > len(rows) / 2


def read_memberships(head: list[Row], rows: Iterable[Row]) -> GraphIndex | None:
    """A table with a column of sets and one of genes. None, with `rows` untouched, if there is no such header."""
    for number, row in enumerate(head[:5], 1):
        titles = _plain_titles(row)
        sets, genes = (
            [titles.index(name) for name in names if name in titles] for names in (_SET_TITLES, _GENE_TITLES)
        )
        if sets and genes:
            body = (row for row in islice(rows, number, None) if len(row) > max(genes[0], sets[0]))
            return _index([pair for row in body if all(pair := (row[genes[0]], row[sets[0]]))])
    return None


def _index(members: Sequence[tuple[str, Hashable]]) -> GraphIndex:
    return GraphIndex.from_links(sorted({gene for gene, _ in members}), [], {"set": members})
