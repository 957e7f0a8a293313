"""Progress of a neighbour search: one float64 record for each block of rows, kept in a store by the caller."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT64
from gpudtw._distributed.store import Chunking, Store

MIN_PAUSE = 1.0  # seconds between writes
PAUSE_RATIO = 20  # of a pause to the writing before it


class Checkpoint:
    """Without a path it keeps nothing."""

    def __init__(
        self,
        path: Path | None,
        description: Callable[[], dict[str, Any]],
        tile: tuple[int, int],
        shape: Callable[[tuple[int, int]], tuple[int, int]],
    ) -> None:
        """`shape` gives the number of records and their length, for a shape of tile."""

        def chunking_of(tile: tuple[int, int]) -> Chunking:
            return Chunking(shape(tile), (1, shape(tile)[1]), FLOAT64)

        self._store = None if path is None else Store.open(path, description(), tile, chunking_of)
        self.tile = tile if self._store is None else self._store.tile
        self._unsaved: dict[tuple[int, int], np.ndarray] = {}
        self._due = 0.0

    def records(self) -> Iterator[tuple[int, np.ndarray]]:
        if self._store is not None:
            array = self._store.array()
            for number in np.flatnonzero(self._store.written()).tolist():
                yield number, array[number]

    def put(self, number: int, record: np.ndarray) -> None:
        """The record must not change afterwards, so that Ctrl-C cannot leave half of an update to be saved."""
        if self._store is not None:
            self._unsaved[number, 0] = record[None]
            if time.monotonic() >= self._due:
                self._save(self._store)

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._store is not None:
            self._save(self._store)
            if failure is None:
                self._store.finish()

    def _save(self, store: Store) -> None:
        began = time.monotonic()
        if self._unsaved:
            store.write(self._unsaved)
            self._unsaved = {}
        self._due = time.monotonic() + max(MIN_PAUSE, PAUSE_RATIO * (time.monotonic() - began))
