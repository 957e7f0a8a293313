"""The one form that series and labels take, whatever format they came from."""

import math
import re
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from gpudtw._core.messages import Message, joined, keyword
from gpudtw.files.text import to_number

SeriesArrays = np.ndarray | list[np.ndarray]
Dataset = tuple[SeriesArrays, np.ndarray | None]

NO_LABEL = frozenset({"", "?", "NaN", "nan"})
# Spreadsheets run a cell that starts so, and take it as text after an apostrophe.
FORMULA = re.compile(r"\s*[=+@-]")


def join_channels(channels: Sequence[np.ndarray]) -> np.ndarray:
    """One series from its channels; a channel that ends early ends in gaps."""
    if len(channels) == 1:
        return channels[0]
    series = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in enumerate(channels):
        series[: len(channel), column] = channel
    return series


def require_samples(series: np.ndarray, line: int) -> np.ndarray:
    """The series without its padding."""
    if series.size and not math.isnan(series.item(-1)):
        return series
    if np.isnan(series).all():
        raise ValueError(f"line {line}: the series has no values; fill in or delete the line")
    return without_padding(series)


def require_label(cell: str, line: int) -> str:
    if cell.strip() in NO_LABEL:
        raise ValueError(joined(f"line {line}: the label is missing; add it, or ", set_labels("'none'")))
    return cell


def listed_classes(names: Sequence[str]) -> set[float | str]:
    return {*names, *map(_class_key, names)}


def is_listed(label: str, classes: set[float | str]) -> bool:
    """Whether a header's `listed_classes`, if it has any, hold the label."""
    return not classes or label in classes or _class_key(label) in classes


def _class_key(label: str) -> float | str:
    """Writers vary the letter case and the spelling of numbers."""
    number = to_number(label)
    return label.strip().lower() if number is None or math.isnan(number) else number


def without_padding(series: np.ndarray) -> np.ndarray:
    """Drop trailing steps that are NaN in every channel. A series of nothing else keeps one step."""
    if not math.isnan(series.item(-1)):
        return series
    filled = ~np.isnan(series).reshape(len(series), -1).all(axis=1)
    filled[0] = True
    return series[: len(series) - np.argmax(filled[::-1])].copy()


def stack_if_equal(X: list[np.ndarray]) -> SeriesArrays:
    if not X:
        raise ValueError("the file holds no series")
    return np.array(X) if len(set(map(len, X))) == 1 else X


def column(X: SeriesArrays, position: int) -> np.ndarray:
    return (
        X[:, position] if isinstance(X, np.ndarray) else np.fromiter(map(itemgetter(position), X), np.float64, len(X))
    )


def is_whole(values: np.ndarray) -> bool:
    """Whether all are integers that float64 holds exactly."""
    if len(values) and not float(values[0]).is_integer():  # The first value settles most columns.
        return False
    return bool(((values == np.rint(values)) & (np.abs(values) < 2**53)).all())


def labels_from_numbers(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64 if is_whole(values) else np.float64)


def labels_from_text(cells: Sequence[str], decimal: str = ".") -> np.ndarray:
    """Numbers if every label is one, so that 1 and 1.0e+00 agree; otherwise the text, less an escape."""
    names = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell for cell in map(str.strip, cells)]
    numbers = {name: to_number(name, decimal) for name in set(names)}
    # Past 2**53, different identifiers would round to one number.
    if all(number is not None and abs(number) < 2**53 for number in numbers.values()):
        return labels_from_numbers(np.array([numbers[name] for name in names]))
    return np.array(names)


def set_labels(choices: str) -> Message:
    return joined("set ", keyword("labels"), f" to {choices}")
