import numpy as np
import pandas as pd
import pytest

import gpudtw
from tests import reference
from tests.conftest import REAL, use_cuda
from tests.samples import PRECISIONS, stack, walks


@pytest.fixture(params=["cpu", "host-cuda", REAL])
def znormalize(request, monkeypatch):
    """It runs where its input lives."""
    if request.param == "cpu":
        return gpudtw.znormalize
    cupy = use_cuda(request.param, monkeypatch)

    def on_gpu(X):
        if isinstance(X, list):
            return [series.get() for series in gpudtw.znormalize([cupy.asarray(x) for x in X])]
        return gpudtw.znormalize(cupy.asarray(X)).get()

    return on_gpu


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("channels", [None, 1, 3])
def test_each_series_and_channel(znormalize, dtype, channels):
    X = stack(5, 70, channels, dtype)
    before, result = X.copy(), znormalize(X)
    assert (result.shape, result.dtype) == (X.shape, dtype)
    np.testing.assert_allclose(result, [reference.znormalize(x) for x in X], atol=10 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("value", [0.1, 0, -1e308, 1e-320, 7])
def test_constants_become_zero(znormalize, value):
    np.testing.assert_array_equal(znormalize(np.full(3, value)), np.zeros(3), strict=True)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e15), (1e-200, 0), (1e300, 0)])
def test_offset_and_scale_do_not_matter(znormalize, scale, offset):
    x = np.array([0.0, 1, 2, 1, 5])
    np.testing.assert_allclose(znormalize(x * scale + offset), reference.znormalize(x), atol=1e-14)


@pytest.mark.sanitized
def test_ragged_lists_and_padding_keep_their_form(znormalize):
    X = walks([4, 9, 1])
    padded = np.array([np.pad(x, (0, 10 - len(x)), constant_values=np.nan) for x in X])
    for x, listed, row in zip(X, znormalize(X), znormalize(padded), strict=True):
        np.testing.assert_allclose(listed, reference.znormalize(x), atol=1e-14)
        np.testing.assert_array_equal(row, np.pad(listed, (0, 10 - len(x)), constant_values=np.nan))


def test_many_chunks():
    X = stack(700, 500)
    np.testing.assert_allclose(gpudtw.znormalize(X), reference.znormalize(X.T).T, atol=1e-13)


def test_plain_lists():
    assert gpudtw.znormalize([0.1, 0.1, 0.1]).tolist() == [0, 0, 0]
    assert gpudtw.znormalize([[1, 3], [5, 2]]).tolist() == [[-1, 1], [1, -1]]


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("channels", [1, 3, 32, 37])
def test_arrays_and_lists_give_the_same_bits(dtype, channels):
    X = stack(4, 30, channels, dtype)
    X[1, :, -1] = 0.1
    X[2, :, 0] *= np.finfo(dtype).max / 1000
    X[3, :, 0] *= np.finfo(dtype).tiny
    result = gpudtw.znormalize(X, layout="time_first")
    np.testing.assert_array_equal(result, gpudtw.znormalize(list(X)), strict=True)
    np.testing.assert_array_equal(result, gpudtw.znormalize(np.asfortranarray(X), layout="time_first"), strict=True)
    np.testing.assert_array_equal(result[1, :, -1], 0)
    np.testing.assert_allclose(result[2:].std(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("channels", [1, 3, 37])
@pytest.mark.parametrize("step", [0, 5])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "an infinite value"), (-np.inf, "an inf")])
def test_a_bad_value_is_named(channels, step, value, message):
    X = stack(3, 12, channels)
    X[1, step, -1] = value
    with pytest.raises(ValueError, match=f"X series 1 has {message}.* at position {step}"):
        gpudtw.znormalize(X, layout="time_first")


def test_pandas_gives_arrays():
    X = stack(3, 12)
    np.testing.assert_array_equal(gpudtw.znormalize(pd.DataFrame(X)), gpudtw.znormalize(X), strict=True)
    np.testing.assert_array_equal(gpudtw.znormalize(pd.Series(X[0])), gpudtw.znormalize(X[0]), strict=True)
