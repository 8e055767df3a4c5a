"""Episodic fine-tuning with early stopping (KnowsTFM, algorithm 1 and section 4)."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.adapt.adapters import Adapter
from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.lockstep import batches, has_frozen_stem, is_stacked, join, stack, with_stems
from knowstfm.adapt.settings import (
    LEARNING_RATES,
    PAPER_SCHEDULE,
    STEPS_PER_EVALUATION,
    WEIGHT_DECAY,
    TuningJob,
    TuningSettings,
)
from knowstfm.models.accelerate import accelerated, is_compiled
from knowstfm.models.backbone import Backbone
from knowstfm.models.device import autocast
from knowstfm.models.task import Episode
from knowstfm.targets.base import Target

log = logging.getLogger(__name__)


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

    def judge(self, loss: float, weights: dict[str, Tensor]) -> None:
        if loss < self.best_loss:  # false for NaN, so a run that diverged is never kept
            self.best = {name: tensor.detach().clone() for name, tensor in weights.items()}
            self.best_loss, self.best_step, self.stale = loss, self.steps, 0
        else:
            self.stale += 1

    def finished(self) -> bool:
        return self.steps == self.settings.max_steps or self.stale == self.settings.patience

    def report(self) -> TuningReport:
        losses, held_out = (self.loss_before, self.best_loss), len(self.episodes.held_out)
        return TuningReport(self.steps, self.best_step, *losses, held_out, self.slots)


def finetune(
    model: Backbone,
    rows: Tensor,
    labels: Tensor,
    classes: int | Target,
    settings: TuningSettings,
    seed: int,
    graph: Tensor | None = None,
    categorical: Tensor | None = None,
) -> tuple[Backbone, TuningReport]:
    """A tuned copy of `model`, at its best validation loss. It runs on the device that `model` is on."""
    return finetune_many(model, [TuningJob(rows, labels, classes, settings, seed, graph, categorical)])[0]


def finetune_many(
    model: Backbone, jobs: Sequence[TuningJob], together: int | None = None
) -> list[tuple[Backbone, TuningReport]]:
    """A tuned copy of `model` for each job, with its report.

    Up to `together` sweep points or folds of one shape share each pass. A group that runs out of memory starts again
    as two halves. Its seeds decide its results, so they stay the same.

    Examples
    --------
    >>> from knowstfm import build_backbone
    >>> model = build_backbone("nanotabpfn-small", width=8, heads=2, hidden=8, layers=1)
    >>> job = TuningJob(torch.eye(12), torch.arange(12) % 2, 2, TuningSettings("lora", max_steps=2), seed=0)
    >>> [report.steps for tuned, report in finetune_many(model, [job])]
    [2]
    """
    for job in jobs:
        model.check(len(job.rows), job.rows.shape[1], job.target.outputs, tuning=True)
    for settings in dict.fromkeys(job.settings for job in jobs):
        report_surplus_slots(model, settings)
    frozen = deepcopy(model).requires_grad_(False).eval()
    results: dict[int, tuple[Backbone, TuningReport]] = {}
    waiting = deque(batches(frozen, jobs, together))
    while waiting:
        batch = waiting.popleft()
        try:
            tuned = tune_copies(model, frozen, [jobs[index] for index in batch], is_stacked(frozen, together))
            results.update(zip(batch, tuned, strict=True))
        except torch.OutOfMemoryError:  # retried outside this block, whose traceback holds on to the memory
            if len(batch) == 1:
                raise
            log.info("%d runs in one pass ran out of memory, and start again in two halves.", len(batch))
            waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
    return [results[index] for index in range(len(jobs))]


def report_surplus_slots(model: Backbone, settings: TuningSettings) -> None:
    """Say so if the schedule is longer than the model has slots. The paper's suits any backbone, so it only logs."""
    used = settings.slots(len(model.graph_slots()))
    surplus = settings.schedule[len(used) :]
    if settings.adaptation == "knowstfm" and set(surplus) - set(used[-1:]):
        message = (
            f"This {type(model).__name__} has {len(used)} graph slot{'s' * (len(used) != 1)}, so the schedule "
            f"{list(settings.schedule)} runs as {list(used)}, and {list(surplus)} is left out."
        )
        if settings.schedule == PAPER_SCHEDULE:
            log.info(message)
        else:
            warnings.warn(f"{message} Shorten it, or take a deeper backbone.", stacklevel=3)


def tune_copies(
    model: Backbone, frozen: Backbone, jobs: list[TuningJob], stacked: bool
) -> list[tuple[Backbone, TuningReport]]:
    """Tune one group on `frozen`, and load each run's best weights into a copy of `model`."""
    runs = [Run(frozen, job) for job in jobs]
    if len(runs[0].episodes.held_out):
        tune(frozen, runs, stacked)
    else:
        message = "No class has the three rows that validation needs, so the model is used without tuning."
        warnings.warn(message, stacklevel=3)
    copies = [deepcopy(model).eval() for _ in runs]
    for tuned, run in zip(copies, runs, strict=True):
        tuned.load_state_dict(run.best, strict=False)
    return [(tuned, run.report()) for tuned, run in zip(copies, runs, strict=True)]


@torch.enable_grad()
def tune(model: Backbone, runs: list[Run], stacked: bool) -> None:
    """Step all runs together, until each has finished. If `stacked`, each step of all of them is one pass."""
    device, settings = next(model.parameters()).device, runs[0].settings
    steps = settings.max_steps * len(runs)
    # A compiled stack keeps the runs that have finished, because every change of its size would be compiled anew.
    keeps_size = stacked and is_compiled(model, settings.compile, steps)
    with accelerated(model, settings.precision, settings.compile, steps) as forward:

        def deal(draw: Callable[[Episodes], Episode]) -> dict[Run, Episode]:
            episodes = [draw(run.episodes).to(device) for run in runs]
            if has_frozen_stem(model, settings):
                with autocast(model, device, settings.precision):
                    episodes = with_stems(model, episodes, [run.episodes.fingerprint for run in runs])
            return dict(zip(runs, episodes, strict=True))

        def losses(weights: dict[Run, dict[str, Tensor]], episodes: dict[Run, Episode]) -> Iterator[Tensor]:
            """Of each pass in turn, one for each of its runs."""
            for group in [list(weights)] if stacked else [[run] for run in weights]:
                episode, given = join([episodes[run] for run in group]), [weights[run] for run in group]
                outputs = forward(episode.task, stack(given), True) if len(group) > 1 else forward(episode.task, *given)
                yield episode.loss(outputs)

        validation = deal(Episodes.validation)
        with torch.no_grad():
            before = torch.cat(list(losses({run: {} for run in runs}, validation)))
        for run, loss in zip(runs, before.tolist(), strict=True):
            run.loss_before = run.best_loss = loss
        while active := [run for run in runs if not run.finished()]:
            runs = runs if keeps_size else active
            for training_loss in losses({run: run.adapter() for run in runs}, deal(Episodes.draw)):
                training_loss.sum().backward()
            for run in active:
                run.step()
            if due := [run for run in active if run.steps % STEPS_PER_EVALUATION == 0 or run.finished()]:
                with torch.no_grad():
                    weights = {run: run.adapter() for run in due}
                    after = torch.cat(list(losses(weights, validation)))
                for run, loss in zip(due, after.tolist(), strict=True):
                    run.judge(loss, weights[run])
