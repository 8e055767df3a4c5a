"""Labels as noisy outcomes of the columns: trends, curves, rules and interactions in random proportions."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import Range, log_uniform, normal, standardise


@dataclass(frozen=True)
class Labelling:
    importance_evenness: Range = (0.1, 2)  # the shape of a gamma distribution: when small, few columns matter
    max_z: float = 4
    level_probability: float = 0.5  # that a category acts through its levels, in no order
    part_odds: tuple[float, ...] = (0.9, 0.5, 0.45, 0.25)  # Dirichlet: trends, curves, rules, interactions
    min_part_share: float = 0.02  # a smaller one is not worth computing
    knot_spread: float = 0.8
    step_steepness: Range = (1, 20)
    curve_odds: tuple[float, ...] = (0.6, 0.6, 0.4)  # Dirichlet: steps, hinges, dips
    rule_count: Range = (2, 30)
    rule_depth: tuple[int, int] = (2, 3)
    threshold_mean: float = -0.2  # so that a condition holds more often than not
    threshold_spread: float = 0.7
    waves: int = 24
    wave_frequency: Range = (0.6, 2.5)
    wave_phase: Range = (0, 7)
    graded_probability: float = 0.35
    intercept_steps: int = 8
    intercept_rate: float = 0.3

    def risk_scores(
        self, rng: Generator, inputs: np.ndarray, values: np.ndarray, categorical: np.ndarray, classes: int
    ) -> np.ndarray:
        """A standardised score per class, (R, K), from z scores `inputs`. Categories act through their levels too."""
        columns = inputs.shape[1]
        importance = rng.gamma(log_uniform(rng, *self.importance_evenness), size=(columns,)) + 1e-6
        importance /= importance.sum()
        inputs = inputs.clip(-self.max_z, self.max_z).copy()
        for column in np.flatnonzero(categorical & (rng.random(columns) < self.level_probability)):
            codes = values[:, column].astype(int)
            inputs[:, column] = normal(rng, codes.max() + 1)[codes]
        shares = rng.dirichlet(self.part_odds)
        parts = (self.trends, self.curves, self.rules, self.interactions)
        terms = [
            np.sqrt(share) * standardise(part(rng, inputs, importance, classes))
            for part, share in zip(parts, shares, strict=True)
            if share > self.min_part_share
        ]
        return standardise(np.sum(terms, axis=0))

    def trends(self, rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
        return inputs @ (normal(rng, len(importance), classes) * np.sqrt(importance)[:, None])

    def curves(self, rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
        """Steps, hinges and dips in single columns."""
        columns = len(importance)
        shifted = inputs - self.knot_spread * normal(rng, columns)
        shapes = [
            np.tanh(shifted * log_uniform(rng, *self.step_steepness)),
            (shifted * rng.choice([-1, 1], columns)).clip(0),
            np.abs(shifted),
        ]
        weights = rng.dirichlet(self.curve_odds)
        terms = [self.trends(rng, standardise(shape), importance, classes) for shape in shapes]
        return np.tensordot(np.sqrt(weights), terms, 1)

    def rules(self, rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
        """Conjunctions of thresholds, as the paths of a decision tree are."""
        count, depth = int(log_uniform(rng, *self.rule_count)), int(rng.integers(*self.rule_depth, endpoint=True))
        tested = rng.choice(len(importance), (count, depth), p=importance)
        signed = inputs[:, tested] * rng.choice([-1, 1], tested.shape)
        met = (signed > self.threshold_spread * normal(rng, count, depth) + self.threshold_mean).all(2)
        return met @ normal(rng, count, classes)

    def interactions(self, rng: Generator, inputs: np.ndarray, importance: np.ndarray, classes: int) -> np.ndarray:
        angles = self.trends(rng, inputs, importance, self.waves) * log_uniform(rng, *self.wave_frequency)
        return np.sin(angles + rng.uniform(*self.wave_phase, self.waves)) @ normal(rng, self.waves, classes)

    def assign_classes(self, rng: Generator, scores: np.ndarray, shares: np.ndarray, signal: float) -> np.ndarray:
        """Grades along one noisy score, or the class whose own score wins; `signal` is in logits per deviation."""
        rows, classes = scores.shape
        if not len(shares):  # no classes were asked for
            return scores[:, 0].astype(np.float32)
        if classes == 2 or rng.random() < self.graded_probability:
            noisy = signal * scores[:, 0] + rng.logistic(size=rows)
            return np.searchsorted(np.cumsum(shares)[:-1], (noisy.argsort().argsort() + 0.5) / rows)
        noisy = signal * scores + rng.gumbel(size=scores.shape)
        for _ in range(self.intercept_steps):  # move the intercepts until the classes have roughly their shares
            won = np.bincount(noisy.argmax(1), minlength=classes) + 1
            noisy += self.intercept_rate * (1 + signal) * np.log(shares * rows / won)
        return noisy.argmax(1)
