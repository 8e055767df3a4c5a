"""A ridge on all genes, which an endpoint's prediction leans on where the signal is weak.

The network weights genes by their effects. With little signal those are mostly chance, and on real cohorts they cost
more than they do in the simulations that it learnt from.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.models.kernelnet.endpoints import standard
from knowstfm.models.kernelnet.products import weighted_products
from knowstfm.models.kernelnet.table import MeasuredTable
from knowstfm.models.task import Task
from knowstfm.targets.survival import SurvivalTarget

MIN_COLUMNS = 500
MAX_SHARE = 0.75  # of the prediction, where the network expects to explain nothing
SPREAD_PADDING = 3  # in median deviations: a gene that hardly varies is mostly noise
COVARIATE_WEIGHT = 0.1  # of each, against 1 for all genes together
EVEN_LENGTHS = 0.7  # how far the rows are brought to one length, so that a poor sample cannot lead the fit
REFITTED_SHARE = 0.3  # of a second fit, on the genes weighted by their squared slopes in the first
PENALTIES = (0.3, 0.7, 1.5, 3, 6)  # they are averaged by their marginal likelihoods
SURVIVAL_PENALTIES = (1.5,)  # a few dozen events choose among penalties worse than a fixed one does
TINY = 1e-30


@dataclass(frozen=True)
class GeneLengths:
    """Shrinks the genes of a row that lies far out, and leaves its covariates."""

    weights: Tensor  # (B, C, 1): under them, the support rows' mean squared length is 1
    are_genes: Tensor  # (B, 1, C)

    def __call__(self, scores: Tensor) -> Tensor:
        gains = (1 - EVEN_LENGTHS + EVEN_LENGTHS * scores.square() @ self.weights).rsqrt()
        return (scores * gains).where(self.are_genes, scores)


@dataclass(frozen=True)
class BroadRidge:
    lengths: GeneLengths
    slopes: Tensor  # (B, C, 1), on the z scores
    intercept: Tensor  # (B, 1, 1)
    left_out: Tensor  # (B, S, 1), of the first fit: the second has read every label
    share: Tensor  # (B, 1, 1)

    @classmethod
    @torch.no_grad()
    def fit(cls, table: MeasuredTable, task: Task, of_network: Tensor) -> BroadRidge:
        """`of_network` (B, S, 1) are the network's left-out means, in deviations of the support's values."""
        spread = table.scaling.spread.nan_to_num(posinf=0)  # (1 or B, 1, C)
        are_genes = torch.ones_like(spread, dtype=torch.bool) if task.covariates is None else ~task.covariates[:, None]
        variances = table.support.scores.square().mean(1, keepdim=True)

        def shared_out(weights: Tensor) -> Tensor:
            total = (weights * variances * are_genes).sum(2, keepdim=True).clamp_min(TINY)
            return (weights / total).to(variances.dtype).where(are_genes, COVARIATE_WEIGHT)

        weights = shared_out((spread / (spread + SPREAD_PADDING * spread.median(2, keepdim=True).values + TINY)) ** 2)
        lengths = GeneLengths((weights * are_genes).mT, are_genes)
        scores = lengths(table.support.scores)
        penalties = SURVIVAL_PENALTIES if isinstance(task.target, SurvivalTarget) else PENALTIES
        first = Ridges(scores, weights, table, penalties)
        chances = first.chances()
        slopes, intercept = first.solution(chances)
        refitted = shared_out(slopes.mT.square())
        second_slopes, second_intercept = Ridges(scores, refitted, table, penalties).solution(chances)
        unexplained = (1 - of_network.var(1, keepdim=True)).clamp_min(0)
        return cls(
            lengths,
            slopes.lerp(second_slopes, REFITTED_SHARE),
            intercept.lerp(second_intercept, REFITTED_SHARE),
            first.left_out() @ chances,
            MAX_SHARE * unexplained.square(),
        )

    def of_rows(self, scores: Tensor) -> Tensor:
        return (self.lengths(scores) @ self.slopes).to(self.intercept.dtype) + self.intercept

    def blend(self, outputs: Tensor, means: Tensor) -> Tensor:
        """The network's (B, R, 2) means and log scales, with the means moved towards the ridge's (B, R, 1)."""
        return torch.cat([outputs[..., :1].lerp(means, self.share), outputs[..., 1:]], 2)


class Ridges:
    """One for each of P penalties. With the rows scaled by the root of their information, one `eigh` serves all."""

    def __init__(self, scores: Tensor, weights: Tensor, table: MeasuredTable, penalties: tuple[float, ...]) -> None:
        self.scores, self.weights, self.root = scores, weights, table.information.sqrt()
        self.values = standard(table.classes.onehot) / self.root  # (B, S, 1)
        kernel = weighted_products(scores, scores, weights)[0][:, 0].to(self.root.dtype) + 1
        sizes, self.axes = torch.linalg.eigh(self.root * kernel * self.root.mT)
        self.spectra = sizes.clamp_min(0)[..., None] + self.root.new_tensor(penalties)  # (B, S, P)
        self.along = self.axes.mT @ self.values
        self.solutions = self.axes @ (self.along / self.spectra)

    def chances(self) -> Tensor:
        """(B, P, 1), from the marginal likelihoods."""
        misfit = (self.along.square() / self.spectra).sum(1).clamp_min(TINY).log()
        return (-(self.values.shape[1] * misfit + self.spectra.log().sum(1)) / 2).softmax(1)[..., None]

    def solution(self, chances: Tensor) -> tuple[Tensor, Tensor]:
        """The mean slopes (B, C, 1) and intercept (B, 1, 1)."""
        of_rows = self.root * (self.solutions @ chances)
        return self.weights.mT * (self.scores.mT @ of_rows.to(self.scores.dtype)), of_rows.sum(1, keepdim=True)

    def left_out(self) -> Tensor:
        """(B, S, P)"""
        return (self.values - self.solutions / (self.axes.square() @ self.spectra.reciprocal())) / self.root
