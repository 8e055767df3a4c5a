"""Several runs as one batched pass over a shared frozen backbone."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.func import functional_call, vmap

from knowstfm.models.backbone import Backbone
from knowstfm.models.task import Task


def forward_each(model: Backbone, weights: list[dict[str, Tensor]], tasks: list[Task]) -> Tensor:
    """Logits (runs, Q, K) of one single-table task per run, each under that run's stand-in weights."""
    if len(tasks) == 1:
        return functional_call(model, weights[0], (tasks[0],))
    tables = [{name: value for name, value in vars(task).items() if isinstance(value, Tensor)} for task in tasks]

    def forward(weights: dict[str, Tensor], table: dict) -> Tensor:
        return functional_call(model, weights, (replace(tasks[0], **table),))[0]

    return vmap(forward)(stack(weights), stack(tables))


def stack(members: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    """Runs differ only in which slots they set, and a slot at zero is off."""
    examples = {name: tensor for member in members for name, tensor in member.items()}
    return {
        name: torch.stack([member[name] if name in member else torch.zeros_like(example) for member in members])
        for name, example in examples.items()
    }
