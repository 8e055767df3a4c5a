"""The columns that a fit keeps, and what is known about them: covariates, evidence and the graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from knowstfm.estimator.fitted import TrainingRows
from knowstfm.evidence.pooling import Finding, pool
from knowstfm.evidence.sources import Evidence
from knowstfm.features.encoding import Encoder
from knowstfm.features.selection import select_columns
from knowstfm.graphs.sources import load_graph
from knowstfm.io.messages import listed
from knowstfm.targets.base import Target

MAX_LINKS = 500_000  # past it, the largest pathways and diseases are left out of the feature graph
EVIDENCE_SHARE = 0.5  # of the places in a selection, at most; the evidence may be wrong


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
    evidence: Evidence, columns: pd.Index, training: TrainingRows, target: Target
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The evidence on the kept `columns`, as a backbone reads it, and notes on what was read. Covariates get none."""
    are_genes, memberships = ~training.covariates, target.memberships_of(training.labels)
    findings = []
    for finding in evidence.findings(columns[are_genes], target.class_names):
        effects = np.zeros((len(columns), *finding.effects.shape[1:]))
        effects[are_genes] = finding.effects
        findings.append(replace(finding, effects=effects))
    notes = evidence.describe(columns[are_genes], target.class_names, training.rows[:, are_genes], memberships)
    return pool(findings, training.rows, memberships).stacked(), tuple(notes)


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
