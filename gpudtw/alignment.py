"""Warping paths, and the table of costs that they run through."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpudtw import path_engine, results, tiles
from gpudtw.arrays import Home, to_host
from gpudtw.backends.cpu.paths import small_pair_path
from gpudtw.backends.cpu.tracing import steps_of
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Layout
from gpudtw.engine import in_callers_units
from gpudtw.options import Mode, Options, WindowOption
from gpudtw.progress import Progress
from gpudtw.series import Collection, harmonize, plain_pair, read_matched, read_series


class Alignment(NamedTuple):
    distance: float
    path: Any  # (steps, 2): x's index, then y's. With mode="independent", a list with one for each channel.


def align(
    x: Any,
    y: Any,
    *,
    window: WindowOption = None,
    mode: Mode = "dependent",
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Alignment:
    """The DTW distance of two series, and the path from (0, 0) to their last steps that attains it.

    Traced back from the end, a path prefers the diagonal, then a step back in x, then one in y. It is
    an int64 array of the input's kind. The options are those of `pairwise`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress)
    plain = options.device in ("auto", "cpu") and not progress and not options.independent
    if plain and (pair := plain_pair(x, y, options)):
        # The general route takes longer to set up than a short pair takes to compute.
        cost, path = small_pair_path(*pair, options.window.radius(max(len(x), len(y))))
        if cost < math.inf:
            return Alignment(float(np.sqrt(pair[0].dtype.type(cost))), path)
    home = Home.of(x, y)
    with home.entered():
        return _alignments(*harmonize(read_series(x, "x"), read_series(y, "y"), options.dtype), options, home)[0]


def align_paired(
    X: Any,
    Y: Any,
    *,
    window: WindowOption = None,
    mode: Mode = "dependent",
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> list[Alignment]:
    """`align(X[i], Y[i])` for each i, computed together."""
    options = Options.parse(window, mode, dtype, device, n_jobs, progress)
    home = Home.of(X, Y)
    with home.entered():
        return _alignments(*read_matched(X, Y, options.dtype), options, home)


def cost_matrix(
    x: Any,
    y: Any,
    *,
    window: WindowOption = None,
    mode: Mode = "dependent",
    dtype: Any = None,
    device: Any = "auto",
) -> Any:
    """The least sum of squared differences from (0, 0) to each cell, and inf outside the band.

    The shape is (len(x), len(y)), after an axis of channels with mode="independent". The last cell
    is the squared distance. The options are those of `pairwise`.
    """
    options = Options.parse(window, mode, dtype, device)
    home = Home.of(x, y)
    with home.entered():
        left, right = harmonize(read_series(x, "x"), read_series(y, "y"), options.dtype)
        shape = left.channels if options.independent else 1, int(left.lengths[0]), int(right.lengths[0])
        # Where the table is wanted on the host, fetching it would take longer than computing it there.
        with path_engine.workplace(left, right, 1, 0, options, home) as place:
            rows, columns = place.batch(left), place.batch(right)
            if options.independent:
                rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
            owner = place.home if home.gpu is None or place.home.gpu is None else home
            tables = results.allocate(owner, shape, left.dtype, "`align` finds the path without it.")
            if rows.radii[0] + columns.radii[0] < shape[1] + shape[2]:
                tables.fill(np.inf)
            for index in range(shape[0]):
                one = slice(index, index + 1)
                aligner = place.backend.aligner(rows.select(one), np.zeros(1, np.int64), columns.select(one))
                aligner.fill_table(tables[index], lambda _: None)
            in_callers_units(tables[:, -1, -1], left, sum(shape))
            if left.scale != 1:
                tables = (tables.astype(np.float64) / left.scale / left.scale).astype(left.dtype)
            tables = to_host(tables) if home.gpu is None else tables
        return home.deliver(tables if options.independent else tables[0])


def _alignments(x: Collection, y: Collection, options: Options, home: Home) -> list[Alignment]:
    channels = x.channels if options.independent else 1
    order = tiles.sides(x, y, Layout.MATCHED, options.window)[0].indices(slice(0, len(x)))
    places = (np.arange(channels)[:, None] * len(x) + order).ravel()
    costs, owners = np.empty(len(places), x.dtype), np.arange(len(places))
    with path_engine.workplace(x, y, len(x), 1, options, home) as place:
        rows, columns = place.batch(x), place.batch(y)
        if options.independent:
            rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
        rows, columns = rows.select(places), columns.select(places)
        parts = place.split(rows, owners, columns, x)
        found: list[Any] = [None] * len(parts)

        def work(number: int, tick: Tick) -> None:
            pairs = parts[number].pairs
            paths = place.aligner(rows, owners, columns, parts[number]).paths(tick)
            costs[places[pairs]] = to_host(paths.costs)
            found[number] = steps_of(to_host(paths.crossings), rows.lengths[pairs])

        with Progress(len(places), options.progress) as progress:
            place.run(work, len(parts), progress.advance)
    total = sum(np.sqrt(costs).reshape(channels, -1))  # in the order in which `paired` adds channels
    distances = in_callers_units(total, x, int(x.lengths.max() + y.lengths.max()))
    paths: list[Any] = [None] * len(places)
    for part, (steps, ends) in zip(parts, found, strict=True):
        steps, ends = home.deliver(steps), ends.tolist()
        for index, start, end in zip(places[part.pairs].tolist(), [0, *ends], ends, strict=False):
            paths[index] = steps[start:end]
    if options.independent:
        paths = [paths[index :: len(x)] for index in range(len(x))]
    return list(map(Alignment, distances.tolist(), paths))
