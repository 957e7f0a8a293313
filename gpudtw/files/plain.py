"""Tables that are a rectangle of numbers and nothing else. Most are, and their layout needs no working out."""

from pathlib import Path

import numpy as np

from gpudtw.files import rows
from gpudtw.files.bulk import scan_block
from gpudtw.files.columns import NO_ROLES
from gpudtw.files.table_format import TableFormat

MAX_BYTES = 4_000_000  # beside reading more, the layout costs little
# Each could mean a comment, a quoted cell, another delimiter, another line end or a misspelt number.
_REMARKABLE = b'#",\t ;|\r_'


def read_plain(path: Path) -> np.ndarray | None:
    """All the cells, or None if anything about the table needs a closer look."""
    if path.stat().st_size > MAX_BYTES:
        return None
    with open(path, "rb", buffering=0) as file:
        text = file.read()
    text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
    text = text if text.endswith(b"\n") else text + b"\n"
    first = text[: text.index(b"\n")]
    delimiter = "," if b"," in first else "\t" if b"\t" in first else " "
    # Without a point, the first row could be a header that numbers the columns.
    if b"." not in first or any(map(text.__contains__, _REMARKABLE.replace(delimiter.encode(), b""))):
        return None
    table = _by_line(text, delimiter) if len(text) < rows.BULK_BYTES else _in_bulk(text, delimiter)
    # Two columns could be one with decimal commas, and NaN at the end of a row is padding.
    return None if table is None or table.shape[1] < 3 or np.isnan(table[:, -1]).any() else table


def _by_line(text: bytes, delimiter: str) -> np.ndarray | None:
    try:
        lines = text[:-1].decode("ascii").split("\n")
        return np.array([line.split(None if delimiter == " " else delimiter) for line in lines], np.float64)
    except ValueError:
        return None


def _in_bulk(text: bytes, delimiter: str) -> np.ndarray | None:
    block = scan_block(text, TableFormat(delimiter, ".", [], 1, [[""]]), NO_ROLES)
    if block is None or not len(block.lengths) or block.lengths.min() != block.lengths.max():
        return None
    return block.samples.reshape(len(block.lengths), -1).copy()  # The copy frees the larger buffer.
