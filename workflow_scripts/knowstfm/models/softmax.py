"""Softmax through oneDNN, which on the CPU is about twice as fast as the one that PyTorch picks."""

from typing import Any

import torch
from torch import Tensor

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
REGISTER = 32  # bfloat16 numbers in one; PyTorch goes through a shorter row one number at a time


def softmax(logits: Tensor) -> Tensor:
    """Over the last axis. Only bfloat16 takes the detour, so the float32 path stays stock PyTorch."""
    if logits.is_cpu and logits.dtype == torch.bfloat16 and logits.numel() and HAS_ONEDNN:
        return onednn_softmax(logits)
    return logits.softmax(-1)


@torch.library.custom_op("knowstfm::softmax", mutates_args=(), device_types="cpu")
def onednn_softmax(logits: Tensor) -> Tensor:
    return logits.reshape(-1, logits.shape[-1]).to_mkldnn().softmax(-1).to_dense().view(logits.shape)


def save_weights(ctx: Any, inputs: tuple, output: Tensor) -> None:
    ctx.save_for_backward(output)


def backward(ctx: Any, grad: Tensor) -> Tensor:
    dtype = torch.float32 if grad.shape[-1] < REGISTER else grad.dtype
    return torch.ops.aten._softmax_backward_data(grad.to(dtype), ctx.saved_tensors[0].to(dtype), -1, dtype).bfloat16()


onednn_softmax.register_autograd(backward, setup_context=save_weights)
onednn_softmax.register_fake(lambda logits: logits.new_empty(logits.shape))
onednn_softmax.register_vmap(lambda info, axes, logits: (onednn_softmax(logits.movedim(axes[0], 0)), 0))
