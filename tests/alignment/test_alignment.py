"""Paths and cost matrices, on every backend and through every kernel."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given

import gpudtw
from gpudtw._backends import checkpoints
from gpudtw._backends.cpu import paths as cpu_paths
from gpudtw._backends.cuda import path_plans
from gpudtw._core.arrays import to_host
from tests import reference, reference_paths
from tests.conftest import REAL, use_cuda
from tests.samples import PRECISIONS, assert_close, modes, shifted_ramps, stack, two_collections, walks, windows


def whole_numbers(lengths, channels=1, dtype=np.float64, seed=0):
    """Their costs are exact in either precision, so ties are real and every backend must break them alike."""
    rng = np.random.default_rng(seed)
    return [rng.integers(0, 4, (length, channels)).astype(dtype) for length in lengths]


def awkward_pairs(length, radius, channels, dtype):
    """Paths along both edges of the band, ties, and each side the shorter."""
    shifts = [0, min(radius, length // 2, 60), min(radius + 1, length // 2, 61)]
    a, b, c = (np.repeat(ramp[:, None], channels, axis=1) for ramp in shifted_ramps(length, shifts, dtype))
    noise = whole_numbers([length, length, length - 7, length - 2], channels, dtype)
    return [a, b, a, noise[0], noise[2], noise[1]], [b, a, c, noise[1], noise[0], noise[3]]


def check(X, Y, window, device):
    for x, y, found in zip(X, Y, gpudtw.align_paired(X, Y, window=window, device=device), strict=True):
        np.testing.assert_array_equal(found.path, reference_paths.path(x, y, window))
        assert_close(found.distance, reference.distance(x, y, window), x.dtype)


@given(two_collections(), windows, modes)
def test_paths_are_valid_and_cost_the_distance(device, sides, window, mode):
    X, Y = (side[: min(map(len, sides))] for side in sides)
    options = {"window": window, "mode": mode, "device": device, "layout": "time_first"}
    found = gpudtw.align_paired(X, Y, **options)
    assert [one.distance for one in found] == gpudtw.paired(X, Y, **options).tolist()
    for x, y, (distance, paths) in zip(X, Y, found, strict=True):
        parts = zip(x.T, y.T, paths, strict=True) if mode == "independent" else [(x, y, paths)]
        total = 0
        for a, b, path in parts:
            assert path.dtype == np.int64
            assert path[[0, -1]].tolist() == [[0, 0], [len(x) - 1, len(y) - 1]]
            assert set(map(tuple, np.diff(path, axis=0).tolist())) <= {(0, 1), (1, 0), (1, 1)}
            assert np.isfinite(reference_paths.table(a, b, window)[*path.T]).all()
            total += np.sqrt(((a[path[:, 0]].astype(float) - b[path[:, 1]]) ** 2).sum())
        assert_close(distance, total, x.dtype)


@given(two_collections(most=1), windows, modes)
def test_cost_matrix(device, sides, window, mode):
    (x,), (y,) = sides
    table = gpudtw.cost_matrix(x, y, window=window, mode=mode, device=device, layout="time_first")
    assert table.dtype == x.dtype
    if mode == "independent":
        assert_close(table, [reference_paths.table(a, b, window) for a, b in zip(x.T, y.T, strict=True)])
    else:
        assert_close(table, reference_paths.table(x, y, window))
        assert np.sqrt(table[-1, -1]) == gpudtw.distance(x, y, window=window, device=device, layout="time_first")


@pytest.mark.sanitized
@pytest.mark.parametrize("window", [None, 20])
def test_cost_matrix_across_strips_and_launches(device, window):
    x, y = walks([290, 301])
    assert_close(gpudtw.cost_matrix(x, y, window=window, device=device), reference_paths.table(x, y, window))


@pytest.mark.parametrize("window", [None, 0, 3])
@pytest.mark.exhaustive
def test_paths_equal_tslearn(window):
    metrics = pytest.importorskip("tslearn.metrics")
    for x, y in [walks([40, 40]), walks([31, 50], 2), whole_numbers([45, 30])]:
        path, distance = metrics.dtw_path(x, y, sakoe_chiba_radius=window)
        found = gpudtw.align(x, y, window=window)
        np.testing.assert_array_equal(found.path, path)
        assert_close(found.distance, distance)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("in_lanes", [True, False])
def test_cpu_kernels(monkeypatch, dtype, channels, in_lanes):
    monkeypatch.setattr(cpu_paths, "batching_pays", lambda *_: in_lanes)
    for length, window in [(9, None), (150, None), (150, 0), (151, 1), (402, 17), (300, 140)]:
        X, Y = awkward_pairs(length, length if window is None else window, channels, dtype)
        check(X * 6, Y * 6, window, "cpu")
        check(X[:4], Y[:4], window, "cpu")
    check(whole_numbers([3, 700, 1, 9], channels, dtype), whole_numbers([700, 3, 9, 1], channels, dtype, 1), 2, "cpu")


@pytest.mark.parametrize("window", [None, 30])
def test_cpu_checkpoints(monkeypatch, window):
    monkeypatch.setattr(cpu_paths, "MAX_MOVE_BYTES", 1)
    monkeypatch.setattr(cpu_paths, "batching_pays", lambda *_: False)
    X, Y = awkward_pairs(900, window or 900, 1, np.float64)
    check([*X, X[3][:50]], [*Y, Y[3]], window, "cpu")


@pytest.mark.parametrize("strips", [1, 2, 5, 17, 100])
@pytest.mark.parametrize(("panel", "budget"), [(1, 0), (3, 0), (2, 10**6)])
def test_checkpoints_hand_each_panel_its_ring(strips, panel, budget):
    traced, advanced = [], []

    def advance(part, ring):
        assert ring[0] == part.start
        ring[0] = part.stop
        advanced.extend(part)

    def trace(part, ring):
        assert ring[0] == part.start
        assert len(part) <= panel
        ring[0] = -1
        traced.extend(reversed(part))

    checkpoints.trace_back(range(strips), np.zeros(1), panel, budget, advance, trace)
    assert traced == list(range(strips))[::-1]
    assert len(advanced) <= strips * (1 if budget else 4)


@pytest.fixture(params=["host-cuda", "host-cuda-backwards", REAL])
def force(request, monkeypatch):
    """Makes the planner take this group and height, within so many bytes."""
    use_cuda(request.param, monkeypatch)

    def restrict(group, height=0, budget=path_plans.MAX_MOVE_BYTES):
        def choose(tables, dtype, channels, *_):
            return path_plans.shaped(tables, path_plans.lane_width(dtype, channels > 1), group, height)

        monkeypatch.setattr(path_plans, "choose", choose)
        monkeypatch.setattr(path_plans, "MAX_MOVE_BYTES", budget)

    return restrict


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("channels", [pytest.param(1, marks=pytest.mark.sanitized), 3])
def test_recording_strips(force, dtype, channels):
    for group, length in [(1, 50), (2, 101), (8, 140), (32, 40)]:
        force(group)
        for window in (None, 2, length // 2 + 9):
            check(*awkward_pairs(length, window or length, channels, dtype), window, "cuda")


def test_pairs_take_turns_when_their_moves_do_not_fit(force):
    force(2, budget=3000)
    check(*awkward_pairs(60, 60, 1, np.float32), None, "cuda")


@pytest.mark.parametrize(
    ("dtype", "channels", "window", "budget"),
    [
        (np.float32, 1, None, 1 << 20),
        pytest.param(np.float32, 1, 5, 1, marks=pytest.mark.sanitized),
        (np.float64, 1, 300, 1),
        (np.float32, 2, 5, 1 << 20),
        (np.float64, 2, 40, 1),
    ],
)
def test_recording_relay(force, dtype, channels, window, budget):
    force(32, 128, budget)
    X, Y = awkward_pairs(1030 if window == 5 else 560, window or 60, channels, dtype)
    check([X[0], X[1], X[4], X[3][:90], X[3][:200]], [*Y[:2], Y[4], Y[3], Y[3][:150]], window, "cuda")


@pytest.mark.parametrize(("n", "m"), [(1, 1), (31, 31), (32, 32), (33, 33), (1025, 1025), (3, 2000), (2000, 3)])
def test_no_length_is_special(device, n, m):
    distance, path = gpudtw.align(np.zeros(n, np.float32), np.ones(m, np.float32), device=device)
    assert_close(distance**2, max(n, m), np.float32)
    np.testing.assert_array_equal(path, np.maximum(0, np.arange(-max(n, m), 0)[:, None] + [n, m]))


@pytest.mark.cuda
@pytest.mark.parametrize(("length", "window"), [(4097, None), (60_000, None), (100_000, 2)])
def test_long_paths_on_a_card_equal_the_cpus(real_cupy, length, window):
    x, y = whole_numbers([length, length], dtype=np.float32)
    on_card, on_host = (gpudtw.align(x, y, window=window, device=device) for device in ("cuda", "cpu"))
    assert on_card.distance == on_host.distance
    np.testing.assert_array_equal(on_card.path, on_host.path)


def test_a_path_skips_no_edge(device):
    assert gpudtw.align([1, 2, 3], [1, 1, 1, 2, 3], device=device).path.tolist() == [
        [0, 0], [0, 1], [0, 2], [1, 3], [2, 4]
    ]  # fmt: skip


@pytest.mark.parametrize(("window", "cost"), [(0, 2), (1, 2), (2, 0), (None, 0)])
def test_the_window_is_exact(device, window, cost):
    a, b = [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]
    assert gpudtw.align(a, b, window=window, device=device).distance ** 2 == pytest.approx(cost)
    assert gpudtw.cost_matrix(a, b, window=window, device=device)[-1, -1] == cost


def test_a_band_with_unequal_lengths_in_both_orders(device):
    for x, y in [(range(6), [0, 5]), ([0, 5], range(6))]:
        path = gpudtw.align(list(x), list(y), window=1, device=device).path
        assert ((np.array(x)[path[:, 0]] - np.array(y)[path[:, 1]]) ** 2).sum() == 10
        assert gpudtw.cost_matrix(list(x), list(y), window=1, device=device)[-1, -1] == 10


@pytest.mark.parametrize("function", [gpudtw.align, gpudtw.cost_matrix])
def test_overflow_is_an_error(device, function):
    with pytest.raises(ValueError, match="overflows"):
        function(np.array([1.0, 2]), np.array([1e200, -1e200]), device=device)


def test_one_overflow_among_many_pairs_is_an_error(device):
    X = stack(40, 20)
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.align_paired(X, np.vstack([X[1:], np.full(20, 1e200)]), device=device)


def test_shifted_and_tiny_values(device):
    x, y = walks([30, 35])
    expected = gpudtw.align(x, y)
    for factor, offset, dtype in [(2.0**-400, 0, None), (1, 1e8, "float32")]:
        pair, options = (x * factor + offset, y * factor + offset), {"dtype": dtype, "device": device}
        np.testing.assert_array_equal(gpudtw.align(*pair, **options).path, expected.path)
        assert_close(gpudtw.align(*pair, **options).distance, expected.distance * factor, np.float32)
        assert_close(gpudtw.cost_matrix(*pair, **options)[-1, -1], (expected.distance * factor) ** 2, np.float32)


def test_a_narrow_band_takes_megabytes():
    x, y = np.zeros(100_000), np.ones(100_000)
    gpudtw.align(x[:99], y[:99], window=2), gpudtw.dba([x[:99], y[:99]], init=x[:99], window=2)
    tracemalloc.start()
    distance, path = gpudtw.align(x, y, window=2, device="cpu")
    average = gpudtw.dba([x, y], window=2, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert distance**2 == pytest.approx(100_000)
    assert (path == np.arange(100_000)[:, None]).all()
    assert (average.series == 0.5).all()
    assert peak < 30e6


def test_a_tall_table_keeps_to_the_budget(monkeypatch):
    x, y = walks([40_000, 1500])
    expected = gpudtw.align(x, y)
    monkeypatch.setattr(cpu_paths, "MAX_MOVE_BYTES", 2 << 20)
    gpudtw.align(x, y)  # compiling takes memory too
    tracemalloc.start()
    found = gpudtw.align(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.path, expected.path)
    assert peak < len(x) * len(y) / 8


def test_a_matrix_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="align"):
        gpudtw.cost_matrix(np.zeros(2_000_000), np.zeros(2_000_000), device="cpu")


def test_unequal_counts_are_refused():
    with pytest.raises(ValueError, match="equally many"):
        gpudtw.align_paired(stack(2, 5), stack(3, 5))


def test_results_stay_on_the_gpu(cupy):
    x, y = walks([20, 25], 2)
    on_gpu = cupy.asarray(x), cupy.asarray(y)
    path, table = gpudtw.align(*on_gpu).path, gpudtw.cost_matrix(*on_gpu, window=3)
    assert isinstance(path, cupy.ndarray)
    assert isinstance(table, cupy.ndarray)
    np.testing.assert_array_equal(to_host(path), reference_paths.path(x, y))
    assert_close(to_host(table), reference_paths.table(x, y, 3))


def test_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    x, y = map(torch.tensor, walks([20, 25]))
    assert gpudtw.align(x, y).path.dtype == torch.int64
    assert gpudtw.cost_matrix(x, y).dtype == torch.float64


@pytest.mark.cuda
def test_gpu_tensors_give_gpu_tensors(real_cupy):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("torch has no CUDA")
    host = stack(6, 20)
    X, y = torch.tensor(host, device="cuda"), [0, 1] * 3
    for call in (
        lambda X: gpudtw.align(X[0], X[1]).path,
        lambda X: gpudtw.cost_matrix(X[0], X[1]),
        lambda X: gpudtw.dba(X).series,
        lambda X: gpudtw.synthesize(X, y, random_state=0)[0],
    ):
        assert call(X).is_cuda
        np.testing.assert_allclose(call(X).cpu(), call(host), atol=1e-12)
