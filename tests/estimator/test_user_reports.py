"""Faults that users of other tabular models have reported."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm import KnowsTFMClassifier, build_backbone
from knowstfm.models.checkpoint import save_backbone
from numpy.testing import assert_allclose, assert_array_equal


def untuned(model="default", **settings):
    return KnowsTFMClassifier(model, adaptation="none", **settings)


def test_an_empty_gene_leaves_table_and_graph(simulate, chain, model):
    X, y = simulate(30, 6)
    X["g2"] = np.nan
    with pytest.warns(UserWarning, match="g2"):
        fitted = KnowsTFMClassifier(model, chain(X), "knowstfm", max_steps=2).fit(X, y)
    assert list(fitted.dropped_features_) == ["g2"]
    assert list(fitted.selected_features_) == ["g0", "g1", "g3", "g4", "g5"]
    assert sorted(zip(*np.triu(fitted.feature_graph_.toarray()).nonzero(), strict=True)) == [(0, 1), (2, 3), (3, 4)]
    assert np.isfinite(fitted.predict_proba(X)).all()


def test_a_constant_gene_with_a_gap_has_no_influence(simulate, model):
    X, y = simulate()
    X["g5"] = np.r_[np.nan, np.full(len(X) - 1, 5.0)]
    with pytest.warns(UserWarning, match="g5"):
        fitted = KnowsTFMClassifier(model, adaptation="lora", max_steps=2).fit(X, y)
    assert np.isfinite(fitted.tuning_.loss_after)
    assert_array_equal(fitted.predict_proba(X.assign(g5=5.1)), fitted.predict_proba(X))
    assert fitted.feature_importances_[5] == 0


def test_a_prediction_does_not_depend_on_its_batch(simulate, chain, model):
    X, y = simulate(48)
    fitted, test = untuned(model, graph=chain(X)).fit(X[:40], y[:40]), X[40:]
    together = fitted.predict_proba(test)
    assert_allclose(np.vstack([fitted.predict_proba(test[row : row + 1]) for row in range(8)]), together, atol=1e-5)
    assert_allclose(fitted.predict_proba(pd.concat([test, test[:1] * 1e6]))[:8], together, atol=1e-5)


def test_twelve_classes_are_learnt_or_refused_by_their_limit(simulate, nano):
    X, y = simulate(120, 20, classes=12, markers=10)
    fitted = untuned().fit(X[:60], y[:60])
    assert fitted.predict_proba(X).shape == (120, 12)
    assert fitted.score(X[60:], y[60:]) > 0.9
    with pytest.raises(ValueError, match=r"12 classes.*10 outputs"):
        untuned(nano).fit(X, y)


def test_outputs_that_pretraining_never_used_are_reported(simulate, nano, tmp_path):
    save_backbone(nano, tmp_path / "nano.safetensors", {"prior": {"max_classes": 8}})
    with pytest.warns(UserWarning, match="at most 8 classes"):
        untuned(tmp_path / "nano.safetensors").fit(*simulate(45, classes=9))


@pytest.mark.parametrize(
    "names", [["normal", "tumour"], [2, 9], [False, True], [0.5, 1.5], [1, "other"], pd.to_datetime(["2020", "2021"])]
)
@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pd.array])
def test_labels_of_any_type_come_back(simulate, names, container):
    X, y = simulate(effect=5)
    labels = container([names[label] for label in y])
    fitted = untuned().fit(X, labels)
    assert list(fitted.classes_) == list(labels)[:2]
    assert list(fitted.predict(X)) == list(labels)
    assert_allclose(fitted.predict_proba(X), untuned().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("counts", [(10, 9, 1), (3, 3, 2), (4, 4, 4)])
def test_tiny_classes_survive_tuning(simulate, model, counts):
    X, _ = simulate(sum(counts))
    fitted = KnowsTFMClassifier(model, adaptation="lora", max_steps=3).fit(X, np.repeat([0, 1, 2], counts))
    assert fitted.n_steps_ == 3
    assert fitted.predict_proba(X).min() > 0


def test_an_unseen_category_is_unknown_and_level_order_is_nothing(simulate):
    X, y = simulate()
    stage = np.where(y == 1, "II", "I")
    fitted = untuned().fit(X.assign(stage=pd.Categorical(stage, ["I", "II"])), y)
    with pytest.warns(UserWarning, match="'IV' in 'stage'"):
        unseen = fitted.predict_proba(X.assign(stage="IV"))
    assert_array_equal(unseen, fitted.predict_proba(X.assign(stage=None)))
    reordered = X.assign(stage=pd.Categorical(stage, ["II", "IV", "I"]))
    assert_array_equal(
        untuned().fit(reordered, y).predict_proba(reordered), fitted.predict_proba(X.assign(stage=stage))
    )


def test_nullable_columns_equal_plain_ones(simulate):
    X, y = simulate(genes=2, markers=1)
    plain = X.assign(count=np.arange(40.0) % 7, flag=(y > 0) * 1.0, site=np.array(["a", "b", "c", "a"] * 10, object))
    for row, column in enumerate(["g0", "count", "flag", "site"]):
        plain.loc[f"s{row}", column] = np.nan
    nullable = plain.astype({"g0": "Float64", "count": "Int64", "flag": "boolean", "site": "string"})
    assert_array_equal(untuned().fit(nullable, y).predict_proba(nullable), untuned().fit(plain, y).predict_proba(plain))


def test_a_huge_value_is_clipped_and_infinity_is_named(simulate, model):
    X, y = simulate()
    fitted = untuned(model).fit(X, y)
    X.loc["s3", "g4"] = 1e300
    assert np.isfinite(fitted.predict_proba(X)).all()
    assert np.isfinite(untuned(model).fit(X, y).predict_proba(X)).all()
    X.loc["s3", "g4"] = -np.inf
    for call in (fitted.predict, lambda X: untuned(model).fit(X, y)):
        with pytest.raises(ValueError, match=r"'s3'.*'g4'"):
            call(X)


def test_a_tuned_model_loads_in_a_new_process(simulate, chain, nano, tmp_path):
    X, y = simulate()
    labels = np.array(["normal", "tumour"])[y]
    fitted = KnowsTFMClassifier(nano, chain(X), max_steps=10, learning_rate=0.01, random_state=0).fit(X, labels)
    assert fitted.tuning_.best_step > 0
    fitted.save(tmp_path / "model")
    X.to_parquet(tmp_path / "X")
    script = (
        "import numpy, pandas, knowstfm; model = knowstfm.KnowsTFMClassifier.load('model', device='cpu'); "
        "numpy.savez('out', model.predict_proba(pandas.read_parquet('X')), model.classes_)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    probabilities, classes = np.load(tmp_path / "out.npz").values()
    assert_allclose(probabilities, fitted.predict_proba(X), atol=1e-5)
    assert list(classes) == ["normal", "tumour"]


def test_tuning_that_harms_is_undone(simulate):
    X, y = simulate(effect=3)
    fitted = KnowsTFMClassifier(adaptation="full", learning_rate=10.0, max_steps=10, random_state=0).fit(X, y)
    assert fitted.tuning_.best_step == 0
    assert fitted.tuning_.loss_after == fitted.tuning_.loss_before
    assert_array_equal(fitted.predict_proba(X), untuned().fit(X, y).predict_proba(X))


def test_all_genes_are_handled_or_refused_with_an_estimate(simulate, chain):
    X, y = simulate(100, 20_000, markers=20)
    fitted = untuned(graph=chain(X), selection=None).fit(X[:60], y[:60])
    assert fitted.feature_graph_.nnz == 2 * 19_999
    assert fitted.score(X[60:], y[60:]) > 0.9
    with pytest.raises(ValueError, match="at most 2,000 columns"):
        untuned(build_backbone("nanotabpfn-small"), selection=None).fit(X, y)


def test_every_adapter_of_the_default_model_trains(simulate, chain):
    from knowstfm.adapt.adapters import Adapter
    from knowstfm.adapt.settings import TuningSettings

    X, y = simulate(effect=0.7)
    fitted = untuned(graph=chain(X)).fit(X, y)
    model, task = fitted.model_.requires_grad_(False), fitted.model_.prepared(fitted._table.task())
    task = type(task)(task.support[:, :28], task.labels[:, :28], task.support[:, 28:], task.target, task.graph)
    adapter = Adapter(model, TuningSettings("knowstfm"), seed=0)
    before = {name: tensor.clone() for name, tensor in adapter.named_parameters()}
    optimiser = torch.optim.AdamW(adapter.parameters(), weight_decay=0)
    for _ in range(2):
        logits = torch.func.functional_call(model, adapter(), task)
        torch.nn.functional.cross_entropy(logits[0], torch.tensor(y[28:])).backward()
        optimiser.step()
    rounds = model.settings.rounds
    assert len(before) == 8 * rounds + 2 * (rounds - 1)  # A and B on four layers; a gate and a scale per soft slot
    assert all(not tensor.equal(before[name]) for name, tensor in adapter.named_parameters())


def test_adding_a_constant_changes_nothing(simulate, model):
    X, y = simulate(60, 100, effect=1)
    shifted = untuned(model).fit(X[:40] + 8, y[:40]).predict_proba(X[40:] + 8)
    assert_allclose(shifted, untuned(model).fit(X[:40], y[:40]).predict_proba(X[40:]), atol=1e-5)
