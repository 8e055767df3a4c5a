"""Numbers, survival times, covariates and batches, as sheets hold them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort
from knowstfm.cohort.copies import outcome_copied
from knowstfm.cohort.outcome import Outcome

SAMPLES = 48
RNG = np.random.default_rng(0)
IDS = pd.Index([f"S{number}" for number in range(SAMPLES)], name="sample")
GENES = pd.DataFrame(RNG.normal(8, 2, (SAMPLES, 4)).round(3), IDS, ["TP53", "PGR", "CD8A", "ESR1"])
SHEET = pd.DataFrame(
    {
        "response": ["no", "yes"] * (SAMPLES // 2),
        "months": RNG.exponential(30, SAMPLES).round(1),
        "status": (np.arange(SAMPLES) % 3 > 0) * 1,
        "size": RNG.normal(20, 5, SAMPLES).round(2),
        "age": RNG.integers(30, 80, SAMPLES),
        "stage": RNG.choice(["I", "II", "III"], SAMPLES),
    },
    IDS,
)
SURVIVAL = {"label": None, "time": "months", "event": "status"}


@pytest.fixture
def cohort(read):
    def cohort(columns=(), genes=GENES, **options):
        genes.T.to_csv("x.csv")
        SHEET.assign(**dict(columns))[::-1].to_csv("clinical.csv")
        return read("x.csv", **options)

    return cohort


def test_a_label_is_classes_or_a_number_by_its_values_unless_told(cohort):
    np.testing.assert_array_equal(cohort(label="size").values, SHEET["size"])
    grades = {"grade": np.arange(SAMPLES) % 4}
    assert cohort(grades, label="grade").classes == ["0", "1", "2", "3"]
    np.testing.assert_array_equal(cohort(grades, label="grade", label_type="numbers").values, grades["grade"])
    codes = {"code": np.arange(SAMPLES) % 24}
    assert cohort(codes, label="code").endpoint == "continuous"
    assert len(cohort(codes, label="code", label_type="classes").classes) == 24


def test_a_numeric_label_may_have_a_unit_and_gaps_but_no_other_text(cohort):
    with_unit = cohort({"size": [f"{size} mm" for size in SHEET["size"]]}, label="size")
    np.testing.assert_array_equal(with_unit.values, SHEET["size"])
    with_gaps = cohort({"size": ["unknown", "NA", *SHEET["size"][2:]]}, label="size")
    assert list(with_gaps.features.index) == list(IDS[2:])
    with pytest.raises(ValueError, match="'<5' for sample 'S0'"):
        cohort({"size": ["<5", *SHEET["size"][1:]]}, label="size")


def test_a_censored_time_is_not_taken_for_a_plain_number(cohort):
    with pytest.raises(ValueError, match=r"looks like a survival time.*--time and --event"):
        cohort({"OS_MONTHS": SHEET["months"]}, label="OS_MONTHS")
    assert cohort({"OS_MONTHS": SHEET["months"]}, label="OS_MONTHS", label_type="numbers").endpoint == "continuous"


@pytest.mark.parametrize(
    ("title", "censored", "event"),
    [
        ("OS_STATUS", "0:LIVING", "1:DECEASED"),
        ("DFS_STATUS", "0:DiseaseFree", "1:Recurred/Progressed"),
        ("DSS_STATUS", "0:ALIVE OR DEAD TUMOR FREE", "1:DEAD WITH TUMOR"),
        ("PFS_STATUS", "0:CENSORED", "1:PROGRESSION"),
        ("status", "1:alive", "0:dead"),
        ("vital status", "Alive", " dead"),
        ("died", "FALSE", "TRUE"),
        ("relapse_free_survival_event", "no", "Yes"),
        ("dfs_event", "no recurrence", "recurrence"),
        ("censored", "alive", "dead"),
        ("event", "0.0", "1.0"),
    ],
)
def test_events_are_read_as_sheets_spell_them(cohort, title, censored, event):
    read = cohort({title: np.where(SHEET["status"], event, censored)}, **SURVIVAL | {"event": title})
    np.testing.assert_array_equal(read.values, SHEET[["months", "status"]])
    assert read.y.dtype.names == (title, "months")


@pytest.mark.parametrize(
    ("title", "censored", "event"),
    [
        ("status", "1", "2"),
        ("censored", "1", "0"),
        ("CNSR", "1", "0"),
        ("is_alive", "yes", "no"),
        ("event_free", "TRUE", "FALSE"),
        ("status", "relapse", "dead"),
        ("status", "Died of Other Causes", "Died of Disease"),
    ],
)
def test_an_unclear_event_stops_and_the_option_settles_it(cohort, title, censored, event):
    columns, options = {title: np.where(SHEET["status"], event, censored)}, SURVIVAL | {"event": title}
    with pytest.raises(ValueError, match=r"unclear.*--event-value"):
        cohort(columns, **options)
    np.testing.assert_array_equal(cohort(columns, **options, event_value=[event.lower()]).values[:, 1], SHEET["status"])


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"time": "status", "event": "months"}, "wrong way round"),
        ({}, {"event": None}, "both --time and --event"),
        ({}, {"label": "response"}, "take the place of --label"),
        ({}, {"event_value": ["dead"]}, "--event-value names 'dead'"),
        ({"months": SHEET["months"].where(SHEET["status"] == 1)}, {}, "empty for the samples without an event"),
        ({"months": "2020-03-01"}, {}, "where a number belongs"),
        ({"status": 0}, {}, "0 of the 48 samples had the event"),
        ({}, {"covariates": ["Months"]}, "cannot be a feature"),
    ],
)
def test_mistakes_about_survival_are_named(cohort, columns, options, message):
    with pytest.raises(ValueError, match=message):
        cohort(columns, **SURVIVAL | options)


def test_samples_without_a_usable_follow_up_are_left_out_by_name(cohort):
    read = cohort(
        {"months": [-3, "", 5, *SHEET["months"][3:]], "status": [1, 1, "Not Reported", *SHEET["status"][3:]]},
        **SURVIVAL,
    )
    assert list(read.features.index) == list(IDS[3:])
    assert "Left out, with a negative time: 'S0'." in read.notes


@pytest.mark.parametrize("samples", [None, "clinical.csv"])
@pytest.mark.parametrize("features", ["genes", "general"])
def test_the_outcome_and_the_batch_are_never_features(read, samples, features):
    named = SHEET[["months", "status", "size"]].set_axis(["T", "E", "MM"], axis=1).assign(B=np.arange(SAMPLES) // 24)
    GENES.join(named).to_csv("x.csv")
    named.to_csv("clinical.csv")
    options = {"samples": samples, "features": features, "batch": "B"}
    assert list(read("x.csv", label=None, time="T", event="E", **options).features) == [*GENES, "MM"]
    assert list(read("x.csv", label="MM", drop=["T", "E"], **options).features)[:4] == list(GENES)
    assert "MM" not in read("x.csv", label="MM", **options).features


def test_a_clinical_table_loses_the_other_columns_of_its_follow_up(read):
    others = {
        "days": SHEET["months"] * 30.4,
        "cause": np.where(SHEET["status"], SHEET["stage"], ""),
        "dfs": SHEET["size"],
    }
    SHEET[["months", "status", "age", "stage"]].assign(**others).to_csv("x.csv")
    assert list(read("x.csv", samples=None, **SURVIVAL).features) == ["age", "stage"]
    assert list(read("x.csv", samples=None, keep=["dfs"], **SURVIVAL).features) == ["age", "stage", "dfs"]


def test_covariates_keep_their_values_and_gaps_beside_normalised_counts(cohort):
    counts = (2**GENES).round()
    columns = {"age": ["unknown", *SHEET["age"][1:]], "stage": ["[Not Available]", *SHEET["stage"][1:]]}
    read = cohort(columns, counts, covariates=["Age", "stage"])
    assert read.covariates == read.measurement.covariates == ("age", "stage")
    pd.testing.assert_frame_equal(read.features[GENES.columns], cohort(genes=counts).features)
    np.testing.assert_array_equal(read.features["age"], [np.nan, *SHEET["age"][1:]])
    assert list(read.features["stage"]) == [None, *SHEET["stage"][1:].str.lower()]


@pytest.mark.parametrize(("title", "stored"), [("pgr", "pgr"), ("PGR", "PGR (sheet)")])
def test_a_column_of_the_sheet_and_a_gene_of_its_name_stay_apart(cohort, title, stored):
    read = cohort({title: SHEET["size"]}, covariates=[title])
    np.testing.assert_array_equal(read.features[["PGR", stored]], np.column_stack([GENES["PGR"], SHEET["size"]]))
    assert "PGR" in cohort({title: SHEET["size"]}, label=title).features


@pytest.mark.parametrize(
    ("options", "copy"),
    [
        ({}, SHEET["response"].map({"no": "PD", "yes": "CR"})),
        ({}, SHEET["response"].map({"no": 0, "yes": 1}).where(SHEET["age"] > 40)),
        ({}, SHEET["size"] - 100 * (SHEET["response"] == "yes")),
        ({}, SHEET["size"].where(SHEET["response"] == "yes")),
        ({"label": "size"}, np.log(SHEET["size"]).round(2)),
        ({"label": "size"}, np.where(SHEET["size"] > 20, "large", "small")),
        (SURVIVAL, (SHEET["months"] * 30.4).round()),
        (SURVIVAL, SHEET["months"].where(SHEET["status"] == 1)),
        (SURVIVAL, np.where(SHEET["status"], "gone", "here")),
        (SURVIVAL, np.where(SHEET["months"] > 24, "long", "short")),
    ],
)
def test_a_covariate_that_is_the_outcome_under_another_name_is_refused(cohort, options, copy):
    with pytest.raises(ValueError, match=r"covariate 'marker'.*outcome under another name.*--keep"):
        cohort({"marker": copy}, covariates=["age", "marker"], **options)
    assert "marker" in cohort({"marker": copy}, keep=["marker"], **options).features


@pytest.mark.parametrize("samples", [6, 8, 12, 60])
def test_chance_and_a_strong_honest_covariate_are_no_copies(samples):
    rng, found = np.random.default_rng(samples), []
    codes = np.arange(samples) % 2
    classes = Outcome("classes", ("label",), np.array(["no", "yes"], object)[codes])
    for _ in range(15):
        number = Outcome("continuous", ("label",), rng.normal(size=samples))
        found += [
            outcome_copied(pd.Series(rng.choice(["f", "m"], samples), dtype=object), each) for each in (classes, number)
        ]
        found += [outcome_copied(pd.Series(codes + rng.normal(size=samples)), classes)]
        found += [outcome_copied(pd.Series(number.values + rng.normal(size=samples)), number)]
    assert sum(map(bool, found)) <= 1


def test_pooled_batches_may_lack_genes_and_be_on_their_own_scales(cohort):
    second = np.arange(SAMPLES) >= 24
    pooled = GENES.copy()
    pooled[second] = 2 ** GENES[second] - 1
    pooled.loc[second, "ESR1"] = np.nan
    read = cohort({"study": np.where(second, "Oslo", ["Rome", "rome ", "Rome"] * 16)}, pooled, batch="study")
    assert read.batches == ["Rome"] * 24 + ["Oslo"] * 24
    np.testing.assert_allclose(read.features, GENES.where(pooled.notna()))
    assert "3 features were measured in every batch, and 1 in some." in read.notes


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        (SHEET["response"] + "-run", "holds a single class"),
        (["", *"AB" * 23, "A"], "no 'run': 'S0'"),
        (list(IDS + "x"), "names no batches"),
        ("A", "nothing is pooled"),
    ],
)
def test_batches_that_cannot_be_pooled_are_refused(cohort, batches, message):
    with pytest.raises(ValueError, match=message):
        cohort({"run": batches}, batch="run")


@pytest.mark.parametrize("options", [{}, {"label": "size"}, SURVIVAL])
def test_a_stored_cohort_carries_its_outcome_covariates_batches_and_evidence(cohort, options):
    Path("earlier.txt").write_text("TP53\nCD8A\n")
    more = {"covariates": ["age", "stage"], "batch": "run", "evidence": ["earlier.txt"]}
    read = cohort({"run": np.arange(SAMPLES) // 24}, **options, **more)
    read.save("cohort.npz")
    loaded = Cohort.load("cohort.npz")
    pd.testing.assert_frame_equal(loaded.features, read.features)
    np.testing.assert_array_equal(loaded.y, read.y)
    assert (loaded.covariates, loaded.batches) == (("age", "stage"), ["0"] * 24 + ["1"] * 24)
    assert loaded.evidence["evidence"] == ["earlier.txt"]


def test_a_numeric_cls_file(read):
    GENES.T.to_csv("x.csv")
    Path("size.cls").write_text(f"#numeric\n#size\n{' '.join(map(str, SHEET['size']))}\n")
    np.testing.assert_array_equal(read("x.csv", samples="size.cls", label=None).values, SHEET["size"])
