"""Which of a table's first lines are a title, which is the header, and where the data starts."""

import re
from itertools import pairwise

import numpy as np

from gpudtw._inputs.column_names import (
    DATE_OR_TIME,
    INDEX_NAMES,
    LABEL_NAMES,
    is_compact_date,
    is_id_name,
    is_time_name,
)
from gpudtw.files.request import UnclearError
from gpudtw.files.text import is_word, quoted, to_number

EDGE = 16  # Labels and ids stand near an end of the row, and a row may have millions of cells.
INTEGER = re.compile(r"[-+]?\d+")

_NEVER_CLASSES = LABEL_NAMES - {"target"} | {"id", "series_id", "unnamed: 0"}

Row = tuple[int, list[str]]  # a line's number and its cells


def split_header(rows: list[Row], comments: set[int], has_header: bool | str) -> tuple[list[str], int, list[Row]]:
    """The header, the first line below it, and the rows of data. A comment may be the header."""
    uncommented = [row for row in rows if row[0] not in comments]
    if not (body := _below_title(uncommented)):
        raise ValueError("no rows of numbers were found; separate values by commas, semicolons, tabs or spaces")
    if has_header is False:
        return [], uncommented[0][0], uncommented
    above = [row for row in rows if row[0] < body[0][0]]
    if above and _omits_row_names(above[-1][1], [cells for _, cells in body]):
        return ["", *above[-1][1]], above[-1][0] + 1, body
    header = _above_units([cells for _, cells in above if _names_columns(cells, body)])
    if len(body) > 1 and (not header if has_header is True else _is_header(body, bool(header))):
        return body[0][1], body[0][0] + 1, body[1:]
    if header:
        return header, above[-1][0] + 1, body
    if above and above[-1] in uncommented and _tally(above[-1][1])[0] and is_word(body[0][1][0]):
        line, cells = above[-1]
        if all(row[0] != cells[0] for _, row in body):  # A label that comes again shows that it is a series.
            raise UnclearError(f"line {line} could be a short series, or a title to delete", {"header": False})
        body = [above[-1], *body]
    return [], body[0][0], body


def ends_of[Item](cells: list[Item]) -> list[Item]:
    return cells if len(cells) <= 2 * EDGE else cells[:EDGE] + cells[-EDGE:]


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


def _omits_row_names(cells: list[str], below: list[list[str]]) -> bool:
    """R's write.table names the rows, and leaves their column out of the header."""
    if _tally(cells)[0] or any(len(row) != len(cells) + 1 for row in below) or len(below) < 2:
        return False
    names = [row[0] for row in below]
    are_words = len(cells) > 1 and len(set(names)) == len(names) and all(map(is_word, names))
    return (are_words and cells[0].lower() not in LABEL_NAMES) or names == [str(n + 1) for n in range(len(names))]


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
    steps = [cell for cell in cells if cell and not is_word(cell)]
    start = next((n for n in (0, 1) if steps and all(s == str(i) for i, s in enumerate(steps, n))), None)
    are_years = len(steps) > 1 and all(map(is_compact_date, steps))
    are_years &= len(steps) > 1 and (len(steps[0]) > 4 or spacing_of(steps) in (None, 1, 5, 10))
    if has_names_above and (start is None or len(steps) < 10):
        return False
    names = _known_names(cells, below)
    numbers = [cell for row in below for cell in ends_of(row) if re.search(r"\d", cell) and not is_word(cell)]
    if names:
        verdict = True if any(names.values()) or start is not None or are_years else None
    elif len(cells) < max(map(len, below)):
        verdict = False
    elif are_years and steps == sorted(set(steps)) and not any(map(is_compact_date, numbers)):
        verdict = True
    elif start is None:
        is_axis = spacing_of(steps) and (are_years or len(steps) >= 8)
        verdict = None if is_axis and not any(spacing_of(row[-len(steps) :]) for row in below) else False
    else:
        verdict = _is_numbering(cells, len(steps), start, below, [bool(INTEGER.fullmatch(cell)) for cell in numbers])
    if verdict is False and _alone_counts_up(cells, below, numbers, are_years):
        verdict = None
    if verdict is None:
        problem = f"line {line}: {quoted(','.join(cells))} could be a header or values"
        raise UnclearError(problem, {"header": True}, {"header": False})
    return verdict


def _alone_counts_up(cells: list[str], below: list[list[str]], numbers: list[str], are_years: bool) -> bool:
    """Whether a name and rising whole numbers, as in "sku,0,15,30", stand above rows that are unlike them."""

    def rises(row: list[str]) -> bool:
        steps = row[1:EDGE]
        return all(map(INTEGER.fullmatch, steps)) and all(int(a) < int(b) for a, b in pairwise(steps))

    if len(cells) < 4 - are_years or len(cells) < max(map(len, below)) or not is_word(cells[0]) or not rises(cells):
        return False
    is_unlike = are_years or not all(map(INTEGER.fullmatch, numbers)) or (len(below) > 3 and not any(map(rises, below)))
    return is_unlike and all(row[0] != cells[0] for row in below)


def _known_names(cells: list[str], below: list[list[str]]) -> dict[str, bool]:
    """Cells such as "label", each with whether it is surely a name. Above other words, "target" may be a class."""
    names = {}
    for position in ends_of(list(range(len(cells)))):
        if _is_known(cell := cells[position]):
            column = [row[position] for row in below if position < len(row)]
            if cell not in column:
                names[cell] = cell.lower() in _NEVER_CLASSES or not any(map(is_word, column))
    return names


def _is_numbering(
    cells: list[str], count: int, start: int, below: list[list[str]], integers: list[bool]
) -> bool | None:
    """Whether so many cells that count from `start` number the columns. None if they could as well be a series."""
    if len(cells) == 1:
        return False if start == 1 or any(integers) else None
    if not cells[0]:
        return True
    if count >= 10:
        return True if (start == 0 or count < len(cells)) and spacing_of(below[0][-count:]) != 1 else None
    if start == 1:
        return None if 2 < count < len(cells) and not any(integers) else False
    return False if len(cells) > max(map(len, below)) else None if all(integers) else True


def spacing_of(cells: list[str]) -> float | None:
    """The step between evenly spaced numbers, 0 if they are not so, and None for fewer than three."""
    if len(cells) < 3:
        return None
    steps = np.diff(np.array([to_number(cell.replace(",", ".")) for cell in cells[:100]], np.float64).clip(-1e99, 1e99))
    return float(steps[0]) if np.allclose(steps, steps[0], rtol=0.01, atol=0) else 0
