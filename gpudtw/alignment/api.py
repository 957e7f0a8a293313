"""Warping paths, and the table of costs that they run through."""

from __future__ import annotations

from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._backends import steps_of, table_aligner
from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import FLOAT64, cast, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.hints import ResultArray, Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import result_class
from gpudtw._engine import path_engine, shortcut, tiles, workers
from gpudtw._engine.progress import Progress
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import CostMatrixOptions, DistanceOptions, Options
from gpudtw._inputs.reach import rule_against
from gpudtw._inputs.reading import natural_dtype, real_array, refuse_masked
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.transforms import changes_series
from gpudtw._inputs.units import in_callers_units, read_matched, read_pair, refuse_overflow, sums_may_stall
from gpudtw.measures.dtw import DTW
from gpudtw.measures.names import MeasureOption
from gpudtw.measures.regions import Region
from gpudtw.measures.window import WindowOption


@result_class
class Alignment(NamedTuple):
    """A distance, and the warping path that attains it.

    Attributes
    ----------
    distance : float
        The distance along the path.
    path : array of shape (steps, 2)
        Each step's index in x, then in y. With mode="independent" it is a list with a path for each channel.

    Examples
    --------
    >>> distance, path = gpudtw.align([0, 5], [0, 0, 5])
    >>> path.tolist()
    [[0, 0], [0, 1], [1, 2]]
    """

    distance: float
    path: ResultArray


@public_function
def align(x: Series, y: Series, **options: Unpack[DistanceOptions]) -> Alignment:
    """The DTW distance of two series, and the path from their first steps to their last that attains it.

    Where paths tie, the one traced back from the end prefers the diagonal, then a step back in x, then one in y.

    Returns
    -------
    Alignment
        The distance and the path, which is an int64 array of the input's kind.

    Examples
    --------
    >>> found = gpudtw.align([1, 2, 3], [1, 1, 2, 4])
    >>> found.distance, found.path.tolist()
    (1.0, [[0, 0], [0, 1], [1, 2], [2, 3]])
    """
    if (quick := shortcut.alignment(x, y, options)) is not None:
        return Alignment(*quick)
    settings, location = Options.parse(options), ArrayLocation.of(x, y)
    with location.entered():
        left, right = read_pair(x, y, settings)
        return _alignments(left, right, settings, location)[0]


@public_function
def align_paired(X: SeriesCollection, Y: SeriesCollection, **options: Unpack[DistanceOptions]) -> list[Alignment]:
    """The alignment of X[i] with Y[i], for each i. It is much faster than a loop over `align`.

    Parameters
    ----------
    Y : array-like
        A collection with as many series as X.

    Returns
    -------
    list of Alignment
        One for each pair.

    Examples
    --------
    >>> found = gpudtw.align_paired([[1, 2], [3, 4]], [[1, 1, 2], [3, 6]])
    >>> [(one.distance, len(one.path)) for one in found]
    [(0.0, 3), (2.0, 2)]
    """
    settings = Options.parse(options)
    location = ArrayLocation.of(X, Y)
    with location.entered():
        return _alignments(*read_matched(X, Y, settings), settings, location)


@public_function
def align_costs(
    costs: ArrayLike, *, window: WindowOption | Region = None, penalty: float = 0.0, measure: MeasureOption = "dtw"
) -> Alignment:
    """The cheapest path through a matrix of your own point costs. The work is done on the CPU.

    Parameters
    ----------
    costs : array-like of shape (n, m)
        The cost of matching each step of one series with each of another. They may be negative; inf forbids a cell.
    measure : DTW
        With any step pattern and ends. Rows stand for x, and columns for y.

    Returns
    -------
    Alignment
        The path, of the input's kind. The distance is its cost, with no root.

    Examples
    --------
    >>> found = gpudtw.align_costs([[1, 1, 9], [9, 9, 1]])
    >>> found.distance, found.path.tolist()
    (3.0, [[0, 0], [0, 1], [1, 2]])
    """
    options, location = (
        Options.parse({"window": window, "penalty": penalty, "measure": measure}),
        ArrayLocation.of(costs),
    )
    if type(options.cost.measure) is not DTW or changes_series(options.cost):
        raise ValueError(
            f"costs are already point costs, so measure can only be DTW with its steps and ends, not {measure!r}."
        )
    with location.entered():
        matrix = to_host(real_array(costs, "costs"))
        if matrix.ndim != 2 or matrix.size == 0:
            raise ValueError(f"costs must be an (n, m) matrix with at least one cell; its shape is {matrix.shape}.")
        refuse_masked(costs, "costs")
        if rule := rule_against(len(matrix), matrix.shape[1], options.cost):
            raise ValueError(f"No path crosses costs of shape {matrix.shape}: {rule}.")
        matrix = np.ascontiguousarray(matrix, natural_dtype({matrix.dtype}))
        # The distance is a Python float, so a long path can be summed in float64 and lose nothing.
        sums = FLOAT64 if sums_may_stall(max(matrix.shape), 1, rooted=False) else matrix.dtype
        aligner = table_aligner(matrix, sums, options.window, options.cost)
        totals, crossings = aligner.paths(lambda _: None)
        if not np.isfinite(totals[0]):
            raise ValueError(f"costs has no path of finite cost: inf blocks them all, or sums overflow {matrix.dtype}.")
        return Alignment(float(totals[0]), location.deliver(steps_of(crossings, np.array([len(matrix)]))[0]))


