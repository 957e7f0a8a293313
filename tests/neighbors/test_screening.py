"""Work in float32 changes no bit of an answer in float64, and leaves little to do in float64."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw._backends.cpu import CpuBackend
from gpudtw._engine.tile_distances import TileDistances
from gpudtw._inputs.options import Options
from gpudtw._pruning import margins, screening
from gpudtw._pruning.margins import Margin
from gpudtw.subsequence import scanning
from tests.public_data import split_file
from tests.samples import stack, walks

NOISE = np.random.default_rng(0).normal(size=(60, 40))
# float32 ranks the members of each group wrongly, or not at all.
CLOSE = np.repeat(NOISE[:20], 3, axis=0) + NOISE * 10.0 ** -np.random.default_rng(0).integers(5, 10, (60, 1))
CASES = {
    "close": (CLOSE, {}),
    "offset": (CLOSE + 1e6, {"window": 4}),
    "extended": (np.longdouble(1.7e9) + 1e-6 * NOISE, {}),
    "tiny": (CLOSE * 1e-200, {"window": 4}),
    "ties": (np.repeat(np.rint(NOISE[:30]), 2, axis=0), {"window": 2}),
    "ragged": ([series[: 30 + number % 9] for number, series in enumerate(CLOSE)], {"window": 3}),
    "channels": (CLOSE.reshape(60, 20, 2), {"mode": "independent"}),
    "widened": (np.float32(NOISE * 10.0 ** -(20 * (np.arange(60) == 7))[:, None]), {}),
}


@pytest.fixture
def measured(monkeypatch):
    """The pairs that are measured, by the size of their floats. Even small jobs and close ones are screened."""
    counts, summed = Counter(), TileDistances._summed

    def counting(self, *arguments):
        distances = summed(self, *arguments)
        counts[self.x.values.dtype.itemsize] += distances.size
        return distances

    monkeypatch.setattr(TileDistances, "_summed", counting)
    monkeypatch.setattr(margins, "MIN_SECONDS", 0)
    return counts


def in_order(matrix, k):
    return np.sort(matrix)[:, :k], matrix.argsort(axis=1, kind="stable")[:, :k]


@pytest.mark.parametrize("case", CASES)
def test_answers_keep_every_bit(cpu_or_card, measured, monkeypatch, case):
    monkeypatch.setattr(screening, "MOST_UNDECIDED", 1)
    monkeypatch.setattr(screening, "HELD_PAIRS", -100)  # Pairs are then settled in mid-search too.
    (X, options), labels = CASES[case], np.arange(60) % 2
    options = options | {"device": cpu_or_card}
    matrix = gpudtw.pairwise(X, **options)
    np.fill_diagonal(matrix, np.inf)
    for call, expected in [
        (lambda: gpudtw.kneighbors(X, **options), in_order(matrix, 1)),
        (lambda: gpudtw.kneighbors(X[::3], X[1::3], k=2, **options), in_order(matrix[::3, 1::3], 2)),
    ]:
        measured.clear()
        for found, wanted in zip(call(), expected, strict=True):
            np.testing.assert_array_equal(found, wanted, strict=True)
        assert measured[4] > measured[8] > 0
    radius = np.sort(matrix.ravel())[70]
    within = gpudtw.radius_neighbors(X, radius=radius, **options).indices
    assert [sorted(row.tolist()) for row in within] == [np.flatnonzero(row <= radius).tolist() for row in matrix]
    windowless = {name: value for name, value in options.items() if name != "window"}
    selection = gpudtw.select_window(X, labels, windows=[40, 4, 3, 2, 0], **windowless)
    error = selection.errors[[40, 4, 3, 2, 0].index(options.get("window", 40))]
    assert error == np.mean(labels[matrix.argmin(axis=1)] != labels)


def test_rotations_and_k_means_are_screened(measured, monkeypatch):
    calls = [
        lambda: gpudtw.pairwise(CLOSE[:9], CLOSE[:9], rotations=True),
        lambda: gpudtw.kneighbors(CLOSE, rotations=True, window=3).distances,
        lambda: gpudtw.KMeans(20, random_state=0).fit(NOISE).cluster_centers_,
    ]
    monkeypatch.setattr(screening, "MOST_UNDECIDED", 1)
    for call in calls:
        measured.clear()
        found = call()
        assert measured[4] > 0
        with monkeypatch.context() as patch:
            patch.setattr(margins, "MIN_SECONDS", np.inf)
            np.testing.assert_array_equal(found, call())


@pytest.mark.parametrize("name", ["noise", "SwedishLeaf", "CBF"])
def test_few_pairs_are_measured_in_float64(measured, name):
    X, Y = np.split(np.random.default_rng(0).normal(size=(600, 64)), 2)
    if name != "noise":
        X, Y = (gpudtw.load(split_file(name, split))[0] for split in ("TEST", "TRAIN"))
    gpudtw.kneighbors(X, Y, window=0.1)
    assert len(X) <= measured[8] <= 1.1 * len(X)


@pytest.mark.parametrize(
    "X",
    [NOISE[0] + 1e-9 * NOISE, NOISE + 1e9 * (np.arange(60) % 2)[:, None], NOISE * 1e30],
    ids=["twins", "apart", "huge"],
)
def test_it_steps_aside_where_the_margin_is_useless(measured, X):
    gpudtw.kneighbors(X)
    assert measured[4] <= 32


@pytest.mark.parametrize(
    "options",
    [
        *({"cost": cost} for cost in ("squared", "absolute", "euclidean", "cosine")),
        *({"measure": measure} for measure in ("msm", "twe", "erp", "wdtw", "frechet")),
        {"mode": "independent", "penalty": 0.3},
    ],
    ids=str,
)
@settings(max_examples=20)
@given(strategies.integers(0, 999), strategies.sampled_from([1e-9, 1e-4, 1]), strategies.sampled_from([0, 50]))
def test_the_margin_holds_the_exact_distance(cupy, options, seed, spread, level):
    X = level + stack(1, 25, 2, seed=seed) + spread * stack(6, 25, 2, seed=seed + 1)
    exact, rough = (gpudtw.pairwise(series, device="cuda", **options) for series in (X, np.float32(X)))
    parsed = Options.parse(options)
    margin = Margin.of(
        parsed.cost, 1 if parsed.cost.traits.on_unit_vectors else abs(X).max(), 50, 2, parsed.independent
    )
    assert ((margin.lower(rough) <= exact) & (exact <= margin.upper(rough)) & (rough <= margin.widened(exact))).all()
    assert margin.amount < 0.01


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("channels", "mode"), [(None, "dependent"), (2, "dependent"), (2, "independent")])
def test_search_keeps_every_bit(cpu_or_card, monkeypatch, normalize, channels, mode):
    (query,), (recording, noise) = walks([24], channels, seed=1), walks([3000, 24], channels)
    for number, start in enumerate(range(100, 2900, 200)):
        recording[start : start + 24] = query + noise * (1e-3 - number * 1e-10)
    recording[2000:2040], recording[2500] = recording[2000], np.nan
    recording[2150:2174] = recording[2149] + query * 1e-6  # In float32 this best match would be blurred.
    options = {"k": 3, "window": 3, "normalize": normalize, "mode": mode, "max_distance": 2, "device": cpu_or_card}
    expected = gpudtw.search(query + 1e4, recording + 1e4, **options)
    rough, screened = [], scanning.Scanner._screened
    monkeypatch.setattr(scanning, "SLOW_FLOAT64", 0)
    monkeypatch.setattr(scanning.Scanner, "_screened", lambda *job: rough.append(job[1].margin) or screened(*job))
    np.testing.assert_array_equal(gpudtw.search(query + 1e4, recording + 1e4, **options), expected)
    assert (set(map(bool, rough)), len(expected.starts)) == ({True}, 3)


@pytest.mark.filterwarnings("error")
def test_a_piece_that_is_all_gap_is_passed_over(monkeypatch):
    monkeypatch.setattr(scanning, "SLOW_FLOAT64", 0)
    assert gpudtw.search([1, 2, 1], np.r_[np.full(9000, np.nan), 1, 3, 1]).starts.tolist() == [9000]


def test_search_measures_few_stretches_in_float64(monkeypatch):
    counts, costs = Counter(), CpuBackend.stretch_costs

    def counting(self, planes, moments, starts, *others):
        counts[planes.dtype.itemsize] += len(starts)
        return costs(self, planes, moments, starts, *others)

    monkeypatch.setattr(CpuBackend, "stretch_costs", counting)
    monkeypatch.setattr(scanning, "SLOW_FLOAT64", 0)
    noise = np.random.default_rng(0).normal(size=100_000)
    gpudtw.search(noise[:64], noise[64:], window=6)
    assert counts[8] < counts[4] / 20
