"""What every backbone reads.

Shapes, here and throughout: B tables, S support rows, Q query rows, R = S + Q rows, C columns, K classes,
E embedding, H heads.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor

from knowstfm.targets.base import Target


@dataclass(frozen=True)
class Task:
    """Labelled support rows and the query rows to predict, unscaled: a backbone scales from the support alone."""

    support: Tensor  # (B, S, C) float32, NaN where missing
    labels: Tensor  # (B, S), as the target encodes them. For KernelNet, B labellings may share one table's rows
    query: Tensor  # (B, Q, C)
    target: Target
    graph: Tensor | None = None  # (B, C, C) float32 0/1, symmetric, with an empty diagonal
    categorical: Tensor | None = None  # (B, C) bool: the column holds codes 0, 1, ... that have no order
    stem: Tensor | None = None  # `Backbone.stem` of this task, where it is known already
    evidence: Tensor | None = None  # (B, K + 2, C): `PooledEvidence.stacked`
    covariates: Tensor | None = None  # (B, C) bool: the column is not a gene
    # The queries were measured otherwise, and brought here by `features.platforms`. Another cohort's class shares are
    # not known, so the logits then treat the classes as equally common.
    other_platform: bool = False
    cohort: Tensor | None = None  # (B, 3, C), if they were brought as a whole cohort: `platforms.replication`

    @property
    def classes(self) -> int:
        """K, for the backbones that classify."""
        return self.target.outputs

    def tensors(self) -> dict[str, Tensor]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: part for name, part in parts.items() if isinstance(part, Tensor)}

    def to(self, device: torch.device) -> Task:
        moved: dict = {name: part.to(device) for name, part in self.tensors().items()}
        return replace(self, **moved)


@dataclass(frozen=True)
class Episode:
    """A task with the right answers to its queries: what one optimiser step learns from."""

    task: Task
    answers: Tensor  # (B, Q)

    def loss(self, outputs: Tensor) -> Tensor:
        """(B,): each table's mean over its queries."""
        return self.task.target.loss(outputs, self.answers).mean(1)

    def to(self, device: torch.device) -> Episode:
        return Episode(self.task.to(device), self.answers.to(device))


@contextmanager
def with_gradients() -> Iterator[None]:
    """Whatever mode the caller has put PyTorch in. A tensor made in inference mode could never enter a gradient."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
