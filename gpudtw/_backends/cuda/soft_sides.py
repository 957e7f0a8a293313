"""How the soft-DTW kernels are told where a batch's series are. kernels/soft_side.cuh reads it."""

from functools import cache
from typing import Any

import numpy as np

from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.costs import ENTRY
from gpudtw._backends.cuda.source import instance
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, PaddedBatch
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.window import Window

INT64 = np.dtype(np.int64)


def layout_of(card: Card, location: ArrayLocation, batch: Batch) -> tuple[Any, ...]:
    """The entries, and the stride, length and radius that stand for them where all series are alike."""
    if type(batch) is PaddedBatch:
        if batch.entries is not None:
            return batch.entries, np.int64(0), 0, 0
        return nothing(card, INT64, (0, 2)), np.int64(batch.steps), batch.steps, batch.radius
    count, length, radius = len(batch), int(batch.lengths[0]), int(batch.radii[0])
    stride = int(batch.starts[-1]) // max(1, count - 1)
    if ((batch.lengths == length) & (batch.radii == radius) & (batch.starts == np.arange(count) * stride)).all():
        return nothing(card, INT64, (0, 2)), np.int64(stride), length, radius
    table = np.empty(count, ENTRY)
    table["start"], table["length"], table["radius"] = batch.starts, batch.lengths, batch.radii
    return location.upload(table.view(np.int64).reshape(count, 2)), np.int64(0), 0, 0


@cache
def nothing(card: Card, dtype: np.dtype, shape: tuple[int, ...] = (0,)) -> Array:
    """An empty array, for a parameter that a launch will not use."""
    return card.cupy.empty(shape, dtype)


def with_lengths_on_card(
    card: Card, location: ArrayLocation, sides: list[PaddedBatch], lengths: list[Array], window: Window, values: Array
) -> list[PaddedBatch]:
    count, arguments = len(values), []
    for side, own in zip(sides, lengths, strict=True):
        arguments += [nothing(card, INT64) if own is None else own, own is not None, side.steps]
    ratio = map(np.int64, window.as_ratio(max(side.steps for side in sides)))
    entries = location.empty((4 * count, 2), INT64)
    card.launch(instance("soft_entries", values.dtype), -(-count // 32), *arguments, *ratio, count, entries, values)
    x, y, x_self, y_self = (entries[first : first + count] for first in range(0, 4 * count, count))
    return [
        PaddedBatch.of(side.values, count, side.steps, side.radius, *own)
        for side, own in zip(sides, ((x, x_self), (y, y_self)), strict=True)
    ]
