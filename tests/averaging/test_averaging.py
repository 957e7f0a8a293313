"""DBA and the medoid, on every backend."""

import numpy as np
import pytest
from hypothesis import given, strategies

import gpudtw
from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import TileLimits
from gpudtw._core.arrays import to_host
from gpudtw.averaging import api
from tests import reference, reference_paths
from tests.samples import assert_close, modes, stack, two_collections, walks, windows

A, B = [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]


@pytest.fixture
def tiny_tiles(monkeypatch):
    for backend in (CpuBackend, CudaBackend):
        monkeypatch.setattr(backend, "tile_limits", lambda *_: TileLimits(100, 20_000, 64, 1 << 20, 2))


@given(two_collections(), windows, modes, strategies.integers(0, 99))
def test_a_step_equals_the_textbook(device, sides, window, mode, seed):
    X, (start, *_) = ([(series * 7).round() % 8 for series in side] for side in sides)  # exact costs, many ties
    weights, options = np.random.default_rng(seed).random(len(X)), {"window": window, "mode": mode}
    found = gpudtw.dba(X, weights=weights, init=start, max_iter=1, device=device, **options)
    assert (found.series.dtype, found.n_iter) == (start.dtype, 1)
    assert_close(found.series, reference_paths.dba_step(start, X, weights, **options))
    assert_close(found.cost, reference_paths.cost(found.series, X, weights, **options), start.dtype)


@pytest.mark.sanitized
@pytest.mark.parametrize("channels", [None, 2])
def test_many_members(device, channels):
    X, weights = stack(70, 21, channels), np.arange(1.0, 71)
    expected = X[3]
    for _ in range(2):
        expected = reference_paths.dba_step(expected, X, weights).reshape(X[3].shape)
    found = gpudtw.dba(X, weights=weights, init=X[3], max_iter=2, tol=0, device=device)
    np.testing.assert_allclose(found.series, expected, atol=1e-12)


@pytest.mark.parametrize("window", [None, 4])
@pytest.mark.parametrize("lengths", [[30] * 8, [25, 30, 31, 28]])
@pytest.mark.exhaustive
def test_weighted_steps_equal_tslearn(window, lengths):
    barycenters = pytest.importorskip("tslearn.barycenters")
    X, weights = walks(lengths, 2), np.random.default_rng(0).random(len(lengths))
    for steps in (1, 4):
        expected = barycenters.dtw_barycenter_averaging(
            X,
            init_barycenter=X[1],
            max_iter=steps,
            tol=0,
            weights=weights,
            metric_params={"sakoe_chiba_radius": window},
        )
        found = gpudtw.dba(X, weights=weights, init=X[1], max_iter=steps, tol=0, window=window)
        np.testing.assert_allclose(found.series, expected, atol=1e-12)


def test_radius_zero_gives_the_plain_mean(device):
    assert gpudtw.dba([A, B], window=0, device=device).series.tolist() == np.mean([A, B], axis=0).tolist()
    assert gpudtw.dba([A, B], device=device).cost == 0


def test_the_weighted_cost_never_rises_and_decides_the_stop():
    X, weights = stack(9, 40), [10] + [0.1] * 8
    costs = np.array([gpudtw.dba(X, weights=weights, init=X[1], max_iter=n, tol=0).cost for n in range(15)])
    changes = -np.diff(costs) / costs[1:]
    assert (changes > -1e-12).all()
    for tol in (0.5, 1e-2, 1e-5):
        found = gpudtw.dba(X, weights=weights, init=X[1], tol=tol)
        assert found.n_iter == 1 + np.argmax(changes <= tol)
        assert found.cost == costs[found.n_iter]
        assert_close(found.cost, reference_paths.cost(found.series, X, weights))


def test_tol_zero_runs_every_iteration():
    assert gpudtw.dba([A, A], tol=0, max_iter=7).n_iter == 7
    assert gpudtw.dba([A, A], max_iter=7).n_iter == 1


def test_it_starts_from_the_medoid(device):
    X, weights = stack(12, 16), np.arange(12.0) ** 3
    start = gpudtw.dba(X, weights=weights, max_iter=0, device=device)
    np.testing.assert_array_equal(start.series, X[1 + np.argmin(reference.pairwise(X[1:], X) ** 2 @ weights)])


def test_a_large_set_starts_from_the_best_of_a_seeded_sample(monkeypatch):
    monkeypatch.setattr(api, "MEDOID_CANDIDATES", 10)
    X = stack(60, 16)
    starts = [gpudtw.dba(X, max_iter=0, random_state=seed).cost for seed in (0, 0, *range(1, 9))]
    totals = (reference.pairwise(X) ** 2).sum(axis=1)
    assert starts[0] == starts[1]
    assert len(set(starts)) > 1
    assert all(np.isclose(totals, cost).any() and cost < np.median(totals) for cost in starts)


@given(two_collections(), windows, modes)
def test_medoid(device, sides, window, mode):
    X = sides[0] + sides[1]
    weights = 1 + np.arange(len(X)) % 3
    totals = reference.pairwise(X, window=window, mode=mode) ** 2 @ weights
    found = gpudtw.medoid(X, weights=weights, window=window, mode=mode, device=device)
    assert_close(totals[found], totals.min(), X[0].dtype)


def test_medoid_across_tiles_takes_the_first_twin(device, tiny_tiles):
    X = walks(range(10, 30))
    assert gpudtw.medoid(X * 2, device=device) == np.argmin((reference.pairwise(X) ** 2).sum(axis=1))


