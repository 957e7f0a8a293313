"""Merges candidates into each row's nearest, with sorts and scatters that keep a card busy."""

from typing import Any

from gpudtw._core.arrays import Array
from gpudtw._core.selection import NO_INDEX, distinct, kept, lower_at, ranked


def keep_nearest(xp: Any, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
    rows, columns, distances = kept(xp, distances <= best[:, -1][rows], rows, columns, distances)
    k = best.shape[1]
    if len(rows) == 0:
        return
    if k == 1:
        best, indices = best.reshape(-1), indices.reshape(-1)
        indices[kept(xp, distances < best[rows], rows)[0]] = NO_INDEX
        lower_at(xp, best, rows, distances)
        lower_at(xp, indices, *kept(xp, distances == best[rows], rows, columns))
        return
    touched = distinct(xp, rows)
    rows = xp.concatenate((xp.repeat(touched, k), rows))
    columns = xp.concatenate((indices[touched].reshape(-1), columns))
    distances = xp.concatenate((best[touched].reshape(-1), distances))
    rows, columns, distances = ranked(xp, rows, columns, distances)
    places = xp.searchsorted(rows, touched)[:, None] + xp.arange(k)
    best[touched], indices[touched] = distances[places], columns[places]
