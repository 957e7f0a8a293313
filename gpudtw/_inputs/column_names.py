"""What the names of a table's columns say about them. Files and DataFrames are judged alike."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Literal

LABEL_NAMES = frozenset({"label", "labels", "class", "classes", "class_label", "classval", "target"})
INDEX_NAMES = frozenset({"", "unnamed: 0", "index", "idx", "row", "rownames"})
DATE_PARTS = ("year", "yr", "quarter", "month", "week", "doy", "dayofyear", "date", "day")  # coarse to fine
CALENDAR_NAMES = (*DATE_PARTS, "hour", "minute", "second")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
MONTH = re.compile(_MONTH + r"\.?$", re.IGNORECASE)
# Nov-23 may be a month of 2023 or a day of any year.
PARTIAL_DATE = re.compile(rf"({_MONTH}\.?[ -]\d\d?|\d\d?[ -]{_MONTH})$", re.IGNORECASE)
DATE_OR_TIME = re.compile(
    r"\d{4}-\d\d\b|\d{1,4}([-/.])\d\d?\1\d{1,4}(?![\d,.])|\d\d?:\d\d|\d{4}[ -]?[QMW]\d|Q[1-4][ -]\d{4}"
    rf"|\d+ days \d|\d\d?[ -]{_MONTH}|{_MONTH}\.?[ -]\d",
    re.IGNORECASE,
)
_ID = re.compile(r"(.*[ _.])?id|series_name")
_TIME = re.compile(
    rf"(time|t|datetime|timestamp|timestep|step|ds|frame|period|seconds|elapsed|{'|'.join(CALENDAR_NAMES)})"
    r"([ _.](s|ms|us|ns|sec|utc|time|step|stamp|idx|index|elapsed))?\s*([(\[].*[)\]])?"
)
_NUMBER = re.compile(r"[-+]?\d[\d.]*")
_STEP_STEM = re.compile(r"(t|time|timestep|step|att|lag|h|hour|d|day|w|wk|week|m|month|q|year|frame)[ _.]?#|#[smh]")
_NEUTRAL_STEM = re.compile(r"(|v|x|f|p|s|val|value|col|column|feature|sample|point)[ _.]?#")

Naming = Literal["steps", "neutral", "numbered", "words"]


def is_id_name(name: str) -> bool:
    return bool(_ID.fullmatch(name.lower()))


def is_time_name(name: str) -> bool:
    return bool(_TIME.fullmatch(name.lower()))


def is_year(name: str) -> bool:
    return name.isascii() and name.isdecimal() and len(name) == 4 and 1500 <= int(name) <= 2200


def is_compact_date(name: str) -> bool:
    """Whether it is written as 2024, 202401 or 20240131, which sort as numbers."""
    return is_year(name[:4]) and bool(re.fullmatch(r"((0[1-9]|1[0-2])([0-3]\d)?)?", name[4:]))


def is_tall(rows: int, columns: int) -> bool:
    """Under freely chosen names, so many rows are time steps and not series."""
    return rows >= max(20, 4 * columns)


def stem_of(name: str) -> str:
    """What names of one sequence have in common: "t#" for t0 and t1, and "date" for any date."""
    is_date = is_compact_date(name) or DATE_OR_TIME.match(name) or MONTH.match(name)
    return "date" if is_date else _NUMBER.sub("#", name.lower())


def naming_of(names: Sequence[str]) -> Naming:
    """Whether columns are named as time steps (t0, 2001), as anything (0, v1, a), as things (store1), or freely."""
    stems = set(map(stem_of, names))
    if stems == {"date"} or (len(stems) == 1 and _STEP_STEM.fullmatch(min(stems))):
        return "steps"
    if "".join(names).lower() == ascii_lowercase[: len(names)] or all(map(_NEUTRAL_STEM.fullmatch, stems - {"date"})):
        return "neutral"
    return "numbered" if len(stems) == 1 and "#" in min(stems) else "words"