@public_function
def cost_matrix(x: Series, y: Series, **options: Unpack[CostMatrixOptions]) -> ResultArray:
    """The least cost of a path from the first cell to each cell. The last cell is the distance before any root.

    Returns
    -------
    array of shape (len(x), len(y))
        The accumulated costs, with inf outside the band. With mode="independent" it has a first axis of channels.
        A derivative has two rows and columns fewer, and LCSS counts the points left unmatched.
        It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> gpudtw.cost_matrix([0, 1, 3], [0, 2, 3], window=1)
    array([[ 0.,  4., inf],
           [ 1.,  1.,  5.],
           [inf,  2.,  1.]])
    """
    settings = Options.parse(options)
    location = ArrayLocation.of_untracked(x, y)
    with location.entered():
        left, right = read_pair(x, y, settings)
        shape = left.channels if settings.independent else 1, int(left.lengths[0]), int(right.lengths[0])
        # Where the table is wanted on the host, fetching it would take longer than computing it there.
        with path_engine.path_session(left, right, 1, 0, settings, location) as session:
            rows, columns = session.batch(left), session.batch(right)
            if settings.independent:
                rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
            owner = session.location if location.gpu is None or session.location.gpu is None else location
            tables = results.allocate(owner, shape, left.work_dtype, "`align` finds the path without it.")
            if rows.radii[0] + columns.radii[0] < shape[1] + shape[2]:
                tables.fill(np.inf)
            for index in range(shape[0]):
                one = slice(index, index + 1)
                aligner = session.backend.aligner(rows.select(one), np.zeros(1, np.int64), columns.select(one))
                aligner.fill_table(tables[index], lambda _: None)
            ends = tables[:, -1].min(axis=1) if settings.cost.traits.stepped else tables[:, -1, -1]
            refuse_overflow(ends, left, sum(shape), settings.cost)
            if (scale := settings.cost.distance_scale(left.scale)) != 1:
                tables = cast(tables, FLOAT64) / (scale if settings.cost.traits.rooted else 1) / scale
            if settings.cost.traits.on_unit_vectors:
                tables /= 2
            tables = cast(tables, left.dtype)
            tables = to_host(tables) if location.gpu is None else tables
        return location.deliver(tables if settings.independent else tables[0])


def _alignments(x: Collection, y: Collection, options: Options, location: ArrayLocation) -> list[Alignment]:
    channels = x.channels if options.independent else 1
    order = tiles.sides(x, y, Pairing.MATCHED, options.window)[0].indices(slice(0, len(x)))
    places = (np.arange(channels)[:, None] * len(x) + order).ravel()
    costs, owners = np.empty(len(places), x.work_dtype), np.arange(len(places))
    with path_engine.path_session(x, y, len(x), 1, options, location) as session:
        rows, columns = session.batch(x), session.batch(y)
        if options.independent:
            rows, columns = path_engine.by_channel(rows), path_engine.by_channel(columns)
        rows, columns = rows.select(places), columns.select(places)
        spans = [part.pairs for part in session.split(rows, owners, columns)]
        found: list[Any] = []

        def work(pairs: slice, on_progress: ProgressCallback) -> None:
            paths = session.aligner(rows, owners, columns, path_engine.Part(pairs, pairs)).paths(on_progress)
            costs[places[pairs]] = to_host(paths.costs)
            found.append((pairs, *steps_of(to_host(paths.crossings), rows.lengths[pairs])))

        with Progress(len(places), options.progress) as progress:
            session.run(work, spans, progress.advance, workers.halves)
    total = sum(options.cost.as_distances(costs).reshape(channels, -1))  # in the order in which `paired` adds them
    distances = in_callers_units(total, x, x.longest + y.longest, options.cost)
    paths: list[Any] = [None] * len(places)
    for pairs, steps, ends in found:
        steps += options.cost.measure.derivative  # The first slope is that of the second step.
        steps, ends = location.deliver(steps), ends.tolist()
        for index, start, end in zip(places[pairs].tolist(), [0, *ends], ends, strict=False):
            paths[index] = steps[start:end]
    if options.independent:
        paths = [paths[index :: len(x)] for index in range(len(x))]
    return list(map(Alignment, distances.tolist(), paths))
