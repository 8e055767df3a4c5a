"""The second stage: rounds in which the focus columns confer, set a kernel and learn how well it fitted."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowstfm.models.kernelnet.inputs import Inputs, Layout, squash
from knowstfm.models.kernelnet.kernel import FEEDBACK, SLOPE_INPUTS, VIEWS, Kernel, KernelRows, RidgeFit, solve
from knowstfm.models.kernelnet.situation import SituatedLinear
from knowstfm.models.kernelnet.table import MeasuredTable
from knowstfm.models.layers import MLP, Attention, stock_attend
from knowstfm.models.slots import GraphSlot

ADVICE = 8  # numbers that the table passes to each row
ROW_WIDTH = 32
# Factors that the table sets, with an amplitude for the features and each view, in the linear kernel and the distance.
FACTORS = Layout(amplitudes=2 * (1 + VIEWS), smooth=1, sharp=1, decay=1, noise=1)
# The factors start at 1, where these make the untrained network a good kernel ridge already.
FEATURE_AMPLITUDE, VIEW_AMPLITUDE, NOISE = 0.15, 0.03, 0.3
LOCAL_DIVISOR = 3  # of the smooth and the sharp term
MAX_LOG_FACTOR, MAX_LOG_PENALTY = 5.0, 3.0
MIN_NOISE = 0.005  # keeps the solve stable in float32
CORRELATION_GAIN, LINK_GAIN = 4, 2  # attention logits per unit of a head's bias
TRAVELLING_STIFFNESS = 2.0
COVARIATE_AMPLITUDE, TRUST_GAIN = 0.1, 0.3


def zeroed[Layer: nn.Linear](layer: Layer) -> Layer:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def bounded(logarithms: Tensor, limit: float) -> Tensor:
    return (limit * (logarithms / limit).tanh()).exp()


def margins(scores: Tensor) -> Tensor:
    """Each class's lead over its best rival, along the last axis."""
    best, second = scores.topk(2, dim=-1).values.chunk(2, -1)
    return scores - second.where(scores == best, best)


@dataclass(frozen=True)
class Tokens:
    table: Tensor  # (B, 1, E)
    columns: Tensor  # (B, M, E)
    features: Tensor  # (B, M, FEATURES, feature width)


class RowScores:
    """How the round before scored each support row when it was left out, (B, S, K). Zeros in the first round."""

    def __init__(self, table: MeasuredTable, last: RidgeFit | None) -> None:
        self.onehot, self.shares, self.last = table.classes.onehot, table.classes.shares, last
        self.information, self.is_endpoint = table.information, table.is_endpoint
        # For another platform, each class weighs the same, and a stiff fit spreads its weight over many genes.
        size = (self.onehot * self.shares).sum(2, keepdim=True) * self.onehot.shape[2]
        self.penalty = TRAVELLING_STIFFNESS * size if table.is_other_platform else 1.0
        self.values = (self.onehot - self.shares) / self.information  # an endpoint's, for weighted least squares
        self.scores = torch.zeros_like(self.onehot) if last is None else last.left_out
        self.lead = margins(self.scores)


ROW_INPUTS = Inputs[RowScores](  # (B, S, K)
    own_class=lambda s: 2 * s.onehot - 1,
    score=lambda s: 2 * s.scores,
    lead=lambda s: 2 * s.lead,
    own_class_lead=lambda s: 2 * (s.lead * s.onehot).sum(2, keepdim=True),
    uncertainty=lambda s: s.scores if s.last is None else s.last.uncertainty.log() / 2 + 1,
    class_share=lambda s: (s.shares * s.onehot.shape[2]).log(),
)
ENDPOINT_ROW_INPUTS = Inputs[
    RowScores
](  # (B, S, 1)
    value=lambda s: squash(2 * s.values[..., 1:]),
    score=lambda s: 2 * s.scores[..., 1:],
    error=lambda s: squash(4 * (s.values - s.scores)[..., 1:]),
    error_size=lambda s: (4 * (s.values - s.scores)[..., 1:]).abs().log1p(),
    uncertainty=lambda s: s.scores[..., 1:] if s.last is None else s.last.uncertainty.log() / 2 + 1,
    information=lambda s: s.information.log(),
)


