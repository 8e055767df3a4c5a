"""What the two frontier models share: their optional packages, and the way a table and its graph reach them."""

from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from knowstfm.io.messages import needs_extra
from knowstfm.models.backbone import Backbone
from knowstfm.models.nano.scaling import scale_by_support
from knowstfm.models.task import Task

TEMPERATURE = 0.9  # both packages' classifiers divide the logits by it


def require(module: str) -> ModuleType:
    """Each package has an extra of its name."""
    with needs_extra(module.partition(".")[0], "This model"):
        return import_module(module)


class Frontier(Backbone):
    """One pass of the package's own network, with the columns in their given order and no ensemble.

    The packages' classifiers shuffle, add and drop columns, which would detach a graph from the tokens it describes.
    """

    column_limit = 2_000
    network: Any

    def forward(self, task: Task) -> Tensor:
        support, logits = task.support.shape[1], []
        for index, rows in enumerate(scale_by_support(task)):
            # Both models expect no constant column. TabPFN would drop them itself, but by looking at the queries too.
            varies = rows[:support].any(0).bool()
            kept = varies.nonzero()[:, 0] if varies.any() else [0]
            missing = torch.cat([task.support[index], task.query[index]]).isnan() & varies
            graph = None if task.graph is None else task.graph[index][kept][:, kept]
            logits.append(self.classify(rows[:, kept], missing[:, kept], task.labels[index].float(), graph))
        return torch.stack(logits)[..., : task.classes].float() / TEMPERATURE

    def classify(self, rows: Tensor, missing: Tensor, labels: Tensor, graph: Tensor | None) -> Tensor:
        """Logits (Q, outputs) of one standardised table (R, C), whose `missing` cells hold 0."""
        raise NotImplementedError
