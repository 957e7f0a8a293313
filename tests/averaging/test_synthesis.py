"""Synthetic series."""

import numpy as np
import pytest

import gpudtw
from gpudtw._core.arrays import to_host
from gpudtw.averaging import synthesis
from tests import reference
from tests.samples import stack, walks

METHODS = synthesis.METHODS


def revealed_weights(X, method, n):
    """At radius 0 an average is the weighted mean, so independent series give its weights back."""
    new, _ = gpudtw.synthesize(X, [0] * len(X), n=n, method=method, window=0, random_state=0)
    return np.linalg.lstsq(X.T, new.T)[0].T


def test_all_draws_dirichlet_weights():
    weights = revealed_weights(stack(5, 12), "all", 2000)
    np.testing.assert_allclose(weights.mean(axis=0), 0.2, atol=0.03)
    np.testing.assert_allclose(weights.var(axis=0), 0.2 * 0.8 / (5 * 0.2 + 1), atol=0.015)


def test_selected_picks_two_of_the_five_nearest():
    X = stack(11, 20)
    ranks, seen = np.argsort(np.argsort(reference.pairwise(X, window=0))), set()
    for weights in revealed_weights(X, "selected", 60):
        np.testing.assert_allclose(np.sort(weights), [0.025] * 8 + [0.15, 0.15, 0.5])
        seen |= set(ranks[weights.argmax(), np.isclose(weights, 0.15)].tolist())
    assert seen == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("mode", ["dependent", "independent"])
def test_distance_is_a_weighted_dba_from_each_centre(device, mode):
    X, y, options = walks([14, 20, 17, 20, 15, 9, 12], 2), np.array([1, 0, 1, 0, 1, 1, 0]), {"window": 3, "mode": mode}
    new, labels = gpudtw.synthesize(X, y, random_state=0, device=device, **options)
    assert labels.tolist() == sorted(y)
    for centre, label in enumerate(y):
        members = [X[index] for index in np.flatnonzero(y == label)]
        distances = reference.pairwise([X[centre]], members, **options)[0]
        weights = 0.5 ** (distances / np.sort(distances)[1])
        expected = gpudtw.dba(members, weights=weights, init=X[centre], **options).series
        same = [one.shape == expected.shape and np.allclose(one, expected, atol=1e-10) for one in new]
        assert labels[same].tolist() == [label]


@pytest.mark.parametrize("method", METHODS)
def test_small_classes_and_duplicates(method):
    a, b, c = stack(3, 10)
    X, y = np.array([a, a, b, c, c, c, a, a, b]), list("sppdddttt")
    new, labels = gpudtw.synthesize(X, y, n=27, method=method, window=0, random_state=1)
    np.testing.assert_allclose(new[labels == "s"], [a] * 3)
    np.testing.assert_allclose(new[labels == "d"], [c] * 9)
    for label in "pt":
        shares = (new[labels == label] - a) / (b - a)
        np.testing.assert_allclose(shares, np.repeat(shares[:, :1], 10, axis=1), atol=1e-9)
        assert shares.min() > (-1e-9 if method == "all" else 0.1)
        assert shares.max() < (1 + 1e-9 if method == "all" else 0.9)


@pytest.mark.parametrize(("n", "counts"), [(None, [6, 3, 1]), (1, [1, 0, 0]), (7, [4, 2, 1]), (30, [18, 9, 3])])
def test_classes_keep_their_proportions(n, counts):
    y = np.array([-1] * 6 + [7] * 3 + [1000])
    new, labels = gpudtw.synthesize(stack(10, 8) + 1e3 * y[:, None], y, n=n)
    assert [(labels == label).sum() for label in (-1, 7, 1000)] == counts
    np.testing.assert_array_equal(np.round(new.mean(axis=1) / 1e3), labels)


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_gives_one_answer_in_any_batches(monkeypatch, method):
    X, y = stack(12, 15), np.arange(12) % 2
    first = gpudtw.synthesize(X, y, method=method, random_state=3, n_jobs=1)[0]
    assert not np.array_equal(first, gpudtw.synthesize(X, y, method=method, random_state=4)[0])
    monkeypatch.setattr(synthesis, "MAX_STEPS", 200)
    np.testing.assert_array_equal(first, gpudtw.synthesize(X, y, method=method, random_state=3, n_jobs=2)[0])


def test_a_padded_array_gives_a_padded_array(device):
    X = walks([8, 12, 10], dtype=np.float32)
    stored = np.array([np.pad(x, (0, 13 - len(x)), constant_values=np.nan) for x in X])
    listed, padded = (gpudtw.synthesize(given, [0] * 3, random_state=0, device=device)[0] for given in (X, stored))
    assert (padded.shape, padded.dtype) == ((3, 13), np.float32)
    for one, row in zip(listed, padded, strict=True):
        np.testing.assert_array_equal(one, row[~np.isnan(row)])


def test_the_offset_is_restored():
    X, y = stack(6, 15), [True, False] * 3
    new, labels = gpudtw.synthesize(X + 1e8, y, dtype="float32", random_state=0)
    np.testing.assert_allclose(new - 1e8, gpudtw.synthesize(X, y, random_state=0)[0], atol=1e-5)
    assert labels.dtype == bool


@pytest.mark.parametrize("lengths", [[12] * 4, [9, 12, 10, 12]])
def test_gpu_arrays_give_gpu_arrays(cupy, lengths):
    X, y = walks(lengths), np.array([0, 1, 0, 1])
    new, labels = gpudtw.synthesize([cupy.asarray(x) for x in X], cupy.asarray(y), random_state=0)
    assert isinstance(labels, cupy.ndarray)
    for index, expected in enumerate(gpudtw.synthesize(X, y, random_state=0)[0]):
        assert isinstance(new[index], cupy.ndarray)
        np.testing.assert_allclose(to_host(new[index]), expected)


@pytest.mark.parametrize(
    ("options", "message"), [({"method": "best"}, "method"), ({"n": 0}, "n must"), ({"y": [0, 1]}, "3 series")]
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.synthesize(**{"X": stack(3, 5), "y": [0, 0, 1], **options})


def test_too_many_are_refused_at_once():
    with pytest.raises(MemoryError, match="fewer"):
        gpudtw.synthesize(stack(3, 5), [0, 0, 1], n=10**13)
