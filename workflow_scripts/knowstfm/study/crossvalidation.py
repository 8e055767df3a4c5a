"""Fitting every arm of a study. Selection, scaling and the graph's projection happen inside each fit."""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.model import build_estimator, cohort_evidence
from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.evaluation.baselines import build_baseline
from knowstfm.evaluation.permutation import permuted_labels
from knowstfm.evaluation.splits import Split, assign_folds, pooled, splits_of
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import (
    BASELINE_FEATURES,
    COVARIATES_ALONE,
    LINEAR_COVARIATES,
    MODEL,
    NO_EVIDENCE,
    NO_GRAPH,
    SHUFFLED,
    SHUFFLED_EVIDENCE,
    Design,
    usable_folds,
)
from knowstfm.study.endpoints import Endpoint
from knowstfm.study.outcomes import LeftOut, Outcomes
from knowstfm.study.scoring import Scoring


@dataclass(frozen=True)
class Fitter:
    """Fits models on a split's training rows, and only then shows them its test rows."""

    cohort: Cohort
    scoring: Scoring  # with the cohort's outcomes, or a permutation of them
    design: Design
    knowledge: dict[str, Any]  # the model's `graph` and `evidence`

    @property
    def endpoint(self) -> Endpoint:
        return self.scoring.endpoint

    @cached_property
    def features(self) -> pd.DataFrame:
        return self.cohort.model_input

    def fit(self, split: Split, **changes: Any) -> KnowsTFMEstimator:
        """KnowsTFM, with `changes` to its settings."""
        cohort, design = self.cohort, self.design
        settings = {"model": design.model, "adaptation": design.adaptation, "device": design.device} | self.knowledge
        # Held-out samples come from the same cohort, so an odd one is to be scored like any other.
        model = build_estimator(cohort, **settings | changes, random_state=design.seed, allow_shift=True)
        training = self.scoring.among(np.array(split.train))
        # A fold may hold out all that tells a class from its batch. The offsets then stay, and still earn no score.
        batches = None if training.is_confounded else training.batches
        y = self.endpoint.target.to_y(training.endpoint.values)
        return model.fit(split.rows(self.features)[0], y, batches=batches)

    def forecast(self, model: KnowsTFMEstimator, split: Split) -> np.ndarray:
        return self.endpoint.forecast(model, split.rows(self.features)[1], self.endpoint.values[split.train])

    def predict(self, split: Split, **changes: Any) -> np.ndarray:
        return self.endpoint.predictions(self.forecast(self.fit(split, **changes), split))

    def baseline(self, name: str, split: Split) -> np.ndarray:
        target = self.endpoint.target
        model = build_baseline(name, target, self.design.seed, self.cohort.covariates, BASELINE_FEATURES)
        return split.predict(model, target, self.features, self.endpoint.values)

    def covariates_alone(self, split: Split) -> dict[str, np.ndarray]:
        """Two models, so that the genes get no credit for what either one of them misses."""
        split = replace(split, columns=list(self.cohort.covariates))
        linear = self.baseline(next(iter(self.endpoint.baselines)), split)
        if split.rows(self.features)[0].nunique().max() < 2:  # a rare level may be held out whole
            return {COVARIATES_ALONE: linear, LINEAR_COVARIATES: linear}
        ours = self.predict(split, graph=None, evidence=None, covariates=split.columns)
        return {COVARIATES_ALONE: ours, LINEAR_COVARIATES: linear}

    def assign(self, repeat: int) -> np.ndarray:
        """Each sample's test fold."""
        cohort, strata = self.cohort, self.endpoint.target.strata(self.endpoint.values)
        groups = cohort.group_codes if len(set(cohort.groups)) < len(strata) else None
        folds = min(usable_folds(cohort, self.design.folds), np.bincount(strata).max())
        names = np.array(cohort.classes)[strata] if cohort.classes else strata
        return assign_folds(names, folds, self.design.seed + repeat, groups)


