"""Everything that is measured on the support rows before the network runs, and how any rows compare with them."""

from dataclasses import dataclass
from functools import reduce

import torch
from torch import Tensor

from knowstfm.features.effects import ClassMembers, ColumnEffects, Scaling, with_log_codes
from knowstfm.models.kernelnet import survey
from knowstfm.models.kernelnet.basis import FEATURES, Basis, trends
from knowstfm.models.kernelnet.inputs import invert
from knowstfm.models.kernelnet.kernel import FIXED_VIEWS, KernelRows, inner_products
from knowstfm.models.kernelnet.neighbours import GRAPH_INPUTS, GRAPH_TESTS, LINK_INPUTS, LinkStatistics, Neighbours
from knowstfm.models.task import Task

MIN_RIDGE, RIDGE_GROWTH = 0.1, 4  # of the whitener; it grows with columns per row, as the covariance gets noisier
RARE_LEVEL_GAIN = 4  # sharing a rare level counts like sharing a z score of 2
BLOCK_CELLS, MIN_BLOCK_COLUMNS = 200_000, 512  # so that a block's weighted copies stay in the processor's cache
MANY_ROWS = 150


@dataclass(frozen=True)
class EncodedRows:
    scores: Tensor  # (B, R, C) z scores
    pooled: Tensor | None  # (B, R, C) z scores of each column together with its neighbours
    features: Tensor  # (B, R, F), of the focus columns
    rare_levels: Tensor  # (B, R, M)

    def emphasised(self, emphasis: Tensor, focus: Tensor) -> "EncodedRows":
        """With each column's departures from its mean multiplied by `emphasis` (C,)."""
        features = self.features * emphasis[focus].repeat_interleave(FEATURES.width, 1)[:, None]
        pooled = None if self.pooled is None else self.pooled * emphasis
        return EncodedRows(self.scores * emphasis, pooled, features, self.rare_levels)


