"""Cuts a set of pairs into tiles that are quick, small, and made of series of similar lengths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gpudtw._backends.protocol import Backend, TileLimits, WorkShape
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.messages import about
from gpudtw._inputs.collection import Collection
from gpudtw.measures.cost import Cost
from gpudtw.measures.window import Window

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

    def select(self, places: np.ndarray) -> Self:
        return replace(self, order=places if self.order is None else self.order[places], lengths=self.lengths[places])

    def sample(self, count: int) -> Self:
        """Up to so many series, evenly spread."""
        count = min(count, len(self.lengths))
        return self.select((2 * np.arange(count) + 1) * len(self.lengths) // (2 * count))

    def batch(self, span: slice, backend: Backend) -> Batch:
        batch = self.collection.take(span if self.order is None else self.order[span], self.window)
        batch.values = backend.receive(batch.values)
        return batch


class Tile(NamedTuple):
    pairing: Pairing
    rows: slice
    columns: slice


def pairing_of(x: Collection, y: Collection, cost: Cost, rotations: bool = False) -> Pairing:
    """How to pair every x with every y. Each pair need be measured only once if the matrix is symmetric."""
    if rotations and cost.measure.derivative:
        raise ValueError(about("rotations", "cannot go with a derivative, which drops the steps that close the loop."))
    return Pairing.TRIANGLE if x is y and cost.traits.symmetric and not rotations else Pairing.RECTANGLE


def by_length(collection: Collection, window: Window) -> Side:
    return _side(collection, window, _by_length(collection))


def sides(x: Collection, y: Collection, pairing: Pairing, window: Window) -> tuple[Side, Side]:
    """Order both collections by length."""
    if pairing is not Pairing.MATCHED:
        left = by_length(x, window)
        return left, left if y is x else by_length(y, window)
    order = None
    if _by_length(x) is not None or _by_length(y) is not None:
        order = np.lexsort((y.lengths, (np.log(x.lengths) / np.log(SIMILAR)).astype(int)))
    return _side(x, window, order), _side(y, window, order)


def _side(collection: Collection, window: Window, order: np.ndarray | None) -> Side:
    return Side(collection, window, order, collection.lengths if order is None else collection.lengths[order])


def _by_length(collection: Collection) -> np.ndarray | None:
    lengths = collection.lengths
    unsorted = collection.ragged and np.count_nonzero(lengths[1:] < lengths[:-1])
    return np.argsort(lengths, kind="stable") if unsorted else None


def shape_of(x: Side, y: Side, tile: Tile) -> WorkShape:
    return WorkShape.of(tile.pairing, x.lengths[tile.rows], y.lengths[tile.columns], x.window.radius)


def whole(x: Side, y: Side, pairing: Pairing) -> Tile:
    return Tile(pairing, slice(0, len(x.lengths)), slice(0, len(y.lengths)))


def is_small(shape: WorkShape, tile: Tile, limits: TileLimits) -> bool:
    """Whether the tile is within all the limits, and not worth sharing among threads."""
    series = max(tile.rows.stop - tile.rows.start, tile.columns.stop - tile.columns.start)
    entries = series if tile.pairing is Pairing.MATCHED else 2 * shape.pairs + series
    fits = entries <= limits.max_pairs and series * max(shape.rows, shape.columns) <= limits.max_steps
    return fits and 0 < shape.pairs * shape.cells <= limits.min_cells


def cut(x: Side, y: Side, tile: Tile, limits: TileLimits, threads: int) -> Iterator[Tile]:
    """Cut a tile into parts that keep so many threads busy, in bounded memory."""
    if threads > 1:
        shape = shape_of(x, y, tile)
        share = max(2 * limits.min_cells, shape.pairs * shape.cells / (threads * limits.tiles_per_thread))
        steps = limits.max_steps // -(-threads // 8)
        limits = limits._replace(max_cells=min(limits.max_cells, share), max_steps=steps)
    return split(x, y, tile, limits)


def cut_matched(
    x_lengths: np.ndarray, y_lengths: np.ndarray, window: Window, limits: TileLimits, threads: int
) -> list[slice]:
    """`cut` for pairs that are already in batches."""
    x, y = (Side(None, window, None, lengths) for lengths in (x_lengths, y_lengths))  # type: ignore[arg-type]
    return [tile.rows for tile in cut(x, y, whole(x, y, Pairing.MATCHED), limits, threads)]


def split(x: Side, y: Side, tile: Tile, limits: TileLimits) -> Iterator[Tile]:
    """Halve the tile until its parts are within the limits. Lazy, so any number of tiles costs no memory."""
    shape = shape_of(x, y, tile)
    if shape.pairs == 0:
        return
    pairing, rows, columns = tile
    row_count, column_count = rows.stop - rows.start, columns.stop - columns.start
    row_steps, column_steps = row_count * shape.rows, column_count * shape.columns
    cells = shape.pairs * shape.cells
    too_large = (
        cells > limits.max_cells
        or (row_count if pairing is Pairing.MATCHED else row_count * column_count) > limits.max_pairs
        or (row_count > 1 and row_steps > limits.max_steps)
        or (column_count > 1 and column_steps > limits.max_steps)
    )
    mixed = shape.spread > SIMILAR and cells > limits.min_cells
    if shape.pairs == 1 or not (too_large or mixed):
        yield tile
        return

    if pairing is Pairing.MATCHED:
        parts = [Tile(pairing, half, half) for half in _halves(rows)]
    elif pairing is Pairing.TRIANGLE:
        first, second = _halves(rows)
        parts = [
            Tile(pairing, first, first),
            Tile(Pairing.RECTANGLE, first, second),
            Tile(pairing, second, second),
        ]
    else:
        cut_rows = row_steps >= column_steps or (column_count <= VECTOR and column_steps <= limits.max_steps)
        if not too_large:
            cut_rows = shape.rows / x.lengths[rows.start] >= shape.columns / y.lengths[columns.start]
        if column_count == 1 or (cut_rows and row_count > 1):
            parts = [Tile(pairing, half, columns) for half in _halves(rows)]
        else:
            parts = [Tile(pairing, rows, half) for half in _halves(columns)]
    for part in parts:
        yield from split(x, y, part, limits)


def divided(x: Side, y: Side, tile: Tile) -> list[Tile]:
    """Parts with at most half the tile's pairs. A single pair stays whole."""
    return list(split(x, y, tile, TileLimits(np.inf, np.inf, shape_of(x, y, tile).pairs // 2, 1 << 62, 1)))


def _halves(span: slice) -> tuple[slice, slice]:
    """Cut at a round number, so that the parts fill whole vectors."""
    half = (span.stop - span.start) // 2
    unit = min(VECTOR, 1 << (half.bit_length() - 1))
    middle = span.start + (half + unit // 2) // unit * unit
    return slice(span.start, middle), slice(middle, span.stop)
