"""A kernel over rows, its ridge solution on the support, and what that fit says about the kernel's settings."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.features.statistics import invert, squash
from knowstfm.models.kernelnet.survey import WEIGHTINGS

VIEWS = WEIGHTINGS + 2  # and the focus columns whitened, and the last round's scores
PER_FEATURE = 6
PER_TABLE = 2 * VIEWS + 9
SOFT_CORNER = 0.01  # keeps the square root of a distance smooth at zero


@dataclass(frozen=True)
class Rows:
    """Rows as a kernel sees them: the focus columns in detail, and all columns through inner products."""

    features: Tensor  # (B, R, F)
    products: Tensor  # (B, VIEWS, R, S), with the support rows
    norms: Tensor  # (B, VIEWS, R), with themselves

    def scored(self, scores: Tensor, support_scores: Tensor) -> "Rows":
        """With a last view: the scores (B, R, K) that the round before gave these rows and the support's."""
        return self.with_view(8 * scores, scores, support_scores)

    def with_view(self, weighted: Tensor, plain: Tensor, support: Tensor) -> "Rows":
        """With one more view, of these rows' values `plain` and the support's, in the metric that gave `weighted`."""
        products = torch.cat([self.products, (weighted @ support.mT)[:, None]], 1)
        return Rows(self.features, products, torch.cat([self.norms, (weighted * plain).sum(2)[:, None]], 1))


@dataclass(frozen=True)
class Kernel:
    """A linear kernel, plus a smooth and a sharp function of a distance. Each of the two has its own weights."""

    weights: Tensor  # (B, 2, F)
    views: Tensor  # (B, 2, VIEWS)
    smooth: Tensor  # (B, 1, 1), an amplitude
    sharp: Tensor
    decay: Tensor

    def __call__(self, rows: Rows, support: Rows) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The kernel (B, R, S), its smooth and sharp terms, and the distance."""
        weighted = (rows.features[:, None] * self.weights[:, :, None]).flatten(1, 2)
        viewed = (self.views @ rows.products.flatten(2)).view(len(weighted), -1, support.features.shape[1])
        linear, inner = viewed.baddbmm(weighted, support.features.mT).chunk(2, 1)
        squared = (self.lengths(rows).mT + self.lengths(support)).sub(inner, alpha=2).clamp_min(0)
        distance = (squared + SOFT_CORNER).sqrt()
        smooth, sharp = self.smooth * squared.clamp_max(30).neg().exp(), self.sharp * (distance * -self.decay).exp()
        return linear + smooth + sharp + 1, smooth, sharp, distance

    def lengths(self, rows: Rows) -> Tensor:
        return self.weights[:, 1:] @ rows.features.square().mT + self.views[:, 1:] @ rows.norms


@dataclass(frozen=True)
class Fit:
    kernel: Kernel
    support: Rows
    given: Tensor  # (B, S, K): the scores that the support rows came with
    coefficients: Tensor  # (B, S, K)
    inverse: Tensor  # (B, S, S); it carries no gradient, nor does anything below
    left_out: Tensor  # (B, S, K): each support row's scores, had it been left out
    uncertainty: Tensor  # (B, S, 1): the variance of those scores
    per_feature: Tensor | None  # (B, F, PER_FEATURE); None after the last round, which no other reads
    per_table: Tensor  # (B, PER_TABLE)


def solve(kernel: Kernel, support: Rows, given: Tensor, targets: Tensor, noise: Tensor, final: bool) -> Fit:
    """Kernel ridge regression of `targets` (B, S, K), with a penalty `noise` (B, S, 1) for each row."""
    support = support.scored(given, given)
    matrix, smooth, sharp, distance = kernel(support, support)
    with torch.no_grad():
        inverse = invert(matrix, noise[..., 0])
        solution = inverse @ targets
    # The residual is zero, but its gradient is the solution's, at the cost of a product with a vector.
    coefficients = solution + inverse @ (targets - matrix @ solution - noise * solution)
    with torch.no_grad():
        precision = inverse.diagonal(dim1=1, dim2=2)[..., None]
        variance = (solution * targets).sum((1, 2), keepdim=True).clamp_min(1e-6) / targets.shape[1]
        fitted = solution / variance.sqrt()
        # The marginal likelihood rises along any change of the matrix by its inner product with `pull`.
        pull = (-inverse).baddbmm_(fitted, fitted.mT)
        widening = pull * smooth.addcdiv(sharp * (kernel.decay / 2), distance)
        per_feature = None if final else feature_slopes(kernel, support.features, fitted, inverse, widening)
        along = torch.stack([pull, widening], 1).flatten(2) @ support.products.flatten(2).mT
        along[:, 1:] -= widening.sum(1, keepdim=True) @ support.norms.mT
        per_view = squash(2 * along * kernel.views).flatten(1) / 2
        per_table = [
            *(squash((pull * term).sum((1, 2))) / 2 for term in (smooth, sharp, sharp * distance)),
            squash((pull.diagonal(dim1=1, dim2=2) * noise[..., 0]).sum(1)) / 2,
            variance.flatten().log() / 2,
            (precision * noise).mean((1, 2)) * 2 - 1,
            ((solution / precision).square().sum((1, 2)) / targets.square().sum((1, 2)).clamp_min(1e-6) + 0.01).log(),
            (distance.mean((1, 2)) * kernel.decay.flatten()).log(),
            distance.mean((1, 2)).log(),
        ]
        left_out, uncertainty = targets - solution / precision, (1 / precision - noise).clamp_min(1e-3)
    summary = torch.cat([per_view, torch.stack(per_table, 1)], 1)
    return Fit(kernel, support, given, coefficients, inverse, left_out, uncertainty, per_feature, summary)


def feature_slopes(kernel: Kernel, features: Tensor, fitted: Tensor, inverse: Tensor, widening: Tensor) -> Tensor:
    """How the marginal likelihood answers to each feature's weight, in the linear kernel and in the distance."""
    totals = widening.sum(1, keepdim=True)
    gain, cost = (fitted.mT @ features).square().sum(1), ((inverse @ features) * features).sum(1)
    stretch = ((widening @ features) * features).sum(1) - (totals @ features.square())[:, 0]
    linear, local = kernel.weights.unbind(1)
    per_feature = [
        (gain / (cost + 1e-3)).log1p() - 0.5,
        squash(4 * linear * (gain - cost)),
        (linear * cost).clamp_min(0).sqrt() * 2,
        squash(8 * local * stretch),
        squash(stretch / (cost + 0.01 * cost.mean(1, keepdim=True) + 1e-6) * 2),
        squash(stretch / (stretch.abs().mean(1, keepdim=True) + 1e-6)),
    ]
    return torch.stack(per_feature, 2)
