"""GPU benchmarks of neighbour search, beside brute force on the same card."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, best_seconds
from bench.workloads import random_walks
from gpudtw._core import gpu_library


def against_brute_force(
    queries: int, candidates: int, length: int, dtype: str, noise: bool, target: float | None
) -> Row:
    series = random_walks(queries + candidates, length + noise, dtype=dtype)
    series = gpudtw.znormalize(gpu_library.cupy().asarray(np.diff(series) if noise else series))
    X, Y, found = series[:queries], series[queries:], {}

    def pruned() -> None:
        found["pruned"] = gpudtw.kneighbors(X, Y, window=0.1)

    def brute() -> None:
        found["brute"] = gpudtw.pairwise(X, Y, window=0.1).argmin(axis=1)

    gpudtw.pairwise(X[: 1 + queries // 10], Y, window=0.1)  # compiles, as one round is enough
    seconds, brute_seconds = best_seconds(pruned), best_seconds(brute, rounds=1)
    np.testing.assert_array_equal(found["pruned"].indices.get()[:, 0], found["brute"].get())
    row: dict[str, Any] = {"seconds": seconds, "brute_seconds": brute_seconds, "pruned": found["pruned"].pruned}
    return row | {"value": brute_seconds / seconds, "unit": "x brute force", "target": target}


def float64_against_float32(queries: int, candidates: int, length: int) -> Row:
    """In white noise nothing prunes, so this shows what screening leaves to do."""
    noise, seconds, found = np.random.default_rng(0).normal(size=(queries + candidates, length)), {}, {}
    for dtype in "float32", "float64":
        series = gpu_library.cupy().asarray(noise.astype(dtype))
        call = partial(gpudtw.kneighbors, series[:queries], series[queries:], window=0.1)
        seconds[dtype], found[dtype] = best_seconds(call), call()
    expected = gpudtw.pairwise(series[:3], series[queries:], window=0.1).min(axis=1)
    np.testing.assert_array_equal(found["float64"].distances.get()[:3, 0], expected.get())
    return {
        "value": seconds["float64"] / seconds["float32"],
        "unit": "x float32",
        "target": 1.3,
        "lower_is_better": True,
    }


def window_selection(count: int, length: int) -> Row:
    X = gpudtw.znormalize(random_walks(count, length, dtype="float32"))
    y, there = X[:, length // 2] > 0, gpu_library.cupy().asarray(X)
    call = partial(gpudtw.select_window, there, y)
    assert call().errors[10] == gpudtw.leave_one_out(X, y, window=0.1, device="cpu").error
    seconds = best_seconds(call, rounds=1)
    ratio = seconds / best_seconds(partial(gpudtw.pairwise, there))
    return {"value": ratio, "unit": "x one matrix", "seconds": seconds}


def cases(tiny: bool) -> Iterator[Case]:
    queries, candidates, length = (3, 20, 16) if tiny else (10_000, 100_000, 256)
    for dtype in ("float32", "float64"):
        yield (
            f"1-NN, {queries} x {candidates} walks, {dtype}",
            partial(against_brute_force, queries, candidates, length, dtype, False, 5),
        )
    yield (
        "1-NN, white noise, float32",
        partial(against_brute_force, queries, candidates // 5, length, "float32", True, 0.8),
    )
    yield "1-NN, white noise, float64", partial(float64_against_float32, queries, candidates // 5, length)
    count = 6 if tiny else 10_000
    yield f"select_window, {count} x {length}, float32", partial(window_selection, count, length)
