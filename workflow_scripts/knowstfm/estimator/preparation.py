"""From what `fit` is given to the table that a backbone is conditioned on."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_random_state

from knowstfm.adapt.finetune import TuningJob
from knowstfm.estimator.columns import (
    find_covariates,
    fit_encoder,
    keep_columns,
    looks_like_expression,
    pool_evidence,
    project_graph,
    remove_batches,
)
from knowstfm.estimator.fitted import FittedTable, TrainingRows, find_genes
from knowstfm.estimator.inputs import (
    as_pandas,
    as_table,
    check_abilities,
    check_outcome_is_apart,
    check_row_order,
    check_size,
    shared_model,
)
from knowstfm.evidence.sources import load_evidence
from knowstfm.features.normalisation import Measurement
from knowstfm.models.backbone import Backbone
from knowstfm.models.device import choose_device

if TYPE_CHECKING:
    from knowstfm.estimator.base import KnowsTFMEstimator


def prepare(
    estimator: KnowsTFMEstimator, X: Any, y: Any, measurement: Measurement | None, batches: Any
) -> tuple[FittedTable, Backbone, TuningJob | None]:
    """All of a fit that comes before tuning. It changes nothing, so a refused fit leaves the last one whole."""
    estimator._check_parameters()
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    X, y = as_pandas(X), as_pandas(y)
    if sparse.issparse(X) and X.ndim == 2:
        check_size(X)  # before it takes the memory of a dense table
    table = as_table(X)
    check_size(table)
    target, labels = estimator._target_type.learn(y)
    if len(table) != len(labels):
        raise ValueError(f"X has {len(table):,} rows, but y has {len(labels):,} labels.")
    check_row_order(X, y)
    label_name = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
    if target.class_names is None:
        check_outcome_is_apart(table, target.to_y(labels), label_name)
    model = shared_model(estimator.model, target.outputs, choose_device(estimator.device))
    check_abilities(model, target, estimator.evidence is not None)
    settings, are_covariates = estimator._tuning_settings(model), find_covariates(estimator.covariates, table.columns)
    limit = estimator._column_limit(model, len(table), table.shape[1], int(are_covariates.sum()))
    model.check(len(table), min(limit, table.shape[1]), target.outputs, tuning=settings is not None)

    encoder, memberships = fit_encoder(table, are_covariates), target.memberships_of(labels)
    covariates = tuple(table.columns[are_covariates])
    numeric = ~are_covariates & ~encoder.categorical(np.arange(table.shape[1]))
    seems_expression = measurement is None and looks_like_expression(table, encoder, np.flatnonzero(numeric))
    if batches is not None:
        genes = find_genes(table.columns, encoder, covariates, measurement, seems_expression)
        check_row_order(X, as_pandas(batches))
        movable = genes if genes.any() else numeric
        table, batches = remove_batches(table, encoder, movable, memberships, batches)
    evidence = None if estimator.evidence is None else load_evidence(estimator.evidence)
    findings = [] if evidence is None else evidence.findings(table.columns[~are_covariates], target.class_names)
    discoveries_only = estimator.selection == "auto" and model.weighs_all_columns
    kept, dropped = keep_columns(table, encoder, memberships, are_covariates, findings, limit, discoveries_only)
    graph = None if estimator.graph is None else project_graph(estimator.graph, table.columns, kept, are_covariates)
    rows, categorical = encoder.transform(table, kept), encoder.categorical(kept)
    training = TrainingRows(rows, labels, categorical, graph, are_covariates[kept])
    about = measurement, label_name, covariates, seems_expression
    fitted = FittedTable(table.columns, target, encoder, kept, dropped, training, *about)
    if batches is not None:
        offsets = batches.offsets.of_columns(np.isin(np.flatnonzero(movable), kept))
        fitted = replace(fitted, batches=replace(batches, offsets=offsets))
    if evidence is not None:
        fitted = pool_evidence(evidence, findings, fitted, are_covariates)
    estimator._check_settings(fitted)
    if settings is None:
        return fitted, model, None
    seed = int(check_random_state(estimator.random_state).randint(2**31 - 1))
    return fitted, model, TuningJob.of(model.prepared(fitted.task()), settings, seed)
