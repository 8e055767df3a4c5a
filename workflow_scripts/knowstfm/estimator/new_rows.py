"""Bringing new rows to the form of the training rows, and refusing those that the model would get wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from knowstfm.estimator.predictors import Examples, Predictor
from knowstfm.estimator.storage import Learnt
from knowstfm.features.normalisation import PER_MILLION, normalised_like, per_million_of
from knowstfm.features.shift import Profile, aligned, columns_in_other_units
from knowstfm.messages import listed

MOST_COMPARED_ROWS = 200  # evenly spaced ones stand for all
MOST_COLUMNS_WITH_UNITS = 200  # a wider table of unknown kind holds genes, and a single gene may rightly move far
MOST_CHANGED_CALLS = 0.15  # when each column is given its training mean and spread
MOST_GAPS = 0.5  # of one sample's features, unless a training sample had more


def encode_new_rows(learnt: Learnt, table: pd.DataFrame) -> np.ndarray:
    """The kept columns as numbers. Raw counts or intensities are normalised as the training samples were."""
    rows = learnt.encoder.transform(table, learnt.kept, warn=True)
    if learnt.measurement is not None and learnt.measurement.scale in ("counts", "linear"):
        is_gene = _are_genes(learnt)
        values, kept = learnt.encoder.transform(table, np.flatnonzero(is_gene)), is_gene[learnt.kept]
        among_genes = (is_gene.cumsum() - 1)[learnt.kept[kept]]
        rows[:, kept] = normalised_like(values, learnt.measurement.scale, learnt.examples.rows[:, kept], among_genes)
    return rows


@dataclass(frozen=True)
class TrainingRange:
    learnt: Learnt
    predictor: Predictor

    def require(self, rows: np.ndarray, skipped: Sequence[bool] | bool = False) -> None:
        """Refuse rows of the kept columns that are on another scale. `skipped` columns may lie anywhere."""
        examples, names = self.learnt.examples, self.learnt.columns[self.learnt.kept]
        rows = _some(rows)
        way_out = "If the values are right as they are, pass --allow-shift (in Python, allow_shift=True)."
        alone = np.flatnonzero(self._have_units & ~np.asarray(skipped))
        moved = alone[columns_in_other_units(examples.rows[:, alone], examples.labels, rows[:, alone])]
        if (
            self._profile is not None
            and (shift := self._profile.shift(rows, lambda: self._offset_decides(rows)))
            and not 0 < len(moved) < len(alone) / 4
        ):
            raise ValueError(
                f"These samples are on another scale or platform than the training samples. {shift}, so the "
                "predictions would be wrong. Normalise both alike, with the same logarithm and no z scores. For 10 "
                f"samples or more whose classes are mixed as in training, `predict --align` removes the shift. "
                f"{way_out}"
            )
        if len(moved):
            now, before = (np.nanmedian(each[:, moved], axis=0) for each in (rows, examples.rows))
            medians = [
                f"{names[at]!r} is around {now[i]:.3g}, against {before[i]:.3g}" for i, at in enumerate(moved[:6])
            ]
            raise ValueError(
                f"Some columns seem to be in other units than in training: {'; '.join(medians)}. The predictions "
                f"would be wrong, so convert them. {way_out}"
            )

    def aligned(self, rows: np.ndarray) -> np.ndarray:
        numeric, rows = ~self.learnt.examples.categorical, rows.copy()
        rows[:, numeric] = aligned(rows[:, numeric], self.learnt.examples.rows[:, numeric])
        return rows

    def _offset_decides(self, rows: np.ndarray) -> bool:
        sizes = np.log(np.bincount(self.learnt.examples.labels))
        as_given, moved = (self.predictor.logits(each).cpu().numpy() - sizes for each in (rows, self.aligned(rows)))
        return bool((as_given.argmax(axis=1) != moved.argmax(axis=1)).mean() > MOST_CHANGED_CALLS)

    @cached_property
    def _profile(self) -> Profile | None:
        examples, genes = self.learnt.examples, _are_genes(self.learnt)[self.learnt.kept]
        by_class = _some(np.argsort(examples.labels, kind="stable"))
        labels = np.unique(examples.labels[by_class], return_inverse=True)[1]
        return Profile.fit(
            examples.rows[by_class], labels, np.flatnonzero(genes if genes.any() else ~examples.categorical)
        )

    @cached_property
    def _have_units(self) -> np.ndarray:
        numeric = ~self.learnt.examples.categorical
        if self.learnt.measurement is None:
            return numeric & (numeric.sum() <= MOST_COLUMNS_WITH_UNITS)
        return numeric & ~_are_genes(self.learnt)[self.learnt.kept]


def shared_columns(
    learnt: Learnt,
    features: pd.DataFrame,
    scale: str | None,
    importances: np.ndarray,
    max_missing: float,
    notes: list[str],
) -> tuple[Learnt, np.ndarray]:
    """The training rows and the new ones over the columns that both have. Counts are normalised over those alone."""
    table = features.reindex(columns=learnt.columns)
    is_gene, is_measured = _are_genes(learnt), table.notna().any().to_numpy()
    are_counts = learnt.measurement is not None and "counts" == scale == learnt.measurement.scale
    if are_counts:
        offered = features.loc[:, learnt.measurement.are_genes(features.columns)]  # type: ignore[union-attr]
        if not (known := offered.columns.isin(learnt.columns)).all():
            values = per_million_of(offered.to_numpy(float), known)
            table.loc[:, offered.columns[known]] = values
            notes.append(f"Counts were normalised over the model's {known.sum():,} genes, as in training.")
    rows = learnt.encoder.transform(table, learnt.kept, warn=True)
    present = ~np.isnan(rows).all(axis=0)
    _require_enough(learnt, features, rows, importances, max_missing, notes)

    # The model has learnt what a gap means only where training had some. Any other absent column is better left out.
    shared = np.flatnonzero(present | (np.isnan(learnt.examples.rows).any(axis=0) & (not are_counts)))
    varying = np.ones(len(is_gene), bool)
    varying[learnt.dropped] = False
    lacks_counts = are_counts and not is_measured[is_gene & varying].all()
    if len(shared) == len(present) and not lacks_counts:
        return learnt, rows
    examples = learnt.examples
    training, rows, genes = examples.rows[:, shared], rows[:, shared], is_gene[learnt.kept[shared]]
    if lacks_counts:
        for side in (training, rows):
            side[:, genes] = per_million_of(side[:, genes], np.arange(genes.sum()), PER_MILLION)
        notes.append(f"Both cohorts' counts were normalised over the {genes.sum():,} genes that they share.")
    graph = None if examples.graph is None else examples.graph[shared][:, shared]
    narrower = Examples(training, examples.labels, examples.categorical[shared], graph)
    return replace(learnt, kept=learnt.kept[shared], examples=narrower), rows


def _require_enough(
    learnt: Learnt,
    features: pd.DataFrame,
    rows: np.ndarray,
    importances: np.ndarray,
    max_missing: float,
    notes: list[str],
) -> None:
    """A few missing features are too many if the model leans on them. Values that it never met count as missing."""
    names, gaps, training_gaps = learnt.columns[learnt.kept], np.isnan(rows), np.isnan(learnt.examples.rows)
    given = features.reindex(columns=names).notna().to_numpy()
    mostly_unknown = (gaps & given).sum(axis=0) > given.sum(axis=0) / 2
    # A column that was often empty in training may be so in all of a few new samples.
    by_chance = names.isin(features.columns) & (training_gaps.mean(axis=0) ** len(rows) > 0.01)
    lost = pd.Series(importances, names)[(gaps.all(axis=0) & ~by_chance) | mostly_unknown].sort_values(ascending=False)
    missing, count = list(lost.index), len(names)
    if max(len(missing) / count, lost.sum()) > max_missing + 1e-9 or len(missing) == count:
        recoded = f" These hold categories that training did not: {listed(names[mostly_unknown])}." * bool(
            mostly_unknown.any()
        )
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


def _are_genes(learnt: Learnt) -> np.ndarray:
    columns = learnt.columns.to_numpy()
    return np.zeros(len(columns), bool) if learnt.measurement is None else learnt.measurement.are_genes(columns)


def _some(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // MOST_COMPARED_ROWS)]
