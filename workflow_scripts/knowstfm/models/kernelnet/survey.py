"""The first stage: a light look at every column, which weights them all for a few linear kernels."""

import math

import torch
from torch import Tensor, nn

from knowstfm.features.effects import ColumnEffects
from knowstfm.features.statistics import Classes, decorrelate, evenly, root_mean_square, squash
from knowstfm.models.kernelnet import neighbours
from knowstfm.models.layers import MLP

PER_COLUMN = 15 + neighbours.PER_COLUMN
PER_TABLE = 11 + neighbours.PER_TABLE
PLAIN_VIEWS = 3  # weightings of the columns as they are
WEIGHTINGS = PLAIN_VIEWS + 2  # and of the columns pooled with their neighbours, and of the rare categories


def describe_columns(values: Tensor, effects: ColumnEffects, classes: Classes) -> tuple[Tensor, Tensor]:
    """From z scores (B, S, C): statistics per column and per table."""
    _, rows, columns = values.shape
    scale, same_unit = effects.relative_spread
    within, differences, moderated = effects.within, effects.differences, effects.moderated
    plain = root_mean_square(differences, 1) / within
    # What a column adds once the others are known, as in a mixed model's score test.
    unshared = decorrelate(values)
    uniqueness = (unshared * values).mean(1) + 1e-4
    adjusted = classes.contrasts @ unshared / uniqueness.sqrt()[:, None]
    adjusted = adjusted / root_mean_square(adjusted, 2)[..., None]
    squares = values.square()
    strength = root_mean_square(moderated, 1)
    typical = root_mean_square(strength, 1)[:, None]
    per_column = [
        scale,
        within.log(),
        plain.log1p(),
        strength.log1p(),
        (strength / typical).clamp_max(8) / 2,
        evenly(moderated).log1p(),
        evenly(adjusted).clamp_max(8) / 2,
        squash((adjusted * moderated).mean(1) / typical),
        (uniqueness / uniqueness.mean(1, keepdim=True)).log(),
        effects.unequal.log1p(),
        (squares * values).mean(1).abs().log1p(),
        squares.square().mean(1).add(0.1).log(),
        squares.mean(1),
        effects.by_level.log1p(),
        effects.spread.isinf().to(values.dtype),
    ]
    ranked = plain.topk(min(columns, 200), dim=1).values
    shares = classes.shares[:, 0]
    sizes = values.new_tensor([math.log(rows) / 2 - 2, math.log(columns) / 2 - 2, math.log(shares.shape[1]) - 1])
    per_table = [
        *sizes[:, None].expand(-1, len(values)),
        (shares.amin(1) * shares.shape[1]).log(),
        same_unit,
        scale.abs().mean(1),
        root_mean_square(plain, 1).add(0.1).log(),
        *(ranked[:, :top].mean(1).log1p() - 1 for top in (2, 20, 200)),
        uniqueness.mean(1).log() / 2 + 1,
    ]
    return torch.stack(per_column, 2), torch.stack(per_table, 1)


class Survey(nn.Module):
    """Its cost is linear in the columns, so no gene has to be dropped before the network has seen it."""

    def __init__(self, width: int, table_width: int) -> None:
        super().__init__()
        self.embed = nn.Linear(PER_COLUMN, width)
        self.interest = nn.Linear(width, 2)
        self.summarise = MLP(3 * width + PER_TABLE, 2 * table_width, table_width)
        self.advise = nn.Linear(table_width, width + PER_COLUMN * WEIGHTINGS)
        self.refine = nn.Linear(width, width)
        self.weigh = nn.Linear(width, WEIGHTINGS)

    def forward(self, per_column: Tensor, per_table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """States of the columns (B, C, width) and of the table (B, E), and log weights (B, WEIGHTINGS, C)."""
        columns = self.embed(per_column).relu()
        pooled = (self.interest(columns).mT.softmax(2) @ columns).flatten(1)
        table = self.summarise(torch.cat([columns.mean(1), pooled, per_table], 1))
        shift, slopes = self.advise(table).split([columns.shape[2], PER_COLUMN * WEIGHTINGS], 1)
        columns = (self.refine(columns) + shift[:, None]).relu()
        # The table sets how steeply the weights follow each statistic: a few strong columns, or many weak ones.
        return columns, table, self.weigh(columns).mT + 0.3 * slopes.unflatten(1, (WEIGHTINGS, -1)) @ per_column.mT
