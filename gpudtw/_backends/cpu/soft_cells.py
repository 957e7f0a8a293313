"""Between the caller's arrays of one value a cell, costs and alignments, and the lanes of a soft-DTW strip.

Where every lane has a cell, whole blocks are transposed in registers. The edges go a cell at a time.
"""

import math
from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import BatchArrays
from gpudtw._backends.cpu.soft_rows import Shape, lane_of
from gpudtw._backends.cpu.vectors import as_integers, lanes_of, load_run, splat, store_run, transpose_in
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_of


@kernel
def table_peaks(x: Any, y: Any, tables: Any) -> np.ndarray:
    """The root of each table's largest cost in its band, but for huge ones that only forbid. NaN if one is NaN or -inf.

    It compares bits, since a loop over floats would not be vectorised.
    """
    x, y, result = BatchArrays(*x), BatchArrays(*y), np.empty(len(tables))
    numbers = np.array([2.0**60 if tables.itemsize == 4 else 2.0**500, np.inf, -np.inf, -0.0], tables.dtype)
    huge, infinite, lowest, sign = as_integers(numbers)
    for pair in range(len(tables)):
        n, m = x.lengths[pair], y.lengths[pair]
        band, peak, spoiled = band_of(n, m, max(x.radii[pair], y.radii[pair])), sign ^ sign, False
        for row in range(n):
            line = as_integers(tables[pair, row])
            for column in range(np.uintp(max(0, row + band.lowest)), np.uintp(min(m, row + band.highest + 1))):
                size = line[column] & ~sign
                peak = max(peak, size if size < huge or line[column] < 0 else 0)
                spoiled |= (size > infinite) | (line[column] == lowest)
        as_integers(numbers)[0] = peak
        result[pair] = np.nan if spoiled else math.sqrt(numbers[0])
    return result


@inlined
def gather_costs(x: Any, y: Any, own: Any, shape: Shape, span: Any, top: int, spare: Any, costs: Any) -> None:
    """Copy the rows of a strip from their tables into their lanes. Cells outside a table cost 0."""
    (begin, end), lanes, offsets, (_, rows, columns) = span, lanes_of(costs), as_integers(spare), x.tables.shape
    first, last, origin = max(begin, shape.trail), end, own[0, 0] * rows * columns
    for slot in range(shape.pairs):
        pair = own[min(slot, len(own) - 1)]  # Spare lanes repeat the last pair.
        is_whole = (
            top + shape.group <= x.lengths[pair[0]]
            and abs(pair[0] * rows * columns - origin) + rows * columns < 1 << 31
        )
        last = min(last, y.lengths[pair[1]] if is_whole else 0)
        for behind in range(shape.group):
            offset = (pair[0] * rows + top + behind) * columns - (behind << shape.lag_bits)
            offsets[lane_of(shape, behind, slot)] = offset - origin
    side = lanes // 2
    if last - first < side:
        first = last = end
    for step in range(first, last, side):
        at = min(step, last - side)
        transpose_in(costs, at - begin, x.tables, offsets, origin + at)

    for edge_begin, edge_end in ((begin, first), (last, end)):
        for step in range(edge_begin, edge_end):
            store_run(costs, (step - begin) * lanes, splat(costs, 0))
        for slot in range(len(own) if edge_begin < edge_end else 0):
            for behind in range(min(shape.group, x.lengths[own[slot, 0]] - top)):
                source, lag = x.tables[own[slot, 0], top + behind], behind << shape.lag_bits
                lane = lane_of(shape, behind, slot)
                for step in range(max(edge_begin, lag), min(edge_end, lag + y.lengths[own[slot, 1]])):
                    costs[np.uintp((step - begin) * lanes + lane)] = source[np.uintp(step - lag)]


@inlined
def scatter_flows(
    x: Any,
    own: Any,
    shape: Shape,
    span: Any,
    top: int,
    begin: int,
    shares: Any,
    alignments: Any,
    spare: Any,
    block: Any,
) -> None:
    """Copy a span of a strip's flows, which are its first shares from step `begin` on, to their alignments."""
    lanes, offsets, (_, rows, columns) = lanes_of(shares), as_integers(spare), alignments.shape
    first, last = max(span[0], shape.trail), min(span[1], columns)
    if last - first < lanes:
        first = last = span[1]
    for step in range(lanes):
        offsets[step] = 3 * lanes * step
    for step in range(first, last, lanes):
        at = min(step, last - lanes)
        for half in (0, lanes // 2):
            transpose_in(block, half, shares, offsets, 3 * lanes * (at - begin) + half)
        for slot in range(len(own)):
            for behind in range(min(shape.group, x.lengths[own[slot, 0]] - top)):
                target = (own[slot, 0] * rows + top + behind) * columns + at - (behind << shape.lag_bits)
                store_run(alignments, target, load_run(block, lane_of(shape, behind, slot) * lanes))

    for edge_begin, edge_end in ((span[0], first), (last, span[1])):
        for slot in range(len(own) if edge_begin < edge_end else 0):
            for behind in range(min(shape.group, x.lengths[own[slot, 0]] - top)):
                row, lag, lane = (
                    alignments[own[slot, 0], top + behind],
                    behind << shape.lag_bits,
                    lane_of(shape, behind, slot),
                )
                for step in range(max(edge_begin, lag), min(edge_end, lag + columns)):
                    row[np.uintp(step - lag)] = shares[np.uintp(3 * lanes * (step - begin) + lane)]
