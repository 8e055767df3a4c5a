"""The scores and baselines of numbers and censored times, against scikit-learn and scikit-survival."""

import numpy as np
import pandas as pd
import pytest
from knowstfm.evaluation.baselines import build_baseline
from knowstfm.evaluation.intervals import score_interval
from knowstfm.evaluation.permutation import permuted_labels
from knowstfm.evaluation.splits import make_splits, out_of_fold
from knowstfm.targets import cox
from knowstfm.targets.classes import ClassTarget
from knowstfm.targets.continuous import ContinuousTarget
from knowstfm.targets.survival import SurvivalTarget
from knowstfm.targets.survival_statistics import kaplan_meier, survival_curves
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

TIME, EVENT = [5.0, 0, 3, 3], [1, 1, 0, 1]


def censored(risks, rng):
    """With tied times, and some of 0."""
    times, followed = np.floor(rng.exponential(10 * np.exp(-risks))), rng.integers(0, 30, len(risks))
    return np.column_stack([np.minimum(times, followed), times <= followed])


def numbers(means, rng):
    return means + rng.normal(size=len(means))


@pytest.mark.parametrize(
    "y",
    [
        Surv.from_arrays(EVENT, TIME, "Status", "Survival_in_days"),
        np.array(list(zip(TIME, EVENT, strict=True)), [("os", int), ("dead", bool)]),
        pd.DataFrame({"Time": TIME, "Event": EVENT, "site": 1}),
        pd.DataFrame({"os_months": TIME, "os_status": EVENT}).convert_dtypes(),
        np.column_stack([TIME, EVENT]),
        list(zip(map(bool, EVENT), TIME, strict=True)),
    ],
)
def test_times_and_events_in_any_form(y):
    target, values = SurvivalTarget.learn(y)
    assert_array_equal(values, np.column_stack([TIME, EVENT]))
    assert_array_equal(SurvivalTarget.learn(target.to_y(values))[1], values)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (TIME, "an event and a time"),
        ({"time": TIME, "event": [1, 2, 2, 1]}, "holds 2. Give True or 1"),
        ({"os": TIME, "status": ["dead", "alive"] * 2}, "'status', must hold numbers, but holds 'dead'"),
        ({"time": TIME, "event": [0] * 4}, "no event"),
        ({"time": TIME, "event": [1, None, 0, 1]}, "missing"),
        ({"time": [1, -2, 3, 4], "event": EVENT}, "negative"),
        ({"time": pd.to_timedelta(TIME, "D"), "event": EVENT}, "durations"),
        ({"a": EVENT, "b": EVENT[::-1]}, "Name them"),
    ],
)
def test_unclear_times_and_events_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        SurvivalTarget.learn(pd.DataFrame(y))


@pytest.mark.parametrize(("y", "message"), [([3, 3, 3], "3 in every row"), ([1, None], "missing"), ([1, "<5"], "'<5'")])
def test_what_is_no_varying_number_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        ContinuousTarget.learn(y)


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_the_usual_ones(seed):
    rng = np.random.default_rng(seed)
    predictions = rng.normal(size=(2, 50)).round(1)
    times, amounts = censored(predictions[0], rng), numbers(predictions[0], rng)
    harrell = [concordance_index_censored(times[:, 1] > 0, times[:, 0], each)[0] for each in predictions]
    assert SurvivalTarget().score(predictions, times).value == pytest.approx(np.mean(harrell))
    explained = [r2_score(amounts, each) for each in predictions]
    assert ContinuousTarget().score(predictions, amounts).value == pytest.approx(np.mean(explained))


@pytest.mark.parametrize(("target", "draw"), [(SurvivalTarget(), censored), (ContinuousTarget(), numbers)])
def test_intervals_cover_the_true_score(target, draw):
    rng = np.random.default_rng(0)

    def interval(size):
        values = draw(truth := rng.normal(size=size), rng)
        return score_interval(target.score(truth[None], values), target.weights(values), np.arange(size), False)

    true = interval(4000).value
    assert np.mean([each.low < true < each.high for each in map(interval, [100] * 200)]) > 0.9


@pytest.mark.parametrize(
    ("target", "values"),
    [
        (ContinuousTarget(), np.r_[np.ones(19), 0]),
        (SurvivalTarget(), np.column_stack([np.arange(20), np.ones(20)])),
        (SurvivalTarget(), np.column_stack([np.arange(20), np.arange(20) > 0])),
    ],
)
def test_lopsided_outcomes_still_fill_the_folds(target, values):
    assert [len(split.test) for split in make_splits(target.strata(values), 5, [0])] == [4] * 5


def test_a_patients_measurements_are_permuted_as_one():
    patients = np.arange(40) // 2
    permuted = permuted_labels(patients + np.arange(40) % 2 / 10, patients, np.random.default_rng(0))
    assert_array_equal(permuted[::2] // 1, permuted[1::2] // 1)
    assert abs(np.corrcoef(permuted, patients)[0, 1]) < 0.5


def test_mean_survival_curve_is_the_kaplan_meier_curve():
    rng, times = np.random.default_rng(0), np.arange(-1, 40)
    values = censored(risks := rng.normal(3, 2, 80), rng)
    assert_allclose(survival_curves(risks, times, risks, values).mean(axis=0), kaplan_meier(values, times), atol=1e-9)


@pytest.mark.parametrize("columns", [4, 70])
def test_ridge_cox_is_scikit_survivals(columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, columns))
    y = SurvivalTarget().to_y(censored(X[:, 0], rng))
    theirs = CoxPHSurvivalAnalysis(X.var(axis=0).sum() / cox.RISK_VARIANCE, ties="efron").fit(X, y)
    assert_allclose(cox.RidgeCox().fit(X, y).coef_, theirs.coef_, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "kind", "draw"),
    [("ridge", ContinuousTarget, numbers), ("forest", ContinuousTarget, numbers), ("cox", SurvivalTarget, censored)],
)
def test_a_baseline_finds_one_covariate_among_many_genes(name, kind, draw):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 600))).add_prefix("g").assign(stage=["I", "IV"] * 40)
    target, values = kind.learn(draw(3.0 * (X.stage == "IV").to_numpy(), rng))
    splits = make_splits(target.strata(values), 2, [0])
    predictions = out_of_fold(lambda: build_baseline(name, target, 0, ["stage"], 30), target, X, values, splits)
    assert target.score(predictions, values).value > target.chance + 0.2


def test_a_baseline_knows_a_category_however_it_is_spelt():
    ridge = build_baseline("ridge", ContinuousTarget(), 0).fit(pd.DataFrame({"stage": ["1", "2"] * 10}), [0, 10] * 10)
    assert_allclose(ridge.predict(pd.DataFrame({"stage": [1.0, 2.0]})), [0, 10], atol=0.5)


def test_probabilities_keep_the_order_of_the_targets_classes():
    target, codes = ClassTarget(2, np.array(["tumour", "normal"])), np.arange(20) % 2
    splits, table = make_splits(codes, 2, [0]), pd.DataFrame({"marker": codes})
    predictions = out_of_fold(lambda: build_baseline("logistic", target, 0), target, table, codes, splits)
    assert target.score(predictions, codes).value == 1
