"""Lines, cells and numbers, as every text format spells them."""

import csv
import gzip
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw._inputs.column_names import DATE_OR_TIME

GAPS = frozenset({"", "?", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None"})

_MISSPELT_NUMBER = re.compile(r"#[A-Z/0]+[!?]|-?\d+\.\d+ \S+")
_LETTER = re.compile(r"[^\W\d_]")

Lines = Iterator[tuple[int, str]]


def open_file(path: Path, mode: str = "rt") -> Any:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, mode, encoding="utf-8-sig" if mode == "rt" else None)


def lines_without_comments(path: Path, marks: str) -> Lines:
    """The stripped lines that are not blank and start with none of the marks, numbered as an editor shows them."""
    with open_file(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and line[0] not in marks:
                yield number, line


def quoted(text: object) -> str:
    """The user's text for a message: short, and with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """Split at the delimiter, or at white space if it is None, outside quotes."""
    if '"' not in line:
        return line.split(delimiter)
    if delimiter is None:
        line, delimiter = " ".join(line.split()), " "
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # A stray quote ran past the size limit of a cell; it is reported as a bad number.
        return line.split(delimiter)


def to_number(cell: str, decimal: str = ".") -> float | None:
    """The cell's value, NaN for a gap, or None if it is anything else."""
    cell = cell.strip()
    if cell in GAPS:
        return math.nan
    # float() reads 1_2 as 12, and beside decimal commas a point may mark thousands.
    if "_" in cell or (decimal == "," and "." in cell):
        return None
    try:
        return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def is_word(cell: str) -> bool:
    """Whether the cell is meant as text. A misspelt number such as 1'200 or #DIV/0! is not: it is a fault."""
    if to_number(cell) is not None or to_number(cell, ",") is not None or _MISSPELT_NUMBER.fullmatch(cell):
        return False
    return bool(_LETTER.search(cell) or DATE_OR_TIME.match(cell) or not re.search(r"\d", cell))


def not_a_number(place: str, cell: object, decimal: str = ".") -> ValueError:
    spelling = " with a decimal comma, as the others are" if decimal == "," else ""
    return ValueError(f"{place}: {quoted(cell)} is not a plain number{spelling}; correct or empty it")


def to_samples(cells: Sequence[str], line: int) -> np.ndarray:
    if "_" not in "".join(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    values = list(map(to_number, cells))
    if None in values:
        raise not_a_number(f"line {line}", cells[values.index(None)].strip())
    return np.array(values, np.float64)
