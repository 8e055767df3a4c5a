"""How much each column, taken alone, differs between the classes, whatever their order and number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_PAIRED_CLASSES = 10  # beyond it there are too many pairs, and each class is set against the rest
SOFT_LIMIT = 4.0  # z scores level off here, so that one wild value cannot decide a distance
VARIANCE_FLOOR = 0.01  # within classes, so that a column that separates them perfectly has a finite effect
MIN_COLUMNS_IN_ONE_UNIT = 64
ONE_UNIT_SCATTER, ONE_UNIT_STEEPNESS = 0.9, 8  # columns whose log deviations scatter less seem to share a unit
MAX_LOG_SPREAD = 2  # of a column against the median one
CATEGORICAL_BLOCK = 256  # columns whose levels are counted at once, to bound the memory


def root_mean_square(values: Tensor, dim: int) -> Tensor:
    return (values.square().mean(dim) + 1e-12).sqrt()


@dataclass(frozen=True)
class Scaling:
    """Soft-clipped z scores. A missing value, and a column that is constant in the support, give 0."""

    centre: Tensor  # (B, 1, C)
    spread: Tensor  # (B, 1, C), infinite for a constant column

    @classmethod
    def fit(cls, support: Tensor) -> "Scaling":
        present = support.isnan().logical_not().sum(1, keepdim=True).clamp_min(1)
        centre = support.nansum(1, keepdim=True) / present
        spread = ((support - centre).square_().nansum(1, keepdim=True) / present).sqrt()
        rounding = 10 * torch.finfo(support.dtype).eps * centre.abs()
        return cls(centre, spread.where(spread > rounding, math.inf))

    def __call__(self, rows: Tensor) -> Tensor:
        return (rows - self.centre).div_(SOFT_LIMIT * self.spread).nan_to_num_(0).tanh_().mul_(SOFT_LIMIT)


@dataclass(frozen=True)
class ClassMembers:
    onehot: Tensor  # (B, S, K): `Target.memberships`, which are graded for an endpoint without classes
    counts: Tensor  # (B, 1, K), at least 1/2
    shares: Tensor  # (B, 1, K)
    averages: Tensor  # (B, K, S): vectors that take a class mean
    contrasts: Tensor  # (B, P, S): unit vectors that take the difference of two class means

    @classmethod
    def of(cls, onehot: Tensor) -> "ClassMembers":
        classes = onehot.shape[2]
        counts = onehot.sum(1, keepdim=True).clamp_min(0.5)
        averages = (onehot / counts).mT
        if 2 <= classes <= MAX_PAIRED_CLASSES:
            first, second = torch.triu_indices(classes, classes, 1)
            differences = averages[:, first] - averages[:, second]
        else:
            differences = averages - averages.mean(1, keepdim=True)
        return cls(onehot, counts, counts / counts.sum(2, keepdim=True), averages, F.normalize(differences, dim=2))

    def means(self, values: Tensor) -> Tensor:
        """(B, S, C) -> (B, K, C)"""
        return self.averages @ values

    def spreads(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Per column, the deviation within classes, and how unequal the classes' own deviations are."""
        _, rows, classes = self.onehot.shape
        counts = self.counts.mT
        squares = (self.means(values.square()) - self.means(values).square()).clamp_min(0) * counts
        within = squares.sum(1, keepdim=True) / max(rows - classes, 1) + VARIANCE_FLOOR
        ratios = ((squares + 2 * within) / (counts + 1) / within).log()  # as if each class had two more, typical rows
        return within[:, 0].sqrt(), root_mean_square(ratios * counts.sqrt(), 1)


def largest_effect(effects: Tensor) -> Tensor:
    """Each column's largest effect, (B, P, C) -> (B, C), with hard pairs of classes raised to the easy ones' level."""
    level = effects.square().square().mean(2, keepdim=True).add(1e-12).pow(0.25)
    return (effects.abs() * (level.mean(1, keepdim=True) / level)).amax(1)


@dataclass(frozen=True)
class ColumnEffects:
    spread: Tensor  # (B, C), in the column's own unit
    differences: Tensor  # (B, P, C), between class means of the z scores
    within: Tensor  # (B, C): the z scores' deviation within classes
    unequal: Tensor  # (B, C): how much that deviation differs between them
    by_level: Tensor  # (B, C): for a categorical column, a z score that needs no order of its levels

    @classmethod
    def measure(
        cls, raw: Tensor, categorical: Tensor, classes: ClassMembers
    ) -> tuple["ColumnEffects", Scaling, Tensor]:
        """The effects in the support rows `raw`, with the scaling and the z scores that they come from."""
        numbers = with_log_codes(raw, categorical)
        scaling = Scaling.fit(numbers)
        scores = scaling(numbers)
        by_level = torch.zeros_like(scores[:, 0])
        for some in categorical.any(0).nonzero()[:, 0].split(CATEGORICAL_BLOCK):
            if len(some):
                codes = raw[..., some].where(categorical[:, None, some], 0)
                by_level[:, some] = level_effects(codes, classes) * categorical[:, some]
        effects = cls(scaling.spread[:, 0], classes.contrasts @ scores, *classes.spreads(scores), by_level)
        return effects, scaling, scores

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
        alike = torch.sigmoid(ONE_UNIT_STEEPNESS * (ONE_UNIT_SCATTER - logs.abs().mean(1)))
        same_unit = alike * (logs.shape[1] > MIN_COLUMNS_IN_ONE_UNIT)
        return logs.clamp(-MAX_LOG_SPREAD, MAX_LOG_SPREAD) * same_unit[:, None], same_unit

    @cached_property
    def moderation(self) -> Tensor:
        """(B, C): the inverse deviation within classes, pulled halfway to the median column's."""
        scale = self.relative_spread[0].exp()
        within = self.within * scale
        typical = within.where(self.spread.isfinite(), math.nan).nanmedian(1, keepdim=True).values.nan_to_num(1)
        return 2 * scale / (within + typical)

    @cached_property
    def moderated(self) -> Tensor:
        """Moderated t statistics, (B, P, C)."""
        return self.differences * self.moderation[:, None]

    def salience(self) -> Tensor:
        return largest_effect(self.moderated).maximum(self.by_level)


def with_log_codes(raw: Tensor, categorical: Tensor) -> Tensor:
    """Codes count up from the commonest level, so their logarithm says how unusual a row is."""
    return raw.log1p().where(categorical[:, None], raw) if categorical.any() else raw


def level_effects(codes: Tensor, classes: ClassMembers) -> Tensor:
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
