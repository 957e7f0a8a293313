"""`search` and `StreamSearch` give greedy selection over brute force."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from numpy.lib.stride_tricks import sliding_window_view

import gpudtw
from gpudtw._backends import CPU
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import TileLimits
from gpudtw.subsequence import scanning, streaming
from gpudtw.subsequence.candidates import Pool
from tests import reference
from tests.samples import modes, walks, windows


@pytest.fixture
def small_pieces(monkeypatch):
    """So that matches straddle borders, and both passes of the bound run."""
    monkeypatch.setattr(scanning, "ENVELOPE_CELLS", 0)
    monkeypatch.setattr(scanning, "BOUNDING_SHARE", 0)
    monkeypatch.setattr(streaming, "BUFFERED_STEPS", 20)
    for backend in (type(CPU), CudaBackend):
        monkeypatch.setattr(backend, "search_limits", lambda *_: TileLimits(0, np.inf, 8 * 70, 9999, 1))


def assert_matches(found, expected):
    assert found.starts.tolist() == expected[1]
    np.testing.assert_allclose(found.distances, expected[0], rtol=1e-9, atol=1e-12)


@strategies.composite
def searches(draw, longest=300):
    seed, channels = draw(strategies.integers(0, 999)), draw(strategies.sampled_from([None, None, 2]))
    length = draw(strategies.integers(4, 40))
    query, series = walks([length, length + draw(strategies.integers(0, longest))], channels, seed=seed)
    for position in draw(strategies.lists(strategies.integers(0, len(series) - 1), max_size=2)):
        series[position] = np.nan
    options = {
        "k": draw(strategies.sampled_from([1, 2, 7, None])),
        "window": draw(windows),
        "mode": draw(modes),
        "normalize": draw(strategies.booleans()),
        "exclusion": draw(strategies.sampled_from([None, 0, 3])),
    }
    if options["k"] is None or draw(strategies.booleans()):
        options["max_distance"] = draw(strategies.sampled_from([0.31, 0.71, 3.1])) * length**0.5
    return query, series, options


@given(searches())
def test_equals_brute_force(device, small_pieces, case):
    query, series, options = case
    assert_matches(gpudtw.search(query, series, device=device, **options), reference.search(query, series, **options))


@settings(max_examples=200)
@given(searches(longest=3000))
def test_equals_brute_force_on_long_recordings(small_pieces, case):
    query, series, options = case
    starts = np.flatnonzero(
        ~np.isnan(sliding_window_view(series, len(query), 0)).reshape(len(series) - len(query) + 1, -1).any(1)
    )
    stretches = [query, *(series[start : start + len(query)] for start in starts)]
    stretches = gpudtw.znormalize(stretches) if options["normalize"] else stretches
    distances = gpudtw.pairwise(stretches[:1], stretches, window=options["window"], mode=options["mode"], device="cpu")[
        0, 1:
    ]
    exclusion = len(query) // 2 if options["exclusion"] is None else options["exclusion"]
    k = options["k"] = options["k"] or 30
    expected = reference.greedy(zip(distances, starts, strict=True), k, exclusion, options.get("max_distance", np.inf))
    found = gpudtw.search(query, series, device="cpu", n_jobs=3, **options)
    assert (found.distances.tolist(), found.starts.tolist()) == expected


@settings(max_examples=15)
@given(searches(), strategies.lists(strategies.integers(0, 340)))
def test_a_stream_equals_one_search(device, small_pieces, case, cuts):
    query, series, options = case
    stream = gpudtw.StreamSearch(query, device=device, **options)
    for number, chunk in enumerate(np.split(series, sorted(cuts))):
        buffer = chunk.copy()
        stream.update(buffer)
        buffer[:] = 0  # callers reuse their buffers
        if number % 3 == 2:
            assert (stream.matches.starts <= stream.samples_seen - len(query)).all()
    whole = gpudtw.search(query, series, device=device, **options)
    np.testing.assert_array_equal(stream.matches, whole)
    assert stream.samples_seen == len(series)


def test_a_stream_takes_single_samples_survives_a_bad_chunk_and_pickles():
    stream = gpudtw.StreamSearch([1, 2, 1], k=2)
    assert stream.matches.starts.size == 0
    for sample in (1, 2, 1, 0):
        stream.update(sample)
    with pytest.raises(ValueError, match="infinite value at position 5"):
        stream.update([0, np.inf])
    assert stream.matches.starts.tolist() == [0]
    assert pickle.loads(pickle.dumps(stream)).update([]).update([0, 1, 2, 1]).matches.starts.tolist() == [0, 5]


def test_edges(device):
    assert_matches(gpudtw.search([1, 2, 1], [1, 2, 1, 0, 0, 1, 2, 1], k=2, device=device), ([0, 0], [0, 5]))
    assert_matches(gpudtw.search([1, 2, 1], [1, 2, 1], k=5, device=device), ([0], [0]))
    assert_matches(gpudtw.search([5], [9, 4, 5, 5], k=2, normalize=False, device=device), ([0, 0], [2, 3]))
    assert_matches(gpudtw.search([1, 2], [np.nan, 1, np.nan], device=device), ([], []))
    assert_matches(gpudtw.search([0, 3], [0, 7], k=None, max_distance=4, normalize=False, device=device), ([4], [0]))


@pytest.mark.sanitized
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-9, 0), (1e-200, 0), (1e200, 0), (2**-20, 2**30)])
def test_nothing_earlier_spoils_a_match(device, small_pieces, scale, offset):
    query, series = np.array([0, 1, 2, 1, 5, 3, 3, 0]), walks([400])[0]
    series[100:200], series[300], series[301:309] = 7.1, 1e12, query * scale + offset
    found = gpudtw.search(query, series, k=3, window=1, device=device)
    assert found.starts[0] == 301
    assert found.distances[0] < 1e-12
    assert_matches(
        gpudtw.search(query, series[:301], k=3, window=1, device=device),
        reference.search(query, series[:301], 3, window=1),
    )


def test_equal_stretches_tie_exactly(device, small_pieces):
    series = np.tile(walks([23])[0] + 1e3, 12)
    found = gpudtw.search(walks([16], seed=1)[0], series, k=5, window=2, exclusion=22, device=device)
    assert found.starts.tolist() == [found.starts[0] + 23 * number for number in range(5)]
    assert found.starts[0] < 23
    assert_matches(gpudtw.search([2, 2, 2], [1, 3, *[0.1] * 150], k=2, device=device), ([0, 0], [2, 4]))


def test_a_later_match_may_displace_two_earlier_ones():
    pool = Pool(2, 10, np.inf, np.inf, np.dtype(np.float64))
    for start, distance in ((0, 2.0), (16, 3.0), (100, 9.0), (8, 1.0)):
        pool.add(np.array([start]), np.array([distance]))
    assert pool.matches()[1].tolist() == [8, 100]


@pytest.mark.parametrize("dtype", ["i2", "u1", ">f4", "f2", "g"])
def test_a_memmap_is_read_in_pieces(tmp_path, dtype):
    series = np.memmap(tmp_path / "recording", dtype, "w+", shape=(3_000_000, 2))[:, 1]
    series[:] = np.random.default_rng(0).integers(0, 200, len(series))
    query = np.array(series[2_345_678:2_345_700], float)
    gpudtw.search(query, series[:9999], window=2)
    tracemalloc.start()
    found = gpudtw.search(query, series, window=2, n_jobs=1, device="cpu")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_matches(found, ([0], [2_345_678]))
    assert peak < 12e6  # half of what converting it would take


def test_precision():
    query, series = walks([10, 100], dtype=np.float32)
    assert gpudtw.search(query, series).distances.dtype == np.float32
    assert gpudtw.search(query, series, dtype="float64").distances.dtype == np.float64
    assert gpudtw.search(query.tolist(), series).distances.dtype == np.float64


def test_a_recording_on_a_gpu(cupy, small_pieces):
    query, series = walks([12, 300])
    series[50] = np.nan
    expected, there = reference.search(query, series, 3, window=2), cupy.asarray(series)
    stream = gpudtw.StreamSearch(cupy.asarray(query), k=3, window=2).update(there[:9]).update(there[9:])
    for found in (
        gpudtw.search(query, there, k=3, window=2),
        gpudtw.search(query, there, k=3, window=2, device="cpu"),
        stream.matches,
    ):
        assert_matches(gpudtw.Matches(found.distances.get(), found.starts.get()), expected)


@pytest.mark.parametrize(
    ("query", "series", "options", "message"),
    [
        ([1, 2, 1], [1, 2], {}, "3 steps, but series has only 2"),
        ([1, np.nan, 1], range(9), {}, "query has NaN at position 1"),
        ([1, 2, np.nan], range(9), {}, "query has NaN at position 2"),
        ([1, 2], [1, np.nan, np.inf, 4], {}, "infinite value at position 2"),
        ([1, 2], np.ma.masked_equal([1, 2, 3], 3), {}, "masked value at position 2"),
        ([1, 2], np.zeros((9, 2)), {}, r"shapes \(2,\) and \(9, 2\)"),
        ([1, 2], range(9), {"k": None}, "give max_distance"),
        ([1, 2], range(9), {"k": 0}, "k must be"),
        ([1, 2], range(9), {"exclusion": 0.5}, "exclusion must be"),
        ([1, 2], range(9), {"max_distance": -1}, "max_distance must be"),
        ([1, 2], [1e200, -1e200], {"normalize": False}, "overflows"),
    ],
)
def test_bad_input(query, series, options, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.search(query, series, **options)


def test_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording = np.round(walks([300], 2)[0] * 100)
    series, query = recording[:, 1], recording[40:60, 1]
    np.save("both.npy", recording.astype(np.int16))
    np.save("one.npy", series)
    np.savetxt("column.csv", series, fmt="%d")
    np.savetxt("row.txt", query[None], fmt="%d")
    np.savetxt("table.csv", recording / 7, delimiter=",")
    expected = gpudtw.search(query, series, k=3, window=2)
    for source in (["one.npy"], ["column.csv"], ["both.npy", "--channel", "1"]):
        found = json.loads(cli("search", "row.txt", *source, "-k", "3", "--window", "10%", "--json")[1])
        assert (found["distances"], found["starts"]) == (expected.distances.tolist(), expected.starts.tolist())
    assert cli("search", "row.txt", "one.npy", "--max-distance", "0", "--no-normalize")[1] == "start,distance\n40,0.0\n"
    assert cli("search", "row.txt", "one.npy", "--plot", "found.svg")[0] == 0
    assert "Matches: 1" in Path("found.svg").read_text()
    for source, message in (
        ("both.npy", "--channel"),
        ("table.csv", "--channel"),
        ("table.csv --form rows", "300 series"),
    ):
        status, _, err = cli("search", "row.txt", *source.split(), "--query-form", "rows")
        assert (status, message in err) == (2, True)
