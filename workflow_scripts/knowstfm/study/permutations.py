"""A study's first repeat on permuted labels. All that reads labels is done again for each permutation."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.permutation import stopping_point
from knowstfm.evaluation.splits import pooled, splits_of
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.design import Design
from knowstfm.study.folds import Fitter, Fold
from knowstfm.study.scoring import Scoring, keeps_folds, permuted_outcomes

# Permutations go through a fold together. The sets start small, since the answer may soon be clear, and then grow.
FIRST_TOGETHER, MOST_TOGETHER = 25, 100
REAL_LABELS = 0  # the number of the permutation that changes nothing


def permutation_record(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> dict[str, Any]:
    """What a job stores: its `scores`, and whether it `stopped`. Only the job that starts at 1 can tell when to."""
    if numbers.start > 1:
        return {"scores": permuted_scores(cohort, graph, design, numbers), "stopped": False}
    scored = _scores(cohort, graph, design, range(REAL_LABELS, numbers.stop))
    observed, scores = next(scored), []
    for score in scored:
        scores.append(score)
        if stopping_point(observed, scores):
            return {"scores": scores, "stopped": True}
    return {"scores": scores, "stopped": False}


def permuted_scores(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> list[float]:
    """Each depends on the design and its own number alone, so the jobs and cores that share them change nothing."""
    return list(_scores(cohort, graph, design, numbers))


def _scores(cohort: Cohort, graph: GraphIndex | None, design: Design, numbers: range) -> Iterator[float]:
    fitter, real = Fitter.of(cohort, graph, design), Scoring.of(cohort)
    kept = fitter.assign(real, repeat=0) if keeps_folds(real, design.folds) else None

    def permuted(number: int) -> Scoring:
        values = permuted_outcomes(real, np.random.default_rng([design.seed, number]), kept)
        return real if number == REAL_LABELS else replace(real, endpoint=replace(real.endpoint, values=values))

    line = int(sys.stderr.isatty())  # below the bar of the job that runs beside this one
    total = len(numbers) - (REAL_LABELS in numbers)
    with tqdm(desc="Permuted labels", total=total, unit="permutation", mininterval=1, position=line) as bar:
        for together in _sets(numbers, shares_work=kept is not None and not design.may_tune):
            scorings = list(map(permuted, together))
            splits = splits_of(fitter.assign(scorings[0], repeat=0) if kept is None else kept, 0)
            by_fold = [Fold(fitter, split).predict_each(scorings) for split in splits]
            bar.update(len(together) - (REAL_LABELS in together))
            for scoring, *predictions in zip(scorings, *by_fold, strict=True):
                yield scoring.estimate(pooled(splits, predictions)).value


def _sets(numbers: range, shares_work: bool) -> Iterator[range]:
    while numbers:
        size = min(max(FIRST_TOGETHER, numbers.start), MOST_TOGETHER) if shares_work else 1
        yield numbers[:size]
        numbers = numbers[size:]
