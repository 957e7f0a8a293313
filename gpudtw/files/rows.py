"""Tables with a series in each row."""

from collections import Counter

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import DATE_OR_TIME, naming_of, stem_of
from gpudtw.files.columns import Columns
from gpudtw.files.dataset import Dataset, SeriesArrays, is_whole, row_ends, split_series
from gpudtw.files.request import UnclearError
from gpudtw.files.table import Table
from gpudtw.files.text import quoted, to_number
from gpudtw.files.times import read_times


def read_rows(columns: Columns) -> Dataset:
    table, request, values = columns.table, columns.request, columns.values
    if request.align_times:
        request.allow_only("form", "id", "values", "labels", "header", source="a table with a series in each row")
    _refuse_odd_names(columns)
    text = [column for column in columns.text if request.values is not None or not values[0] < column < values[-1]]
    table.numbers(sorted(set(columns.text) - set(text)) or values[:1])  # Text amid the samples is a fault.
    label = _declared_label(columns, text)
    if request.values is None and request.labels != "none":
        if label is None and _starts_with_labels(columns, values):
            label, values = values[0], values[1:]
        elif label is None:
            _refuse_labels_in_last_column(columns, values)
    ids = _ids(columns, text)
    inner_gaps = [line for line, row in table.empty_rows.items() if 0 < row < len(table)]
    if inner_gaps and label is None and ids is None:
        raise ValueError(f"line {inner_gaps[0]}: the row is empty, so the series below would move up; delete it")
    y, X = None if label is None else table.labels(label), _series(table, values)
    return Dataset(X, y, ids, _times(table, values, X))


def is_archive_file(name: str) -> bool:
    """The files of the UCR archive start each row with its label."""
    return name.removesuffix(".gz").rpartition(".")[0].endswith(("_TRAIN", "_TEST"))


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
    if (
        len(odd) == 1
        and odd[0] == columns.values[0]
        and labels == "auto"
        and _starts_with_labels(columns, columns.values, False)
    ):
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
        offers = ({"labels": "last" if column < 0 else columns.table.name(column)} for column in candidates)
        raise UnclearError("several columns could hold the labels", *offers, {"labels": "none"})
    return candidates[0] if candidates else None


def _ids(columns: Columns, text: list[int]) -> np.ndarray | None:
    """Named ids, or else an index that does not just count the rows, dates, or text that never repeats."""
    table = columns.table
    if columns.ids:
        return table.ids(columns.ids)
    for column in columns.index + columns.times + text * (bool(table.header) or len(table) > 2):
        names = table.cells(column).categories
        if len(names) == len(table) and list(map(str, names)) not in (_numerals(0, names), _numerals(1, names)):
            return table.ids([column])
    return None


def _numerals(first: int, names: pd.Index) -> list[str]:
    return list(map(str, range(first, first + len(names))))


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


def _times(table: Table, values: list[int], X: SeriesArrays) -> list[np.ndarray] | None:
    """Those of a header of dates, years or other numbers, unless it just counts the columns."""
    names = [table.header[column] for column in values if column < len(table.header)]
    if len(names) < len(values) or names == _numerals(0, names):
        return None
    if not all(DATE_OR_TIME.match(name) or (name and to_number(name, table.decimal) is not None) for name in names):
        return None
    try:
        ranks, distinct = read_times(names, str, table.decimal)
    except ValueError:  # The order of the columns stands, so such names can stay as they are.
        ranks, distinct = np.arange(len(names)), np.array(names)
    times = distinct[ranks]
    return [times[: len(series)] for series in X]


def _starts_with_labels(columns: Columns, values: list[int], may_refuse: bool = True) -> bool:
    """Tell from its numbers whether an undeclared first column holds labels."""
    table = columns.table
    first = table.column(values[0])
    first = first[~np.isnan(first)]
    if len(values) < 2 or not len(first) or not is_whole(first) or columns.naming == "steps":
        return False
    file = table.path.name if table.path and not table.header else ""
    if is_archive_file(file):
        return True
    by_convention = ".tsv" in file.lower()
    rows, classes = len(first), len(pd.unique(first))
    stands_out, few_values = _contrast(first, table, values[1:-1] or values[1:])
    if classes == 1 and (rows == 1 or first[0] == 0) and not by_convention:
        return False
    if stands_out or (few_values and by_convention):
        if 1 < classes < rows or (by_convention and classes == rows == 2):
            return True
    elif not (few_values or by_convention or (rows > 4 and np.all(np.diff(first) == 1))):
        return False
    if may_refuse:
        problem = f"the first column holds whole numbers ({_preview(first)}) that could be labels, an index or samples"
        raise UnclearError(problem, {"labels": "first"}, {"labels": "index"}, {"labels": "none"})
    return False


def _refuse_labels_in_last_column(columns: Columns, values: list[int]) -> None:
    if len(values) < 3 or columns.naming == "steps":
        return
    parts = [part for part in columns.table.numbers(values) if len(part)]
    last = np.concatenate([part[np.arange(len(part)), row_ends(part) - 1] for part in parts])
    if is_whole(last) and any(_contrast(last, columns.table, values[:-1])) and len(pd.unique(last)) > 1:
        problem = f"the last column holds whole numbers ({_preview(last)}) that could be labels or samples"
        raise UnclearError(problem, {"labels": "last"}, {"labels": "none"})


def _contrast(column: np.ndarray, table: Table, others: list[int]) -> tuple[bool, bool]:
    """Whether a whole-numbered column is too whole for chance, and whether it has unusually few values."""
    sample = table.matrix(others[:: max(1, len(others) // 64)])[:: max(1, len(table) // 500)]
    if not len(cells := sample[~np.isnan(sample)]):
        return False, False
    whole_share = np.mean(cells == np.rint(cells))
    variety = np.median([len(np.unique(other)) for other in sample.T if not np.isnan(other).any()] or [0])
    return bool(whole_share ** len(column) < 0.01), bool(2 * len(pd.unique(column)) <= variety)


def _preview(values: np.ndarray) -> str:
    return ", ".join(f"{value:.0f}" for value in values[:4]) + (", ..." if len(values) > 4 else "")
