"""Intervals, the permutation test and the words that are made of them."""

import numpy as np
import pytest
from knowstfm.evaluation.intervals import difference, score_interval
from knowstfm.evaluation.permutation import p_value, permuted_labels
from knowstfm.study.endpoints.classes import LOG_LOSS, ClassEndpoint
from knowstfm.study.figures.scores import comparison
from knowstfm.study.questions import answer_questions
from knowstfm.study.scoring import Scoring
from knowstfm.study.verdict import judge
from knowstfm.targets.class_metrics import balanced_accuracy, roc_auc
from knowstfm.targets.classes import ClassTarget
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

CODES, ALONE = np.arange(120) % 2, np.arange(120)
AT_CHANCE = np.linspace(0.4, 0.6, 19)


def weights(codes):
    return ClassTarget(2).weights(codes)


def predictions(wrong):
    """One repeat of confident probabilities, which miss the samples in `wrong`."""
    predicted = CODES.copy()
    predicted[wrong] ^= 1
    return np.eye(2)[None, predicted] * 0.8 + 0.1


GOOD, POOR, GUESSED = predictions(slice(6)), predictions(slice(44)), predictions(slice(60))


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    codes = np.r_[0, 1, 2, rng.choice(3, 40, p=[0.6, 0.3, 0.1])]
    probabilities = rng.multinomial(8, [1 / 3] * 3, (2, len(codes))) / 8  # with ties
    accuracy = np.mean([balanced_accuracy_score(codes, repeat.argmax(axis=1)) for repeat in probabilities])
    area = np.mean([roc_auc_score(codes, repeat, multi_class="ovr") for repeat in probabilities])
    assert balanced_accuracy(probabilities, codes).value == pytest.approx(accuracy)
    assert roc_auc(probabilities, codes).value == pytest.approx(area)


def test_neither_repeats_nor_replicates_narrow_an_interval():
    plain = score_interval(balanced_accuracy(POOR, CODES), weights(CODES), ALONE)
    repeated = score_interval(balanced_accuracy(POOR.repeat(10, axis=0), CODES), weights(CODES), ALONE)
    codes = CODES.repeat(4)
    replicated = score_interval(balanced_accuracy(POOR.repeat(4, axis=1), codes), weights(codes), ALONE.repeat(4))
    assert repeated.low == pytest.approx(plain.low)
    assert replicated.low == pytest.approx(plain.low, abs=0.002)


def test_a_perfect_score_on_few_samples_is_still_uncertain():
    interval = score_interval(balanced_accuracy(predictions([])[:, :10], CODES[:10]), weights(CODES[:10]), ALONE[:10])
    assert (interval.value, interval.high) == pytest.approx((1, 1))
    assert interval.low < 0.72
    same = balanced_accuracy(GOOD, CODES)
    assert difference(same, [same], weights(CODES), ALONE).high == pytest.approx(3 / 120)


def cross_validated(rows, codes, groups, folds, means):
    """A nearest-centroid rule on its 20 best columns: its out-of-fold scores, and its true balanced accuracy."""
    scores, truths = np.zeros((len(folds), len(codes), 2)), []
    for repeat, fold in np.ndindex(len(folds), 4):
        held_out = folds[repeat, groups] == fold
        low, high = (rows[~held_out & (codes == code)].mean(axis=0) for code in (0, 1))
        weights = (high - low) * (abs(high - low) >= np.sort(abs(high - low))[-20])
        threshold = (low + high) / 2 @ weights
        scores[repeat, held_out, 1] = rows[held_out] @ weights - threshold
        truths.append(np.array([threshold, means @ weights - threshold]) / np.linalg.norm(weights))
    return balanced_accuracy(scores, codes), norm.cdf(truths).mean()


