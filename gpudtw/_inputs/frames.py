"""Refuses frames whose positions would be misread: tables that need `read`, and columns in another order."""

from collections.abc import Mapping
from typing import Any

from gpudtw._core.arrays import is_pandas
from gpudtw._inputs.column_names import is_id_name, is_tall, is_time_name, naming_of

Names = tuple[Any, ...] | None


def is_frame(value: Any) -> bool:
    return type(value).__name__ == "DataFrame" or (is_pandas(value) and value.ndim == 2)


def column_names(value: Any) -> Names:
    return tuple(value.columns) if is_frame(value) else None


def refuse_reordered(subject: str, first: Names, second: Names) -> None:
    """Columns are compared by position, which is surely unintended if their names are shuffled."""
    if first and second and first != second and set(first) == set(second):
        raise ValueError(
            f"{subject} have the same columns in different orders. Select them in one order, as in b[a.columns]."
        )


def refuse_tables(value: Any, name: str) -> None:
    """A collection holds a series in each row, and nothing else."""
    if cause := _why_not_a_collection(value):
        problem, *calls = cause
        ways = ", or ".join(f"gpudtw.read({name}{options}).X{use}" for options, use in calls)
        escape = f" If each row is a series, pass {name}.to_numpy()." if len(calls) > 1 else ""
        raise ValueError(f"{name} {problem}. Pass {ways}.{escape}")


def _why_not_a_collection(value: Any) -> tuple[Any, ...] | None:
    """The problem, and then each call's options with what it is for."""
    plain = "", ""
    if isinstance(value, Mapping) or type(value).__name__.endswith("GroupBy"):
        return f"is a {type(value).__name__}, not an array or a list", plain
    if not is_frame(value) or 0 in value.shape:
        return None
    names = list(map(str, value.columns))
    first_row = value[:1].to_numpy()[0, :16]
    if any(hasattr(cell, "__len__") and not isinstance(cell, str | bytes) for cell in first_row):
        return "has a sequence in each cell", plain
    naming, index = naming_of(names), value.index if is_pandas(value) else None
    if naming == "steps":
        return None
    if index is not None and index.nlevels > 1:
        return "is indexed by several levels, as a long table is", plain
    has_times = any(map(is_time_name, names)) or (
        index is not None
        and (index.inferred_type.startswith(("date", "time", "period")) or is_time_name(str(index.name)))
    )
    has_text = any(isinstance(cell, str) and not is_time_name(own) for own, cell in zip(names, first_row, strict=False))
    if (naming == "words" and any(map(is_id_name, names))) or (has_times and has_text):
        return "has a column of ids", plain
    if has_times or (naming == "words" and is_tall(*value.shape)):
        columns, recording = (', form="columns"', " for a series a column"), (', form="recording"', " for one series")
        return "has a time step in each row, not a series", columns, recording
    return None
