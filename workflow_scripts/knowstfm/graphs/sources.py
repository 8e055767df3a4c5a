"""From whatever a user gives as a graph to a GraphIndex."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from knowstfm.data.download import cached_download
from knowstfm.data.genes import GeneNames
from knowstfm.data.locations import PRIMEKG_CHECKSUM, PRIMEKG_URL, cache_dir
from knowstfm.data.names import squeeze
from knowstfm.graphs.edge_lists import (
    looks_like_gene_sets,
    read_edge_list,
    read_gene_sets,
    read_interactions,
    read_memberships,
    string_info_files,
)
from knowstfm.graphs.index import GraphIndex
from knowstfm.io.delimited import Row, split_rows
from knowstfm.io.inputs import InputFile, input_file, reading
from knowstfm.io.storage import short_digest
from knowstfm.io.typed_files import parquet_rows, worksheet_rows, worksheets

if TYPE_CHECKING:
    import networkx as nx

STRING_MIN_SCORE = 0.4  # STRING's own default, "medium confidence"
_NODE_NAMES = ("genesymbol", "symbol", "displayname", "name", "sharedname", "label")  # best first
_HEAD_ROWS = 200  # the layout is told from these
_CACHED_FROM_BYTES = 200_000  # a smaller file is parsed as quickly as it is loaded


def load_graph(
    source: nx.Graph | GraphIndex | str | PathLike[str],
    genes: GeneNames | None = None,
    min_score: float = STRING_MIN_SCORE,
) -> GraphIndex:
    """Index a graph. A large file is parsed once and then loaded from the cache.

    Parameters
    ----------
    source : networkx.Graph, GraphIndex or path
        A file may be PrimeKG, an edge list, STRING, GMT, GraphML or a saved index (.npz).
    genes : GeneNames, optional
        With them, old symbols, aliases and ids match too, among the columns and the nodes alike.
    min_score : float
        STRING links scored under it (0 to 1) are left out.

    Examples
    --------
    >>> import networkx as nx
    >>> load_graph(nx.Graph([("TP53", "MDM2")]))
    GraphIndex(2 nodes, 1 direct links)
    """
    if not 0 <= min_score <= 1:
        raise ValueError(f"min_score={min_score!r} is not between 0 and 1. For STRING's 700, give 0.7.")
    if isinstance(source, GraphIndex):
        index = source
    elif isinstance(source, str | PathLike):
        index = _load_file(Path(source).expanduser(), min_score)
    elif hasattr(source, "nodes") and hasattr(source, "edges"):
        index = GraphIndex.from_links(source.nodes, source.edges())
    else:
        raise TypeError(f"The graph is a {type(source).__name__}. Give a networkx graph or the path of a graph file.")
    return index if genes is None else index.with_aliases(genes)


def fetch_primekg() -> Path:
    """The path of PrimeKG's kg.csv in the cache, downloaded (1 GB) and checked on first use.

    Examples
    --------
    >>> graph = load_graph(fetch_primekg())  # doctest: +SKIP
    """
    return cached_download(PRIMEKG_URL, "primekg-2.1/kg.csv", PRIMEKG_CHECKSUM)


def read_graph(path: str | PathLike[str], min_score: float = STRING_MIN_SCORE) -> GraphIndex:
    """Parse a graph file, with no cache."""
    path = Path(path)
    with reading(f"Cannot read the graph {path}"):
        index = _parse(path, min_score)
    if not index.direct.nnz and not any((members.sum(axis=0) > 1).any() for members in index.groups.values()):
        raise ValueError(f"The graph {path} holds no links. Give PrimeKG's kg.csv, an edge list or a GMT file.")
    return index.with_aliases()


def _load_file(path: Path, min_score: float) -> GraphIndex:
    if not path.is_file():
        raise FileNotFoundError(f"There is no graph file at {path}. Give PrimeKG's kg.csv, an edge list or a GMT file.")
    if path.stat().st_size < _CACHED_FROM_BYTES:
        return GraphIndex.load(path) if path.suffix == ".npz" else read_graph(path, min_score)
    # A change to the file, to STRING's names beside it or to the readers gives a new fingerprint.
    files = [path, *string_info_files(path), *_readers()]
    states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in map(Path.stat, files)]
    return _load_cached(path.resolve(), min_score, short_digest(states))


@lru_cache(maxsize=4)
def _load_cached(path: Path, min_score: float, fingerprint: str) -> GraphIndex:
    if path.suffix == ".npz":
        return GraphIndex.load(path)
    source = short_digest((str(path), min_score))
    cached = cache_dir() / "graphs" / f"{source}-{fingerprint}.npz"
    with suppress(OSError, ValueError):
        return GraphIndex.load(cached)
    index = read_graph(path, min_score)
    with suppress(OSError):  # a read-only home costs time, not the result
        for outdated in cached.parent.glob(f"{source}-*.npz"):
            outdated.unlink()
        index.save(cached)
    return index


def _readers() -> list[Path]:
    library = Path(__file__).parents[1]
    return sorted(
        file for folder in (Path(__file__).parent, library / "io", library / "data") for file in folder.glob("*.py")
    )


def _parse(path: Path, min_score: float) -> GraphIndex:
    file = input_file(path)
    if file.kind == "text" and (file.suffix == ".graphml" or b"<graphml" in file.start(1000)):
        return _read_graphml(file)
    delimiter, cells = _read_cells(file)
    rows = ([cell.strip().strip("\0") for cell in row] for row in cells)
    head = list(islice(rows, _HEAD_ROWS))
    every_row = chain(head, rows)
    for number, row in enumerate(head, 1):
        header = [cell.lower().replace(" ", "_") for cell in row]
        if {"x_id", "y_id"} <= set(header):
            from knowstfm.graphs.primekg import gather_rows, index_primekg, stream_rows

            below = islice(every_row, number, None)
            return index_primekg(
                stream_rows(file, header, delimiter, number) if delimiter else gather_rows(header, below)
            )
    if file.suffix == ".sif":
        return read_interactions(every_row)
    if file.suffix == ".gmt" or looks_like_gene_sets(head):
        return read_gene_sets(every_row)
    if (index := read_memberships(head, every_row)) is not None:
        return index
    return read_edge_list(head, every_row, path, min_score)


def _read_cells(file: InputFile) -> tuple[str | None, Iterator[Row]]:
    """The delimiter, if the file is text, and the rows."""
    if file.kind == "workbook":
        return None, worksheet_rows(max(worksheets(file).values(), key=lambda sheet: sheet.height))
    if file.kind == "parquet":
        return None, parquet_rows(file)
    if file.kind != "text":
        raise ValueError(f"it is a file of the kind {file.kind}. Give an edge list, a GMT file or GraphML")
    # networkx ends each line with the edge's attributes in braces.
    return split_rows(re.sub(r" \{.*\}\s*$", "", line) if "{" in line else line for line in file.lines())


def _read_graphml(file: InputFile) -> GraphIndex:
    """Cytoscape, igraph and Gephi number the nodes, and keep their names in an attribute."""
    import networkx as nx

    with file.open_bytes() as stream:
        graph = nx.read_graphml(stream)
    for title in _NODE_NAMES:
        names = {
            node: str(value)
            for node, attributes in graph.nodes(data=True)
            for key, value in attributes.items()
            if squeeze(key) == title and str(value).strip()
        }
        if len(names) > len(graph) / 2 and all(re.fullmatch(r"n?\d+", node) for node in graph):
            # A node without a name must not be taken for the Entrez gene of its number.
            return load_graph(nx.relabel_nodes(graph.subgraph(names), names))
    return load_graph(graph)
