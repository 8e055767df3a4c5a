"""A study's fits on one fold. Selection, scaling and the graph's projection happen inside each fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.model import build_estimator, cohort_evidence
from knowstfm.estimator import predict_relabelled
from knowstfm.estimator.base import KnowsTFMEstimator
from knowstfm.evaluation.baseline_steps import BestColumns
from knowstfm.evaluation.baselines import RIDGES, build_baseline
from knowstfm.evaluation.splits import Split, assign_folds
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import BASELINE_FEATURES, COVARIATES_ALONE, LINEAR_COVARIATES, Design, usable_folds
from knowstfm.study.scoring import Scoring
from knowstfm.targets.class_metrics import without_prior


@dataclass(frozen=True)
class Fitter:
    """What all folds share. The outcomes come apart from it, as a `Scoring`, because they may be permuted."""

    cohort: Cohort
    design: Design
    features: pd.DataFrame
    knowledge: dict[str, Any]  # the model's `graph` and `evidence`, and its `covariates` if not the cohort's

    @classmethod
    def of(cls, cohort: Cohort, graph: GraphIndex | None, design: Design) -> Self:
        return cls(cohort, design, cohort.model_input, {"graph": graph, "evidence": cohort_evidence(cohort)})

    def estimator(self, **changes: Any) -> KnowsTFMEstimator:
        design = self.design
        settings = {"model": design.model, "adaptation": design.adaptation, "device": design.device} | self.knowledge
        # Held-out samples come from the same cohort, so an odd one is to be scored like any other.
        return build_estimator(self.cohort, **settings | changes, random_state=design.seed, allow_shift=True)

    def assign(self, scoring: Scoring, repeat: int) -> np.ndarray:
        """Each sample's test fold. Its place in the file has no say, as permuting labels within folds requires."""
        seed, classes = self.design.seed + repeat, self.cohort.classes
        order = np.random.default_rng(seed).permutation(len(scoring.groups))
        shuffled = scoring.among(order)
        strata = shuffled.endpoint.target.strata(shuffled.endpoint.values)
        groups = shuffled.groups if len(set(shuffled.groups)) < len(strata) else None
        folds = min(self._folds, int(np.bincount(strata).max()))
        return assign_folds(np.array(classes)[strata] if classes else strata, folds, seed, groups)[order.argsort()]

    @cached_property
    def _folds(self) -> int:
        return usable_folds(self.cohort, self.design.folds)


class Fold:
    """Fits models on a split's training rows, and only then shows them its test rows."""

    def __init__(self, fitter: Fitter, split: Split) -> None:
        self.fitter, self.split = fitter, split
        self.training, self.test = split.rows(fitter.features)

    def fit(self, scoring: Scoring, **changes: Any) -> KnowsTFMEstimator:
        """KnowsTFM, with `changes` to its knowledge."""
        known = scoring.among(np.array(self.split.train))
        # A fold may hold out all that tells a class from its batch. The offsets then stay, and still earn no score.
        batches = None if known.is_confounded else known.batches
        y = known.endpoint.target.to_y(known.endpoint.values)
        return self.fitter.estimator(**changes).fit(self.training, y, batches=batches)

    def forecast(self, model: KnowsTFMEstimator, scoring: Scoring) -> np.ndarray:
        return scoring.endpoint.forecast(model, self.test, scoring.endpoint.values[self.split.train])

    def predict(self, scoring: Scoring, **changes: Any) -> np.ndarray:
        return scoring.endpoint.predictions(self.forecast(self.fit(scoring, **changes), scoring))

    def predict_each(self, scorings: list[Scoring]) -> list[np.ndarray]:
        """`predict` for several outcomes of the same samples, with the work that reads no labels done once."""
        if len(scorings) == 1 or scorings[0].batches is not None:  # the batches' offsets depend on the labels
            return list(map(self.predict, scorings))
        target, known = scorings[0].endpoint.target, [each.endpoint.values[self.split.train] for each in scorings]
        predictions = predict_relabelled(self.fitter.estimator(), self.training, [*map(target.to_y, known)], self.test)
        if not (classes := self.fitter.cohort.classes):
            return list(predictions)
        in_our_order = predictions[..., np.searchsorted(sorted(classes), classes)]
        return list(map(without_prior, in_our_order, known, strict=True))

    def baselines(self, scoring: Scoring) -> dict[str, np.ndarray]:
        """Those that select their features share one selection."""
        target, known = scoring.endpoint.target, scoring.endpoint.values[self.split.train]
        best = None
        if set(target.baseline_names) - RIDGES.keys():
            selection = BestColumns(target, BASELINE_FEATURES, self.fitter.cohort.covariates)
            best = selection.fit(self.training, target.to_y(known)).columns_
        return {name: self._baseline(name, scoring, None if name in RIDGES else best) for name in target.baseline_names}

    def covariates_alone(self, scoring: Scoring) -> dict[str, np.ndarray]:
        """Two models, so that the genes get no credit for what either one of them misses."""
        covariates = list(self.fitter.cohort.covariates)
        linear = self._baseline(next(iter(scoring.endpoint.baselines)), scoring, covariates)
        if self.training[covariates].nunique().max() < 2:  # a rare level may be held out whole
            return {COVARIATES_ALONE: linear, LINEAR_COVARIATES: linear}
        fitter = replace(self.fitter, knowledge={"graph": None, "evidence": None, "covariates": covariates})
        ours = Fold(fitter, replace(self.split, columns=covariates)).predict(scoring)
        return {COVARIATES_ALONE: ours, LINEAR_COVARIATES: linear}

    def _baseline(self, name: str, scoring: Scoring, columns: list[Any] | None) -> np.ndarray:
        target, known = scoring.endpoint.target, scoring.endpoint.values[self.split.train]
        training, test = (rows if columns is None else rows[columns] for rows in (self.training, self.test))
        model = build_baseline(name, target, self.fitter.design.seed, self.fitter.cohort.covariates)
        return target.predict(model.fit(training, target.to_y(known)), test, known)
