"""What the estimator, tuning and pretraining ask of a model."""

from dataclasses import replace
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from knowstfm.models.slots import GraphSlot
from knowstfm.models.task import Task

QUERY_CELLS = 32_768  # query rows x columns in one pass of `predict`


class Backbone(nn.Module):
    """An in-context classifier. A query row's logits depend on the support rows and on that row alone."""

    max_classes: int | None = None
    max_columns: int = 100  # how many columns selection="auto" keeps
    column_limit: int | None = None  # beyond it, attention between all columns would take hours
    mixed_precision: bool = True  # False: never autocast or compile it
    traceable: bool = False  # no branch depends on the data, so `torch.compile` and `torch.vmap` can run it
    needs_tuning: bool = False  # too weak zero-shot, so adaptation="auto" tunes it
    has_stem: bool = False  # much of a pass comes before all that LoRA adapts, so runs can share it

    def __init__(self, settings: Any) -> None:
        """`settings` is a frozen dataclass of JSON values, from which a checkpoint rebuilds the model."""
        super().__init__()
        self.settings = settings

    def forward(self, task: Task) -> Tensor:
        """Logits, (B, Q, task.classes)."""
        raise NotImplementedError

    def stem(self, task: Task) -> Tensor:
        """With `has_stem`: what `forward` computes before any graph or adapted block, (B, ...)."""
        raise NotImplementedError

    def graph_slots(self) -> list[GraphSlot]:
        """In depth order, the slots of the feature-attention blocks whose bias can reach the output."""
        return [module for module in self.modules() if isinstance(module, GraphSlot)]

    def adapted_blocks(self) -> list[nn.Module]:
        """The feature-attention blocks. LoRA goes on every weight matrix inside them: QKV, output and the MLP's two."""
        raise NotImplementedError

    def feature_attention(self, task: Task) -> Tensor:
        """Attention between columns in each block that has a slot, averaged over all rows: (B, blocks, H, C, C).

        Entry (i, j) is how much column i reads column j. What a row lacks of 1 went to the label or CLS tokens.
        """
        raise NotImplementedError(f"{type(self).__name__} has no attention maps; NanoTabPFN and NanoTabICL do.")

    def check(self, rows: int, columns: int, classes: int, tuning: bool = False) -> None:
        """Refuse, before any work, a table that this model cannot take."""
        if self.max_classes is not None and classes > self.max_classes:
            raise ValueError(
                f"The labels have {classes} classes, but {type(self).__name__} has {self.max_classes} outputs. "
                "Merge rare classes, or use the default model, which has no such limit."
            )
        fix = f"Keep fewer columns (selection={self.max_columns}), or use the default model, which is far lighter."
        if self.column_limit is not None and columns > self.column_limit:
            raise ValueError(
                f"{type(self).__name__} takes at most {self.column_limit:,} columns, not {columns:,}: its attention "
                f"would weigh {rows * columns**2:.1e} pairs of cells in every block. {fix}"
            )
        device = next(self.parameters()).device
        memory = torch.cuda.mem_get_info(device)[1] if device.type == "cuda" else psutil.virtual_memory().total
        if (needed := self.least_bytes(rows, columns, tuning)) > memory:
            raise ValueError(
                f"{type(self).__name__} needs about {needed / 1e9:,.0f} GB for {rows:,} rows x {columns:,} columns, "
                f"but this machine has {memory / 1e9:,.0f} GB. {fix}"
            )

    def least_bytes(self, rows: int, columns: int, tuning: bool) -> int:
        """A low estimate of the memory that one pass needs, so that `check` refuses only what cannot fit."""
        return 0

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
