"""The numba.cuda kernel. This is the only module that imports numba.cuda, and it is imported only when needed.

A launch is one wave: an anti-diagonal of square tiles, for each of many pairs. A group of threads takes a tile,
brings the latest cell of each of its diagonals into shared memory, and sweeps its anti-diagonals.
"""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from cuda.bindings import nvjitlink
from numba import carray, cuda, from_dtype, types

from gpudtw.backends.functions import geometry


def parameters(dtype: np.dtype) -> tuple[Any, ...]:
    """Plain pointers and numbers, which CuPy can pass."""
    real, integer = from_dtype(dtype), types.int32
    reals, longs = types.CPointer(real), types.CPointer(types.int64)
    job = reals, longs, reals, longs, types.CPointer(integer), integer, real, reals, integer, reals, longs
    log = types.CPointer(types.uint8), integer, integer, integer, reals, types.int64
    return *job, *log, *[integer] * 4


def build(function: Any, dtype: np.dtype, channels: int, least: float, block: int, span: int) -> Callable[..., None]:
    """A tile's side is `span` times the threads of its group."""
    helpers = function, geometry.accepted, geometry.band_of, geometry.columns_on, geometry.move_into
    point_cost, accepted, band_of, columns_on, move_into = (cuda.jit(helper, device=True) for helper in helpers)
    real, room = dtype.type, block * (2 * span + 2)

    def wave(
        x_values: Any,
        x_entries: Any,  # a start, a length and a radius for each series
        y_values: Any,
        y_entries: Any,
        pairs: Any,
        pair_count: int,
        penalty: float,
        states: Any,
        state_size: int,
        costs: Any,
        report: Any,  # the places of two points whose cost was bad, and how many threads finished
        moves: Any,
        move_rows: int,  # 0 keeps none
        move_columns: int,
        first_logged: int,
        table: Any,
        table_size: int,  # 0 keeps none
        number: int,
        tiles: int,  # the most that one pair has in a wave
        group_bits: int,
        steps: int,
    ) -> None:
        cells, group = cuda.shared.array(room, real), 1 << group_bits
        lane, side, own_group = cuda.threadIdx.x & (group - 1), span << group_bits, cuda.threadIdx.x >> group_bits
        task = cuda.blockIdx.x * (block >> group_bits) + own_group
        pair = min(task // tiles, pair_count - 1)
        x_entry, y_entry = 3 * pairs[2 * pair], 3 * pairs[2 * pair + 1]
        n, m = x_entries[x_entry + 1], y_entries[y_entry + 1]
        lowest, highest = band_of(n, m, max(x_entries[x_entry + 2], y_entries[y_entry + 2]))

        # Tiles make a table and a band of their own.
        grid = (n - 1) // side + 1, (m - 1) // side + 1, lowest // side, (highest + side - 1) // side
        first_tile, end_tile = columns_on(number, grid[0], grid[1], grid[2], grid[3])
        across = first_tile + task % tiles
        busy = task // tiles < pair_count and across < end_tile  # the others stay, for the barriers
        top, left = (number - across) * side, across * side
        height, width = (min(side, n - top), min(side, m - left)) if busy else (0, 0)
        x_start, y_start = x_entries[x_entry] + top, y_entries[y_entry] + left
        x, y = carray(x_values, (x_start + height, channels)), carray(y_values, (y_start + width, channels))

        # Slot s is diagonal origin + s. Odd and even slots are kept apart, to spread them over the banks.
        origin, state = left - top - side, pair * state_size - lowest
        evens, half = own_group * (2 * side + 2), side + 1
        for slot in range(side - height + lane, side + width + 1, group):
            cell = real(math.inf)
            if busy and lowest <= origin + slot <= highest:
                cell = real(0) if number == 0 and slot == side else states[state + origin + slot]
            cells[evens + (slot >> 1) + (slot & 1) * half] = cell

        for step in range(steps):
            cuda.syncthreads()
            j, end = columns_on(step, height, width, lowest - left + top, highest - left + top)
            j, slot = j + lane, side - step
            own, beside = evens + (slot >> 1) + (slot & 1) * half, evens + ((slot - 1) >> 1) + (~slot & 1) * half
            while j < end:
                i = step - j
                point = real(accepted(point_cost(x[np.uint64(x_start + i)], y[np.uint64(y_start + j)]), least))
                if math.isnan(point):
                    report[0] = (x_start + i) << 32 | (y_start + j)
                at, next_to = np.uint32(own + j), np.uint32(beside + j)
                diagonal, before, above = cells[at], cells[next_to], cells[np.uint32(beside + j + 1)]
                aside = (before if before < above else above) + penalty
                cells[at] = point + (aside if aside < diagonal else diagonal)
                if move_rows:
                    antidiagonal = top + left + step
                    line = (pair * move_rows + antidiagonal - first_logged) * move_columns
                    place = line + left + j - columns_on(antidiagonal, n, m, lowest, highest)[0]
                    moves[place] = move_into(diagonal, above, before, aside)
                if table_size:
                    table[(top + i) * m + left + j] = cells[at]
                j += group
        cuda.syncthreads()

        for slot in range(side - height + 1 + lane, side + width, group):
            cell = cells[evens + (slot >> 1) + (slot & 1) * half]
            if lowest <= origin + slot <= highest:
                states[state + origin + slot] = cell
            if top + height == n and left + width == m and origin + slot == m - n:
                costs[pair] = cell
        cuda.atomic.add(carray(report, 2), 1, 1)  # an exception ends a thread silently

    return wave


def to_ptx(kernel: Callable[..., None], dtype: np.dtype, capability: int) -> str:
    return cuda.compile_ptx(kernel, types.void(*parameters(dtype)), cc=divmod(capability, 10))[0]


def assemble(kernel: Callable[..., None], dtype: np.dtype, capability: int) -> tuple[bytes, str]:
    """A cubin and its kernel's name. A driver would refuse PTX from a compiler that is newer than itself."""
    ptx = to_ptx(kernel, dtype, capability)
    linker = nvjitlink.create(1, [f"-arch=sm_{capability}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), "wave.ptx")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin), re.findall(r"\.entry\s+([\w$]+)", ptx)[0]
