"""A model fitted on one cohort and applied to another."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier
from knowstfm.cli import main
from knowstfm.data.sheets import Sheet
from knowstfm.graphs.wikidata import linking
from knowstfm.graphs.wikidata.sparql import Edge

FIT = ["fit", "matrix.tsv", "--samples", "clinical.csv", "--label", "response", "--graph", "kg.csv", "--hgnc", "none"]


@pytest.fixture
def genes(panel, capsys):
    assert main(FIT) == 0
    assert "holds the labels and values of its 40 training samples" in capsys.readouterr().out
    return panel.drop(columns="label")


def predict(table, *options):
    table.to_csv("new.csv")
    if main(["predict", "model", "new.csv", "--hgnc", "none", *options]):
        return None
    return pd.read_csv("predictions.tsv", sep="\t", index_col="sample")


def test_genes_are_matched_by_name_in_any_layout(panel, genes, capsys):
    plain = predict(genes)
    assert list(plain) == ["prediction", "probability_class-0", "probability_class-1"]
    assert (plain["prediction"] == panel["label"]).mean() > 0.9
    np.testing.assert_allclose(plain.iloc[:, 1:], KnowsTFMClassifier.load("model").predict_proba(genes), atol=1e-4)
    reordered = genes.iloc[:, ::-1].assign(EXTRA1=5.0).rename(columns=str.lower).T
    pd.testing.assert_frame_equal(predict(reordered), plain, atol=1e-5)
    pd.testing.assert_frame_equal(predict(genes[:1].T), plain[:1], atol=1e-5)
    assert "shift" not in capsys.readouterr().err


def test_too_many_missing_genes_are_refused_and_a_few_are_named(genes, capsys):
    assert predict(genes.iloc[:, 2:]) is not None
    assert set(re.findall(r"SIM\d+", capsys.readouterr().out)) == set(genes.columns[:2])
    earlier = Path("predictions.tsv").read_bytes()
    assert predict(genes.iloc[:, 30:]) is None
    assert "30 of the 60 features that the model uses are missing" in capsys.readouterr().err
    assert Path("predictions.tsv").read_bytes() == earlier


def test_a_shift_is_reported_and_can_be_removed(genes, capsys):
    plain = predict(genes)
    assert "Warning" not in capsys.readouterr().err
    predict(genes * 0.7 - 2)
    assert "Warning: a shift of scale or platform" in capsys.readouterr().err
    pd.testing.assert_frame_equal(predict(genes * 0.7 - 2, "--align"), plain, atol=0.02)
    predict((2**genes).astype(int))
    assert "Training had log values, and these are counts" in capsys.readouterr().err


def test_other_files_are_neither_loaded_nor_overwritten(genes, capsys, monkeypatch):
    assert main(["predict", "matrix.tsv", "model"]) == 1
    assert "matrix.tsv is not a whole model" in capsys.readouterr().err
    assert main(["predict", "model", "matrix.tsv", "--out", "model"]) == 1
    assert "one of the inputs" in capsys.readouterr().err
    monkeypatch.setattr("knowstfm.cohort.model.FORMAT_VERSION", 0)
    assert predict(genes) is None
    assert "Upgrade knowstfm" in capsys.readouterr().err


def test_primekg_is_served_from_the_cache(panel, capsys):
    Path("cache/primekg-2.1").mkdir(parents=True)
    Path("kg.csv").rename("cache/primekg-2.1/kg.csv")
    assert main([*FIT, "--graph", "primekg"]) == 0
    assert "The graph knows 60 of the 60 genes" in capsys.readouterr().out


def test_a_general_table_with_wikidata_links(monkeypatch, capsys):
    rng = np.random.default_rng(0)
    stage = np.array(["1", "2", "3a"] * 20)
    table = pd.DataFrame({"stage": stage, "sodium": rng.normal(140, 3, 60).round(1), "potassium": rng.normal(4, 1, 60)})
    table.assign(died=np.where(stage == "1", "no", "yes")).to_csv("table.csv", index=False)
    Path("columns.csv").write_text("Column;Description\nSodium;in serum\n")
    Path("table.csv.qids.yaml").write_text("columns:\n  sodium: Q1\n  potassium: Q2\n  stage: null\n")
    sheets: list[Sheet] = []
    stored_qids = linking.stored_qids
    monkeypatch.setattr(linking, "stored_qids", lambda *given: sheets.append(given[1]) or stored_qids(*given))
    monkeypatch.setattr(linking, "find_edges", lambda items, settings: [Edge("Q1", "Q2", "direct", ("P1",))])
    assert main(["fit", "table.csv", "--label", "died", "--graph", "wikidata", "--descriptions", "columns.csv"]) == 0
    assert sheets[0].columns == {"stage": "", "sodium": "in serum", "potassium": ""}
    assert KnowsTFMClassifier.load("model").feature_graph_.nnz == 2

    # Here the stages look like numbers, and sodium is in other units.
    new = table[stage != "3a"].rename(columns=str.upper).rename_axis("id")
    assert list(predict(new)["prediction"]) == ["no", "yes"] * 20
    predict(new.assign(SODIUM=new["SODIUM"] * 2.3))
    assert "shift of scale in 'sodium'" in capsys.readouterr().err
