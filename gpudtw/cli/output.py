"""Text for the terminal. File names and labels are the user's, so control characters are escaped."""

import json
import sys
from typing import Any

from gpudtw.files.dataset import FORMULA


def printable(text: object) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def spreadsheet_text(label: object) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    if not isinstance(label, str):
        return str(label)
    text = ("'" if FORMULA.match(label) else "") + printable(label)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"#') else text


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, default=lambda array: array.tolist()))
