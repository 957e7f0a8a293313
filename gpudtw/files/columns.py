"""Which columns of a table are labels, an index, or samples."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpudtw._core.messages import joined
from gpudtw.files.dataset import SeriesArrays, column, is_whole, set_labels
from gpudtw.files.text import GAPS, plain_numbers, quoted, to_number

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "class_label", "classval", "target"})
ROW_NAMES = frozenset({"", "unnamed: 0", "index", "idx", "id", "row", "series_id"})
TIME_NAMES = frozenset({"time", "t", "date", "datetime", "timestamp", "step"})

DATE_OR_TIME = re.compile(r"\d{4}-\d\d\b|\d{1,4}([-/.])\d\d?\1\d{2,4}(?![\d,.])|\d\d?:\d\d")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_LETTER = re.compile(r"[^\W\d_]")
# Labels and indices stand near an end of the row, and a row may have millions of cells.
EDGE = 16


@dataclass(frozen=True)
class Roles:
    """A label at -1 is the last cell of each row, however long the row is."""

    label: int | None
    dropped: frozenset[int]

    @property
    def aside(self) -> list[int]:
        return sorted(self.dropped | ({self.label} if self.label is not None else set()))


NO_ROLES = Roles(None, frozenset())


def is_word(cell: str) -> bool:
    """Whether the cell is meant as text. A misspelt number such as 1'200 or #DIV/0! is not: it is a fault."""
    if to_number(cell) is not None or to_number(cell, ",") is not None or _SPREADSHEET_ERROR.fullmatch(cell):
        return False
    return bool(_LETTER.search(cell) or DATE_OR_TIME.match(cell) or not re.search(r"\d", cell))


def declared_roles(header: list[str], rows: list[list[str]], labels: str) -> Roles:
    """The roles that the option, the header's names and text in the first rows settle."""
    width = max(map(len, [header, *rows]))
    if width == 1 and labels in ("auto", "none"):
        return NO_ROLES
    names = [name.lower() for name in header]
    last = len(header) - 1
    edges = [*range(min(width, EDGE)), *range(max(EDGE, width - EDGE), width)]
    cells = {j: [row[j] for row in rows if j < len(row)] for j in edges}
    unclear = [j for j in edges if plain_numbers(cells[j]) is None]
    times = {j for j in unclear if _mostly([bool(DATE_OR_TIME.match(cell)) for cell in cells[j]])}
    times |= {j for j, name in enumerate(names) if name in TIME_NAMES}
    index = times | {j for j, name in enumerate(names) if name in ROW_NAMES and (name or j == 0)}
    index |= {0} if labels == "index" else set()
    text = {j for j in unclear if _mostly([is_word(cell) for cell in cells[j] if cell not in GAPS])} - index
    if not header and _mostly([is_word(row[-1]) for row in rows]):
        text = {j for j in text if j < min(map(len, rows)) - 1} | {-1}
    named = {j for j, name in enumerate(names) if name in LABEL_NAMES or (name == "y" and "x" not in names)}
    if width - len(index | text | named) < 1:
        named &= text  # "date,target" is a series, not labels without one.

    label: int | None
    if labels in ("first", "last"):
        label = last if labels == "last" else min(set(range(width + 1)) - index)
    else:
        candidates = named - index or text
        if len(candidates) > 1 and labels != "none":
            raise ValueError(joined("several columns could hold the labels; ", set_labels("'first', 'last' or 'none'")))
        label = min(candidates) if candidates and labels != "none" else None
    # Text amid the samples is a fault to report, not a column to drop.
    aside = index | named | text | {label}
    outer = {j for j in text if set(range(j)) <= aside or set(range(j, width)) <= aside}
    roles = Roles(label, frozenset((index | named | outer) - {label}))
    lone_column = width - len(roles.aside) == 1
    if labels == "auto" and lone_column and label is not None:
        raise ValueError(
            joined(
                "each labelled row has a single value; put a whole series in each row, or ",
                set_labels("'none'"),
                " to read the column of values as one series",
            )
        )
    if labels == "auto" and times and not lone_column and label is None:
        raise ValueError(
            joined(
                "a column of times suggests that rows are time steps, but each row is read as a series; "
                "keep one column of values or transpose the table, or if rows are series ",
                set_labels("'none'"),
            )
        )
    return roles


