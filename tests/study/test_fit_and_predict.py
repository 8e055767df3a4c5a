"""A model fitted on one cohort and applied to another."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, load_model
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


def test_missing_genes_are_named_and_refused_past_the_limit(genes, capsys):
    assert predict(genes.iloc[:, 2:]) is not None
    assert set(re.findall(r"SIM\d+", capsys.readouterr().out)) == set(genes.columns[:2])
    earlier = Path("predictions.tsv").read_bytes()
    assert predict(genes.iloc[:, 30:], "--max-missing", "0.2") is None
    assert "30 of the 60 features that the model uses are missing" in capsys.readouterr().err
    assert Path("predictions.tsv").read_bytes() == earlier


def test_a_profile_is_predicted_without_half_of_its_genes(counts):
    counts, labels = counts
    fit_counts(counts[:40], labels[:40])
    assert (predict(counts.iloc[40:, ::2])["prediction"] == labels[40:]).mean() > 0.8


@pytest.mark.parametrize(
    "rescale",
    [lambda x: x * np.log(2), lambda x: x * np.log10(2), lambda x: (x - x.mean()) / x.std(), lambda x: x + 3],
    ids=["ln", "log10", "z scores", "offset"],
)
def test_another_scale_is_adapted_to_unless_that_is_forbidden(genes, capsys, rescale):
    plain = predict(genes)
    assert "each was predicted by itself" in capsys.readouterr().out
    pd.testing.assert_series_equal(predict(rescale(genes))["prediction"], plain["prediction"])
    assert "This cohort differs" in capsys.readouterr().out
    alone, among_others = (predict(rescale(genes)[:count], "--no-align") for count in (1, 40))
    pd.testing.assert_frame_equal(alone, among_others[:1], atol=1e-5)


def test_one_class_or_one_sample_is_no_shift_and_prints_no_warning(panel, genes, capsys):
    for rows in (genes[panel["label"] == "class-1"], genes[:1]):
        assert list(predict(rows)["prediction"]) == list(panel["label"][rows.index])
    assert not capsys.readouterr().err


def test_a_sample_that_lacks_most_genes_is_refused_by_name(genes, capsys):
    genes.iloc[3, 10:] = np.nan
    assert predict(genes) is None
    assert f"lack over 50% of the model's features: {genes.index[3]!r}" in capsys.readouterr().err


@pytest.fixture
def sheet(panel):
    """Simulated outcomes that follow the panel's classes. Its `sim0001` is not the gene of that name."""
    rng, is_ill = np.random.default_rng(0), panel["label"] == "class-1"
    columns = {
        "size": (20 + 10 * is_ill + rng.normal(0, 4, 40)).round(1),
        "months": (rng.weibull(2, 40) * np.where(is_ill, 15, 40)).round(1),
        "OS_STATUS": np.where(rng.random(40) < 0.8, "1:DECEASED", "0:LIVING"),
        panel.columns.drop("label")[0].lower(): rng.choice(["low", "high", ""], 40),
        "site": np.repeat(["Oslo", "Rome"], 20),
    }
    sheet = pd.DataFrame(columns, panel.index).assign(response=panel["label"])
    sheet.to_csv("sheet.csv")
    return sheet


def fit(*options):
    assert main(["fit", "matrix.tsv", "--samples", "sheet.csv", "--hgnc", "none", *options]) == 0
    return load_model("model")


def test_a_number_is_predicted_with_its_interval(panel, sheet, capsys):
    model, genes = fit("--label", "size"), panel.drop(columns="label")
    assert list(predict(genes)) == ["prediction", "low_90", "high_90"]
    expected = np.column_stack([model.predict(genes), model.predict_interval(genes, 0.5)])
    np.testing.assert_allclose(predict(genes, "--coverage", "0.5")[["prediction", "low_50", "high_50"]], expected, 1e-4)
    assert predict(genes, "--horizon", "12") is None
    assert "--horizon is not for a model of a number" in capsys.readouterr().err


