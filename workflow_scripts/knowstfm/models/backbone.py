"""What the estimator, tuning and pretraining ask of a model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import psutil
import torch
from torch import Tensor, nn

from knowstfm.models.slots import GraphSlot
from knowstfm.models.task import Task, with_gradients

EXPLAINED_ROWS = 200
PATH_POINTS = (0.25, 0.75)  # the midpoint rule, on the way from the columns' means to the rows
QUERY_CELLS = 32_768  # query rows x columns in one pass of `predict`


class Backbone(nn.Module):
    """An in-context predictor. A query row's outputs depend on the support rows and on that row alone."""

    max_classes: int | None = None
    max_columns: int = 100  # the most columns that it is made for
    weighs_all_columns: bool = False  # selection must then not crowd it with columns that differ by chance
    takes_sparse_graph: bool = False
    takes_endpoints: bool = False  # continuous values and survival, besides classes
    takes_evidence: bool = False
    travels: bool = False  # it knows how far to trust a single row from another platform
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
        """(B, Q, task.target.outputs): logits, for classes."""
        raise NotImplementedError

    def condition(self, task: Task) -> Predictor:
        """The model together with the support rows of a task of one table, ready for any queries."""
        return Predictor(self, task)

    def column_budget(self, rows: int) -> int:
        """How many columns selection="auto" keeps, of a table with so many rows."""
        return self.max_columns

    def prepared(self, task: Task) -> Task:
        """The task on this model's device and in its precision."""
        weight, graph = next(self.parameters()), task.graph
        if graph is not None:
            graph = (graph if self.takes_sparse_graph else graph.to_dense()).to(weight.dtype)
        support, query = task.support.to(weight.dtype), task.query.to(weight.dtype)
        return replace(task, support=support, query=query, graph=graph).to(weight.device)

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


class Predictor:
    """A backbone and its labelled rows. This one reads them anew with every batch of queries."""

    def __init__(self, model: Backbone, task: Task) -> None:
        self.model, self.task = model, model.prepared(task)

    def outputs(self, rows: np.ndarray) -> Tensor:
        """(Q, outputs), from (Q, C) rows."""
        return self.model.predict(replace(self.task, query=torch.tensor(rows).to(self.task.support)[None]))[0]

    def relabelled_outputs(self, labels: np.ndarray, evidence: np.ndarray | None, rows: np.ndarray) -> Tensor:
        """(L, Q, outputs), under L other orders of the support rows' `labels`, each with its `Task.evidence`."""
        tasks = self.relabelled_tasks(labels, evidence, 1)
        return torch.stack([self.model.condition(task).outputs(rows) for task in tasks])

    def relabelled_tasks(self, labels: np.ndarray, evidence: np.ndarray | None, together: int) -> Iterator[Task]:
        """Each has up to so many labellings `together`, and the support rows once."""
        for some in np.array_split(np.arange(len(labels)), -(-len(labels) // together)):
            told = None if evidence is None else torch.from_numpy(evidence[some])
            yield replace(self.task, labels=torch.from_numpy(labels[some]), evidence=told).to(self.task.labels.device)

    def left_out_outputs(self) -> Tensor:
        """(S, outputs) for an endpoint's support rows, spread about as widely as those of new rows would be."""
        return self.outputs(self.task.support[0].cpu().numpy())

    def emphasised_outputs(self, rows: Tensor, emphasis: Tensor) -> Tensor:
        """With each departure of `rows` (1, Q, C) from its column's mean multiplied by `emphasis`, (C,) or (Q, C)."""
        centre = self.task.support.nanmean(1, keepdim=True)
        return self.model(replace(self.task, query=centre + (rows - centre).nan_to_num(0) * emphasis))[0]

    @cached_property
    @with_gradients()
    def importances(self) -> np.ndarray:
        """Integrated gradients: how far each column moves the training rows towards or from their labels.

        They sum to 1. The gradient at the rows alone would not do: a decisive column has saturated the outputs there.
        """
        support, labels, target = self.task.support, self.task.labels, self.task.target
        values = labels[0].cpu().numpy()
        chosen = target.strata(values).argsort(stable=True)[:: -(-len(values) // EXPLAINED_ROWS)]
        weights, gain = torch.tensor(target.weights(values[chosen])).to(support), torch.zeros_like(support[0, 0])
        for share in PATH_POINTS:
            emphasis = torch.full_like(gain, share, requires_grad=True)
            outputs = self.emphasised_outputs(support[:, chosen], emphasis)
            gain += torch.autograd.grad(target.agreement(outputs[None], labels[:, chosen])[0] @ weights, emphasis)[0]
        gains = gain.double().abs().cpu().numpy()
        return gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))
