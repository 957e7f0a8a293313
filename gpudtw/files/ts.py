"""The .ts format of the UEA archive, aeon and sktime, and the .tsf format of the Monash archive."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from gpudtw._inputs.column_names import LABEL_NAMES
from gpudtw.files.dataset import (
    Dataset,
    checked_label,
    join_channels,
    labels_from_text,
    listed_classes,
    stack_if_equal,
    text_array,
    without_padding,
)
from gpudtw.files.request import Request
from gpudtw.files.text import Lines, lines_without_comments, quoted, to_samples

_STAMPED_VALUE = re.compile(r"\(([^()]*),([^(),]*)\)")
_FREQUENCIES: dict[str, np.timedelta64] = {
    "yearly": np.timedelta64(12, "M"),
    "quarterly": np.timedelta64(3, "M"),
    "monthly": np.timedelta64(1, "M"),
    "weekly": np.timedelta64(7, "D"),
    "daily": np.timedelta64(1, "D"),
    "hourly": np.timedelta64(1, "h"),
    "half_hourly": np.timedelta64(30, "m"),
    "10_minutes": np.timedelta64(10, "m"),
    "minutely": np.timedelta64(1, "m"),
    "4_seconds": np.timedelta64(4, "s"),
}

Header = dict[str, list[str]]


def read_ts(path: Path, request: Request) -> Dataset:
    request.allow_only("align_times", source="a .ts file")
    lines = lines_without_comments(path, "#%")
    header = _read_header(lines)
    labelled = _flag(header, "classlabel") or _flag(header, "targetlabel")
    classes = listed_classes(header["classlabel"][1:])
    channel_count = _count(header, "dimensions") or _count(header, "dimension")
    length = _count(header, "serieslength") if _flag(header, "equallength") else None
    X: list[np.ndarray] = []
    stamps: list[np.ndarray | None] = []
    y, numbers = [], []
    for number, line in lines:
        # Times may hold colons, so they go before the line is split.
        fields = (_STAMPED_VALUE.sub(r"\2", line) if line.startswith("(") else line).split(":")
        if not X and not labelled:
            # Any header key may be missing, and a lone value after a series is no channel.
            labelled = request.labels in ("first", "last") or ("," in fields[0] and "," not in fields[-1])
        if labelled:
            if len(fields) < 2 or "," in fields[-1]:
                raise ValueError(f"line {number}: expected ':' and a label at the end of the line")
            label = fields.pop().strip()
            if request.labels != "none":
                y.append(checked_label(label, number, classes))
        channel_count = channel_count or len(fields)
        if len(fields) != channel_count:
            raise ValueError(f"line {number}: expected {channel_count} channels, found {len(fields)}")
        channels = [to_samples(field.split(",") if field or line[0] != "(" else [], number) for field in fields]
        own, series = _joined_by_time(line, channels, number) if line[0] == "(" else (None, join_channels(channels))
        if stamps and (own is None) != (stamps[0] is None):
            raise ValueError(f"line {number}: some series have times and some have none")
        if length and len(series) != length:
            raise ValueError(f"line {number}: @seriesLength is {length}, but there are {len(series)} values")
        X.append(series)
        stamps.append(own)
        numbers.append(number)
    return replace(_collected(X, stamps, numbers, request), y=labels_from_text(y) if y else None)


def read_tsf(path: Path, request: Request) -> Dataset:
    request.allow_only("align_times", source="a .tsf file")
    lines = lines_without_comments(path, "#")
    header = _read_header(lines)
    names, frequency = [name.lower() for name in header["attribute"][::2]], "".join(header["frequency"])
    X, stamps, numbers, ids, y = [], [], [], [], []
    for number, line in lines:
        *cells, values = line.split(":")
        if len(cells) != len(names):
            raise ValueError(f"line {number}: the header declares {len(names)} attributes, but there are {len(cells)}")
        attributes = dict(zip(names, cells, strict=True))
        X.append(to_samples(values.split(","), number))
        stamps.append(_regular_times(attributes.get("start_timestamp"), frequency, len(X[-1]), number))
        numbers.append(number)
        ids += [attributes.get("series_name", cells[0])] if cells else []
        if request.labels != "none":
            y += [checked_label(attributes[name], number, set()) for name in names if name in LABEL_NAMES][:1]
    found = _collected(X, stamps, numbers, request)
    return replace(found, y=labels_from_text(y) if y else None, ids=text_array(ids) if ids else None)


def _joined_by_time(line: str, channels: list[np.ndarray], number: int) -> tuple[np.ndarray, np.ndarray]:
    """The times that any channel has, and the (time, channels) values at them."""
    times = [time.strip() for time, _ in _STAMPED_VALUE.findall(line)]
    columns = np.repeat(np.arange(len(channels)), list(map(len, channels)))
    if len(times) != len(columns) or len(set(zip(times, columns.tolist(), strict=True))) < len(times):
        raise ValueError(f"line {number}: each value needs a time of its own, as in (time,value)")
    rows = {time: row for row, time in enumerate(dict.fromkeys(times))}
    series = np.full((len(rows), len(channels)), np.nan)
    series[[rows[time] for time in times], columns] = np.concatenate(channels)
    return np.array(list(rows), object), series


def _regular_times(start: str | None, frequency: str, count: int, number: int) -> np.ndarray | None:
    if start is None or frequency not in _FREQUENCIES:
        return None
    try:
        first = np.datetime64(datetime.strptime(start.strip(), "%Y-%m-%d %H-%M-%S"), "s")
    except ValueError:
        raise ValueError(f"line {number}: {quoted(start)} is not a time such as 2024-01-31 23-59-59") from None
    steps = np.arange(count) * _FREQUENCIES[frequency]
    if steps.dtype != "m8[M]":
        return first + steps
    months = first.astype("M8[M]") + steps
    # The 31st of a month is followed by the last day of the next.
    return np.minimum(
        months.astype("M8[s]") + (first - months[0]),
        (months + np.timedelta64(1, "M")).astype("M8[s]") - np.timedelta64(1, "D"),
    )


def _collected(X: list[np.ndarray], stamps: list, numbers: list[int], request: Request) -> Dataset:
    if not X or any(own is None for own in stamps):
        request.allow_only(source="series without times")
        return Dataset(
            stack_if_equal([without_padding(series, f"line {n}") for series, n in zip(X, numbers, strict=True)])
        )
    # Only files with times load pandas.
    from gpudtw.files.steps import collect_steps
    from gpudtw.files.times import read_times

    groups = np.repeat(np.arange(len(X)), list(map(len, X)))

    def place(row: int) -> str:
        return f"line {numbers[groups[row]]}"

    samples = np.concatenate(X).reshape(len(groups), -1)
    return collect_steps(samples, groups, read_times(np.concatenate(stamps), place), request.align_times, place)


def _read_header(lines: Lines) -> Header:
    header: Header = defaultdict(list)
    for number, line in lines:
        key, *values = line.split()
        if key.lower() == "@data":
            return header
        if not key.startswith("@"):
            raise ValueError(f"line {number}: expected a header line or @data, found {quoted(line)}")
        header[key[1:].lower()] += values
    raise ValueError("there is no @data line")


def _flag(header: Header, key: str) -> bool:
    return [value.lower() for value in header[key][:1]] == ["true"]


def _count(header: Header, key: str) -> int | None:
    value = "".join(header[key][:1])
    return int(value) if value.isdecimal() else None
