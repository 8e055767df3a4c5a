"""Episodic fine-tuning with early stopping (KnowsTFM, algorithm 1 and section 4)."""

import logging
import warnings
from collections import deque
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor

from knowstfm.adapt.lockstep import batches, is_stacked
from knowstfm.adapt.passes import Passes
from knowstfm.adapt.run import Run, TuningReport
from knowstfm.adapt.settings import (
    PAPER_SCHEDULE,
    STEPS_PER_EVALUATION,
    TuningJob,
    TuningSettings,
)
from knowstfm.models.accelerate import accelerated, is_compiled
from knowstfm.models.backbone import Backbone
from knowstfm.targets.base import Target

log = logging.getLogger(__name__)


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
    settings = runs[0].settings
    steps = settings.max_steps * len(runs)
    # A compiled stack keeps the runs that have finished, because every change of its size would be compiled anew.
    keeps_size = stacked and is_compiled(model, settings.compile, steps)
    with accelerated(model, settings.precision, settings.compile, steps) as forward:
        passes = Passes(model, forward, runs, stacked)
        validation = dict(zip(runs, passes.prepared([run.episodes.validation() for run in runs]), strict=True))
        for run, loss in zip(runs, passes.losses(list(validation.values()), adapted=False).tolist(), strict=True):
            run.loss_before = run.best_loss = loss
        while active := [run for run in runs if not run.finished()]:
            passes = passes if keeps_size else passes.of(active)
            passes.set_gradients([run.episodes.draw() for run in passes.runs])
            for run in active:
                run.step()
            if due := [run for run in active if run.steps % STEPS_PER_EVALUATION == 0 or run.finished()]:
                after = passes.of(due).losses([validation[run] for run in due])
                for run, loss in zip(due, after.tolist(), strict=True):
                    run.judge(loss)
