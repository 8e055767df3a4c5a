"""Fitting the same rows under many orders of their labels, as a permutation test does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.estimator.columns import findings_on_kept
from knowstfm.estimator.inputs import as_pandas, check_row_order
from knowstfm.evidence.pooling import pool
from knowstfm.evidence.sources import load_evidence


def predict_relabelled(
    estimator: KnowsTFMEstimator, X: Any, ys: Sequence[Any], new: Any, batches: Any = None
) -> np.ndarray:
    """What the estimator would predict for new rows, had it been fitted on X with each of the `ys`.

    All that reads no label is done once, and the labellings go through the network together. That needs
    `allow_shift=True`, and `ys` that differ only in their order. Where batches, a selection of columns or tuning
    read the labels, each labelling gets a fit of its own.

    Parameters
    ----------
    estimator : estimator
        It is left as it is.
    X, batches
        As in `fit`.
    ys : sequence
        Each is a `y` for `fit`.
    new : data frame or array of shape (samples, columns)

    Returns
    -------
    array of shape (labellings, samples, classes) or (labellings, samples)
        `predict_proba` for a classifier, and `predict` for the other estimators.

    Examples
    --------
    >>> from knowstfm import KnowsTFMClassifier
    >>> rng = np.random.default_rng(0)
    >>> X, ys = rng.normal(size=(25, 4)), [rng.permutation(20) % 2 for _ in range(9)]
    >>> predict_relabelled(KnowsTFMClassifier(allow_shift=True), X[:20], ys, X[20:]).shape
    (9, 5, 2)
    """
    estimator = clone(estimator)
    if estimator.evidence is not None:
        estimator.set_params(evidence=load_evidence(estimator.evidence))
    first = clone(estimator).fit(X, ys[0], batches=batches)
    labels = _orders_of_its_labels(first, X, ys) if _only_the_network_reads_labels(first) else None
    if labels is None:
        others = (clone(estimator).fit(X, y, batches=batches) for y in ys[1:])
        return np.stack([_predictions(first, new), *(_predictions(each, new) for each in others)])
    outputs = first._predictor.relabelled_outputs(labels, _evidence_for(first, labels), next(first._readings(new)).rows)
    return first._predictions(outputs.double().cpu().numpy())


def _evidence_for(model: KnowsTFMEstimator, labels: np.ndarray) -> np.ndarray | None:
    """(L, K + 2, C). Where the evidence does not say which class it points to, each labelling teaches that anew."""
    if model.evidence is None:
        return None
    fitted, target = model._table, model.target_
    are_covariates = fitted.columns.isin(fitted.covariate_names)
    findings = model.evidence.findings(fitted.columns[~are_covariates], target.class_names)
    findings = findings_on_kept(findings, fitted, are_covariates)[1]
    return np.stack([pool(findings, fitted.training.rows, target.memberships_of(each)).stacked() for each in labels])


def _predictions(model: KnowsTFMEstimator, new: Any) -> np.ndarray:
    return model._predictions(model._outputs(new))


def _only_the_network_reads_labels(model: KnowsTFMEstimator) -> bool:
    fitted = model._table
    has_all_columns = len(fitted.kept) + len(fitted.dropped) == len(fitted.columns)
    is_plain = fitted.batches is None and model.tuning_ is None
    return model.allow_shift and has_all_columns and is_plain


def _orders_of_its_labels(model: KnowsTFMEstimator, X: Any, ys: Sequence[Any]) -> np.ndarray | None:
    """The encoded `ys`, or None if one of them holds other labels than the model was given."""
    own, encoded = np.sort(model._table.training.labels, axis=0), []
    for y in map(as_pandas, ys):
        check_row_order(X, y)
        target, labels = model._target_type.learn(y)
        if target.class_names != model.target_.class_names or not np.array_equal(np.sort(labels, axis=0), own):
            return None
        encoded.append(labels)
    return np.stack(encoded)
