"""The product of two factors, summed in registers a tile at a time."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from knowstfm.kernels.factors import HAS_PAIRS, PAIRS, cells
from knowstfm.kernels.simd import (
    ARRAY,
    FLOATS,
    INDEX,
    LANES,
    add_product,
    call_llvm,
    cell,
    inlined,
    instruction,
    moved,
    routine,
    spread,
)

TWO_INDICES = types.UniTuple(INDEX, 2)


def add_pair_products(builder: Any, summed: Any, a: Any, b: Any) -> Any:
    pairs = builder.bitcast(b, PAIRS), builder.bitcast(a, PAIRS)
    return call_llvm(builder, "x86.avx512bf16.dpbf16ps.512", FLOATS, summed, *pairs)


def tile(rows: int, vectors: int, add: Callable) -> Callable:
    """That many rows and vectors of the product, from `corner` on. `steps` are the left factor's strides."""

    @instruction(types.void, ARRAY, TWO_INDICES, ARRAY, ARRAY, TWO_INDICES, INDEX, types.boolean)
    def emit(builder: Any, left: Any, steps: Any, right: Any, out: Any, corner: Any, inner: Any, adds: Any) -> None:
        (row, column), (down, along) = cgutils.unpack_tuple(builder, corner), cgutils.unpack_tuple(builder, steps)
        places = [
            (moved(builder, row, i), moved(builder, column, j * LANES)) for i, j in product(range(rows), range(vectors))
        ]
        sums = {place: cgutils.alloca_once_value(builder, FLOATS(None)) for place in places}
        with builder.if_then(adds):
            for place, summed in sums.items():
                builder.store(builder.load(cell(builder, out, *place), align=4), summed)
        with cgutils.for_range(builder, inner) as loop:
            for (i, j), summed in sums.items():
                offset = builder.add(builder.mul(i, down), builder.mul(loop.index, along))
                number = spread(builder, builder.load(builder.gep(left.data, [offset])))
                vector = builder.load(cell(builder, right, loop.index, j), align=4)
                builder.store(add(builder, builder.load(summed), number, vector), summed)
        for place, summed in sums.items():
            builder.store(builder.load(summed), cell(builder, out, *place), align=4)

    return emit


def multiplier(add: Callable) -> Callable:
    wide, narrow = tile(6, 2, add), tile(12, 1, add)  # twelve sums keep both of a core's multipliers busy

    @routine
    def run(left: np.ndarray, steps: tuple, right: np.ndarray, out: np.ndarray, shape: tuple, adds: bool) -> None:
        rows, inner, columns = shape
        for column in range(0, columns, 2 * LANES):
            if columns - column > LANES:
                for row in range(0, rows, 6):
                    wide(left, steps, right, out, (row, column), inner, adds)
            else:
                for row in range(0, rows, 12):
                    narrow(left, steps, right, out, (row, column), inner, adds)

    return run


multiply_numbers, multiply_pairs = multiplier(add_product), multiplier(add_pair_products)


@inlined
def multiply(
    left: np.ndarray, turned: bool, right: np.ndarray, out: np.ndarray, shape: tuple, adds: bool, paired: bool
) -> None:
    """`out` becomes, or gains, `left @ right`, of `shape` (rows, inner, columns).

    If `turned`, `left` is laid out as a right factor, and its transpose is meant.
    """
    steps, shape = (1, left.shape[1]) if turned else (left.shape[1], 1), (shape[0], cells(shape[1], paired), shape[2])
    if HAS_PAIRS and paired:
        multiply_pairs(left, steps, right, out, shape, adds)
    else:
        multiply_numbers(left, steps, right, out, shape, adds)
