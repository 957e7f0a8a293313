"""Subsequence search over a recording that arrives in chunks."""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from gpudtw._core import migration
from gpudtw._core.arrays import FLOAT64, Array, to_host
from gpudtw._core.hints import Series
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import is_numbered, numbered, unnumbered
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import Options, SearchOptions
from gpudtw._inputs.recordings import read_recording, require_no_infinity
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw.subsequence.candidates import Pool
from gpudtw.subsequence.finder import Finder, Matches

BUFFERED_STEPS = 1 << 14  # A shorter scan would not repay its overhead.
CHECKED_STEPS = 1 << 22


class _State(NamedTuple):
    """All that an update changes. It is replaced in one step, so a call that fails leaves the stream as it was."""

    pool: Pool | None  # None until the first samples settle the dtype of the distances
    buffer: np.ndarray
    pending: int  # The buffer starts with this many samples: the latest ones, whose stretches are yet to be scanned.
    samples_seen: int
    location: ArrayLocation


@public_class
class StreamSearch:
    """Subsequence search over a recording that arrives in chunks of any size.

    Starts count from the first sample of the first chunk. Memory does not grow with the stream, except to hold the
    candidates within `max_distance` when `k` is None. A stream can be pickled at any point.

    Parameters
    ----------
    k : int or None
        The most matches to return. None returns all within `max_distance`.
    normalize : bool
        Z-normalise the query and each stretch, channel by channel.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Attributes
    ----------
    matches : Matches
        What `search` gives on all the chunks so far.
    samples_seen : int
        How many samples those chunks have held.

    Examples
    --------
    >>> stream = gpudtw.StreamSearch([1, 2, 1], k=2)
    >>> for chunk in ([5, 5, 10, 20], [11, 3], [0, 1, 0]):
    ...     _ = stream.update(chunk)
    >>> stream.matches.starts, stream.samples_seen
    (array([6, 2]), 9)
    """

    @with_options
    def __init__(
        self,
        query: Series,
        *,
        k: int | None = 1,
        normalize: bool = True,
        exclusion: int | None = None,
        max_distance: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        self._finder = Finder(query, k, normalize, exclusion, max_distance, Options.parse(options))
        self._options = options
        self._state = self._holding(np.empty((0, self._finder.query.channels)), None, 0, ArrayLocation.of(query))

    @property
    def samples_seen(self) -> int:
        """How many samples all the chunks so far have held."""
        return self._state.samples_seen

    @documented
    def update(self, chunk: Series) -> Self:
        """Append samples. A call that fails or is interrupted changes nothing.

        Parameters
        ----------
        chunk : array-like
            The next samples: (time,) or (time, channels). NaN marks a missing one.

        Returns
        -------
        StreamSearch
            This stream.
        """
        state, location = self._state, ArrayLocation.of_untracked(chunk)
        with location.entered():
            samples = read_recording(chunk, self._finder.query)
            if len(samples) == 0:
                return self
            for first in range(0, len(samples), CHECKED_STEPS):
                require_no_infinity(samples[first : first + CHECKED_STEPS], state.samples_seen + first)
            if state.pool is None:
                state = state._replace(pool=self._finder.new_pool(samples.dtype))
            if (pending := state.pending + len(samples)) <= len(state.buffer):
                state.buffer[state.pending : pending] = to_host(samples)
                state = state._replace(pending=pending, samples_seen=state.samples_seen + len(samples))
            else:
                state = self._scanned(state, samples, location)
        self._state = state if location == ArrayLocation() else state._replace(location=location)
        return self

    @property
    def matches(self) -> Matches:
        """What `search` gives on all the chunks so far; empty while they are shorter than the query."""
        state, finder = self._state, self._finder
        if state.pending >= finder.length:
            state = self._scanned(state, state.buffer[:0], ArrayLocation())
            assert state.pool is not None
            state.pool.drop_displaced(state.samples_seen - state.pending)
            self._state = state
        location = state.location.now()
        with location.entered():
            return finder.matches(state.pool or finder.new_pool(finder.query.dtype), location)

    def _scanned(self, state: _State, samples: Array, location: ArrayLocation) -> _State:
        """The state after the pending samples and then these. A large chunk is scanned where it lies."""
        assert state.pool is not None
        pool, overlap = copy(state.pool), self._finder.length - 1
        large = len(samples) > len(state.buffer)
        joined = np.concatenate([state.buffer[: state.pending], to_host(samples[:overlap] if large else samples)])
        if len(joined) > overlap:
            self._finder.scan(joined, state.samples_seen - state.pending, pool, ArrayLocation())
        if large:
            self._finder.scan(samples, state.samples_seen, pool, location)
        latest = samples if large else joined
        return self._holding(
            to_host(latest[len(latest) - overlap :]), pool, state.samples_seen + len(samples), state.location
        )

    def _holding(self, pending: np.ndarray, pool: Pool | None, samples_seen: int, location: ArrayLocation) -> _State:
        buffer = np.empty((max(len(pending), BUFFERED_STEPS + self._finder.length - 1), pending.shape[1]), FLOAT64)
        buffer[: len(pending)] = pending
        return _State(pool, buffer, len(pending), samples_seen, location)

    def __getstate__(self) -> dict[str, Any]:
        finder, (pool, buffer, pending, samples_seen, location) = self._finder, self._state
        query = finder.query.in_callers_layout(finder.query.series(0)).astype(finder.query.dtype)
        rules = {name: getattr(finder, name) for name in ("k", "normalize", "exclusion", "max_distance")}
        return numbered(
            {
                "arguments": {"query": query, **rules, **self._options},
                "candidates": None if pool is None else pool.candidates(),
                "pending": buffer[:pending].copy(),
                "samples_seen": samples_seen,
                "torch_device": location.torch_device if location.gpu is None else None,  # The reader may have no GPU.
            }
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = unnumbered(state) if is_numbered(state) else migration.stream_state(state)
        StreamSearch.__init__(self, **state["arguments"])
        pool = None
        if state["candidates"] is not None:
            starts, distances = state["candidates"]
            pool = self._finder.new_pool(distances.dtype)
            pool.add(starts, distances)
        self._state = self._holding(state["pending"], pool, state["samples_seen"], ArrayLocation(state["torch_device"]))
