"""What commit 6f4f8da stored opens whole, and the weights that it shipped predict as they did there.

That commit wrote everything in `files/`, from simulated data and tiny untrained networks, apart from
`shipped.safetensors`, its default model. Never write them again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier
from knowstfm.cli import main
from knowstfm.graphs.sources import load_graph
from numpy.testing import assert_allclose

FILES = Path(__file__).parent / "files"
EXPECTED = json.loads((FILES / "expected.json").read_text())
COUNTS = pd.read_csv(FILES / "counts.tsv", sep="\t", index_col=0).T
TABLE = pd.read_csv(FILES / "sheet.csv", index_col=0)
RESPONSE = TABLE.pop("response").to_numpy()
GENES = np.log2(COUNTS + 1)


@pytest.fixture(autouse=True)
def copied(own_folder):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("case", "X", "y", "settings"),
    [
        ("genes", GENES, RESPONSE, {}),
        ("genes with a graph", GENES, RESPONSE, {"graph": "sets.gmt"}),
        ("genes with a graph", GENES, RESPONSE, {"graph": "graph.npz"}),
        ("three classes", GENES, np.array(["a", "b", "c"] * 10), {"class_weight": "balanced"}),
        ("general table", TABLE, RESPONSE, {}),
    ],
)
def test_the_shipped_model_predicts_as_it_did(case, X, y, settings):
    fitted = KnowsTFMClassifier("shipped.safetensors", **settings).fit(X[:24], y[:24])
    assert_allclose(fitted.predict_proba(X[24:]), EXPECTED[case], atol=1e-5)


@pytest.mark.parametrize("name", ["kernelnet.safetensors", "nanotabpfn.safetensors", "nanotabicl.safetensors"])
def test_checkpoints(name):
    fitted = KnowsTFMClassifier(name, adaptation="none").fit(TABLE[:24], RESPONSE[:24])
    assert_allclose(fitted.predict_proba(TABLE[24:]), EXPECTED[name], atol=1e-5)


def test_a_tuned_estimator_opens_and_survives_being_saved_again():
    KnowsTFMClassifier.load("tuned.model").save("again.model")
    for model in map(KnowsTFMClassifier.load, ["tuned.model", "again.model"]):
        assert_allclose(model.predict_proba(TABLE[24:]), EXPECTED["tuned.model"], atol=1e-5)
        assert (list(model.classes_), model.class_weight) == (["no", "yes"], {"no": 1, "yes": 2})
        assert (model.n_steps_, model.tuning_.best_step, model.feature_graph_.nnz) == (20, 10, 4)


@pytest.mark.parametrize(("model", "data"), [("counts.model", "counts.tsv"), ("table.model", "sheet.csv")])
def test_models_from_the_fit_command(model, data):
    assert main(["predict", model, data, "--hgnc", "none"]) == 0
    assert_allclose(pd.read_csv("predictions.tsv", sep="\t").iloc[:6, 2:], EXPECTED[model], atol=1e-5)


def test_a_graph_index():
    stored, parsed = load_graph("graph.npz"), load_graph("sets.gmt")
    lower_case = GENES.columns.str.lower()
    assert stored.project(lower_case).nnz == 6 * 9 * 8
    assert (stored.project(lower_case) != parsed.project(GENES.columns)).nnz == 0
