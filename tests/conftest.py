import gc
import os
import signal
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from gpudtw._backends.cuda import probe
from gpudtw._core import gpu_library

LENIENT = {
    "deadline": None,
    "suppress_health_check": [
        HealthCheck.function_scoped_fixture,
        HealthCheck.too_slow,
        HealthCheck.differing_executors,
    ],
}
settings.register_profile("seeded", derandomize=True, database=None, max_examples=30, **LENIENT)
# `make test-explore` draws new examples on every run, and remembers those that fail.
settings.register_profile("explore", derandomize=False, max_examples=300, print_blob=True, **LENIENT)
settings.load_profile("seeded")

REAL = pytest.param("cuda", marks=pytest.mark.cuda)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Compiling takes most of the suite's time, so `make test` takes a part of each large grid of cases."""
    for item in items:
        cases = getattr(getattr(item, "callspec", None), "params", {})
        repeats_backwards = cases.get("device") == "host-cuda-backwards" and not item.get_closest_marker("sanitized")
        is_usual = (
            cases[name] in values for mark in item.iter_markers("usually") for name, values in mark.kwargs.items()
        )
        if repeats_backwards or not all(is_usual):
            item.add_marker(pytest.mark.exhaustive)


def pytest_collection_finish():
    """Numba makes millions of objects, and each collection of them would also scan every library that is loaded."""
    gc.freeze()
    gc.set_threshold(50_000)


@cache
def host_cuda(backwards):
    from tests.host_cuda.stand_in import StandIn

    return StandIn(backwards)


def use_cuda(kind, monkeypatch):
    if kind == "simulator":  # host-run CUDA, with cost functions
        pytest.importorskip("numba_cuda")
        from tests.host_cuda.simulator import simulate

        simulate(host_cuda(False), monkeypatch)
    if kind != "cuda":
        monkeypatch.setattr(gpu_library, "cupy", lambda: host_cuda(kind == "host-cuda-backwards"))
        return gpu_library.cupy()
    try:
        probe.usable(None)
    except RuntimeError as error:
        if os.environ.get("GPUDTW_REQUIRE_GPU"):
            raise
        pytest.skip(str(error).partition(". ")[0])
    if os.environ.get("GPUDTW_NO_POOL"):  # a pool hides the ends of arrays from compute-sanitizer
        gpu_library.cupy().cuda.set_allocator(None)
    return gpu_library.cupy()


@pytest.fixture(params=["cpu", "host-cuda", "host-cuda-backwards", REAL])
def device(request, monkeypatch):
    """The `device` option for each backend in turn."""
    if request.param == "cpu":
        return "cpu"
    use_cuda(request.param, monkeypatch)
    return "cuda"


@pytest.fixture(params=["cpu", "host-cuda", REAL])
def cpu_or_card(request, monkeypatch):
    """As `device`, for tests of what surrounds the kernels, where the order of their threads cannot matter."""
    if request.param != "cpu":
        use_cuda(request.param, monkeypatch)
    return "cpu" if request.param == "cpu" else "cuda"


@pytest.fixture(params=["host-cuda", REAL])
def cupy(request, monkeypatch):
    """CuPy, or its stand-in."""
    return use_cuda(request.param, monkeypatch)


@pytest.fixture
def real_cupy(monkeypatch):
    return use_cuda("cuda", monkeypatch)


@pytest.fixture
def machine(monkeypatch):
    """The state of a fresh stand-in."""
    from tests.host_cuda.stand_in import StandIn

    stand_in = StandIn()
    monkeypatch.setattr(gpu_library, "cupy", lambda: stand_in)
    return stand_in._machine


@pytest.fixture
def fine_cuts(monkeypatch):
    """Small inputs make several tasks and shards, as large ones do."""
    from tests.cluster_cases import cut_finely

    cut_finely(monkeypatch)


@pytest.fixture
def ctrl_c():
    """A function that presses Ctrl-C. A shell's background job starts with that signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def cli(capsys):
    """Runs the command line, and returns its status, standard output and standard error."""
    from gpudtw.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run
