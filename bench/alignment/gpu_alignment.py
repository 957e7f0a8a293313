"""GPU benchmarks of step patterns and of matches of any length."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import gpudtw
from bench.gpu_speed import Case, Row, rate
from bench.workloads import query_and_recording, random_walks
from gpudtw._core import gpu_library
from gpudtw.measures import DTW, Slanted


def matrix(count: int, length: int, **options: object) -> Row:
    X = random_walks(count, length, dtype="float32")
    call = partial(gpudtw.pairwise, *[gpu_library.cupy().asarray(part) for part in np.split(X, 2)], **options)
    np.testing.assert_allclose(
        call()[:1].get(), gpudtw.pairwise(X[:1], X[count // 2 :], device="cpu", **options), rtol=1e-4
    )
    return rate((count // 2 * length) ** 2, call)


def locate(length: int, points: int) -> Row:
    query, recording = query_and_recording(length, points, 12)
    call = partial(gpudtw.locate, query, gpu_library.cupy().asarray(recording), k=3, layout="time_first")
    expected = gpudtw.locate(query, recording, k=3, layout="time_first", device="cpu")
    np.testing.assert_allclose([part.get() for part in call()], expected, rtol=1e-10)
    return rate(length * points, call)


def cases(tiny: bool) -> Iterator[Case]:
    size = (4, 16) if tiny else (1000, 256)
    for step in "symmetric2", "symmetricP1":
        yield f"{step}, length {size[1]}", partial(matrix, *size, measure=DTW(step))
    yield f"Slanted(8), length {size[1]}, counting all cells", partial(matrix, *size, window=Slanted(8))
    size = (8, 300) if tiny else (600, 2_000_000)
    yield "locate, {} in {:,} x 12".format(*size), partial(locate, *size)
