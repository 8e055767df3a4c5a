"""The columns that a fit keeps, and what is known about them: covariates, batches, evidence and the graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from knowstfm.estimator.fitted import Batches, FittedTable
from knowstfm.estimator.inputs import as_pandas
from knowstfm.evidence.pooling import Finding, pool
from knowstfm.evidence.sources import Evidence
from knowstfm.features.batches import BatchOffsets
from knowstfm.features.effects import MIN_COLUMNS_IN_ONE_UNIT, ONE_UNIT_SCATTER
from knowstfm.features.encoding import Encoder
from knowstfm.features.platforms import deviations, typical
from knowstfm.features.selection import select_columns
from knowstfm.graphs.sources import load_graph
from knowstfm.io.messages import listed

MAX_LINKS = 500_000  # past it, the largest pathways and diseases are left out of the feature graph
EVIDENCE_SHARE = 0.5  # of the places in a selection, at most; the evidence may be wrong
MOST_COLUMNS_WITH_UNITS = 200  # a wider table of unknown kind holds genes, and a single gene may rightly move far
SAMPLED_COLUMNS = 500
MOST_CODES, LEAST_MEASURED_SHARE = 3, 0.25  # a genotype has no more values; so many of the columns must have more


def find_covariates(covariates: Any, columns: pd.Index) -> np.ndarray:
    """For each column, whether it is one."""
    if covariates is None:
        return np.zeros(len(columns), bool)
    if isinstance(covariates, pd.Series) or getattr(covariates, "ndim", 1) > 1:
        raise ValueError("covariates takes the names of columns. Join their values to X, as in genes.join(clinical).")
    names = list(covariates) if pd.api.types.is_list_like(covariates) else [covariates]
    if unknown := [name for name in names if name not in columns]:
        raise ValueError(
            f"covariates names {listed(unknown)}, which X lacks. Its last columns are {listed(columns[-5:])}."
        )
    return columns.isin(names)


def fit_encoder(table: pd.DataFrame, are_covariates: np.ndarray) -> Encoder:
    """A covariate with many categories, such as a hospital, is not taken for an id as long as its values repeat."""
    levels = Encoder.fit(table).levels
    for position in np.flatnonzero(are_covariates).tolist():
        if levels.get(position) == []:
            levels[position] = Encoder.fit(table.iloc[:, [position]].astype("category")).levels[0]
    return Encoder(levels)


def keep_columns(
    table: pd.DataFrame,
    encoder: Encoder,
    memberships: np.ndarray,
    are_covariates: np.ndarray,
    findings: Sequence[Finding],
    limit: int,
    discoveries_only: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """`select_columns`, with the covariates and the best columns of each finding first. Findings cover the others."""
    wanted, others = are_covariates.copy(), np.flatnonzero(~are_covariates)
    for finding in findings:
        sizes = np.abs(finding.effects) if finding.effects.ndim == 1 else finding.effects.std(axis=1)
        places = max(1, int(EVIDENCE_SHARE * (limit - are_covariates.sum()) / len(findings)))
        wanted[others[np.argsort(-sizes, kind="stable")[: min(places, np.count_nonzero(sizes))]]] = True
    kept, dropped = select_columns(table, encoder, memberships, max(limit, wanted.sum()), discoveries_only, wanted)
    if not len(kept):
        raise ValueError("No column of X varies: each is empty, constant or an id.")
    return kept, dropped


def pool_evidence(
    evidence: Evidence, findings: Sequence[Finding], fitted: FittedTable, are_covariates: np.ndarray
) -> FittedTable:
    """With the evidence on its kept columns, and notes on what was read. Findings cover all but the covariates."""
    training, target = fitted.training, fitted.target
    are_genes, memberships = ~training.covariates, target.memberships_of(training.labels)
    places, on_kept = findings_on_kept(findings, fitted, are_covariates)
    genes, rows = fitted.columns[~are_covariates], training.rows if are_genes.all() else training.rows[:, are_genes]
    notes = evidence.describe(genes, target.class_names, rows, memberships, places)
    pooled = pool(on_kept, training.rows, memberships).stacked()
    return replace(fitted, training=replace(training, evidence=pooled), evidence_notes=tuple(notes))


def findings_on_kept(
    findings: Sequence[Finding], fitted: FittedTable, are_covariates: np.ndarray
) -> tuple[np.ndarray, list[Finding]]:
    """Where the kept genes lie among the findings' columns, and the findings over the kept columns."""
    are_genes = ~fitted.training.covariates
    places, on_kept = (np.cumsum(~are_covariates) - 1)[fitted.kept[are_genes]], []
    for finding in findings:
        effects = np.zeros((len(fitted.kept), *finding.effects.shape[1:]))
        effects[are_genes] = finding.effects[places]
        on_kept.append(replace(finding, effects=effects))
    return places, on_kept


