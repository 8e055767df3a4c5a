import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier
from knowstfm.estimator import fit_together
from knowstfm.estimator.storage import HEADER_KEY
from knowstfm.models.kernelnet import predictor
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([KnowsTFMClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_it_works_in_pipelines_and_cross_validation(simulate, chain):
    X, y = simulate(60, effect=3)
    pipeline = make_pipeline(SimpleImputer().set_output(transform="pandas"), KnowsTFMClassifier(graph=chain(X)))
    assert cross_val_score(pipeline, X, y, cv=3).mean() > 0.9


@pytest.mark.parametrize(("shape", "limit"), [((10_001, 2), "10,000"), ((6, 60_001), "60,000"), ((5, 3), "at least 6")])
def test_input_past_a_limit_is_refused(shape, limit):
    with pytest.raises(ValueError, match=limit):
        KnowsTFMClassifier().fit(np.zeros(shape), np.arange(shape[0]) % 2)


@pytest.mark.parametrize(
    "setting",
    [
        {"adaptation": "lorra"},
        {"selection": 0},
        {"class_weight": "balance"},
        {"class_weight": {"case": 2}},
        {"model": "missing.safetensors"},
        {"max_steps": -1},
        {"device": "gpu"},
    ],
)
def test_a_bad_setting_is_named_and_the_last_fit_survives(simulate, setting):
    X, y = simulate()
    fitted = KnowsTFMClassifier().fit(X, y)
    defaults, before = fitted.get_params(), fitted.predict_proba(X)
    with pytest.raises(ValueError, match=next(iter(setting))):
        fitted.set_params(**setting).fit(X.iloc[:, :4], y)
    assert_array_equal(fitted.set_params(**defaults).predict_proba(X), before)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.linspace(0, 9, 40), "continuous"),
        (np.arange(40) * 7, "continuous"),
        (["a", "b", np.nan, "a"] * 10, "missing"),
        (["a"] * 40, "one class"),
        ([0, 1] * 19, "40 rows, but y has 38"),
        (pd.Series([0, 1] * 20, [f"s{row}" for row in reversed(range(40))]), "different orders"),
    ],
)
def test_unusable_labels_are_refused(simulate, labels, message):
    with pytest.raises(ValueError, match=message):
        KnowsTFMClassifier().fit(simulate()[0], labels)


def test_a_graph_about_other_names_is_refused(simulate):
    with pytest.raises(ValueError, match=r"none of X's columns \('g0"):
        KnowsTFMClassifier(graph=nx.path_graph(["TP53", "MDM2"])).fit(*simulate())


def test_columns_are_matched_by_name(simulate):
    X, y = simulate()
    fitted = KnowsTFMClassifier().fit(X, y)
    assert_array_equal(fitted.predict_proba(X[X.columns[::-1]]), fitted.predict_proba(X))
    with pytest.raises(ValueError, match="g3"):
        fitted.predict(X.drop(columns="g3"))


def test_numbers_saved_as_text_are_numbers_and_ids_are_no_features(simulate):
    X, y = simulate()
    X = X.round(3)
    X.loc["s1", "g0"] = np.nan
    typed = X.map(lambda value: "?" if np.isnan(value) else f" {value} ").assign(patient=X.index)
    with pytest.warns(UserWarning, match="patient"):
        fitted = KnowsTFMClassifier().fit(typed, y)
    assert_allclose(fitted.predict_proba(typed), KnowsTFMClassifier().fit(X, y).predict_proba(X))
    typed.loc["s2", "g1"] = "<0.1"
    with pytest.raises(ValueError, match=r"'g1'.*'<0\.1'"):
        KnowsTFMClassifier().fit(typed, y)


def test_categories_without_order_and_dates_are_learnt():
    rng = np.random.default_rng(0)
    sites, days = rng.integers(20, size=500), rng.integers(1000, size=500)
    X = pd.DataFrame(
        {"site": [f"site {site}" for site in sites], "day": pd.Timestamp("2020") + pd.to_timedelta(days, "D")}
    )
    for y in (sites % 2, days > 400):
        assert KnowsTFMClassifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


def test_balanced_weights_divide_the_class_shares_out(simulate):
    X, _ = simulate()
    y = np.arange(40) < 10
    odds = [KnowsTFMClassifier(class_weight=each).fit(X, y).predict_proba(X) for each in (None, "balanced")]
    assert_allclose(odds[1][:, 1] / odds[1][:, 0], 3 * odds[0][:, 1] / odds[0][:, 0])


def test_selection_and_importances_find_the_markers(simulate):
    X, y = simulate(80, 500, markers=4)
    assert list(KnowsTFMClassifier(selection=4).fit(X, y).selected_features_) == ["g0", "g1", "g2", "g3"]
    importances = KnowsTFMClassifier().fit(X, y).feature_importances_
    assert set(importances.argsort()[-4:]) == {0, 1, 2, 3}
    assert importances.min() >= 0
    assert importances.sum() == pytest.approx(1)


