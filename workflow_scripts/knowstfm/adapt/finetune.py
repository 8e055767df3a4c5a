"""Episodic fine-tuning with early stopping (KnowsTFM, algorithm 1 and section 4)."""

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.adapt.adapters import Adapter
from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.lockstep import forward_each
from knowstfm.adapt.settings import LEARNING_RATES, STEPS_PER_EVALUATION, WEIGHT_DECAY, TuningSettings
from knowstfm.models.backbone import Backbone
from knowstfm.models.device import autocast

__all__ = ["TuningJob", "TuningReport", "TuningSettings", "finetune", "finetune_many"]


@dataclass(frozen=True)
class TuningJob:
    rows: Tensor  # (R, C) float32, NaN where missing
    labels: Tensor  # (R,) int64
    classes: int
    settings: TuningSettings
    seed: int
    graph: Tensor | None = None  # (C, C)
    categorical: Tensor | None = None  # (C,)


@dataclass(frozen=True)
class TuningReport:
    """Losses are cross-entropies on the validation rows, and NaN if the table was too small to hold any out."""

    steps: int
    best_step: int  # 0: tuning never helped, and the model is the pretrained one, without slots
    loss_before: float
    loss_after: float
    validation_rows: int


class Run:
    """One job's adapter, optimiser and best state so far."""

    def __init__(self, model: Backbone, job: TuningJob) -> None:
        if job.settings.adaptation == "knowstfm" and job.graph is None:
            raise ValueError("adaptation='knowstfm' needs a graph. Give one, or use adaptation='lora'.")
        model.check(len(job.rows), job.rows.shape[1], job.classes, tuning=True)
        self.settings = job.settings
        self.episodes = Episodes(job.rows, job.labels, job.classes, job.seed, job.graph, job.categorical)
        self.adapter = Adapter(model, job.settings, job.seed)
        rate = job.settings.learning_rate or LEARNING_RATES[job.settings.adaptation]
        self.optimiser = torch.optim.AdamW(self.adapter.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
        self.best: dict[str, Tensor] = {}
        self.steps = self.best_step = self.stale = 0
        self.loss_before = self.best_loss = float("nan")

    def judge(self, loss: float, weights: dict[str, Tensor]) -> None:
        if loss < self.best_loss:  # false for NaN, so a run that diverged is never kept
            self.best = {name: tensor.detach().clone() for name, tensor in weights.items()}
            self.best_loss, self.best_step, self.stale = loss, self.steps, 0
        else:
            self.stale += 1

    def finished(self) -> bool:
        return self.steps == self.settings.max_steps or self.stale == self.settings.patience

    def report(self) -> TuningReport:
        return TuningReport(self.steps, self.best_step, self.loss_before, self.best_loss, len(self.episodes.held_out))


def finetune(
    model: Backbone,
    rows: Tensor,
    labels: Tensor,
    classes: int,
    settings: TuningSettings,
    seed: int,
    graph: Tensor | None = None,
    categorical: Tensor | None = None,
) -> tuple[Backbone, TuningReport]:
    """A tuned copy of `model`, at its best validation loss. It runs on the device that `model` is on."""
    return finetune_many(model, [TuningJob(rows, labels, classes, settings, seed, graph, categorical)])[0]


def finetune_many(model: Backbone, jobs: Sequence[TuningJob]) -> list[tuple[Backbone, TuningReport]]:
    """What `finetune` gives for each job. Jobs whose episodes have one shape share their passes."""
    frozen = deepcopy(model).requires_grad_(False).eval()
    runs = [Run(frozen, job) for job in jobs]
    for run in runs:
        if len(run.episodes.held_out):
            with torch.enable_grad():
                tune(frozen, [run])
        else:
            warnings.warn(
                "No class has the three rows that validation needs, so the model is used without tuning.", stacklevel=2
            )
    results = []
    for run in runs:
        tuned = deepcopy(model).eval()
        tuned.load_state_dict(run.best, strict=False)
        results.append((tuned, run.report()))
    return results


def tune(model: Backbone, runs: list[Run]) -> None:
    device = next(model.parameters()).device
    precision = runs[0].settings.precision

    def losses(weights: list[dict[str, Tensor]], episodes: list) -> Tensor:
        episodes = [episode.to(device) for episode in episodes]
        with autocast(model, device, precision):
            logits = forward_each(model, weights, [episode.task for episode in episodes])
        return F.cross_entropy(logits.float().mT, torch.cat([e.answers for e in episodes]), reduction="none").mean(1)

    with torch.no_grad():
        before = losses([{} for _ in runs], [run.episodes.validation() for run in runs])
    for run, loss in zip(runs, before.tolist(), strict=True):
        run.loss_before = run.best_loss = loss
    while runs := [run for run in runs if not run.finished()]:
        losses([run.adapter() for run in runs], [run.episodes.draw() for run in runs]).sum().backward()
        for run in runs:
            run.optimiser.step()
            run.optimiser.zero_grad()
            run.steps += 1
        if due := [run for run in runs if run.steps % STEPS_PER_EVALUATION == 0 or run.finished()]:
            with torch.no_grad():
                weights = [run.adapter() for run in due]
                after = losses(weights, [run.episodes.validation() for run in due])
            for run, loss, state in zip(due, after.tolist(), weights, strict=True):
                run.judge(loss, state)
