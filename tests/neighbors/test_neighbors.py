"""The pruned search gives what brute force gives, to the bit and on every tie."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw._backends import CPU
from gpudtw._backends.cpu import costs as cpu
from gpudtw._backends.cuda import CudaBackend, plans
from gpudtw._backends.protocol import TileLimits
from gpudtw._core.arrays import to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.tiles import sides
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import read_both
from gpudtw._pruning import cascade
from tests import reference
from tests.samples import PRECISIONS, assert_close, modes, shifted_ramps, stack, two_collections, walks, windows


@pytest.fixture(params=["bounded", "whole"])
def route(request, monkeypatch):
    """Small inputs would never repay a bound, so prices are set to force each route, over small tiles."""
    prices = cascade.Prices(1e9, 0, 0, 0, 0, 0) if request.param == "bounded" else cascade.Prices(1, 1, 1, 1, 1, 1)
    monkeypatch.setattr(cascade.Prices, "of", lambda *_: prices)
    monkeypatch.setattr(cascade, "WORTH_LISTING", 2)
    monkeypatch.setattr(cascade, "MAX_UNSEEDED_PAIRS", 0)
    monkeypatch.setattr(cpu, "PRUNED_WIDTH", 0)
    monkeypatch.setattr(cpu, "batching_pays", lambda *_: True)
    for backend in (type(CPU), CudaBackend):
        monkeypatch.setattr(backend, "search_limits", lambda *_: TileLimits(1e6, np.inf, 200, 9999, 1))


def brute_force(X, Y, **options):
    matrix = gpudtw.pairwise(X, Y, **options)
    if Y is None:
        np.fill_diagonal(matrix, np.nan)
    order = np.argsort(matrix, axis=1, kind="stable")[:, : matrix.shape[1] - (Y is None)]
    return np.take_along_axis(matrix, order, 1), order


def check(X, Y, k, **options):
    distances, indices = brute_force(X, Y, **options)
    k = min(k, indices.shape[1])
    found = gpudtw.kneighbors(X, Y, k=k, **options)
    np.testing.assert_array_equal(found.indices, indices[:, :k], strict=True)
    np.testing.assert_array_equal(found.distances, distances[:, :k], strict=True)

    radius = distances[0, k - 1]
    within = gpudtw.radius_neighbors(X, Y, radius=radius, **options)
    assert [row.tolist() for row in within.indices] == [
        i[d <= radius].tolist() for d, i in zip(distances, indices, strict=True)
    ]
    assert [row.tolist() for row in within.distances] == [d[d <= radius].tolist() for d in distances]
    return found


@settings(max_examples=20)
@given(two_collections(longest=14, most=20), windows, modes, strategies.sampled_from([1, 1, 2, 5]))
def test_equals_brute_force(device, route, collections, window, mode, k):
    X, Y = collections
    check(X, Y + X[:2], k, window=window, mode=mode, device=device)
    check(X + Y + X[:1], None, k, window=window, mode=mode, device=device)


@settings(max_examples=150)
@given(two_collections(longest=60, most=50), windows, modes, strategies.sampled_from([1, 3]), strategies.booleans())
def test_equals_brute_force_on_walks(route, collections, window, mode, k, alone):
    X, Y = ([(series - series.mean()).cumsum(axis=0) for series in side] for side in collections)
    check(X + Y if alone else X, None if alone else Y, k, window=window, mode=mode, device="cpu")


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 5])
def test_long_enough_to_abandon(device, route, dtype, window):
    X = [*shifted_ramps(150, [0, 5, 70], dtype), *walks([150, 150, 141, 90], dtype=dtype)]
    Y = [*X[1:3], *walks([150] * 9 + [120, 60], dtype=dtype, seed=1), *(x + dtype(50) for x in X * 5)]
    check(X, Y, 1, window=window, device=device)


@pytest.mark.parametrize("window", [None, 4])
@pytest.mark.usually(device=["cpu"])
def test_costs_stop_early_but_never_within_a_cutoff(device, monkeypatch, window):
    choose = plans.choose  # A large card would take one strip.
    monkeypatch.setattr(plans, "choose", lambda *job: choose(*job[:3], job[3]._replace(multiprocessors=1), job[4]))
    options, X = Options.parse({"window": window, "device": device}), stack(17, 700 if window is None else 100, 5)
    plan = Plan(
        sides(*read_both(X, X[:16], options), Pairing.RECTANGLE, options.window),
        Pairing.RECTANGLE,
        options,
        ArrayLocation(),
    )
    with plan.session() as backend:
        measure = plan.tile_distances(plan.whole)
        exact = measure.block(Pairing.RECTANGLE, lambda _: None)
        tight = to_host(measure.block(Pairing.RECTANGLE, lambda _: None, cutoffs=exact))
        hopeless = to_host(measure.block(Pairing.RECTANGLE, lambda _: None, cutoffs=backend.xp.zeros(exact.shape)))
        np.testing.assert_array_equal(tight, to_host(exact))
    assert np.isinf(hopeless[16]).all()


@pytest.mark.parametrize(("k", "alone", "n_jobs"), [(1, False, 1), (3, True, 3)])
def test_bounds_settle_most_pairs_of_random_walks(k, alone, n_jobs):
    X = gpudtw.znormalize(stack(1300, 96))
    found = check(X if alone else X[:150], None if alone else X[150:], k, window=0.1, device="cpu", n_jobs=n_jobs)
    assert sum(found.pruned.values()) == pytest.approx(1)
    assert found.pruned["keogh"] > 0.5
    assert min(found.pruned["reverse_keogh"], found.pruned["tight"]) > 0
    assert 0 < found.pruned["dtw"] < 0.15
    assert pickle.loads(pickle.dumps(found)).pruned == found.pruned


def test_white_noise_is_measured_whole():
    X = np.random.default_rng(0).normal(size=(500, 96))
    assert check(X[:100], X[100:], 1, window=0.1, device="cpu").pruned["dtw"] == 1


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("k", [1, 4])
def test_a_large_search_on_a_card(real_cupy, dtype, k):
    X = gpudtw.znormalize(stack(3000, 128, dtype=dtype))
    assert check(X[:500], X[500:], k, window=0.1, device="cuda").pruned["dtw"] < 0.2
    check(X, None, k, device="cuda")


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_bound_equal_to_the_distance_prunes_nothing(device, route, dtype):
    assert gpudtw.kneighbors(
        np.ones((1, 6), dtype), np.full((3, 6), 3, dtype), device=device
    ).distances ** 2 == pytest.approx(24)
    X = stack(1, 50, dtype=dtype)
    shuffles = np.random.default_rng(0).permuted(np.tile(X, (30, 1)), axis=1)  # equal sums, rounded differently
    check(np.zeros_like(X), shuffles, 3, window=0, device=device)


def test_each_series_is_left_out_by_index(device, route):
    assert gpudtw.kneighbors([[0, 1], [0, 1], [9, 9]], device=device).indices.tolist() == [[1], [0], [0]]
    X = stack(3, 5)
    assert gpudtw.kneighbors(X, X, device=device).indices.tolist() == [[0], [1], [2]]
    assert gpudtw.radius_neighbors(X[:1], radius=9, device=device).indices[0].size == 0


def test_unequal_lengths_in_a_band(device, route):
    x, y = [0, 1, 2, 3, 4, 5], [0, 5]
    for first, second in ((x, y), (y, x)):
        assert gpudtw.kneighbors([first], [second], window=1, device=device).distances ** 2 == pytest.approx(10)


@pytest.mark.parametrize(("scale", "offset", "dtype"), [(1e-200, 0, None), (1, 1e8, "float32")])
def test_scaled_and_narrowed(route, scale, offset, dtype):
    X = stack(20, 12) * scale + offset
    check(X[:6], X[6:], 2, dtype=dtype, device="cpu")


def test_overflow_is_an_error_only_among_the_neighbours(device, route):
    X, Y = [[1, 2]], [[1e200, -1e200], [1, 3]]
    assert gpudtw.kneighbors(X, Y, device=device).indices == 1
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.kneighbors(X, Y, k=2, device=device)


@settings(max_examples=8)
@given(two_collections(longest=9, most=4), windows, modes)
def test_rotations(device, route, collections, window, mode):
    X, Y = collections
    options = {"window": window, "mode": mode, "device": device, "rotations": True, "layout": "time_first"}
    expected = reference.rotated_pairwise(X, Y, window=window, mode=mode)
    assert_close(gpudtw.pairwise(X, Y, **options), expected)
    assert_close(gpudtw.distance(X[0], Y[0], **options), expected[0, 0], X[0].dtype)
    check(X, Y, 2, **options)
    check(X + Y, None, 1, **options)


def test_rotations_are_pruned():
    X = gpudtw.znormalize(stack(300, 64))
    found = gpudtw.kneighbors([np.roll(x, 17) for x in X[:20]], X, rotations=True, window=3, device="cpu")
    assert (found.indices[:, 0].tolist(), found.distances.max()) == (list(range(20)), 0)
    assert found.pruned["dtw"] < 0.05
    with pytest.raises(ValueError, match="not symmetric"):
        gpudtw.pairwise(X, rotations=True, condensed=True)


def test_results_stay_on_the_device(cupy, route):
    X = stack(12, 10)
    there, expected = cupy.asarray(X), gpudtw.kneighbors(X, k=2, device="cpu")
    for device in ("auto", "cpu"):
        np.testing.assert_array_equal(gpudtw.kneighbors(there, k=2, device=device).indices.get(), expected.indices)
    assert gpudtw.radius_neighbors(there, radius=np.inf).indices[3].get()[:2].tolist() == expected.indices[3].tolist()
    assert_close(gpudtw.lower_bound(there, window=1).get(), gpudtw.lower_bound(X, window=1))
    assert_close(gpudtw.pairwise(there[:2], rotations=True).get(), reference.rotated_pairwise(X[:2], X[:2]))


def test_the_cascade_downloads_only_its_answer(machine, route):
    X = stack(30, 10)
    gpudtw.kneighbors(X[:2], device="cuda")
    machine.downloads.clear()
    gpudtw.kneighbors(X, device="cuda")
    assert machine.downloads == [30 * 8, 30 * 8]


def test_the_matrix_never_exists():
    X = stack(8000, 16)  # its matrix would take 512 MB
    gpudtw.kneighbors(X[:500], window=1)
    tracemalloc.start()
    gpudtw.kneighbors(X, window=1, n_jobs=1, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: gpudtw.kneighbors(X, X, k=4), "4 neighbours.*Y holds 3 series"),
        (lambda X: gpudtw.kneighbors(X, k=3), "only 2 others"),
        (lambda X: gpudtw.kneighbors(X, k=0), "k must be a positive int"),
        (lambda X: gpudtw.kneighbors(X, k=1.0), "k must be a positive int"),
        (lambda X: gpudtw.kneighbors(X, stack(3, 5, 2)), "same number of channels"),
        (lambda X: gpudtw.radius_neighbors(X, radius=-1), "radius must be"),
        (lambda X: gpudtw.radius_neighbors(X, radius=np.nan), "radius must be"),
        (lambda X: gpudtw.radius_neighbors(X, radius=None), "radius must be"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(stack(3, 5))
