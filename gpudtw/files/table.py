"""Delimited text (.csv, .tsv, .txt): a series in each row, or one series in a lone column."""

from pathlib import Path

import numpy as np

from gpudtw.files.columns import (
    declared_roles,
    first_column_role,
    refuse_labels_in_last_column,
    starts_with_row_numbers,
)
from gpudtw.files.dataset import (
    Dataset,
    SeriesArrays,
    column,
    labels_from_numbers,
    require_label,
    require_samples,
    stack_if_equal,
)
from gpudtw.files.plain import read_plain
from gpudtw.files.rows import line_of_row, read_rows
from gpudtw.files.table_format import read_layout


def read_table(path: Path, labels: str) -> Dataset:
    if labels in ("auto", "none") and (table := read_plain(path)) is not None:
        X, y = _split_undeclared(table, path, []) if labels == "auto" else (table, None)
        if len(X[0]) > 1 and (y is None or not np.isnan(y).any()):
            return X, y
    layout = read_layout(path)
    roles = declared_roles(layout.header, layout.first_rows, labels)
    X, y = read_rows(path, layout, roles)
    if y is None and labels != "none":
        X, y = _split_undeclared(X, path, [name for j, name in enumerate(layout.header) if j not in roles.aside])
        if y is not None and np.isnan(y).any():
            require_label("", line_of_row(path, layout, int(np.isnan(y).argmax())))
    elif y is not None and 0 not in roles.aside and starts_with_row_numbers(X):
        X = _without_first(X)
    if y is None and isinstance(X, np.ndarray) and X.shape[1] == 1:
        return require_samples(X[:, 0], layout.first_line)[None], None
    # Without its padding, an empty row is one NaN.
    for row in np.flatnonzero(_lengths(X) == 1).tolist():
        if np.isnan(X[row][0]):
            require_samples(X[row], line_of_row(path, layout, row))
    return X, y


def _lengths(X: SeriesArrays) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return np.broadcast_to(X.shape[1], len(X))
    return np.fromiter(map(len, X), np.int64, len(X))


def _split_undeclared(X: SeriesArrays, path: Path, names: list[str]) -> Dataset:
    """Take off an index and labels that only their values give away."""
    role = first_column_role(X, path, names)
    if role == "index":
        X, names = _without_first(X), names[1:]
        role = first_column_role(X, path, names)
    if role == "label":
        return _without_first(X), labels_from_numbers(column(X, 0))
    refuse_labels_in_last_column(X, names)
    return X, None


def _without_first(X: SeriesArrays) -> SeriesArrays:
    if isinstance(X, np.ndarray):
        return X[:, 1:] if X.shape[1] > 1 else np.full_like(X, np.nan)
    return stack_if_equal([row[1:] if len(row) > 1 else np.array([np.nan]) for row in X])
