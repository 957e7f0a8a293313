"""A pattern's moves as vector instructions, so that its tables stay in registers.

The `front` of a strip has two vectors for each table: its latest cells, and the cells that were to the left of those.
"""

import hashlib
from functools import cache
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from gpudtw._backends.cpu.vectors import Vector, emit_call, emit_shift_in, emit_smaller, emit_splat
from gpudtw._backends.stepped.rule import NOWHERE, STARTS_HERE
from gpudtw.measures.steps import Direction


class CompiledMoves:
    """An argument whose Numba type holds the moves of a `Rule`, each with whether it pays for its cell.

    If it `tracks_origins`, as many tables again carry each path's first column.
    """

    def __init__(self, moves: tuple[tuple[int, ...], ...], tables: int, tracks_origins: bool) -> None:
        self.type = _MovesType(moves, tables, tracks_origins)


class _MovesType(types.Dummy):
    def __init__(self, moves: tuple[tuple[int, ...], ...], tables: int, tracks_origins: bool) -> None:
        self.moves, self.tables, self.tracks_origins, self.width = (
            moves,
            tables,
            tracks_origins,
            tables * (1 + tracks_origins),
        )
        super().__init__(f"Moves{hashlib.sha256(repr((moves, tracks_origins)).encode()).hexdigest()[:24]}")


compiled_moves = cache(CompiledMoves)
register_model(_MovesType)(models.OpaqueModel)
typeof_impl.register(CompiledMoves)(lambda moves, _: moves.type)
unbox(_MovesType)(lambda _, __, context: NativeValue(context.context.get_dummy_value()))


def _places(context: Any, builder: Any, kind: Any, array: Any, row: Any, width: int) -> list[Any]:
    """The addresses in one row of a 2-D array."""
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [builder.mul(row, row.type(width))])
    return [builder.gep(first, [row.type(place)]) for place in range(width)]


@intrinsic
def first_front(_: Any, pattern: Any, ring: Any, row: Any) -> Any:
    """No path has entered the strip yet. `row` is the ring's above its first."""
    result = types.UniTuple(vector := Vector(ring.dtype), 2 * pattern.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        nowhere = emit_splat(builder, context.get_constant(ring.dtype, float("inf")), vector.count)
        places = _places(context, builder, ring, args[1], args[2], pattern.width)
        lefts = [emit_shift_in(builder, nowhere, builder.load(place)) for place in places]
        return context.make_tuple(builder, result, [nowhere] * pattern.width + lefts)

    return result(pattern, ring, types.intp), emit


@intrinsic
def advance(
    _: Any, pattern: Any, front: Any, cost: Any, start: Any, origin: Any, terms: Any, ring: Any, row: Any
) -> Any:
    """One cell in each lane of each table. Returns the new front, and the way into the cell or else its path's origin.

    `start` is the cost of a path that starts there, and `row` is the first lane's in the ring.
    """
    result, tables, width = types.Tuple([front, cost]), pattern.tables, pattern.width

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells, (point, best, origin), zero = cgutils.unpack_tuple(builder, args[1]), args[2:5], args[7].type(0)
        places = _places(context, builder, ring, args[6], args[7], width)
        lefts = [emit_shift_in(builder, own, builder.load(place)) for own, place in zip(cells, places, strict=False)]
        neighbours = {Direction.DIAGONAL: cells[width:], Direction.UP: cells, Direction.LEFT: lefts}
        numbers = _places(context, builder, terms, args[5], zero, 2 * len(pattern.moves))
        new, tag = [None] * width, origin if pattern.tracks_origins else best.type([STARTS_HERE] * cost.count)
        for number, (source, direction, target, way, pays) in enumerate(pattern.moves):
            value = neighbours[direction][source]
            own = neighbours[direction][source + tables] if pattern.tracks_origins else best.type([way] * cost.count)
            if pays:
                weight, penalty = (
                    emit_splat(builder, builder.load(numbers[2 * number + k]), cost.count) for k in (0, 1)
                )
                value = builder.fadd(value, emit_call(builder, "fmuladd", weight, point, penalty))
            if target != NOWHERE:
                new[target::tables] = [value, own][: width // tables]
            if way != NOWHERE:
                tag = builder.select(builder.fcmp_ordered("<", value, best), own, tag)
                best = emit_smaller(builder, value, best)
        new[::tables] = [best, tag][: width // tables]
        last_lane = zero.type(cost.count - 1)
        for own, place in zip(
            new, _places(context, builder, ring, args[6], builder.sub(args[7], last_lane), width), strict=True
        ):
            builder.store(builder.extract_element(own, last_lane), place)
        return context.make_tuple(builder, result, [context.make_tuple(builder, front, new + lefts), tag])

    return result(pattern, front, cost, cost, cost, terms, ring, types.intp), emit
