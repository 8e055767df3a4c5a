"""The last stage: from every round's scores for a query row to its logits."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowstfm.features.effects import ClassMembers
from knowstfm.models.kernelnet.inputs import Inputs, squash
from knowstfm.models.kernelnet.kernel import FIXED_VIEWS, MIN_UNCERTAINTY, KernelRows, RidgeFit
from knowstfm.models.kernelnet.rounds import margins, zeroed
from knowstfm.models.kernelnet.situation import SituatedLinear
from knowstfm.models.kernelnet.table import MeasuredTable
from knowstfm.models.layers import MLP

SCORE_GAIN = 4  # untrained logits per unit of the rounds' mean score
CORRECTION_GAIN = 2  # logits per unit of the last layer's output


class TrackRecord:
    """Per class (B, 1, K): how a round's left-out scores lie for the class's own rows and for the others."""

    def __init__(self, fit: RidgeFit, classes: ClassMembers) -> None:
        scores, inside = fit.left_out, classes.onehot
        outside = (inside.shape[1] - classes.counts).clamp_min(1)
        self.own = (scores * inside).sum(1, keepdim=True) / classes.counts
        self.other = (scores * (1 - inside)).sum(1, keepdim=True) / outside
        self.spread = (scores - self.other.lerp(self.own, inside)).square().mean(1, keepdim=True).add(1e-3).sqrt()
        self.lead, self.classes = margins(scores), classes


class QueryScores:
    """One round's scores (B, Q, K) for the query rows, given those of the round before."""

    def __init__(self, fit: RidgeFit, record: TrackRecord, query: KernelRows, earlier: Tensor) -> None:
        rows, kernel = query.scored(earlier.detach()), fit.kernel
        self.matrix, smooth, sharp, _ = kernel(rows, fit.support)
        self.fit, self.record, self.rows = fit, record, rows
        self.scores = kernel.expected(rows) + self.matrix @ fit.coefficients
        with torch.no_grad():
            # The classes of the nearest support rows, as a leaf would count them.
            self.closeness = (smooth + sharp).div_(kernel.smooth + kernel.sharp).square_().square_()
            self.near = self.closeness @ record.classes.onehot
            self.mass = self.near.sum(2, keepdim=True) + 1e-6
        self.signature = rows.signature

    @torch.no_grad()
    def strangeness(self) -> Tensor:
        """(B, Q, 1): the log of a row's squared z scores, over all columns, against the support rows'."""
        plain = FIXED_VIEWS.widths["plain"]
        usual = self.fit.support.norms[:, :plain].mean(2, keepdim=True)
        return ((self.rows.norms[:, :plain] + 0.05) / (usual + 0.05)).log().mean(1)[..., None]

    @torch.no_grad()
    def uncertainty(self) -> Tensor:
        explained = ((self.matrix @ self.fit.inverse) * self.matrix).sum(2, keepdim=True)
        return (self.fit.kernel.diagonal(self.rows) - explained).clamp_min(MIN_UNCERTAINTY)


CLASS_INPUTS = Inputs[ClassMembers](  # (B, 1, K)
    share=lambda s: (s.shares * s.shares.shape[2]).log(),
    count=lambda s: s.counts.log() / 2 - 1,
)
RECORD_INPUTS = Inputs[TrackRecord](  # (B, 1, K), of each round
    own_score=lambda s: s.own,
    others_score=lambda s: s.other,
    spread=lambda s: s.spread,
    separation=lambda s: squash((s.own - s.other) / s.spread),
    recall=lambda s: ((4 * s.lead / s.spread).sigmoid() * s.classes.onehot).sum(1, keepdim=True) / s.classes.counts,
)
QUERY_INPUTS = Inputs[QueryScores](  # (B, Q, K), of each round
    score=lambda s: 2 * s.scores,
    lead=lambda s: 2 * margins(s.scores),
    standard_score=lambda s: squash((s.scores - (s.record.own + s.record.other) / 2) / s.record.spread),
    votes=lambda s: ((s.near / s.mass + 0.01) / (s.record.classes.shares + 0.01)).log(),
    nearness=lambda s: s.mass.log() / 4,
)
LAST_ROUND_INPUTS = Inputs[QueryScores](  # (B, Q, K)
    uncertainty=lambda s: (s.uncertainty().log() / 2 + 1).expand_as(s.scores),
    strangeness=lambda s: s.strangeness(),
    signature=lambda s: s.scores.new_zeros(()) if s.signature is None else squash(2 * s.signature.detach()),
)


def score_queries(fits: Sequence[RidgeFit], classes: ClassMembers, query: KernelRows) -> list[QueryScores]:
    rounds: list[QueryScores] = []
    for fit in fits:
        earlier = (
            rounds[-1].scores if rounds else fit.left_out.new_zeros(*query.features.shape[:2], fit.left_out.shape[2])
        )
        rounds.append(QueryScores(fit, TrackRecord(fit, classes), query, earlier))
    return rounds


class Readout(nn.Module):
    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.table = SituatedLinear(width, width)
        self.classes = MLP(rounds * RECORD_INPUTS.width + CLASS_INPUTS.width, width, width)
        self.trust = zeroed(SituatedLinear(width, 1 + rounds))  # in the class shares, and in each round
        self.embed = SituatedLinear(rounds * QUERY_INPUTS.width + LAST_ROUND_INPUTS.width, width)
        self.mix = nn.Linear(width, width)
        self.rivals = nn.Linear(width, width)
        self.output = zeroed(SituatedLinear(width, 1))

    def forward(self, table: Tensor, fits: Sequence[RidgeFit], measured: MeasuredTable, query: KernelRows) -> Tensor:
        rounds, situation = score_queries(fits, measured.classes, query), measured.situation
        sizes = CLASS_INPUTS(measured.classes)
        per_class = torch.cat([*(RECORD_INPUTS(each.record) for each in rounds), sizes], 3)
        context = self.table(self.norm(table), situation)[:, None] + self.classes(per_class)  # (B, 1, K, E)
        per_query = torch.cat([*map(QUERY_INPUTS, rounds), LAST_ROUND_INPUTS(rounds[-1])], 3)
        hidden = F.gelu(self.embed(per_query, situation) + context)
        hidden = F.gelu(self.mix(hidden) + self.rivals(hidden.mean(2, keepdim=True)))
        trust, prior = self.trust(context.mean(2, keepdim=True), situation), sizes[..., CLASS_INPUTS.starts["share"]]
        if measured.is_other_platform:
            prior = torch.zeros_like(prior)
        weighted = (torch.stack([each.scores for each in rounds], 3) * (SCORE_GAIN / len(fits) + trust[..., 1:])).sum(3)
        return weighted + trust[..., 0] * prior + CORRECTION_GAIN * self.output(hidden, situation)[..., 0]
