"""The CPU's sweep of anti-diagonals, and the tracing of its moves.

Point costs come a whole anti-diagonal at a time through a function pointer. So these kernels are cached on
disk, and only a short loop is compiled for each function.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpudtw._backends.cpu.arguments import BatchArrays
from gpudtw._backends.cpu.move_recorders import GOES_LEFT, LEAVES_DIAGONAL
from gpudtw._backends.user_cost import antidiagonals
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_of

within_table, columns_on = inlined(antidiagonals.within_table), inlined(antidiagonals.columns_on)
aside, move_into = inlined(antidiagonals.aside), inlined(antidiagonals.move_into)

MAX_LANES = 32  # pairs of one shape are interleaved, which lengthens the loops over short anti-diagonals
CACHED_BYTES = 1 << 15


@kernel
def sweep_pairs(
    source: Any, x: Any, y: Any, pairs: Any, waves: Any, penalty: Any, states: Any, costs: Any, move_recorder: Any
) -> Any:
    """Returns where in x's and y's values a point cost was bad, or (-1, -1).

    `source` is (address, least): the function at that address gives point costs.
    Those from `least` to 0 count as 0. `x` and `y` are the fields of `BatchArrays`, and `move_recorder` has those of a
    `MoveRecorder`, with empty arrays for None.
    """
    x, y = BatchArrays(*x), BatchArrays(*y)
    (address, least), (moves, first_recorded, table), (first_wave, end_wave) = source, move_recorder, waves
    first, channels = 0, x.values.shape[1]
    while first < len(pairs):
        shape = n, m, radius = _shape(x, y, pairs[first])
        lowest, highest = within_table(band_of(n, m, radius), n, m)
        breadth, size = min(n, m, (highest - lowest) // 2 + 1), 2 * ((highest - lowest + 1) // 2 + 2)
        most = min(MAX_LANES, CACHED_BYTES // (breadth * (2 * channels + 3) * costs.itemsize), len(pairs) - first)
        lanes = 1
        while lanes < most and not moves.size and _shape(x, y, pairs[first + lanes]) == shape:
            lanes += 1
        lanes &= -8 if lanes > 8 else -1  # Rounding down fills whole vectors.

        rows, columns = np.empty(n * lanes * channels, costs.dtype), np.empty(m * lanes * channels, costs.dtype)
        cells, points = np.empty(size * lanes, costs.dtype), np.empty(breadth * lanes, costs.dtype)
        for k in range(len(cells)):
            cells[k] = np.inf
        for lane in range(lanes):
            _interleave(x.values, x.starts[pairs[first + lane, 0]] + n - 1, -1, n, rows[lane * channels :], lanes)
            _interleave(y.values, y.starts[pairs[first + lane, 1]], 1, m, columns[lane * channels :], lanes)
            cells[_place(0, lowest, size) * lanes + lane] = 0
            for k in range(size if first_wave else 0):
                cells[k * lanes + lane] = states[first + lane, k]

        for antidiagonal in range(first_wave, min(end_wave, n + m - 1)):
            begin, end = columns_on(antidiagonal, n, m, lowest, highest)
            count, row = (end - begin) * lanes, antidiagonal - begin
            facing = rows[(n - 1 - row) * lanes * channels :], columns[begin * lanes * channels :]
            call_function(address, facing[0].ctypes.data, facing[1].ctypes.data, count, points.ctypes.data)
            own = cells[_place(begin - row, lowest, size) * lanes :]
            beside = cells[_place(begin - row - 1, lowest, size) * lanes :]
            if moves.size:
                _record(own, beside, count, penalty, moves[first, antidiagonal - first_recorded])
            if not _update(own, beside, points, count, lanes, penalty, least):
                k = 0
                while points[k] >= least:
                    k += 1
                pair = pairs[first + k % lanes]
                return x.starts[pair[0]] + row - k // lanes, y.starts[pair[1]] + begin + k // lanes
            for k in range(count if table.size else 0):
                table[row - k, begin + k] = own[k]

        for lane in range(lanes):
            if end_wave < n + m - 1:
                for k in range(size):
                    states[first + lane, k] = cells[k * lanes + lane]
            elif first_wave < n + m - 1:
                costs[first + lane] = cells[_place(m - n, lowest, size) * lanes + lane]
        first += lanes
    return -1, -1


@inlined
def _shape(x: Any, y: Any, pair: Any) -> Any:
    return x.lengths[pair[0]], y.lengths[pair[1]], max(x.radii[pair[0]], y.radii[pair[1]])


@inlined
def _place(diagonal: int, lowest: int, size: int) -> int:
    """Odd and even diagonals are kept apart, so that an anti-diagonal's cells are adjacent."""
    slot = diagonal - lowest + 1
    return (slot >> 1) + (slot & 1) * (size >> 1)


@inlined
def _interleave(values: Any, start: int, direction: int, length: int, target: Any, lanes: int) -> None:
    channels = values.shape[1]
    for channel in range(channels):
        for step in range(length):
            target[np.uintp(step * lanes * channels + channel)] = values[np.uintp(start + direction * step), channel]


@inlined
def _update(own: Any, lefts: Any, points: Any, count: int, lanes: int, penalty: Any, least: Any) -> bool:
    """Returns whether all point costs were good."""
    ups, zero, good = lefts[lanes:], least - least, True
    for k in range(np.uintp(max(count, 0))):
        point, other = points[k], aside(ups[k], lefts[k], penalty)
        good &= point >= least
        own[k] = (point if point > zero else zero) + (other if other < own[k] else own[k])
    return good


@inlined
def _record(own: Any, lefts: Any, count: int, penalty: Any, moves: Any) -> None:
    ups = lefts[1:]
    for k in range(np.uintp(max(count, 0))):
        moves[k] = move_into(own[k], ups[k], lefts[k], aside(ups[k], lefts[k], penalty))


@intrinsic
def call_function(_: Any, address: Any, x: Any, y: Any, count: Any, costs: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in args[1:]])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])
        return context.get_dummy_value()

    return types.void(*[types.intp] * 5), emit


@kernel
def trace_waves(
    x_lengths: Any,
    x_radii: Any,
    y_lengths: Any,
    y_radii: Any,
    pairs: Any,
    costs: Any,
    moves: Any,
    side: int,
    first_wave: int,
    cursors: Any,
    crossings: Any,
) -> None:
    """Follow each path from its cursor, or from its end, until it leaves the waves that `moves` holds."""
    for number in range(len(pairs)):
        if not costs[number] < np.inf:
            continue
        row, column = pairs[number, 0], pairs[number, 1]
        n, m, i, j = x_lengths[row], y_lengths[column], cursors[number, 0], cursors[number, 1]
        lowest, highest = within_table(band_of(n, m, max(x_radii[row], y_radii[column])), n, m)
        if i < 0:
            i, j, crossings[number, 0], crossings[number, n] = n - 1, m - 1, -1, 2 * m - 1
        while i > 0 and (first_wave == 0 or i // side + j // side >= first_wave):
            move = moves[number, i + j - first_wave * side, j - columns_on(i + j, n, m, lowest, highest)[0]]
            before = j - (move != LEAVES_DIAGONAL)
            crossings[number, i] = j + before
            i, j = i - (move != GOES_LEFT), before
        cursors[number, 0], cursors[number, 1] = i, j
