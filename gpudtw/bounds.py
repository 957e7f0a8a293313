"""Envelopes, and lower bounds on DTW distances."""

import operator
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import pairwise, product
from typing import Any, Literal, Unpack

import numpy as np

from gpudtw import backends, results, tiles, workers
from gpudtw.arrays import Array, Home
from gpudtw.backends.protocol import Backend, Form, Tick
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.engine import Plan
from gpudtw.intervals import Intervals
from gpudtw.options import DistanceOptions, LayoutOption, Options, parse_layout
from gpudtw.reading import is_one_series, read_collection, read_series
from gpudtw.signatures import public_function
from gpudtw.tiles import Side, Tile
from gpudtw.units import read_both
from gpudtw.window import Window, WindowOption

METHODS = "kim", "yi", "keogh", "improved"
CLASS_RATIO = 1.05  # lengths this close share envelopes


@public_function
def envelope(X: Any, *, window: WindowOption, layout: LayoutOption = None) -> tuple[Any, Any]:
    """`(lower, upper)`: the least and greatest value within the window of each step, channel by channel.

    X is a collection, or one series of shape (time,). Both results have its form, as in `znormalize`.
    """
    radii, home = Window.parse(window), Home.of_untracked(X)
    with home.entered():
        single = is_one_series(X)
        x = (read_series if single else read_collection)(X, "X", parse_layout(layout))
        lower, upper = results.LikeInput(x, single, home), results.LikeInput(x, single, home)
        backend, side = backends.holding(lower.values), tiles.by_length(x, radii)
        most_steps = backend.search_limits(x.dtype, x.channels).most_steps // 8
        for group in _runs(side.lengths):
            length = int(side.lengths[group.start])
            for first in range(group.start, group.stop, count := max(1, most_steps // length)):
                span = slice(first, min(group.stop, first + count))
                planes = Intervals(backend, side.batch(span, backend), length, radii.radius(length)).envelope
                upper.put(side.indices(span), planes[:, 0].transpose(0, 2, 1))
                lower.put(side.indices(span), -planes[:, 1].transpose(0, 2, 1))
        return lower.delivered(), upper.delivered()


@public_function
def lower_bound(
    X: Any,
    Y: Any = None,
    *,
    method: Literal["kim", "yi", "keogh", "improved"] = "keogh",
    **options: Unpack[DistanceOptions],
) -> Any:
    """A matrix that is nowhere above `pairwise(X, Y)` with the same options, but for rounding.

    Envelopes are built on Y. "kim" compares first, last, least and greatest values, and "yi" compares
    X with Y's range; both hold for every window. "keogh" compares X with Y's envelope, and "improved"
    adds Lemire's second pass. Each counts the penalty for the difference in length.
    """
    settings = Options.parse(options)
    if method not in METHODS:
        raise ValueError(f"method must be one of {', '.join(METHODS)}; got {method!r}.")
    if not settings.cost.built_in:
        raise ValueError('The bounds hold only for cost="squared" and "absolute", not for a function.')
    home = Home.of_untracked(X, Y)
    with home.entered():
        x, y = read_both(X, Y, settings)
        result = results.allocate(home, (len(x), len(y)), x.dtype)
        rows, columns = tiles.sides(x, y, Layout.RECTANGLE, settings.window)
        values = len(x) * len(y) * float(x.lengths.mean())
        backend = backends.choose(settings, home, backends.Job.between(values, len(x) * len(y), x, y))
        plan, holder = Plan((rows, columns), Layout.RECTANGLE, settings, home, backend), backends.holding(result)

        def work(task: tuple[Tile, int, int], tick: Tick) -> None:
            tile, steps, reach = task
            with home.entered(), backend.tile(), np.errstate(over="ignore"):
                block = _bounds(backend, plan.measure(tile).paths, steps, reach, method)
                indices = rows.indices(tile.rows), columns.indices(tile.columns)
                holder.place(holder.receive(plan.finished(block)), *indices, result, Form.PLAIN, len(y))
            tick(block.size)

        def divide(task: tuple[Tile, int, int]) -> list[tuple[Tile, int, int]]:
            return [(part, *task[1:]) for part in tiles.divided(rows, columns, task[0])]

        with plan.progress() as bar:
            workers.run_within_memory(work, _tasks(plan), backend.threads(settings.threads()), bar.advance, divide)
        return home.deliver(result)


def _tasks(plan: Plan) -> Iterator[tuple[Tile, int, int]]:
    """Tiles with their steps and reach. These follow from classes of lengths, so tiling changes no bound."""
    limits = plan.backend.search_limits(plan.x.dtype, plan.x.channels)
    for rows, columns in product(*map(_classes, plan.sides)):
        whole = Tile(Layout.RECTANGLE, rows, columns)
        shape = tiles.tables(*plan.sides, whole)
        steps, reach = _extent(shape)
        within = limits._replace(most_steps=limits.most_steps * min(shape.rows, shape.columns) // steps)
        for tile in tiles.split(*plan.sides, whole, within):
            yield tile, steps, reach


def _extent(shape: Tables) -> tuple[int, int]:
    """The steps and the reach of intervals that hold for all these tables."""
    return max(shape.rows, shape.columns), shape.width - shape.radius - 1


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
        costs += detours.astype(costs.dtype) * backend.cost.penalty_in(costs.dtype)
    return backend.cost.as_distances(costs)


def _point_costs(backend: Backend, x: Batch, y: Batch, steps: int, reach: int, method: str) -> Array:
    if method == "kim":
        return _kim(backend, x, y, steps)
    left, right = (Intervals(backend, batch, steps, steps if method == "yi" else reach) for batch in (x, y))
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
