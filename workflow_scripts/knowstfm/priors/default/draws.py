"""Small random draws that the generators share."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator


@dataclass(frozen=True)
class Simulated:
    values: np.ndarray  # (R, C)
    labels: np.ndarray  # (R,)
    groups: np.ndarray  # (2, n): pairs of a column and a group of columns that it truly belongs to
    categorical: np.ndarray  # (C,) bool
    renown: np.ndarray  # (C,) z scores: how well studied a column is, which may go with its mattering


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def log_normal(rng: Generator, spread: float, *shape: int) -> np.ndarray:
    return np.exp(spread * normal(rng, *shape))


def standardise(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    return centred / (np.sqrt(np.square(centred).mean(0)) + 1e-6)


def class_shares(rng: Generator, classes: int, smallest: float) -> np.ndarray:
    if rng.random() < 0.2:
        return np.full(classes, 1 / classes)
    shares = rng.dirichlet(np.full(classes, log_uniform(rng, 1, 8))) + smallest
    return shares / shares.sum()


def labels_with_shares(rng: Generator, shares: np.ndarray, rows: int) -> np.ndarray:
    return rng.permutation(np.searchsorted(np.cumsum(shares)[:-1], (np.arange(rows) + 0.5) / rows))


def mislabel(rng: Generator, labels: np.ndarray, share: float) -> np.ndarray:
    """Shuffling some labels among themselves keeps the class sizes."""
    chosen = np.flatnonzero(rng.random(len(labels)) < share)
    labels = labels.copy()
    labels[chosen] = labels[rng.permutation(chosen)]
    return labels
