"""What the recurrence leaves behind for warping paths: each cell's move, or its cost.

The `row` of `four_rows` may end in (move_recorder, i, begin): the first of the four rows, and their first column.
The recorder is an array whose type decides what is kept. A kernel without one compiles as if this did not exist.

- uint8 (passes, columns, lanes): two bits a cell, the first row's lowest. A cell's high bit says
  that the diagonal is not the best, and its low bit that left beats up.
- float (rows, columns): the last lane's costs. Rows of padding, which precede the table, land on its first.
"""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from gpudtw._backends.cpu.cell import emit_cheapest
from gpudtw._backends.cpu.vectors import REGISTER_BITS, emit_splat

LEAVES_DIAGONAL, GOES_LEFT = 2, 3


@intrinsic
def record_column(_: Any, row: Any, j: Any, before: Any, after: Any, variant: Any, ways: Any) -> Any:
    """`before` and `after` are columns j - 1 and j: the cell above the four rows, then those in them.

    Where the moves cost more than the neighbours show, `ways` has (diagonal, up, left, the least) for each row.
    """
    kind = row[3] if len(row) > 3 else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(kind, types.Array):
            move_recorder, i, begin = cgutils.unpack_tuple(builder, args[0])[3:]
            array = context.make_array(kind)(context, builder, move_recorder)
            columns = [cgutils.unpack_tuple(builder, column) for column in args[2:4]]
            if kind.ndim == 3:
                if ways == types.none:
                    choices = _choices(partial(emit_cheapest, builder, variant, args[4]), *columns)
                else:
                    choices = [cgutils.unpack_tuple(builder, one) for one in cgutils.unpack_tuple(builder, args[5])]
                _store_moves(builder, array, i, builder.sub(args[1], begin), choices)
            else:
                _store_costs(builder, array, i, args[1], columns[1])
        return context.get_dummy_value()

    return types.void(row, types.intp, before, after, variant, ways), emit


@intrinsic
def follow_moves(_: Any, moves: Any, place: Any, shift: Any, j: Any, samples: Any, walk: Any) -> Any:
    """One cell of a traceback, whose moves are bits of the vector at `place`, for the lanes that are at column j.

    `walk` is each lane's column, its column in the row above, and the sum and number of this row's samples.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        here, above, total, count = cgutils.unpack_tuple(builder, args[5])
        lanes, one = here.type.count, here.type([1] * here.type.count)
        packed = ir.VectorType(ir.IntType(8), lanes)
        data = builder.bitcast(context.make_array(moves)(context, builder, args[0]).data, packed.as_pointer())
        bits, mask = builder.load(builder.gep(data, [args[1]]), align=1), builder.shl(args[2].type(1), args[2])
        low, high = (emit_splat(builder, bit, lanes) for bit in (mask, builder.add(mask, mask)))
        left, aside = (builder.icmp_unsigned("!=", builder.and_(bits, bit), packed(None)) for bit in (low, high))
        column = emit_splat(builder, args[3], lanes)
        arrived, earlier = builder.fcmp_ordered("==", here, column), builder.fsub(column, one)
        after = (
            builder.select(builder.and_(left, aside), earlier, column),
            builder.select(aside, column, earlier),
            builder.fadd(total, args[4]),
            builder.fadd(count, one),
        )
        chosen = [builder.select(arrived, *both) for both in zip(after, (here, above, total, count), strict=True)]
        return context.make_tuple(builder, walk, chosen)

    return walk(moves, types.intp, types.uint8, samples.dtype, samples, walk), emit


def _choices(cheapest: Any, before: list[Any], after: list[Any]) -> list[Any]:
    """The least is taken in the cell's own order, so that the compiler shares it."""
    return [
        (diagonal, up, left, cheapest(diagonal, left, up) if r else cheapest(diagonal, up, left))
        for r, (diagonal, up, left) in enumerate(zip(before, after, before[1:], strict=False))
    ]


def _store_moves(builder: Any, array: Any, i: Any, j: Any, choices: list[Any]) -> None:
    lanes = choices[0][0].type.count
    packed = ir.VectorType(ir.IntType(8), lanes)
    # Mask registers can drive bytes. Without them, narrowing each comparison would cost more than it.
    wide = packed if REGISTER_BITS == 512 else ir.VectorType(ir.IntType(2 * REGISTER_BITS // lanes), lanes)
    # Zero, from the sign of i. Knowing that, LLVM would turn the sums into ORs, which no mask can drive by bytes.
    sign = builder.trunc(builder.ashr(i, i.type(63)), wide.element)
    moves = emit_splat(builder, sign, lanes)
    for r, (diagonal, up, left, best) in enumerate(choices):
        for bit, (a, b) in enumerate([(left, up), (best, diagonal)], 2 * r):
            flagged = builder.add(moves, ir.Constant(wide, [1 << bit] * lanes))
            moves = builder.select(builder.fcmp_ordered("<", a, b), flagged, moves)
    index = builder.add(builder.mul(builder.ashr(i, i.type(2)), builder.extract_value(array.shape, 1)), j)
    target = builder.gep(builder.bitcast(array.data, packed.as_pointer()), [index])
    builder.store(moves if wide is packed else builder.trunc(moves, packed), target, align=1)


def _store_costs(builder: Any, array: Any, i: Any, j: Any, after: list[Any]) -> None:
    rows, columns = cgutils.unpack_tuple(builder, array.shape)
    first = builder.sub(i, builder.and_(builder.neg(rows), i.type(3)))
    for r, cells in enumerate(after[1:]):
        row = builder.add(first, i.type(r))
        row = builder.select(builder.icmp_signed("<", row, i.type(0)), i.type(0), row)
        index = builder.add(builder.mul(row, columns), j)
        builder.store(builder.extract_element(cells, i.type(cells.type.count - 1)), builder.gep(array.data, [index]))
