"""The first stage: a light look at every column, which weights them all for a few linear kernels."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from knowstfm.features.effects import ClassMembers, ColumnEffects, column_blocks, largest_effect, root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, Layout, invert, squash
from knowstfm.models.kernelnet.neighbours import GRAPH_INPUTS, GRAPH_TESTS, LINK_INPUTS
from knowstfm.models.kernelnet.products import mirrored
from knowstfm.models.kernelnet.signature import EVIDENCE_INPUTS, EVIDENCE_TESTS
from knowstfm.models.kernelnet.situation import SITUATIONS, SituatedLinear
from knowstfm.models.layers import MLP

VIEW_WEIGHTINGS = Layout(plain=3, pooled=1, rare_levels=1)  # of columns as they are, with neighbours, or as codes
WEIGHTINGS = Layout(**VIEW_WEIGHTINGS.widths, signature=1)
POOLS = 2  # weighted means of the columns that the table reads, beside their plain mean
SLOPE_GAIN = 0.3  # so that the untrained weights are nearly even
TOP_COLUMNS = 200  # the most that any input averages over


class ColumnStatistics:
    """Of the support's z scores (B, S, C)."""

    def __init__(self, scores: Tensor, effects: ColumnEffects, classes: ClassMembers) -> None:
        self.scores, self.effects, self.shares = scores, effects, classes.shares[:, 0]
        self.variance, self.skewness, self.kurtosis = torch.cat([moments(*each) for each in column_blocks(scores)], 2)
        self.relative_spread, self.same_unit = effects.relative_spread
        self.plain = root_mean_square(effects.differences, 1) / effects.within
        self.ranked = self.plain.topk(min(scores.shape[2], TOP_COLUMNS), dim=1).values
        # The log odds that a column matters, if one of them all does: its likelihood ratio, less the search for it.
        rows, freedom = scores.shape[1], classes.onehot.shape[2] - 1
        ratio = (rows - freedom) / 2 * (freedom * self.plain.square() / max(rows - freedom - 1, 1)).log1p()
        self.beyond_chance = ratio - math.log(scores.shape[2]) - freedom * math.log(rows) / 2
        self.strength = root_mean_square(effects.moderated, 1)
        self.typical = root_mean_square(self.strength, 1)[:, None]
        # What a column adds once the others are known, as in a mixed model's score test.
        uniqueness, adjusted = unshared(scores, classes.contrasts)
        self.uniqueness = uniqueness + 1e-4
        adjusted = adjusted / self.uniqueness.sqrt()[:, None]
        self.adjusted = adjusted / root_mean_square(adjusted, 2)[..., None]


def moments(values: Tensor) -> Tensor:
    """(B, S, C) -> (3, B, C): the means of the second, third and fourth powers."""
    squares = values.square()
    return torch.stack([squares.mean(1), (squares * values).mean(1), squares.square_().mean(1)])


def unshared(values: Tensor, contrasts: Tensor) -> tuple[Tensor, Tensor]:
    """Each column's mean product with itself (B, C) and its contrasts (B, P, C), under the metric (X X' / C + I)^-1.

    That metric turns down the directions that many columns share.
    """
    _, rows, columns = values.shape
    if rows > columns:  # the same products, through the smaller system
        turned = values @ invert(values.mT @ values / columns, values.new_ones(1))
        return (turned * values).mean(1), contrasts @ turned
    system = mirrored(lambda band, others: band @ others.mT, values) / columns
    factor = torch.linalg.cholesky_ex(system + torch.eye(rows).to(system), upper=True).L
    whiten = partial(torch.linalg.solve_triangular, factor, upper=True, left=False)  # along the last axis
    own = [whiten(block.mT).square_().mean(2) for (block,) in column_blocks(values)]
    return torch.cat(own, 1), torch.cholesky_solve(contrasts.mT, factor, upper=True).mT @ values


