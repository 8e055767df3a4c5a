"""softmax(scale (Q K' + bias)) V, a strip of queries at a time, so that the weights never leave the cache.

Queries run along the lanes: logits and the bias are (keys, queries), and softmax needs no sum across a register.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from knowstfm.kernels.curves import exp2
from knowstfm.kernels.factors import HAS_PAIRS, cells, put_right, read_left, read_right
from knowstfm.kernels.launch import setting, share
from knowstfm.kernels.operands import Matrix, matrices, matrix, operand, place, window
from knowstfm.kernels.product import multiply
from knowstfm.kernels.scratch import read, scratch, transpose, write
from knowstfm.kernels.simd import LANES, at_least, fill, inlined, load, routine, store

STRIP = 2 * LANES
LOG2_E = math.log2(math.e)


class Work(NamedTuple):
    """What both passes keep for one head."""

    key_count: int
    depth: int
    scale: float
    rough: bool  # the results will be rounded to bfloat16
    paired: bool
    keys: np.ndarray  # as a left factor
    values: np.ndarray
    logits: np.ndarray  # (keys, strip), not yet scaled
    tokens: np.ndarray  # (strip, depth), on their way in or out
    across: np.ndarray  # (depth, strip), the same
    scales: np.ndarray  # (1, strip), on the rows that go out


@routine(_nrt=True)
def prepare(call: Any) -> Work:
    value = operand(call, 2)
    count, depth, rough = value.shape[3], value.shape[4], value.itemsize == 2
    by_key = scratch(count, depth), scratch(count, depth), scratch(count, STRIP)
    by_query = scratch(STRIP, depth), scratch(depth, STRIP), scratch(1, STRIP)
    return Work(count, depth, setting(call), rough, rough and HAS_PAIRS and depth % 2 == 0, *by_key, *by_query)


@inlined
def strip(whole: Matrix, start: int) -> Matrix:
    return window(whole, start, min(STRIP, whole.rows - start), 0, whole.columns)


@inlined
def match(work: Work, left: np.ndarray, tokens: Matrix, out: np.ndarray, adds: bool) -> None:
    """`left @ tokens.T`, for the keys or the values."""
    read_left(tokens, work.tokens, work.paired)
    for row in range(tokens.rows, -(-tokens.rows // LANES) * LANES):  # what the last strip left here may be a NaN
        for column in range(0, work.depth, LANES):
            store(work.tokens, row, column, fill(0.0))
    transpose(work.tokens, work.across, tokens.rows, cells(work.depth, work.paired))
    multiply(left, False, work.across, out, (work.key_count, work.depth, tokens.rows), adds, work.paired)


@inlined
def score(work: Work, queries: Matrix, bias: Matrix, start: int) -> None:
    if bias.address:
        read(window(bias, 0, work.key_count, start, queries.rows), work.logits)
    match(work, work.keys, queries, work.logits, bias.address != 0)
    for lane in range(0, queries.rows, LANES):  # keys go in twos, and an odd one's partner gets no weight
        store(work.logits, work.key_count, lane, fill(-math.inf))


@inlined
def highest(work: Work, lane: int) -> Any:
    upper = lower = fill(-math.inf)
    for key in range(0, work.key_count, 2):
        upper, lower = at_least(load(work.logits, key, lane), upper), at_least(load(work.logits, key + 1, lane), lower)
    return at_least(upper, lower) * fill(work.scale * LOG2_E)


@inlined
def weight(work: Work, key: int, lane: int, top: Any) -> Any:
    return exp2(load(work.logits, key, lane) * fill(work.scale * LOG2_E) - top, work.rough)


@inlined
def mix(work: Work, parts: np.ndarray, weights: np.ndarray, target: Matrix) -> None:
    """Each row of `target` is a sum of the keys' or values' rows, times its factor. Both come as right factors."""
    multiply(parts, True, weights, work.across, (work.depth, work.key_count, target.rows), False, work.paired)
    for lane in range(0, target.rows, LANES):
        for row in range(work.depth):
            store(work.across, row, lane, load(work.across, row, lane) * load(work.scales, 0, lane))
    transpose(work.across, work.tokens, work.depth, target.rows)
    write(work.tokens, target)


@inlined
def softmax(work: Work, count: int) -> None:
    """Turn the logits into a right factor that is their softmax but for `work.scales`."""
    for lane in range(0, count, LANES):
        top, summed = highest(work, lane), fill(0.0)
        for key in range(0, work.key_count, 2):
            upper, lower = weight(work, key, lane, top), weight(work, key + 1, lane, top)
            put_right(work.logits, key, lane, upper, lower, work.paired)
            summed = summed + (upper + lower)
        store(work.scales, 0, lane, fill(1.0) / summed)


def forward(worker: int, end: int, call: Any) -> None:
    """Operands: the queries, keys, values, bias and output. The setting is the scale."""
    run_forward(worker, end, call, prepare(call))


@routine
def run_forward(worker: int, end: int, call: Any, work: Work) -> None:
    query, key, value = operand(call, 0), operand(call, 1), operand(call, 2)
    bias, output = operand(call, 3), operand(call, 4)
    for item in share(call, worker, end, matrices(output)):
        at = place(output, item)
        read_left(matrix(key, at, worker), work.keys, work.paired)
        read_right(matrix(value, at, worker), work.values, work.paired)
        for start in range(0, output.shape[3], STRIP):
            queries = strip(matrix(query, at, worker), start)
            score(work, queries, matrix(bias, at, worker), start)
            softmax(work, queries.rows)
            mix(work, work.values, work.logits, strip(matrix(output, at, worker), start))
