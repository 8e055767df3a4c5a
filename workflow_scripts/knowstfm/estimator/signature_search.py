"""Choosing a few columns and their weights, from training rows alone. Shapes: R rows, T terms, K classes, S scores.

A term is a numeric column, or one category of a column. The terms are picked one by one, each for what it adds to a
stiff ridge on the earlier ones, and weighed as in a linear discriminant. Genes that were picked for their effects
seem stronger than they are, so the score's size is set from rows that took no part in the picking. A number and a
risk count as two classes, low and high, as they do for the default model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.optimize import minimize

from knowstfm.estimator.fitted import FittedTable
from knowstfm.features.platforms import TINY, filled, typical
from knowstfm.targets.base import Target

# The next four were chosen on simulated cohorts.
VARIANCE_FLOOR = 0.3  # the share of a gene's deviation that is the typical gene's, since quiet genes are mostly noise
PENALTY, USUAL_ROWS = 6.0, 40  # in variances of a term, for a wide table of so many rows
EVIDENCE_WORTH = 2.0  # an earlier study's top gene counts like one whose t statistic is so much higher
HALF_WIDE = 5  # terms per row at which the penalty is half that of a very wide table
LEAST_PENALTY = 0.01
PRIOR_AGREEMENT = 0.5  # in units of a t statistic: evidence counts a little before the rows have borne it out
MOST_LEVELS = 20  # of one column, that may become terms
FOLDS, MOST_CALIBRATING_ROWS = 5, 500
GAIN_SCATTER, LOG_GAINS = 1.5, (-10, 5)  # of the log of a score's gain, before any held-out row is seen


@dataclass(frozen=True)
class Formula:
    columns: np.ndarray  # (T,) positions among a table's kept columns
    levels: np.ndarray  # (T,): the code of the category that a term stands for, or -1 for a number
    weights: np.ndarray  # (T, S)
    intercepts: np.ndarray  # (S,)
    left_out: np.ndarray  # (R, S): the training rows' scores, each from a formula that was fitted without it


def term_values(rows: np.ndarray, columns: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(R, T), with 1 or 0 for a category, and NaN for a gap."""
    values, flags = rows[:, columns], levels >= 0
    codes = values[:, flags]
    gaps, matches = np.isnan(codes), codes == levels[flags]
    values[:, flags] = np.where(gaps, np.nan, matches)
    return values


def find_formulas(fitted: FittedTable, sizes: Sequence[int]) -> list[Formula]:
    """For each size, one with that many columns besides the covariates.

    Its scores are a logit for each class, as if all were equally common; or a value in standard deviations from the
    training mean; or a log relative hazard.
    """
    terms, target, labels = Terms.of(fitted), fitted.target, fitted.training.labels
    everyone, folds = np.ones(len(labels), bool), _folds(fitted.strata)
    parts = np.zeros((len(sizes), 2, len(labels), _score_count(target)))  # of the picked terms, and of the covariates
    for held_out in np.unique(folds[folds >= 0])[:, None] == folds:
        search = Search(terms, target, labels, ~held_out)
        for of_size, picked in zip(parts, search.pick(sizes), strict=True):
            weights, offsets = search.weigh(picked)
            values = terms.values[np.ix_(held_out, picked)]
            for part, own in zip(of_size, (~terms.fixed[picked], terms.fixed[picked]), strict=True):
                part[held_out] = values[:, own] @ weights[own] + offsets[own].sum(axis=0)
    search, formulas = Search(terms, target, labels, everyone), []
    for of_size, picked in zip(parts, search.pick(sizes), strict=True):
        gains = _gains(of_size[:, folds >= 0], target, labels[folds >= 0])
        weights, offsets = (each * gains[terms.fixed[picked].astype(int), None] for each in search.weigh(picked))
        intercepts = offsets.sum(axis=0) - terms.means[picked] @ weights
        left_out = np.tensordot(gains, of_size, 1)
        formulas.append(Formula(terms.columns[picked], terms.levels[picked], weights, intercepts, left_out))
    return formulas


