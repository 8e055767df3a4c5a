import numpy as np
import pandas as pd
import pytest
from knowstfm.evaluation.comparisons import compare, judge_interval
from knowstfm.papers.significance import holm, mean_ranks
from scipy import stats
from statsmodels.stats.multitest import multipletests


@pytest.mark.parametrize("seed", range(5))
def test_tests_and_intervals_agree_with_their_references(seed):
    rng = np.random.default_rng(seed)
    first, second, p = rng.random((3, 12))
    result, mirrored = compare(first, second), compare(second, first)
    assert (result.low, result.high) == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval()))
    assert result.p == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert (mirrored.mean, mirrored.wins, mirrored.p) == (-result.mean, result.losses, result.p)
    assert holm(p / 10) == pytest.approx(multipletests(p / 10, method="holm")[1])


def test_equal_scores_tie_whatever_their_last_bits():
    result = compare([0.1 + 0.2] * 8, [0.3] * 8)
    assert (result.count, result.wins, result.losses, result.p) == (8, 0, 0, 1.0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("datasets", [2, 10])
def test_the_best_method_ranks_first_in_any_order_and_equals_share_a_rank(datasets):
    base = np.linspace(0.5, 0.8, datasets)
    scores = pd.DataFrame({"worst": np.full(datasets, 0.4), "best": base + 0.1, "twin": base, "other": base})
    assert mean_ranks(scores).to_dict() == {"worst": 4, "best": 1, "twin": 2.5, "other": 2.5}
    assert mean_ranks(pd.DataFrame(0.5, range(datasets), ["a", "b", "c"])).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.01, 0.09, "better"),
        (-0.09, -0.01, "worse"),
        (-0.02, 0.015, "tie"),
        (0.001, 0.004, "tie"),
        (-0.875, 0.312, "inconclusive"),
        (0.0, 0.05, "inconclusive"),
        (np.nan, np.nan, "inconclusive"),
    ],
)
def test_a_tie_needs_an_interval_inside_the_margin(low, high, verdict):
    assert judge_interval(low, high, margin=0.02) == verdict


@pytest.mark.parametrize("count", [2, 5, 8, 14])
def test_wilcoxons_p_is_scipys_when_ranks_tie(count):
    differences = np.random.default_rng(count).choice([-0.2, -0.1, 0.1, 0.2, 0.3], count)
    assert compare(differences, np.zeros(count)).p == pytest.approx(stats.wilcoxon(differences).pvalue)
