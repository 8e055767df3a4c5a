"""Letting several tuning runs share their passes over one frozen backbone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from knowstfm.adapt.adapters import Adapter
from knowstfm.adapt.episodes import Episodes
from knowstfm.adapt.settings import TuningJob, TuningSettings
from knowstfm.models.accelerate import accelerated
from knowstfm.models.backbone import Backbone
from knowstfm.models.device import free_bytes
from knowstfm.models.task import Episode

MOST_RUNS = 72  # one sweep
HEADROOM = 2  # on the activations that a pass keeps, for its passing ones and their gradients
WEIGHT_COPIES = 8  # a run's own at most: weights, gradients, two moments, their stack and its gradient, best and result


def batches(model: Backbone, jobs: Sequence[TuningJob], together: int | None) -> Iterator[list[int]]:
    """The jobs' indices, in groups that step together: to be stacked into one pass, or else to share their stems."""
    stacked, alike = is_stacked(model, together), defaultdict(list)
    for index, job in enumerate(jobs):
        episodes, settings = Episodes(job), job.settings
        shapes = job.rows.shape, job.target, len(episodes.held_out), episodes.draw().answers.shape
        inputs = tuple(job.about_columns)
        unstacked = episodes.fingerprint if has_frozen_stem(model, settings) else index
        common = (shapes, inputs) if stacked else unstacked
        alike[common, settings.adaptation == "full", settings.precision, settings.compile].append(index)
    for indices in alike.values():
        size = together or (runs_that_fit(model, [jobs[index] for index in indices]) if stacked else MOST_RUNS)
        yield from (indices[first : first + size] for first in range(0, len(indices), size))


def runs_that_fit(model: Backbone, jobs: list[TuningJob]) -> int:
    """How many of these alike jobs the card's free memory holds in one pass."""
    free, wanted = free_bytes(next(model.parameters()).device), min(len(jobs), MOST_RUNS)
    if free is None or wanted == 1:
        return wanted
    try:
        activations = kept_bytes(model, jobs[0])
    except torch.OutOfMemoryError:  # a run that is not stacked needs less, as its attention is fused
        return 1
    weights = sum(weight.nbytes for weight in model.parameters())
    fitting = max(free // (HEADROOM * activations + WEIGHT_COPIES * weights), 1)
    # A power of two, so that small changes of the free memory do not each bring a new size to compile.
    return wanted if fitting >= wanted else 1 << (fitting.bit_length() - 1)


@torch.enable_grad()
def kept_bytes(model: Backbone, job: TuningJob, runs: int = 1) -> int:
    """What a stacked pass of so many runs keeps for its backward pass, counted on a trial with all the job's rows."""
    episodes, storages = Episodes(job), {}
    episode = episodes.validation() if len(episodes.held_out) else episodes.episode(*[episodes.training] * 2)
    task = join([episode] * runs).to(next(model.parameters()).device).task
    weights = stack([Adapter(model, job.settings, job.seed)()] * runs)

    def count(tensor: Tensor) -> Tensor:
        storage = tensor.untyped_storage()
        storages[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    counting = torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor)
    with counting, accelerated(model, job.settings.precision, compile=False) as forward:
        forward(task, weights, True)
    return sum(storages.values())


def is_stacked(model: Backbone, together: int | None) -> bool:
    """One run leaves a GPU mostly idle but already keeps a CPU busy, so only a GPU stacks unless told to."""
    return model.traceable and (together is not None or next(model.parameters()).is_cuda)


def has_frozen_stem(model: Backbone, settings: TuningSettings) -> bool:
    return model.has_stem and settings.adaptation != "full"


@torch.no_grad()
def with_stems(model: Backbone, episodes: list[Episode], fingerprints: list[bytes]) -> list[Episode]:
    """Each episode with its stem, which is computed once for all that have one fingerprint."""
    distinct = dict(zip(fingerprints, episodes, strict=True))
    stems = dict(zip(distinct, model.stem(join(list(distinct.values())).task).split(1), strict=True))
    return [
        Episode(replace(episode.task, stem=stems[fingerprint]), episode.answers)
        for episode, fingerprint in zip(episodes, fingerprints, strict=True)
    ]


def join(episodes: list[Episode]) -> Episode:
    """One episode whose tables are those of `episodes`."""
    if len(episodes) == 1:
        return episodes[0]
    names = episodes[0].task.tensors()
    tables: dict = {name: torch.cat([getattr(episode.task, name) for episode in episodes]) for name in names}
    return Episode(replace(episodes[0].task, **tables), torch.cat([episode.answers for episode in episodes]))


def stack(weights: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """The runs' stand-in tensors along a new first axis. They differ only in their slots, and a slot at zero is off."""
    examples = {name: tensor for run in weights for name, tensor in run.items()}
    return {
        name: torch.stack([run[name] if name in run else torch.zeros_like(example) for run in weights])
        for name, example in examples.items()
    }
