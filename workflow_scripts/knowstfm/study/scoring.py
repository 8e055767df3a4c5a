"""How a study scores predictions and permutes outcomes: over the whole cohort, or within its named batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.intervals import Interval, difference, score_interval
from knowstfm.evaluation.permutation import permuted_labels
from knowstfm.study.answers import Metric
from knowstfm.study.endpoints import Endpoint, endpoint_of
from knowstfm.targets.base import Estimate

FEWEST_TO_TRADE = 8  # groups of one kind in a fold, on average; with fewer, too many would keep their own labels


@dataclass(frozen=True)
class Row:
    """One arm in a comparison."""

    title: str
    score: Interval
    lead: Interval | None  # the first row's score minus this one's
    others: dict[Metric, Interval | float] = field(default_factory=dict)
    draws: Sequence[float] = ()  # the single scores of a shuffled control


@dataclass(frozen=True)
class Scoring:
    """With `batches`, a sample is compared only with those of its own batch, so no model gains by recognising one."""

    endpoint: Endpoint
    groups: np.ndarray  # (N,) codes
    batches: np.ndarray | None = None  # (N,) names

    @classmethod
    def of(cls, cohort: Cohort, horizon: float | None = None) -> Self:
        batches = None if cohort.batches is None else np.array(cohort.batches)
        return cls(endpoint_of(cohort, horizon), cohort.group_codes, batches)

    @property
    def is_confounded(self) -> bool:
        """Whether the outcome, or one of its classes, differs only between batches."""
        if self.batches is None:
            return False
        scored = self.endpoint.scored_batches(self.batches)
        return not (scored and self.endpoint.can_be_learnt_from(np.any(scored, axis=0)))

    @cached_property
    def weights(self) -> np.ndarray:
        if self.batches is None:
            return self.endpoint.target.weights(self.endpoint.values)
        return self.endpoint.batch_weights(self.batches)

    @cached_property
    def chance(self) -> float:
        """A batch that holds fewer classes is easier to guess in."""
        if self.batches is None:
            return self.endpoint.target.chance
        scored = self.endpoint.scored_batches(self.batches)
        return round(float(sum(self.weights[members].sum() * self.endpoint.chance(members) for members in scored)), 12)

    def estimate(self, predictions: np.ndarray) -> Estimate:
        """Of (repeats, samples, ...) predictions."""
        if self.batches is None:
            return self.endpoint.target.score(predictions, self.endpoint.values)
        return self.endpoint.score_within(predictions, self.batches)

    def interval(self, predictions: np.ndarray, cross_validated: bool = True) -> Interval:
        return score_interval(self.estimate(predictions), self.weights, self.groups, cross_validated)

    def lead(self, ours: np.ndarray, rivals: list[np.ndarray], comparisons: int = 1) -> Interval:
        estimates = list(map(self.estimate, rivals))
        return difference(self.estimate(ours), estimates, self.weights, self.groups, comparisons)

    def among(self, members: np.ndarray) -> Scoring:
        """For the predictions of these samples alone."""
        endpoint = replace(self.endpoint, values=self.endpoint.values[members])
        groups = pd.factorize(self.groups[members])[0]
        return Scoring(endpoint, groups, None if self.batches is None else self.batches[members])


def keeps_folds(scoring: Scoring, folds: int) -> bool:
    """Whether labels are permuted within the real labels' folds. Otherwise each permutation draws its own.

    Both tests are exact: a trade within a fold, between groups of one size, leaves those folds as likely as they were.
    With the same rows in each fold, what reads no labels is done once.
    """
    return len(set(scoring.groups)) >= FEWEST_TO_TRADE * folds * len(set(_kinds(scoring, by_size=True)))


def permuted_outcomes(scoring: Scoring, rng: np.random.Generator, folds: np.ndarray | None = None) -> np.ndarray:
    """Outcomes stay in their batch, and in their fold if each sample's is given."""
    values, groups = scoring.endpoint.values, scoring.groups
    blocks, permuted = _kinds(scoring, by_size=folds is not None), values.copy()
    if folds is not None:
        blocks = blocks * (folds.max() + 1) + folds
    for members in np.unique(blocks)[:, None] == blocks:
        permuted[members] = permuted_labels(values[members], groups[members], rng)
    return permuted


def _kinds(scoring: Scoring, by_size: bool) -> np.ndarray:
    """(N,) codes. A group trades only with groups that span the same batches and, if asked, are as large."""
    spans: dict[int, list[str]] = {group: [] for group in scoring.groups}
    for sample, group in enumerate(scoring.groups):
        spans[group].append("" if scoring.batches is None else scoring.batches[sample])
    kinds = {group: (frozenset(batches), len(batches) * by_size) for group, batches in spans.items()}
    return pd.factorize(pd.Series([kinds[group] for group in scoring.groups]))[0]
