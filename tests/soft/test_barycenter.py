"""The soft-DTW barycenter."""

import numpy as np
import pytest

import gpudtw
from tests import soft_reference
from tests.samples import stack, walks


def objective(centre, X, weights, **options):
    parts = [soft_reference.everything(centre, x, **options)[:2] for x in X]
    return [sum(weight * part[which] for weight, part in zip(weights, parts, strict=True)) for which in (0, 1)]


@pytest.mark.parametrize(("channels", "window"), [(None, None), (2, 2)])
def test_it_is_a_stationary_point_of_the_weighted_sum(device, channels, window):
    X, weights = walks([12, 9, 15, 40, 12], channels), [3, 1, 0.5, 0, 2]
    found = gpudtw.soft_barycenter(X, weights=weights, gamma=0.5, window=window, tol=1e-13, max_iter=300, device=device)
    cost, gradient = objective(found.series, X, weights, gamma=0.5, window=window)
    assert found.series.shape == X[0].shape
    assert found.cost == pytest.approx(cost, rel=1e-10)
    assert np.abs(gradient).max() < 1e-3


def test_at_radius_zero_it_is_the_weighted_mean(device):
    X, weights = stack(4, 10), [1, 2, 3, 4]
    for init in (None, np.zeros(10)):
        found = gpudtw.soft_barycenter(X, weights=weights, init=init, window=0, tol=1e-12, device=device)
        np.testing.assert_allclose(found.series, np.average(X, 0, weights), atol=1e-6)


def test_as_good_as_tslearn():
    barycenters = pytest.importorskip("tslearn.barycenters")
    X = stack(8, 30)
    theirs = objective(barycenters.softdtw_barycenter(X), X, np.ones(8))[0]
    assert gpudtw.soft_barycenter(X).cost <= theirs + 1e-3 * abs(theirs)


def test_init_and_max_iter():
    X = stack(5, 20, dtype=np.float32)
    found = [gpudtw.soft_barycenter(X, init=X[0, ::2], max_iter=count) for count in (0, 2, 5)]
    np.testing.assert_array_equal(found[0].series, X[0, ::2])
    assert [each.n_iter for each in found] == [0, 2, 5]
    assert found[0].cost > found[1].cost > found[2].cost
    assert found[2].series.dtype == np.float32
    start = gpudtw.soft_barycenter([[0, 4], [0, 1, 2, 3]], max_iter=0).series
    np.testing.assert_allclose(start, [0, 1.75, 3.5])


def test_the_unit_and_the_offset_do_not_matter():
    X = stack(5, 20)
    plain = gpudtw.soft_barycenter(X, max_iter=8)
    for scale in (2.0**-30, 2.0**25):
        scaled = gpudtw.soft_barycenter(X * scale, gamma=scale**2, max_iter=8)
        np.testing.assert_allclose(scaled.series / scale, plain.series, atol=1e-6)
    shifted = gpudtw.soft_barycenter(X + 1e8, dtype="float32", max_iter=8)
    np.testing.assert_allclose(shifted.series - 1e8, plain.series, atol=1e-2)


def test_constant_series_end_at_once():
    found = gpudtw.soft_barycenter(np.ones((3, 6)))
    assert (found.series.tolist(), found.n_iter) == ([1] * 6, 0)


def test_arrays_on_a_gpu_stay_there(cupy):
    X = stack(4, 10, 2)
    found = gpudtw.soft_barycenter(cupy.asarray(X), max_iter=3)
    np.testing.assert_allclose(found.series.get(), gpudtw.soft_barycenter(X, max_iter=3, device="cpu").series)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"gamma": -1}, "gamma"), ({"weights": [1]}, "weights"), ({"init": np.zeros((4, 2))}, "channels")],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.soft_barycenter(stack(2, 4), **options)
