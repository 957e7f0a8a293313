"""The numba.cuda kernel compiles for real, and a machine where it does not still gives answers."""

import math
import re
import subprocess
import sys
from collections import Counter, namedtuple
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from numba import njit

import gpudtw
from gpudtw import _backends
from gpudtw._backends.user_cost import compiling, cuda_sweep
from gpudtw.measures.cost_function import CostFunction
from tests import reference_costs as reference
from tests.samples import PRECISIONS, assert_close, stack

pytest.importorskip("numba_cuda")

from bench import kernel_report
from gpudtw._backends.user_cost import cuda_kernel
from tests.host_cuda import simulator
from tests.host_cuda.simulator import simulate

X = stack(2, 5)
SCALES = np.array([1.0, 2.0])


def gap(a, b):
    return abs(a[0] - b[0])


@njit
def wrapped(angle):
    return abs((angle + math.pi) % (2 * math.pi) - math.pi)


def varied(a, b, scales=SCALES, *, power=2):
    total = 0.0
    for channel in range(len(a)):
        total += scales[channel] * wrapped(a[channel] - b[channel]) + math.sqrt(max(a[0], 0)) * SCALES[1] ** power
    return total + math.cos(b[1]) ** 2


def varied_in_numpy(a, b):
    return np.sqrt(wrapped(a[0] - b[1]))


def in_numpy(a, b):
    return 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b) + np.abs(a - b).max()


def allocates(a, b):
    return np.cumsum(np.abs(a - b)).sum()


@pytest.fixture
def no_driver(monkeypatch):
    """Numba asks the current card for its architecture, and needs no more of it to compile."""
    monkeypatch.setattr(cuda_kernel.cuda, "gpus", [nullcontext()])
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(7, 5)))


def built(function, dtype, channels):
    python = compiling.compiled(CostFunction.of(function), np.dtype(dtype), channels).python
    return cuda_kernel.build(python, np.dtype(dtype), channels, cuda_sweep.BLOCK, cuda_sweep.SPAN)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_compiles_to_ptx_with_the_parameters_that_a_launch_passes(no_driver, dtype):
    ptx = cuda_kernel.to_ptx(built(gap, dtype, 1), np.dtype(dtype), 90)
    assert ".target sm_90" in ptx
    declared = re.findall(r"\.param \.(\w+)", ptx.partition(".entry")[2].partition(")")[0])
    kinds = {"int32": "u32", "float32": "f32", "float64": "f64"}
    assert declared == [kinds.get(str(kind), "u64") for kind in cuda_kernel.parameters(np.dtype(dtype))]


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_the_inner_loop_is_short_and_still_reports_nan(no_driver, dtype):
    cubin, name = cuda_kernel.assemble(built(gap, dtype, 1), np.dtype(dtype), 0, 90)
    assert name.encode() in cubin
    loops = (Counter(opcode for opcode, _ in loop) for loop in kernel_report.loops(cubin))
    inner = min((loop for loop in loops if loop["LDS"] and loop["STS"]), key=Counter.total)
    assert inner.total() <= 52
    assert inner["STG"] == 1


@njit
def capped(value):
    return min(value, np.float32(1))


@pytest.mark.parametrize("function", [lambda a, b: max(a[0], b[0]), lambda a, b: capped(a[0])])
def test_min_and_max_test_for_nan(no_driver, function):
    """The simulator has Python's, which return a NaN that comes first. A GPU's own would hide it."""
    ptx = cuda_kernel.to_ptx(built(function, np.float32, 1), np.dtype(np.float32), 90)
    assert re.search(r"setp\.(nan|num|neu|eq)\.f32", ptx)


@pytest.mark.parametrize(("function", "capability"), [(varied, 75), (varied_in_numpy, 90), (in_numpy, 120)])
@pytest.mark.exhaustive
def test_other_functions_compile_for_other_cards(no_driver, function, capability):
    card = namedtuple("Card", "index capability")(0, capability)
    cubin, _ = cuda_sweep._assembled(card, CostFunction.of(function), np.dtype(np.float32), 2)
    assert cubin.startswith(b"\x7fELF")


@pytest.fixture
def eager(machine, monkeypatch):
    """A fresh card, which even the smallest job repays."""
    monkeypatch.setattr(_backends.CpuFunctionBackend, "cell_rate", lambda *_: 1.0)
    return machine


def waves(machine):
    return [launch for launch in machine.launches if launch[0] == "wave"]


def test_runs_on_the_callers_card_and_stream(eager, monkeypatch):
    cupy = gpudtw._core.gpu_library.cupy()
    simulate(cupy, monkeypatch)
    assert_close(gpudtw.pairwise(X, cost=gap), reference.pairwise(X, cost=gap))
    assert len(waves(eager)) == 2  # the test launch, and the call
    with cupy.cuda.Device(1), cupy.cuda.Stream() as stream:
        assert_close(gpudtw.pairwise(cupy.asarray(X), cost=gap).get(), reference.pairwise(X, cost=gap))
    assert waves(eager)[-1] == ("wave", 1, stream)