@pytest.mark.parametrize(
    ("patients", "replicates", "effect"), [(40, 1, 0), (100, 1, 0), (30, 3, 0), (100, 1, 0.5), (60, 1, 1.3)]
)
def test_intervals_cover_the_truth_and_neither_of_two_equal_methods_wins(patients, replicates, effect):
    """Two rules of equal skill, on separate columns, in 200 simulated studies. Nominally both shares are 0.95."""
    groups, means = np.arange(patients).repeat(replicates), effect * (np.arange(100) < 5)
    codes, covered, tied = groups % 2, [], []
    for rng in map(np.random.default_rng, range(200)):
        folds = np.stack([rng.permutation(patients // 2).repeat(2) % 4 for _ in range(3)])
        (first, truth), (second, _) = (
            cross_validated(noise[groups] + np.outer(codes, means), codes, groups, folds, means)
            for noise in rng.normal(size=(2, patients, 100))
        )
        interval = score_interval(first, weights(codes), groups)
        covered.append(interval.low <= truth <= interval.high)
        tied.append(difference(first, [second], weights(codes), groups).outcome not in ("better", "worse"))
    print(f"covered {np.mean(covered):.3f}, tied {np.mean(tied):.3f}")
    assert np.mean(covered) >= 0.92
    assert 0.92 <= np.mean(tied) < 1


@pytest.mark.parametrize("seed", range(5))
def test_permutations_keep_the_design(seed):
    groups = np.arange(40) // 2
    codes = np.r_[np.arange(20) // 2 % 2, np.arange(20) % 2]  # ten patients with one label, and ten pairs
    permuted = permuted_labels(codes, groups, np.random.default_rng(seed)).reshape(20, 2)
    assert (permuted[:10, 0] == permuted[:10, 1]).all()
    assert (permuted[10:, 0] != permuted[10:, 1]).all()
    assert permuted.sum() == codes.sum()
    assert (permuted.ravel() != codes).any()


def test_a_permutation_that_ties_counts_against_the_real_labels():
    assert p_value(0.9, AT_CHANCE) == 1 / 20
    assert p_value(0.6, AT_CHANCE) == 2 / 20


def verdict_of(model, rivals, permuted=AT_CHANCE, maps=None):
    arms = {"model": model} | dict.fromkeys(["no_graph", "logistic", "forest"], rivals)
    arms |= {f"shuffled-{number}": drawn for number, drawn in enumerate(maps or [rivals] * 5)}
    return judge(arms, Scoring(ClassEndpoint(ClassTarget(2), CODES, "response"), ALONE), permuted)


@pytest.mark.parametrize(
    ("model", "rivals", "outcome", "on_baselines", "on_graph"),
    [
        (GOOD, POOR, "better", "No, KnowsTFM beat both", "Yes, the real graph did better"),
        (POOR, GOOD, "worse", "Yes, logistic regression and random forest did better", "No, the real graph did worse"),
        (GOOD, GOOD, "tie", "Yes, it is a tie", "No, it is a tie"),
        (GOOD, predictions(slice(3, 11)), "too few samples to tell", "Too few samples", "Too few samples"),
    ],
)
def test_text_table_and_plot_name_the_same_winner(model, rivals, outcome, on_baselines, on_graph):
    verdict = verdict_of(model, rivals)
    _, baselines, graph = answer_questions(verdict)
    assert baselines.headline.startswith(on_baselines)
    assert graph.headline.startswith(on_graph)
    ours, *others = verdict.rows.values()
    assert [row.lead.outcome for row in others] == [outcome] * 4
    figure = comparison([ours, *others], ClassEndpoint.metric, verdict.chance)
    beside = {"better": "first row wins", "worse": "first row loses"}.get(outcome, outcome)
    assert [text.get_text() for text in figure.axes[1].texts] == [beside] * 4
    if outcome in ("better", "worse"):  # a loss runs the other way
        assert (ours.others[LOG_LOSS] < others[0].others[LOG_LOSS]) == (outcome == "better")


def test_a_graph_within_the_spread_of_its_shuffled_maps_has_not_won():
    verdict = verdict_of(GOOD, POOR, maps=[GOOD, *[POOR] * 4])
    assert verdict.rows["shuffled"].lead.value > 0.2
    assert verdict.rows["shuffled"].lead.outcome == "too few samples to tell"


@pytest.mark.parametrize(
    ("model", "permuted", "headline"),
    [
        (GOOD, AT_CHANCE, "Yes, with 95% balanced accuracy"),
        (GUESSED, AT_CHANCE, "No better than chance"),
        (GOOD, AT_CHANCE + 0.4, "Not clearly better than chance"),
        (predictions(slice(54)), AT_CHANCE - 0.1, "Not clearly better than chance"),
    ],
)
def test_a_yes_needs_both_the_interval_and_the_permutation_test(model, permuted, headline):
    assert answer_questions(verdict_of(model, GUESSED, permuted))[0].headline.startswith(headline)


def test_the_answer_is_never_no_when_a_baseline_finds_the_signal():
    assert answer_questions(verdict_of(GUESSED, GOOD))[0].headline.startswith("Probably: random forest scores 95%")
