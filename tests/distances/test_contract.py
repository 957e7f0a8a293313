"""What `distance`, `paired`, `pairwise` and `znormalize` promise, on every backend."""

import numpy as np
import pytest
from hypothesis import given
from scipy.spatial.distance import cdist, squareform

import gpudtw
from tests import reference
from tests.samples import PRECISIONS, assert_close, modes, shifted_ramps, stack, two_collections, walks, windows

A, B = [0, 0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]


def costs(x, y, **options):
    """The squared distance by each route, in both orders."""
    x, y = np.asarray(x), np.asarray(y)
    distances = [
        gpudtw.distance(x, y, **options),
        gpudtw.distance(y, x, **options),
        gpudtw.paired([x], [y], **options)[0],
        gpudtw.pairwise([y, x], **options)[0, 1],
    ]
    assert len(set(distances)) == 1
    return float(distances[0]) ** 2


@given(two_collections(), windows, modes)
def test_matches_the_textbook(device, collections, window, mode):
    X, Y = collections
    options = {"window": window, "mode": mode}
    assert_close(gpudtw.pairwise(X, Y, device=device, **options), reference.pairwise(X, Y, **options))
    assert_close(gpudtw.pairwise(X, device=device, **options), reference.pairwise(X, **options))
    X, Y = X[: len(Y)], Y[: len(X)]
    assert_close(gpudtw.paired(X, Y, device=device, layout="time_first", **options), reference.paired(X, Y, **options))
    single = gpudtw.distance(X[0], Y[0], device=device, layout="time_first", **options)
    assert_close(single, reference.distance(X[0], Y[0], **options), X[0].dtype)


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 1, 0.2])
@pytest.mark.parametrize("channels", [None, 5])
def test_enough_series_to_fill_vectors_and_warps(device, dtype, window, channels):
    for X in (stack(37, 21, channels, dtype), walks(range(40, 3, -1), channels, dtype)):
        assert_close(gpudtw.pairwise(X, window=window, device=device), reference.pairwise(X, window=window))
        cross = gpudtw.pairwise(X[:35], X[2:5], window=window, device=device)
        assert_close(cross, reference.pairwise(X[:35], X[2:5], window=window))
        matched = gpudtw.paired(X, X[::-1], window=window, device=device)
        assert_close(matched, reference.paired(X, X[::-1], window=window))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 7, 40, 149])
def test_paths_forced_along_edges(device, dtype, window):
    X = shifted_ramps(300, [0, 7, 8, 41, 150], dtype)
    assert_close(
        gpudtw.pairwise(X, window=window, device=device, layout="time_first"), reference.pairwise(X, window=window)
    )


def test_no_warping_is_euclidean(device):
    X = stack(9, 30)
    assert_close(gpudtw.pairwise(X, window=0, device=device), cdist(X, X))


@pytest.mark.parametrize(("window", "cost"), [(0, 2), (1, 2), (2, 0), (None, 0), (0.0, 2), (10**30, 0)])
def test_window_is_a_radius(device, window, cost):
    assert costs(A, B, window=window, device=device) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("share", "length", "radius"),
    [(0.07, 100, 7), (0.29, 100, 29), (0.05, 150, 8), (np.float32(0.07), 100, 7)],
)
def test_a_share_rounds_up_as_a_decimal(device, share, length, radius):
    spike = np.eye(length)
    assert costs(spike[1], spike[1 + radius], window=share, device=device) == 0
    assert costs(spike[1], spike[2 + radius], window=share, device=device) == pytest.approx(2)


def test_the_band_widens_for_unequal_lengths(device):
    assert costs([0, 1, 2, 3, 4, 5], [0, 5], window=1, device=device) == pytest.approx(10)


@pytest.mark.parametrize("window", [0, 1, 39, 1000])
def test_a_narrow_band_reads_no_stale_cell(device, window):
    gpudtw.distance(np.zeros(40), np.zeros(40), device=device)
    assert costs(np.zeros(40), np.ones(40), window=window, device=device) == pytest.approx(40)


@pytest.mark.parametrize(("n", "m"), [(k, k) for k in (1, 31, 32, 33, 1023, 1024, 1025, 4097)] + [(3, 2000)])
def test_any_length(device, n, m):
    x, y = np.zeros(n, np.float32), np.ones(m, np.float32)
    assert gpudtw.distance(x, y, device=device) ** 2 == pytest.approx(m)
    assert n == m or gpudtw.distance(y, x, device=device) ** 2 == pytest.approx(m)


@pytest.mark.usually(device=["cpu"])
def test_a_long_narrow_band(device):
    assert gpudtw.distance(np.zeros(100_000), np.ones(100_000), window=2, device=device) ** 2 == pytest.approx(1e5)


def test_one_long_series_among_short_ones(device):
    X = walks([5, 900, 7, 6, 1])
    assert_close(gpudtw.pairwise(X, window=2, device=device), reference.pairwise(X, window=2))


def test_a_hundred_channels(device):
    X = stack(3, 30, 100)
    for window in (None, 2):
        assert_close(
            gpudtw.pairwise(X, window=window, device=device, layout="time_first"), reference.pairwise(X, window=window)
        )


