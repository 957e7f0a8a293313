"""How a table is written, from its first rows: delimiter, decimal mark, title and header."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from gpudtw.files.columns import DATE_OR_TIME, EDGE, LABEL_NAMES, ROW_NAMES, TIME_NAMES, is_word
from gpudtw.files.text import numbered_lines, quoted, require_closed_quotes, split_cells, to_number

COMMENT = "# "

_KNOWN_NAMES = (LABEL_NAMES | ROW_NAMES | TIME_NAMES) - {""}
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_INTEGER = re.compile(r"[-+]?\d+")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class TableFormat:
    delimiter: str | None
    decimal: str
    header: list[str]
    first_line: int
    first_rows: list[list[str]]

    @property
    def max_cells(self) -> int:
        """A header limits the rows, unless it is as brief as "label,values"."""
        return len(self.header) if len(self.first_rows[0]) <= len(self.header) else sys.maxsize


def read_layout(path: Path) -> TableFormat:
    lines = _first_lines(path)
    delimiter = _delimiter([line[:2000] for _, line in lines[len(lines) // 2 :]])
    split = [(number, row_cells(line.removeprefix(COMMENT), delimiter)) for number, line in lines]
    comments = {number for number, line in lines if line.startswith(COMMENT)}
    rows = [(number, list(map(str.strip, cells))) for number, cells in split if cells]
    body = _below_title([row for row in rows if row[0] not in comments])
    if not body:
        raise ValueError("no rows of numbers were found; separate values by commas, semicolons, tabs or spaces")
    if len(body) > 1 and _is_header(body):
        header, body = body[0][1], body[1:]
    else:
        above = [cells for number, cells in rows if number < body[0][0]]
        header = _above_units([cells for cells in above if _names_columns(cells, body)])
    if dict(lines)[body[0][0]].count('"') % 2:  # A cell of several lines would leave its start as a title.
        for number, line in lines:
            require_closed_quotes(line, number)
    first_rows = [cells for _, cells in body]
    if delimiter == "," and len(header) < 2 and _may_be_decimal_commas(first_rows):
        raise ValueError(
            f"line {body[0][0]}: the commas could separate two columns or mark decimals in one; "
            "save the numbers with decimal points, or add a header that names both columns"
        )
    return TableFormat(delimiter, _decimal_mark(body, delimiter), header, body[0][0], first_rows)


def row_cells(line: str, delimiter: str | None) -> list[str]:
    """The cells up to the last filled one. pandas writes a gap in a lone column as "", which stays."""
    cells = split_cells(line, delimiter)
    while cells and not cells[-1].strip() and line != '""':
        cells.pop()
    return cells


def _first_lines(path: Path) -> list[tuple[int, str]]:
    lines, size = [], 0
    for number, line in numbered_lines(path):
        if line.strip(",; \t"):
            lines.append((number, line))
            size += len(line)
        if len(lines) >= 200 or (size > 200_000 and len(lines) >= 4):
            break
    return lines


def _delimiter(lines: list[str]) -> str | None:
    def has_numbers(line: str, delimiter: str) -> bool:
        if delimiter not in (line := line.strip()):
            return False
        cells = (cell.strip(' "') for cell in _ends(line.split(delimiter)))
        return any(to_number(cell) is not None if delimiter == "," else not is_word(cell) for cell in cells)

    # On a tie the comma loses, since it may be a decimal mark.
    votes = {delimiter: sum(has_numbers(line, delimiter) for line in lines) for delimiter in "\t;|,"}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def _ends(cells: list[str]) -> list[str]:
    return cells if len(cells) <= 2 * EDGE else cells[:EDGE] + cells[-EDGE:]


def _tally(cells: list[str]) -> tuple[int, int]:
    """How many numbers and how many words."""
    words = [is_word(cell) for cell in _ends(cells) if cell]
    return len(words) - sum(words), sum(words)


def _below_title(rows: list[Row]) -> list[Row]:
    """The rows from the first one that holds numbers as the data does."""
    usual_numbers, usual_words = max((_tally(cells) for _, cells in rows[-3:]), default=(0, 0))
    line_under_header = 0
    for position, (line, cells) in enumerate(rows):
        numbers, words = _tally(cells)
        if numbers and line == line_under_header:
            return rows[position:]
        if not numbers and len(cells) == len(rows[-1][1]):
            line_under_header = line + 1
        like_the_rest = numbers >= usual_numbers and words <= usual_words
        if not words or (numbers and (numbers > words or like_the_rest or not is_word(cells[0]))):
            return rows[position:]
        if usual_numbers and DATE_OR_TIME.match(cells[0]) and DATE_OR_TIME.match(rows[-1][1][0]):
            return rows[position:]
    return []


def _names_columns(cells: list[str], body: list[Row]) -> bool:
    """Whether a row above the data is its header rather than a title."""
    if len(cells) in (len(body[0][1]), max(len(row) for _, row in body)):
        return True
    # Rows may end early, and "label,values" heads rows of any length.
    names = cells if len(cells) > len(body[0][1]) else cells[:1] if len(cells) == 2 else []
    return any(name.lower() in _KNOWN_NAMES for name in names)


def _above_units(candidates: list[list[str]]) -> list[str]:
    """The header is the last candidate, unless that is a row of units below known names."""
    if len(candidates) > 1 and len(candidates[-2]) == len(candidates[-1]):
        upper, lower = (_KNOWN_NAMES & set(map(str.lower, cells)) for cells in candidates[-2:])
        if upper and not lower:
            return candidates[-2]
    return candidates[-1] if candidates else []


def _is_header(body: list[Row]) -> bool:
    """Whether a first row with numbers in it names the columns, as pandas' 0, 1, 2, ... does."""
    (line, cells), below = body[0], [row for _, row in body[1:]]
    for position, cell in enumerate(cells):
        # "target" may also be a class, which then comes again.
        if cell.lower() in _KNOWN_NAMES and all(row[position : position + 1] != [cell] for row in below):
            return True
    steps = [cell for cell in cells if cell and not is_word(cell)]
    start = next((n for n in (0, 1) if steps and all(s == str(i) for i, s in enumerate(steps, n))), None)
    if start is None or len(cells) < max(map(len, below)):
        return False
    integers = [bool(_INTEGER.fullmatch(cell)) for row in below for cell in _ends(row) if re.search(r"\d", cell)]
    if len(cells) == 1:
        if start == 1 or any(integers):
            return False
        raise ValueError(f"line {line}: the 0 could be a header or a sample; delete the header, or write 0.0")
    if not cells[0]:
        return True
    if len(steps) < 10:
        if start == 1 or len(cells) > max(map(len, below)):
            return False
        if not all(integers):
            return True
    elif (start == 0 or len(steps) < len(cells)) and not _counts_up(below[0]):
        return True
    raise ValueError(
        f"line {line}: {quoted(','.join(cells))} could be a header or a series; "
        f"delete it if it is a header, or write its {start} as {start}.0"
    )


def _counts_up(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if _INTEGER.fullmatch(cell)]
    return len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _may_be_decimal_commas(rows: list[list[str]]) -> bool:
    pairs = all(len(row) <= 2 and _INTEGER.fullmatch(row[0]) and "".join(["0", *row[1:]]).isdecimal() for row in rows)
    return pairs and len(rows) > 2 and not _counts_up([row[0] for row in rows])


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
