import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw._backends import CPU
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import TileLimits
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import read_both
from gpudtw.datasets import cylinder_bell_funnel
from gpudtw.neighbors.narrowing import nearest_by_radius
from tests.samples import modes, stack, two_collections

TWINS = [[0, 1], [0, 1], [9, 9]]


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "walking", "01A"],
        [-1, 7, 1000],
        [True, False, False],
        [1, "1", 2.5],
        pd.Series(["x", "y", "z"], index=[2, 0, 1]),
        pd.Series([5, 3, 4], dtype="category"),
    ],
)
def test_labels_come_back_as_given(labels):
    result, given = gpudtw.leave_one_out(TWINS, labels), list(labels)
    assert result.indices.tolist() == [[1], [0], [0]]
    assert [(label, type(label)) for label in result.predictions.tolist()] == [
        (given[i], type(given[i])) for i in (1, 0, 0)
    ]
    assert result.error == 1


def test_votes():
    result = gpudtw.leave_one_out([[0], [1], [2], [10], [11]], list("bbaac"), k=3)
    assert ("".join(result.predictions), result.error) == ("aabaa", 0.8)


@pytest.mark.parametrize("function", [gpudtw.leave_one_out, gpudtw.select_window])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2], "each of the 3 series, but has 2"),
        (None, "has none"),
        ([[1, 2]] * 3, r"shape \(3, 2\)"),
        ([1, None, 2], "missing label.*series 1"),
        ([1, 2, np.nan], "missing label.*series 2"),
        (["a", np.nan, "b"], "missing label.*series 1"),
        (pd.Series(["a", "b", pd.NA], dtype="string"), "missing label.*series 2"),
        (np.ma.masked_equal([1, 2, 3], 1), "missing label.*series 0"),
    ],
)
def test_bad_labels(function, labels, message):
    with pytest.raises(ValueError, match=message):
        function(TWINS, labels)


@pytest.mark.parametrize("max_pairs", [9, 999])
@settings(max_examples=10)
@given(two_collections(longest=12, most=9), modes, strategies.sampled_from([1, 2]))
@pytest.mark.usually(device=["cpu"])
def test_each_window_has_the_neighbours_of_a_fresh_search(device, monkeypatch, max_pairs, collections, mode, k):
    for backend in (type(CPU), CudaBackend):
        monkeypatch.setattr(backend, "search_limits", lambda *_: TileLimits(1e6, np.inf, max_pairs, 9999, 1))
    X, radii = collections[0] + collections[1] + collections[0][:1], [12, 4, 3, 1, 0]
    fresh = {radius: gpudtw.kneighbors(X, k=k, window=radius, mode=mode, device=device) for radius in radii}
    options, seen = Options.parse({"mode": mode, "device": device}), []

    def score(radius, rows, distances, indices):
        np.testing.assert_array_equal(indices, fresh[radius].indices[rows])
        np.testing.assert_array_equal(distances, fresh[radius].distances[rows])
        seen.extend(indices)

    nearest_by_radius(read_both(X, None, options)[0], radii, k, options, ArrayLocation(), score)
    assert len(seen) == len(X) * len(radii)


def test_select_window_equals_leave_one_out():
    X, y = cylinder_bell_funnel(45, 150)
    selection = gpudtw.select_window(X, y, n_jobs=2)
    assert selection.windows[[0, 1, 5, 7, 100]].tolist() == [0, 2, 8, 11, 150]
    assert selection.errors.tolist() == [gpudtw.leave_one_out(X, y, window=int(r)).error for r in selection.windows]
    assert selection.window == selection.windows[selection.errors.argmin()] > 0


def test_given_windows_keep_their_order_and_the_smallest_best_wins():
    selection = gpudtw.select_window(stack(4, 20), [0] * 4, windows=[None, 0.1, 7, 0.1])
    assert (selection.window, selection.windows.tolist(), selection.errors.tolist()) == (2, [20, 2, 7, 2], [0] * 4)
    for windows in ([], 3):
        with pytest.raises(ValueError, match="windows must be a list"):
            gpudtw.select_window(TWINS, [0, 0, 1], windows=windows)


def test_labels_and_series_on_a_gpu(cupy):
    X, y = cylinder_bell_funnel(9, 16)
    there = cupy.asarray(X), cupy.asarray(y)
    assert gpudtw.leave_one_out(*there).indices.get().tolist() == gpudtw.leave_one_out(X, y).indices.tolist()
    for device in ("auto", "cpu"):
        errors = gpudtw.select_window(*there, windows=[0, 3], device=device).errors
        assert errors.tolist() == gpudtw.select_window(X, y, windows=[0, 3]).errors.tolist()


@pytest.mark.parametrize("targets", [[0.1, 0.25, 0.3, 0.77], np.array([1, 0.25, 1, 2], object)])
@pytest.mark.parametrize("call", [gpudtw.leave_one_out, gpudtw.select_window, gpudtw.synthesize])
def test_quantities_are_not_taken_for_classes(call, targets):
    with pytest.raises(ValueError, match=r"continuous.*regressor"):
        call(stack(4, 6), targets)


def test_loo_refuses_quantities(cli, tmp_path):
    np.savez(tmp_path / "data.npz", X=stack(4, 6), y=[0.1, 0.25, 0.3, 0.77])
    status, _, error = cli("loo", tmp_path / "data.npz")
    assert (status, "continuous" in error) == (2, True)
