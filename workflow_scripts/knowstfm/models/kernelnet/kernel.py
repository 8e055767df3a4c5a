"""A kernel over rows, its ridge solution on the support, and what that fit says about the kernel's settings."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from knowstfm.models.kernelnet.inputs import Inputs, Layout, invert, squash
from knowstfm.models.kernelnet.survey import VIEW_WEIGHTINGS

FIXED_VIEWS = Layout(**VIEW_WEIGHTINGS.widths, whitened_focus=1)  # the same in every round
VIEWS = FIXED_VIEWS.width + 1  # and last, the scores of the round before: see `KernelRows.scored`
SCORE_VIEW_GAIN = 8  # class scores are small beside z scores
MAX_EXPONENT = 30  # beyond it the smooth term is nothing, and subnormal numbers are slow
MIN_UNCERTAINTY = 1e-3  # rounding can make a variance negative
SOFT_CORNER = 0.01  # keeps the square root of a distance smooth at zero


@dataclass(frozen=True)
class KernelRows:
    """Rows as a kernel sees them: the focus columns in detail, and all columns through inner products."""

    features: Tensor  # (B, R, F)
    products: Tensor  # (B, views, R, S), with the support rows
    norms: Tensor  # (B, views, R), with themselves
    places: list[int]  # of those views among FIXED_VIEWS; the others do not apply to the task
    signature: Tensor | None  # (B, R, K): the scores that the evidence gives them
    precision: torch.dtype  # of the sums over all features

    def scored(self, scores: Tensor) -> KernelRows:
        """With the scores (B, R, K) that the round before gave these rows, as further features."""
        return replace(self, features=torch.cat([self.features, scores], 2))


def inner_products(weighted: Tensor, plain: Tensor, support: Tensor) -> tuple[Tensor, Tensor]:
    """One view's products and norms, of rows `plain` and the support's, in the metric that gave `weighted`."""
    return (weighted @ support.mT)[:, None], (weighted * plain).sum(2)[:, None]


class KernelTerms(NamedTuple):
    matrix: Tensor  # (B, R, S), as are the others
    smooth: Tensor
    sharp: Tensor
    distance: Tensor


@dataclass(frozen=True)
class Kernel:
    """A linear kernel, plus a smooth and a sharp function of a distance. Each of the two has its own weights."""

    weights: Tensor  # (B, 2, F): for the linear kernel, and for the distance
    views: Tensor  # (B, 2, VIEWS)
    smooth: Tensor  # (B, 1, 1), an amplitude
    sharp: Tensor
    decay: Tensor
    trust: Tensor | None  # (B, 1, 1), in the evidence

    def expected(self, rows: KernelRows) -> Tensor | float:
        """The scores before any label is seen, from which the ridge departs."""
        return 0.0 if rows.signature is None or self.trust is None else self.trust * rows.signature

    def __call__(self, rows: KernelRows, support: KernelRows) -> KernelTerms:
        """Both have been `scored`."""
        weights, views = self.weights_of(rows)
        own, known, weights = (each.to(rows.precision) for each in (rows.features, support.features, weights))
        of_features = (own[:, None] * weights[:, :, None]).flatten(1, 2) @ known.mT
        linear, inner = (views @ rows.products.flatten(2)).view_as(of_features).add_(of_features).chunk(2, 1)
        squared = (self.lengths(rows)[:, 1:].mT + self.lengths(support)[:, 1:]).sub_(inner, alpha=2).relu_()
        distance = (squared + SOFT_CORNER).sqrt_()
        smooth = self.smooth * squared.clamp_max(MAX_EXPONENT).neg_().exp_()
        sharp = self.sharp * (distance * -self.decay).exp_()
        return KernelTerms((linear + smooth).add_(sharp).add_(1), smooth, sharp, distance)

    def weights_of(self, rows: KernelRows) -> tuple[Tensor, Tensor]:
        """For the features of `scored` rows, and for their views."""
        of_scores = SCORE_VIEW_GAIN * self.views[..., -1:].expand(
            -1, -1, rows.features.shape[2] - self.weights.shape[2]
        )
        return torch.cat([self.weights, of_scores], 2), self.views[..., rows.places]

    def lengths(self, rows: KernelRows) -> Tensor:
        """(B, 2, R): each row's product with itself, in the linear kernel and in the distance."""
        weights, views = self.weights_of(rows)
        return weights @ rows.features.square().mT + views @ rows.norms

    def diagonal(self, rows: KernelRows) -> Tensor:
        """(B, R, 1): the kernel of each row with itself."""
        return self.lengths(rows)[:, :1].mT + self.smooth + self.sharp + 1


@dataclass(frozen=True)
class RidgeFit:
    kernel: Kernel
    support: KernelRows  # `scored`
    coefficients: Tensor  # (B, S, K)
    inverse: Tensor  # (B, S, S); it carries no gradient, nor does anything below
    left_out: Tensor  # (B, S, K): each support row's scores, had it been left out
    uncertainty: Tensor  # (B, S, 1): the variance of those scores
    per_feature: Tensor | None  # (B, F, SLOPE_INPUTS); None after the last round, which no other reads
    per_table: Tensor  # (B, FEEDBACK)