def test_survival_is_predicted_from_genes_and_a_covariate(panel, sheet, capsys):
    genes, marker = panel.drop(columns="label"), sheet.columns[3]
    model = fit("--time", "months", "--event", "os status", "--covariates", marker)
    assert model.label_names_ == ("OS_STATUS", "months")
    rows = genes.join(sheet[marker].replace("", None))
    table = predict(genes, "--samples", "sheet.csv", "--horizon", "24", "12")
    assert list(table) == ["risk", "survival_at_12", "survival_at_24"]
    expected = np.column_stack([model.predict(rows), model.predict_survival(rows, [12, 24])])
    np.testing.assert_allclose(table, expected, atol=1e-4)
    assert predict(genes, "--samples", "sheet.csv").shape == (40, 4)
    assert predict(genes, "--samples", "sheet.csv", "--horizon", "730") is None
    assert "past the training samples' follow-up" in capsys.readouterr().err


def test_controls_are_named_by_id_or_by_a_column_and_no_other_label_is_read(panel, sheet, capsys):
    fit("--label", "response")
    new, controls = panel.drop(columns="label") + 2, sheet.groupby("response").head(2).index
    sheet.assign(role=np.where(sheet.index.isin(controls), "Control", "test")).to_csv("roles.csv")
    sheet.loc[controls, ["response"]].to_csv("controls.csv")
    by_id = predict(new, "--samples", "roles.csv", "--controls", *controls)
    assert list(by_id.index[by_id["is_control"] == "yes"]) == list(controls)
    pd.testing.assert_frame_equal(predict(new, "--samples", "roles.csv", "--controls", "role"), by_id)
    pd.testing.assert_frame_equal(predict(new, "--samples", "controls.csv", "--controls", "response"), by_id)
    assert predict(new, "--samples", "roles.csv", "--controls", "site") is None
    assert "Write 'yes' or 'control'" in capsys.readouterr().err


def test_each_batch_of_a_new_cohort_is_adapted_to_by_itself(panel, sheet):
    fit("--label", "response", "--batch", "site")
    new, in_rome = panel.drop(columns="label"), sheet["site"] == "Rome"
    new.loc[in_rome] += np.random.default_rng(0).normal(0, 2, 60)
    pooled = predict(new, "--samples", "sheet.csv", "--batch", "site", "--align")
    pd.testing.assert_frame_equal(pooled[in_rome], predict(new[in_rome], "--align"), atol=1e-6)


def fit_counts(counts, labels):
    counts.T.to_csv("counts.csv")
    labels.to_csv("labels.csv")
    assert main(["fit", "counts.csv", "--samples", "labels.csv", "--label", "label", "--hgnc", "none"]) == 0


@pytest.fixture
def counts():
    """Simulated counts of 400 genes. The first 100 hold a twentieth of the reads, and ten of them differ by class."""
    rng, labels = (
        np.random.default_rng(0),
        pd.Series(["no", "yes"] * 30, name="label").add_prefix("S").rename_axis("id"),
    )
    logs = rng.normal(9, 1, 400) - 3 * (np.arange(400) < 100) + rng.normal(0, 0.4, (60, 400))
    logs[1::2, :10] += 1
    return pd.DataFrame(rng.poisson(2**logs), labels.index).add_prefix("SIM"), labels


def test_counts_are_normalised_over_the_genes_that_both_cohorts_have(counts):
    counts, labels = counts
    few = counts.iloc[:, :100]
    fit_counts(few[:40], labels[:40])
    expected = predict(few[40:])
    assert (expected["prediction"] == labels[40:]).mean() > 0.9
    pd.testing.assert_frame_equal(predict(counts[40:]), expected, atol=1e-6)
    fit_counts(counts[:40], labels[:40])
    pd.testing.assert_frame_equal(predict(few[40:], "--max-missing", "0.9"), expected, atol=1e-6)


def test_a_loaded_model_normalises_raw_counts_as_predict_does(counts):
    counts, labels = counts
    fit_counts(counts[:40], labels[:40])
    expected, model, new = predict(counts[40:]).iloc[:, 1:], KnowsTFMClassifier.load("model"), counts[40:]
    shares = new.div(new.sum(axis=1), axis=0)
    for given in (new, 3 * new, shares, np.log2(shares * 1e6 + 1)):
        np.testing.assert_allclose(model.predict_proba(given), expected, atol=1e-6)


