"""Delimited text, which pandas parses a block of lines at a time."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpudtw._inputs.column_names import INDEX_NAMES, LABEL_NAMES, is_id_name
from gpudtw.files.dataset import row_ends
from gpudtw.files.request import InapplicableError, Request
from gpudtw.files.table import Table, find_columns
from gpudtw.files.table_format import COMMENT, TableFormat, ends_of, read_format, require_closed_quotes
from gpudtw.files.text import GAPS, is_word, open_text, split_cells

BLOCK_CHARACTERS = 1 << 23
MIN_BLOCK_ROWS = 1000  # pandas spends as long on starting a column as on some hundred of its cells.

# Only from 3.1 does pandas round every float correctly without being asked to.
_EXACT_FLOATS = {} if np.lib.NumpyVersion(pd.__version__) >= "3.1.0" else {"float_precision": "round_trip"}
_TOTAL = re.compile(r"grand total|total|sum", re.IGNORECASE)


def read_delimited(path: Path, request: Request) -> Table:
    layout = read_format(path, request.header)
    table = Table(layout.header, [], {}, path, layout.decimal, layout.first_line)
    as_text, pieces, rows = _text_columns(layout, request), defaultdict(list), 0
    for text, lines in _blocks(path, layout, table.skipped_lines):
        for frame, own_text, own_lines in _parse(text, lines, layout, as_text):
            frame = _without_empty_rows(frame, own_text, own_lines, layout, table)
            words = [column for column, dtype in frame.dtypes.items() if dtype.kind not in "fiu"]
            for column in words:
                pieces[column].append((rows, pd.factorize(frame[column])))
            frame[words] = np.nan
            table.blocks.append(frame.to_numpy(np.float64, copy=True))
            rows += len(frame)
    if not rows:
        raise ValueError("no rows of numbers were found")
    table.text = {column: _joined(parts, rows) for column, parts in pieces.items()}
    table.skipped_lines.sort()
    if rows > 2 and set(table.empty_rows.values()) >= set(range(1, rows)):  # The file is double-spaced.
        table.empty_rows.clear()
    _settle_row_ends(table, layout, request)
    _refuse_totals(table)
    return table


def _text_columns(layout: TableFormat, request: Request) -> set[int]:
    """The columns whose spelling counts: 007 is not 7, and NA may be a name."""
    width = max(map(len, [layout.header, *layout.first_rows]))
    names = layout.header + list(map(str, range(len(layout.header), width)))
    columns = {"first": {0}, "last": {width - 1}}.get(str(request.labels), set())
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


def _blocks(path: Path, layout: TableFormat, comments: list[int]) -> Iterator[tuple[str, np.ndarray]]:
    """Runs of whole lines below the header, with their numbers. Comments are left out and listed."""
    number, size = layout.first_line, max(BLOCK_CHARACTERS, MIN_BLOCK_ROWS * layout.line_length)
    with open_text(path) as file:
        for _ in range(number - 1):
            file.readline()
        while text := file.read(size) + file.readline():
            lines = np.arange(number, number := number + text.count("\n") + (not text.endswith("\n")))
            last_line = text[text.rfind("\n") + 1 :]
            if last_line.strip() and not last_line.startswith(COMMENT) and layout.is_cut_short(last_line):
                raise ValueError(f"line {lines[-1]}: the file ends in the middle of a row; complete or delete it")
            if "\0" in text:  # pandas would end the cell there.
                raise ValueError(f"line {lines[text.count(chr(10), 0, text.index(chr(0)))]}: this is not UTF-8 text")
            if "#" in text:
                split = np.array(text.split("\n")[: len(lines)], object)
                is_comment = np.array([line.startswith(COMMENT) for line in split])
                comments += lines[is_comment].tolist()
                text, lines = "".join(split[~is_comment] + "\n"), lines[~is_comment]
            if len(lines):
                yield text if text.endswith("\n") else text + "\n", lines


def _parse(text: str, lines: np.ndarray, layout: TableFormat, as_text: set[int], width: int = 0) -> Iterator[Any]:
    """Yields frames with a row for each line, each with its text and its line numbers."""
    columns = range(width or max(1, len(layout.header), len(split_cells(text[: text.index("\n")], layout.delimiter))))
    if len(lines) > 1 and len(lines) * len(columns) > 2 * len(text) + 100_000:
        # pandas pads all rows to the longest, which a few long ones would make costly.
        middle = text.rfind("\n", 0, len(text) // 2) + 1 or text.index("\n") + 1
        count = text.count("\n", 0, middle)
        yield from _parse(text[:middle], lines[:count], layout, as_text)
        yield from _parse(text[middle:], lines[count:], layout, as_text)
        return
    frame = None
    with suppress(pd.errors.ParserError):
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=layout.delimiter or r"\s+",
            decimal=layout.decimal,
            names=columns,
            dtype=dict.fromkeys(as_text, str),
            na_values={column: [""] if column in as_text else GAPS for column in columns},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **_EXACT_FLOATS,
        )
    if frame is not None and len(frame) == len(lines):
        yield frame, text, lines
    elif not width:  # A row is longer than the first, or else a quote is open.
        widest = max(len(split_cells(line, layout.delimiter)) for line in text.split("\n"))
        yield from _parse(text, lines, layout, as_text, max(widest, len(columns)))
    else:
        for line, number in zip(text.split("\n"), lines, strict=False):
            require_closed_quotes(line, number)
        raise ValueError(f"lines {lines[0]} to {lines[-1]}: a quote is out of place")


def _without_empty_rows(frame: Any, text: str, lines: np.ndarray, layout: TableFormat, table: Table) -> Any:
    """A row of empty cells may be a gap, so the table keeps its place. So may a blank line in a lone column."""
    if not len(suspects := np.flatnonzero(frame[0].isna()).tolist()):
        return frame
    split, above = text.split("\n"), len(table)
    empty = [row for row in suspects if not split[row].replace(layout.delimiter or " ", "").strip()]
    table.skipped_lines += lines[empty].tolist()
    for count, row in enumerate(empty):
        if split[row].strip(" ") or len(frame.columns) == 1:
            table.empty_rows[lines[row]] = above + row - count
    return frame.drop(index=empty)


def _joined(parts: list[tuple[int, tuple[np.ndarray, pd.Index]]], rows: int) -> pd.Categorical:
    """One column of text, from the first row, the codes and the distinct cells of each block that has any."""
    names = [cells.astype(str).str.strip() for _, (_, cells) in parts]
    merged, distinct = pd.factorize(names[0].append(names[1:]))
    codes = np.full(rows, -1, np.int32)
    for (top, (own, _)), numbers in zip(parts, np.split(merged, np.cumsum(list(map(len, names)))), strict=False):
        codes[top : top + len(own)] = np.append(numbers, -1)[own]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def _settle_row_ends(table: Table, layout: TableFormat, request: Request) -> None:
    """Drop empty last columns. Labels that end rows of unequal lengths become column -1."""
    labels_end_rows = not layout.names_all_columns and (request.labels == "last" or layout.ends_in_words)
    if not labels_end_rows and table.width <= len(table.header):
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
        table.text[-1] = pd.Categorical(labels)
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
