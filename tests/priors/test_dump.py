import random
from dataclasses import replace

import h5py
import numpy as np
import pytest
import torch
from knowstfm.models.task import Episode
from knowstfm.priors.catalog import build_prior, write_dump
from knowstfm.priors.draw import Draw, split_episode
from knowstfm.priors.dump import DumpedPrior, dump_prior

GRAPH = {
    "generator": "graph",
    "weights": {"erdos_renyi": 1},
    "shape": {"support_rows": [20, 60], "query_rows": 10},
    "dump": {"tables": 10, "batch": 2, "seed": 3},
}


def annotated_prior(draw):
    """Widths vary, and only the narrow batches have a graph and categorical flags."""
    rng = draw.generator()
    width, rows = 3 + 20 * (draw.index % 2), int(rng.integers(20, 200))
    values = torch.from_numpy(rng.normal(size=(draw.tables, rows, width)))
    values[:, 0, 0] = torch.nan
    episode = split_episode(values, torch.from_numpy(rng.integers(2, size=(draw.tables, rows))), 12, classes=4)
    if draw.index % 2:
        return episode
    graph, flags = 1 - torch.eye(3).expand(draw.tables, 3, 3), torch.tensor([[True, False, True]] * draw.tables)
    return Episode(replace(episode.task, graph=graph.to_sparse(), categorical=flags), episode.answers)


def assert_same(first, second):
    assert first.task.target == second.task.target
    tensors = [vars(each.task) | {"target": None} for each in (first, second)]
    torch.testing.assert_close(*tensors, rtol=0, atol=0, equal_nan=True)
    assert first.answers.equal(second.answers)


def test_a_dump_replays_its_prior_and_wraps_around(tmp_path):
    write_dump(GRAPH, tmp_path / "prior.h5")
    dumped, live = DumpedPrior(tmp_path / "prior.h5"), build_prior(GRAPH)
    for index in range(12):
        assert_same(dumped(Draw(0, index, 12, 2)), live(Draw(3, index % 5, 5, 2)))


def test_graphs_flags_gaps_and_unseen_classes_survive(tmp_path):
    dump_prior(annotated_prior, tmp_path / "prior.h5", tables=4, batch=2, seed=0)
    dumped = DumpedPrior(tmp_path / "prior.h5")
    assert_same(dumped(Draw(0, 0, 2, 2)), annotated_prior(Draw(0, 0, 2, 2)))
    assert dumped(Draw(0, 1, 2, 2)).task.graph is None


def test_the_default_prior_can_be_dumped(tmp_path):
    entry = {"generator": "default", "max_columns": 300, "dump": {"tables": 5, "batch": 1, "seed": 0}}
    write_dump(entry, tmp_path / "prior.h5")
    for draw in (Draw(0, index, 5, 1) for index in range(5)):
        assert_same(DumpedPrior(tmp_path / "prior.h5")(draw), build_prior(entry)(draw))


def test_a_prior_that_draws_short_batches_is_refused(tmp_path):
    with pytest.raises(ValueError, match="batch: 1"):
        dump_prior(lambda draw: annotated_prior(replace(draw, tables=1)), tmp_path / "prior.h5", 4, 2, 0)


def test_a_batch_across_two_shapes_holds_no_padded_row(tmp_path):
    write_dump(GRAPH, tmp_path / "prior.h5")
    for index in range(4):
        task = DumpedPrior(tmp_path / "prior.h5")(Draw(0, index, 4, 3)).task
        assert task.query.shape[1] > 0
        assert torch.cat([task.support, task.query], dim=1).abs().sum(2).min() > 0


def test_an_interrupted_dump_leaves_nothing_and_reruns_to_the_same_bytes(tmp_path):
    def dying(draw):
        if draw.index == 2:
            raise KeyboardInterrupt
        return annotated_prior(draw)

    with pytest.raises(KeyboardInterrupt):
        dump_prior(dying, tmp_path / "again.h5", 8, 2, 0)
    assert not list(tmp_path.iterdir())
    for name in ("again.h5", "calm.h5"):
        dump_prior(annotated_prior, tmp_path / name, 8, 2, 0)
    assert (tmp_path / "again.h5").read_bytes() == (tmp_path / "calm.h5").read_bytes()


def write_playground_dump(path, split="train_test_split_index", problem="classification"):
    with h5py.File(path, "w") as file:
        file["X"], file["y"] = np.arange(4 * 10 * 5, dtype="f4").reshape(4, 10, 5), np.tile([0.0, 2.0], (4, 5))
        file["num_features"], file[split], file["problem_type"] = [3, 3, 5, 5], [6, 6, 7, 7], problem


@pytest.mark.parametrize("split", ["train_test_split_index", "single_eval_pos"])
def test_tfm_playground_dumps_load(tmp_path, split):
    write_playground_dump(tmp_path / "theirs.h5", split)
    task = build_prior({"generator": "file", "path": tmp_path / "theirs.h5"})(Draw(0, 0, 1, 2)).task
    assert (task.support.shape, task.query.shape, task.classes) == ((2, 6, 3), (2, 4, 3), 3)
    assert task.query[1, 0].tolist() == [80, 81, 82]


def test_unusable_dumps_are_refused_by_cause(tmp_path):
    path = tmp_path / "prior.h5"
    write_playground_dump(path, problem="regression")
    with pytest.raises(ValueError, match="regression"):
        DumpedPrior(path)
    write_dump(GRAPH, path)
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] = 99
    (tmp_path / "cut.h5").write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ValueError, match="version 99"):
        DumpedPrior(path)
    with pytest.raises(ValueError, match=r"cut\.h5 is not a readable prior dump"):
        DumpedPrior(tmp_path / "cut.h5")


def test_the_tabicl_prior_is_seeded_and_leaves_global_generators_alone():
    pytest.importorskip("tabicl")
    prior = build_prior({"generator": "tabicl", "features": [5, 8], "rows": 60, "max_classes": 3})
    first = prior(Draw(1, 0, 1, 2))
    random.random(), torch.rand(1)
    states = random.getstate(), torch.get_rng_state()
    assert_same(first, prior(Draw(1, 0, 1, 2)))
    assert random.getstate() == states[0] and torch.get_rng_state().equal(states[1])
    assert first.task.support.shape[1] + first.task.query.shape[1] == 60
    assert first.task.support.shape[2] <= 8 and first.task.classes <= 3
