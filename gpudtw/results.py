"""Where a result goes: a new array that is known to fit, or the caller's own."""

import math
from typing import Any

import numpy as np

from gpudtw import gpu_library
from gpudtw.arrays import Array, Home, is_cupy, is_out_of_memory, is_tensor, namespace, view
from gpudtw.series import Collection

ALWAYS_FITS = 1 << 26  # bytes; asking the system would take longer than a small call


def allocate(home: Home, shape: tuple[int, ...], dtype: np.dtype, advice: str = "") -> Array:
    require_room(home, shape, dtype, advice)
    try:
        return home.empty(shape, dtype)
    except (MemoryError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise _refusal(home, shape, dtype, advice) from error
        raise


def matrix(home: Home, shape: tuple[int, ...], out: Any, x: Collection, y: Collection, advice: str = "") -> Array:
    """A view of `out`, or without it a new array."""
    if out is not None:
        return checked_out(out, shape, x.dtype, [x, y])
    return allocate(
        home, shape, x.dtype, advice or "Pass a memmap as out=, such as one from numpy.lib.format.open_memmap."
    )


def require_room(home: Home, shape: tuple[int, ...], dtype: np.dtype, advice: str = "") -> None:
    needed = math.prod(shape) * dtype.itemsize
    if needed > ALWAYS_FITS and needed > _room(home):
        raise _refusal(home, shape, dtype, advice)


def _refusal(home: Home, shape: tuple[int, ...], dtype: np.dtype, advice: str) -> MemoryError:
    needed = math.prod(shape) * dtype.itemsize
    place = "memory" if home.gpu is None else f"the memory of GPU {home.gpu}"
    return MemoryError(
        f"A {dtype} result of shape {shape} needs {needed:,} bytes ({needed / 1e9:.3g} GB), "
        f"which does not fit in {place}. {advice}".strip()
    )


def _room(home: Home) -> int:
    if home.gpu is not None:  # allocators cache free memory, and a card refuses at once anyway
        return gpu_library.cupy().cuda.runtime.memGetInfo()[1]
    import psutil

    return psutil.virtual_memory().available  # the system would promise more, then kill the process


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
            if is_cupy(source) == is_cupy(array) and namespace(array).may_share_memory(array, source):
                raise ValueError(f"out overlaps {collection.name}, which would be overwritten while in use.")
    return array


class LikeInput:
    """A result with a value for each value of a collection, and NaN where that has padding."""

    def __init__(self, collection: Collection, single: bool, home: Home) -> None:
        self._collection, self._single, self._home = collection, single, home
        self._steps = collection.stored_lengths()
        self.starts = np.cumsum(self._steps) - self._steps
        self.values = allocate(home, (int(self._steps.sum()), collection.channels), collection.dtype)
        if (self._steps > collection.lengths).any():
            self.values.fill(np.nan)

    def put(self, indices: np.ndarray, block: Array) -> None:
        """Store a (series, time, channels) block."""
        starts, length, xp = self.starts[indices], block.shape[1], namespace(block)
        if (np.diff(starts) == length).all():
            self.values[int(starts[0]) : int(starts[-1]) + length].reshape(block.shape)[...] = block
        else:
            self.values[xp.asarray(starts)[:, None] + xp.arange(length)] = block

    def delivered(self) -> Any:
        shape, steps = self._collection.shape, self._steps
        if steps.min() == steps.max():
            return self._home.deliver(self.values.reshape(shape if self._single else (len(steps), *shape)))
        whole = self._home.deliver(self.values.reshape(-1, *shape[1:]))
        return [
            whole[start : start + length] for start, length in zip(self.starts.tolist(), steps.tolist(), strict=True)
        ]
