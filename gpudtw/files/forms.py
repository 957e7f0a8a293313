"""Which form a table has. It is decided only where one reading is plausible."""

from itertools import combinations

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import is_tall
from gpudtw.files.columns import Columns
from gpudtw.files.dataset import Dataset, is_whole
from gpudtw.files.request import Offer, Request, UnclearError
from gpudtw.files.rows import odd_columns, read_rows
from gpudtw.files.steps import read_steps
from gpudtw.files.table import Table
from gpudtw.files.unnamed_labels import is_archive_file

MOST_CHANNELS = 16  # More columns than this, with neutral names, are rarely channels.
ROWS, RECORDING, COLUMNS = {"form": "rows"}, {"form": "recording"}, {"form": "columns"}


def read_table(table: Table, request: Request) -> Dataset:
    columns, form = Columns(table, request), request.form
    if form == "auto" and request.id is not None and request.time is not None:
        form = "long"
    elif form == "auto":
        form = _with_times(columns) if columns.times else _without_times(columns)
    elif form == "long" and not columns.ids:
        raise UnclearError("it is unclear which column names the series", *_id_offers(columns))
    return read_rows(columns) if form == "rows" else read_steps(columns, form)


def _with_times(columns: Columns) -> str:
    request, count, naming = columns.request, len(columns.values), columns.naming
    may_be_rows = count > 1 and request.time is None and (naming != "words" or bool(odd_columns(columns)))
    names_steps = naming == "steps" or (naming == "neutral" and count > MOST_CHANNELS)
    if may_be_rows and names_steps and (columns.is_labelled or request.labels == "none"):
        return "rows"  # The time is that of a whole series.
    if (ids := _evident_ids(columns)) and not (may_be_rows and naming == "steps"):
        columns.ids, columns.text = ids, [column for column in columns.text if column not in ids]
        return "long"
    long, rows = _id_offers(columns), [ROWS] * (may_be_rows and (naming == "steps" or count > 2))
    if columns.times_repeat and long + rows:
        raise UnclearError("times repeat, so it holds several series", *long, *rows)
    if columns.times_repeat or (not long and (count == 1 or request.one_series)):
        return "recording"  # Reading it so will name a time that repeats.
    raise UnclearError("its rows look like time steps", *long, RECORDING, *[COLUMNS] * (count > 1), *rows)


def _evident_ids(columns: Columns) -> list[int]:
    """Columns named as ids, or else the one way in which text tells apart the rows that share a time."""
    ids, text = columns.ids, columns.text
    if columns.request.id is not None:
        return ids
    if ids:
        names_series = columns.times_repeat or _repeats(columns, ids)
        return ids if names_series and (len(ids + text) == 1 or _separates(columns, ids)) else []
    fitting = [column for column in text if columns.times_repeat and _separates(columns, [column])]
    agree = all(np.array_equal(columns.groups([column]), columns.groups(fitting[:1])) for column in fitting[1:])
    return fitting[:1] if agree else []


def _without_times(columns: Columns) -> str:
    table, request, count, naming = columns.table, columns.request, len(columns.values), columns.naming
    ids_repeat = _repeats(columns, columns.ids)
    if request.time is not None:  # It is "none", which still says that rows are steps.
        return "long" if ids_repeat else _steps_of_unknown_use(columns)
    if count > 1 and (naming == "steps" or odd_columns(columns)):
        return "rows"
    if ids_repeat and (count == 1 or naming == "words"):
        return "long"
    if ids_repeat and count <= MOST_CHANNELS:
        raise UnclearError("ids repeat", {"form": "long"}, ROWS)
    if columns.label is not None or (count > 1 and (len(table) == 1 or request.id is not None)):
        return "rows"
    if count == 1 and columns.is_labelled and request.labels != "none" and not columns.outcomes:
        raise UnclearError("each labelled row has a single value", *_id_offers(columns), {"labels": "none"})
    if count == 1:
        return "recording"
    if not table.header and count <= MOST_CHANNELS and table.path and not is_archive_file(table.path.name):
        _refuse_unnamed_times(columns)
    names_rows = columns.is_labelled or columns.ids or any(column in table.text for column in columns.index)
    if naming == "words" and is_tall(len(table), count):
        return _steps_of_unknown_use(columns)
    if names_rows:
        return "rows"
    is_narrow = (count <= 3 and len(table) >= 50) or (request.one_series and len(table) > count)
    if naming == "words" or is_narrow or _is_smooth_downwards(columns):
        return _steps_of_unknown_use(columns, ROWS)
    return "rows"