def test_auto_tunes_the_nano_models_alone_and_leaves_the_module_as_it_was(simulate, chain, nano):
    X, y = simulate()
    before = {name: tensor.clone() for name, tensor in nano.state_dict().items()}
    assert KnowsTFMClassifier(graph=chain(X)).fit(X, y).n_steps_ == 0
    tuned = KnowsTFMClassifier(nano, max_steps=12, patience=None).fit(X, y)
    assert tuned.n_steps_ == 12
    assert tuned.feature_importances_.sum() == pytest.approx(1)
    assert all(tensor.equal(before[name]) for name, tensor in nano.state_dict().items())


def test_fitting_together_equals_fitting_alone(simulate, nano):
    tables, labels = zip(*(simulate(seed=seed) for seed in range(2)), strict=True)
    together, alone = ([KnowsTFMClassifier(nano, max_steps=5, random_state=seed) for seed in range(2)] for _ in "ab")
    fit_together(together, tables, labels)
    for first, second, X, y in zip(together, alone, tables, labels, strict=True):
        assert_allclose(first.predict_proba(X), second.fit(X, y).predict_proba(X), atol=1e-3)


def test_many_rows_are_dealt_into_contexts_that_keep_a_rare_class(simulate, monkeypatch):
    monkeypatch.setattr(predictor, "MAX_CONTEXT", 100)
    X, y = simulate(400)
    X.iloc[:4] += 6
    y[:4] = 2
    hands = predictor.context_rows(y)
    assert set(np.concatenate(hands)) == set(range(400))
    assert [np.bincount(y[hand]).tolist() for hand in hands] == [[50, 50, 4]] * 4
    fitted = KnowsTFMClassifier().fit(X, y)
    assert fitted.score(X, y) > 0.9
    assert_allclose(fitted.predict_proba(X).mean(0), np.bincount(y) / 400, atol=0.02)


def test_a_saved_model_is_whole_and_a_newer_or_cut_one_is_refused(simulate, chain, tmp_path):
    X, y = simulate()
    X["site"] = list("abca") * 10
    fitted = KnowsTFMClassifier(graph=chain(X), class_weight={0: 1, 1: 3}).fit(X, y)
    path = tmp_path / "model"
    fitted.save(path)
    for restored in (KnowsTFMClassifier.load(path), pickle.loads(pickle.dumps(fitted))):
        assert_allclose(restored.predict_proba(X), fitted.predict_proba(X))
        assert_allclose(restored.feature_importances_, fitted.feature_importances_)
        assert list(restored.feature_names_in_) == list(X.columns)

    with safe_open(path, "pt") as file:
        header = json.loads(file.metadata()[HEADER_KEY])
    save_file(load_file(path), tmp_path / "newer", {HEADER_KEY: json.dumps(header | {"format_version": 99})})
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-10])
    (tmp_path / "changed").write_bytes(path.read_bytes()[:-4] + b"flip")
    swapped = header | {"target": header["target"] | {"values": [1, 0]}}
    edits = {"swapped": swapped} | {key: {name: header[name] for name in header if name != key} for key in header}
    for name, edited in edits.items():
        save_file(load_file(path), tmp_path / name, {HEADER_KEY: json.dumps(edited)})
    damaged = [(name, "is damaged") for name in ("changed", *edits)]
    for name, message in [("newer", "version 99"), ("cut", "cut short"), *damaged]:
        with pytest.raises(ValueError, match=message):
            KnowsTFMClassifier.load(tmp_path / name)


def test_a_graph_counts_as_far_as_the_rows_bear_it_out(simulate):
    X, y = simulate(60, 200, markers=20, effect=0.7)
    true = nx.relabel_nodes(nx.caveman_graph(10, 20), dict(enumerate(X.columns)))
    false = nx.relabel_nodes(true, dict(zip(X.columns, np.random.default_rng(0).permutation(X.columns), strict=True)))
    with_true, with_false, without = (
        KnowsTFMClassifier(graph=graph).fit(X[:24], y[:24]).predict_proba(X[24:]) for graph in (true, false, None)
    )
    assert np.abs(with_false - without).mean() < np.abs(with_true - without).mean() / 3


def test_decimal_commas_are_refused_by_name(simulate):
    X, y = simulate()
    with pytest.raises(ValueError, match=r"'g1'.*comma"):
        KnowsTFMClassifier().fit(X.assign(g1=X["g1"].round(1).astype(str).str.replace(".", ",")), y)


def test_automatic_selection_keeps_the_markers_and_no_crowd_of_chance_differences(simulate, monkeypatch):
    monkeypatch.setattr(predictor, "SURVEY_WORK", 100**2 * 200)
    X, y = simulate(100, 3000, markers=5)
    kept = X[KnowsTFMClassifier().fit(X, y).selected_features_]
    assert kept.shape[1] == 200
    assert list(kept.columns[:5]) == ["g0", "g1", "g2", "g3", "g4"]
    assert np.median(np.abs(kept[y == 0].mean() - kept[y == 1].mean())) < 0.25  # 0.14 by chance; 0.43 for the top 200
