"""Simulated tables of the kind that clinics, labs and firms keep: tens of columns of mixed types."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import (
    Simulated,
    class_shares,
    labels_with_shares,
    log_normal,
    log_uniform,
    mislabel,
    normal,
    standardise,
)
from knowstfm.priors.default.outcomes import assign_classes, risk_scores
from knowstfm.priors.default.recording import leave_gaps, record

BENDS: list[Callable] = [np.tanh, np.abs, np.sin, np.sign, np.positive, lambda inputs: inputs.clip(0)]


def simulate_records(rng: Generator, rows: int, columns: int, classes: int) -> Simulated:
    """The label is an outcome of the columns, their cause, or one more node of the network that makes them."""
    shares = class_shares(rng, classes, max(0.06 / classes, 4 / rows))
    kind = rng.choice(["outcome", "cause", "network"], p=[0.48, 0.36, 0.16])
    factors = int(log_uniform(rng, 1, columns + 1))
    member = rng.random((factors, columns)) < log_uniform(rng, 0.7, 3) / factors
    loadings = member * normal(rng, factors, columns) * log_normal(rng, 0.5, factors, 1)
    if kind == "cause":
        labels = labels_with_shares(rng, shares, rows)
        values, categorical, _ = record(rng, symptoms(rng, labels, classes, loadings))
    elif kind == "network":
        hidden, scores = layered_network(rng, rows, columns, classes)
        values, categorical, _ = record(rng, hidden)
        labels = assign_classes(rng, scores, shares, log_uniform(rng, 1, 30))
    else:
        hidden, family = population(rng, rows, loadings)
        values, categorical, recorded = record(rng, hidden)
        scores = risk_scores(rng, recorded if rng.random() < 0.7 else hidden, values, categorical, classes)
        scores += normal(rng, family.max() + 1, classes)[family] * rng.uniform(0, 1) ** 2
        labels = assign_classes(rng, scores, shares, log_uniform(rng, 0.7, 20))
    labels = mislabel(rng, labels, rng.uniform(0, 0.4) ** 2 * (rng.random() < 0.25))
    return Simulated(
        leave_gaps(rng, values, labels), labels, np.array(member.T.nonzero()), categorical, normal(rng, columns)
    )


def population(rng: Generator, rows: int, loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns, at times from clusters or from families of nearly equal rows; and each row's family."""
    factors, columns = loadings.shape
    causes = normal(rng, rows, factors + columns)
    family = np.zeros(rows, int)
    if rng.random() < 0.35:
        count = int(log_uniform(rng, 2, rows / 2))
        family = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 2)))
        causes = normal(rng, count, factors + columns)[family] + causes * log_uniform(rng, 0.1, 1.5) * log_normal(
            rng, 0.7, factors + columns
        )
    return standardise(mix(rng, causes[:, :factors], loadings, causes[:, factors:])), family


def symptoms(rng: Generator, labels: np.ndarray, classes: int, loadings: np.ndarray) -> np.ndarray:
    """Each class is one cluster or several, with its own means and spreads."""
    factors, columns = loadings.shape
    width, clusters = factors + columns, 1 if rng.random() < 0.45 else int(log_uniform(rng, 2, 12))
    cluster = labels * clusters + rng.choice(clusters, len(labels), p=rng.dirichlet(np.full(clusters, 2)))
    relevance = rng.gamma(log_uniform(rng, 0.2, 3), size=width)
    relevance[:factors] *= log_uniform(rng, 0.3, 10)
    relevance = np.sqrt(relevance / relevance.sum()) * log_uniform(rng, 0.5, 4) * (classes / 2) ** 0.4
    means = normal(rng, classes, width)[labels]
    if rng.random() < 0.25:  # stages of one process
        means = 0.4 * means + standardise(labels.astype(float))[:, None] * normal(rng, width)
    if clusters > 1:
        means = means + normal(rng, classes * clusters, width)[cluster] * log_uniform(rng, 0.3, 2)
    spreads = log_normal(rng, rng.uniform(0, 0.8) ** 2, classes * clusters, width)[cluster]
    spreads *= log_normal(rng, rng.uniform(0, 0.6) ** 2, classes, 1)[labels]
    causes = means * relevance + normal(rng, len(labels), width) * spreads
    return standardise(mix(rng, causes[:, :factors], loadings, causes[:, factors:]))


def mix(rng: Generator, factors: np.ndarray, loadings: np.ndarray, own: np.ndarray) -> np.ndarray:
    shared = factors @ loadings
    if rng.random() < 0.3:
        bent = np.abs(factors + normal(rng, factors.shape[1])) @ (loadings * normal(rng, *loadings.shape))
        shared = shared + bent * rng.uniform(0, 1)
    return shared + own * log_uniform(rng, 0.2, 2.5) * log_normal(rng, 0.5, own.shape[1])


def layered_network(rng: Generator, rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Columns and class scores that are nodes of one sparse, noisy, random network."""
    depth = int(rng.integers(2, 5))
    width = max((columns + classes) // depth + 1 + int(rng.integers(6)), classes)
    noise, layers = log_uniform(rng, 0.03, 0.7), [normal(rng, rows, width)]
    for _ in range(depth - 1):
        weights = normal(rng, width, width) * (rng.random((width, width)) < log_uniform(rng, 1.5, 6) / width)
        inputs = standardise(layers[-1] @ weights) + 0.5 * normal(rng, width)
        bend = BENDS[rng.integers(len(BENDS))]
        layers.append(standardise(standardise(bend(inputs)) + noise * normal(rng, rows, width)))
    nodes = np.hstack(layers)
    targets = rng.integers(1, depth) * width + np.arange(classes)
    return nodes[:, rng.permutation(np.delete(np.arange(depth * width), targets))[:columns]], nodes[:, targets]