def _steps_of_unknown_use(columns: Columns, *others: Offer) -> str:
    if len(columns.values) == 1 or columns.request.one_series:
        return "recording"
    raise UnclearError("its rows may be time steps", *_id_offers(columns), RECORDING, COLUMNS, *others)


def _repeats(columns: Columns, ids: list[int]) -> bool:
    return bool(ids) and columns.groups(ids).max() + 1 < len(columns.table)


def _separates(columns: Columns, ids: list[int]) -> bool:
    """Whether these columns could name series: no time repeats in one, or without times, each is a run of rows."""
    groups, timeline = columns.groups(ids), columns.timeline
    if groups.max() + 1 > 0.75 * len(groups):
        return False
    if timeline is None:
        return bool((np.diff(groups) >= 0).all())
    return pd.Index(groups * len(timeline.values) + timeline.ranks).is_unique


def _id_offers(columns: Columns) -> list[Offer]:
    """The smallest sets of columns that could name the series. Numbers are tried if times repeat or are absent."""
    table, timeline = columns.table, columns.timeline
    candidates = columns.ids + columns.text
    if columns.times_repeat:
        numbers = columns.values[:MOST_CHANNELS] if len(columns.values) > 1 else []
        candidates += columns.index + columns.labels + [j for j in numbers if _may_name_series(table, j)]
    elif timeline is None:
        candidates += [j for j in columns.values[:-1][:1] if table.header and _may_name_series(table, j)]
    else:
        candidates = [
            j for j in candidates if table.cells(j).categories[1:].size and (np.diff(columns.groups([j])) >= 0).all()
        ]
    for size in 1, 2, 3:
        sets = [list(ids) for ids in combinations(candidates[:8], size) if _separates(columns, list(ids))]
        if sets:
            time = {"time": columns.names(columns.times)} if columns.times else {"form": "long"}
            return [{"id": columns.names(min(sets, key=lambda ids: columns.groups(ids).max()))} | time]
    return []


def _may_name_series(table: Table, column: int) -> bool:
    return column in table.text or (is_whole(numbers := table.column(column)) and np.ptp(numbers) > 0)


def _refuse_unnamed_times(columns: Columns) -> None:
    """A first column that rises evenly, or a second that starts again with each value of the first."""
    table = columns.table
    if table.width > 2 and 1 in columns.values and is_whole(times := table.column(1)):
        changes = np.diff(columns.groups([0])) != 0
        starts_again = (times[1:][changes] == times[0]).all() and (np.diff(times)[~changes] > 0).all()
        if starts_again and 0 < 2 * changes.sum() < len(changes):
            raise UnclearError("the first columns look like ids and times", {"id": "0", "time": "1"}, ROWS)
    if len(table) >= 8 and columns.values[0] == 0:
        first, second = np.diff(table.matrix(columns.values[:2]).clip(-1e99, 1e99), axis=0).T
        is_even = first.min() > 0 and first.max() < 1.5 * first.min() and not np.allclose(second, second[0])
        if is_even and not (first == 1).all():
            raise UnclearError("the first column looks like times", {"time": "0"}, ROWS)


def _is_smooth_downwards(columns: Columns) -> bool:
    """Whether values follow the row above far more closely than the cell before, as in a table of steps."""
    values = columns.table.numbers(columns.values[:64])[0][:2000]
    values = values[np.isfinite(values).all(axis=1)].clip(-1e99, 1e99)
    if len(values) < 20 or values.shape[1] < 2:
        return False
    down, across = np.abs(np.diff(values, axis=0)).mean(axis=0), np.abs(np.diff(values, axis=1)).mean(axis=0)
    spread = np.abs(values - values.mean(axis=0)).mean(axis=0)
    return bool(np.median(down) < 0.5 * np.median(across) and np.mean(down < 0.6 * spread) > 0.75)
