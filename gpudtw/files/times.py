"""Times as people write them, put in order."""

import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import CALENDAR_NAMES, DATE_OR_TIME, MONTH, PARTIAL_DATE
from gpudtw.files.dataset import integers_if_whole, text_array
from gpudtw.files.request import UnclearError
from gpudtw.files.text import quoted, to_number

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.]\d"


class Timeline(NamedTuple):
    ranks: np.ndarray  # of each row, into `values`
    values: np.ndarray  # distinct and in order


def read_times(column: Any, place: Callable[[int], str], decimal: str = ".") -> Timeline:
    """Numbers, dates, or durations. Dates that read both ways, in the same order, stay text."""
    names = (cells := pd.Categorical(column)).categories
    readings = _readings(names, decimal) if names.inferred_type == "string" else [_native(names)]
    if len(unread := np.flatnonzero(np.append(pd.isna(readings[0]), True)[cells.codes])):
        cell = cells[unread[0]]
        problem = "the time is missing" if pd.isna(cell) else f"{quoted(cell)} is not a date or a time like the others"
        raise ValueError(f"{place(unread[0])}: {problem}")
    (values, first, ranks), *others = (np.unique(one, return_index=True, return_inverse=True) for one in readings)
    for _, _, other_ranks in others:
        if len(moved := np.flatnonzero((ranks != other_ranks)[cells.codes])):
            raise ValueError(
                f"{place(moved[0])}: dates such as {quoted(cells[moved[0]])} can be read in two ways, which order the "
                "steps differently; write them as 2024-01-31"
            )
        values = text_array(names[first].tolist())
    return Timeline(ranks.astype(np.int32)[cells.codes], values)


def combine_times(parts: dict[str, Timeline]) -> Timeline:
    """One timeline from columns such as year and month, or date and time."""
    parts = {name.lower(): part for name, part in parts.items()}
    # A whole date outranks any part of one.
    names = sorted(parts, key=lambda name: (parts[name].values.dtype.kind != "M", (*CALENDAR_NAMES, name).index(name)))
    ranks = parts[names[0]].ranks
    for name in names[1:]:
        _, first, ranks = np.unique(ranks * np.int64(len(parts[name].values)) + parts[name].ranks, True, True)
    columns = pd.DataFrame({name: parts[name].values[parts[name].ranks[first]] for name in names})
    if [dtype.kind for dtype in columns.dtypes] == ["M", "m"]:
        return Timeline(ranks, (columns[names[0]] + columns[names[1]]).to_numpy())
    for part in sorted(parts.values(), key=lambda part: part.values.dtype.kind != "M"):
        if np.array_equal(part.ranks, ranks):
            return part
    if names[:2] == ["year", "month"] and set(names[2:]) <= {"day", "hour", "minute", "second"}:
        dates = pd.to_datetime(columns.assign(day=columns.get("day", 1)), errors="coerce")
        if dates.notna().all():
            return Timeline(ranks, dates.to_numpy())
    return Timeline(ranks, text_array(list(map(" ".join, columns.astype(str).to_numpy()))))


def _native(names: pd.Index) -> np.ndarray:
    if isinstance(names, pd.PeriodIndex):
        return names.to_timestamp().to_numpy()
    if names.inferred_type in ("date", "datetime", "datetime64"):
        return pd.to_datetime(names, utc=True).tz_localize(None).to_numpy()
    if names.dtype.kind == "O":
        return _readings(names.astype(str), ".")[0]
    return names.to_numpy()


