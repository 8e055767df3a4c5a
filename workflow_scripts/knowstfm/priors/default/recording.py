"""How hidden quantities get written down: skewed, rounded, flagged, coded or left blank."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default.draws import Mixture, Range, from_mixture, log_normal, log_uniform, normal, standardise

KIND_ODDS = {"plain": 1.0, "skewed": 0.8, "mostly zero": 0.35, "graded": 0.5, "flag": 0.7, "category": 0.5}  # Dirichlet


@dataclass(frozen=True)
class Recording:
    coded_probability: float = 0.2  # that categories arrive as arbitrary numbers
    skew: Range = (0.25, 2)
    max_skewed_z: float = 5
    zero_threshold: Range = (-0.7, 1.4)
    max_excess: float = 6  # over that threshold
    excess_skew: Range = (0.3, 1.8)
    count_probability: float = 0.5  # that a mostly zero amount is a whole number
    grade_cuts: tuple[int, int] = (2, 8)
    max_cut: float = 1.9  # so that no grade is all but empty
    unit_scatter: Range = (0, 3)
    negative_probability: float = 0.15
    levels: Mixture = ((0.8, (3, 12)), (0.2, (12, 300)))
    level_evenness: Range = (0.3, 5)
    level_blur: Range = (0, 0.7)
    complete_probability: float = 0.65
    gap_rate: Range = (0.005, 0.8)
    max_gap_rate: float = 0.95
    gappy_share: Range = (0.1, 1)  # of the columns
    root_gap_scatter: Range = (0, 0.9)  # between classes; it is squared, so mostly small
    block_share: Range = (0, 0.7)  # of columns that go missing together

    def record(self, rng: Generator, hidden: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The recorded values, which columns are categories, and z scores of what the record keeps of each quantity."""
        columns = hidden.shape[1]
        values, kept, categorical = hidden.astype(np.float32), hidden.copy(), np.zeros(columns, bool)
        coded = rng.random() < self.coded_probability
        for column, kind in enumerate(rng.choice(list(KIND_ODDS), columns, p=rng.dirichlet(list(KIND_ODDS.values())))):
            quantity = hidden[:, column]
            if kind == "skewed":
                bounded = quantity.clip(-self.max_skewed_z, self.max_skewed_z)
                values[:, column] = np.exp(bounded * log_uniform(rng, *self.skew))
            elif kind == "mostly zero":
                kept[:, column] = (quantity - rng.uniform(*self.zero_threshold)).clip(0, self.max_excess)
                amount = np.expm1(kept[:, column] * rng.uniform(*self.excess_skew))
                values[:, column] = np.ceil(2 * amount) if rng.random() < self.count_probability else amount
            elif kind in ("graded", "flag"):
                cuts = normal(rng, 1 if kind == "flag" else int(rng.integers(*self.grade_cuts, endpoint=True)))
                values[:, column] = kept[:, column] = np.searchsorted(
                    np.sort(cuts.clip(-self.max_cut, self.max_cut)), quantity
                )
            elif kind == "category":
                values[:, column], kept[:, column] = self.categorise(rng, quantity)
                categorical[column] = not coded
        units = log_normal(rng, rng.uniform(*self.unit_scatter), columns)
        units = units * np.where(rng.random(columns) < self.negative_probability, -1, 1)
        return np.where(categorical, values, values * units), categorical, standardise(kept)

    def categorise(self, rng: Generator, quantity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's level, in no order, and what that level says of the quantity."""
        count = int(from_mixture(rng, self.levels))
        edges = np.cumsum(rng.dirichlet(np.full(count, log_uniform(rng, *self.level_evenness))))[:-1]
        blurred = quantity + rng.uniform(*self.level_blur) * normal(rng, len(quantity))
        level = np.searchsorted(edges, blurred.argsort().argsort() / len(quantity))
        means = np.bincount(level, quantity, count) / np.bincount(level, minlength=count).clip(1)
        return rng.permutation(count)[level], means[level]

    def leave_gaps(self, rng: Generator, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Blanks at random, in blocks of columns, or more often in one class."""
        if rng.random() < self.complete_probability:
            return values
        (rows, columns), (low, high) = values.shape, np.log(self.gap_rate)
        rate = np.exp(rng.uniform(low, high, columns))
        rate *= rng.random(columns) < rng.uniform(*self.gappy_share)
        by_class = log_normal(rng, rng.uniform(*self.root_gap_scatter) ** 2, labels.max() + 1, columns)[labels]
        together = rng.random(columns) < rng.uniform(*self.block_share)
        chance = np.where(together, rng.random((rows, 1)), rng.random((rows, columns)))
        return np.where(chance < (rate * by_class).clip(max=self.max_gap_rate), np.nan, values)