@dataclass(frozen=True)
class MeasuredTable:
    classes: ClassMembers
    categorical: Tensor  # (B, C)
    scaling: Scaling
    graph: tuple[Neighbours, Scaling] | None
    focus: Tensor  # (B, M): the columns that differ most between the classes
    basis: Basis
    whitener: Tensor  # (B, M, M): the inverse covariance within classes of the focus columns
    support: EncodedRows
    per_column: Tensor  # (B, C, PER_COLUMN)
    per_table: Tensor  # (B, PER_TABLE)

    @classmethod
    @torch.no_grad()
    def measure(cls, task: Task, focus_size: int) -> "MeasuredTable":
        raw = task.support
        tables, _, columns = raw.shape
        classes = ClassMembers.of(task.labels, task.classes, raw.dtype)
        categorical = raw.new_zeros(tables, columns, dtype=torch.bool) if task.categorical is None else task.categorical
        effects, scaling, scores = ColumnEffects.measure(raw, categorical, classes)
        own = survey.ColumnStatistics(scores, effects, classes)
        if task.graph is None:
            graph, pooled, link_inputs = None, None, raw.new_zeros(tables, columns, LINK_INPUTS.width)
            graph_inputs, tests = raw.new_zeros(tables, GRAPH_INPUTS.width), raw.new_zeros(tables, GRAPH_TESTS.width)
        else:
            neighbours = Neighbours.of(task.graph, raw.dtype)
            links = LinkStatistics(neighbours, scores, effects.moderated, classes)
            graph, pooled, link_inputs = (neighbours, links.scaling), links.pooled, LINK_INPUTS(links)
            graph_inputs, tests = GRAPH_INPUTS(links), GRAPH_TESTS(links)
        per_column = survey.PER_COLUMN.join(2, own=survey.COLUMN_INPUTS(own), links=link_inputs)
        per_table = survey.PER_TABLE.join(1, own=survey.TABLE_INPUTS(own), graph=graph_inputs, graph_tests=tests)

        focus = effects.salience().topk(min(focus_size, columns), dim=1).indices
        basis, features = Basis.fit(
            focus_columns(raw, focus), focus_columns(scores, focus), categorical.gather(1, focus)
        )
        support = EncodedRows(scores, pooled, features, basis.rare_levels(focus_columns(raw, focus)))
        whitener = fit_whitener(trends(features), classes)
        return cls(classes, categorical, scaling, graph, focus, basis, whitener, support, per_column, per_table)

    @torch.no_grad()
    def encode(self, raw: Tensor) -> EncodedRows:
        scores, pooled = self.scaling(with_log_codes(raw, self.categorical)), None
        if self.graph is not None:
            neighbours, scaling = self.graph
            pooled = scaling(torch.add(*neighbours.sums(scores)))
        focused = focus_columns(raw, self.focus)
        return EncodedRows(
            scores, pooled, self.basis(focused, focus_columns(scores, self.focus)), self.basis.rare_levels(focused)
        )

    def compare(self, rows: EncodedRows, weightings: Tensor) -> KernelRows:
        """Inner products of `rows` with the support rows and with themselves, once, for every round to reuse."""
        support, weights = self.support, survey.WEIGHTINGS.split(weightings, 1)
        views = {"plain": weighted_products(rows.scores, support.scores, weights["plain"])}
        matches, rare_norms = (torch.zeros_like(each[:, :1]) for each in views["plain"])
        views["pooled"] = matches, rare_norms  # zeros, without a graph
        if rows.pooled is not None and support.pooled is not None:
            views["pooled"] = weighted_products(rows.pooled, support.pooled, weights["pooled"])
        rare_weights = focus_columns(weights["rare_levels"], self.focus)[:, None]
        for column in support.rare_levels.isfinite().any(1).any(0).nonzero()[:, 0].tolist():
            codes, weight = rows.rare_levels[:, None, :, column], RARE_LEVEL_GAIN * rare_weights[..., column]
            matches = matches + weight[..., None] * (codes[..., None] == support.rare_levels[:, None, None, :, column])
            rare_norms = rare_norms + weight * codes.isfinite()
        views["rare_levels"], focused = (matches, rare_norms), trends(rows.features)
        views["whitened_focus"] = inner_products(focused @ self.whitener, focused, trends(support.features))
        products, norms = zip(*(views[name] for name in FIXED_VIEWS.widths), strict=True)
        return KernelRows(rows.features, torch.cat(products, 1), torch.cat(norms, 1))


def weighted_products(rows: Tensor, support: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """(B, R, C), (B, S, C) and (B, V, C) -> products (B, V, R, S) and norms (B, V, R)."""
    if rows is support and rows.shape[1] >= MANY_ROWS:  # the products are symmetric, so a quarter can be mirrored
        first, second = rows.chunk(2, 1)
        upper, lower = (weighted_products(half, half, weights) for half in (first, second))
        corner, _ = weighted_products(first, second, weights)
        halves = torch.cat([upper[0], corner], 3), torch.cat([corner.mT, lower[0]], 3)
        return torch.cat(halves, 2), torch.cat([upper[1], lower[1]], 2)
    width = max(BLOCK_CELLS // support.shape[1], MIN_BLOCK_COLUMNS)
    blocks = list(zip(*(each.split(width, 2) for each in (rows, support, weights)), strict=True))
    products = reduce(
        torch.add, ((own[:, None] * by[:, :, None]).flatten(1, 2) @ known.mT for own, known, by in blocks)
    )
    norms = reduce(torch.add, (by @ own.square().mT for own, _, by in blocks))
    return products.unflatten(1, (weights.shape[1], -1)), norms


def fit_whitener(values: Tensor, classes: ClassMembers) -> Tensor:
    _, rows, columns = values.shape
    residuals = values - classes.onehot @ classes.means(values)
    precision = invert(residuals.mT @ residuals / rows, values.new_tensor(MIN_RIDGE + RIDGE_GROWTH * columns / rows))
    return precision / ((values @ precision) * values).sum(2).mean(1).clamp_min(1e-3)[:, None, None]


def focus_columns(values: Tensor, columns: Tensor) -> Tensor:
    """(B, R, C) and (B, M) -> (B, R, M)"""
    return values.gather(2, columns[:, None].expand(-1, values.shape[1], -1))
