"""The sequential permutation test, and the jobs that share it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort
from knowstfm.evaluation.permutation import ENOUGH_AS_GOOD, p_value, stopping_point
from knowstfm.evaluation.splits import pooled, splits_of
from knowstfm.features.normalisation import Measurement
from knowstfm.study.design import Design
from knowstfm.study.folds import Fitter, Fold
from knowstfm.study.permutations import permutation_record, permuted_scores
from knowstfm.study.scoring import Scoring, keeps_folds, permuted_outcomes
from knowstfm.study.verdict import judge

DESIGN = Design(model="default", adaptation="auto", folds=3, seed=0)


def noise(rows=36, endpoint="classes"):
    rng, ids = np.random.default_rng(0), [f"s{row}" for row in range(rows)]
    features = pd.DataFrame(rng.normal(size=(rows, 80)), ids).add_prefix("G")
    labels = list(np.resize(["a", "B", "c", "a"], rows))  # a model sorts these in another order than a cohort
    cohort = Cohort(features, labels, ids, "y", None, Measurement("genes", "log"), [])
    if endpoint == "classes":
        return cohort
    times = rng.exponential(size=rows)
    numbers = times if endpoint == "continuous" else np.column_stack([times, rng.random(rows) < 0.7])
    return replace(cohort, labels=[], endpoint=endpoint, numbers=numbers.tolist(), event_name="event")


@pytest.mark.parametrize("permutations", [19, 199, 499])
def test_without_an_effect_p_is_uniform(permutations):
    scores = np.random.default_rng(0).random((4000, 1 + permutations))
    p = np.array([p_value(each[0], each[1:]) for each in scores])
    for level in (0.05, 0.1, 0.25, 0.5):
        assert (p <= level).mean() == pytest.approx(level, abs=3 * np.sqrt(level / len(p)))


def test_stopping_never_changes_the_answer_or_depends_on_what_follows():
    for each in np.random.default_rng(1).integers(30, size=(500, 200)):
        observed, permuted = each[0], each[1:]
        p = p_value(observed, permuted)
        assert p == p_value(observed, permuted[: stopping_point(observed, permuted)])
        assert (p <= 0.05) == ((1 + (permuted >= observed).sum()) / 200 <= 0.05)


def test_noise_stops_early_and_the_verdict_stops_at_the_same_place():
    cohort = noise()
    record, fitter, scoring = permutation_record(cohort, None, DESIGN, range(1, 200)), *fitter_and_scoring(cohort)
    assert record["stopped"]
    splits = splits_of(fitter.assign(scoring, 0), 0)
    predictions = {"model": pooled(splits, [Fold(fitter, split).predict(scoring) for split in splits])}
    verdict = judge(predictions, scoring, np.append(record["scores"], np.zeros(40)))  # as if another job had gone on
    assert verdict.stopped_early and verdict.permuted.tolist() == record["scores"]
    assert verdict.p == ENOUGH_AS_GOOD / len(record["scores"])
    assert permuted_scores(cohort, None, DESIGN, range(4, 7)) == pytest.approx(record["scores"][3:6])


def fitter_and_scoring(cohort):
    return Fitter.of(cohort, None, DESIGN), Scoring.of(cohort)


@pytest.mark.parametrize("endpoint", ["classes", "continuous", "survival"])
def test_shared_work_gives_what_a_fit_of_its_own_would(endpoint):
    fitter, real = fitter_and_scoring(noise(endpoint=endpoint))
    folds = fitter.assign(real, 0)
    values = permuted_outcomes(real, np.random.default_rng(0), folds)
    scorings = [real, replace(real, endpoint=replace(real.endpoint, values=values))]
    fold = Fold(fitter, splits_of(folds, 0)[0])
    np.testing.assert_allclose(fold.predict_each(scorings), list(map(fold.predict, scorings)), atol=1e-3)


def test_outcomes_stay_within_their_fold_batch_and_size_of_group():
    sizes = np.resize([1, 2], 120)
    groups = np.repeat(np.arange(120), sizes)
    labels = np.random.default_rng(0).choice(["a", "b"], 120)[groups]
    cohort = replace(noise(180), labels=list(labels), groups=list(map(str, groups)), batches=list("x" * 90 + "y" * 90))
    fitter, scoring = fitter_and_scoring(cohort)
    assert keeps_folds(scoring, 3) and not keeps_folds(scoring, 4)
    folds = fitter.assign(scoring, 0)
    table = pd.DataFrame({"real": cohort.codes, "moved": permuted_outcomes(scoring, np.random.default_rng(0), folds)})
    counts = table.groupby([folds, scoring.batches, sizes[groups]]).sum()
    assert counts["real"].equals(counts["moved"])
    assert table.groupby(groups)["moved"].nunique().eq(1).all()
    assert (table["real"] != table["moved"]).mean() > 0.3
