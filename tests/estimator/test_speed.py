"""The fast paths give what the plain ones do."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival
from knowstfm.estimator import base, predict_relabelled
from knowstfm.features.likeness import row_medians
from knowstfm.models.kernelnet import predictor
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

ROWS = 66


def panel(columns):
    rng, y = np.random.default_rng(0), np.arange(ROWS + 6) % 3
    values = 8 + rng.normal(size=(len(y), 4)) @ rng.normal(size=(4, columns)) / 2 + rng.normal(size=(len(y), columns))
    values[:, :20] += y[:, None] / 2
    X = pd.DataFrame(values).add_prefix("g")
    X["g30"] = 1.7e9 + 10 * y + rng.normal(size=len(y))  # float32 cannot tell these apart
    return X[:ROWS], y[:ROWS], X[ROWS:]


def test_a_wide_table_is_predicted_as_in_float64_and_row_by_row(monkeypatch):
    X, y, new = panel(predictor.MOST_EXACT_COLUMNS + 500)
    model = KnowsTFMClassifier().fit(X, y)
    together = model.predict_proba(new)
    assert_allclose([model.predict_proba(new[at : at + 1])[0] for at in range(len(new))], together, atol=1e-5)
    monkeypatch.setattr(predictor, "MOST_EXACT_COLUMNS", X.shape[1])
    exact = KnowsTFMClassifier().fit(X, y).predict_proba(new)
    assert 0 < np.abs(exact - together).max() < 1e-5


@pytest.mark.parametrize("case", ["wide", "graph", "record", "number", "survival", "evidence", "selection", "others"])
def test_labellings_together_are_predicted_as_each_alone(case):
    (X, y, new), rng = panel(1100 if case == "wide" else 80), np.random.default_rng(1)
    model = KnowsTFMClassifier(class_weight="balanced")
    if case == "graph":
        model.set_params(graph=nx.relabel_nodes(nx.gnm_random_graph(80, 100, seed=0), "g{}".format))
    elif case == "record":
        X, new = (
            each.assign(site=list("abcdefghijk" * 6)[: len(each)]).mask(each.shape[0] * rng.random((len(each), 81)) < 1)
            for each in (X, new)
        )
        model.set_params(covariates=["site", "g1"])
    elif case == "number":
        model, y = KnowsTFMRegressor(), y + rng.random(ROWS)
    elif case == "survival":
        model, y = (
            KnowsTFMSurvival(),
            np.rec.fromarrays([rng.random(ROWS) < 0.7, y + rng.random(ROWS)], names="event,time"),
        )
    elif case == "evidence":
        model, y = model.set_params(evidence=pd.Series(np.linspace(1, 2, 20), X.columns[:20])), y > 0
    elif case == "selection":
        model.set_params(selection=10)
    ys = [y, rng.permutation(y), y.clip(max=1) + (np.arange(ROWS) < 9) if case == "others" else rng.permutation(y)]
    model.set_params(allow_shift=True)
    alone = [clone(model).fit(X, each) for each in ys]
    expected = [getattr(each, "predict_proba", each.predict)(new) for each in alone]
    assert_allclose(predict_relabelled(model, X, ys, new), expected, atol=1e-5)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_read_as_its_dense_form(monkeypatch, form):
    monkeypatch.setattr(base, "DENSE_CELLS", 300)
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    counts = rng.poisson(0.3 + y[:, None] * (np.arange(20) < 5), (30, 20))
    for values in counts, np.log1p(counts):
        expected = KnowsTFMClassifier().fit(values, y).predict_proba(values)
        assert_allclose(KnowsTFMClassifier().fit(form(values), y).predict_proba(form(values)), expected, atol=1e-9)


def test_a_sparse_matrix_past_the_limits_is_refused_before_it_is_made_dense():
    with pytest.raises(ValueError, match="the limit is 10,000"):
        KnowsTFMClassifier().fit(sparse.csr_array((1_000_000, 50_000)), np.arange(1_000_000) % 2)


def test_fits_share_no_weights_that_a_user_can_change():
    X, y, new = panel(40)
    fitted = KnowsTFMClassifier().fit(X, y)
    expected, task = fitted.predict_proba(new), fitted._table.task()
    before = fitted.model_.condition(task).outputs(new.to_numpy())
    with torch.no_grad():
        fitted.model_.readout.output.weight.add_(1)
    assert not torch.allclose(fitted.model_.condition(task).outputs(new.to_numpy()), before)
    assert_allclose(KnowsTFMClassifier().fit(X, y).predict_proba(new), expected)


def test_a_loaded_model_that_is_adapted_studies_its_rows_once(monkeypatch):
    X, y, _ = panel(300)
    KnowsTFMClassifier().fit(X, y).save("model")
    studied, study = [], predictor.KernelPredictor.study
    monkeypatch.setattr(predictor.KernelPredictor, "study", lambda *given: studied.append(1) or study(*given))
    with torch.inference_mode():
        loaded = KnowsTFMClassifier.load("model")
        assert loaded.for_cohort(2 * X).adapted_
        assert len(studied) == 1
        loaded.predict(X)
    assert loaded.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("columns", [1, 6, 7])
def test_row_medians_skip_gaps(columns):
    values = np.random.default_rng(0).normal(size=(40, columns))
    values[values > 0.5] = np.nan
    assert_allclose(row_medians(values), pd.DataFrame(values).median(axis=1))
