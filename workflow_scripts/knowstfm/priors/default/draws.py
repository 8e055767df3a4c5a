"""Small random draws that the simulators share.

Their settings follow one convention. A probability is a single number. A `Range` is drawn from anew at every use; one
that reaches too far, such as a share below 0, is cut off there. A "scatter" is a deviation of logarithms.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

Range = tuple[float, float]
Mixture = tuple[tuple[float, Range], ...]  # ranges, each after its probability
BALANCED_PROBABILITY = 0.2
CLASS_EVENNESS = (1, 8)  # otherwise: the concentration of the classes' Dirichlet shares


@dataclass(frozen=True)
class SimulatedTable:
    values: np.ndarray  # (R, C)
    labels: np.ndarray  # (R,)
    groups: np.ndarray  # (2, n): pairs of a column and a group of columns that it truly belongs to
    categorical: np.ndarray  # (C,) bool
    studied: np.ndarray  # (C,) z scores: how well studied a column is, which may go with its mattering


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def from_mixture(rng: Generator, mixture: Mixture) -> float:
    """Log-uniform within one of the ranges."""
    probabilities, ranges = zip(*mixture, strict=True)
    return log_uniform(rng, *ranges[rng.choice(len(ranges), p=probabilities) if len(ranges) > 1 else 0])


def one_of(rng: Generator, probabilities: dict[str, float]) -> str:
    return str(rng.choice(list(probabilities), p=list(probabilities.values())))


def normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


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


def mislabel(rng: Generator, labels: np.ndarray, share: float) -> np.ndarray:
    """Shuffling some labels among themselves keeps the class sizes."""
    chosen = np.flatnonzero(rng.random(len(labels)) < share)
    labels = labels.copy()
    labels[chosen] = labels[rng.permutation(chosen)]
    return labels
