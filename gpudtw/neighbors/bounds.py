"""Envelopes, and lower bounds on DTW distances."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, product
from typing import Literal, Unpack

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import Backend, Form, ProgressCallback
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.hints import ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import tiles, workers
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.tiles import Side, Tile
from gpudtw._inputs import results
from gpudtw._inputs.options import DistanceOptions, LayoutOption, Options, parse_layout
from gpudtw._inputs.reading import is_one_series, read_collection, read_series
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import read_both
from gpudtw._pruning.edit_bounds import edit_bounds
from gpudtw._pruning.intervals import Intervals
from gpudtw.measures.window import Window, WindowOption

METHODS = "kim", "yi", "keogh", "improved"
CLASS_RATIO = 1.05  # lengths this close share envelopes


@public_function
def envelope(
    X: SeriesCollection, *, window: WindowOption, layout: LayoutOption = None
) -> tuple[ResultArray, ResultArray]:
    """The least and the greatest value within the window of each step, channel by channel.

    Parameters
    ----------
    X : array-like
        A collection, or one series of shape (time,).

    Returns
    -------
    lower, upper : array or list of arrays
        Each has the shape and kind of X.

    Examples
    --------
    >>> gpudtw.envelope([0, 3, 0, 0, -1], window=1)
    (array([ 0.,  0.,  0., -1., -1.]), array([3., 3., 3., 0., 0.]))
    """
    radii, location = Window.parse(window), ArrayLocation.of_untracked(X)
    with location.entered():
        single = is_one_series(X)
        x = (read_series if single else read_collection)(X, "X", parse_layout(layout))
        lower, upper = results.LikeInput(x, single, location), results.LikeInput(x, single, location)
        backend, side = _backends.holding(lower.values), tiles.by_length(x, radii)
        max_steps = backend.search_limits(x.dtype, x.channels).max_steps // 8
        for group in _runs(side.lengths):
            length = int(side.lengths[group.start])
            for first in range(group.start, group.stop, count := max(1, max_steps // length)):
                span = slice(first, min(group.stop, first + count))
                planes = Intervals(backend, side.batch(span, backend), length, radii.radius(length)).envelope
                upper.put(side.indices(span), planes[:, 0].transpose(0, 2, 1))
                lower.put(side.indices(span), -planes[:, 1].transpose(0, 2, 1))
        return lower.delivered(), upper.delivered()


@public_function
def lower_bound(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    method: Literal["kim", "yi", "keogh", "improved"] = "keogh",
    **options: Unpack[DistanceOptions],
) -> ResultArray:
    """A matrix that is nowhere above `pairwise(X, Y)` under the same options, but for rounding.

    It counts one penalty for each step of difference in length. It cannot take a cost function.

    Parameters
    ----------
    method : {"kim", "yi", "keogh", "improved"}
        "kim" compares the first, last, least and greatest values, and "yi" compares X with the range of Y; both
        hold for every window. "keogh" compares X with the envelope of Y, and "improved" adds Lemire's second pass.
        Other measures than DTW have only "keogh", in which a point pays the lesser of its gap and its cheapest edit.

    Returns
    -------
    array of shape (len(X), len(Y))
        The bounds, in the units of distances. It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> gpudtw.lower_bound([[0, 4, 0, 0]], [[0, 0, 1, 0]], window=1)
    array([[3.]])
    """
    settings = Options.parse(options)
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")
    if not settings.cost.traits.has_bounds:
        raise ValueError("No bound is known for this measure or window, or for a cost that is a function.")
    if method != "keogh" and not settings.cost.traits.has_dtw_bounds:
        raise ValueError(f'method="{method}" holds only for DTW, and not under the Euclidean cost. Use "keogh".')
    location = ArrayLocation.of_untracked(X, Y)
    with location.entered():
        x, y = read_both(X, Y, settings)
        result = results.allocate(location, (len(x), len(y)), x.dtype)
        rows, columns = tiles.sides(x, y, Pairing.RECTANGLE, settings.window)
        job = _backends.Job.of(x, y, len(x) * len(y), settings.window)
        backend = _backends.choose(
            settings, location, job._replace(cells=float(x.lengths.sum()) * len(y))
        )  # A step is a cell.
        plan, holder = Plan((rows, columns), Pairing.RECTANGLE, settings, location, backend), _backends.holding(result)

        def work(task: tuple[Tile, int, int], on_progress: ProgressCallback) -> None:
            tile, steps, reach = task
            with np.errstate(over="ignore"):
                block = _bounds(backend, plan.tile_distances(tile).paths, steps, reach, method)
                indices = rows.indices(tile.rows), columns.indices(tile.columns)
                holder.place(holder.receive(plan.finished(block)), *indices, result, Form.PLAIN, len(y))
            on_progress(block.size)

        def divide(task: tuple[Tile, int, int]) -> list[tuple[Tile, int, int]]:
            return [(part, *task[1:]) for part in tiles.divided(rows, columns, task[0])]

        with plan.progress() as bar:
            small = tiles.is_small(plan.shape, plan.whole, backend.tile_limits(x.work_dtype, x.channels))
            threads = 1 if small else backend.threads(settings.threads())
            workers.run_tiles(backend, location, work, _tasks(plan), threads, bar.advance, divide)
        return location.deliver(result)


def _tasks(plan: Plan) -> Iterator[tuple[Tile, int, int]]:
    """Tiles with their steps and reach. These follow from classes of lengths, so tiling changes no bound."""
    limits = plan.backend.search_limits(plan.x.dtype, plan.x.channels)
    for rows, columns in product(*map(_classes, plan.sides)):
        whole = Tile(Pairing.RECTANGLE, rows, columns)
        shape = tiles.shape_of(*plan.sides, whole)
        steps, reach = max(shape.rows, shape.columns), shape.reach
        within = limits._replace(max_steps=limits.max_steps * min(shape.rows, shape.columns) // steps)
        for tile in tiles.split(*plan.sides, whole, within):
            yield tile, steps, reach


def _classes(side: Side) -> list[slice]:
    return _runs((np.log(side.lengths) / np.log(CLASS_RATIO)).astype(int))


def _runs(ordered: np.ndarray) -> list[slice]:
    cuts = [0, *(np.flatnonzero(np.diff(ordered)) + 1).tolist(), len(ordered)]
    return [slice(begin, end) for begin, end in pairwise(cuts)]


def _bounds(backend: Backend, paths: Iterable[tuple[Batch, Batch]], steps: int, reach: int, method: str) -> Array:
    return reduce(operator.add, (_bound(backend, *path, steps, reach, method) for path in paths))


def _bound(backend: Backend, x: Batch, y: Batch, steps: int, reach: int, method: str) -> Array:
    costs = _point_costs(backend, x, y, steps, reach, method)
    if backend.cost.penalty:
        detours = abs(backend.receive(x.lengths)[:, None] - backend.receive(y.lengths))
        costs += detours.astype(costs.dtype) * backend.cost.parameter_in(costs.dtype)
    return backend.cost.as_distances(costs)


def _point_costs(backend: Backend, x: Batch, y: Batch, steps: int, reach: int, method: str) -> Array:
    if method == "kim":
        return _kim(backend, x, y, steps)
    left, right = (Intervals(backend, batch, steps, steps if method == "yi" else reach) for batch in (x, y))
    if not backend.cost.traits.has_dtw_bounds:
        return edit_bounds(backend, left, right)
    keogh = backend.gaps(left.points, right.envelope)
    if method != "improved":
        return keogh
    # Lemire's second pass compares y with the envelope of x projected on y's envelope. That envelope
    # is x's own, widened to y's core, so each gap is capped by how far y lies outside its core.
    xp, samples = backend.xp, right.points
    with np.errstate(invalid="ignore"):
        caps = xp.where(samples < np.inf, samples + right.core[:, ::-1], samples)
    return keogh + backend.gaps(xp.concatenate((samples, caps), axis=1), left.envelope).T


def _kim(backend: Backend, x: Batch, y: Batch, steps: int) -> Array:
    xp = backend.xp

    def features(batch: Batch) -> Iterator[Array]:
        extremes = Intervals(backend, batch, steps, 0).extended.max(axis=3)
        for samples in (
            batch.values[backend.receive(batch.starts)],
            batch.values[backend.receive(batch.starts + batch.lengths - 1)],
            extremes[:, 0],
            extremes[:, 1],
        ):
            yield xp.stack((samples, -samples), axis=1)

    first, last, greatest, least = map(backend.gaps, features(x), features(y))
    one_cell = backend.receive(x.lengths == 1)[:, None] & backend.receive(y.lengths == 1)
    return xp.maximum(xp.where(one_cell, first, first + last), xp.maximum(greatest, least))
