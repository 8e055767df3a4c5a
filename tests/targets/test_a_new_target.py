"""A target that the library has never met is tuned, pretrained and evaluated with no change to any of the three."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from knowstfm.adapt.finetune import TuningSettings, finetune
from knowstfm.evaluation.baselines import build_baseline
from knowstfm.evaluation.intervals import difference, score_interval
from knowstfm.evaluation.permutation import permuted_labels
from knowstfm.evaluation.splits import make_splits, out_of_fold
from knowstfm.models.backbone import Backbone
from knowstfm.models.task import Episode, Task
from knowstfm.pretrain.loop import pretrain
from knowstfm.pretrain.recipes import Recipe
from knowstfm.targets.base import Estimate, Target
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge


@dataclass(frozen=True)
class Amount(Target):
    outputs: int = 1

    @classmethod
    def learn(cls, y):
        return cls(), np.asarray(y, np.float32)

    def strata(self, values):
        return (values > np.median(values)).astype(int)

    def loss(self, outputs, answers):
        return (outputs[..., 0] - answers).square()

    def score(self, predictions, values):
        errors = Estimate.mean_within(-((predictions - values) ** 2).mean(axis=0), np.ones(len(values), bool))
        return Estimate(errors.value, errors.shares, is_proportion=False)

    def baseline(self, name, seed):
        return {"ridge": Ridge(), "mean": DummyRegressor()}[name]


@dataclass(frozen=True)
class NoSettings:
    pass


class Slopes(Backbone):
    """Regresses on each column of the support rows, and learns how far to trust that."""

    def __init__(self):
        super().__init__(NoSettings())
        self.trust = torch.nn.Linear(1, 1, bias=False)
        torch.nn.init.zeros_(self.trust.weight)

    def forward(self, task):
        return self.trust(task.query @ (task.support * task.labels[..., None]).mean(1)[..., None])


def simulated(seed, rows=60):
    table = np.random.default_rng(seed).normal(size=(rows, 3)).astype(np.float32)
    return table, table @ np.float32([1, -1, 0])


def test_tuning():
    rows, amounts = map(torch.from_numpy, simulated(0))
    tuned, report = finetune(Slopes(), rows, amounts, Amount(), TuningSettings("full", 30, learning_rate=0.05), 0)
    assert report.loss_after < report.loss_before / 3
    assert tuned.condition(Task(rows[None], amounts[None], rows[None, :0], Amount())).importances[2] < 0.1


def test_pretraining():
    def prior(draw):
        rows, amounts = (torch.from_numpy(each)[None] for each in simulated(draw.index))
        return Episode(Task(rows[:, :40], amounts[:, :40], rows[:, 40:], Amount()), amounts[:, 40:])

    losses = pretrain(Slopes(), prior, Recipe(steps=40, learning_rate=0.05), "slopes.safetensors")
    assert np.mean(losses[-10:]) < losses[0] / 3


def test_evaluation():
    rows, y = simulated(0)
    (target, values), groups = Amount.learn(y), np.arange(60)
    splits = make_splits(target.strata(values), 3, [0, 1])

    def score(name, values):
        predictions = out_of_fold(lambda: build_baseline(name, target, 0), target, pd.DataFrame(rows), values, splits)
        return target.score(predictions, values)

    ridge, mean, weights = score("ridge", values), score("mean", values), target.weights(values)
    assert difference(ridge, [mean], weights, groups).low > 0.5
    interval = score_interval(mean, weights, groups)
    assert interval.low < -2 < interval.high < 0  # the amounts' variance is 2
    assert score("ridge", permuted_labels(values, groups, np.random.default_rng(0))).value < -1
