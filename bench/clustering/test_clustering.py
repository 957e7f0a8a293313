"""k-medoids and silhouettes on the CPU. The `kmedoids` package is only an oracle for the loss."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.workloads import random_walks

ONE_THREAD = {"device": "cpu", "n_jobs": 1, "progress": False}


@pytest.mark.parametrize("library", ["gpudtw", "aeon"])
@pytest.mark.parametrize(("measure", "target"), [("dtw", 100), ("msm", 15)])
@pytest.mark.parametrize(("count", "length"), [(300, 128), (2000, 48)])
def test_medoids(race, count, length, measure, target, library):
    X = gpudtw.znormalize(random_walks(count, length))
    model = gpudtw.KMedoids(8, measure=measure, random_state=0, **ONE_THREAD)
    if library == "aeon":
        model = pytest.importorskip("aeon.clustering").TimeSeriesKMedoids(8, distance=measure, n_init=1, random_state=0)
    model.fit(X[:20])
    race(f"KMedoids, {count} x {length}, {measure}", library, partial(model.fit, X), count**2, target, rounds=1)


@pytest.mark.parametrize("measure", ["dtw", "msm"])
@pytest.mark.parametrize("count", [300, 2000])
def test_the_loss_is_faster_pams(count, measure):
    X = gpudtw.znormalize(random_walks(count, 48))
    oracle, matrix = pytest.importorskip("kmedoids"), gpudtw.pairwise(X, measure=measure)
    theirs = np.mean([oracle.fasterpam(matrix, 8, random_state=seed, n_cpu=1).loss for seed in range(10)])
    ours = np.mean([gpudtw.KMedoids(8, measure=measure, random_state=seed).fit(X).inertia_ for seed in range(10)])
    print(f"The loss is {ours / theirs:.4f} times FasterPAM's.")
    assert ours < 1.005 * theirs


def test_a_sample_loses_little():
    X, options = gpudtw.znormalize(random_walks(5000, 128)), {"window": 0.1, "n_clusters": 10}
    whole = gpudtw.KMedoids(random_state=0, **options).fit(X).inertia_
    sampled = [gpudtw.KMedoids(sample_size=1500, random_state=seed, **options).fit(X).inertia_ for seed in range(5)]
    print(f"The loss is {np.mean(sampled) / whole:.4f} times that from the whole matrix.")
    assert np.mean(sampled) < 1.02 * whole


@pytest.mark.parametrize("library", ["gpudtw", "one matrix"])
def test_selection(race, library):
    X = random_walks(3000, 256)
    call = partial(gpudtw.select_clusters, method="kmedoids") if library == "gpudtw" else gpudtw.pairwise
    call(X[:20])
    race("select_clusters, 3,000 x 256", library, partial(call, X, **ONE_THREAD), 1e9, 0.5, scales=False, rounds=1)


@pytest.mark.parametrize("library", ["gpudtw", "their distances"])
def test_silhouettes(race, library):
    """The distances of a part are timed, since all would not fit in memory."""
    X = random_walks(50_000 if library == "gpudtw" else 12_000, 64)
    call = partial(gpudtw.pairwise, window=0.1, condensed=True, **ONE_THREAD)
    if library == "gpudtw":
        call = lambda X: gpudtw.silhouette(X, np.arange(len(X)) % 10, window=0.1, **ONE_THREAD)  # noqa: E731
    call(X[:100])
    race("silhouette, 50,000 x 64, 10% window", library, partial(call, X), len(X) ** 2, 1 / 1.1, scales=False, rounds=1)
