"""Attention in PyTorch's fused kernels, also for a stack of tuning runs under `torch.vmap`."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

ALIGNMENT = 8  # with a bias, a GPU has fused kernels only for heads whose width is a multiple of this


def stock_attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """`layers.attend` in the fused kernels, which take exactly four axes."""
    batch, depth = torch.broadcast_tensors(query[..., :0, 0], key[..., :0, 0])[0].shape[:-1], value.shape[-1]

    def four_axes(tensor: Tensor) -> Tensor:
        return tensor.to(value.dtype).expand(*batch, -1, -1).reshape(-1, batch[-1], *tensor.shape[-2:])

    if not key.is_cpu and depth % ALIGNMENT:
        query, key, value = (F.pad(part, (0, -depth % ALIGNMENT)) for part in (query, key, value))
    mask = None if bias is None else four_axes(bias)
    mixed = F.scaled_dot_product_attention(four_axes(query), four_axes(key), four_axes(value), mask, scale=scale)
    return mixed.reshape(*batch, *mixed.shape[-2:])[..., :depth]


def _attend_stack(info: Any, axes: tuple, *arguments: Any) -> tuple[Tensor, int]:
    """The runs become one more leading axis. Left to itself, vmap hides from the kernels what needs a gradient."""
    *tensors, scale = arguments
    most = max(tensors[at].ndim - (axes[at] is not None) for at in range(2))  # axes of one run's query or key

    def runs_first(tensor: Tensor | None, axis: int | None) -> Any:
        if tensor is None:
            return None
        tensor = tensor.expand(info.batch_size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        return tensor.unflatten(0, (-1, *[1] * (most + 1 - tensor.ndim)))

    query, key, value, bias = map(runs_first, tensors, axes[: len(tensors)], strict=True)
    return stock_attend(query, key, value, bias, scale), 0


_NAME = "knowstfm::attend"
torch.library.define(_NAME, "(Tensor query, Tensor key, Tensor value, Tensor? bias, float scale) -> Tensor")
torch.library.impl(_NAME, "CompositeImplicitAutograd", stock_attend)
torch.library.register_vmap(_NAME, _attend_stack)
fused_attend = torch.ops.knowstfm.attend
