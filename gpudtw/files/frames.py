"""Frames of pandas and Polars, dicts of series, and Parquet files, as tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import is_time_name, naming_of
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
    if isinstance(source, Mapping) and request.id is None and not any(is_time_name(str(key)) for key in source):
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
    nested = [name for name, cell in frame.iloc[0].items() if pd.api.types.is_list_like(cell)]
    if nested:
        return _read_nested(frame, nested, request)
    is_long = frame.index.nlevels > 1 and naming_of(list(map(str, frame.columns))) != "steps"
    if is_long and request.form in ("auto", "long") and request.id is request.time is None:
        levels = [name or f"level_{level}" for level, name in enumerate(frame.index.names)]
        if not all(map(is_time_name, map(str, levels))):
            times = [name for name in levels if is_time_name(str(name))] or levels[-1:]
            request = replace(request, id=[name for name in levels if name not in times], time=times)
        frame = frame.rename_axis(levels)
    return read_table(_as_table(frame), request)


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
        if kind == "f" or (kind in "iu" and max(column.max(), -float(column.min())) < 2**53):
            numbers[position] = column.to_numpy(np.float64, na_value=np.nan)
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
    stacked["series number"] = np.repeat(np.arange(len(frames)), list(map(len, frames.values())))
    found = read_table(_as_table(stacked), replace(request, form="long", id="series number"))
    return replace(found, ids=_ids(frames))


def _read_series(series: dict[Any, Any], request: Request) -> Dataset:
    """The index of a pandas Series holds its times."""
    arrays = [np.asarray(values) for values in series.values()]
    for key, array in zip(series, arrays, strict=True):
        if array.ndim not in (1, 2) or array.size == 0 or array.shape[1:] != arrays[0].shape[1:]:
            raise ValueError(f"the series {quoted(key)} has shape {array.shape}, and the first has {arrays[0].shape}")
    stacked = pd.DataFrame(np.concatenate(arrays)).rename(columns=str)
    request = replace(request, form="long", id="id", values=list(stacked.columns), labels="none")
    stacked["id"] = np.repeat(np.arange(len(arrays)), list(map(len, arrays)))
    indexes = [values.index for values in series.values() if isinstance(values, pd.Series | pd.DataFrame)]
    if len(indexes) == len(arrays) and not all(index.equals(pd.RangeIndex(len(index))) for index in indexes):
        stacked["time"] = indexes[0].append(indexes[1:])
    return read_table(_as_table(stacked), request)


def _read_nested(frame: pd.DataFrame, nested: list[Any], request: Request) -> Dataset:
    """Each row is a series, with a channel in each cell that holds a sequence."""
    names = list(map(str, nested))
    channels = nested if request.values is None else [nested[j] for j in find_columns(names, request.values)]
    rows = frame[channels].itertuples(index=False, name=None)
    series = [row[0] if len(row) == 1 else pd.DataFrame(dict(enumerate(map(pd.Series, row)))) for row in rows]
    found = _read_series(dict(enumerate(series)), Request(align_times=request.align_times))
    # The other columns name and label the rows as they do beside any samples.
    others = _as_table(frame.drop(columns=nested).assign(samples=0.5))
    about_rows = read_table(others, replace(request, form="rows", values="samples", align_times=False))
    return replace(found, y=about_rows.y, ids=about_rows.ids, channels=list(map(str, channels)))


def _ids(series: Mapping[Any, Any]) -> np.ndarray:
    keys = [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in series]
    return pd.Index(keys, tupleize_cols=False).to_numpy()
