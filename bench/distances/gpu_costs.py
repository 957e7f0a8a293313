"""GPU benchmarks of the absolute cost, the penalty, the measures and cost functions."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, rate
from bench.workloads import cells_within, random_walks
from gpudtw._core import gpu_library

MEASURES = "msm", "twe", "erp", "lcss", "wdtw", "frechet"


def gap(a: np.ndarray, b: np.ndarray) -> float:
    return abs(a[0] - b[0])


def rectangle(count: int, length: int, dtype: str = "float32", target: float | None = None, **options: Any) -> Row:
    X, options = random_walks(count, length, 1, dtype), options | {"dtype": dtype}
    call = partial(gpudtw.pairwise, *map(gpu_library.cupy().asarray, (X, X[::-1].copy())), device="cuda", **options)
    expected = gpudtw.pairwise(X[-2:], X[2::-1], device="cpu", **options)
    np.testing.assert_allclose(call()[-2:, -3:].get(), expected, rtol=1e-4)
    return rate(count**2 * cells_within([length] * 2, options.get("window")), call, target)


def share_of_default(count: int, length: int, dtype: str, target: float, **options: Any) -> Row:
    default, variant = (rectangle(count, length, dtype, **each)["value"] for each in ({}, options))
    return {"value": variant / default, "unit": "of the default rate", "target": target}


def cases(tiny: bool) -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        share = partial(share_of_default, *((4, 32) if tiny else (1200, 512)), dtype)
        yield f"absolute cost, {dtype}", partial(share, 0.9, cost="absolute")
        yield f"penalty, {dtype}", partial(share, 0.65, penalty=0.5)
        for measure in MEASURES:
            target = 1.5 if measure in ("msm", "twe") and dtype == "float32" else None
            size = (4, 32) if tiny else (800, 512)
            yield f"{measure}, {dtype}", partial(rectangle, *size, dtype, target, measure=measure)
    if tiny:  # the host runs no cubin
        return
    vars(np).setdefault("row_stack", np.vstack)  # all that numba-cuda lacks under NumPy 2.5
    for count, length in ((1200, 128), (300, 512), (75, 2048)):
        yield f"function, length {length}", partial(rectangle, count, length, target=0.2, cost=gap)
    yield "function, length 512, float64", partial(rectangle, 300, 512, "float64", cost=gap)
    yield "function, length 512, 10% band", partial(rectangle, 600, 512, cost=gap, window=0.1)
    yield "function, length 30,000", partial(rectangle, 3, 30_000, cost=gap)
