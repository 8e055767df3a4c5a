"""A saved model scored on an independent cohort. All data here are simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival
from knowstfm.cli import main
from knowstfm.cohort.known import in_model_spelling
from knowstfm.cohort.options import CohortOptions, PredictOptions, pick
from knowstfm.features.normalisation import Measurement
from knowstfm.study.validation.overlap import seen_in_training
from knowstfm.study.validation.questions import answer_questions
from knowstfm.study.validation.scores import validate_files
from sklearn.metrics import balanced_accuracy_score, r2_score
from sksurv.metrics import concordance_index_censored

LEVELS = np.random.default_rng(0).normal(9, 2, 60)
COLUMNS = {"classes": ["tissue"], "continuous": ["size"], "survival": ["os_months", "dead"]}


def simulate(seed, samples=40, offset=0.0):
    """Genes, and a sheet whose three outcomes follow the first 15 of them."""
    rng = np.random.default_rng(seed)
    ids, is_tumour = pd.Index([f"C{seed}-{n}" for n in range(samples)], name="sample"), np.arange(samples) % 2
    drive = 2 * is_tumour - 1 + rng.normal(0, 0.4, samples)
    values = LEVELS + offset * rng.normal(1, 0.5, 60) + rng.normal(size=(samples, 60))
    values[:, :15] += drive[:, None] * np.resize([1, -1], 15)
    sheet = {
        "tissue": np.where(is_tumour, "tumour", "normal"),
        "size": (20 + 5 * drive + rng.normal(size=samples)).round(2),
        "os_months": (20 * rng.weibull(2, samples) * np.exp(-drive)).round(2),
        "dead": np.where(rng.random(samples) < 0.8, "yes", "no"),
    }
    return pd.DataFrame(values.round(3), ids).add_prefix("SIM"), pd.DataFrame(sheet, ids)


GENES, SHEET = simulate(1)
NEW_GENES, NEW_SHEET = simulate(2, offset=2)


@pytest.fixture(scope="module")
def models():
    survival = pd.DataFrame({"dead": SHEET["dead"] == "yes", "os_months": SHEET["os_months"]})
    return {
        "classes": KnowsTFMClassifier(class_weight="balanced").fit(GENES, SHEET["tissue"], Measurement("genes", "log")),
        "continuous": KnowsTFMRegressor().fit(GENES, SHEET["size"], Measurement("genes", "log")),
        "survival": KnowsTFMSurvival().fit(GENES, survival, Measurement("genes", "log")),
    }


def validate(model, genes=NEW_GENES, sheet=NEW_SHEET, **options):
    genes.T.to_csv("new.csv")
    sheet.to_csv("sheet.csv")
    given = {"data": "new.csv", "samples": "sheet.csv", "hgnc": "none", **options}
    return validate_files(model, CohortOptions.from_flat(given), pick(PredictOptions, given), [])


def run(model, *options, sheet=NEW_SHEET):
    model.save("model")
    NEW_GENES.T.to_csv("new.csv")
    sheet.to_csv("sheet.csv")
    return main(["validate", "model", "new.csv", "--samples", "sheet.csv", "--hgnc", "none", *options])


@pytest.mark.parametrize(
    ("kind", "figures", "score"),
    [
        ("classes", {"roc", "calibration", "confusion"}, lambda t: balanced_accuracy_score(t.label, t.prediction)),
        ("continuous", {"predicted"}, lambda t: r2_score(t.label, t.prediction)),
        (
            "survival",
            {"kaplan_meier", "calibration"},
            lambda t: concordance_index_censored(t.event == 1, t.time, t.risk)[0],
        ),
    ],
)
def test_the_report_of_each_endpoint_agrees_with_its_own_table(models, kind, figures, score):
    assert run(models[kind]) == 0
    predictions, scores = (pd.read_csv(f"validation/{name}.tsv", sep="\t") for name in ("predictions", "scores"))
    assert list(predictions["sample"]) == list(NEW_SHEET.index)
    value, low, high = scores.iloc[0, 1:4]
    assert low < value == pytest.approx(score(predictions), abs=1e-6) and value <= high
    assert (scores.iloc[:, 1] > 0.6).all(), "the baselines must survive the other platform too"
    assert figures < {path.stem for path in Path("validation/figures").iterdir()}
    assert "in this cohort? Yes, with" in Path("validation/verdict.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", COLUMNS)
def test_scored_outcomes_reach_no_model_and_controls_are_not_scored(models, kind, monkeypatch):
    predictions, controls = [], list(NEW_SHEET.index[:4])
    monkeypatch.setattr("knowstfm.study.validation.scores.compare", lambda _, arms, groups: predictions.append(arms))
    permuted = NEW_SHEET.copy()
    permuted.iloc[4:] = NEW_SHEET.iloc[4:].sample(frac=1, random_state=0).to_numpy()
    horizon = {"horizon": [20]} if kind == "survival" else {}
    real, shuffled = (
        validate(models[kind], sheet=each, controls=controls, **horizon) for each in (NEW_SHEET, permuted)
    )
    assert (list(real.ids), real.controls) == (list(NEW_SHEET.index[4:]), controls)
    assert (real.endpoint.values != shuffled.endpoint.values).any()
    np.testing.assert_array_equal(real.forecasts, shuffled.forecasts)
    np.testing.assert_equal(*predictions)


def test_a_label_among_the_genes_is_not_normalised_with_them(models):
    forecasts = []
    for sizes in (NEW_SHEET["size"], 100 * NEW_SHEET["size"].to_numpy()[::-1]):
        (2**NEW_GENES).round().assign(MM=sizes).to_csv("table.csv")
        given = {"data": "table.csv", "label": "MM", "hgnc": "none"}
        forecasts += [
            validate_files(models["continuous"], CohortOptions.from_flat(given), PredictOptions(), []).forecasts
        ]
    np.testing.assert_array_equal(*forecasts)


def test_training_samples_are_named_and_not_scored(models):
    fresh, sheet = simulate(3)
    again = {name: f"renamed {number}" for number, name in enumerate(GENES.index[:6])}
    genes, sheet = (pd.concat([new, old[:6].rename(again)]) for new, old in [(fresh, GENES), (sheet, SHEET)])
    validation = validate(models["classes"], (2**genes).round(1), sheet)
    assert (validation.seen, list(validation.ids)) == (list(again.values()), list(fresh.index))
    assert "Yes, 6, which were left out." in [answer.headline for answer in answer_questions(validation)]
    with pytest.raises(ValueError, match="because 40 were in training"):
        validate(models["classes"], GENES, SHEET)


@pytest.mark.parametrize(
    "rescale",
    [
        lambda x: x,
        lambda x: (x * np.log10(2)).round(2),
        lambda x: 2**x,
        lambda x: x.rank(axis=1),
        lambda x: (x - x.mean()) / x.std(),
        lambda x: x.add(np.arange(len(x)), axis=0) + np.random.default_rng(0).normal(0, 0.2, x.shape),
    ],
    ids=["as it is", "log10", "linear", "ranks", "z scores", "depth and noise"],
)
def test_copies_are_found_however_they_were_rescaled(rescale):
    mixed = rescale(pd.concat([GENES[:10], simulate(3)[0]]))
    assert list(np.flatnonzero(seen_in_training(GENES, mixed, np.zeros(50)))) == list(range(10))


def test_copies_are_found_in_a_pooled_cohort_that_was_standardised_as_one():
    rng = np.random.default_rng(0)
    training, other_lab = pd.DataFrame(rng.normal(size=(40, 300))), pd.DataFrame(rng.normal(size=(40, 300)))
    pooled = pd.concat([training[:12], other_lab + rng.normal(0, 4, 300)])
    seen = seen_in_training(training, (pooled - pooled.mean()) / pooled.std(), np.zeros(52))
    assert list(np.flatnonzero(seen)) == list(range(12))


def test_few_columns_show_copies_only_where_chance_would_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.integers(40, 70, 200), "sex": rng.choice(["f", "m"], 200)})
    assert seen_in_training(table[:100], table[100:], np.zeros(100)) is None
    table = table.assign(**{name: rng.normal(100, 20, 200).round(1) for name in ("sodium", "urea", "weight")})
    assert list(np.flatnonzero(seen_in_training(table[:100], table[97:], np.zeros(103)))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("classes", "labels", "renames"),
    [
        (["normal", "tumour"], ["Normal", "TUMOR"], []),
        (["no_TB", "TB"], ["No TB", "tb"], []),
        (["negative", "positive"], ["ER-", "ER+"], []),
        (["False", "True"], ["0", "1"], []),
        (["0.0", "1.0", "-1.0"], ["0", "1", "-1"], []),
        (["<3", ">=3"], ["low", "high"], ["LOW=<3", "high=>=3"]),
        (["0", "1"], ["1", "2"], ["1=0", "2=1"]),
    ],
)
def test_classes_that_are_spelt_otherwise(classes, labels, renames):
    assert list(in_model_spelling(np.array(labels, object), classes, renames, False, [])[0]) == classes


@pytest.mark.parametrize(
    ("classes", "labels"), [(["normal", "tumour"], ["normal", "cancer"]), (["0", "1"], ["1", "2"])]
)
def test_classes_that_cannot_be_paired_stop_and_name_the_option(classes, labels):
    with pytest.raises(ValueError, match=f"has '{labels[1]}'.*--class-names"):
        in_model_spelling(np.array(labels, object), classes, [], False, [])


def test_a_new_class_is_named_and_one_class_alone_earns_no_yes(models):
    sheet = NEW_SHEET.assign(tissue=["adenoma"] * 4 + list(NEW_SHEET["tissue"][4:]))
    validation = validate(models["classes"], sheet=sheet)
    assert len(validation.ids) == 36
    assert "no such class: 4 “adenoma”" in answer_questions(validation)[0].detail
    assert run(models["classes"], "--classes", "tumour", sheet=sheet) == 0
    verdict = Path("validation/verdict.txt").read_text(encoding="utf-8")
    assert "The cohort has only “tumour”" in verdict and "baseline" not in verdict


def test_swapped_and_random_labels_earn_no_yes(models):
    validation = validate(models["classes"], class_names=["normal=tumour", "tumour=normal"])
    assert answer_questions(validation)[0].headline == "No, it does worse than chance."
    sheet = NEW_SHEET.assign(tissue=np.repeat(["normal", "tumour"], 20))
    assert answer_questions(validate(models["classes"], sheet=sheet))[0].tone != "yes"


def test_times_in_another_unit_are_converted_or_refused(models):
    days = NEW_SHEET["os_months"] * 365.25 / 12
    converted = validate(models["survival"], sheet=NEW_SHEET.assign(os_days=days), time="os_days")
    np.testing.assert_allclose(converted.endpoint.values[:, 0], NEW_SHEET["os_months"])
    with pytest.raises(ValueError, match=r"different units.*--time-factor"):
        validate(models["survival"], sheet=NEW_SHEET.assign(os=days), time="os")


def test_the_samples_of_one_patient_count_once(models):
    validation = validate(models["classes"], sheet=NEW_SHEET.assign(patient=np.arange(40) % 10))
    alone, everyone = replace(validation, groups=np.arange(40)), np.ones(40, bool)
    assert len(set(validation.groups)) == 10
    assert validation.rows["model"].score.low < validate(models["classes"]).rows["model"].score.low
    assert validation.share(everyone, everyone).low < alone.share(everyone, everyone).low


def test_only_its_own_unchanged_files_are_replaced_and_names_stay_text(models, capsys):
    sheet = NEW_SHEET.rename(columns={"size": "<script>"})
    Path("validation/figures").mkdir(parents=True)
    for name in ("report.html", "figures/predicted.svg"):
        Path("validation", name).write_text("mine")
        assert run(models["continuous"]) == 1
        assert f"{name!r} would be overwritten" in capsys.readouterr().err
        assert [path.read_text() for path in Path("validation").rglob("*") if path.is_file()] == ["mine"]
        Path("validation", name).rename("mine")
    assert run(models["continuous"]) == 0
    assert run(models["continuous"], "--label", "<script>", sheet=sheet) == 0
    assert "<script>" not in Path("validation/report.html").read_text(encoding="utf-8")
    Path("validation/scores.tsv").write_text("edited")
    assert run(models["continuous"]) == 1
    assert Path("validation/scores.tsv").read_text() == "edited"
