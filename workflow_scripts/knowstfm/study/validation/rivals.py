"""The classical baselines, fitted on a saved model's training rows and carried to a new cohort as their users would."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.cohort.outcome import CLASSES, Outcome
from knowstfm.evaluation.baselines import baselines_of, build_baseline
from knowstfm.study.design import BASELINE_FEATURES, LINEAR_COVARIATES
from knowstfm.study.prediction import NewCohort

FEWEST_TO_RANK = 100  # genes; among fewer, a sample's ranks lose much of what its values say
_CENTRING_WEIGHT = 3  # controls that the cohort's mean is worth; one or two alone would only add their own noise
_SEED = 0


def covariates_of(model: Any) -> list[str]:
    beside_genes = model.measurement_.covariates if model.measurement_ else ()
    named = {*np.atleast_1d(model.covariates).tolist(), *beside_genes}
    return [name for name in model.selected_features_ if name in named]


def shared_columns(training: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    measured = set(new.columns[new.notna().any()])
    return [name for name in training.columns if name in measured]


def predict_with_rivals(model: Any, cohort: NewCohort, adapted: np.ndarray) -> dict[str, np.ndarray]:
    """Each baseline's predictions for every sample. Where the model was `adapted` to a batch, so are they."""
    positions, found = [], []
    for name in np.unique(cohort.batches):
        members = cohort.batches == name
        positions.append(np.flatnonzero(members))
        found.append(_predict_batch(model, cohort.rows(members).blinded(), bool(adapted[members].any())))
    order = np.concatenate(positions).argsort()
    arms = [arm for arm in found[0] if all(arm in each for each in found)]
    return {arm: np.concatenate([each[arm] for each in found])[order] for arm in arms}


def _predict_batch(model: Any, batch: NewCohort, is_adapted: bool) -> dict[str, np.ndarray]:
    (training, y), target = model.training_data(), model.target_
    values, columns = target.learn(y)[1], shared_columns(training, batch.samples.features)
    training, new = training[columns].reset_index(drop=True), batch.samples.features[columns]
    covariates = [name for name in covariates_of(model) if name in columns]
    measured = training.select_dtypes(np.number).columns.difference(covariates, sort=False)
    known, fresh = training[measured], new[measured]
    answers = _control_values(model, batch.outcome, batch.controls) if batch.outcome else values[:0]
    if is_adapted:
        known, fresh = _z_scores(known), _z_scores(fresh)
        if len(answers) and target.kind == CLASSES:
            # Centring assumes the training mix of classes. The controls correct it, the more the more they are.
            expected = known.groupby(values).mean().loc[answers].to_numpy()
            fresh -= (fresh[batch.controls] - expected).sum() / (len(answers) + _CENTRING_WEIGHT)
    elif model.measurement_ and model.measurement_.kind == "genes" and len(measured) >= FEWEST_TO_RANK:
        known, fresh = _with_quantiles_of(known, known), _with_quantiles_of(fresh, known)
    training, new = (
        pd.concat([numbers, table.drop(columns=measured)], axis=1)
        for numbers, table in [(known, training), (fresh, new)]
    )
    if len(answers):
        training, values = pd.concat([training, new[batch.controls]]), np.concatenate([values, answers])

    def predict(name: str, used: Sequence[str]) -> np.ndarray:
        rival = build_baseline(name, target, _SEED, covariates, BASELINE_FEATURES)
        rival.fit(training[used], target.to_y(values))
        if target.kind == CLASSES and model.class_weight is None:  # like the model, it keeps the class shares
            return rival.predict_proba(new[used])
        return target.predict(rival, new[used], values)

    predictions = {name: predict(name, columns) for name in baselines_of(target)}
    if 0 < len(covariates) < len(columns):
        predictions[LINEAR_COVARIATES] = predict(target.baseline_names[0], covariates)
    return predictions


def encoded(model: Any, outcome: Outcome) -> np.ndarray:
    """Known outcomes, as the model's target encodes them."""
    if outcome.endpoint != CLASSES:
        return outcome.values
    return pd.Index([str(name) for name in model.classes_]).get_indexer(outcome.values)


def _control_values(model: Any, outcome: Outcome, controls: np.ndarray) -> np.ndarray:
    return encoded(model, outcome.rows(np.flatnonzero(controls)))


def _z_scores(table: pd.DataFrame) -> pd.DataFrame:
    return (table - table.mean()) / table.std().clip(lower=1e-12)


def _with_quantiles_of(table: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """Quantile normalisation of each row by itself."""
    places = np.linspace(0, 1, training.shape[1])
    ranks = table.rank(axis=1, pct=True).to_numpy()
    return pd.DataFrame(np.interp(ranks, places, np.nanquantile(training, places)), table.index, table.columns)
