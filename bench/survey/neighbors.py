"""Rows for neighbour search, and the estimators and evaluations built on it."""

from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

import gpudtw
from bench import peers
from bench.peers import Calls, matrices, then, together
from bench.survey.bounds import RADIUS_10
from bench.survey.distances import LONG_AMONG_SHORT, MANY_BY_ONE, NARROW_MATRIX, ODD_MATRIX, RADIUS_1, WIDE_MATRIX
from bench.survey.row import Row
from bench.workloads import (
    labelled,
    odd_lengths,
    one_collection,
    one_long_among_short,
    queries_and_candidates,
    train_and_queries,
)
from gpudtw.measures.window import Window


def nearest(X: Any, Y: Any = None, k: int = 1, window: int | None = None) -> Calls:
    """Indices from each peer's whole matrix, and from the searches that prune."""
    from dtaidistance.subsequence.subsequencesearch import SubsequenceSearch
    from wildboar.distance import argmin_distance

    own = int(Y is None)  # each series is then its own nearest
    candidates = X if Y is None else Y

    def least(distances: np.ndarray) -> np.ndarray:
        return distances.argmin(axis=1) if k + own == 1 else distances.argpartition(range(k + own))[:, own : k + own]

    def wildboar() -> np.ndarray:
        options = peers.wildboar_options(window, len(X[0]))
        return argmin_distance(X, candidates, k=k + own, sorted=True, **options)[:, own:]

    def dtaidistance() -> list[list[int]]:
        options = {"use_c": True, "window": peers.dtaidistance_options(window)["window"]}
        searches = (SubsequenceSearch(x, candidates, dists_options=dict(options), use_c=True) for x in X)
        return [[match.idx for match in search.kbest_matches(k + own)][own:] for search in searches]

    calls = then(matrices(X, Y, window), least)
    if peers.wildboar_takes(X):
        calls |= {"wildboar, search": wildboar, "dtaidistance, search": dtaidistance}
    return calls


def within_radius(X: np.ndarray, Y: np.ndarray, radius: float, window: int) -> Calls:
    from dtaidistance import dtw

    def inside(distances: Any) -> list[np.ndarray]:
        return [np.flatnonzero(row <= radius) for row in np.reshape(distances, (len(X), -1))]

    stacked, block = np.concatenate([X, Y]), ((0, len(X)), (len(X), len(X) + len(Y)))
    options = {"max_dist": radius, "use_c": True, **peers.dtaidistance_options(window)}
    abandoning = partial(dtw.distance_matrix, stacked, block=block, compact=True, **options)
    return then(matrices(X, Y, window) | {"dtaidistance, search": abandoning}, inside)


def left_out_errors(X: np.ndarray, y: np.ndarray, window: int | None = None) -> Calls:
    return then(nearest(X, window=window), lambda indices: np.mean(y[np.ravel(indices)] != y))


def window_errors(X: np.ndarray, y: np.ndarray) -> Calls:
    """Each distinct radius is tried once."""
    length = X.shape[1]
    radii = [*(Window.parse(percent / 100).radius(length) for percent in range(100)), length]
    distinct, places = np.unique(radii, return_inverse=True)
    return together(
        [left_out_errors(X, y, int(radius)) for radius in distinct], lambda errors: np.array(errors)[places]
    )


def predictions(X: np.ndarray, y: np.ndarray, queries: np.ndarray, window: int, n_neighbors: int = 1) -> Calls:
    """The mean of the neighbours' targets, which for one neighbour is its class.

    The peers' estimators wrap these same searches, and add checks that are left out here.
    """
    found = nearest(queries, X, n_neighbors, window)
    return then(found, lambda indices: y[np.reshape(indices, (len(queries), -1))].mean(axis=1))


def fit_and_predict(estimator: str, X: Any, y: np.ndarray, queries: Any, **options: Any) -> np.ndarray:
    return getattr(gpudtw, estimator)(**options).fit(X, y).predict(queries)


def estimator_row(name: str, **fields: Any) -> Row:
    return Row(name, partial(fit_and_predict, name.split(",")[0]), train_and_queries, batch=True, **fields)


def sorted_indices(found: gpudtw.Neighbors) -> list[np.ndarray]:
    return [np.sort(indices) for indices in found.indices]


def white_noise(queries: int, candidates: int, length: int) -> tuple[np.ndarray, ...]:
    """No bound prunes it."""
    return tuple(np.diff(walks) for walks in queries_and_candidates(queries, candidates, length + 1))


SEARCH = [(2, 8, 16), (20, 150, 100), (40, 500, 256)]
LABELLED = [(6, 16), (80, 100), (200, 256)]
TRAIN = [(6, 16), (60, 100), (140, 256)]
kneighbors = partial(
    Row,
    function=gpudtw.kneighbors,
    inputs=queries_and_candidates,
    sizes=SEARCH,
    peers=nearest,
    batch=True,
    answer=attrgetter("indices"),
)
labelled_row = partial(Row, inputs=labelled, batch=True)

ROWS = [
    kneighbors("kneighbors", options=RADIUS_10),
    kneighbors("kneighbors, no band", sizes=[(2, 8, 16), (10, 100, 100), (10, 200, 256)]),
    kneighbors("kneighbors, k = 5", options={"k": 5, **RADIUS_10}),
    kneighbors("kneighbors, k = 100", sizes=[(2, 100, 16), *SEARCH[1:]], options={"k": 100, **RADIUS_10}),
    kneighbors("kneighbors, white noise", inputs=white_noise, options=RADIUS_10),
    kneighbors("kneighbors, radius 1", inputs=one_collection, sizes=NARROW_MATRIX, options=RADIUS_1),
    kneighbors("kneighbors, 1 x N", sizes=[(1, 4, 16), (1, 2000, 100), (1, 20_000, 256)], options=RADIUS_10),
    kneighbors("kneighbors, N x 1", sizes=MANY_BY_ONE),
    kneighbors("kneighbors, odd lengths", inputs=odd_lengths, sizes=ODD_MATRIX),
    kneighbors("kneighbors, one long among short", inputs=one_long_among_short, sizes=LONG_AMONG_SHORT),
    kneighbors("kneighbors, 100 channels", inputs=one_collection, sizes=WIDE_MATRIX),
    kneighbors("kneighbors, lists", options=RADIUS_10, given_as=np.ndarray.tolist),
    kneighbors("kneighbors, DataFrame", options=RADIUS_10, given_as=pd.DataFrame),
    kneighbors(
        "radius_neighbors",
        function=gpudtw.radius_neighbors,
        peers=within_radius,
        options={"radius": 30.0, **RADIUS_10},
        answer=sorted_indices,
    ),
    labelled_row(
        "leave_one_out",
        gpudtw.leave_one_out,
        sizes=LABELLED,
        peers=left_out_errors,
        options=RADIUS_10,
        answer=attrgetter("error"),
    ),
    labelled_row(
        "select_window",
        gpudtw.select_window,
        sizes=[(6, 16), (18, 40), (40, 64)],
        peers=window_errors,
        answer=attrgetter("errors"),
    ),
    estimator_row("KNeighborsClassifier", sizes=TRAIN, peers=predictions, options=RADIUS_10),
    estimator_row("KNeighborsRegressor", sizes=TRAIN, peers=predictions, options={"n_neighbors": 3, **RADIUS_10}),
    estimator_row("AdaptiveClassifier", sizes=[(*size, 3) for size in TRAIN], options=RADIUS_10),
]
