"""TabICL v2, from the `tabicl` package."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from knowstfm.models.frontier.base import Frontier, require
from knowstfm.models.slots import GraphSlot


@dataclass(frozen=True)
class TabICLSettings:
    config: dict[str, Any] = field(default_factory=dict)  # arguments of the package's network


class TabICL(Frontier):
    def __init__(self, settings: TabICLSettings) -> None:
        super().__init__(settings)
        # The network stays in training mode, its only differentiable one, so dropout must be off.
        self.network = require("tabicl._model.tabicl").TabICL(**settings.config | {"dropout": 0.0, "recompute": False})
        if (self.network.col_feature_group, self.network.max_classes > 0) not in (("same", True), (True, True)):
            raise ValueError("These are not the settings of a TabICL v2 classifier, whose tokens hold three columns.")
        self.max_classes = self.network.max_classes
        # As a buffer, the rotary frequencies stay fixed in full tuning, as they do in the package.
        rope = self.network.row_interactor.tf_row.rope
        frequencies = rope.freqs.data
        del rope.freqs
        rope.register_buffer("freqs", frequencies)
        self.slots = nn.ModuleList(GraphSlot(self.network.row_nhead) for _ in self.adapted_blocks()[:-1])

    def classify(self, rows: Tensor, missing: Tensor, labels: Tensor, graph: Tensor | None) -> Tensor:
        with ExitStack() as hooks:
            for block, slot in zip(self.adapted_blocks(), self.graph_slots(), strict=False):
                bias = slot.over_tokens(anchor_graph(graph), before=self.network.row_num_cls, after=0)
                if bias is not None:
                    hook = partial(add_bias, bias)
                    hooks.enter_context(block.get_submodule("attn").register_forward_pre_hook(hook, with_kwargs=True))
            return self.network.train()(soften_outliers(rows, len(labels))[None], labels[None])[0]

    def adapted_blocks(self) -> list[nn.Module]:
        return list(self.network.row_interactor.tf_row.blocks)


def anchor_graph(graph: Tensor | None) -> Tensor | None:
    """Token j holds columns j + 1, j + 2 and j + 4. As in NanoTabICL, it has the links of the first of them."""
    return None if graph is None else graph.roll((-1, -1), (0, 1))[None]


def add_bias(bias: Tensor, attention: Any, args: tuple, kwargs: dict) -> tuple[tuple, dict]:
    tokens = args[0]  # (B, R, T, E)
    return args, kwargs | {"attn_mask": bias.to(tokens.dtype).expand(*tokens.shape[:2], attention.num_heads, -1, -1)}


def soften_outliers(rows: Tensor, support: int) -> Tensor:
    """The package's own bounds, applied in torch so that gradients reach the inputs."""
    fitted = require("tabicl._sklearn.preprocessing").OutlierRemover().fit(rows[:support].detach().cpu().numpy())
    rows = torch.maximum(rows, rows.new_tensor(fitted.lower_bounds_) - rows.abs().log1p())
    return torch.minimum(rows, rows.new_tensor(fitted.upper_bounds_) + rows.abs().log1p())
