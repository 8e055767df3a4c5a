"""Fitting every arm of a study, on the same folds."""

from collections import defaultdict
from typing import Any

import numpy as np
from tqdm import tqdm

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.splits import Split, pooled, splits_of
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import MODEL, NO_EVIDENCE, NO_GRAPH, SHUFFLED, SHUFFLED_EVIDENCE, Design, usable_folds
from knowstfm.study.folds import Fitter, Fold
from knowstfm.study.outcomes import LeftOut, Outcomes
from knowstfm.study.scoring import Scoring


def compare_arms(
    cohort: Cohort, graph: GraphIndex | None, design: Design, repeats: int, shuffles: int, horizon: float | None = None
) -> Outcomes:
    """Out-of-fold predictions of the model, its controls and the baselines, all on the same folds."""
    usable_folds(cohort, design.folds, horizon)
    scoring = Scoring.of(cohort, horizon)
    fitter = Fitter.of(cohort, graph, design)
    controls = _controls(fitter, shuffles)
    folds = np.stack([fitter.assign(scoring, repeat) for repeat in range(repeats)])
    splits = [split for repeat, assigned in enumerate(folds) for split in splits_of(assigned, repeat)]
    predictions: dict[str, list[np.ndarray]] = defaultdict(list)
    forecasts, importances, selected = [], [], []
    for split in tqdm(splits, "Cross-validation", unit="fold", mininterval=1):
        fold = Fold(fitter, split)
        model = fold.fit(scoring)
        forecasts.append(fold.forecast(model, scoring))
        importances.append(model.feature_importances_)
        selected.append(cohort.features.columns.isin(model.selected_features_))
        found = {MODEL: scoring.endpoint.predictions(forecasts[-1])}
        found |= {arm: fold.predict(scoring, **changes) for arm, changes in controls.items()}
        found |= fold.covariates_alone(scoring) if cohort.covariates else {}
        found |= fold.baselines(scoring)
        for arm, predicted in found.items():
            predictions[arm].append(predicted)
    shape = predictions[MODEL][0].shape[1:]
    return Outcomes(
        folds=folds,
        predictions={arm: pooled(splits, each) for arm, each in predictions.items()},
        forecasts=pooled(splits, forecasts),
        importances=np.stack(importances),
        selected=np.stack(selected),
        left_out=None if cohort.batches is None else _leave_batches_out(fitter, scoring, shape),
    )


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


def _leave_batches_out(fitter: Fitter, scoring: Scoring, shape: tuple[int, ...]) -> LeftOut:
    """Each batch as a new cohort: the model adapts to its values, and never sees its labels or its patients."""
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
                fold = Fold(fitter, split)
                model = fold.fit(scoring).for_cohort(fold.test)
                left_out.predictions[members] = endpoint.predictions(fold.forecast(model, scoring))
            except ValueError as refusal:  # too few samples are left, or the batch shares too few genes with them
                left_out.reasons[members] = str(refusal)
    return left_out
