"""The structural causal model on a graph: node = ±asinh(h(Σ over parents of (W parent + b))) + noise.

Values are laid out as (columns, rows), so that a node's columns are one contiguous slice.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.causal.samplers import CausalGraph

# Each h, with the steepest slope of asinh(h(z)).
BENDS: tuple[tuple[Callable[[np.ndarray], np.ndarray], float], ...] = (
    (np.positive, 1.0),
    (lambda z: np.maximum(z, 0.1 * z), 1.0),
    (np.square, 2**0.5),
)
MAX_LOOP_GAIN = 0.9
TOLERANCE = 1e-3  # of an equilibrium: a hundredth of the least noise
MAX_SWEEPS = 200  # 0.9 ** 200 is far below float32's resolution


@dataclass(frozen=True)
class Mechanism:
    columns: slice
    bend: int
    sign: float


@dataclass(frozen=True)
class Scm:
    weights: np.ndarray  # (columns, columns), [effect, cause]
    bias: np.ndarray  # (columns, 1)
    noise: np.ndarray  # (columns, 1) standard deviations
    mechanisms: tuple[Mechanism, ...]  # of the nodes that have causes, in causal order
    cyclic: bool

    def simulate(self, rng: Generator, rows: int) -> np.ndarray:
        return self.solve(self.noise * rng.standard_normal((len(self.noise), rows), dtype=np.float32))

    def solve(self, noise: np.ndarray) -> np.ndarray:
        """One sweep solves an acyclic model. With loops, sweeps repeat until nothing moves."""
        values = noise.copy()
        for _ in range(MAX_SWEEPS):
            before = values.copy()
            self.sweep(values, noise)
            if not self.cyclic or np.abs(values - before).max() < TOLERANCE:
                break
        return values

    def sweep(self, values: np.ndarray, noise: np.ndarray) -> None:
        for mechanism in self.mechanisms:
            own = mechanism.columns
            bent = BENDS[mechanism.bend][0](self.weights[own] @ values + self.bias[own])
            values[own] = mechanism.sign * np.arcsinh(bent) + noise[own]


def sample_scm(
    graph: CausalGraph, rng: Generator, root_noise: tuple[float, float], node_noise: tuple[float, float]
) -> Scm:
    """Hang mechanisms on the graph. A noise setting is (shift, mean): its deviation is shift + Exp(mean)."""
    owner, nodes = graph.owner, len(graph.edges)
    causes = (graph.edges | graph.feedback).T  # [effect, cause]
    caused = causes.any(1)
    shift, mean = np.where(caused[:, None], node_noise, root_noise).T
    noise = shift + rng.exponential(mean)
    bends, signs = rng.integers(len(BENDS), size=nodes), rng.choice([-1.0, 1.0], size=nodes)
    bias = (rng.uniform(-1, 1, (len(owner), nodes)) * causes[owner]).sum(1)  # every edge brings its own

    entries = rng.uniform(-1, 1, (len(owner), len(owner)))
    weights = entries * graph.edges.T[owner][:, owner]
    if cyclic := bool(graph.feedback.any()):
        slopes = np.array([slope for _, slope in BENDS])[bends[owner], None]
        backward = entries * graph.feedback.T[owner][:, owner]
        weights += backward * min(1, MAX_LOOP_GAIN / _loop_gain(slopes * weights, slopes * backward))

    starts = np.searchsorted(owner, np.arange(nodes + 1))
    mechanisms = tuple(
        Mechanism(slice(starts[node], starts[node + 1]), int(bends[node]), float(signs[node]))
        for node in _causal_order(graph.edges)
        if caused[node]
    )
    single = np.float32
    return Scm(
        weights.astype(single), bias[:, None].astype(single), noise[owner, None].astype(single), mechanisms, cyclic
    )


def _loop_gain(forward: np.ndarray, backward: np.ndarray) -> float:
    """A bound on how much of an error survives a sweep: e' ≤ |forward| e' + |backward| e, entry by entry.

    Below 1, sweeping is a contraction, so there is exactly one equilibrium and every start reaches it.
    """
    survival = np.linalg.solve(np.eye(len(forward)) - np.abs(forward), np.abs(backward))
    looped = backward.any(0)  # the other columns of `survival` are zero, and add no eigenvalue but 0
    return float(np.abs(np.linalg.eigvals(survival[looped][:, looped])).max())


def _causal_order(edges: np.ndarray) -> Iterator[int]:
    waiting = np.ones(len(edges), dtype=bool)
    while (ready := waiting & ~(waiting @ edges)).any():
        yield from np.flatnonzero(ready).tolist()
        waiting &= ~ready
