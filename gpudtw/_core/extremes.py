"""The extremes of an array in one pass. NumPy takes two, and on a few numbers ten times as long."""

from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, is_cupy, namespace
from gpudtw._core.jit import kernel

TINY = 2.0**-20  # Below this peak, squared differences could underflow, so values are scaled up first.
_WITHOUT_SIGN = {FLOAT32: 2**31 - 1, FLOAT64: 2**63 - 1}


@kernel
def least_and_most(numbers: Any) -> tuple[int, int]:
    """The least and the greatest of some integers, such as lengths or radii."""
    least = most = numbers[0]
    for number in numbers:
        least, most = min(least, number), max(most, number)
    return least, most


def peak_range(series: Array | list[Array]) -> tuple[float, float]:
    """The least and the greatest peak among some (time, channels) series. A peak is a series' largest magnitude.

    The least passes over series that are all zero, and is inf if all are. The greatest is NaN if any value is.
    """
    if is_cupy(series[0] if isinstance(series, list) else series):
        return _peak_range_on_gpu([one[None] for one in series] if isinstance(series, list) else [series])
    if isinstance(series, list):
        values, ends = np.concatenate(series) if len(series) > 1 else series[0], np.cumsum([one.size for one in series])
    else:
        values, ends = series, np.arange(size := series.size // len(series), series.size + 1, size)
    if values.dtype.kind != "f":
        return 1.0, max(abs(float(values.max())), abs(float(values.min())))
    dtype = FLOAT32 if values.dtype == FLOAT32 else FLOAT64
    bits = np.ascontiguousarray(values, dtype).reshape(-1).view(np.int32 if dtype is FLOAT32 else np.int64)
    found = np.empty(2, bits.dtype)
    _peak_range(bits, ends, _WITHOUT_SIGN[dtype], found)
    least, most = found.view(dtype).tolist()
    return least or np.inf, most


def _peak_range_on_gpu(blocks: list[Array]) -> tuple[float, float]:
    """Peaks are compared by their bits, since CuPy's arithmetic takes the smallest float32 numbers for 0."""
    xp = namespace(blocks[0])
    dtype: np.dtype
    integer: np.dtype
    if all(block.dtype == FLOAT32 for block in blocks):
        # The greatest as a signed integer is the most positive value, and as an unsigned one the most negative.
        dtype, integer = FLOAT32, np.dtype(np.int32)
        ends = [block.view(kind).max(axis=(1, 2)) for kind in (np.int32, np.uint32) for block in blocks]
    else:
        dtype, integer = FLOAT64, np.dtype(np.int64)
        ends = [getattr(block, end)(axis=(1, 2)).astype(FLOAT64) for end in ("max", "min") for block in blocks]
    unsigned = integer.type(np.iinfo(integer).max)
    peaks = (xp.concatenate([end.view(integer) for end in ends]) & unsigned).reshape(2, -1).max(axis=0)
    bits = int(xp.where(peaks > 0, peaks, unsigned).min()), int(peaks.max())
    least, most = np.array(bits, integer).view(dtype).tolist()
    return least if most else np.inf, most


@kernel
def _peak_range(bits: Any, ends: Any, unsigned: Any, found: Any) -> None:
    """Without their signs, floats order like their bits, with NaN above infinity."""
    integer, first, least, most = bits.dtype.type, 0, 0, 0
    for end in ends:
        peak = integer(0)
        for k in range(np.uintp(first), np.uintp(end)):
            peak = max(peak, integer(bits[k] & unsigned))
        least = peak if peak and (peak < least or not least) else least
        most, first = peak if peak > most else most, end
    found[0], found[1] = least, most
