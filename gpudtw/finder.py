"""A checked query with its rules for matches, and the running of its scans over pieces of a recording."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gpudtw import backends, workers
from gpudtw.arrays import FLOAT32, FLOAT64, Array, Home, to_host
from gpudtw.backends.protocol import Tick
from gpudtw.cluster import recordings
from gpudtw.cluster.running import Venue
from gpudtw.cluster.tasks import Setting
from gpudtw.matches import Pool
from gpudtw.messages import about, joined
from gpudtw.options import Options
from gpudtw.parameters import is_integer, parse_count, parse_distance, parse_flag
from gpudtw.progress import Progress
from gpudtw.public import result_class
from gpudtw.reading import LAYOUT_ADVICE, read_series, real_array, refuse_masked
from gpudtw.scanning import Scanner
from gpudtw.units import ACCURACY, overflow_message

MAX_QUERY_STEPS = 1 << 24


@result_class
class Matches(NamedTuple):
    """Best first, and the earliest first on a tie."""

    distances: Any
    starts: Any


class Finder:
    """It never changes. The candidates that it finds go into a `Pool`."""

    def __init__(self, query: Any, k: Any, normalize: Any, exclusion: Any, max_distance: Any, options: Options) -> None:
        self.options, self.normalize = options, parse_flag("normalize", normalize)
        with Home.of_untracked(query).entered():
            x = read_series(query, "query", options.layout)
            self.query = replace(x, source=np.array(to_host(x.source), FLOAT64), work_dtype=FLOAT64)
        self.length = int(x.lengths[0])
        if self.length < x.source.shape[1]:
            raise ValueError(f"query has NaN at position {self.length}.")
        if self.length > MAX_QUERY_STEPS:
            raise ValueError(f"query may have up to {MAX_QUERY_STEPS:,} steps, but has {self.length:,}.")
        if not self.normalize and x.peak > 1e300:
            raise ValueError(overflow_message(FLOAT64, x.peak))
        if k is None and max_distance is None:
            raise ValueError("k=None returns every match within max_distance, so give max_distance too.")
        if exclusion is not None and not (is_integer(exclusion) and exclusion >= 0):
            raise ValueError(about("exclusion", f"must be a number of samples, 0 or more; got {exclusion!r}."))
        self.k = None if k is None else min(parse_count("k", k), 1 << 60)
        self.exclusion = self.length // 2 if exclusion is None else min(int(exclusion), 1 << 60)
        self.max_distance = np.inf if max_distance is None else parse_distance("max_distance", max_distance)

    def checked(self, series: Any) -> Array:
        """As (time, channels), without reading it."""
        samples = real_array(series, "series")
        refuse_masked(series, "series")
        shape = samples.shape
        if samples.size == 0 and len(shape) == 1:
            return np.empty((0, self.query.channels))
        samples = samples.reshape(-1, 1) if samples.ndim < 2 else samples.T if self.query.channels_first else samples
        if samples.ndim > 2 or samples.shape[1] != self.query.channels:
            raise ValueError(
                joined(
                    f"query and series must have the same channels, but have shapes "
                    f"{self.query.given_shape} and {shape}. ",
                    LAYOUT_ADVICE,
                )
            )
        return samples

    def new_pool(self, samples_dtype: np.dtype) -> Pool:
        """For matches among samples of this dtype, which helps to settle the dtype of their distances."""
        natural = self.query.dtype if samples_dtype.char == "f" else FLOAT64
        dtype = natural if self.options.dtype is None else self.options.dtype
        cutoff = self.max_distance
        if dtype == FLOAT32:
            # The limit may come from `distance` in float32, which rounds its sums and any z-scores.
            terms, epsilon = self.length * self.query.channels, 2.0**-24
            cutoff += cutoff * min(ACCURACY, (self.length + self.query.channels + 8) * epsilon / 2)
            cutoff += 2 * self.normalize * terms**0.5 * epsilon
        return Pool(self.k, self.exclusion, self.max_distance, cutoff, dtype)

    def scan(self, samples: Array, offset: int, pool: Pool, home: Home) -> None:
        """Give the pool the stretches that may be matches. `offset` is the position of the first sample."""
        count, channels = len(samples) - self.length + 1, self.query.channels
        with (
            backends.choose(self.options, home, self._job(count)).session() as backend,
            Progress(count, self.options.progress, "Search") as progress,
        ):
            query = self.query.take(slice(0, 1), self.options.window)
            scanner = Scanner(backend, query, self.query.peak, self.options.independent, self.normalize)

            def work(span: slice, tick: Tick) -> None:
                piece = samples[span.start : span.stop + self.length - 1]
                with home.entered(), np.errstate(over="ignore", invalid="ignore"):
                    piece = piece.astype(FLOAT64) if piece.dtype.itemsize > 8 else piece
                    scanner.scan(piece, offset + span.start, pool, tick)
                tick(span.stop - span.start)

            def run(spans: Iterable[slice], threads: int) -> None:
                workers.run_within_memory(work, spans, threads, progress.advance, workers.halves)

            most = max(backend.search_limits(FLOAT64, channels).most_pairs // 8 // channels, 4 * self.length)
            first, size = 0, most // 64 + 1 if pool.cutoff == np.inf else most
            while size < most and first < count:  # Small pieces earn a cutoff early.
                run([slice(first, min(count, first + size))], 1)
                first, size = first + size, 4 * size
            spans = (slice(begin, min(count, begin + most)) for begin in range(first, count, most))
            run(spans, backend.threads(self.options.threads()) if count - first > most else 1)

    def scan_on_cluster(self, samples: Array, pool: Pool, venue: Venue) -> None:
        setting = Setting(self.options, self._job(len(samples) - self.length + 1))
        recordings.scan(samples, self.length, pool, self._scan_piece, setting, venue)

    def matches(self, pool: Pool, home: Home) -> Matches:
        distances, starts = pool.matches()
        if len(distances) and distances[-1] == np.inf:
            raise ValueError(f"The distance of the match at {starts[-1]} overflows {pool.dtype}. Rescale the series.")
        return Matches(home.deliver(distances), home.deliver(starts))

    def _scan_piece(self, pool: Pool, offset: int, options: Options, samples: np.ndarray) -> tuple[Array, Array]:
        """On a worker, with the options that it has settled."""
        own = copy(self)
        own.options = options
        own.scan(samples, offset, pool, Home())
        return pool.candidates()

    def _job(self, count: int) -> backends.Job:
        cells = 100 + self.length * (1 + self.options.window.radius(self.length) / 50)  # a guess, after pruning
        return backends.Job(count * cells, count, FLOAT64, self.query.channels, count, self.length)
