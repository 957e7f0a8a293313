"""Subsequence search, with neighbouring stretches in the lanes. gpudtw/subsequence/scanning.py describes the arrays."""

import math
from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import LANE_VECTORS, lanes_in, share_band
from gpudtw._backends.cpu.batched import sweep
from gpudtw._backends.cpu.bounds import add_overlap
from gpudtw._backends.cpu.recurrence import ROWS
from gpudtw._backends.cpu.vectors import (
    any_within,
    lanes_of,
    load,
    load_alike,
    load_run,
    multiply_add,
    padding,
    scratch,
    smaller,
    splat,
    store,
    store_run,
    transpose_in,
)
from gpudtw._backends.cpu.zscores import standardize_lanes
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_of

CHECK_EVERY = 6  # terms of a bound


@kernel
def moments(planes: np.ndarray, length: int) -> np.ndarray:
    count = planes.shape[1] - length + 1
    result = np.empty((len(planes), 3, count))
    for channel in range(len(planes)):
        for first in range(0, count, length):
            size = min(length, count - first)
            samples, block = planes[channel, first:], result[channel]
            sizes, squares, sums = block[0, first:], block[1, first:], block[2, first:]
            origin = samples[length - 1]
            total = square = extent = 0.0
            for k in range(length - 1, -1, -1):
                deviation = samples[np.uintp(k)] - origin
                total, square, extent = total + deviation, square + deviation * deviation, extent + abs(deviation)
                if k < size:
                    sums[np.uintp(k)], squares[np.uintp(k)], sizes[np.uintp(k)] = total, square, extent
            total = square = extent = 0.0
            later = samples[length - 1 :]
            for u in range(np.uintp(size)):
                deviation = later[u] - origin
                total, square, extent = total + deviation, square + deviation * deviation, extent + abs(deviation)
                sums[u], squares[u], sizes[u] = sums[u] + total, squares[u] + square, sizes[u] + extent
            share = 1 / length
            for u in range(np.uintp(size)):
                mean, extent = sums[u] * share, sizes[u]
                scale = 1 / math.sqrt(squares[u] * share - mean * mean)
                scale = scale if 1e-140 < extent < 1e140 else 0.0 if extent == 0 else np.nan
                sizes[u], squares[u], sums[u] = origin, scale, -mean * scale
    return result


@kernel
def add_bounds(
    planes: Any, moments: Any, terms: Any, order: Any, cutoff: float, bounds: Any, second: bool | None
) -> None:
    lanes, count, steps = lanes_of(bounds), len(bounds), planes.shape[-1]
    limit, zero, width = splat(bounds, cutoff), splat(bounds, 0), terms.shape[1]
    for first in range(0, count - lanes + 1, lanes):  # The last few stretches keep the bound that they have.
        total, channel = load_run(bounds, first), -1
        origin = scale = shift = zero
        for begin in range(0, len(order), CHECK_EVERY):
            if not any_within(total, limit):
                break
            for number in range(begin, min(len(order), begin + CHECK_EVERY)):
                u = np.uintp(number)
                if order[u, 0] != channel:
                    channel = order[u, 0]
                    at = channel * 3 * count + first
                    origin, scale = load_run(moments, at), load_run(moments, at + count)
                    shift = load_run(moments, at + 2 * count)
                term = number * width
                if second is None:
                    value = multiply_add(load_run(planes, channel * steps + first + order[u, 1]) - origin, scale, shift)
                    total = add_overlap(load_alike(terms, term) - value, load_alike(terms, term + 1) + value, total)
                else:
                    at = 2 * channel * steps + first + order[u, 1]
                    high = multiply_add(load_run(planes, at) - origin, scale, shift)
                    minus_low = multiply_add(load_run(planes, at + steps) + origin, scale, zero - shift)
                    total = add_overlap(load_alike(terms, term) + minus_low, load_alike(terms, term + 1) + high, total)
                    shared = load_alike(terms, term + 2) + minus_low, load_alike(terms, term + 3) + high
                    total = total - add_overlap(shared[0], shared[1], zero)
        store_run(bounds, first, total)


