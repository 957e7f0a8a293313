"""The vector operations that soft-DTW adds, chiefly powers of two."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpudtw._backends.cpu.vectors import Vector, emit_call

DEGREES = {32: 6, 64: 11}  # of the polynomial for 2 ** x, whose error is then below half a rounding


def _constant(kind: Any, value: float) -> Any:
    return ir.Constant(kind, [ir.Constant(kind.element, value)] * kind.count)


def _format(vector: Vector) -> tuple[Any, int, int]:
    """The type of the vector's bits, the bits in a mantissa, and the exponent's bias."""
    limits = np.finfo(vector.dtype.name)
    return ir.VectorType(ir.IntType(limits.bits), vector.count), limits.nmant, limits.maxexp - 1


@intrinsic
def where_above(_: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where value > limit. NaN is above nothing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return value(value, value, value, value), emit


@intrinsic
def sums_of(_: Any, vectors: Any) -> Any:
    """The sum of the lanes of each of a tuple of vectors, whose number is a power of two. They share their shuffles."""
    lanes, result = vectors.dtype.count, types.UniTuple(vectors.dtype.dtype, vectors.count)
    index = ir.IntType(32)
    even, odd = (ir.Constant(ir.VectorType(index, lanes), list(range(first, 2 * lanes, 2))) for first in (0, 1))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = [builder.extract_value(args[0], k) for k in range(vectors.count)]
        for _ in range(lanes.bit_length() - 1):
            twos = zip(parts[::2], parts[1::2] or parts, strict=True)
            parts = [
                builder.fadd(builder.shuffle_vector(*two, even), builder.shuffle_vector(*two, odd)) for two in twos
            ]
        sums = [builder.extract_element(parts[k // lanes], index(k % lanes)) for k in range(vectors.count)]
        return context.make_tuple(builder, result, sums)

    return result(vectors), emit


@intrinsic
def keep_branch(_: Any) -> Any:
    """Stops LLVM from turning the enclosing branch into a select, which would wait for both sides."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.void(), emit


@intrinsic
def nearest_whole(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, args: emit_call(builder, "rint", *args)


@intrinsic
def two_to_fraction(_: Any, value: Any) -> Any:
    """2 ** value, from -0.5 to 0.5. It is exactly 1 at 0."""
    taylor = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 20)])
    economised = taylor.convert([-0.5, 0.5], np.polynomial.Chebyshev).truncate(DEGREES[value.dtype.bitwidth])
    coefficients = [1.0, *economised.convert(kind=np.polynomial.Polynomial).coef.tolist()]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, *lower = (_constant(args[0].type, coefficient) for coefficient in reversed(coefficients))
        for coefficient in lower:
            total = emit_call(builder, "fmuladd", total, args[0], coefficient)
        return total

    return value(value), emit


@intrinsic
def two_to_whole(_: Any, value: Any) -> Any:
    """2 ** value, for whole numbers that give a normal float."""
    bits, digits, bias = _format(value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        in_low_bits = builder.fadd(args[0], _constant(args[0].type, 2.0**digits + bias))
        return builder.bitcast(builder.shl(builder.bitcast(in_low_bits, bits), _constant(bits, digits)), args[0].type)

    return value(value), emit


@intrinsic
def split_exponent(_: Any, value: Any) -> Any:
    """The mantissa, from 1 to 2, and the exponent of a positive number. Both are always finite."""
    bits, digits, bias = _format(value)
    result = types.UniTuple(value, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, raw = args[0].type, builder.bitcast(args[0], bits)
        mantissa = builder.or_(builder.and_(raw, _constant(bits, (1 << digits) - 1)), _constant(bits, bias << digits))
        in_low_bits = builder.or_(builder.lshr(raw, _constant(bits, digits)), _constant(bits, bias + digits << digits))
        exponent = builder.fsub(builder.bitcast(in_low_bits, kind), _constant(kind, 2.0**digits + bias))
        return context.make_tuple(builder, result, [builder.bitcast(mantissa, kind), exponent])

    return result(value), emit
