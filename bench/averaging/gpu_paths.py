"""GPU benchmarks of paths and averages. Cells are those of DBA's iterations, not of its start or final cost."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, rate
from bench.workloads import cells_within, random_walks
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host


def average(
    count: int,
    length: int,
    dtype: str = "float32",
    window: float | None = None,
    channels: int = 1,
    kind: str = "resident",
    target: float | None = None,
) -> Row:
    X = random_walks(count, length, channels, dtype)
    # Whole numbers keep the first step's costs exact, so that both devices must choose the same paths.
    sample = X[:100].round()
    step = partial(gpudtw.dba, sample, init=sample[0], max_iter=1, window=window)
    np.testing.assert_allclose(step(device="cuda").series, step(device="cpu").series, rtol=1e-4, atol=1e-4)

    given: Any = X if kind == "host" else gpu_library.cupy().asarray(X)
    iterations = 30 if count > 100 else 2
    init = given[0] if kind == "resident" else "medoid"
    call = partial(gpudtw.dba, given, init=init, max_iter=iterations, tol=0, window=window, device="cuda")
    found, again = call(), call()
    np.testing.assert_array_equal(to_host(found.series), to_host(again.series))
    distances = to_host(gpudtw.pairwise(found.series[None], given, window=window, device="cuda"))
    np.testing.assert_allclose(found.cost, (distances.astype(float) ** 2).sum(), rtol=1e-4)
    return rate(iterations * count * cells_within([length] * 2, window), call, target)


def long_path(length: int, window: int | None = None) -> Row:
    x, y = random_walks(2, length, 1, "float32")
    call = partial(gpudtw.align, x, y, window=window, dtype="float32", device="cuda")
    distance, path = call()
    np.testing.assert_allclose(
        distance, gpudtw.distance(x, y, window=window, dtype="float32", device="cuda"), rtol=1e-6
    )
    np.testing.assert_allclose(np.linalg.norm(x[path[:, 0]].astype(float) - y[path[:, 1]]), distance, rtol=1e-3)
    return rate(cells_within([length] * 2, window), call)


def cases(tiny: bool) -> Iterator[Case]:
    count, length, long = (9, 40, 600) if tiny else (10_000, 512, 100_000)
    name, run = f"DBA, {count} x {length}", partial(average, count, length)
    yield f"{name}, float32", partial(run, target=1)
    yield f"{name}, float32, with the medoid", partial(run, kind="medoid", target=1)
    yield f"{name}, float32, with the medoid, from the host", partial(run, kind="host")
    yield f"{name}, float64", partial(run, "float64")
    yield f"{name}, float32, 10% band", partial(run, window=0.1)
    yield f"{name}, float32, 3 channels", partial(run, channels=3)
    for shape in [] if tiny else [(100_000, 128), (500, 2048)]:
        yield "DBA, {} x {}, float32".format(*shape), partial(average, *shape)
    yield f"one path of length {long}", partial(long_path, long)
    yield f"one path of length {long}, radius {long // 100}", partial(long_path, long, long // 100)
