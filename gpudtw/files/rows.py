"""Tables with a series in each row."""

import re
from collections import Counter

import numpy as np

from gpudtw._inputs.column_names import DATE_OR_TIME, is_compact_date, naming_of, stem_of
from gpudtw.files.columns import Columns
from gpudtw.files.dataset import Dataset, SeriesArrays, row_ends, split_series
from gpudtw.files.request import UnclearError
from gpudtw.files.table import LAST_CELLS, Table
from gpudtw.files.text import quoted, to_number
from gpudtw.files.times import read_times
from gpudtw.files.unnamed_labels import refuse_labels_in_last_column, starts_with_labels


def read_rows(columns: Columns) -> Dataset:
    table, request, values = columns.table, columns.request, columns.values
    if request.align_times:
        request.allow_only("form", "id", "values", "labels", "header", source="a table with a series in each row")
    _refuse_odd_names(columns)
    text = [column for column in columns.text if request.values is not None or not values[0] < column < values[-1]]
    if values[0] == 0 and 1 in set(columns.text) - set(text):
        raise UnclearError("a column of numbers stands before the text, so it may be an index", {"labels": "index"})
    for column in sorted(set(columns.text) - set(text)):
        table.numbers([column])  # Text amid the samples is a fault, which this names.
    label = _declared_label(columns, text)
    if request.values is None and request.labels != "none":
        if label is None and starts_with_labels(columns, values):
            label, values = values[0], values[1:]
        elif label is None:
            refuse_labels_in_last_column(columns, values)
    ids = _ids(columns, text)
    inner_gaps = [line for line, row in table.empty_rows.items() if 0 < row < len(table)]
    if inner_gaps and label is None and ids is None:
        raise ValueError(f"line {inner_gaps[0]}: the row is empty, so the series below would move up; delete it")
    values, times = _in_order_of_time(table, values)
    y, X = None if label is None else table.labels(label), _series(table, values)
    return Dataset(X, y, ids, None if times is None else [times[: len(series)] for series in X])


def odd_columns(columns: Columns) -> list[int]:
    """Beside t0, t1, t2, a column named "weight" is probably no time step."""
    if columns.naming != "words" or columns.request.values is not None:
        return []
    stems = {column: stem_of(columns.table.name(column)) for column in columns.values}
    usual, count = Counter(stems.values()).most_common(1)[0]
    steps = [column for column, stem in stems.items() if stem == usual]
    if count < 3 or count < len(stems) / 2 or steps[-1] - steps[0] >= count:
        return []
    is_steps = naming_of(list(map(columns.table.name, steps))) in ("steps", "neutral")
    return [column for column, stem in stems.items() if stem != usual] if is_steps else []


def _refuse_odd_names(columns: Columns) -> None:
    odd, table, labels = odd_columns(columns), columns.table, columns.request.labels
    if odd == columns.values[:1] and labels == "auto" and starts_with_labels(columns, columns.values, may_refuse=False):
        return
    if len(odd) > (labels == "none"):
        steps = [table.name(column) for column in columns.values if column not in odd]
        offer = {"values": slice(steps[0], steps[-1])}
        if len(columns.text) > 1 and not columns.ids and columns.groups(columns.text).max() + 1 == len(table):
            offer = {"id": columns.names(columns.text)} | offer
        as_labels = [{"labels": table.name(odd[0])}] * (len(odd) == 1 and labels == "auto" and not columns.labels)
        raise UnclearError(f"the column {quoted(table.name(odd[0]))} is not named like the samples", offer, *as_labels)


def _declared_label(columns: Columns, text: list[int]) -> int | None:
    if columns.label is not None or columns.request.labels == "none":
        return columns.label
    candidates = columns.labels or text or columns.flags
    if len(candidates) > 1:
        offers = ({"labels": "last" if column == LAST_CELLS else columns.table.name(column)} for column in candidates)
        raise UnclearError("several columns could hold the labels", *offers, {"labels": "none"})
    return candidates[0] if candidates else None


def _ids(columns: Columns, text: list[int]) -> np.ndarray | None:
    """Named ids, or else an index that does not just count the rows, dates, or text that never repeats."""
    table = columns.table
    if columns.ids:
        return table.ids(columns.ids)
    for column in columns.index + columns.times + (text if table.header or len(table) > 2 else []):
        if len(names := table.cells(column).categories) == len(table):
            countings = _numerals(0, len(table)), _numerals(1, len(table))
            if list(map(str, names)) not in countings:
                return table.ids([column])
    return None


def _numerals(first: int, count: int) -> list[str]:
    return list(map(str, range(first, first + count)))


def _series(table: Table, values: list[int]) -> SeriesArrays:
    parts = [part for part in table.numbers(values) if len(part)]
    if all(part.shape[1] == parts[0].shape[1] and not np.isnan(part[:, -1]).any() for part in parts):
        return np.concatenate(parts, out=np.empty((len(table), parts[0].shape[1])))
    lengths = list(map(row_ends, parts))
    if (every := np.concatenate(lengths)).min() == 0:
        raise ValueError(f"{table.place(int(every.argmin()))}: the series has no values; fill it in or delete it")
    flat = np.concatenate(
        [part[np.arange(part.shape[1]) < own[:, None]] for part, own in zip(parts, lengths, strict=True)]
    )
    return split_series(flat, np.cumsum(every) - every, every)


def _in_order_of_time(table: Table, values: list[int]) -> tuple[list[int], np.ndarray | None]:
    """The columns, and the times in their names. Dates and years are sorted, and so is t1, t10, t2."""
    names = [table.header[column] for column in values if column < len(table.header)]
    if len(names) < len(values) or names == _numerals(0, len(names)):
        return values, None
    if names == sorted(names) and len({re.sub(r"\d+$", "#", name) for name in names}) == 1:
        values = sorted(values, key=lambda column: len(table.name(column)))
        names = list(map(table.name, values))
    if not all(DATE_OR_TIME.match(name) or (name and to_number(name, table.decimal) is not None) for name in names):
        return values, None
    try:
        ranks, times = read_times(names, str, table.decimal)
    except ValueError:  # The order of the columns then stands.
        return values, np.array(names)
    if len(times) == len(names) and (times.dtype.kind == "M" or all(map(is_compact_date, names))):
        return [values[position] for position in np.argsort(ranks)], times
    return values, times[ranks]
