"""Labels as noisy outcomes of the columns: trends, curves, rules and interactions in random proportions."""

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import log_uniform, normal, standardise


def risk_scores(
    rng: Generator, inputs: np.ndarray, values: np.ndarray, categorical: np.ndarray, classes: int
) -> np.ndarray:
    """A standardised score per class, (R, K), from z scores `inputs`. Categories act through their levels too."""
    columns = inputs.shape[1]
    importance = rng.gamma(log_uniform(rng, 0.1, 2), size=(columns,)) + 1e-6
    importance /= importance.sum()
    inputs = inputs.clip(-4, 4).copy()
    for column in np.flatnonzero(categorical & (rng.random(columns) < 0.5)):
        codes = values[:, column].astype(int)
        inputs[:, column] = normal(rng, codes.max() + 1)[codes]
    shares = rng.dirichlet([0.9, 0.5, 0.45, 0.25])
    parts = (trends, curves, rules, interactions)
    terms = [
        np.sqrt(share) * standardise(part(rng, inputs, importance, classes))
        for part, share in zip(parts, shares, strict=True)
        if share > 0.02
    ]
    return standardise(np.sum(terms, axis=0))


def trends(rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
    return inputs @ (normal(rng, len(importance), classes) * np.sqrt(importance)[:, None])


def curves(rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
    """Steps, hinges and dips in single columns."""
    columns = len(importance)
    shifted = inputs - 0.8 * normal(rng, columns)
    shapes = [
        np.tanh(shifted * log_uniform(rng, 1, 20)),
        (shifted * rng.choice([-1, 1], columns)).clip(0),
        np.abs(shifted),
    ]
    weights = rng.dirichlet([0.6, 0.6, 0.4])
    terms = [trends(rng, standardise(shape), importance, classes) for shape in shapes]
    return np.tensordot(np.sqrt(weights), terms, 1)


def rules(rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
    """Conjunctions of thresholds, as the paths of a decision tree are."""
    count, depth = int(log_uniform(rng, 2, 30)), int(rng.integers(2, 4))
    tested = rng.choice(len(importance), (count, depth), p=importance)
    met = (inputs[:, tested] * rng.choice([-1, 1], tested.shape) > 0.7 * normal(rng, count, depth) - 0.2).all(2)
    return met @ normal(rng, count, classes)


def interactions(rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
    waves = np.sin(trends(rng, inputs, importance, 24) * log_uniform(rng, 0.6, 2.5) + rng.uniform(0, 7, 24))
    return waves @ normal(rng, 24, classes)


def assign_classes(rng: Generator, scores: np.ndarray, shares: np.ndarray, signal: float) -> np.ndarray:
    """Grades along one noisy score, or the class whose own score wins; `signal` is in logits per deviation."""
    rows, classes = scores.shape
    if classes == 2 or rng.random() < 0.35:
        noisy = signal * scores[:, 0] + rng.logistic(size=rows)
        return np.searchsorted(np.cumsum(shares)[:-1], (noisy.argsort().argsort() + 0.5) / rows)
    noisy = signal * scores + rng.gumbel(size=scores.shape)
    for _ in range(8):  # move the intercepts until the classes have roughly their shares
        won = np.bincount(noisy.argmax(1), minlength=classes) + 1
        noisy += 0.3 * (1 + signal) * np.log(shares * rows / won)
    return noisy.argmax(1)
