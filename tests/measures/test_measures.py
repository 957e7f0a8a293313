"""Each measure against its textbook loop, in every kernel of both devices.

Compiling takes seconds for each measure, dtype and kind of channels on the CPU. So the CPU takes two of the four
kinds for each measure, and its kernels for few pairs take the measures that use every part of them.
"""

import numpy as np
import pytest
from hypothesis import given, settings, strategies

import gpudtw
from gpudtw._backends.cpu import costs as cpu_costs
from gpudtw._backends.cpu import paths as cpu_paths
from gpudtw._backends.cuda import path_plans, plans
from gpudtw.measures import DTW, ERP, LCSS, MSM, TWE, WDTW, Frechet
from tests import reference_measures
from tests.samples import assert_close, shifted_ramps, walks, windows

MEASURES = [MSM(0.375), TWE(0.03125, 0.25), ERP(0.5), LCSS(0.7), Frechet(), WDTW(0.2)]
BY_LAG_AND_BORDERED = [MEASURES[1], MEASURES[2]]
KINDS = [(np.float64, 1), (np.float32, 3)]


def each(measures):
    return pytest.mark.parametrize("measure", measures, ids=lambda measure: type(measure).__name__)


@pytest.fixture
def in_lanes(monkeypatch):
    """The CPU puts a pair in each lane, however few there are."""
    monkeypatch.setattr(cpu_costs, "batching_pays", lambda *_: True)


def on_grid(lengths, channels, dtype, seed):
    """Coarse values, so that ties and repeats are common, and no gap is within rounding of LCSS's threshold."""
    return [np.round(4 * series).astype(dtype) / 4 for series in walks(lengths, channels, seed=seed)]


@each(MEASURES)
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
@settings(max_examples=12)
@given(lengths=strategies.lists(strategies.integers(1, 45), min_size=2, max_size=7), window=windows)
@pytest.mark.usefixtures("in_lanes")
@pytest.mark.usually(channels=[1])
def test_matrices_match_the_textbook(device, measure, dtype, channels, lengths, window):
    X, options = on_grid(lengths, channels, dtype, sum(lengths)), {"measure": measure, "window": window}
    matrix = gpudtw.pairwise(X, device=device, layout="time_first", **options)
    assert matrix.dtype == dtype
    np.testing.assert_allclose(
        matrix,
        reference_measures.pairwise(X, **options),
        rtol=1e-12 if channels == 1 else 3e-5,
        atol=1e-7 * (channels > 1),
    )


@each(MEASURES)
@pytest.mark.parametrize(("dtype", "channels"), [(np.float32, 1), (np.float64, 2)])
@pytest.mark.sanitized
@pytest.mark.exhaustive
def test_the_other_kinds_on_a_gpu(cupy, measure, dtype, channels):
    X = on_grid([40, 75, 9, 70], channels, dtype, 0)
    for window in None, 5:
        matrix = gpudtw.pairwise([cupy.asarray(x) for x in X], measure=measure, window=window).get()
        assert_close(matrix, reference_measures.pairwise(X, measure=measure, window=window))


@each(MEASURES)
@pytest.mark.usefixtures("in_lanes")
def test_no_result_depends_on_the_other_pairs_or_on_the_order_of_its_own(device, measure):
    X = walks([1, 2, 3, 4, 5, 8, 16, 17, 31, 32, 33, 64])
    for window in None, 0, 0.1:
        options = {"measure": measure, "window": window, "device": device}
        matrix = gpudtw.pairwise(X, **options)
        np.testing.assert_array_equal(matrix, gpudtw.pairwise(X, list(X), **options))
        for i, j in (3, 3), (6, 9), (9, 6), (0, 11), (5, 7):
            assert gpudtw.distance(X[i], X[j], **options) == matrix[i, j]


@each(MEASURES)
@pytest.mark.usefixtures("in_lanes")
def test_independent_channels_derivatives_and_weights(device, measure):
    X = walks([12, 3, 20, 17], 2)
    changed = type(measure)(*list(vars(measure).values())[2:], derivative=True, channel_weights=[2, 0.3])
    options = {"measure": changed, "mode": "independent", "window": 0.25}
    padded = np.stack([np.pad(x, [(0, 20 - len(x)), (0, 0)], constant_values=np.nan) for x in X])
    for given_as in X, padded:
        assert_close(gpudtw.pairwise(given_as, device=device, **options), reference_measures.pairwise(X, **options))


@each(BY_LAG_AND_BORDERED)
@pytest.mark.parametrize("window", [None, 2, 40])
def test_long_pairs_across_strips(device, measure, window, monkeypatch):
    candidates = plans.candidates
    monkeypatch.setattr(plans, "choose", lambda *job: min(c for c in candidates(*job) if c[1].family == "relay")[1])
    monkeypatch.setattr(cpu_costs, "batching_pays", lambda *_: False)
    monkeypatch.setattr(cpu_costs.wavefront, "plan", lambda rows, *_: (3, rows + 200, 1024))
    early, late = shifted_ramps(310, [0, 37])
    for x, y in (early, late[:290]), walks([270, 300]):
        options = {"measure": measure, "window": window}
        assert_close(gpudtw.distance(x, y, device=device, **options), reference_measures.distance(x, y, **options))


