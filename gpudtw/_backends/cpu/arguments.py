"""The arrays that the kernels take and keep, by name."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from gpudtw._backends.cpu.vectors import as_integers, splat, store_run
from gpudtw._core.batch import Batch
from gpudtw._core.jit import inlined

LANE_VECTORS = 4  # that `lanes_in` takes from a kernel's scratch memory


class BatchArrays(NamedTuple):
    """A `Batch` inside a kernel. It is passed as a plain tuple, since Numba is slow to dispatch on a named one."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    radii: np.ndarray


class Lanes(NamedTuple):
    """One integer for each lane of a vector."""

    row: np.ndarray  # the series of x that the lane holds
    column: np.ndarray  # the series of y
    lowest: np.ndarray  # diagonal of the pair's band
    span: np.ndarray  # from there to its highest diagonal


@inlined
def lanes_in(memory: np.ndarray) -> Lanes:
    integers = as_integers(memory)
    return Lanes(integers[0], integers[1], integers[2], integers[3])


@inlined
def share_band(lanes: Lanes, band: Any) -> None:
    """Give all lanes one band."""
    store_run(lanes.lowest, 0, splat(lanes.lowest, band.lowest))
    store_run(lanes.span, 0, splat(lanes.span, band.highest - band.lowest))


@register_jitable
def series_at(batch: Batch | BatchArrays, index: int) -> np.ndarray:
    return batch.values[batch.starts[index] : batch.starts[index] + batch.lengths[index]]


def fields_of(batch: Batch) -> tuple[Any, ...]:
    """Those of `BatchArrays`."""
    return frozen(batch.values), batch.starts, batch.lengths, batch.radii


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba would otherwise compile each kernel for writable input as well."""
    view = array.view()
    view.setflags(write=False)
    return view
