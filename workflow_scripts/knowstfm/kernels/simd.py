"""A `Vector` type for Numba: one register of float32 lanes, with +, -, * and /.

Numba vectorises only long, simple loops, and a head is as short as 12 numbers. All of this is portable LLVM.
"""

import inspect
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

MACHINE = _, CPU, FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 16 if "+avx512f" in FEATURES else 8
FLOATS, INTEGERS, SHORTS = (ir.VectorType(lane, LANES) for lane in (ir.FloatType(), ir.IntType(32), ir.IntType(16)))
FUSED = ("contract",)  # a product and a sum may round once

# What kernels call. It allocates nothing, so it need not count references either.
routine: Any = partial(njit, _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined: Any = partial(routine, forceinline=True)


class Vector(types.Type):
    pass


VECTOR, INDEX, ARRAY = Vector("Vector"), types.int64, types.Array(types.float32, 2, "C")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, FLOATS))


def instruction(returns: Any, *takes: Any) -> Callable:
    """Let compiled code call `emit(builder, ...)` with all but the builder. Arrays arrive as their structures."""

    def register(emit: Callable) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: tuple) -> Any:
            given = [
                context.make_array(kind)(context, builder, value) if kind == ARRAY else value
                for kind, value in zip(takes, values, strict=True)
            ]
            return emit(builder, *given)

        def typed(*_: Any) -> tuple:
            return returns(*takes), generate

        typed.__signature__ = inspect.signature(emit)  # type: ignore[attr-defined]
        return intrinsic(typed)

    return register


def call_llvm(builder: Any, name: str, returns: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), values, **flags)


def spread(builder: Any, number: Any) -> Any:
    empty = ir.VectorType(number.type, LANES)(None)
    return builder.shuffle_vector(builder.insert_element(empty, number, cgutils.int32_t(0)), empty, INTEGERS(None))


def first_lanes(builder: Any, count: Any) -> Any:
    limit = spread(builder, builder.trunc(count, cgutils.int32_t))
    return builder.icmp_signed("<", INTEGERS(list(range(LANES))), limit)


def add_product(builder: Any, summed: Any, a: Any, b: Any) -> Any:
    return builder.fadd(summed, builder.fmul(a, b, flags=FUSED), flags=FUSED)


def moved(builder: Any, index: Any, by: int) -> Any:
    return builder.add(index, index.type(by))


def cell(builder: Any, array: Any, row: Any, column: Any) -> Any:
    """A pointer to the vector that starts there."""
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(builder.gep(array.data, [offset]), FLOATS.as_pointer())


def define(operation: Callable, name: str) -> None:
    apply = instruction(VECTOR, VECTOR, VECTOR)(lambda builder, a, b: getattr(builder, name)(a, b, flags=FUSED))
    overload(operation, jit_options={"forceinline": True})(
        lambda a, b: (lambda a, b: apply(a, b)) if a == b == VECTOR else None
    )


define(operator.add, "fadd")
define(operator.sub, "fsub")
define(operator.mul, "fmul")
define(operator.truediv, "fdiv")

fill = instruction(VECTOR, types.float32)(spread)


@instruction(VECTOR, ARRAY, INDEX, INDEX)
def load(builder: Any, array: Any, row: Any, column: Any) -> Any:
    return builder.load(cell(builder, array, row, column), align=4)


@instruction(types.void, ARRAY, INDEX, INDEX, VECTOR)
def store(builder: Any, array: Any, row: Any, column: Any, vector: Any) -> None:
    builder.store(vector, cell(builder, array, row, column), align=4)


@instruction(VECTOR, VECTOR, INDEX)
def first(builder: Any, vector: Any, count: Any) -> Any:
    """With zeros after `count` lanes."""
    return builder.select(first_lanes(builder, count), vector, FLOATS(None))


@instruction(VECTOR, VECTOR, VECTOR)
def at_least(builder: Any, vector: Any, least: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", least, vector), least, vector)  # a NaN stays


@instruction(VECTOR, VECTOR, VECTOR)
def at_most(builder: Any, vector: Any, most: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", most, vector), most, vector)


@instruction(types.float32, VECTOR)
def total(builder: Any, vector: Any) -> Any:
    name = f"vector.reduce.fadd.v{LANES}f32"
    return call_llvm(builder, name, FLOATS.element, FLOATS.element(-0.0), vector, fastmath=("reassoc",))
