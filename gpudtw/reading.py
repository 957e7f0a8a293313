"""Turns what callers pass into collections, and says what is wrong with it."""

import math
from typing import Any

import numpy as np

from gpudtw.arrays import Array, is_cupy, namespace, to_host, view
from gpudtw.extremes import peak_of
from gpudtw.messages import warn
from gpudtw.options import FLOAT32, FLOAT64
from gpudtw.series import Collection


def is_one_series(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 0 and getattr(value[0], "ndim", int(hasattr(value[0], "__len__"))) == 0
    array = view(value)
    return array.ndim == 1 and not (array.dtype == object and len(array) and hasattr(array[0], "__len__"))


def read_series(value: Any, name: str) -> Collection:
    """One series, as a collection of one."""
    array = real_array(value, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must be one series, (time,) or (time, channels); its shape is {array.shape}.")
    refuse_masked(value, name)
    collection = _from_array(array[None], name)
    _warn_if_swapped(collection, f"{name}.T")
    return _scanned(collection, single=True)


def read_collection(value: Any, name: str) -> Collection:
    if not isinstance(value, list | tuple):
        array = view(value)
        if not (array.dtype == object and array.ndim == 1):
            return _scanned(_from_stack(value, real_array(array, name), name))
        value = list(array)
    elif (table := from_numbers(value)) is not None and table.ndim == 2:
        return _scanned(_from_array(table, name))
    collection = _from_list(value, name)
    _warn_if_swapped(collection, f"[series.T for series in {name}]")
    return _scanned(collection)


def read_with_gaps(X: Any, name: str, single: bool) -> Collection:
    """A collection whose shapes are checked, but not its values."""
    if not isinstance(X, list | tuple):
        array = view(_unmasked(X))
        if single or array.dtype != object or array.ndim != 1:
            return _from_stack(None, real_array(array[None] if single else array, name), name)
    collection = _from_list([X] if single else list(map(_unmasked, X)), name)
    _warn_if_swapped(collection, f"[series.T for series in {name}]")
    return collection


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


def _from_array(array: Array, name: str) -> Collection:
    if array.size == 0:
        raise ValueError(f"{name} is empty: it has {len(array)} series of shape {array.shape[1:]}.")
    source = array if array.ndim == 3 else array[:, :, None]
    lengths = np.full(len(array), array.shape[1], np.int64)
    return Collection(name, source, lengths, array.shape[1:], natural_dtype({array.dtype}))


def _from_stack(value: Any, array: Array, name: str) -> Collection:
    if array.ndim not in (2, 3):
        hint = f" For one series, pass [{name}]." if array.ndim == 1 else ""
        raise ValueError(
            f"{name} must be (series, time), (series, time, channels) or a list of series; "
            f"its shape is {array.shape}.{hint}"
        )
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        index = np.argwhere(value.mask)[0, 0]
        refuse_masked(value[index], f"{name} series {index}")
    collection = _from_array(array, name)
    transpose = f"{name}.transpose(0, 2, 1)"
    if array.shape[1] == 1 and collection.channels > 1:
        raise ValueError(
            f"{name} has shape {array.shape}: one time step and {collection.channels} channels. "
            f"A collection is (series, time, channels); use {transpose}."
        )
    _warn_if_swapped(collection, transpose)
    return collection


def _from_list(items: Any, name: str) -> Collection:
    if len(items) == 0:
        raise ValueError(f"{name} is empty: it has no series.")
    arrays = []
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
        arrays.append(array)
    source = [array if array.ndim == 2 else array[:, None] for array in arrays]
    for index, series in enumerate(source):
        if series.shape[1] != source[0].shape[1]:
            raise ValueError(
                f"The series of {name} must have the same number of channels, but series 0 has shape "
                f"{arrays[0].shape} and series {index} has {arrays[index].shape}. A series is (time, channels)."
            )
    if len(set(map(type, source))) > 1:  # some are on a GPU, so the call's home is there
        xp = namespace(next(filter(is_cupy, source)))
        source = [xp.asarray(series) for series in source]
    lengths = np.array([len(series) for series in source], np.int64)
    return Collection(name, source, lengths, arrays[0].shape, natural_dtype({array.dtype for array in arrays}))


def looks_swapped(channels: int, steps: int) -> bool:
    return channels > 4 * steps


def _warn_if_swapped(collection: Collection, transpose: str) -> None:
    if collection.channels > 4 and looks_swapped(collection.channels, steps := collection.longest):
        warn(
            f"{collection.name} has {collection.channels} channels but only {steps} time steps. "
            f"If its axes are swapped, use {transpose}.",
        )


def _scanned(collection: Collection, single: bool = False) -> Collection:
    """Find the peak, trim NaN padding, and refuse any other value that is not finite."""
    listed = isinstance(collection.source, list)
    for chunk in collection.chunks():
        values = collection.take(chunk).values if listed else collection.source[chunk]
        peak = peak_of(values)
        if not math.isfinite(peak) and listed:
            peak = 0.0
            for index in range(chunk.start, chunk.stop):
                peak = max(peak, _trim(collection, collection.source[index][None], index, single))
        elif not math.isfinite(peak):
            peak = _trim(collection, values, chunk.start, single)
        collection.peak = max(collection.peak, peak)
    return collection


def _trim(collection: Collection, block: Array, first: int, single: bool) -> float:
    """Record the lengths of a (series, time, channels) block, and return its peak."""
    xp = namespace(block)
    steps = xp.arange(1, block.shape[1] + 1)
    lengths = (~xp.isnan(block).all(axis=2) * steps).max(axis=1)
    broken = ~xp.isfinite(block).all(axis=2) & (steps <= lengths[:, None])
    if bool(broken.any()) or int(lengths.min()) == 0:
        index = int((broken.any(axis=1) | (lengths == 0)).argmax())
        where = collection.name if single else f"{collection.name} series {first + index}"
        if int(lengths[index]) == 0:
            raise ValueError(f"{where} is empty: it holds only NaN.")
        position = int(broken[index].argmax())
        if bool(xp.isnan(block[index, position]).any()):
            advice = "NaN may only pad the end of a series; interpolate_missing fills gaps."
            raise ValueError(f"{where} has NaN at position {position}. {advice}")
        raise ValueError(f"{where} has an infinite value at position {position}.")
    collection.lengths[first : first + len(block)] = to_host(lengths)
    return float(xp.nanmax(abs(block)))
