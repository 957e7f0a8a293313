"""Turns what callers pass into collections, and says what is wrong with it."""

import math
from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, is_cupy, namespace, to_host, view
from gpudtw._core.extremes import peak_range
from gpudtw._core.messages import counted, joined, keyword, worded
from gpudtw._inputs.collection import SUBNORMAL_PEAK, Collection
from gpudtw._inputs.frames import Names, column_names, refuse_reordered, refuse_tables

LAYOUT_ADVICE = joined(
    "A series is (time, channels), or (channels, time) with ", keyword("layout", "channels_first"), "."
)


def is_one_series(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and getattr(value[0], "ndim", int(hasattr(value[0], "__len__"))) == 0
    refuse_tables(value, "X")
    array = view(value)
    return array.ndim == 1 and not (array.dtype == object and len(array) and hasattr(array[0], "__len__"))


def read_series(value: Any, name: str, layout: str | None) -> Collection:
    """One series, as a collection of one."""
    array = real_array(value, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be one series, (time,) or (time, channels); its shape is {array.shape}.")
    refuse_masked(value, name)
    if layout is None and array.ndim == 2:
        refuse_swapped(name, array.shape)
    return _scanned(_from_array(array[None], name, layout, column_names(value)), single=True)


def read_collection(value: Any, name: str, layout: str | None, ids: Any = None) -> Collection:
    """Errors call a series by its position, and by its entry in `ids` if there are any."""
    collection = _as_collection(value, name, layout)
    collection.ids = ids
    return _scanned(collection)


def _as_collection(value: Any, name: str, layout: str | None) -> Collection:
    if not isinstance(value, list | tuple):
        refuse_tables(value, name)
        array = view(value)
        if not (array.dtype == object and array.ndim == 1):
            return _from_stack(value, real_array(array, name), name, layout)
        value = list(array)
    elif (table := from_numbers(value)) is not None and table.ndim == 2:
        return _from_array(table, name, layout)
    return _from_list(value, name, layout)


def read_with_gaps(X: Any, name: str, layout: str | None, single: bool) -> Collection:
    """A collection whose shapes are checked, but not its values."""
    if not isinstance(X, list | tuple):
        refuse_tables(X, name)
        array = view(_unmasked(X))
        if single or array.dtype != object or array.ndim != 1:
            return _from_stack(None, real_array(array[None] if single else array, name), name, layout)
    return _from_list([X] if single else list(map(_unmasked, X)), name, layout)


def looks_swapped(steps: int, channels: int) -> bool:
    """The test for one series, or for the longest in a list. A 3-D array needs only more channels than steps."""
    return channels > 4 * steps


def refuse_swapped(name: str, shape: tuple[int, int]) -> None:
    if shape[0] and looks_swapped(*shape):
        raise _ambiguous(f"{name} has shape {shape}", *shape)


def refuse_single_steps(names: str, x_shape: tuple[int, ...], y_shape: tuple[int, ...], layout: str | None) -> None:
    """A pair of single steps has nothing to warp, so they are far more likely two series of one channel."""
    if layout is None and x_shape == y_shape and len(x_shape) == 2 and x_shape[0] == 1 < x_shape[1]:
        raise _ambiguous(f"{names} have shape {x_shape}", *x_shape)


def _ambiguous(subject: str, steps: int, channels: int) -> ValueError:
    first = keyword("layout", "time_first"), f" for {counted(steps, 'step')} of {channels} channels"
    second = keyword("layout", "channels_first"), f" for {counted(steps, 'channel')} of {channels} steps"
    return ValueError(joined(f"{subject}, whose axes may be swapped. Pass ", *first, ", or ", *second, "."))


def _unmasked(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "fiubO":
        return np.where(value.mask, np.nan, value.data)
    return value


def from_numbers(items: Any) -> np.ndarray | None:
    """A list of Python's numbers, or of equally long such lists, converted in one go."""
    first = items[0][0] if items and type(items[0]) is list and items[0] else items[0] if items else None
    if type(first) not in (int, float) or (type(items[0]) is list and set(map(type, items)) != {list}):
        return None
    try:
        array = np.array(items)
    except (TypeError, ValueError):
        return None
    return array if array.dtype.kind in "fi" else None


def real_array(value: Any, name: str) -> Array:
    try:
        array = view(value)
        if array.dtype == object and not any(isinstance(item, str | bytes) for item in array.flat):
            array = array.astype(FLOAT64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a regular array of real numbers: {error}") from error
    if array.dtype.kind not in "fiub":
        held = "text" if array.dtype.kind in "OSUT" else f"{array.dtype} values"
        raise ValueError(f"{name} must hold real numbers, but holds {held}.")
    return array


def refuse_masked(value: Any, name: str) -> None:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        position = np.argwhere(value.mask)[0, 0]
        raise ValueError(f"{name} has a masked value at position {position}. Fill or remove it.")


def natural_dtype(dtypes: set[np.dtype]) -> np.dtype:
    return FLOAT32 if all(dtype.char == "f" for dtype in dtypes) else FLOAT64


def _from_array(array: Array, name: str, layout: str | None, names: Names = None) -> Collection:
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has {len(array)} series of shape {array.shape[1:]}.")
    channels_first, dtype = layout == "channels_first", natural_dtype({array.dtype})
    array = array.swapaxes(1, 2) if channels_first and array.ndim == 3 else array
    source, lengths = array if array.ndim == 3 else array[:, :, None], np.empty(len(array), np.int64)
    lengths.fill(array.shape[1])
    return Collection(name, source, lengths, array.shape[1:], dtype, dtype, channels_first, column_names=names)


def _from_stack(value: Any, array: Array, name: str, layout: str | None) -> Collection:
    if array.ndim not in (2, 3):
        hint = f" For one series, pass [{name}]." if array.ndim == 1 else ""
        raise ValueError(
            f"{name} must be (series, time), (series, time, channels) or a list of series; "
            f"its shape is {array.shape}.{hint}"
        )
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        index = np.argwhere(value.mask)[0, 0]
        refuse_masked(value[index], f"{name} series {index}")
    collection = _from_array(array, name, layout, column_names(value))
    if layout is None and collection.channels > array.shape[1]:
        raise _ambiguous(f"{name} has shape {array.shape}", *array.shape[1:])
    return collection


def _from_list(items: Any, name: str, layout: str | None) -> Collection:
    if len(items) == 0:
        raise ValueError(f"{name} is empty: it has no series.")
    arrays, names = [], column_names(items[0])
    for index, item in enumerate(items):
        plain = type(item) is np.ndarray and item.dtype.kind == "f"
        array = item if plain else real_array(item, f"{name} series {index}")
        if array.ndim not in (1, 2):
            hint = f" For one series, pass [{name}]." if array.ndim == 0 else ""
            raise ValueError(
                f"{name} series {index} must be (time,) or (time, channels); its shape is {array.shape}.{hint}"
            )
        if array.size == 0:
            raise ValueError(f"{name} series {index} is empty.")
        if not plain:
            refuse_masked(item, f"{name} series {index}")
            refuse_reordered(f"Series 0 and {index} of {name}", names, column_names(item))
        arrays.append(array)
    channels_first = layout == "channels_first"
    source = [array[:, None] if array.ndim == 1 else array.T if channels_first else array for array in arrays]
    for index, series in enumerate(source):
        if series.shape[1] != source[0].shape[1]:
            raise ValueError(
                f"The series of {name} must have the same number of channels, but series 0 has shape "
                f"{arrays[0].shape} and series {index} has {arrays[index].shape}. {LAYOUT_ADVICE}"
            )
    if len(set(map(type, source))) > 1:  # Some are on a GPU, so the call runs there.
        xp = namespace(next(filter(is_cupy, source)))
        source = [xp.asarray(series) for series in source]
    lengths = np.array([len(series) for series in source], np.int64)
    if layout is None and looks_swapped(steps := int(lengths.max()), channels := source[0].shape[1]):
        raise _ambiguous(f"The longest series of {name} has shape {steps, channels}", steps, channels)
    dtype = natural_dtype({array.dtype for array in arrays})
    return Collection(
        name, source, lengths, source[0].shape[: arrays[0].ndim], dtype, dtype, channels_first, column_names=names
    )


def _scanned(collection: Collection, single: bool = False) -> Collection:
    """Find the peaks, trim NaN padding, and refuse any other value that is not finite."""
    for chunk in collection.chunks():
        series = collection.source[chunk]
        peaks = [peak_range(series)]
        if not math.isfinite(peaks[0][1]):
            blocks = [one[None] for one in series] if isinstance(series, list) else [series]
            peaks = [_trim(collection, block, first, single) for first, block in enumerate(blocks, chunk.start)]
        for least, most in peaks:
            collection.least_peak, collection.peak = min(collection.least_peak, least), max(collection.peak, most)
    if collection.least_peak < SUBNORMAL_PEAK:
        collection.work_dtype = FLOAT64
    return collection


def _trim(collection: Collection, block: Array, first: int, single: bool) -> tuple[float, float]:
    """Record the lengths of a (series, time, channels) block, and return its least and greatest peak."""
    xp = namespace(block)
    steps = xp.arange(1, block.shape[1] + 1)
    lengths = (~xp.isnan(block).all(axis=2) * steps).max(axis=1)
    broken = ~xp.isfinite(block).all(axis=2) & (steps <= lengths[:, None])
    if bool(broken.any()) or int(lengths.min()) == 0:
        index = int((broken.any(axis=1) | (lengths == 0)).argmax())
        where = collection.name if single else collection.name_of(first + index)
        if int(lengths[index]) == 0:
            raise ValueError(f"{where} is empty: it holds only NaN.")
        position = int(broken[index].argmax())
        if bool(xp.isnan(block[index, position]).any()):
            advice = worded(
                "NaN may only pad the end of a series; interpolate_missing fills gaps.", "Fill gaps with --interpolate."
            )
            raise ValueError(joined(f"{where} has NaN at position {position}. ", advice))
        raise ValueError(f"{where} has an infinite value at position {position}.")
    collection.lengths[first : first + len(block)] = to_host(lengths)
    return peak_range(xp.where(xp.isnan(block), block.dtype.type(0), block))
