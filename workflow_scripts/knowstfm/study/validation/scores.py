"""Scoring a saved model and its rivals on a new cohort. Shapes: N scored samples, K classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from knowstfm.cohort.groups import find_groups, join_related
from knowstfm.cohort.joining import name_left_out
from knowstfm.cohort.options import CohortOptions, PredictOptions
from knowstfm.cohort.outcome import CLASSES, SURVIVAL, Outcome
from knowstfm.data.names import counting_order
from knowstfm.estimator.signature import Signature
from knowstfm.evaluation.intervals import Interval, difference, score_interval
from knowstfm.study.answers import Metric
from knowstfm.study.design import LINEAR_COVARIATES, MODEL
from knowstfm.study.endpoints import ENDPOINTS, Endpoint
from knowstfm.study.endpoints.classes import ROC_AUC
from knowstfm.study.prediction import NewCohort, forecast_cohort, require_suited, survival_times, training_values
from knowstfm.study.scoring import Row, Scoring
from knowstfm.study.survival_summaries import default_horizon
from knowstfm.study.validation.overlap import seen_in_training
from knowstfm.study.validation.rivals import covariates_of, encoded, predict_with_rivals, shared_columns
from knowstfm.study.verdict import Verdict
from knowstfm.targets.base import Estimate
from knowstfm.targets.class_metrics import roc_auc

FEWEST_SCORED = 5


@dataclass(frozen=True)
class Validation:
    endpoint: Endpoint  # with the outcomes of the scored samples
    ids: pd.Index
    groups: np.ndarray  # (N,) codes
    batches: np.ndarray  # (N,) names
    forecasts: np.ndarray  # (N, ...), the model's
    rows: dict[str, Row]  # by arm
    noun: str  # "gene" or "feature"
    trained_on: int  # samples
    columns: tuple[int, int]  # how many of the model's the new cohort has, and how many it uses
    absent_covariates: list[str]
    seen: list[str] | None  # the samples that were in training; None if their values cannot tell
    controls: list[str]
    other_classes: dict[str, int]
    is_adapted: bool
    adaptation: list[str]  # what was done to the model, in sentences
    is_signature: bool = False

    @property
    def verdict(self) -> Verdict:
        """As a study has it. A fixed model's interval needs no permutations to back it."""
        return Verdict(Scoring(self.endpoint, self.groups), self.rows, self.rows[MODEL].score.value, np.empty(0))

    @property
    def has_contrast(self) -> bool:
        """False for a cohort of one class."""
        return self.endpoint.has_contrast(np.ones(len(self.ids), bool))

    @property
    def chance(self) -> float:
        """Where classes are absent, always giving one of the others does better than guessing."""
        return self.endpoint.chance(np.ones(len(self.ids), bool)) if self.has_contrast else self.endpoint.target.chance

    def share(self, hits: np.ndarray, members: np.ndarray) -> Interval:
        """Of the `members` that are `hits`."""
        if len(set(self.groups[members])) < 2:
            return Interval(float(hits[members].mean()), 0.0, 1.0)
        everyone = np.ones(members.sum(), bool)
        estimate = Estimate.mean_within(hits[members].astype(float), everyone)
        return score_interval(estimate, everyone / members.sum(), self.groups[members], cross_validated=False)


def validate_files(model: Any, source: CohortOptions, options: PredictOptions, notes: list[str]) -> Validation:
    kind = model.target_.kind
    require_suited(kind, options)
    cohort = NewCohort.read(model, source, options, notes, scored=True)
    ids, outcome = cohort.samples.features.index, _outcome(cohort)
    name_left_out(list(ids[~outcome.known]), f"without {outcome.noun} to score", notes)
    cohort = cohort.rows(outcome.known)
    training, features = model.training_data(as_given=True)[0], cohort.samples.features
    _require_enough(~cohort.controls, "have an outcome that the model predicts, and are no controls")
    columns = shared_columns(training, features)
    seen = seen_in_training(training[columns], features[columns], cohort.batches) if columns else None
    if seen is not None:
        name_left_out(list(features.index[seen]), "because their values are those of training samples", notes)
        _require_enough(~seen & ~cohort.controls, f"are left to score, because {seen.sum():,} were in training")
        cohort = cohort.rows(~seen)

    # In order of id, so that the report does not depend on how the file was sorted.
    names = cohort.samples.features.index
    scored = np.array(sorted(np.flatnonzero(~cohort.controls), key=lambda row: counting_order(names[row])))
    endpoint = _endpoint(model, _outcome(cohort).rows(scored), options)
    groups = _groups(cohort, source, notes)[scored]

    def forecast(fitted: Any, rows: pd.DataFrame) -> np.ndarray:
        return fitted.predict_proba(rows) if kind == CLASSES else endpoint.forecast(fitted, rows, np.empty(0))

    said = len(notes)
    forecasts, adapted = forecast_cohort(model, cohort, options, forecast, notes)
    predictions = {MODEL: endpoint.predictions(forecasts), **predict_with_rivals(model, cohort, adapted)}
    rows = compare(endpoint, {arm: each[scored] for arm, each in predictions.items()}, groups)
    if is_signature := isinstance(model, Signature):
        rows[MODEL] = replace(rows[MODEL], title="Signature")
    return Validation(
        endpoint=endpoint,
        ids=names[scored],
        groups=groups,
        batches=cohort.batches[scored],
        forecasts=forecasts[scored],
        rows=rows,
        noun="gene" if model.measurement_ and model.measurement_.kind == "genes" else "feature",
        trained_on=len(training),
        columns=(len(columns), training.shape[1]),
        absent_covariates=[name for name in covariates_of(model) if name not in columns],
        seen=None if seen is None else list(features.index[seen]),
        controls=list(names[cohort.controls]),
        other_classes=cohort.other_classes,
        is_adapted=bool(adapted.any()),
        adaptation=notes[said:],
        is_signature=is_signature,
    )


