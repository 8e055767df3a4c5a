"""Fitting every arm of a study. Selection, scaling and the graph's projection happen inside each fit."""

import sys
from dataclasses import replace

import numpy as np
from tqdm import tqdm

from knowstfm.cohort.cohort import Cohort
from knowstfm.estimator import KnowsTFMClassifier
from knowstfm.evaluation.baselines import BASELINES, build_baseline
from knowstfm.evaluation.permutation import permuted_labels
from knowstfm.evaluation.splits import assign_folds, out_of_fold, pooled, splits_of
from knowstfm.features.encoding import Encoder
from knowstfm.features.selection import select_columns
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import BASELINE_FEATURES, MODEL, NO_GRAPH, SHUFFLED, Design, usable_folds
from knowstfm.study.outcomes import Outcomes


def compare_arms(cohort: Cohort, graph: GraphIndex | None, design: Design, repeats: int, shuffles: int) -> Outcomes:
    """Out-of-fold probabilities of the model, its controls and the baselines, all on the same folds."""
    features, target, codes = cohort.model_input, cohort.target, cohort.codes
    controls: dict[str, GraphIndex | None] = {}
    if graph is not None:
        rng = np.random.default_rng(design.seed)
        maps = {
            f"{SHUFFLED}-{n + 1}": graph.shuffled(int(rng.integers(2**32)), features.columns) for n in range(shuffles)
        }
        controls = {NO_GRAPH: None, **maps}
    folds = np.stack([_assign(cohort, codes, design, repeat) for repeat in range(repeats)])
    splits = [split for repeat, assigned in enumerate(folds) for split in splits_of(assigned, repeat)]
    predictions: dict[str, list[np.ndarray]] = {arm: [] for arm in (MODEL, *controls, *BASELINES)}
    importances, selected = [], []
    for split in tqdm(splits, "Cross-validation", unit="fold", mininterval=1):
        for arm, links in {**controls, MODEL: graph}.items():
            model = _classifier(design, links)
            predictions[arm].append(split.predict(model, target, features, codes))
        importances.append(model.feature_importances_)
        selected.append(features.columns.isin(model.selected_features_))
        training, _ = split.rows(features)
        best, _ = select_columns(training, Encoder.fit(training), codes[split.train], BASELINE_FEATURES)
        narrowed = replace(split, columns=list(features.columns[best]))
        for arm in BASELINES:
            predictions[arm].append(narrowed.predict(build_baseline(arm, target, design.seed), target, features, codes))
    probabilities = {arm: pooled(splits, each) for arm, each in predictions.items()}
    return Outcomes(folds, probabilities, np.stack(importances), np.stack(selected))


def permuted_scores(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> list[float]:
    """The score of the study's first repeat, from drawing folds onwards, on each permutation."""
    features, target, scores = cohort.model_input, cohort.target, []
    line = int(sys.stderr.isatty())  # below the bar of the job that runs beside this one
    for number in tqdm(numbers, "Permuted labels", unit="permutation", mininterval=1, position=line):
        codes = permuted_labels(cohort.codes, cohort.group_codes, np.random.default_rng([design.seed, number]))
        splits = splits_of(_assign(cohort, codes, design, repeat=0), 0)
        predictions = out_of_fold(lambda: _classifier(design, graph), target, features, codes, splits)
        scores.append(target.score(predictions, codes).value)
    return scores


def _classifier(design: Design, graph: GraphIndex | None) -> KnowsTFMClassifier:
    # Held-out samples come from the same cohort, so an odd one is to be scored like any other.
    return KnowsTFMClassifier(
        design.model, graph, design.adaptation, random_state=design.seed, device=design.device, allow_shift=True
    )


def _assign(cohort: Cohort, codes: np.ndarray, design: Design, repeat: int) -> np.ndarray:
    groups = cohort.group_codes if len(set(cohort.groups)) < len(codes) else None
    folds = min(usable_folds(cohort, design.folds), np.bincount(codes).max())
    return assign_folds(np.array(cohort.classes)[codes], folds, design.seed + repeat, groups)
