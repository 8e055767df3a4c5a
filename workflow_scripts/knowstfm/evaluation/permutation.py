"""The label-permutation test."""

from collections import defaultdict

import numpy as np


def permuted_labels(values: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Labels that no longer belong to their samples, but are tied to groups as before.

    Groups with one label swap it as wholes. A group with several, such as a tumour and its normal, permutes its own,
    and trades them with another such group of its size: one patient's measurements may all differ, and yet lie close.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    permuted = values.copy()
    uniform, mixed = [], defaultdict(list)
    for rows in members:
        if (values[rows] == values[rows[0]]).all():
            uniform.append(rows)
        else:
            permuted[rows] = rng.permutation(values[rows])
            mixed[len(rows)].append(rows)
    for rows, value in zip(uniform, rng.permutation(values[[rows[0] for rows in uniform]]), strict=True):
        permuted[rows] = value
    for alike in map(np.array, mixed.values()):
        permuted[alike] = permuted[rng.permutation(alike)]
    return permuted


def p_value(observed: float, permuted: np.ndarray) -> float:
    """The real labels count as one permutation, and a tie counts against them, which makes the test exact."""
    return float((1 + np.sum(permuted >= observed - 1e-12)) / (1 + len(permuted)))