@dataclass(frozen=True)
class Terms:
    """All that could enter a formula."""

    columns: np.ndarray
    levels: np.ndarray
    values: np.ndarray  # (R, T), less their means, and 0 for a gap
    means: np.ndarray
    genes: np.ndarray  # (T,) bool
    fixed: np.ndarray  # (T,) bool: those of the covariates
    evidence: np.ndarray | None  # (K + 1, T): effects, and then sizes

    @classmethod
    def of(cls, fitted: FittedTable) -> Terms:
        training = fitted.training
        counts = np.ones(len(fitted.kept), int)
        for at in np.flatnonzero(training.categorical):
            categories = len(fitted.encoder.levels[fitted.kept[at]])
            counts[at] = 1 if categories == 2 else min(categories, MOST_LEVELS)
        columns = np.arange(len(counts)).repeat(counts)
        # Of two categories, the rarer one stands for both.
        places = np.arange(len(columns)) - (counts.cumsum() - counts)[columns] + (counts[columns] == 1)
        levels = np.where(training.categorical[columns], places, -1)
        values = filled(term_values(training.rows, columns, levels)).astype(float, copy=False)
        values -= (means := values.mean(axis=0))
        evidence = None if training.evidence is None else training.evidence[:-1, columns]
        return cls(columns, levels, values, means, fitted.genes[columns], training.covariates[columns], evidence)


