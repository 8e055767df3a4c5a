"""The label-permutation test."""

import numpy as np


def permuted_labels(codes: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Labels that no longer belong to their samples, but are tied to groups as before.

    Groups with one label swap it as wholes. A group with several, such as a tumour and its normal, permutes its own.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    permuted = codes.copy()
    uniform = []
    for rows in members:
        if len(set(codes[rows])) == 1:
            uniform.append(rows)
        else:
            permuted[rows] = rng.permutation(codes[rows])
    for rows, code in zip(uniform, rng.permutation([codes[rows[0]] for rows in uniform]), strict=True):
        permuted[rows] = code
    return permuted


def p_value(observed: float, permuted: np.ndarray) -> float:
    """The real labels count as one permutation, and a tie counts against them, which makes the test exact."""
    return float((1 + np.sum(permuted >= observed - 1e-12)) / (1 + len(permuted)))
