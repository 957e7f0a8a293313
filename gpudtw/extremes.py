"""The ends of an array's range in one pass. NumPy takes two, and on a few numbers ten times as long."""

from typing import Any

import numpy as np

from gpudtw.arrays import Array
from gpudtw.jit import kernel

_BITS: dict[np.dtype, np.dtype] = {np.dtype("f4"): np.dtype("i4"), np.dtype("f8"): np.dtype("i8")}


@kernel
def least_and_most(numbers: Any) -> tuple[int, int]:
    """Of int64 lengths or radii."""
    least = most = numbers[0]
    for number in numbers:
        least, most = min(least, number), max(most, number)
    return least, most


def peak_of(values: Array) -> float:
    """The largest magnitude, or NaN if there is one."""
    if type(values) is np.ndarray and values.dtype in _BITS and values.flags.c_contiguous:
        return _peak(values.reshape(-1).view(_BITS[values.dtype]), values.dtype)
    return max(abs(float(values.max())), abs(float(values.min())))  # NaN carries through both


@kernel
def _peak(bits: Any, dtype: Any) -> float:
    """Without their signs, floats order like their bits, with NaN above infinity."""
    most, unsigned = bits.dtype.type(0), bits.dtype.type(np.iinfo(bits.dtype).max)
    for k in range(np.uintp(len(bits))):
        most = max(most, bits.dtype.type(bits[k] & unsigned))
    return np.full(1, most).view(dtype)[0]
