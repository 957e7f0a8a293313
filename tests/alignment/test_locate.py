"""Matches of any length are those of the whole table, wherever the recording is cut."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import gpudtw
from gpudtw._backends.stepped import last_row
from gpudtw.alignment import locating
from gpudtw.measures import DTW
from tests import reference_steps
from tests.samples import assert_close, walks

QUERY, RECORDING = (np.rint(series) % 5 for series in walks([7, 1500], 2))
# One match runs on for longer than a piece's early start, and one stretch is a gap.
RECORDING[300:900], RECORDING[1000:1020] = np.repeat(QUERY, [1, 1, 1, 594, 1, 1, 1], axis=0), np.nan


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(last_row, "_whole_strips", lambda columns: 32 if columns < 100 else 128)
    monkeypatch.setattr(last_row, "GPU_ROUND_VALUES", 2000)
    monkeypatch.setattr(locating, "MAX_FIRST_CANDIDATES", 9)


@pytest.mark.sanitized
@pytest.mark.parametrize("step", reference_steps.WAYS, ids=str)
def test_matches_are_those_of_the_whole_table(cpu_or_card, small_pieces, step):
    costs = np.nan_to_num(cdist(QUERY, RECORDING, "cityblock"), nan=np.inf)
    expected = reference_steps.locate(costs, DTW(step, open_begin=True), 6, penalty=0.001953125)
    found = gpudtw.locate(QUERY, RECORDING, k=6, measure=DTW(step), cost="absolute", penalty=2**-9, device=cpu_or_card)
    np.testing.assert_array_equal(found, expected)


def test_a_limit_a_function_and_transforms(small_pieces):
    query, recording = walks([9, 700], 3)
    expected = reference_steps.locate(cdist(query, recording, "cosine"), DTW(open_begin=True), 999)
    limit = (expected[0, 20] + expected[0, 21]) / 2
    assert_close(
        gpudtw.locate(query, recording, k=None, max_distance=limit, cost="cosine"), expected[:, :21], np.float32
    )
    found = gpudtw.locate(query, recording, k=3)
    assert_close(
        gpudtw.locate(query, recording, k=3, cost=lambda a, b: ((a - b) ** 2).sum()).distances, found.distances**2
    )
    assert_close(gpudtw.locate(query * 1e-200, recording * 1e-200, k=3).distances * 1e200, found.distances)
    np.testing.assert_array_equal(gpudtw.locate(query.T, recording.T, k=3, layout="channels_first"), found)
    slopes = gpudtw.locate(
        recording[100:130] + 5, recording, measure=DTW("asymmetric", normalized=True, derivative=True)
    )
    assert (slopes.starts.tolist(), slopes.ends.tolist()) == ([100], [130])


def test_results_are_of_the_inputs_kind(cupy):
    found = gpudtw.locate(np.float32([1, 2]), cupy.asarray(np.float32([9, 1, 1, 2])))
    assert ([part.get().tolist() for part in found], found.distances.dtype) == ([[0], [2], [4]], np.float32)


def test_memory_does_not_grow_with_the_recording():
    query, recording = walks([16, 4_000_000])
    gpudtw.locate(query, recording[:99])
    tracemalloc.start()
    gpudtw.locate(query, recording, k=5, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < recording.nbytes * 0.75


def test_refusals_and_no_match():
    assert gpudtw.locate(range(9), [1, 2], measure=DTW("symmetricP1")).starts.tolist() == []
    for series, options, message in [
        ([1, np.inf], {}, "infinite value at position 1"),
        ([1], {"measure": "msm"}, "must be DTW"),
        ([1], {"measure": DTW("symmetric2", normalized=True)}, 'only step="asymmetric"'),
        ([1], {"k": None}, "give max_distance too"),
        ([[1, 2]] * 3, {}, "the same channels"),
        ([1e200], {}, "overflows"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpudtw.locate([1, 2], series, **options)
