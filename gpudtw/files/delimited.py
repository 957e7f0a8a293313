"""Delimited text, which pandas parses."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import INDEX_NAMES, LABEL_NAMES, is_id_name
from gpudtw.files.dataset import row_ends
from gpudtw.files.header import ends_of
from gpudtw.files.request import InapplicableError, Request
from gpudtw.files.table import LAST_CELLS, Table, find_columns
from gpudtw.files.table_format import COMMENT, TableFormat, read_format, require_closed_quotes
from gpudtw.files.text import GAPS, is_word, open_file, split_cells

SCANNED_BYTES = 1 << 20
SPARE_CELLS = 100_000  # So much padding costs less than another call of pandas.

# Only from 3.1 does pandas round every float correctly without being asked to.
_EXACT_FLOATS = {} if np.lib.NumpyVersion(pd.__version__) >= "3.1.0" else {"float_precision": "round_trip"}
_TRUTHS = "true", "false"
_TOTAL = re.compile(r"grand total|total|sum", re.IGNORECASE)


def read_delimited(path: Path, request: Request) -> Table:
    layout = read_format(path, request)
    table = Table(layout.header, [], {}, path, layout.decimal, layout.first_line)
    as_text, pieces, rows = _text_columns(layout, request), defaultdict(list), 0
    for frame in _whole_file(path, layout, as_text) or _runs_of_lines(path, layout, as_text, table):
        block = np.empty(frame.shape, order="F")
        for column, cells in frame.items():
            block[:, column] = cells.to_numpy() if cells.dtype.kind in "fiu" else np.nan
            if cells.dtype.kind not in "fiu":
                pieces[column].append((rows, pd.factorize(cells)))
        table.blocks.append(block)
        rows += len(block)
    if not rows:
        raise ValueError("no rows of numbers were found")
    table.text = {column: _joined(parts, rows) for column, parts in pieces.items()}
    _settle_row_ends(table, layout, request)
    _refuse_totals(table)
    return table


def _text_columns(layout: TableFormat, request: Request) -> set[int]:
    """The columns whose spelling counts: 007 is not 7, and NA may be a name."""
    width = layout.width
    names = layout.header + list(map(str, range(len(layout.header), width)))
    columns = {"first": {0}, "last": {len(layout.first_rows[0]) - 1}}.get(str(request.labels), set())
    for wanted in request.id, request.labels:
        with suppress(InapplicableError):  # A missing column is reported once the whole table is known.
            columns.update(find_columns(names, wanted))
    for column in ends_of(list(range(width))):
        cells = [row[column] for row in layout.first_rows if column < len(row)]
        name, counts_rows = names[column].lower(), cells[1:] == [str(row) for row in range(1, len(cells))]
        is_named = name in LABEL_NAMES or is_id_name(name) or (name in INDEX_NAMES and column == 0)
        if (is_named and not counts_rows) or any(is_word(cell) or (cell.isdecimal() and cell[15:]) for cell in cells):
            columns.add(column)
    return columns


def _parse(layout: TableFormat, as_text: set[int], source: Any, width: int, **options: Any) -> pd.DataFrame | None:
    """None if a row is too long or a quote does not close."""
    gaps = {column: [""] if column in as_text else GAPS for column in range(width)} if as_text else GAPS
    with suppress(pd.errors.ParserError), warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            source,
            sep=layout.delimiter or r"\s+",
            decimal=layout.decimal,
            names=range(width),
            na_values=gaps,
            keep_default_na=False,
            skip_blank_lines=False,
            **_EXACT_FLOATS | options,
        )
    return None


def _whole_file(path: Path, layout: TableFormat, as_text: set[int]) -> list[pd.DataFrame] | None:
    """Most files are a rectangle with a row on each line. None leaves the others to `_runs_of_lines`."""
    lines, size, last, has_marks = 1 - layout.first_line, 0, b"", False
    with open_file(path, "rb") as file:
        while data := file.read(SCANNED_BYTES):
            if b"\0" in data:  # pandas would end the cell there.
                raise ValueError("this is not UTF-8 text; save it again as UTF-8")
            lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            size, last, has_marks = size + len(data), data, has_marks or b"#" in data
    lines += not (is_whole := last.endswith(b"\n"))
    if lines * layout.width > size + SPARE_CELLS:
        return None
    # pandas is twice as fast on text that it recognises by itself.
    first = layout.first_rows[0]
    numerals = as_text - {
        j for j in as_text if j < len(first) and is_word(first[j]) and first[j].lower() not in _TRUTHS
    }
    options = {"skiprows": layout.first_line - 1, "skipinitialspace": layout.is_spaced}
    frame = _parse(layout, as_text, path, layout.width, dtype=dict.fromkeys(numerals, str), **options)
    if frame is None or not frame.index.equals(pd.RangeIndex(lines)) or not (is_whole or frame.iloc[-1].notna().all()):
        return None
    words = {column for column, dtype in frame.dtypes.items() if dtype.kind not in "fiu"}
    if words != as_text or any(pd.api.types.infer_dtype(frame[column]) not in ("string", "empty") for column in words):
        return None
    bare = frame[frame[min(1, layout.width - 1)].isna()]
    is_empty = bare.iloc[:, 1:].isna().all(axis=1) & (bare[0].isna() | bare[0].astype(str).str.isspace())
    return None if is_empty.any() or (has_marks and 0 in words and frame[0].str.startswith(COMMENT).any()) else [frame]


def _runs_of_lines(path: Path, layout: TableFormat, as_text: set[int], table: Table) -> Iterator[pd.DataFrame]:
    """Parse the lines that hold cells, in runs of similar width, and note in the table where the others were."""
    with open_file(path) as file:
        lines = file.read().split("\n")[layout.first_line - 1 :]
    numbers = np.arange(len(lines)) + layout.first_line
    is_comment = np.array([line.startswith(COMMENT) for line in lines], bool)
    is_empty = np.array([not line.strip(f" \t{layout.delimiter or ''}") for line in lines], bool)
    kept = np.flatnonzero(~is_comment & ~is_empty)
    if len(kept) and kept[-1] == len(lines) - 1 and layout.is_cut_short(lines[-1]):
        raise ValueError(f"line {numbers[-1]}: the file ends in the middle of a row; complete or delete it")
    table.skipped_lines = numbers[is_comment | is_empty].tolist()
    # A row of empty cells may be a gap. So may a blank line in a lone column, unless the file is double-spaced.
    gaps = [at for at in np.flatnonzero(is_empty).tolist() if lines[at].strip(" ") or layout.width == 1]
    following = kept.searchsorted(gaps)
    if len(kept) < 3 or not np.isin(np.arange(1, len(kept)), following).all():
        table.empty_rows = dict(zip(numbers[gaps].tolist(), following.tolist(), strict=True))
    widths = np.array([len(split_cells(lines[at], layout.delimiter)) for at in kept.tolist()])
    options = {"dtype": dict.fromkeys(as_text, str), "skipinitialspace": True, "low_memory": False}
    for run in _compact_runs(widths, 0, len(kept)) if len(kept) else ():
        text = "\n".join(map(lines.__getitem__, kept[run].tolist()))
        frame = _parse(layout, as_text, io.StringIO(text), max(widths[run].max(), len(layout.header)), **options)
        if frame is None or len(frame) != len(kept[run]):
            for at in kept[run].tolist():
                require_closed_quotes(lines[at], numbers[at])
            raise ValueError("a quote is out of place")
        yield frame


def _compact_runs(widths: np.ndarray, start: int, stop: int) -> list[slice]:
    """pandas pads all rows to the longest, which a few long ones would make costly."""
    if widths[start:stop].max() * (stop - start) <= 4 * widths[start:stop].sum() + SPARE_CELLS:
        return [slice(start, stop)]
    return _compact_runs(widths, start, (start + stop) // 2) + _compact_runs(widths, (start + stop) // 2, stop)


def _joined(parts: list[tuple[int, tuple[np.ndarray, pd.Index]]], rows: int) -> pd.Categorical:
    """One column of text, from the first row, the codes and the distinct cells of each block that has any."""
    names = [cells.astype(str).str.strip() for _, (_, cells) in parts]
    merged, distinct = pd.factorize(names[0].append(names[1:]))
    codes = np.full(rows, -1, np.int32)
    for (top, (own, _)), numbers in zip(parts, np.split(merged, np.cumsum(list(map(len, names)))), strict=False):
        codes[top : top + len(own)] = np.append(numbers, -1)[own]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def _settle_row_ends(table: Table, layout: TableFormat, request: Request) -> None:
    """Drop empty last columns. Labels that end rows of unequal lengths move to a column of their own."""
    labels_end_rows = not layout.names_all_columns and (request.labels == "last" or layout.ends_in_words)
    is_filled = not layout.names_all_columns and not np.isnan(table.blocks[0][0, table.width - 1 :]).all()
    if not labels_end_rows and (is_filled or table.width <= len(table.header)):
        return
    ends = np.concatenate([row_ends(block) for block in table.blocks])
    for column, cells in table.text.items():
        np.maximum(ends, column + 1, out=ends, where=cells.codes >= 0)
    if layout.names_all_columns and ends.max() > len(table.header):
        row = int((ends > len(table.header)).argmax())
        raise ValueError(f"{table.place(row)}: {ends[row]} values, but the header names {len(table.header)} columns")
    if labels_end_rows and ends.min() < ends.max():
        labels, starts = np.full(len(ends), None), np.cumsum([0, *map(len, table.blocks)])
        for end in np.unique(ends[ends > 0]).tolist():
            labels[ends == end] = table.cells(end - 1)[ends == end].astype(str)
            if end - 1 in table.text:
                table.text[end - 1][ends == end] = np.nan
                table.text[end - 1] = table.text[end - 1].remove_unused_categories()
        for block, own in zip(table.blocks, np.split(ends, starts[1:-1]), strict=True):
            block[np.arange(len(block)), own - 1] = np.nan
        table.text[LAST_CELLS] = pd.Categorical(labels)
    width = max(1, len(table.header), ends.max())
    table.blocks = [block[:, :width] for block in table.blocks]
    table.text = {column: cells for column, cells in table.text.items() if column < width}


def _refuse_totals(table: Table) -> None:
    """A spreadsheet names its totals in the first column. A class of that name would come more than once."""
    if (
        (cells := table.text.get(0)) is not None
        and _TOTAL.fullmatch(str(cells[-1]))
        and (cells == cells[-1]).sum() == 1
    ):
        place = table.place(len(table) - 1)
        raise ValueError(f"{place}: the last row is a total, not data; delete it, or move it up if it is a series")