class Search:
    """What some of the rows say about the terms. Each class counts as much as any other."""

    def __init__(self, terms: Terms, target: Target, labels: np.ndarray, rows: np.ndarray) -> None:
        self.terms, self.target = terms, target
        values, members = terms.values[rows], target.memberships_of(labels[rows])
        (count, classes), sizes = members.shape, members.sum(axis=0)
        means = (members / sizes).T @ values
        self.centre = means.mean(axis=0)
        squares = np.einsum("rt,rt->t", values, values)
        overall = np.sqrt((squares / count - np.square(sizes @ means / count)).clip(min=0))
        within = np.sqrt((squares - sizes @ np.square(means)).clip(min=0) / max(count - classes, 1))
        floor = np.where(terms.genes, typical(within[terms.genes]), overall)
        self.varies = overall > TINY
        self.scale = np.where(self.varies, (1 - VARIANCE_FLOOR) * within + VARIANCE_FLOOR * floor, np.inf)

        roots = np.sqrt(members @ (1 / sizes) / classes)[:, None]  # of the rows' weights, which sum to 1
        values -= self.centre
        values *= roots
        values /= self.scale
        self.rows, self.means = values, ((means - self.centre) / self.scale).T  # (R, T) and (T, K)
        self.effects = self.means + self._told((members - 1 / classes) * roots)
        width = len(self.scale) / (len(self.scale) + HALF_WIDE * count)
        self.penalty = max(PENALTY * width * np.sqrt(USUAL_ROWS / count), LEAST_PENALTY)

    def pick(self, sizes: Sequence[int]) -> list[np.ndarray]:
        """The terms of each size's formula, best first, and then the covariates'."""
        terms, picked = self.terms, list[int]()
        effects, variances = self.effects.copy(), np.einsum("rt,rt->t", self.rows, self.rows) + self.penalty
        factors = np.empty((0, len(variances)))  # Cholesky's, of the picked terms' covariance with all terms
        waiting, is_open = np.flatnonzero(terms.fixed).tolist(), ~terms.fixed & self.varies
        used: dict[int, int] = {}  # each column's place in the order
        while waiting or is_open.any():
            gains = np.where(is_open, np.square(effects).sum(axis=1) / variances, -1)
            best = waiting.pop(0) if waiting else int(gains.argmax())
            if not terms.fixed[best] and used.setdefault(terms.columns[best], len(used)) == max(sizes):
                break
            root = np.sqrt(variances[best])
            factor = (self.rows[:, best] @ self.rows - factors[:, best] @ factors) / root
            effects -= np.outer(factor, effects[best] / root)
            variances, factors = (variances - factor**2).clip(min=self.penalty), np.vstack([factors, factor])
            is_open[best] = False
            picked.append(best)
        fixed, free = np.split(np.array(picked, int), [terms.fixed.sum()])
        places = np.maximum.accumulate([used[column] for column in terms.columns[free]] or [0])[: len(free)]
        return [np.concatenate([free[places < size], fixed]) for size in sizes]

    def weigh(self, picked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's weights and its share of the intercepts, both (T, S), for `Terms.values`."""
        rows, means = self.rows[:, picked], self.means[picked]
        within = rows.T @ rows - means @ means.T / means.shape[1]
        slopes = np.linalg.solve(within + self.penalty * np.eye(len(picked)), self.effects[picked])
        weights = slopes / self.scale[picked, None]
        offsets = -self.centre[picked, None] * weights - means * slopes / 2
        if self.target.class_names is None:
            return np.diff(weights) / 2, np.diff(offsets) / 2
        return weights, offsets

    def _told(self, members: np.ndarray) -> np.ndarray | float:
        """(T, K): what earlier studies add to the effects, as far as the rows bear them out."""
        if self.terms.evidence is None:
            return 0.0
        told, sizes = self.terms.evidence[:-1].T, self.terms.evidence[-1][:, None]
        count, classes = members.shape
        if told.any():
            scores = self.rows @ (told * sizes)
            cosine = np.sum(scores * members) / (np.linalg.norm(scores) * np.linalg.norm(members) + TINY)
            trust = max(np.tanh(PRIOR_AGREEMENT + cosine * np.sqrt(count)), 0)
        else:  # a list without directions, which the rows then give
            told, trust = sizes * self.means / (self.means.std(axis=1, keepdims=True) + TINY), 0.5
        return EVIDENCE_WORTH * trust * np.sqrt((classes - 1) / count) * told * self.varies[:, None]


def _score_count(target: Target) -> int:
    return 1 if target.class_names is None else target.outputs


def _folds(strata: np.ndarray) -> np.ndarray:
    """Each row's, or -1 for the only row of its class."""
    folds = strata.argsort(stable=True).argsort() % FOLDS
    return np.where(np.bincount(strata)[strata] > 1, folds, -1)


def _gains(parts: np.ndarray, target: Target, labels: np.ndarray) -> np.ndarray:
    """(2,): what to multiply the picked terms' part of the score by, and the covariates', from held-out (2, R, S)."""
    if not len(labels):
        return np.ones(2)
    if target.kind == "continuous":
        labels, target = (labels - labels.mean()) / labels.std(), replace(target, spread=1.0)  # type: ignore[type-var]
    some = target.strata(labels).argsort(stable=True)[:: -(-len(labels) // MOST_CALIBRATING_ROWS)]
    scores, answers = torch.from_numpy(parts[:, some]), torch.from_numpy(labels[some])[None]
    shares = target.weights(labels[some]) * len(some) if target.class_names else np.ones(len(some))

    def cost(logs: np.ndarray) -> float:
        outputs = torch.tensordot(torch.from_numpy(np.exp(logs)), scores, 1)
        padded = torch.nn.functional.pad(outputs, (0, target.outputs - outputs.shape[1]))
        loss = target.loss(padded[None], answers)[0].numpy() @ shares
        if target.class_names:  # as if one label were drawn by lot, so that no mistake among few is no certainty
            loss -= outputs.log_softmax(1).mean().item()
        return float(loss + np.square(logs / GAIN_SCATTER).sum() / 2)

    return np.exp(minimize(cost, np.zeros(2), method="L-BFGS-B", bounds=[LOG_GAINS] * 2, tol=1e-7).x)
