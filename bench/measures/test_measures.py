"""The measures on the CPU, beside aeon, wildboar and tslearn."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.peers import channels_first
from bench.workloads import cells_within, random_walks
from tests.public_data import split_file

TARGETS = {"msm": 15, "twe": 15, "erp": 15, "wdtw": 25, "lcss": 25, "frechet": 50, "ddtw": 50}
# wildboar's ERP and TWE give other numbers, for the same work.
WILDBOAR = {"msm", "twe", "erp", "wdtw", "lcss", "ddtw"}
ONE_THREAD = {"device": "cpu", "n_jobs": 1, "progress": False}


def peer_call(library, measure, X):
    if library == "aeon" and measure != "frechet":
        from aeon.distances import pairwise_distance

        return partial(pairwise_distance, channels_first(X), method=measure)
    if library == "wildboar" and measure in WILDBOAR:
        from wildboar.distance import pairwise_distance

        return partial(pairwise_distance, X, metric=measure)
    if library == "tslearn" and measure == "frechet":
        from tslearn.metrics import cdist_frechet

        return partial(cdist_frechet, X)
    pytest.skip(f"{library} has no matrix of {measure}")


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "wildboar", "tslearn"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("length", [128, 1024])
@pytest.mark.parametrize("measure", TARGETS)
def test_matrix(race, measure, length, dtype, library):
    X = random_walks((64_000 if library == "gpudtw" else 8200) // length, length, 1, dtype)
    call = partial(gpudtw.pairwise, X, measure=measure, **ONE_THREAD)
    if library != "gpudtw":
        ours, call = call, peer_call(library, measure, X.astype(np.float64))
        if library != "wildboar" and dtype == "float64":
            np.testing.assert_allclose(ours() ** (2 if measure in ("wdtw", "ddtw") else 1), call(), rtol=1e-9)
    call()
    target = TARGETS[measure] * (1.8 if dtype == "float32" else 1)
    race(f"{measure}, length {length}, {dtype}", library, call, cells_within([length] * len(X), None), target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon"])
@pytest.mark.parametrize("name", ["FiftyWords", "SwedishLeaf"])
def test_nearest_under_msm(race, name, library):
    (X, y), (queries, _) = (gpudtw.load(split_file(name, split)) for split in ("TRAIN", "TEST"))
    model = gpudtw.KNeighborsClassifier(1, measure="msm", **ONE_THREAD).fit(X, y)
    if library == "aeon":
        from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier

        queries, ours = queries[:15], model
        model = KNeighborsTimeSeriesClassifier(distance="msm").fit(X, y)
        np.testing.assert_array_equal(model.predict(queries), ours.predict(queries))
    model.predict(queries)
    race(f"1-NN under MSM, {name}", library, partial(model.predict, queries), queries.size * X.size, 30)
