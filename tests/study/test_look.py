"""A study's look at its data: components, outliers and enriched pathways. All data here are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm.cohort.cohort import Cohort
from knowstfm.features.normalisation import Measurement
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.sources import load_graph
from knowstfm.study.design import MODEL, Design
from knowstfm.study.enrichment import find_pathways
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.overview import survey
from knowstfm.study.report import write_report
from knowstfm.study.scoring import Scoring
from scipy.stats import fisher_exact
from sklearn.decomposition import PCA

ENDPOINTS = ("classes", "continuous", "survival")
SAMPLES, GENES, SIZE = 40, 300, 15
LEVEL = np.random.default_rng(0).permutation(np.linspace(-2, 2, SAMPLES))
GRAPH = GraphIndex.from_links([], [], {"set": [(f"G{n}", f"<set {n // SIZE}>") for n in range(GENES + SIZE)]})


def genes(seed=0, effect=0, samples=SAMPLES):
    """Each set's genes rise and fall together, and the first set's with the outcome."""
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(samples, GENES // SIZE))
    shared[:, 0] += effect * np.resize(LEVEL, samples)
    values = rng.uniform(4, 12, GENES) + shared.repeat(SIZE, axis=1) + rng.normal(size=(samples, GENES))
    return pd.DataFrame(values).add_prefix("G").rename("S{}".format)


def cohort_of(features, endpoint="classes", kind="genes", **more):
    level = np.resize(LEVEL, len(features))
    outcome = {
        "classes": {"labels": np.where(level > 0, "ill", "well").tolist()},
        "continuous": {"numbers": level.tolist()},
        "survival": {"numbers": np.c_[np.ceil(9 - 3 * level), np.arange(len(level)) % 4 > 0].tolist()},
    }[endpoint]
    fields = {"labels": [], "groups": list(features.index), "label_name": "y", "group_name": None, "notes": []}
    fields["event_name"] = "dead" if endpoint == "survival" else None
    return Cohort(features, measurement=Measurement(kind, "log"), endpoint=endpoint, **fields | outcome | more)


def look(cohort):
    return survey(cohort, Scoring.of(cohort).endpoint)


def outliers(features, **more):
    return {outlier.name: outlier.reason for outlier in look(cohort_of(features, **more)).outliers}


def pathways(cohort):
    return find_pathways(cohort, Scoring.of(cohort), GRAPH, seed=0)


def test_the_components_are_those_of_a_plain_pca():
    features = genes(effect=3)
    overview, plain = look(cohort_of(features)), PCA(2, svd_solver="full").fit(features)
    np.testing.assert_allclose(overview.shares, plain.explained_variance_ratio_, rtol=0.01)
    np.testing.assert_allclose(abs(overview.components[:, 0]), abs(plain.transform(features)[:, 0]), atol=0.01)


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_only_columns_that_follow_the_outcome_or_the_picture_colour_it(endpoint):
    rng, plate = np.random.default_rng(1), np.arange(SAMPLES) % 2
    sheet = {
        "site": np.where(LEVEL > 0, "north", "south"),
        "rin": (7 + LEVEL + rng.normal(0, 0.3, SAMPLES)).round(1),
        "given for cases": np.where(LEVEL > 0, "x", ""),
        "plate": plate,
        "empty": np.full(SAMPLES, ""),
        **{f"noise {n}": rng.integers(3, size=SAMPLES) for n in range(10)},
    }
    sheet = {name: list(map(str, cells)) for name, cells in sheet.items()}
    overview = look(cohort_of(genes().add(3 * plate, axis=0), endpoint, sheet=sheet))
    assert overview.colourings[0].name == "y" and overview.not_drawn == ["plate"]
    assert {each.name for each in overview.colourings[1:]} == {"site", "rin", "given for cases"}


def test_failed_samples_are_named_even_with_a_replicate():
    features, rng = genes(), np.random.default_rng(0)
    features.loc["S3"] = features.loc["S4"] = rng.permutation(features.loc["S3"].to_numpy())
    features.loc["S9", rng.random(GENES) < 0.7] = np.nan
    found = outliers(features)
    assert found.keys() == {"S3", "S4", "S9"} and "lacks" in found["S9"]


@pytest.mark.parametrize("samples", [10, 40, 200])
def test_clean_cohorts_have_no_outliers(samples):
    for seed in range(5):
        features = genes(seed, effect=2, samples=samples)
        features.iloc[: max(4, samples // 10)] += 5  # a small batch or subtype
        assert not outliers(features.mask(np.random.default_rng(seed).random(features.shape) < 0.05))


def test_a_general_table_has_mistyped_values_named_but_not_long_tails():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(60, 9, 300), "crp": rng.lognormal(1, 1.5, 300), "one": 1.0})
    table["sex"] = pd.Series(rng.choice(["F", "M", None], 300), dtype=object)
    assert not outliers(table, kind="general")
    table.loc[7, "age"] = 999
    assert list(outliers(table, kind="general")) == ["7"]
    assert look(cohort_of(table[["age", "one"]], kind="general")).components is None
    assert pathways(cohort_of(table[["sex"]], kind="general")) is None


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_a_planted_pathway_is_found_against_the_measured_genes(endpoint):
    features = genes(effect=3).assign(G299=5.0).mask(np.random.default_rng(0).random((SAMPLES, GENES)) < 0.05)
    found = pathways(cohort_of(features, endpoint))
    best = found.pathways.iloc[0]
    assert (best["pathway"], best["in_top"], found.background, len(found.pathways)) == ("<set 0>", SIZE, 299, 20)
    counts = [[SIZE, 0], [len(found.top) - SIZE, found.background - len(found.top)]]
    assert best["p"] == pytest.approx(fisher_exact(counts, "greater").pvalue)
    assert best["q"] < best["p_permuted"]


def test_genes_that_move_together_fool_the_usual_test_but_not_the_permuted_one():
    tables = [pathways(cohort_of(genes(seed))).pathways for seed in range(12)]
    assert sum(table["q"].min() <= 0.05 for table in tables) >= 9
    assert sum(table["p_permuted"].min() <= 0.05 for table in tables) <= 2


def test_a_pathway_that_follows_the_batch_is_not_enriched():
    features, site = genes(), LEVEL + np.random.default_rng(1).normal(size=SAMPLES) > 0
    features.iloc[site, :SIZE] += 20
    pooled, within = (cohort_of(features, batches=each) for each in (None, list(map(str, site))))
    assert pathways(pooled).pathways["pathway"].iloc[0] == "<set 0>"
    assert pathways(within).pathways.set_index("pathway")["q"]["<set 0>"] > 0.05


def test_pathways_keep_their_names_in_a_saved_graph(panel):
    Path("sets.gmt").write_text("# a comment\nempty\tna\nrepair\tna\tA\tB\nrepair\tna\tB\tC\ncycle\tna\tC\tD\n")
    load_graph("sets.gmt").save("sets.npz")
    names, members = load_graph("sets.npz").members("set", ["D", "A"])
    assert (names, members.toarray().tolist()) == (["repair", "repair", "cycle"], [[0, 0, 1], [1, 0, 0]])
    names, members = load_graph("kg.csv").members("pathway", panel.columns.drop("label")[:1])
    assert names[members.toarray().argmax()] == "simulated pathway 0"


def test_the_page_shows_all_of_it_and_a_second_study_clears_what_no_longer_applies():
    features = genes(effect=3).rename({"S5": "<S5>"})
    features.iloc[5] += 9
    cohort = cohort_of(features, sheet={"<site>": np.where(LEVEL > 0.5, "a", "b").tolist()})
    right, arms = np.eye(2)[cohort.codes][None], [MODEL, "logistic", "forest", "no_graph", "shuffled-1", "shuffled-2"]
    folds, even = np.arange(SAMPLES)[None] % 2, np.ones((2, GENES))
    outcomes = Outcomes(folds, dict.fromkeys(arms, right), right, even / GENES, even > 0)
    design = Design("default", "auto", 2, 0)
    write_report(Path("out"), cohort, outcomes, np.tile([0.5, 1], 20), design, GRAPH, [])
    page = Path("out/report.html").read_text()
    assert "<li>&lt;S5&gt;. Its profile lies" in page and "Coloured by “&lt;site&gt;”" in page
    assert "<td>&lt;set 0&gt;" in page and "10 of the first 20 runs did as well by luck (p = 0.5)" in page
    assert pd.read_csv("out/pathways.tsv", sep="\t")["pathway"][0] == "<set 0>"
    write_report(Path("out"), cohort_of(features), outcomes, np.full(19, 0.5), design, None, [])
    assert not Path("out/pathways.tsv").exists() and not Path("out/figures/pca_2.svg").exists()


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_memberships_are_the_same_without_torch(endpoint):
    cohort = cohort_of(genes(), endpoint)
    expected = cohort.target.memberships(torch.tensor(cohort.values)[None])[0]
    np.testing.assert_allclose(cohort.target.memberships_of(cohort.values), expected, atol=1e-12)
