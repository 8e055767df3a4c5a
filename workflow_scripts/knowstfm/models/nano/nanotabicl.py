"""NanoTabICL: embed each column down the rows, pool each row across the columns, then classify in context."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.backbone import Backbone
from knowstfm.models.layers import MLP, Attention, Linear, attend, attention_weights
from knowstfm.models.nano.scaling import scale_by_support
from knowstfm.models.slots import GraphSlot
from knowstfm.models.task import Task

GROUP_OFFSETS = (0, 1, 3)  # token j holds these columns after j, wrapping around; j is its anchor
ROTARY_BASE = 100_000
SCALER_HIDDEN = 64


@dataclass(frozen=True)
class NanoTabICLSettings:
    width: int = 48
    heads: int = 4
    column_blocks: int = 2
    row_blocks: int = 2
    context_blocks: int = 2
    inducing_points: int = 128
    cls_tokens: int = 4
    outputs: int = 10


class QueryScaler(nn.Module):
    """A factor on the queries, from the number of keys, so that attention stays sharp as the support grows."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.by_length = MLP(1, SCALER_HIDDEN, width)
        self.by_query = MLP(width // heads, SCALER_HIDDEN)
        nn.init.zeros_(self.by_query.down.weight)
        nn.init.zeros_(self.by_query.down.bias)

    def forward(self, query: Tensor, keys: int) -> Tensor:
        scale = self.by_length(query.new_full((1,), keys, dtype=torch.float32).log()).view(query.shape[-3], 1, -1)
        return scale * (1 + torch.tanh(self.by_query(query)))


def rotary_angles(tokens: int, depth: int, device: torch.device) -> Tensor:
    """(T, D / 2): how far each token turns the pair of coordinates i and i + D / 2."""
    frequencies = ROTARY_BASE ** (-torch.arange(0, depth, 2, device=device) / depth)
    return torch.arange(tokens, device=device)[:, None] * frequencies


def rotate(split: Tensor) -> Tensor:
    """Rotary positions on (..., H, T, D). Done on joined heads, since PyTorch is slow along an axis as short as D."""
    heads, tokens, depth = split.shape[-3:]
    joined = split.transpose(-2, -3).flatten(-2).contiguous()
    angles = rotary_angles(tokens, depth, split.device).repeat(1, 2 * heads)
    half = torch.ones(depth // 2, device=split.device)
    quarter_turn = torch.block_diag(*[half.diag(depth // 2) - half.diag(-(depth // 2))] * heads).to(split.dtype)
    turned = joined * angles.cos().to(split.dtype) + (joined @ quarter_turn) * angles.sin().to(split.dtype)
    # Going through one axis makes the gradient contiguous, once, before the three products above read it.
    return turned.flatten().view(*joined.shape[:-1], heads, depth).transpose(-2, -3)


class AttentionBlock(nn.Module):
    def __init__(self, width: int, heads: int, scaled: bool = False, rotary: bool = False) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.mlp = MLP(width, 2 * width)
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.scaler = QueryScaler(width, heads) if scaled else None
        self.rotary = rotary

    def forward(self, tokens: Tensor, context: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        tokens = tokens + self.attention.merge(attend(*self.project(tokens, context), bias))
        return tokens + self.mlp(self.mlp_norm(tokens))

    def project(self, tokens: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        context = None if context is None else self.attention_norm(context)
        query, key, value = self.attention.project(self.attention_norm(tokens), context)
        if self.scaler is not None:
            query = query * self.scaler(query, key.shape[-2])
        return (rotate(query), rotate(key), value) if self.rotary else (query, key, value)


class InducedBlock(nn.Module):
    """Learned inducing points read a column's support cells, then all of its cells read the inducing points."""

    def __init__(self, settings: NanoTabICLSettings) -> None:
        super().__init__()
        self.points = nn.Parameter(0.02 * torch.randn(settings.inducing_points, settings.width))
        self.gather = AttentionBlock(settings.width, settings.heads, scaled=True)
        self.spread = AttentionBlock(settings.width, settings.heads)

    def forward(self, cells: Tensor, support: int) -> Tensor:
        return self.spread(cells, self.gather(self.points.to(cells.dtype), cells[:, :, :support]))


class NanoTabICL(Backbone):
    traceable = True
    needs_tuning = True
    has_stem = True
    column_limit = 2_000

    def __init__(self, settings: NanoTabICLSettings) -> None:
        super().__init__(settings)
        width, heads, row_width = settings.width, settings.heads, settings.width * settings.cls_tokens
        if width % (2 * heads):
            raise ValueError(f"Rotary positions need a width ({width}) that is a multiple of twice the {heads} heads.")
        self.max_classes = settings.outputs
        self.value = Linear(len(GROUP_OFFSETS), width)
        self.cell_label, self.row_label = (
            nn.Embedding(settings.outputs, width),
            nn.Embedding(settings.outputs, row_width),
        )
        self.cls = nn.Parameter(0.02 * torch.randn(settings.cls_tokens, width))
        self.column_blocks = nn.ModuleList(InducedBlock(settings) for _ in range(settings.column_blocks))
        self.row_blocks: Any = nn.ModuleList(
            AttentionBlock(width, heads, rotary=True) for _ in range(settings.row_blocks)
        )
        # Only the CLS tokens leave the last row block, and their attention stays open, so it gets no slot.
        self.slots: Any = nn.ModuleList(GraphSlot(heads) for _ in range(settings.row_blocks - 1))
        self.context_blocks = nn.ModuleList(
            AttentionBlock(row_width, heads, scaled=True) for _ in range(settings.context_blocks)
        )
        self.row_norm, self.norm = nn.LayerNorm(width), nn.LayerNorm(row_width)
        self.head = MLP(row_width, 2 * row_width, settings.outputs)

    def forward(self, task: Task) -> Tensor:
        support, tokens = task.support.shape[1], self.stem(task) if task.stem is None else task.stem
        for block, bias in zip(self.row_blocks, self.biases(task), strict=False):
            tokens = block(tokens, bias=bias)
        rows = self.row_norm(self.row_blocks[-1](tokens[:, :, : len(self.cls)], tokens)).flatten(2)  # (B, R, 4 E)
        rows = rows + F.pad(self.row_label(task.labels), (0, 0, 0, task.query.shape[1]))
        for block in self.context_blocks:
            rows = block(rows[:, support:] if block is self.context_blocks[-1] else rows, rows[:, :support])
        return self.head(self.norm(rows))[..., : task.classes].float()

    def stem(self, task: Task) -> Tensor:
        """The column stage, with the CLS tokens put first: (B, R, 4 + C, E)."""
        values = scale_by_support(task).mT
        cells = self.value(torch.stack([values.roll(-offset, 1) for offset in GROUP_OFFSETS], dim=-1))  # (B, C, R, E)
        cells = cells + F.pad(self.cell_label(task.labels), (0, 0, 0, task.query.shape[1]))[:, None].to(cells.dtype)
        for block in self.column_blocks:
            cells = block(cells, task.support.shape[1])
        cells = cells.transpose(1, 2)
        return torch.cat([self.cls.to(cells.dtype).expand(*cells.shape[:2], -1, -1), cells], dim=2)

    def biases(self, task: Task) -> list[Tensor | None]:
        """A token has the links of its anchor column, which keeps the graph's density."""
        return [slot.over_tokens(task.graph, before=len(self.cls), after=0) for slot in self.slots]

    def least_bytes(self, rows: int, columns: int, tuning: bool) -> int:
        per_cell = 7 * self.settings.width  # alive at once in a block, in float32
        return 4 * rows * columns * per_cell * (self.settings.row_blocks if tuning else 1)

    def adapted_blocks(self) -> list[nn.Module]:
        return list(self.row_blocks)

    @torch.no_grad()
    def feature_attention(self, task: Task) -> Tensor:
        tokens, cls, maps = self.stem(task), len(self.cls), []
        for block, bias in zip(self.row_blocks, self.biases(task), strict=False):
            query, key, _ = block.project(tokens)
            maps.append(attention_weights(query, key, bias).mean(1)[..., cls:, cls:])
            tokens = block(tokens, bias=bias)
        return torch.stack(maps, dim=1)
