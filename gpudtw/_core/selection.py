"""Filtering and ranking of (row, column, distance) lists, in NumPy or CuPy."""

from typing import Any

import numpy as np

from gpudtw._core.arrays import Array

NO_INDEX = np.iinfo(np.int64).max  # the index of a neighbour that is yet to be found


def kept(xp: Any, mask: Array, *arrays: Array) -> tuple[Array, ...]:
    """Each array where the mask holds. A GPU is waited for once, not once an array."""
    (positions,) = mask.nonzero()
    return tuple(array.take(positions, axis=0) for array in arrays)


def lower_at(xp: Any, array: Array, positions: Array, values: Array) -> None:
    """`minimum.at` for values that are not negative, and so order like their bits.

    CuPy has none for int64, and its one for float64 rounds to float32.
    """
    bits = f"u{array.dtype.itemsize}"
    xp.minimum.at(array.view(bits), positions, values.view(bits))


def distinct(xp: Any, numbers: Array) -> Array:
    """Each number once, in order. NumPy's `unique` hashes first, which takes ten times as long."""
    numbers = xp.sort(numbers)
    return xp.concatenate((numbers[:1], *kept(xp, numbers[1:] != numbers[:-1], numbers[1:])))


def ranked(xp: Any, rows: Array, columns: Array, distances: Array) -> tuple[Array, ...]:
    """Each pair once, sorted by row, distance and column."""

    def sort(*keys: Array) -> tuple[Array, ...]:
        order = xp.lexsort(xp.stack([key.astype(np.int64) for key in keys]))
        return rows[order], columns[order], distances[order]

    def bits() -> Array:  # These integers order like the distances.
        return distances.view(f"i{distances.dtype.itemsize}")

    rows, columns, distances = sort(bits(), columns, rows)
    fresh = columns == NO_INDEX
    fresh[:1] = True
    fresh[1:] |= (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    rows, columns, distances = kept(xp, fresh, rows, columns, distances)
    return sort(columns, bits(), rows)
