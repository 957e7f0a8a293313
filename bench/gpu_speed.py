"""GPU benchmarks. Each checks a sample of its answers against the CPU, then prints one line of JSON.

A time is the best of three whole calls, from a synchronised start to a synchronised end.
"""

import argparse
import json
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import gpudtw
from bench.workloads import cells_within, random_walks
from gpudtw import gpu_library
from gpudtw.arrays import to_host
from gpudtw.backends.cuda import probe

Row = dict[str, Any]
Case = tuple[str, Callable[[], Row]]
LENGTHS = (32, 50, 100, 128, 150, 256, 300, 500, 512, 777, 1024, 1500, 2048, 3000, 5000, 10_000)


def best_seconds(call: Callable[[], Any]) -> float:
    stream, times = gpu_library.cupy().cuda.get_current_stream(), []
    for _ in range(3):
        stream.synchronize()
        start = time.perf_counter()
        call()
        stream.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def rate(cells: float, call: Callable[[], Any], target: float | None = None) -> Row:
    seconds = best_seconds(call)
    return {"value": cells / seconds / 1e12, "unit": "T cells/s", "target": target, "seconds": seconds}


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
    call = partial(gpudtw.pairwise, given, window=window, device="cuda")
    expected = gpudtw.pairwise(X[[0, -1]], X[-3:], window=window, device="cpu")
    np.testing.assert_allclose(to_host(call()[:: count - 1, -3:]), expected, rtol=1e-4)
    return rate(cells_within(lengths, window), call, target) | {"series": count}


def long_pair(length: int) -> Row:
    x, y = random_walks(2, length, 1, "float32")
    call = partial(gpudtw.distance, x, y, device="cuda")
    np.testing.assert_allclose(call(), gpudtw.distance(x, y, device="cpu"), rtol=1e-4)
    return rate(length**2, call)


def distance_cases(tiny: bool) -> Iterator[Case]:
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


SUITES = {"distances": distance_cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--host", action="store_true", help="tiny sizes on host-run CUDA; times mean nothing")
    arguments = parser.parse_args()
    if arguments.host:
        from tests.host_cuda.stand_in import StandIn

        stand_in = StandIn()
        gpu_library.cupy = lambda: stand_in
    print(json.dumps({"card": probe.usable(None).name, "cupy": gpu_library.cupy().__version__}), flush=True)
    for name, case in SUITES[arguments.suite](arguments.host):
        try:
            row = case()
        except Exception as error:  # one failure must not cost the other measurements
            row = {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"}
        print(json.dumps({"name": name, **row}), flush=True)


if __name__ == "__main__":
    main()
