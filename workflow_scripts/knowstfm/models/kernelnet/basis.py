"""The features of a focus column: its value, its rank, whether it is missing, and soft splits or categories."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.features.effects import ClassMembers, root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, Layout

SPLITS = 8  # per numeric column; a categorical one has as many indicators, for its commonest levels
FEATURES = Layout(missing=1, value=1, rank=1, splits=SPLITS)
GAIN, GAIN_DAMPING = 1.4, 0.2  # features get about unit size, but a rare flag stays smaller than a common one
TIE = 2e-7  # values this close, relatively, share a rank: a trip through float32 must not break a tie


def expand(raw: Tensor, scores: Tensor, ordered: Tensor, categorical: Tensor) -> Tensor:
    """(B, R, M) values and z scores -> (B, R, M, FEATURES), NaN where a missing value leaves a feature open.

    Squared distance over the splits approximates the L1 distance between ranks, as a forest's leaves measure it.
    """
    missing, values = raw.isnan()[..., None], raw.mT.nan_to_num(0).contiguous()
    slack = TIE * values.abs()
    below = torch.searchsorted(ordered, values - slack) + torch.searchsorted(ordered, values + slack, right=True)
    rank = (below.to(raw.dtype) / (2 * ordered.isfinite().sum(2, keepdim=True).clamp_min(1))).mT[..., None]
    steps = torch.arange(SPLITS, dtype=raw.dtype, device=raw.device)
    splits = (rank * SPLITS - steps).clamp_(0, 1)
    if categorical.any():
        splits = (raw[..., None] == steps).to(raw.dtype).where(categorical[:, None, :, None], splits)
    known = {"value": scores[..., None] / 2, "rank": 2 * rank, "splits": splits}  # each of about the same spread
    return FEATURES.join(
        3, missing=missing, **{name: each.masked_fill_(missing, torch.nan) for name, each in known.items()}
    )


def trends(features: Tensor) -> Tensor:
    """One number per column, its value plus its rank: (B, R, F) -> (B, R, M)."""
    value, rank = FEATURES.starts["value"], FEATURES.starts["rank"]
    return features[..., value :: FEATURES.width] + features[..., rank :: FEATURES.width]


@dataclass(frozen=True)
class Basis:
    ordered: Tensor  # (B, M, S): the support's sorted values, with the missing ones last as infinities
    categorical: Tensor  # (B, M)
    centre: Tensor  # (B, 1, M, FEATURES)
    gain: Tensor  # like `centre`; 0 for a feature that is constant in the support

    @classmethod
    def fit(cls, raw: Tensor, scores: Tensor, categorical: Tensor) -> tuple[Basis, Tensor]:
        """The basis, and the support's features."""
        ordered = raw.mT.nan_to_num(torch.inf).sort(2).values.contiguous()
        features = expand(raw, scores, ordered, categorical)
        centre = features.nanmean(1, keepdim=True).nan_to_num(0)
        features = (features - centre).nan_to_num_(0)
        spread = root_mean_square(features, 1)[:, None]
        informative = (ordered[..., :1] < ordered.nan_to_num(posinf=-torch.inf).amax(2, keepdim=True))[:, None]
        gain = (informative & (spread > 1e-4)) * GAIN / (spread + GAIN_DAMPING)
        return cls(ordered, categorical, centre, gain), (features * gain).flatten(2)

    def __call__(self, raw: Tensor, scores: Tensor) -> Tensor:
        features = expand(raw, scores, self.ordered, self.categorical)
        return (features - self.centre).nan_to_num_(0).mul_(self.gain).flatten(2)

    def rare_levels(self, raw: Tensor) -> Tensor:
        """The codes that have no indicator of their own, and NaN elsewhere."""
        return raw.where(self.categorical[:, None] & (raw >= SPLITS), torch.nan)


class FocusStatistics:
    """Of the support's features (B, S, F)."""

    def __init__(self, basis: Basis, features: Tensor, classes: ClassMembers) -> None:
        self.spread = root_mean_square(features, 1)
        self.varies, self.standard = self.spread > 1e-3, features / (self.spread[:, None] + 1e-3)
        self.within, self.unequal = classes.spreads(self.standard)
        self.effects = classes.contrasts @ self.standard
        directions = F.normalize(self.standard.unflatten(2, (-1, FEATURES.width)), dim=1)
        named = FEATURES.split(directions, 3)
        self.correlation = named["value"][..., 0].mT @ named["value"][..., 0]  # (B, M, M)
        # What a feature says beyond its column's trend.
        bends = directions - named["rank"] * (directions * named["rank"]).sum(1, keepdim=True)
        self.bend_effects = classes.contrasts @ bends.flatten(2) * features.shape[1] ** 0.5
        self.distinct = (basis.ordered.diff(dim=2) > 0).sum(2).to(features.dtype)
        self.categorical = basis.categorical.to(features.dtype)


FEATURE_INPUTS = Inputs[FocusStatistics](  # (B, F)
    spread=lambda s: s.spread,
    spread_within_classes=lambda s: s.within.log().clamp_min(-2) * s.varies,
    effect=lambda s: root_mean_square(s.effects, 1).log1p(),
    largest_effect=lambda s: s.effects.abs().amax(1).log1p(),
    effect_beyond_trend=lambda s: root_mean_square(s.bend_effects, 1).log1p(),
    unequal_spreads=lambda s: s.unequal.log1p() * s.varies,
    skewness=lambda s: (s.standard * s.standard * s.standard).mean(1).abs().log1p(),
)
FOCUS_INPUTS = Inputs[FocusStatistics](  # (B, M)
    distinct_values=lambda s: s.distinct.log1p() / 2 - 1,
    categorical=lambda s: s.categorical,
)
