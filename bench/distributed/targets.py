"""Checks answers from clusters and stores, then prints each figure beside its target.

python -m bench.distributed.targets [workers] [zarr] [memory] [scheduler] [--shrink FACTOR] [--folder PATH]
"""

import argparse
import gc
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import psutil

import gpudtw
from bench.distributed.local_cluster import local_client
from bench.workloads import random_walks
from gpudtw._distributed import tiling

LOCAL = {"device": "cpu", "n_jobs": 2}


class Figure(NamedTuple):
    name: str
    value: str
    target: str
    met: bool


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


def series_for(seconds: float, length: int, dtype: str) -> np.ndarray:
    """As many as keep two threads busy for so long."""
    trial = random_walks(200_000 // length, length, dtype=dtype)
    fastest = min(timed(lambda: gpudtw.pairwise(trial, **LOCAL))[0] for _ in range(3))
    return random_walks(int(len(trial) * (seconds / fastest) ** 0.5), length, dtype=dtype)


def workers(shrink: float, folder: Path) -> Figure:
    X = series_for(60 / shrink, 256, "float64")
    local, expected = timed(lambda: gpudtw.pairwise(X, **LOCAL))
    with local_client(2) as client:
        gpudtw.pairwise(X[:600], client=client, device="cpu")  # loads the kernels
        remote, found = timed(lambda: gpudtw.pairwise(X, client=client, device="cpu"))
    np.testing.assert_array_equal(found, expected)
    value = f"{local / remote:.1%} ({len(X):,} series: {remote:.1f} s against {local:.1f} s)"
    return Figure("Rate of two workers, of two threads'", value, "85% or more", local / remote >= 0.85)


def zarr(shrink: float, folder: Path) -> Figure:
    X = series_for(4 / shrink, 256, "float32")
    gpudtw.pairwise(X[:8], out=folder / "warm.zarr")
    plain, stored = [], []
    for turn in range(2):
        seconds, expected = timed(lambda: gpudtw.pairwise(X, **LOCAL))
        plain.append(seconds)
        seconds, found = timed(lambda turn=turn: gpudtw.pairwise(X, out=folder / f"{turn}.zarr", **LOCAL))
        stored.append(seconds)
        np.testing.assert_array_equal(found[:], expected)
    added = min(stored) / min(plain) - 1
    value = f"{added:.1%} ({len(X):,} float32 series: {min(stored):.1f} s against {min(plain):.1f} s)"
    return Figure("Time that Zarr adds at length 256", value, "under 15%", added < 0.15)


def _peak_bytes() -> int:
    """Linux carries ru_maxrss over from the parent process, but not VmHWM."""
    status = Path("/proc/self/status")
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _write_large(count: int, path: Path) -> tuple[float, int, int]:
    X = random_walks(count, 8, dtype="float32")
    with local_client(2) as client:
        seconds, stored = timed(lambda: gpudtw.pairwise(X, out=path, client=client, device="cpu"))
        peaks = _peak_bytes(), max(client.run(_peak_bytes).values())
    rows, columns = (np.random.default_rng(seed).integers(0, count, 12) for seed in (1, 2))
    rows[:2] = columns[:2] = 0, count - 1
    np.testing.assert_array_equal(stored.oindex[rows, columns], gpudtw.pairwise(X[rows], X[columns], device="cpu"))
    return seconds, *peaks


def memory(shrink: float, folder: Path) -> Figure:
    count = int(50_000 / shrink**0.5)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        seconds, caller, worker = fresh.submit(_write_large, count, folder / "large.zarr").result()
    value = f"caller with scheduler {caller / 1e6:.0f} MB, a worker {worker / 1e6:.0f} MB ({seconds:.0f} s)"
    return Figure(f"Peak memory, {count:,} x {count:,} float32", value, "under 1 GB", max(caller, worker) < 1e9)


def _scheduler_growth(tiles: int) -> tuple[int, int, int]:
    """The tasks, the most that the scheduler knew at once, and its growth during the last third."""
    X, samples = random_walks(1000, 8), []
    with local_client(2) as client:

        def sample(*_: Any) -> None:
            if len(samples) % 500 == 0:
                gc.collect()
            samples.append((len(client.cluster.scheduler.tasks), psutil.Process().memory_info().rss))

        out = np.full((len(X), len(X)), np.nan)
        with (
            mock.patch.multiple(tiling, MIN_CELLS=1, TILES=2 * tiles),
            mock.patch("gpudtw._engine.progress.Progress.advance", sample),
        ):
            gpudtw.pairwise(X, out=out, client=client, device="cpu")
    np.testing.assert_array_equal(out, gpudtw.pairwise(X, device="cpu"))
    known, resident = np.array(samples).T
    return len(samples), int(known.max()), int(resident[-1] - resident[-len(samples) // 3])


def scheduler(shrink: float, folder: Path) -> Figure:
    """The verdict is on the tasks that it holds. Resident memory also shows Dask's bounded logs and caches filling."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        tasks, known, growth = fresh.submit(_scheduler_growth, int(5000 / shrink)).result()
    value = f"at most {known} of {tasks:,} (resident with the caller: {growth / 1e6:+.1f} MB over the last third)"
    return Figure("Tasks that the scheduler holds", value, "under 20, however many tiles", known < 20)


TARGETS = {target.__name__: target for target in (workers, zarr, memory, scheduler)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"Any of {', '.join(TARGETS)}; all by default.")
    parser.add_argument("--shrink", type=float, default=1, help="Divide the work by this.")
    parser.add_argument("--folder", help="Where the stores go for a while; the largest takes 11 GB.")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()!r}")
    missed = False
    for name in arguments.targets or TARGETS:
        with tempfile.TemporaryDirectory(prefix="gpudtw-", dir=arguments.folder) as folder:
            figure = TARGETS[name](arguments.shrink, Path(folder))
        print(
            f"{figure.name}: {figure.value}. Target: {figure.target}. {'Met' if figure.met else 'MISSED'}.", flush=True
        )
        missed |= not figure.met
    sys.exit(missed)


if __name__ == "__main__":
    main()
