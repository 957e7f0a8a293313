"""Matches of any length in a long recording."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from gpudtw import _backends
from gpudtw._core.arrays import FLOAT64, Array, cast, namespace
from gpudtw._core.hints import ResultArray, Series
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import result_class
from gpudtw._engine import workers
from gpudtw._engine.progress import Progress
from gpudtw._inputs.options import LocateOptions, Options
from gpudtw._inputs.parameters import parse_match_limits
from gpudtw._inputs.reading import refuse_single_steps
from gpudtw._inputs.recordings import read_query, read_recording, require_no_infinity
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.transforms import DROPPED_STEPS, transformed_points
from gpudtw._inputs.units import harmonize, overflow_message

HUGE = 1e140  # A path through such a value could overflow, and would then pass for no path at all.
MIN_CANDIDATES, MAX_FIRST_CANDIDATES = 1 << 14, 1 << 20  # that one pass over the recording keeps


@result_class
class Spans(NamedTuple):
    """Stretches of a recording that match a query, best first and the earliest first on a tie.

    Attributes
    ----------
    distances : array
        The distance of each from the query.
    starts : array
        The position of its first sample.
    ends : array
        The position after its last.

    Examples
    --------
    >>> gpudtw.locate([1, 2, 3], [9, 1, 2, 2, 3, 9])
    Spans(distances=array([0.]), starts=array([1]), ends=array([5]))
    """

    distances: ResultArray
    starts: ResultArray
    ends: ResultArray


@public_function
def locate(
    query: Series,
    series: Series,
    *,
    k: int | None = 1,
    max_distance: float | None = None,
    **options: Unpack[LocateOptions],
) -> Spans:
    """The best matches of a query in a recording, each as long as suits it, as for an excerpt at another tempo.

    Each position has one candidate, the cheapest path that ends there. They are taken best first, and one that
    overlaps a match is skipped. Nothing is normalised.

    Parameters
    ----------
    series : array-like
        The recording: (time,) or (time, channels). It may be a memmap of any size. No path lands on a NaN.
    k : int or None
        The most matches to return. None returns all within `max_distance`.
    measure : DTW
        It may have any `step`. Both ends are always open.
    dtype : dtype or None
        The type of the distances, float32 or float64. They are always computed in float64.

    Returns
    -------
    Spans
        The distances, the starts and the ends, best first.

    Examples
    --------
    >>> found = gpudtw.locate([0, 5, 0], [1, 0, 5, 5, 5, 0, 9, 9, 0, 4, 0], k=2)
    >>> found.starts.tolist(), found.ends.tolist()
    ([1, 8], [6, 11])
    """
    (k, limit), settings = parse_match_limits(k, max_distance), Options.parse(options)
    location, cost = ArrayLocation.of_untracked(query, series), settings.cost.with_open_ends()
    with location.entered():
        given = read_query(query, settings.layout)
        if given.peak >= HUGE:
            raise ValueError(overflow_message(FLOAT64, given.peak))
        samples = read_recording(series, given)
        refuse_single_steps("query and series", given.shape, samples.shape, settings.layout)
        dtype = settings.dtype or (given.dtype if samples.dtype.char == "f" else FLOAT64)
        recording = _Recording(given, samples, settings.replace(cost=cost, dtype=FLOAT64), location)
        picks = _Picks(k or len(samples), limit, np.dtype(dtype))
        room = min(max(MIN_CANDIDATES, 4 * picks.k * given.longest), MAX_FIRST_CANDIDATES)
        while picks.take_from(recording.candidates(), room):
            room = max(room, 4 * len(picks.found))
        distances, starts, ends = np.array(picks.found).reshape(-1, 3).T
        if len(distances) and distances[-1] == np.inf:
            raise ValueError(overflow_message(picks.dtype, given.peak))
        return Spans(*map(location.deliver, (distances.astype(dtype), starts.astype(np.int64), ends.astype(np.int64))))


class _Recording:
    """A query and a recording, in the units of the kernels."""

    def __init__(self, query: Any, samples: Array, options: Options, location: ArrayLocation) -> None:
        self.samples, self.options, self.location = samples, options, location
        self.query = harmonize(wide := replace(query, dtype=FLOAT64), wide, options)[0]
        self.dropped = DROPPED_STEPS * options.cost.measure.derivative
        self.length = max(0, len(samples) - self.dropped)

    def candidates(self) -> Iterator[np.ndarray]:
        """Rows of a distance, a start and an end, for each position that a path can end in."""
        x, options = self.query, self.options
        pieces = max(1, self.length // (16 * x.longest))
        job = _backends.Job(
            float(x.longest) * self.length, pieces, FLOAT64, x.channels, self.length, x.longest, x.scale
        )
        with (
            _backends.choose(options, self.location, job).session() as backend,
            Progress(self.length, options.progress, "Search") as bar,
        ):
            query = x.take(slice(0, 1))
            query.values = backend.receive(query.values)
            threads = backend.threads(options.threads())
            run = partial(workers.run, threads=threads, advance=bar.advance)
            for first, last_row in _backends.last_row(backend, query, self._read, self.length, run, threads):
                bar.advance(len(last_row))
                (ends,) = np.nonzero(last_row[:, 0] < np.inf)
                distances = backend.cost.as_distances(last_row[ends, 0]) / x.scale
                yield np.column_stack((distances, last_row[ends, 1], first + ends + 1 + self.dropped))

    def _read(self, span: slice) -> Array:
        """A gap becomes a point that is infinitely far from any other."""
        samples = cast(self.samples[span.start : span.stop + self.dropped], FLOAT64)
        xp, has_gaps = namespace(samples), not -HUGE < float(samples.min()) <= float(samples.max()) < HUGE
        if has_gaps:
            require_no_infinity(samples, span.start)
            if bool((abs(samples) >= HUGE).any()):
                raise ValueError(overflow_message(FLOAT64, float(xp.nanmax(abs(samples)))))
        with np.errstate(over="ignore", invalid="ignore"):
            points = transformed_points(samples, self.options.cost)
            points = points if self.query.scale == 1 else points * self.query.scale
        return xp.where(xp.isnan(points), np.inf, points) if has_gaps else points


class _Picks:
    """Greedy selection from the best few candidates. Those that it takes are final, whatever the others are."""

    def __init__(self, k: int, limit: float, dtype: np.dtype) -> None:
        self.k, self.limit, self.dtype = k, limit, dtype
        self.found: list[list[float]] = []
        self._starts: list[float] = []  # in order of position, as are the ends
        self._ends: list[float] = []

    def take_from(self, candidates: Iterator[np.ndarray], room: int) -> bool:
        """Returns whether matches may remain among the candidates that it had no room for."""
        best, overflowed = np.empty((0, 3)), False
        starts, ends = np.array([*self._starts, np.inf]), np.array(self._ends)
        for some in candidates:
            with np.errstate(over="ignore"):
                some[:, 0] = some[:, 0].astype(self.dtype)
                is_near = some[:, 0] < best[-1, 0] if overflowed else some[:, 0] <= self.dtype.type(self.limit)
            some = some[is_near]
            best = np.concatenate([best, some[some[:, 2] <= starts[ends.searchsorted(some[:, 1], "right")]]])
            overflowed |= len(best) > room
            if len(best) > room:
                best = best[best[:, 0] <= np.partition(best[:, 0], room)[room]]
            best = best[np.argsort(best[:, 0], kind="stable")[:room]]
        for candidate in map(np.ndarray.tolist, best):
            place = bisect(self._ends, candidate[1])
            if place == len(self._starts) or candidate[2] <= self._starts[place]:
                self._starts.insert(place, candidate[1])
                self._ends.insert(place, candidate[2])
                self.found.append(candidate)
                if len(self.found) == self.k:
                    return False
        return overflowed
