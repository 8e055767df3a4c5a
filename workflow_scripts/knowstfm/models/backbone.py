"""What the estimator, tuning and pretraining ask of a model."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from knowstfm.models.slots import GraphSlot
from knowstfm.models.task import Task

QUERY_CELLS = 32_768  # query rows x columns in one pass of `predict`


class Backbone(nn.Module):
    """An in-context classifier. A query row's logits depend on the support rows and on that row alone."""

    max_classes: int | None = None
    max_columns: int = 100  # how many columns selection="auto" keeps
    mixed_precision: bool = True  # False: never autocast or compile it

    def __init__(self, settings: Any) -> None:
        """`settings` is a frozen dataclass of JSON values, from which a checkpoint rebuilds the model."""
        super().__init__()
        self.settings = settings

    def forward(self, task: Task) -> Tensor:
        """Logits, (B, Q, task.classes)."""
        raise NotImplementedError

    def graph_slots(self) -> list[GraphSlot]:
        """In depth order, the slots of the feature-attention blocks whose bias can reach the output."""
        return [module for module in self.modules() if isinstance(module, GraphSlot)]

    def adapted_blocks(self) -> list[nn.Module]:
        """The feature-attention blocks. LoRA goes on every weight matrix inside them: QKV, output and the MLP's two."""
        raise NotImplementedError

    def check(self, rows: int, columns: int, classes: int, tuning: bool = False) -> None:
        """Refuse, before any work, a table that this model cannot take."""
        if self.max_classes is not None and classes > self.max_classes:
            raise ValueError(
                f"The labels have {classes} classes, but {type(self).__name__} has {self.max_classes} outputs. "
                "Merge rare classes, or use the default model, which has no such limit."
            )

    @torch.no_grad()
    def predict(self, task: Task) -> Tensor:
        """Logits for any number of query rows, in bounded memory.

        Always float32: bfloat16 rounding depends on the shape of a batch, which would tie a row to its company.
        """
        _, support, columns = task.support.shape
        self.check(support, columns, task.classes)
        # Each pass repeats the work on the support rows, so a chunk is never much smaller than they are.
        chunks = task.query.split(max(QUERY_CELLS // max(columns, 1), support), dim=1)
        with torch.autocast(task.query.device.type, enabled=False):
            return torch.cat([self(replace(task, query=chunk)) for chunk in chunks], dim=1)
