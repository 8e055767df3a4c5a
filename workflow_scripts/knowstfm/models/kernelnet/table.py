"""Everything that is measured on the support rows before the network runs, and the same view of query rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from knowstfm.features.effects import ColumnEffects, as_numbers
from knowstfm.features.statistics import Classes, Scaling, invert
from knowstfm.models.kernelnet import neighbours as links
from knowstfm.models.kernelnet.basis import FEATURES, Basis, trends
from knowstfm.models.kernelnet.neighbours import Neighbours, describe_links
from knowstfm.models.kernelnet.survey import describe_columns
from knowstfm.models.task import Task


@dataclass(frozen=True)
class Encoded:
    scores: Tensor  # (B, R, C) z scores
    pooled: Tensor | None  # (B, R, C) z scores of each column together with its neighbours
    features: Tensor  # (B, R, F), of the focus columns
    rare_levels: Tensor  # (B, R, M)

    def emphasised(self, emphasis: Tensor, focus: Tensor) -> "Encoded":
        """With each column's departures from its mean multiplied by `emphasis` (C,)."""
        features = self.features * emphasis[focus].repeat_interleave(FEATURES, 1)[:, None]
        pooled = None if self.pooled is None else self.pooled * emphasis
        return Encoded(self.scores * emphasis, pooled, features, self.rare_levels)


@dataclass(frozen=True)
class Table:
    classes: Classes
    categorical: Tensor  # (B, C)
    scaling: Scaling
    graph: tuple[Neighbours, Scaling] | None
    focus: Tensor  # (B, M): the columns that differ most between the classes
    basis: Basis
    whitener: Tensor  # (B, M, M): the inverse covariance within classes of the focus columns
    support: Encoded
    per_column: Tensor
    per_table: Tensor

    @classmethod
    @torch.no_grad()
    def measure(cls, task: Task, focus_size: int) -> "Table":
        raw = task.support
        tables, _, columns = raw.shape
        classes = Classes.of(task.labels, task.classes, raw.dtype)
        categorical = raw.new_zeros(tables, columns, dtype=torch.bool) if task.categorical is None else task.categorical
        effects, scaling, scores = ColumnEffects.measure(raw, categorical, classes)
        per_column, per_table = describe_columns(scores, effects, classes)

        graph, pooled = None, None
        link_columns, link_table = (
            raw.new_zeros(tables, columns, links.PER_COLUMN),
            raw.new_zeros(tables, links.PER_TABLE),
        )
        if task.graph is not None:
            neighbours = Neighbours.of(task.graph, raw.dtype)
            own, others = neighbours.sums(scores)
            together = own + others
            graph = neighbours, Scaling.fit(together)
            pooled = graph[1](together)
            link_columns, link_table = describe_links(neighbours, own, others, pooled, effects.moderated, classes)

        focus = effects.salience().topk(min(focus_size, columns), dim=1).indices
        basis, features = Basis.fit(pick(raw, focus), pick(scores, focus), categorical.gather(1, focus))
        support = Encoded(scores, pooled, features, basis.rare_levels(pick(raw, focus)))
        per_column, per_table = torch.cat([per_column, link_columns], 2), torch.cat([per_table, link_table], 1)
        whitener = fit_whitener(trends(features), classes)
        return cls(classes, categorical, scaling, graph, focus, basis, whitener, support, per_column, per_table)

    @torch.no_grad()
    def encode(self, raw: Tensor) -> Encoded:
        scores, pooled = self.scaling(as_numbers(raw, self.categorical)), None
        if self.graph is not None:
            neighbours, scaling = self.graph
            pooled = scaling(torch.add(*neighbours.sums(scores)))
        focused = pick(raw, self.focus)
        return Encoded(scores, pooled, self.basis(focused, pick(scores, self.focus)), self.basis.rare_levels(focused))


def fit_whitener(values: Tensor, classes: Classes) -> Tensor:
    _, rows, columns = values.shape
    residuals = values - classes.onehot @ classes.means(values)
    precision = invert(residuals.mT @ residuals / rows, values.new_tensor(0.1 + 4 * columns / rows))
    return precision / ((values @ precision) * values).sum(2).mean(1).clamp_min(1e-3)[:, None, None]


def pick(values: Tensor, columns: Tensor) -> Tensor:
    """(B, R, C) and (B, M) -> (B, R, M)"""
    return values.gather(2, columns[:, None].expand(-1, values.shape[1], -1))
