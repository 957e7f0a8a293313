"""The distance or the path of one pair, in as few calls from Python as can be: a loop over pairs pays for each.

Values are checked here too. Where they need care the result is inf or None, and the general route takes over.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic, register_jitable

from gpudtw._backends.cpu import batched, tracing, wavefront, wide
from gpudtw._backends.cpu.arguments import frozen
from gpudtw._backends.cpu.cell import variant_of
from gpudtw._backends.cpu.paths import pair_path
from gpudtw._core.extremes import TINY
from gpudtw._core.jit import kernel
from gpudtw.measures.band import band_width
from gpudtw.measures.cost import Cost

HUGE = 1e12  # Below this, no cost of a short pair overflows.
MAX_LANE_CELLS = 1 << 12  # Beyond this, one path is quicker along anti-diagonals.
MAX_WIDE_CELLS = 1 << 20


def pair_distance(x: np.ndarray, y: np.ndarray, radius: int, cost: Cost) -> float:
    """The distance of two contiguous series of one dtype, both (time,) or both (time, channels)."""
    channels = None if x.size == len(x) else x.shape[1]
    return _distance(x, y, channels, _if_many(channels), variant_of(cost, channels or 1), radius, cost.traits.rooted)


def pair_alignment(x: np.ndarray, y: np.ndarray, radius: int, cost: Cost) -> tuple[float, np.ndarray] | None:
    n, m, channels = len(x), len(y), None if x.size == len(x) else x.shape[1]
    variant = variant_of(cost, channels or 1)
    if n * m <= (MAX_WIDE_CELLS if _if_many(channels) else MAX_LANE_CELLS):
        total, steps = _short_path(x, y, channels, _if_many(channels), variant, radius)
    elif _are_ordinary(x := frozen(x.reshape(n, -1)), y := frozen(y.reshape(m, -1))):
        crossings = np.zeros((1, n + 1), np.int32)
        total = pair_path(x, y, variant, radius, crossings[0], lambda _: None)
        steps = tracing.steps_of(crossings, np.array([n]))[0]
    else:
        return None
    return (cost.as_distance(x.dtype.type(total)), steps) if total < np.inf else None


def _if_many(channels: int | None) -> int | None:
    """None spares Numba from compiling the kernels for many channels."""
    return channels if channels and channels >= wide.MIN_CHANNELS else None


@kernel
def _distance(x: Any, y: Any, channels: int | None, many: int | None, variant: Any, radius: int, rooted: bool) -> float:
    left, right = _series(x), _series(y)
    if not _are_ordinary(left, right):
        return np.inf
    if len(left) < len(right):
        left, right = right, left
    if many is not None and _is_wide(len(left), len(right), radius, left):
        cost = wide.pair_cost(left, right, variant, radius, np.inf, None)
    elif batched.is_narrow(len(left), len(right), radius, left.shape[1]):
        cost = batched.narrow_pair(left, right, channels, variant, radius)
    else:
        cost = wavefront.whole_pair(left, right, channels, variant, radius)
    return math.sqrt(x.dtype.type(cost)) if rooted else x.dtype.type(cost)


@kernel
def _short_path(x: Any, y: Any, channels: int | None, many: int | None, variant: Any, radius: int) -> Any:
    left, right, costs = _series(x), _series(y), np.empty(1, x.dtype)
    if not _are_ordinary(left, right):
        return np.inf, np.empty((0, 2), np.int64)
    zero, radii, crossings = np.zeros(1, np.int64), np.full(1, radius), np.zeros((1, len(x) + 1), np.int32)
    rows, columns = (left, zero, np.full(1, len(x)), radii), (right, zero, np.full(1, len(y)), radii)
    if many is not None and _is_wide(len(x), len(y), radius, left):
        wide.owned_paths(rows, zero, columns, variant, costs, crossings)
    else:
        tracing.owned_paths(rows, zero, columns, channels, variant, len(y), costs, crossings)
    return costs[0], tracing.steps_of(crossings, rows[2])[0]


@kernel
def _are_ordinary(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the values are all below HUGE, and each series is all zero or needs no rescaling."""
    ordinary = True
    for values in (x.ravel(), y.ravel()):
        unusable, nonzero, sizeable = False, False, False
        for k in range(np.uintp(len(values))):
            unusable |= not abs(values[k]) < HUGE
            nonzero |= values[k] != 0
            sizeable |= abs(values[k]) >= TINY
        ordinary &= sizeable == nonzero and not unusable
    return ordinary


@register_jitable
def _is_wide(rows: int, columns: int, radius: int, values: Any) -> bool:
    return wide.pays(rows, columns, band_width(rows, columns, radius), values.shape[1], values.itemsize)


@register_jitable
def _series(values: Any) -> Any:
    return _read_only(values.reshape(len(values), values.size // len(values)))


@intrinsic
def _read_only(_: Any, array: Any) -> Any:
    """A read-only view, which the kernels are compiled for. Making it in Python would take as long as a short pair."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.enable_nrt:
            context.nrt.incref(builder, array, args[0])
        return args[0]

    return array.copy(readonly=True)(array), emit
