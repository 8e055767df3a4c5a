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


@pytest.mark.parametrize(
    ("family", "seed", "shape", "log_size", "links", "next_draw"),
    [
        ("records", 0, (2, 49, 28), 0.93120, 0, 64230),
        ("records", 1, (2, 109, 5), 1.11141, 0, 950201),
        ("records", 2, (1, 467, 19), 0.53560, 0, 422737),
        ("records", 3, (1, 454, 6), 0.97533, 0, 878026),
        ("transcriptome", 0, (1, 104, 11436), 0.82785, 0, 86375),
        ("transcriptome", 1, (1, 9, 17148), 0.83851, 0, 740070),
        ("pathways", 0, (1, 104, 1386), 0.56849, 61990, 925712),
        ("pathways", 1, (2, 9, 1612), 0.58630, 79822, 438353),
        ("shortlist", 0, (2, 104, 377), 0.75481, 0, 734273),
        ("shortlist", 1, (2, 9, 423), 1.09822, 862, 658245),
    ],
)
def test_a_seed_gives_the_pinned_episode(family, seed, shape, log_size, links, next_draw):
    rng = np.random.default_rng(seed)
    task = sample(rng, 2, family).task
    assert task.support.shape == shape
    assert task.support.abs().log1p().nanmean().item() == pytest.approx(log_size, rel=1e-3)
    assert (0 if task.graph is None else len(task.graph.values())) == links
    assert rng.integers(10**6) == next_draw  # so no draw was added or dropped
