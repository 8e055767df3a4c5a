"""Studies of numbers and survival, and with covariates, batches and evidence. All data here are simulated."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.cohort import Cohort
from knowstfm.features.normalisation import Measurement
from knowstfm.study.crossvalidation import compare_arms
from knowstfm.study.design import Design, usable_folds
from knowstfm.study.endpoints import endpoint_of
from knowstfm.study.figures.survival import kaplan_meier
from knowstfm.study.launch import run_study, study_settings
from knowstfm.study.outcomes import Outcomes
from knowstfm.study.permutations import permuted_scores
from knowstfm.study.preselection import explained_share, look_preselected
from knowstfm.study.questions import answer_questions
from knowstfm.study.report import write_report
from knowstfm.study.scoring import Scoring, permuted_outcomes
from knowstfm.study.steps import StudySteps
from knowstfm.study.survival_summaries import risk_groups, survival_at
from knowstfm.study.telltales import find_telltales
from knowstfm.study.verdict import judge
from sklearn.metrics import r2_score
from sksurv.metrics import concordance_index_censored

DESIGN = Design(model="default", adaptation="auto", folds=3, seed=0)
ENDPOINTS = ("classes", "continuous", "survival")
SAMPLES = 72
CAUSE, OTHER_CAUSE = np.random.default_rng(1).normal(size=(2, SAMPLES))
BATCHES = np.arange(SAMPLES) % 3
FOLDS = np.arange(SAMPLES)[None] // 3 % 3
# Permuted scores that leave it to the intervals whether the verdict is a "Yes", or a "No".
NEVER_AS_GOOD, ALWAYS_AS_GOOD = np.full(19, -1.0), np.ones(19)


def genes(cause=0 * CAUSE, count=30):
    """The first eight rise with the cause."""
    values = np.random.default_rng(2).normal(8, 1, (SAMPLES, count)) + np.outer(cause, np.arange(count) < 8)
    return pd.DataFrame(values).add_prefix("G").rename("S{}".format)


def cohort_of(endpoint, features, cause=CAUSE, seed=3, **more):
    rng = np.random.default_rng(seed)
    level, follow_up = cause + rng.normal(0, 0.3, SAMPLES), rng.uniform(5, 80, SAMPLES)
    times = 12 * np.exp(-level)
    outcome = {
        "classes": {"labels": np.where(level > np.median(level), "ill", "Well").tolist()},
        "continuous": {"numbers": (50 + 10 * level).tolist()},
        "survival": {"numbers": np.c_[np.minimum(times, follow_up), times < follow_up].tolist(), "event_name": "dead"},
    }[endpoint]
    measurement = Measurement("genes", "log", covariates=[name for name in features if not name.startswith("G")])
    fields = {"labels": [], "groups": list(features.index), "label_name": "y", "group_name": None, "notes": []}
    return Cohort(features=features, measurement=measurement, endpoint=endpoint, **fields | outcome | more)


def batched(endpoint, features, cause, batches=BATCHES, **more):
    return cohort_of(endpoint, features, cause, batch_name="site", batches=[f"site {n}" for n in batches], **more)


def study(cohort, horizon=None):
    """The text of verdict.txt."""
    compare_arms(cohort, None, DESIGN, 1, 2, horizon).save("outcomes.npz")
    write_report(Path("out"), cohort, Outcomes.load("outcomes.npz"), NEVER_AS_GOOD, DESIGN, None, [], horizon)
    return Path("out/verdict.txt").read_text()


def table(name):
    return pd.read_csv(f"out/{name}.tsv", sep="\t")


def headlines(cohort, predictions=None, permuted=NEVER_AS_GOOD):
    predictions = predictions or compare_arms(cohort, None, DESIGN, 1, 0).predictions
    return [answer.headline for answer in answer_questions(judge(predictions, Scoring.of(cohort), permuted))]


def test_a_study_of_a_number():
    text = study(cohort_of("continuous", genes(CAUSE), label_name="<b>$x_{$"))
    predictions, best = table("predictions"), table("genes").iloc[0]
    covered = predictions["label"].between(predictions["low"], predictions["high"]).mean()
    assert "be predicted? Yes, with R² 0." in text and f"intervals hold {covered:.0%} of the values" in text
    assert list(table("scores")["model"]) == ["KnowsTFM", "Ridge regression", "Random forest"]
    assert table("scores")["r_squared"][0] == pytest.approx(r2_score(predictions["label"], predictions["prediction"]))
    assert best["direction"] == "rises with <b>$x_{$" and best["effect_size"] > 0.5
    assert "Observed <b>$x_{$" in "".join(ElementTree.parse("out/figures/predicted.svg").getroot().itertext())
    assert "<b>$" not in Path("out/report.html").read_text()


def test_a_study_of_survival():
    text = study(cohort_of("survival", genes(CAUSE)), horizon=10)
    predictions = table("predictions")
    expected, *_ = concordance_index_censored(predictions["event"] == 1, predictions["time"], predictions["risk"])
    assert "Can survival (“y”) be predicted? Yes, with C-index 0." in text and "At time 10, " in text
    assert list(table("scores")["model"]) == ["KnowsTFM", "Ridge Cox regression"]
    assert table("scores")["c_index"][0] == pytest.approx(expected)
    assert predictions["risk"].corr(predictions["survival_at_10"], "spearman") < -0.9
    assert table("genes")["direction"][0] == "higher risk"
    assert {"kaplan_meier", "calibration"} <= {path.stem for path in Path("out/figures").iterdir()}


def test_numbers_at_risk_and_the_share_at_a_horizon():
    values = np.array([[10, 1], [20, 0], [30, 1], [50, 0], [1, 1], [2, 1], [10, 1], [25, 0]], float)
    groups = risk_groups(np.arange(8), values)
    counts = [int(text.get_text()) for text in kaplan_meier(values, groups, "months").axes[1].texts]
    assert counts == [4, 4, 3, 2, 1, 1, 4, 2, 1, 0, 0, 0]  # at 0, 10, ... 50
    assert survival_at(values[:4], 30)["survival"] == pytest.approx(3 / 4 * 1 / 2)
    assert survival_at(values[4:], 30) is None


@pytest.mark.parametrize("endpoint", ENDPOINTS[1:])
def test_permuted_outcomes_are_no_better_than_chance(endpoint):
    cohort = cohort_of(endpoint, genes(CAUSE), np.random.default_rng(0).permutation(CAUSE))
    assert headlines(cohort, permuted=ALWAYS_AS_GOOD)[0] == "No better than chance in this cohort."
    scores = permuted_scores(cohort_of(endpoint, genes(CAUSE)), None, DESIGN, range(1, 3))
    assert np.mean(scores) < cohort.target.chance + 0.1


@pytest.mark.parametrize("endpoint", ENDPOINTS[1:])
def test_columns_that_were_chosen_on_an_endpoint_are_recognised(endpoint):
    noise, memberships = genes(count=5000).to_numpy(), endpoint_of(cohort_of(endpoint, genes())).memberships
    assert look_preselected(noise[:, np.argsort(-explained_share(noise, memberships))[:100]], memberships)
    assert not look_preselected(noise[:, :100] + CAUSE[:, None] / 2, memberships)


@pytest.mark.parametrize(
    ("endpoint", "copy"),
    [
        ("continuous", lambda values: np.exp(-values / 10)),
        ("continuous", lambda values: (values > 55) * 1.0),
        ("survival", lambda values: 30.4 * values[:, 0]),
        ("survival", lambda values: 2 - values[:, 1]),
    ],
    ids=["curved", "binned", "time", "event"],
)
def test_a_copy_of_an_endpoint_is_named(endpoint, copy):
    cohort = cohort_of(endpoint, genes(CAUSE).assign(G29=copy(cohort_of(endpoint, genes()).values)))
    assert [(each.name, each.kind) for each in find_telltales(cohort, Scoring.of(cohort), FOLDS)] == [("G29", "copy")]


@pytest.mark.parametrize("endpoint", ENDPOINTS[1:])
def test_a_site_that_follows_an_endpoint_is_named(endpoint):
    sheet = {"site": list(map(str, BATCHES)), "plate": list(map(str, FOLDS[0]))}
    cohort = cohort_of(endpoint, genes(BATCHES), BATCHES, sheet=sheet)
    assert [(each.name, each.kind) for each in find_telltales(cohort, Scoring.of(cohort), FOLDS)] == [
        ("site", "handling")
    ]


@pytest.mark.parametrize(("endpoint", "do_add"), [("survival", False), ("classes", True)])
def test_genes_get_no_credit_for_what_the_covariates_know(endpoint, do_add):
    cause, sex = OTHER_CAUSE if do_add else CAUSE, np.array(["F", "M"], object)[FOLDS[0] % 2]
    features = genes(2 * cause).assign(age=np.where(np.arange(SAMPLES) % 20, CAUSE, np.nan), sex=sex)
    predicted, added, *_ = headlines(cohort_of(endpoint, features, cause, covariates=("age", "sex")))
    assert predicted.startswith("Yes") and added.startswith("Yes, they add") == do_add


@pytest.mark.parametrize("stronger", ["covariates", "linear_covariates"])
def test_the_genes_must_beat_both_models_of_the_covariates(stronger):
    cohort = cohort_of("continuous", genes())
    good, poor = cohort.values[None] + OTHER_CAUSE, np.full((1, SAMPLES), 50.0)
    arms = dict.fromkeys(["ridge", "forest", "covariates", "linear_covariates"], poor) | {"model": good}
    assert headlines(cohort, arms)[1].startswith("Yes, they add 0.9")
    assert headlines(cohort, arms, ALWAYS_AS_GOOD)[1].startswith("Not clearly, because")
    assert headlines(cohort, arms | {stronger: good})[1] == "No, they add less than 0.05 to the R²."


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_knowing_the_batch_earns_nothing(endpoint):
    """Models that know each sample's batch, which nearly settles its outcome, and nothing else."""
    found = []
    for seed in range(40):
        cohort = batched(endpoint, genes(), BATCHES, seed=seed)
        guess = BATCHES - 1 + np.random.default_rng([seed, 1]).normal(0, 0.1, (1, SAMPLES))
        guess = {"classes": np.stack([guess > 0, guess <= 0], axis=2) * 1.0, "continuous": 60 + 10 * guess}.get(
            endpoint, guess
        )
        scoring = Scoring.of(cohort)
        assert replace(scoring, batches=None).interval(guess).low > cohort.target.chance
        found.append(scoring.interval(guess).low > scoring.chance)
    assert sum(found) <= 1


