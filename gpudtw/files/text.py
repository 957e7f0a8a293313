"""Lines, cells and numbers, as every text format spells them."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

ENCODING = "utf-8-sig"
GAPS = frozenset({"", "?", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None"})

_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered as an editor shows them."""
    with path.open(encoding=ENCODING) as file:
        for number, line in enumerate(file, 1):
            if not line.isspace():
                yield number, line.rstrip("\n")


def lines_without_comments(path: Path, marks: str) -> Iterator[tuple[int, str]]:
    """As `numbered_lines`, but stripped, and without those that start with one of the marks."""
    with path.open(encoding=ENCODING) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if line and line[0] not in marks:
                yield number, line


def quoted(text: str) -> str:
    """The user's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def require_closed_quotes(line: str, number: int) -> None:
    if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
        raise ValueError(f"line {number}: a quote does not close; keep each cell on one line")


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
        return float(cell.replace(decimal, "."))
    except ValueError:
        return None


def plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """The values, unless some cell needs `to_number`."""
    try:
        return None if "_" in "".join(cells) else np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None


def to_samples(cells: Sequence[str], line: int, decimal: str = ".") -> np.ndarray:
    if decimal == "." and (samples := plain_numbers(cells)) is not None:
        return samples
    values = [to_number(cell, decimal) for cell in cells]
    if None in values:
        spelling = " with a decimal comma, as the others are" if decimal == "," else ""
        culprit = quoted(cells[values.index(None)].strip())
        raise ValueError(f"line {line}: {culprit} is not a plain number{spelling}; correct or empty it")
    return np.array(values, dtype=np.float64)
