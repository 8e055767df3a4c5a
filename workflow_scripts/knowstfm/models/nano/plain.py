"""The papers' backbones as they are published: stock PyTorch operations on every cell, with no short cuts.

These twins read a backbone's weights. Tests hold the fast paths to their results, and benchmarks to their times.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.models.backbone import Backbone
from knowstfm.models.layers import Attention
from knowstfm.models.nano.nanotabicl import GROUP_OFFSETS, NanoTabICL, NanoTabICLSettings, rotary_angles
from knowstfm.models.nano.nanotabpfn import NanoTabPFN, NanoTabPFNSettings
from knowstfm.models.nano.scaling import scale_by_support
from knowstfm.models.task import Task

# By these names a twin's checkpoint is rebuilt, so that the workflow can run it as any other model.
PlainTabICLSettings, PlainTabPFNSettings = NanoTabICLSettings, NanoTabPFNSettings


class PlainTabPFN(NanoTabPFN):
    def forward(self, task: Task) -> Tensor:
        (tables, support, _), queries = task.support.shape, task.query.shape[1]
        known = task.labels.float()
        labels = torch.cat([known, known.mean(1, keepdim=True).expand(-1, queries)], dim=1)
        cells = torch.cat([self.value(scale_by_support(task)[..., None]), self.label(labels[..., None, None])], dim=2)
        for block, bias in zip(self.blocks, [*self.biases(task), None], strict=True):
            rows = block.before(0, cells).flatten(0, 1)
            if bias is not None:
                bias = bias.expand(*cells.shape[:2], block.across.heads, -1, -1).flatten(0, 2)
            cells = block.after(0, cells + stock_attention(block.across, rows, rows, bias).view_as(cells))
            columns = block.before(1, cells).transpose(1, 2).flatten(0, 1)
            mixed = stock_attention(block.down, columns, columns[:, :support]).unflatten(0, (tables, -1))
            cells = block.after(1, cells + mixed.transpose(1, 2))
            cells = block.after(2, cells + block.mlp(block.before(2, cells)))
        return self.head(self.norm(cells[:, support:, -1]))[..., : task.classes]


def stock_attention(layer: Attention, tokens: Tensor, context: Tensor, bias: Tensor | None = None) -> Tensor:
    """What `nn.MultiheadAttention(batch_first=True)` does with these weights."""
    query = tokens.transpose(0, 1)
    key = query if context is tokens else context.transpose(0, 1)
    weights = layer.qkv.weight, layer.qkv.bias, None, None, False, 0.0, layer.output.weight, layer.output.bias
    mixed, _ = F.multi_head_attention_forward(query, key, key, layer.width, layer.heads, *weights, attn_mask=bias)
    return mixed.transpose(0, 1)


class PlainTabICL(NanoTabICL):
    has_stem = False

    def forward(self, task: Task) -> Tensor:
        (tables, support, columns), cls, values = task.support.shape, len(self.cls), scale_by_support(task)
        unlabelled = 0, 0, 0, task.query.shape[1]
        cells = self.value(values[..., (torch.arange(columns)[:, None] + torch.tensor(GROUP_OFFSETS)) % columns])
        cells = (cells + F.pad(self.cell_label(task.labels), unlabelled)[:, :, None]).transpose(1, 2).flatten(0, 1)
        block: Any
        for block in self.column_blocks:
            points = stock_block(block.gather, block.points.expand(len(cells), -1, -1), cells[:, :support])
            cells = stock_block(block.spread, cells, points)
        tokens = cells.unflatten(0, (tables, -1)).transpose(1, 2).flatten(0, 1)
        tokens = torch.cat([self.cls.expand(len(tokens), -1, -1), tokens], dim=1)
        for block, bias in zip(self.row_blocks, self.biases(task), strict=False):
            if bias is not None:
                bias = bias.expand(-1, values.shape[1], -1, -1, -1).flatten(0, 1)
            tokens = stock_block(block, tokens, tokens, bias)
        rows = self.row_norm(stock_block(self.row_blocks[-1], tokens[:, :cls], tokens)).view(*values.shape[:2], -1)
        rows = rows + F.pad(self.row_label(task.labels), unlabelled)
        for block in self.context_blocks[:-1]:
            rows = stock_block(block, rows, rows[:, :support])
        rows = stock_block(self.context_blocks[-1], rows[:, support:], rows[:, :support])
        return self.head(self.norm(rows))[..., : task.classes]


def stock_block(block: Any, tokens: Tensor, context: Tensor, bias: Tensor | None = None) -> Tensor:
    layer, read = block.attention, block.attention_norm(tokens)
    context = read if context is tokens else block.attention_norm(context)
    parts = zip((read, context, context), layer.qkv.weight.chunk(3), layer.qkv.bias.chunk(3), strict=True)
    query, key, value = (F.linear(*part).unflatten(-1, (layer.heads, -1)).transpose(1, 2) for part in parts)
    if block.scaler is not None:
        query = query * block.scaler(query, key.shape[2])
    if block.rotary:
        query, key = stock_rotate(query), stock_rotate(key)
    tokens = tokens + layer.output(F.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2))
    return tokens + block.mlp(block.mlp_norm(tokens))


def stock_rotate(heads: Tensor) -> Tensor:
    angles, (first, second) = rotary_angles(heads.shape[-2], heads.shape[-1], heads.device), heads.chunk(2, dim=-1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)


def plain_twin(model: Backbone) -> NanoTabPFN | NanoTabICL:
    """A copy of a NanoTabPFN or NanoTabICL that computes the plain way."""
    twin = (PlainTabPFN if isinstance(model, NanoTabPFN) else PlainTabICL)(model.settings)
    twin.load_state_dict(model.state_dict())
    return twin
