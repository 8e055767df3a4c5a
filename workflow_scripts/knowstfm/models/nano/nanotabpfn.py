"""NanoTabPFN: a token per cell, with attention across the columns and then down the rows."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.backbone import Backbone
from knowstfm.models.layers import MLP, Attention, attention_weights, linear
from knowstfm.models.nano.scaling import scale_by_support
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


class TwoWayBlock(nn.Module):
    """Cells are (B, R, C + 1, E), with the label in the last column."""

    def __init__(self, settings: NanoTabPFNSettings) -> None:
        super().__init__()
        self.pre_norm = settings.pre_norm
        self.across = Attention(settings.width, settings.heads)
        self.down = Attention(settings.width, settings.heads, axis=-3)
        self.mlp = MLP(settings.width, settings.hidden)
        self.norms = nn.ModuleList(nn.LayerNorm(settings.width) for _ in range(3))

    def forward(self, cells: Tensor, support: int, bias: Tensor | None) -> Tensor:
        return self.finish(cells + self.across(self.before(0, cells), bias=bias), support)

    def label_column(self, cells: Tensor, support: int) -> Tensor:
        """`forward` for the label column alone: nothing else leaves the last block."""
        read = self.before(0, cells)
        return self.finish(cells[:, :, -1:] + self.across.summarise(read[:, :, -1:], read), support)

    def finish(self, summed: Tensor, support: int) -> Tensor:
        """All that follows the residual sum of the attention across columns."""
        cells = self.after(0, summed)
        read = self.before(1, cells)
        cells = self.after(1, cells + self.down(read, read[:, :support]))
        return self.after(2, cells + self.mlp(self.before(2, cells)))

    def before(self, index: int, cells: Tensor) -> Tensor:
        return self.norms[index](cells) if self.pre_norm else cells

    def after(self, index: int, cells: Tensor) -> Tensor:
        return cells if self.pre_norm else self.norms[index](cells)


class NanoTabPFN(Backbone):
    traceable = True
    needs_tuning = True
    column_limit = 2_000

    def __init__(self, settings: NanoTabPFNSettings) -> None:
        super().__init__(settings)
        self.max_classes = settings.outputs
        self.value = nn.Linear(1, settings.width)
        self.label = nn.Linear(1, settings.width)
        self.blocks: Any = nn.ModuleList(TwoWayBlock(settings) for _ in range(settings.layers))
        # The label token's attention stays open and only it leaves the last block, so that block gets no slot.
        self.slots: Any = nn.ModuleList(GraphSlot(settings.heads) for _ in range(settings.layers - 1))
        self.norm = nn.LayerNorm(settings.width) if settings.pre_norm else nn.Identity()
        self.head = MLP(settings.width, settings.hidden, settings.outputs)

    def forward(self, task: Task) -> Tensor:
        support = task.support.shape[1]
        coordinates, basis = self.embed(task)
        cells = linear(coordinates, basis.T)
        for index, (block, bias) in enumerate(zip(self.blocks, self.biases(task), strict=False)):
            if index == 0 and not self.settings.pre_norm:
                constant = (torch.arange(4, device=cells.device) % 2).to(cells.dtype)
                cells = block.finish(
                    cells + block.across.in_basis(coordinates.to(cells.dtype), basis, constant, bias), support
                )
            else:
                cells = block(cells, support, bias)
        labels = self.blocks[-1].label_column(cells, support)[:, support:, 0]
        return self.head(self.norm(labels))[..., : task.classes].float()

    def embed(self, task: Task) -> tuple[Tensor, Tensor]:
        """A cell is affine in one number, so the table is (B, R, C + 1, 4) coordinates in a (4, E) basis."""
        known = task.labels.float()
        labels = torch.cat([known, known.mean(1, keepdim=True).expand(-1, task.query.shape[1])], dim=1)
        values, labels = (
            F.pad(part[..., None], (0, 1), value=1) for part in (scale_by_support(task), labels[..., None])
        )
        coordinates = torch.cat([F.pad(values, (0, 2)), F.pad(labels, (2, 0))], dim=2)
        basis = torch.stack([self.value.weight[:, 0], self.value.bias, self.label.weight[:, 0], self.label.bias])
        return coordinates, basis

    def biases(self, task: Task) -> list[Tensor | None]:
        return [slot.over_tokens(task.graph, before=0, after=1) for slot in self.slots]

    def least_bytes(self, rows: int, columns: int, tuning: bool) -> int:
        per_cell = 4 * self.settings.width + 2 * self.settings.hidden  # alive at once in a block, in float32
        return 4 * rows * (columns + 1) * per_cell * (self.settings.layers - 1 if tuning else 1)

    def adapted_blocks(self) -> list[nn.Module]:
        return [part for block in self.blocks for part in (block.across, block.mlp)]

    @torch.no_grad()
    def feature_attention(self, task: Task) -> Tensor:
        cells, maps = torch.matmul(*self.embed(task)), []
        for block, bias in zip(self.blocks, self.biases(task), strict=False):
            query, key, _ = block.across.project(block.before(0, cells))
            maps.append(attention_weights(query, key, bias).mean(1)[..., :-1, :-1])
            cells = block(cells, task.support.shape[1], bias)
        return torch.stack(maps, dim=1)
