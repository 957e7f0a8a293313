"""Gives two collections the one precision, offset and scale that the kernels work in, and undoes that."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, cast, namespace, to_host
from gpudtw._core.extremes import TINY
from gpudtw._core.messages import joined, keyword
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.frames import refuse_reordered
from gpudtw._inputs.options import Options
from gpudtw._inputs.reach import refuse_unjoinable
from gpudtw._inputs.reading import LAYOUT_ADVICE, read_collection, read_series, refuse_single_steps
from gpudtw._inputs.transforms import changes_series, transformed
from gpudtw.measures.cost import SQUARED, Cost

ACCURACY = 1e-4  # The relative error that float32 may add to a distance, unless the caller asks for float32.
PATH_HEADROOM = 2.0**40  # A scaled penalty must stay in range when it is paid this many times.
SWAMPING = 1 << 10  # A series this many times its spread from 0 loses ten of its bits in float32.
# The differences within series that peak below these would underflow when squared.
FAINT = {FLOAT32: 2.0**-40, FLOAT64: 2.0**-460}
LEAST_FACTOR = {FLOAT32: 1e-30, FLOAT64: 1e-280}  # of a cost, which leaves room for the values' own smallness
MAX_LIFTED_PEAK = 2.0**450  # Sums of its squares are still far from overflowing float64.


def read_both(X: Any, Y: Any, options: Options) -> tuple[Collection, Collection]:
    """Two collections, ready to compare. Without Y, both are the same object."""
    x = read_collection(X, "X", options.layout)
    return harmonize(x, x if Y is None else read_collection(Y, "Y", options.layout), options)


def read_matched(X: Any, Y: Any, options: Options) -> tuple[Collection, Collection]:
    """Two collections whose series go together in pairs."""
    x, y = read_collection(X, "X", options.layout), read_collection(Y, "Y", options.layout)
    if len(x) != len(y):
        raise ValueError(f"X and Y must hold equally many series, but hold {len(x)} and {len(y)}.")
    refuse_single_steps("The series of X and Y", (x.longest, x.channels), (y.longest, y.channels), options.layout)
    return harmonize(x, y, options, matched=True)


def read_pair(x: Any, y: Any, options: Options, soft: bool = False) -> tuple[Collection, Collection]:
    """Two series, each as a collection of one."""
    left, right = read_series(x, "x", options.layout), read_series(y, "y", options.layout)
    refuse_single_steps("x and y", left.shape, right.shape, options.layout)
    return harmonize(left, right, options, soft)


def harmonize(
    x: Collection, y: Collection, options: Options, soft: bool = False, matched: bool = False
) -> tuple[Collection, Collection]:
    """Give both sides one precision, and the offset and scale that preserve their differences in it.

    Where float32 cannot preserve them, the work is done in float64 and only the results are float32. A cost function
    gets no offset or scale, since it may depend on more than a difference. `soft` DTW gets no scale, since
    gamma is in the units of the costs. If `matched`, only the i-th series of the two go together.
    """
    if x.channels != y.channels:
        raise ValueError(
            joined(
                f"{x.name} and {y.name} must have the same number of channels, but their series have "
                f"shapes {x.given_shape} and {y.given_shape}. ",
                LAYOUT_ADVICE,
            )
        )
    refuse_reordered(f"{x.name} and {y.name}", x.column_names, y.column_names)
    cost, natural = options.cost, np.promote_types(x.dtype, y.dtype)
    if changes_series(cost):
        x, y = (changed := transformed(x, cost, natural)), changed if y is x else transformed(y, cost, natural)
    if soft:
        cost.require_band("soft-DTW")
    if cost.traits.stepped:
        refuse_unjoinable(x, y, cost, matched)
    sides = (x,) if x is y else (x, y)
    dtype = natural if options.dtype is None else options.dtype
    least_peak, peak, offset, swamped = min(x.least_peak, y.least_peak), max(x.peak, y.peak), None, False
    if dtype.itemsize < natural.itemsize:
        offset = _shared_offset(x, y) if cost.traits.shift_invariant else None
        least_peak, peak, swamped = _seen_from(offset, sides)
    longest = max(x.longest, y.longest)
    _refuse_huge(peak, dtype, cost, x.channels, x.longest + y.longest)
    scale = _scale(least_peak, peak, dtype, cost) if cost.traits.scalable and not soft else 1.0
    stalls = options.dtype is None and sums_may_stall(longest, x.channels, cost.traits.rooted and not soft)
    factor = cost.measure.least_factor(longest)
    if factor < LEAST_FACTOR[FLOAT64] or (factor**0.5 if cost.traits.rooted else factor) < LEAST_FACTOR[dtype]:
        wider = joined(", or pass ", keyword("dtype", "float64")) if factor >= LEAST_FACTOR[FLOAT64] else ""
        cause = f"At {longest:,} steps, the weights of {cost.measure!r} are too small for {dtype}. Flatten them"
        raise ValueError(joined(cause, wider, "."))
    is_faint = least_peak * scale * factor**0.5 < FAINT[FLOAT32]
    work_dtype = FLOAT64 if stalls or swamped or is_faint else dtype
    left = _converted(x, dtype, work_dtype, peak * scale, offset, scale)
    return left, left if x is y else _converted(y, dtype, work_dtype, peak * scale, offset, scale)


def _converted(
    x: Collection, dtype: np.dtype, work_dtype: np.dtype, peak: float, offset: Any, scale: float
) -> Collection:
    """`dataclasses.replace` would take a tenth of a small call."""
    return Collection(
        x.name, x.source, x.lengths, x.shape, dtype, work_dtype, x.channels_first, peak, x.least_peak, offset, scale
    )


def sums_may_stall(steps: int, channels: int, rooted: bool) -> bool:
    """Whether float32 could miss ACCURACY. Each addition may lose 2 ** -24 of the sum, and a root halves that."""
    return (steps + channels) * 2.0**-24 > ACCURACY * (2 if rooted else 1)


def overflow_message(dtype: np.dtype, peak: float, cost: Cost = SQUARED) -> str:
    remedy = joined("Rescale them, or pass ", keyword("dtype", "float64"), ".") if dtype == FLOAT32 else "Rescale them."
    penalty = f", and the penalty is {cost.penalty:.3g}" if cost.penalty else ""
    penalty += f", under {cost.measure!r}" * cost.traits.has_own_cell
    return joined(f"A cost overflows {dtype}: the series hold values as large as {peak:.3g}{penalty}. ", remedy)


def refuse_overflow(distances: Array, collection: Collection, path_steps: int, cost: Cost = SQUARED) -> Array:
    """The distances in the dtype of results. `cost` is in the caller's units.

    Only huge values and functions need the test, which stalls a GPU.
    """
    distances = cast(distances, collection.dtype)
    worst = 16 * cost.scaled(collection.scale).most(collection.peak, collection.channels, path_steps)
    if worst >= float(np.finfo(collection.dtype).max) and distances.size and not float(distances.max()) < np.inf:
        if cost.traits.stepped and cost.traits.scalable and collection.peak < 1e12:
            raise ValueError(f"No path joins some pair: the window leaves {cost.measure!r} none. Widen it.")
        if cost.traits.scalable:
            raise ValueError(overflow_message(collection.dtype, collection.peak / collection.scale, cost))
        raise ValueError(f"A pair has no path of finite cost: point costs are inf, or overflow {collection.dtype}.")
    return distances


def in_callers_units(distances: Array, collection: Collection, path_steps: int, cost: Cost = SQUARED) -> Array:
    """Refuse overflow, and undo the collection's scale."""
    return unscaled(refuse_overflow(distances, collection, path_steps, cost), cost.distance_scale(collection.scale))


