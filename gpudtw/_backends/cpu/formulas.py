"""A measure's formula as vector instructions, and the table of values by lag that it may read.

Such a measure's variant ends in (cell, parameter); see cell.py.
"""

import hashlib
import math
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, overload, register_model, typeof_impl, unbox

from gpudtw._backends.cpu.vectors import emit_call, emit_greater, emit_smaller, emit_splat, emit_sum, scratch
from gpudtw._core.jit import inlined
from gpudtw.measures.formula import Formula, Node, printed

CELL, PARAMETER = 3, 4  # their places in a variant


class CompiledCell:
    """An argument whose Numba type holds a formula, so that each measure gets kernels of its own."""

    def __init__(self, formula: Formula) -> None:
        self.type = _CellType(formula)


class _CellType(types.Dummy):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        super().__init__(f"Cell{hashlib.sha256(repr(formula).encode()).hexdigest()[:24]}")


compiled_cell = cache(CompiledCell)
register_model(_CellType)(models.OpaqueModel)
typeof_impl.register(CompiledCell)(lambda cell, _: cell.type)
unbox(_CellType)(lambda _, __, context: NativeValue(context.context.get_dummy_value()))


def formula_in(variant: Any) -> Formula | None:
    return variant[CELL].formula if variant != types.none and len(variant) > CELL else None


@intrinsic
def evaluate(_: Any, variant: Any, points: Any, r: Any, by_lag: Any, diagonal: Any, up: Any, left: Any) -> Any:
    """The cell in row i + r, then the costs of its three ways in, and the least of those.

    `points` is (x, i, alike, y, j, planes of a point).
    """
    result, formula = types.UniTuple(diagonal, 5), variant[CELL].formula

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parameter = builder.fptrunc(builder.extract_value(args[0], PARAMETER), args[4].type.element)
        inputs = dict(zip(("by_lag", "diagonal", "up", "left"), args[3:], strict=True))
        inputs["parameter"] = emit_splat(builder, parameter, diagonal.count)
        return context.make_tuple(
            builder, result, _Printer(context, builder, formula, points, args[1], args[2], inputs).cell()
        )

    return result(variant, points, types.intp, diagonal, diagonal, diagonal, diagonal), emit


class _Printer:
    def __init__(
        self, context: Any, builder: Any, formula: Formula, kinds: Any, points: Any, r: Any, inputs: Any
    ) -> None:
        self.builder, self.formula, self.inputs, self.vector = builder, formula, inputs, inputs["up"].type
        x, i, self.alike, y, j, planes = cgutils.unpack_tuple(builder, points)
        self.planes = planes if formula.multichannel else planes.type(len(formula.planes))
        self.data = {"x": context.make_array(kinds[0])(context, builder, x).data}
        self.data["y"] = context.make_array(kinds[3])(context, builder, y).data
        self.y_is_shared = kinds[3].ndim == 1
        self.firsts = {"x": builder.mul(builder.add(i, r), self.planes), "y": builder.mul(j, self.planes)}
        self.totals: dict[Node, Any] = {}
        self.ways: list[Any] = []

    def cell(self) -> list[Any]:
        builder, count, zero = self.builder, self.planes.type(len(self.formula.planes)), self.planes.type(0)
        sums = {node: cgutils.alloca_once(builder, self.vector) for node in self.formula.totals}
        if sums:
            for place in sums.values():
                builder.store(self.vector(None), place)
            with cgutils.for_range_slice(builder, zero, self.planes, count) as (channel, _):
                for node, place in sums.items():
                    self.inputs["sum"] = builder.load(place)
                    builder.store(self._value(node[1], channel), place)
            self.totals = {node: builder.load(place) for node, place in sums.items()}
        value = self._value(self.formula.cell, zero)
        return [value, *self.ways]

    def _value(self, node: Node, channel: Any) -> Any:
        def known(leaf: Node) -> Any:
            if leaf[0] in self.data:
                return self._load(leaf[0], self.builder.add(channel, channel.type(self.formula.planes.index(leaf[1]))))
            if leaf[0] == "number":
                return self.vector([leaf[1]] * self.vector.count)
            return self.totals[leaf] if leaf[0] == "total" else self.inputs[leaf[1]]

        return printed(node, known, self._apply)

    def _load(self, side: str, plane: Any) -> Any:
        builder, index = self.builder, self.builder.add(self.firsts[side], plane)

        def shared() -> Any:
            return emit_splat(builder, builder.load(builder.gep(self.data[side], [index])), self.vector.count)

        def by_lane() -> Any:
            return builder.load(
                builder.gep(builder.bitcast(self.data[side], self.vector.as_pointer()), [index]), align=4
            )

        if side == "y":
            return shared() if self.y_is_shared else by_lane()
        place = cgutils.alloca_once(builder, self.vector)
        with builder.if_else(self.alike) as branches:  # Callers pass a constant, so only one branch remains.
            for branch, load in zip(branches, (shared, by_lane), strict=True):
                with branch:
                    builder.store(load(), place)
        return builder.load(place)

    def _apply(self, operation: str, a: Any, *others: Any) -> Any:
        builder = self.builder
        match operation, *others:
            case "add" | "subtract", b:
                return emit_sum(builder, a, b, 1 if operation == "add" else -1)
            case "multiply", b:
                return builder.fmul(a, b)
            case "lesser", b:
                return emit_smaller(builder, a, b)
            case "greater", b:
                return emit_greater(builder, a, b)
            case "if_within", limit, then, otherwise:
                return builder.select(builder.fcmp_ordered("<=", a, limit), then, otherwise)
            case "best", up, left:
                self.ways = [a, up, left, emit_smaller(builder, emit_smaller(builder, a, left), up)]
                return self.ways[-1]
            case ("negate",):
                return builder.fneg(a)
        return emit_call(
            builder, {"magnitude": "fabs", "root": "sqrt", "multiply_add": "fmuladd"}[operation], a, *others
        )


def lag_table(variant: Any, diagonals: int, like: Any) -> Any:
    """A ring with a vector for each of so many adjacent diagonals, or None if the formula reads no `by_lag`."""


@overload(lag_table, strict=False)
def _lag_table(variant: Any, diagonals: Any, like: Any) -> Any:
    if (formula := formula_in(variant)) is None or not formula.has_lags:
        return lambda variant, diagonals, like: None
    return lambda variant, diagonals, like: scratch(1 << math.frexp(float(diagonals + 8))[1], like)


@inlined
def fill_lags(lags: Any, lane: int, x: Any, y: Any, first: int, stop: int, shift: int) -> None:
    """Give a lane the values for diagonals `first` to `stop`. Its own are `shift` higher, counted from the last cell.

    They are the last plane of the longer series.
    """
    if lags is not None:
        longer = x if len(x) >= len(y) else y
        for diagonal in range(first, stop):
            lag = min(abs(diagonal + shift + len(y) - len(x)), len(longer) - 1)
            lags[diagonal & (len(lags) - 1), lane] = longer[lag, longer.shape[1] - 1]
