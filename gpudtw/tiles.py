"""Cuts a set of pairs into tiles that are quick, small, and made of series of similar lengths."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpudtw.backends.protocol import Backend, TileLimits
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.extremes import least_and_most
from gpudtw.series import Collection
from gpudtw.window import Window

SIMILAR = 1.25  # lengths within this ratio waste little when they share a vector or a warp
VECTOR = 32  # series; a tile with so many columns fills a vector or a warp from one row


@dataclass(slots=True)
class Side:
    """A collection in the order in which it is tiled."""

    collection: Collection
    window: Window
    order: np.ndarray | None  # None if it is the collection's own
    lengths: np.ndarray

    def indices(self, span: slice) -> np.ndarray:
        return np.arange(span.start, span.stop) if self.order is None else self.order[span]

    def batch(self, span: slice, backend: Backend) -> Batch:
        batch = self.collection.take(span if self.order is None else self.order[span], self.window)
        batch.values = backend.receive(batch.values)
        return batch


class Tile(NamedTuple):
    layout: Layout
    rows: slice
    columns: slice


def by_length(collection: Collection, window: Window) -> Side:
    return _side(collection, window, _by_length(collection.lengths))


def sides(x: Collection, y: Collection, layout: Layout, window: Window) -> tuple[Side, Side]:
    """Order both collections by length."""
    if layout is not Layout.MATCHED:
        left = by_length(x, window)
        return left, left if y is x else by_length(y, window)
    order = None
    if _by_length(x.lengths) is not None or _by_length(y.lengths) is not None:
        order = np.lexsort((y.lengths, (np.log(x.lengths) / np.log(SIMILAR)).astype(int)))
    return _side(x, window, order), _side(y, window, order)


def _side(collection: Collection, window: Window, order: np.ndarray | None) -> Side:
    return Side(collection, window, order, collection.lengths if order is None else collection.lengths[order])


def _by_length(lengths: np.ndarray) -> np.ndarray | None:
    return np.argsort(lengths, kind="stable") if np.count_nonzero(lengths[1:] < lengths[:-1]) else None


def tables(x: Side, y: Side, tile: Tile) -> Tables:
    x_lengths, y_lengths = x.lengths[tile.rows], y.lengths[tile.columns]
    radius = x.window.radius(max(least_and_most(x_lengths)[1], least_and_most(y_lengths)[1]))
    return Tables.of(tile.layout, x_lengths, y_lengths, radius)


def whole(x: Side, y: Side, layout: Layout) -> Tile:
    return Tile(layout, slice(0, len(x.lengths)), slice(0, len(y.lengths)))


def shared_among(limits: TileLimits, cells: float, threads: int) -> TileLimits:
    """Limits under which a job of so many cells keeps all threads busy, in bounded memory."""
    if threads == 1:
        return limits
    share = max(2 * limits.least_cells, cells / (threads * limits.tiles_a_thread))
    steps = limits.most_steps // -(-threads // 8)
    return limits._replace(most_cells=min(limits.most_cells, share), most_steps=steps)


def split(x: Side, y: Side, tile: Tile, limits: TileLimits) -> Iterator[Tile]:
    """Halve the tile until its parts are within the limits. Lazy, so any number of tiles costs no memory."""
    shape = tables(x, y, tile)
    if shape.pairs == 0:
        return
    layout, rows, columns = tile
    row_count, column_count = rows.stop - rows.start, columns.stop - columns.start
    row_steps, column_steps = row_count * shape.rows, column_count * shape.columns
    cells = shape.pairs * shape.cells
    too_large = (
        cells > limits.most_cells
        or (row_count if layout is Layout.MATCHED else row_count * column_count) > limits.most_pairs
        or (row_count > 1 and row_steps > limits.most_steps)
        or (column_count > 1 and column_steps > limits.most_steps)
    )
    mixed = shape.spread > SIMILAR and cells > limits.least_cells
    if shape.pairs == 1 or not (too_large or mixed):
        yield tile
        return

    if layout is Layout.MATCHED:
        parts = [Tile(layout, half, half) for half in _halves(rows)]
    elif layout is Layout.TRIANGLE:
        first, second = _halves(rows)
        parts = [
            Tile(layout, first, first),
            Tile(Layout.RECTANGLE, first, second),
            Tile(layout, second, second),
        ]
    else:
        cut_rows = row_steps >= column_steps or (column_count <= VECTOR and column_steps <= limits.most_steps)
        if not too_large:
            cut_rows = shape.rows / x.lengths[rows.start] >= shape.columns / y.lengths[columns.start]
        if column_count == 1 or (cut_rows and row_count > 1):
            parts = [Tile(layout, half, columns) for half in _halves(rows)]
        else:
            parts = [Tile(layout, rows, half) for half in _halves(columns)]
    for part in parts:
        yield from split(x, y, part, limits)


def divided(x: Side, y: Side, tile: Tile) -> list[Tile]:
    """Parts with at most half the tile's pairs. A single pair stays whole."""
    return list(split(x, y, tile, TileLimits(np.inf, np.inf, tables(x, y, tile).pairs // 2, 1 << 62, 1)))


def _halves(span: slice) -> tuple[slice, slice]:
    """Cut at a round number, so that the parts fill whole vectors."""
    half = (span.stop - span.start) // 2
    unit = min(VECTOR, 1 << (half.bit_length() - 1))
    middle = span.start + (half + unit // 2) // unit * unit
    return slice(span.start, middle), slice(middle, span.stop)