def unscaled(distances: Array, scale: float) -> Array:
    return distances if scale == 1 else cast(cast(distances, FLOAT64) / scale, distances.dtype)


def in_callers_values(values: Array, original: Collection) -> Array:
    """Undo the scale and offset that `harmonize` gave `original`, on an array whose last axis is channels.

    An average of float64 series stays float64 where float32 could not hold its shape.
    """
    dtype = original.dtype
    if original.scale != 1:
        values = cast(values, FLOAT64) / original.scale
    if original.offset is not None:
        spread, size = original.peak / original.scale, float(np.abs(original.offset).max())
        if original.widened or size > SWAMPING * spread or not 1e-30 < size + spread < 1e38:
            dtype = FLOAT64
        if not original.widened:
            values = cast(values, FLOAT64) + namespace(values).asarray(original.offset)
    return cast(values, dtype)


def _refuse_huge(peak: float, dtype: np.dtype, cost: Cost, channels: int, path_steps: int) -> None:
    """The kernels pad series with the largest value. Its absolute cost is finite, so no path may come near that."""
    if peak < 1e15 and cost.largest_parameter < 1e15:
        return
    largest = float(np.finfo(dtype).max)
    if peak >= largest * (1 - np.finfo(dtype).eps.item() / 2) or (
        cost.traits.paddable and not cost.traits.squares_gaps and cost.most(peak, channels, path_steps) >= largest / 4
    ):
        raise ValueError(overflow_message(dtype, peak, cost))


