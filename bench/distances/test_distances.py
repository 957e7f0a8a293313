"""Distances on the CPU. Every answer is checked against gpudtw's before it is timed."""

import math
from functools import partial

import numpy as np
import pytest

import gpudtw
from bench import peers
from bench.workloads import cells_within, random_walks
from gpudtw.measures.window import Window

PEER_CELLS = 1e8  # about a third of a second

# name: series, length, channels, dtype, window, ragged, target
MATRICES = {
    **{
        f"{count} x {length}, {dtype}": (count, length, 1, dtype, None, False, target)
        for dtype, target in (("float64", 50), ("float32", 100))
        for count, length in ((500, 128), (500, 333), (500, 1024), (500, 2048))
    },
    **{f"500 x {length}, 10% window": (500, length, 1, "float64", 0.1, False, 40) for length in (128, 500, 2048)},
    "1000 x 200, radius 1": (1000, 200, 1, "float64", 1, False, None),
    "1000 x 24": (1000, 24, 1, "float64", None, False, 20),
    "1000 x 32": (1000, 32, 1, "float64", None, False, 20),
    "500 x 100 to 200": (500, 200, 1, "float64", None, True, 25),
    "500 x 100, 3 channels": (500, 100, 3, "float64", None, False, 15),
    "500 x 100, 12 channels": (500, 100, 12, "float64", None, False, 15),
    "100 x 100, 100 channels": (100, 100, 100, "float64", None, False, None),
    "10 x 150": (10, 150, 1, "float64", None, False, None),
}
# name: length, window, target, whether the target scales with the vectors
PAIRS = {
    "one pair of 100": (100, None, 1, False),
    "one pair of 2000": (2000, None, 15, True),
    "one pair of 10000": (10_000, None, 15, True),
    "one pair of 2000, 10% window": (2000, 0.1, None, False),
    "one pair of 5000, radius 2": (5000, 2, None, False),
}


def radius_of(window, length):
    return None if window is None else Window.parse(window).radius(length)


@pytest.mark.parametrize("library", ["gpudtw", *peers.PEERS])
@pytest.mark.parametrize("case", MATRICES)
def test_matrix(race, case, library):
    count, length, channels, dtype, window, ragged, target = MATRICES[case]
    X = random_walks(count, length, channels)
    if ragged:
        X = [x[:n] for x, n in zip(X, np.random.default_rng(0).integers(length // 2, length + 1, count), strict=True)]
    ours = partial(gpudtw.pairwise, window=window, dtype=dtype, device="cpu", n_jobs=1, progress=False)
    if library == "gpudtw":
        call = partial(ours, X if ragged else X.astype(dtype))
        ours(X[:40])
    else:
        X = X[: 2 + int(math.sqrt(2 * PEER_CELLS / length**2 / (1 + channels / 8)))]
        call = peers.matrices(X, window=radius_of(window, length)).get(library)
        if call is None:
            pytest.skip(f"{library} cannot compute this")
        np.testing.assert_allclose(ours(X), call(), rtol=1e-4 if dtype == "float32" else 1e-10)
    race(case, library, call, cells_within([len(x) for x in X], window), target)


@pytest.mark.parametrize("library", ["gpudtw", *peers.PEERS])
@pytest.mark.parametrize("case", PAIRS)
def test_pair(race, case, library):
    length, window, target, scales = PAIRS[case]
    x, y = random_walks(2, length)
    call = ours = partial(gpudtw.distance, x, y, window=window, device="cpu")
    if library != "gpudtw":
        call = peers.pairs(x, y, radius_of(window, length))[library]
    np.testing.assert_allclose(call(), ours(), rtol=1e-10)
    race(case, library, call, cells_within([length] * 2, window), target, scales)


@pytest.mark.parametrize(("library", "threads"), [("gpudtw", 2), ("one thread", 1)])
def test_threads(race, library, threads):
    X = random_walks(600, 256)
    call = partial(gpudtw.pairwise, X, device="cpu", n_jobs=threads, progress=False)
    np.testing.assert_array_equal(call()[:40, :40], gpudtw.pairwise(X[:40], device="cpu"))
    race("two threads against one", library, call, cells_within([256] * 600, None), 1.8, scales=False)
