"""Subsequence search over a recording that arrives in chunks."""

from copy import copy
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from gpudtw import migration
from gpudtw.arrays import FLOAT64, Array, Home, to_host
from gpudtw.finder import Finder, Matches
from gpudtw.matches import Pool
from gpudtw.options import Options, SearchOptions
from gpudtw.public import is_numbered, numbered, unnumbered
from gpudtw.scanning import require_no_infinity
from gpudtw.signatures import public_class, with_options

BUFFERED_STEPS = 1 << 14  # A shorter scan would not repay its overhead.
CHECKED_STEPS = 1 << 22


class _State(NamedTuple):
    """All that an update changes. It is replaced in one step, so a call that fails leaves the stream as it was."""

    pool: Pool | None  # None until the first samples settle the dtype of the distances
    buffer: np.ndarray
    pending: int  # The buffer starts with this many samples: the latest ones, whose stretches are yet to be scanned.
    samples_seen: int
    home: Home


@public_class
class StreamSearch:
    """`search` over a recording that arrives in chunks of any size. It takes the same options.

    Starts count from the first sample of the first chunk. Memory does not grow with the stream, except
    to hold the candidates within `max_distance` when `k` is None.
    """

    @with_options
    def __init__(
        self,
        query: Any,
        *,
        k: int | None = 1,
        normalize: bool = True,
        exclusion: int | None = None,
        max_distance: float | None = None,
        **options: Unpack[SearchOptions],
    ) -> None:
        self._finder = Finder(query, k, normalize, exclusion, max_distance, Options.parse(options))
        self._options = options
        self._state = self._holding(np.empty((0, self._finder.query.channels)), None, 0, Home.of(query))

    @property
    def samples_seen(self) -> int:
        """How many samples all the chunks so far have held."""
        return self._state.samples_seen

    def update(self, chunk: Any) -> Self:
        """Append (time,) or (time, channels) samples. A call that fails changes nothing."""
        state, home = self._state, Home.of_untracked(chunk)
        with home.entered():
            samples = self._finder.checked(chunk)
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
                state = self._scanned(state, samples, home)
        self._state = state if home == Home() else state._replace(home=home)
        return self

    @property
    def matches(self) -> Matches:
        """What `search` gives on all the chunks so far; empty while they are shorter than the query."""
        state, finder = self._state, self._finder
        if state.pending >= finder.length:
            state = self._scanned(state, state.buffer[:0], Home())
            assert state.pool is not None
            state.pool.drop_displaced(state.samples_seen - state.pending)
            self._state = state
        home = state.home.now()
        with home.entered():
            return finder.matches(state.pool or finder.new_pool(finder.query.dtype), home)

    def _scanned(self, state: _State, samples: Array, home: Home) -> _State:
        """The state after the pending samples and then these. A large chunk is scanned where it lies."""
        assert state.pool is not None
        pool, overlap = copy(state.pool), self._finder.length - 1
        large = len(samples) > len(state.buffer)
        joined = np.concatenate([state.buffer[: state.pending], to_host(samples[:overlap] if large else samples)])
        if len(joined) > overlap:
            self._finder.scan(joined, state.samples_seen - state.pending, pool, Home())
        if large:
            self._finder.scan(samples, state.samples_seen, pool, home)
        latest = samples if large else joined
        return self._holding(
            to_host(latest[len(latest) - overlap :]), pool, state.samples_seen + len(samples), state.home
        )

    def _holding(self, pending: np.ndarray, pool: Pool | None, samples_seen: int, home: Home) -> _State:
        buffer = np.empty((max(len(pending), BUFFERED_STEPS + self._finder.length - 1), pending.shape[1]), FLOAT64)
        buffer[: len(pending)] = pending
        return _State(pool, buffer, len(pending), samples_seen, home)

    def __getstate__(self) -> dict[str, Any]:
        finder, (pool, buffer, pending, samples_seen, home) = self._finder, self._state
        query = finder.query.in_callers_layout(finder.query.series(0)).astype(finder.query.dtype)
        rules = {name: getattr(finder, name) for name in ("k", "normalize", "exclusion", "max_distance")}
        return numbered(
            {
                "arguments": {"query": query, **rules, **self._options},
                "candidates": None if pool is None else pool.candidates(),
                "pending": buffer[:pending].copy(),
                "samples_seen": samples_seen,
                "torch_device": home.torch_device if home.gpu is None else None,  # The reader may have no GPU.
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
        self._state = self._holding(state["pending"], pool, state["samples_seen"], Home(state["torch_device"]))
