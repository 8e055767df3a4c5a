import json

import numpy as np
import pytest
import torch
from knowstfm import build_backbone
from knowstfm.graphs.index import GraphIndex
from knowstfm.papers.knowstfm.arms import Arm
from knowstfm.papers.knowstfm.scoring import TrainingSet, score_splits
from knowstfm.papers.knowstfm.splits import split_dataset

GENES = [f"G{gene:02d}" for gene in range(40)]
STAR = GraphIndex.from_links([*GENES, "elsewhere"], [(GENES[0], gene) for gene in GENES[1:20]])
TUNING = {"adaptation": "knowstfm", "max_steps": 10, "rank": 4, "alpha": 8, "compile": False, "precision": "float32"}


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    return build_backbone("nanotabpfn-small", width=16, heads=2, hidden=16, layers=2)


def links(control, graph=STAR, **fields):
    return Arm(None, {}, graph=graph, control=control, **fields).graph_over(GENES).project(GENES).toarray()


def test_each_control_keeps_what_it_should_of_the_graph():
    true, random, shuffled = links(None), links("random"), links("shuffled")
    assert true.sum() == random.sum() == 38
    assert sorted(shuffled.sum(0)) == sorted(true.sum(0)) != sorted(random.sum(0))
    assert (shuffled != true).any()
    assert (links("random") == random).all()
    assert not links("diagonal", None).any()
    assert links("random", None, density=0.5).sum() == 40 * 39 / 2


def test_the_papers_sweep_has_72_points_with_alpha_at_twice_the_rank(configure):
    config = configure()
    sweep = config["arms"]["knowstfm_sweep"]["sweep"]
    points = Arm(build_backbone("nanotabpfn-base"), config["tuning"], sweep).points()
    assert len({json.dumps(point) for point in points}) == 72
    assert all(point["alpha"] == 2 * point["rank"] for point in points)
    assert len(Arm(build_backbone("nanotabicl-base"), config["tuning"], sweep).points()) == 36  # it has two slots


@pytest.mark.parametrize("width", [1, 4])
def test_a_sweep_keeps_each_splits_point_with_the_lowest_validation_loss(model, panel, monkeypatch, width):
    trainings = [TrainingSet(panel[GENES], panel["label"].to_numpy(), seed) for seed in (0, 1)]
    rates = [1e-7, 3e-2, 1e-4]
    alone = [Arm(model, TUNING | {"learning_rate": rate}, graph=STAR).fit(trainings) for rate in rates]
    losses = np.array([[fitted.tuning_.loss_after for fitted, _ in results] for results in alone])
    monkeypatch.setattr("knowstfm.papers.knowstfm.arms.WIDTH", width)
    swept = Arm(model, TUNING, {"learning_rate": rates}, STAR).fit(trainings)
    assert np.ptp(losses, axis=0).all()
    assert [json.loads(details["chosen"])["learning_rate"] for _, details in swept] == [
        rates[i] for i in losses.argmin(0)
    ]


def test_test_rows_and_their_labels_change_no_weight_and_a_seed_repeats(model, panel, tmp_path):
    split, weights = split_dataset(panel, [0], 3)[0], []
    tampered = panel.copy()
    tampered.iloc[split.test, 2:] *= -5
    tampered.iloc[split.test, 1] = panel["label"].iloc[split.test].map({"a": "b", "b": "a"})

    def fit(trainings):
        [(fitted, details)] = Arm(model, TUNING | {"learning_rate": 0.01}, graph=STAR).fit(trainings)
        assert details["best_step"] > 0
        weights.append(fitted.model_.state_dict())
        return [(fitted, details)]

    tables = [panel, panel, tampered]
    losses = [score_splits(table, [split], fit, {}, tmp_path / str(i))["log_loss"][0] for i, table in enumerate(tables)]
    assert losses[0] == losses[1] != losses[2]
    torch.testing.assert_close(weights[0], weights[2], rtol=0, atol=0)
