"""Layer normalisation of `tokens + update`, and its gradients. PyTorch's own is slow on rows as short as ours."""

import math
from typing import Any

import numpy as np

from knowstfm.kernels.launch import setting, share
from knowstfm.kernels.operands import Matrix, get, put, single
from knowstfm.kernels.scratch import read, scratch, write
from knowstfm.kernels.simd import LANES, fill, first, inlined, load, store, total

GROUP = 8  # rows go through each stage together, since one row would mostly wait for its sums


@inlined
def centre(
    tokens: Matrix, update: Matrix, summed: Matrix, rows: range, epsilon: float, out: np.ndarray, scales: np.ndarray
) -> None:
    """The standardised rows are `out` times `scales`. `summed` gets `tokens + update`, if it is wanted."""
    inverse = np.float32(1 / tokens.columns)
    for index, row in enumerate(rows):
        sums = fill(0.0)
        for column in range(0, tokens.columns, LANES):
            values = get(tokens, row, column)
            if update.address:
                values = values + get(update, row, column)
            if summed.address:
                put(summed, row, column, values)
            store(out, index, column, values)
            sums = sums + values
        scales[0, index] = total(sums) * inverse
    for index in range(len(rows)):
        mean, squares = fill(scales[0, index]), fill(0.0)
        for column in range(0, tokens.columns, LANES):
            values = first(load(out, index, column) - mean, tokens.columns - column)
            store(out, index, column, values)
            squares = squares + values * values
        scales[0, index] = np.float32(1) / math.sqrt(total(squares) * inverse + np.float32(epsilon))


def forward(worker: int, end: int, call: Any) -> None:
    """Operands: the tokens, update, weight and bias, the output and the sum. The setting is epsilon."""
    tokens, update = single(call, 0, worker), single(call, 1, worker)
    output, summed, width = single(call, 4, worker), single(call, 5, worker), tokens.columns
    weight, bias, centred, scales = scratch(1, width), scratch(1, width), scratch(GROUP, width), scratch(1, GROUP)
    read(single(call, 2, worker), weight)
    read(single(call, 3, worker), bias)
    own = share(call, worker, end, tokens.rows)
    for start in range(own.start, own.stop, GROUP):
        rows = range(start, min(start + GROUP, own.stop))
        centre(tokens, update, summed, rows, setting(call), centred, scales)
        for index, row in enumerate(rows):
            for column in range(0, width, LANES):
                normed = load(centred, index, column) * fill(scales[0, index])
                put(output, row, column, normed * load(weight, 0, column) + load(bias, 0, column))


def backward(worker: int, end: int, call: Any) -> None:
    """Operands: the sum, the weight, the output's gradient, the sum's own if any, and the two results.

    The second result is the weight's gradient above the bias's.
    """
    tokens, grad, bypass = single(call, 0, worker), single(call, 2, worker), single(call, 3, worker)
    token_grad, affine_grad = single(call, 4, worker), single(call, 5, worker)
    width, inverse, nothing = tokens.columns, np.float32(1 / tokens.columns), Matrix(0, 0, False, 0, 0, 0, 0)
    weight, affine = scratch(1, width), scratch(2, width)
    normed, normed_grad, scales = scratch(GROUP, width), scratch(GROUP, width), scratch(3, GROUP)
    read(single(call, 1, worker), weight)
    own = share(call, worker, end, tokens.rows)
    for start in range(own.start, own.stop, GROUP):
        rows = range(start, min(start + GROUP, own.stop))
        centre(tokens, nothing, nothing, rows, setting(call), normed, scales)
        for index, row in enumerate(rows):
            shift, stretch = fill(0.0), fill(0.0)
            for column in range(0, width, LANES):
                values, given = load(normed, index, column) * fill(scales[0, index]), get(grad, row, column)
                store(affine, 0, column, load(affine, 0, column) + given * values)
                store(affine, 1, column, load(affine, 1, column) + given)
                given = given * load(weight, 0, column)
                store(normed, index, column, values)
                store(normed_grad, index, column, given)
                shift, stretch = shift + given, stretch + given * values
            scales[1, index], scales[2, index] = total(shift) * inverse, total(stretch) * inverse
        for index, row in enumerate(rows):
            for column in range(0, width, LANES):
                lost = fill(scales[1, index]) + fill(scales[2, index]) * load(normed, index, column)
                passed = (load(normed_grad, index, column) - lost) * fill(scales[0, index])
                put(token_grad, row, column, passed + get(bypass, row, column) if bypass.address else passed)
    write(affine, affine_grad)
