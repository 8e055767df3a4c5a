"""What the knowledge graph says about each column, and whether the support rows bear it out."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.features.effects import ClassMembers, Scaling, root_mean_square
from knowstfm.models.kernelnet.inputs import Inputs, squash

MIN_COMMON_COLUMNS = 50  # the mean of fewer linked columns may be their signal, so only a part of it is taken out
CREDIBLE_Z, CREDIBILITY_STEEPNESS = 2, 3  # a graph counts by half when its best test is two sigma


@dataclass(frozen=True)
class Neighbours:
    links: Tensor  # (B C, B C), sparse: all tables' graphs along one diagonal
    degree: Tensor  # (B, C)

    @classmethod
    def of(cls, graph: Tensor, dtype: torch.dtype) -> Neighbours:
        """From a dense or sparse (B, C, C) graph."""
        (tables, columns, _), ends = graph.shape, graph.to_sparse().coalesce().indices()
        ends, size = ends[0] * columns + ends[1:], tables * columns
        ones = torch.ones_like(ends[0], dtype=dtype)
        links = torch.sparse_coo_tensor(ends, ones, (size, size), is_coalesced=True, check_invariants=False)
        return cls(links, ends[0].bincount(minlength=size).view(tables, columns).to(dtype))

    def sums(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, R, C) values, each linked column's own share and the sum of its neighbours' shares.

        A hub's share is small. What all columns have in common is taken out first: any graph would find that.
        """
        if len(self.degree) < len(values):  # they share one graph
            own, others = self.sums(values.flatten(0, 1)[None])
            return own.view_as(values), others.reshape_as(values)
        linked = (self.degree > 0)[:, None]
        common = values @ linked.mT.to(values.dtype) / linked.sum(2, keepdim=True).clamp_min(MIN_COMMON_COLUMNS)
        own = (values - common).mul_(linked * (self.degree[:, None] + 1).rsqrt())
        return own, (self.links @ own.mT.flatten(0, 1).contiguous()).unflatten(0, self.degree.shape).mT

    def among(self, columns: Tensor) -> Tensor:
        """The dense graph over some columns, (B, M) -> (B, M, M)."""
        tables, size = columns.shape
        if len(self.degree) < tables:  # they share one graph
            return torch.cat([self.among(each) for each in columns.split(1)])
        place = torch.full_like(self.degree, size, dtype=torch.long)  # other columns share a place that is cut off
        place.scatter_(1, columns, torch.arange(size, device=columns.device).expand_as(columns))
        first, second = self.links.indices()
        graph = self.degree.new_zeros(tables, size + 1, size + 1)
        graph[first // place.shape[1], place.take(first), place.take(second)] = 1
        return graph[:, :size, :size]


class LinkStatistics:
    """Of the support's z scores (B, S, C) and t statistics (B, P, C). A graph with no link makes every input 0."""

    def __init__(self, neighbours: Neighbours, scores: Tensor, effects: Tensor, classes: ClassMembers) -> None:
        own, others = neighbours.sums(scores)
        together = own + others
        self.scaling, self.rows = Scaling.fit(together), scores.shape[1]
        self.pooled = pooled = self.scaling(together)
        self.pooled_effect = root_mean_square(classes.contrasts @ pooled, 1) / classes.spreads(pooled)[0]
        own, others = (Scaling.fit(values)(values) for values in (own, others))
        self.other_effects = classes.contrasts @ others
        self.shared_effect = ((classes.contrasts @ own) * self.other_effects).mean(1)
        between = (classes.means(own) * classes.means(others) * classes.counts.mT).sum(1)
        self.correlation = ((own * others).sum(1) - between) / self.rows
        # Linked columns may matter together and still move in opposite directions.
        self.sizes = root_mean_square(effects, 1)
        self.own_size, self.other_size = (each[:, 0] for each in neighbours.sums(self.sizes[:, None]))
        self.log_degree, self.linked = neighbours.degree.log1p(), (neighbours.degree > 0).to(own.dtype)
        self.relative_degree = self.log_degree - self.log_degree.mean(1, keepdim=True)


def squashed_z(products: Tensor) -> Tensor:
    """Near 0 for a graph that knows nothing. Each link is counted from both ends, which doubles the variance."""
    return squash(products.sum(1) / (2 * products.square().sum(1) + 1e-6).sqrt())


LINK_INPUTS = Inputs[LinkStatistics](  # (B, C)
    linked=lambda s: s.linked,
    degree=lambda s: s.log_degree / 2,
    relative_degree=lambda s: s.relative_degree / 2,
    correlation=lambda s: 2 * s.correlation,
    correlation_z=lambda s: squash(s.correlation * s.rows**0.5),
    shared_effect=lambda s: squash(s.shared_effect),
    neighbours_effect=lambda s: root_mean_square(s.other_effects, 1).log1p(),
    pooled_effect=lambda s: s.pooled_effect.log1p(),
    neighbours_effect_size=lambda s: squash(s.other_size),
)
GRAPH_INPUTS = Inputs[LinkStatistics](  # (B,)
    linked_share=lambda s: s.linked.mean(1),
    linked_count=lambda s: s.linked.sum(1).log1p() / 4,
    correlation=lambda s: 4 * s.correlation.sum(1) / s.linked.sum(1).clamp_min(1),
)
GRAPH_TESTS = Inputs[LinkStatistics](  # (B,)
    links_correlate=lambda s: squashed_z(s.correlation),
    links_move_together=lambda s: squashed_z(s.shared_effect),
    links_matter_together=lambda s: squashed_z(s.own_size * s.other_size),
    hubs_matter=lambda s: squashed_z(s.relative_degree * (s.sizes - s.sizes.mean(1, keepdim=True))),
)


def credibility(tests: Tensor) -> Tensor:
    """From 0 to 1, how far the support rows bear the graph out, by the best of its GRAPH_TESTS."""
    return torch.sigmoid(CREDIBILITY_STEEPNESS * (tests.amax(1).clamp_min(0).expm1() - CREDIBLE_Z))
