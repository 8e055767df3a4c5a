"""Whether a signature's few genes are on their training scale. Too few to be normalised, they are never guessed at."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from knowstfm.estimator.fitted import FittedTable
from knowstfm.features.normalisation import per_million_of
from knowstfm.features.platforms import column_means, deviations, filled

FEWEST_TO_NORMALISE = 1000  # genes, or half of the training samples' if that is less
MOST_OFFSET, OFFSET_BY_CHANCE = 0.25, 2  # of the typical gene, in deviations and in standard errors
MOST_SPREAD_RATIO, FEWEST_WITH_SPREAD = 3, 10
UNITS = {
    "counts": "log2(counts per million + 1), where the million is of all genes' reads",
    "linear": "log2(intensity + 1)",
    "log": "log values, normalised as the training samples' were",
}


@dataclass(frozen=True)
class Library:
    """The genes that the training samples were measured on, over all of which counts are normalised."""

    genes: int
    usual: pd.Series | None  # for counts: the mean counts per million of those that the model kept

    @classmethod
    def of(cls, fitted: FittedTable) -> Library:
        usual = None
        if fitted.measurement is not None and fitted.measurement.scale == "counts":
            means = column_means(np.exp2(fitted.training.rows[:, fitted.genes]) - 1)
            usual = pd.Series(means, fitted.columns[fitted.kept[fitted.genes]], float)
        return cls(int(fitted.are_genes.sum()), usual)

    def normalised(self, logs: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
        """A file's log2(CPM + 1), as if the training samples' genes had been counted."""
        shared = logs.columns.isin(logs.columns if self.usual is None else self.usual.index)
        enough = min(FEWEST_TO_NORMALISE, (self.genes if self.usual is None else len(self.usual)) / 2)
        if shared.sum() < enough:
            raise ValueError(
                f"The values of these {logs.shape[1]:,} genes were read as counts, but counts are normalised by the "
                "reads of all genes, which the file lacks. Give the whole count matrix. Or, if these values are "
                "already per million reads of all genes, or are intensities, pass --scale linear."
            )
        if self.usual is None or (logs.shape[1] == self.genes and shared.sum() == len(self.usual)):
            return logs
        notes.append(f"Counts were normalised over the {shared.sum():,} genes that the training samples had too.")
        total = self.usual[logs.columns[shared]].sum()
        return pd.DataFrame(per_million_of(logs.to_numpy(float), shared, total), logs.index, logs.columns[shared])


def scale_difference(known: np.ndarray, strata: np.ndarray, rows: np.ndarray) -> str | None:
    """How (N, genes) `rows` differ from any mixture of the training classes, in words; None if they do not."""
    measured = ~np.isnan(rows).all(axis=0)
    if not measured.any():
        return None
    known, rows = filled(known[:, measured]), rows[:, measured]
    centred, spread = deviations(known)
    means = np.array([centred[strata == code].mean(axis=0) for code in np.unique(strata)])
    midpoint = means.mean(axis=0)
    offsets, classes = (column_means(rows) - column_means(known) - midpoint) / spread, ((means - midpoint) / spread).T
    offset = np.median(np.abs(offsets - classes @ np.linalg.lstsq(classes, offsets, rcond=1e-6)[0].clip(-1, 1)))
    if offset > MOST_OFFSET + OFFSET_BY_CHANCE * np.sqrt(1 / len(rows) + 1 / len(known)):
        return f"their typical gene lies {offset:.1f} standard deviations from its training mean"
    if len(rows) >= FEWEST_WITH_SPREAD and (ratio := np.median(deviations(rows)[1] / spread)) > MOST_SPREAD_RATIO:
        return f"their typical gene varies {ratio:.1f} times as much"
    return None
