"""What earlier studies say about each column, and whether the support rows bear them out.

A row's signature is its weighted sum of the columns for each class, with the evidence's directions as the signs.
"""

import torch
from torch import Tensor

from knowstfm.features.effects import ClassMembers, ColumnEffects, root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, squash

FIRST_TRUST, PRIOR_AGREEMENT = 0.5, 0.5  # untrained, a signature counts by half once the rows agree with it
# Of a logistic regression that tells true evidence from its shuffle, on simulated studies of 6 to 30 rows.
CREDIBILITY_SLOPES = {"coherence": 0.5, "columns_matter_z": 0.6, "columns_vary_z": 1.4, "columns_agree_z": 0.4}


class EvidenceStatistics:
    """Of `PooledEvidence.stacked` (B, K + 2, C), and the support's z scores (B, S, C)."""

    def __init__(self, evidence: Tensor, scores: Tensor, effects: ColumnEffects, classes: ClassMembers) -> None:
        self.told, self.sizes, self.direction_given = evidence[:, :-2], evidence[:, -2], evidence[:, -1, 0]
        self.rows, self.named = scores.shape[1], (self.sizes > 0).to(scores.dtype)
        self.weights = self.sizes.square() / self.sizes.square().sum(1, keepdim=True).clamp_min(1e-12)
        self.relative_spread = effects.relative_spread[0]
        # A z score is damped where the column hardly varies, since a few rows give a poor estimate of its deviation.
        self.slopes = self.told * (root_mean_square(self.told, 1) * self.relative_spread.sigmoid())[:, None]
        signature, members = scores @ self.slopes.mT, classes.onehot - classes.shares
        self.correlation = _cosine(signature, members)
        self.agreement = squash(self.correlation * ((self.rows - 2) / (1.02 - self.correlation.square())).sqrt())
        # Genes of a true signature vary together, whichever way the labels point.
        self.coherence = signature.square().mean(1).sum(1) / self.slopes.square().sum((1, 2)).clamp_min(1e-12)
        self.follows = unit_size(signature).mT @ scores / self.rows  # (B, K, C)

        means = classes.means(scores)
        self.own = unit_size((means - means.mean(1, keepdim=True)) * effects.moderation[:, None])
        self.own_size = root_mean_square(self.own, 1)
        self.together = (self.own * self.told).mean(1)
        self.excess = self.own_size.square() - 1

    def weighted_z(self, values: Tensor) -> Tensor:
        """Near 0 if the (B, C) values, of mean 0, have nothing to do with the sizes of the evidence."""
        spread = root_mean_square(values, 1) * self.weights.square().sum(1).sqrt().clamp_min(1e-6)
        return squash((self.weights * values).sum(1) / spread)

    def first_trust(self) -> Tensor:
        """(B, 1, 1)"""
        return FIRST_TRUST * (PRIOR_AGREEMENT + self.agreement).tanh()[:, None, None]


def unit_size(values: Tensor) -> Tensor:
    """Each table's matrix with a mean square of 1."""
    return values / root_mean_square(values.flatten(1), 1)[:, None, None]


def _cosine(first: Tensor, second: Tensor) -> Tensor:
    return torch.cosine_similarity(first.flatten(1), second.flatten(1))


EVIDENCE_INPUTS = Inputs[EvidenceStatistics](  # (B, C)
    size=lambda s: 2 * s.sizes,
    squared_size=lambda s: s.sizes.square(),
    log_size=lambda s: (s.sizes + 0.1).log() - (s.sizes + 0.1).log().mean(1, keepdim=True),
    agreement=lambda s: squash(2 * s.together),
    pooled_effect=lambda s: root_mean_square(s.own + 3 * s.told, 1).log1p() - s.own_size.log1p(),
    with_the_signature=lambda s: 2 * (s.follows * s.told).mean(1),
    like_the_signature=lambda s: 2 * root_mean_square(s.follows, 1),
)
EVIDENCE_TESTS = Inputs[EvidenceStatistics](  # (B,)
    named_share=lambda s: s.named.mean(1),
    effective_count=lambda s: -s.weights.square().sum(1).clamp_min(1e-6).log() / 2 - 2,
    signed=lambda s: s.told.flatten(1).any(1).to(s.sizes.dtype),
    direction_given=lambda s: s.direction_given,
    correlation=lambda s: 2 * s.correlation,
    agreement=lambda s: s.agreement,
    coherence=lambda s: (s.coherence + 0.1).log(),
    columns_agree=lambda s: squash(2 * (s.together * s.sizes).sum(1) / s.sizes.pow(3).sum(1).clamp_min(1e-6)),
    columns_agree_z=lambda s: squash((s.together * s.sizes).sum(1) / s.sizes.pow(4).sum(1).clamp_min(1e-6).sqrt()),
    columns_matter=lambda s: squash(2 * (s.weights * s.excess).sum(1)),
    columns_matter_z=lambda s: s.weighted_z(s.excess),
    columns_vary_z=lambda s: s.weighted_z(s.relative_spread - s.relative_spread.mean(1, keepdim=True)),
)


def evidence_credibility(tests: Tensor) -> Tensor:
    """From 0 to 1, how far the EVIDENCE_TESTS (B, ...) show that it names the right genes, whichever way it points."""
    named = EVIDENCE_TESTS.split(tests, 1)
    named["columns_agree_z"] = named["columns_agree_z"].abs()
    return (torch.stack([slope * named[name][:, 0] for name, slope in CREDIBILITY_SLOPES.items()]).sum(0) - 1).sigmoid()
