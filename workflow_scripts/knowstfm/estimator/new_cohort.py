"""Fitting a model's table to a new cohort as a whole: to its columns, its offsets and its unknown class shares."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.estimator.fitted import CohortFit, FittedTable
from knowstfm.estimator.new_rows import encode_new_rows
from knowstfm.features.class_shares import likely_mixture
from knowstfm.features.normalisation import PER_MILLION, Measurement, per_million_of
from knowstfm.features.platforms import FEWEST_TO_BRIDGE, Alignment, column_means, deviations, replication, typical
from knowstfm.io.messages import listed

USUAL_MAX_MISSING = 0.2  # of a table that is not a whole profile of genes
MOST_GAPS = 0.5  # of one sample's features, unless a training sample had more
FEWEST_WITH_BRIDGE, FEWEST_WITHOUT = 5, 10  # samples, from which a cohort's means say more than they cost
FEWEST_IN_ONE_UNIT, MOST_SCATTER = 20, 0.4  # columns, and the scatter of their log deviations
WHERE_TO_FIND = (
    "For other gene ids give --hgnc, for probes --platform, and for a sheet's columns --samples; or fit on the "
    "features that both cohorts have."
)


def with_shared_columns(fitted: FittedTable, table: pd.DataFrame, are_counts: bool, notes: list[str]) -> FittedTable:
    """The training rows over the columns that the cohort has. Both sides' counts are normalised over those alone."""
    rows = encode_new_rows(fitted, table.reindex(columns=fitted.columns), warn=False)
    present, counts = ~np.isnan(rows).all(axis=0), (fitted.cohort or CohortFit()).counts
    # The model has learnt what a gap means only where training had some, and only a general table's gaps mean much.
    shared = present | (np.isnan(fitted.training.rows).any(axis=0) & ~fitted.genes)
    if not present.any():
        raise ValueError(
            f"None of the model's features ({listed(fitted.columns[fitted.kept], 3)}) is measured in the new data, "
            f"which have {listed(table.columns, 3)}. {WHERE_TO_FIND}"
        )
    narrower = fitted.of_columns(shared)
    if are_counts and fitted.batches is None:
        offered = table.columns[(fitted.measurement or Measurement("general")).are_genes(table.columns)]
        varying = fitted.columns.delete(fitted.dropped).intersection(fitted.columns[fitted.are_genes])
        if not varying.isin(table.columns[table.notna().any()]).all():
            known, genes, counts = narrower.training.rows.copy(), narrower.genes, "shared"
            known[:, genes] = per_million_of(known[:, genes], np.arange(genes.sum()), PER_MILLION)
            narrower = replace(narrower, training=replace(narrower.training, rows=known))
            notes.append(f"Both cohorts' counts were normalised over the {genes.sum():,} genes that they share.")
        elif not (is_known := offered.isin(fitted.columns)).all():
            counts = "model"
            notes.append(f"Counts were normalised over the model's {is_known.sum():,} genes, as in training.")
    return replace(narrower, cohort=CohortFit(counts))


def require_enough(
    fitted: FittedTable,
    table: pd.DataFrame,
    importances: Callable[[], np.ndarray],
    max_missing: float | None,
    notes: list[str],
) -> None:
    """A few missing features are too many if the model leans on them. Values that it never met count as missing.

    A profile of genes is redundant, so by default any share of it may be missing.
    """
    rows = fitted.encoder.transform(table.reindex(columns=fitted.columns), fitted.kept)
    names, gaps, training_gaps = fitted.columns[fitted.kept], np.isnan(rows), np.isnan(fitted.training.rows)
    given = table.reindex(columns=names).notna().to_numpy()
    mostly_unknown = (gaps & given).sum(axis=0) > given.sum(axis=0) / 2
    # A column that was often empty in training may be so in all of a few new samples.
    by_chance = names.isin(table.columns) & (training_gaps.mean(axis=0) ** len(rows) > 0.01)
    is_lost, count = (gaps.all(axis=0) & ~by_chance) | mostly_unknown, len(names)
    if covariates := list(names[is_lost & fitted.training.covariates]) * (max_missing is None):
        raise ValueError(
            f"The new samples lack the covariates {listed(covariates)}, or spell their values otherwise. Give them "
            "(--samples), or pass --max-missing 1 to predict without them."
        )
    is_enough = max_missing is None and (fitted.genes & ~is_lost).sum() >= FEWEST_TO_BRIDGE and fitted.is_profile
    allowed = USUAL_MAX_MISSING if max_missing is None else max_missing
    if is_lost.any() and not is_enough:
        lost = pd.Series(importances(), names)[is_lost].sort_values(ascending=False)
        if max(len(lost) / count, lost.sum()) > allowed + 1e-9 or len(lost) == count:
            unknown = listed(names[mostly_unknown])
            recoded = f" These hold categories that training did not: {unknown}." if unknown else ""
            raise ValueError(
                f"{len(lost):,} of the {count:,} features that the model uses are missing. That is "
                f"{len(lost) / count:.0%} of them and {lost.sum():.0%} of their importance, where --max-missing allows "
                f"{allowed:.0%}: {listed(lost.index, 6)}.{recoded} The new data have {listed(table.columns[:3])}. "
                f"{WHERE_TO_FIND}"
            )
    notes.append(f"{count - is_lost.sum():,} of the {count:,} features that the model uses were matched by name.")
    if is_lost.any():
        notes.append(f"The model was fitted again without the others: {listed(names[is_lost])}.")
    most = max(MOST_GAPS, allowed, training_gaps[:, ~is_lost].mean(axis=1).max())
    if sparse := list(table.index[gaps[:, ~is_lost].mean(axis=1) > most + 1e-9]):
        raise ValueError(
            f"These samples lack over {most:.0%} of the model's features: {listed(sparse)}. Leave them out, or raise "
            "--max-missing."
        )


