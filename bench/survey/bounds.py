"""Rows for envelopes and lower bounds."""

from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

import gpudtw
from bench.peers import Calls
from bench.survey.distances import LONG_AMONG_SHORT
from bench.survey.row import Row
from bench.workloads import one_collection, one_long_among_short, two_collections


def scipy_envelope(X: np.ndarray, window: int) -> tuple[np.ndarray, ...]:
    return tuple(extreme(X, 2 * window + 1, mode="nearest") for extreme in (minimum_filter1d, maximum_filter1d))


def envelopes(X: np.ndarray, window: int) -> Calls:
    return {"SciPy": partial(scipy_envelope, X, window)}


def keogh_bounds(X: np.ndarray, Y: np.ndarray, window: int) -> Calls:
    from dtaidistance import dtw_cc

    def with_numpy() -> list[np.ndarray]:
        lower, upper = scipy_envelope(Y, window)
        gaps = (np.minimum(np.maximum(x, lower), upper) - x for x in X)
        return [np.sqrt(np.einsum("ij,ij->i", gap, gap)) for gap in gaps]

    return {
        "NumPy": with_numpy,
        "dtaidistance": lambda: [[dtw_cc.lb_keogh(x, y, window=window + 1) for y in Y] for x in X],
    }


RADIUS_10 = {"window": 10}
BOUNDS = [(4, 16), (60, 100), (600, 256)]
lower_bound = partial(Row, function=gpudtw.lower_bound, inputs=two_collections, sizes=BOUNDS)

ROWS = [
    Row("envelope", gpudtw.envelope, one_collection, [(4, 16), (200, 100), (10_000, 256)], envelopes, RADIUS_10),
    Row(
        "envelope, 1 x N", gpudtw.envelope, one_collection, [(1, 16), (1, 20_000), (1, 2_000_000)], envelopes, RADIUS_10
    ),
    # dtaidistance's upper envelope is never below 0, so its bound is looser.
    lower_bound("lower_bound", peers=keogh_bounds, options=RADIUS_10, unchecked=["dtaidistance"]),
    lower_bound("lower_bound, one long among short", inputs=one_long_among_short, sizes=LONG_AMONG_SHORT),
    *(lower_bound(f"lower_bound, {name}", options={"method": name, **RADIUS_10}) for name in ("kim", "yi", "improved")),
]
