"""The label-permutation test."""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

# Besag and Clifford's (1991) sequential test stops once so many permutations have scored as well as the real labels.
# It stops within the first 199 only, where that means p > 0.05. Past them, whoever asked for more wants a precise p.
ENOUGH_AS_GOOD, LAST_STOP = 10, 199
_TIE = 1e-12


def permuted_labels(values: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Labels that no longer belong to their samples, but are tied to groups as before.

    Groups with one label swap it as wholes. A group with several, such as a tumour and its normal, permutes its own,
    and trades them with another such group of its size: one patient's measurements may all differ, and yet lie close.
    """
    if len(np.unique(groups)) == len(groups):
        return rng.permutation(values)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    permuted = values.copy()
    uniform, mixed = [], defaultdict(list)
    for rows in members:
        if (values[rows] == values[rows[0]]).all():
            uniform.append(rows)
        else:
            permuted[rows] = rng.permutation(values[rows])
            mixed[len(rows)].append(rows)
    of_groups = values[[rows[0] for rows in uniform]]
    shuffled = rng.permutation(of_groups)
    for rows, value in zip(uniform, shuffled, strict=True):
        permuted[rows] = value
    for alike in map(np.array, mixed.values()):
        permuted[alike] = permuted[rng.permutation(alike)]
    return permuted


def stopping_point(observed: float, permuted: ArrayLike) -> int | None:
    """After how many of these permutations, in their order, the answer is clearly no. None if it is not.

    Examples
    --------
    >>> stopping_point(0.6, [0.5, 0.7] * 15), stopping_point(0.8, [0.5, 0.7] * 15)
    (20, None)
    """
    as_good = np.flatnonzero(np.asarray(permuted)[:LAST_STOP] >= observed - _TIE)
    return int(as_good[ENOUGH_AS_GOOD - 1]) + 1 if len(as_good) >= ENOUGH_AS_GOOD else None


def p_value(observed: float, permuted: np.ndarray) -> float:
    """The same whether or not the permutations went on past their stopping point.

    Without one, the real labels count as a permutation. A tie counts against them, which makes the test exact.

    Examples
    --------
    >>> p_value(0.6, np.array([0.5, 0.7] * 15)), p_value(0.8, np.full(199, 0.5))
    (0.5, 0.005)
    """
    if (stop := stopping_point(observed, permuted)) is not None:
        return ENOUGH_AS_GOOD / stop
    return float((1 + np.sum(permuted >= observed - _TIE)) / (1 + len(permuted)))