def fewest_to_align(fitted: FittedTable) -> int:
    return FEWEST_WITH_BRIDGE if fitted.is_profile else FEWEST_WITHOUT


def aligned_to(fitted: FittedTable, rows: np.ndarray, controls: np.ndarray, notes: list[str]) -> FittedTable:
    """`controls` (N, K) are the memberships of the labelled `rows`, and NaN for the others."""
    labelled = int((~np.isnan(controls[:, 0])).sum())
    if len(rows) < (2 if labelled else fewest_to_align(fitted)):
        raise ValueError(
            f"Adapting to a cohort (--align) needs {fewest_to_align(fitted)} samples or more, or some controls, but "
            f"there are {len(rows)}."
        )
    memberships, names = fitted.target.memberships_of(fitted.training.labels), fitted.target.class_names
    cohort = fitted.cohort or CohortFit()
    known, new = fitted.movable_of(fitted.training.rows), fitted.movable_of(rows)
    if not (fitted.genes.any() or (_share_a_unit(known) and _share_a_unit(new))):
        alignment = _column_by_column(known, memberships, new, controls)
        basis = f"taken from {labelled} controls" if labelled else "right only if the outcomes are mixed as in training"
        notes.append(f"Each feature was given its training mean and spread. The offset is {basis}.")
        return replace(fitted, cohort=replace(cohort, alignment=alignment))

    compared = fitted
    if fitted.is_profile:
        bridge, compared = fitted.bridged()
        known, new = fitted.genes_of(compared.training.rows), bridge(new)
        cohort = replace(cohort, replication=replication(known, memberships, new))
    mixture = likely_mixture(
        compared.discriminant(), known, memberships, new, controls, names is not None, fitted.is_profile
    )
    said = f"The offsets and gains of these {len(rows):,} samples were removed"
    said += f", with the help of {labelled} controls." if labelled else ", without reading any label."
    if names is not None:
        said += " Their classes seem to be " + ", ".join(
            f"{share:.0%} {name}" for name, share in zip(names, mixture.shares, strict=True)
        )
        said += "." if labelled else "; a few labelled controls (--controls) would settle that."
    notes.append(f"{said} A sample's prediction now depends on the cohort that it came with.")
    alignment, shares = Alignment.fit(known, memberships, new, mixture.mix), [mixture.shares, mixture.balanced_shares]
    return replace(fitted, cohort=replace(cohort, alignment=alignment, shares=np.array(shares)))


def _share_a_unit(rows: np.ndarray) -> bool:
    spread = deviations(rows)[1]
    return len(spread) >= FEWEST_IN_ONE_UNIT and np.abs(np.log(spread / typical(spread) + 1e-3)).mean() < MOST_SCATTER


def _column_by_column(known: np.ndarray, memberships: np.ndarray, new: np.ndarray, controls: np.ndarray) -> Alignment:
    """Columns with units of their own share no gain, and a change of unit hides what they say of the class shares."""
    alignment = Alignment.column_by_column(known, new)
    if not (labelled := ~np.isnan(controls[:, 0])).any():
        return alignment
    means = (memberships / memberships.sum(axis=0)).T @ deviations(known)[0]
    anchor = alignment.anchor + controls[labelled].mean(axis=0) @ means
    return replace(alignment, centre=column_means(new[labelled]), anchor=anchor)


def control_memberships(fitted: FittedTable, y: Any, rows: int) -> np.ndarray:
    """(N, K), with NaN for a row that `y` does not label."""
    training = fitted.training.labels
    own = fitted.target.memberships_of(training)
    memberships = np.full((rows, own.shape[1]), np.nan)
    if y is None:
        return memberships
    known, values = fitted.target.partly_known(y)
    if len(known) != rows:
        raise ValueError(
            f"X has {rows:,} rows, but y has {len(known):,} labels. Give one for each row, with None or NaN where it "
            "is not known."
        )
    if known.any():
        together = fitted.target.memberships_of(np.concatenate([training, values]))
        of_training, memberships[known] = together[: len(training)], together[len(training) :]
        if fitted.target.class_names is None:  # z scores, which must stay in the training rows' own unit
            memberships = own.mean(0) + (memberships - of_training.mean(0)) * own.std(0) / of_training.std(0)
    return memberships
