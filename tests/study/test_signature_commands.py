"""Signatures and reasons through the commands, and a study's accuracy against size. All data are simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from knowstfm import load_model
from knowstfm.cli import main
from knowstfm.cohort.cohort import Cohort
from knowstfm.features.normalisation import Measurement
from knowstfm.study.design import MODEL, Design
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.scoring import Scoring
from knowstfm.study.signature import study_signature
from numpy.testing import assert_allclose
from scipy.special import expit

SHEET = ["--samples", "sheet.csv", "--hgnc", "none"]
FIT = ["fit", "counts.csv", *SHEET, "--label", "response", "--signature", "4"]


@pytest.fixture
def counts():
    """Of 30 new samples. `model` and `model.signature` are fitted on 40 others."""
    rng, ill = np.random.default_rng(0), np.arange(70) % 2
    logs = rng.uniform(5, 10, 300) + rng.normal(0, 0.5, (70, 300)) + rng.normal(0, 0.5, (70, 1))
    logs[:, :6] += 1.5 * ill[:, None]
    table = pd.DataFrame(rng.poisson(2**logs), pd.Index([f"p{n}" for n in range(70)], name="sample")).add_prefix("SIM")
    table[:40].to_csv("counts.csv")
    pd.DataFrame({"response": np.array(["no", "yes"])[ill]}, table.index).to_csv("sheet.csv")
    assert main(FIT) == 0
    return table[40:]


def predict(table, *options, model="model.signature"):
    table.to_csv("new.csv")
    failed = main(["predict", model, "new.csv", "--hgnc", "none", *options])
    return None if failed else pd.read_csv("predictions.tsv", sep="\t", index_col="sample")


def test_counts_need_all_genes_but_normalised_values_only_the_signatures(counts, capsys):
    genes, whole = load_model("model.signature").selected_features_, predict(counts)
    assert (whole["prediction"] == ["no", "yes"] * 15).mean() > 0.9
    per_million = 1e6 * counts.div(counts.sum(axis=1), axis=0)[genes]
    pd.testing.assert_frame_equal(predict(np.log2(per_million + 1).T), whole, atol=1e-4)
    pd.testing.assert_frame_equal(predict(per_million[:1], "--scale", "linear"), whole[:1], atol=1e-4)
    pd.testing.assert_frame_equal(predict(counts.assign(EXTRA1=10**6).drop(columns="SIM99")), whole, atol=0.05)
    capsys.readouterr()
    assert predict(counts[genes]) is None
    assert "normalised by the reads of all genes" in capsys.readouterr().err
    assert predict(np.log10(per_million + 1)) is None
    assert "another scale or platform" in capsys.readouterr().err
    assert (predict(np.log10(per_million + 1), "--align")["prediction"] == whole["prediction"]).mean() > 0.9
    assert predict(counts.drop(columns=genes[0])) is None
    assert "--max-missing 0.25" in capsys.readouterr().err
    assert (
        predict(counts.drop(columns=genes[0]), "--max-missing", "0.25")["prediction"] == ["no", "yes"] * 15
    ).mean() > 0.8


def test_a_signature_is_validated_on_its_genes_alone_without_its_training_samples(counts, capsys):
    both = pd.concat([pd.read_csv("counts.csv", index_col=0)[:3], counts])
    logs = np.log2(1e6 * both.div(both.sum(axis=1), axis=0) + 1)
    logs[load_model("model.signature").selected_features_].to_csv("new.csv")
    assert main(["validate", "model.signature", "new.csv", *SHEET]) == 0
    assert "Yes, with" in capsys.readouterr().out
    assert list(pd.read_csv("validation/predictions.tsv", sep="\t")["sample"]) == list(counts.index)
    assert "linear signature" in Path("validation/report.html").read_text()


def test_a_spreadsheet_that_was_filled_in_is_never_replaced(counts, capsys):
    assert main(FIT) == 0
    book = openpyxl.load_workbook("model.signature.xlsx")
    book.active["A20"] = "patient 1"
    book.save("model.signature.xlsx")
    assert main(FIT) == 1
    assert "model.signature.xlsx exists" in capsys.readouterr().err
    assert openpyxl.load_workbook("model.signature.xlsx").active["A20"].value == "patient 1"


@pytest.mark.parametrize("model", ["model", "model.signature"])
def test_reasons_add_up_and_an_odd_sample_is_flagged_in_a_last_column(counts, capsys, model):
    plain = predict(counts, model=model)
    counts.iloc[3, ::2] *= 200
    flagged = predict(counts, "--explain", "--reasons", "2", "--no-align", model=model)
    assert list(flagged) == [*plain.columns[:3], "unlike_training"]
    assert flagged["unlike_training"].eq("yes").loc[lambda flags: flags].index.tolist() == ["p43"]
    assert "'p43'" in capsys.readouterr().out
    reasons = pd.read_csv("predictions.reasons.tsv", sep="\t")
    assert list(reasons["feature"][[0, 3]]) == ["(baseline)", "(all other features)"]
    sums = reasons.groupby("sample", sort=False)["contribution"].sum()
    assert_allclose(expit(sums), flagged.iloc[:, 1:3].max(axis=1), atol=1e-4)
    assert predict(counts, "--explain", model=model) is not None
    Path("predictions.reasons.tsv").write_text("my notes\n")
    assert predict(counts, "--explain", model=model) is None


@pytest.mark.parametrize("endpoint", ["classes", "continuous", "survival"])
def test_accuracy_grows_with_size_but_not_on_noise(endpoint):
    """Genes that were chosen outside the folds would score far above chance on noise."""
    rng, ids = np.random.default_rng(0), [f"p{n}" for n in range(90)]
    level, noise = rng.normal(size=90), pd.DataFrame(rng.normal(size=(90, 400)), ids).add_prefix("SIM")
    cohort = Cohort(noise, ["ab"[int(high)] for high in level > 0], ids, "y", None, Measurement("genes", "log"), [])
    if endpoint != "classes":
        numbers = level if endpoint == "continuous" else np.column_stack([np.exp(-level), np.arange(90) % 5 > 0])
        cohort = replace(cohort, labels=[], endpoint=endpoint, numbers=numbers.tolist())
        cohort = replace(cohort, event_name="event" if endpoint == "survival" else None)
    whole = np.full((1, 90, 2), 0.5) if endpoint == "classes" else np.zeros((1, 90))
    outcomes = Outcomes(np.arange(90)[None] % 3, {MODEL: whole}, whole, np.empty(0), np.empty(0))

    def study(features):
        own = replace(cohort, features=features)
        return study_signature(own, Scoring.of(own), outcomes, Design("default", "auto", 3, 0), 7, Path())

    null, real = study(noise), study(noise + np.outer(level, np.arange(400) < 20))
    assert max(score.value for score in null.scores.values()) < null.scoring.chance + 0.15
    assert (null.answer.tone, real.answer.tone) == ("no", "yes")
    assert real.scores[20].value > real.scores[1].value + 0.05
    assert real.plot().figure.axes[0].get_xticks().tolist() == [1, 2, 3, 5, 7, 10, 20, 50, 100]
    assert load_model("signature.model").formula == real.signature.formula
    assert pd.read_csv("signature_sizes.tsv", sep="\t")["size"].tolist() == list(real.scores)
