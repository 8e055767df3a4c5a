import numpy as np
import pytest
from knowstfm.priors.default import sample
from knowstfm.priors.default.families import FAMILIES, MIXTURES
from knowstfm.priors.default.knowledge import links_within
from torch.testing import assert_close


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
def test_episodes_are_well_formed_and_follow_the_seed(family, seed):
    episode, again = (sample(np.random.default_rng(seed), 3, family) for _ in range(2))
    task = episode.task
    assert_close(task.support, again.task.support, equal_nan=True, rtol=0, atol=0)
    assert episode.answers.shape[:2] == task.query.shape[:2]
    if task.target.kind == "classes":
        assert all(labels.unique().tolist() == list(range(task.classes)) for labels in task.labels)
    assert task.target.memberships(task.labels).isfinite().all()
    assert all(each is None or each.isfinite().all() for each in (task.evidence, task.cohort))
    assert not task.support.isinf().any()
    for codes in task.support.mT[task.categorical]:
        counts = codes[codes.isfinite()].long().bincount()
        assert (counts.diff() <= 0).all()
    if task.graph is not None:
        table, first, second = task.graph.indices().tolist()
        assert set(zip(table, first, second, strict=True)) == set(zip(table, second, first, strict=True))
        assert all(np.not_equal(first, second))


def test_groups_become_cliques():
    ends = links_within(np.random.default_rng(0), np.array([4, 0, 2, 7, 5]), np.array([1, 0, 1, 1, 0]), share=1.0)
    assert {frozenset(pair) for pair in ends.T.tolist()} == set(map(frozenset, [(0, 5), (2, 4), (4, 7), (2, 7)]))


@pytest.mark.parametrize("mixture", MIXTURES)
def test_a_mixture_is_a_distribution_over_the_families(mixture):
    assert sum(MIXTURES[mixture].values()) == pytest.approx(1)
    assert MIXTURES[mixture].keys() <= FAMILIES.keys()


def test_the_mixture_of_one_cohort_has_what_any_backbone_takes():
    for seed in range(10):
        task = sample(np.random.default_rng(seed), 1, mixture="one_cohort").task
        assert (task.target.kind, task.evidence, task.covariates, task.other_platform) == ("classes", None, None, False)
