"""The CPU's sweep of anti-diagonals, and the tracing of its moves.

Point costs come a whole anti-diagonal at a time through a function pointer. So these kernels are cached on
disk, and only a short loop is compiled for each function.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpudtw.backends.cpu.logs import GOES_LEFT, LEAVES_DIAGONAL
from gpudtw.backends.functions import geometry
from gpudtw.jit import inlined, kernel

band_of, columns_on = inlined(geometry.band_of), inlined(geometry.columns_on)
aside, move_into = inlined(geometry.aside), inlined(geometry.move_into)

MOST_LANES = 32  # pairs of one shape are interleaved, which lengthens the loops over short anti-diagonals
CACHED_BYTES = 1 << 15


@kernel
def sweep_pairs(
    source: Any, x: Any, y: Any, pairs: Any, waves: Any, penalty: Any, states: Any, costs: Any, log: Any
) -> Any:
    """Returns where in x's and y's values a point cost was bad, or (-1, -1).

    `source` is (address, matrix, least): a function from compiling.py, or else a matrix, gives point costs.
    Those from `least` to 0 count as 0.
    `x` and `y` are (values, starts, lengths, radii), and `log` is a `Log` with empty arrays for None.
    """
    first, channels = 0, x[0].shape[1]
    while first < len(pairs):
        shape = n, m, radius = _shape(x, y, pairs[first])
        lowest, highest = band_of(n, m, radius)
        breadth, size = min(n, m, (highest - lowest) // 2 + 1), 2 * ((highest - lowest + 1) // 2 + 2)
        most = min(MOST_LANES, CACHED_BYTES // (breadth * (2 * channels + 3) * costs.itemsize), len(pairs) - first)
        lanes = 1
        while lanes < most and not log[0].size and _shape(x, y, pairs[first + lanes]) == shape:
            lanes += 1
        lanes &= -8 if lanes > 8 else -1  # whole vectors

        rows, columns = np.empty(n * lanes * channels, costs.dtype), np.empty(m * lanes * channels, costs.dtype)
        cells, points = np.empty(size * lanes, costs.dtype), np.empty(breadth * lanes, costs.dtype)
        for k in range(len(cells)):
            cells[k] = np.inf
        for lane in range(lanes):
            _interleave(x[0], x[1][pairs[first + lane, 0]] + n - 1, -1, n, rows[lane * channels :], lanes)
            _interleave(y[0], y[1][pairs[first + lane, 1]], 1, m, columns[lane * channels :], lanes)
            cells[_place(0, lowest, size) * lanes + lane] = 0
            for k in range(size if waves[0] else 0):
                cells[k * lanes + lane] = states[first + lane, k]

        for antidiagonal in range(waves[0], min(waves[1], n + m - 1)):
            begin, end = columns_on(antidiagonal, n, m, lowest, highest)
            count, row, matrix = (end - begin) * lanes, antidiagonal - begin, source[1]
            if source[0]:
                facing = rows[(n - 1 - row) * lanes * channels :], columns[begin * lanes * channels :]
                _call(source[0], facing[0].ctypes.data, facing[1].ctypes.data, count, points.ctypes.data)
            else:
                for k in range(count):
                    points[np.uintp(k)] = matrix[np.uintp(row - k), np.uintp(begin + k)]
            own = cells[_place(begin - row, lowest, size) * lanes :]
            beside = cells[_place(begin - row - 1, lowest, size) * lanes :]
            if log[0].size:
                _record(own, beside, count, penalty, log[0][first, antidiagonal - log[1]])
            if not _update(own, beside, points, count, lanes, penalty, source[2]):
                k = 0
                while points[k] >= source[2]:
                    k += 1
                pair = pairs[first + k % lanes]
                return x[1][pair[0]] + row - k // lanes, y[1][pair[1]] + begin + k // lanes
            for k in range(count if log[2].size else 0):
                log[2][row - k, begin + k] = own[k]

        for lane in range(lanes):
            if waves[1] < n + m - 1:
                for k in range(size):
                    states[first + lane, k] = cells[k * lanes + lane]
            elif waves[0] < n + m - 1:
                costs[first + lane] = cells[_place(m - n, lowest, size) * lanes + lane]
        first += lanes
    return -1, -1


@inlined
def _shape(x: Any, y: Any, pair: Any) -> Any:
    return x[2][pair[0]], y[2][pair[1]], max(x[3][pair[0]], y[3][pair[1]])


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
def _call(_: Any, address: Any, x: Any, y: Any, count: Any, costs: Any) -> Any:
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
        lowest, highest = band_of(n, m, max(x_radii[row], y_radii[column]))
        if i < 0:
            i, j, crossings[number, 0], crossings[number, n] = n - 1, m - 1, -1, 2 * m - 1
        while i > 0 and (first_wave == 0 or i // side + j // side >= first_wave):
            move = moves[number, i + j - first_wave * side, j - columns_on(i + j, n, m, lowest, highest)[0]]
            before = j - (move != LEAVES_DIAGONAL)
            crossings[number, i] = j + before
            i, j = i - (move != GOES_LEFT), before
        cursors[number, 0], cursors[number, 1] = i, j
