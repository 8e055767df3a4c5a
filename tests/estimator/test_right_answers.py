"""What a caller passes either gets the right answer, or is refused by name. All data here are simulated."""

import os
import stat

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from knowstfm import KnowsTFMClassifier
from knowstfm.models.checkpoint import save_backbone
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"glucose": rng.lognormal(4.75, 0.25, 200), "age": rng.integers(20, 80, 200), "fever": rng.normal(37.5, 1, 200)}
    )
    return X.assign(site=rng.choice(list("abc"), 200)), (X["glucose"] + rng.normal(0, 20, 200) > 120).to_numpy()


@pytest.mark.parametrize(
    ("column", "convert", "rows"),
    [
        ("glucose", lambda x: x / 18, 80),
        ("glucose", lambda x: x / 18, 1),
        ("age", lambda x: x * 12, 20),
        ("fever", lambda x: x * 1.8 + 32, 20),
    ],
)
def test_a_column_in_other_units_is_refused_by_name(patients, column, convert, rows):
    X, y = patients
    fitted, new = KnowsTFMClassifier().fit(X[:120], y[:120]), X[120 : 120 + rows]
    with pytest.raises(ValueError, match=rf"other units than in training: '{column}' is around [^;]*allow_shift"):
        fitted.predict(new.assign(**{column: convert(new[column])}))
    assert len(fitted.set_params(allow_shift=True).predict(new.assign(**{column: convert(new[column])}))) == rows


def test_other_patients_in_the_same_units_are_not_refused(patients):
    X, y = patients
    fitted, new = KnowsTFMClassifier().fit(X[:120], y[:120]), X[120:]
    for rows in (
        new[y[120:]],
        new[new["age"] > 65],
        new.nlargest(5, "glucose"),
        *(new[row : row + 1] for row in range(20)),
    ):
        assert_allclose(fitted.predict_proba(rows), pd.DataFrame(fitted.predict_proba(new), new.index).loc[rows.index])


@pytest.mark.parametrize("ids", [np.arange(40), np.arange(40) * 3 + 1001, pd.date_range("2020", periods=40)])
def test_labels_in_another_order_are_refused_whatever_the_ids(simulate, ids):
    X, y = simulate()
    X, y = X.set_axis(ids), pd.Series(y, ids)
    fitted = KnowsTFMClassifier().fit(X, y)
    for call, labels in [(fitted.fit, y[::-1]), (fitted.fit, y[::-1].to_frame()), (fitted.score, y[::-1])]:
        with pytest.raises(ValueError, match="different orders"):
            call(X, labels)


def test_a_row_count_beside_other_numbers_pairs_by_position_in_every_fold(simulate):
    X, y = simulate(effect=4)
    scores = cross_val_score(
        KnowsTFMClassifier(), X.reset_index(drop=True), pd.Series(y, np.arange(40) + 3), cv=2, error_score="raise"
    )
    assert scores.min() > 0.9


def test_columns_with_other_numbers_for_names_are_refused(simulate):
    X, y = simulate()
    fitted = KnowsTFMClassifier().fit(X.set_axis(range(100, 112), axis=1), y)
    with pytest.raises(ValueError, match="lacks columns that it had in fit: '100'"):
        fitted.predict(X.set_axis(range(101, 113), axis=1))


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda frame: pa.Table.from_pandas(frame, preserve_index=False)])
def test_any_data_frame_is_treated_as_a_pandas_one(patients, convert):
    X, y = patients
    X = X.assign(site=X["site"].astype("category"), glucose=X["glucose"].mask(X.index % 9 == 0))
    graph = nx.path_graph(X.columns)
    fitted = KnowsTFMClassifier(graph=graph).fit(convert(X), convert(pd.DataFrame({"y": y}))["y"])
    assert_allclose(
        fitted.predict_proba(convert(X.iloc[:, ::-1])), KnowsTFMClassifier(graph=graph).fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_column_that_decides_ranks_first(simulate, seed):
    X, y = simulate(rows=14 + 4 * seed, genes=400, markers=1, effect=6 + seed, seed=seed)
    importances = KnowsTFMClassifier().fit(X, y).feature_importances_
    assert importances[0] > 3 * importances[1:].max()


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_the_callers_pytorch_mode_changes_nothing(simulate, model, mode):
    X, y = simulate()
    expected = KnowsTFMClassifier(model, max_steps=2, random_state=0).fit(X, y).feature_importances_
    with mode():
        KnowsTFMClassifier(model, max_steps=2, random_state=0).fit(X, y).save("model")
        assert_allclose(KnowsTFMClassifier.load("model").feature_importances_, expected, atol=1e-6)


def test_a_saved_model_names_no_folder_and_follows_the_umask(simulate, nano, tmp_path):
    (folder := tmp_path / "private").mkdir()
    save_backbone(nano, folder / "nano.safetensors")
    (folder / "edges.csv").write_text("g0,g1\ng1,g2\n")
    fitted = KnowsTFMClassifier(folder / "nano.safetensors", str(folder / "edges.csv"), "none").fit(*simulate())
    before = os.umask(0o027)
    try:
        fitted.save("model")
    finally:
        os.umask(before)
    assert b"private" not in (tmp_path / "model").read_bytes()
    assert stat.S_IMODE((tmp_path / "model").stat().st_mode) == 0o640