def _mostly(votes: list[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def starts_with_row_numbers(X: SeriesArrays) -> bool:
    """Whether the first column is pandas' default index, and the samples do not simply count up too."""
    counts_up = len(X) > 2 and X[1][0] == 1 and X[2][0] == 2 and np.array_equal(column(X, 0), np.arange(len(X)))
    return counts_up and not np.all(np.diff(column(X[:100], -1)) == 1)


def first_column_role(X: SeriesArrays, path: Path, names: list[str]) -> str:
    """Tell from the values whether an undeclared first column is a "label", an "index" or a "sample"."""
    if len(X[0]) < 2 and max(map(len, X[:100])) < 2:
        return "sample"
    first = column(X, 0)
    first = first[~np.isnan(first)]
    if not len(first) or not is_whole(first):
        _refuse_odd_name(names, 0)
        return "sample"
    if starts_with_row_numbers(X):
        return "index"
    if path.stem.endswith(("_TRAIN", "_TEST")) and not names:
        return "label"
    by_convention = path.suffix.lower() == ".tsv" and not names
    rows, classes = len(first), _distinct(first)
    stands_out, few_values = _contrast(first, X, slice(1, -1 if len(X[0]) > 2 else None))
    if classes == 1 and (rows == 1 or first[0] == 0) and not by_convention:
        return "sample"
    if stands_out or (few_values and by_convention):
        if 1 < classes < rows or (by_convention and classes == rows == 2):
            return "label"
    elif not (few_values or by_convention or (rows > 4 and np.all(np.diff(first) == 1))):
        _refuse_odd_name(names, 0)
        return "sample"
    raise ValueError(
        joined(
            f"the first column holds whole numbers ({_preview(first)}) that could be labels, an index or samples; ",
            set_labels("'first', 'index' or 'none'"),
        )
    )


def refuse_labels_in_last_column(X: SeriesArrays, names: list[str]) -> None:
    _refuse_odd_name(names, -1)
    if not is_whole(column(X[:100], -1)):  # This spares most tables a pass over every row.
        return
    last = column(X, -1)
    if len(X[0]) > 2 and is_whole(last) and any(_contrast(last, X, slice(0, -1))) and _distinct(last) > 1:
        raise ValueError(
            joined(
                f"the last column holds whole numbers ({_preview(last)}) that could be labels or samples; ",
                set_labels("'last' or 'none'"),
            )
        )


def _refuse_odd_name(names: list[str], position: int) -> None:
    """Beside t0, t1, t2, a column named "weight" is probably no time step."""
    if len(names) <= 3:
        return
    stems = [re.sub(r"[\d.]+", "#", name) for name in names]
    inner = set(stems[1:-1])
    if len(inner) == 1 and stems[position] not in inner:
        choices = "'first', 'index'" if position == 0 else "'last'"
        raise ValueError(
            joined(
                f"the column {quoted(names[position])} is not named like the samples; ",
                set_labels(f"{choices} or 'none'"),
            )
        )


def _contrast(values: np.ndarray, X: SeriesArrays, others: slice) -> tuple[bool, bool]:
    """Whether a whole-numbered column is too whole for chance, and whether it has unusually few values."""
    rows = [row[others][:: max(1, len(row) // 64)] for row in X[:: max(1, len(X) // 500)]]
    cells = np.concatenate(rows)
    cells = cells[~np.isnan(cells)]
    if not len(cells):
        return False, False
    whole_share = np.mean(cells == np.rint(cells))
    variety = np.median([_distinct(column(rows, j)) for j in range(min(map(len, rows)))] or [0])
    return bool(whole_share ** len(values) < 0.01), bool(2 * _distinct(values) <= variety)


def _distinct(values: np.ndarray) -> int:
    return len(np.unique(values[:: max(1, len(values) // 100_000)]))


def _preview(values: np.ndarray) -> str:
    return ", ".join(f"{value:.0f}" for value in values[:4]) + (", ..." if len(values) > 4 else "")
