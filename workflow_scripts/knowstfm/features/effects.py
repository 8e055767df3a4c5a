"""How much each column, taken alone, differs between the classes, whatever their order and number."""

import math
from collections.abc import Iterator, Sequence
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
BLOCK_CELLS, MIN_BLOCK_COLUMNS = 250_000, 256


def root_mean_square(values: Tensor, dim: int) -> Tensor:
    return (values.square().mean(dim) + 1e-12).sqrt()


def column_blocks(rows: Tensor, *others: Tensor, copies: int = 1) -> Iterator[tuple[Tensor, ...]]:
    """Some columns (the last axis) of each tensor at a time. So many `copies` of a block of `rows` fit the cache."""
    width = max(BLOCK_CELLS // max(copies * rows.shape[1], 1), MIN_BLOCK_COLUMNS) if rows.is_cpu else rows.shape[2]
    return zip(*(each.split(width, -1) for each in (rows, *others)), strict=True)


@dataclass(frozen=True)
class Scaling:
    """Soft-clipped z scores. A missing value, and a column that is constant in the support, give 0."""

    centre: Tensor  # (B, 1, C)
    spread: Tensor  # (B, 1, C), infinite for a constant column

    @classmethod
    def fit(cls, support: Tensor) -> Scaling:
        centre, present = support.mean(1, keepdim=True), support.new_tensor(support.shape[1])
        if centre.isnan().any():
            present = support.isnan().logical_not_().sum(1, keepdim=True).clamp_min(1)
            centre = support.nansum(1, keepdim=True) / present
        squares = [(block - mean).square_().nansum(1, keepdim=True) for block, mean in column_blocks(support, centre)]
        spread = (torch.cat(squares, 2) / present).sqrt()
        rounding = 10 * torch.finfo(support.dtype).eps * centre.abs()
        return cls(centre, spread.where(spread > rounding, math.inf))

    def __call__(self, rows: Tensor, dtype: torch.dtype | None = None) -> Tensor:
        """The scores are rounded to `dtype` only once they have lost their column's offset and unit."""
        scores = torch.empty(rows.shape, dtype=dtype or rows.dtype, device=rows.device)
        for block, centre, gain, scaled in column_blocks(rows, self.centre, 2 / SOFT_LIMIT / self.spread, scores):
            # tanh(x) = 2 sigmoid(2 x) - 1, which is several times faster.
            scaled.copy_((block - centre).mul_(gain)).nan_to_num_(0).sigmoid_().sub_(0.5).mul_(2 * SOFT_LIMIT)
        return scores

    def of_columns(self, columns: Tensor) -> Scaling:
        return Scaling(*(each.take_along_dim(columns[:, None], 2) for each in (self.centre, self.spread)))


@dataclass(frozen=True)
class ClassMembers:
    onehot: Tensor  # (B, S, K): `Target.memberships`, which are graded for an endpoint without classes
    counts: Tensor  # (B, 1, K), at least 1/2
    shares: Tensor  # (B, 1, K)
    averages: Tensor  # (B, K, S): vectors that take a class mean
    contrasts: Tensor  # (B, P, S): unit vectors that take the difference of two class means

    @classmethod
    def of(cls, onehot: Tensor) -> ClassMembers:
        classes = onehot.shape[2]
        counts = onehot.sum(1, keepdim=True).clamp_min(0.5)
        averages = (onehot / counts).mT
        if 2 <= classes <= MAX_PAIRED_CLASSES:
            first, second = torch.triu_indices(classes, classes, 1)
            differences = averages[:, first] - averages[:, second]
        else:
            differences = averages - averages.mean(1, keepdim=True)
        return cls(onehot, counts, counts / counts.sum(2, keepdim=True), averages, F.normalize(differences, dim=2))

    def to(self, dtype: torch.dtype) -> ClassMembers:
        return ClassMembers(*(each.to(dtype) for each in vars(self).values()))

    def means(self, values: Tensor) -> Tensor:
        """(B, S, C) -> (B, K, C)"""
        return self.averages @ values

    def spreads(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Per column, the deviation within classes, and how unequal the classes' own deviations are."""
        _, rows, classes = self.onehot.shape
        counts = self.counts.mT
        mean_squares = torch.cat([self.means(block.square()) for (block,) in column_blocks(values)], 2)
        squares = (mean_squares - self.means(values).square()).clamp_min(0) * counts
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
    def measure(cls, raw: Tensor, categorical: Tensor, classes: ClassMembers) -> tuple[ColumnEffects, Scaling, Tensor]:
        """The effects in the support rows `raw`, with the scaling and the z scores that they come from.

        They have the precision of `classes`, which may hold many labellings of one table (1, S, C).
        """
        numbers = with_log_codes(raw, categorical)
        scaling = Scaling.fit(numbers)
        scores = scaling(numbers, classes.onehot.dtype)
        by_level = scores.new_zeros(len(classes.onehot), scores.shape[2])
        for some in categorical.any(0).nonzero()[:, 0].split(CATEGORICAL_BLOCK):
            if len(some):
                codes = raw[..., some].where(categorical[:, None, some], 0)
                by_level[:, some] = level_effects(codes.expand(len(by_level), -1, -1), classes) * categorical[:, some]
        effects = cls(scaling.spread[:, 0], classes.contrasts @ scores, *classes.spreads(scores), by_level)
        return effects, scaling, scores

    @classmethod
    def join(cls, blocks: Sequence[ColumnEffects]) -> ColumnEffects:
        return cls(*(torch.cat([getattr(block, field.name) for block in blocks], -1) for field in fields(cls)))

    @cached_property
    def relative_spread(self) -> tuple[Tensor, Tensor]:
        """Each column's log deviation against the median's, and how far the columns seem to share one unit.

        Among genes, a small deviation marks a column that is mostly noise. Among ages and prices it means nothing.
        """
        logs = self.spread.log().where(self.spread.isfinite(), math.nan)
        logs = (logs - logs.nanmedian(1, keepdim=True).values).nan_to_num(0).to(self.within.dtype)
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
    if not len(some := categorical.any(0).nonzero()[:, 0]):
        return raw
    codes = raw[..., some]
    return raw.index_copy(2, some, codes.log1p().where(categorical[:, None, some], codes))


def level_effects(codes: Tensor, classes: ClassMembers) -> Tensor:
    """The z score of a chi-squared test of each column's levels against the classes, (B, S, C) -> (B, C)."""
    levels = (codes.nan_to_num(-1) + 1).long()  # level 0 is "missing"
    tables, rows, columns = codes.shape
    members = classes.onehot[:, :, None].expand(-1, -1, columns, -1)
    seen = members.new_zeros(tables, int(levels.max()) + 1, columns, members.shape[3])
    seen.scatter_add_(1, levels[..., None].expand_as(members), members)
    sizes = seen.sum(3, keepdim=True)
    expected = sizes * classes.shares[:, None]
    chi_squared = ((seen - expected).square() / expected.clamp_min(1e-6)).sum((1, 3))
    freedom = (((sizes > 0).sum((1, 3)) - 1) * (members.shape[3] - 1)).clamp_min(1) * rows / max(rows - 1, 1)
    return ((2 * chi_squared).sqrt() - (2 * freedom - 1).sqrt()).clamp_min(0)
