"""Pooled cohorts without their offsets. Shapes: R rows, C genes, K classes, G batches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from knowstfm.features.platforms import column_means, deviations, typical

MIN_ROWS_FOR_GAIN = 8
SHUFFLES = 39
COMPARED_GENES = 2000  # evenly spaced ones stand for all
RIDGE = 1e-3  # of the class effects, which batches of one class leave open


@dataclass(frozen=True)
class BatchOffsets:
    """Each gene is centred in each batch, so only differences within a batch are learnt.

    That also centres a batch that is mostly cases. A gene whose class effect within the batches is beyond chance gets
    that part back. Giving it back to every gene, as a linear model would, lets chance effects name the batch.
    """

    centres: np.ndarray  # (G, C), NaN where a batch lacks the gene
    gains: np.ndarray  # (G,)
    anchors: np.ndarray  # (G, C)

    @classmethod
    def fit(cls, rows: np.ndarray, memberships: np.ndarray, batches: np.ndarray) -> Self:
        """`batches` (R,) are codes from 0."""
        members = [batches == code for code in range(batches.max() + 1)]
        centres = np.array(
            [np.where(np.isnan(rows[each]).all(0), np.nan, column_means(rows[each])) for each in members]
        )
        sizes, spreads = np.bincount(batches), np.array([typical(deviations(rows[each])[1]) for each in members])
        largest = sizes.argmax()  # all are brought to its scale
        gains = np.where(sizes >= MIN_ROWS_FOR_GAIN, spreads[largest] / spreads, 1)
        levels = np.where(np.isnan(centres[largest]), column_means(centres), centres[largest])
        mixes = np.array([memberships[each].mean(axis=0) for each in members])
        centred = np.nan_to_num((rows - centres[batches]) * gains[batches, None])
        effects = _credible_effects(centred, memberships - mixes[batches], members)
        return cls(centres, gains, levels + (mixes - mixes[largest]) @ effects)

    def __call__(self, rows: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """A gene that a whole batch lacks is given no deviation, since its gaps would name the batch."""
        centres = self.centres[batches]
        return np.where(np.isnan(centres), 0, rows - centres) * self.gains[batches, None] + self.anchors[batches]

    def undo(self, rows: np.ndarray, batches: np.ndarray) -> np.ndarray:
        return (rows - self.anchors[batches]) / self.gains[batches, None] + self.centres[batches]

    def of_columns(self, columns: np.ndarray) -> Self:
        return type(self)(self.centres[:, columns], self.gains, self.anchors[:, columns])

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The batch whose means each row is closest to."""
        some = slice(None, None, -(-rows.shape[1] // COMPARED_GENES))
        rows, distances = np.ascontiguousarray(rows[:, some]), []
        for centre in self.centres[:, some]:
            gaps = np.abs(rows - centre)
            shared = (~np.isnan(gaps)).sum(axis=1)
            distances.append(np.where(shared > 0, np.nansum(gaps, axis=1) / shared.clip(min=1), np.inf))
        return np.argmin(distances, axis=0)


def _credible_effects(centred: np.ndarray, labels: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
    """(K, C): least squares, times the share of the genes this strong that no shuffle within batches accounts for."""
    inverse = np.linalg.inv(labels.T @ labels + RIDGE * np.eye(labels.shape[1]))
    squares = np.square(centred).sum(axis=0)

    rng, orders = np.random.default_rng(0), np.repeat(labels[None], 1 + SHUFFLES, axis=0)  # the first is the real one
    for shuffled in orders[1:]:
        for each in members:
            shuffled[each] = rng.permutation(labels[each])
    products = np.tensordot(orders, centred, (1, 0))  # (orders, K, C)
    strengths = (inverse @ products * products).sum(axis=1) / (squares + typical(squares))
    ranked = np.sort(strengths, axis=1)
    # The most genes that any shuffle has above a strength are those of the shuffles' highest at each rank.
    by_chance, found = (
        len(each) - np.searchsorted(each, strengths[0] * (1 - 1e-6)) for each in (ranked[1:].max(axis=0), ranked[0])
    )
    return inverse @ products[0] * (1 - by_chance / found).clip(min=0)
