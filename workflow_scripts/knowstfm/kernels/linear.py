"""Float32 linear layers through oneDNN, which on AMD's CPUs is up to twice as fast as MKL, PyTorch's choice."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from knowstfm.kernels.functions import LIBRARY, repays

HAS_BOTH = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()


def linear(tokens: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    in_float32 = tokens.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if in_float32 and HAS_BOTH and repays(tokens):
        return Linear.apply(tokens.reshape(-1, tokens.shape[-1]), weight, bias).unflatten(0, tokens.shape[:-1])
    return F.linear(tokens, weight, bias)


def product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def weight_grads(grad: Tensor, rows: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    return torch.mkldnn_linear_backward_weights(grad.to_mkldnn(), rows.to_mkldnn(), weight, True)


# As operators, so that `torch.compile` calls them as they are.
LIBRARY.define("product(Tensor rows, Tensor weight, Tensor? bias) -> Tensor")
LIBRARY.define("weight_grads(Tensor grad, Tensor rows, Tensor weight) -> (Tensor, Tensor)")
LIBRARY.impl("product", product, "CPU")
LIBRARY.impl("weight_grads", weight_grads, "CPU")
LIBRARY.impl("product", F.linear, "Meta")
LIBRARY.impl("weight_grads", lambda grad, rows, weight: (grad.T @ rows, grad.sum(0)), "Meta")


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return torch.ops.knowstfm.product(rows, weight, bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple:
        (rows, weight), (of_rows, of_weight, of_bias) = ctx.saved_tensors, ctx.needs_input_grad
        grads = torch.ops.knowstfm.weight_grads(grad, rows, weight) if of_weight or of_bias else (None, None)
        passed = torch.ops.knowstfm.product(grad, weight.T, None) if of_rows else None
        return passed, grads[0], grads[1] if of_bias else None
