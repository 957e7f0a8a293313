"""SIMD vectors as a Numba type over LLVM's, so that one source serves AVX-512, AVX2 and NEON.

In memory, vectors are the rows of a C-ordered (count, lanes) array.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_jitable, register_model

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
REGISTER_BITS = 512 if "+avx512f" in _FEATURES else 256 if "+avx" in _FEATURES else 128
VECTOR_BYTES = 2 * REGISTER_BITS // 8  # two registers hide the recurrence's latency
# Zen 5 takes minima on its two adders, so beside them a sum is quicker on its multipliers.
SUMS_ON_MULTIPLIERS = (config.CPU_NAME or binding.get_host_cpu_name()) == "znver5"
IS_ARM = binding.get_process_triple().startswith(("aarch64", "arm64"))
_INT32 = ir.IntType(32)


def lane_count(dtype: np.dtype) -> int:
    return VECTOR_BYTES // dtype.itemsize


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype}, {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(Vector(array_type.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row])


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes))


def emit_splat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, scalar, _INT32(0)), empty, [0] * count)


def emit_smaller(builder: Any, a: Any, b: Any) -> Any:
    """Whichever way is one instruction. They differ only if `b` is NaN."""
    if IS_ARM:
        return emit_call(builder, "minnum", a, b)
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def emit_greater(builder: Any, a: Any, b: Any) -> Any:
    return emit_call(builder, "maxnum", a, b) if IS_ARM else builder.select(builder.fcmp_ordered(">", a, b), a, b)


def emit_call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's own functions on float vectors."""
    kind = vectors[0].type
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), name)
    return builder.call(function, vectors)


