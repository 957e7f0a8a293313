"""Matrices of point costs: one from a cost function, and the check of a caller's own. Only the window counts."""

from typing import Any

import numpy as np

from gpudtw._backends.user_cost.cpu_kernels import call_function
from gpudtw._core.jit import kernel
from gpudtw.measures.regions import rows_of


@kernel
def first_unusable(matrix: Any, kind: int, parameter: float) -> tuple[int, int]:
    """The row and column of a NaN or -inf, or (-1, -1)."""
    (n, m), begin, end = matrix.shape, 0, 0
    for row in range(n):
        while begin < m and rows_of(begin, n, m, kind, parameter)[1] < row:
            begin += 1
        while end < m and rows_of(end, n, m, kind, parameter)[0] <= row:
            end += 1
        line, is_usable = matrix[row, begin:end], True
        for k in range(np.uintp(len(line))):
            is_usable &= line[k] > -np.inf
        for k in range(0 if is_usable else len(line)):
            if not line[k] > -np.inf:
                return row, begin + k
    return -1, -1


@kernel
def of_function(address: int, least: Any, x: Any, y: Any, begin: int, end: int, kind: int, parameter: float) -> Any:
    """The costs of some columns, their first row, and the cell of a bad cost or (-1, -1)."""
    n, m, end = len(x), len(y), max(begin, min(end, len(y)))
    top, bottom = rows_of(begin, n, m, kind, parameter)[0], rows_of(end - 1, n, m, kind, parameter)[1] + 2
    height = max(0, bottom - top)
    table, line, repeated = (
        np.empty((height, end - begin), x.dtype),
        np.empty(height, x.dtype),
        np.empty((height, x.shape[1]), x.dtype),
    )
    for column in range(begin, end):
        first, last = rows_of(column, n, m, kind, parameter)
        for k in range(last + 1 - first):
            for channel in range(x.shape[1]):
                repeated[k, channel] = y[column, channel]
        call_function(address, x[first:].ctypes.data, repeated.ctypes.data, last + 1 - first, line.ctypes.data)
        for k in range(last + 1 - first):
            if not line[k] >= least:
                return table, top, (first + k, column)
            table[first + k - top, column - begin] = max(line[k], 0)
    return table, top, (-1, -1)
