"""Laying out the factors of a matrix product.

A factor is a scratch matrix. If it is `paired`, each float32 cell holds two bfloat16 numbers that are neighbours along
the product's inner axis: two columns of a left factor, or two rows of a right one. So transposing turns one into the
other.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from knowstfm.kernels.operands import Matrix, get
from knowstfm.kernels.scratch import read
from knowstfm.kernels.simd import (
    ARRAY,
    CPU,
    FEATURES,
    FLOATS,
    INDEX,
    LANES,
    VECTOR,
    call_llvm,
    cell,
    fill,
    inlined,
    instruction,
    store,
)

# AMD's cores multiply pairs twice as fast as float32. Intel's have the instruction too, but have not been timed.
HAS_PAIRS = CPU.startswith("znver") and "+avx512bf16" in FEATURES


class BFloat16(ir.Type):
    def _to_string(self) -> str:
        return "bfloat"


PAIRS = ir.VectorType(BFloat16(), 2 * LANES)


@instruction(types.void, ARRAY, INDEX, INDEX, VECTOR)
def store_in_pairs(builder: Any, array: Any, row: Any, column: Any, vector: Any) -> None:
    halves = call_llvm(builder, "x86.avx512bf16.cvtneps2bf16.512", ir.VectorType(BFloat16(), LANES), vector)
    builder.store(halves, builder.bitcast(cell(builder, array, row, column), halves.type.as_pointer()), align=4)


@instruction(VECTOR, VECTOR, VECTOR)
def paired_up(builder: Any, upper: Any, lower: Any) -> Any:
    halves = call_llvm(builder, "x86.avx512bf16.cvtne2ps2bf16.512", PAIRS, lower, upper)
    order = ir.VectorType(ir.IntType(32), 2 * LANES)([index // 2 + index % 2 * LANES for index in range(2 * LANES)])
    return builder.bitcast(builder.shuffle_vector(halves, halves, order), FLOATS)


@inlined
def cells(numbers: int, paired: bool) -> int:
    return (numbers + 1) // 2 if paired else numbers


@inlined
def put_left(factor: np.ndarray, row: int, column: int, vector: Any, paired: bool) -> None:
    if HAS_PAIRS and paired:
        store_in_pairs(factor, row, column // 2, vector)
    else:
        store(factor, row, column, vector)


@inlined
def put_right(factor: np.ndarray, row: int, column: int, upper: Any, lower: Any, paired: bool) -> None:
    """An even row and the next."""
    if HAS_PAIRS and paired:
        store(factor, row // 2, column, paired_up(upper, lower))
    else:
        store(factor, row, column, upper)
        store(factor, row + 1, column, lower)


@inlined
def read_left(source: Matrix, factor: np.ndarray, paired: bool) -> None:
    if paired:  # bfloat16 rows are in pairs already
        source = Matrix(source.address, 4, False, source.rows, source.columns // 2, source.stride, source.ahead)
    read(source, factor)


@inlined
def read_right(source: Matrix, factor: np.ndarray, paired: bool) -> None:
    last = source.rows - 1
    for column in range(0, source.columns, LANES):
        for row in range(0, last, 2):
            put_right(factor, row, column, get(source, row, column), get(source, row + 1, column), paired)
        if source.rows % 2:
            put_right(factor, last, column, get(source, last, column), fill(0.0), paired)
