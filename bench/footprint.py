"""Start-up times, and the memory that large jobs take beyond their input and result. Each runs in a fresh process."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

import gpudtw
from bench.workloads import random_walks
from tests import ROOT
from tests.project.pages import code

START_UP = """
import time
start = time.perf_counter()
import gpudtw
imported = time.perf_counter()
import numpy
gpudtw.pairwise(numpy.random.default_rng(0).random((100, 100)))
print(imported - start, time.perf_counter() - imported)
"""
README_EXAMPLE = code((ROOT / "README.md").read_text())
SLOWEST_FEATURE = "import gpudtw, numpy; gpudtw.KMeans(2, gamma=1.0, max_iter=1).fit(numpy.eye(30))"


def start_up():
    with tempfile.TemporaryDirectory() as cache:
        for state, target in (("cold", 10), ("warm", 1)):
            out = subprocess.check_output([sys.executable, "-c", START_UP], env=os.environ | {"NUMBA_CACHE_DIR": cache})
            imported, called = map(float, out.split())
            print(
                f"import {imported:.2f} s (target 1); first call with a {state} cache {called:.2f} s (target {target})"
            )


def first_use():
    for name, program, target in ("the README's example", README_EXAMPLE, 8), ("soft k-means", SLOWEST_FEATURE, 7):
        with tempfile.TemporaryDirectory() as cache:
            start = time.perf_counter()
            subprocess.check_call([sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": cache})
            print(f"{name} with a cold cache: {time.perf_counter() - start:.1f} s (target {target})", flush=True)


def report(name, target, call):
    """Samples the memory that is not backed by a file."""
    process, done, peak = psutil.Process(), threading.Event(), [0]

    def private():
        memory = process.memory_info()
        return memory.rss - getattr(memory, "shared", 0)

    def watch():
        while not done.wait(0.002):
            peak[0] = max(peak[0], private())

    before, start = private(), time.perf_counter()
    threading.Thread(target=watch, daemon=True).start()
    call()
    done.set()
    extra = max(0, peak[0] - before) / 1e6
    print(f"{name}: {extra:.0f} MB (target {target}), {time.perf_counter() - start:.1f} s", flush=True)


def matrix():
    X, out = random_walks(20_000, 32), np.ones((20_000, 20_000))
    gpudtw.pairwise(X[:99], out=out[:99, :99].copy())
    report("pairwise, 20,000 x 32", 256, lambda: gpudtw.pairwise(X, out=out, device="cpu"))


def leave_one_out():
    X = gpudtw.znormalize(random_walks(100_000, 64))
    gpudtw.kneighbors(X[:2000], window=0.1)
    call = lambda: gpudtw.leave_one_out(X, X[:, 0] > 0, window=0.1, device="cpu")  # noqa: E731
    report("leave_one_out, 100,000 x 64, 10% window", 1000, call)


def medoids():
    X = gpudtw.znormalize(random_walks(200_000, 128))
    model = gpudtw.KMedoids(10, window=0.1, random_state=0, device="cpu", n_jobs=1).fit(X[:100])
    report("KMedoids, 200,000 x 128, 10% window, one thread", 2000, lambda: model.fit(X))


def silhouettes():
    X, labels = random_walks(50_000, 16), np.arange(50_000) % 10
    gpudtw.silhouette(X[:100], labels[:100], window=0.1)
    report("silhouette, 50,000 x 16", 256, lambda: gpudtw.silhouette(X, labels, window=0.1, device="cpu"))


def discords():
    series = random_walks(1, 1_000_000)[0]
    gpudtw.discords(series[:6000], 256, window=0.05)
    report("discords, 1,000,000 samples", 500, lambda: gpudtw.discords(series, 256, k=3, window=0.05, device="cpu"))


def long_path():
    x, y = random_walks(2, 100_000)
    gpudtw.align(x[:20_000], y[:20_000])
    report("align, 100,000 x 100,000", 1000, lambda: gpudtw.align(x, y, device="cpu"))


def recording():
    with tempfile.TemporaryDirectory() as folder:
        series = np.memmap(Path(folder, "walk"), np.float32, "w+", shape=200_000_000)
        for seed, part in enumerate(np.split(series, 200)):
            part[:] = random_walks(1, len(part), seed=seed)[0]
        query = random_walks(1, 128, seed=999)[0]
        gpudtw.search(query, series[:500_000], window=0.05)
        for points in (50_000_000, 200_000_000):
            call = lambda points=points: gpudtw.search(query, series[:points], window=0.05, device="cpu")  # noqa: E731
            report(f"search, a memmap of {points:,} points", 500, call)


if __name__ == "__main__":
    for job in (start_up, first_use, matrix, leave_one_out, medoids, silhouettes, discords, long_path, recording):
        process = multiprocessing.get_context("spawn").Process(target=job)
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{job.__name__} failed")
