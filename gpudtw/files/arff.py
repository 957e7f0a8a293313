"""Weka's ARFF format: flat for one channel, relational for several."""

import re
from pathlib import Path
from typing import NamedTuple

from gpudtw._inputs.column_names import INDEX_NAMES, LABEL_NAMES
from gpudtw.files.dataset import (
    Dataset,
    checked_label,
    join_channels,
    labels_from_text,
    listed_classes,
    stack_if_equal,
    text_array,
    without_padding,
)
from gpudtw.files.request import Request
from gpudtw.files.text import Lines, lines_without_comments, quoted, to_samples

_ID_NAMES = frozenset({"id", "series_id"})
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)\s*(?=,|$)")


class Attribute(NamedTuple):
    name: str
    kind: str
    classes: set[float | str]

    @property
    def holds_samples(self) -> bool:
        return self.kind in ("numeric", "real", "integer", "relational")


def read_arff(path: Path, request: Request) -> Dataset:
    request.allow_only(source="an .arff file")
    lines = lines_without_comments(path, "%")
    attributes, steps = _read_header(lines)
    label, samples = _roles(attributes, request.labels)
    names = [column for column, attribute in enumerate(attributes) if attribute.name in _ID_NAMES]
    X, y, ids = [], [], []
    for number, line in lines:
        if line.startswith("{"):
            raise ValueError(f"line {number}: sparse ARFF is not read; save the file in dense form")
        cells = _require_count(_cells(line), len(attributes), number)
        if steps:
            rows = [_require_count(row.split(","), steps, number) for row in cells[samples[0]].splitlines()]
        else:
            rows = [[cells[column] for column in samples]]
        X.append(without_padding(join_channels([to_samples(row, number) for row in rows or [[]]]), f"line {number}"))
        if X[-1].shape[1:] != X[0].shape[1:]:
            raise ValueError(f"line {number}: {len(rows)} channels, unlike the first series")
        if label is not None and request.labels != "none":
            y.append(checked_label(cells[label], number, attributes[label].classes))
        ids += [cells[column] for column in names[:1]]
    return Dataset(stack_if_equal(X), labels_from_text(y) if y else None, text_array(ids) if ids else None)


def _read_header(lines: Lines) -> tuple[list[Attribute], int]:
    """The outer attributes, and how many time steps a relational one holds."""
    attributes: list[Attribute] = []
    steps, nested = 0, False
    for number, line in lines:
        keyword = line.split()[0].lower()
        if keyword == "@data":
            return attributes, steps
        if keyword in ("@relation", "@end"):
            nested = False
        elif not (match := _ATTRIBUTE.match(line)):
            raise ValueError(f"line {number}: expected @attribute NAME TYPE or @data, found {quoted(line)}")
        elif nested:
            steps += 1
        else:
            classes = listed_classes(_cells(line[match.end() :].rpartition("}")[0])) if match[2] == "{" else set()
            attributes.append(Attribute(_unquote(match[1]).lower(), match[2].lower(), classes))
            nested = attributes[-1].kind == "relational"
    raise ValueError("there is no @data line")


def _roles(attributes: list[Attribute], labels: str) -> tuple[int | None, list[int]]:
    """The position of the label, and those of the samples."""
    columns = [i for i, attribute in enumerate(attributes) if attribute.name not in INDEX_NAMES | _ID_NAMES]
    relational = [i for i in columns if attributes[i].kind == "relational"]
    named = [i for i in columns if attributes[i].name in LABEL_NAMES and i not in relational]
    samples = relational or [i for i in columns if attributes[i].holds_samples and i not in named]
    others = named or [i for i in columns if i not in samples]
    # As in Weka, the last one is the class.
    label = {"first": columns[:1], "last": columns[-1:]}.get(labels, others[-1:])
    samples = [i for i in samples if i not in label]
    if not samples or len(relational) > 1:
        raise ValueError("besides the label, there must be numeric attributes or one relational attribute")
    return label[0] if label else None, samples


def _require_count(cells: list[str], count: int, line: int) -> list[str]:
    if len(cells) != count:
        raise ValueError(f"line {line}: the header declares {count} values, but there are {len(cells)}")
    return cells


def _cells(line: str) -> list[str]:
    return list(map(_unquote, _CELL.findall(line))) if "'" in line or '"' in line else line.split(",")


def _unquote(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], cell[1:-1])
