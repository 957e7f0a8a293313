"""The same distances from each peer, on one thread. Each function prepares its input and returns the call to time.

`radius` is None or an int, and is only given for equal lengths, where all peers agree on the band.
"""

import numpy as np


def channels_first(X):
    if isinstance(X, list):
        return [np.ascontiguousarray(np.atleast_2d(x.T)) for x in X]
    return np.ascontiguousarray(X[:, None] if X.ndim == 2 else X.transpose(0, 2, 1))


def share(radius, length):
    """aeon and wildboar round a share down."""
    return None if radius is None else min(1.0, (radius + 0.5) / length)


def wildboar_options(radius, length):
    return {"metric": "dtw", "metric_params": {"r": 1.0 if radius is None else share(radius + 1, length)}}


def dtaidistance_options(radius):
    return {"window": None if radius is None else radius + 1, "use_pruning": False}


def matrix(library, X, radius):
    """None if the library cannot do it."""
    length, univariate = len(X[0]), X[0].ndim == 1
    if library == "aeon":
        from aeon.distances import dtw_pairwise_distance

        series = channels_first(X)
        return lambda: np.sqrt(dtw_pairwise_distance(series, window=share(radius, length)))
    if library == "dtaidistance":
        from dtaidistance import dtw

        options = {
            "use_c": True,
            "use_ndim": not univariate,
            "parallel": False,
            **dtaidistance_options(radius),
        }
        return lambda: dtw.distance_matrix(X, **options)
    if library == "tslearn":
        from tslearn.metrics import cdist_dtw

        return lambda: cdist_dtw(X, sakoe_chiba_radius=radius)
    from wildboar.distance import pairwise_distance

    if isinstance(X, list) or not univariate:
        return None
    return lambda: pairwise_distance(X, **wildboar_options(radius, length))


def pair(library, x, y, radius):
    if library == "aeon":
        from aeon.distances import dtw_distance

        return lambda: dtw_distance(x, y, share(radius, len(x))) ** 0.5
    if library == "dtaidistance":
        from dtaidistance import dtw

        options = dtaidistance_options(radius)
        return lambda: dtw.distance_fast(x, y, **options)
    if library == "tslearn":
        from tslearn.metrics import dtw

        return lambda: dtw(x, y, sakoe_chiba_radius=radius)
    from wildboar.distance import pairwise_distance

    return lambda: pairwise_distance(x, y, **wildboar_options(radius, len(x)))


PEERS = ["aeon", "dtaidistance", "tslearn", "wildboar"]
