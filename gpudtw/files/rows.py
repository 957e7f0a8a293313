"""The rows of a table whose layout is known, as samples without padding, and declared labels."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np

from gpudtw.files.bulk import NEWLINE, Block, scan_block
from gpudtw.files.columns import Roles
from gpudtw.files.dataset import Dataset, SeriesArrays, labels_from_text, require_label, without_padding
from gpudtw.files.table_format import COMMENT, TableFormat, row_cells
from gpudtw.files.text import ENCODING, require_closed_quotes, to_samples

# Below this size, a file is read in under a millisecond without the compiled reader.
BULK_BYTES = 64_000
BLOCK_CHARACTERS = 1 << 17

_TOTAL_ROW = re.compile(rb'\n"?(grand total|total|sum)"?[,;|\t][^\n]*[,;\s]*\Z', re.IGNORECASE)


def read_rows(path: Path, layout: TableFormat, roles: Roles) -> Dataset:
    is_large = path.stat().st_size >= BULK_BYTES
    samples, lengths, codes = bytearray(), bytearray(), bytearray()  # these grow in place; joining blocks would copy
    code_of: dict[str, int] = defaultdict(count().__next__)
    for first_line, text in _blocks(path, layout):
        block = (is_large and scan_block(text, layout, roles)) or _parse_lines(first_line, text, layout, roles)
        samples += block.samples.data
        lengths += block.lengths.data
        codes += np.fromiter(map(code_of.__getitem__, block.labels), np.int32, len(block.labels)).data
    X = _split(np.frombuffer(samples), np.frombuffer(lengths, np.int32))
    y = labels_from_text(list(code_of), layout.decimal)[np.frombuffer(codes, np.int32)] if codes else None
    # A spreadsheet names its totals in the first column. A class of that name would come more than once.
    may_be_total = _TOTAL_ROW.search(b"\n" + text)
    if may_be_total and (0 in roles.dropped or (y is not None and roles.label == 0 and y[-1] not in y[:-1])):
        line = line_of_row(path, layout, len(X) - 1)
        raise ValueError(f"line {line}: the last row is a total, not data; delete it, or move it up if it is a series")
    return X, y


def line_of_row(path: Path, layout: TableFormat, row: int) -> int:
    lines = (number for block in _blocks(path, layout) for number, _ in _data_lines(*block, layout))
    return next(islice(lines, row, None))


def _split(samples: np.ndarray, lengths: np.ndarray) -> SeriesArrays:
    if lengths.min() == lengths.max():
        return samples.reshape(len(lengths), -1)
    return [samples[start:stop] for start, stop in pairwise([0, *np.cumsum(lengths).tolist()])]


def _blocks(path: Path, layout: TableFormat) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines below the header, each after the number of its first line."""
    number = layout.first_line
    with path.open(encoding=ENCODING) as file:
        for _ in range(number - 1):
            file.readline()
        while start := file.read(BLOCK_CHARACTERS):
            text = "".join([start, file.readline().removesuffix("\n"), "\n"]).encode()
            yield number, text
            number += int(np.count_nonzero(np.frombuffer(text, np.uint8) == NEWLINE))


def _data_lines(first_line: int, text: bytes, layout: TableFormat) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.decode().split("\n"), first_line):
        if not line.startswith(COMMENT) and (cells := row_cells(line, layout.delimiter)):
            require_closed_quotes(line, number)
            yield number, cells


def _parse_lines(first_line: int, text: bytes, layout: TableFormat, roles: Roles) -> Block:
    """Parse rows of any kind, and name the line of a fault."""
    rows, labels, aside = [], [], roles.aside
    for number, cells in _data_lines(first_line, text, layout):
        if len(cells) > layout.max_cells:
            raise ValueError(f"line {number}: {len(cells)} values, but the header names {len(layout.header)} columns")
        if roles.label is not None:
            labels.append(require_label(cells[roles.label] if roles.label < len(cells) else "", number))
        for position in sorted({j % len(cells) for j in aside if j < len(cells)}, reverse=True):
            del cells[position]
        rows.append(without_padding(to_samples(cells or [""], number, layout.decimal)))
    return Block(np.concatenate([[], *rows]), np.fromiter(map(len, rows), np.int32), labels)
