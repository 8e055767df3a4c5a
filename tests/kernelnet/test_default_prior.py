import numpy as np
import pytest
from knowstfm.priors.default import sample
from knowstfm.priors.default.episodes import FAMILIES
from knowstfm.priors.default.knowledge import links_within
from torch.testing import assert_close


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("seed", range(6))
def test_episodes_are_well_formed_and_follow_the_seed(family, seed):
    episode, again = (sample(np.random.default_rng(seed), 3, family) for _ in range(2))
    task = episode.task
    assert_close(task.support, again.task.support, equal_nan=True, rtol=0, atol=0)
    assert episode.answers.shape == task.query.shape[:2]
    assert all(labels.unique().tolist() == list(range(task.classes)) for labels in task.labels)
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
