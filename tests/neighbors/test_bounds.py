import numpy as np
import pytest
from hypothesis import given, strategies

import gpudtw
from gpudtw._backends import CPU
from gpudtw._backends.protocol import TileLimits
from gpudtw.neighbors.bounds import METHODS
from tests import reference
from tests.samples import PRECISIONS, modes, stack, two_collections, walks, windows

A, B = [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]


def check_envelopes(X, window, move=lambda series: series, back=lambda series: series):
    lower, upper = gpudtw.envelope([move(x) for x in X], window=window)
    for index, x in enumerate(X):
        expected = reference.envelope(x, reference.radius(window, len(x), len(x)))
        np.testing.assert_array_equal([back(lower[index]), back(upper[index])], expected, strict=True)


@given(two_collections(longest=300), windows | strategies.integers(0, 200))
def test_envelope(collections, window):
    check_envelopes(collections[0], window)


@pytest.mark.sanitized
@pytest.mark.parametrize("window", [0, 1, 6, 0.3, None])
def test_envelope_on_a_gpu(cupy, window):
    check_envelopes(walks([40, 1, 13, 40, 77], 2), window, cupy.asarray, lambda series: series.get())


@pytest.mark.parametrize("radius", range(0, 75, 1))
def test_envelope_at_every_width(radius):
    for dtype in PRECISIONS:
        check_envelopes(np.random.default_rng(radius).normal(size=(2, 190)).astype(dtype), radius)


def test_envelope_keeps_the_form_of_its_input():
    lower, upper = gpudtw.envelope([-1, -3, -2, np.nan], window=1)
    np.testing.assert_array_equal([lower, upper], [[-3, -3, -3, np.nan], [-1, -1, -2, np.nan]])
    assert gpudtw.envelope(stack(3, 9, 2), window=2)[0].shape == (3, 9, 2)


@pytest.mark.sanitized
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("dtype", "channels", "length"), [(np.float32, None, 139), (np.float64, 3, 11), (np.float64, None, 1)]
)
def test_bounds_equal_their_definitions(device, method, dtype, channels, length):
    X, Y = stack(5, length, channels, dtype), stack(67, length, channels, dtype, seed=1)
    for rows, columns in ((X, Y), (Y, X[:2])):
        expected = [[reference.lower_bound(x, y, 3, method) for y in columns] for x in rows]
        result = gpudtw.lower_bound(rows, columns, window=3, method=method, device=device)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, expected, rtol=1e-5 if dtype == np.float32 else 1e-12)


@given(two_collections(longest=20, most=4), windows, modes, strategies.sampled_from(METHODS))
def test_no_bound_exceeds_the_distance(device, collections, window, mode, method):
    bounds = gpudtw.lower_bound(*collections, window=window, mode=mode, method=method, device=device)
    assert (bounds <= reference.pairwise(*collections, window=window, mode=mode) * (1 + 1e-5)).all()


@pytest.mark.parametrize("method", METHODS)
def test_small_cases(device, method):
    assert gpudtw.lower_bound([A], [B], window=2, method=method, device=device) == 0
    squared = gpudtw.lower_bound([[-1] * 3], [[-3] * 3], window=1, method=method, device=device) ** 2
    assert squared == pytest.approx(8 if method == "kim" else 12)


def test_independent_bounds_are_sums_of_channels():
    X = stack(4, 30, 3)
    expected = sum(gpudtw.lower_bound(X[:, :, channel], window=2) for channel in range(3))
    np.testing.assert_allclose(gpudtw.lower_bound(X, window=2, mode="independent"), expected)


def test_tiling_changes_no_bound(monkeypatch):
    X = walks(range(100, 130))
    whole = gpudtw.lower_bound(X, window=4, method="improved", device="cpu")
    monkeypatch.setattr(CPU, "search_limits", lambda *_: TileLimits(0, np.inf, 7, 999, 1))
    np.testing.assert_array_equal(gpudtw.lower_bound(X, window=4, method="improved", device="cpu"), whole)
    assert (whole > 0.3 * gpudtw.pairwise(X, window=4)).mean() > 0.8


def test_unknown_method():
    with pytest.raises(ValueError, match="method must be one of kim, yi, keogh, improved"):
        gpudtw.lower_bound([A], method="best")
