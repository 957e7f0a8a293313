"""Neighbour search on the CPU. Rates count the cells that brute force would compute."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench import peers
from bench.workloads import cells_within, random_walks
from gpudtw.measures.window import Window
from tests.public_data import train_and_test

ALONE = {"device": "cpu", "n_jobs": 1, "progress": False}
UCR = ["CBF", "FiftyWords", "GunPoint", "Haptics", "ItalyPowerDemand", "SwedishLeaf", "Trace"]


def peer_search(library, queries, candidates, radius):
    length = queries.shape[1]
    if library == "wildboar":
        from wildboar.distance import argmin_distance

        return lambda: argmin_distance(queries, candidates, k=1, **peers.wildboar_options(radius, length))[:, 0]
    from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

    model = KNeighborsTimeSeriesClassifier(distance="dtw", distance_params={"window": peers.share(radius, length)})
    model.fit(candidates, np.arange(len(candidates)))
    return lambda: model.predict(queries)


@pytest.mark.parametrize("library", ["gpudtw", "wildboar", "aeon"])
@pytest.mark.parametrize("data", ["200 in 2000 walks", *UCR])
def test_nearest(race, data, library):
    if data in UCR:
        candidates, _, queries, _ = train_and_test(data)
    else:
        queries, candidates = np.split(gpudtw.znormalize(random_walks(2200, 256)), [200])
    length = queries.shape[1]
    cells = len(candidates) * cells_within([length] * 2, 0.1)
    if library != "gpudtw":
        queries = np.ascontiguousarray(queries[: 2 + int((6e9 if library == "wildboar" else 1e8) / cells)])
    call = partial(gpudtw.kneighbors, queries, candidates, window=0.1, **ALONE)
    expected = call().indices[:, 0]
    if library != "gpudtw":
        call = peer_search(library, queries, np.ascontiguousarray(candidates), Window.parse(0.1).radius(length))
        np.testing.assert_array_equal(call(), expected)
    race(f"1-NN, {data}, 10% window", library, call, len(queries) * cells, None if data in UCR else 20)


@pytest.mark.parametrize("library", ["gpudtw", "brute force"])
@pytest.mark.parametrize(("length", "window"), [(256, 0.1), (128, None), (32, 0.1)])
def test_white_noise(race, library, length, window):
    queries, candidates = np.split(np.random.default_rng(0).normal(size=(2200, length)), [200])
    calls = {
        "gpudtw": lambda: gpudtw.kneighbors(queries, candidates, window=window, **ALONE).indices[:, 0],
        "brute force": lambda: gpudtw.pairwise(queries, candidates, window=window, **ALONE).argmin(axis=1),
    }
    np.testing.assert_array_equal(*(call() for call in calls.values()))
    work = 200 * 2000 * cells_within([length] * 2, window)
    race(f"1-NN, noise of length {length}, window {window}", library, calls[library], work, 1.6, scales=False)


@pytest.mark.parametrize("library", ["gpudtw", "one matrix"])
@pytest.mark.parametrize("data", ["400 x 64 walks", "400 x 256 walks", "4000 x 64 walks", "FiftyWords", "SwedishLeaf"])
def test_select_window(race, data, library):
    if data in UCR:
        X, y = train_and_test(data)[:2]
    else:
        X = gpudtw.znormalize(random_walks(*map(int, data.split()[:3:2])))
        y = X[:, 30] > 0
    calls = {"gpudtw": partial(gpudtw.select_window, X, y, **ALONE), "one matrix": partial(gpudtw.pairwise, X, **ALONE)}
    assert calls["gpudtw"]().errors[10] == gpudtw.leave_one_out(X, y, window=0.1).error
    race(
        f"select_window, {data}",
        library,
        calls[library],
        cells_within([X.shape[1]] * len(X), None),
        1 / 3,
        scales=False,
    )
