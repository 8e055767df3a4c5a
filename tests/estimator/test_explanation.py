"""One sample's reasons, and the flag for samples that are unlike the training ones. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival
from numpy.testing import assert_allclose
from scipy.special import logit


@pytest.fixture
def profiles(simulate):
    X, labels = simulate(rows=90, genes=200, markers=10, effect=1.5)
    return X + np.random.default_rng(1).uniform(2, 12, 200), labels


def scores(model, X, classes=None):
    if not hasattr(model, "classes_"):
        return model.predict(X)
    chances = model.predict_proba(X)
    return logit(chances[np.arange(len(X)), chances.argmax(axis=1) if classes is None else classes])


def fit(kind, X, labels):
    level = X.iloc[:, :10].sum(axis=1).rank().to_numpy()
    if kind == "classes":
        return KnowsTFMClassifier(class_weight={0: 1, 1: 2}).fit(X, labels)
    if kind == "number":
        return KnowsTFMRegressor().fit(X, level)
    return KnowsTFMSurvival().fit(X, pd.DataFrame({"time": level, "event": np.arange(len(X)) % 4 > 0}))


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
def test_contributions_add_up_to_the_score_on_any_platform(profiles, kind):
    X, labels = profiles
    model, own = fit(kind, X[:60], labels[:60]), X[60:]
    other = (1.5 * own + 3).drop(columns=X.columns[100:160])
    mixed = pd.concat([own[:3], other[3:6], own[6:7] * np.nan]).sample(frac=1, random_state=0)
    with pytest.warns(UserWarning, match="too few of the model's genes"):
        assert_allclose(model.explain(mixed, baseline=True).sum(axis=1), scores(model, mixed), atol=1e-3)
    adapted = model.for_cohort(other)
    reasons = adapted.explain(other, baseline=True)
    assert_allclose(reasons.sum(axis=1), scores(adapted, other), atol=1e-3)
    assert (list(reasons.index), list(reasons.columns[1:])) == (list(other.index), list(X.columns))
    assert not reasons[X.columns[100:160]].any(axis=None)
    assert set(reasons.iloc[:, 1:].abs().mean().nlargest(5).index) < set(X.columns[:10])
    assert_allclose(adapted.explain(other[4:5]), reasons.iloc[4:5, 1:], rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("kind", ["classes", "number", "survival"])
def test_removing_the_top_reasons_moves_a_prediction_far_more_than_removing_random_ones(profiles, kind):
    X, labels = profiles
    model, new = fit(kind, X[:60], labels[:60]), X[60:]
    reasons, classes = model.explain(new), model.predict(new) if kind == "classes" else None
    luck = pd.DataFrame(np.random.default_rng(0).random(new.shape), new.index, new.columns)
    top, random = (each.abs().rank(axis=1, ascending=False) <= 5 for each in (reasons, luck))
    by_top, by_luck = (
        scores(model, new) - scores(model, new.mask(removed, X[:60].mean(), axis=1), classes)
        for removed in (top, random)
    )
    assert np.abs(by_top).mean() > 5 * np.abs(by_luck).mean()
    assert np.median(by_top / reasons[top].sum(axis=1)) == pytest.approx(1, abs=0.5)


def test_any_backbone_explains_three_classes(simulate, model):
    X, labels = simulate(classes=3)
    fitted = KnowsTFMClassifier(model, adaptation="none").fit(X, labels)
    assert_allclose(fitted.explain(X[:5], baseline=True).sum(axis=1), scores(fitted, X[:5]), atol=1e-3)


def test_a_rare_category_is_a_reason_and_no_part_of_the_baseline():
    rng, sites = np.random.default_rng(0), np.arange(240) % 12
    X = pd.DataFrame({"site": pd.Categorical([f"site {site:02}" for site in sites]), "age": rng.normal(size=240)})
    model = KnowsTFMRegressor().fit(X, 10 * (sites == 11) + rng.normal(size=240))
    reasons = model.explain(X[:12], baseline=True)
    assert np.ptp(reasons["(baseline)"]) < 1e-4
    assert reasons["site"].idxmax() == 11
    assert_allclose(reasons.sum(axis=1), model.predict(X[:12]), atol=1e-3)


def test_a_profile_is_unlike_until_its_cohort_is_aligned_but_a_spoilt_one_stays_so(profiles):
    X, labels = profiles
    model, new = KnowsTFMClassifier().fit(X[:60], labels[:60]), X[60:].copy()
    new.iloc[0] = new.iloc[0].to_numpy()[::-1]
    other = 1.5 * new + 3
    for flags in (model.unlike_training(new), model.for_cohort(other).unlike_training(other)):
        assert flags[0]
        assert flags[1:].sum() <= 1
    assert model.unlike_training(other).all()


def test_in_a_general_table_a_row_is_unlike_for_one_value_or_for_an_impossible_pair():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 10, 400)
    X = pd.DataFrame({"height": height, "span": height + rng.normal(size=400), "sex": np.resize(["f", "m"], 400)})
    model, new = KnowsTFMRegressor().fit(X[:200], height[:200] + rng.normal(size=200)), X[200:].copy()
    new.iloc[0, 0], new.iloc[1, :2], new.iloc[2, 1] = 1.7, [150, 190], np.nan
    flags = model.unlike_training(new)
    assert flags[:3].tolist() == [True, True, False]
    assert flags[3:].mean() < 0.02
