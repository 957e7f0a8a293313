"""Warping paths, and the table of costs that they run through."""

from typing import Any, NamedTuple, Unpack

import numpy as np

from gpudtw import path_engine, results, shortcut, tiles
from gpudtw.arrays import FLOAT64, Home, cast, to_host
from gpudtw.backends.cpu.tracing import steps_of
from gpudtw.backends.functions.cpu_sweep import matrix_sweep
from gpudtw.backends.functions.sweeping import SweptAligner
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Layout
from gpudtw.options import CostMatrixOptions, DistanceOptions, Options
from gpudtw.progress import Progress
from gpudtw.public import result_class
from gpudtw.reading import natural_dtype, real_array, refuse_masked
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import in_callers_units, read_matched, read_pair, refuse_overflow, sums_may_stall
from gpudtw.window import WindowOption


@result_class
class Alignment(NamedTuple):
    distance: float
    path: Any  # (steps, 2): x's index, then y's. With mode="independent", a list with one for each channel.


@public_function
def align(x: Any, y: Any, **options: Unpack[DistanceOptions]) -> Alignment:
    """The DTW distance of two series, and the path from (0, 0) to their last steps that attains it.

    Traced back from the end, a path prefers the diagonal, then a step back in x, then one in y. It is
    an int64 array of the input's kind. The options are those of `pairwise`.
    """
    if (quick := shortcut.alignment(x, y, options)) is not None:
        return Alignment(*quick)
    settings, home = Options.parse(options), Home.of(x, y)
    with home.entered():
        left, right = read_pair(x, y, settings)
        return _alignments(left, right, settings, home)[0]


@public_function
def align_paired(X: Any, Y: Any, **options: Unpack[DistanceOptions]) -> list[Alignment]:
    """`align(X[i], Y[i])` for each i, computed together."""
    settings = Options.parse(options)
    home = Home.of(X, Y)
    with home.entered():
        return _alignments(*read_matched(X, Y, settings), settings, home)


@public_function
def align_costs(costs: Any, *, window: WindowOption = None, penalty: float = 0.0) -> Alignment:
    """The cheapest path through the caller's own (n, m) point costs. The distance is its cost, with no root.

    inf forbids a cell. The work is done on the CPU, and the path is of the input's kind.
    """
    options, home = Options.parse({"window": window, "penalty": penalty}), Home.of(costs)
    with home.entered():
        matrix = to_host(real_array(costs, "costs"))
        if matrix.ndim != 2 or matrix.size == 0:
            raise ValueError(f"costs must be an (n, m) matrix with at least one cell; its shape is {matrix.shape}.")
        refuse_masked(costs, "costs")
        matrix = np.ascontiguousarray(matrix, natural_dtype({matrix.dtype}))
        # The distance is a Python float, so a long path can be summed in float64 and lose nothing.
        sums = FLOAT64 if sums_may_stall(max(matrix.shape), 1, rooted=False) else matrix.dtype
        aligner = SweptAligner(matrix_sweep(matrix, sums, options.window, options.cost), np.zeros(1, np.int64))
        totals, crossings = aligner.paths(lambda _: None)
        if not totals[0] < np.inf:
            raise ValueError(f"costs has no path of finite cost: inf blocks them all, or sums overflow {matrix.dtype}.")
        return Alignment(float(totals[0]), home.deliver(steps_of(crossings, np.array([len(matrix)]))[0]))


@public_function
def cost_matrix(x: Any, y: Any, **options: Unpack[CostMatrixOptions]) -> Any:
    """The least cost of a path from (0, 0) to each cell, and inf outside the band.

    The shape is (len(x), len(y)), after an axis of channels with mode="independent". The last cell
    is the distance before any root. The options are those of `pairwise`.
    """
    settings = Options.parse(options)
    home = Home.of_untracked(x, y)
    with home.entered():
        left, right = read_pair(x, y, settings)
        shape = left.channels if settings.independent else 1, int(left.lengths[0]), int(right.lengths[0])
        # Where the table is wanted on the host, fetching it would take longer than computing it there.
        with path_engine.workplace(left, right, 1, 0, settings, home) as place:
            rows, columns = place.batch(left), place.batch(right)
            if settings.independent:
                rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
            owner = place.home if home.gpu is None or place.home.gpu is None else home
            tables = results.allocate(owner, shape, left.work_dtype, "`align` finds the path without it.")
            if rows.radii[0] + columns.radii[0] < shape[1] + shape[2]:
                tables.fill(np.inf)
            for index in range(shape[0]):
                one = slice(index, index + 1)
                aligner = place.backend.aligner(rows.select(one), np.zeros(1, np.int64), columns.select(one))
                aligner.fill_table(tables[index], lambda _: None)
            refuse_overflow(tables[:, -1, -1], left, sum(shape), settings.cost)
            if left.scale != 1:
                tables = cast(tables, FLOAT64) / (left.scale if settings.cost.rooted else 1) / left.scale
            tables = cast(tables, left.dtype)
            tables = to_host(tables) if home.gpu is None else tables
        return home.deliver(tables if settings.independent else tables[0])


def _alignments(x: Collection, y: Collection, options: Options, home: Home) -> list[Alignment]:
    channels = x.channels if options.independent else 1
    order = tiles.sides(x, y, Layout.MATCHED, options.window)[0].indices(slice(0, len(x)))
    places = (np.arange(channels)[:, None] * len(x) + order).ravel()
    costs, owners = np.empty(len(places), x.work_dtype), np.arange(len(places))
    with path_engine.workplace(x, y, len(x), 1, options, home) as place:
        rows, columns = place.batch(x), place.batch(y)
        if options.independent:
            rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
        rows, columns = rows.select(places), columns.select(places)
        spans = [part.pairs for part in place.split(rows, owners, columns, x)]
        found: list[Any] = []

        def work(pairs: slice, tick: Tick) -> None:
            paths = place.aligner(rows, owners, columns, path_engine.Part(pairs, pairs)).paths(tick)
            costs[places[pairs]] = to_host(paths.costs)
            found.append((pairs, *steps_of(to_host(paths.crossings), rows.lengths[pairs])))

        with Progress(len(places), options.progress) as progress:
            place.run_divisible(work, spans, progress.advance)
    total = sum(options.cost.as_distances(costs).reshape(channels, -1))  # in the order in which `paired` adds them
    distances = in_callers_units(total, x, x.longest + y.longest, options.cost)
    paths: list[Any] = [None] * len(places)
    for pairs, steps, ends in found:
        steps, ends = home.deliver(steps), ends.tolist()
        for index, start, end in zip(places[pairs].tolist(), [0, *ends], ends, strict=False):
            paths[index] = steps[start:end]
    if options.independent:
        paths = [paths[index :: len(x)] for index in range(len(x))]
    return list(map(Alignment, distances.tolist(), paths))
