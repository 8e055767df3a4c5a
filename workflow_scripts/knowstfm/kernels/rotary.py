"""Rotary positions: each token turns the pairs of coordinates i and i + D / 2 of a head."""

from typing import Any

from knowstfm.kernels.launch import setting, share
from knowstfm.kernels.operands import get, matrices, matrix, operand, place, put, single, window
from knowstfm.kernels.simd import LANES, fill


def turn(worker: int, end: int, call: Any) -> None:
    """The setting is the direction: 1, or -1 for the gradient."""
    heads, output, direction = operand(call, 0), operand(call, 3), fill(setting(call))
    cosines, sines = single(call, 1, worker), single(call, 2, worker)
    tokens, half = output.shape[3], output.shape[4] // 2
    for item in share(call, worker, end, matrices(output)):
        at = place(output, item)
        source, target = matrix(heads, at, worker), matrix(output, at, worker)
        xs, ys = window(source, 0, tokens, 0, half), window(source, 0, tokens, half, half)
        new_xs, new_ys = window(target, 0, tokens, 0, half), window(target, 0, tokens, half, half)
        for column in range(0, half, LANES):
            for token in range(tokens):
                x, y = get(xs, token, column), get(ys, token, column)
                cosine, sine = get(cosines, token, column), get(sines, token, column) * direction
                put(new_xs, token, column, x * cosine - y * sine)
                put(new_ys, token, column, x * sine + y * cosine)
