"""The gradients of attention. The weights are worked out again, which is faster than fetching them from memory."""

from typing import Any, NamedTuple

import numpy as np

from knowstfm.kernels.attention import STRIP, Work, highest, match, mix, prepare, score, strip, weight
from knowstfm.kernels.factors import put_left, put_right, read_left, read_right
from knowstfm.kernels.launch import share
from knowstfm.kernels.operands import Matrix, copy, matrices, matrix, operand, place, window
from knowstfm.kernels.product import multiply
from knowstfm.kernels.scratch import scratch, write
from knowstfm.kernels.simd import LANES, fill, inlined, load, routine


class Back(NamedTuple):
    """What the backward pass keeps besides its `Work`."""

    keys: np.ndarray  # as a right factor
    key_grads: np.ndarray
    value_grads: np.ndarray
    weight_grads: np.ndarray  # (keys, strip), as are the rest
    weights: np.ndarray  # a left factor
    logit_grads: np.ndarray  # a left factor
    right_logit_grads: np.ndarray


def backward(worker: int, end: int, call: Any) -> None:
    """Operands: the queries, keys, values and bias, the output's gradient, and the gradients of those four."""
    work = prepare(call)
    work.scales[0] = 1
    count, depth = work.key_count, work.depth
    by_depth, grads = (scratch(count, depth), scratch(count, depth), scratch(count, depth)), scratch(count, STRIP)
    if work.paired:
        factors = scratch(count, LANES), scratch(count, LANES), scratch(count, STRIP)
    else:  # float32 factors need no layout of their own
        factors = work.logits, grads, grads
    run_backward(worker, end, call, work, Back(*by_depth, grads, *factors))


@routine
def run_backward(worker: int, end: int, call: Any, work: Work, back: Back) -> None:
    query, key, value, bias = operand(call, 0), operand(call, 1), operand(call, 2), operand(call, 3)
    grad, query_grad, key_grad, value_grad = operand(call, 4), operand(call, 5), operand(call, 6), operand(call, 7)
    bias_grad, count, paired = operand(call, 8), work.key_count, work.paired
    address, stride = np.int64(back.logit_grads.ctypes.data), back.logit_grads.strides[0]
    logit_grads = Matrix(int(address), 2 if paired else 4, False, count, STRIP, stride, 0)
    for item in share(call, worker, end, matrices(grad)):
        at = place(grad, item)
        read_left(matrix(key, at, worker), work.keys, paired)
        read_right(matrix(key, at, worker), back.keys, paired)
        read_left(matrix(value, at, worker), work.values, paired)
        for start in range(0, grad.shape[3], STRIP):
            queries, given = strip(matrix(query, at, worker), start), strip(matrix(grad, at, worker), start)
            score(work, queries, matrix(bias, at, worker), start)
            match(work, work.values, given, back.weight_grads, False)
            through_softmax(work, back, given.rows)
            if query_grad.address:
                mix(work, back.keys, back.right_logit_grads, strip(matrix(query_grad, at, worker), start))
            if key_grad.address:
                gather(work, back.logit_grads, queries, back.key_grads, start > 0)
            if value_grad.address:
                gather(work, back.weights, given, back.value_grads, start > 0)
            if bias_grad.address:
                copy(logit_grads, window(matrix(bias_grad, at, worker), 0, count, start, given.rows))
        if key_grad.address:
            write(back.key_grads, matrix(key_grad, at, worker))
        if value_grad.address:
            write(back.value_grads, matrix(value_grad, at, worker))


@inlined
def through_softmax(work: Work, back: Back, count: int) -> None:
    """From the logits and the weights' gradients to the factors in `back`."""
    weights, grads, paired, scale = work.logits, back.weight_grads, work.paired, fill(work.scale)
    for lane in range(0, count, LANES):
        top, summed, mean = highest(work, lane), fill(0.0), fill(0.0)
        for key in range(0, work.key_count, 2):
            upper, lower = weight(work, key, lane, top), weight(work, key + 1, lane, top)
            put_right(weights, key, lane, upper, lower, False)
            summed = summed + (upper + lower)
            mean = mean + (upper * load(grads, key, lane) + lower * load(grads, key + 1, lane))
        norm = fill(1.0) / summed
        mean = mean * norm * scale
        for key in range(0, work.key_count, 2):
            upper, lower = load(weights, key, lane) * norm, load(weights, key + 1, lane) * norm
            put_left(back.weights, key, lane, upper, paired)
            put_left(back.weights, key + 1, lane, lower, paired)
            upper = upper * (load(grads, key, lane) * scale - mean)
            lower = lower * (load(grads, key + 1, lane) * scale - mean)
            put_left(back.logit_grads, key, lane, upper, paired)
            put_left(back.logit_grads, key + 1, lane, lower, paired)
            put_right(back.right_logit_grads, key, lane, upper, lower, paired)


@inlined
def gather(work: Work, weights: np.ndarray, tokens: Matrix, sums: np.ndarray, adds: bool) -> None:
    """`weights @ tokens`: this strip's part of the keys' or the values' gradient."""
    read_right(tokens, work.tokens, work.paired)
    multiply(weights, False, work.tokens, sums, (work.key_count, tokens.rows, work.depth), adds, work.paired)
