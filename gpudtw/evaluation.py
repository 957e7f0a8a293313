"""Leave-one-out error of the nearest-neighbour rule, and the window that minimises it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Unpack

import numpy as np

from gpudtw.arrays import Home, off_gpu, to_host
from gpudtw.cluster.running import PathOption, Venue
from gpudtw.cluster.windows import score_by_radius
from gpudtw.labels import Labels
from gpudtw.narrowing import nearest_by_radius
from gpudtw.neighbors import nearest, require_candidates
from gpudtw.options import DistanceOptions, Options, WindowlessOptions
from gpudtw.parameters import parse_count, parse_flag
from gpudtw.public import result_class
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import read_both
from gpudtw.window import Window, WindowOption

MAX_WINDOWS = 100_000


@result_class
@dataclass(frozen=True)
class LeaveOneOut:
    error: float  # the share of series that were predicted wrongly
    predictions: np.ndarray  # a label for each series
    indices: Any  # (series, k): the neighbours that voted


@result_class
@dataclass(frozen=True)
class WindowSelection:
    window: int  # the smallest radius with the least error
    windows: np.ndarray  # each candidate as a radius, in the order given
    errors: np.ndarray  # the leave-one-out error of each


@public_function
def leave_one_out(
    X: Any,
    y: Any,
    *,
    k: int = 1,
    client: Any = None,
    checkpoint: PathOption = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> LeaveOneOut:
    """Predict each series' label by the vote of its k nearest others. The options are those of `kneighbors`.

    A tied vote goes to the first class in sorted order.
    """
    settings = Options.parse(options)
    k, rotations, home = parse_count("k", k), parse_flag("rotations", rotations), Home.of(X)
    venue = Venue.parse(settings, client, checkpoint)
    y = off_gpu(y)
    with home.entered():
        x, _ = read_both(X, None, settings)
        labels = Labels.of_classes(y, len(x))
        indices = nearest(x, x, k, rotations, settings, home, venue).indices
        winners = labels.winners(to_host(indices))
        return LeaveOneOut(
            int(np.count_nonzero(winners != labels.codes)) / len(winners),
            labels.classes[winners],
            home.deliver(indices),
        )


@public_function
def select_window(
    X: Any,
    y: Any,
    *,
    windows: Iterable[WindowOption] | None = None,
    k: int = 1,
    client: Any = None,
    checkpoint: PathOption = None,
    **options: Unpack[WindowlessOptions],
) -> WindowSelection:
    """The window with the least leave-one-out error; the smallest wins a tie.

    By default the candidates are 0 to 100 whole percents of the longest series, rounded up, so
    `errors[p]` belongs to p percent. The other options are those of `leave_one_out`.
    """
    settings = Options.parse(options)
    k, home = parse_count("k", k), Home.of(X)
    venue = Venue.parse(settings, client, checkpoint)
    y = off_gpu(y)
    with home.entered():
        x, _ = read_both(X, None, settings)
        labels = Labels.of_classes(y, len(x))
        return best_window(
            x, windows, k, settings, home, lambda rows, _, found: labels.winners(found) != labels.codes[rows], venue
        )


def best_window(
    x: Collection,
    windows: Iterable[WindowOption] | None,
    k: int,
    options: Options,
    home: Home,
    losses: Callable[[slice, np.ndarray, np.ndarray], np.ndarray],
    venue: Venue | None = None,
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

    if venue is None:
        for found in nearest_by_radius(x, list(totals), k, options, home):
            score(*found)
    else:
        score_by_radius(x, list(totals), k, options, home, venue, score)
    errors = np.array([totals[radius] for radius in radii.tolist()]) / len(x)
    return WindowSelection(int(radii[errors == errors.min()].min()), radii, errors)
