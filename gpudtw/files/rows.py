"""The rows of a table whose layout is known, as samples and label cells."""

import mmap
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from gpudtw.files.columns import Roles
from gpudtw.files.dataset import NO_LABEL, Collection, empty_rows, require_label, stack_if_equal
from gpudtw.files.layout import COMMENT, Layout, row_cells
from gpudtw.files.text import ENCODING, GAPS, numbered_lines, to_samples

# Below this size, importing pandas takes longer than reading line by line.
BULK_BYTES = 500_000

_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')
_TOTAL_ROW = re.compile(rb'[\r\n]"?(grand total|total|sum)"?[,;|\t][^\r\n]*[,;\s]*\Z', re.IGNORECASE)

Rows = tuple[Collection, list[str]]


def read_rows(path: Path, layout: Layout, roles: Roles) -> Rows:
    size = path.stat().st_size
    if 0 in roles.dropped:  # Nothing else reads the index, where a spreadsheet names its totals.
        with path.open("rb") as file:
            file.seek(max(0, size - 65_536))
            if _TOTAL_ROW.search(file.read()):
                raise ValueError("the last row is a total, not data; delete it")
    bulk = _read_in_bulk(path, layout, roles) if size >= BULK_BYTES else None
    return bulk or _read_by_line(path, layout, roles)


def line_of_row(path: Path, layout: Layout, row: int) -> int:
    return next(islice(_data_lines(path, layout), row, None))[0]


def _data_lines(path: Path, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered_lines(path):
        is_data = number >= layout.first_line and not line.startswith(COMMENT)
        if is_data and (cells := row_cells(line, layout.delimiter)):
            if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                raise ValueError(f"line {number}: a quote does not close; keep each cell on one line")
            yield number, cells


def _read_by_line(path: Path, layout: Layout, roles: Roles) -> Rows:
    """Takes any table, and names the line of a fault."""
    X, y = [], []
    aside, named = roles.aside, len(layout.header)
    for number, cells in _data_lines(path, layout):
        if len(layout.first_rows[0]) <= named < len(cells):
            raise ValueError(f"line {number}: {len(cells)} values, but the header names {named} columns")
        if roles.label is not None:
            y.append(require_label(cells[roles.label] if roles.label < len(cells) else "", number))
        for position in sorted({j % len(cells) for j in aside if j < len(cells)}, reverse=True):
            del cells[position]
        X.append(to_samples(cells or [""], number, layout.decimal))
    return stack_if_equal(X), y


def _read_in_bulk(path: Path, layout: Layout, roles: Roles) -> Rows | None:
    """Takes a regular table at compiled speed. None leaves anything irregular to the line reader."""
    import pandas as pd

    width = max(map(len, layout.first_rows))
    if width > 20_000 or any(j >= width for j in roles.aside):  # pandas pays for every column
        return None
    if _misleads_bulk_parsers(path, layout, check_rows=0 in roles.aside):
        return None
    aside = sorted({j % width for j in roles.aside})
    # Before 3.1, pandas either misses the last digit of a float or is slower than NumPy.
    rounds_correctly = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    label = None if roles.label is None else roles.label % width
    try:
        X, y = (_parse_with_pandas if rounds_correctly else _parse_with_numpy)(path, layout, aside, label)
    except ValueError:
        return None
    if any(cell.strip() in NO_LABEL for cell in set(y)):
        return None
    # A row of bare delimiters is blank, not a series.
    is_regular = X.size and X.shape[1] == width - len(aside) and (width == 1 or not empty_rows(X))
    return (X, y) if is_regular else None


def _misleads_bulk_parsers(path: Path, layout: Layout, check_rows: bool) -> bool:
    """An open quote above the data would swallow rows, and a comment would pass for a label or an index."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        if any(text.readline().count(b'"') % 2 for _ in range(layout.first_line - 1)):
            return True
        return check_rows and text.find(b"\n" + COMMENT.encode()) >= 0


def _parse_with_pandas(path: Path, layout: Layout, aside: list[int], label: int | None) -> tuple[np.ndarray, list[str]]:
    import pandas as pd

    frame = pd.read_csv(
        path,
        sep=layout.delimiter or r"\s+",
        decimal=layout.decimal,
        header=None,
        skiprows=layout.first_line - 1,
        # Without this, whole-numbered labels make a second block, and to_numpy copies everything.
        dtype={label: object} if label is not None else None if aside else np.float64,
        na_values=list(GAPS),
        keep_default_na=False,
    )
    y = [] if label is None else frame[label].fillna("").tolist()
    samples = frame.drop(columns=aside)
    if any(dtype.kind not in "iuf" for dtype in set(samples.dtypes)):
        raise ValueError("text among the samples")
    X = samples.to_numpy(np.float64)
    X.setflags(write=True)  # pandas protects its views, but this frame ends here.
    return X, y


def _parse_with_numpy(path: Path, layout: Layout, aside: list[int], label: int | None) -> tuple[np.ndarray, list[str]]:
    if layout.decimal != ".":
        raise ValueError("NumPy reads no decimal commas")
    y: list[str] = []

    def keep_label(cell: str) -> float:
        y.append(cell)
        return 0.0

    values = np.loadtxt(
        path,
        delimiter=layout.delimiter,
        skiprows=layout.first_line - 1,
        converters={j: keep_label if j == label else len for j in aside},
        comments=None,
        quotechar='"',
        encoding=ENCODING,
        ndmin=2,
    )
    kept = np.delete(np.arange(values.shape[1]), aside)
    is_contiguous = len(kept) and kept[-1] - kept[0] < len(kept)
    return values[:, kept[0] : kept[-1] + 1] if is_contiguous else values[:, kept], y
