"""Alignments of recordings with their paths, beside librosa, dtw-python and tslearn."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.workloads import random_walks, two_walks
from gpudtw.measures import DTW, Itakura

ONE_THREAD = {"device": "cpu", "n_jobs": 1, "progress": False}


@pytest.mark.parametrize("library", ["gpudtw", "librosa"])
@pytest.mark.parametrize("cost", ["euclidean", "cosine"])
@pytest.mark.parametrize(("channels", "target"), [(12, 20), (80, 7)])
def test_path(race, channels, target, cost, library):
    x, y = two_walks(5000, channels)
    call = ours = partial(gpudtw.align, x, y, cost=cost, **ONE_THREAD)
    if library == "librosa":
        import librosa

        call = partial(librosa.sequence.dtw, x.T, y.T, metric=cost)
        np.testing.assert_array_equal(call()[1][::-1], ours().path)
    call()
    race(f"path, 5,000 x 5,000 x {channels}, {cost}", library, call, 5000**2, target)


@pytest.mark.parametrize("library", ["gpudtw", "dtw-python"])
@pytest.mark.parametrize(("step", "target"), [("symmetric2", 15), ("symmetricP1", 10)])
def test_step_pattern(race, step, target, library):
    x, y = two_walks(3000, 12)
    call = ours = partial(gpudtw.align, x, y, cost="euclidean", measure=DTW(step), **ONE_THREAD)
    if library == "dtw-python":
        import dtw

        call = partial(dtw.dtw, x, y, step_pattern=step)
        np.testing.assert_array_equal(np.column_stack(((found := call()).index1, found.index2)), ours().path)
    call()
    race(f"path, 3,000 x 3,000 x 12, {step}", library, call, 3000**2, target)


@pytest.mark.parametrize("library", ["gpudtw", "librosa"])
def test_locate(race, library):
    recording = np.random.default_rng(0).random((200_000, 12))
    query = recording[70_000 + np.arange(600) * 5 // 4]
    call = ours = partial(gpudtw.locate, query, recording, cost="euclidean", **ONE_THREAD)
    if library == "librosa":
        import librosa

        call = partial(librosa.sequence.dtw, query.T, recording.T, subseq=True)
        assert call()[1][[-1, 0], 1].tolist() == [ours().starts[0], ours().ends[0] - 1]
    call()
    race("locate, 600 in 200,000 x 12", library, call, 600 * 200_000, 15)


@pytest.mark.parametrize("library", ["gpudtw", "librosa", "tslearn"])
@pytest.mark.parametrize("shape", [(448, 1500), (5000, 5000)], ids=str)
def test_own_costs(race, shape, library):
    costs = np.random.default_rng(0).random(shape)
    call = partial(gpudtw.align_costs, costs)
    if library == "librosa":
        import librosa

        call = partial(librosa.sequence.dtw, C=costs)
        np.testing.assert_array_equal(call()[1][::-1], gpudtw.align_costs(costs).path)
    elif library == "tslearn":
        from tslearn.metrics import dtw_path_from_metric

        call = partial(dtw_path_from_metric, costs, metric="precomputed")
    call()
    race(f"align_costs, {shape[0]} x {shape[1]}", library, call, costs.size, 4)


@pytest.mark.parametrize("library", ["gpudtw", "tslearn", "aeon"])
@pytest.mark.parametrize("length", [24, 256])
def test_itakura_matrix(race, length, library):
    X, Y = np.split(random_walks(12_000 // length * 2, length), 2)
    call = partial(gpudtw.pairwise, X, Y, window=Itakura(2), **ONE_THREAD)
    if library == "tslearn":
        from tslearn.metrics import cdist_dtw

        X = X[:20]
        call = partial(cdist_dtw, X, Y, global_constraint="itakura", itakura_max_slope=2.0)
        np.testing.assert_allclose(call(), gpudtw.pairwise(X, Y, window=Itakura(2)))
    elif library == "aeon":
        from aeon.distances import dtw_pairwise_distance

        call = partial(dtw_pairwise_distance, X, Y, itakura_max_slope=2 / length)  # It takes a share of the length.
    call()
    race(f"Itakura matrix, length {length}", library, call, len(X) * len(Y) * length**2, 2, scales=False)