COLUMN_INPUTS = Inputs[ColumnStatistics](  # (B, C)
    relative_spread=lambda s: s.relative_spread,
    spread_within_classes=lambda s: s.effects.within.log(),
    plain_effect=lambda s: s.plain.log1p(),
    moderated_effect=lambda s: s.strength.log1p(),
    relative_effect=lambda s: (s.strength / s.typical).clamp_max(8) / 2,
    largest_effect=lambda s: largest_effect(s.effects.moderated).log1p(),
    largest_adjusted_effect=lambda s: largest_effect(s.adjusted).clamp_max(8) / 2,
    effects_agree=lambda s: squash((s.adjusted * s.effects.moderated).mean(1) / s.typical),
    uniqueness=lambda s: (s.uniqueness / s.uniqueness.mean(1, keepdim=True)).log(),
    unequal_spreads=lambda s: s.effects.unequal.log1p(),
    skewness=lambda s: s.skewness.abs().log1p(),
    kurtosis=lambda s: s.kurtosis.add(0.1).log(),
    variance=lambda s: s.variance,  # gaps and clipped values lower it
    effect_by_level=lambda s: s.effects.by_level.log1p(),
    constant=lambda s: s.effects.spread.isinf().to(s.scores.dtype),
)
TABLE_INPUTS = Inputs[
    ColumnStatistics
](  # (B,)
    rows=lambda s: s.scores.new_full((), math.log(s.scores.shape[1]) / 2 - 2),
    columns=lambda s: s.scores.new_full((), math.log(s.scores.shape[2]) / 2 - 2),
    classes=lambda s: s.scores.new_full((), math.log(s.shares.shape[1]) - 1),
    rarest_class=lambda s: (s.shares.amin(1) * s.shares.shape[1]).log(),
    same_unit=lambda s: s.same_unit,
    scatter_of_spreads=lambda s: s.relative_spread.abs().mean(1),
    effect=lambda s: root_mean_square(s.plain, 1).add(0.1).log(),
    top_2_effect=lambda s: s.ranked[:, :2].mean(1).log1p() - 1,
    top_20_effect=lambda s: s.ranked[:, :20].mean(1).log1p() - 1,
    top_columns_effect=lambda s: s.ranked.mean(1).log1p() - 1,
    uniqueness=lambda s: s.uniqueness.mean(1).log() / 2 + 1,
)
MARKER_INPUTS = Inputs[ColumnStatistics](  # (B, C)
    beyond_chance=lambda s: s.beyond_chance.clamp_min(0).log1p(),
    behind_the_best=lambda s: (s.beyond_chance.amax(1, keepdim=True) - s.beyond_chance).add(1).reciprocal() * 2,
)
MARKER_TESTS = Inputs[
    ColumnStatistics
](  # (B,)
    best_beyond_chance=lambda s: squash(s.beyond_chance.amax(1)) / 2,
    lead_of_the_best=lambda s: (s.ranked[:, 0] - s.ranked[:, :10].mean(1)).log1p(),
    others_beyond_chance=lambda s: s.beyond_chance.sigmoid().sum(1).log1p() / 2,
)
# What does not apply to a task is 0. `table.py` measures the last few of each.
PER_COLUMN = Layout(
    own=COLUMN_INPUTS.width,
    links=LINK_INPUTS.width,
    marker=MARKER_INPUTS.width,
    evidence=EVIDENCE_INPUTS.width,
    level=1,
    cohort=3,
    covariate=2,
)
PER_TABLE = Layout(
    own=TABLE_INPUTS.width,
    graph=GRAPH_INPUTS.width,
    graph_tests=GRAPH_TESTS.width,
    marker=MARKER_TESTS.width,
    evidence=EVIDENCE_TESTS.width,
    level=1,
    cohort=3,
    covariate=2,
    uneven_information=1,
    situation=SITUATIONS.width,
)


@dataclass(frozen=True)
class ColumnInputs:
    """The parts of PER_COLUMN that apply to a task. The others would be zeros, and are not multiplied."""

    values: Tensor  # (B, places, C)
    places: list[int]

    @classmethod
    def of(cls, tables: int, **parts: Tensor) -> Self:
        given = [parts[name].expand(tables, -1, -1) for name in PER_COLUMN.widths if name in parts]
        return cls(torch.cat(given, 1), PER_COLUMN.places(parts))

    def of_columns(self, columns: Tensor) -> Tensor:
        """(B, M) -> (B, M, PER_COLUMN)"""
        inputs = self.values.new_zeros(*columns.shape, PER_COLUMN.width)
        inputs[..., self.places] = focus_columns(self.values, columns).mT
        return inputs


def focus_columns(values: Tensor, columns: Tensor) -> Tensor:
    """(B or 1, R, C) and (B, M) -> (B, R, M)"""
    return values.expand(len(columns), -1, -1).gather(2, columns[:, None].expand(-1, values.shape[1], -1))


class Survey(nn.Module):
    """Its cost is linear in the columns, so no gene has to be dropped before the network has seen it."""

    def __init__(self, width: int, table_width: int) -> None:
        super().__init__()
        self.embed = SituatedLinear(PER_COLUMN.width, width)
        self.interest = nn.Linear(width, POOLS)
        self.summarise = MLP((1 + POOLS) * width + PER_TABLE.width, 2 * table_width, table_width)
        self.advise = SituatedLinear(table_width, width + PER_COLUMN.width * WEIGHTINGS.width)
        self.refine = nn.Linear(width, width)
        self.weigh = SituatedLinear(width, WEIGHTINGS.width)

    def forward(self, per_column: ColumnInputs, per_table: Tensor, situation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """States of the columns (B, width, C) and of the table (B, E), and log weights (B, WEIGHTINGS, C)."""
        inputs, places, situation = per_column.values, per_column.places, situation.to(per_table.dtype)
        weight, bias = self.embed.parameters_for(situation)
        columns = _for_each_column(inputs, weight[:, places], bias).relu_()
        pooled = _for_each_column(columns, self.interest.weight, self.interest.bias).softmax(2) @ columns.mT
        table = self.summarise(torch.cat([columns.mean(2), pooled.flatten(1), per_table], 1))
        shift, slopes = self.advise(table, situation).split([columns.shape[1], PER_COLUMN.width * WEIGHTINGS.width], 1)
        columns = _for_each_column(columns, self.refine.weight, self.refine.bias + shift).relu_()
        # The table sets how steeply the weights follow each statistic: a few strong columns, or many weak ones.
        slopes = SLOPE_GAIN * slopes.unflatten(1, (WEIGHTINGS.width, -1))[..., places]
        return columns, table, _for_each_column(columns, *self.weigh.parameters_for(situation)).baddbmm_(slopes, inputs)


def _for_each_column(values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """A linear layer on (B, inputs, C). With the columns last, each input is one stretch of memory."""
    return bias[..., None].baddbmm(weight.expand(len(values), -1, -1), values)
