"""The pruned search of one piece of a recording (after Rakthanmanon et al. 2012).

Distances are always taken in float64. Where it pays, the bounds run in float32, with a rough distance as the last.

Moments. A stretch's z-score is (sample - origin) * scale + shift. The origin is a sample inside the
stretch, and sums run outwards from it, so nothing outside a stretch can spoil it and nothing is ever
subtracted back out. The scale is NaN where squares would leave float64's range; such a stretch gets
no bound. Moments serve only the bounds: a distance comes from its stretch alone, so equal stretches
tie exactly, wherever pieces are cut.

Bounds come in two passes, each a list of terms with the channel and step that they apply to.
1. The first and last samples (LB_Kim), then LB_Keogh on the query's envelope, likeliest terms first.
   A term is an interval of that envelope.
2. LB_Keogh on the recording's envelope, less its overlap with the first pass. A term is the query's
   sample and its core. gpudtw/_pruning/intervals.py explains both.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from gpudtw._backends.protocol import Backend, ProgressCallback, Query
from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, cast, to_host
from gpudtw._core.batch import Batch
from gpudtw._core.selection import kept
from gpudtw._inputs.recordings import require_no_infinity
from gpudtw._pruning import margins
from gpudtw._pruning.intervals import Intervals
from gpudtw.measures.band import band_cells, band_width
from gpudtw.subsequence.candidates import Pool
from gpudtw.subsequence.pieces import Piece, rounded_scores, rounded_values

ENVELOPE_CELLS = 250  # the recording's envelope takes about as long as this many cells a sample
ROUNDING_CELLS = 400  # Rounding a piece to float32 pays if it halves the time of this many cells a sample.
SLOW_FLOAT64 = 4  # times the time of float32
BOUNDING_SHARE = 1 / 16  # Setting up the bounds takes about as long as this share of the smallest tile.
# Squares underflow in a distance below FAINT_DISTANCE. Only a query that peaks below FAINT_QUERY can come that close
# to a stretch without equalling it, and such a stretch is measured again with all values multiplied by LIFT.
FAINT_DISTANCE, FAINT_QUERY, LIFT = 1e-130, 1e-110, 2.0**600


class Path:
    """The query for some channels, on the device."""

    def __init__(self, backend: Backend, batch: Batch, channels: slice, normalize: bool) -> None:
        self.channels, self._intervals = (
            channels,
            Intervals(backend, batch, len(batch.values), int(batch.radii[0]), [0, len(batch.values) - 1]),
        )
        self.query = Query(batch, self._intervals.envelope[0], normalize)

    @cached_property
    def passes(self) -> tuple[tuple[Array, Array], ...]:
        """The terms of each, and their places."""
        intervals, backend = self._intervals, self._intervals.backend
        points, envelope, core = (to_host(getattr(intervals, name))[0] for name in ("points", "envelope", "core"))
        centre, spread = points.mean(axis=2, keepdims=True), np.abs(points[0] - points[0].mean(axis=1)[:, None]).mean()

        def ordered(planes: np.ndarray, promise: np.ndarray, steps: slice) -> tuple[Array, Array]:
            places: Array = np.indices(promise.shape)[:, :, steps].reshape(2, -1).T
            # Runs of one channel spare the kernels from loading its moments at every term.
            rank = np.argsort(np.argsort(-promise[:, steps], axis=1, kind="stable"), axis=1).ravel()
            places = places[np.lexsort((rank, places[:, 0], rank // 12))]
            terms = np.ascontiguousarray(planes[:, places[:, 0], places[:, 1]].T)
            return backend.receive(terms), backend.receive(places.astype(np.int32, order="C"))

        with np.errstate(over="ignore", invalid="ignore"):
            promise = (np.maximum(spread + centre - envelope, 0) ** 2).sum(axis=0)
            promise[:, [0, -1]] = np.inf
            first = ordered(envelope, promise, slice(None))
            second = ordered(np.concatenate((points, core)), np.abs(points[0] - centre[0]), slice(1, -1))
        return first, second


class Scanner:
    def __init__(self, backend: Backend, query: Batch, peak: float, independent: bool, normalize: bool) -> None:
        self.backend, self.xp, self.normalize = backend, backend.xp, normalize
        self.length, self.radius, self.channels = int(query.lengths[0]), int(query.radii[0]), query.channels
        query.values = backend.receive(query.values)
        if normalize:
            backend.standardize(query, normalized := self.xp.empty(query.values.shape, np.float64))
            query.values = normalized
        self.query, self.independent = query, independent
        self.paths, self.lifted_paths = self._paths(query), []
        if peak < FAINT_QUERY and not normalize:
            self.lifted_paths = self._paths(replace(query, values=query.values * LIFT))
        self.cells = band_cells(self.length, self.length, band_width(self.length, self.length, self.radius))
        limits = backend.tile_limits(np.dtype(np.float64), self.channels)
        self.max_listed = max(32, min(int(limits.max_cells // self.cells), 8 * limits.max_steps // self.length))
        self.unbounded_cells = limits.min_cells * BOUNDING_SHARE if self.xp is np else 0
        self.first_round = max(32, min(self.max_listed, int(limits.min_cells / 20 // self.cells)))
        self.rate = backend.cell_rate(FLOAT64, self.channels)
        self.has_slow_float64 = backend.cell_rate(FLOAT32, self.channels) > SLOW_FLOAT64 * self.rate
        self.scanned = self.measured = 0  # stretches so far

    @cached_property
    def rough_paths(self) -> list[Path]:
        values = self.query.values if self.normalize else self.query.values - self.query.values[:1]
        return self._paths(replace(self.query, values=values.astype(FLOAT32)))

    def scan(self, samples: Array, offset: int, pool: Pool, on_progress: ProgressCallback) -> None:
        """Give the pool every stretch of (time, channels) samples that may be a match."""
        xp = self.xp
        planes = xp.ascontiguousarray(cast(self.backend.receive(samples).T, FLOAT64))
        planes = planes if xp is not np or planes.flags.writeable else planes.copy()  # one compiled kernel
        whole = self._without_gaps(planes, offset)
        if whole is not None and not bool(whole.any()):
            return
        if whole is None and (count := planes.shape[1] - self.length + 1) * self.cells <= self.unbounded_cells:
            self._measure(planes, xp.arange(count), offset, pool, on_progress)
            return
        piece = self._piece(planes)
        starts, bounds = self._bounded(piece, whole, pool)
        order, size = xp.argsort(bounds), self.first_round
        self.scanned += piece.moments.shape[2]
        while len(order):
            part, order = order[:size], order[size:]
            limit = self._limit(piece, pool)
            (survivors,) = kept(xp, bounds[part] <= limit * limit, starts[part])
            self.measured += len(survivors)
            if len(survivors) and len(close := self._screened(piece, xp.sort(survivors), limit, on_progress)):
                self._measure(planes, close, offset, pool, on_progress)
            if len(survivors) < len(part):
                break
            size = min(4 * size, self.max_listed)

    def _piece(self, planes: Array) -> Piece:
        """In float32 if float64 is slow here, or if the pieces so far have left much to measure."""
        if self.normalize:
            piece = Piece(planes, self.backend.moments(planes, self.length))
        else:
            piece = Piece(planes, self.xp.zeros((self.channels, 3, planes.shape[1] - self.length + 1)))
            piece.moments[:, 1] = 1
        worthwhile = max(margins.MIN_SECONDS * self.rate, ROUNDING_CELLS * self.scanned)
        if not self.has_slow_float64 and self.measured * self.cells < worthwhile:
            return piece
        if self.normalize:
            return rounded_scores(self.xp, piece, self.length, self.independent) or piece
        return rounded_values(self.xp, piece, self.query.values, self.independent) or piece

    def _paths(self, query: Batch) -> list[Path]:
        return [
            Path(self.backend, batch, slice(number, number + batch.channels), self.normalize)
            for number, batch in enumerate(query.by_path(self.independent))
        ]

    def _without_gaps(self, planes: Array, offset: int) -> Array | None:
        """Which stretches touch no NaN; None if all."""
        xp = self.xp
        if np.isfinite(float(planes.sum())):
            return None
        require_no_infinity(planes.T, offset)
        gaps = xp.zeros(planes.shape[1] + 1, np.int64)
        gaps[1:] = xp.isnan(planes).any(axis=0).cumsum()
        return gaps[self.length :] == gaps[: -self.length]

    def _bounded(self, piece: Piece, whole: Array | None, pool: Pool) -> tuple[Array, Array]:
        """The starts whose bound is within the cutoff, and those bounds, squared."""
        xp, backend, (planes, moments, margin) = self.xp, self.backend, piece
        paths, count, zero = self.rough_paths if margin else self.paths, moments.shape[2], planes.dtype.type(0)
        parts = [
            xp.zeros(count, planes.dtype) if whole is None else xp.where(whole, zero, zero + np.inf) for _ in paths
        ]
        limit = self._limit(piece, pool)
        cutoff = min(limit * limit, float(np.finfo(planes.dtype).max))

        def run(source: Array, second: bool) -> tuple[Array, Array]:
            for path, part in zip(paths, parts, strict=True):
                terms = path.passes[second]
                backend.stretch_bounds(source[path.channels], moments[path.channels], *terms, cutoff, part)
            bounds: Array = parts[0] if len(parts) == 1 else sum(xp.sqrt(xp.maximum(part, 0)) for part in parts) ** 2
            survivors = ~(bounds > limit * limit)
            starts = xp.flatnonzero(survivors if whole is None else survivors & whole)
            return starts, xp.where(xp.isnan(bounds[starts]), zero, bounds[starts])

        starts, bounds = run(planes, False)
        if self.radius and limit < np.inf and len(starts) * self.cells > 3 * count * ENVELOPE_CELLS:
            ends = xp.stack((planes, -planes), axis=1)
            ends = ends if whole is None else xp.where(xp.isnan(ends), zero - np.inf, ends)
            starts, bounds = run(backend.sliding_max(ends, self.radius), True)
        return starts, bounds

    def _screened(self, piece: Piece, starts: Array, limit: float, on_progress: ProgressCallback) -> Array:
        """The starts that a distance in float32 does not rule out."""
        if piece.margin is None or limit == np.inf:
            return starts
        rough = self._distances(self.rough_paths, piece.planes, starts, limit, on_progress, piece.moments)
        return kept(self.xp, (rough <= limit) | self.xp.isnan(piece.moments[:, 1, starts]).any(axis=0), starts)[0]

    def _distances(
        self,
        paths: list[Path],
        planes: Array,
        starts: Array,
        limit: float,
        on_progress: ProgressCallback,
        moments: Array = None,
    ) -> Array:
        def costs(path: Path) -> Array:
            own = planes[path.channels], None if moments is None else moments[path.channels]
            return self.backend.stretch_costs(*own, starts, path.query, limit * limit, on_progress)

        return sum(self.xp.sqrt(costs(path)) for path in paths)

    def _measure(self, planes: Array, starts: Array, offset: int, pool: Pool, on_progress: ProgressCallback) -> None:
        xp, limit = self.xp, self._loosened(pool.cutoff)
        distances = self._distances(self.paths, planes, starts, limit, on_progress)
        if self.lifted_paths and len(faint := xp.flatnonzero(distances < FAINT_DISTANCE)):
            lifted = self._distances(self.lifted_paths, planes * LIFT, starts[faint], np.inf, on_progress)
            distances[faint] = lifted / LIFT
        starts, distances = map(to_host, kept(xp, distances <= limit, starts, distances))
        pool.add(starts + offset, distances)

    def _limit(self, piece: Piece, pool: Pool) -> float:
        """The cutoff for the piece's own precision. A bound has a term for each channel of each step."""
        limit = self._loosened(pool.cutoff)
        if piece.margin is None:
            return limit
        return (limit + piece.margin.amount) * (1 + 4 * self.channels * piece.margin.share)

    def _loosened(self, cutoff: float) -> float:
        """Wider by what rounding can do: to the result, to sums in another order, and to the moments."""
        terms, epsilon = (self.length + 8) * self.channels, float(np.finfo(np.float64).eps)
        return (
            cutoff * (1 + 2e-7 + 4 * terms * epsilon) + 4 * self.normalize * terms * self.length**2 * epsilon + 1e-150
        )
