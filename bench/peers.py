"""The same distances from each peer, on one thread. Each function prepares its input and returns the calls to time.

`window` is None or a radius, and is only given for equal lengths, where all peers agree on the band.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

PEERS = ["aeon", "dtaidistance", "tslearn", "wildboar"]
PRUNED = "dtaidistance, pruned"  # often faster, but it can return inf
Calls = dict[str, Callable[[], Any]]  # by peer; one that cannot do the job is left out


def channels_first(X: Any) -> Any:
    if isinstance(X, list):
        return [np.ascontiguousarray(np.atleast_2d(x.T)) for x in X]
    return np.ascontiguousarray(X[:, None] if X.ndim == 2 else X.transpose(0, 2, 1))


def share(radius: int | None, length: int) -> float | None:
    """aeon and wildboar round a share down."""
    return None if radius is None else min(1.0, (radius + 0.5) / length)


def wildboar_share(radius: int | None, length: int) -> float:
    return 1.0 if radius is None else min(1.0, (radius + 1.5) / length)


def wildboar_options(radius: int | None, length: int) -> dict[str, Any]:
    return {"metric": "dtw", "metric_params": {"r": wildboar_share(radius, length)}}


def dtaidistance_options(radius: int | None, pruned: bool = False) -> dict[str, Any]:
    return {"window": None if radius is None else radius + 1, "use_pruning": pruned}


def wildboar_takes(X: Any) -> bool:
    """It has no dependent DTW and no unequal lengths."""
    return not isinstance(X, list) and X.ndim == 2


def then(calls: Calls, finish: Callable[[Any], Any]) -> Calls:
    return {peer: lambda call=call: finish(call()) for peer, call in calls.items()}


def together(parts: list[Calls], combine: Callable[[list[Any]], Any] = list) -> Calls:
    """Each peer that can do all the parts, one after another."""
    able = [peer for peer in parts[0] if all(peer in part for part in parts)]
    return {peer: lambda peer=peer: combine([part[peer]() for part in parts]) for peer in able}


def matrices(X: Any, Y: Any = None, window: int | None = None) -> Calls:
    from aeon.distances import dtw_pairwise_distance
    from dtaidistance import dtw
    from tslearn.metrics import cdist_dtw
    from wildboar.distance import pairwise_distance

    sides, length = [X] if Y is None else [X, Y], len(X[0])
    transposed = [channels_first(side) for side in sides]
    stacked = X if Y is None else [*X, *Y] if isinstance(X, list) else np.concatenate(sides)

    def dtaidistance(pruned: bool) -> np.ndarray:
        options = {"use_c": True, "use_ndim": X[0].ndim > 1, **dtaidistance_options(window, pruned)}
        if Y is None:
            return dtw.distance_matrix(X, **options)
        block = (0, len(X)), (len(X), len(stacked))
        return np.asarray(dtw.distance_matrix(stacked, block=block, compact=True, **options)).reshape(len(X), -1)

    calls = {
        "aeon": lambda: np.sqrt(dtw_pairwise_distance(*transposed, window=share(window, length))),
        "dtaidistance": partial(dtaidistance, False),
        PRUNED: partial(dtaidistance, True),
        "tslearn": partial(cdist_dtw, *sides, sakoe_chiba_radius=window),
    }
    if wildboar_takes(X):
        calls["wildboar"] = partial(pairwise_distance, *sides, **wildboar_options(window, length))
    return calls


def pairs(x: np.ndarray, y: np.ndarray, window: int | None = None) -> Calls:
    from aeon.distances import dtw_distance
    from dtaidistance import dtw, dtw_cc
    from tslearn import metrics
    from wildboar.distance import pairwise_distance

    first, second, band = np.ascontiguousarray(x.T), np.ascontiguousarray(y.T), share(window, len(x))
    binding = dtw_cc.distance if x.ndim == 1 else dtw_cc.distance_ndim  # what distance_fast calls, less its checks
    calls = {
        "aeon": lambda: dtw_distance(first, second, band) ** 0.5,
        "tslearn": partial(metrics.dtw, x, y, sakoe_chiba_radius=window),
    }
    for peer in ("dtaidistance", PRUNED):
        settings = dtw.DTWSettings(**dtaidistance_options(window, peer == PRUNED))
        calls[peer] = partial(binding, x, y, **settings.c_kwargs())
    if x.ndim == 1:
        calls["wildboar"] = partial(pairwise_distance, x, y, **wildboar_options(window, len(x)))
    return calls