def test_weight_zero_leaves_a_series_out():
    X = np.array([[0.0, 0], [5, 5], [9, 9]])
    assert gpudtw.medoid(X, weights=[1, 0, 2]) == 2
    assert gpudtw.dba([*X, [1e200, 0]], weights=[1, 0, 2, 0]).series.tolist() == [6, 6]


@pytest.mark.parametrize("mode", ["dependent", "independent"])
def test_tiles_and_threads_change_nothing(device, request, mode):
    X = walks(range(15, 50), 2)
    options = {"init": X[9], "max_iter": 2, "mode": mode, "device": device}
    whole = gpudtw.dba(X, **options)
    request.getfixturevalue("tiny_tiles")
    one, three = (gpudtw.dba(X, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.series, three.series)
    np.testing.assert_allclose(one.series, whole.series, atol=1e-12)
    assert one.cost == three.cost


def test_padding_is_not_data(device):
    X = walks([12, 20, 17])
    stored = np.array([np.pad(x, (0, 24 - len(x)), constant_values=np.nan) for x in X])
    np.testing.assert_array_equal(gpudtw.dba(stored, device=device).series, gpudtw.dba(X, device=device).series)


@pytest.mark.parametrize(
    ("factor", "offset", "dtype", "returned"),
    [(2.0**-400, 0, None, "float64"), (1, 1e8, "float32", "float64"), (1, 5, "float32", "float32")],
)
def test_scale_and_offset_are_undone(device, factor, offset, dtype, returned):
    X = stack(6, 20, 2)
    expected, found = gpudtw.dba(X), gpudtw.dba(X * factor + offset, dtype=dtype, device=device)
    assert found.series.dtype == returned
    np.testing.assert_allclose((found.series - offset) / factor, expected.series, atol=1e-5)
    assert_close(found.cost, expected.cost * factor**2, np.float32)


@pytest.mark.parametrize("factor", [1e-300, 1e300])
def test_only_the_ratios_of_weights_matter(factor):
    X, weights = stack(5, 20), np.arange(1, 6)
    assert_close(gpudtw.dba(X, weights=weights * factor).series, gpudtw.dba(X, weights=weights).series)


def test_weights_that_overflow_the_cost_are_an_error():
    with pytest.raises(ValueError, match="weights are as large as"):
        gpudtw.dba(stack(5, 20), weights=[1e308] * 5)


def test_input_is_unchanged():
    X, start = stack(4, 10), np.zeros(7)
    assert gpudtw.dba(X, init=start).series.shape == (7,)
    gpudtw.dba(X[:1]).series[:] = 0
    assert not start.any()
    np.testing.assert_array_equal(X, stack(4, 10))


@pytest.mark.parametrize("max_iter", [0, 3])
def test_overflow_is_an_error(device, max_iter):
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.dba([[1e200, -1e200], [1, 2]], init=[1, 2], max_iter=max_iter, tol=0, device=device)


@pytest.mark.parametrize("function", [gpudtw.dba, gpudtw.medoid])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], r"weights\[1\] is -1"),
        ([np.nan, 1], r"weights\[0\] is nan"),
        ([0, 0], "all zero"),
        ([1, 2, 3], "each of the 2 series"),
        (["a", "b"], "real numbers"),
    ],
)
def test_bad_weights(function, weights, message):
    with pytest.raises(ValueError, match=message):
        function([A, B], weights=weights)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": "mean"}, "init must be"),
        ({"init": np.zeros((7, 2))}, "same number of channels"),
        ({"init": [0, np.nan, 1]}, "init has NaN"),
        ({"max_iter": -1}, "max_iter"),
        ({"max_iter": 2.0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"random_state": "seed"}, "random_state"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gpudtw.dba([A, B], **options)


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_gpu_arrays_give_gpu_arrays(cupy, device):
    X = walks([20, 24, 22])
    found = gpudtw.dba([cupy.asarray(x) for x in X], weights=cupy.asarray([1, 2, 3]), device=device)
    assert isinstance(found.series, cupy.ndarray)
    assert_close(to_host(found.series), gpudtw.dba(X, weights=[1, 2, 3]).series)


def test_an_iteration_downloads_only_its_costs(machine):
    X = stack(8, 30)
    gpudtw.dba(X, init=X[0], max_iter=1, device="cuda:1")
    machine.downloads.clear(), machine.launches.clear()
    gpudtw.dba(X, init=X[0], max_iter=3, tol=0, device="cuda:1")
    assert machine.downloads == [8 * 8] * 4 + [30 * 8]
    assert {device for _, device, _ in machine.launches} == {1}


def test_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    X = stack(4, 10, dtype=np.float32)
    assert torch.equal(gpudtw.dba(torch.tensor(X)).series, torch.tensor(gpudtw.dba(X).series))


@pytest.mark.parametrize("window", [0, 1, 5])
@pytest.mark.parametrize("ragged", [False, True])
def test_a_narrow_band_is_summed_across_lanes(window, ragged):
    rng = np.random.default_rng(window)
    X = [rng.integers(0, 4, 30 - ragged * (number % 3)) / 4 for number in range(37)]
    weights = rng.uniform(0.1, 1, len(X))
    found = gpudtw.dba(X, weights=weights, init=X[1], max_iter=1, window=window, device="cpu")
    assert_close(found.series, reference_paths.dba_step(X[1], X, weights, window)[:, 0])
