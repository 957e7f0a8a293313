"""Soft-DTW's contract, on every backend."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from tests import reference, soft_reference
from tests.samples import PRECISIONS, shifted_ramps, stack, two_collections, walks, windows

gammas = strategies.sampled_from([0.003, 0.1, 1, 30.0])


def assert_near(actual, expected, dtype=np.float64, slack=1):
    """Values cross 0 and gradients cancel, so the tolerance follows the largest of them."""
    tolerance = slack * (2e-5 if np.dtype(dtype) == np.float32 else 1e-10) * max(1, np.abs(expected).max())
    np.testing.assert_allclose(actual, np.reshape(expected, np.shape(actual)), rtol=0, atol=tolerance)


def check_pair(x, y, device, slack=1, **options):
    value, by_x, by_y, alignment = soft_reference.everything(x, y, **options)
    options["layout"] = "time_first"
    got = gpudtw.soft_dtw_grad(x, y, device=device, **options)
    assert got[0] == gpudtw.soft_dtw(x, y, device=device, **options)
    assert (got[1].shape, got[2].shape, got[1].dtype) == (x.shape, y.shape, x.dtype)
    for actual, expected in zip(got, (value, by_x, by_y), strict=True):
        assert_near(actual, expected, x.dtype, slack)
    assert_near(gpudtw.soft_alignment(x, y, device=device, **options), alignment, x.dtype, slack)


@given(two_collections(longest=30, most=5), gammas, windows, strategies.booleans())
def test_matrices_match_the_textbook(device, collections, gamma, window, divergence):
    X, Y = collections
    options = {"gamma": gamma, "window": window, "divergence": divergence}
    for sides in ((X, Y), (X,)):
        actual = gpudtw.soft_pairwise(*sides, device=device, **options)
        assert actual.dtype == X[0].dtype
        assert_near(actual, soft_reference.pairwise(*sides, **options), actual.dtype, max(1, gamma))


@given(two_collections(most=1), strategies.sampled_from([0.1, 1, 30.0]), windows)
def test_derivatives_match_the_textbook(device, collections, gamma, window):
    (x,), (y,) = collections
    slack = 1 + max(x.max(), y.max()) ** 2 / gamma / 100  # rounding a cost moves its weight by that over gamma
    check_pair(x, y, device, slack * max(1, gamma), gamma=gamma, window=window)


@settings(max_examples=8)
@given(strategies.integers(1, 40), strategies.integers(1, 40), strategies.sampled_from([1, 3]), gammas)
def test_agrees_with_tslearn(device, n, m, channels, gamma):
    metrics = pytest.importorskip("tslearn.metrics")
    x, y = walks([n, m], channels, seed=n)
    alignment, value = metrics.soft_dtw_alignment(x, y, gamma=gamma)
    assert gpudtw.soft_dtw(x, y, gamma=gamma, device=device) == pytest.approx(value, rel=1e-9)
    np.testing.assert_allclose(gpudtw.soft_alignment(x, y, gamma=gamma, device=device), alignment, atol=1e-7)


@pytest.mark.parametrize("divergence", [False, True])
@pytest.mark.parametrize("window", [None, 1])
def test_gradients_match_finite_differences(device, divergence, window):
    sides = walks([9, 6], 2)
    options = {"gamma": 0.7, "window": window, "divergence": divergence, "device": device}
    gradients = gpudtw.soft_dtw_grad(*sides, **options)[1:]
    for moved, direction in enumerate(walks([9, 6], 2, seed=1)):
        ends = [
            [side + (index == moved and step * direction) for index, side in enumerate(sides)] for step in (1e-6, -1e-6)
        ]
        slope = (gpudtw.soft_dtw(*ends[0], **options) - gpudtw.soft_dtw(*ends[1], **options)) / 2e-6
        assert (gradients[moved] * direction).sum() == pytest.approx(slope, rel=1e-6)


def test_the_sign_is_kept(device):
    assert gpudtw.soft_dtw([0, 0], [0, 0], device=device) == pytest.approx(-1.098612, abs=1e-6)
    assert gpudtw.soft_dtw([0, 0], [0, 0], divergence=True, device=device) == 0


def test_divergence_with_unequal_lengths(device):
    for x, y in (([0, 1, 2], [0, 2]), ([0, 2], [0, 1, 2])):
        assert gpudtw.soft_dtw(x, y, device=device) == pytest.approx(0.122654, abs=1e-6)
        assert gpudtw.soft_dtw(x, y, divergence=True, device=device) == pytest.approx(0.735855, abs=1e-6)


def test_a_short_series_keeps_its_band_beside_one_whose_self_term_has_none(device):
    X, options = [np.zeros(4), np.zeros(5), np.zeros(8)], {"gamma": 1, "window": 0.5, "divergence": True}
    assert_near(gpudtw.soft_pairwise(X, device=device, **options), soft_reference.pairwise(X, **options))


def test_padding_is_not_data(device):
    value, _, by_y = gpudtw.soft_dtw_grad([0, 1, 2], [0, 2, np.nan], device=device)
    assert value == pytest.approx(0.122654, abs=1e-6)
    assert by_y[2] == 0 != by_y[1]
    assert gpudtw.soft_alignment([0, 1, 2], [0, 2, np.nan], device=device).shape == (3, 2)


def test_float32_backward_survives_large_costs(device):
    x = np.array([3000.1, 3000.3, 3000.7], np.float32)
    np.testing.assert_allclose(gpudtw.soft_dtw_grad(x, 0 * x, gamma=0.01, device=device)[1], 2 * x, rtol=1e-6)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_equal_series_have_no_divergence_and_no_pull(device, dtype):
    X = stack(3, 21, 2, dtype)[[0, 1, 2, 0]]
    matrix = gpudtw.soft_pairwise(X, divergence=True, device=device)
    assert matrix[0, 3] == 0 == np.abs(matrix.diagonal()).max()
    np.testing.assert_array_equal(matrix, matrix.T)
    assert not any(np.any(part) for part in gpudtw.soft_dtw_grad(X[0], X[3], divergence=True, device=device))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("gamma", [0, 1e-30, 1e-300])
def test_a_vanishing_gamma_gives_the_squared_distance(device, dtype, gamma):
    x, y = walks([37, 29], dtype=dtype)
    for scale in (1, 1e6):
        value, by_x, _ = gpudtw.soft_dtw_grad(x * scale, y * scale, gamma=gamma, window=4, device=device)
        assert_near(value, reference.distance(x * scale, y * scale, 4) ** 2, dtype)
        assert_near(by_x / scale, soft_reference.everything(x, y, 1e-7, 4)[1], dtype, 1e3)
    assert gpudtw.soft_dtw(x.round(), x.round(), gamma=0, device=device) == 0


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**30])
def test_gamma_is_in_the_units_of_the_costs(device, scale):
    X = stack(3, 12, dtype=np.float32)
    scaled = gpudtw.soft_pairwise(X * np.float32(scale), gamma=scale**2, device=device)
    assert_near(scaled / scale**2, soft_reference.pairwise(X), np.float32)


def test_narrowing_keeps_what_rides_on_an_offset(device):
    x, y = walks([20, 25])
    value, by_x, _ = gpudtw.soft_dtw_grad(x + 1e8, y + 1e8, dtype="float32", device=device)
    assert_near([value, *by_x], [soft_reference.value(x, y), *soft_reference.everything(x, y)[1][:, 0]], np.float32)


@pytest.mark.parametrize("window", [None, 0, 9, 40])
def test_paths_along_the_edges(device, window):
    early, late = shifted_ramps(150, [0, 45])
    for x, y in ((early, late), (late, early), (early[:131], late), (late, early[:3])):
        check_pair(x, y, device, gamma=0.05, window=window)


def test_hundreds_of_channels(device):
    x, y = (series / 30 for series in walks([70, 75], 260, np.float32))
    check_pair(x, y, device, window=11)


@pytest.mark.parametrize(("n", "m"), [(1025, 1023), (3, 2000), (2000, 3)])
def test_no_length_limit(device, n, m):
    x, y = walks([n, m], dtype=np.float32)
    check_pair(x / 8, y / 8, device, slack=10, window=30)


@pytest.mark.parametrize("gamma", [0.01, 10])
def test_float32_gradients_of_long_series(device, gamma):
    x, y = walks([2000, 2000], dtype=np.float32)
    window = None if device == "cpu" else 150  # the host-run card is slow
    single = gpudtw.soft_dtw_grad(x, y, gamma=gamma, window=window, device=device)
    double = gpudtw.soft_dtw_grad(x, y, gamma=gamma, window=window, dtype="float64", device="cpu")
    for actual, expected in zip(single, double, strict=True):
        assert np.linalg.norm(actual - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize(("dtype", "huge"), [(np.float32, 1e25), (np.float64, 1e200)])
def test_overflow_is_an_error(device, dtype, huge):
    X = np.array([[1, 2], [huge, -huge]], dtype)
    for call in (gpudtw.soft_dtw, gpudtw.soft_dtw_grad, gpudtw.soft_alignment):
        with pytest.raises(ValueError, match="overflows"):
            call(*X, device=device)
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.soft_pairwise(X, device=device)


@pytest.mark.parametrize(
    ("gamma", "message"),
    [(-1, "not be negative"), (np.nan, "from 0 to"), (np.inf, "from 0 to"), ("1", "a number"), (True, "a number")],
)
def test_bad_gamma(gamma, message):
    for call in (gpudtw.soft_dtw, gpudtw.soft_dtw_grad, gpudtw.soft_alignment, gpudtw.soft_pairwise):
        with pytest.raises((ValueError, TypeError), match=f"gamma must.*{message}"):
            call([[0, 1]], [[1, 2]], gamma=gamma)


def test_bad_series_are_named():
    with pytest.raises(ValueError, match="y has NaN at position 1"):
        gpudtw.soft_dtw([0, 1], [0, np.nan, 2])
    with pytest.raises(ValueError, match=r"\(4, 1\) and \(4, 2\)"):
        gpudtw.soft_dtw_grad(np.zeros((4, 1)), np.zeros((4, 2)))
    with pytest.raises(MemoryError, match="8,000,000,000,000 bytes"):
        gpudtw.soft_alignment(np.zeros(10**6), np.zeros(10**6), device="cpu")


def test_out_and_arrays_on_a_gpu(cupy):
    X = stack(5, 14, 2)
    there, out = cupy.asarray(X), np.empty((5, 5))
    expected = soft_reference.pairwise(X, divergence=True)
    assert_near(gpudtw.soft_pairwise(there, divergence=True).get(), expected)
    assert_near(gpudtw.soft_pairwise(there, X[::-1], divergence=True, device="cpu").get(), expected[:, ::-1])
    assert gpudtw.soft_pairwise(there, divergence=True, out=out) is out
    assert_near(out, expected)
    for device in ("auto", "cpu"):
        by_y = gpudtw.soft_dtw_grad(there[0], there[1], device=device)[2]
        assert_near(by_y.get(), soft_reference.everything(X[0], X[1])[2])


@settings(max_examples=60)
@given(two_collections(longest=25, most=3), gammas, windows, strategies.sampled_from([0, 0.01, 1]))
def test_the_divergence_is_never_negative(device, collections, gamma, window, size):
    """The reference is not cut off at 0, so this holds by the choice of bands."""
    (X, Y), options = ([series * size for series in side] for side in collections), {"gamma": gamma, "window": window}
    options |= {"divergence": True}
    assert soft_reference.pairwise(X, Y, **options).min() > -1e-9
    matrix = gpudtw.soft_pairwise(X, Y, device=device, **options)
    assert matrix.min() >= 0
    assert gpudtw.soft_dtw(X[0], Y[-1], layout="time_first", device=device, **options) == matrix[0, -1]


def test_the_divergence_of_unequal_lengths_in_a_band(device):
    pair, options = (np.zeros(10), np.zeros(20)), {"window": 1, "divergence": True}
    assert gpudtw.soft_dtw(*pair, device=device, **options) == pytest.approx(soft_reference.value(*pair, **options))
    assert gpudtw.soft_dtw(*pair, device=device, **options) > 0


@pytest.mark.parametrize("row", [3, 4, 7])
def test_spikes_that_match_do_not_blur_float32(device, row):
    x, y = stack(2, 24, dtype=np.float32)
    x[row] = y[7] = 3e4
    check_pair(x, y, device, gamma=0.5, slack=3)


def test_the_cosine_cost(cpu_or_card):
    x, y = stack(1, 9, 3)[0], stack(1, 7, 3, seed=1)[0]
    options = {"cost": "cosine", "gamma": 0.3, "window": 2, "device": cpu_or_card}

    def textbook(a, b):
        units = [side / np.linalg.norm(side, axis=1, keepdims=True) for side in (a, b)]
        return soft_reference.of_costs(1 - units[0] @ units[1].T, 0.3, 2)

    value, alignment = textbook(x, y)
    assert_near(gpudtw.soft_dtw(x * 1e200, y, **options), value)
    assert_near(gpudtw.soft_alignment(x, y, **options), alignment)
    assert_near(gpudtw.soft_pairwise([x, y], **options)[0], [textbook(x, x)[0], value])
    divergence = gpudtw.soft_dtw(x, y, divergence=True, **options)
    assert_near(gpudtw.soft_pairwise([x], [y], divergence=True, **options), divergence)

    padded = np.concatenate([x, np.full((2, 3), np.nan)])
    _, by_x, by_y = gpudtw.soft_dtw_grad(padded.T, y.T, layout="channels_first", **options)
    nudges = np.eye(y.size).reshape(-1, *y.shape) * 1e-6
    slopes = [(textbook(x, y + nudge)[0] - textbook(x, y - nudge)[0]) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(by_y.T.ravel(), slopes, atol=1e-7)
    assert by_x.shape == (3, 11)
    assert by_x[:, :9].all()
    assert not by_x[:, 9:].any()


def test_other_costs_are_refused():
    with pytest.raises(ValueError, match='"squared" or "cosine"'):
        gpudtw.soft_dtw([1], [2], cost="absolute")
