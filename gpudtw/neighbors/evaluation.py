"""Leave-one-out error of the nearest-neighbour rule, and the window that minimises it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import off_gpu, to_host
from gpudtw._core.hints import FilePath, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import result_class
from gpudtw._distributed.executor import Executor
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.labels import Labels
from gpudtw._inputs.options import DistanceOptions, Options, WindowlessOptions
from gpudtw._inputs.parameters import parse_count, parse_flag
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import read_both
from gpudtw.measures.window import Window, WindowOption
from gpudtw.neighbors.api import nearest, require_candidates
from gpudtw.neighbors.narrowing import nearest_by_radius
from gpudtw.neighbors.window_tasks import score_by_radius

if TYPE_CHECKING:
    from distributed import Client
MAX_WINDOWS = 100_000


@result_class
@dataclass(frozen=True)
class LeaveOneOut:
    """The outcome of predicting each series from the others.

    Attributes
    ----------
    error : float
        The share of series that were predicted wrongly.
    predictions : array of shape (series,)
        The label that each series was given.
    indices : array of shape (series, k)
        The neighbours that voted.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 0], [0, 0, 2, 0]], ["low", "low", "high", "high"]
    >>> gpudtw.leave_one_out(X, y).predictions.tolist()
    ['low', 'low', 'high', 'high']
    """

    error: float
    predictions: np.ndarray
    indices: ResultArray


@result_class
@dataclass(frozen=True)
class WindowSelection:
    """The leave-one-out error of each window that was tried.

    Attributes
    ----------
    window : int
        The smallest radius with the least error.
    windows : array
        Each candidate as a radius, in the order given.
    errors : array
        The error of each candidate.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 0], [0, 0, 2, 0]], ["low", "low", "high", "high"]
    >>> selection = gpudtw.select_window(X, y, windows=[0, 1, 2])
    >>> selection.window, selection.errors
    (1, array([1., 0., 0.]))
    """

    window: int
    windows: np.ndarray
    errors: np.ndarray


@public_function
def leave_one_out(
    X: SeriesCollection,
    y: ArrayLike,
    *,
    k: int = 1,
    client: Client | None = None,
    checkpoint: FilePath | None = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> LeaveOneOut:
    """Predict the label of each series by the vote of its nearest others.

    A tied vote goes to the first class in sorted order.

    Parameters
    ----------
    y : array-like
        The class of each series.
    k : int
        How many neighbours vote.

    Returns
    -------
    LeaveOneOut
        The error, the predictions and the neighbours.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 0], [0, 0, 2, 0]], ["low", "low", "high", "high"]
    >>> gpudtw.leave_one_out(X, y).error, gpudtw.leave_one_out(X, y, window=0).error
    (0.0, 1.0)
    """
    settings = Options.parse(options)
    k, rotations, location = parse_count("k", k), parse_flag("rotations", rotations), ArrayLocation.of(X)
    executor = Executor.parse(settings, client, checkpoint)
    y = off_gpu(y)
    with location.entered():
        x, _ = read_both(X, None, settings)
        labels = Labels.of_classes(y, len(x))
        indices = nearest(x, x, k, rotations, settings, location, executor).indices
        winners = labels.winners(to_host(indices))
        return LeaveOneOut(
            int(np.count_nonzero(winners != labels.codes)) / len(winners),
            labels.classes[winners],
            location.deliver(indices),
        )


@public_function
def select_window(
    X: SeriesCollection,
    y: ArrayLike,
    *,
    windows: Iterable[WindowOption] | None = None,
    k: int = 1,
    client: Client | None = None,
    checkpoint: FilePath | None = None,
    **options: Unpack[WindowlessOptions],
) -> WindowSelection:
    """The window with the least leave-one-out error. The smallest wins a tie.

    Parameters
    ----------
    y : array-like
        The class of each series.
    k : int
        How many neighbours vote.
    windows : iterable or None
        Up to 100,000 radii or shares to try. None tries 0 to 100 whole percents of the longest series, rounded up,
        so that `errors[p]` belongs to p percent.

    Returns
    -------
    WindowSelection
        The best radius, and the error of every candidate.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 0], [0, 0, 2, 0]], ["low", "low", "high", "high"]
    >>> gpudtw.select_window(X, y).window
    1
    """
    settings = Options.parse(options)
    k, location = parse_count("k", k), ArrayLocation.of(X)
    executor = Executor.parse(settings, client, checkpoint)
    y = off_gpu(y)
    with location.entered():
        x, _ = read_both(X, None, settings)
        labels = Labels.of_classes(y, len(x))
        return best_window(
            x,
            windows,
            k,
            settings,
            location,
            lambda rows, _, found: labels.winners(found) != labels.codes[rows],
            executor,
        )


def best_window(
    x: Collection,
    windows: Iterable[WindowOption] | None,
    k: int,
    options: Options,
    location: ArrayLocation,
    losses: Callable[[slice, np.ndarray, np.ndarray], np.ndarray],
    executor: Executor | None = None,
) -> WindowSelection:
    """`losses` scores some rows, given their neighbours' distances and indices."""
    longest = x.longest
    if windows is None:
        radii = -(-np.arange(101) * longest // 100)
    elif isinstance(windows, Iterable) and (listed := list(islice(windows, MAX_WINDOWS + 1))):
        if len(listed) > MAX_WINDOWS:
            raise ValueError(f"windows may list up to {MAX_WINDOWS:,} windows. The longest series has {longest} steps.")
        radii = np.array([Window.parse(window).radius(longest) for window in listed])
    else:
        raise ValueError(f"windows must be a list of at least one window, got {windows!r}.")
    require_candidates(k, x, leaving_one_out=True)
    totals = dict.fromkeys(sorted(radii.tolist(), reverse=True), 0.0)

    def score(radius: int, rows: slice, distances: np.ndarray, indices: np.ndarray) -> None:
        totals[radius] += float(losses(rows, distances, indices).sum())

    if executor is None:
        nearest_by_radius(x, list(totals), k, options, location, score)
    else:
        score_by_radius(x, list(totals), k, options, location, executor, score)
    errors = np.array([totals[radius] for radius in radii.tolist()]) / len(x)
    return WindowSelection(int(radii[errors == errors.min()].min()), radii, errors)
