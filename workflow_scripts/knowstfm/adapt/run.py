"""The state of one tuning job, and what it reports."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.adapt.adapters import Adapter
from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.settings import LEARNING_RATES, WEIGHT_DECAY, TuningJob
from knowstfm.models.backbone import Backbone


@dataclass(frozen=True)
class TuningReport:
    """Losses are the target's, on the validation rows, and NaN if the table was too small to hold any out."""

    steps: int
    best_step: int  # 0: tuning never helped, and the model is the pretrained one, without slots
    loss_before: float
    loss_after: float
    validation_rows: int
    slots: str | None = None  # those that tuning ran with, in depth order, as in "hard, soft"; None in older files


class Run:
    """One job's adapter, optimiser and best state so far."""

    def __init__(self, model: Backbone, job: TuningJob) -> None:
        self.settings = job.settings
        self.slots = ", ".join(job.settings.slots(len(model.graph_slots())))
        self.episodes = Episodes(job)
        self.adapter = Adapter(model, job.settings, job.seed)
        rate = job.settings.learning_rate or LEARNING_RATES[job.settings.adaptation]
        self.optimiser = torch.optim.AdamW(self.adapter.parameters(), rate, weight_decay=WEIGHT_DECAY, fused=True)
        self.best: dict[str, Tensor] = {}
        self.steps = self.best_step = self.stale = 0
        self.loss_before = self.best_loss = float("nan")

    def step(self) -> None:
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.steps += 1

    @torch.no_grad()
    def judge(self, loss: float) -> None:
        if loss < self.best_loss:  # false for NaN, so a run that diverged is never kept
            self.best = {name: tensor.clone() for name, tensor in self.adapter().items()}
            self.best_loss, self.best_step, self.stale = loss, self.steps, 0
        else:
            self.stale += 1

    def finished(self) -> bool:
        return self.steps == self.settings.max_steps or self.stale == self.settings.patience

    def report(self) -> TuningReport:
        losses, held_out = (self.loss_before, self.best_loss), len(self.episodes.held_out)
        return TuningReport(self.steps, self.best_step, *losses, held_out, self.slots)
