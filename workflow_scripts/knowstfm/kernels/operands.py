"""A kernel's view of PyTorch's tensors, which it reads and writes in place, whatever their strides and precision."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils

from knowstfm.kernels.simd import (
    FLOATS,
    INDEX,
    INTEGERS,
    LANES,
    SHORTS,
    VECTOR,
    Vector,
    call_llvm,
    first_lanes,
    inlined,
    instruction,
    routine,
)

AXES = 5  # three that number the matrices, then rows and columns
FIELDS = 3 + 2 * AXES


class Operand(NamedTuple):
    address: int  # 0 stands for None
    per_worker: int  # of a sum: the bytes from one worker's copy to the next
    itemsize: int  # 4 for float32, 2 for bfloat16
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes, and 0 along an axis that broadcasts


class Matrix(NamedTuple):
    address: int
    itemsize: int
    adds: bool
    rows: int
    columns: int
    stride: int
    ahead: int  # bytes to what will be wanted soon


@routine
def operand(call: Any, index: int) -> Operand:
    at = (index + 1) * FIELDS
    shape = call[at + 3], call[at + 4], call[at + 5], call[at + 6], call[at + 7]
    strides = call[at + 8], call[at + 9], call[at + 10], call[at + 11], call[at + 12]
    return Operand(call[at], call[at + 1], call[at + 2], shape, strides)


@inlined
def matrices(tensor: Operand) -> int:
    return tensor.shape[0] * tensor.shape[1] * tensor.shape[2]


@inlined
def place(tensor: Operand, item: int) -> tuple[int, int, int]:
    """Where the `item`-th matrix lies along the first three axes."""
    shape = tensor.shape
    return item // (shape[1] * shape[2]), item // shape[2] % shape[1], item % shape[2]


@inlined
def matrix(tensor: Operand, at: tuple[int, int, int], worker: int) -> Matrix:
    shape, strides = tensor.shape, tensor.strides
    offset = worker * tensor.per_worker + at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2]
    (rows, columns), ahead = shape[3:], strides[1] or 2048  # the next set of heads, or else further down the rows
    return Matrix(tensor.address + offset, tensor.itemsize, tensor.per_worker > 0, rows, columns, strides[3], ahead)


@inlined
def single(call: Any, index: int, worker: int) -> Matrix:
    """An operand of at most two axes."""
    return matrix(operand(call, index), (0, 0, 0), worker)


@inlined
def window(whole: Matrix, row: int, rows: int, column: int, columns: int) -> Matrix:
    address = whole.address + row * whole.stride + column * whole.itemsize
    return Matrix(address, whole.itemsize, whole.adds, rows, columns, whole.stride, whole.ahead)


def masked_load(builder: Any, kind: Any, address: Any, count: Any) -> Any:
    pointer = builder.inttoptr(address, kind.as_pointer())
    name = f"masked.load.v{LANES}{kind.element.intrinsic_name}.p0"
    return call_llvm(builder, name, kind, pointer, cgutils.int32_t(2), first_lanes(builder, count), kind(None))


def masked_store(builder: Any, vector: Any, address: Any, count: Any) -> None:
    pointer = builder.inttoptr(address, vector.type.as_pointer())
    name = f"masked.store.v{LANES}{vector.type.element.intrinsic_name}.p0"
    call_llvm(builder, name, ir.VoidType(), vector, pointer, cgutils.int32_t(2), first_lanes(builder, count))


@instruction(VECTOR, INDEX, INDEX)
def load_float32(builder: Any, address: Any, count: Any) -> Any:
    return masked_load(builder, FLOATS, address, count)


@instruction(VECTOR, INDEX, INDEX)
def load_bfloat16(builder: Any, address: Any, count: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    bits = builder.zext(masked_load(builder, SHORTS, address, count), INTEGERS)
    return builder.bitcast(builder.shl(bits, INTEGERS([16] * LANES)), FLOATS)


@instruction(types.void, INDEX, INDEX, VECTOR)
def store_float32(builder: Any, address: Any, count: Any, vector: Any) -> None:
    masked_store(builder, vector, address, count)


@instruction(types.void, INDEX, INDEX, VECTOR)
def store_bfloat16(builder: Any, address: Any, count: Any, vector: Any) -> None:
    rounded = builder.add(builder.bitcast(vector, INTEGERS), INTEGERS([1 << 15] * LANES))  # to the nearest
    masked_store(builder, builder.trunc(builder.lshr(rounded, INTEGERS([16] * LANES)), SHORTS), address, count)


@instruction(types.void, INDEX)
def prefetch(builder: Any, address: Any) -> None:
    for_reading, second_level, data = map(cgutils.int32_t, (0, 2, 1))
    pointer = builder.inttoptr(address, cgutils.voidptr_t)
    call_llvm(builder, "prefetch.p0", ir.VoidType(), pointer, for_reading, second_level, data)


@inlined
def get(source: Matrix, row: int, column: int) -> Vector:
    """The vector that starts there, with zeros past the end of the row."""
    address, count = source.address + row * source.stride + column * source.itemsize, source.columns - column
    prefetch(address + source.ahead)
    return load_bfloat16(address, count) if source.itemsize == 2 else load_float32(address, count)


@inlined
def put(target: Matrix, row: int, column: int, vector: Any) -> None:
    """Write up to the end of the row."""
    address, count = target.address + row * target.stride + column * target.itemsize, target.columns - column
    prefetch(address + target.ahead)
    if target.itemsize == 2:
        store_bfloat16(address, count, vector)
    else:
        store_float32(address, count, vector + load_float32(address, count) if target.adds else vector)


@inlined
def copy(source: Matrix, target: Matrix) -> None:
    for column in range(0, target.columns, LANES):
        for row in range(target.rows):
            put(target, row, column, get(source, row, column))
