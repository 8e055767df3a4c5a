"""What the knowledge graph says about each column, and whether the support rows bear it out."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.features.statistics import Classes, Scaling, root_mean_square, squash

PER_COLUMN = 9
PER_TABLE = 7
TESTS = 4  # the last statistics per table are squashed z scores, near 0 for a graph that knows nothing


@dataclass(frozen=True)
class Neighbours:
    links: Tensor  # (B C, B C), sparse: all tables' graphs along one diagonal
    degree: Tensor  # (B, C)

    @classmethod
    def of(cls, graph: Tensor, dtype: torch.dtype) -> "Neighbours":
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
        linked = (self.degree > 0)[:, None]
        common = values @ linked.mT.to(values.dtype) / linked.sum(2, keepdim=True).clamp_min(50)
        own = (values - common).mul_(linked * (self.degree[:, None] + 1).rsqrt())
        return own, (self.links @ own.mT.flatten(0, 1).contiguous()).unflatten(0, self.degree.shape).mT

    def among(self, columns: Tensor) -> Tensor:
        """The dense graph over some columns, (B, M) -> (B, M, M)."""
        tables, size = columns.shape
        place = torch.full_like(self.degree, size, dtype=torch.long)  # other columns share a place that is cut off
        place.scatter_(1, columns, torch.arange(size, device=columns.device).expand_as(columns))
        first, second = self.links.indices()
        graph = self.degree.new_zeros(tables, size + 1, size + 1)
        graph[first // place.shape[1], place.take(first), place.take(second)] = 1
        return graph[:, :size, :size]


def describe_links(
    neighbours: Neighbours, own: Tensor, others: Tensor, pooled: Tensor, effects: Tensor, classes: Classes
) -> tuple[Tensor, Tensor]:
    """Statistics per column (B, C, PER_COLUMN) and per table (B, PER_TABLE); all are 0 for a graph with no link.

    `own` and `others` are the support's `sums`, `pooled` the z scores of both together, and `effects` (B, P, C) its
    t statistics.
    """
    rows = own.shape[1]
    own, others = (Scaling.fit(values)(values) for values in (own, others))
    own_effects, other_effects = classes.contrasts @ own, classes.contrasts @ others
    shared_effect = (own_effects * other_effects).mean(1)
    between = (classes.means(own) * classes.means(others) * classes.counts.mT).sum(1)
    correlation = ((own * others).sum(1) - between) / rows
    pooled_effect = root_mean_square(classes.contrasts @ pooled, 1) / classes.spreads(pooled)[0]
    # Linked columns may matter together and still move in opposite directions.
    sizes = root_mean_square(effects, 1)
    own_size, other_size = (each[:, 0] for each in neighbours.sums(sizes[:, None]))
    degree, linked = neighbours.degree, (neighbours.degree > 0).to(own.dtype)
    fame = degree.log1p() - degree.log1p().mean(1, keepdim=True)
    per_column = [
        linked,
        degree.log1p() / 2,
        fame / 2,
        2 * correlation,
        squash(correlation * rows**0.5),
        squash(shared_effect),
        root_mean_square(other_effects, 1).log1p(),
        pooled_effect.log1p(),
        squash(other_size),
    ]
    count = linked.sum(1).clamp_min(1)

    def z_score(products: Tensor) -> Tensor:
        return squash(products.sum(1) / (2 * products.square().sum(1) + 1e-6).sqrt())

    per_table = [
        linked.mean(1),
        linked.sum(1).log1p() / 4,
        4 * correlation.sum(1) / count,
        z_score(correlation),
        z_score(shared_effect),
        z_score(own_size * other_size),
        z_score(fame * (sizes - sizes.mean(1, keepdim=True))),
    ]
    return torch.stack(per_column, 2), torch.stack(per_table, 1)


def credibility(per_table: Tensor) -> Tensor:
    """From 0 to 1, how far the support rows bear the graph out. It is one half when the best test is two sigma."""
    return torch.sigmoid(3 * (per_table[:, -TESTS:].amax(1).clamp_min(0).expm1() - 2))
