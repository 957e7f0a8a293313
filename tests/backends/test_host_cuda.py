"""The proof without a GPU must bite: planted faults have to fail it."""

import inspect
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpudtw._backends.cuda import cards, probe
from gpudtw._backends.protocol import Form
from gpudtw._core import gpu_library
from tests import ROOT
from tests.backends import test_primitives
from tests.distances import test_contract
from tests.host_cuda.compiler import KernelFault
from tests.host_cuda.stand_in import StandIn


def plant(monkeypatch, kernel, changes):
    source = cards.source_of(kernel)
    for right, wrong in changes.items():
        assert right in source
        source = source.replace(right, wrong)
    source_of = cards.source_of
    monkeypatch.setattr(cards, "source_of", lambda name: source if name.startswith(kernel) else source_of(name))


def contract():
    test_contract.test_paths_forced_along_edges("cuda", np.float32, None)


@pytest.mark.parametrize(
    ("right", "wrong", "symptom"),
    [
        pytest.param("front.corner = left;", "front.corner = r < 3 ? left : infinity<T>();", "Not equal", id="seam"),
        pytest.param("unsigned(span));", "unsigned(span + CHUNK));", "out-of-bounds read", id="out of bounds"),
        pytest.param("int y_count, int pair_count", "long long y_count, int pair_count", "int32, not i8", id="scalar"),
    ],
)
def test_a_planted_fault_fails_the_contract(machine, monkeypatch, right, wrong, symptom):
    contract()
    plant(monkeypatch, "strips", {right: wrong})
    probe.usable(None)._kernels.clear()
    with pytest.raises(AssertionError, match=symptom):
        contract()


def launch(body, backwards=False, grid=(2,), argument=None):
    cupy = StandIn(backwards)
    code = f"__global__ void probe(int* out) {{ __shared__ int shared[64]; const int t = threadIdx.x; {body} }}"
    out = cupy.zeros(64, np.int32)
    kernel = cupy.RawModule(code=code, options=(), name_expressions=["probe"]).get_function("probe")
    kernel(grid, (64,), (out if argument is None else argument(out),))
    return out.get()


@pytest.mark.parametrize("backwards", [False, True])
def test_barriers_shared_memory_votes_and_atomics(backwards):
    body = "shared[t] = t; __syncthreads(); atomicAdd(out + t, shared[63 - t] + __popc(__ballot_sync(~0u, t < 5)));"
    t = np.arange(64)
    np.testing.assert_array_equal(launch(body, backwards), 2 * (63 - t + 5 * (t < 32)))


@pytest.mark.parametrize(
    ("body", "symptom"),
    [
        ("out[t + 1] = 1;", "out-of-bounds write"),
        ("out[t] = out[t + 100000000];", "out-of-bounds read"),
        ("__shared__ int* at; int own = t; if (!t) at = &own; __syncthreads(); out[t] = *at;", "out-of-bounds read"),
        ("shared[t] = t; out[t] = shared[63 - t];", "unwritten shared"),
        ("if (t != 3) out[t] = __shfl_xor_sync(~0u, t, 1);", "never reach the warp call"),
        ("if (t < 32) __syncthreads();", "never reach a barrier"),
        ("struct alignas(8) Two { int a, b; }; out[0] = ((Two*)(out + t))->a;", "misaligned"),
    ],
)
def test_faulty_kernels_are_caught(body, symptom):
    with pytest.raises(KernelFault, match=symptom):
        launch(body)


def test_a_race_shows_as_a_difference_between_orders():
    assert launch("out[0] = t + blockIdx.x;")[0] != launch("out[0] = t + blockIdx.x;", backwards=True)[0]


@pytest.mark.parametrize(
    ("mistake", "symptom"),
    [
        ({"grid": (1, 65_536)}, "out of range"),
        ({"grid": (0,)}, "out of range"),
        ({"argument": lambda out: out[::2]}, "not contiguous"),
        ({"argument": lambda out: out.get()}, "not a device array"),
        ({"argument": lambda out: out.astype(np.int64)}, "int64, not i4"),
    ],
)
def test_faulty_launches_are_caught(mistake, symptom):
    with pytest.raises(KernelFault, match=symptom):
        launch("out[t] = t;", **mistake)


def test_device_arrays_are_strict():
    cupy = StandIn()
    array = cupy.empty(3, np.float32)
    assert (array.get() < -1e37).all()
    for mixing in (
        np.asarray,
        np.sqrt,
        lambda a: a + np.ones(3),
        lambda a: np.ones(3) + a,
        lambda a: a[np.arange(2)],
    ):
        with pytest.raises(TypeError):
            mixing(array)
    fresh = cupy.zeros(3)
    with cupy.cuda.Stream(), pytest.raises(AssertionError, match="another stream"):
        fresh + 1
    with pytest.raises(AssertionError, match="one place"):
        fresh[cupy.zeros(2, np.int64)] = cupy.arange(2)


