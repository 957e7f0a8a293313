"""Launches the kernels that take series of many channels to tables of point costs, and alignments back to gradients."""

import numpy as np

from gpudtw._backends.cuda.cards import WARPS_PER_BLOCK, Card
from gpudtw._backends.cuda.soft_sides import layout_of
from gpudtw._backends.cuda.source import instance
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.softness import Derivatives

TILE = 64  # as in kernels/squared_gaps.cu
WARP_CHANNELS = 128  # as in kernels/gap_gradients.cu


def squared_gaps(card: Card, x: Batch, y: Batch, location: ArrayLocation, tables: Array) -> None:
    count, rows, columns = tables.shape
    sides = x.values, *layout_of(card, location, x), y.values, *layout_of(card, location, y)
    warps = count * -(-rows // TILE) * -(-columns // TILE) * WARPS_PER_BLOCK
    card.launch(instance("squared_gaps", tables.dtype), warps, *sides, x.channels, rows, columns, tables)


def gap_gradients(
    card: Card, x: Batch, y: Batch, location: ArrayLocation, alignments: Array, wanted: Derivatives
) -> None:
    count, rows, columns = alignments.shape
    left, right = (x.values, *layout_of(card, location, x)), (y.values, *layout_of(card, location, y))
    kernel, layers = instance("gap_gradients", alignments.dtype), -(-x.channels // WARP_CHANNELS)
    for gradients, sides, pitches in (wanted.x, left + right, (columns, 1)), (wanted.y, right + left, (1, columns)):
        if gradients is not None:
            weights, steps = (alignments, np.int64(rows * columns), *pitches), gradients.shape[1]
            card.launch(kernel, count * steps, *sides, x.channels, count, *weights, steps, gradients, layers=layers)
