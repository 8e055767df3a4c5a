"""How hidden quantities get written down: skewed, rounded, flagged, coded or left blank."""

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import log_normal, log_uniform, normal, standardise

KINDS = ("plain", "skewed", "mostly zero", "graded", "flag", "category")
KIND_ODDS = np.array([1.0, 0.8, 0.35, 0.5, 0.7, 0.5])


def record(rng: Generator, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The recorded values, which columns are categories, and z scores of what the record keeps of each quantity."""
    columns = hidden.shape[1]
    values, kept, categorical = hidden.astype(np.float32), hidden.copy(), np.zeros(columns, bool)
    coded = rng.random() < 0.2  # categories arrive as arbitrary numbers
    for column, kind in enumerate(rng.choice(KINDS, columns, p=rng.dirichlet(KIND_ODDS))):
        quantity = hidden[:, column]
        if kind == "skewed":
            values[:, column] = np.exp(quantity.clip(-5, 5) * log_uniform(rng, 0.25, 2))
        elif kind == "mostly zero":
            kept[:, column] = (quantity - rng.uniform(-0.7, 1.4)).clip(0, 6)
            amount = np.expm1(kept[:, column] * rng.uniform(0.3, 1.8))
            values[:, column] = np.ceil(2 * amount) if rng.random() < 0.5 else amount
        elif kind in ("graded", "flag"):
            cuts = np.sort(normal(rng, 1 if kind == "flag" else int(rng.integers(2, 9))).clip(-1.9, 1.9))
            values[:, column] = kept[:, column] = np.searchsorted(cuts, quantity)
        elif kind == "category":
            values[:, column], kept[:, column] = categorise(rng, quantity)
            categorical[column] = not coded
    units = log_normal(rng, rng.uniform(0, 3), columns) * rng.choice([-1, 1], columns, p=[0.15, 0.85])
    return np.where(categorical, values, values * units), categorical, standardise(kept)


def categorise(rng: Generator, quantity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's level, in no order, and what that level says of the quantity."""
    count = int(log_uniform(rng, 3, 12) if rng.random() < 0.8 else log_uniform(rng, 12, 300))
    edges = np.cumsum(rng.dirichlet(np.full(count, log_uniform(rng, 0.3, 5))))[:-1]
    blurred = quantity + rng.uniform(0, 0.7) * normal(rng, len(quantity))
    level = np.searchsorted(edges, blurred.argsort().argsort() / len(quantity))
    means = np.bincount(level, quantity, count) / np.bincount(level, minlength=count).clip(1)
    return rng.permutation(count)[level], means[level]


def leave_gaps(rng: Generator, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Blanks at random, in blocks of columns, or more often in one class."""
    if rng.random() < 0.65:
        return values
    rows, columns = values.shape
    rate = np.exp(rng.uniform(np.log(0.005), np.log(0.8), columns)) * (rng.random(columns) < rng.uniform(0.1, 1))
    by_class = log_normal(rng, rng.uniform(0, 0.9) ** 2, labels.max() + 1, columns)[labels]
    chance = np.where(rng.random(columns) < rng.uniform(0, 0.7), rng.random((rows, 1)), rng.random((rows, columns)))
    return np.where(chance < (rate * by_class).clip(max=0.95), np.nan, values)