def test_streams_are_strict():
    cupy = StandIn()
    home, side, array = cupy.cuda.get_current_stream(), cupy.cuda.Stream(), cupy.zeros(3)
    with cupy.cuda.Device(1), pytest.raises(RuntimeError, match="a stream of device 0"):
        side.use()
    side.wait_event(home.record())
    with side:
        array += 1
    del array
    with pytest.raises(AssertionError, match="another may still use it"):
        cupy.zeros(3)


def test_the_stand_in_offers_only_what_cupy_has():
    pytest.importorskip("cupy")
    real, stand_in = gpu_library.cupy(), StandIn()
    pairs = [
        (stand_in, real),
        (stand_in.cuda, real.cuda),
        (stand_in.cuda.runtime, real.cuda.runtime),
        (stand_in.get_default_memory_pool(), real.cuda.MemoryPool),
        (stand_in.ndarray, real.ndarray),
    ]
    for ours, theirs in pairs:
        assert {name for name in dir(ours) if name[0] != "_"} - set(dir(theirs)) <= {"host_view"}
    assert list(inspect.signature(real.asarray).parameters)[:2] == list(inspect.signature(stand_in.asarray).parameters)
    with pytest.raises(TypeError, match="initial"):
        stand_in.nanmax(stand_in.zeros(2), initial=0)  # NumPy takes this, and CuPy does not


@pytest.mark.exhaustive
def test_gpu_check_runs_on_the_host(tmp_path):
    command = [sys.executable, "-m", "bench.gpu_check", "--host", "--out", tmp_path]
    command += [
        "--only",
        "tests",
        "sanitizer",
        "alignment",
        "distances",
        "plans",
        "search",
    ]  # The rest are slow to compile.
    out = subprocess.check_output(command, cwd=ROOT, text=True)
    stages = json.loads((tmp_path / "gpu_check.json").read_text())["stages"]
    assert out.endswith("Card: Host-run card\n")
    assert {stage["status"] for name, stage in stages.items() if name != "sanitizer"} == {"passed"}
    assert all(row["value"] > 0 for row in stages["distances"]["rows"][1:])


def test_gpu_check_carries_on_past_failures(tmp_path, monkeypatch):
    from bench import gpu_check

    scripts = {"crash": "1 / 0", "hang": "import time; time.sleep(99)", "fine": "print('done')"}
    stages = [gpu_check.Stage(name, [sys.executable, "-c", code], 3, {}) for name, code in scripts.items()]
    monkeypatch.setattr(gpu_check, "stages", lambda host: stages)
    monkeypatch.setattr(sys, "argv", ["gpu_check", "--out", str(tmp_path)])
    assert gpu_check.main() == 1
    saved = json.loads((tmp_path / "gpu_check.json").read_text())["stages"]
    assert [stage["status"] for stage in saved.values()] == ["failed", "timed out", "passed"]


def test_the_stand_in_has_cupys_quirks():
    cupy = StandIn()
    faint = cupy.asarray(np.array([1e-40, 1], np.float32))
    assert faint[:1].copy().get() > 0
    assert (faint * 2).get()[0] == faint.astype(np.float64).get()[0] == faint.min().get() == 0
    assert not cupy.asarray(np.ones((3, 2), order="F")).flags.c_contiguous
    first, second = (cupy.from_dlpack(SimpleNamespace(array=faint)) for _ in range(2))
    assert (cupy.may_share_memory(first, first[1:]), cupy.may_share_memory(first, second)) == (True, False)


def test_a_bound_that_keeps_its_overlap_fails(machine, monkeypatch):
    plant(monkeypatch, "stretch_bounds", {"if (SECOND) total -=": "if (false) total -="})
    with pytest.raises(AssertionError, match="above the cost"):
        test_primitives.test_bounds_on_stretches_are_below_their_costs(test_primitives.on("cuda"), 2, False)


@pytest.mark.parametrize("form", Form)
def test_32_bit_places_fail(machine, monkeypatch, form):
    plant(
        monkeypatch,
        "place",
        {
            "result[row": "result[int(row",
            "+ column]": "+ column)]",
            "result[low": "result[int(low",
            "- 1] =": "- 1)] =",
        },
    )
    with pytest.raises(KernelFault, match="out-of-bounds write"):
        test_primitives.test_the_last_tile_of_a_huge_matrix(test_primitives.on("cuda"), form, monkeypatch, None)
