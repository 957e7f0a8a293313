"""All circular shifts of a collection, as views into each series written twice."""

from dataclasses import dataclass, replace

import numpy as np

from gpudtw._backends.protocol import Backend
from gpudtw._core.arrays import namespace
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import tiles
from gpudtw._engine.distance_engine import Plan, Sink
from gpudtw._engine.progress import Progress
from gpudtw._engine.tiles import Side
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._pruning import cascade
from gpudtw._pruning.collectors import Least
from gpudtw.measures.window import Window

MAX_ENTRIES = 1 << 22


@dataclass(slots=True)
class RotatedSide(Side):
    """`order` names the series that each shift belongs to."""

    shifts: np.ndarray

    @staticmethod
    def of(collection: Collection, window: Window) -> "RotatedSide":
        owners = np.argsort(collection.lengths, kind="stable")
        lengths = collection.lengths[owners]
        shifts = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        return RotatedSide(collection, window, np.repeat(owners, lengths), np.repeat(lengths, lengths), shifts)

    def select(self, places: np.ndarray) -> "RotatedSide":
        return replace(Side.select(self, places), shifts=self.shifts[places])

    def batch(self, span: slice, backend: Backend) -> Batch:
        owners, members = np.unique(self.indices(span), return_inverse=True)
        plain = self.collection.take(owners, self.window)
        twice = 2 * plain.lengths
        starts = np.cumsum(twice) - twice
        steps = (np.arange(twice.sum()) - np.repeat(starts, twice)) % np.repeat(plain.lengths, twice)
        values = plain.values[namespace(plain.values).asarray(np.repeat(plain.starts, twice) + steps)]
        shifted = starts[members] + self.shifts[span]
        return Batch(backend.receive(values), shifted, plain.lengths[members], plain.radii[members])


def search_plan(x: Collection, y: Collection, rotations: bool, options: Options, location: ArrayLocation) -> Plan:
    pairing = tiles.pairing_of(x, y, options.cost, rotations)
    if rotations:
        sides = RotatedSide.of(x, options.window), tiles.by_length(y, options.window)
        return Plan(sides, pairing, options, location)
    return Plan(tiles.sides(x, y, pairing, options.window), pairing, options, location)


def least_over_rotations(x: Collection, y: Collection, options: Options, location: ArrayLocation, sink: Sink) -> None:
    """Hand `sink` blocks of rows of the matrix. Each entry is a pruned search among one series' shifts."""
    columns, height = tiles.by_length(y, options.window), max(1, MAX_ENTRIES // len(y))
    with Progress(int(x.lengths.sum()) * len(y), options.progress) as progress:
        for top in range(0, len(x), height):
            part = x.part(slice(top, top + height))
            plan = Plan((RotatedSide.of(part, options.window), columns), Pairing.RECTANGLE, options, location)
            with plan.session() as backend:
                least = Least(backend.xp, (len(part), len(y)), x.dtype)
                cascade.search(plan, least, progress.advance)
                sink(Pairing.RECTANGLE, top + np.arange(len(part)), np.arange(len(y)), plan.finished(least.distances))
