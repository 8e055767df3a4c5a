"""Fitting every arm of a study. Selection, scaling and the graph's projection happen inside each fit."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from knowstfm.cohort.cohort import Cohort
from knowstfm.estimator import KnowsTFMClassifier
from knowstfm.experiment.baselines import BASELINES, build_baseline
from knowstfm.experiment.folds import assign_folds
from knowstfm.features.encoding import Encoder
from knowstfm.features.selection import select_columns
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import BASELINE_FEATURES, MODEL, NO_GRAPH, SHUFFLED, Design, usable_folds
from knowstfm.study.estimates import balanced_accuracy
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.permutation import permuted_labels


@dataclass(frozen=True)
class _Fold:
    """A classifier sees the training rows in `fit`, and the held-out rows only afterwards."""

    held_out: np.ndarray  # (N,) bool
    training_rows: pd.DataFrame
    training_codes: np.ndarray
    test_rows: pd.DataFrame

    def predict(self, classifier: Any, columns: list[str] | None = None) -> np.ndarray:
        """Probabilities with the class sizes divided out, so that the likeliest class favours no large one."""
        training, test = (rows if columns is None else rows[columns] for rows in (self.training_rows, self.test_rows))
        evidence = classifier.fit(training, self.training_codes).predict_proba(test) / np.bincount(self.training_codes)
        return evidence / evidence.sum(axis=1, keepdims=True)


def compare_arms(cohort: Cohort, graph: GraphIndex | None, design: Design, repeats: int, shuffles: int) -> Outcomes:
    """Out-of-fold probabilities of the model, its controls and the baselines, all on the same folds."""
    columns, codes = cohort.features.columns, cohort.codes
    controls: dict[str, GraphIndex | None] = {}
    if graph is not None:
        rng = np.random.default_rng(design.seed)
        maps = {f"{SHUFFLED}-{n + 1}": graph.shuffled(int(rng.integers(2**32)), columns) for n in range(shuffles)}
        controls = {NO_GRAPH: None, **maps}
    folds = np.stack([_assign(cohort, codes, design, repeat) for repeat in range(repeats)])
    shape = (repeats, len(codes), len(cohort.classes))
    probabilities = {arm: np.empty(shape) for arm in (MODEL, *controls, *BASELINES)}
    importances, selected = [], []
    splits = ((repeat, fold) for repeat in range(repeats) for fold in _split(cohort, codes, folds[repeat]))
    for repeat, fold in tqdm(splits, "Cross-validation", repeats * (folds.max() + 1), unit="fold", mininterval=1):
        model = _classifier(design, graph)
        predictions = {MODEL: fold.predict(model)}
        training = fold.training_rows
        chosen = list(
            columns[select_columns(training, Encoder.fit(training), fold.training_codes, BASELINE_FEATURES)[0]]
        )
        predictions |= {arm: fold.predict(_classifier(design, control)) for arm, control in controls.items()}
        predictions |= {arm: fold.predict(build_baseline(arm, design.seed), chosen) for arm in BASELINES}
        for arm, predicted in predictions.items():
            probabilities[arm][repeat, fold.held_out] = predicted
        importances.append(model.feature_importances_)
        selected.append(columns.isin(model.selected_features_))
    return Outcomes(folds, probabilities, np.stack(importances), np.stack(selected))


def permuted_scores(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> list[float]:
    """The balanced accuracy of the study's first repeat, from drawing folds onwards, on each permutation."""
    scores = []
    line = int(sys.stderr.isatty())  # below the bar of the job that runs beside this one
    for number in tqdm(numbers, "Permuted labels", unit="permutation", mininterval=1, position=line):
        codes = permuted_labels(cohort.codes, cohort.group_codes, np.random.default_rng([design.seed, number]))
        probabilities = np.empty((1, len(codes), len(cohort.classes)))
        for fold in _split(cohort, codes, _assign(cohort, codes, design, repeat=0)):
            probabilities[0, fold.held_out] = fold.predict(_classifier(design, graph))
        scores.append(balanced_accuracy(probabilities, codes).value)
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


def _split(cohort: Cohort, codes: np.ndarray, folds: np.ndarray) -> Iterator[_Fold]:
    features = cohort.model_input
    for fold in np.unique(folds):
        held_out = folds == fold
        yield _Fold(held_out, features[~held_out], codes[~held_out], features[held_out])
