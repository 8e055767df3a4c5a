"""Attention and MLP, shared by the backbones. D is the width of one head."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from knowstfm.models.softmax import softmax

MANY_KEYS = 192  # from here on, prediction is faster in PyTorch's fused kernel, and needs less memory
MANY_KEYS_TO_TRAIN = 512  # from here on, the weights that training would keep take too much memory


def linear(tokens: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` as one matrix product. On more axes, `torch.vmap` would copy each run's weight for every row."""
    return F.linear(tokens.reshape(-1, tokens.shape[-1]), weight, bias).view(*tokens.shape[:-1], weight.shape[0])


class Linear(nn.Linear):
    def forward(self, tokens: Tensor) -> Tensor:
        return linear(tokens, self.weight, self.bias)


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None, scale: float | None = None) -> Tensor:
    """softmax(scale Q K' + bias) V on (..., H, tokens, D), whose leading axes broadcast."""
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    if is_fused(key):
        return stock_attend(query, key, value, bias, scale)
    if query.ndim == 3 < key.ndim and key.shape[-2] < query.shape[-2] and bias is None:
        # Many shared queries on few keys: with the queries last, softmax runs along the longer axis.
        return (key @ (query * scale).mT).softmax(-2).mT @ value
    logits = query @ (key.contiguous() * scale).mT
    return softmax(logits if bias is None else logits + bias.to(logits.dtype)) @ value


def is_fused(key: Tensor) -> bool:
    """On the CPU, two matrix products are severalfold faster than the fused kernel's backward pass."""
    return not key.is_cpu or key.shape[-2] >= (MANY_KEYS_TO_TRAIN if torch.is_grad_enabled() else MANY_KEYS)


def stock_attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    """The same in PyTorch's fused kernels, which take exactly four axes."""
    batch = torch.broadcast_tensors(query[..., :0, 0], key[..., :0, 0])[0].shape[:-1]

    def four_axes(tensor: Tensor) -> Tensor:
        return tensor.to(value.dtype).expand(*batch, -1, -1).reshape(-1, batch[-1], *tensor.shape[-2:])

    mask = None if bias is None else four_axes(bias)
    mixed = F.scaled_dot_product_attention(four_axes(query), four_axes(key), four_axes(value), mask, scale=scale)
    return mixed.reshape(*batch, *mixed.shape[-2:])


def attention_weights(query: Tensor, key: Tensor, bias: Tensor | None) -> Tensor:
    """The weights that `attend` applies and never shows."""
    return torch.softmax(query @ key.mT * query.shape[-1] ** -0.5 + (0 if bias is None else bias), dim=-1)


class Attention(nn.Module):
    """Multi-head attention along one axis, with an additive bias on its logits."""

    def __init__(self, width: int, heads: int, axis: int = -2) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"The width ({width}) must be a multiple of the number of heads ({heads}).")
        self.width, self.heads, self.axis, self.scale = width, heads, axis, (width // heads) ** -0.5
        self.qkv = Linear(width, 3 * width)
        self.output = Linear(width, width)
        nn.init.xavier_uniform_(self.qkv.weight)
        nn.init.zeros_(self.qkv.bias)
        nn.init.zeros_(self.output.bias)

    def forward(self, tokens: Tensor, context: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        """`tokens` (..., T, E) read `context` (..., U, E), or each other. `bias` broadcasts to (..., H, T, U)."""
        return self.merge(attend(*self.project(tokens, context), bias))

    def project(self, tokens: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values, each (..., H, tokens, D)."""
        if context is None:
            query, key, value = self.qkv(tokens).chunk(3, dim=-1)
        else:
            weights, biases = (part.split([self.width, 2 * self.width]) for part in (self.qkv.weight, self.qkv.bias))
            query = linear(tokens, weights[0], biases[0])
            key, value = linear(context, weights[1], biases[1]).chunk(2, dim=-1)
        return self.split(query), self.split(key), self.split(value)

    def split(self, tokens: Tensor) -> Tensor:
        return tokens.unflatten(-1, (self.heads, -1)).movedim(self.axis - 1, -2)

    def merge(self, heads: Tensor) -> Tensor:
        return self.output(heads.movedim(-2, self.axis - 1).flatten(-2))

    def summarise(self, token: Tensor, context: Tensor) -> Tensor:
        """`forward` for one token (..., 1, E), without projecting the context.

        Each head's query moves through its key weights instead, and its value weights apply after the averaging.
        The key bias shifts all logits alike, so it drops out.
        """
        to_query, to_key, to_value = self.qkv.weight.view(3, self.heads, -1, self.width)
        query_bias, _, value_bias = self.qkv.bias.chunk(3)
        query = self.split(linear(token, to_query.flatten(0, 1), query_bias)).squeeze(-2)
        means = attend(
            torch.einsum("...hd,hde->...he", query, to_key), context, context, scale=self.scale
        )  # (..., H, E)
        return self.output(torch.einsum("...he,hde->...hd", means, to_value).flatten(-2) + value_bias).unsqueeze(-2)

    def in_basis(self, coordinates: Tensor, basis: Tensor, constant: Tensor, bias: Tensor | None) -> Tensor:
        """`forward` for the tokens `coordinates @ basis`, of shapes (..., T, N) and (N, E) with a small N.

        All four projections fold into the basis. `constant` (N,) must satisfy `coordinates @ constant == 1`.
        """
        projected = F.linear(basis, self.qkv.weight) + constant[:, None] * self.qkv.bias
        query, key, value = (self.split(part) for part in projected.chunk(3, dim=-1))  # (H, N, D)
        to_query = (key @ query.mT).flatten(0, 1)  # (H N, N)
        to_output = (value @ self.split(self.output.weight).mT).flatten(0, 1)  # (H N, E)
        shared = coordinates.unsqueeze(-3)
        means = attend(self.split(linear(coordinates, to_query)), shared, shared, bias, self.scale)
        return linear(means.transpose(-2, -3).flatten(-2), to_output.T, self.output.bias)


class MLP(nn.Module):
    """Two linear layers around a GELU."""

    def __init__(self, width: int, hidden: int, outputs: int | None = None) -> None:
        super().__init__()
        self.up = Linear(width, hidden)
        self.down = Linear(hidden, outputs or width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.down(F.gelu(self.up(tokens)))