class FocusBlock(nn.Module):
    """Attention among the table's token and the columns', biased by their correlation and by the graph."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention, self.mlp = Attention(width, heads), MLP(width, 2 * width)
        self.correlation_bias = nn.Parameter(torch.linspace(-0.5, 1.5, heads))  # so that the heads start unlike
        self.link_bias = nn.Parameter(torch.linspace(1, 0, heads))
        self.slot = GraphSlot(heads)

    def forward(self, tokens: Tensor, correlation: Tensor, graph: Tensor | None) -> Tensor:
        bias = CORRELATION_GAIN * self.correlation_bias[:, None, None] * correlation[:, None].square()
        if graph is not None:
            bias = bias + LINK_GAIN * self.link_bias[:, None, None] * graph[:, None]
        if (slot := self.slot(graph)) is not None:
            bias = bias + slot
        heads = self.attention.project(self.attention_norm(tokens))
        tokens = tokens + self.attention.merge(stock_attend(*heads, F.pad(bias, (1, 0, 1, 0)), self.attention.scale))
        return tokens + self.mlp(self.mlp_norm(tokens))


class Round(nn.Module):
    def __init__(self, width: int, feature_width: int, heads: int, final: bool) -> None:
        super().__init__()
        self.gather = nn.Linear(2 * feature_width, width)
        self.block = FocusBlock(width, heads)
        self.norm = nn.LayerNorm(width)
        self.scatter = nn.Linear(width, feature_width)
        self.feature_mlp = MLP(feature_width, 2 * feature_width)
        self.feature_weights = zeroed(SituatedLinear(feature_width, 2))
        self.column_weights = zeroed(SituatedLinear(width, 2))
        self.settings = zeroed(SituatedLinear(width, FACTORS.width))
        self.trust = zeroed(nn.Linear(width, 1))  # in the evidence
        self.covariate_amplitudes = zeroed(nn.Linear(width, 2))
        self.advice = nn.Linear(width, ADVICE)
        self.row_mlp = MLP(ROW_INPUTS.width + ADVICE, ROW_WIDTH, 2)  # a shift of the target, and a penalty
        self.endpoint_row_mlp = MLP(ENDPOINT_ROW_INPUTS.width + ADVICE, ROW_WIDTH, 2)
        zeroed(self.row_mlp.down), zeroed(self.endpoint_row_mlp.down)
        self.feature_feedback = None if final else nn.Linear(SLOPE_INPUTS.width, feature_width)
        self.table_feedback = nn.Linear(FEEDBACK.width, width)

    def forward(
        self,
        state: Tokens,
        measured: MeasuredTable,
        support: KernelRows,
        rows: RowScores,
        correlation: Tensor,
        graph: Tensor | None,
    ) -> tuple[Tokens, RidgeFit]:
        pooled = torch.cat([state.features.mean(2), state.features.amax(2)], 2)
        tokens = self.block(torch.cat([state.table, state.columns + self.gather(pooled)], 1), correlation, graph)
        normed = self.norm(tokens)
        table, columns = normed[:, :1], normed[:, 1:, None]
        features = state.features + self.feature_mlp(state.features + self.scatter(columns))
        situation = measured.situation
        log_weights = self.feature_weights(features, situation) + self.column_weights(columns, situation)
        factors = FACTORS.split(bounded(self.settings(table, situation), MAX_LOG_FACTOR), 2)
        of_features, of_views = factors["amplitudes"].unflatten(2, (2, -1))[:, 0].split([1, VIEWS], 2)
        smooth, sharp, decay = factors["smooth"] / LOCAL_DIVISOR, factors["sharp"] / LOCAL_DIVISOR, factors["decay"]
        weights = self.share_out(log_weights, FEATURE_AMPLITUDE * of_features, measured.covariates, table)
        trust = None if measured.evidence is None else measured.evidence[1] + TRUST_GAIN * self.trust(table)
        kernel = Kernel(weights, VIEW_AMPLITUDE * of_views, smooth, sharp, decay, trust)
        targets, penalty = self.reweigh(table, rows)
        noise = (NOISE * factors["noise"] * penalty).clamp_min(MIN_NOISE)
        fit = solve(kernel, support, rows.scores, targets, noise, final=self.feature_feedback is None)
        if self.feature_feedback is not None:
            features = features + self.feature_feedback(fit.per_feature).view_as(features)
        return Tokens(tokens[:, :1] + self.table_feedback(fit.per_table)[:, None], tokens[:, 1:], features), fit

    def share_out(self, log_weights: Tensor, amplitudes: Tensor, covariates: Tensor | None, table: Tensor) -> Tensor:
        """(B, M, FEATURES, 2) -> (B, 2, F). Covariates have their own amplitudes, or genes would drown them."""
        if covariates is None:
            return amplitudes * log_weights.flatten(1, 2).mT.softmax(2)
        of_covariates = COVARIATE_AMPLITUDE * bounded(self.covariate_amplitudes(table), MAX_LOG_FACTOR).mT
        lowest, are_covariates = torch.finfo(log_weights.dtype).min, covariates[..., None, None]
        genes, others = (
            log_weights.masked_fill(hidden, lowest).flatten(1, 2).mT.softmax(2)
            for hidden in (are_covariates, ~are_covariates)
        )
        return amplitudes * genes + of_covariates * others

    def reweigh(self, table: Tensor, rows: RowScores) -> tuple[Tensor, Tensor]:
        """Each row's targets and penalty, from how the last round scored it when it was left out.

        This lets least squares act as a classification loss, as the sites of expectation propagation do.
        """
        advice = self.advice(table)[:, None].expand(*rows.onehot.shape, -1)
        if rows.is_endpoint:
            shift, penalty = self.endpoint_row_mlp(torch.cat([ENDPOINT_ROW_INPUTS(rows), advice[:, :, :1]], 3)).unbind(
                3
            )
            return rows.values + torch.cat([-shift, shift], 2) / 2, bounded(penalty, MAX_LOG_PENALTY) / rows.information
        shift, penalty = self.row_mlp(torch.cat([ROW_INPUTS(rows), advice], 3)).unbind(3)
        targets, penalty = rows.onehot + shift, (penalty * rows.onehot).sum(2, keepdim=True)
        return targets - targets.mean(2, keepdim=True), rows.penalty * bounded(penalty, MAX_LOG_PENALTY)
