"""TabPFN v2.6, from the `tabpfn` package."""

from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.frontier.base import Frontier, require
from knowstfm.models.layers import attend
from knowstfm.models.slots import GraphSlot


@dataclass(frozen=True)
class TabPFNSettings:
    config: dict[str, Any] = field(default_factory=dict)  # fields of the package's TabPFNV2p6Config


class BiasedAttention(nn.Module):
    """Stands in for the package's attention between features, which takes no mask. The weights keep their names."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.q_projection, self.k_projection = original.q_projection, original.k_projection
        self.v_projection, self.out_projection = original.v_projection, original.out_projection
        self.heads: int = original.num_heads
        self.logit_bias: Tensor | None = None

    def forward(self, tokens: Tensor) -> Tensor:
        projections = self.q_projection, self.k_projection, self.v_projection
        query, key, value = (part(tokens).unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in projections)
        return self.out_projection(attend(query, key, value, self.logit_bias).transpose(1, 2).flatten(2))


class TabPFN(Frontier):
    def __init__(self, settings: TabPFNSettings) -> None:
        super().__init__(settings)
        package = require("tabpfn.architectures.tabpfn_v2_6")
        config, _ = package.parse_config({"max_num_classes": 10, "num_buckets": 0} | settings.config)
        self.network, self.max_classes = package.get_architecture(config), config.max_num_classes
        self.attentions = [BiasedAttention(b.per_sample_attention_between_features) for b in self.network.blocks]
        for block, attention in zip(self.network.blocks, self.attentions, strict=True):
            block.per_sample_attention_between_features = attention
        self.slots = nn.ModuleList(GraphSlot(config.nhead) for _ in self.attentions[:-1])

    def classify(self, rows: Tensor, missing: Tensor, labels: Tensor, graph: Tensor | None) -> Tensor:
        rows, group = rows.masked_fill(missing, torch.nan), self.network.features_per_group
        tokens = None if graph is None or len(graph) < 2 else grouped_graph(graph, group)
        try:
            for attention, slot in zip(self.attentions, self.graph_slots(), strict=False):
                bias = slot.over_tokens(tokens, before=0, after=1)
                attention.logit_bias = None if bias is None else bias[0]
            return self.network(rows[:, None], labels[:, None])[:, 0]
        finally:
            for attention in self.attentions:
                attention.logit_bias = None

    def adapted_blocks(self) -> list[nn.Module]:
        return [*self.attentions, *(block.mlp for block in self.network.blocks)]


def grouped_graph(graph: Tensor, group: int) -> Tensor:
    """A token holds a run of `group` columns that no other token has, so it takes the links of them all."""
    linked = F.max_pool2d(graph[None], group, ceil_mode=True)
    return linked * (1 - torch.eye(linked.shape[-1], device=graph.device))
