"""The one form that series and labels take, whatever format they came from."""

from collections.abc import Sequence

import numpy as np

from gpudtw.files.text import to_number

Collection = np.ndarray | list[np.ndarray]
Dataset = tuple[Collection, np.ndarray | None]

NO_LABEL = frozenset({"", "?", "NaN", "nan"})


def join_channels(channels: Sequence[np.ndarray]) -> np.ndarray:
    """One series from its channels; a channel that ends early ends in gaps."""
    if len(channels) == 1:
        return channels[0]
    series = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, channel in enumerate(channels):
        series[: len(channel), column] = channel
    return series


def require_samples(series: np.ndarray, line: int) -> np.ndarray:
    if np.isnan(series).all():
        raise ValueError(f"line {line}: the series has no values; fill in or delete the line")
    return series


def require_label(cell: str, line: int) -> str:
    if cell.strip() in NO_LABEL:
        raise ValueError(f"line {line}: the label is missing; add it, or set labels to 'none'")
    return cell


def class_key(label: str) -> float | str:
    """For matching a header's classes: writers vary the letter case and the spelling of numbers."""
    number = to_number(label)
    return label.strip().lower() if number is None or np.isnan(number) else number


def trim_padding(X: Collection) -> Collection:
    """Drop trailing steps that are NaN in every channel. The result is an array if lengths agree."""
    if len(X) == 0:
        raise ValueError("the file holds no series")
    if isinstance(X, np.ndarray) and not np.isnan(X[:, -1]).any():
        return X
    trimmed = []
    for series in X:
        filled = ~np.isnan(series).reshape(len(series), -1).all(axis=1)
        trimmed.append(series[: len(series) - np.argmax(np.flip(filled))].copy())
    return stack_if_equal(trimmed)


def stack_if_equal(X: list[np.ndarray]) -> Collection:
    return np.array(X) if len(set(map(len, X))) == 1 else X


def column(X: Collection, position: int) -> np.ndarray:
    return X[:, position] if isinstance(X, np.ndarray) else np.array([row[position] for row in X])


def empty_rows(X: Collection) -> list[int]:
    return [int(row) for row in np.flatnonzero(np.isnan(column(X, 0))) if np.isnan(X[row]).all()]


def is_whole(values: np.ndarray) -> bool:
    """Whether all are integers that float64 holds exactly."""
    return bool(np.all((values == np.rint(values)) & (np.abs(values) < 2**53)))


def labels_from_numbers(values: np.ndarray) -> np.ndarray:
    return values.astype(np.int64 if is_whole(values) else np.float64)


def labels_from_text(cells: Sequence[str], decimal: str = ".") -> np.ndarray:
    """Numbers if every label is one, so that 1 and 1.0e+00 agree; otherwise the text as written."""
    numbers = {cell: to_number(cell, decimal) for cell in set(cells)}
    # Past 2**53, different identifiers would round to one number.
    if all(number is not None and abs(number) < 2**53 for number in numbers.values()):
        return labels_from_numbers(np.array([numbers[cell] for cell in cells]))
    return np.array([cell.strip() for cell in cells])