def traced_back(x, y, measure, window):
    """For TWE and ERP on one channel. Steps along the border merge into the first row or column."""
    table = reference_measures.table(x, y, measure, window)
    steps = [(len(x), len(y))]
    while steps[-1] != (0, 0):
        i, j = steps[-1]
        ways = {}
        if i and j:
            lag, before = abs(i - j), abs(x[i - 2, 0] * (i > 1) - y[j - 2, 0] * (j > 1))
            match = abs(x[i - 1, 0] - y[j - 1, 0]) + (
                before + 2 * measure.stiffness * lag if isinstance(measure, TWE) else 0
            )
            ways[i - 1, j - 1] = match
        for series, k, cell in (x, i, (i - 1, j)), (y, j, (i, j - 1)):
            if k and isinstance(measure, TWE):
                ways[cell] = abs(series[k - 1, 0] - series[k - 2, 0] * (k > 1)) + measure.stiffness + measure.penalty
            elif k:
                ways[cell] = abs(series[k - 1, 0] - measure.gap)
        steps.append(min(ways, key=lambda cell: table[cell] + ways[cell]))
    return np.unique(np.maximum(np.array(steps) - 1, 0), axis=0)


@each(BY_LAG_AND_BORDERED)
@pytest.mark.parametrize("window", [None, 6])
@pytest.mark.parametrize("many", [True, False])
@pytest.mark.usually(measure=BY_LAG_AND_BORDERED[:1])
def test_paths_and_tables(device, measure, window, many, monkeypatch):
    candidates = path_plans.candidates
    monkeypatch.setattr(
        path_plans, "choose", lambda *job: min(c for c in candidates(*job) if many != bool(c[1].height))[1]
    )
    monkeypatch.setattr(cpu_paths, "batching_pays", lambda *_: many)
    X, Y = on_grid([1, 30, 70, 5], 1, np.float64, 1), on_grid([4, 33, 290, 1], 1, np.float64, 2)
    options = {"measure": measure, "window": window, "device": device}
    for x, y, (distance, path) in zip(X, Y, gpudtw.align_paired(X, Y, **options), strict=True):
        table = reference_measures.table(x, y, measure, window)
        assert distance == table[-1, -1]
        np.testing.assert_array_equal(path, traced_back(x, y, measure, window))
        np.testing.assert_array_equal(gpudtw.cost_matrix(x, y, **options), table[1:, 1:])


@each(MEASURES)
@pytest.mark.sanitized
def test_paths_of_several_channels_on_a_gpu(cupy, measure):
    x, y = on_grid([21, 30], 2, np.float64, 0)
    x[5:15] = y[11:21] = 50 * np.arange(1, 11)[:, None]
    distance, path = gpudtw.align(x, y, measure=measure, device="cuda")
    assert_close(distance, reference_measures.distance(x, y, measure))
    assert {(0, 0), (20, 29), *((i, i + 6) for i in range(6, 14))} <= set(map(tuple, path.tolist()))


def test_a_path_of_slopes_indexes_the_callers_series():
    x, y = walks([9, 12], 1)
    slopes = (reference_measures.compared(side, DTW(derivative=True)) for side in (x, y))
    np.testing.assert_array_equal(gpudtw.align(x, y, measure="ddtw").path, gpudtw.align(*slopes).path + 1)


@pytest.mark.parametrize("cost", ["euclidean", "cosine"])
@pytest.mark.parametrize("channels", [1, 3, 70])
@pytest.mark.usually(channels=[3])
def test_euclidean_and_cosine_costs(device, cost, channels):
    X = walks([20, 33, 25], channels)
    X[0][3] = X[1][5:7] = 0
    for window in None, 2:
        options = {"measure": DTW(), "cost": cost, "window": window}
        matrix = gpudtw.pairwise(X, device=device, **options)
        np.testing.assert_allclose(matrix, reference_measures.pairwise(X, **options), rtol=1e-10, atol=1e-13)
        assert gpudtw.distance(X[0], X[1], cost=cost, window=window, device=device) == matrix[0, 1]


def test_cosine_takes_a_penalty_and_any_scale(cupy):
    x, y = walks([9, 14], 3)
    options = {"measure": WDTW(0.1), "cost": "cosine", "penalty": 0.125}
    expected = reference_measures.table(x, y, **options)[1:, 1:]
    np.testing.assert_allclose(
        gpudtw.cost_matrix(x * 1e-200, y * 1e200, device="cuda", **options), expected, rtol=1e-10
    )


@pytest.mark.parametrize("options", [{"cost": "absolute", "penalty": 0.01}, {"cost": "euclidean"}])
def test_small_weights_let_no_path_through_the_padding(cupy, options):
    X = walks([100, 90, 3, 97], 1)
    options |= {"measure": WDTW(1.5)}
    assert_close(gpudtw.pairwise(X, device="cuda", **options), reference_measures.pairwise(X, **options))


def test_weights_apply_to_a_cost_function():
    def cost(a, b):
        return abs(a[0] - 2 * b[1])

    X, options = walks([7, 12, 9], 2), {"measure": WDTW(0.3, channel_weights=[1, 3]), "cost": cost, "penalty": 0.1}
    assert_close(gpudtw.pairwise(X, **options), reference_measures.pairwise(X, **options))


@each(MEASURES)
@pytest.mark.parametrize(
    ("scale", "offset", "dtype"), [(1e-200, 0, None), (2.0**-70, 0, "float32"), (1, 1e7, "float32")]
)
def test_parameters_follow_the_values_when_those_are_rescaled(cupy, measure, scale, offset, dtype):
    X, moved = on_grid([9, 14, 12], 2, np.float64, 0), measure.scaled(scale)
    moved = ERP(moved.gap + offset) if isinstance(moved, ERP) else moved
    matrix = gpudtw.pairwise([x * scale + offset for x in X], measure=moved, dtype=dtype, device="cuda")
    expected = reference_measures.pairwise(X, measure=measure) * (1 if isinstance(measure, LCSS) else scale)
    assert_close(matrix, expected)
