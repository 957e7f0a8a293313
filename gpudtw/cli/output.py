"""Text for the terminal and for spreadsheets. Names and labels are the user's, so control characters are escaped."""

import json
import sys
from typing import Any, TextIO

import numpy as np

from gpudtw.files.dataset import FORMULA, Dataset, as_text


def printable(text: object) -> str:
    if (text := str(text)).isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def spreadsheet_text(label: object) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    if not isinstance(label, str):
        return str(label)
    text = ("'" if FORMULA.match(label) else "") + printable(label)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"#') else text


def cells_of(values: np.ndarray) -> list[str]:
    return list(map(str, values)) if values.dtype.kind in "biuf" else list(map(spreadsheet_text, as_text(values)))


def write_columns(columns: dict[str, np.ndarray], file: TextIO) -> None:
    rows = zip(*map(cells_of, columns.values()), strict=True)
    file.writelines(",".join(cells) + "\n" for cells in [list(columns), *rows])


def ids_or_positions(found: Dataset) -> np.ndarray:
    return np.arange(len(found.X)) if found.ids is None else found.ids


def times_at(found: Dataset, steps: np.ndarray) -> np.ndarray | None:
    """Of a dataset of one series."""
    return None if found.times is None else found.times[0][steps]


def present(**columns: Any) -> dict[str, Any]:
    return {name: column for name, column in columns.items() if column is not None}


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(result: dict[str, Any]) -> None:
    def plain(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            return str(value)
        return as_text(np.asarray(value)) if value.dtype.kind in "Mm" else value.tolist()

    print(json.dumps(result, default=plain))
