"""Putting several tuning runs into one batched pass over a shared frozen backbone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.settings import TuningJob
from knowstfm.models.backbone import Backbone
from knowstfm.models.task import Episode

GPU_CELLS = 131_072  # rows x columns in one pass
MOST_RUNS = 72  # one sweep


def batches(model: Backbone, jobs: Sequence[TuningJob], together: int | None) -> Iterator[list[int]]:
    """The jobs' indices, in groups that can share their passes.

    One run leaves a GPU mostly idle but already keeps a CPU busy, so unless `together` is given only a GPU batches.
    """
    cells = GPU_CELLS if next(model.parameters()).is_cuda else 0
    alike = defaultdict(list)
    for index, job in enumerate(jobs):
        episodes, settings = Episodes(job), job.settings
        shapes = job.rows.shape, job.classes, len(episodes.held_out), episodes.draw().answers.shape
        inputs = job.graph is None, job.categorical is None
        alike[shapes, inputs, settings.adaptation == "full", settings.precision, settings.compile].append(index)
    for indices in alike.values():
        fitting = min(cells // max(jobs[indices[0]].rows.numel(), 1), MOST_RUNS)
        size = max(together or fitting, 1) if model.traceable else 1
        yield from (indices[first : first + size] for first in range(0, len(indices), size))


def join(episodes: list[Episode]) -> Episode:
    """One episode whose tables are those of `episodes`."""
    if len(episodes) == 1:
        return episodes[0]
    names = [name for name, part in vars(episodes[0].task).items() if torch.is_tensor(part)]
    tables: dict = {name: torch.cat([getattr(episode.task, name) for episode in episodes]) for name in names}
    return Episode(replace(episodes[0].task, **tables), torch.cat([episode.answers for episode in episodes]))


def stack(weights: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The runs' stand-in tensors along a new first axis. They differ only in their slots, and a slot at zero is off."""
    examples = {name: tensor for run in weights for name, tensor in run.items()}
    return {
        name: torch.stack([run[name] if name in run else torch.zeros_like(example) for run in weights])
        for name, example in examples.items()
    }
