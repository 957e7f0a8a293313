"""The absolute cost and the penalty, on every backend."""

import numpy as np
import pytest
from hypothesis import given, settings

import gpudtw
from gpudtw._pruning import cascade
from gpudtw.neighbors.bounds import METHODS
from tests import reference_costs as reference
from tests.samples import PRECISIONS, assert_close, modes, shifted_ramps, stack, two_collections, walks, windows

ABSOLUTE, PENALISED, BOTH = {"cost": "absolute"}, {"penalty": 0.375}, {"cost": "absolute", "penalty": 0.375}


def variants(*which):
    return pytest.mark.parametrize("variant", which, ids=lambda variant: "-".join(variant))


@variants(BOTH)
@settings(max_examples=20)
@given(two_collections(), windows, modes)
def test_matches_the_textbook(device, variant, collections, window, mode):
    X, Y = collections
    options = {"window": window, "mode": mode, **variant}
    assert_close(gpudtw.pairwise(X, Y, device=device, **options), reference.pairwise(X, Y, **options))
    assert_close(gpudtw.pairwise(X, device=device, **options), reference.pairwise(X, **options))
    single = gpudtw.distance(X[0], Y[0], device=device, layout="time_first", **options)
    assert_close(single, reference.distance(X[0], Y[0], **options), X[0].dtype)


@variants(ABSOLUTE, PENALISED)
@pytest.mark.parametrize("window", [None, 1, 0.2])
def test_full_vectors_of_unequal_lengths(device, variant, window):
    X = walks(range(40, 3, -1))
    expected = reference.pairwise(X, window=window, **variant)
    assert_close(gpudtw.pairwise(X, window=window, device=device, **variant), expected)
    assert_close(gpudtw.paired(X, X[::-1], window=window, device=device, **variant), expected[:, ::-1].diagonal())


@pytest.mark.parametrize("window", [None, 7, 149])
def test_paths_forced_along_edges(device, window):
    X = [*shifted_ramps(700, [0, 7, 8, 150]), *shifted_ramps(333, [0])]
    options = {"window": window, "cost": "absolute", "penalty": 2**-9}
    expected = reference.pairwise(X, **options)
    assert_close(gpudtw.pairwise(X, device=device, **options), expected)
    assert_close(gpudtw.distance(X[4], X[3], device=device, **options), expected[4, 3])


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 3])
def test_paths_break_ties_as_the_textbook_does(device, dtype, window):
    rng, options = np.random.default_rng(0), {"window": window, **BOTH}
    X, Y = ([rng.integers(0, 4, n).astype(dtype) / 8 for n in rng.integers(1, 40, 35)] for _ in range(2))
    for x, y, found in zip(X, Y, gpudtw.align_paired(X, Y, device=device, **options), strict=True):
        np.testing.assert_array_equal(found.path, reference.path(x, y, **options))
        assert found.distance == reference.distance(x, y, **options)
    np.testing.assert_array_equal(gpudtw.align(x, y, device=device, **options).path, found.path)


def test_cost_matrix(device):
    x, y = walks([21, 14])
    assert_close(gpudtw.cost_matrix(x, y, window=2, device=device, **BOTH), reference.table(x, y, window=2, **BOTH))


@pytest.mark.exhaustive
def test_agrees_with_tslearn():
    metrics = pytest.importorskip("tslearn.metrics")
    x, y = walks([60, 47], 3)
    path, distance = metrics.dtw_path_from_metric(x, y, "cityblock", sakoe_chiba_radius=4)
    found = gpudtw.align(x, y, cost="absolute", window=4)
    assert found.distance == pytest.approx(distance, rel=1e-12)
    np.testing.assert_array_equal(found.path, path)


@pytest.mark.parametrize(
    ("penalty", "cost"), [(0.1, 5.621417953090243), (1.0, 20.241169837623058), (10.0, 82.14845039596486)]
)
def test_agrees_with_aeon(device, penalty, cost):
    """The costs are from aeon's adtw_distance."""
    x, y = np.sin(np.arange(30) / 3), np.cos(np.arange(24) / 2)
    assert gpudtw.distance(x, y, penalty=penalty, device=device) ** 2 == pytest.approx(cost, rel=1e-12)


def test_a_large_penalty_forbids_warping(device):
    X = stack(5, 20)
    assert_close(gpudtw.pairwise(X, penalty=1e300, device=device), gpudtw.pairwise(X, window=0))
    with pytest.raises(ValueError, match=r"overflows float64.*penalty is 1e\+308"):
        gpudtw.distance(X[0], X[1, :15], penalty=1e308, device=device)