@pytest.mark.parametrize("fault", ["missing", "does not compile", "wrong answer"])
def test_without_a_working_numba_cuda(eager, monkeypatch, fault):
    cupy = gpudtw._core.gpu_library.cupy()
    simulate(cupy, monkeypatch)
    if fault == "missing":
        monkeypatch.delattr(gpudtw._backends.user_cost, "cuda_kernel")
        monkeypatch.setitem(sys.modules, cuda_kernel.__name__, None)
    elif fault == "does not compile":
        monkeypatch.setattr(cuda_kernel, "assemble", lambda *_: np.no_such_function)
    else:
        monkeypatch.setattr(cuda_kernel.antidiagonals, "aside", lambda *_: 0.0)
    expected = reference.pairwise(X, cost=gap)
    assert_close(gpudtw.pairwise(X, cost=gap), expected)
    assert_close(gpudtw.pairwise(cupy.asarray(X), cost=gap).get(), expected)
    with pytest.raises(RuntimeError, match=r"needs numba-cuda.*pip install") as caught:
        gpudtw.pairwise(X, cost=gap, device="cuda")
    assert caught.value.__cause__ is not None
    assert_close(gpudtw.pairwise(X, cost="absolute", device="cuda"), expected)


def test_a_function_that_only_the_cpu_can_run(eager, no_driver, monkeypatch):
    monkeypatch.setattr(cuda_sweep, "_verdict", lambda card: None)
    assert_close(gpudtw.pairwise(X, cost=allocates), reference.pairwise(X, cost=allocates))
    with pytest.raises(TypeError, match=r'cannot compile the cost allocates for a GPU.*device="cpu"') as caught:
        gpudtw.pairwise(X, cost=allocates, device="cuda")
    assert len(str(caught.value)) < 600


def test_the_assembler_says_why_a_table_is_too_large(eager, no_driver, monkeypatch):
    monkeypatch.setattr(cuda_sweep, "_verdict", lambda card: None)
    table = np.ones(8200)
    with pytest.raises(TypeError, match="too much global constant data"):
        gpudtw.distance([1], [2], cost=lambda a, b: table[int(a[0])], device="cuda")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("CUDA_ERROR_OUT_OF_MEMORY: out of memory")])
def test_a_card_that_was_full_is_tried_again(eager, monkeypatch, error):
    simulate(gpudtw._core.gpu_library.cupy(), monkeypatch)
    with monkeypatch.context() as full:
        full.setattr(simulator.Module, "load", Mock(side_effect=error))
        assert_close(gpudtw.pairwise(X, cost=gap), reference.pairwise(X, cost=gap))
        with pytest.raises(RuntimeError, match="Free some of its memory"):
            gpudtw.pairwise(X, cost=gap, device="cuda")
    assert_close(gpudtw.pairwise(X, cost=gap, device="cuda"), reference.pairwise(X, cost=gap))


def test_a_gpu_compiles_the_values_of_the_call(eager, monkeypatch):
    def weighted(weights):
        return lambda a, b: weights[0] * abs(a[0] - b[0])

    simulate(gpudtw._core.gpu_library.cupy(), monkeypatch)
    reused = np.array([7.0])
    assert gpudtw.distance([1], [2], cost=weighted(reused), device="cpu") == 7
    reused[0] = 8
    assert gpudtw.distance([1], [2], cost=weighted(np.array([7.0])), device="cuda") == 7


def test_a_thread_that_an_exception_ends_is_noticed(eager, monkeypatch):
    simulate(gpudtw._core.gpu_library.cupy(), monkeypatch)
    gpudtw.distance(*X, cost=gap, device="cuda")
    monkeypatch.setattr("numba.cuda.simulator.kernelapi.FakeCUDAAtomic.add", lambda *_: None)
    with pytest.raises(ValueError, match="gap raised an error on the GPU"):
        gpudtw.distance(*X, cost=gap, device="cuda")


def test_numba_cuda_is_imported_only_for_a_gpu():
    program = "import sys, gpudtw; gpudtw.distance([1], [2], cost=lambda a, b: 1.0); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "gpudtw._backends.user_cost.cuda_sweep" in modules
    assert cuda_kernel.__name__ not in modules


def test_a_function_that_may_misindex_stays_where_that_is_noticed(eager, monkeypatch):
    simulate(gpudtw._core.gpu_library.cupy(), monkeypatch)
    with pytest.raises(ValueError, match="raised IndexError"):
        gpudtw.distance([1, 5], [2], cost=lambda a, b: SCALES[int(a[0])])
    assert not waves(eager)


@pytest.mark.parametrize("channels", [2, 40])
@pytest.mark.exhaustive
def test_loops_over_channels_are_known_to_stay_in_bounds(channels):
    weights = np.ones(channels)

    def looping(a, b):
        total = 0.0
        for channel in range(len(a)):
            total += weights[channel] * abs(a[channel] - b[channel])
        return total

    for function in (looping, gap, in_numpy):
        assert not compiling.compiled(CostFunction.of(function), np.dtype(np.float32), channels).may_misindex
