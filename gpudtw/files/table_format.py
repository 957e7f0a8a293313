"""How a table is written, from its first rows: its delimiter, its decimal mark and its width."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpudtw.files.header import INTEGER, Row, ends_of, spacing_of, split_header
from gpudtw.files.request import LABEL_OPTIONS, Request
from gpudtw.files.text import is_word, open_file, quoted, split_cells, to_number

COMMENT = "# "

_DECIMAL_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS_COMMA = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2},\d{3}")
_THOUSANDS_POINT = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}\.\d{3}")
_OPEN_QUOTE = re.compile(r'(^|[,;|\s])"[^"]*$')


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


def read_format(path: Path, request: Request) -> TableFormat:
    lines = _first_lines(path)
    delimiter = _delimiter([line[:2000] for _, line in lines[len(lines) // 2 :]])
    split = [(number, _row_cells(line.removeprefix(COMMENT), delimiter)) for number, line in lines]
    rows = [(number, cells) for number, cells in split if cells]
    comments = {number for number, line in lines if line.startswith(COMMENT)}
    # An option that names a cell of the first row shows that it is the header.
    named = [name for name in (request.id, request.time, request.labels) if isinstance(name, str) and is_word(name)]
    is_named = any(name not in LABEL_OPTIONS and name in cells for name in named for _, cells in rows[:1])
    has_header = is_named or "auto" if request.header == "auto" else request.header
    header, first_line, body = split_header(rows, comments, has_header)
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
    width = max(len(header), *(len(split_cells(line, delimiter)) for line in map(dict(lines).__getitem__, dict(body))))
    is_spaced = any(f"{delimiter} " in line for _, line in lines)
    header = header if names_all else header[:1]
    return TableFormat(
        delimiter, _decimal_mark(body, delimiter), header, names_all, first_line, first_rows, is_spaced, width
    )


def require_closed_quotes(line: str, number: int) -> None:
    if line.count('"') % 2 and _OPEN_QUOTE.search(line):
        raise ValueError(f"line {number}: a quote does not close; keep each cell on one line")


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
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    return "," if all("," in line for line in lines) else None


def _may_be_decimal_commas(rows: list[list[str]]) -> bool:
    pairs = all(len(row) <= 2 and INTEGER.fullmatch(row[0]) and "".join(["0", *row[1:]]).isdecimal() for row in rows)
    return pairs and len(rows) > 2 and spacing_of([row[0] for row in rows]) != 1


def _decimal_mark(body: list[Row], delimiter: str | None) -> str:
    with_commas = [(n, cells) for n, cells in body if "," in "".join(cells)]
    commas = [(n, cell) for n, cells in with_commas for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if commas and delimiter != ";" and all(_THOUSANDS_COMMA.fullmatch(cell) for _, cell in commas):
        raise _unclear_mark("comma", *commas[0])
    if delimiter == ";" and not commas:  # Semicolons come from places where 1.500 beside 950 is fifteen hundred.
        samples = [(n, cell) for n, cells in body for cell in ends_of(cells[1:]) if to_number(cell) is not None]
        points = [(n, cell) for n, cell in samples if "." in cell]
        has_hundreds = any(len(cell) == 3 and cell.isdecimal() for _, cell in samples)
        if points and has_hundreds and all(_THOUSANDS_POINT.fullmatch(cell) for _, cell in points):
            raise _unclear_mark("point", *points[0])
    return "," if commas else "."


def _unclear_mark(mark: str, line: int, cell: str) -> ValueError:
    return ValueError(
        f"line {line}: the {mark} in {quoted(cell)} could mark decimals or thousands; "
        "save the numbers with decimal points, commas between them and no thousands marks"
    )
