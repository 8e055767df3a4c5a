"""Bringing new rows to the form of the training rows, and refusing those that the model would get wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from knowstfm.estimator.columns import MOST_COLUMNS_WITH_UNITS
from knowstfm.estimator.fitted import FittedTable
from knowstfm.features.normalisation import PER_MILLION, normalised_like, per_million_of
from knowstfm.features.platforms import Alignment
from knowstfm.features.shift import Profile, columns_in_other_units

MOST_COMPARED_ROWS = 200  # evenly spaced ones stand for all
MOST_CHANGED_CALLS = 0.15  # when each column is given its training mean and spread
WAY_OUT = "If the values are right as they are, pass --allow-shift (in Python, allow_shift=True)."


def by_name(fitted: FittedTable, table: pd.DataFrame) -> pd.DataFrame:
    """The model's columns of a table that may lack some, and have others."""
    if fitted.cohort is not None and fitted.cohort.counts == "model" and fitted.measurement is not None:
        offered = table.loc[:, fitted.measurement.are_genes(table.columns)]
        known = offered.columns.isin(fitted.columns)
        counted = pd.DataFrame(per_million_of(offered.to_numpy(float), known), table.index, offered.columns[known])
        table = pd.concat([counted, table.drop(columns=offered.columns)], axis=1)
    return table.reindex(columns=fitted.columns)


def encode_new_rows(fitted: FittedTable, table: pd.DataFrame, warn: bool = True) -> np.ndarray:
    """The kept columns as numbers. Raw counts or intensities are normalised as the training samples were."""
    rows, genes = fitted.encoder.transform(table, fitted.kept, warn=warn), fitted.genes
    if fitted.measurement is not None and fitted.measurement.scale in ("counts", "linear") and genes.any():
        values = fitted.encoder.transform(table, np.flatnonzero(fitted.are_genes))
        among_genes = (fitted.are_genes.cumsum() - 1)[fitted.kept[genes]]
        rows[:, genes] = normalised_like(values, fitted.measurement.scale, fitted.training.rows[:, genes], among_genes)
    if fitted.cohort is not None and fitted.cohort.counts == "shared":
        rows[:, genes] = per_million_of(rows[:, genes], np.arange(genes.sum()), PER_MILLION)
    return rows


@dataclass(frozen=True)
class TrainingRange:
    fitted: FittedTable

    def require(
        self, rows: np.ndarray, calls: Callable[[np.ndarray], np.ndarray] | None, skipped: np.ndarray | bool = False
    ) -> None:
        """Refuse rows of the kept columns that are on another scale. `skipped` columns may lie anywhere.

        `calls` predicts rows' strata. Without it, only the columns with units of their own are checked.
        """
        training, names = self.fitted.training, self.fitted.columns[self.fitted.kept]
        rows = compared_rows(rows)
        alone = np.flatnonzero(self._have_units & ~np.asarray(skipped))
        moved = alone[columns_in_other_units(training.rows[:, alone], self.fitted.strata, rows[:, alone])]
        is_about_a_few = 0 < len(moved) < len(alone) / 4
        if calls is not None and not is_about_a_few and (shift := self.shift(rows, calls)):
            raise ValueError(
                f"These samples are on another scale or platform than the training samples. {shift}, so the "
                "predictions would be wrong. Normalise both alike, with the same logarithm and no z scores. For 10 "
                f"samples or more, `predict --align` (in Python, `for_cohort`) removes the shift. {WAY_OUT}"
            )
        if len(moved):
            now, before = (np.nanmedian(each[:, moved], axis=0) for each in (rows, training.rows))
            medians = [
                f"{names[at]!r} is around {now[i]:.3g}, against {before[i]:.3g}" for i, at in enumerate(moved[:6])
            ]
            raise ValueError(
                f"Some columns seem to be in other units than in training: {'; '.join(medians)}. The predictions "
                f"would be wrong, so convert them. {WAY_OUT}"
            )

    def shift(self, rows: np.ndarray, calls: Callable[[np.ndarray], np.ndarray]) -> str | None:
        """How the columns, taken together, differ from the training rows'."""
        rows, movable = compared_rows(rows), self.fitted.movable

        def decides_calls() -> bool:
            known, new, aligned = self.fitted.training.rows[:, movable], rows[:, movable], rows.copy()
            aligned[:, movable] = Alignment.column_by_column(known, new)(new)
            return bool((calls(rows) != calls(aligned)).mean() > MOST_CHANGED_CALLS)

        return None if self._profile is None else self._profile.shift(rows, decides_calls)

    @cached_property
    def _profile(self) -> Profile | None:
        by_class = compared_rows(np.argsort(self.fitted.strata, kind="stable"))
        labels = np.unique(self.fitted.strata[by_class], return_inverse=True)[1]
        return Profile.fit(self.fitted.training.rows[by_class], labels, np.flatnonzero(self.fitted.movable))

    @cached_property
    def _have_units(self) -> np.ndarray:
        numeric = ~self.fitted.training.categorical & ~self.fitted.genes
        is_wide = self.fitted.measurement is None and numeric.sum() > MOST_COLUMNS_WITH_UNITS
        return numeric & self.fitted.training.covariates if is_wide else numeric


def compared_rows(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // MOST_COMPARED_ROWS)]
