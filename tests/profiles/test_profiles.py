"""The profile, motifs and discords equal brute force, ties included."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from numpy.lib.stride_tricks import sliding_window_view

import gpudtw
from gpudtw._pruning import cascade, margins
from gpudtw.profiles import extremes
from tests import reference
from tests.backends.test_soft_kernels import peak_bytes
from tests.public_data import data_file
from tests.samples import stack


def stretches(series, length, normalize, device):
    """Those without gaps, and their starts."""
    windows = sliding_window_view(series.reshape(len(series), -1), length, axis=0).swapaxes(1, 2)
    starts = np.flatnonzero(~np.isnan(windows).any(axis=(1, 2)))
    if not normalize or not len(starts):
        return windows[starts], starts
    if device == "cpu":
        return gpudtw.znormalize(windows[starts], layout="time_first"), starts
    from gpudtw._core.gpu_library import cupy  # A card sums in another order, which can part a tie.

    return gpudtw.znormalize(cupy().asarray(windows[starts]), layout="time_first").get(), starts


def brute_profile(series, length, other=None, normalize=True, exclusion=None, device="cpu", **options):
    (X, rows), (Y, columns) = (
        stretches(own, length, normalize, device) for own in (series, series if other is None else other)
    )
    table = np.full((len(series) - length + 1, len(series if other is None else other) - length + 1), np.inf)
    if len(X) and len(Y):
        table[np.ix_(rows, columns)] = gpudtw.pairwise(X, Y, device="cpu", layout="time_first", **options)
    if other is None:
        table[abs(np.subtract(*np.indices(table.shape))) <= (length - 1 if exclusion is None else exclusion)] = np.inf
    return table.min(axis=1), np.where(table.min(axis=1) < np.inf, table.argmin(axis=1), -1)


def greedy(entries, exclusion, k):
    """Each entry is a distance, then the starts that it takes."""
    picks = []
    for entry in sorted(entries):
        if all(abs(start - used) > exclusion for pick in picks for used in pick[1:] for start in entry[1:]):
            picks.append(entry)
    return picks[:k]


def check(series, length, k, **options):
    distances, indices = brute_profile(series, length, **options)
    found = gpudtw.profile(series, length, layout="time_first", **options)
    np.testing.assert_array_equal(found.distances, distances)
    np.testing.assert_array_equal(found.indices, indices)
    exclusion = length - 1 if options.get("exclusion") is None else options["exclusion"]
    rows = np.flatnonzero(indices >= 0)

    found = gpudtw.motifs(series, length, k=k, layout="time_first", **options)
    expected = greedy([(distances[row], *sorted((row, indices[row]))) for row in rows], exclusion, k)
    assert list(zip(found.distances, *found.starts.T, strict=True)) == expected

    found = gpudtw.discords(series, length, k=k, layout="time_first", **options)
    assert list(zip(-found.distances, found.starts, strict=True)) == greedy(
        [(-distances[row], row) for row in rows], exclusion, k
    )
    np.testing.assert_array_equal(found.neighbors, indices[found.starts])


@strategies.composite
def recordings(draw):
    """Few levels make ties and flat stretches."""
    steps, channels = draw(strategies.integers(6, 70)), draw(strategies.sampled_from([1, 1, 2]))
    rng = np.random.default_rng(draw(strategies.integers(0, 999)))
    series = rng.integers(draw(strategies.sampled_from([1, 2, 3, 1000])), size=(steps, channels)).astype(float)
    series[rng.random(series.shape) < draw(strategies.sampled_from([0, 0, 0.03, 0.3]))] = np.nan
    return series, draw(strategies.integers(3, min(12, steps // 2)))


@settings(max_examples=40)
@given(
    recordings(),
    strategies.sampled_from([1, 3, 100]),
    strategies.fixed_dictionaries(
        {
            "window": strategies.sampled_from([None, 0, 2]),
            "normalize": strategies.booleans(),
            "exclusion": strategies.sampled_from([None, None, 0, 2, 40]),
            "mode": strategies.sampled_from(["dependent", "independent"]),
        }
    ),
)
def test_all_three_equal_brute_force(cpu_or_card, monkeypatch, recording, k, options):
    monkeypatch.setattr(extremes, "LEAST_BATCH", 3)
    check(*recording, k, device=cpu_or_card, **options)


def test_brute_force_is_the_textbook():
    series = stack(1, 30)[0]
    scores = [(own - own.mean()) / own.std() for own in sliding_window_view(series, 8)]
    assert brute_profile(series, 8, window=2)[0][0] == pytest.approx(
        reference.pairwise(scores[:1], scores[8:], window=2).min()
    )


@pytest.mark.sanitized
@pytest.mark.parametrize("kind", ["walk", "repeats", "offset"])
@pytest.mark.usually(kind=["walk", "offset"])
def test_coarse_bounds_and_screening_change_nothing(cpu_or_card, monkeypatch, kind):
    for name, value in ("LEAST_COARSE_STEPS", 16), ("LEAST_COARSE_SIDE", 16), ("LISTED_BOUND", 0.5):
        monkeypatch.setattr(cascade, name, value)
    monkeypatch.setattr(margins, "MIN_SECONDS", 0)
    monkeypatch.setattr(extremes, "LEAST_BATCH", 16)
    sieve, used = cascade.TileSearch._survivors_of_coarse_bound, []
    monkeypatch.setattr(
        cascade.TileSearch, "_survivors_of_coarse_bound", lambda own: used.append(sieve(own)) or used[-1]
    )
    steps = 1500 if cpu_or_card == "cpu" else 260
    series = stack(1, steps)[0]
    if kind == "repeats":
        series[-100:] = series[:100]
    series[steps // 2] = np.nan
    check(series + 1e9 * (kind == "offset"), 43, 3, window=6, normalize=kind != "offset", device=cpu_or_card)
    assert any(used) or kind == "repeats"  # Twins may leave a small tile no bound worth taking.


def test_motifs_beyond_the_first_cap(monkeypatch):
    searches, search = [], extremes.Join.search
    monkeypatch.setattr(extremes.Join, "search", lambda *job, **cap: searches.append(cap) or search(*job, **cap))
    first_guess, calls = extremes._pick_pairs, iter([[0, 0, 0]])
    monkeypatch.setattr(extremes, "_pick_pairs", lambda join, *rest: first_guess(join, *rest)[next(calls, slice(None))])
    check(stack(1, 200)[0], 10, 3)
    assert [bool(cap) for cap in searches[1:5]] == [False, False, True, False]


def test_neighbours_in_another_recording(cpu_or_card):
    series, other = stack(1, 40, 2)[0], stack(1, 25, 2, seed=1)[0]
    series[3, 0] = other[20, 1] = np.nan
    found = gpudtw.profile(series.T, 18, other.T, window=3, layout="channels_first", device=cpu_or_card)
    np.testing.assert_array_equal(found, brute_profile(series, 18, other, window=3, device=cpu_or_card))


@pytest.mark.parametrize("scale", [1e-200, 1e100])
def test_any_scale_and_dtype(scale):
    series = stack(1, 60)[0]
    expected = gpudtw.profile(series, 8, normalize=False)
    np.testing.assert_allclose(gpudtw.profile(series * scale, 8, normalize=False).distances, expected.distances * scale)
    np.testing.assert_allclose(
        gpudtw.profile(series * scale * scale**0.5, 8).distances, gpudtw.profile(series, 8).distances
    )
    assert gpudtw.discords(series.astype(np.float32), 8).distances.dtype == np.float32
    assert gpudtw.motifs(series.astype(np.int16), 8).distances.dtype == np.float64


def test_arrays_stay_on_their_card(cupy):
    series = stack(1, 50)[0]
    for call in gpudtw.profile, gpudtw.motifs, gpudtw.discords:
        for actual, expected in zip(call(cupy.asarray(series), 9), call(series, 9, device="cpu"), strict=True):
            np.testing.assert_allclose(actual.get(), expected)


def test_a_checkpoint_and_several_cards(tmp_path, fine_cuts, machine):
    pytest.importorskip("zarr")
    series, other = stack(2, 150)
    series[70] = np.nan
    for name, more in ("own", {"exclusion": 90}), ("other", {"other": other}):
        expected = gpudtw.profile(series, 12, device="cpu", **more)
        for _ in range(2):
            np.testing.assert_array_equal(
                gpudtw.profile(series, 12, device="cpu", checkpoint=tmp_path / name, **more), expected
            )
        np.testing.assert_array_equal(gpudtw.profile(series, 12, device="cuda:all", **more), expected)
    with pytest.raises(ValueError, match="exclusion"):
        gpudtw.profile(series, 12, device="cpu", checkpoint=tmp_path / "own")


def test_stretches_are_not_all_copied():
    series = stack(1, 45_000)[0]  # A tile takes about 45 MB, however long the recording is.
    gpudtw.discords(series[:5000], 512, window=4)
    assert peak_bytes(lambda: gpudtw.discords(series, 512, window=4, n_jobs=1)) < series.nbytes * 512 / 3


def test_the_anomaly_of_the_ucr_archive():
    table = np.loadtxt(data_file("tables/135_UCR_Anomaly_InternalBleeding16_TEST.csv"), delimiter=",", skiprows=1)
    (start,) = gpudtw.discords(table[:, 1], 100).starts
    assert table[start : start + 100, 2].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"length": 2}, "length must be an int from 3 to half the recording"),
        ({"length": 11}, r"half the recording \(10\)"),
        ({"length": 4.0}, "length must be an int"),
        ({"exclusion": -1}, "exclusion must be"),
        ({"series": [1, np.inf] * 10}, "infinite value at position 1"),
        ({"series": np.zeros((2, 100))}, "axes may be swapped"),
        ({"series": np.zeros((20, 2, 2))}, r"must be \(time,\)"),
        ({"series": np.arange(20) * 1e200, "normalize": False}, "overflows"),
        ({"window": gpudtw.Itakura()}, "radius or a share"),
    ],
)
@pytest.mark.parametrize("call", [gpudtw.profile, gpudtw.motifs, gpudtw.discords])
def test_bad_input(call, change, message):
    with pytest.raises(ValueError, match=message):
        call(**{"series": np.arange(20.0), "length": 4} | change)
