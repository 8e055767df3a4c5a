"""Softmax through oneDNN, which for bfloat16 on a CPU is about twice as fast as the one that PyTorch picks."""

from typing import Any

import torch
from torch import Tensor

from knowstfm.models.device import has_bfloat16

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and has_bfloat16(torch.device("cpu"))
ONEDNN_DTYPES = (torch.bfloat16,) if _HAS_ONEDNN else ()  # in float32 the detour gains nothing
REGISTER = 32  # bfloat16 numbers in one; PyTorch goes through a shorter row one number at a time


def softmax(logits: Tensor) -> Tensor:
    """Over the last axis."""
    if logits.is_cpu and logits.dtype in ONEDNN_DTYPES and logits.numel():
        return onednn_softmax(logits)
    return logits.softmax(-1)


@torch.library.custom_op("knowstfm::softmax", mutates_args=(), device_types="cpu")
def onednn_softmax(logits: Tensor) -> Tensor:
    return logits.reshape(-1, logits.shape[-1]).to_mkldnn().softmax(-1).to_dense().view(logits.shape)


def _save_weights(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(output)


def _backward(ctx: Any, grad: Tensor) -> Tensor:
    (weights,), keys = ctx.saved_tensors, grad.shape[-1]
    product = grad * weights
    row_sums = product.sum(-1, keepdim=True) if keys >= REGISTER else product @ grad.new_ones(keys, keys)
    return torch.addcmul(product, weights, row_sums, value=-1)


onednn_softmax.register_autograd(_backward, setup_context=_save_weights)
onednn_softmax.register_fake(lambda logits: logits.new_empty(logits.shape))
onednn_softmax.register_vmap(lambda info, axes, logits: (softmax(logits.movedim(axes[0], 0)), 0))
