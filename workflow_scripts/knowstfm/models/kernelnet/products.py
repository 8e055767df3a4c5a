"""Inner products of rows over all columns, which are most of the arithmetic in a wide table.

Rows that several tables share may have a first axis of 1.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from knowstfm.features.effects import column_blocks

FEWEST_BAND_ROWS, MOST_BANDS = 32, 8  # lower bands would save products, but make each of them slower


def weighted_products(rows: Tensor, support: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """(B, R, C), (B, S, C) and (B, V, C) -> products (B, V, R, S) and norms (B, V, R)."""
    if rows is support:
        products = mirrored(lambda band, others: _products(band, others, weights), rows)
        return products, products.diagonal(dim1=2, dim2=3)
    norms = torch.stack([by @ own.square().mT for own, by in column_blocks(rows, weights)]).sum(0)
    return _products(rows, support, weights), norms


def mirrored(product: Callable[[Tensor, Tensor], Tensor], rows: Tensor) -> Tensor:
    """`product(rows, rows)`, (..., R, R), which must be symmetric: little more than its upper half is computed."""
    bands, start = [], 0
    for band in rows.chunk(min(max(rows.shape[1] // FEWEST_BAND_ROWS, 1), MOST_BANDS), 1):
        bands.append(F.pad(product(band, rows[:, start:]), (start, 0)))
        start += band.shape[1]
    if len(bands) == 1:
        return bands[0]
    upper = torch.cat(bands, -2)
    return upper.where(torch.ones_like(upper[(0,) * (upper.ndim - 2)], dtype=torch.bool).triu(), upper.mT)


def _products(rows: Tensor, support: Tensor, weights: Tensor) -> Tensor:
    tables, views, _ = weights.shape
    # One matrix where the tables share their rows. It is faster to fill with its long side last.
    summed = rows.new_zeros(*support.shape[:2], tables // len(support) * views * rows.shape[1])
    for own, known, by in column_blocks(rows, support, weights, copies=tables * views):
        summed.baddbmm_(known, (own[:, None] * by[:, :, None]).reshape(len(support), -1, own.shape[2]).mT)
    return summed.mT.reshape(tables, views, -1, support.shape[1])
