"""One strong column, or a few, among many that say nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from knowstfm.priors.default import draws
from knowstfm.priors.default.draws import Range, SimulatedTable, log_normal, log_uniform, normal
from knowstfm.priors.default.expression import Expression

BACKGROUNDS = {"normal": 0.4, "expression": 0.35, "skewed": 0.1, "uniform": 0.05, "calls": 0.1}


@dataclass(frozen=True)
class Markers:
    tissue: Expression = Expression(strength=(0.01, 0.4))
    lone_probability: float = 0.5
    count: Range = (1, 20)
    effect: Range = (1.2, 10)  # of a lone one, in deviations
    crowding: float = -0.35  # each of several is weaker, by this power of their number
    flag_probability: float = 0.3  # that a marker is 0 or 1
    rescaled_probability: float = 0.4  # that it varies no more than the other columns
    unit_scatter: Range = (-0.5, 0.6)
    mislabel_probability: float = 0.2
    mislabelled_share: Range = (0, 0.2)

    def draw(self, rng: Generator, rows: int, columns: int, classes: int) -> SimulatedTable:
        labels = draws.draw_labels(rng, rows, classes, self.tissue.smallest_class)
        values = normal(rng, rows, columns)
        match draws.one_of(rng, BACKGROUNDS):
            case "expression":
                table = self.tissue.draw(rng, rows, columns, classes)
                values, labels = table.values, table.labels
            case "skewed":
                values = np.exp(values * rng.uniform(0.3, 1))
            case "uniform":
                values = rng.random(values.shape, np.float32)
            case "calls":
                values = (values > rng.uniform(-0.5, 1.2, columns)).astype(np.float32)
        count = 1 if rng.random() < self.lone_probability else int(log_uniform(rng, *self.count))
        markers = self.pattern(rng, labels, classes, count) * log_uniform(rng, *self.effect) * count**self.crowding
        markers = markers + normal(rng, rows, count)
        if rng.random() < self.flag_probability:
            markers = (markers > (markers.max(0) + markers.min(0)) / 2).astype(np.float32)
        elif rng.random() < self.rescaled_probability:
            markers = draws.standardise(markers)
        values[:, :count] = markers
        values *= log_normal(rng, max(rng.uniform(*self.unit_scatter), 0), columns)
        if classes and rng.random() < self.mislabel_probability:
            labels = draws.mislabel(rng, labels, rng.uniform(*self.mislabelled_share))
        return SimulatedTable(values, labels, np.empty((2, 0), int), np.zeros(columns, bool), normal(rng, columns))

    def pattern(self, rng: Generator, labels: np.ndarray, classes: int, count: int) -> np.ndarray:
        """(R, count): each marker is high in one class, or puts the classes in an order."""
        if not classes:
            return labels[:, None] * rng.choice([-0.5, 0.5], count)
        steps = np.array([rng.permutation(classes) for _ in range(count)]).T
        return np.where(rng.random(count) < 0.5, steps, steps == 0)[labels]
