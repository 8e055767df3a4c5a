"""Simulated log-scale expression: pathways, tissue-wide factors and single genes that move with the class."""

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

SUBTYPES = 3


def simulate_expression(rng: Generator, rows: int, genes: int, classes: int, pathway_led: bool) -> Simulated:
    """`pathway_led` puts most of the signal into pathways, where a graph can find it."""
    labels = labels_with_shares(rng, class_shares(rng, classes, 0.3 / classes), rows)
    states = class_states(rng, labels, classes)
    strength = log_uniform(rng, 0.25, 1.6)
    realistic = rng.random() < (0.5 if pathway_led else 0.9)  # otherwise noise is even and the factors are faint
    in_pathways, in_factors, in_genes = np.sqrt(rng.dirichlet([4, 0.2, 0.3] if pathway_led else [0.8, 1, 1.5]))

    pathways, groups = pathway_signal(rng, states, genes, strength * in_pathways, pathway_led)
    count = int(rng.integers(3, 25))
    factors = normal(rng, rows, count)
    skewed = rng.random(count) < 0.3  # such as the share of one cell type
    factors[:, skewed] = np.exp(0.8 * factors[:, skewed]) - 1.4
    factors += (
        1.5 * strength * in_factors * states @ (normal(rng, states.shape[1], count) * log_normal(rng, 0.7, count))
    )
    sizes = np.arange(1, count + 1, dtype=np.float32)[:, None] ** -rng.uniform(0.3, 1)
    loadings = normal(rng, count, genes) * log_normal(rng, rng.uniform(0, 0.7), count, genes) * sizes
    loadings *= log_uniform(rng, 0.2, 0.9) if realistic else log_uniform(rng, 0.01, 0.3)
    share, renown = log_uniform(rng, 2 / genes, 0.5), normal(rng, genes)
    odds = np.exp(renown * max(rng.uniform(-0.5, 1), 0))
    markers = normal(rng, states.shape[1], genes) * log_normal(rng, rng.uniform(0, 0.6), states.shape[1], genes)
    markers *= (rng.random(markers.shape, np.float32) < share * odds / odds.mean()) * float(
        strength * in_genes * 1.6 * (share * genes) ** -0.2
    )
    values = pathways + np.hstack([factors, states]) @ np.vstack([loadings, markers])
    values = measure(rng, values) if realistic else values + normal(rng, rows, genes)
    labels = mislabel(rng, labels, rng.uniform(0, 0.25) * (rng.random() < 0.4))
    return Simulated(report(rng, values), labels, groups, np.zeros(genes, bool), renown)


def class_states(rng: Generator, labels: np.ndarray, classes: int) -> np.ndarray:
    """(R, n) activities of the programmes that go with a class, a family of classes or a subtype of one."""
    rows = len(labels)
    states = np.eye(classes, dtype=np.float32)[labels] * log_normal(rng, rng.uniform(0, 0.7), classes)
    if classes > 2:
        families = (rng.random((classes, 2)) < 0.5) * rng.uniform(0, 1.5, 2)
        states = np.hstack([states, families[labels]])
    # Purity: a programme is not equally strong in every sample of its class.
    states = states * log_normal(rng, rng.uniform(0, 0.6), rows, 1) + rng.uniform(0, 0.25) * normal(rng, *states.shape)
    if rng.random() < 0.5:
        subtypes = np.eye(SUBTYPES * classes)[SUBTYPES * labels + rng.integers(SUBTYPES, size=rows)]
        states = np.hstack([states, subtypes[:, rng.permutation(SUBTYPES * classes)[:6]] * rng.uniform(0.3, 1.3)])
    return states.astype(np.float32)


def pathway_signal(
    rng: Generator, states: np.ndarray, genes: int, strength: float, pathway_led: bool
) -> tuple[np.ndarray, np.ndarray]:
    """What the pathways add to each gene, and who belongs to which. A gene is in up to two."""
    count = int(np.clip(genes / log_uniform(rng, 4, 60), 3, 400))
    popularity = log_normal(rng, rng.uniform(0, 1), count).astype(float)
    active = rng.random(count) < log_uniform(rng, 0.03, 0.4)
    active[rng.integers(count)] = True
    shifts = normal(rng, states.shape[1], count) * active * float(strength * 1.2 * active.sum() ** -0.2)
    together = log_uniform(rng, 0.05, 1) if pathway_led else log_uniform(rng, 0.2, 1.2)
    activity = normal(rng, len(states), count) * log_normal(rng, 0.3, count) * together + states @ shifts
    opposed = 0.0 if rng.random() < 0.6 else rng.uniform(0, 0.5)
    signal, groups = np.zeros((len(states), genes), np.float32), []
    for coverage in (min(rng.uniform(0.3, 1.5), 1), max(rng.uniform(-0.6, 0.6), 0)):
        if coverage:
            pathway, member = rng.choice(count, genes, p=popularity / popularity.sum()), rng.random(genes) < coverage
            loading = log_normal(rng, rng.uniform(0, 0.6), genes) * member
            loading[rng.random(genes) < opposed] *= -1
            signal += activity[:, pathway] * loading
            groups.append([np.flatnonzero(member), pathway[member]])
    return signal, np.hstack(groups)


def measure(rng: Generator, biology: np.ndarray) -> np.ndarray:
    """Genes differ in how much they vary, many lie below the detection floor, and some samples are poor."""
    rows, genes = biology.shape
    noise = normal(rng, rows, genes)
    noise *= 1 + rng.uniform(0, 0.15) * np.square(noise)
    amplitude = log_normal(rng, rng.uniform(0.2, 0.7), genes)
    values = (biology + 0.7 * noise * log_normal(rng, 0.25, genes)) * amplitude
    # Below the floor, a gene shows in few samples or none.
    floor = np.where(rng.random(genes) < rng.uniform(0, 0.6), normal(rng, genes) * 1.5 + 0.5, -np.inf).astype(
        np.float32
    )
    np.maximum(values, floor, out=values)
    background = log_uniform(rng, 0.2, 0.8) * log_normal(rng, rng.uniform(0.1, 0.4), genes)
    background[floor > 0] *= log_uniform(rng, 0.7, 2.5)  # some pipelines make faint genes the noisiest
    technical = noise[rng.permutation(rows)][:, rng.permutation(genes)] * background
    technical += normal(rng, rows, 2) @ (normal(rng, 2, genes) * background * rng.uniform(0, 0.8))
    return values + technical * log_normal(rng, rng.uniform(0, 0.35), rows, 1)


def report(rng: Generator, values: np.ndarray) -> np.ndarray:
    """Mostly the log scale itself; at times intensities, sparse counts, genotype-like calls, or values with gaps."""
    genes = values.shape[1]
    match rng.choice(["log", "intensity", "count", "call", "gaps"], p=[0.86, 0.03, 0.04, 0.04, 0.03]):
        case "intensity":
            return np.exp2(values.clip(-10, 10) + 2 * normal(rng, genes))
        case "count":
            return np.log2(1 + np.exp2(values.clip(-10, 10) + 1.5 * normal(rng, genes)).round())
        case "call":
            excess = standardise(values) - rng.uniform(-0.3, 1.8, genes)
            return (excess > 0).astype(np.float32) + (excess > rng.choice([1, np.inf]))
        case "gaps":
            return np.where(rng.random(values.shape) < rng.uniform(0, 0.5) * rng.random(genes) ** 2, np.nan, values)
    return values
