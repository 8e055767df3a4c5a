"""The kernels as differentiable PyTorch functions. Numba is imported by the first call, so other models never wait."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

MANY_NUMBERS = 32_768
NOTHING = torch.empty(0, dtype=torch.float32, device="cpu")  # in place of an operand
# `torch.compile` leaves operators as they are. This is spelt out, since `torch.library.custom_op` imports the compiler.
LIBRARY = torch.library.Library("knowstfm", "DEF")
LIBRARY.define("launch(str kernel, Tensor[] inputs, Tensor(a!)[] outputs, int[] sums, float setting) -> ()")


def launch_by_name(kernel: str, *arguments: Any) -> None:
    from knowstfm.kernels.catalog import KERNELS
    from knowstfm.kernels.launch import launch

    launch(KERNELS[kernel], *arguments)


LIBRARY.impl("launch", launch_by_name, "CPU")


def run(*arguments: Any) -> None:
    (torch.ops.knowstfm.launch if torch.compiler.is_compiling() else launch_by_name)(*arguments)


def serves(tensor: Tensor) -> bool:
    """Elsewhere, and under `torch.vmap`, PyTorch's own operations do the work."""
    usual = tensor.is_cpu and tensor.dtype in (torch.float32, torch.bfloat16)
    return usual and not torch._C._are_functorch_transforms_active()


def repays(tokens: Tensor) -> bool:
    """Whether a kernel that does little for each number wins back the cost of its launch."""
    return serves(tokens) and tokens.numel() >= MANY_NUMBERS


def with_dense_rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()


def require_shape(tensor: Tensor, last: Sequence[int], batch: Sequence[int] = ()) -> None:
    """Kernels check no bounds. The leading axes must broadcast to `batch`."""
    leading = tensor.shape[: tensor.ndim - len(last)]
    spreads = all(length in (1, wanted) for length, wanted in zip(leading[::-1], batch[::-1], strict=False))
    if not spreads or len(leading) > len(batch) or tensor.shape[len(leading) :] != tuple(last):
        raise ValueError(f"A tensor of shape {tuple(tensor.shape)} stands where {(*batch, *last)} is needed.")


class Attend(Function):
    """softmax(scale (Q K' + bias')) V, over at most three leading axes. `bias` is (..., keys, queries)."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
        (queries, depth), keys, axes = query.shape[-2:], key.shape[-2], max(query.ndim, key.ndim)
        lengths = [(1,) * (axes - part.ndim) + part.shape[:-2] for part in (query, key)]
        batch = [b if a == 1 else a for a, b in zip(*lengths, strict=True)]
        given = [with_dense_rows(part.to(value.dtype)) for part in (query, key, value)]
        given.append(NOTHING if bias is None else with_dense_rows(bias))
        shapes = (queries, depth), (keys, depth), (keys, depth), (keys, queries)
        for part, shape in zip(given[: 3 if bias is None else 4], shapes, strict=False):
            require_shape(part, shape, batch)
        output = torch.empty_like(given[0].expand(*batch, -1, -1))  # a token's heads stay next to each other
        run("attention", given, [output], [], scale)
        ctx.save_for_backward(*given)
        ctx.scale = scale
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple:
        inputs, wanted, matrices = ctx.saved_tensors, ctx.needs_input_grad, grad.shape[:-2].numel()
        grads = [torch.empty_like(part) if wanted[index] else grad.new_empty(0) for index, part in enumerate(inputs)]
        shared = [index for index, part in enumerate(inputs) if part.shape[:-2].numel() != matrices]
        run("attention_grad", [*inputs, with_dense_rows(grad)], grads, shared, ctx.scale)
        return *(part if wanted[index] else None for index, part in enumerate(grads)), None


class Normalise(Function):
    """`tokens + update`, and its layer normalisation. As an output, the sum gets its gradients added in one pass."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, update: Tensor | None, weight: Tensor, bias: Tensor, epsilon: float) -> tuple:
        require_shape(weight, tokens.shape[-1:])
        if update is not None:
            require_shape(update, tokens.shape)
        normed = tokens.new_empty(tokens.shape)
        summed = tokens.view_as(tokens) if update is None else torch.empty_like(normed)
        outputs = [as_rows(normed), NOTHING if update is None else as_rows(summed)]
        run("norm", [as_rows(tokens), as_rows(update), weight, bias], outputs, [], epsilon)
        ctx.save_for_backward(summed, weight)
        ctx.set_materialize_grads(False)
        ctx.epsilon = epsilon
        return summed, normed

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, bypass: Tensor | None, grad: Tensor) -> tuple:
        (summed, weight), wanted = ctx.saved_tensors, ctx.needs_input_grad
        passed, affine = grad.new_empty(grad.shape), weight.new_empty(2 * (wanted[2] or wanted[3]), len(weight))
        inputs = [as_rows(summed), weight, as_rows(grad), as_rows(bypass)]
        run("norm_grad", inputs, [as_rows(passed), affine], [1], ctx.epsilon)
        return passed, passed if wanted[1] else None, *(affine.unbind() or (None, None)), None


class Gelu(Function):
    """GELU of `tokens + bias`, for bfloat16 tokens."""

    @staticmethod
    def forward(ctx: Any, tokens: Tensor, bias: Tensor) -> Tensor:
        output = tokens.new_empty(tokens.shape)
        run("gelu", [as_rows(tokens), bias], [as_rows(output)], [], 0.0)
        ctx.save_for_backward(tokens, bias)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple:
        tokens, bias = ctx.saved_tensors
        passed, bias_grad = tokens.new_empty(tokens.shape), torch.empty_like(bias)
        run("gelu_grad", [as_rows(tokens), bias, as_rows(grad)], [as_rows(passed), bias_grad], [1], 0.0)
        return passed, bias_grad


def as_rows(tokens: Tensor | None) -> Tensor:
    return NOTHING if tokens is None else with_dense_rows(tokens.reshape(-1, tokens.shape[-1]))


class Rotate(Function):
    """Turn (..., H, T, D) heads by the angles whose cosines and sines are given, each (T, D / 2)."""

    @staticmethod
    def forward(ctx: Any, heads: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        require_shape(heads, (len(cosines), 2 * cosines.shape[1]), heads.shape[:-2])
        ctx.save_for_backward(cosines, sines)
        return turn(heads, cosines, sines, 1.0)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple:
        cosines, sines = ctx.saved_tensors
        return turn(grad, cosines, sines, -1.0), None, None


def turn(heads: Tensor, cosines: Tensor, sines: Tensor, direction: float) -> Tensor:
    heads = with_dense_rows(heads)
    output = torch.empty_like(heads)
    run("rotary", [heads, cosines, sines], [output], [], direction)
    return output
