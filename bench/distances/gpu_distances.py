"""GPU benchmarks of distance matrices."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, rate
from bench.workloads import cells_within, random_walks
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host

LENGTHS = (32, 50, 100, 128, 150, 256, 300, 500, 512, 777, 1024, 1500, 2048, 3000, 5000, 10_000)


def matrix(
    scale: float,
    length: int,
    dtype: str,
    window: float | None = None,
    channels: int = 1,
    kind: str = "resident",
    target: float | None = None,
) -> Row:
    """A self matrix of about a tenth of a second, or of 30,000 series if that is less."""
    budget = scale * 1e12 / (1 if dtype == "float32" else 3) / channels
    count = min(30_000, 3 + int(math.sqrt(2 * budget / cells_within([length] * 2, window))))
    X: Any = random_walks(count, length, channels, dtype)
    lengths = [length] * count
    if kind == "ragged":
        lengths = np.random.default_rng(0).integers(length // 2, length + 1, count).tolist()
        for series, own in zip(X, lengths, strict=True):
            series[own:] = np.nan
    given = X if kind == "host" else gpu_library.cupy().asarray(X)
    call = partial(gpudtw.pairwise, given, window=window, dtype=dtype, device="cuda")
    expected = gpudtw.pairwise(X[[0, -1]], X[-3:], window=window, dtype=dtype, device="cpu")
    np.testing.assert_allclose(to_host(call()[:: count - 1, -3:]), expected, rtol=1e-4)
    return rate(cells_within(lengths, window), call, target) | {"series": count}


def long_pair(length: int) -> Row:
    x, y = random_walks(2, length, 1, "float32")
    call = partial(gpudtw.distance, x, y, dtype="float32", device="cuda")
    np.testing.assert_allclose(call(), gpudtw.distance(x, y, dtype="float32", device="cpu"), rtol=1e-4)
    return rate(length**2, call)


def cases(tiny: bool) -> Iterator[Case]:
    run = partial(matrix, 1e-7 if tiny else 1)
    for length in LENGTHS[:1] if tiny else LENGTHS:
        share = 1 if 128 <= length <= 2048 else 0.5
        yield f"length {length}, float32", partial(run, length, "float32", target=8.5 * share)
        yield f"length {length}, float64", partial(run, length, "float64", target=3 * share)
        yield f"length {length}, float32, 10% band", partial(run, length, "float32", 0.1, target=5 * share)
    length = 32 if tiny else 512
    yield f"length {length}, float64, 10% band", partial(run, length, "float64", 0.1)
    for channels in (3,) if tiny else (3, 12, 100):
        yield f"length {length}, {channels} channels", partial(run, length, "float32", channels=channels)
    yield f"length {length}, 3 channels, 10% band", partial(run, length, "float32", 0.1, channels=3)
    yield f"lengths {length // 2} to {length}", partial(run, length, "float32", kind="ragged")
    yield f"lengths {length // 2} to {length}, 10% band", partial(run, length, "float32", 0.1, kind="ragged")
    for length in (32,) if tiny else (128, 512, 2048):
        yield f"length {length}, from and to the host", partial(run, length, "float32", kind="host")
    length = 300 if tiny else 100_000
    yield f"one pair of length {length}", partial(long_pair, length)
