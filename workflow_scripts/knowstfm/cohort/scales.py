"""The scale that an expression matrix is on, as a whole or batch by batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knowstfm.cohort.matrix import Matrix
from knowstfm.features.normalisation import guess_scale, to_log_scale, zeros_are_gaps

MOST_TELLING_CELLS = 2_500_000  # of a larger matrix, so many give the quantiles
_SCALE_NOTES = {
    "counts": "Values are counts or abundances, and became log2(counts per million + 1) in each sample (--scale).",
    "linear": "Values are on a linear scale, and became log2(x + 1) (--scale).",
    "log": "Values are neither counts nor intensities, and are used as they are, as logs would be (--scale).",
}


@dataclass(frozen=True)
class Scale:
    name: str  # "counts", "linear" or "log"
    zeros_are_gaps: bool

    def logs(self, values: np.ndarray, ids: Sequence[object]) -> np.ndarray:
        return to_log_scale(np.where(values == 0, np.nan, values) if self.zeros_are_gaps else values, self.name, ids)


def find_scales(
    values: Matrix, batches: Sequence[str] | None, chosen: str | None, trained_on: str | None, notes: list[str]
) -> list[tuple[np.ndarray, Scale]]:
    """Rows and their scale: all rows together, unless the batches are on different ones."""
    names = np.unique(batches or [""]).tolist()
    if len(names) > 1 and not chosen:
        parts = {name: np.flatnonzero(np.array(batches) == name) for name in names}
        if len({guess_scale(telling_rows(values.rows(rows))) for rows in parts.values()}) > 1:
            scales = []
            for name, rows in parts.items():
                said: list[str] = []
                scales.append((rows, _scale_of(values.rows(rows), chosen, trained_on, said)))
                notes += [f"Batch {name!r}: {note}" for note in said]
            return scales
    return [(np.arange(values.shape[0]), _scale_of(values, chosen, trained_on, notes))]


def telling_rows(values: Matrix) -> np.ndarray:
    """All rows or, of very many, a sample together with each row that alone could decide the scale."""
    rows, columns = values.shape
    if rows * columns <= MOST_TELLING_CELLS:
        return values.read()
    extremes = np.hstack([_extremes(block) for _, block in values.blocks()])
    sampled = np.random.default_rng(0).choice(rows, max(1, MOST_TELLING_CELLS // columns), replace=False)
    return values.rows(np.union1d(sampled, extremes.argmax(axis=1))).read()


def _extremes(block: np.ndarray) -> np.ndarray:
    """(kinds, rows): of each kind, the row with the most is kept."""
    lowest, highest, total = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1), np.nansum(block, axis=1)
    has_zero, has_fraction = (block == 0).any(axis=1), (np.floor(block) < block).any(axis=1)
    found = -lowest, highest, total, -total, has_zero, has_fraction, -np.where(block > 0, block, np.inf).min(axis=1)
    return np.nan_to_num(np.array(found), nan=-np.inf)


def _scale_of(values: Matrix, chosen: str | None, trained_on: str | None, notes: list[str]) -> Scale:
    telling = telling_rows(values)
    name, has_negatives = chosen or guess_scale(telling), (telling < 0).any()
    if not chosen and "log" not in (name, trained_on or "log") and not has_negatives:
        name = trained_on or name
    scale = Scale(name, name != "counts" and zeros_are_gaps(telling))
    if scale.zeros_are_gaps:
        notes.append("Zeros lie far below every other value, so they are taken to mean not measured.")
    notes.append(_SCALE_NOTES[name])
    if name == "linear" and has_negatives:
        share = sum(np.count_nonzero(block < 0) for _, block in values.blocks()) / np.prod(values.shape)
        notes.append(f"{share:.1%} of the values lie below the background, and count as 0.")
    return scale
