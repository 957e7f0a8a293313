"""The last row of a table that is as wide as a recording, in pieces that are swept side by side.

A piece needs the column to its left. It guesses that by starting early, since paths with an open beginning soon forget
where they started. The guess is then held to the column that the piece before it really ended in. If they differ in any
bit, the piece is swept again from that one.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._backends.stepped.cpu_kernels import RING_MARGIN
from gpudtw._backends.stepped.sweeping import State
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Batch

LEAD = 3  # lengths of the query, by which a piece starts early
STRIP = 32  # columns; a multiple of every device's lanes
CPU_PIECE_VALUES, GPU_ROUND_VALUES = 1 << 17, 1 << 24

Run = Callable[[Callable[[slice, ProgressCallback], None], list[slice]], None]


def last_row(
    backend: Any, query: Batch, read: Callable[[slice], Array], length: int, run: Run, threads: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Runs of it: the first column of each, and for each column its cost and where its path starts."""
    xp, rows, channels = backend.xp, len(query.values), query.channels
    lead, carried = _whole_strips(LEAD * rows + 64), None
    if xp is np:
        count, size = threads, min(max(CPU_PIECE_VALUES // channels, 8 * lead), max(lead, -(-length // threads)))
    else:
        count, size = max(1, GPU_ROUND_VALUES // (channels + 2) // (2 * lead)), 2 * lead
    size = _whole_strips(size)
    for first in range(0, length, count * size):
        width = min(count * size, length - first)
        values = xp.zeros((lead + width, channels))  # The first piece of a round needs no guess, so its lead is idle.
        values[lead:] = backend.receive(read(slice(first, first + width)))
        starts = np.arange(0, width, size)
        lengths = lead + np.minimum(size, width - starts)
        pieces = _Pieces(backend.sweep(query, Batch(values, starts, lengths, lengths + rows)), lead, first - lead)
        yield first, pieces.swept(carried, run).reshape(-1, 2)[:width]
        carried = pieces.state.rings[-1]


def _whole_strips(columns: int) -> int:
    return columns + -columns % STRIP


class _Pieces:
    def __init__(self, sweep: Any, lead: int, first_origin: int) -> None:
        self.sweep, self.lead, xp, count = sweep, lead, sweep.xp, len(sweep.y)
        self.pairs = xp.asarray(np.column_stack((np.zeros(count), np.arange(count))).astype(np.int32))
        self.state = sweep.new_state(count, tracks_origins=True)
        self.kept = sweep.nothing._replace(
            last_rows=xp.empty((count, sweep.columns, 2), np.float64), first_origin=first_origin
        )
        self.guesses = xp.empty(self.state.rings.shape, np.float64)

    def swept(self, carried: Array | None, run: Run) -> np.ndarray:
        rings, count = self.state.rings, len(self.pairs)
        rings[0] = np.inf if carried is None else carried
        self.state.costs.fill(np.inf)
        self.state.ends.fill(0)

        def work(part: slice, on_progress: ProgressCallback) -> None:
            self._advance(slice(max(1, part.start), part.stop), range(self.lead), on_progress)
            self.guesses[part] = rings[part]
            self._advance(part, range(self.lead, self.sweep.columns), on_progress)

        run(work, [slice(k, k + 1) for k in range(count)] if self.sweep.xp is np else [slice(0, count)])
        is_wrong = to_host(self._differ(self.guesses[1:], rings[:-1])).tolist() if count > 1 else []
        for piece in range(1, count):
            if is_wrong[piece - 1]:
                rings[piece] = rings[piece - 1]
                run(
                    lambda part, report: self._advance(part, range(self.lead, self.sweep.columns), report),
                    [slice(piece, piece + 1)],
                )
                if piece + 1 < count:
                    is_wrong[piece] = bool(
                        self._differ(self.guesses[piece + 1 : piece + 2], rings[piece : piece + 1]).any()
                    )
        return to_host(self.kept.last_rows)[:, self.lead :]

    def _advance(self, part: slice, columns: range, on_progress: ProgressCallback) -> None:
        if part.stop > part.start:
            state, kept = (
                State(*(array[part] for array in self.state)),
                self.kept._replace(last_rows=self.kept.last_rows[part]),
            )
            self.sweep.advance(self.pairs[part], columns, state, kept, lambda _: on_progress(0))

    def _differ(self, guessed: Array, true: Array) -> Array:
        """Where no path leads, its start means nothing."""
        tables = self.sweep.rule.tables
        guessed, true = (rings[:, RING_MARGIN:-RING_MARGIN] for rings in (guessed, true))
        costs, origins = guessed[:, :, :tables] != true[:, :, :tables], guessed[:, :, tables:] != true[:, :, tables:]
        return (costs | (origins & (true[:, :, :tables] < np.inf))).any(axis=(1, 2))
