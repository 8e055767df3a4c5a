"""Small random draws that the simulators share.

Their settings follow one convention. A probability is a single number. A `Range` is drawn from anew at every use; one
that reaches too far, such as a share below 0, is cut off there. A "scatter" is a deviation of logarithms.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

type Range = tuple[float, float]
type Mixture = tuple[tuple[float, Range], ...]  # ranges, each after its probability
BALANCED_PROBABILITY = 0.2
CLASS_EVENNESS = (1, 8)  # otherwise: the concentration of the classes' Dirichlet shares


@dataclass(frozen=True)
class SimulatedTable:
    values: np.ndarray  # (R, C)
    labels: np.ndarray  # (R,) classes; or, where no classes were asked for, standardised liabilities
    groups: np.ndarray  # (2, n): pairs of a column and a group of columns that it truly belongs to
    categorical: np.ndarray  # (C,) bool
    studied: np.ndarray  # (C,) z scores: how well studied a column is, which may go with its mattering


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def from_mixture(rng: Generator, mixture: Mixture) -> float:
    """Log-uniform within one of the ranges."""
    probabilities, ranges = zip(*mixture, strict=True)
    return log_uniform(rng, *ranges[rng.choice(len(ranges), p=probabilities) if len(ranges) > 1 else 0])


def one_of(rng: Generator, probabilities: Mapping[str, float]) -> str:
    return str(rng.choice(list(probabilities), p=list(probabilities.values())))


def normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def cheap_normal(rng: Generator, rows: int, columns: int) -> np.ndarray:
    """Rows cut at random from one long draw. They overlap, but never column on column, so they are uncorrelated."""
    windows = np.lib.stride_tricks.sliding_window_view(normal(rng, 4 * (columns + rows)), columns)
    return windows[rng.choice(len(windows), rows, replace=False)]


def log_normal(rng: Generator, spread: float, *shape: int) -> np.ndarray:
    return np.exp(spread * normal(rng, *shape))


def standardise(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    return centred / (np.sqrt(np.square(centred).mean(0)) + 1e-6)


def class_shares(rng: Generator, classes: int, smallest: float) -> np.ndarray:
    if rng.random() < BALANCED_PROBABILITY:
        return np.full(classes, 1 / classes)
    shares = rng.dirichlet(np.full(classes, log_uniform(rng, *CLASS_EVENNESS))) + smallest
    return shares / shares.sum()


def labels_with_shares(rng: Generator, shares: np.ndarray, rows: int) -> np.ndarray:
    return rng.permutation(np.searchsorted(np.cumsum(shares)[:-1], (np.arange(rows) + 0.5) / rows))


def draw_labels(rng: Generator, rows: int, classes: int, smallest: float) -> np.ndarray:
    """The smallest class has about `smallest` of an even share. With 0 classes, liabilities."""
    if not classes:
        return standardise(normal(rng, rows))
    return labels_with_shares(rng, class_shares(rng, classes, smallest / classes), rows)


def stratified_order(rng: Generator, labels: np.ndarray, support: int) -> np.ndarray:
    """Rows in an order whose first `support` have the class shares of the whole, as in a stratified fold."""
    if labels.dtype.kind == "f":
        return rng.permutation(len(labels))
    by_class = np.lexsort((rng.random(len(labels)), labels))
    chosen = np.zeros(len(labels), bool)
    chosen[((np.arange(support) + rng.random()) * len(labels) / support).astype(int)] = True
    return np.r_[rng.permutation(by_class[chosen]), by_class[~chosen]]


def mislabel(rng: Generator, labels: np.ndarray, share: float) -> np.ndarray:
    """Shuffling some labels among themselves keeps the class sizes."""
    chosen = np.flatnonzero(rng.random(len(labels)) < share)
    labels = labels.copy()
    labels[chosen] = labels[rng.permutation(chosen)]
    return labels
