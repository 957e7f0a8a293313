"""DTW distances of one pair, of matched pairs, and of all pairs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from gpudtw._core.arrays import Array
from gpudtw._core.batch import Pairing
from gpudtw._core.hints import FilePath, ResultArray, Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import joined, worded
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tiling import Pairs
from gpudtw._engine import distance_engine, shortcut
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import read_both, read_matched, read_pair
from gpudtw._pruning.rotations import least_over_rotations
from gpudtw.distances import matrix_tasks
from gpudtw.distances.matrices import fill_matrix

if TYPE_CHECKING:
    from distributed import Client
STORE_ADVICE = worded('Pass out="distances.zarr", or a memmap.', "Pass -o distances.npy or -o distances.zarr.")


@public_function
def distance(x: Series, y: Series, *, rotations: bool = False, **options: Unpack[DistanceOptions]) -> float:
    """The DTW distance of two series.

    By default it is the square root of the least sum of squared differences along a warping path.

    Returns
    -------
    float
        The distance.

    Examples
    --------
    >>> gpudtw.distance([0, 1, 2, 0], [0, 0, 1, 2])
    2.0
    >>> gpudtw.distance([0, 3, 0, 0], [0, 0, 3, 0], window=0, cost="absolute")
    6.0
    """
    if not parse_flag("rotations", rotations) and (quick := shortcut.distance(x, y, options)) is not None:
        return quick
    settings, location = Options.parse(options), ArrayLocation.of(x, y)
    with location.entered():
        left, right = read_pair(x, y, settings)
        if rotations:
            found = []
            least_over_rotations(left, right, settings, location, lambda *placed: found.append(float(placed[-1][0, 0])))
            return found[0]
        return float(_matched(left, right, settings, location)[0])


@public_function
def paired(X: SeriesCollection, Y: SeriesCollection, **options: Unpack[DistanceOptions]) -> ResultArray:
    """The distance of X[i] from Y[i], for each i.

    Parameters
    ----------
    Y : array-like
        A collection with as many series as X.

    Returns
    -------
    array of shape (len(X),)
        The distances. It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> gpudtw.paired([[0, 1, 2], [5, 5, 5]], [[0, 0, 1, 2], [5, 8]])
    array([0., 3.])
    """
    settings = Options.parse(options)
    location = ArrayLocation.of_untracked(X, Y)
    with location.entered():
        return location.deliver(_matched(*read_matched(X, Y, settings), settings, location))


@public_function
def pairwise(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    condensed: bool = False,
    out: ResultArray | FilePath | None = None,
    client: Client | None = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> ResultArray:
    """The matrix of distances from each series of X (rows) to each series of Y (columns).

    Parameters
    ----------
    condensed : bool
        Return the upper triangle as a vector, in the order of `scipy.spatial.distance.pdist`. Y must be None.
    out : array, path or None
        An array or memmap of the result's shape and dtype, to fill and return. Or a path ending in .zarr: the
        matrix is written there tile by tile, the same call resumes it, and the Zarr array is returned.

    Returns
    -------
    array of shape (len(X), len(Y))
        The distances. It is of the input's kind (NumPy, CuPy or PyTorch), on its device.

    Examples
    --------
    >>> X = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 4, 0]]
    >>> gpudtw.pairwise(X)
    array([[0., 0., 3.],
           [0., 0., 3.],
           [3., 3., 0.]])
    >>> gpudtw.pairwise(X, condensed=True)
    array([0., 3., 3.])
    """
    settings = Options.parse(options)
    if parse_flag("condensed", condensed) and Y is not None:
        reason = "is for the distances within X, so"
        raise ValueError(worded(f"condensed=True {reason} Y must be None.", f"--condensed {reason} leave out Y."))
    if parse_flag("rotations", rotations) and condensed:
        raise ValueError("With rotations=True the matrix is not symmetric, so it cannot be condensed.")
    executor = Executor.parse(settings, client, _store_named(out, condensed), "out")
    location = ArrayLocation.of_untracked(X, Y, out)
    with location.entered():
        x, y = read_both(X, None if Y is X else Y, settings)
        pairs = Pairs(x, y, settings.window, bool(rotations), settings.cost)
        if executor is not None and executor.path is not None:
            return matrix_tasks.into_store(pairs, settings, location, executor, executor.path)
        shape = (Pairing.TRIANGLE.count(len(x), len(x)),) if condensed else (len(x), len(y))
        result = results.matrix(location, shape, out, x, y, "" if condensed else STORE_ADVICE)
        if executor is None:
            fill_matrix(x, y, rotations, settings, location, result)
        else:
            matrix_tasks.into_array(pairs, settings, location, executor, result)
        return location.deliver(result) if out is None else out


def _store_named(out: Any, condensed: bool) -> Any:
    if not isinstance(out, str | os.PathLike):
        return None
    if Path(out).suffix.lower() != ".zarr":
        raise ValueError(f"A path given as out names a Zarr store and must end in .zarr, got {os.fspath(out)!r}.")
    if condensed:
        raise ValueError(
            joined("A Zarr store holds the square matrix, so it cannot be condensed. ", results.MEMMAP_ADVICE)
        )
    return out


def _matched(x: Collection, y: Collection, options: Options, location: ArrayLocation) -> Array:
    result = results.allocate(location, (len(x),), x.dtype)
    distance_engine.compute(x, y, Pairing.MATCHED, options, location, distance_engine.into_vector(result))
    return result
