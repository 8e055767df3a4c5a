"""The default model gives on a GPU what it gives on the CPU. All data are simulated."""

import pickle
import subprocess
import sys
from os import environ

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival
from knowstfm.estimator import predict_relabelled
from numpy.testing import assert_allclose

ROWS = 60
ESTIMATORS = [KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival]


def cohorts(estimator, genes):
    """Training rows, their outcomes, new rows, and those rows as another platform would give them."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=2 * ROWS)
    values = rng.uniform(4, 12, genes) + rng.normal(size=(2 * ROWS, genes))
    values[:, :20] += hidden[:, None]
    table, hidden = pd.DataFrame(values).add_prefix("g"), hidden[:ROWS]
    outcomes = {
        KnowsTFMClassifier: (hidden > 0).astype(int),
        KnowsTFMRegressor: hidden + rng.normal(size=ROWS),
        KnowsTFMSurvival: pd.DataFrame({"time": rng.exponential(np.exp(-hidden)), "event": rng.random(ROWS) < 0.7}),
    }
    foreign = (0.7 * table[ROWS:] + rng.normal(size=genes)).iloc[:, : genes * 9 // 10]
    return table[:ROWS], outcomes[estimator], table[ROWS:], foreign


def predictions(model, rows):
    return model.predict_proba(rows) if isinstance(model, KnowsTFMClassifier) else model.predict(rows)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("genes", [800, 3000])  # in float64, and in float32
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_answer_is_the_cpus(estimator, genes, gpu):
    X, y, new, foreign = cohorts(estimator, genes)
    knowledge = {"graph": nx.path_graph(X.columns), "evidence": pd.Series(3.0, X.columns[:10])}

    def answers(device):
        model = estimator(device=device).fit(X, y)
        aged = estimator(device=device, covariates=["age"]).fit(X.assign(age=np.arange(ROWS) % 7), y)
        return {
            "rows": predictions(model, new),
            "another platform": predictions(model, foreign),
            "another cohort": predictions(model.for_cohort(foreign), foreign),
            "importances": model.feature_importances_,
            "explanation": model.explain(new[:3]),
            "signature": model.signature(5).predict(new),
            "knowledge": predictions(estimator(device=device, **knowledge).fit(X, y), new),
            "covariates": predictions(aged, new.assign(age=3)),
            "batches": predictions(estimator(device=device).fit(X, y, batches=np.arange(ROWS) % 2), new),
            "relabelled": predict_relabelled(estimator(device=device, allow_shift=True), X, [y, y], new),
        }

    expected = answers("cpu")
    for name, answer in answers(str(gpu)).items():
        assert_allclose(answer, expected[name], atol=1e-4, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("adaptation", ["none", "lora"])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_fitted_on_a_gpu_opens_on_a_machine_without_one(estimator, adaptation, gpu, tmp_path):
    X, y, new, _ = cohorts(estimator, 100)
    model = estimator(device=str(gpu), adaptation=adaptation, max_steps=3).fit(X, y)
    model.save("model.safetensors")
    assert_allclose(predictions(pickle.loads(pickle.dumps(model)), new), predictions(model, new), atol=1e-6)
    new.to_pickle("new.pickle")
    program = (
        "import numpy, pandas, knowstfm; model = knowstfm.load_model('model.safetensors');"
        "numpy.save('out.npy', getattr(model, 'predict_proba', model.predict)(pandas.read_pickle('new.pickle')))"
    )
    subprocess.run([sys.executable, "-c", program], env=environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    assert_allclose(np.load("out.npy"), predictions(model, new), atol=1e-5)