@pytest.mark.parametrize("endpoint", ENDPOINTS[1:])
def test_an_outcome_that_only_follows_the_batch_gets_no_yes(endpoint):
    cohort = batched(endpoint, genes(3 * BATCHES), BATCHES)
    assert headlines(cohort, permuted=ALWAYS_AS_GOOD)[0] == "No better than chance within batches."


def test_each_batch_is_scored_from_the_others_without_its_labels():
    offsets = np.random.default_rng(0).normal(0, 2, (3, 30))
    cohort = batched("classes", genes(2 * CAUSE) + offsets[BATCHES], CAUSE)
    text = study(cohort)
    assert "be predicted? Yes" in text and "a batch that was left out? Yes" in text
    assert list(table("scores")["batch_left_out"].dropna()) == ["site 0", "site 1", "site 2"]
    assert table("genes")["direction"][0] == "higher in ill" and table("genes")["effect_size"][0] > 1
    labels = np.array(cohort.labels)
    labels[BATCHES == 0] = labels[BATCHES == 0][::-1]
    changed = compare_arms(replace(cohort, labels=labels.tolist()), None, DESIGN, 1, 0).left_out.predictions
    np.testing.assert_allclose(changed[BATCHES == 0], Outcomes.load("outcomes.npz").left_out.predictions[BATCHES == 0])


