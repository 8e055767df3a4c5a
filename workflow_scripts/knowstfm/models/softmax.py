"""Softmax through oneDNN, which on the CPU is about twice as fast as the one that PyTorch picks."""

from typing import Any

import torch
from torch import Tensor

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
OPERATOR = "knowstfm::softmax"
REGISTER = 32  # bfloat16 numbers in one; PyTorch goes through a shorter row one number at a time


def softmax(logits: Tensor) -> Tensor:
    """Over the last axis. Only bfloat16 takes the detour, so the float32 path stays stock PyTorch."""
    if logits.is_cpu and logits.dtype == torch.bfloat16 and logits.numel() and HAS_ONEDNN:
        return torch.ops.knowstfm.softmax(logits)
    return logits.softmax(-1)


def onednn_softmax(logits: Tensor) -> Tensor:
    return logits.reshape(-1, logits.shape[-1]).to_mkldnn().softmax(-1).to_dense().view(logits.shape)


def save_weights(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(output)


def backward(ctx: Any, grad: Tensor) -> Tensor:
    (weights,), keys = ctx.saved_tensors, grad.shape[-1]
    if keys >= REGISTER:
        return torch.ops.aten._softmax_backward_data(grad, weights, -1, grad.dtype)
    product = grad * weights
    return torch.addcmul(product, weights, product @ grad.new_ones(keys, keys), value=-1)  # each row's sum, spread out


# Spelt out, because the first call of a `torch.library.custom_op` imports the compiler.
torch.library.define(OPERATOR, "(Tensor logits) -> Tensor")
torch.library.impl(OPERATOR, "cpu", onednn_softmax)
torch.library.register_autograd(OPERATOR, backward, setup_context=save_weights)
torch.library.register_fake(OPERATOR, lambda logits: logits.new_empty(logits.shape))
torch.library.register_vmap(OPERATOR, lambda info, axes, logits: (softmax(logits.movedim(axes[0], 0)), 0))
