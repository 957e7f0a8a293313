"""Step patterns, open ends and shaped windows, against a textbook loop."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scipy.spatial.distance import cdist

import gpudtw
from gpudtw._backends.stepped import sweeping
from gpudtw.measures import DTW, Itakura, Slanted
from gpudtw.measures.names import parse_measure
from tests import reference_steps
from tests.public_data import data_file
from tests.samples import assert_close, shifted_ramps, stack, walks

each_step = pytest.mark.parametrize("step", reference_steps.WAYS, ids=str)
WINDOWS = [None, None, 0, 3, 35, Itakura(1.5), Itakura(3), Slanted(0.5), Slanted(4)]


def ends_for(step):
    plain = [DTW(step, begin, end) for begin in (False, True) for end in (False, True)]
    if step in ("symmetric1", (0.5, 3.0, 1.25)):
        return plain
    return [*plain, DTW(step, normalized=True), DTW(step, step == "asymmetric", True, True)]


def check(x, y, measure, window, penalty=0, device="cpu"):
    costs, options = cdist(x, y, "cityblock"), {"measure": measure, "window": window, "penalty": penalty}
    cost, path = reference_steps.align(costs, **options)
    on_series = options | {"cost": "absolute", "device": device, "layout": "time_first"}
    calls = [
        lambda: gpudtw.align(x, y, **on_series),
        *[lambda: gpudtw.align_costs(costs, **options)] * (device == "cpu"),
    ]
    for call in calls:
        if cost == np.inf:
            with pytest.raises(ValueError, match=r"[Nn]o path"):
                call()
        else:
            assert_close(call().distance, cost)
            np.testing.assert_array_equal(call().path, path)
    if cost < np.inf:
        assert_close(gpudtw.distance(x, y, **on_series), cost)
        assert_close(gpudtw.cost_matrix(x, y, **on_series), reference_steps.table(costs, **options)[0])


@each_step
@settings(max_examples=25)
@given(strategies.data(), strategies.integers(1, 45), strategies.integers(-20, 30), strategies.sampled_from(WINDOWS))
@pytest.mark.usually(step=["symmetric2", "asymmetric", "symmetricP1"])
def test_paths_costs_and_tables(cpu_or_card, step, data, n, more, window):
    # Whole numbers sum exactly, so that their many ties must be broken as the manual says.
    x, y = (np.rint(2 * series) for series in walks([n, max(1, n + more)], 2, seed=n))
    measure, penalty = data.draw(strategies.sampled_from(ends_for(step))), data.draw(strategies.sampled_from([0, 0.5]))
    check(x, y, measure, window, penalty, cpu_or_card)


@pytest.mark.sanitized
@each_step
@pytest.mark.usually(device=["host-cuda", "host-cuda-backwards", "cuda"])
def test_paths_that_hug_the_edges_and_cross_every_seam(device, monkeypatch, step):
    monkeypatch.setattr(sweeping, "MAX_MOVE_BYTES", 1)  # Every strip is then a panel of its own.
    early, late = (ramp[:, None] for ramp in shifted_ramps(135, [0, 50]))
    for x, y, measure, window in [
        (early[:100], late, DTW(step), Slanted(9)),
        (late, early[:110], DTW(step, open_end=True), Itakura(2)),
        (early[20:60], late, DTW(step, True, True), None),
    ]:
        check(x, y, measure, window, device=device)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("cost", ["squared", "euclidean", "cosine"])
@pytest.mark.parametrize(
    ("measure", "window"), [(DTW("symmetric2", normalized=True), 4), (DTW("asymmetric"), None), (DTW(), Slanted(3))]
)
def test_matrices_and_neighbours(cpu_or_card, dtype, cost, measure, window):
    X, options = walks([20, 33, 25, 35, 20], 3, dtype), {"measure": measure, "window": window}
    metric = "sqeuclidean" if cost == "squared" else cost
    expected = np.array([[reference_steps.align(cdist(x, y, metric), **options)[0] for y in X] for x in X])
    options |= {"cost": cost, "device": cpu_or_card}
    matrix = gpudtw.pairwise(X, **options)
    np.testing.assert_allclose(matrix, expected ** (0.5 if cost == "squared" else 1), rtol=1e-4, atol=1e-12)
    np.testing.assert_array_equal(
        [one.distance for one in gpudtw.align_paired(X, X[::-1], **options)], matrix[:, ::-1].diagonal()
    )
    np.fill_diagonal(matrix, np.inf)
    np.testing.assert_array_equal(gpudtw.kneighbors(X, k=2, **options).distances, np.sort(matrix)[:, :2])


def test_cost_functions_tiny_values_and_independent_channels(monkeypatch, cupy):
    X, options = walks([70, 50, 60], 2), {"measure": DTW("symmetricP1", open_end=True), "window": Itakura(3)}
    expected, function = (
        gpudtw.pairwise(X, cost="absolute", **options),
        lambda a, b: abs(a[0] - b[0]) + abs(a[1] - b[1]),
    )
    monkeypatch.setattr(gpudtw._backends.stepped.devices, "TABLE_CELLS", 1)
    assert_close(gpudtw.pairwise(X, cost=function, **options), expected)
    np.testing.assert_array_equal(*(gpudtw.align(*X[:2], cost=cost, **options).path for cost in (function, "absolute")))
    assert_close(gpudtw.pairwise([x * 1e-200 for x in X], **options) * 1e200, gpudtw.pairwise(X, **options))
    apart = sum(gpudtw.pairwise([x[:, channel] for x in X], **options) for channel in (0, 1))
    assert_close(gpudtw.pairwise(X, mode="independent", **options), apart)
    with pytest.raises(ValueError, match='a cost function needs device="cpu"'):
        gpudtw.pairwise(X, cost=function, device="cuda", **options)


@each_step
def test_costs_of_any_sign(step):
    costs = np.random.default_rng(0).normal(size=(70, 85))
    for measure in ends_for(step):
        found, (cost, path) = gpudtw.align_costs(costs, measure=measure), reference_steps.align(costs, measure)
        assert_close(found.distance, cost)
        np.testing.assert_array_equal(found.path, path)


def test_the_path_of_the_sync_toolbox():
    first, second, path = (np.load(data_file(f"alignment/{name}.npy")) for name in ("f_chroma_1", "f_chroma_2", "wp"))
    np.testing.assert_array_equal(gpudtw.align_costs(2 - first.T @ second).path, path.T)


def test_a_narrow_window_costs_only_its_cells():
    x = np.sin(np.arange(200_000) / 50)
    gpudtw.align(x[:9], x[:9], window=Slanted(2))
    tracemalloc.start()
    found = gpudtw.align(x[::2], x, window=Slanted(20), measure=DTW("symmetric2"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(found.path[:, 1] - 2 * found.path[:, 0]).max() <= 2
    assert peak < 50e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DTW("symmetric3"), "step must be one of symmetric1"),
        (lambda: DTW((1, 0, 1)), "three positive weights"),
        (lambda: DTW(normalized=True), "has no divisor"),
        (lambda: DTW("symmetric2", open_begin=True, normalized=True), 'only step="asymmetric"'),
        (lambda: Itakura(0.5), "slope of Itakura must be a number from 1"),
        (lambda: Slanted(np.nan), "radius of Slanted must be"),
        (
            lambda: gpudtw.pairwise(walks([9, 30, 8]), measure=DTW("symmetricP1")),
            r"No path joins X series 2 \(8 steps\) and X series 1 \(30 steps\): step='symmetricP1' limits the slope",
        ),
        (lambda: gpudtw.align(*walks([5, 90]), window=Slanted(2)), r"window=Slanted\(radius=2\) is too narrow"),
        (lambda: gpudtw.distance([1], [2], window=Slanted(2), measure="msm"), "only under DTW"),
        (lambda: gpudtw.align_costs([[1, -np.inf]]), r"costs\[0, 1\] is -inf"),
        (lambda: gpudtw.align_costs([[1]], measure="ddtw"), "already point costs"),
        (lambda: gpudtw.lower_bound(stack(2, 9), measure=DTW("symmetric2")), "No bound is known"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_only_matched_pairs_need_a_path():
    assert gpudtw.paired(*[walks([5, 90])] * 2, measure=DTW("symmetricP2")).tolist() == [0, 0]


def test_no_call_ignores_a_shaped_window():
    X = stack(4, 12)
    pair_calls = "soft_dtw", "soft_dtw_grad", "soft_alignment", "search"
    calls = [(getattr(gpudtw, name), X[:2]) for name in pair_calls] + [(gpudtw.StreamSearch, X[:1])]
    calls += [
        (getattr(gpudtw, name), [X]) for name in ("soft_pairwise", "soft_barycenter", "dba", "envelope", "lower_bound")
    ]
    calls += [(lambda **options: gpudtw.KMeans(2, **options).fit(X), []), (gpudtw.synthesize, [X, [0, 0, 1, 1]])]
    calls += [(lambda window: gpudtw.select_window(X, [0, 0, 1, 1], windows=[window]), [])]
    for call, arguments in calls:
        with pytest.raises(ValueError, match=r"must be a radius or a share|No bound is known"):
            call(*arguments, window=Itakura())


def test_steps_and_windows_are_values_that_a_store_records(tmp_path):
    measure, X = DTW((2, 1, 1), open_end=True), stack(4, 12)
    assert repr(measure) == "DTW(step=(2.0, 1.0, 1.0), open_end=True)"
    assert parse_measure("dtw:step=2,1,1,open_end=true") == measure
    model = pickle.loads(pickle.dumps(gpudtw.KNeighborsClassifier(measure=measure, window=Slanted(2)).fit(X, range(4))))
    assert (model.window, model.measure, model.predict(X).tolist()) == (Slanted(2.0), measure, [0, 1, 2, 3])
    options = {"window": Slanted(2), "measure": measure}
    np.testing.assert_array_equal(gpudtw.pairwise(X, out=tmp_path / "a.zarr", **options), gpudtw.pairwise(X, **options))
    for change in {"window": Slanted(3)}, {"window": None}, {"measure": "dtw"}:
        with pytest.raises(ValueError, match="other options"):
            gpudtw.pairwise(X, out=tmp_path / "a.zarr", **options | change)


def test_warp():
    y, path = np.array([[0, 10], [2, 20], [4, 30], [9, 40]], np.float32), np.array([[0, 0], [1, 1], [1, 2], [2, 2]])
    np.testing.assert_array_equal(gpudtw.warp(y, path), np.float32([[0, 10], [3, 25], [4, 30]]), strict=True)
    np.testing.assert_array_equal(gpudtw.warp(y.T, path, layout="channels_first"), gpudtw.warp(y, path).T)
    assert gpudtw.warp(y, [path, [[0, 3], [2, 3]]]).tolist() == [[0, 40], [3, 40], [4, 40]]
    for bad, message in (
        (path[::-1], "runs backwards"),
        (path + 2, "which has 4"),
        (path.T, "shape"),
        ([path] * 3, "3 paths"),
    ):
        with pytest.raises(ValueError, match=message):
            gpudtw.warp(y, bad)
