"""DTW distances of one pair, of matched pairs, and of all pairs."""

import os
from pathlib import Path
from typing import Any, Unpack

from gpudtw import engine, results, shortcut
from gpudtw.arrays import Array, Home
from gpudtw.batch import Layout
from gpudtw.cluster import matrices as cluster_matrices
from gpudtw.cluster.running import Venue
from gpudtw.cluster.tiling import Pairs
from gpudtw.matrices import fill_matrix
from gpudtw.messages import joined, worded
from gpudtw.options import DistanceOptions, Options
from gpudtw.parameters import parse_flag
from gpudtw.rotations import least_over_rotations
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import read_both, read_matched, read_pair

STORE_ADVICE = worded('Pass out="distances.zarr", or a memmap.', "Pass -o distances.npy or -o distances.zarr.")


@public_function
def distance(x: Any, y: Any, *, rotations: bool = False, **options: Unpack[DistanceOptions]) -> float:
    """The DTW distance of two series, each (time,) or (time, channels).

    By default it is the square root of the least sum of squared differences along a warping path.
    The options are those of `pairwise`.
    """
    if not parse_flag("rotations", rotations) and (quick := shortcut.distance(x, y, options)) is not None:
        return quick
    settings, home = Options.parse(options), Home.of(x, y)
    with home.entered():
        left, right = read_pair(x, y, settings)
        if rotations:
            found = []
            least_over_rotations(left, right, settings, home, lambda *placed: found.append(float(placed[-1][0, 0])))
            return found[0]
        return float(_matched(left, right, settings, home)[0])


@public_function
def paired(X: Any, Y: Any, **options: Unpack[DistanceOptions]) -> Any:
    """The distance of X[i] from Y[i], for each i. The options are those of `pairwise`."""
    settings = Options.parse(options)
    home = Home.of_untracked(X, Y)
    with home.entered():
        return home.deliver(_matched(*read_matched(X, Y, settings), settings, home))


@public_function
def pairwise(
    X: Any,
    Y: Any = None,
    *,
    condensed: bool = False,
    out: Any = None,
    client: Any = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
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
    settings = Options.parse(options)
    if parse_flag("condensed", condensed) and Y is not None:
        reason = "is for the distances within X, so"
        raise ValueError(worded(f"condensed=True {reason} Y must be None.", f"--condensed {reason} leave out Y."))
    if parse_flag("rotations", rotations) and condensed:
        raise ValueError("With rotations=True the matrix is not symmetric, so it cannot be condensed.")
    venue = Venue.parse(settings, client, _store_named(out, condensed), "out")
    home = Home.of_untracked(X, Y, out)
    with home.entered():
        x, y = read_both(X, None if Y is X else Y, settings)
        pairs = Pairs(x, y, settings.window, bool(rotations), settings.cost)
        if venue is not None and venue.path is not None:
            return cluster_matrices.into_store(pairs, settings, home, venue, venue.path)
        shape = (Layout.TRIANGLE.count(len(x), len(x)),) if condensed else (len(x), len(y))
        result = results.matrix(home, shape, out, x, y, "" if condensed else STORE_ADVICE)
        if venue is None:
            fill_matrix(x, y, rotations, settings, home, result)
        else:
            cluster_matrices.into_array(pairs, settings, home, venue, result)
        return home.deliver(result) if out is None else out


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


def _matched(x: Collection, y: Collection, options: Options, home: Home) -> Array:
    result = results.allocate(home, (len(x),), x.dtype)
    engine.compute(x, y, Layout.MATCHED, options, home, engine.into_vector(result))
    return result