def emit_sum(builder: Any, a: Any, b: Any, sign: int = 1) -> Any:
    """a + sign * b, in a loop that is full of minima. Both ways give the same bits."""
    if not SUMS_ON_MULTIPLIERS:
        return builder.fadd(a, b) if sign > 0 else builder.fsub(a, b)
    real, bits = a.type.element, ir.IntType(2 * REGISTER_BITS // a.type.count)
    # Hidden from LLVM, which would turn the product back into a sum.
    hidden = builder.asm(ir.FunctionType(bits, [bits]), "", "=r,0", [builder.bitcast(real(sign), bits)], False)
    hidden.attributes.update(("readnone", "nounwind"))
    return emit_call(builder, "fmuladd", b, emit_splat(builder, builder.bitcast(hidden, real), a.type.count), a)


@intrinsic
def difference(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda _, builder, __, args: emit_sum(builder, args[0], args[1], -1)


@intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    """The lanes in a vector of the array's elements, as a constant."""
    count = Vector(array.dtype).count
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a 2-D array, or one element of a 1-D array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if array.ndim == 1:
            return _load_alike(context, builder, signature, args)
        return builder.load(_address(context, builder, array, *args), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def load_alike(_: Any, array: Any, index: Any) -> Any:
    """The element at a flat index, in every lane."""
    return Vector(array.dtype)(array, types.intp), _load_alike


def _load_alike(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return emit_splat(builder, builder.load(builder.gep(data, [args[1]])), signature.return_type.count)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def transpose_in(_: Any, block: Any, row: Any, values: Any, offsets: Any, shift: Any) -> Any:
    """Fill lanes / 2 rows of `block`: lane k gets the run of `values` at flat index offsets[k] + shift."""
    side = Vector(block.dtype).count // 2
    interleaved = [lane // 2 + lane % 2 * side for lane in range(2 * side)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        register = ir.VectorType(context.get_value_type(block.dtype), side).as_pointer()
        target = builder.bitcast(_address(context, builder, block, *args[:2]), register)
        source = builder.gep(context.make_array(values)(context, builder, args[2]).data, [args[4]])
        table = context.make_array(offsets)(context, builder, args[3]).data
        for half in range(2):
            starts = [builder.load(builder.gep(table, [_INT32(half * side + k)])) for k in range(side)]
            square = [builder.load(builder.bitcast(builder.gep(source, [at]), register), align=4) for at in starts]
            for _ in range(side.bit_length() - 1):  # So many perfect shuffles make a transpose.
                square = [
                    _shuffle(builder, square[k], square[k + side // 2], lanes)
                    for k in range(side // 2)
                    for lanes in (interleaved[:side], interleaved[side:])
                ]
            for k, line in enumerate(square):
                builder.store(line, builder.gep(target, [_INT32(2 * k + half)]), align=4)
        return context.get_dummy_value()

    return types.void(block, types.intp, values, offsets, types.intp), emit


@intrinsic
def splat(_: Any, like: Any, scalar: Any) -> Any:
    """`scalar` in every lane, with the element type of the array or vector `like`."""
    vector = Vector(like.dtype)
    return vector(like, like.dtype), lambda _, builder, __, args: emit_splat(builder, args[1], vector.count)


@intrinsic
def padding(_: Any, like: Any) -> Any:
    """The largest finite value. It costs 0 against itself and overflows to +inf against a sample."""
    largest = float(np.finfo(like.dtype.name).max)
    return like.dtype(like), lambda context, *_: context.get_constant(like.dtype, largest)


@intrinsic
def shift_in(_: Any, vector: Any, scalar: Any) -> Any:
    """Move each lane up by one, and put `scalar` in the first."""
    return vector(vector, vector.dtype), lambda _, builder, __, args: emit_shift_in(builder, *args)


def emit_shift_in(builder: Any, vector: Any, scalar: Any) -> Any:
    count = vector.type.count
    return _shuffle(builder, emit_splat(builder, scalar, count), vector, list(range(count - 1, 2 * count - 1)))


@intrinsic
def last_lane(_: Any, vector: Any) -> Any:
    last = _INT32(vector.count - 1)
    return vector.dtype(vector), lambda _, builder, __, args: builder.extract_element(args[0], last)


@intrinsic
def smaller(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda _, builder, __, args: emit_smaller(builder, *args)


@intrinsic
def store_bytes(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Small whole numbers, as a row of an array of bytes whose last axis is the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = ir.VectorType(ir.IntType(8), value.count)
        data = builder.bitcast(context.make_array(array)(context, builder, args[0]).data, packed.as_pointer())
        integers = builder.fptosi(args[2], ir.VectorType(_INT32, value.count))
        builder.store(builder.trunc(integers, packed), builder.gep(data, [args[1]]), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), emit


@intrinsic
def any_within(_: Any, values: Any, limits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(values.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(values, values), emit


def _run_address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(first, context.get_value_type(Vector(array_type.dtype)).as_pointer())


@intrinsic
def load_run(_: Any, array: Any, index: Any) -> Any:
    """Adjacent elements, from a flat index on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_run_address(context, builder, array, *args), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store_run(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _run_address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, half = args[0], vector.count // 2
        while half:
            parts = (_shuffle(builder, total, total, list(range(first, first + half))) for first in (0, half))
            total, half = builder.fadd(*parts), half // 2
        return builder.extract_element(total, _INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, a, a), lambda _, builder, __, args: emit_call(builder, "fmuladd", *args)


@intrinsic
def infinite_outside(_: Any, value: Any, position: Any, lowest: Any, span: Any) -> Any:
    """`value` in the lanes where lowest <= position <= lowest + span, and +inf in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offset = builder.sub(emit_splat(builder, args[1], value.count), args[2])
        infinity = emit_splat(builder, context.get_constant(value.dtype, np.inf), value.count)
        return builder.select(builder.icmp_unsigned("<=", offset, args[3]), args[0], infinity)

    return value(value, lowest.dtype, lowest, span), emit


@intrinsic
def as_integers(_: Any, array: Any) -> Any:
    """A float array's memory as integers of the same width, so that their lanes line up."""
    result = array.copy(dtype=types.Integer.from_bitwidth(array.dtype.bitwidth))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        target = context.make_array(result)(context, builder)
        for field in ("nitems", "itemsize", "shape", "strides"):
            setattr(target, field, getattr(source, field))
        target.data = builder.bitcast(source.data, target.data.type)
        return target._getvalue()

    return result(array), emit


def _define_operator(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    overload(function, strict=False)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Vector) else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@register_jitable(no_cfunc_wrapper=True)
def scratch(count: int, like: np.ndarray) -> np.ndarray:
    """Room for `count` vectors of an array's dtype, aligned to cache lines."""
    return _aligned(np.empty((count + 64 // VECTOR_BYTES + 1, lanes_of(like)), like.dtype))[:count]


@intrinsic
def _aligned(_: Any, array: Any) -> Any:
    """The array, moved on to the next cache line. Its last 64 bytes must not be used."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        moved = context.make_array(array)(context, builder, args[0])
        address = builder.ptrtoint(moved.data, cgutils.intp_t)
        moved.data = cgutils.pointer_add(builder, moved.data, builder.and_(builder.neg(address), address.type(63)))
        context.nrt.incref(builder, array, args[0])
        return moved._getvalue()

    return array(array), emit