@pytest.mark.parametrize(("variant", "power"), [(PENALISED, 2), (BOTH, 1)])
def test_tiny_values_keep_the_penalty_in_their_units(device, variant, power):
    X, scale = walks([12, 9, 12]), 2.0**-100
    tiny, options = [x * scale for x in X], variant | {"penalty": variant["penalty"] * scale**power, "device": device}
    assert_close(gpudtw.pairwise(tiny, **options), reference.pairwise(X, **variant) * scale)
    assert_close(gpudtw.cost_matrix(*tiny[:2], **options), reference.table(*X[:2], **variant) * scale**power)
    assert_close(gpudtw.pairwise(tiny, penalty=1, device=device), reference.pairwise(tiny, penalty=1))


def test_an_absolute_cost_near_overflow_is_refused(device):
    x, y = np.float32([3e38, 3e38, 3e38]), np.float32([-3e38])
    for function in (gpudtw.distance, gpudtw.align):
        with pytest.raises(ValueError, match="overflows float32"):
            function(x, y, cost="absolute", device=device)
    assert gpudtw.distance([1e200, 1e200], [-1e200], cost="absolute", device=device) == 4e200


@variants(BOTH)
@settings(max_examples=15)
@given(two_collections(), windows, modes)
def test_bounds_never_exceed_the_distance(device, variant, collections, window, mode):
    options = {"window": window, "mode": mode, **variant}
    exact = reference.pairwise(*collections, **options)
    for method in METHODS:
        assert (gpudtw.lower_bound(*collections, method=method, device=device, **options) <= exact * (1 + 1e-5)).all()


@variants(ABSOLUTE, PENALISED)
def test_bounds_are_tight_between_constants(device, variant):
    X = [np.full(40, 1.0), np.full(40, 4.0)]
    assert_close(gpudtw.lower_bound(X, window=2, device=device, **variant), reference.pairwise(X, **variant))
    assert gpudtw.lower_bound([[0] * 9], [[0] * 5], penalty=4, device=device) == 4


@pytest.mark.parametrize("mode", ["dependent", "independent"])
@variants(ABSOLUTE, PENALISED)
def test_pruning_changes_no_neighbour(device, variant, mode, monkeypatch):
    monkeypatch.setattr(cascade.Prices, "of", lambda *_: cascade.Prices(1e6, 1, 1, 1, 1, 1))
    X, options = stack(60, 40, 1 + (mode == "independent")) / 10, {"window": 4, "mode": mode, **variant}
    matrix = reference.pairwise(X, **options) + np.diag([np.inf] * len(X))
    found = gpudtw.kneighbors(X, k=2, device=device, **options)
    np.testing.assert_array_equal(found.indices, matrix.argsort(axis=1)[:, :2])
    assert min(found.pruned.values()) > 0
    within = gpudtw.radius_neighbors(X, radius=np.median(matrix) / 3, device=device, **options)
    assert list(map(len, within.indices)) == (matrix <= np.median(matrix) / 3).sum(axis=1).tolist()


def test_what_builds_on_distances_takes_them():
    X, y = stack(30, 16), np.arange(30) % 3
    matrix = reference.pairwise(X, **BOTH)
    assert gpudtw.medoid(X, **BOTH) == matrix.sum(axis=1).argmin()
    nearest = (matrix + np.diag([np.inf] * 30)).argmin(axis=1)
    assert (gpudtw.leave_one_out(X, y).indices[:, 0] != nearest).any()
    np.testing.assert_array_equal(gpudtw.leave_one_out(X, y, **BOTH).indices[:, 0], nearest)
    assert gpudtw.select_window(X, y, windows=[16], **BOTH).errors == np.mean(y[nearest] != y)
    for model in (gpudtw.KNeighborsClassifier, gpudtw.KNeighborsRegressor, gpudtw.AdaptiveClassifier):
        predicted = model(**BOTH).fit(X[:20], np.arange(20) // 2).predict(X[20:])
        np.testing.assert_array_equal(predicted, matrix[20:, :20].argmin(axis=1) // 2)


@variants(ABSOLUTE, PENALISED, {"cost": lambda a, b: 0.0})
def test_means_refuse_other_costs(variant):
    X, y = stack(6, 10), np.arange(6) % 2
    for call in (
        lambda: gpudtw.dba(X, **variant),
        lambda: gpudtw.synthesize(X, y, **variant),
        lambda: gpudtw.KMeans(2, **variant).fit(X),
        lambda: gpudtw.NearestCentroid(**variant).fit(X, y),
    ):
        with pytest.raises(ValueError, match='needs cost="squared", penalty=0'):
            call()


@pytest.mark.parametrize(
    "option", [{"cost": "cubed"}, {"cost": None}, *({"penalty": bad} for bad in (-1, np.nan, np.inf, "1", True))]
)
def test_bad_options_are_named(option):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(option))} must be"):
        gpudtw.distance([1], [2], **option)
