"""Earlier studies' findings as one input of a backbone. Shapes: R training rows, C columns, K classes.

An endpoint that has no classes counts as two: low and high, of the value or of the risk.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowstfm.features.platforms import deviations

TOP_COLUMNS = 100  # a study's unit is the size of its best effects, so that a table and a list are alike
MAX_EFFECT = 2.5  # in that unit; one wild fold change must not outvote the rest


@dataclass(frozen=True)
class Finding:
    """One study's effects on a table's columns, in any unit, with 0 for a column that it does not name."""

    effects: np.ndarray  # (C, K), positive where higher in that class; or (C,) if the class is not known
    signed: bool = True  # False: (C,) effects say only how much a column matters


@dataclass(frozen=True)
class PooledEvidence:
    effects: np.ndarray  # (K, C), summing to 0 over the classes
    sizes: np.ndarray  # (C,): how much each column matters, with or without a direction
    direction_given: float  # the share of the signed findings whose direction did not come from the training rows

    def stacked(self) -> np.ndarray:
        """(K + 2, C), as a `Task` holds it."""
        return np.vstack([self.effects, self.sizes, np.full_like(self.sizes, self.direction_given)])


def pool(findings: Sequence[Finding], rows: np.ndarray, memberships: np.ndarray) -> PooledEvidence:
    """The mean of the findings, for the training `rows` (R, C) and their `Target.memberships` (R, K).

    >>> rows, memberships = np.array([[1.0, 5], [2, 4], [8, 1], [9, 0]]), np.eye(2)[[0, 0, 1, 1]]
    >>> pool([Finding(np.array([-3.0, 3]))], rows, memberships).effects.round(1)
    array([[-1.,  1.],
           [ 1., -1.]])
    """
    effects, sizes = np.zeros((memberships.shape[1], rows.shape[1])), np.zeros(rows.shape[1])
    for finding in findings:
        if finding.signed:
            told = finding.effects.T
            if told.ndim == 1:
                told = np.outer(learnt_direction(finding.effects, rows, memberships), told)
            told = _in_own_unit(told - told.mean(0))
            effects += told
        else:
            told = _in_own_unit(finding.effects[None])
        sizes += _sizes(told)
    given = [finding.effects.ndim == 2 for finding in findings if finding.signed]
    return PooledEvidence(effects / _unit(effects), sizes / _unit(sizes[None]), sum(given) / max(len(given), 1))


def learnt_direction(effects: np.ndarray, rows: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """(K,), summing to 0: how high each class's training rows score on the (C,) effects."""
    named = np.flatnonzero(effects)
    centred, spread = deviations(rows.take(named, axis=1))
    told = _in_own_unit(effects[None])[0, named]
    scores = centred @ (told * np.abs(told) / (spread + np.median(spread if len(named) else 0) + 1e-12))
    means = memberships.T @ scores / memberships.sum(0)
    return means - means.mean()


def _sizes(effects: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(effects).mean(0))


def _unit(effects: np.ndarray) -> float:
    sizes = _sizes(effects)
    best = np.sort(sizes[sizes > 0])[-TOP_COLUMNS:]
    return float(np.median(best)) if len(best) else 1.0


def _in_own_unit(effects: np.ndarray) -> np.ndarray:
    effects = effects / _unit(effects)
    sizes = _sizes(effects).clip(min=1e-12)
    return effects * MAX_EFFECT * np.tanh(sizes / MAX_EFFECT) / sizes
