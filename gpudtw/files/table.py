"""The cells of a table, from a file or a frame, before anything is known of what its columns mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpudtw.files.dataset import NO_LABEL, integers_if_whole, labels_from_text, missing_label, text_array
from gpudtw.files.request import InapplicableError
from gpudtw.files.text import not_a_number, quoted, split_cells, to_number

LAST_CELLS = -1  # the column of the labels that end rows of unequal lengths


@dataclass
class Table:
    header: list[str]
    blocks: list[np.ndarray]  # runs of rows, each as wide as its longest, with NaN for all that is in `text`
    text: dict[int, pd.Categorical]  # cells that were not parsed as numbers, by column
    path: Path | None = None  # of a text file, to which the other fields apply too
    decimal: str = "."
    first_line: int = 0
    skipped_lines: list[int] = field(default_factory=list)
    empty_rows: dict[int, int] = field(default_factory=dict)  # the line of each, and the row that follows it

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    @property
    def width(self) -> int:
        return max(block.shape[1] for block in self.blocks)

    def name(self, column: int) -> str:
        """Without a header, a column goes by its position."""
        return self.header[column] if 0 <= column < len(self.header) else str(column)

    def place(self, row: int, column: int | None = None) -> str:
        line = self.first_line + row
        for skipped in self.skipped_lines:
            line += skipped <= line
        named = (
            f", column {quoted(self.header[column])}" if column is not None and 0 <= column < len(self.header) else ""
        )
        return f"{'line' if self.path else 'row'} {line}{named}"

    def numbers(self, columns: Sequence[int]) -> list[np.ndarray]:
        """Each block's part of some columns, in their order. Text among them is an error."""
        wanted, parts = np.array(columns, np.intp), []
        is_run = bool((np.diff(wanted) == 1).all())
        for block in self.blocks:
            inside = wanted < block.shape[1]
            if is_run and inside[0]:
                parts.append(block[:, wanted[0] : wanted[-1] + 1])
            else:
                width = max(1, inside.sum()) if (np.diff(wanted) > 0).all() else len(wanted)
                parts.append(np.full((len(block), width), np.nan))
                parts[-1][:, inside[:width]] = block[:, wanted[inside]]
        starts = np.cumsum([0, *map(len, parts)])
        for position in np.flatnonzero(np.isin(wanted, list(self.text))).tolist():
            codes, values = self.text[columns[position]].codes, self._text_as_numbers(columns[position])
            for part, own in zip(parts, np.split(codes, starts[1:-1]), strict=True):
                if position < part.shape[1]:
                    np.copyto(part[:, position], values[own], where=own >= 0)
        return parts

    def matrix(self, columns: Sequence[int]) -> np.ndarray:
        parts = self.numbers(columns)
        for number, part in enumerate(parts):
            if missing := len(columns) - part.shape[1]:
                parts[number] = np.pad(part, [(0, 0), (0, missing)], constant_values=np.nan)
        return np.concatenate(parts, out=np.empty((len(self), len(columns))))

    def column(self, column: int) -> np.ndarray:
        return self.matrix([column])[:, 0]

    def cells(self, column: int) -> pd.Categorical:
        """A column as it was given, whether text or numbers."""
        if column in self.text and (self.text[column].codes >= 0).all():
            return self.text[column]
        parts = (
            block[:, column] if 0 <= column < block.shape[1] else np.full(len(block), np.nan) for block in self.blocks
        )
        codes, distinct = pd.factorize(np.concatenate(list(parts)))
        cells = pd.Categorical.from_codes(codes, integers_if_whole(distinct), validate=False)
        if column not in self.text or not len(distinct):
            return self.text.get(column, cells)
        return pd.Categorical(np.where(codes < 0, self.text[column], cells.rename_categories(str)))

    def labels(self, column: int) -> np.ndarray:
        cells = self.cells(column)
        names = cells.categories
        if len(missing := np.flatnonzero(np.append(names.isin(NO_LABEL), True)[cells.codes])):
            raise missing_label(self.place(missing[0], column))
        if self.path and names.dtype.kind == "O":
            return labels_from_text(names.tolist(), self.decimal)[cells.codes]
        return (text_array(names.tolist()) if names.inferred_type == "string" else names.to_numpy())[cells.codes]

    def ids(self, columns: Sequence[int], rows: Any = slice(None)) -> np.ndarray:
        parts = []
        for column in columns:
            cells = pd.Series(self.cells(column)[rows]).astype(object)
            is_text = self.path or cells.dropna().map(type).eq(str).all()
            parts.append(text_array(list(map(str, cells.fillna("")))) if is_text else cells.infer_objects().to_numpy())
        return parts[0] if len(parts) == 1 else np.fromiter(zip(*map(np.ndarray.tolist, parts), strict=True), object)

    def _text_as_numbers(self, column: int) -> np.ndarray:
        cells = self.text[column]
        values = [cell if isinstance(cell, Real) else to_number(str(cell), self.decimal) for cell in cells.categories]
        if len(faults := np.flatnonzero(np.array([value is None for value in values] + [False])[cells.codes])):
            raise not_a_number(self.place(faults[0], column), cells[faults[0]], self.decimal)
        return np.array([*values, np.nan], np.float64)


def find_columns(names: list[str], wanted: Any, option: str = "values") -> list[int]:
    """The positions of a name, a list of names or a slice of them. Commands write the last two as A,B and A:B."""
    if isinstance(wanted, slice):
        first = 0 if wanted.start is None else find_columns(names, wanted.start)[0]
        last = len(names) - 1 if wanted.stop is None else find_columns(names, wanted.stop)[0]
        if first > last or wanted.step is not None:
            raise ValueError(f"a range of columns goes forwards, without a step; got {quoted(wanted)}")
        return list(range(first, last + 1))
    if pd.api.types.is_list_like(wanted) and len(wanted):
        return [column for name in wanted for column in find_columns(names, name, option)]
    name = str(wanted).strip()
    if names.count(name) > 1:
        raise ValueError(f"several columns are named {quoted(name)}")
    if name in names:
        return [names.index(name)]
    for colon in (position for position, character in enumerate(name) if character == ":"):
        if {name[:colon], name[colon + 1 :]} <= {*names, ""}:
            return find_columns(names, slice(name[:colon] or None, name[colon + 1 :] or None))
    if len(parts := split_cells(name, ",")) > 1:
        return find_columns(names, parts, option)
    known = ", ".join(map(quoted, names[:12])) + ", ..." * (len(names) > 12)
    raise InapplicableError(f"there is no column {quoted(name)}; the columns are {known}", option)