def solve(kernel: Kernel, support: KernelRows, given: Tensor, targets: Tensor, noise: Tensor, final: bool) -> RidgeFit:
    """Kernel ridge regression of `targets` (B, S, K), with a penalty `noise` (B, S, 1) for each row."""
    features, support = support.features.to(support.precision), support.scored(given)
    terms, expected = kernel(support, support), kernel.expected(support)
    targets = targets - expected
    with torch.no_grad():
        inverse = invert(terms.matrix, noise[..., 0])
        solution = inverse @ targets
    # The residual is zero, but its gradient is the solution's, at the cost of a product with a vector.
    coefficients = solution + inverse @ (targets - terms.matrix @ solution - noise * solution)
    with torch.no_grad():
        fit = FitStatistics(kernel, terms, targets, noise, inverse, solution)
        per_feature = None if final else SLOPE_INPUTS(FeatureSlopes(kernel, features, fit))
        along = view_slopes(support, given, fit)
        per_table = FEEDBACK.join(1, view_slopes=squash(2 * along * kernel.views).flatten(1) / 2, fit=FIT_INPUTS(fit))
        left_out = expected + targets - fit.errors
        uncertainty = (1 / fit.precision - noise).clamp_min(MIN_UNCERTAINTY)
    return RidgeFit(kernel, support, coefficients, inverse, left_out, uncertainty, per_feature, per_table)


class FitStatistics:
    def __init__(
        self, kernel: Kernel, terms: KernelTerms, targets: Tensor, noise: Tensor, inverse: Tensor, solution: Tensor
    ) -> None:
        self.decay, self.terms, self.noise, self.inverse = kernel.decay.flatten(), terms, noise, inverse
        self.precision = inverse.diagonal(dim1=1, dim2=2)[..., None]
        self.errors, self.total = solution / self.precision, targets.square().sum((1, 2)).clamp_min(1e-6)
        self.variance = (solution * targets).sum((1, 2), keepdim=True).clamp_min(1e-6) / targets.shape[1]
        self.fitted = solution / self.variance.sqrt()
        # The marginal likelihood rises along any change of the matrix by its inner product with `pull`.
        self.pull = (self.fitted @ self.fitted.mT).sub_(inverse)
        self.widening = (terms.sharp / terms.distance).mul_(kernel.decay / 2).add_(terms.smooth).mul_(self.pull)


def view_slopes(support: KernelRows, given: Tensor, fit: FitStatistics) -> Tensor:
    """(B, 2, VIEWS): how the marginal likelihood answers to each view, in the linear kernel and in the distance."""
    slopes, totals = given.new_zeros(len(given), 2, VIEWS), fit.widening.sum(1)
    for term, matrix in enumerate((fit.pull, fit.widening)):
        slopes[:, term, support.places] = (matrix.flatten(1)[:, None] @ support.products.flatten(2).mT)[:, 0]
        slopes[:, term, -1] = SCORE_VIEW_GAIN * (matrix @ given * given).sum((1, 2))
    slopes[:, 1, support.places] -= (support.norms * totals[:, None]).sum(2)
    slopes[:, 1, -1] -= SCORE_VIEW_GAIN * (given.square().sum(2) * totals).sum(1)
    return slopes


class FeatureSlopes:
    """How the marginal likelihood answers to each feature's weight, in the linear kernel and in the distance."""

    def __init__(self, kernel: Kernel, features: Tensor, fit: FitStatistics) -> None:
        self.linear, self.local = kernel.weights.unbind(1)
        fitted, inverse, widening = (each.to(features.dtype) for each in (fit.fitted, fit.inverse, fit.widening))
        self.gain, self.cost = (fitted.mT @ features).square().sum(1), (inverse @ features).mul_(features).sum(1)
        self.stretch = (widening @ features).sub_(widening.sum(1)[..., None] * features).mul_(features).sum(1)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """(B, S, S) -> (B,)"""
    return torch.einsum("bij,bij->b", first, second)


FIT_INPUTS = Inputs[FitStatistics](  # (B,)
    smooth_slope=lambda s: squash(_dot(s.pull, s.terms.smooth)) / 2,
    sharp_slope=lambda s: squash(_dot(s.pull, s.terms.sharp)) / 2,
    decay_slope=lambda s: squash(_dot(s.pull, s.terms.sharp * s.terms.distance)) / 2,
    noise_slope=lambda s: squash((s.pull.diagonal(dim1=1, dim2=2) * s.noise[..., 0]).sum(1)) / 2,
    variance=lambda s: s.variance.flatten().log() / 2,
    unspent_freedom=lambda s: (s.precision * s.noise).mean((1, 2)) * 2 - 1,
    left_out_error=lambda s: (s.errors.square().sum((1, 2)) / s.total + 0.01).log(),
    decayed_distance=lambda s: (s.terms.distance.mean((1, 2)) * s.decay).log(),
    distance=lambda s: s.terms.distance.mean((1, 2)).log(),
)
FEEDBACK = Layout(view_slopes=2 * VIEWS, fit=FIT_INPUTS.width)
SLOPE_INPUTS = Inputs[FeatureSlopes](  # (B, F)
    gain_for_cost=lambda s: (s.gain / (s.cost + 1e-3)).log1p() - 0.5,
    linear_slope=lambda s: squash(4 * s.linear * (s.gain - s.cost)),
    spent_freedom=lambda s: (s.linear * s.cost).clamp_min(0).sqrt() * 2,
    distance_slope=lambda s: squash(8 * s.local * s.stretch),
    stretch_for_cost=lambda s: squash(s.stretch / (s.cost + 0.01 * s.cost.mean(1, keepdim=True) + 1e-6) * 2),
    relative_stretch=lambda s: squash(s.stretch / (s.stretch.abs().mean(1, keepdim=True) + 1e-6)),
)
