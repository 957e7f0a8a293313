"""The one form that series and labels take, whatever source they came from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudtw._core.messages import counted
from gpudtw._core.public import result_class
from gpudtw.files.request import UnclearError
from gpudtw.files.text import quoted, to_number

SeriesArrays = np.ndarray | list[np.ndarray]

NO_LABEL = frozenset({"", "?", "NaN", "nan"})
# Spreadsheets run a cell that starts so, and take it as text after an apostrophe.
FORMULA = re.compile(r"\s*[=+@-]")
# NumPy gives every string the room of the longest, so longer ones are kept as objects.
LONGEST_FIXED_TEXT = 200


@result_class
@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A collection of series, with all that its source says about them.

    Attributes
    ----------
    X : array or list of arrays
        (series, time) or (series, time, channels), or a list if lengths differ. Gaps are NaN.
    y : array or None
        A label for each series.
    ids : array or None
        A name for each series: text from a text file, and a tuple if several columns make it up.
    times : list of arrays, or None
        For each series, the time of each step.
    channels : list of str, or None
        The name of each channel.

    Examples
    --------
    >>> gpudtw.read({"north": [3, 1, 4], "south": [1, 5]})
    <Dataset: 2 series of 2 to 3 steps, 1 channel, no labels>
    """

    X: SeriesArrays
    y: np.ndarray | None = None
    ids: np.ndarray | None = None
    times: list[np.ndarray] | None = None
    channels: list[str] | None = None

    def __repr__(self) -> str:
        return f"<Dataset: {summary_of(self)}>"


def summary_of(found: Dataset) -> str:
    lengths = np.fromiter(map(len, found.X), np.int64)
    return f"{len(lengths)} series of {span_of(lengths)} steps, {channels_and_labels(found.X[0][0].size, found.y)}"


def span_of(lengths: np.ndarray) -> str:
    return " to ".join(map(str, sorted({lengths.min(), lengths.max()})))


def channels_and_labels(channels: int, y: np.ndarray | None) -> str:
    classes = "no labels" if y is None else counted(len(set(y.tolist())), "distinct label")
    return f"{counted(channels, 'channel')}, {classes}"


def join_channels(channels: Sequence[np.ndarray]) -> np.ndarray:
    """One series from its channels; a channel that ends early ends in gaps."""
    if len(channels) == 1:
        return channels[0]
    series = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in enumerate(channels):
        series[: len(channel), column] = channel
    return series


def filled_lengths(filled: np.ndarray) -> np.ndarray:
    """For each row of flags, the length up to its last true one."""
    return np.where(filled.any(axis=1), filled.shape[1] - filled[:, ::-1].argmax(axis=1), 0)


def row_ends(block: np.ndarray) -> np.ndarray:
    """The length of each row without its trailing NaN."""
    return filled_lengths(~np.isnan(block)) if np.isnan(block[:, -1]).any() else np.full(len(block), block.shape[1])


def without_padding(series: np.ndarray, place: str) -> np.ndarray:
    """Drop trailing steps that are NaN in every channel."""
    if series.size and not math.isnan(series.item(-1)):
        return series
    if np.isnan(series).all():
        raise ValueError(f"{place}: the series has no values; fill it in or delete it")
    return series[: filled_lengths(~np.isnan(series).reshape(1, len(series), -1).all(axis=2))[0]]


def stack_if_equal(X: list[np.ndarray]) -> SeriesArrays:
    if not X:
        raise ValueError("it holds no series")
    return np.array(X) if len(set(map(len, X))) == 1 else X


def split_series(steps: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> SeriesArrays:
    if lengths.min() == lengths.max() == len(steps) / len(lengths):
        return steps.reshape(len(lengths), -1, *steps.shape[1:])
    return stack_if_equal(list(map(steps.__getitem__, map(slice, starts.tolist(), (starts + lengths).tolist()))))


def is_whole(values: np.ndarray) -> bool:
    """Whether all are integers that float64 holds exactly."""
    if len(values) and not float(values[0]).is_integer():  # The first value settles most columns.
        return False
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**53)).all())


def integers_if_whole(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64 if is_whole(values) else np.float64)


def text_array(cells: Sequence[str]) -> np.ndarray:
    """The text, less the escape that the commands put before a formula."""
    cells = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell for cell in map(str.strip, cells)]
    return np.array(cells, object if max(map(len, cells), default=0) > LONGEST_FIXED_TEXT else str)


def as_text(values: np.ndarray) -> list[str]:
    """Ids or times, as they are shown. Dates are as short as all of them allow."""
    if values.dtype.kind == "M":
        unit: Any = next(
            (unit for unit in ("D", "s", "ms", "us") if (values.astype(f"M8[{unit}]") == values).all()), "ns"
        )
        return np.datetime_as_string(values, unit).tolist()
    shown = values.astype("m8[us]") if values.dtype.kind == "m" else values
    return [" / ".join(filter(None, map(str, one))) if isinstance(one, tuple) else str(one) for one in shown.tolist()]


def labels_from_text(cells: Sequence[str], decimal: str = ".") -> np.ndarray:
    """Numbers if every label is one, so that 1 and 1.0e+00 agree. Text keeps 1.1 from 1.10, and 7 from 007."""
    names = text_array(cells)
    numbers: dict[str, Any] = {name: to_number(name, decimal) for name in set(names.tolist())}
    # Past 2**53, different identifiers would round to one number.
    if not all(number is not None and abs(number) < 2**53 for number in numbers.values()):
        return names
    spellings = {n if n.is_integer() and not re.match(r"0\d", name) else name for name, n in numbers.items()}
    if len(spellings) > len(set(numbers.values())):
        return names
    return integers_if_whole(np.array([numbers[name] for name in names.tolist()]))


def missing_label(place: str) -> UnclearError:
    return UnclearError(f"{place}: the label is missing; add it", {"labels": "none"})


def checked_label(cell: str, line: int, classes: set[float | str]) -> str:
    """A label that is there, and among the header's `listed_classes` if it lists any."""
    if cell.strip() in NO_LABEL:
        raise missing_label(f"line {line}")
    if classes and cell not in classes and _class_key(cell) not in classes:
        raise ValueError(f"line {line}: the header does not list the label {quoted(cell)}")
    return cell


def listed_classes(names: Sequence[str]) -> set[float | str]:
    return {*names, *map(_class_key, names)}


def _class_key(label: str) -> float | str:
    """Writers vary the letter case and the spelling of numbers."""
    number = to_number(label)
    return label.strip().lower() if number is None or math.isnan(number) else number
