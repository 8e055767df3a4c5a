"""The kernels as PyTorch operators, so that autograd and `torch.compile` can work with them."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.library import custom_op

from knowstfm.models.kernels.build import library

NORM_MULTIPLE = 16  # the layer-norm kernel takes widths that fill the widest vectors
SUFFIXES = {torch.float32: "float32", torch.bfloat16: "bfloat16"}

switch = threading.local()


@contextmanager
def use_kernels(on: bool) -> Iterator[None]:
    """Within this block the layers call the kernels. Turn it on only if `library()` has them."""
    before, switch.on = getattr(switch, "on", False), on
    try:
        yield
    finally:
        switch.on = before


def takes(tensor: Tensor) -> bool:
    return getattr(switch, "on", False) and tensor.is_cpu and tensor.dtype in SUFFIXES


def call(name: str, dtype: torch.dtype, *arguments: Any) -> None:
    def to_c(argument: Any) -> Any:
        if isinstance(argument, Tensor):
            return ctypes.c_void_p(argument.data_ptr())
        if isinstance(argument, int | float):
            return ctypes.c_int64(argument) if isinstance(argument, int) else ctypes.c_double(argument)
        return argument

    getattr(library(), f"{name}_{SUFFIXES[dtype]}")(*map(to_c, (torch.get_num_threads(), *arguments)))


def views(*tensors: Tensor | None) -> ctypes.Array:
    """An array of the C++ struct `View`."""
    fields = [[0] * 11 if one is None else [one.data_ptr(), *one.shape, *one.stride()] for one in tensors]
    return (ctypes.c_int64 * (11 * len(tensors)))(*(field for view in fields for field in view))


def dense_rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()


def like(tensor: Tensor) -> Tensor:
    """Empty, with its axes in the same order in memory, so that joining the heads again needs no copy."""
    return dense_rows(torch.empty_like(tensor))


def over_heads(bias: Tensor | None, query: Tensor) -> Tensor | None:
    return None if bias is None else bias.expand(*query.shape[:-1], -1)


@custom_op("knowstfm::attention", mutates_args=(), device_types="cpu")
def attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """On (outer, inner, H, tokens, D) of one dtype. `bias` is contiguous float32; all but its last axis broadcast."""
    inputs, output = [dense_rows(part) for part in (query, key, value)], like(query)
    call("attention", query.dtype, views(*inputs, over_heads(bias, query), output), scale, False, 0)
    return output


@custom_op("knowstfm::attention_backward", mutates_args=(), device_types="cpu")
def attention_backward(
    grad: Tensor, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float, bias_learns: bool
) -> list[Tensor]:
    inputs, grad = [dense_rows(part) for part in (query, key, value)], dense_rows(grad)
    grads = [like(part) for part in (query, key, value)]
    per_thread = bias.new_zeros(torch.get_num_threads(), *bias.shape) if bias is not None and bias_learns else None
    d_bias = None if per_thread is None else per_thread[0]
    tensors = views(*inputs, over_heads(bias, query), grad, *grads, over_heads(d_bias, query))
    call("attention", query.dtype, tensors, scale, True, 0 if d_bias is None else d_bias.numel())
    return grads if per_thread is None else [*grads, per_thread.sum(0)]


@custom_op("knowstfm::gelu", mutates_args=(), device_types="cpu")
def gelu(tokens: Tensor, grad: Tensor | None = None) -> Tensor:
    """GELU, or its backward pass if `grad` is given."""
    result = tokens.new_empty(tokens.shape)
    call("gelu", tokens.dtype, tokens.contiguous(), None if grad is None else grad.contiguous(), result, tokens.numel())
    return result


def run_layer_norm(tokens: Tensor, grad: Tensor | None, weight: Tensor, bias: Tensor, eps: float) -> list[Tensor]:
    width = tokens.shape[-1]
    result, d_affine = tokens.new_empty(tokens.shape), weight.new_zeros(torch.get_num_threads(), 2, width)
    tensors = tokens.contiguous(), grad, result, weight.contiguous(), bias.contiguous(), d_affine
    call("layer_norm", tokens.dtype, *tensors, tokens.numel() // width, width, eps)
    return [result, d_affine]


@custom_op("knowstfm::layer_norm", mutates_args=(), device_types="cpu")
def layer_norm(tokens: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    """`weight` and `bias` are float32."""
    return run_layer_norm(tokens, None, weight, bias, eps)[0]


@custom_op("knowstfm::layer_norm_backward", mutates_args=(), device_types="cpu")
def layer_norm_backward(grad: Tensor, tokens: Tensor, weight: Tensor, bias: Tensor, eps: float) -> list[Tensor]:
    d_tokens, d_affine = run_layer_norm(tokens, grad.contiguous(), weight, bias, eps)
    return [d_tokens, d_affine.sum(0)]


# Gradients.


def save_inputs(ctx: Any, inputs: tuple, output: Tensor) -> None:
    """Every operator takes tensors and then one constant. Its backward pass recomputes all else."""
    ctx.save_for_backward(*inputs[:-1])
    ctx.constant = inputs[-1]


def attention_grads(ctx: Any, grad: Tensor) -> tuple:
    grads = attention_backward(grad, *ctx.saved_tensors, ctx.constant, ctx.needs_input_grad[3])
    return (*grads, None, None)[:5]


def layer_norm_grads(ctx: Any, grad: Tensor) -> tuple:
    d_tokens, d_affine = layer_norm_backward(grad, *ctx.saved_tensors, ctx.constant)
    return d_tokens, d_affine[0], d_affine[1], None


attention.register_autograd(attention_grads, setup_context=save_inputs)
layer_norm.register_autograd(layer_norm_grads, setup_context=save_inputs)
gelu.register_autograd(lambda ctx, grad: (gelu(*ctx.saved_tensors, grad), None), setup_context=save_inputs)

# Shapes of the results, for torch.compile.

attention.register_fake(lambda query, *_: like(query))
attention_backward.register_fake(
    lambda grad, query, key, value, bias, scale, learns: [
        like(part) for part in (query, key, value, bias)[: 3 + learns]
    ]
)
gelu.register_fake(lambda tokens, grad=None: tokens.new_empty(tokens.shape))
layer_norm.register_fake(lambda tokens, *_: tokens.new_empty(tokens.shape))
layer_norm_backward.register_fake(
    lambda grad, tokens, weight, *_: [tokens.new_empty(tokens.shape), weight.new_empty(2, len(weight))]
)
