"""The last stage: from every round's scores for a query row to its logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowstfm.features.statistics import Classes, squash
from knowstfm.models.kernelnet.kernel import Fit, Rows
from knowstfm.models.kernelnet.rounds import margins, zeroed
from knowstfm.models.layers import MLP

PER_CLASS = 5
PER_ROUND = 5


def track_record(fit: Fit, classes: Classes) -> Tensor:
    """Per class (B, 1, K, PER_CLASS): how its left-out scores lie for its own rows and for the others."""
    scores, inside = fit.left_out, classes.onehot
    outside = (inside.shape[1] - classes.counts).clamp_min(1)
    own = (scores * inside).sum(1, keepdim=True) / classes.counts
    other = (scores * (1 - inside)).sum(1, keepdim=True) / outside
    spread = (scores - own.where(inside > 0, other)).square().mean(1, keepdim=True).add(1e-3).sqrt()
    found = ((4 * margins(scores) / spread).sigmoid() * inside).sum(1, keepdim=True) / classes.counts
    return torch.stack([own, other, spread, squash((own - other) / spread), found], 3)


class Readout(nn.Module):
    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.table = nn.Linear(width, width)
        self.classes = MLP(rounds * PER_CLASS + 2, width, width)
        self.trust = zeroed(nn.Linear(width, rounds + 1))
        self.embed = nn.Linear(rounds * PER_ROUND + 1, width)
        self.mix = nn.Linear(width, width)
        self.rivals = nn.Linear(width, width)
        self.output = zeroed(nn.Linear(width, 1))

    def forward(self, table: Tensor, fits: Sequence[Fit], classes: Classes, query: Rows) -> Tensor:
        records = [track_record(fit, classes) for fit in fits]
        prior = (classes.shares * classes.shares.shape[2]).log()
        sizes = torch.stack([prior, classes.counts.log() / 2 - 1], 3)
        context = self.table(self.norm(table))[:, None] + self.classes(torch.cat([*records, sizes], 3))  # (B, 1, K, E)
        scores, evidence = [], []
        score = prior.new_zeros(*query.features.shape[:2], prior.shape[2])
        for fit, record in zip(fits, records, strict=True):
            rows = query.scored(score.detach(), fit.given)
            matrix, smooth, sharp, _ = fit.kernel(rows, fit.support)
            score = matrix @ fit.coefficients
            with torch.no_grad():
                # The classes of the nearest support rows, as a leaf would count them.
                near = ((smooth + sharp) / (fit.kernel.smooth + fit.kernel.sharp)).square().square() @ classes.onehot
                mass = near.sum(2, keepdim=True) + 1e-6
                votes = ((near / mass + 0.01) / (classes.shares + 0.01)).log()
            own, other, spread = record[..., :3].unbind(3)
            standard = squash((score - (own + other) / 2) / spread)
            scores.append(score)
            evidence += [2 * score, 2 * margins(score), standard, votes, mass.log() / 4]
        with torch.no_grad():
            length = fit.kernel.weights[:, :1] @ query.features.square().mT + fit.kernel.views[:, :1] @ rows.norms
            itself = length.mT + fit.kernel.smooth + fit.kernel.sharp + 1
            uncertainty = (itself - ((matrix @ fit.inverse) * matrix).sum(2, keepdim=True)).clamp_min(1e-3)
        evidence.append(uncertainty.log() / 2 + 1)
        hidden = F.gelu(self.embed(torch.stack(torch.broadcast_tensors(*evidence), 3)) + context)
        hidden = F.gelu(self.mix(hidden) + self.rivals(hidden.mean(2, keepdim=True)))
        trust = self.trust(context.mean(2, keepdim=True))
        weighted = (torch.stack(scores, 3) * (4 / len(fits) + trust[..., 1:])).sum(3)
        return weighted + trust[..., 0] * prior + 2 * self.output(hidden)[..., 0]
