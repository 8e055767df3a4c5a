"""Numbers and censored times, on simulated data."""

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival, load_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from sksurv import metrics
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 6)), [f"s{row}" for row in range(400)]).add_prefix("g")
AMOUNTS = (50 + 10 * X.g0 + RNG.normal(0, 5, 400)).rename("age")
MONTHS, FOLLOWED = np.floor(RNG.exponential(20 * np.exp(-1.5 * X.g0))), RNG.integers(5, 80, 400)  # with ties and zeros
TIMES = Surv.from_arrays(MONTHS <= FOLLOWED, np.minimum(MONTHS, FOLLOWED), "died", "months")

both = pytest.mark.parametrize(("kind", "y"), [(KnowsTFMRegressor, AMOUNTS), (KnowsTFMSurvival, TIMES)])


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([KnowsTFMRegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@both
def test_cross_validation_finds_the_signal(kind, y):
    assert cross_val_score(kind(), X[:120], y[:120], cv=3, error_score="raise").mean() > 0.6
    assert kind().fit(X[:80], y[:80]).feature_importances_.argmax() == 0


@both
def test_a_saved_model_opens_as_its_own_kind(kind, y, tmp_path):
    model = kind().fit(X[:40], y[:40])
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert type(loaded) is kind
    assert loaded.label_names_ == (("age",) if kind is KnowsTFMRegressor else ("died", "months"))
    assert_allclose(loaded.predict(X[40:]), model.predict(X[40:]), atol=1e-10)
    assert_array_equal(loaded.training_data()[1], y[:40])
    with pytest.raises(ValueError, match="load_model"):
        KnowsTFMClassifier.load(tmp_path / "model")


@both
def test_a_row_is_predicted_alike_in_any_company(kind, y):
    model = kind().fit(X[:40], y[:40])
    assert_allclose(model.predict(X[40:41]), model.predict(X[40:])[:1])


@both
def test_tuning_never_raises_the_validation_loss(kind, y):
    tuning = kind(adaptation="full", max_steps=2, random_state=0).fit(X[:40], y[:40]).tuning_
    assert tuning.steps == 2
    assert tuning.loss_after <= tuning.loss_before


@both
def test_the_papers_backbones_stay_classifiers(kind, y, nano):
    with pytest.raises(ValueError, match="NanoTabPFN was pretrained to classify"):
        kind(nano).fit(X, y)


@both
def test_an_outcome_that_was_left_in_x_is_refused(kind, y):
    with pytest.raises(ValueError, match="the outcome itself"):
        kind().fit(X.assign(age=AMOUNTS, months=TIMES["months"]), y)


def test_the_wrong_estimator_names_the_right_one():
    for kind, y, right in [
        (KnowsTFMClassifier, AMOUNTS, "KnowsTFMRegressor"),
        (KnowsTFMClassifier, TIMES, "KnowsTFMSurvival"),
        (KnowsTFMRegressor, TIMES, "KnowsTFMSurvival"),
        (KnowsTFMRegressor, ["case", "control"] * 200, "KnowsTFMClassifier"),
    ]:
        with pytest.raises(ValueError, match=right):
            kind().fit(X, y)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, -1e12)])
def test_predictions_follow_the_unit_of_y(factor, offset):
    plain, scaled = (KnowsTFMRegressor().fit(X[:40], y[:40]) for y in (AMOUNTS, AMOUNTS * factor + offset))
    restored = (scaled.predict_interval(X[40:]) - offset) / factor
    assert_allclose(np.sort(restored), plain.predict_interval(X[40:]), atol=1e-4)


def test_intervals_cover_what_they_say():
    model = KnowsTFMRegressor().fit(X[:100], AMOUNTS[:100])
    half, most = (AMOUNTS[100:].between(*model.predict_interval(X[100:], share).T).mean() for share in (0.5, 0.9))
    assert 0.35 < half < 0.7
    assert 0.82 < most < 0.98
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(X, 90)


def test_only_the_order_of_the_times_matters():
    in_days = pd.DataFrame({"time": 30.4 * TIMES["months"], "event": TIMES["died"].astype(int)}, X.index)
    first, second = (KnowsTFMSurvival().fit(X[:60], y[:60]) for y in (TIMES, in_days))
    assert_allclose(first.predict_survival(X[60:], 12.5), second.predict_survival(X[60:], 12.5 * 30.4))
    with pytest.raises(ValueError, match="different orders"):
        second.score(X[60:], in_days[60:][::-1])


def test_survival_curves_of_new_rows_average_to_what_happened():
    model, times = KnowsTFMSurvival().fit(X[:200], TIMES[:200]), [0, 6, 12, 24, 36]
    curves = model.predict_survival(X[200:], times)
    steps, observed = kaplan_meier_estimator(TIMES["died"][200:], TIMES["months"][200:])
    assert_allclose(curves.mean(axis=0), observed[steps.searchsorted(times, "right") - 1], atol=0.08)
    assert (np.diff(curves, axis=1) <= 0).all()
    assert (np.diff(curves[model.predict(X[200:]).argsort()], axis=0) <= 0).all()
    with pytest.warns(UserWarning, match="No training sample was followed past"):
        model.predict_survival(X, 1825)
    with pytest.raises(ValueError, match="times must be"):
        model.predict_survival(X, [12, np.nan])


def test_scikit_survivals_scorers_take_it():
    times, test = np.array([6, 12, 24]), np.flatnonzero(TIMES["months"] < 60)[-150:]
    ipcw, auc, brier = (
        scorer.fit(X[:150], TIMES[:150]).score(X.iloc[test], TIMES[test])
        for scorer in (
            metrics.as_concordance_index_ipcw_scorer(KnowsTFMSurvival(), tau=36),
            metrics.as_cumulative_dynamic_auc_scorer(KnowsTFMSurvival(), times),
            metrics.as_integrated_brier_score_scorer(KnowsTFMSurvival(), times),
        )
    )
    assert min(ipcw, auc) > 0.7
    assert brier > -0.2
