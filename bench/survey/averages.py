"""Rows for averaging and clustering. Every library takes the same number of steps."""

from functools import partial
from operator import attrgetter
from typing import Any
from unittest import mock

import numpy as np

import gpudtw
from bench import peers
from bench.peers import Calls, matrices, then
from bench.survey.distances import MATRIX, RADIUS_1
from bench.survey.neighbors import estimator_row
from bench.survey.row import Row
from bench.workloads import labelled, odd_lengths, one_collection

STEPS, CLUSTERS, ROUNDS = 3, 3, 2


def dba(X: Any, **options: Any) -> gpudtw.Average:
    return gpudtw.dba(X, init=X[0], max_iter=STEPS, tol=0, **options)


def dtaidistance_average(X: Any, start: np.ndarray, window: int | None = None) -> np.ndarray:
    from dtaidistance.dtw_barycenter import dba_loop

    band = peers.dtaidistance_options(window)["window"]
    return dba_loop(X, c=start.copy(), use_c=True, max_it=STEPS, thr=None, window=band)


def averages(X: Any, window: int | None = None) -> Calls:
    """wildboar is left out: it traces paths in Python."""
    from aeon.clustering.averaging import elastic_barycenter_average
    from tslearn.barycenters import dtw_barycenter_averaging

    transposed, start = peers.channels_first(X), X[0].reshape(len(X[0]), -1)
    limits = {"max_iter": STEPS, "tol": 0, "metric_params": {"sakoe_chiba_radius": window}}
    calls = {
        "dtaidistance": partial(dtaidistance_average, X, X[0], window),
        "tslearn": lambda: dtw_barycenter_averaging(X, init_barycenter=start.copy(), **limits),
    }
    if window is None and not isinstance(X, list):  # in a band, aeon stops before its first step
        options = {"max_iters": STEPS, "tol": 0}
        calls["aeon"] = lambda: elastic_barycenter_average(transposed, init_barycenter=start.T.copy(), **options).T
    return calls


def most_central(distances: np.ndarray) -> int:
    return int((distances**2).sum(axis=1).argmin())


def medoids(X: np.ndarray) -> Calls:
    return then(matrices(X), most_central)


def k_means(X: np.ndarray, y: Any, count: int = CLUSTERS, **options: Any) -> np.ndarray:
    model = gpudtw.KMeans(count, init=X[:count], max_iter=ROUNDS, average_iter=STEPS, tol=0, **options)
    return model.fit(X).cluster_centers_


def centres(X: np.ndarray, y: Any, count: int = CLUSTERS) -> Calls:
    from aeon.clustering import TimeSeriesKMeans
    from dtaidistance.clustering.kmeans import KMeans
    from tslearn.clustering import kmeans

    starts = X[:count]

    def aeon() -> Any:
        limits = {"max_iter": ROUNDS + 1, "tol": 0, "average_params": {"max_iters": STEPS, "tol": 0}}
        return TimeSeriesKMeans(count, starts[:, None], "dtw", n_init=1, **limits).fit(X[:, None]).cluster_centers_

    def dtaidistance() -> Any:
        model = KMeans(count, ROUNDS, STEPS, thr=0, dists_options={"use_c": True}, show_progress=False)
        model.kmeansplusplus_centers = lambda _: list(starts)  # it has no option for the starts
        model.fit(X, use_parallel=False)
        return model.means

    def tslearn() -> np.ndarray:
        model = kmeans.TimeSeriesKMeans(count, max_iter=ROUNDS, tol=0, metric="dtw", init=starts[:, :, None])
        limited = partial(kmeans.dtw_barycenter_averaging_petitjean, max_iter=STEPS, tol=0)
        with mock.patch.object(kmeans, "dtw_barycenter_averaging_petitjean", limited):  # it passes no limit on
            return model.fit(X).cluster_centers_

    return {"aeon": aeon, "dtaidistance": dtaidistance, "tslearn": tslearn}


def centroid_predictions(X: np.ndarray, y: np.ndarray, queries: np.ndarray, **limits: Any) -> Calls:
    """No peer has the estimator, so it is put together from the peer with the fastest DBA."""

    def dtaidistance() -> np.ndarray:
        classes = [X[y == label] for label in np.unique(y)]
        starts = [members[most_central(matrices(members)["dtaidistance"]())] for members in classes]
        centroids = np.array(list(map(dtaidistance_average, classes, starts)))
        return matrices(queries, centroids)["dtaidistance"]().argmin(axis=1)

    return {"dtaidistance": dtaidistance}


AVERAGE = [(4, 16), (100, 100), (300, 256)]
CLASSES = [(9, 16), (60, 100), (100, 256)]
average = partial(Row, function=dba, inputs=one_collection, peers=averages, batch=True, answer=attrgetter("series"))

ROWS = [
    average("dba", sizes=AVERAGE),
    average("dba, radius 1", sizes=[(4, 16), (300, 100), (3000, 256)], options=RADIUS_1),
    average("dba, odd lengths", inputs=odd_lengths, sizes=[(5, 17), (101, 101), (301, 251)]),
    average("dba, 100 channels", sizes=[(3, 25, 100), (15, 50, 100), (50, 100, 100)]),
    Row("medoid", gpudtw.medoid, one_collection, MATRIX, medoids, batch=True),
    Row("synthesize", gpudtw.synthesize, labelled, CLASSES, options={"random_state": 0}, batch=True),
    # aeon and dtaidistance start each average afresh, and so end at other centres.
    Row("KMeans", k_means, labelled, CLASSES, centres, batch=True, unchecked=["aeon", "dtaidistance"]),
    estimator_row(
        "NearestCentroid",
        sizes=CLASSES,
        peers=centroid_predictions,
        options={"max_iter": 1, "average_iter": STEPS, "tol": 0},
    ),
]
