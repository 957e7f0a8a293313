"""Frames of pandas and Polars, dicts of series, and Parquet files, as tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import is_id_name, is_time_name, naming_of
from gpudtw.files.dataset import Dataset
from gpudtw.files.forms import read_table
from gpudtw.files.request import Request
from gpudtw.files.table import Table, find_columns
from gpudtw.files.text import quoted


def read_parquet(path: Path, request: Request) -> Dataset:
    try:
        with path.open("rb") as file:
            return read_frame(pd.read_parquet(file, engine="pyarrow"), request)
    except ImportError:
        raise ValueError('reading Parquet needs PyArrow: pip install ".[parquet]"') from None


def read_frame(source: Any, request: Request) -> Dataset:
    request.allow_only("form", "id", "time", "values", "labels", "align_times", source="a frame or a dict")
    if type(source).__name__.endswith("GroupBy"):
        return _read_frames({key: _as_pandas(part) for key, part in source}, request)
    if isinstance(source, Mapping) and not _holds_columns(source, request):
        if not source:
            raise ValueError("it holds no series")
        if all(hasattr(value, "columns") for value in source.values()):
            return _read_frames({key: _as_pandas(value) for key, value in source.items()}, request)
        if request.form == "auto":
            request.allow_only("align_times", source="a dict of series")
            return replace(_read_series(dict(source), request), ids=_ids(source), channels=None)
    frame = _as_pandas(source)
    if frame.empty:
        raise ValueError("it holds no series")
    nested = [name for name, column in frame.items() if column.dtype == object and _holds_sequences(column)]
    names = list(map(str, frame.columns))
    if nested and (request.values is None or frame.columns[find_columns(names, request.values)].isin(nested).any()):
        return _read_nested(frame, nested, request)
    frame = frame.drop(columns=nested) if nested else frame
    is_long = frame.index.nlevels > 1 and naming_of(list(map(str, frame.columns))) != "steps"
    if is_long and request.form in ("auto", "long") and request.id is request.time is None:
        levels = [name or f"level_{level}" for level, name in enumerate(frame.index.names)]
        if not all(map(is_time_name, map(str, levels))):
            kinds = (level.inferred_type for level in frame.index.levels)
            dates = [name for name, kind in zip(levels, kinds, strict=True) if kind.startswith(("date", "period"))]
            times = [name for name in levels if is_time_name(str(name))] or dates[-1:] or levels[-1:]
            request = replace(request, id=[name for name in levels if name not in times], time=times)
        frame = frame.rename_axis(levels)
    return read_table(_as_table(frame), request)


def _holds_columns(source: Mapping[Any, Any], request: Request) -> bool:
    """A dict is a table if one key holds times. Under "day" or "T", numbers that waver are just another series."""
    times = [cells for key, cells in source.items() if is_time_name(str(key))]
    if request.id is not None or (request.time is not None and not any(hasattr(v, "columns") for v in source.values())):
        return True
    if not times or len({np.shape(cells) for cells in source.values()}) > 1 or np.ndim(times[0]) != 1:
        return False
    has_ids = any(is_id_name(str(key)) or pd.Index(cells).dtype.kind not in "fiu" for key, cells in source.items())
    return has_ids or any(pd.Index(cells).is_monotonic_increasing for cells in times)


def _holds_sequences(column: pd.Series) -> bool:
    return any(map(pd.api.types.is_list_like, column.dropna().iloc[:1]))


def _as_pandas(source: Any) -> pd.DataFrame:
    if type(source).__module__.startswith("polars") and hasattr(source, "get_columns"):
        columns = {column.name: column.to_numpy() for column in source.get_columns()}
        return pd.DataFrame({name: list(cells) if cells.ndim > 1 else cells for name, cells in columns.items()})
    if not isinstance(source, pd.DataFrame | pd.Series | Mapping):
        raise TypeError(f"source must be a path, a pandas or Polars frame, or a dict; got {type(source).__name__}.")
    return (
        source.to_frame("value" if source.name is None else source.name)
        if isinstance(source, pd.Series)
        else pd.DataFrame(source)
    )


def _as_table(frame: pd.DataFrame) -> Table:
    """An index that does more than count the rows becomes the first columns."""
    index = frame.index
    levels = [] if index.name is None and index.equals(pd.RangeIndex(len(index))) else range(index.nlevels)
    columns = [*map(index.get_level_values, levels), *(column for _, column in frame.items())]
    numbers, text = np.full((len(columns), len(frame)), np.nan), {}
    for position, column in enumerate(columns):
        kind = column.dtype.kind
        floats = column.to_numpy(np.float64, na_value=np.nan) if kind in "fiu" else None
        if kind == "f" or (floats is not None and not (np.abs(floats) >= 2**53).any()):
            numbers[position] = floats
        else:
            codes, distinct = pd.factorize(column)
            text[position] = pd.Categorical.from_codes(codes, pd.Index(list(distinct)) if kind == "O" else distinct)
    return Table(["" if column.name is None else str(column.name).strip() for column in columns], [numbers.T], text)


def _read_frames(frames: dict[Any, pd.DataFrame], request: Request) -> Dataset:
    """Each frame is one series. They are stacked as a long table, which matches their columns by name."""
    request.allow_only("time", "values", "labels", "align_times", source="a frame for each series")
    first = next(iter(frames.values()))
    for key, frame in frames.items():
        if frame.empty or set(frame.columns) != set(first.columns):
            raise ValueError(f"the frame {quoted(key)} is empty, or has other columns than the first")
    stacked = pd.concat(frames.values())
    stacked["series key"] = _key_of_each_row(frames)
    found = read_table(_as_table(stacked), replace(request, form="long", id="series key"))
    return replace(found, ids=_ids(frames))


def _read_series(series: dict[Any, Any], request: Request) -> Dataset:
    """The index of a pandas Series holds its times."""
    arrays = list(map(_as_samples, series, series.values()))
    for key, array in zip(series, arrays, strict=True):
        if array.ndim not in (1, 2) or array.size == 0 or array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError(f"the series {quoted(key)} has shape {array.shape}, and the first has {arrays[0].shape}")
    stacked = pd.DataFrame(np.concatenate(arrays)).rename(columns=str)
    request = replace(request, form="long", id="id", values=list(stacked.columns), labels="none")
    stacked["id"] = _key_of_each_row(series)
    indexes = [values.index for values in series.values() if isinstance(values, pd.Series | pd.DataFrame)]
    # Unnamed integers out of order are what sorting a frame leaves behind.
    are_leftovers = any(i.name is None and i.dtype.kind == "i" and not i.is_monotonic_increasing for i in indexes)
    count_rows = all(index.equals(pd.RangeIndex(len(index))) for index in indexes)
    if len(indexes) == len(arrays) and not (count_rows or are_leftovers):
        stacked["time"] = indexes[0].append(indexes[1:])
    return read_table(_as_table(stacked), request)


def _as_samples(key: Any, values: Any) -> np.ndarray:
    try:
        if np.ma.isMaskedArray(values):
            return np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values)
        return (array if array.dtype.kind in "fiub" else np.where(pd.isna(array), np.nan, array)).astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"the series {quoted(key)} is not an array of numbers") from None


def _key_of_each_row(series: Mapping[Any, Any]) -> np.ndarray:
    """Keys serve as ids, so that errors name them."""
    keys = np.fromiter(series, object)
    return np.repeat(np.arange(len(keys)) if pd.isna(keys).any() else keys, list(map(len, series.values())))


def _read_nested(frame: pd.DataFrame, nested: list[Any], request: Request) -> Dataset:
    """Each row is a series, with a channel in each cell that holds a sequence. One such cell may hold the times."""
    names = list(map(str, nested))
    times = [name for name in nested if is_time_name(str(name)) and str(name).lower() != "t" and len(nested) > 1]
    times = times if request.time is None else [nested[j] for j in find_columns(names, request.time, "time")]
    channels = [name for name in nested if name not in times]
    channels = channels if request.values is None else [nested[j] for j in find_columns(names, request.values)]
    rows = frame[channels].itertuples(index=False, name=None)
    series = [row[0] if len(row) == 1 else pd.DataFrame(dict(enumerate(map(pd.Series, row)))) for row in rows]
    if times:
        steps = (pd.Index(list(cells), name="time") for cells in frame[times[0]])
        series = [pd.DataFrame(np.asarray(own), index) for own, index in zip(series, steps, strict=True)]
    found = _read_series(dict(enumerate(series)), Request(align_times=request.align_times))
    # The other columns name and label the rows as they do beside any samples.
    others = _as_table(frame.drop(columns=nested).assign(samples=0.5))
    about_rows = read_table(others, replace(request, form="rows", time=None, values="samples", align_times=False))
    return replace(found, y=about_rows.y, ids=about_rows.ids, channels=list(map(str, channels)))


def _ids(series: Mapping[Any, Any]) -> np.ndarray:
    keys = [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in series]
    return pd.Index(keys, tupleize_cols=False).to_numpy()
