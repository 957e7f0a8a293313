"""Passes over series and results that involve no warping."""

from typing import Any

import numpy as np

from gpudtw._core.jit import inlined, kernel

_SIDE = 16  # a transposed write stays in cache a square at a time


@kernel
def place(block: Any, rows: Any, columns: Any, result: Any, mirrored: bool) -> None:
    for i in range(len(rows)):
        line = result[rows[i]]
        for j in range(len(columns)):
            line[np.uintp(columns[j])] = block[i, j]
    if mirrored:
        for first in range(0, len(columns), _SIDE):
            for i in range(len(rows)):
                for j in range(first, min(first + _SIDE, len(columns))):
                    result[np.uintp(columns[j]), np.uintp(rows[i])] = block[i, j]


@kernel
def place_condensed(block: Any, rows: Any, columns: Any, result: Any, size: int, either_way: bool) -> None:
    for i in range(len(rows)):
        for j in range(len(columns)):
            low, high = min(rows[i], columns[j]), max(rows[i], columns[j])
            if low < high and (either_way or low == rows[i]):
                result[np.uintp(low * (2 * size - low - 3) // 2 + high - 1)] = block[i, j]


@kernel
def keep_nearest(best: Any, indices: Any, rows: Any, columns: Any, distances: Any) -> None:
    k = best.shape[1]
    for number in range(len(rows)):
        own, members, column, distance = best[rows[number]], indices[rows[number]], columns[number], distances[number]
        if (distance, column) >= (own[k - 1], members[k - 1]):
            continue
        known = False
        for u in range(np.uintp(k)):
            known |= members[u] == column
        end = k - 1  # the entry that it displaces: its own earlier one, or the last
        while known and members[end] != column:
            end -= 1
        if known and own[end] <= distance:
            continue
        place, high = 0, end
        while place < high:
            middle = (place + high) // 2
            if (own[middle], members[middle]) < (distance, column):
                place = middle + 1
            else:
                high = middle
        _insert(own[place : end + 1], distance)
        _insert(members[place : end + 1], column)


@inlined
def _insert(line: Any, value: Any) -> None:
    for back in range(1, len(line)):
        line[np.uintp(len(line) - back)] = line[np.uintp(len(line) - back - 1)]
    line[0] = value