def test_one_sample_that_parts_the_classes_from_the_batches_is_not_enough():
    labels = ["b" if batch or n == 0 else "a" for n, batch in enumerate(BATCHES)]
    cohort = batched("classes", genes(3 * BATCHES), CAUSE, labels=labels)
    assert "Yes" not in headlines(cohort)[0]


@pytest.mark.parametrize("endpoint", ENDPOINTS)
def test_permuted_outcomes_stay_in_their_batch(endpoint):
    scoring = Scoring.of(batched(endpoint, genes(), BATCHES))
    values, permuted = scoring.endpoint.values, permuted_outcomes(scoring, np.random.default_rng(0))
    assert (permuted != values).any()
    for members in np.arange(3)[:, None] == BATCHES:
        assert sorted(permuted[members].tolist()) == sorted(values[members].tolist())


@pytest.mark.parametrize(
    ("endpoint", "changes", "horizon", "message"),
    [
        ("survival", {}, 3650, "--horizon 3650 is not between the first event and the end"),
        ("continuous", {}, 5, "--horizon is a time of survival"),
        ("survival", {"numbers": [[n + 1, n < 4] for n in range(SAMPLES)]}, None, "5 or more samples with an event"),
        ("continuous", {"numbers": [1.5, 2.5] + [0] * (SAMPLES - 2)}, None, "in which 'y' is not 0"),
        ("continuous", {"groups": list("abcd") * (SAMPLES // 4)}, None, "6 or more samples that are not replicates"),
        (
            "classes",
            {"labels": ["own" if n % 3 == 0 else "ab"[n % 2] for n in range(SAMPLES)]},
            None,
            "one of its class",
        ),
        ("continuous", {"numbers": (BATCHES / 10).tolist()}, None, "differs only between the batches in 'site'"),
    ],
)
def test_what_cannot_be_studied_is_refused(endpoint, changes, horizon, message):
    with pytest.raises(ValueError, match=message):
        usable_folds(replace(batched(endpoint, genes(), CAUSE), **changes), 4, horizon)


def test_a_study_with_evidence_runs_its_controls():
    Path("earlier.rnk").write_text("".join(f"G{n}\t{3 - n / 10 if n < 8 else -n / 100}\n" for n in range(30)))
    text = study(cohort_of("survival", genes(CAUSE), evidence={"evidence": ["earlier.rnk"], "hgnc": "none"}))
    assert "Did the evidence help?" in text and "the mean of 2 models" in text
    assert list(table("scores")["model"][1:3]) == ["KnowsTFM, shuffled evidence", "KnowsTFM, no evidence"]
    assert Path("out/figures/evidence.svg").exists()


def test_the_evidence_must_beat_both_controls_and_a_leak_gets_no_yes():
    cohort = cohort_of("continuous", genes())
    good, poor = cohort.values[None] + OTHER_CAUSE, np.full((1, SAMPLES), 50.0)
    arms = dict.fromkeys(["ridge", "forest", "no_evidence", "shuffled_evidence-1", "shuffled_evidence-2"], poor)
    arms["model"] = good
    assert headlines(cohort, arms)[1].startswith("Yes, it beat both")
    assert headlines(cohort, arms | {"no_evidence": good})[1] == "No, it is a tie."
    leaked = replace(judge(arms, Scoring.of(cohort), NEVER_AS_GOOD), leak="It agrees too well.")
    assert not any("Yes" in answer.headline or answer.tone == "yes" for answer in answer_questions(leaked))


def test_changed_evidence_reruns_the_fits_and_is_never_overwritten():
    settings, found = study_settings({"data": "x.csv", "evidence": ["genes.tsv"]}), []
    for content in ("G1", "G2"):
        Path("genes.tsv").write_text(content)
        found += [StudySteps(settings, {}).fingerprint(step) for step in ("arms", "permutations")]
    assert len(set(found)) == 4
    with pytest.raises(ValueError, match="would overwrite its evidence"):
        run_study(settings, Path(), 1, [])
