"""What a fit does with the columns that it is told about, on simulated data."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, load_model
from knowstfm.features.normalisation import Measurement
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

CLINICAL = ["age", "stage", "site"]


@pytest.fixture
def cohort(simulate):
    genes, y = simulate(36, genes=60, markers=20)
    age = np.random.default_rng(0).integers(30, 80, 36).astype(float)
    age[3] = np.nan
    sites = [f"hospital {row // 3}" for row in range(36)]
    return genes.assign(age=age, stage=["I", "II", np.nan] * 12, site=sites), y


@pytest.fixture
def earlier():
    """Of genes that the cohort would not select."""
    return pd.DataFrame({0: [1.0, -2.0], 1: [-1.0, 2.0]}, ["g40", "g50"])


def test_covariates_and_evidence_survive_selection(cohort, earlier):
    model = KnowsTFMClassifier(evidence=earlier, covariates=CLINICAL, selection=5).fit(*cohort)
    assert list(model.selected_features_[3:]) == ["g40", "g50", *CLINICAL]


def test_covariates_alone_make_a_model(cohort):
    X, y = cohort
    assert list(KnowsTFMClassifier(covariates="age").fit(X[["age"]], y).selected_features_) == ["age"]


def test_a_covariate_is_no_gene_whatever_its_name(cohort, earlier):
    X, y = cohort
    graph = nx.Graph([("g0", "g1"), ("g1", "g2"), ("g2", "g3")])
    model = KnowsTFMClassifier(graph=graph, evidence=earlier, covariates=["g1", "g40", *CLINICAL]).fit(X, y)
    assert_array_equal(model.feature_graph_.nonzero(), [[2, 3], [3, 2]])
    assert_array_equal(np.flatnonzero(model._predictor.task.evidence[0, 0]), [50])
    assert_array_equal(np.flatnonzero(model._predictor.task.covariates[0]), [1, 40, 60, 61, 62])


def test_a_covariate_is_not_normalised_with_raw_counts():
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(rng.uniform(50, 500, 30), (20, 30))).add_prefix("g")
    logs, age = np.log2(counts.div(counts.sum(axis=1), axis=0) * 1e6 + 1), np.arange(40, 60)
    model = KnowsTFMRegressor(covariates=["age"]).fit(logs.assign(age=age), 2 * age, Measurement("genes", "counts"))
    assert_allclose(model.predict(counts.assign(age=age)), model.predict(logs.assign(age=age)), rtol=1e-6)


@pytest.mark.parametrize(("given", "message"), [(["Age"], "'Age', which X lacks"), (pd.DataFrame([[1]]), "names of")])
def test_covariates_must_name_columns(cohort, given, message):
    with pytest.raises(ValueError, match=message):
        KnowsTFMClassifier(covariates=given).fit(*cohort)


def test_training_data_are_the_kept_columns_as_given(cohort):
    X, y = cohort
    names = np.array(["mild", "severe"])[y]
    model = KnowsTFMClassifier(covariates=CLINICAL, selection=4).fit(X, names)
    rows, labels = model.training_data()
    assert_frame_equal(rows, X[model.selected_features_].reset_index(drop=True))
    assert_array_equal(labels, names)


def test_a_saved_model_needs_no_evidence_file(cohort, tmp_path):
    (X, y), path = cohort, tmp_path / "earlier.rnk"
    path.write_text("".join(f"g{gene}\t{20.5 - gene}\n" for gene in range(40)))
    model = KnowsTFMClassifier(evidence=[path], covariates=pd.Index(CLINICAL)).fit(X, y)
    model.save(tmp_path / "model")
    path.unlink()
    loaded = load_model(tmp_path / "model")
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded._predictor.task.evidence, model._predictor.task.evidence)
    assert loaded.evidence_notes_ == model.evidence_notes_ != []
    assert loaded.covariates == CLINICAL
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()


def test_evidence_that_cannot_be_used_is_refused(cohort, earlier, nano):
    with pytest.raises(ValueError, match="not pretrained to read evidence"):
        KnowsTFMClassifier(nano, evidence=earlier).fit(*cohort)
    with pytest.raises(ValueError, match="protein"):
        KnowsTFMClassifier(evidence=earlier.set_axis(["protein1", "protein2"])).fit(*cohort)


def test_tuning_sees_the_evidence_and_the_covariates(cohort, earlier):
    tasks, model = [], KnowsTFMClassifier(covariates=CLINICAL).fit(*cohort).model_
    model.register_forward_pre_hook(lambda _, given: tasks.append(given[0]))
    KnowsTFMClassifier(model, adaptation="full", max_steps=1, evidence=earlier, covariates=CLINICAL).fit(*cohort)
    assert {(task.evidence.shape, int(task.covariates.sum())) for task in tasks} == {((1, 4, 63), 3)}
