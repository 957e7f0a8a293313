"""Tables with a time step in each row: long tables, recordings, and series in columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import about, joined, keyword
from gpudtw._inputs.results import require_room
from gpudtw.files.columns import Columns
from gpudtw.files.dataset import Dataset, as_text, split_series, stack_if_equal, text_array, without_padding
from gpudtw.files.doubts import refuse_doubtful_sorting, refuse_dropped_measurements
from gpudtw.files.request import InapplicableError, UnclearError
from gpudtw.files.text import quoted
from gpudtw.files.times import Timeline


def read_steps(columns: Columns, form: str) -> Dataset:
    table, request = columns.table, columns.request
    ids = columns.ids if form == "long" else []
    groups = columns.groups(ids)
    # Groups are numbered as they appear, so each starts where the greatest number so far rises.
    firsts = np.maximum.accumulate(groups).searchsorted(np.arange(groups.max() + 1))
    if ids and len(unnamed := np.flatnonzero(np.all([table.cells(column).isna() for column in ids], axis=0))):
        raise ValueError(f"{table.place(unnamed[0], ids[0])}: the id is missing")
    names = table.ids(ids, firsts) if ids else None

    def is_constant(column: int) -> bool:
        codes = table.cells(column).codes
        return bool((codes == codes[firsts][groups]).all())

    refuse_doubtful_sorting(columns, groups)
    label, values = _label_and_values(columns, form, is_constant)
    refuse_dropped_measurements(columns, groups, values, used=[*ids, label])
    channels, samples = list(map(table.name, values)), table.matrix(values)
    if form != "long" and columns.timeline is None and table.empty_rows:
        samples = np.insert(samples, list(table.empty_rows.values()), np.nan, axis=0)
        groups = np.zeros(len(samples), np.int64)

    def place(row: int) -> str:
        time = table.place(row, columns.times[0] if columns.times else None)
        return time if names is None else f"{time}, id {quoted(names[groups[row]])}"

    found = collect_steps(samples, groups, columns.timeline, request.align_times, place)
    if form != "columns":
        y = None if label is None else table.labels(label)[firsts]
        return replace(found, y=y, ids=names, channels=channels if table.header else None)
    X = list(np.ascontiguousarray(found.X[0].reshape(len(found.X[0]), -1).T))
    trimmed = [without_padding(series, f"column {quoted(name)}") for series, name in zip(X, channels, strict=True)]
    X = X if request.align_times else trimmed
    times = found.times and [found.times[0][: len(series)] for series in X]
    return Dataset(stack_if_equal(X), None, text_array(channels) if table.header else None, times)


def collect_steps(
    samples: np.ndarray, groups: np.ndarray, timeline: Timeline | None, align: bool, place: Callable[[int], str]
) -> Dataset:
    """Gather (rows, channels) samples into a series for each group, in order of time."""
    if align and timeline is None:
        raise InapplicableError(about("align_times", "needs times, and none were found"), "align_times")
    lengths = np.bincount(groups)
    keys = groups * len(timeline.values) + timeline.ranks if timeline else groups
    is_sorted = (keys[1:] > keys[:-1] if timeline else keys[1:] >= keys[:-1]).all()
    order = slice(None) if is_sorted else np.argsort(keys, stable=not timeline)
    keys = keys[order]
    if timeline and not is_sorted and len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        row = np.arange(len(keys))[order][repeats[0] : repeats[0] + 2].max()
        problem = f"{place(row)}: the time {as_text(timeline.values[timeline.ranks[[row]]])[0]} repeats"
        raise ValueError(joined(f"{problem}; merge the rows, or keep their order with ", keyword("time", "none")))
    ends = np.cumsum(lengths)
    steps = samples[order] if samples.shape[1] > 1 else samples[order, 0]
    # Few series end in a gap, and only those are looked at one by one.
    for group in np.flatnonzero(np.isnan(steps[ends - 1].reshape(len(ends), -1)).all(axis=1)).tolist():
        series = steps[ends[group] - lengths[group] : ends[group]]
        is_empty = np.isnan(series).all()
        lengths[group] = len(without_padding(series, place(int((groups == group).argmax())) if is_empty else ""))
    if timeline and align:
        shape = (len(lengths), len(timeline.values), *steps.shape[1:])
        require_room(
            ArrayLocation(), shape, steps.dtype, "The series share few times; round them, or do not align them."
        )
        X = np.full(shape, np.nan)
        X.reshape(-1, *steps.shape[1:])[keys] = steps
        return Dataset(X, times=[timeline.values] * len(X))
    starts = np.append(0, ends[:-1])
    times = timeline and list(split_series(timeline.values[timeline.ranks[order]], starts, lengths))
    return Dataset(split_series(steps, starts, lengths), times=times)


def _label_and_values(columns: Columns, form: str, is_constant: Callable[[int], bool]) -> tuple[int | None, list[int]]:
    """A label is the same at every step of its series. Other such columns describe the series, and are no channels."""
    request, label, values = columns.request, columns.label, columns.values
    name = columns.table.name
    if label is not None and form == "columns":
        raise ValueError(about("labels", "does not apply to the form 'columns'"))
    measured = [column for column in columns.outcomes if form != "long" or not is_constant(column)]
    if request.values is None:
        filled = [j for j in values if name(j) or not columns.is_empty(j)]
        values = sorted(filled + measured) or values
    if label is None and form == "long" and request.labels != "none":
        candidates = [column for column in columns.labels if column not in measured] or [
            column for column in columns.text if is_constant(column) and not columns.table.cells(column).isna().any()
        ]
        label = candidates[0] if len(candidates) == 1 else None
    if label is not None and not is_constant(label):
        raise UnclearError(f"the label in column {quoted(name(label))} changes within a series", {"labels": "none"})
    if form == "long" and request.values is None and len(values) > 1:
        fixed = [j for j in values if is_constant(j) and len(columns.table.cells(j).categories) > 1]
        if 0 < len(fixed) < len(values):
            offer = {"values": columns.names([column for column in values if column not in fixed])}
            if label is None and request.labels == "auto" and len(fixed) == 1:
                offer["labels"] = name(fixed[0])
            raise UnclearError(f"the column {quoted(name(fixed[0]))} never changes within a series", offer)
    return label, values
