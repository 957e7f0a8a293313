"""Paths, DBA and k-means on the CPU. Every answer is checked against gpudtw's before it is timed."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench import peers
from bench.workloads import cells_within, random_walks
from gpudtw.datasets import cylinder_bell_funnel

ONE_THREAD = {"device": "cpu", "n_jobs": 1, "progress": False}
# name: length, radius, target
PATHS = {
    "one path of 100": (100, None, None),
    "one path of 2000": (2000, None, 5),
    "one path of 6000": (6000, None, 5),
    "one path of 2000, radius 200": (2000, 200, 5),
}
# name: series, length, radius, target
AVERAGES = {
    "DBA, 300 x 256": (300, 256, None, 20),
    "DBA, 300 x 256, radius 26": (300, 256, 26, None),
    "DBA, 20 x 100": (20, 100, None, None),
}
DBA_STEPS = 5
CLUSTERS, ROUNDS, STEPS_A_ROUND = 8, 2, 3


def path_call(library, x, y, radius):
    if library == "aeon":
        from aeon.distances import dtw_alignment_path

        return lambda: dtw_alignment_path(x, y, peers.share(radius, len(x)))[0]
    if library == "dtaidistance":
        from dtaidistance import dtw

        return partial(dtw.warping_path_fast, x, y, window=peers.dtaidistance_options(radius)["window"])
    if library == "tslearn":
        from tslearn.metrics import dtw_path

        return lambda: dtw_path(x, y, sakoe_chiba_radius=radius)[0]
    return lambda: gpudtw.align(x, y, window=radius, device="cpu").path


def average_call(library, X, radius):
    if library == "aeon":
        from aeon.clustering.averaging import elastic_barycenter_average

        options = {"max_iters": DBA_STEPS, "tol": 0, "window": peers.share(radius, X.shape[1])}
        return lambda: elastic_barycenter_average(X[:, None], init_barycenter=X[:1].copy(), **options)[0]
    if library == "dtaidistance":
        from dtaidistance.dtw_barycenter import dba_loop

        options = {"max_it": DBA_STEPS, "thr": None, "window": peers.dtaidistance_options(radius)["window"]}
        return lambda: dba_loop(X, c=X[0].copy(), use_c=True, **options)
    if library == "tslearn":
        from tslearn.barycenters import dtw_barycenter_averaging

        options = {"max_iter": DBA_STEPS, "tol": 0, "metric_params": {"sakoe_chiba_radius": radius}}
        return lambda: dtw_barycenter_averaging(X, init_barycenter=X[0, :, None].copy(), **options)[:, 0]
    return lambda: gpudtw.dba(X, init=X[0], max_iter=DBA_STEPS, tol=0, window=radius, **ONE_THREAD).series


def k_means_call(library, X, monkeypatch):
    """The same rounds from the same centres, each with the same steps of DBA, and a last assignment."""
    starts = X[:CLUSTERS]
    if library == "aeon":
        from aeon.clustering import TimeSeriesKMeans

        model = TimeSeriesKMeans(CLUSTERS, starts[:, None], "dtw", n_init=1, max_iter=ROUNDS + 1, tol=0)
        model.average_params = {"max_iters": STEPS_A_ROUND, "tol": 0}
        return lambda: model.fit(X[:, None]).cluster_centers_[:, 0]
    if library == "tslearn":
        from tslearn.clustering import kmeans

        # It passes no limit on to DBA.
        average = partial(kmeans.dtw_barycenter_averaging_petitjean, max_iter=STEPS_A_ROUND, tol=0)
        monkeypatch.setattr(kmeans, "dtw_barycenter_averaging_petitjean", average)
        model = kmeans.TimeSeriesKMeans(CLUSTERS, max_iter=ROUNDS, tol=0, metric="dtw", init=starts[:, :, None])
        return lambda: model.fit(X).cluster_centers_[:, :, 0]
    model = gpudtw.KMeans(CLUSTERS, init=starts, max_iter=ROUNDS, average_iter=STEPS_A_ROUND, tol=0, **ONE_THREAD)
    return lambda: model.fit(X).cluster_centers_


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "dtaidistance", "tslearn"])
@pytest.mark.parametrize("case", PATHS)
def test_path(race, case, library):
    length, radius, target = PATHS[case]
    x, y = random_walks(2, length)
    call = path_call(library, x, y, radius)
    np.testing.assert_array_equal(call(), path_call("gpudtw", x, y, radius)())
    race(case, library, call, cells_within([length] * 2, radius), target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "dtaidistance", "tslearn"])
@pytest.mark.parametrize("case", AVERAGES)
def test_dba(race, case, library):
    count, length, radius, target = AVERAGES[case]
    if library == "aeon" and radius:
        pytest.skip("aeon stops before its first step in this band")
    X = random_walks(count if library in ("gpudtw", "dtaidistance") else min(count, 100), length)
    call = average_call(library, X, radius)
    np.testing.assert_allclose(call(), average_call("gpudtw", X, radius)(), atol=1e-9)
    race(case, library, call, DBA_STEPS * len(X) * cells_within([length] * 2, radius), target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "tslearn"])
def test_k_means(race, monkeypatch, library):
    X = gpudtw.znormalize(cylinder_bell_funnel(1000)[0])
    call = k_means_call(library, X, monkeypatch)
    centres, ours = call(), k_means_call("gpudtw", X, monkeypatch)()
    if library == "aeon":  # it restarts each average from the mean, so only its inertia compares
        theirs, own = ((gpudtw.pairwise(X, found).min(axis=1) ** 2).sum() for found in (centres, ours))
        assert own <= theirs
    else:
        np.testing.assert_allclose(centres, ours, atol=1e-9)
    cells = len(X) * X.shape[1] ** 2 * (CLUSTERS * (ROUNDS + 1) + ROUNDS * STEPS_A_ROUND)
    race("k-means, 1000 x 128, 8 clusters", library, call, cells, 30)
