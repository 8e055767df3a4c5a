"""Bringing new rows to the form of the training rows, and refusing those that the model would get wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from knowstfm.estimator.fitted import FittedTable
from knowstfm.features.normalisation import PER_MILLION, Measurement, normalised_like, per_million_of
from knowstfm.features.shift import Profile, aligned, columns_in_other_units
from knowstfm.io.messages import listed

MOST_COMPARED_ROWS = 200  # evenly spaced ones stand for all
MOST_COLUMNS_WITH_UNITS = 200  # a wider table of unknown kind holds genes, and a single gene may rightly move far
MOST_CHANGED_CALLS = 0.15  # when each column is given its training mean and spread
MOST_GAPS = 0.5  # of one sample's features, unless a training sample had more


def encode_new_rows(fitted: FittedTable, table: pd.DataFrame) -> np.ndarray:
    """The kept columns as numbers. Raw counts or intensities are normalised as the training samples were."""
    rows = fitted.encoder.transform(table, fitted.kept, warn=True)
    if fitted.measurement is not None and fitted.measurement.scale in ("counts", "linear"):
        is_gene = fitted.are_genes
        values, kept = fitted.encoder.transform(table, np.flatnonzero(is_gene)), is_gene[fitted.kept]
        among_genes = (is_gene.cumsum() - 1)[fitted.kept[kept]]
        rows[:, kept] = normalised_like(values, fitted.measurement.scale, fitted.training.rows[:, kept], among_genes)
    return rows


@dataclass(frozen=True)
class TrainingRange:
    fitted: FittedTable

    def require(
        self, rows: np.ndarray, calls: Callable[[np.ndarray], np.ndarray], skipped: Sequence[bool] | bool = False
    ) -> None:
        """Refuse rows of the kept columns that are on another scale. `skipped` columns may lie anywhere."""
        training, names = self.fitted.training, self.fitted.columns[self.fitted.kept]
        rows = _some(rows)
        way_out = "If the values are right as they are, pass --allow-shift (in Python, allow_shift=True)."
        alone = np.flatnonzero(self._have_units & ~np.asarray(skipped))
        moved = alone[columns_in_other_units(training.rows[:, alone], self.fitted.strata, rows[:, alone])]

        def decides_calls() -> bool:
            return bool((calls(rows) != calls(self.aligned(rows))).mean() > MOST_CHANGED_CALLS)

        is_about_a_few = 0 < len(moved) < len(alone) / 4
        if not is_about_a_few and self._profile and (shift := self._profile.shift(rows, decides_calls)):
            raise ValueError(
                f"These samples are on another scale or platform than the training samples. {shift}, so the "
                "predictions would be wrong. Normalise both alike, with the same logarithm and no z scores. For 10 "
                "samples or more whose classes are mixed as in training, `predict --align` removes the shift. "
                f"{way_out}"
            )
        if len(moved):
            now, before = (np.nanmedian(each[:, moved], axis=0) for each in (rows, training.rows))
            medians = [
                f"{names[at]!r} is around {now[i]:.3g}, against {before[i]:.3g}" for i, at in enumerate(moved[:6])
            ]
            raise ValueError(
                f"Some columns seem to be in other units than in training: {'; '.join(medians)}. The predictions "
                f"would be wrong, so convert them. {way_out}"
            )

    def aligned(self, rows: np.ndarray) -> np.ndarray:
        numeric, rows = ~self.fitted.training.categorical, rows.copy()
        rows[:, numeric] = aligned(rows[:, numeric], self.fitted.training.rows[:, numeric])
        return rows

    @cached_property
    def _profile(self) -> Profile | None:
        training, genes = self.fitted.training, self.fitted.are_genes[self.fitted.kept]
        by_class = _some(np.argsort(self.fitted.strata, kind="stable"))
        labels = np.unique(self.fitted.strata[by_class], return_inverse=True)[1]
        return Profile.fit(
            training.rows[by_class], labels, np.flatnonzero(genes if genes.any() else ~training.categorical)
        )

    @cached_property
    def _have_units(self) -> np.ndarray:
        numeric = ~self.fitted.training.categorical
        if self.fitted.measurement is None:
            return numeric & (numeric.sum() <= MOST_COLUMNS_WITH_UNITS)
        return numeric & ~self.fitted.are_genes[self.fitted.kept]


def shared_columns(
    fitted: FittedTable,
    features: pd.DataFrame,
    scale: str | None,
    importances: np.ndarray,
    max_missing: float,
    notes: list[str],
) -> tuple[FittedTable, np.ndarray]:
    """The training rows and the new ones over the columns that both have. Counts are normalised over those alone."""
    table = features.reindex(columns=fitted.columns)
    is_gene, is_measured = fitted.are_genes, table.notna().any().to_numpy()
    measurement = fitted.measurement or Measurement("general")
    are_counts = scale == measurement.scale == "counts"
    if are_counts:
        offered = features.loc[:, measurement.are_genes(features.columns)]
        if not (known := offered.columns.isin(fitted.columns)).all():
            values = per_million_of(offered.to_numpy(float), known)
            table.loc[:, offered.columns[known]] = values
            notes.append(f"Counts were normalised over the model's {known.sum():,} genes, as in training.")
    rows = fitted.encoder.transform(table, fitted.kept, warn=True)
    present = ~np.isnan(rows).all(axis=0)
    _require_enough(fitted, features, rows, importances, max_missing, notes)

    # The model has learnt what a gap means only where training had some. Any other absent column is better left out.
    shared = np.flatnonzero(present | (np.isnan(fitted.training.rows).any(axis=0) & (not are_counts)))
    varying = np.ones(len(is_gene), bool)
    varying[fitted.dropped] = False
    lacks_counts = are_counts and not is_measured[is_gene & varying].all()
    if len(shared) == len(present) and not lacks_counts:
        return fitted, rows
    training = fitted.training
    known_rows, rows, genes = training.rows[:, shared], rows[:, shared], is_gene[fitted.kept[shared]]
    if lacks_counts:
        for side in (known_rows, rows):
            side[:, genes] = per_million_of(side[:, genes], np.arange(genes.sum()), PER_MILLION)
        notes.append(f"Both cohorts' counts were normalised over the {genes.sum():,} genes that they share.")
    narrower = replace(training.of_columns(shared), rows=known_rows)
    return replace(fitted, kept=fitted.kept[shared], training=narrower), rows


def _require_enough(
    fitted: FittedTable,
    features: pd.DataFrame,
    rows: np.ndarray,
    importances: np.ndarray,
    max_missing: float,
    notes: list[str],
) -> None:
    """A few missing features are too many if the model leans on them. Values that it never met count as missing."""
    names, gaps, training_gaps = fitted.columns[fitted.kept], np.isnan(rows), np.isnan(fitted.training.rows)
    given = features.reindex(columns=names).notna().to_numpy()
    mostly_unknown = (gaps & given).sum(axis=0) > given.sum(axis=0) / 2
    # A column that was often empty in training may be so in all of a few new samples.
    by_chance = names.isin(features.columns) & (training_gaps.mean(axis=0) ** len(rows) > 0.01)
    lost = pd.Series(importances, names)[(gaps.all(axis=0) & ~by_chance) | mostly_unknown].sort_values(ascending=False)
    missing, count = list(lost.index), len(names)
    if max(len(missing) / count, lost.sum()) > max_missing + 1e-9 or len(missing) == count:
        unknown = listed(names[mostly_unknown])
        recoded = f" These hold categories that training did not: {unknown}." if unknown else ""
        raise ValueError(
            f"{len(missing):,} of the {count:,} features that the model uses are missing. That is "
            f"{len(missing) / count:.0%} of them and {lost.sum():.0%} of their importance, where --max-missing allows "
            f"{max_missing:.0%}: {listed(missing, 6)}.{recoded} The new data have {listed(features.columns[:3])}. For "
            "other gene ids give --hgnc, for probes --platform, and for a sheet's columns --samples; or fit on the "
            "features that both cohorts have."
        )
    notes.append(f"{count - len(missing):,} of the {count:,} features that the model uses were matched by name.")
    if missing:
        notes.append(f"Treated as unmeasured: {listed(missing)}.")
    most = max(MOST_GAPS, max_missing, training_gaps.mean(axis=1).max())
    if sparse := list(features.index[gaps.mean(axis=1) > most + 1e-9]):
        raise ValueError(
            f"These samples lack over {most:.0%} of the model's features: {listed(sparse)}. Leave them out, or raise "
            "--max-missing."
        )


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // MOST_COMPARED_ROWS)]