def _readings(names: pd.Index, decimal: str) -> list[np.ndarray]:
    """Each way to read the text, with NaN or NaT for what does not fit."""
    sample = names[:: max(1, len(names) // 20)]

    def mostly(pattern: str) -> bool:
        return 2 * sample.str.match(pattern, case=False).sum() >= len(sample)

    if 2 * sum(bool(MONTH.match(name)) for name in sample) >= len(sample):
        months = [_MONTHS.index(name[:3].lower()) + 1 if MONTH.match(name) else np.nan for name in names]
        return [integers_if_whole(np.array(months, np.float64))]
    if 2 * sum(to_number(name, decimal) is not None for name in sample) > len(sample):
        return [pd.to_numeric(names.str.replace(decimal, "."), errors="coerce").to_numpy()]
    if mostly(PARTIAL_DATE.pattern):
        problem = f"dates such as {quoted(names[0])} have no whole year to sort them by; write them as 2024-01-31"
        raise UnclearError(problem, {"time": "none"})
    if (numbered := re.fullmatch(r"([^\W\d]+ ?)\d+", names[0])) and names.str.startswith(numbered[1]).all():  # Q4, d_1
        return _readings(names.str.removeprefix(numbered[1]), decimal)
    if mostly(r"\d{4}-?W\d\d$"):
        return [pd.to_datetime(names.str.replace("-", "") + "1", format="%GW%V%u", errors="coerce").to_numpy()]
    if mostly(r"(\d+ days )?\d+:\d\d"):
        # Two fields are hours and minutes, unless a fraction shows that they are minutes and seconds.
        short = r"00:\1" if names.str.match(r"\d+:\d\d\.").any() else r"\1:00"
        spans = pd.to_timedelta(names.str.replace(r"^(\d+:\d\d(\.\d+)?)$", short, regex=True), errors="coerce")
        return [(_time_of_day(names) if names.str.contains("[AP]M", case=False).any() else spans).to_numpy()]
    if not mostly(_DAY_AND_MONTH):
        periods = names.str.replace(r"^(Q\d)[ -](\d{4})$", r"\2\1", regex=True)
        periods = periods.str.replace(r"^(\d{4})[ -]?(?=Q)", r"\1", regex=True)
        return [_dates(periods.str.replace(r"^(\d{4})[ -]?M", r"\1-", regex=True), day_first=False)]
    first, second = (part.astype(float) for _, part in names.str.extract(_DAY_AND_MONTH).items())
    orders = [day_first for day_first, month in ((False, first), (True, second)) if not month.max() > 12]
    if not orders:  # Those of the rarer order are at fault.
        day_first = (first > 12).sum() > (second > 12).sum()
        return [np.where((second if day_first else first) > 12, np.datetime64("NaT", "s"), _dates(names, day_first))]
    readings = [_dates(names, day_first) for day_first in (orders[:1] if first.equals(second) else orders)]
    return readings + _year_first(names, readings[0])


def _year_first(names: pd.Index, usual: np.ndarray) -> list[np.ndarray]:
    """Dates such as 23/12/31 may start with the year, if that brings them closer and leaves them no less in order."""
    days = names.str.extract(r"^(\d\d[-/.]\d\d[-/.]\d\d)\b")[0].str.replace(r"\D", "-", regex=True)
    dates = pd.to_datetime(days, format="%y-%m-%d", errors="coerce").to_numpy() + (usual - usual.astype("M8[D]"))

    def turns(times: np.ndarray) -> int:
        return min((times[1:] < times[:-1]).sum(), (times[1:] > times[:-1]).sum())

    fits = not np.isnat(dates).any() and np.ptp(dates) < np.ptp(usual) and turns(dates) <= turns(usual)
    return [dates] if fits else []


def _time_of_day(names: pd.Index) -> pd.TimedeltaIndex:
    moments = pd.to_datetime(names, format="mixed", errors="coerce")
    return moments - moments.normalize()


def _dates(names: pd.Index, day_first: bool) -> np.ndarray:
    """In UTC, if they name a zone."""

    def parse(some: pd.Index, spelling: str | None) -> np.ndarray:
        dates = pd.to_datetime(some, format=spelling, dayfirst=day_first, utc=True, errors="coerce")
        return dates.tz_localize(None).to_numpy(copy=True)

    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the spelling that it infers.
        dates = parse(names, "ISO8601" if names[0][4:5] == "-" else None)
        others = [at for at in np.flatnonzero(np.isnat(dates)) if DATE_OR_TIME.match(names[at])]
        dates[others] = parse(names[others], "mixed")
    dates[~names.str.contains(r"\d")] = np.datetime64("NaT", "s")
    if not names.str.contains(r"\d{4}").all():
        # Two digits may be put in the wrong century, which would move the step to the other end.
        years = pd.DatetimeIndex(dates).year
        if years.max() - years.min() > 60:
            raise ValueError(f"the century of dates such as {quoted(names[0])} is unclear; write years in full")
    return dates
