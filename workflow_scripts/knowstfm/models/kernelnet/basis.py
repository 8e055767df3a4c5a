"""The features of a focus column: its value, its rank, whether it is missing, and soft splits or categories."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.features.statistics import Classes, root_mean_square

SPLITS = 8  # per numeric column; a categorical one has as many indicators, for its commonest levels
FEATURES = 3 + SPLITS
PER_FEATURE = 7
TIE = 2e-7  # values this close, relatively, share a rank: a trip through float32 must not break a tie


def expand(raw: Tensor, scores: Tensor, ordered: Tensor, categorical: Tensor) -> Tensor:
    """(B, R, M) values and z scores -> (B, R, M, FEATURES), NaN where a missing value leaves a feature open.

    Squared distance over the splits approximates the L1 distance between ranks, as a forest's leaves measure it.
    """
    missing, values = raw.isnan(), raw.mT.nan_to_num(0).contiguous()
    slack = TIE * values.abs()
    below = torch.searchsorted(ordered, values - slack) + torch.searchsorted(ordered, values + slack, right=True)
    rank = (below.to(raw.dtype) / (2 * ordered.isfinite().sum(2, keepdim=True).clamp_min(1))).mT
    steps = torch.arange(SPLITS, dtype=raw.dtype, device=raw.device)
    splits = (rank[..., None] * SPLITS - steps).clamp_(0, 1)
    if categorical.any():
        splits = (raw[..., None] == steps).to(raw.dtype).where(categorical[:, None, :, None], splits)
    open_if_missing = torch.cat([scores[..., None] / 2, 2 * rank[..., None], splits], 3)
    return torch.cat([missing[..., None], open_if_missing.masked_fill_(missing[..., None], torch.nan)], 3)


def trends(features: Tensor) -> Tensor:
    """One number per column, its value plus its rank: (B, R, F) -> (B, R, M)."""
    return features[..., 1::FEATURES] + features[..., 2::FEATURES]


@dataclass(frozen=True)
class Basis:
    ordered: Tensor  # (B, M, S): the support's sorted values, with the missing ones last as infinities
    categorical: Tensor  # (B, M)
    centre: Tensor  # (B, 1, M, FEATURES)
    gain: Tensor  # like `centre`; 0 for a feature that is constant in the support

    @classmethod
    def fit(cls, raw: Tensor, scores: Tensor, categorical: Tensor) -> tuple["Basis", Tensor]:
        """The basis, and the support's features."""
        ordered = raw.mT.nan_to_num(torch.inf).sort(2).values.contiguous()
        features = expand(raw, scores, ordered, categorical)
        centre = features.nanmean(1, keepdim=True).nan_to_num(0)
        features = (features - centre).nan_to_num_(0)
        spread = root_mean_square(features, 1)[:, None]
        informative = (ordered[..., :1] < ordered.nan_to_num(posinf=-torch.inf).amax(2, keepdim=True))[:, None]
        gain = (informative & (spread > 1e-4)) * 1.4 / (spread + 0.2)  # a rare flag stays smaller than a common one
        return cls(ordered, categorical, centre, gain), (features * gain).flatten(2)

    def __call__(self, raw: Tensor, scores: Tensor) -> Tensor:
        features = expand(raw, scores, self.ordered, self.categorical)
        return (features - self.centre).nan_to_num_(0).mul_(self.gain).flatten(2)

    def rare_levels(self, raw: Tensor) -> Tensor:
        """The codes that have no indicator of their own, and NaN elsewhere."""
        return raw.where(self.categorical[:, None] & (raw >= SPLITS), torch.nan)

    def describe(self, features: Tensor, classes: Classes) -> tuple[Tensor, Tensor, Tensor]:
        """Statistics per feature (B, M, FEATURES, PER_FEATURE) and column (B, M, 2), and correlations (B, M, M)."""
        spread = root_mean_square(features, 1)
        standard = features / (spread[:, None] + 1e-3)
        within, unequal = classes.spreads(standard)
        effects = classes.contrasts @ standard
        directions = F.normalize(standard.unflatten(2, (-1, FEATURES)), dim=1)
        values, ranks = directions[..., 1], directions[..., 2]
        # What a feature says beyond its column's trend.
        bends = directions - ranks[..., None] * (directions * ranks[..., None]).sum(1, keepdim=True)
        bend_effects = classes.contrasts @ bends.flatten(2) * features.shape[1] ** 0.5
        per_feature = [
            spread,
            within.log().clamp_min(-2) * (spread > 1e-3),
            root_mean_square(effects, 1).log1p(),
            effects.abs().amax(1).log1p(),
            root_mean_square(bend_effects, 1).log1p(),
            unequal.log1p() * (spread > 1e-3),
            (standard * standard * standard).mean(1).abs().log1p(),
        ]
        distinct = (self.ordered.diff(dim=2) > 0).sum(2).to(features.dtype)
        per_column = torch.stack([distinct.log1p() / 2 - 1, self.categorical.to(features.dtype)], 2)
        return torch.stack(per_feature, 2).unflatten(1, (-1, FEATURES)), per_column, values.mT @ values
