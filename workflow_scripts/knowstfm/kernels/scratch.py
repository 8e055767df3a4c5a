"""Small float32 matrices that stay in the nearest cache. They are padded to whole tiles, so no loop has a rest."""

from typing import Any

import numpy as np
from numba import types

from knowstfm.kernels.operands import Matrix, get, put
from knowstfm.kernels.simd import (
    ARRAY,
    INDEX,
    INTEGERS,
    LANES,
    cell,
    inlined,
    instruction,
    load,
    moved,
    routine,
    store,
)

SPARE_ROWS = 16  # no tile is higher


@routine(_nrt=True)
def scratch(rows: int, columns: int) -> np.ndarray:
    """Zeros, at least that many each way, whose rows start on a register's boundary."""
    rows, columns = rows + SPARE_ROWS, -(-columns // LANES) * LANES
    memory = np.zeros(rows * columns + LANES, np.float32)
    start = -np.int64(memory.ctypes.data) // 4 % LANES
    return memory[start : start + rows * columns].reshape(rows, columns)


@inlined
def read(source: Matrix, target: np.ndarray) -> None:
    for column in range(0, source.columns, LANES):
        for row in range(source.rows):
            store(target, row, column, get(source, row, column))


@inlined
def write(source: np.ndarray, target: Matrix) -> None:
    for column in range(0, target.columns, LANES):
        for row in range(target.rows):
            put(target, row, column, load(source, row, column))


@instruction(types.void, ARRAY, ARRAY, INDEX, INDEX)
def transpose_tile(builder: Any, source: Any, target: Any, row: Any, column: Any) -> None:
    """Riffling the upper rows with the lower ones, log2(LANES) times, transposes a square."""
    half = LANES // 2
    riffles = [INTEGERS([start + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for start in (0, half)]
    rows = [builder.load(cell(builder, source, moved(builder, row, step), column), align=4) for step in range(LANES)]
    for _ in range(half.bit_length()):
        rows = [builder.shuffle_vector(rows[i], rows[i + half], riffle) for i in range(half) for riffle in riffles]
    for step, vector in enumerate(rows):
        builder.store(vector, cell(builder, target, moved(builder, column, step), row), align=4)


@routine
def transpose(source: np.ndarray, target: np.ndarray, rows: int, columns: int) -> None:
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            transpose_tile(source, target, row, column)
