"""The last stage for a continuous value or a risk: from every round's scores to a mean and a log scale.

All is in deviations of the support rows' values. The rounds' two classes are low and high, so one score is enough.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from knowstfm.features.effects import root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, squash
from knowstfm.models.kernelnet.kernel import KernelRows, RidgeFit
from knowstfm.models.kernelnet.readout import QueryScores, score_queries
from knowstfm.models.kernelnet.rounds import zeroed
from knowstfm.models.kernelnet.situation import SituatedLinear
from knowstfm.models.kernelnet.table import MeasuredTable
from knowstfm.models.layers import MLP

TRUST_GAIN, CORRECTION_GAIN = 0.3, 0.3  # per unit of the last layers' outputs
FIRST_SCALE_POWER = 0.5  # left-out errors are too small where the columns were chosen with the labels


def standard(scores: Tensor) -> Tensor:
    """(B, R, 2) -> (B, R, 1)"""
    return scores[..., 1:] - scores[..., :1]


class LeftOutErrors:
    def __init__(self, fit: RidgeFit, measured: MeasuredTable) -> None:
        self.values, self.scores = standard(measured.classes.onehot), standard(fit.left_out)  # (B, S, 1)
        self.errors = self.values - self.scores * measured.information
        self.size, self.spread = root_mean_square(self.errors, 1) + 0.02, root_mean_square(self.scores, 1) + 0.02
        self.correlation = (self.values * self.scores).mean(1) / self.spread


class QueryValues:
    def __init__(self, query: QueryScores, left_out: LeftOutErrors) -> None:
        self.query, self.left_out, self.value = query, left_out, standard(query.scores)
        self.neighbours = query.closeness / query.mass  # (B, Q, S)


VALUE_INPUTS = Inputs[LeftOutErrors](  # (B, 1)
    rows=lambda s: s.values.new_tensor(s.values.shape[1]).log() / 2 - 2,
    skewness=lambda s: squash(s.values.pow(3).mean(1)),
    kurtosis=lambda s: s.values.pow(4).mean(1).add(0.1).log() - 1,
    lowest=lambda s: squash(s.values.amin(1) + 2),
    highest=lambda s: squash(s.values.amax(1) - 2),
)
ERROR_INPUTS = Inputs[LeftOutErrors](  # (B, 1), of each round
    size=lambda s: s.size.log() + 0.5,
    typical_size=lambda s: 3 * (s.errors.abs().mean(1) / s.size - 0.75),
    spread=lambda s: 2 * s.spread - 1,
    correlation=lambda s: 2 * s.correlation - 1,
    growth=lambda s: squash(3 * (s.errors.abs() * (s.scores - s.scores.mean(1, True))).mean(1) / (s.size * s.spread)),
    bend=lambda s: squash((s.errors * s.scores.square()).mean(1) / (s.size * s.spread.square())),
)
QUERY_INPUTS = Inputs[QueryValues](  # (B, Q, 1), of each round
    value=lambda s: s.value,
    neighbours_value=lambda s: s.neighbours @ s.left_out.values - s.value,
    neighbours_error=lambda s: ((s.neighbours @ s.left_out.errors.abs()) / s.left_out.size[:, None] + 0.2).log(),
    nearness=lambda s: s.query.mass.log() / 4,
)
LAST_ROUND_INPUTS = Inputs[QueryValues](  # (B, Q, 1)
    uncertainty=lambda s: (s.query.uncertainty() / s.query.fit.uncertainty.mean(1, keepdim=True)).log(),
    strangeness=lambda s: s.query.strangeness(),
)


class EndpointReadout(nn.Module):
    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.table = SituatedLinear(width, width)
        self.errors = MLP(rounds * ERROR_INPUTS.width + VALUE_INPUTS.width, width, width)
        self.trust = zeroed(nn.Linear(width, rounds))
        self.embed = nn.Linear(rounds * QUERY_INPUTS.width + LAST_ROUND_INPUTS.width, width)
        self.mix = nn.Linear(width, width)
        self.output = zeroed(nn.Linear(width, 2))

    def forward(self, table: Tensor, fits: Sequence[RidgeFit], measured: MeasuredTable, query: KernelRows) -> Tensor:
        """(B, Q, 2)"""
        errors = [LeftOutErrors(fit, measured) for fit in fits]
        scored = score_queries(fits, measured.classes, query)
        rounds = [QueryValues(*each) for each in zip(scored, errors, strict=True)]
        context = self.context(table, errors, measured)
        per_query = torch.cat([*map(QUERY_INPUTS, rounds), LAST_ROUND_INPUTS(rounds[-1])], 3)[:, :, 0]
        shift, widening = self.output(F.gelu(self.mix(F.gelu(self.embed(per_query) + context)))).chunk(2, 2)
        mean = self.blend([each.value for each in rounds], context) + CORRECTION_GAIN * shift
        return torch.cat([mean, FIRST_SCALE_POWER * errors[-1].size.log()[:, None] + widening], 2)

    def left_out(self, table: Tensor, fits: Sequence[RidgeFit], measured: MeasuredTable) -> Tensor:
        """(B, S, 2), without the small corrections that `forward` makes for each row."""
        errors = [LeftOutErrors(fit, measured) for fit in fits]
        mean = self.blend([each.scores for each in errors], self.context(table, errors, measured))
        return torch.cat([mean, errors[-1].size.log()[:, None].expand_as(mean)], 2)

    def context(self, table: Tensor, errors: Sequence[LeftOutErrors], measured: MeasuredTable) -> Tensor:
        """(B, 1, E)"""
        inputs = torch.cat([*map(ERROR_INPUTS, errors), VALUE_INPUTS(errors[-1])], 2)
        return self.table(self.norm(table), measured.situation) + self.errors(inputs)

    def blend(self, values: list[Tensor], context: Tensor) -> Tensor:
        return (torch.cat(values, 2) * (1 / len(values) + TRUST_GAIN * self.trust(context))).sum(2, keepdim=True)
