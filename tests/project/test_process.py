"""Signals, threads, forks, memory and installs: what shows only in a whole process."""

import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpudtw
from gpudtw._engine import progress
from tests import ROOT
from tests.samples import stack


def run(*command, cwd=ROOT, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


def test_import_loads_nothing_heavy():
    loaded = python(
        "import sys; from gpudtw import align, dba, load, plot, search, select_window; print(*sys.modules)"
    ).split()
    assert not {"cupy", "torch", "sklearn", "pandas", "matplotlib", "dask", "distributed", "zarr", "rich"} & set(loaded)


@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((3000, 2000), "pairwise(X, n_jobs=1"),
        ((3000, 2000), "pairwise(X, n_jobs=3"),
        ((2, 10**6), "distance(*X"),
    ],
)
def test_ctrl_c_stops_a_long_call(shape, call):
    code = f"""
import numpy as np, signal, threading, gpudtw
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random({shape})
gpudtw.pairwise(X[:40, :100]), gpudtw.pairwise(X[:2, :9000])
print(flush=True)
try:
    gpudtw.{call}, device="cpu")
except KeyboardInterrupt:
    print(threading.active_count(), flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=10)[0] == "1\n"  # the whole call would take minutes
        finally:
            child.kill()


def test_calls_from_four_threads():
    X = stack(150, 100)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: gpudtw.pairwise(X, n_jobs=2), range(8)))
    for result in results:
        np.testing.assert_array_equal(result, gpudtw.pairwise(X, n_jobs=1))


def test_a_call_then_a_fork_pool():
    code = """
import multiprocessing, numpy as np, gpudtw
X = np.random.default_rng(0).random((300, 100))
expected = gpudtw.pairwise(X, n_jobs=2)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(all((result == expected).all() for result in pool.map_async(gpudtw.pairwise, [X, X]).get(60)))
"""
    assert python(code) == "True"


@pytest.mark.parametrize("features", ["+avx,+avx2,+fma", ""])
@pytest.mark.exhaustive
def test_narrower_vectors(features, tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("these features are x86's")
    tests = "tests/distances/test_contract.py", "-k", "cpu and (fill_vectors or edges) and float32 and not 5"
    environment = {
        "NUMBA_CPU_NAME": "x86-64",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    assert " passed" in run(sys.executable, "-m", "pytest", "-q", *tests, **environment)
    name = python("from gpudtw._backends import CPU; print(CPU.name)", **environment)
    assert ("256" if features else "128") in name


@pytest.mark.parametrize(
    "call",
    [
        lambda X, out: gpudtw.pairwise(X[:1500, :8], out=out, n_jobs=1),
        lambda X, _: gpudtw.pairwise(X, X[:1], window=1, n_jobs=1),
        lambda X, _: gpudtw.distance(X[:250].ravel(), X[250:500].ravel(), window=2),
    ],
)
def test_memory_beyond_input_and_result_is_small(call):
    X, out = np.ones((20_000, 400), np.int16), np.empty((1500, 1500))  # 64 MB if converted whole
    call(X, out)
    tracemalloc.start()
    call(X, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


@pytest.mark.parametrize(
    ("show", "terminal", "quiet", "shown"),
    [
        (True, False, 2, True),
        (None, True, 0, True),
        (None, True, 99, False),
        (None, False, 0, False),
        (False, True, 0, False),
    ],
)
def test_progress(capsys, monkeypatch, show, terminal, quiet, shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
    monkeypatch.setenv("TERM", "xterm")
    gpudtw.pairwise(stack(300, 20), progress=show)
    printed = capsys.readouterr()
    assert ("100%" in printed.err, printed.out) == (shown, "")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("gpudtw", "kernels"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_a_read_only_install_from_git_runs_and_carries_its_kernels(checkout, tmp_path):
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"],
    ):
        run("git", *step, cwd=checkout)
    site = tmp_path / "site"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        "--target",
        site,
        f"git+{checkout.as_uri()}",
    )
    assert {path.name for path in (site / "gpudtw/kernels").iterdir()} == set(os.listdir(ROOT / "kernels"))
    assert len(list(site.glob("gpudtw/**/*.py"))) == len(list(ROOT.glob("gpudtw/**/*.py")))
    # Root may write anywhere, so plain files stand where the cache folders would go.
    (site / "gpudtw/_backends/cpu/__pycache__").touch()
    (tmp_path / "home").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home" / "cache"))
    code = """
import gpudtw
from gpudtw._backends.cuda.source import FOLDER, source_of
print(gpudtw.distance([0, 3], [0, 0]), "struct Strip" in source_of("relay"), FOLDER)
"""
    assert python(code, cwd=site, **nowhere) == f"3.0 True {site / 'gpudtw' / 'kernels'}"
    assert not list(tmp_path.rglob("*.nbi"))
