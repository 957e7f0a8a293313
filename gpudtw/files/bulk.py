"""A compiled reader for the rows of large tables. It gives up on an unusual block, which is read by line.

The libraries' parsers are either slow or, like that of pandas before 3.1, can miss a float's last digit.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gpudtw._core.jit import inlined, kernel
from gpudtw.files.columns import Roles
from gpudtw.files.dataset import NO_LABEL
from gpudtw.files.table_format import TableFormat
from gpudtw.files.text import GAPS

SAMPLE, LABEL, DROPPED = range(3)
GAVE_UP = -1
NEWLINE, TAB, SPACE, QUOTE, HASH, PLUS, MINUS, ZERO, SMALL_E, LARGE_E = b'\n\t "#+-0eE'

# Within these exponents, no step of `_rounded` overflows or underflows.
REACH = 270
_POWERS = [Fraction(10) ** exponent for exponent in range(-REACH, REACH + 1)]
_POWER_PAIRS = np.array([(float(power), float(power - Fraction(float(power)))) for power in _POWERS])
_GAP_WORDS = np.array([int.from_bytes(gap.encode()) for gap in GAPS])


class Block(NamedTuple):
    samples: np.ndarray  # of all its rows, end to end
    lengths: np.ndarray  # int32
    labels: list[str]


def scan_block(lines: bytes, layout: TableFormat, roles: Roles) -> Block | None:
    """The rows in text that ends with a newline, or None if a line needs a closer look."""
    # The last entry is the role of each row's last cell.
    by_column = np.full(max(roles.aside, default=0) + 3, SAMPLE)
    by_column[list(roles.dropped)] = DROPPED
    if roles.label is not None:
        by_column[roles.label] = LABEL
    text, marks = np.frombuffer(lines, np.uint8), (ord(layout.delimiter or " "), ord(layout.decimal))
    samples, lengths, labels = np.empty(len(text)), np.empty(len(text), np.int32), np.empty_like(text)
    stored, rows, label_bytes = _scan(text, *marks, by_column, layout.max_cells, _GAP_WORDS, samples, lengths, labels)
    cells = labels[:label_bytes].tobytes().decode().split("\n")[:-1]
    lacks_label = roles.label is not None and (len(cells) != rows or NO_LABEL & set(map(str.strip, set(cells))))
    return None if rows == GAVE_UP or lacks_label else Block(samples[:stored], lengths[:rows], cells)


@kernel
def _scan(
    text: np.ndarray,
    delimiter: int,
    decimal: int,
    roles: np.ndarray,
    max_cells: int,
    gap_words: np.ndarray,
    samples: np.ndarray,
    lengths: np.ndarray,
    labels: np.ndarray,
) -> tuple[int, int, int]:
    """Fill the last three arrays from whole lines, and return how much of each is used."""
    at = stored = rows = label_bytes = 0
    while at < len(text):
        if _byte(text, at) == HASH and _byte(text, at + 1) == SPACE:
            while _byte(text, at) != NEWLINE:
                at += 1
        line, first, kept, column, cells = at, stored, stored, 0, 0
        while True:
            at = _after_blanks(text, at, delimiter)
            is_quoted = _byte(text, at) == QUOTE
            start, closer = at + is_quoted, QUOTE if is_quoted else delimiter
            value, stop = _number(text, start, decimal)
            at = end = _cell_end(text, stop, closer)
            if is_quoted:
                if _byte(text, end) != QUOTE:
                    return 0, GAVE_UP, 0
                at += 1
            if _byte(text, at) not in (delimiter, NEWLINE) and not (delimiter == SPACE and _byte(text, at) == TAB):
                return 0, GAVE_UP, 0
            while end > start and _byte(text, end - 1) == SPACE:
                end -= 1
            if is_quoted and end == start and roles[-1] != SAMPLE:  # An empty cell hides which one is the last filled.
                return 0, GAVE_UP, 0
            role = roles[min(column, len(roles) - 2)]
            if roles[-1] != SAMPLE and end > start and _ends_row(text, at, delimiter):
                role = roles[-1]
            if role == SAMPLE:
                if stop != end or np.isnan(value):
                    value = np.nan
                    if not _is_among(text[start:end], gap_words):
                        return 0, GAVE_UP, 0
                samples[stored] = value
                stored += 1
                kept = kept if np.isnan(value) else stored
            elif role == LABEL and end > start:
                for position in range(start, end):
                    labels[label_bytes + position - start] = text[position]
                label_bytes += end - start + 1
                labels[label_bytes - 1] = NEWLINE
            column += 1
            if end > start or (is_quoted and at == line + 2 and _byte(text, at) == NEWLINE):  # "" alone is a gap
                cells = column
            at += 1
            if _byte(text, at - 1) == NEWLINE:
                break
        if cells > max_cells:
            return 0, GAVE_UP, 0
        if cells:
            if kept == first:
                samples[first], kept = np.nan, first + 1
            lengths[rows] = kept - first
            rows += 1
        stored = kept
    return stored, rows, label_bytes


@inlined
def _byte(text: np.ndarray, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]  # unsigned, so no check for a negative index


@inlined
def _after_blanks(text: np.ndarray, at: int, delimiter: int) -> int:
    while _byte(text, at) == SPACE or (delimiter == SPACE and _byte(text, at) == TAB):
        at += 1
    return at


@inlined
def _cell_end(text: np.ndarray, at: int, closer: int) -> int:
    while _byte(text, at) not in (closer, NEWLINE, QUOTE, TAB):
        at += 1
    return at


@inlined
def _ends_row(text: np.ndarray, at: int, delimiter: int) -> bool:
    while _byte(text, at) in (delimiter, SPACE, TAB):
        at += 1
    return _byte(text, at) == NEWLINE


@inlined
def _is_among(cell: np.ndarray, words: np.ndarray) -> bool:
    word, found = 0, False
    for byte in cell[:8]:
        word = word << 8 | byte
    for other in words:
        found |= word == other
    return found and len(cell) < 8


@inlined
def _number(text: np.ndarray, at: int, decimal: int) -> tuple[float, int]:
    """The number that starts here, or NaN if that is in any doubt, and where it stops."""
    negative = _byte(text, at) == MINUS
    at += negative | (_byte(text, at) == PLUS)
    start, point, leading, exponent, rest, place = at, -1, 0, 0, 0.0, 1.0
    while True:
        digit = _byte(text, at) - ZERO
        if 0 <= digit <= 9:
            if leading < 10**17:
                leading = 10 * leading + digit
            else:  # Digits that an int64 cannot hold become a fraction of its last one.
                place *= 0.1
                rest, exponent = rest + digit * place, exponent + 1
        elif digit == decimal - ZERO and point < 0:
            point = at
        else:
            break
        at += 1
    if at - start == (point >= 0):
        return np.nan, at
    if point >= 0:
        exponent -= at - point - 1
    if _byte(text, at) in (SMALL_E, LARGE_E):
        sign = -1 if _byte(text, at + 1) == MINUS else 1
        start = at = at + 1 + (_byte(text, at + 1) in (PLUS, MINUS))
        written = 0
        while 0 <= _byte(text, at) - ZERO <= 9 and at - start < 4:
            written, at = 10 * written + _byte(text, at) - ZERO, at + 1
        if at == start:
            return np.nan, at
        exponent += sign * written
    if abs(exponent) > REACH:
        return np.nan, at
    return _rounded(leading, rest, exponent) * (1 - 2 * negative), at


@inlined
def _rounded(leading: int, rest: float, exponent: int) -> float:
    """The float nearest to (leading + rest) * 10**exponent, or NaN if that is too close to a tie to tell.

    Each factor is a sum of two floats, and Dekker's product keeps about 100 bits.
    """
    high = float(leading)
    low = (leading - int(high)) + rest
    power, power_low = _POWER_PAIRS[exponent + REACH, 0], _POWER_PAIRS[exponent + REACH, 1]
    (a, b), (c, d), product = _halves(high), _halves(power), high * power
    error = ((a * c - product) + a * d + b * c) + b * d + (high * power_low + low * power)
    doubt = product * 2.0**-90
    return product + error if product + (error - doubt) == product + (error + doubt) else np.nan


@inlined
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value, so that products of such halves are exact."""
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high
