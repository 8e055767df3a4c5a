"""GELU of `tokens + bias` and its gradients, to bfloat16's precision."""

from typing import Any

from knowstfm.kernels.curves import gelu_gate, gelu_slope
from knowstfm.kernels.launch import share
from knowstfm.kernels.operands import get, put, single
from knowstfm.kernels.scratch import read, scratch, write
from knowstfm.kernels.simd import LANES, load, store


def forward(worker: int, end: int, call: Any) -> None:
    tokens, output = single(call, 0, worker), single(call, 2, worker)
    bias = scratch(1, tokens.columns)
    read(single(call, 1, worker), bias)
    for row in share(call, worker, end, tokens.rows):
        for column in range(0, tokens.columns, LANES):
            values = get(tokens, row, column) + load(bias, 0, column)
            put(output, row, column, values * gelu_gate(values))


def backward(worker: int, end: int, call: Any) -> None:
    tokens, grad, token_grad = single(call, 0, worker), single(call, 2, worker), single(call, 3, worker)
    bias, bias_grad = scratch(1, tokens.columns), scratch(1, tokens.columns)
    read(single(call, 1, worker), bias)
    for row in share(call, worker, end, tokens.rows):
        for column in range(0, tokens.columns, LANES):
            passed = get(grad, row, column) * gelu_slope(get(tokens, row, column) + load(bias, 0, column))
            put(token_grad, row, column, passed)
            store(bias_grad, 0, column, load(bias_grad, 0, column) + passed)
    write(bias_grad, single(call, 4, worker))
