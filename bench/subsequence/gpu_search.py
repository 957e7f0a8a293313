"""GPU benchmarks of subsequence search in a random walk that is already on the card."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, best_seconds
from bench.workloads import random_walks
from gpudtw._core import gpu_library


def walk_search(points: int, length: int, window: float, k: int, target: float | None) -> Row:
    cupy = gpu_library.cupy()
    if points > 10**6:
        series = cupy.random.default_rng(0).standard_normal(points)
        cupy.cumsum(series, out=series)
    else:
        series = cupy.asarray(random_walks(1, points)[0])
    query = random_walks(1, length, seed=1)[0]
    call = partial(gpudtw.search, query, series, k=k, window=window)
    distances, starts = (array.get() for array in call())
    first = max(0, int(starts[0]) - 500_000)
    nearby = gpudtw.search(query, series[first : first + 1_000_000].get(), window=window, device="cpu")
    np.testing.assert_allclose([nearby.distances[0], first + nearby.starts[0]], [distances[0], starts[0]], rtol=1e-10)
    return {"value": best_seconds(call, rounds=2), "unit": "s", "target": target, "lower_is_better": True}


def cases(tiny: bool) -> Iterator[Case]:
    sizes = [(10**9, 128, 0.05, 1, 0.5), (10**9, 128, 0.05, 100, None), (10**8, 1024, 0.2, 1, None)]
    for size in [(300, 16, 0.1, 2, None)] if tiny else sizes:
        yield "search {:.0e} points, query {}, {:.0%}, k={}".format(*size), partial(walk_search, *size)