def _scale(least_peak: float, peak: float, dtype: np.dtype, cost: Cost) -> float:
    """A power of two that lifts tiny values. Faint series among larger ones are lifted as far as those allow."""
    exponent = -math.frexp(peak)[1] if peak < TINY else 0
    if dtype == FLOAT64 and least_peak < math.ldexp(FAINT[FLOAT64], -exponent):
        needed = math.frexp(FAINT[FLOAT64])[1] - math.frexp(least_peak)[1]
        exponent = max(exponent, min(needed, math.frexp(MAX_LIFTED_PEAK)[1] - math.frexp(peak)[1]))
    if exponent and cost.largest_parameter:
        room = math.frexp(float(np.finfo(dtype).max) / PATH_HEADROOM)[1] - math.frexp(cost.largest_parameter)[1]
        exponent = max(0, min(exponent, room // (1 + cost.traits.rooted)))
    return 2.0 ** min(exponent, 1000)


def centred(x: Collection, y: Collection) -> tuple[np.ndarray | None, float]:
    """An offset that would spare float32 some digits, if there is one, and the kernels' peak once it is removed."""
    plain = [replace(side, offset=None, scale=1.0) for side in ((x,) if x is y else (x, y))]
    offset = _shared_offset(x, y) if x.offset is None else x.offset
    if x.offset is None and np.abs(offset).max() * x.scale < x.peak / 2:
        return None, x.peak
    return offset, _seen_from(offset, tuple(plain))[1] * x.scale


def _shared_offset(*sides: Collection) -> np.ndarray:
    """Each channel's median over a sample, which spikes and dropouts do not move."""
    samples = [
        to_host(side.series(index)[:: -(-int(side.lengths[index]) // 32)])
        for side in sides
        for index in range(0, len(side), -(-len(side) // 32))
    ]
    return np.median(np.concatenate(samples).astype(FLOAT64), axis=0)


def _seen_from(offset: np.ndarray | None, sides: tuple[Collection, ...]) -> tuple[float, float, bool]:
    """The least and the greatest peak once the offset is removed, and whether float32 would blur some series."""
    ranges = [_peaks_and_spreads(side, chunk, offset) for side in sides for chunk in side.chunks()]
    peaks, spreads = np.concatenate(ranges, axis=1)
    if spreads.any():  # A constant has no shape to lose, so it need only be as sharp as a typical series.
        spreads = np.where(spreads > 0, spreads, np.median(spreads[spreads > 0]))
    return (
        float(peaks.min(initial=np.inf, where=peaks > 0)),
        float(peaks.max()),
        bool((peaks / SWAMPING > spreads).any()),
    )


def _peaks_and_spreads(side: Collection, chunk: slice, offset: np.ndarray | None) -> np.ndarray:
    batch = replace(side, dtype=FLOAT64, work_dtype=FLOAT64).take(chunk)
    if isinstance(side.source, list):
        values = to_host(batch.values)
        lows, highs = np.fmin.reduceat(values, batch.starts), np.fmax.reduceat(values, batch.starts)
    else:
        stack, xp = batch.values.reshape(len(batch), -1, batch.channels), namespace(batch.values)
        lows, highs = to_host(xp.nanmin(stack, axis=1)), to_host(xp.nanmax(stack, axis=1))
    origin = 0 if offset is None else offset
    with np.errstate(over="ignore"):
        return np.stack([np.maximum(highs - origin, origin - lows), highs - lows]).max(axis=2)