def compare_arms(
    cohort: Cohort, graph: GraphIndex | None, design: Design, repeats: int, shuffles: int, horizon: float | None = None
) -> Outcomes:
    """Out-of-fold predictions of the model, its controls and the baselines, all on the same folds."""
    usable_folds(cohort, design.folds, horizon)
    scoring = Scoring.of(cohort, horizon)
    fitter = Fitter(cohort, scoring, design, {"graph": graph, "evidence": cohort_evidence(cohort)})
    controls = _controls(fitter, shuffles)
    folds = np.stack([fitter.assign(repeat) for repeat in range(repeats)])
    splits = [split for repeat, assigned in enumerate(folds) for split in splits_of(assigned, repeat)]
    predictions: dict[str, list[np.ndarray]] = defaultdict(list)
    forecasts, importances, selected = [], [], []
    for split in tqdm(splits, "Cross-validation", unit="fold", mininterval=1):
        model = fitter.fit(split)
        forecasts.append(fitter.forecast(model, split))
        importances.append(model.feature_importances_)
        selected.append(cohort.features.columns.isin(model.selected_features_))
        found = {MODEL: scoring.endpoint.predictions(forecasts[-1])}
        found |= {arm: fitter.predict(split, **changes) for arm, changes in controls.items()}
        found |= fitter.covariates_alone(split) if cohort.covariates else {}
        found |= {arm: fitter.baseline(arm, split) for arm in scoring.endpoint.baselines}
        for arm, predicted in found.items():
            predictions[arm].append(predicted)
    return Outcomes(
        folds=folds,
        predictions={arm: pooled(splits, each) for arm, each in predictions.items()},
        forecasts=pooled(splits, forecasts),
        importances=np.stack(importances),
        selected=np.stack(selected),
        left_out=None if cohort.batches is None else _leave_batches_out(fitter, predictions[MODEL][0].shape[1:]),
    )


def permuted_scores(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> list[float]:
    """The score of the study's first repeat, from drawing folds onwards, on each permutation."""
    real, knowledge, scores = Scoring.of(cohort), {"graph": graph, "evidence": cohort_evidence(cohort)}, []
    line = int(sys.stderr.isatty())  # below the bar of the job that runs beside this one
    for number in tqdm(numbers, "Permuted labels", unit="permutation", mininterval=1, position=line):
        values = permuted_outcomes(real, np.random.default_rng([design.seed, number]))
        scoring = replace(real, endpoint=replace(real.endpoint, values=values))
        fitter = Fitter(cohort, scoring, design, knowledge)
        splits = splits_of(fitter.assign(repeat=0), 0)
        scores.append(scoring.estimate(pooled(splits, [fitter.predict(split) for split in splits])).value)
    return scores


def permuted_outcomes(scoring: Scoring, rng: np.random.Generator) -> np.ndarray:
    """Outcomes stay in their batch. A group that spans batches trades only with groups that span the same."""
    values, groups = scoring.endpoint.values, scoring.groups
    if scoring.batches is None:
        return permuted_labels(values, groups, rng)
    spans = pd.Series(scoring.batches).groupby(groups).agg(lambda batches: tuple(sorted(set(batches))))
    blocks, permuted = pd.factorize(spans)[0][groups], values.copy()
    for members in np.unique(blocks)[:, None] == blocks:
        permuted[members] = permuted_labels(values[members], groups[members], rng)
    return permuted


def _controls(fitter: Fitter, shuffles: int) -> dict[str, dict[str, Any]]:
    """By arm, how its settings differ from the model's. Each takes one kind of knowledge away, and keeps the other."""
    columns, controls = fitter.features.columns, {}
    seeds = np.random.default_rng(fitter.design.seed).integers(2**32, size=shuffles).tolist()
    if (graph := fitter.knowledge["graph"]) is not None:
        controls[NO_GRAPH] = {"graph": None}
        controls |= {f"{SHUFFLED}-{n}": {"graph": graph.shuffled(seed, columns)} for n, seed in enumerate(seeds, 1)}
    if (evidence := fitter.knowledge["evidence"]) is not None:
        controls[NO_EVIDENCE] = {"evidence": None}
        for number, seed in enumerate(seeds, 1):
            controls[f"{SHUFFLED_EVIDENCE}-{number}"] = {"evidence": evidence.shuffled(list(columns), seed)}
    return controls


def _leave_batches_out(fitter: Fitter, shape: tuple[int, ...]) -> LeftOut:
    """Each batch as a new cohort: the model adapts to its values, and never sees its labels or its patients."""
    scoring = fitter.scoring
    assert scoring.batches is not None
    endpoint, groups = scoring.endpoint, scoring.groups
    left_out = LeftOut(np.full((len(groups), *shape), np.nan), np.full(len(groups), "", object))
    for members in tqdm(np.unique(scoring.batches)[:, None] == scoring.batches, "Batches", mininterval=1):
        others = ~np.isin(groups, groups[members])
        split = Split(0, 0, np.flatnonzero(others).tolist(), np.flatnonzero(members).tolist())
        if not endpoint.has_contrast(members):
            left_out.reasons[members] = "Its samples do not differ in outcome."
        elif scoring.among(others).is_confounded:
            left_out.reasons[members] = "The other batches do not hold enough different outcomes to learn from."
        else:
            try:
                model = fitter.fit(split).for_cohort(split.rows(fitter.features)[1])
                left_out.predictions[members] = endpoint.predictions(fitter.forecast(model, split))
            except ValueError as refusal:  # too few samples are left, or the batch shares too few genes with them
                left_out.reasons[members] = str(refusal)
    return left_out
