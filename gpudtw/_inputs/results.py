"""Where a result goes: a new array that is known to fit, or the caller's own."""

import math
import os
from typing import Any

import numpy as np

from gpudtw._core import gpu_library
from gpudtw._core.arrays import Array, ResultTooLargeError, cast, is_cupy, is_out_of_memory, is_tensor, namespace, view
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import joined, worded
from gpudtw._inputs.collection import Collection

ALWAYS_FITS = 1 << 26  # bytes; asking the system would take longer than a small call
MEMMAP_ADVICE = worded(
    "Pass a memmap as out=, such as one from numpy.lib.format.open_memmap.", "Pass -o distances.npy."
)


def allocate(location: ArrayLocation, shape: tuple[int, ...], dtype: np.dtype, advice: str = "") -> Array:
    require_room(location, shape, dtype, advice)
    try:
        return location.empty(shape, dtype)
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise _refusal(location, shape, dtype, advice) from error
        raise


def matrix(
    location: ArrayLocation, shape: tuple[int, ...], out: Any, x: Collection, y: Collection, advice: str = ""
) -> Array:
    """A view of `out`, or without it a new array."""
    if out is not None:
        return checked_out(out, shape, x.dtype, [x, y])
    return allocate(location, shape, x.dtype, advice or MEMMAP_ADVICE)


def require_room(location: ArrayLocation, shape: tuple[int, ...], dtype: np.dtype, advice: str = "") -> None:
    needed = math.prod(shape) * dtype.itemsize
    if needed > ALWAYS_FITS and needed > _room(location):
        raise _refusal(location, shape, dtype, advice)


def require_room_to_grow(location: ArrayLocation, needed: float, cause: str, advice: str) -> None:
    """Check a result whose size shows only as it is found. `needed` is in bytes."""
    if needed > ALWAYS_FITS and needed > _room(location):
        raise ResultTooLargeError(f"{cause} They need {needed / 1e9:,.1f} GB, which does not fit in memory. {advice}")


def _refusal(location: ArrayLocation, shape: tuple[int, ...], dtype: np.dtype, advice: str) -> MemoryError:
    needed = math.prod(shape) * dtype.itemsize
    place = "memory" if location.gpu is None else f"the memory of GPU {location.gpu}"
    cause = f"A {dtype} result of shape {shape} needs {needed:,} bytes ({needed / 1e9:.3g} GB), which does not fit in"
    return MemoryError(joined(f"{cause} {place}.", " " * bool(advice), advice))


def _room(location: ArrayLocation) -> int:
    if location.gpu is not None:  # Allocators cache free memory, and a card refuses at once anyway.
        return gpu_library.cupy().cuda.runtime.memGetInfo()[1]
    import psutil

    return psutil.virtual_memory().available  # The system would promise more, then kill the process.


def checked_out(out: Any, shape: tuple[int, ...], dtype: np.dtype, inputs: list[Collection]) -> Array:
    """A view of the caller's array, once it is sure that filling it will work and harm nothing."""
    if not (isinstance(out, np.ndarray) or is_cupy(out) or is_tensor(out)):
        raise TypeError(f"out must be an array or a memmap, got {type(out).__name__}.")
    if is_tensor(out) and (out.device.type not in ("cpu", "cuda") or out.requires_grad):
        raise ValueError("A tensor given as out must be on the CPU or a CUDA device, and need no gradient.")
    given = str(out.dtype).removeprefix("torch.")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {shape}.")
    if given != dtype.name:
        raise ValueError(f"out is {given}, but the result is {dtype}. Change one; dtype= sets the result's.")
    array = view(out)
    if is_cupy(array) and not array.flags.c_contiguous:
        raise ValueError("On a GPU, out must be C-contiguous.")
    if not is_cupy(array) and not array.flags.writeable:
        raise ValueError("out is read-only.")
    for collection in inputs:
        for source in collection.source if isinstance(collection.source, list) else [collection.source]:
            if _may_overlap(array, source):
                raise ValueError(f"out overlaps {collection.name}, which would be overwritten while in use.")
    return array


def _may_overlap(a: Array, b: Array) -> bool:
    """Compare their addresses, since CuPy's own test takes two imports of one tensor for separate memory."""
    if is_cupy(a) != is_cupy(b):
        return False
    (a_place, a_first, a_end), (b_place, b_first, b_end) = _extent(a), _extent(b)
    return a_place == b_place and a_first < b_end and b_first < a_end


def _extent(array: Array) -> tuple[Any, int, int]:
    """Where its bytes begin and end. Those of a memmap are counted in its file, which may be mapped twice."""
    place, origin, owner = None, array.data.ptr if is_cupy(array) else array.ctypes.data, array
    while isinstance(getattr(owner, "base", None), np.ndarray):
        owner = owner.base
    if isinstance(owner, np.memmap) and owner.filename is not None:
        place, origin = os.path.realpath(owner.filename), origin - owner.ctypes.data + owner.offset
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    first = origin + sum(reach for reach in reaches if reach < 0)
    return place, first, first + sum(map(abs, reaches)) + array.dtype.itemsize * (array.size > 0)


class LikeInput:
    """A result with a value for each value of a collection, and NaN where that has padding."""

    def __init__(self, collection: Collection, single: bool, location: ArrayLocation) -> None:
        self._collection, self._single, self._home = collection, single, location
        self._steps = collection.stored_lengths()
        self.starts = np.cumsum(self._steps) - self._steps
        self.values = allocate(location, (int(self._steps.sum()), collection.channels), collection.dtype)
        if (self._steps > collection.lengths).any():
            self.values.fill(np.nan)

    def put(self, indices: np.ndarray, block: Array) -> None:
        """Store a (series, time, channels) block."""
        starts, length, xp = self.starts[indices], block.shape[1], namespace(block)
        block = cast(block, self.values.dtype)
        if (np.diff(starts) == length).all():
            self.values[int(starts[0]) : int(starts[-1]) + length].reshape(block.shape)[...] = block
        else:
            self.values[xp.asarray(starts)[:, None] + xp.arange(length)] = block

    def delivered(self) -> Any:
        x, steps = self._collection, self._steps
        if steps.min() == steps.max():
            stack = x.in_callers_layout(self.values.reshape(len(steps), -1, x.channels))
            return self._home.deliver(stack[0] if self._single else stack)
        whole = self._home.deliver(self.values)
        spans = zip(self.starts.tolist(), steps.tolist(), strict=True)
        return [x.in_callers_layout(whole[start : start + length]) for start, length in spans]
