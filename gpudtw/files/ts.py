"""The .ts format of the UEA archive, aeon and sktime."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gpudtw.files.dataset import (
    Dataset,
    is_listed,
    join_channels,
    labels_from_text,
    listed_classes,
    require_label,
    require_samples,
    stack_if_equal,
)
from gpudtw.files.text import lines_without_comments, quoted, to_samples

_STAMPED_VALUE = re.compile(r"\([^()]*,([^(),]*)\)")

Header = dict[str, list[str]]


def read_ts(path: Path, labels: str) -> Dataset:
    lines = lines_without_comments(path, "#%")
    header = _read_header(lines)
    labelled = _flag(header, "classlabel") or _flag(header, "targetlabel")
    classes = listed_classes(header.get("classlabel", [])[1:])
    channel_count = _count(header, "dimensions") or _count(header, "dimension")
    length = _count(header, "serieslength") if _flag(header, "equallength") else None
    X: list[np.ndarray] = []
    y = []
    for number, line in lines:
        # Times may hold colons, so they go before the line is split.
        fields = (_STAMPED_VALUE.sub(r"\1", line) if line.startswith("(") else line).split(":")
        if not X and not labelled:
            # Any header key may be missing, and a lone value after a series is no channel.
            labelled = labels in ("first", "last") or ("," in fields[0] and "," not in fields[-1])
        if labelled:
            if len(fields) < 2 or "," in fields[-1]:
                raise ValueError(f"line {number}: expected ':' and a label at the end of the line")
            label = fields.pop().strip()
            if labels != "none":
                y.append(require_label(label, number))
                if not is_listed(label, classes):
                    raise ValueError(f"line {number}: @classLabel does not list the label {quoted(label)}")
        channel_count = channel_count or len(fields)
        if len(fields) != channel_count:
            raise ValueError(f"line {number}: expected {channel_count} channels, found {len(fields)}")
        series = join_channels([to_samples(field.split(","), number) for field in fields])
        if length and len(series) != length:
            raise ValueError(f"line {number}: @seriesLength is {length}, but there are {len(series)} values")
        X.append(require_samples(series, number))
    return stack_if_equal(X), labels_from_text(y) if y else None


def _read_header(lines: Iterator[tuple[int, str]]) -> Header:
    header: Header = {}
    for number, line in lines:
        key, *values = line.split()
        if key.lower() == "@data":
            return header
        if not key.startswith("@"):
            raise ValueError(f"line {number}: expected a header line or @data, found {quoted(line)}")
        header[key[1:].lower()] = values
    raise ValueError("there is no @data line")


def _flag(header: Header, key: str) -> bool:
    return [value.lower() for value in header.get(key, [])[:1]] == ["true"]


def _count(header: Header, key: str) -> int | None:
    value = "".join(header.get(key, []))
    return int(value) if value.isdecimal() else None
