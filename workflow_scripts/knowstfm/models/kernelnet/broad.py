"""A ridge on all genes, which no label has weighted. An endpoint's prediction leans on it where the signal is weak.

The network weights genes by their effects. With little signal those are mostly chance, and on real cohorts they cost
more than they do in the simulations that it learnt from.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.models.kernelnet.endpoints import standard
from knowstfm.models.kernelnet.table import MeasuredTable

MIN_COLUMNS = 500
MAX_SHARE = 0.6  # of the prediction, where the network expects to explain nothing
COVARIATE_WEIGHT = 0.1  # of each, against 1 for all genes together
PENALTIES = (0.3, 0.7, 1.5, 3, 6)  # they are averaged by their marginal likelihoods


@dataclass(frozen=True)
class BroadRidge:
    slopes: Tensor  # (B, C, 1), on the z scores
    intercept: Tensor  # (B, 1, 1)
    left_out: Tensor  # (B, S, 1)
    share: Tensor  # (B, 1, 1)

    @classmethod
    @torch.no_grad()
    def fit(cls, table: MeasuredTable, covariates: Tensor | None, of_network: Tensor) -> "BroadRidge":
        """`of_network` (B, S, 1) are the network's left-out means, in deviations of the support's values."""
        scores, spread = table.support.scores, table.scaling.spread.nan_to_num(posinf=0)
        weights = (spread / (spread + spread.median(2, keepdim=True).values + 1e-30)).square()  # (1 or B, 1, C)
        are_covariates = torch.zeros_like(weights, dtype=torch.bool) if covariates is None else covariates[:, None]
        weights = weights.masked_fill(are_covariates, 0)
        weights = (weights / weights.sum(2, keepdim=True).clamp_min(1e-30)).masked_fill(
            are_covariates, COVARIATE_WEIGHT
        )
        weighted = scores * weights.to(scores.dtype)

        # Rows are scaled by the root of their information, so that one decomposition serves every penalty.
        root = table.information.sqrt()
        values = standard(table.classes.onehot) / root
        sizes, axes = torch.linalg.eigh(root * ((weighted @ scores.mT).to(root.dtype) + 1) * root.mT)
        spectra, along = sizes.clamp_min(0)[..., None] + root.new_tensor(PENALTIES), axes.mT @ values  # (B, S, P)
        misfit = values.shape[1] * (along.square() / spectra).sum(1).clamp_min(1e-30).log() + spectra.log().sum(1)
        chances, solutions = (-misfit / 2).softmax(1)[..., None], axes @ (along / spectra)
        left_out = (values - solutions / (axes.square() @ spectra.reciprocal())) / root @ chances
        solution = root * (solutions @ chances)
        unexplained = (1 - of_network.var(1, keepdim=True)).clamp_min(0)
        slopes = weighted.mT @ solution.to(scores.dtype)
        return cls(slopes, solution.sum(1, keepdim=True), left_out, MAX_SHARE * unexplained.square())

    def of_rows(self, scores: Tensor) -> Tensor:
        return (scores @ self.slopes).to(self.intercept.dtype) + self.intercept

    def blend(self, outputs: Tensor, means: Tensor) -> Tensor:
        """The network's (B, R, 2) means and log scales, with the means moved towards the ridge's (B, R, 1)."""
        return torch.cat([outputs[..., :1].lerp(means, self.share), outputs[..., 1:]], 2)
