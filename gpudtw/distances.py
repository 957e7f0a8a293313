"""DTW distances of one pair, of matched pairs, and of all pairs."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw import engine, results, small
from gpudtw.arrays import Array, Home
from gpudtw.batch import Layout
from gpudtw.cluster import matrices as cluster_matrices
from gpudtw.cluster.running import Venue
from gpudtw.cluster.tiling import Pairs
from gpudtw.cost import CostOption
from gpudtw.matrices import fill_matrix
from gpudtw.options import Mode, Options, WindowOption, parse_flag
from gpudtw.reading import read_series
from gpudtw.rotations import least_over_rotations
from gpudtw.series import Collection
from gpudtw.units import harmonize, read_both, read_matched


def distance(
    x: Any,
    y: Any,
    *,
    rotations: bool = False,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> float:
    """The DTW distance of two series, each (time,) or (time, channels).

    By default it is the square root of the least sum of squared differences along a warping path.
    The options are those of `pairwise`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    route = small.distance_over_rotations if parse_flag("rotations", rotations) else small.distance
    if (quick := route(x, y, options)) is not None:
        return quick
    home = Home.of(x, y)
    with home.entered():
        left, right = harmonize(read_series(x, "x"), read_series(y, "y"), options.dtype, options.cost)
        if rotations:
            found = []
            least_over_rotations(left, right, options, home, lambda *placed: found.append(float(placed[-1][0, 0])))
            return found[0]
        return float(_matched(left, right, options, home)[0])


def paired(
    X: Any,
    Y: Any,
    *,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Any:
    """The distance of X[i] from Y[i], for each i. The options are those of `pairwise`."""
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    if (quick := small.matched(X, Y, options)) is not None:
        return quick
    home = Home.of(X, Y)
    with home.entered():
        return home.deliver(_matched(*read_matched(X, Y, options), options, home))


def pairwise(
    X: Any,
    Y: Any = None,
    *,
    condensed: bool = False,
    out: Any = None,
    client: Any = None,
    rotations: bool = False,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Any:
    """The matrix of distances from each series of X (rows) to each series of Y (columns).

    Parameters
    ----------
    X, Y
        (series, time), (series, time, channels) or a list of series of any lengths. Trailing NaN is
        padding. Without Y, X is compared with itself and each pair is computed once.
    condensed
        Return the upper triangle as a vector, in the order of `scipy.spatial.distance.pdist`.
    out
        An array or memmap of the result's shape and dtype, to fill and return. Or a path ending in
        .zarr: the matrix is written there tile by tile, the same call resumes it, and the Zarr array is returned.
    client
        A `distributed.Client`, whose workers then do the work, each on the device that it chooses.
    rotations
        Take the least distance over all circular shifts of each X series. This is not symmetric.
    window
        None for no band, an int for a Sakoe-Chiba radius, or a float in [0, 1) for that share of
        the longer series, rounded up.
    mode
        "dependent": one path for all channels. "independent": the sum of each channel's distance.
    cost
        Of two points: "squared" or "absolute" differences, summed over channels, or a function that Numba can
        compile, of x's and y's point as 1-D arrays. A distance is a root only for "squared". A function is not
        taken to be symmetric, so every entry is computed.
    penalty
        Added to a path's cost for each step off the diagonal (amerced DTW).
    dtype
        float32 or float64. By default float32 if all input is, otherwise float64.
    device
        "auto", "cpu", "cuda" or "cuda:N".
    n_jobs
        Threads. None uses every core that the process may use.
    progress
        None shows a bar on a terminal or in a notebook after two seconds.

    Returns
    -------
    An array of the input's kind (NumPy, CuPy or torch), on the input's device.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    if parse_flag("condensed", condensed) and Y is not None:
        raise ValueError("condensed=True is for the distances within X, so Y must be None.")
    if parse_flag("rotations", rotations) and condensed:
        raise ValueError("With rotations=True the matrix is not symmetric, so it cannot be condensed.")
    plain = out is None and client is None and not rotations
    if plain and (quick := small.matrix(X, None if Y is X else Y, options)) is not None:
        return quick[np.arange(len(quick))[:, None] < np.arange(len(quick))] if condensed else quick
    venue = Venue.parse(options, client, _store_named(out, condensed), "out")
    home = Home.of(X, Y, out)
    with home.entered():
        x, y = read_both(X, None if Y is X else Y, options)
        pairs = Pairs(x, y, options.window, bool(rotations), options.cost)
        if venue is not None and venue.path is not None:
            return cluster_matrices.into_store(pairs, options, home, venue, venue.path)
        shape = (Layout.TRIANGLE.count(len(x), len(x)),) if condensed else (len(x), len(y))
        result = results.matrix(home, shape, out, x, y, "" if condensed else 'Pass out="distances.zarr", or a memmap.')
        if venue is None:
            fill_matrix(x, y, rotations, options, home, result)
        else:
            cluster_matrices.into_array(pairs, options, home, venue, result)
        return home.deliver(result) if out is None else out


def _store_named(out: Any, condensed: bool) -> Any:
    if not isinstance(out, str | os.PathLike):
        return None
    if Path(out).suffix.lower() != ".zarr":
        raise ValueError(f"A path given as out names a Zarr store and must end in .zarr, got {os.fspath(out)!r}.")
    if condensed:
        raise ValueError("A Zarr store holds the square matrix, so it cannot be condensed. Pass a memmap as out=.")
    return out


def _matched(x: Collection, y: Collection, options: Options, home: Home) -> Array:
    result = results.allocate(home, (len(x),), x.dtype)
    engine.compute(x, y, Layout.MATCHED, options, home, engine.into_vector(result))
    return result
