"""What each column of a table could be, by the options, its name and its cells."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import (
    DATE_OR_TIME,
    DATE_PARTS,
    INDEX_NAMES,
    LABEL_NAMES,
    Naming,
    is_id_name,
    is_time_name,
    naming_of,
)
from gpudtw.files.request import LABEL_OPTIONS, Request, UnclearError
from gpudtw.files.table import LAST_CELLS, Table, find_columns
from gpudtw.files.text import GAPS, is_word
from gpudtw.files.times import Timeline, combine_times, read_times

FLAG_NAMES = frozenset({"is_anomaly", "anomaly", "is_outlier", "outlier"})
OUTCOME_NAMES = frozenset({"y", "target"})  # These name a label or a measurement.
SAMPLE_ROWS = 200


class Columns:
    """Columns go by position. Each is taken for the first role that fits, and those left over are the values."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self._header = header = [name.lower() for name in table.header]
        self._kinds = {column: _kind_of(cells) for column, cells in sorted(table.text.items())}
        self._free = dict.fromkeys([*range(table.width), *[LAST_CELLS] * (LAST_CELLS in table.text)])

        keeps_file_order = request.time == "none" and "none" not in table.header
        given_ids, given_times = self._given("id"), [] if keeps_file_order else self._given("time")
        self.label = None if request.labels in LABEL_OPTIONS else self._given("labels")[0]
        self.values = self._given("values")

        self.dates = self._of_kind("date")
        self.found_times = found_times = self._times()
        self.times = given_times or ([] if keeps_file_order else self._without_parts_of_dates(found_times))
        self.index = self._take([0] if request.labels == "index" or header[:1] == [""] else [])
        self.index += self._named(lambda name: bool(name) and name in INDEX_NAMES)
        found_ids = self._named(is_id_name)
        self.ids = given_ids or found_ids
        if request.labels in ("first", "last") and self._free:
            (self.label,) = self._take([list(self._free)[0 if request.labels == "first" else -1]])
        self.labels = self._named(lambda name: name in LABEL_NAMES or (name == "y" and "x" not in header))
        self.outcomes = [j for j in self.labels if header[j] in OUTCOME_NAMES and self._kinds.get(j) != "text"]
        self.text = self._of_kind("text")
        flags = [column for column, name in enumerate(header) if name in FLAG_NAMES]
        self.flags = self._take([column for column in flags if len(table.cells(column).categories) <= 2])
        self.values = self.values or self._left_over() or self._last_resort([*found_ids, *found_times])

    def names(self, columns: list[int]) -> Any:
        """As an option takes them."""
        return self.table.name(columns[0]) if len(columns) == 1 else list(map(self.table.name, columns))

    @property
    def is_labelled(self) -> bool:
        return self.label is not None or bool(self.labels or self.text)

    def is_empty(self, column: int) -> bool:
        if column in self.table.text:
            return bool(self.table.cells(column).isna().all())
        return all(np.isnan(part).all() for part in self.table.numbers([column]))

    @cached_property
    def naming(self) -> Naming:
        is_named = self.values[-1] < len(self.table.header)
        return naming_of(list(map(self.table.name, self.values))) if is_named else "neutral"

    @cached_property
    def timeline(self) -> Timeline | None:
        table = self.table
        parts = {
            table.name(column): read_times(table.cells(column), partial(table.place, column=column), table.decimal)
            for column in self.times
        }
        dates = {name: part.ranks for name, part in parts.items() if part.values.dtype.kind == "M"}
        if self.request.time is None and any(not np.array_equal(*pair) for pair in pairwise(dates.values())):
            raise UnclearError("several columns hold dates", *({"time": name} for name in dates))
        return combine_times(parts) if len(parts) > 1 else next(iter(parts.values()), None)

    @property
    def times_repeat(self) -> bool:
        return self.timeline is not None and len(self.timeline.values) < len(self.table)

    def groups(self, columns: list[int]) -> np.ndarray:
        """Number the distinct values of some columns, in order of first appearance."""
        numbers = np.zeros(len(self.table), np.int64)
        for column in columns:
            cells = self.table.cells(column)
            keys = cells.codes if column == columns[0] else numbers * (len(cells.categories) + 1) + cells.codes
            numbers = pd.factorize(keys)[0]
        return numbers

    def _take(self, columns: list[int]) -> list[int]:
        taken = [column for column in dict.fromkeys(columns) if column in self._free]
        for column in taken:
            del self._free[column]
        return taken

    def _given(self, option: str) -> list[int]:
        if (wanted := getattr(self.request, option)) is None:
            return []
        columns = find_columns(list(map(self.table.name, range(self.table.width))), wanted, option)
        if self._take(columns) != columns:
            raise ValueError("the options name a column twice")
        return columns

    def _named(self, fits: Callable[[str], bool]) -> list[int]:
        return self._take([column for column, name in enumerate(self._header) if fits(name)])

    def _of_kind(self, kind: str) -> list[int]:
        return self._take([column for column, own in self._kinds.items() if own == kind])

    def _times(self) -> list[int]:
        times = self.dates + self._named(lambda name: name != "t" and is_time_name(name))
        # Beside another column of times, t is a temperature, and after r and s it is just a letter.
        return sorted(times) if times or {"r", "s"} <= set(self._header) else self._named("t".__eq__)

    def _without_parts_of_dates(self, times: list[int]) -> list[int]:
        """Beside a column of dates, one of months or weekdays adds nothing."""
        if not any(not _is_clock(self.table.cells(column)) for column in self.dates):
            return times
        return [column for column in times if column in self.dates or self._header[column] not in DATE_PARTS]

    def _left_over(self) -> list[int]:
        values = [column for column in self._free if column != LAST_CELLS]
        while len(values) > 1 and values[-1] < len(self._header) and self.is_empty(values[-1]):
            values.pop()
        if len(values) > 1 and values[0] == 0 and self.request.labels != "none" and self._counts_rows(values):
            self.index.append(values.pop(0))
        return values

    def _counts_rows(self, values: list[int]) -> bool:
        """Whether the first column is pandas' default index, and the samples do not simply count up too."""
        table = self.table
        counts_up = len(table) > 2 and 0 not in table.text and np.array_equal(table.column(0), np.arange(len(table)))
        is_a_step = bool(table.header) and naming_of(list(map(table.name, values))) == "steps"
        return counts_up and not is_a_step and not np.all(np.diff(table.column(values[-1])[:100]) == 1)

    def _last_resort(self, others: list[int]) -> list[int]:
        """With no other numbers, those named as something else are the values: "date,target" is a series."""
        named = [*self.index, *others, *self.flags, *self.labels]
        values = [column for column in named if self._kinds.get(column, "number") == "number"][-1:]
        values = values or self.text[-1:] or [self.table.width - 1]
        self.table.numbers(values)  # If they are text after all, this names the first such cell.
        for role in self.index, self.ids, self.times, self.found_times, self.flags, self.labels, self.outcomes:
            role[:] = [column for column in role if column not in values]
        return values


def _is_clock(cells: pd.Categorical) -> bool:
    return cells.categories.inferred_type in ("time", "timedelta64") or ":" in str(cells.categories[0])[:3]


def _kind_of(cells: pd.Categorical) -> str:
    if cells.categories.inferred_type in ("date", "datetime", "datetime64", "time", "timedelta64", "period"):
        return "date"
    sample = cells[np.flatnonzero(cells.codes >= 0)[:SAMPLE_ROWS]]
    words = [str(cell) for cell in sample if str(cell) not in GAPS]
    if not all(map(is_word, words)):  # Among numbers, a dash stands for a missing one and is no text.
        words = [word for word in words if any(map(str.isalnum, word))]
    if 2 * sum(bool(DATE_OR_TIME.match(word)) for word in words) > len(words):
        return "date"
    is_text = 2 * sum(map(is_word, words)) > len(words) and not all(isinstance(cell, Real) for cell in sample)
    return "text" if is_text else "number"