def test_narrow_integers_do_not_wrap(device):
    x = np.array([30000, -30000], np.int16)
    assert costs(x, -x, device=device) == pytest.approx(7.2e9)


def test_views_equal_copies_and_stay_unchanged(device):
    X = stack(6, 24)
    frozen = X.copy()
    frozen.flags.writeable = False
    for view in (
        X[:, ::2],
        X[::-1],
        X[:, ::-1],
        np.asfortranarray(X),
        frozen,
        X.astype(">f8"),
        np.broadcast_to(X[0], X.shape),
    ):
        assert_close(gpudtw.pairwise(view, device=device), reference.pairwise(view))
        assert_close(gpudtw.distance(view[0], view[1], device=device), reference.distance(view[0], view[1]))
    np.testing.assert_array_equal(X, frozen)


def test_trailing_nan_is_padding(device):
    X = walks([9, 4, 12], 2)
    padded = np.array([np.pad(x, ((0, 14 - len(x)), (0, 0)), constant_values=np.nan) for x in X])
    expected = reference.pairwise(X, window=0.25)
    assert_close(gpudtw.pairwise(padded, window=0.25, device=device), expected)
    assert_close(gpudtw.pairwise(list(padded), window=0.25, device=device), expected)
    assert_close(gpudtw.distance(padded[0], padded[1], window=0.25, device=device), expected[0, 1])


@pytest.mark.parametrize(
    ("given", "option", "computed"),
    [
        ("f4", None, "f4"),
        ("f8", None, "f8"),
        ("f2", None, "f8"),
        ("i4", None, "f8"),
        ("?", None, "f8"),
        ("f4", "f8", "f8"),
        ("i8", "f4", "f4"),
    ],
)
def test_precision(device, given, option, computed):
    X = stack(3, 10).astype(given)
    for collection in (X, list(X)):
        result = gpudtw.pairwise(collection, dtype=option, device=device)
        assert result.dtype == computed
        assert_close(result, reference.pairwise(X))


def test_mixed_precision_is_float64(device):
    assert gpudtw.pairwise(stack(2, 5, dtype=np.float32), stack(2, 5), device=device).dtype == np.float64


def test_narrowing_removes_the_shared_offset(device):
    X = stack(5, 40, 2) + np.array([1e8, -3e9])
    X[4, 0] = 0  # a dropout must not spoil the other series
    assert_close(gpudtw.pairwise(X, dtype="float32", device=device), reference.pairwise(X))


@pytest.mark.parametrize(("dtype", "scale"), [(np.float32, 1e-25), (np.float64, 1e-200), (np.float32, 1e17)])
def test_extreme_scales(device, dtype, scale):
    X = stack(3, 12)
    scaled = (X * scale).astype(dtype)
    assert_close(gpudtw.pairwise(scaled, device=device), reference.pairwise(X) * scale)
    assert_close(gpudtw.distance(*scaled[:2], device=device), reference.distance(*X[:2]) * scale, dtype)


@pytest.mark.parametrize(("dtype", "huge"), [(np.float64, 1e200), (np.float32, 1e30), (np.float32, np.finfo("f4").max)])
def test_overflow_is_an_error(device, dtype, huge):
    x, y = np.array([1, 2], dtype), np.array([huge, -huge], dtype)
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.distance(x, y, device=device)
    with pytest.raises(ValueError, match="overflows"):
        gpudtw.pairwise([x, y], device=device)


def test_huge_values_are_fine_when_no_cost_overflows(device):
    assert costs([1e300, 1.0], [1e300, 3.0], device=device) == 4


@pytest.mark.parametrize("count", [1, 2, 3, 8, 9])
def test_condensed_is_in_pdist_order(device, count):
    X = walks([9, 3, 7, 12, 5, 3, 8, 2, 6][:count])
    assert_close(gpudtw.pairwise(X, condensed=True, device=device), squareform(reference.pairwise(X)))
    assert_close(gpudtw.pairwise(X, device=device), reference.pairwise(X))


def test_out_is_filled_and_returned(device, tmp_path):
    X = stack(5, 10)
    memmap = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", np.float64, (5, 5))
    for out in (np.full((5, 5), np.nan), np.full((10, 5), np.nan)[::2].T, memmap):
        assert gpudtw.pairwise(X, out=out, device=device) is out
        assert_close(out, reference.pairwise(X))
    assert_close(np.load(tmp_path / "d.npy"), reference.pairwise(X))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 0, 9])
@pytest.mark.exhaustive
def test_many_channels_give_the_same_bits_by_either_kernel(monkeypatch, dtype, window):
    X = walks([37, 18, 50, 33, 17, 37], 67, dtype)

    def results():
        paths = [found.path.tolist() for found in gpudtw.align_paired(X, X[::-1], window=window, device="cpu")]
        nearest = gpudtw.kneighbors(X * 9, X[2:], k=2, window=window, device="cpu")
        return gpudtw.pairwise(X, window=window, device="cpu").tolist(), paths, np.array(nearest).tolist()

    one_at_a_time = results()
    monkeypatch.setattr("gpudtw._backends.cpu.wide.pays", lambda *_: False)
    assert results() == one_at_a_time
    assert_close(one_at_a_time[0], reference.pairwise(X, window=window), dtype)
