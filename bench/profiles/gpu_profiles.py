"""GPU benchmarks of the profile, motifs and discords of a random walk."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, best_seconds
from bench.workloads import random_walks


def seconds(function: Callable[..., Any], count: int, length: int, target: float | None = None) -> Row:
    series, call = random_walks(1, count)[0], partial(function, length=length, window=0.05)
    found, expected = (call(series[: 20 * length], device=device) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-9)
    value = best_seconds(partial(call, series, device="cuda"), rounds=2)
    return {"value": value, "unit": "s", "target": target, "lower_is_better": True}


def cases(tiny: bool) -> Iterator[Case]:
    size = (60, 8) if tiny else (200_000, 256)
    yield "profile, {:,} samples, length {}".format(*size), partial(seconds, gpudtw.profile, *size, 5)
    for function in gpudtw.motifs, gpudtw.discords:
        yield f"the top 3 {function.__name__}", partial(seconds, partial(function, k=3), *size)
