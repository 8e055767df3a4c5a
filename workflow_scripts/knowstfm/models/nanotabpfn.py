"""NanoTabPFN: a token per cell, with attention across the columns and then down the rows."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.backbone import Backbone
from knowstfm.models.layers import MLP, Attention
from knowstfm.models.scaling import standardise
from knowstfm.models.slots import GraphSlot
from knowstfm.models.task import Task


@dataclass(frozen=True)
class NanoTabPFNSettings:
    width: int = 128
    heads: int = 4
    hidden: int = 512
    layers: int = 4
    outputs: int = 10
    pre_norm: bool = False  # the published model normalises after each residual sum


class Block(nn.Module):
    def __init__(self, settings: NanoTabPFNSettings, last: bool) -> None:
        super().__init__()
        self.pre_norm, self.last = settings.pre_norm, last
        self.across = Attention(settings.width, settings.heads)
        self.down = Attention(settings.width, settings.heads)
        self.mlp = MLP(settings.width, settings.hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(3))
        self.slot = None if last else GraphSlot(settings.heads)

    def forward(self, cells: Tensor, support: int, graph: Tensor | None) -> Tensor:
        bias = self.slot(graph) if self.slot is not None else None
        if bias is not None:
            bias = F.pad(bias, (0, 1, 0, 1))[:, None]
        read = self.before(0, cells)
        if self.last:
            cells = self.after(0, cells[:, :, -1:] + self.across(read[:, :, -1:], read))
        else:
            cells = self.after(0, cells + self.across(read, bias=bias))
        cells = cells.transpose(1, 2).contiguous()
        read = self.before(1, cells)
        cells = self.after(1, cells + self.down(read, read[:, :, :support].contiguous())).transpose(1, 2).contiguous()
        return self.after(2, cells + self.mlp(self.before(2, cells)))

    def before(self, index: int, cells: Tensor) -> Tensor:
        return self.norms[index](cells) if self.pre_norm else cells

    def after(self, index: int, cells: Tensor) -> Tensor:
        return cells if self.pre_norm else self.norms[index](cells)


class NanoTabPFN(Backbone):
    def __init__(self, settings: NanoTabPFNSettings) -> None:
        super().__init__(settings)
        self.max_classes = settings.outputs
        self.value = nn.Linear(1, settings.width)
        self.label = nn.Linear(1, settings.width)
        self.blocks = nn.ModuleList(Block(settings, index == settings.layers - 1) for index in range(settings.layers))
        self.norm = nn.LayerNorm(settings.width) if settings.pre_norm else nn.Identity()
        self.head = MLP(settings.width, settings.hidden, settings.outputs)

    def forward(self, task: Task) -> Tensor:
        support, known = task.support.shape[1], task.labels.float()
        labels = torch.cat([known, known.mean(1, keepdim=True).expand(-1, task.query.shape[1])], dim=1)
        cells = torch.cat([self.value(standardise(task)[..., None]), self.label(labels[..., None, None])], dim=2)
        for block in self.blocks:
            cells = block(cells, support, task.graph)
        return self.head(self.norm(cells[:, support:, -1]))[..., : task.classes].float()

    def adapted_blocks(self) -> list[nn.Module]:
        return [part for block in self.blocks for part in (block.get_submodule("across"), block.get_submodule("mlp"))]
