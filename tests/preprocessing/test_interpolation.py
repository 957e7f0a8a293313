import numpy as np
import pandas as pd
import pytest

from gpudtw import interpolate_missing
from tests.samples import PRECISIONS, stack

NAN = np.nan


def with_gaps(X, share=0.3):
    """The last step stays, so there is no padding."""
    X[:, :-1][np.random.default_rng(0).random(X[:, :-1].shape) < share] = NAN
    return X


def by_numpy(channel):
    known = np.flatnonzero(~np.isnan(channel))
    return np.interp(np.arange(len(channel)), known, channel[known])


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize(("count", "length", "channels"), [(5, 70, None), (5, 64, 1), (5, 131, 3), (700, 300, None)])
def test_agrees_with_numpy(dtype, count, length, channels):
    X = with_gaps(stack(count, length, channels, dtype))
    before, expected = X.copy(), np.apply_along_axis(by_numpy, 1, X).astype(dtype)
    for given in (X, np.asfortranarray(X), list(X)):
        np.testing.assert_allclose(interpolate_missing(given), expected, atol=50 * np.finfo(dtype).eps, strict=True)
    np.testing.assert_array_equal(X, before)


def test_ends_take_the_nearest_value_and_padding_stays():
    np.testing.assert_array_equal(interpolate_missing(np.array([NAN, 1, NAN, 3, NAN])), [1, 1, 2, 3, NAN])
    channels = [[[1, NAN], [NAN, 4], [3, NAN], [NAN, NAN]]]
    np.testing.assert_array_equal(interpolate_missing(channels), [[[1, 4], [2, 4], [3, 4], [NAN, NAN]]])


def test_unequal_lengths_give_a_list():
    assert [x.tolist() for x in interpolate_missing([[0, NAN, 2], [NAN, 5]])] == [[0, 1, 2], [5, 5]]


@pytest.mark.parametrize(
    "series",
    [
        [0, None, 2],
        [0, 1, 2],
        np.ma.masked_equal([0, 9, 2], 9),
        pd.Series([0, None, 2], dtype="Int64", index=[7, 0, 3]),
    ],
)
def test_kinds_of_gap(series):
    np.testing.assert_array_equal(interpolate_missing(series), np.array([0.0, 1, 2]), strict=True)
    np.testing.assert_array_equal(interpolate_missing([series]), np.array([[0.0, 1, 2]]), strict=True)


def test_data_frame():
    assert interpolate_missing(pd.DataFrame([[0, None, 2], [1, 1, 1]], dtype="Float64")).tolist() == [
        [0, 1, 2],
        [1] * 3,
    ]


def test_huge_ends_do_not_overflow():
    assert interpolate_missing([-1.5e308, NAN, 1.5e308])[1] == 0


def test_gpu_arrays_stay_there(cupy):
    X = with_gaps(stack(4, 30, 2))
    np.testing.assert_array_equal(interpolate_missing(cupy.asarray(X)).get(), interpolate_missing(X))


def test_tensors_stay_tensors():
    torch = pytest.importorskip("torch")
    assert interpolate_missing(torch.tensor([0, NAN, 2])).equal(torch.tensor([0.0, 1, 2]))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[0, 1, 2], [0, NAN, np.inf]]), "X series 1 has an infinite value at position 2"),
        ([-np.inf, NAN, 1], "X has an infinite value at position 0"),
        ([[0, 1], [NAN, NAN]], "X series 1 has no values to"),
        ([[[0, NAN], [1, NAN]]], "X series 0 has no values in channel 1"),
        ([[0, 1], []], "X series 1 is empty"),
        (["a", "b"], "real numbers"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(ValueError, match=message):
        interpolate_missing(X)


@pytest.mark.parametrize("copies", [1, 100])
def test_short_and_long_ragged_lists_agree(copies):
    X = [np.array([1, np.nan, 3]), np.array([np.nan, 2, np.nan, 6, np.nan])] * copies
    filled = interpolate_missing(X)
    np.testing.assert_equal(filled, [[1, 2, 3], [2, 2, 4, 6, np.nan]] * copies)
    assert np.isnan(X[0][1])
    with pytest.raises(ValueError, match="X series 0 has no values"):
        interpolate_missing([np.full(2, np.nan), *X])
