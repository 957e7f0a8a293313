"""The best matches of a query in a long recording, or in a stream."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpudtw import backends, workers
from gpudtw.arrays import Array, Home, to_host
from gpudtw.backends.protocol import Tick
from gpudtw.cluster import recordings
from gpudtw.cluster.running import Venue
from gpudtw.cluster.tasks import Setting
from gpudtw.matches import Pool
from gpudtw.options import (
    FLOAT32,
    FLOAT64,
    Mode,
    Options,
    WindowOption,
    is_integer,
    parse_count,
    parse_distance,
    parse_flag,
)
from gpudtw.progress import Progress
from gpudtw.reading import read_series, real_array, refuse_masked
from gpudtw.scanning import Scanner, require_no_infinity
from gpudtw.units import overflow_message

BUFFERED_STEPS = 1 << 14  # of a stream, before a scan repays its overhead
LONGEST_QUERY = 1 << 24


class Matches(NamedTuple):
    """Best first, and the earliest first on a tie."""

    distances: Any
    starts: Any


def search(
    query: Any,
    series: Any,
    *,
    k: int | None = 1,
    window: WindowOption = None,
    normalize: bool = True,
    exclusion: int | None = None,
    max_distance: float | None = None,
    client: Any = None,
    mode: Mode = "dependent",
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Matches:
    """The best matches of `query` among all the stretches of `series` that are as long as it.

    Parameters
    ----------
    query, series
        (time,) or (time, channels). `series` may be a memmap of any size. Stretches that touch a NaN
        in it are skipped.
    k
        The most matches to return. None returns all within `max_distance`.
    normalize
        Z-normalise the query and each stretch, channel by channel.
    exclusion
        Matches are taken greedily by distance, and their starts differ by more than this. By default
        it is half the query, rounded down.
    max_distance
        Leave out matches that are further than this.

    The other options are those of `pairwise`, but `dtype` sets only the result's: the work is in float64.
    """
    finder = _Finder(
        query, k, normalize, exclusion, max_distance, Options.parse(window, mode, dtype, device, n_jobs, progress)
    )
    venue, home = Venue.parse(finder.options, client), Home.of(query, series)
    with home.entered():
        samples = finder.checked(series)
        if len(samples) < finder.length:
            raise ValueError(f"The query has {finder.length} steps, but series has only {len(samples)}.")
        if venue is None:
            finder.scan(samples, 0, home)
        else:
            finder.scan_at(venue, samples)
        return finder.matches(home)


class StreamSearch:
    """`search` over a recording that arrives in chunks of any size. It takes the same options.

    Starts count from the first sample of the first chunk. Memory does not grow with the stream, except
    to hold the candidates within `max_distance` when `k` is None.
    """

    def __init__(
        self,
        query: Any,
        *,
        k: int | None = 1,
        window: WindowOption = None,
        normalize: bool = True,
        exclusion: int | None = None,
        max_distance: float | None = None,
        mode: Mode = "dependent",
        dtype: Any = None,
        device: Any = "auto",
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        options = Options.parse(window, mode, dtype, device, n_jobs, progress)
        self._finder, self._home = _Finder(query, k, normalize, exclusion, max_distance, options), Home.of(query)
        self._pending: list[np.ndarray] = []  # the last samples, whose stretches have not been scanned
        self._pending_steps = 0
        self.samples_seen = 0

    def update(self, chunk: Any) -> "StreamSearch":
        """Append (time,) or (time, channels) samples. A chunk that is refused changes nothing."""
        home, overlap = Home.of(chunk), self._finder.length - 1
        with home.entered():
            samples = self._finder.checked(chunk)
            for first in range(0, len(samples), 1 << 22):
                require_no_infinity(samples[first : first + (1 << 22)], self.samples_seen + first)
            large = len(samples) > BUFFERED_STEPS + overlap
            self._keep(samples[:overlap] if large else samples)
            if large or self._pending_steps > BUFFERED_STEPS + overlap:
                self._flush()
            if large:  # scanned where it lies
                self._finder.scan(samples, self.samples_seen - overlap, home)
                self._pending, self._pending_steps = [], 0
                self.samples_seen += len(samples) - 2 * overlap
                self._keep(samples[len(samples) - overlap :])
        self._home = self._home if home == Home() else home
        return self

    @property
    def matches(self) -> Matches:
        """What `search` gives on all the chunks so far; empty while they are shorter than the query."""
        self._flush()
        home = self._home.now()
        with home.entered():
            return self._finder.matches(home)

    def _keep(self, samples: Array) -> None:
        self._pending.append(np.array(to_host(samples), FLOAT64))
        self._pending_steps += len(samples)
        self.samples_seen += len(samples)

    def _flush(self) -> None:
        overlap = self._finder.length - 1
        if self._pending_steps > overlap:
            samples = np.concatenate(self._pending)
            self._finder.scan(samples, self.samples_seen - len(samples), Home())
            self._pending, self._pending_steps = [samples[len(samples) - overlap :].copy()], overlap


class _Finder:
    """A checked query, and the candidates found for it so far."""

    def __init__(self, query: Any, k: Any, normalize: Any, exclusion: Any, max_distance: Any, options: Options) -> None:
        self.options, self.normalize = options, parse_flag("normalize", normalize)
        with Home.of(query).entered():
            x = read_series(query, "query")
            self.query = replace(x, source=np.array(to_host(x.source), FLOAT64), dtype=FLOAT64)
        self.length, self.single = int(x.lengths[0]), x.dtype == FLOAT32
        if self.length < x.source.shape[1]:
            raise ValueError(f"query has NaN at position {self.length}.")
        if self.length > LONGEST_QUERY:
            raise ValueError(f"query may have up to {LONGEST_QUERY:,} steps, but has {self.length:,}.")
        if not self.normalize and x.peak > 1e300:
            raise ValueError(overflow_message(FLOAT64, x.peak))
        if k is None and max_distance is None:
            raise ValueError("k=None returns every match within max_distance, so give max_distance too.")
        if exclusion is not None and not (is_integer(exclusion) and exclusion >= 0):
            raise ValueError(f"exclusion must be a number of samples, 0 or more; got {exclusion!r}.")
        self._selection = (
            None if k is None else min(parse_count("k", k), 1 << 60),
            self.length // 2 if exclusion is None else min(int(exclusion), 1 << 60),
            np.inf if max_distance is None else parse_distance("max_distance", max_distance),
        )
        self._pool: Pool | None = None

    def checked(self, series: Any) -> Array:
        """As (time, channels), without reading it. The first samples settle the result's dtype."""
        samples = real_array(series, "series")
        refuse_masked(series, "series")
        shape = samples.shape
        if samples.ndim < 2:
            samples = samples.reshape(-1, 1)
        if samples.size == 0 and len(shape) == 1:
            return np.empty((0, self.query.channels))
        if samples.ndim > 2 or samples.shape[1] != self.query.channels:
            raise ValueError(
                f"query and series must both be (time,) or (time, channels) with the same channels, "
                f"but have shapes {self.query.shape} and {shape}."
            )
        if self._pool is None:
            natural = FLOAT32 if self.single and samples.dtype.char == "f" else FLOAT64
            self._pool = Pool(*self._selection, natural if self.options.dtype is None else self.options.dtype)
        return samples

    def scan(self, samples: Array, offset: int, home: Home) -> None:
        pool, count, channels = self._pool, len(samples) - self.length + 1, self.query.channels
        assert pool is not None
        with (
            backends.choose(self.options, home, self._job(count)).session() as backend,
            Progress(count, self.options.progress, "Search") as progress,
        ):
            query = self.query.take(slice(0, 1), self.options.window)
            scanner = Scanner(backend, query, self.options.independent, self.normalize)

            def work(span: slice, tick: Tick) -> None:
                piece = samples[span.start : span.stop + self.length - 1]
                with home.entered(), np.errstate(over="ignore", invalid="ignore"):
                    scanner.scan(
                        piece.astype(FLOAT64) if piece.dtype.itemsize > 8 else piece, offset + span.start, pool, tick
                    )
                tick(span.stop - span.start)

            def run(spans: Iterable[slice], threads: int) -> None:
                workers.run_within_memory(work, spans, threads, progress.advance, workers.halves)

            most = max(backend.search_limits(FLOAT64, channels).most_pairs // 8 // channels, 4 * self.length)
            first, size = 0, most // 64 + 1 if pool.cutoff == np.inf else most
            while size < most and first < count:  # small pieces earn a cutoff early
                run([slice(first, min(count, first + size))], 1)
                first, size = first + size, 4 * size
            spans = (slice(begin, min(count, begin + most)) for begin in range(first, count, most))
            threads = backend.threads(self.options.threads()) if count - first > most else 1
            run(spans, threads)

    def scan_at(self, venue: Venue, samples: Array) -> None:
        assert self._pool is not None
        setting = Setting(self.options, self._job(len(samples) - self.length + 1))
        recordings.scan(samples, self.length, self._pool, deepcopy(self)._scan_piece, setting, venue)

    def _scan_piece(self, pool: Pool, offset: int, options: Options, samples: np.ndarray) -> tuple[Array, Array]:
        """On a worker's own copy of the finder."""
        self._pool, self.options = pool, options
        self.scan(samples, offset, Home())
        return pool.candidates()

    def _job(self, count: int) -> backends.Job:
        cells = 100 + self.length * (1 + self.options.window.radius(self.length) / 50)  # a guess, after pruning
        return backends.Job(count * cells, count, FLOAT64, self.query.channels, count, self.length)

    def matches(self, home: Home) -> Matches:
        pool = self._pool or Pool(*self._selection, self.options.dtype or self.query.dtype)
        distances, starts = pool.matches()
        if len(distances) and distances[-1] == np.inf:
            raise ValueError(f"The distance of the match at {starts[-1]} overflows {pool.dtype}. Rescale the series.")
        return Matches(home.deliver(distances), home.deliver(starts))
