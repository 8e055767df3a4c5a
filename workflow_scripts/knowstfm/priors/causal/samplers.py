"""The graph families. Each wires a number of nodes, and `sample_graph` makes a prediction problem of the wiring.

An adjacency matrix holds edges[parent, child]. A pair of numbers is a range, drawn from anew for every graph.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

MAX_ATTEMPTS = 2000


@dataclass(frozen=True)
class CausalGraph:
    edges: np.ndarray  # (N, N) bool, acyclic
    feedback: np.ndarray  # (N, N) bool, edges that close a loop
    owner: np.ndarray  # (columns,) the node of each column, ascending
    visible: np.ndarray  # (columns,) bool; the hidden ones confound
    target: int


@dataclass(frozen=True)
class Sampler(ABC):
    """The two settings here are the ones that the study tunes for every family."""

    max_hidden: float = 0.3  # a graph hides each column with one probability, uniform up to this
    max_classes: int = 10

    # Where node numbers say nothing about causal depth, the last node is the target. Elsewhere it is drawn.
    fixed_target: ClassVar[bool] = False

    @abstractmethod
    def wire(self, rng: Generator, nodes: int) -> np.ndarray: ...

    def close_loops(self, rng: Generator, edges: np.ndarray) -> np.ndarray:
        return np.zeros_like(edges)


@dataclass(frozen=True)
class ErdosRenyi(Sampler):
    edge_probability: tuple[float, float] = (0.1, 0.4)
    fixed_target = True

    def wire(self, rng: Generator, nodes: int) -> np.ndarray:
        probability = max(rng.uniform(*self.edge_probability), 2 / nodes**1.2)  # Do-PFN's floor, for small graphs
        return _orient(np.triu(rng.random((nodes, nodes)) < probability, 1), rng.permutation(nodes))


@dataclass(frozen=True)
class BarabasiAlbertHierarchical(Sampler):
    """Edges point from old nodes to young ones, so hubs are sources."""

    links: tuple[int, int] = (1, 4)  # made by each new node

    def wire(self, rng: Generator, nodes: int) -> np.ndarray:
        links = min(draw_integer(rng, self.links), nodes - 2)
        edges = np.zeros((nodes, nodes), dtype=bool)
        edges[0, 1 : links + 1] = True  # a star to start from
        degrees = (edges.sum(0) + edges.sum(1)).astype(float)
        waits = rng.standard_exponential((nodes, nodes))
        for node in range(links + 1, nodes):
            # The shortest of waits / degree are a draw without replacement, in proportion to degree.
            chosen = (waits[node, :node] / degrees[:node]).argsort()[:links]
            edges[chosen, node] = True
            degrees[chosen] += 1
            degrees[node] = links
        return edges


@dataclass(frozen=True)
class BarabasiAlbertRandom(Sampler):
    """The same hubs under a random causal order, which makes colliders of them."""

    links: tuple[int, int] = (2, 4)  # the target is the youngest node, and needs two: a parent and a child
    fixed_target = True

    def wire(self, rng: Generator, nodes: int) -> np.ndarray:
        return _orient(BarabasiAlbertHierarchical(links=self.links).wire(rng, nodes), rng.permutation(nodes))


@dataclass(frozen=True)
class StochasticBlock(Sampler):
    """Communities of consecutive nodes, with edges from low numbers to high: early blocks cascade into late ones."""

    blocks: tuple[int, int] = (2, 5)
    inside_probability: tuple[float, float] = (0.5, 0.9)
    between_probability: tuple[float, float] = (0.01, 0.05)

    def wire(self, rng: Generator, nodes: int) -> np.ndarray:
        block = np.arange(nodes) * min(draw_integer(rng, self.blocks), nodes // 2) // nodes
        inside, between = rng.uniform(*self.inside_probability), rng.uniform(*self.between_probability)
        return np.triu(rng.random((nodes, nodes)) < np.where(block[:, None] == block, inside, between), 1)


@dataclass(frozen=True)
class Feedback(ErdosRenyi):
    """Erdős–Rényi, and some nodes also act back on a parent or a grandparent."""

    loops: tuple[int, int] = (1, 4)

    def close_loops(self, rng: Generator, edges: np.ndarray) -> np.ndarray:
        ancestors, descendants = np.nonzero(edges | (edges @ edges))
        chosen = rng.permutation(len(ancestors))[: draw_integer(rng, self.loops)]
        feedback = np.zeros_like(edges)
        feedback[descendants[chosen], ancestors[chosen]] = True
        return feedback


FAMILIES: dict[str, type[Sampler]] = {
    "erdos_renyi": ErdosRenyi,
    "ba_hierarchical": BarabasiAlbertHierarchical,
    "ba_random": BarabasiAlbertRandom,
    "stochastic_block": StochasticBlock,
    "feedback": Feedback,
}


def sample_graph(sampler: Sampler, rng: Generator, nodes: int, node_columns: tuple[int, int]) -> CausalGraph:
    """Draw until the target is interior: it has a visible column, and so do one of its parents and one child."""
    for _ in range(MAX_ATTEMPTS):
        edges = sampler.wire(rng, nodes)
        owner = np.repeat(np.arange(nodes), rng.integers(*node_columns, size=nodes, endpoint=True))
        visible = rng.random(len(owner)) >= rng.uniform(0, sampler.max_hidden)
        seen = np.bincount(owner[visible], minlength=nodes) > 0
        interior = seen & (seen @ edges) & (edges @ seen)
        if interior[-1] if sampler.fixed_target else interior.any():
            target = nodes - 1 if sampler.fixed_target else int(rng.choice(np.flatnonzero(interior)))
            return CausalGraph(edges, sampler.close_loops(rng, edges), owner, visible, target)
    raise ValueError(
        f"{sampler} gave no target with a visible parent and child in {MAX_ATTEMPTS} graphs of {nodes} nodes. "
        "Allow more nodes or edges, or hide fewer columns."
    )


def draw_integer(rng: Generator, bounds: tuple[int, int]) -> int:
    return int(rng.integers(*bounds, endpoint=True))


def _orient(links: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Point every link from the node of lower rank to the node of higher rank."""
    return (links | links.T) & (rank[:, None] < rank)
