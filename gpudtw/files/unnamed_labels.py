"""Labels that only their values give away: whole numbers at an end of each row."""

import numpy as np
import pandas as pd

from gpudtw.files.columns import Columns
from gpudtw.files.dataset import is_whole, row_ends
from gpudtw.files.request import UnclearError
from gpudtw.files.table import Table


def is_archive_file(name: str) -> bool:
    """The files of the UCR archive start each row with its label."""
    return name.removesuffix(".gz").rpartition(".")[0].endswith(("_TRAIN", "_TEST"))


def starts_with_labels(columns: Columns, values: list[int], may_refuse: bool = True) -> bool:
    """Tell from its numbers whether an undeclared first column holds labels."""
    table = columns.table
    first = table.column(values[0])
    first = first[~np.isnan(first)]
    if len(values) < 2 or not len(first) or not is_whole(first) or columns.naming == "steps":
        return False
    file = table.path.name if table.path and not table.header else ""
    if is_archive_file(file):
        return True
    by_convention = ".tsv" in file.lower()
    rows, classes = len(first), len(pd.unique(first))
    stands_out, few_values = _contrast(first, table, values[1:-1] or values[1:])
    if classes == 1 and (rows == 1 or first[0] == 0) and not by_convention:
        return False
    if stands_out or (few_values and by_convention):
        if 1 < classes < rows or (by_convention and classes == rows == 2):
            return True
    elif not (few_values or by_convention or (rows > 4 and np.all(np.diff(first) == 1))):
        return False
    if may_refuse:
        problem = f"the first column holds whole numbers ({_preview(first)}) that could be labels, an index or samples"
        raise UnclearError(problem, {"labels": "first"}, {"labels": "index"}, {"labels": "none"})
    return False


def refuse_labels_in_last_column(columns: Columns, values: list[int]) -> None:
    if len(values) < 3 or columns.naming == "steps":
        return
    parts = [part for part in columns.table.numbers(values) if len(part)]
    last = np.concatenate([part[np.arange(len(part)), row_ends(part) - 1] for part in parts])
    if is_whole(last) and any(_contrast(last, columns.table, values[:-1])) and len(pd.unique(last)) > 1:
        problem = f"the last column holds whole numbers ({_preview(last)}) that could be labels or samples"
        raise UnclearError(problem, {"labels": "last"}, {"labels": "none"})


def _contrast(column: np.ndarray, table: Table, others: list[int]) -> tuple[bool, bool]:
    """Whether a whole-numbered column is too whole for chance, and whether it has unusually few values."""
    sample = table.matrix(others[:: max(1, len(others) // 64)])[:: max(1, len(table) // 500)]
    if not len(cells := sample[~np.isnan(sample)]):
        return False, False
    whole_share = np.mean(cells == np.rint(cells))
    variety = np.median([len(np.unique(other)) for other in sample.T if not np.isnan(other).any()] or [0])
    return bool(whole_share ** len(column) < 0.01), bool(2 * len(pd.unique(column)) <= variety)


def _preview(values: np.ndarray) -> str:
    return ", ".join(f"{value:.0f}" for value in values[:4]) + (", ..." if len(values) > 4 else "")