def compare(endpoint: Endpoint, predictions: dict[str, np.ndarray], groups: np.ndarray) -> dict[str, Row]:
    """The model is fixed, so unlike in a study only the choice of the scored samples makes a score uncertain."""
    target, values, rows = endpoint.target, endpoint.values, {}
    linear = next(iter(endpoint.baselines.values()))
    titles = {MODEL: "KnowsTFM", **endpoint.baselines, LINEAR_COVARIATES: f"{linear}, covariates alone"}
    weights, ours = target.weights(values), target.score(predictions[MODEL][None], values)
    for arm, predicted in predictions.items():
        estimate, at_once = (
            target.score(predicted[None], values),
            len(endpoint.baselines) if arm in endpoint.baselines else 1,
        )
        lead = None if arm == MODEL else difference(ours, [estimate], weights, groups, at_once, cross_validated=False)
        others: dict[Metric, Interval | float] = {}
        if endpoint.has_contrast(np.ones(len(values), bool)):
            others = endpoint.other_scores(predicted[None], groups)
        if ROC_AUC in others:
            others[ROC_AUC] = score_interval(roc_auc(predicted[None], values), weights, groups, cross_validated=False)
        rows[arm] = Row(titles[arm], score_interval(estimate, weights, groups, cross_validated=False), lead, others)
    return rows


def _outcome(cohort: NewCohort) -> Outcome:
    assert cohort.outcome is not None
    return cohort.outcome


def _require_enough(scored: np.ndarray, reason: str) -> None:
    if scored.sum() < FEWEST_SCORED:
        raise ValueError(
            f"{scored.sum():,} samples {reason}. A validation needs {FEWEST_SCORED} or more labelled samples that the "
            "model has never met. To score it within its own cohort, use `knowstfm study`."
        )


def _endpoint(model: Any, outcome: Outcome, options: PredictOptions) -> Endpoint:
    target, values, horizon = model.target_, encoded(model, outcome), None
    if outcome.endpoint == CLASSES:
        target = replace(target, names=np.array([str(name) for name in model.classes_]))
    elif np.isnan(target.score(np.zeros((1, len(values))), values).value):
        lack = "an event that another sample outlasts" if outcome.endpoint == SURVIVAL else "different values"
        raise ValueError(f"To be scored, the samples need {lack}, and in {outcome.names[-1]!r} they have none.")
    if outcome.endpoint == SURVIVAL:
        if len(options.horizon) > 1 or max(options.horizon, default=0) > values[:, 0].max():
            raise ValueError(
                f"--horizon takes one time here, within this cohort's follow-up of {values[:, 0].max():g}."
            )
        longest = float(training_values(model)[:, 0].max())
        horizon = survival_times(model, options.horizon or (min(default_horizon(values), longest),), [])[0]
    return ENDPOINTS[outcome.endpoint](target, values, outcome.names[0], horizon)


def _groups(cohort: NewCohort, source: CohortOptions, notes: list[str]) -> np.ndarray:
    """A code for each sample. Those of one patient err together, which widens the intervals."""
    samples, asked = cohort.samples, source.labels
    name, keys = find_groups(samples.tables, samples.relatives, _outcome(cohort), asked.group, asked.batch, [])
    keys = [key or f" {own}" for key, own in zip(keys, samples.relatives, strict=True)]
    groupings, near_copies = [keys, samples.relatives], asked.group != "none"
    groups = join_related(groupings, samples.features, _outcome(cohort), list(cohort.batches), near_copies, [])
    codes = pd.factorize(np.array(groups))[0]
    if len(set(codes[~cohort.controls])) < 2:
        raise ValueError("All the samples belong to one patient, so no interval can be given. Check --group.")
    if codes.max() + 1 < len(codes):
        related = f"have one value of {name!r}, or look like replicates," if name else "look like replicates"
        notes.append(f"Samples that {related} count as one in the intervals: {codes.max() + 1:,} in all (--group).")
    return codes
