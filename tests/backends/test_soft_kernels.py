"""Every way of sharing soft-DTW among lanes gives the same bits, in the memory that it promises."""

import gc
import tracemalloc

import numpy as np
import pytest
from numba import njit

import gpudtw
from gpudtw import _backends
from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.cpu import soft as cpu_soft
from gpudtw._backends.cpu.soft_vectors import two_to_fraction
from gpudtw._backends.cpu.vectors import lane_count, load_run, store_run
from gpudtw._backends.cuda import soft as cuda_soft
from gpudtw._backends.cuda import soft_plans
from gpudtw._backends.protocol import TileLimits
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._engine.soft_engine import Matched
from gpudtw._inputs.reading import read_collection
from gpudtw.measures.softness import Derivatives
from gpudtw.measures.window import Window
from tests import soft_reference
from tests.samples import PRECISIONS, shifted_ramps, stack, walks
from tests.soft.test_soft import assert_near

KINDS = [(np.float32, 1, None), (np.float32, 3, 5), (np.float64, 1, 0), (np.float64, 2, None)]


def ragged_pairs(dtype, channels):
    early, late = (ramp[:, None].repeat(channels, 1) for ramp in shifted_ramps(90, [0, 30], dtype))
    X = [*walks([1, 40, 33, 70, 5, 8], channels, dtype), early, late]
    return X, [*walks([9, 40, 61, 16, 1, 8], channels, dtype, seed=1), late, early]


def everything(X, Y, window, receive=np.asarray, threads=1):
    x, y = (read_collection(side, "X", "time_first").take(slice(0, len(X)), Window.parse(window)) for side in (X, Y))
    x.values, y.values = receive(x.values), receive(y.values)
    matched = Matched(_backends.holding(x.values), ArrayLocation.of(x.values), 2.0, threads)
    n, m, values = int(x.lengths.max()), int(y.lengths.max()), matched.empty(x)
    wanted = Derivatives(matched.empty(x, n, x.channels), matched.empty(y, m, y.channels), matched.empty(x, n, m))
    matched.fill(x, y, values, wanted)
    return [to_host(array) for array in (values, *wanted)]


def assert_right_and_alike(outcomes, X, Y, window, slack=3):
    for index, (x, y) in enumerate(zip(X, Y, strict=True)):
        for actual, expected in zip(outcomes[0], soft_reference.everything(x, y, 2.0, window), strict=True):
            padded = np.zeros(actual.shape[1:])
            padded[tuple(map(slice, np.shape(expected)))] = expected
            assert_near(actual[index], padded, x.dtype, slack)
    for outcome in outcomes[1:]:
        for actual, first in zip(outcome, outcomes[0], strict=True):
            np.testing.assert_array_equal(actual, first)


@pytest.fixture
def force_group(monkeypatch):
    def force(group):
        monkeypatch.setattr(soft_plans, "GROUPS", (group,))
        soft_plans.choose.cache_clear()

    yield force
    soft_plans.choose.cache_clear()


@pytest.mark.sanitized
@pytest.mark.parametrize(("dtype", "channels", "window"), KINDS)
def test_cuda_groups_and_split_launches(cupy, force_group, monkeypatch, dtype, channels, window):
    X, Y = ragged_pairs(dtype, channels)
    outcomes = []
    for group in (1, 3, 42, 128):
        force_group(group)
        outcomes.append(everything(X, Y, window, cupy.asarray))
    force_group(2)
    monkeypatch.setattr(cuda_soft, "SCRATCH_SHARE", 1 << 60)
    outcomes.append(everything(X, Y, window, cupy.asarray))
    assert_right_and_alike(outcomes, X, Y, window)


@pytest.mark.parametrize(("dtype", "channels", "window"), KINDS)
def test_cpu_shapes_stages_and_threads(monkeypatch, dtype, channels, window):
    X, Y = ragged_pairs(dtype, channels)
    outcomes = [everything(X, Y, window)]
    monkeypatch.setattr(CpuBackend, "tile_limits", lambda *_: TileLimits(0, 1e9, 30, 1000, 1))
    outcomes.append(everything(X, Y, window, threads=2))
    for steps in (1 << 30, 1):
        monkeypatch.setattr(cpu_soft, "STEPS_BETWEEN_REPORTS", steps)
        for index in range(lane_count(np.dtype(dtype)).bit_length()):

            def plan(tables, dtype, *_, index=index):
                return [(tables.pairs, list(cpu_soft._shapes(tables, lane_count(dtype)))[index])]

            monkeypatch.setattr(cpu_soft, "plan", plan)
            outcomes.append(everything(X, Y, window))
    assert_right_and_alike(outcomes, X, Y, window)


@pytest.mark.parametrize(("dtype", "channels", "window"), KINDS)
def test_nan_reaches_its_own_value_and_no_other(cupy, dtype, channels, window):
    X = stack(7, 21, channels, dtype)
    spoiled = X.copy()
    spoiled[[0, 2, 4], [0, 11, 20], -1] = np.nan
    x, y = (read_collection(X, "X", "time_first").take(slice(None), Window.parse(window)) for _ in range(2))
    x.values, y.values = (cupy.asarray(side.reshape(-1, channels)) for side in (spoiled, X))
    matched = Matched(_backends.holding(x.values), ArrayLocation.of(x.values), 0.1)
    for sides in ((x, y), (y, x)):
        values = matched.empty(x)
        matched.fill(*sides, values)
        assert np.flatnonzero(np.isnan(values.get())).tolist() == [0, 2, 4]


