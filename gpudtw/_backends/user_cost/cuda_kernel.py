"""The numba.cuda kernel. This is the only module that imports numba.cuda, and it is imported only when needed.

A launch is one wave: an anti-diagonal of square tiles, for each of many pairs. A group of threads takes a tile,
brings the latest cell of each of its diagonals into shared memory, and sweeps its anti-diagonals.
"""

import math
import re
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from cuda.bindings import nvjitlink
from numba import cuda
from numba.cuda import types
from numba.cuda.np.numpy_support import carray, from_dtype
from numba.extending import is_jitted

from gpudtw._backends.user_cost import antidiagonals
from gpudtw.measures import band
from gpudtw.measures.snapshots import declared_signatures, is_library, rebound


def parameters(dtype: np.dtype) -> tuple[Any, ...]:
    """Plain pointers and numbers, which CuPy can pass."""
    real, integer = from_dtype(dtype), types.int32
    reals, longs = types.CPointer(real), types.CPointer(types.int64)
    job = reals, longs, reals, longs, types.CPointer(integer), integer, real, real, reals, integer, reals, longs
    move_recorder = types.CPointer(types.uint8), integer, integer, integer, reals, types.int64
    return *job, *move_recorder, *[integer] * 4


def build(function: FunctionType, dtype: np.dtype, channels: int, block: int, span: int) -> Callable[..., None]:
    """A tile's side is `span` times the threads of its group, which are at least two."""
    point_cost = _on_device(function)
    helpers = (
        band.band_of,
        antidiagonals.within_table,
        antidiagonals.aside,
        antidiagonals.columns_on,
        antidiagonals.move_into,
    )
    band_of, within_table, aside, columns_on, move_into = (cuda.jit(helper, device=True) for helper in helpers)
    real, small, room = dtype.type, np.int32, block * (2 * span + 1)

    def wave(
        x_values: Any,
        x_entries: Any,  # a start, a length and a radius for each series
        y_values: Any,
        y_entries: Any,
        pairs: Any,
        pair_count: int,
        penalty: float,
        least: float,  # point cost; were it a constant, ptxas would drop the test of abs(NaN)
        states: Any,
        state_size: int,
        costs: Any,
        report: Any,  # the places of two points whose cost was bad, and how many threads finished
        moves: Any,
        move_rows: int,  # 0 keeps none
        move_columns: int,
        first_recorded: int,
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
        lowest, highest = within_table(band_of(n, m, max(x_entries[x_entry + 2], y_entries[y_entry + 2])), n, m)

        # Tiles make a table and a band of their own.
        grid = (n - 1) // side + 1, (m - 1) // side + 1, lowest // side, (highest + side - 1) // side
        first_tile, end_tile = columns_on(number, grid[0], grid[1], grid[2], grid[3])
        across = first_tile + task % tiles
        busy = task // tiles < pair_count and across < end_tile  # the others stay, for the barriers
        top, left = (number - across) * side, across * side
        height, width = (min(side, n - top), min(side, m - left)) if busy else (0, 0)
        x_start, y_start = x_entries[x_entry] + top, y_entries[y_entry] + left
        x = carray(x_values, (x_start + height, channels))[x_start:]
        y = carray(y_values, (y_start + width, channels))[y_start:]

        # Slot s is diagonal origin + s. Odd and even slots are kept apart, to spread them over the banks.
        origin, state = left - top - side, pair * state_size - lowest
        evens, half = own_group * (2 * side + group), side + 1
        for slot in range(side - height + lane, side + width + 1, group):
            cell = real(math.inf)
            if busy and lowest <= origin + slot <= highest:
                cell = real(0) if number == 0 and slot == side else states[state + origin + slot]
            cells[evens + (slot >> 1) + (slot & 1) * half] = cell

        # Numba widens to 64 bits, which a GPU does in halves. The casts let the compiler keep these loops in 32.
        tile = small(height), small(width), small(lowest - left + top), small(highest - left + top)
        for step in range(steps):
            cuda.syncthreads()
            begin, end = columns_on(small(step), tile[0], tile[1], tile[2], tile[3])
            begin, end, slot = small(begin + lane), small(end), side - step
            own, beside = evens + (slot >> 1) + (slot & 1) * half, evens + ((slot - 1) >> 1) + (~slot & 1) * half
            if move_rows and begin < end:
                line = (pair * move_rows + top + left + step - first_recorded) * move_columns
                line += left - columns_on(top + left + step, n, m, lowest, highest)[0]
                j = begin
                while j < end:
                    before, above = cells[beside + j], cells[beside + j + 1]
                    moves[line + j] = move_into(cells[own + j], above, before, aside(above, before, penalty))
                    j = small(j + group)
            j = begin
            while j < end:
                point = real(point_cost(x[np.uint32(step - j)], y[np.uint32(j)]))
                if not point >= least:
                    report[0] = (x_start + step - j) << 32 | (y_start + j)
                at = np.uint32(own + j)
                other = aside(cells[np.uint32(beside + j + 1)], cells[np.uint32(beside + j)], penalty)
                cells[at] = (point if point > real(0) else real(0)) + (other if other < cells[at] else cells[at])
                j = small(j + group)
            j = begin
            while table_size and j < end:
                table[(top + step - j) * m + left + j] = cells[own + j]
                j = small(j + group)
        cuda.syncthreads()

        for slot in range(side - height + 1 + lane, side + width, group):
            cell = cells[evens + (slot >> 1) + (slot & 1) * half]
            if lowest <= origin + slot <= highest:
                states[state + origin + slot] = cell
            if top + height == n and left + width == m and origin + slot == m - n:
                costs[pair] = cell
        cuda.atomic.add(carray(report, 2), 1, 1)  # Threads are counted, since an exception ends one silently.

    return wave


def _on_device(function: FunctionType) -> Any:
    """Compile it with Python's min and max, which keep a NaN that comes first. A GPU's would hide that bad cost."""

    def adapted(value: Any) -> Any:
        if isinstance(value, ModuleType) and not is_library(value.__name__):
            module = ModuleType(value.__name__)
            vars(module).update((name, adapted(item)) for name, item in vars(value).items())
            return module
        return _on_device(value.py_func) if is_jitted(value) and not declared_signatures(value) else value

    def keeping_nan(extreme: Callable[..., float]) -> Any:
        def pick(*values: float) -> float:
            return values[0] if values[0] != values[0] else extreme(*values)

        return cuda.jit(pick, device=True)

    copy = rebound(function, adapted)
    for builtin in (min, max):
        copy.__globals__.setdefault(builtin.__name__, keeping_nan(builtin))
    return cuda.jit(copy, device=True)


def to_ptx(kernel: Callable[..., None], dtype: np.dtype, capability: int) -> str:
    return cuda.compile_ptx(kernel, types.void(*parameters(dtype)), cc=divmod(capability, 10))[0]


def assemble(kernel: Callable[..., None], dtype: np.dtype, gpu: int, capability: int) -> tuple[bytes, str]:
    """A cubin and its kernel's name. A driver would refuse PTX from a compiler that is newer than itself."""
    with cuda.gpus[gpu]:  # Numba compiles the functions that a kernel calls for the current card
        ptx = to_ptx(kernel, dtype, capability)
    linker = nvjitlink.create(1, [f"-arch=sm_{capability}"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), "wave.ptx")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    except nvjitlink.nvJitLinkError as error:  # It gives only a code, so the log is fetched.
        move_recorder = bytearray(nvjitlink.get_error_log_size(linker))
        nvjitlink.get_error_log(linker, move_recorder)
        raise RuntimeError(move_recorder.rstrip(b"\0").decode(errors="replace") or str(error)) from error
    finally:
        nvjitlink.destroy(linker)
    return bytes(cubin), re.findall(r"\.entry\s+([\w$]+)", ptx)[0]
