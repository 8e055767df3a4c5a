"""Statistics of the support rows that the network reads. None depends on the order or the number of classes."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_PAIRED_CLASSES = 10  # beyond it there are too many pairs, and each class is set against the rest
SOFT_LIMIT = 4.0  # z scores level off here, so that one wild value cannot decide a distance


def squash(values: Tensor) -> Tensor:
    """Linear near zero and logarithmic far from it, like asinh but many times faster."""
    return values.abs().log1p().copysign(values)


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
class Classes:
    onehot: Tensor  # (B, S, K)
    counts: Tensor  # (B, 1, K), at least 1/2
    contrasts: Tensor  # (B, P, S): unit vectors that take the difference of two class means

    @classmethod
    def of(cls, labels: Tensor, classes: int, dtype: torch.dtype) -> "Classes":
        onehot = F.one_hot(labels, classes).to(dtype)
        counts = onehot.sum(1, keepdim=True).clamp_min(0.5)
        averages = (onehot / counts).mT
        if 2 <= classes <= MAX_PAIRED_CLASSES:
            first, second = torch.triu_indices(classes, classes, 1)
            differences = averages[:, first] - averages[:, second]
        else:
            differences = averages - averages.mean(1, keepdim=True)
        return cls(onehot, counts, F.normalize(differences, dim=2))

    @property
    def shares(self) -> Tensor:
        return self.counts / self.counts.sum(2, keepdim=True)

    def means(self, values: Tensor) -> Tensor:
        """(B, S, C) -> (B, K, C)"""
        return (self.onehot / self.counts).mT @ values

    def spreads(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Per column, the deviation within classes, and how unequal the classes' own deviations are."""
        _, rows, classes = self.onehot.shape
        counts = self.counts.mT
        squares = (self.means(values.square()) - self.means(values).square()).clamp_min(0) * counts
        within = squares.sum(1, keepdim=True) / max(rows - classes, 1) + 0.01
        ratios = ((squares + 2 * within) / (counts + 1) / within).log()
        return within[:, 0].sqrt(), root_mean_square(ratios * counts.sqrt(), 1)


def evenly(effects: Tensor) -> Tensor:
    """Each column's largest effect, (B, P, C) -> (B, C), with hard pairs of classes raised to the easy ones' level."""
    level = effects.square().square().mean(2, keepdim=True).add(1e-12).pow(0.25)
    return (effects.abs() * (level.mean(1, keepdim=True) / level)).amax(1)


def decorrelate(values: Tensor) -> Tensor:
    """(X X' / C + I)^-1 X: each column with the directions that many columns share turned down."""
    _, rows, columns = values.shape
    if rows > columns:  # the same product, through the smaller system
        return values @ invert(values.mT @ values / columns, values.new_ones(1))
    return invert(values @ values.mT / columns, values.new_ones(1)) @ values


def invert(kernel: Tensor, noise: Tensor) -> Tensor:
    """(kernel + diag(noise))^-1 for a positive semi-definite kernel."""
    system = kernel.clone()
    system.diagonal(dim1=1, dim2=2).add_(noise)
    factor, failed = torch.linalg.cholesky_ex(system)
    return torch.cholesky_inverse(factor.masked_fill_(failed.bool()[:, None, None], math.nan))
