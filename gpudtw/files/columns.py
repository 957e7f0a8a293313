"""What each column of a table could be, by the options, its name and its cells."""

from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import (
    DATE_OR_TIME,
    INDEX_NAMES,
    LABEL_NAMES,
    Naming,
    is_id_name,
    is_time_name,
    naming_of,
)
from gpudtw.files.request import LABEL_OPTIONS, Request
from gpudtw.files.table import Table, find_columns
from gpudtw.files.text import GAPS, is_word
from gpudtw.files.times import Timeline, combine_times, read_times

FLAG_NAMES = frozenset({"is_anomaly", "anomaly", "is_outlier", "outlier"})
OUTCOME_NAMES = frozenset({"y", "target"})  # These name a label or a measurement.
SAMPLE_ROWS = 200


class Columns:
    """Each column is in at most one of the lists, which hold positions."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        names, header = list(map(table.name, range(table.width))), [name.lower() for name in table.header]
        self._free = dict.fromkeys([*range(table.width), *[-1] * (-1 in table.text)])
        kinds = {column: _kind_of(cells) for column, cells in sorted(table.text.items())}

        def given(wanted: Any) -> list[int]:
            return [] if wanted is None else self._take(find_columns(names, wanted), required=True)

        def named(test: Any) -> list[int]:
            return self._take([column for column, name in enumerate(header) if test(name)])

        self.ids = given(request.id)
        keeps_file_order = request.time == "none" and "none" not in names
        self.times = [] if keeps_file_order else given(request.time)
        self.label = None if request.labels in LABEL_OPTIONS else given(request.labels)[0]
        self.values = given(request.values)

        dates = self._take([column for column, kind in kinds.items() if kind == "date"])
        has_clock = dates or any(is_time_name(name) and name != "t" for name in header)  # Then t is a temperature.
        clocks = dates + named(lambda name: is_time_name(name) and not (name == "t" and has_clock))
        self.times = self.times or ([] if keeps_file_order else sorted(clocks))
        self.index = self._take([0] if request.labels == "index" or header[:1] == [""] else [])
        self.index += named(lambda name: name and name in INDEX_NAMES)
        unasked_ids = named(is_id_name)
        self.ids = self.ids or unasked_ids
        if request.labels in ("first", "last") and self._free:
            self.label = self._take([min(set(self._free) - {-1}) if request.labels == "first" else [*self._free][-1]])[
                0
            ]
        self.labels = named(lambda name: name in LABEL_NAMES or (name == "y" and "x" not in header))
        self.text = self._take([column for column, kind in kinds.items() if kind == "text"])
        self.outcomes = [j for j in self.labels if header[j] in OUTCOME_NAMES and kinds.get(j) != "text"]
        marks = [column for column, name in enumerate(header) if name in FLAG_NAMES and column in self._free]
        self.flags = self._take([column for column in marks if len(table.cells(column).categories) <= 2])
        if request.values is None:
            self.values = [column for column in self._free if column >= 0]
            while len(self.values) > 1 and self.is_empty(self.values[-1]) and self.values[-1] < len(header):
                self.values.pop()
            if (
                self.values[:2] == [0, 1]
                and request.labels != "none"
                and self.naming != "steps"
                and self._counts_rows()
            ):
                self.index.append(self.values.pop(0))
                del self.naming
        if not self.values:  # "date,target" is a series, not labels without one.
            self.values = [
                j
                for j in [*self.index, *unasked_ids, *clocks, *self.flags, *self.labels]
                if j not in kinds or kinds[j] == "number"
            ][-1:]
            for others in self.index, self.ids, self.times, self.flags, self.labels, self.outcomes:
                others[:] = [column for column in others if column not in self.values]
        if not self.values:
            self.values = self.text[-1:] or [table.width - 1]
            table.numbers(self.values)  # This names the first cell that is no number.

    def names(self, columns: list[int]) -> Any:
        """As an option takes them."""
        return self.table.name(columns[0]) if len(columns) == 1 else list(map(self.table.name, columns))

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
            table.name(column).lower(): read_times(
                table.cells(column), partial(table.place, column=column), table.decimal
            )
            for column in self.times
        }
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

    def _counts_rows(self) -> bool:
        """Whether the first column is pandas' default index, and the samples do not simply count up too."""
        counts_up = len(self.table) > 2 and np.array_equal(self.table.column(0), np.arange(len(self.table)))
        return counts_up and not np.all(np.diff(self.table.column(self.values[-1])[:100]) == 1)

    def _take(self, columns: list[int], required: bool = False) -> list[int]:
        taken = [column for column in dict.fromkeys(columns) if self._free.pop(column, True) is None]
        if required and taken != columns:
            raise ValueError("the options name a column twice")
        return taken


def _kind_of(cells: pd.Categorical) -> str:
    if cells.categories.inferred_type in ("date", "datetime", "datetime64", "time", "timedelta64", "period"):
        return "date"
    sample = cells[np.flatnonzero(cells.codes >= 0)[:SAMPLE_ROWS]]
    words = [str(cell) for cell in sample if str(cell) not in GAPS]
    if 2 * sum(bool(DATE_OR_TIME.match(word)) for word in words) > len(words):
        return "date"
    is_text = 2 * sum(map(is_word, words)) > len(words) and not all(isinstance(cell, Real) for cell in sample)
    return "text" if is_text else "number"
