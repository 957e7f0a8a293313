"""Paths, DBA and k-means on the CPU. Every answer is checked against gpudtw's before it is timed."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.survey.averages import ROUNDS, STEPS, averages, centres, dba, k_means
from bench.survey.paths import paths
from bench.survey.row import ONE_THREAD
from bench.workloads import cells_within, random_walks
from gpudtw.datasets import cylinder_bell_funnel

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
CLUSTERS = 8


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "dtaidistance", "tslearn"])
@pytest.mark.parametrize("case", PATHS)
def test_path(race, case, library):
    length, radius, target = PATHS[case]
    x, y = random_walks(2, length)
    calls = paths(x, y, radius) | {"gpudtw": lambda: gpudtw.align(x, y, window=radius, device="cpu").path}
    np.testing.assert_array_equal(calls[library](), calls["gpudtw"]())
    race(case, library, calls[library], cells_within([length] * 2, radius), target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "dtaidistance", "tslearn"])
@pytest.mark.parametrize("case", AVERAGES)
def test_dba(race, case, library):
    count, length, radius, target = AVERAGES[case]
    X = random_walks(count if library in ("gpudtw", "dtaidistance") else min(count, 100), length)
    calls = averages(X, radius) | {"gpudtw": lambda: dba(X, window=radius, **ONE_THREAD).series}
    if library not in calls:
        pytest.skip(f"{library} cannot compute this")
    np.testing.assert_allclose(np.squeeze(calls[library]()), calls["gpudtw"](), atol=1e-9)
    race(case, library, calls[library], STEPS * len(X) * cells_within([length] * 2, radius), target)


@pytest.mark.parametrize("library", ["gpudtw", "aeon", "dtaidistance", "tslearn"])
def test_k_means(race, library):
    """The same rounds from the same centres, each with the same steps of DBA, and a last assignment."""
    X = gpudtw.znormalize(cylinder_bell_funnel(1000)[0])
    calls = centres(X, None, CLUSTERS) | {"gpudtw": partial(k_means, X, None, CLUSTERS, **ONE_THREAD)}
    found, ours = np.squeeze(calls[library]()), calls["gpudtw"]()
    if library in ("aeon", "dtaidistance"):  # they start each average afresh, so only their inertia compares
        theirs, own = ((gpudtw.pairwise(X, each).min(axis=1) ** 2).sum() for each in (found, ours))
        assert own <= 1.05 * theirs
    else:
        np.testing.assert_allclose(found, ours, atol=1e-9)
    cells = len(X) * X.shape[1] ** 2 * (CLUSTERS * (ROUNDS + 1) + ROUNDS * STEPS)
    race("k-means, 1000 x 128, 8 clusters", library, calls[library], cells, 30)
