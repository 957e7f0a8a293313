"""Gives two collections the one precision, offset and scale that the kernels work in, and undoes that."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpudtw.arrays import Array, namespace, to_host
from gpudtw.cost import SQUARED, Cost
from gpudtw.options import FLOAT32, FLOAT64, Options
from gpudtw.reading import read_collection
from gpudtw.series import TINY, Collection

PATH_HEADROOM = 2.0**40  # times a scaled penalty must stay in range


def read_both(X: Any, Y: Any, options: Options) -> tuple[Collection, Collection]:
    """Two collections, ready to compare. Without Y, both are the same object."""
    x = read_collection(X, "X")
    return harmonize(x, x if Y is None else read_collection(Y, "Y"), options.dtype, options.cost)


def read_matched(X: Any, Y: Any, options: Options) -> tuple[Collection, Collection]:
    """Two collections whose series go together in pairs."""
    x, y = harmonize(read_collection(X, "X"), read_collection(Y, "Y"), options.dtype, options.cost)
    if len(x) != len(y):
        raise ValueError(f"X and Y must hold equally many series, but hold {len(x)} and {len(y)}.")
    return x, y


def harmonize(
    x: Collection, y: Collection, dtype: np.dtype | None, cost: Cost = SQUARED
) -> tuple[Collection, Collection]:
    """Give both sides one precision, and the offset and scale that preserve their differences in it.

    A function sees the values as they are, since it may depend on more than their difference.
    """
    if x.channels != y.channels:
        raise ValueError(
            f"{x.name} and {y.name} must have the same number of channels, but their series have "
            f"shapes {x.shape} and {y.shape}. A series is (time, channels)."
        )
    natural = np.promote_types(x.dtype, y.dtype)
    dtype = natural if dtype is None else dtype
    peak, offset = max(x.peak, y.peak), None
    if dtype.itemsize < natural.itemsize and cost.built_in:
        offset = _shared_offset(x, y)
        peak = max(_peak_around(side, offset) for side in ((x,) if x is y else (x, y)))
    if peak >= float(np.finfo(dtype).max) * (1 - np.finfo(dtype).eps.item() / 2):  # the kernels' padding
        raise ValueError(overflow_message(dtype, peak, cost))
    if cost.absolute:  # against the padding it is large but finite, so no path may come near that
        steps = x.longest + y.longest
        if cost.most(peak, x.channels, steps) >= float(np.finfo(dtype).max) / 4:
            raise ValueError(overflow_message(dtype, peak, cost))
    scale = _scale(peak, dtype, cost)
    left = replace(x, dtype=dtype, peak=peak * scale, offset=offset, scale=scale)
    return left, left if x is y else replace(y, dtype=dtype, peak=peak * scale, offset=offset, scale=scale)


def overflow_message(dtype: np.dtype, peak: float, cost: Cost = SQUARED) -> str:
    remedy = 'Rescale them, or pass dtype="float64".' if dtype == FLOAT32 else "Rescale them."
    penalty = f", and the penalty is {cost.penalty:.3g}" if cost.penalty else ""
    return f"A cost overflows {dtype}: the series hold values as large as {peak:.3g}{penalty}. {remedy}"


def refuse_overflow(distances: Array, collection: Collection, path_steps: int, cost: Cost = SQUARED) -> Array:
    """Only huge values and functions need the test, which stalls a GPU. `cost` is in the caller's units."""
    worst = 16 * cost.scaled(collection.scale).most(collection.peak, collection.channels, path_steps)
    if worst >= float(np.finfo(collection.dtype).max) and distances.size and not float(distances.max()) < np.inf:
        if cost.built_in:
            raise ValueError(overflow_message(collection.dtype, collection.peak, cost))
        raise ValueError(f"A pair has no path of finite cost: point costs are inf, or overflow {collection.dtype}.")
    return distances


def in_callers_units(distances: Array, collection: Collection, path_steps: int, cost: Cost = SQUARED) -> Array:
    """Refuse overflow, and undo the collection's scale."""
    return unscaled(refuse_overflow(distances, collection, path_steps, cost), collection.scale)


def unscaled(distances: Array, scale: float) -> Array:
    return distances if scale == 1 else (distances.astype(np.float64) / scale).astype(distances.dtype)


def _scale(peak: float, dtype: np.dtype, cost: Cost) -> float:
    if not (0 < peak < TINY and cost.built_in):
        return 1.0
    exponent = min(-math.frexp(peak)[1], 1000)
    if cost.penalty:
        room = math.frexp(float(np.finfo(dtype).max) / PATH_HEADROOM)[1] - math.frexp(cost.penalty)[1]
        exponent = max(0, min(exponent, room // (1 + cost.rooted)))
    return 2.0**exponent


def _shared_offset(*sides: Collection) -> np.ndarray:
    """Each channel's median over a sample, which spikes and dropouts do not move."""
    samples = [
        to_host(side.series(index)[:: -(-int(side.lengths[index]) // 32)])
        for side in sides
        for index in range(0, len(side), -(-len(side) // 32))
    ]
    return np.median(np.concatenate(samples).astype(FLOAT64), axis=0)


def _peak_around(collection: Collection, offset: np.ndarray) -> float:
    shifted = replace(collection, dtype=FLOAT64, offset=offset)
    chunks = (shifted.take(chunk).values for chunk in collection.chunks())
    return max(float(namespace(values).nanmax(abs(values))) for values in chunks)
