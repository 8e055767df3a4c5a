"""How much each column, taken alone, differs between the classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import torch
from torch import Tensor

from knowstfm.features.statistics import Classes, Scaling, evenly

MIN_COLUMNS_IN_ONE_UNIT = 64


@dataclass(frozen=True)
class ColumnEffects:
    spread: Tensor  # (B, C), in the column's own unit
    differences: Tensor  # (B, P, C), between class means of the z scores
    within: Tensor  # (B, C): the z scores' deviation within classes
    unequal: Tensor  # (B, C): how much that deviation differs between them
    by_level: Tensor  # (B, C): for a categorical column, a z score that needs no order of its levels

    @classmethod
    def measure(cls, raw: Tensor, categorical: Tensor, classes: Classes) -> tuple["ColumnEffects", Scaling, Tensor]:
        """The effects in the support rows `raw`, with the scaling and the z scores that they come from."""
        numbers = as_numbers(raw, categorical)
        scaling = Scaling.fit(numbers)
        scores = scaling(numbers)
        by_level = torch.zeros_like(scores[:, 0])
        for some in categorical.any(0).nonzero()[:, 0].split(256):
            if len(some):
                codes = raw[..., some].where(categorical[:, None, some], 0)
                by_level[:, some] = level_effects(codes, classes) * categorical[:, some]
        return (
            cls(scaling.spread[:, 0], classes.contrasts @ scores, *classes.spreads(scores), by_level),
            scaling,
            scores,
        )

    @classmethod
    def join(cls, blocks: Sequence["ColumnEffects"]) -> "ColumnEffects":
        return cls(*(torch.cat([getattr(block, field.name) for block in blocks], -1) for field in fields(cls)))

    @cached_property
    def relative_spread(self) -> tuple[Tensor, Tensor]:
        """Each column's log deviation against the median's, and how far the columns seem to share one unit.

        Among genes, a small deviation marks a column that is mostly noise. Among ages and prices it means nothing.
        """
        logs = self.spread.log().where(self.spread.isfinite(), math.nan)
        logs = (logs - logs.nanmedian(1, keepdim=True).values).nan_to_num(0)
        same_unit = torch.sigmoid(8 * (0.9 - logs.abs().mean(1))) * (logs.shape[1] > MIN_COLUMNS_IN_ONE_UNIT)
        return logs.clamp(-2, 2) * same_unit[:, None], same_unit

    @cached_property
    def moderated(self) -> Tensor:
        """t statistics (B, P, C) whose deviations are pulled halfway to the median column's."""
        scale = self.relative_spread[0].exp()
        within = self.within * scale
        typical = within.where(self.spread.isfinite(), math.nan).nanmedian(1, keepdim=True).values.nan_to_num(1)
        return self.differences * (2 * scale / (within + typical))[:, None]

    def salience(self) -> Tensor:
        return evenly(self.moderated).maximum(self.by_level)


def as_numbers(raw: Tensor, categorical: Tensor) -> Tensor:
    """Codes count up from the commonest level, so their logarithm says how unusual a row is."""
    return raw.log1p().where(categorical[:, None], raw) if categorical.any() else raw


def level_effects(codes: Tensor, classes: Classes) -> Tensor:
    """The z score of a chi-squared test of each column's levels against the classes, (B, S, C) -> (B, C)."""
    levels = (codes.nan_to_num(-1) + 1).long()  # level 0 is "missing"
    tables, rows, columns = codes.shape
    members = classes.onehot[:, :, None].expand(-1, -1, columns, -1)
    seen = codes.new_zeros(tables, int(levels.max()) + 1, columns, members.shape[3])
    seen.scatter_add_(1, levels[..., None].expand_as(members), members)
    sizes = seen.sum(3, keepdim=True)
    expected = sizes * classes.shares[:, None]
    chi_squared = ((seen - expected).square() / expected.clamp_min(1e-6)).sum((1, 3))
    freedom = (((sizes > 0).sum((1, 3)) - 1) * (members.shape[3] - 1)).clamp_min(1) * rows / max(rows - 1, 1)
    return ((2 * chi_squared).sqrt() - (2 * freedom - 1).sqrt()).clamp_min(0)
