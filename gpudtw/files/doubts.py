"""A column's name suggests its role in a table of steps. Where its cells say otherwise, the caller must choose."""

import re

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import CALENDAR_NAMES, is_compact_date
from gpudtw.files.columns import Columns
from gpudtw.files.dataset import is_whole
from gpudtw.files.request import UnclearError
from gpudtw.files.text import quoted

_CYCLES = {"quarter": 4, "month": 12, "week": 53, "doy": 366, "dayofyear": 366, "day": 31, "hour": 24}
_CYCLES |= {"minute": 60, "second": 60}
_ALSO_MEASUREMENTS = frozenset({"t", "period", "seconds", "elapsed"})
_NUMBER_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]* ?\D{1,5}")


def refuse_doubtful_sorting(columns: Columns, groups: np.ndarray) -> None:
    """Sorting by a time of day, a month or a temperature T would break a series."""
    if columns.request.time is not None or (timeline := columns.timeline) is None:
        return
    names = columns.names(columns.times)
    has_dates = len(columns.times) > 1 and bool(set(columns.times) & set(columns.dates))
    if not (has_dates or _surely_sorts(names, timeline.values)) and (_changes(timeline.ranks, groups) < 0).any():
        shown = " and ".join(map(quoted, np.atleast_1d(names)))
        problem = f"the times in {shown} step back, so it is unclear whether they should sort the rows"
        raise UnclearError(problem, {"time": "none"}, {"time": names})


def _surely_sorts(names: str | list[str], times: np.ndarray) -> bool:
    if times.dtype.kind == "m":
        return bool(times[-1] >= np.timedelta64(1, "D"))
    if times.dtype.kind == "M" or isinstance(names, list):
        return times.dtype.kind == "M" or [name.lower() for name in names] in (["year", "quarter"], ["year", "week"])
    if times.dtype.kind not in "iuf":
        return True
    if (name := names.lower()) == "date":  # As numbers, 31012024 and 11.2023 are out of order.
        return is_whole(times) and (times[-1] > 10**8 or times[-1] < 10**5 or is_compact_date(str(int(times[0]))))
    if name in _ALSO_MEASUREMENTS:
        return len(times) > 2 and np.allclose(np.diff(times), times[1] - times[0])
    return bool(times[-1] > _CYCLES.get(name, -np.inf))


def refuse_dropped_measurements(
    columns: Columns, groups: np.ndarray, values: list[int], used: list[int | None]
) -> None:
    """An "index" that wavers may be a price, and "70kg" is a weight."""
    if columns.request.values is not None:
        return
    table, given_times = columns.table, columns.times if columns.request.time is not None else []
    for column in sorted({*columns.index, *columns.ids, *columns.found_times, *columns.text} - {*values, *used}):
        name = table.name(column)
        if not table.header or not name or name.lower() in ("unnamed: 0", *CALENDAR_NAMES) or column in given_times:
            continue
        if _may_be_measured(columns, column, groups):
            offers = ({"values": columns.names(own)} for own in (values, sorted([*values, column])))
            raise UnclearError(f"the column {quoted(name)} may be a measurement", *offers)


def _may_be_measured(columns: Columns, column: int, groups: np.ndarray) -> bool:
    others = [other for other in columns.times if other != column]
    if column in columns.dates or (column in columns.times and (not others or _repeat(columns.groups(others), groups))):
        return False
    cells = columns.table.cells(column)
    if column in columns.text:
        have_units = all(_NUMBER_WITH_UNIT.fullmatch(str(cell)) for cell in cells.categories[:20])
        return have_units and bool(_changes(cells.codes, groups).any())
    numbers = pd.to_numeric(cells.categories, errors="coerce").to_numpy(np.float64)
    if not len(numbers) or np.isnan(numbers).any():
        return False
    if column not in columns.found_times and not is_whole(numbers):
        return True
    is_shuffled_count = len(numbers) == len(groups) == np.ptp(numbers) + 1
    changes = _changes(numbers[cells.codes], groups)
    return not is_shuffled_count and bool((changes < 0).any() and (changes > 0).any())


def _repeat(times: np.ndarray, groups: np.ndarray) -> bool:
    return not pd.Index(groups * len(groups) + times).is_unique


def _changes(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """From each row to the next of the same series."""
    order = np.argsort(groups, kind="stable")
    return np.diff(values[order])[np.diff(groups[order]) == 0]
