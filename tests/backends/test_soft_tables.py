"""Soft-DTW through tables of point costs, and with lengths that stay on a card, on every backend."""

import numpy as np
import pytest
from hypothesis import given, strategies

from gpudtw import _backends
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host
from gpudtw._core.batch import Batch, PaddedBatch
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import soft_engine
from gpudtw._engine.soft_engine import Matched
from gpudtw.measures.softness import Derivatives
from gpudtw.measures.window import Window
from tests import soft_reference
from tests.samples import PRECISIONS, stack
from tests.soft.test_soft import assert_near


def receiver(device):
    return np.asarray if device == "cpu" else gpu_library.cupy().asarray


def batch_of(values, steps, lengths, window):
    lengths = np.array(lengths)
    return Batch(values, np.arange(len(lengths)) * steps, lengths, Window.parse(window).radii(lengths))


def matched_for(batch, gamma, **settings):
    return Matched(_backends.holding(batch.values), ArrayLocation.of(batch.values), gamma, **settings)


def of_tables(tables, device, gamma=1.0, window=None, lengths=None):
    count, n, m = tables.shape
    lengths, given = lengths or ([n] * count, [m] * count), receiver(device)(tables)
    nothing = receiver(device)(np.empty((0, 1), tables.dtype))
    x, y = (batch_of(nothing, steps, own, window) for steps, own in zip((n, m), lengths, strict=True))
    matched = matched_for(x, gamma)
    values, alignments = matched.empty(x), matched.empty(x, n, m)
    matched.fill(x, y, values, Derivatives(alignment=alignments), given)
    return to_host(values), to_host(alignments)


def check_tables(tables, device, gamma=1.0, window=None, lengths=None):
    values, alignments = of_tables(tables, device, gamma, window, lengths)
    for index, table in enumerate(tables):
        n, m = table.shape if lengths is None else (own[index] for own in lengths)
        value, alignment = soft_reference.of_costs(table[:n, :m], gamma, window)
        if value == np.inf:
            assert values[index] == np.inf
        else:
            assert_near(values[index], value, tables.dtype, slack=3)
        padded = np.pad(alignment, [(0, table.shape[0] - n), (0, table.shape[1] - m)])
        assert_near(alignments[index], padded, tables.dtype, slack=10)


@pytest.mark.sanitized
@given(strategies.data(), strategies.sampled_from([None, 2, 0.3]), strategies.sampled_from([0.1, 1, 5.0]))
@pytest.mark.parametrize("dtype", PRECISIONS)
def test_tables_of_any_sign_with_forbidden_cells(device, dtype, data, window, gamma):
    count, n, m, seed = (data.draw(strategies.integers(1, most)) for most in (19, 30, 40, 99))
    random = np.random.default_rng(seed)
    tables = random.normal(size=(count, n, m)).astype(dtype)
    tables[random.random(tables.shape) < data.draw(strategies.sampled_from([0, 0.05, 0.3]))] = np.inf
    lengths = [random.integers(1 if seed % 2 else most, most + 1, count) for most in (n, m)]
    for table, rows, columns in zip(tables, *lengths, strict=True):
        table[rows:], table[:, columns:] = np.nan, np.nan
    check_tables(tables, device, gamma, window, lengths)


@pytest.mark.parametrize("mask", [1e9, 1e30, float(np.finfo(np.float32).max)])
def test_huge_costs_forbid_without_blurring_the_rest(device, mask):
    tables = np.random.default_rng(0).random((12, 24, 40), np.float32)
    for row, table in enumerate(tables, 1):  # The only way through a row is its first cell, or its last but one.
        table[row, 1:], table[row + 8, :-2] = mask, mask
    expected = np.where(tables == np.float32(mask), np.inf, tables)
    for actual, right in zip(of_tables(tables, device, 0.1), of_tables(expected, "cpu", 0.1), strict=True):
        assert_near(actual, right, np.float32, slack=10)


