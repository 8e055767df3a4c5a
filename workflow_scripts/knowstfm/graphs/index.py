"""A knowledge graph kept sparse, and its projection onto a table's columns (section 3.2 of the paper).

Genes that share a disease or a pathway are stored as members of a group and never as pairs: one large pathway would
be millions of pairs. Shapes: N nodes, G groups, C columns.
"""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from scipy import sparse

from knowstfm.data.genes import GeneNames, date_genes, name_key
from knowstfm.data.species import are_running_numbers, look_like_rodent_genes
from knowstfm.io.storage import atomic_path, checked, versioned


class Relations(NamedTuple):
    direct: sparse.csr_array  # (C, C), 0/1, symmetric, empty diagonal
    groups: dict[str, sparse.csr_array]  # per relation (C, G), 0/1; only groups that hold two columns or more


@dataclass(frozen=True, eq=False, repr=False)
class GraphIndex:
    """Direct links and group memberships, with the names that lead to each node. `load_graph` makes one.

    Examples
    --------
    >>> GraphIndex.from_links([], [("TP53", "MDM2")], {"pathway": [("TP53", "repair"), ("ATM", "repair")]})
    GraphIndex(3 nodes, 1 direct links, 1 pathway groups)
    """

    names: Mapping[str, int]  # matched exactly, against str(column)
    direct: sparse.csr_array  # (N, N) bool
    groups: Mapping[str, sparse.csr_array] = field(default_factory=dict)  # (N, G) bool
    aliases: Mapping[str, int] = field(default_factory=dict)  # matched against name_key(column)
    group_names: Mapping[str, Sequence[str]] = field(default_factory=dict)  # per relation (G,), for a report to show

    @classmethod
    def from_links(
        cls,
        nodes: Iterable[Hashable],
        links: Iterable[tuple[Hashable, Hashable]],
        memberships: Mapping[str, Iterable[tuple[Hashable, Hashable]]] | None = None,
    ) -> Self:
        """From (node, node) links and, per relation, (node, group) pairs. Direction and self-loops are dropped."""
        names = {name: node for node, name in enumerate(dict.fromkeys(map(str, nodes)))}

        def number(pairs: Iterable[tuple[Hashable, Hashable]], right: dict[str, int]) -> np.ndarray:
            numbered = ((names.setdefault(str(a), len(names)), right.setdefault(str(b), len(right))) for a, b in pairs)
            return np.fromiter(numbered, dtype=(np.int32, 2)).T

        ends = number(links, names)
        numbers: dict[str, dict[str, int]] = {relation: {} for relation in memberships or {}}
        members = {relation: number(pairs, numbers[relation]) for relation, pairs in (memberships or {}).items()}
        groups = {name: _matrix(pairs, (len(names), pairs[1].max(initial=-1) + 1)) for name, pairs in members.items()}
        direct = _undirected(_matrix(ends, (len(names), len(names))))
        return cls(names, direct, groups, group_names={relation: list(each) for relation, each in numbers.items()})

    def __len__(self) -> int:
        return self.direct.shape[0]

    def __repr__(self) -> str:
        groups = "".join(f", {members.shape[1]:,} {relation} groups" for relation, members in self.groups.items())
        return f"GraphIndex({len(self):,} nodes, {self.direct.nnz // 2:,} direct links{groups})"

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # immutable, and scikit-learn's clone would copy it for every fold

    def for_columns(self, columns: Sequence[Hashable]) -> Self:
        """Without the aliases that would mislead: a rodent's genes match by symbol, and running numbers are no ids."""
        if self.aliases and are_running_numbers(columns):
            return replace(self, aliases={})
        if self.aliases and look_like_rodent_genes(columns):
            return replace(self, aliases={name_key(name): node for name, node in self.names.items()})
        return self

    def locate(self, columns: Iterable[Hashable]) -> np.ndarray:
        """Each column's node, or -1. Only text reaches an alias: an array's column 7157 is not the Entrez gene 7157."""
        columns = list(columns)
        aliases = self.for_columns(columns).aliases

        def node(column: Hashable) -> int:
            if (exact := self.names.get(str(column))) is not None:
                return exact
            if not (aliases and isinstance(column, str)):
                return -1
            key = name_key(column)
            if key not in aliases and len(meant := date_genes(key)) == 1:
                key = meant[0]
            return aliases.get(key, -1)

        return np.fromiter(map(node, columns), dtype=np.int64)

    def covers(self, columns: Iterable[Hashable]) -> np.ndarray:
        """Which columns are nodes of the graph.

        Examples
        --------
        >>> GraphIndex.from_links([], [("TP53", "MDM2")]).covers(["TP53", "age"])
        array([ True, False])
        """
        return self.locate(columns) >= 0

    def relations(self, columns: Iterable[Hashable]) -> Relations:
        """The graph among `columns` with its groups left as groups, which is cheap at any width."""
        pick = _assignment(self.locate(columns), len(self))  # (C, N)
        groups = {}
        for relation, members in self.groups.items():
            held = (pick @ members).astype(np.float32)
            groups[relation] = held[:, held.sum(axis=0) > 1].sorted_indices()
        return Relations((pick @ self.direct @ pick.T).astype(np.float32).sorted_indices(), groups)

    def members(self, relation: str, columns: Iterable[Hashable]) -> tuple[list[str], sparse.csr_array]:
        """The names of a relation's groups, and (C, G) marks of the columns that each holds.

        Examples
        --------
        >>> graph = GraphIndex.from_links([], [], {"pathway": [("TP53", "repair"), ("ATM", "repair")]})
        >>> names, held = graph.members("pathway", ["age", "ATM"])
        >>> names, held.toarray().tolist()
        (['repair'], [[False], [True]])
        """
        held = _assignment(self.locate(columns), len(self)) @ self.groups[relation]
        numbered = (f"{relation} {number + 1}" for number in range(held.shape[1]))
        return list(self.group_names.get(relation, numbered)), held

    def project(self, columns: Iterable[Hashable], max_links: float = np.inf) -> sparse.csr_array:
        """(C, C), 0/1, symmetric, empty diagonal: columns are linked directly or through a shared group.

        The largest groups are left out until the others link at most `max_links` pairs.

        Examples
        --------
        >>> GraphIndex.from_links([], [("TP53", "MDM2")]).project(["MDM2", "age", "TP53"]).toarray().tolist()
        [[0.0, 0.0, 1.0], [0.0, 0.0, 0.0], [1.0, 0.0, 0.0]]
        """
        direct, groups = self.relations(columns)
        linked = direct.astype(bool)
        if groups:
            members = sparse.hstack(list(groups.values()), format="csr", dtype=bool)
            sizes = members.sum(axis=0)
            smallest_first = np.argsort(sizes, kind="stable")
            members = members[:, smallest_first[np.cumsum((sizes * (sizes - 1) // 2)[smallest_first]) <= max_links]]
            shared = (members @ members.T).tocsc().T  # symmetric, so this only sorts the indices, in linear time
            linked = linked + shared
        return _without_diagonal(linked).astype(np.float32)

    def shuffled(self, seed: int, columns: Iterable[Hashable] | None = None) -> Self:
        """The same topology, with the nodes of `columns` (default: all nodes) dealt out among them at random.

        Examples
        --------
        >>> GraphIndex.from_links("abcd", ["ab", "ac"]).shuffled(seed=0).project("abcd").sum(axis=0).tolist()
        [1.0, 2.0, 1.0, 0.0]
        """
        moved = np.arange(len(self)) if columns is None else np.setdiff1d(self.locate(columns), [-1])
        order = np.arange(len(self))
        order[moved] = np.random.default_rng(seed).permutation(moved)
        return self._mapped(_assignment(order, len(self)))

    def with_aliases(self, genes: GeneNames | None = None) -> Self:
        """Match columns whatever their case and, given HGNC's table, under any name of their gene.

        Nodes that turn out to be one are merged. An Entrez id held as an alias outranks the node's own name.
        """
        if genes is None or look_like_rodent_genes(self.names) or are_running_numbers(self.names):
            genes = GeneNames()
        known = {node: name_key(name) for name, node in self.names.items()}
        known |= {node: gene for name, node in self.names.items() if (gene := genes.resolve(name))}
        known |= {node: gene for key, node in self.aliases.items() if key.isdigit() and (gene := genes.resolve(key))}
        kept: dict[str | int, int] = {}  # what a node is known as -> its new number
        new = [kept.setdefault(known.get(node, node), len(kept)) for node in range(len(self))]

        names = {name: new[node] for name, node in self.names.items() if genes.resolve(name) in (None, known[node])}
        names |= {gene: node for gene, node in kept.items() if isinstance(gene, str) and genes.resolve(gene) == gene}
        aliases = {key: new[node] for key, node in self.aliases.items() if key not in genes.table}
        aliases |= {key: kept[meant[0]] for key, meant in genes.table.items() if len(meant) == 1 and meant[0] in kept}
        aliases |= {name_key(name): node for name, node in (names | kept).items() if isinstance(name, str)}
        merged = self._mapped(_assignment(np.array(new, dtype=np.int64), len(kept)).T.tocsr())
        return replace(merged, names=names, aliases=aliases)

    def _mapped(self, mapping: sparse.csr_array) -> Self:
        """Give each row of `mapping` (new N, N) the links of the nodes that it marks."""
        groups = {relation: mapping @ members for relation, members in self.groups.items()}
        return replace(self, direct=_without_diagonal(mapping @ self.direct @ mapping.T), groups=groups)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file for `load_graph`: a JSON header, then the (row, column) pairs of each matrix.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> with TemporaryDirectory() as folder:
        ...     GraphIndex.from_links([], [("TP53", "MDM2")]).save(f"{folder}/graph.npz")
        ...     GraphIndex.load(f"{folder}/graph.npz")
        GraphIndex(2 nodes, 1 direct links)
        """
        matrices = [sparse.triu(self.direct), *self.groups.values()]
        header = {
            "names": self.names,
            "aliases": self.aliases,
            "relations": list(self.groups),
            "group_names": self.group_names,
            "shapes": [list(map(int, matrix.shape)) for matrix in matrices],
        }
        pairs = [np.array(matrix.nonzero(), dtype=np.int32) for matrix in matrices]
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, *pairs, header=np.frombuffer(json.dumps(versioned(header)).encode(), np.uint8))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        with _whole(path), Path(path).open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
            header = dict(json.loads(arrays["header"].tobytes()))
        checked(path, header)
        with _whole(path):
            direct, *groups = (_matrix(arrays[f"arr_{i}"], shape) for i, shape in enumerate(header["shapes"]))
            relations = dict(zip(header["relations"], groups, strict=True))
            return cls(
                header["names"], _undirected(direct), relations, header["aliases"], header.get("group_names", {})
            )


@contextmanager
def _whole(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a whole graph index. Build it again from its source.") from error


def _matrix(marks: np.ndarray, shape: Sequence[int]) -> sparse.csr_array:
    rows, columns = marks
    return sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=tuple(shape))


def _assignment(nodes: np.ndarray, count: int) -> sparse.csr_array:
    """(len(nodes), count), with a mark in each row whose node is not -1."""
    known = np.flatnonzero(nodes >= 0)
    return _matrix(np.stack([known, nodes[known]]), (len(nodes), count))


def _undirected(matrix: sparse.csr_array) -> sparse.csr_array:
    return _without_diagonal(matrix + matrix.T)


def _without_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(matrix > sparse.eye_array(matrix.shape[0], dtype=bool, format="csr"))