def looks_like_expression(table: pd.DataFrame, encoder: Encoder, numeric: np.ndarray) -> bool:
    """Whether the `numeric` columns are many measurements in one unit, and not a clinic's record or genotypes."""
    if len(numeric) <= MIN_COLUMNS_IN_ONE_UNIT:
        return False
    some = encoder.transform(table, numeric[:: -(-len(numeric) // SAMPLED_COLUMNS)])
    distinct, spread = (np.diff(np.sort(some, axis=0), axis=0) > 0).sum(axis=0) + 1, deviations(some)[1]
    ratios = spread[spread > 0] / typical(spread)
    scatter = abs(np.log(ratios)).sum() / max(len(ratios), 1)
    in_one_unit = len(numeric) > MOST_COLUMNS_WITH_UNITS or scatter < ONE_UNIT_SCATTER
    return bool(in_one_unit and (distinct > MOST_CODES).mean() > LEAST_MEASURED_SHARE)


def remove_batches(
    table: pd.DataFrame, encoder: Encoder, movable: np.ndarray, memberships: np.ndarray, batches: Any
) -> tuple[pd.DataFrame, Batches]:
    """The table without the offsets of its `movable` columns."""
    codes = pd.factorize(np.asarray(as_pandas(batches), dtype=object).ravel(), sort=False)[0]
    if len(codes) != len(table) or (codes < 0).any():
        raise ValueError(
            f"batches must name the batch of each of the {len(table):,} rows, but it names {(codes >= 0).sum():,}."
        )
    within = memberships - pd.DataFrame(memberships).groupby(codes).transform("mean").to_numpy()
    if (np.abs(within).max(axis=0) < 1e-9).any():
        raise ValueError(
            "The outcome, or one of its classes, never differs within a batch, so it cannot be told from the batches' "
            "offsets. Add samples that make a batch hold both, or leave that class out."
        )
    values = encoder.transform(table, np.flatnonzero(movable))
    offsets = BatchOffsets.fit(values, memberships, codes)
    moved = pd.DataFrame(offsets(values, codes), table.index, table.columns[movable])
    return pd.concat([moved, table.loc[:, ~movable]], axis=1)[table.columns], Batches(codes, offsets)


def project_graph(graph: Any, columns: pd.Index, kept: np.ndarray, are_covariates: np.ndarray) -> sparse.csr_array:
    """Links among the kept columns. A covariate has none, even if a gene has its name."""
    genes, is_gene = columns[~are_covariates], ~are_covariates[kept]
    index = load_graph(graph).for_columns(list(genes))
    links = index.project(columns[kept[is_gene]], max_links=MAX_LINKS)
    if not links.nnz and not index.covers(genes).any():
        raise ValueError(
            f"The graph names none of X's columns ({listed(columns, 3)}); its nodes are "
            f"[{listed(index.names, 3)}]. Give X as a data frame whose columns have the nodes' names."
        )
    if is_gene.all():
        return links
    places = sparse.eye_array(len(kept), dtype=links.dtype, format="csr")[is_gene]
    return (places.T @ links @ places).tocsr()
