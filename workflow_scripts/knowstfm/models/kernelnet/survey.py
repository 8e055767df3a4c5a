"""The first stage: a light look at every column, which weights them all for a few linear kernels."""

import math

import torch
from torch import Tensor, nn

from knowstfm.features.effects import ClassMembers, ColumnEffects, largest_effect, root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, Layout, invert, squash
from knowstfm.models.kernelnet.neighbours import GRAPH_INPUTS, GRAPH_TESTS, LINK_INPUTS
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
        self.scores, self.squares, self.effects, self.shares = scores, scores.square(), effects, classes.shares[:, 0]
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
        unshared = decorrelate(scores)
        self.uniqueness = (unshared * scores).mean(1) + 1e-4
        adjusted = classes.contrasts @ unshared / self.uniqueness.sqrt()[:, None]
        self.adjusted = adjusted / root_mean_square(adjusted, 2)[..., None]


def decorrelate(values: Tensor) -> Tensor:
    """(X X' / C + I)^-1 X: each column with the directions that many columns share turned down."""
    _, rows, columns = values.shape
    if rows > columns:  # the same product, through the smaller system
        return values @ invert(values.mT @ values / columns, values.new_ones(1))
    return invert(values @ values.mT / columns, values.new_ones(1)) @ values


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
    skewness=lambda s: (s.squares * s.scores).mean(1).abs().log1p(),
    kurtosis=lambda s: s.squares.square().mean(1).add(0.1).log(),
    variance=lambda s: s.squares.mean(1),  # gaps and clipped values lower it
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

    def forward(self, per_column: Tensor, per_table: Tensor, situation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """States of the columns (B, C, width) and of the table (B, E), and log weights (B, WEIGHTINGS, C)."""
        columns = self.embed(per_column, situation).relu()
        pooled = (self.interest(columns).mT.softmax(2) @ columns).flatten(1)
        table = self.summarise(torch.cat([columns.mean(1), pooled, per_table], 1))
        shift, slopes = self.advise(table, situation).split([columns.shape[2], PER_COLUMN.width * WEIGHTINGS.width], 1)
        columns = (self.refine(columns) + shift[:, None]).relu()
        # The table sets how steeply the weights follow each statistic: a few strong columns, or many weak ones.
        steered = SLOPE_GAIN * slopes.unflatten(1, (WEIGHTINGS.width, -1)) @ per_column.mT
        return columns, table, self.weigh(columns, situation).mT + steered
