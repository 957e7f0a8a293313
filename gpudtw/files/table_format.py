"""How a table is written, from its first rows: delimiter, decimal mark, title and header."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from gpudtw._inputs.column_names import DATE_OR_TIME, INDEX_NAMES, LABEL_NAMES, is_id_name, is_time_name, is_year
from gpudtw.files.request import UnclearError
from gpudtw.files.text import is_word, open_file, quoted, split_cells, to_number

COMMENT = "# "
EDGE = 16  # Labels and ids stand near an end of the row, and a row may have millions of cells.

_NEVER_CLASSES = LABEL_NAMES - {"target"} | {"id", "series_id", "unnamed: 0"}
_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2},\d{3}")
_INTEGER = re.compile(r"[-+]?\d+")
_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')

Row = tuple[int, list[str]]
Item = TypeVar("Item")


@dataclass(frozen=True)
class TableFormat:
    delimiter: str | None
    decimal: str
    header: list[str]
    names_all_columns: bool
    first_line: int
    first_rows: list[list[str]]
    is_spaced: bool  # whether spaces follow the delimiters
    width: int  # the most cells in the header or a first row, empty ones included

    @property
    def ends_in_words(self) -> bool:
        return 2 * sum(is_word(row[-1]) for row in self.first_rows) > len(self.first_rows)

    def is_cut_short(self, line: str) -> bool:
        return self.names_all_columns and len(split_cells(line, self.delimiter)) < len(self.header)


def read_format(path: Path, has_header: bool | str) -> TableFormat:
    lines = _first_lines(path)
    delimiter = _delimiter([line[:2000] for _, line in lines[len(lines) // 2 :]])
    split = [(number, _row_cells(line.removeprefix(COMMENT), delimiter)) for number, line in lines]
    rows = [(number, cells) for number, cells in split if cells]
    comments = {number for number, line in lines if line.startswith(COMMENT)}
    uncommented = [row for row in rows if row[0] not in comments]
    if not (body := _below_title(uncommented)):
        raise ValueError("no rows of numbers were found; separate values by commas, semicolons, tabs or spaces")
    above = [row for row in rows if row[0] < body[0][0]]
    header = _above_units([cells for _, cells in above if _names_columns(cells, body)])
    if has_header is False:
        header, body = [], uncommented
    elif len(body) > 1 and (not header if has_header is True else _is_header(body, bool(header))):
        header, above, body = body[0][1], body[:1], body[1:]
    elif not header and above and above[-1] in uncommented and _may_be_short_series(above[-1][1], body):
        if not any(cells[0] == above[-1][1][0] for _, cells in body):
            problem = f"line {above[-1][0]} could be a title or a short series; delete it if it is a title"
            raise UnclearError(problem, {"header": False})
        body = uncommented[uncommented.index(above[-1]) :]
    if dict(lines)[body[0][0]].count('"') % 2:  # A cell of several lines would leave its start as a title.
        for number, line in lines:
            require_closed_quotes(line, number)
    first_rows = [cells for _, cells in body]
    if delimiter == "," and len(header) < 2 and _may_be_decimal_commas(first_rows):
        raise ValueError(
            f"line {body[0][0]}: the commas could separate two columns or mark decimals in one; "
            "save the numbers with decimal points, or add a header that names both columns"
        )
    names_all = len(first_rows[0]) <= len(header)  # A header as brief as "label,values" does not.
    first_line = above[-1][0] + 1 if header else body[0][0]
    width = max(len(header), *(len(split_cells(line, delimiter)) for line in map(dict(lines).__getitem__, dict(body))))
    is_spaced = any(f"{delimiter} " in line for _, line in lines)
    header = header if names_all else header[:1]
    return TableFormat(
        delimiter, _decimal_mark(body, delimiter), header, names_all, first_line, first_rows, is_spaced, width
    )


def require_closed_quotes(line: str, number: int) -> None:
    if line.count('"') % 2 and _OPEN_QUOTE.search(line):
        raise ValueError(f"line {number}: a quote does not close; keep each cell on one line")


def ends_of(cells: list[Item]) -> list[Item]:
    return cells if len(cells) <= 2 * EDGE else cells[:EDGE] + cells[-EDGE:]


def _row_cells(line: str, delimiter: str | None) -> list[str]:
    """The cells up to the last filled one. pandas writes a gap in a lone column as "", which stays."""
    cells = list(map(str.strip, split_cells(line, delimiter)))
    while cells and not cells[-1] and line != '""':
        cells.pop()
    return cells


def _first_lines(path: Path) -> list[tuple[int, str]]:
    lines, size = [], 0
    with open_file(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip(",; \t\n"):
                lines.append((number, line.rstrip("\n")))
                size += len(line)
            if len(lines) >= 200 or (size > 200_000 and len(lines) >= 4):
                break
    return lines


def _delimiter(lines: list[str]) -> str | None:
    def has_numbers(line: str, delimiter: str) -> bool:
        if delimiter not in (line := line.strip()):
            return False
        cells = (cell.strip(' "') for cell in ends_of(line.split(delimiter)))
        return any(to_number(cell) is not None if delimiter == "," else not is_word(cell) for cell in cells)

    # On a tie the comma loses, since it may be a decimal mark.
    votes = {delimiter: sum(has_numbers(line, delimiter) for line in lines) for delimiter in "\t;|,"}
    return (
        max(votes, key=votes.__getitem__)
        if any(votes.values())
        else ","
        if all("," in line for line in lines)
        else None
    )


def _tally(cells: list[str]) -> tuple[int, int]:
    """How many numbers and how many words."""
    words = [is_word(cell) for cell in ends_of(cells) if cell]
    return len(words) - sum(words), sum(words)


def _below_title(rows: list[Row]) -> list[Row]:
    """The rows from the first one that holds numbers as the data does."""
    usual_numbers, usual_words = max((_tally(cells) for _, cells in rows[-3:]), default=(0, 0))
    line_under_header = 0
    for position, (line, cells) in enumerate(rows):
        numbers, words = _tally(cells)
        if numbers and line == line_under_header:
            return rows[position:]
        if not numbers and len(cells) >= len(rows[-1][1]):
            line_under_header = line + 1
        like_the_rest = numbers >= usual_numbers and words <= usual_words
        if not words or (numbers and (numbers > words or like_the_rest or not is_word(cells[0]))):
            return rows[position:]
        dated = zip(cells[:EDGE], rows[-1][1], strict=False)
        if usual_numbers and any(DATE_OR_TIME.match(own) and DATE_OR_TIME.match(last) for own, last in dated):
            return rows[position:]
    return []


def _may_be_short_series(cells: list[str], body: list[Row]) -> bool:
    return _tally(cells)[0] > 0 and is_word(body[0][1][0])


def _is_known(name: str) -> bool:
    return bool(name) and (name.lower() in LABEL_NAMES | INDEX_NAMES or is_id_name(name) or is_time_name(name))


def _names_columns(cells: list[str], body: list[Row]) -> bool:
    """Whether a row above the data is its header rather than a title."""
    if len(cells) in (len(body[0][1]), max(len(row) for _, row in body)):
        return True
    # Rows may end early, and "label,values" heads rows of any length.
    if len(cells) > len(body[0][1]):
        return len(body[0][1]) > 1 or any(map(_is_known, cells))
    return len(cells) == 2 and _is_known(cells[0])


def _above_units(candidates: list[list[str]]) -> list[str]:
    """The header is the last candidate, unless that is a row of units below known names."""
    if len(candidates) > 1 and len(candidates[-2]) == len(candidates[-1]):
        upper, lower = (any(map(_is_known, cells)) for cells in candidates[-2:])
        if upper and not lower:
            return candidates[-2]
    return candidates[-1] if candidates else []


def _is_header(body: list[Row], has_names_above: bool) -> bool:
    """Whether a first row with numbers in it names the columns, as years or pandas' 0, 1, 2, ... do."""
    (line, cells), below = body[0], [row for _, row in body[1:]]
    unclear = UnclearError(
        f"line {line}: {quoted(','.join(cells))} could be a header or values", {"header": True}, {"header": False}
    )
    steps = [cell for cell in cells if cell and not is_word(cell)]
    start = next((n for n in (0, 1) if steps and all(s == str(i) for i, s in enumerate(steps, n))), None)
    are_years = len(steps) > 1 and all(map(is_year, steps)) and _spacing(steps * (len(steps) > 2)) in (None, 1, 5, 10)
    if has_names_above and (start is None or len(steps) < 10):
        return False
    for position, cell in enumerate(cells[:EDGE] if len(cells) > 2 * EDGE else cells):
        column = [row[position] for row in below if position < len(row)]
        if _is_known(cell) and cell not in column:  # "target" may also be a class.
            if cell.lower() in _NEVER_CLASSES or not any(map(is_word, column)) or start is not None or are_years:
                return True
            raise unclear
    if _is_known(cells[-1]) and not any(is_word(row[-1]) for row in below):
        return True
    if len(cells) < max(map(len, below)):
        return False
    numbers_below = [cell for row in below for cell in ends_of(row) if re.search(r"\d", cell) and not is_word(cell)]
    integers = [bool(_INTEGER.fullmatch(cell)) for cell in numbers_below]
    if are_years and steps == sorted(set(steps)) and not any(map(is_year, numbers_below)):
        return True
    if start is None:
        if (
            _spacing(steps)
            and (are_years or len(steps) >= 8)
            and not any(_spacing(row[-len(steps) :]) for row in below)
        ):
            raise unclear
        return False
    if len(cells) == 1:
        if start == 1 or any(integers):
            return False
    elif not cells[0]:
        return True
    elif len(steps) < 10:
        if start == 1 or len(cells) > max(map(len, below)):
            if start == 1 and len(steps) > 2 and len(cells) > len(steps) and not any(integers):
                raise unclear
            return False
        if not all(integers):
            return True
    elif (start == 0 or len(steps) < len(cells)) and _spacing(below[0][-len(steps) :]) != 1:
        return True
    raise unclear


def _spacing(cells: list[str]) -> float | None:
    """The step between evenly spaced numbers, 0 if they are not so, and None for fewer than three."""
    if len(cells) < 3:
        return None
    steps = np.diff(np.array([to_number(cell.replace(",", ".")) for cell in cells[:100]], np.float64).clip(-1e99, 1e99))
    return float(steps[0]) if np.allclose(steps, steps[0], rtol=0.01, atol=0) else 0


def _may_be_decimal_commas(rows: list[list[str]]) -> bool:
    pairs = all(len(row) <= 2 and _INTEGER.fullmatch(row[0]) and "".join(["0", *row[1:]]).isdecimal() for row in rows)
    return pairs and len(rows) > 2 and _spacing([row[0] for row in rows]) != 1


def _decimal_mark(body: list[Row], delimiter: str | None) -> str:
    with_commas = [(n, cells) for n, cells in body if "," in "".join(cells)]
    commas = [(n, cell) for n, cells in with_commas for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if commas and delimiter != ";" and all(_THOUSANDS_COMMA.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise ValueError(
            f"line {line}: the comma in {quoted(cell)} could mark decimals or thousands; "
            "save the numbers with decimal points and no thousands marks"
        )
    return "," if commas else "."
