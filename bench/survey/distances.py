"""Rows for distances and their matrices."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

import gpudtw
from bench import peers
from bench.peers import Calls, matrices, pairs, then, together
from bench.survey.row import Row
from bench.workloads import (
    odd_lengths,
    one_collection,
    one_long_among_short,
    queries_and_candidates,
    query_and_recording,
    two_collections,
    two_walks,
)

PAIR = [(16,), (500,), (5000,)]
NARROW_PAIR = [(16,), (3000,), (30_000,)]
UNEQUAL_PAIR = [(7, 13), (331, 777), (3001, 7919)]
ONE_STEP_PAIR = [(1, 16), (1, 2000), (1, 1_000_000)]
WIDE_PAIR = [(25, 100), (150, 100), (1000, 100)]
MATRIX = [(4, 16), (40, 100), (64, 256)]
NARROW_MATRIX = [(4, 16), (150, 100), (400, 256)]
WIDE_MATRIX = [(3, 25, 100), (12, 50, 100), (24, 100, 100)]
ODD_MATRIX = [(5, 17), (53, 101), (97, 251)]
LONG_AMONG_SHORT = [(4, 16, 200), (30, 32, 5000), (60, 32, 50_000)]
ONE_BY_MANY = [(1, 4, 16), (1, 500, 100), (1, 2000, 256)]
MANY_BY_ONE = [(many, one, length) for one, many, length in ONE_BY_MANY]
PAIRED = [(4, 16), (500, 100), (2000, 256)]
RADIUS_1 = {"window": 1}


def paired_distances(X: np.ndarray, Y: np.ndarray, window: int | None = None) -> Calls:
    from wildboar.distance import paired_distance

    calls = together([pairs(x, y, window) for x, y in zip(X, Y, strict=True)])
    if peers.wildboar_takes(X):
        calls["wildboar"] = partial(paired_distance, X, Y, **peers.wildboar_options(window, X.shape[1]))
    return calls


def condensed_matrices(X: np.ndarray, condensed: bool) -> Calls:
    return then(matrices(X), partial(squareform, checks=False))


def independent_matrices(X: np.ndarray, mode: str) -> Calls:
    return together([matrices(np.ascontiguousarray(channel)) for channel in np.moveaxis(X, 2, 0)], sum)


def best_rotations(x: np.ndarray, y: np.ndarray, rotations: bool) -> Calls:
    return then(matrices(np.array([np.roll(x, shift) for shift in range(len(x))]), y[None]), np.min)


def absolute_matrices(X: np.ndarray, cost: str) -> Calls:
    from dtaidistance import dtw

    return {"dtaidistance": partial(dtw.distance_matrix, X, use_c=True, use_pruning=False, inner_dist="euclidean")}


def amerced_matrices(X: np.ndarray, penalty: float) -> Calls:
    from aeon.distances import adtw_pairwise_distance
    from dtaidistance import dtw

    return {
        "aeon": lambda: np.sqrt(adtw_pairwise_distance(X, warp_penalty=penalty)),
        "dtaidistance": partial(dtw.distance_matrix, X, use_c=True, use_pruning=False, penalty=penalty**0.5),
    }


def gap(a: np.ndarray, b: np.ndarray) -> float:
    return abs(a[0] - b[0])


def metric_distances(x: np.ndarray, y: np.ndarray, cost: Any) -> Calls:
    """tslearn gets the same metric built in, which is far quicker for it than the function."""
    from tslearn.metrics import dtw_path_from_metric

    return {"tslearn": lambda: dtw_path_from_metric(x, y, "cityblock")[1]}


def metric_matrices(X: np.ndarray, cost: Any) -> Calls:
    """The peer computes each pair once, and gpudtw in both orders."""
    return together([metric_distances(x, y, cost) for x, y in combinations(X, 2)], squareform)


def float32(array: np.ndarray) -> Any:
    return array.astype(np.float32)


distance = partial(Row, function=gpudtw.distance, peers=pairs)
paired = partial(Row, function=gpudtw.paired, inputs=two_collections, peers=paired_distances, batch=True)
pairwise = partial(Row, function=gpudtw.pairwise, inputs=one_collection, sizes=MATRIX, peers=matrices, batch=True)

ROWS = [
    distance("distance", inputs=two_walks, sizes=PAIR),
    distance("distance, radius 1", inputs=two_walks, sizes=NARROW_PAIR, options=RADIUS_1),
    distance("distance, odd lengths", inputs=query_and_recording, sizes=UNEQUAL_PAIR),
    distance("distance, one step against many", inputs=query_and_recording, sizes=ONE_STEP_PAIR),
    distance("distance, 100 channels", inputs=two_walks, sizes=WIDE_PAIR),
    distance("distance, lists", inputs=two_walks, sizes=PAIR, given_as=np.ndarray.tolist),
    distance("distance, pandas Series", inputs=two_walks, sizes=PAIR, given_as=pd.Series),
    Row(
        "distance, rotations", gpudtw.distance, two_walks, [(16,), (150,), (450,)], best_rotations, {"rotations": True}
    ),
    paired("paired", sizes=PAIRED),
    paired("paired, radius 1", sizes=[(4, 16), (1000, 100), (10_000, 256)], options=RADIUS_1),
    paired("paired, 100 channels", sizes=[(3, 25, 100), (60, 50, 100), (250, 100, 100)]),
    pairwise("pairwise"),
    pairwise("pairwise, float32", given_as=float32, tolerance=1e-4),
    pairwise("pairwise, condensed", peers=condensed_matrices, options={"condensed": True}),
    pairwise("pairwise, radius 10", sizes=[(4, 16), (80, 100), (200, 256)], options={"window": 10}),
    pairwise("pairwise, radius 1", sizes=NARROW_MATRIX, options=RADIUS_1),
    pairwise("pairwise, 1 x N", inputs=queries_and_candidates, sizes=ONE_BY_MANY),
    pairwise("pairwise, N x 1", inputs=queries_and_candidates, sizes=MANY_BY_ONE),
    pairwise("pairwise, series of one step", sizes=[(4, 1), (150, 1), (1500, 1)], batch=False),
    pairwise("pairwise, short series", sizes=[(4, 8), (150, 8), (1200, 8)]),
    pairwise("pairwise, odd lengths", inputs=odd_lengths, sizes=ODD_MATRIX),
    pairwise("pairwise, one long among short", inputs=one_long_among_short, sizes=LONG_AMONG_SHORT),
    pairwise("pairwise, 100 channels", sizes=WIDE_MATRIX),
    pairwise(
        "pairwise, independent channels",
        sizes=[(4, 16, 3), (25, 100, 3), (40, 256, 3)],
        peers=independent_matrices,
        options={"mode": "independent"},
    ),
    pairwise("pairwise, absolute cost", peers=absolute_matrices, options={"cost": "absolute"}),
    pairwise("pairwise, penalty", peers=amerced_matrices, options={"penalty": 0.5}),
    pairwise("pairwise, cost function", peers=metric_matrices, options={"cost": gap}, sizes=[*MATRIX[:2], (30, 256)]),
    distance("distance, cost function", inputs=two_walks, sizes=PAIR, peers=metric_distances, options={"cost": gap}),
    pairwise("pairwise, lists", given_as=np.ndarray.tolist),
    pairwise("pairwise, DataFrame", given_as=pd.DataFrame),
]
