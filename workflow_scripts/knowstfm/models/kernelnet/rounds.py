"""The second stage: rounds in which the focus columns confer, set a kernel and learn how well it fitted."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowstfm.features.statistics import Classes
from knowstfm.models.kernelnet import kernel
from knowstfm.models.kernelnet.kernel import VIEWS, Fit, Kernel, Rows, solve
from knowstfm.models.layers import MLP, Attention, stock_attend
from knowstfm.models.slots import GraphSlot

ADVICE = 8  # numbers that the table passes to each row


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def bounded(logarithms: Tensor, limit: float = 5.0) -> Tensor:
    return (limit * (logarithms / limit).tanh()).exp()


def margins(scores: Tensor) -> Tensor:
    """Each class's lead over its best rival, along the last axis."""
    best, second = scores.topk(2, dim=-1).values.chunk(2, -1)
    return scores - second.where(scores == best, best)


@dataclass(frozen=True)
class State:
    table: Tensor  # (B, 1, E)
    columns: Tensor  # (B, M, E)
    features: Tensor  # (B, M, FEATURES, feature width)


class ColumnBlock(nn.Module):
    """Attention among the table's token and the columns', biased by their correlation and by the graph."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention, self.mlp = Attention(width, heads), MLP(width, 2 * width)
        self.correlation_bias = nn.Parameter(torch.linspace(-0.5, 1.5, heads))
        self.link_bias = nn.Parameter(torch.linspace(1, 0, heads))
        self.slot = GraphSlot(heads)

    def forward(self, tokens: Tensor, correlation: Tensor, graph: Tensor | None) -> Tensor:
        bias = 4 * self.correlation_bias[:, None, None] * correlation[:, None].square()
        if graph is not None:
            bias = bias + 2 * self.link_bias[:, None, None] * graph[:, None]
        if (slot := self.slot(graph)) is not None:
            bias = bias + slot
        heads = self.attention.project(self.attention_norm(tokens))
        tokens = tokens + self.attention.merge(stock_attend(*heads, F.pad(bias, (1, 0, 1, 0)), self.attention.scale))
        return tokens + self.mlp(self.mlp_norm(tokens))


class Round(nn.Module):
    def __init__(self, width: int, feature_width: int, heads: int, final: bool) -> None:
        super().__init__()
        self.gather = nn.Linear(2 * feature_width, width)
        self.block = ColumnBlock(width, heads)
        self.norm = nn.LayerNorm(width)
        self.scatter = nn.Linear(width, feature_width)
        self.feature_mlp = MLP(feature_width, 2 * feature_width)
        self.feature_weights = zeroed(nn.Linear(feature_width, 2))
        self.column_weights = zeroed(nn.Linear(width, 2))
        self.settings = zeroed(nn.Linear(width, 2 * (VIEWS + 1) + 4))
        self.advice = nn.Linear(width, ADVICE)
        self.row_mlp = MLP(6 + ADVICE, 32, 2)
        zeroed(self.row_mlp.down)
        self.feature_feedback = None if final else nn.Linear(kernel.PER_FEATURE, feature_width)
        self.table_feedback = nn.Linear(kernel.PER_TABLE, width)

    def forward(
        self, state: State, support: Rows, classes: Classes, correlation: Tensor, graph: Tensor | None, last: Fit | None
    ) -> tuple[State, Fit]:
        pooled = torch.cat([state.features.mean(2), state.features.amax(2)], 2)
        tokens = self.block(torch.cat([state.table, state.columns + self.gather(pooled)], 1), correlation, graph)
        normed = self.norm(tokens)
        table, columns = normed[:, :1], normed[:, 1:, None]
        features = state.features + self.feature_mlp(state.features + self.scatter(columns))
        weights = (self.feature_weights(features) + self.column_weights(columns)).flatten(1, 2).mT.softmax(2)
        amplitudes, smooth, sharp, decay, noise = bounded(self.settings(table)).split([2 * (VIEWS + 1), 1, 1, 1, 1], 2)
        amplitudes = amplitudes.view(-1, 2, VIEWS + 1)
        design = Kernel(0.15 * weights * amplitudes[..., :1], 0.03 * amplitudes[..., 1:], smooth / 3, sharp / 3, decay)
        targets, penalty = self.reweigh(table, classes, last)
        given = torch.zeros_like(targets) if last is None else last.left_out
        fit = solve(
            design, support, given, targets, (0.3 * noise * penalty).clamp_min(0.005), self.feature_feedback is None
        )
        if self.feature_feedback is not None:
            features = features + self.feature_feedback(fit.per_feature).view_as(features)
        return State(tokens[:, :1] + self.table_feedback(fit.per_table)[:, None], tokens[:, 1:], features), fit

    def reweigh(self, table: Tensor, classes: Classes, last: Fit | None) -> tuple[Tensor, Tensor]:
        """Each row's targets and penalty, from how the last round scored it when it was left out.

        This lets least squares act as a classification loss, as the sites of expectation propagation do.
        """
        onehot = classes.onehot
        scores = torch.zeros_like(onehot) if last is None else last.left_out
        lead = margins(scores)
        evidence = [
            2 * onehot - 1,
            2 * scores,
            2 * lead,
            2 * (lead * onehot).sum(2, keepdim=True),
            scores if last is None else last.uncertainty.log() / 2 + 1,
            (classes.shares * onehot.shape[2]).log(),
        ]
        advice = self.advice(table)[:, None].expand(*onehot.shape, -1)
        shift, penalty = self.row_mlp(
            torch.cat([torch.stack(torch.broadcast_tensors(*evidence), 3), advice], 3)
        ).unbind(3)
        targets = onehot + shift
        return targets - targets.mean(2, keepdim=True), bounded((penalty * onehot).sum(2, keepdim=True), 3)
