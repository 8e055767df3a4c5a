"""From whatever a user gives as a graph to a GraphIndex."""

import csv
import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import smart_open

from knowstfm.data.addresses import PRIMEKG_CHECKSUM, PRIMEKG_URL
from knowstfm.data.cache import cache_dir
from knowstfm.data.download import cached_download
from knowstfm.data.genes import GeneNames
from knowstfm.graphs.edge_lists import Row, read_edge_list, read_interactions, string_info_files
from knowstfm.graphs.gene_sets import looks_like_gene_sets, read_gene_sets, read_memberships
from knowstfm.graphs.index import GraphIndex

if TYPE_CHECKING:
    import networkx as nx

STRING_MIN_SCORE = 0.4  # STRING's own default, "medium confidence"
_HEAD_ROWS = 200  # the layout is told from these
_CACHED_FROM_BYTES = 200_000  # a smaller file is parsed as quickly as it is loaded


def load_graph(
    source: "nx.Graph | GraphIndex | str | PathLike[str]",
    genes: GeneNames | None = None,
    min_score: float = STRING_MIN_SCORE,
) -> GraphIndex:
    """Index a networkx graph, or a file: PrimeKG, an edge list, STRING, GMT, GraphML or a saved index (.npz).

    With `genes`, old symbols, aliases and ids match too, among the columns and the nodes alike. STRING links scored
    under `min_score` (0 to 1) are left out. A large file is parsed once and then served from the cache.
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
    """The path of PrimeKG's kg.csv in the cache, downloaded (1 GB) and checked on first use."""
    return cached_download(PRIMEKG_URL, "primekg-2.1/kg.csv", PRIMEKG_CHECKSUM)


def read_graph(path: str | PathLike[str], min_score: float = STRING_MIN_SCORE) -> GraphIndex:
    """Parse a graph file, with no cache."""
    path = Path(path)
    try:
        index = _parse(path, min_score)
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read the graph {path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, SyntaxError, EOFError, OSError, BadZipFile, csv.Error) as error:
        raise ValueError(f"Cannot read the graph {path}: {str(error).rstrip('.')}.") from error
    if not index.direct.nnz and not any((members.sum(axis=0) > 1).any() for members in index.groups.values()):
        raise ValueError(f"The graph {path} holds no links. Give PrimeKG's kg.csv, an edge list or a GMT file.")
    return index.with_aliases()


def _load_file(path: Path, min_score: float) -> GraphIndex:
    if not path.is_file():
        raise FileNotFoundError(f"There is no graph file at {path}. Give PrimeKG's kg.csv, an edge list or a GMT file.")
    if path.stat().st_size < _CACHED_FROM_BYTES:
        return GraphIndex.load(path) if path.suffix == ".npz" else read_graph(path, min_score)
    # A change to the file, to STRING's names beside it or to the readers gives a new fingerprint.
    files = [path, *string_info_files(path), *sorted(Path(__file__).parent.glob("*.py"))]
    states = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in map(Path.stat, files)]
    return _load_cached(path.resolve(), min_score, _digest(states))


@lru_cache(maxsize=4)
def _load_cached(path: Path, min_score: float, fingerprint: str) -> GraphIndex:
    if path.suffix == ".npz":
        return GraphIndex.load(path)
    source = _digest((str(path), min_score))
    cached = cache_dir() / "graphs" / f"{source}-{fingerprint}.npz"
    with suppress(OSError, ValueError):
        return GraphIndex.load(cached)
    index = read_graph(path, min_score)
    with suppress(OSError):  # a read-only home costs time, not the result
        for outdated in cached.parent.glob(f"{source}-*.npz"):
            outdated.unlink()
        index.save(cached)
    return index


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _parse(path: Path, min_score: float) -> GraphIndex:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if ".graphml" in suffixes:
        import networkx as nx

        return load_graph(nx.read_graphml(path))
    if ".xlsx" in suffixes:
        import pandas as pd

        sheet = pd.read_excel(path, header=None, dtype=str, keep_default_na=False, engine="calamine")
        return _parse_rows(([cell.strip() for cell in row] for row in sheet.to_numpy()), path, None, min_score)
    with smart_open.open(path, encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, _HEAD_ROWS))
        if "".join(lines[:5]).lstrip().startswith("<"):
            raise ValueError("it is a web page, as a failed download leaves behind. Download the file again")
        delimiter = _find_delimiter(lines)
        text = chain(lines, file) if delimiter != " " else (" ".join(line.split()) for line in chain(lines, file))
        cells = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        return _parse_rows(([cell.strip() for cell in row] for row in cells), path, delimiter, min_score)


def _find_delimiter(lines: list[str]) -> str:
    """The mark that splits most lines, or else a space."""
    # networkx ends each line with the edge's attributes in braces.
    data = [re.sub(r" \{.*\}\s*$", "", line) for line in lines if line.strip() and not line.startswith("#")]
    split = {mark: sum(len(row) > 1 for row in csv.reader(data, delimiter=mark)) for mark in "\t;,|"}
    best = max(split, key=split.__getitem__)
    return best if split[best] and split[best] >= len(data) / 2 else " "


def _parse_rows(rows: Iterator[Row], path: Path, delimiter: str | None, min_score: float) -> GraphIndex:
    head = list(islice(rows, _HEAD_ROWS))
    for number, row in enumerate(head, 1):
        header = [cell.lower().replace(" ", "_") for cell in row]
        if {"x_id", "y_id"} <= set(header):
            from knowstfm.graphs.primekg import read_primekg

            if delimiter is None:
                raise ValueError("PrimeKG does not fit in a workbook. Give it as a CSV file")
            return read_primekg(path, header, delimiter, skip_rows=number)
    rows, suffixes = chain(head, rows), [suffix.lower() for suffix in path.suffixes]
    if ".sif" in suffixes:
        return read_interactions(rows)
    if ".gmt" in suffixes or looks_like_gene_sets(head):
        return read_gene_sets(rows)
    if (index := read_memberships(head, rows)) is not None:
        return index
    return read_edge_list(head, rows, path, min_score)
