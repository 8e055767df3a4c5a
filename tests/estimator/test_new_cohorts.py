"""Another lab's samples, one by one and as a cohort. All data are simulated."""

import numpy as np
import pandas as pd
import pytest
import torch
from knowstfm import KnowsTFMClassifier, KnowsTFMRegressor, KnowsTFMSurvival, load_model
from knowstfm.features.batches import BatchOffsets
from knowstfm.features.discriminant import Discriminant
from knowstfm.features.platforms import with_quantiles
from numpy.testing import assert_allclose
from scipy.special import softmax

GENES, MARKERS = 400, 40
LEVELS = 8 + 2 * np.random.default_rng(0).normal(size=GENES)
EFFECTS = np.r_[np.resize([1.0, 1.0, -1.0], MARKERS), np.zeros(GENES - MARKERS)]


def cohort(outcome, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    values = LEVELS + np.outer(outcome, EFFECTS) + rng.normal(size=(len(outcome), GENES))
    return pd.DataFrame(values + offset * rng.normal(size=GENES)).add_prefix("g")


LABELS = np.arange(50) % 2
TRAINING, SAME_LAB, OTHER_LAB = cohort(LABELS, 1), cohort(LABELS, 2), 0.7 * cohort(LABELS, 3, offset=0.4) - 3


@pytest.fixture(scope="module")
def model():
    return KnowsTFMClassifier(class_weight="balanced").fit(TRAINING, LABELS)


def test_a_row_like_the_training_rows_is_taken_as_it_is(model):
    as_they_are = KnowsTFMClassifier(class_weight="balanced", allow_shift=True).fit(TRAINING, LABELS)
    assert_allclose(model.predict_proba(SAME_LAB), as_they_are.predict_proba(SAME_LAB))
    assert not model.for_cohort(SAME_LAB).adapted_
    assert not model.for_cohort(SAME_LAB[LABELS == 1]).adapted_


def test_no_rising_function_of_a_row_changes_its_prediction(model):
    expected = model.predict_proba(OTHER_LAB)
    assert (expected.argmax(1) == LABELS).mean() > 0.85
    for rescaled in (2**OTHER_LAB, OTHER_LAB.rank(axis=1), OTHER_LAB.mul(np.arange(2, 52), axis=0) - 500):
        assert_allclose(model.predict_proba(rescaled), expected, atol=1e-5)


def test_an_offset_that_follows_the_genes_spread_sends_no_cohort_to_one_class():
    """The markers rise in the cases and are the most variable genes, and the other platform lifts all such genes."""
    spreads = np.linspace(2, 0.3, GENES)

    def measured(seed):
        noise = np.random.default_rng(seed).normal(size=(len(LABELS), GENES))
        return LEVELS + np.outer(LABELS, 2 * np.abs(EFFECTS)) + spreads * noise

    fitted = KnowsTFMClassifier().fit(measured(1), LABELS)
    assert fitted.score(measured(2) + 3 * np.log(spreads + 1), LABELS) > 0.85


@pytest.mark.parametrize("classes", [2, 4])
def test_the_stiff_ridge_is_about_as_sure_as_it_is_right(classes):
    rng, labels = np.random.default_rng(classes), np.arange(480) % classes
    rows = rng.normal(size=(480, GENES)) + 0.2 * rng.normal(size=(classes, GENES))[labels]
    rule = Discriminant.fit(rows[:80], np.eye(classes)[labels[:80]])
    slopes, intercepts = rule.logit_terms()
    chances = softmax((rows[80:] - rule.midpoint) @ slopes + intercepts, axis=1)
    right = (chances.argmax(axis=1) == labels[80:]).mean()
    assert 1 / classes + 0.1 < chances.max(axis=1).mean() < right  # it allows for an offset, which these rows lack


def test_the_stiff_ridge_counts_most_where_the_classes_overlap():
    models = (KnowsTFMClassifier().fit(cohort(size * LABELS, 1), LABELS) for size in (0.3, 3))
    overlapping, apart = (each.for_cohort(OTHER_LAB)._predictor.ridge_share for each in models)
    assert apart < 0.1 < 0.6 < overlapping


def test_a_rows_prediction_does_not_depend_on_its_company(model):
    rng, rows = np.random.default_rng(0), pd.concat([SAME_LAB[:3], OTHER_LAB[:3]], ignore_index=True)
    rows = rows.mask(rng.random(rows.shape) < np.resize([0, 0.03, 0.5], 6)[:, None])
    alone = np.vstack([model.predict_proba(rows[at : at + 1]) for at in range(6)])
    assert_allclose(model.predict_proba(rows), alone, atol=1e-5)


@pytest.mark.parametrize("new", [SAME_LAB, OTHER_LAB])
def test_absent_genes_are_like_empty_ones_and_cost_little(model, new):
    half = new.iloc[:, ::-2].assign(unknown=1.0)
    assert_allclose(model.predict_proba(half), model.predict_proba(half.reindex(columns=TRAINING.columns)))
    assert model.score(half, LABELS) > 0.75


def test_a_row_that_cannot_be_placed_gets_flat_probabilities(model):
    rows = (100 * SAME_LAB[:2]).reindex(columns=TRAINING.columns[:20]).reindex(columns=TRAINING.columns)
    with pytest.warns(UserWarning, match="too few of the model's genes"):
        assert_allclose(model.predict_proba(rows), 0.5)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(SAME_LAB.add_prefix("other "))


@pytest.mark.parametrize("cases", [0, 5, 20, 35, 40])
def test_a_cohort_of_any_mixture_is_called_rightly(model, cases):
    labels = (np.arange(40) < cases).astype(int)
    new = cohort(labels, cases, offset=0.7).iloc[:, : GENES - 100]
    adapted = model.for_cohort(new)
    assert adapted.adapted_
    assert not model.adapted_
    assert adapted.score(new, labels) >= 0.85


def test_controls_settle_an_offset_along_the_classes_own_axis(model):
    """Healthy samples that the lab's offsets make look like cases."""
    healthy, labels = cohort(np.zeros(30), 4, offset=0.7) + EFFECTS, [0] * 4 + [None] * 26
    assert model.predict(healthy).mean() > 0.7
    assert model.for_cohort(healthy, labels).predict(healthy[4:]).mean() < 0.15
    with pytest.raises(ValueError, match="but the classes are"):
        model.for_cohort(healthy, ["control", *labels[1:]])
    with pytest.raises(ValueError, match="one for each row"):
        model.for_cohort(healthy, labels[:4])


@pytest.mark.parametrize("kind", [KnowsTFMRegressor, KnowsTFMSurvival])
def test_endpoints_travel_too(kind):
    rng = np.random.default_rng(0)
    known, unknown = rng.normal(size=(2, 50))
    y = known if kind is KnowsTFMRegressor else pd.DataFrame({"time": np.exp(-known), "event": rng.random(50) < 0.8})
    fitted, new = kind().fit(cohort(known / 2, 1), y), 2 ** cohort(unknown / 2, 2, offset=0.7)
    for each in (fitted, fitted.for_cohort(new)):
        assert np.corrcoef(each.predict(new), unknown)[0, 1] > 0.75


def test_a_covariate_in_other_units_is_refused_beside_any_number_of_genes():
    age = np.random.default_rng(0).uniform(30, 80, 50)
    fitted = KnowsTFMClassifier(covariates=["age"]).fit(TRAINING.assign(age=age), LABELS)
    for each in (fitted, fitted.for_cohort(OTHER_LAB.assign(age=age))):
        assert each.score(OTHER_LAB.assign(age=age), LABELS) > 0.8
        with pytest.raises(ValueError, match="other units"):
            each.predict(OTHER_LAB.assign(age=365 * age))


def test_pooled_batches_teach_no_offsets_and_all_survives_saving():
    labels, batches = np.r_[np.arange(30) < 5, np.arange(30) >= 5].astype(int), np.repeat(["a", "b"], 30)
    pooled = pd.concat([cohort(labels[:30], 5), cohort(labels[30:], 6, offset=1.5).iloc[:, :-50]], ignore_index=True)
    fitted = KnowsTFMClassifier(class_weight="balanced").fit(pooled, labels, batches=batches)
    assert fitted.score(SAME_LAB, LABELS) > 0.85  # of the first batch, whose training rows were mostly of one class
    assert_allclose(fitted.training_data(as_given=True)[0], pooled, atol=1e-4)
    for each in (fitted, fitted.for_cohort(OTHER_LAB.iloc[:, 10:])):
        each.save("model")
        assert_allclose(load_model("model").predict_proba(OTHER_LAB), each.predict_proba(OTHER_LAB), atol=1e-5)
    with pytest.raises(ValueError, match="never differs within a batch"):
        fitted.fit(pooled, batches == "a", batches=batches)


@pytest.mark.parametrize("seed", range(5))
def test_labels_that_only_follow_the_batch_leave_no_trace_in_the_rows(seed):
    labels, batches = (
        np.r_[np.zeros(20), np.arange(10) % 2, np.ones(20)].astype(int),
        np.repeat([0, 1, 2], [20, 10, 20]),
    )
    rows = np.random.default_rng(seed).normal(size=(50, GENES)) + batches[:, None]
    cleaned = BatchOffsets.fit(rows, np.eye(2)[labels], batches)(rows, batches)
    assert np.abs(cleaned[:20].mean(0) - cleaned[30:].mean(0)).mean() < 0.01


def test_ties_share_their_quantiles_and_gaps_stay_gaps():
    rows = np.array([[0, 0, 5, 1], [np.nan, 7, 3, 9]])
    assert_allclose(with_quantiles(rows, np.array([1.0, 2, 4, 8])), [[1.5, 1.5, 8, 4], [np.nan, 3, 1, 8]])


@pytest.mark.parametrize("genes", [300, 20_000])
def test_a_lone_perfect_column_is_found_among_noise(genes):
    labels, rows = np.arange(100) % 2, np.random.default_rng(0).normal(size=(100, genes))
    rows[:, 7] = labels
    assert KnowsTFMClassifier().fit(rows[:40], labels[:40]).score(rows[40:], labels[40:]) >= 0.95


def test_a_weak_signal_leans_on_the_plain_ridge_and_a_lone_marker_does_not():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(160, 600))
    marker, noise = rows[:, 0] + 0.2 * rng.normal(size=160), rng.normal(size=160)
    strong, weak = (KnowsTFMRegressor().fit(rows[:60], y[:60]) for y in (marker, noise))
    shares = [each._predictor.contexts[0][1].broad.share.item() for each in (strong, weak)]
    assert shares[0] < 0.1 < 0.4 < shares[1]
    assert strong.score(rows[60:], marker[60:]) > 0.85
    assert weak.score(rows[60:], noise[60:]) > -0.15


def test_a_noisy_sample_gets_no_wider_risk_from_the_plain_ridge():
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(260, 600)), pd.DataFrame({"time": rng.exponential(size=60), "event": True})
    ridge = KnowsTFMSurvival().fit(rows[:60], y)._predictor.contexts[0][1].broad
    usual, noisy = (ridge.of_rows(torch.tensor(size * rows[None, 60:])).std().item() for size in (1, 3))
    assert noisy < 1.25 * usual


def test_true_evidence_helps_three_samples_a_class_and_shuffled_evidence_changes_little():
    table, scores = pd.DataFrame({0: -EFFECTS, 1: EFFECTS}, TRAINING.columns), []
    for seed in range(6):
        few, shuffled = cohort(LABELS[:6], seed), table.set_axis(np.random.default_rng(seed).permutation(table.index))
        models = (KnowsTFMClassifier(evidence=each).fit(few, LABELS[:6]) for each in (None, table, shuffled))
        scores.append([each.score(cohort(LABELS, 100 + seed), LABELS) for each in models])
    without, with_true, with_shuffled = np.mean(scores, axis=0)
    assert with_true > without + 0.1
    assert with_shuffled > without - 0.03
