"""A stream survives calls that fail, and reading its matches takes no longer than they are many."""

import pickle

import numpy as np
import pytest
from hypothesis import given, strategies

import gpudtw
from gpudtw.subsequence import candidates, scanning
from tests.samples import walks

RECORDING = walks([60_000])[0]
QUERY = RECORDING[500:540]


@pytest.mark.parametrize("size", [9_000, 40_000], ids=["buffered", "scanned in place"])
@pytest.mark.parametrize("pieces", [0, 1])
def test_an_interrupted_update_changes_nothing(monkeypatch, size, pieces):
    options = {"k": None, "max_distance": 1.5, "window": 2}
    stream, scan, calls = gpudtw.StreamSearch(QUERY, **options).update(RECORDING[:9_000]), scanning.Scanner.scan, []

    def interrupted(*arguments):
        calls.append(scan(*arguments))
        if len(calls) > pieces or size == 9_000:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(scanning.Scanner, "scan", interrupted)
        with pytest.raises(KeyboardInterrupt):
            stream.update(np.tile(QUERY, size // 40))
    assert stream.samples_seen == 9_000
    np.testing.assert_array_equal(stream.update(RECORDING[9_000:]).matches, gpudtw.search(QUERY, RECORDING, **options))


def test_a_refused_chunk_changes_nothing(monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "cupy", None)
    stream = gpudtw.StreamSearch(QUERY, device="cuda")
    with pytest.raises(RuntimeError, match="CuPy"):
        stream.update(RECORDING)
    assert stream.samples_seen == 0
    stream = gpudtw.StreamSearch(QUERY.astype(np.float32))
    with pytest.raises(ValueError, match="infinite"):
        stream.update([np.inf])
    assert stream.update(QUERY.astype(np.float32)).matches.distances.dtype == np.float32


@given(
    strategies.lists(strategies.integers(0, 9), min_size=1, max_size=80),
    strategies.integers(0, 5),
    strategies.sampled_from([None, 2, 9]),
)
def test_matches_read_after_every_sample_are_those_of_one_search(samples, exclusion, k):
    options = {"k": k, "max_distance": 7, "exclusion": exclusion, "normalize": False}
    stream = gpudtw.StreamSearch([0], **options)
    for count, sample in enumerate(samples, 1):
        np.testing.assert_array_equal(stream.update(sample).matches, gpudtw.search([0], samples[:count], **options))


def test_reading_matches_goes_through_little_more_than_them(monkeypatch):
    stream, sizes, picks = gpudtw.StreamSearch(QUERY, k=None, max_distance=99, window=0), [], candidates.greedy_picks
    monkeypatch.setattr(
        candidates, "greedy_picks", lambda starts, *rest: sizes.append(len(starts)) or picks(starts, *rest)
    )
    for chunk in np.split(RECORDING, 120):
        found = stream.update(chunk).matches
    assert max(sizes) < len(found.starts) + 2 * 500


def test_a_stream_fed_from_a_gpu_pickles_for_the_host(cupy):
    stream = gpudtw.StreamSearch(cupy.asarray(QUERY), window=0).update(cupy.asarray(RECORDING[400:600]))
    assert pickle.loads(pickle.dumps(stream)).matches.starts.tolist() == [100]