@kernel
def costs(
    planes: Any,
    moments: Any,
    starts: Any,
    query: Any,
    envelope: Any,
    channels: int | None,
    radius: int,
    normalize: bool,
    cutoff: float,
) -> np.ndarray:
    """Stretches are the rows, so a row's ceiling is the cutoff less LB_Keogh's terms for the rows below."""
    lanes, (length, depth) = lanes_of(planes), query.shape
    rows = length + -length % ROWS
    result, offsets = np.empty(len(starts), planes.dtype), np.empty(lanes, np.int64)
    block, line, ceilings = scratch(rows * depth, planes), scratch(length, planes), scratch(rows // ROWS, planes)
    memory = scratch(LANE_VECTORS + 3 + length + 2 * ROWS, planes)
    held, factors, cells = lanes_in(memory), memory[LANE_VECTORS:], memory[LANE_VECTORS + 3 :]
    band = band_of(length, length, radius)
    limits = band.lowest, band.highest, band.lowest, band.highest
    share_band(held, band)
    for k in range((rows - length) * depth):
        store(block, k, splat(block, padding(block)))
    samples = block[(rows - length) * depth :]
    for first in range(0, len(starts), lanes):
        for channel in range(depth):
            for lane in range(lanes):
                offsets[lane] = channel * planes.shape[1] + starts[min(first + lane, len(starts) - 1)]
            _gather(planes, offsets, line)
            if moments is not None:
                _apply_moments(moments, channel, offsets, channel * planes.shape[1], factors, line)
            elif normalize:
                standardize_lanes(line, factors)
            for step in range(length):
                store(samples, step * depth + channel, load(line, step))
        _fill_ceilings(samples, envelope, cutoff, ceilings)
        left, pruning = (block, np.bool_(False), rows), (np.bool_(True), ceilings)
        last = sweep(left, query.ravel(), length, channels, None, limits, held, cells, pruning, None, None)
        for lane in range(min(lanes, len(starts) - first)):
            result[first + lane] = cells[last, lane]
    return result


@inlined
def _gather(planes: Any, offsets: Any, line: Any) -> None:
    length, side = len(line), lanes_of(line) // 2
    if length >= side:
        for step in range(0, length, side):
            transpose_in(line, min(step, length - side), planes, offsets, min(step, length - side))
    else:
        for step in range(length):
            for lane in range(len(offsets)):
                line[step, lane] = planes.flat[offsets[lane] + step]


@inlined
def _apply_moments(moments: Any, channel: int, offsets: Any, plane_start: int, factors: Any, line: Any) -> None:
    for moment in range(3):
        for lane in range(len(offsets)):
            factors[moment, lane] = moments[channel, moment, offsets[lane] - plane_start]
    origin, scale, shift = load(factors, 0), load(factors, 1), load(factors, 2)
    for step in range(len(line)):
        store(line, step, multiply_add(load(line, step) - origin, scale, shift))


@inlined
def _fill_ceilings(samples: Any, envelope: Any, cutoff: float, ceilings: Any) -> None:
    depth, length = envelope.shape[1:]
    remainder, step = splat(samples, 0), length
    for number in range(len(ceilings) - 1, -1, -1):
        # An infinite remainder must not turn an infinite cutoff into NaN.
        store(ceilings, number, splat(samples, cutoff) - smaller(remainder, splat(samples, padding(samples))))
        for _ in range(min(ROWS, step)):
            step -= 1
            for channel in range(depth):
                value, at = load(samples, step * depth + channel), channel * length + step
                above, below = load_alike(envelope, at) - value, load_alike(envelope, depth * length + at) + value
                remainder = add_overlap(above, below, remainder)
