"""Comparing rows with the support rows over all columns, once, for every round to reuse."""

from functools import reduce

import torch
from torch import Tensor

from knowstfm.models.kernelnet import basis, survey
from knowstfm.models.kernelnet.kernel import Rows
from knowstfm.models.kernelnet.table import Encoded, Table

BLOCK_CELLS = 200_000  # so that a block's weighted copies stay in the processor's cache
MANY_ROWS = 150


def compare(rows: Encoded, table: Table, views: Tensor) -> Rows:
    """Inner products of `rows` with the support rows and with themselves, under each view's weights."""
    support, plain = table.support, views[:, : survey.PLAIN_VIEWS]
    products, norms = weighted_products(rows.scores, support.scores, plain)
    pooled, pooled_norms = torch.zeros_like(products[:, :1]), torch.zeros_like(norms[:, :1])
    matches, rare_norms = pooled, pooled_norms
    if rows.pooled is not None and support.pooled is not None:
        pooled, pooled_norms = weighted_products(rows.pooled, support.pooled, views[:, -2:-1])
    weights = views[:, -1].gather(1, table.focus)[:, None, None]
    for column in support.rare_levels.isfinite().any(1).any(0).nonzero()[:, 0].tolist():
        codes, weight = rows.rare_levels[:, None, :, column], 4 * weights[..., column]
        matches = matches + weight[..., None] * (codes[..., None] == support.rare_levels[:, None, None, :, column])
        rare_norms = rare_norms + weight * codes.isfinite()
    norms = torch.cat([norms, pooled_norms, rare_norms], 1)
    compared = Rows(rows.features, torch.cat([products, pooled, matches], 1), norms)
    trends = basis.trends(rows.features)
    return compared.with_view(trends @ table.whitener, trends, basis.trends(support.features))


def weighted_products(rows: Tensor, support: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """(B, R, C), (B, S, C) and (B, V, C) -> products (B, V, R, S) and norms (B, V, R)."""
    if rows is support and rows.shape[1] >= MANY_ROWS:  # the products are symmetric, so a quarter can be mirrored
        first, second = rows.chunk(2, 1)
        upper, lower = (weighted_products(half, half, weights) for half in (first, second))
        corner, _ = weighted_products(first, second, weights)
        halves = torch.cat([upper[0], corner], 3), torch.cat([corner.mT, lower[0]], 3)
        return torch.cat(halves, 2), torch.cat([upper[1], lower[1]], 2)
    width = max(BLOCK_CELLS // support.shape[1], 512)
    blocks = list(zip(*(each.split(width, 2) for each in (rows, support, weights)), strict=True))
    products = reduce(
        torch.add, ((own[:, None] * by[:, :, None]).flatten(1, 2) @ known.mT for own, known, by in blocks)
    )
    norms = reduce(torch.add, (by @ own.square().mT for own, _, by in blocks))
    return products.unflatten(1, (weights.shape[1], -1)), norms