@pytest.mark.sanitized
@pytest.mark.parametrize(("dtype", "channels", "window"), [(np.float32, 1, None), (np.float64, 2, 300)])
def test_strips_in_blocks_of_their_own_change_no_bit(cupy, monkeypatch, dtype, channels, window):
    width = 128 * soft_plans.TILES[np.dtype(dtype).itemsize][1]
    rows = 90 if window is None else 2 * width
    X, Y = walks([rows, 3, rows - 7], channels, dtype), walks([2 * width + 9, width + 1, 5], channels, dtype, seed=1)
    outcomes = []
    for step, spreads in (1e9, False), (1e-9, True):
        monkeypatch.setattr(soft_plans, "SPREAD_STEP", step)
        plans, choose = [], soft_plans.choose
        with monkeypatch.context() as patch:
            patch.setattr(soft_plans, "choose", lambda *job: plans.append(choose.__wrapped__(*job)) or plans[-1])  # noqa: B023
            outcomes.append(everything(X, Y, window, cupy.asarray))
        assert plans[0].spreads == spreads
    assert_right_and_alike(outcomes, X, Y, window, slack=30)


def test_cpu_tiles_change_no_bit(monkeypatch):
    X = walks(np.random.default_rng(0).integers(5, 40, 70), dtype=np.float32)
    whole = gpudtw.soft_pairwise(X, window=0.2, divergence=True, device="cpu", n_jobs=1)
    assert_near(whole[::9, ::7], soft_reference.pairwise(X[::9], X[::7], window=0.2, divergence=True), np.float32)
    monkeypatch.setattr(CpuBackend, "tile_limits", lambda *_: TileLimits(0, 1e9, 300, 1000, 1))
    np.testing.assert_array_equal(gpudtw.soft_pairwise(X, window=0.2, divergence=True, device="cpu", n_jobs=2), whole)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_the_vector_exponential_is_right_to_a_rounding(dtype):
    @njit
    def apply(values, lanes):
        for first in range(0, len(values), lanes):
            store_run(values, first, two_to_fraction(load_run(values, first)))

    values = np.linspace(-0.5, 0.5, 4096, dtype=dtype)
    expected = np.exp2(values.astype(np.longdouble))
    apply(values, lane_count(values.dtype))
    assert np.abs(values / expected - 1).max() < 1.5 * np.finfo(dtype).eps


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_cpu_memory():
    x, y = stack(2, 3000)
    gpudtw.soft_dtw_grad(x[:9], y[:9], device="cpu"), gpudtw.soft_dtw(x[:9], y[:9], device="cpu")
    assert peak_bytes(lambda: gpudtw.soft_dtw(x, y, device="cpu")) < 20 * x.nbytes
    assert peak_bytes(lambda: gpudtw.soft_dtw_grad(x, y, device="cpu")) < len(y) * x.nbytes / 5
    X = stack(16, 2000)
    batch = read_collection(X, "X", "time_first").take(slice(None))
    matched, wanted = Matched(_backends.CPU, ArrayLocation(), 1.0), Derivatives(np.zeros((16, 2000, 1)))
    assert peak_bytes(lambda: matched.fill(batch, batch, np.empty(16), wanted)) < 2000 * X.nbytes / 50
    zeros, ones = np.zeros(100_000), np.ones(100_000)
    assert peak_bytes(lambda: gpudtw.soft_dtw_grad(zeros, ones, window=2, device="cpu")) < 25 * zeros.nbytes


@pytest.mark.parametrize(("window", "cells"), [(None, 400 * 400), (20, 400 * 41)])
def test_cuda_memory(machine, window, cells):
    x, y = stack(2, 400, 2, np.float32)
    gpudtw.soft_dtw(x, y, window=window, device="cuda")
    assert machine.peak < 6 * x.nbytes
    gpudtw.soft_dtw_grad(x, y, window=window, device="cuda")
    assert machine.peak < 6 * x.nbytes + 0.6 * cells * x.itemsize


def test_a_crowded_card_takes_fewer_pairs_at_once(machine):
    X, Y = stack(8, 64, dtype=np.float32), stack(8, 64, dtype=np.float32, seed=1)
    roomy = everything(X, Y, None, gpu_library.cupy().asarray)
    gc.collect()
    machine.capacity, machine.launches[:] = machine.peak - 20_000, []
    crowded = everything(X, Y, None, gpu_library.cupy().asarray)
    assert len(machine.launches) > 2
    assert_right_and_alike([roomy, crowded], X, Y, None)
    machine.capacity += 100_000
    with pytest.raises(MemoryError, match=r"for one pair.*window"):
        gpudtw.soft_dtw_grad(*stack(2, 1000, dtype=np.float32), device="cuda")
