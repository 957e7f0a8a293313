"""Tiling, threads and the choice of CPU kernel change nothing but the time."""

import numpy as np
import pytest
from hypothesis import given, strategies

import gpudtw
from gpudtw._backends import CPU
from gpudtw._backends.cpu import costs as cpu
from gpudtw._backends.protocol import Form, TileLimits
from gpudtw._core.batch import Pairing
from gpudtw._engine import tiles
from gpudtw._inputs.reading import read_collection
from gpudtw.measures.window import NO_WINDOW
from tests import reference
from tests.samples import PRECISIONS, assert_close, shifted_ramps, stack, walks

lengths = strategies.lists(strategies.integers(1, 60), min_size=1, max_size=70)
limits = strategies.builds(TileLimits, *(strategies.integers(1, most) for most in (5000, 10**6, 900, 3000, 4)))


@given(lengths, lengths, strategies.sampled_from(Pairing), limits)
def test_tiles_hold_each_pair_once(x_lengths, y_lengths, pairing, limits):
    x = read_collection(walks(x_lengths), "X", "time_first")
    y = {Pairing.TRIANGLE: x, Pairing.MATCHED: read_collection(walks(x_lengths[::-1]), "Y", "time_first")}.get(pairing)
    y = y or read_collection(walks(y_lengths), "Y", "time_first")
    rows, columns = tiles.sides(x, y, pairing, NO_WINDOW)
    visits = np.zeros((len(x), len(y)))
    patterns = {Pairing.RECTANGLE: lambda *shape: np.ones(shape), Pairing.MATCHED: np.eye}
    for tile in tiles.split(rows, columns, tiles.whole(rows, columns, pairing), limits):
        i, j = rows.indices(tile.rows), columns.indices(tile.columns)
        visits[np.ix_(i, j)] += patterns.get(tile.pairing, lambda n, m: np.tri(n, m, -1))(len(i), len(j))
        shape = tiles.shape_of(rows, columns, tile)
        assert shape.pairs == 1 or shape.pairs * shape.cells <= limits.max_cells
    if pairing is Pairing.TRIANGLE:
        np.testing.assert_array_equal(visits + visits.T, 1 - np.eye(len(x)))
    else:
        np.testing.assert_array_equal(visits, patterns[pairing](len(x), len(y)))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("channels", [None, 3])
@pytest.mark.parametrize("window", [None, 0, 3, 0.2])
def test_no_bit_depends_on_tiles_threads_or_kernel(monkeypatch, dtype, channels, window):
    X = walks([*range(60, 20, -1), *[50] * 35], channels, dtype)
    options = {"window": window, "device": "cpu"}
    expected = gpudtw.pairwise(X, n_jobs=1, **options)
    assert gpudtw.distance(X[3], X[50], **options) == expected[3, 50]
    monkeypatch.setattr(CPU, "tile_limits", lambda *_: TileLimits(10**4, 10**5, 99, 999, 3))
    for batching in (True, False):
        monkeypatch.setattr(cpu, "batching_pays", lambda *_, answer=batching: answer)
        np.testing.assert_array_equal(gpudtw.pairwise(X, n_jobs=3, **options), expected)
        np.testing.assert_array_equal(gpudtw.paired(X, X[::-1], n_jobs=3, **options), expected[:, ::-1].diagonal())
        condensed = gpudtw.pairwise(X, condensed=True, n_jobs=2, **options)
        np.testing.assert_array_equal(condensed, expected[np.triu_indices(len(X), 1)])


@pytest.mark.parametrize("window", [None, 9, 10, 700, 2499])
@pytest.mark.parametrize("dtype", PRECISIONS)
def test_a_long_pair_crosses_strips_and_calls(monkeypatch, dtype, window):
    monkeypatch.setattr(cpu, "CELLS_BETWEEN_REPORTS", 1)
    monkeypatch.setattr("gpudtw._engine.shortcut.MAX_CELLS", 0)
    x, y = shifted_ramps(5000, [0, 2500 if window is None else window + 1], dtype)
    for pair in ((x, y), (y, x), (x[:4321], y)):
        assert_close(gpudtw.distance(*pair, window=window, device="cpu"), reference.distance(*pair, window), dtype)


def test_a_self_matrix_computes_each_pair_once(monkeypatch):
    computed, listed_costs = [], cpu.batched.listed_costs
    monkeypatch.setattr(cpu.batched, "listed_costs", lambda *args: computed.append(len(args[4])) or listed_costs(*args))
    gpudtw.pairwise(stack(700, 8), device="cpu")
    assert sum(computed) == 700 * 699 // 2


def test_condensed_offsets_past_32_bits(tmp_path):
    size = 65_537
    sparse = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=size * (size - 1) // 2)
    last = np.arange(size - 3, size)
    CPU.place(np.arange(9, dtype=np.float32).reshape(3, 3) % 4 + 1, last[:2], last[2:], sparse, Form.CONDENSED, size)
    assert len(sparse) > 2**31
    assert sparse[-4:].tolist() == [0, 0, 1, 4]
