"""Envelopes and lower bounds. gpudtw/_pruning/intervals.py describes their arrays.

A `variant` here is that of a cost without its penalty.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.cell import add_gap
from gpudtw._backends.cpu.vectors import (
    lane_sum,
    lanes_of,
    load,
    load_alike,
    load_run,
    scratch,
    smaller,
    splat,
    store,
    transpose_in,
)
from gpudtw._core.jit import inlined, kernel

STEPS = 128  # of y that are transposed at a time, to stay in the first-level cache


@kernel
def sliding_max(values: np.ndarray, reach: int) -> np.ndarray:
    """Windows double until they span a vector. Then van Herk's method runs on whole vectors."""
    lanes, steps, width = lanes_of(values), values.shape[1], 2 * reach + 1
    count = (steps + width) // lanes + 1
    spans, result = width // lanes, np.empty_like(values)
    # Negated, so that the maximum is `smaller`.
    line, suffixes = scratch(count + 1, values), scratch(count, values)
    flat = line.ravel()
    for row in range(len(values)):
        for k in range(count + 1):
            store(line, k, splat(line, np.inf))
        source, target = values[row], flat[reach:]
        for step in range(steps):
            target[step] = -source[step]
        covered = 1
        while 2 * covered <= min(width, lanes):
            for k in range(count):
                store(line, k, smaller(load(line, k), load_run(line, k * lanes + covered)))
            covered *= 2
        if spans > 1:
            _slide_vectors(line, suffixes, count, spans)
            covered *= spans
        first, second, out = flat, flat[width - covered :], result[row]
        for step in range(steps):
            out[step] = -(first[step] if first[step] < second[step] else second[step])
    return result


@inlined
def _slide_vectors(line: Any, suffixes: Any, count: int, spans: int) -> None:
    """Replace each vector by the least of itself and the next `spans` - 1."""
    for begin in range(0, count, spans):
        end, running = min(count, begin + spans), splat(line, np.inf)
        for k in range(end - 1, begin - 1, -1):
            running = smaller(running, load(line, k))
            store(suffixes, k, running)
        running = splat(line, np.inf)
        for k in range(begin, end):
            store(line, k, smaller(load(suffixes, k), running))
            running = smaller(running, load(line, min(count, k + spans)))


@kernel
def gaps(x: np.ndarray, y: np.ndarray, capped: bool | None, variant: Any) -> np.ndarray:
    """Four x at a time, against one y in each lane."""
    lanes, steps, side = lanes_of(x), x.shape[2], lanes_of(x) // 2
    result, offsets = np.empty((len(x), len(y)), x.dtype), np.empty(lanes, np.int64)
    block, sums = scratch(2 * STEPS, x), scratch(len(x) + 3, x)
    for first in range(0, len(y), lanes):
        for lane in range(lanes):
            offsets[lane] = min(first + lane, len(y) - 1) * 2 * steps
        for i in range(len(sums)):
            store(sums, i, splat(x, 0))
        for begin in range(0, steps, STEPS):
            count = min(STEPS, steps - begin)
            for plane in range(2):
                for k in range(0, count - side + 1, side):
                    transpose_in(block, plane * STEPS + k, y, offsets, plane * steps + begin + k)
                for k in range(count - count % side, count):
                    for lane in range(lanes):
                        block[plane * STEPS + k, lane] = y.flat[offsets[lane] + plane * steps + begin + k]
            for i in range(0, len(x), 4):
                _add_gaps(x, i, begin, count, block, sums, capped, variant)
        for i in range(len(x)):
            out = result[i, first:]
            for lane in range(min(lanes, len(out))):
                out[lane] = sums[i, lane]
    return result


@inlined
def _add_gaps(x: Any, i: int, begin: int, count: int, block: Any, sums: Any, capped: bool | None, variant: Any) -> None:
    steps, size, last = x.shape[2], x.shape[1] * x.shape[2], len(x) - 1
    at0, at1, at2, at3 = i * size, min(i + 1, last) * size, min(i + 2, last) * size, min(i + 3, last) * size
    sum0, sum1, sum2, sum3 = load(sums, i), load(sums, i + 1), load(sums, i + 2), load(sums, i + 3)
    for k in range(count):
        interval = load(block, k), load(block, STEPS + k)
        sum0 = _add_step(x, at0 + begin + k, steps, interval, sum0, capped, variant)
        sum1 = _add_step(x, at1 + begin + k, steps, interval, sum1, capped, variant)
        sum2 = _add_step(x, at2 + begin + k, steps, interval, sum2, capped, variant)
        sum3 = _add_step(x, at3 + begin + k, steps, interval, sum3, capped, variant)
    store(sums, i, sum0)
    store(sums, i + 1, sum1)
    store(sums, i + 2, sum2)
    store(sums, i + 3, sum3)


@inlined
def _add_step(x: Any, at: int, steps: int, interval: Any, total: Any, capped: bool | None, variant: Any) -> Any:
    above, below = load_alike(x, at + steps) + interval[0], load_alike(x, at) + interval[1]
    if capped is not None:
        zero = splat(x, 0)
        above = zero - smaller(zero - above, load_alike(x, at + 2 * steps))
        below = zero - smaller(zero - below, load_alike(x, at + 3 * steps))
    return add_overlap(above, below, total, variant)


@inlined
def add_overlap(above: Any, below: Any, total: Any, variant: Any = None) -> Any:
    """One of two overlaps is negative where the intervals are apart."""
    gap = smaller(smaller(above, below), splat(total, 0))
    return add_gap(variant, gap, total)


@kernel
def listed_gaps(x: np.ndarray, y: np.ndarray, pairs: np.ndarray, variant: Any) -> np.ndarray:
    """The lanes run along time."""
    lanes, steps, result = lanes_of(x), x.shape[2], np.empty(len(pairs), x.dtype)
    for number in range(len(pairs)):
        i, j = pairs[number, 0] * 2 * steps, pairs[number, 1] * 2 * steps
        sums = splat(x, 0)
        for k in range(0, steps - lanes + 1, lanes):
            above, below = (
                load_run(x, i + steps + k) + load_run(y, j + k),
                load_run(x, i + k) + load_run(y, j + steps + k),
            )
            sums = add_overlap(above, below, sums, variant)
        total = lane_sum(sums)
        for k in range(steps - steps % lanes, steps):
            gap = min(x.flat[i + steps + k] + y.flat[j + k], x.flat[i + k] + y.flat[j + steps + k], 0)
            total += gap * gap if variant is None else -gap
        result[number] = total
    return result