def test_a_column_of_the_sheet_is_kept_as_it_is_and_asked_for_again(counts, capsys):
    counts, labels = counts
    ages = np.where(labels == "yes", 70, 40) + np.arange(60) % 12
    counts.iloc[:, 20:50].T.to_csv("counts.csv")
    labels.to_frame().assign(age=ages).to_csv("sheet.csv")
    command = ["fit", "counts.csv", "--samples", "sheet.csv", "--label", "label", "--hgnc", "none", "--keep"]
    assert main([*command, "nosuchcolumn"]) == 1
    assert "--keep 'nosuchcolumn' is not a column" in capsys.readouterr().err
    assert main([*command, "age"]) == 0
    model = KnowsTFMClassifier.load("model")
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "age"
    assert predict(counts) is None
    assert re.search("'age'.*--samples", capsys.readouterr().err)
    assert list(predict(counts, "--samples", "sheet.csv")["prediction"]) == list(labels)
    assert list(model.predict(counts.iloc[:, 20:50].assign(age=ages))) == list(labels)


def test_genotypes_stay_apart_in_a_new_cohort_that_has_only_some(capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"genotype": ["AA", "Aa", "aa"] * 20, "age": rng.integers(30, 80, 60)}).rename_axis("id")
    table.assign(ill=["no", "no", "yes"] * 20).to_csv("table.csv")
    assert main(["fit", "table.csv", "--label", "ill"]) == 0
    assert set(predict(table[::3])["prediction"]) == {"no"}
    assert set(predict(table[2::3])["prediction"]) == {"yes"}
    assert predict(table.assign(genotype=[0, 1, 2] * 20)) is None
    assert "categories that training did not: 'genotype'" in capsys.readouterr().err


def test_only_a_commands_own_product_is_replaced(panel, genes, capsys):
    assert predict(genes) is not None and predict(genes) is not None and main(FIT) == 0
    panel.to_excel("clinical.xlsx")
    pd.read_csv("predictions.tsv", sep="\t").assign(checked="by the lab").to_csv("annotated.tsv", sep="\t", index=False)
    for name in ("clinical.xlsx", "annotated.tsv"):
        before = Path(name).read_bytes()
        assert predict(genes, "--out", name) is None
        assert main([*FIT, "--out", name]) == 1
        assert capsys.readouterr().err.count(f"--out {name} exists") == 2
        assert Path(name).read_bytes() == before
    assert predict(genes, "--out", "new.xlsx") is None
    assert not Path("new.xlsx").exists()


@pytest.mark.parametrize("title", ["full_name", "who"])
def test_peoples_names_are_neither_features_nor_stored(title):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"weight": rng.normal(70, 9, 40), title: [f"Firstname Surname{n // 2}" for n in range(40)]})
    labels = np.array(["no", "yes"] * 20)
    table.assign(ill=labels).to_csv("table.csv", index=False)
    assert main(["fit", "table.csv", "--label", "ill"]) == 0
    with pytest.warns(UserWarning, match=title):
        KnowsTFMClassifier().fit(table, labels).save("from python")
    for path in ("model", "from python"):
        assert list(KnowsTFMClassifier.load(path).selected_features_) == ["weight"]
        assert b"surname" not in Path(path).read_bytes().lower()


def test_other_files_are_neither_loaded_nor_overwritten(genes, capsys, monkeypatch):
    assert main(["predict", "matrix.tsv", "model"]) == 1
    assert "matrix.tsv is not a whole model" in capsys.readouterr().err
    assert main(["predict", "model", "matrix.tsv", "--out", "model"]) == 1
    assert "one of the inputs" in capsys.readouterr().err
    monkeypatch.setattr("knowstfm.estimator.storage.FORMAT_VERSION", 0)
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
    link_columns = linking.link_columns
    monkeypatch.setattr(linking, "link_columns", lambda *given: sheets.append(given[0]) or link_columns(*given))
    monkeypatch.setattr(linking, "find_edges", lambda items, settings: [Edge("Q1", "Q2", "direct", ("P1",))])
    assert main(["fit", "table.csv", "--label", "died", "--graph", "wikidata", "--descriptions", "columns.csv"]) == 0
    assert sheets[0].columns == {"stage": "", "sodium": "in serum", "potassium": ""}
    assert KnowsTFMClassifier.load("model").feature_graph_.nnz == 2

    # Here the stages look like numbers, and sodium is in other units.
    new = table[stage != "3a"].rename(columns=str.upper).rename_axis("id")
    assert list(predict(new)["prediction"]) == ["no", "yes"] * 20
    assert predict(new.assign(SODIUM=new["SODIUM"] * 2.3)) is None
    assert "other units than in training: 'sodium'" in capsys.readouterr().err
