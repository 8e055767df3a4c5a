"""The exponential and GELU on vectors, as polynomials that are fitted on import."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from knowstfm.kernels.simd import (
    FLOATS,
    INTEGERS,
    LANES,
    VECTOR,
    add_product,
    at_least,
    at_most,
    fill,
    inlined,
    instruction,
)

LEAST_POWER = -60  # no float32 sum notices 2^-60, while products of anything much smaller would be denormal, and slow
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest whole number in the lowest bits
REACH = 4.0  # beyond it, GELU is 0 or its input, as far as bfloat16 can tell


def polynomial(curve: Callable[[float], float], degree: int, low: float, high: float) -> Callable:
    """Equal to the curve at both ends, and about as near as that degree allows between them."""
    nodes = low + (high - low) * (np.polynomial.chebyshev.chebpts2(degree + 1) + 1) / 2
    factors = Chebyshev.fit(nodes, [curve(node) for node in nodes], degree).convert(kind=Polynomial).coef

    @instruction(VECTOR, VECTOR)
    def evaluate(builder: Any, x: Any) -> Any:
        value, *lower = (FLOATS([float(factor)] * LANES) for factor in factors[::-1])
        for factor in lower:
            value = add_product(builder, factor, value, x)
        return value

    return evaluate


# Their errors are near float32's rounding, and below bfloat16's.
fine_power, rough_power = (polynomial(math.exp2, degree, -0.5, 0.5) for degree in (5, 3))


@instruction(VECTOR, VECTOR, VECTOR)
def add_to_exponent(builder: Any, value: Any, rounded: Any) -> Any:
    exponent = builder.shl(builder.bitcast(rounded, INTEGERS), INTEGERS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(value, INTEGERS), exponent), FLOATS)


@inlined
def exp2(power: Any, rough: bool) -> Any:
    power = at_least(power, fill(LEAST_POWER))
    rounded = power + fill(ROUNDER)
    rest = power - (rounded - fill(ROUNDER))
    return add_to_exponent(rough_power(rest) if rough else fine_power(rest), rounded)


def step(curve: Callable[[float], float], degree: int) -> Callable:
    """A curve from 0 to 1 that is odd about (0, 1/2), as 1/2 + x p(x^2)."""

    def quotient(square: float) -> float:
        x = math.sqrt(square)
        return (curve(x) - 0.5) / x if x < REACH else 0.5 / REACH

    of_square = polynomial(quotient, degree, 1e-9, REACH**2)

    @inlined
    def evaluate(x: Any) -> Any:
        x = at_most(at_least(x, fill(-REACH)), fill(REACH))
        return x * of_square(x * x) + fill(0.5)

    return evaluate


def normal_share(x: float) -> float:
    return (1 + math.erf(x / math.sqrt(2))) / 2


gelu_gate = step(normal_share, 7)
gelu_slope = step(lambda x: normal_share(x) + x * math.exp(-x * x / 2) / math.sqrt(2 * math.pi), 8)
