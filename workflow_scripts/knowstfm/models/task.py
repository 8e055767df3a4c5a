"""What every backbone reads.

Shapes, here and throughout: B tables, S support rows, Q query rows, R = S + Q rows, C columns, K classes,
E embedding, H heads.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor


@dataclass(frozen=True)
class Task:
    """Labelled support rows and the query rows to classify, unscaled: a backbone scales from the support alone."""

    support: Tensor  # (B, S, C) float32, NaN where missing
    labels: Tensor  # (B, S) int64, below `classes`
    query: Tensor  # (B, Q, C)
    classes: int
    graph: Tensor | None = None  # (B, C, C) float32 0/1, symmetric, with an empty diagonal
    categorical: Tensor | None = None  # (B, C) bool: the column holds codes 0, 1, ... that have no order
    stem: Tensor | None = None  # `Backbone.stem` of this task, where it is known already

    def to(self, device: torch.device) -> "Task":
        moved: dict = {name: value.to(device) for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, **moved)


@dataclass(frozen=True)
class Episode:
    """A task with the right answers to its queries: what one optimiser step learns from."""

    task: Task
    answers: Tensor  # (B, Q) int64

    def to(self, device: torch.device) -> "Episode":
        return Episode(self.task.to(device), self.answers.to(device))