@pytest.mark.parametrize("scale", [1e-15, 1, 1e15])
def test_gamma_zero_gives_the_least_path_at_any_scale(device, scale):
    tables = np.random.default_rng(0).normal(size=(3, 14, 19)).astype(np.float32)
    values, alignments = of_tables(tables * np.float32(scale), device, gamma=0)
    for table, value, alignment in zip(tables, values, alignments, strict=True):
        expected = soft_reference.of_costs(table, 1e-6)
        assert_near(value / scale, expected[0], np.float32)
        assert_near(alignment, expected[1], np.float32)


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_a_bad_cost_counts_only_in_its_own_band(device, bad):
    tables = np.ones((5, 20, 20), np.float32)
    clean = of_tables(tables, device, window=3)
    tables[[0, 1, 2, 3], [0, 7, 19, 2], [0, 9, 19, 6]] = bad
    values, alignments = of_tables(tables, device, window=3)
    assert np.isnan(values[:3]).all()
    np.testing.assert_array_equal(values[3:], clean[0][3:])
    np.testing.assert_array_equal(alignments[3:], clean[1][3:])


def with_gradients(matched, x, y, steps, divergence=False, values=None):
    values = matched.empty(x) if values is None else values
    wanted = Derivatives(*(matched.empty(x, own, x.channels) for own in steps))
    (matched.fill_divergence if divergence else matched.fill)(x, y, values, wanted)
    return [to_host(array) for array in (values, *wanted[:2])]


@pytest.mark.sanitized
@pytest.mark.parametrize(("dtype", "channels", "window"), [(np.float32, 135, None), (np.float64, 32, 0.3)])
def test_many_channels_through_tables(device, monkeypatch, dtype, channels, window):
    monkeypatch.setattr(soft_engine, "CPU_TABLE_CELLS", 10_000)
    monkeypatch.setattr(soft_engine, "GPU_TABLE_CELLS", 10_000)
    steps, lengths = (67, 70), ([66, 1, 30, 5, 64], [70, 9, 1, 66, 65])
    sides = [stack(5, own, channels, dtype, seed) / 40 for seed, own in enumerate(steps)]
    for side, own in zip(sides, lengths, strict=True):
        side[np.arange(side.shape[1]) >= np.array(own)[:, None]] = np.nan
    x, y = (
        batch_of(receiver(device)(side.reshape(-1, channels)), side.shape[1], own, window)
        for side, own in zip(sides, lengths, strict=True)
    )
    values, by_x, by_y = with_gradients(matched_for(x, 2.0, through_tables=True), x, y, steps)
    for index, (n, m) in enumerate(zip(*lengths, strict=True)):
        expected = soft_reference.everything(sides[0][index, :n], sides[1][index, :m], 2.0, window)
        for actual, right in zip((values[index], by_x[index, :n], by_y[index, :m]), expected, strict=False):
            assert_near(actual, right, dtype, slack=3)
        assert not by_x[index, n:].any()
        assert not by_y[index, m:].any()


@pytest.mark.sanitized
@pytest.mark.parametrize(("channels", "window"), [(1, None), (1, 2), (3, 0.3), (9, 0.1)])
def test_lengths_on_a_card_give_the_same_bits_or_nan(cupy, channels, window):
    steps, band = (30, 21), Window.parse(window)
    lengths = np.array([[30, 1, 10, 20, 17, 0, 31, 5], [21, 21, 10, 3, 20, 4, 4, -1]])
    samples = [cupy.asarray(stack(8, own, channels, np.float32, own).reshape(-1, channels)) for own in steps]
    x, y = (batch_of(*side, window) for side in zip(samples, steps, lengths[:, :5], strict=True))
    matched = matched_for(x, 0.5, through_tables=channels == 9)
    expected = with_gradients(matched, x, y, steps, divergence=True)

    full = [PaddedBatch.of(own, 8, n, band.radius(n)) for own, n in zip(samples, steps, strict=True)]
    values = matched.empty(full[0])
    cut = _backends.with_lengths_on_card(matched.location, full, list(map(cupy.asarray, lengths)), band, values)
    found = with_gradients(matched, *cut, steps, divergence=True, values=values)
    for actual, right in zip(found, expected, strict=True):
        np.testing.assert_array_equal(actual[:5], right)
    assert np.isnan(found[0][5:]).all()
    assert not found[1][5:].any()


@given(strategies.one_of(strategies.none(), strategies.integers(0, 500), strategies.floats(0, 0.999)))
def test_a_window_as_a_ratio_of_small_integers(window):
    for band in Window.parse(window), Window.parse(0.1 + 0.2), Window.parse(0.07):
        (times, plus, over), lengths = band.as_ratio(300), np.arange(1, 301)
        assert over <= 300
        np.testing.assert_array_equal(np.minimum(lengths, (lengths * times + plus) // over), band.radii(lengths))
