"""Other costs on the CPU: the built-in variants against the default cell, and functions against tslearn."""

from functools import partial

import numpy as np
import pytest

import gpudtw
from bench.workloads import cells_within, random_walks

ours = partial(gpudtw.pairwise, device="cpu", n_jobs=1, progress=False)
VARIANTS = {"absolute": ({"cost": "absolute"}, 0.9), "penalty": ({"penalty": 0.5}, 0.65)}


def cityblock(a, b):
    total = 0.0
    for channel in range(len(a)):
        total += abs(a[channel] - b[channel])
    return total


def in_numpy(a, b):
    return np.abs(a - b).sum()


# name: series, length, channels, function
FUNCTIONS = {
    "length 32": (300, 32, 1, cityblock),
    "length 150": (100, 150, 1, cityblock),
    "length 1000": (20, 1000, 1, cityblock),
    "length 150, 3 channels": (60, 150, 3, cityblock),
    "length 150, 3 channels, NumPy": (60, 150, 3, in_numpy),
    "length 150, 30 channels": (30, 150, 30, cityblock),
}


@pytest.mark.parametrize("library", ["gpudtw", "default cell"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("length", [128, 1024])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(race, variant, length, dtype, library):
    (options, target), X = VARIANTS[variant], random_walks(64_000 // length, length, 1, dtype)
    call = partial(ours, X, **options) if library == "gpudtw" else partial(ours, X)
    call()
    work = cells_within([length] * len(X), None)
    race(f"{variant}, length {length}, {dtype}", library, call, work, target, scales=False, rounds=9)


@pytest.mark.parametrize("library", ["gpudtw", "aeon"])
def test_penalty(race, library):
    from aeon.distances import adtw_pairwise_distance

    X = random_walks(300 if library == "gpudtw" else 40, 256)
    call = (
        partial(ours, X, penalty=0.5)
        if library == "gpudtw"
        else lambda: adtw_pairwise_distance(X, None, None, None, 0.5)
    )
    np.testing.assert_allclose(call() ** (2 if library == "gpudtw" else 1), ours(X, penalty=0.5) ** 2, rtol=1e-10)
    race("penalty against ADTW", library, call, cells_within([256] * len(X), None))


@pytest.mark.parametrize("library", ["gpudtw", "tslearn"])
@pytest.mark.parametrize("theirs", ["built in", "the same"])
@pytest.mark.parametrize("case", FUNCTIONS)
def test_function(race, case, theirs, library):
    """Both compute every entry of a rectangle."""
    from tslearn.metrics import dtw_path_from_metric

    count, length, channels, function = FUNCTIONS[case]
    X = Y = random_walks(count, length, channels)
    call = partial(ours, X, Y, cost=function)
    if library == "tslearn":
        metric = "cityblock" if theirs == "built in" else function
        X, Y = (X[:3], Y[-10:]) if theirs == "built in" else (X[:1], Y[-1:])
        call = partial(lambda: [[dtw_path_from_metric(x, y, metric)[1] for y in Y] for x in X])
    np.testing.assert_allclose(call(), gpudtw.pairwise(X, Y, cost="absolute"), rtol=1e-10)
    race(f"function, {case}; {theirs}", library, call, len(X) * len(Y) * length**2, 5, scales=False, rounds=3)
