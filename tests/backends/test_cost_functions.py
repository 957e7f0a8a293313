"""The contract of a cost function: on the CPU, in Numba's CUDA simulator, and on a card."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from numba import njit
from scipy.spatial.distance import squareform

import gpudtw
from gpudtw._backends.user_cost import compiling, cpu_sweep, sweeping
from gpudtw.measures.cost_function import CostFunction
from tests import reference_costs as reference
from tests.conftest import REAL, use_cuda
from tests.samples import PRECISIONS, assert_close, modes, shifted_ramps, stack, two_collections, walks, windows


def uphill(a, b):
    """Not symmetric, not 0 between equal points, and not a function of their difference."""
    total = 0.125
    for channel in range(len(a)):
        total += max(2 * (b[channel] - a[channel]), a[channel] - b[channel]) + abs(a[channel]) / 4
    return total


def gap(a, b):
    return abs(a[0] - b[0])


@pytest.fixture(params=["cpu", "simulator", REAL])
def device(request, monkeypatch):
    if request.param == "cpu":
        return "cpu"
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)  # all that numba-cuda lacks under NumPy 2.5
    use_cuda(request.param, monkeypatch)
    return "cuda"


@settings(max_examples=12)
@given(two_collections(longest=19, most=3), windows, modes)
def test_matches_the_textbook(device, collections, window, mode):
    X, Y = collections
    options = {"window": window, "mode": mode, "cost": uphill, "penalty": len(X) % 2 / 4}
    assert_close(gpudtw.pairwise(X, Y, device=device, **options), reference.pairwise(X, Y, **options))
    X, Y = X[: len(Y)], Y[: len(X)]
    assert_close(gpudtw.paired(X, Y, device=device, layout="time_first", **options), reference.paired(X, Y, **options))


@pytest.mark.sanitized
@pytest.mark.parametrize("window", [None, 0, 3, 8])
@pytest.mark.exhaustive
def test_paths_forced_along_edges(device, window):
    X = shifted_ramps(27, [0, 3, 4, 9])
    options = {"window": window, "cost": gap}
    assert_close(gpudtw.paired(X, X[::-1], device=device, **options), reference.paired(X, X[::-1], **options))
    assert_close(gpudtw.pairwise(X[:1], X, device=device, **options), reference.pairwise(X[:1], X, **options))


@pytest.mark.parametrize(("n", "m"), [(1, 1), (7, 7), (8, 8), (9, 9), (3, 70), (70, 3), (1, 33)])
def test_any_length(device, n, m):
    assert gpudtw.distance(np.zeros(n), np.ones(m), cost=gap, device=device) == max(n, m)


@pytest.mark.parametrize("device", ["cpu", REAL], indirect=True)
@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("window", [None, 2, 300])
@pytest.mark.exhaustive
def test_large_input_equals_the_built_in_cost(device, dtype, window):
    for X in (stack(45, 33, dtype=dtype), walks([2500, 1025, 1024, 5, 3100], dtype=dtype)):
        options = {"window": window, "penalty": 0.5, "device": device}
        assert_close(gpudtw.pairwise(X, cost=gap, **options), gpudtw.pairwise(X, cost="absolute", **options))


def test_a_matrix_is_not_taken_to_be_symmetric(device):
    X = walks([6, 3, 7, 4])
    expected = reference.pairwise(X, cost=uphill)
    assert_close(gpudtw.pairwise(X, cost=uphill, device=device), expected)
    assert_close(gpudtw.pairwise(X, cost=uphill, condensed=True, device=device), squareform(expected, checks=False))


def test_the_function_sees_the_values_as_they_are(device):
    for X, dtype in [(stack(2, 6) + 1000, "float32"), (stack(2, 6) * 1e-12, None)]:
        expected = reference.pairwise(X.astype(dtype), cost=uphill)
        assert_close(gpudtw.pairwise(X, cost=uphill, dtype=dtype, device=device), expected)


@pytest.mark.sanitized
@pytest.mark.parametrize("window", [None, 2])
@pytest.mark.parametrize("room", [1 << 20, 100], ids=["whole", "in panels"])
def test_paths_break_ties_as_the_textbook_does(device, window, room, monkeypatch):
    monkeypatch.setattr(sweeping, "MAX_MOVE_BYTES", room)
    rng, options = np.random.default_rng(0), {"window": window, "cost": uphill, "penalty": 0.25}
    X, Y = ([rng.integers(0, 3, n) / 4 for n in lengths] for lengths in ([26, 1, 9, 20], [21, 5, 18, 1]))
    for x, y, found in zip(X, Y, gpudtw.align_paired(X, Y, device=device, **options), strict=True):
        np.testing.assert_array_equal(found.path, reference.path(x, y, **options))
        assert found.distance == reference.distance(x, y, **options)


def test_cost_matrix(device):
    (x, y), options = walks([19, 12], 2), {"window": 2, "cost": uphill}
    assert_close(gpudtw.cost_matrix(x, y, device=device, **options), reference.table(x, y, **options))


def test_neighbours_use_no_bound(device):
    def opposite(a, b):
        return abs(a[0] + b[0])

    X = stack(7, 6) if device == "cuda" else stack(150, 30)
    matrix = gpudtw.pairwise(X, -X, cost="absolute", window=1) + np.diag([np.inf] * len(X))
    found = gpudtw.kneighbors(X, k=2, cost=opposite, window=1, device=device)
    assert_close(found.distances, np.sort(matrix)[:, :2])
    assert found.pruned["dtw"] == 1
    with pytest.raises(ValueError, match="a cost that is a function"):
        gpudtw.lower_bound(X, cost=opposite, device=device)


def test_what_builds_on_distances_takes_a_function():
    X, y = walks(np.arange(24) % 5 + 6), np.arange(24) % 3
    matrix = reference.pairwise(X, cost=uphill)
    assert gpudtw.medoid(X, cost=uphill) == matrix.sum(axis=1).argmin()
    others = matrix + np.diag([np.inf] * 24)
    np.testing.assert_array_equal(gpudtw.leave_one_out(X, y, cost=uphill).indices[:, 0], others.argmin(axis=1))
    errors = [gpudtw.leave_one_out(X, y, cost=uphill, window=window).error for window in (0, 1, 9)]
    np.testing.assert_array_equal(gpudtw.select_window(X, y, windows=[0, 1, 9], cost=uphill).errors, errors)
    within = gpudtw.radius_neighbors(X, radius=15.01, cost=uphill)
    assert list(map(len, within.indices)) == (others <= 15.01).sum(axis=1).tolist()
    model = pickle.loads(pickle.dumps(gpudtw.KNeighborsClassifier(cost=uphill).fit(X[:16], y[:16])))
    np.testing.assert_array_equal(model.predict(X[16:]), y[matrix[16:, :16].argmin(axis=1)])
    shifts = [np.roll(X[0], shift) for shift in range(len(X[0]))]
    least = reference.pairwise(shifts, X[1:2], cost=uphill).min()
    assert gpudtw.distance(*X[:2], rotations=True, cost=uphill) == pytest.approx(least)


def cosine(a, b):
    return 1 - np.sum(a * b) / np.sqrt(np.sum(a * a)) / np.sqrt(np.sum(b * b))


def test_agrees_with_tslearn():
    metrics = pytest.importorskip("tslearn.metrics")
    x, y = walks([40, 31], 3)
    for ours, theirs in [(cosine, "cosine"), (uphill, uphill)]:
        path, distance = metrics.dtw_path_from_metric(x, y, theirs, sakoe_chiba_radius=4)
        found = gpudtw.align(x, y, cost=ours, window=4)
        assert found.distance == pytest.approx(distance, rel=1e-12)
        np.testing.assert_array_equal(found.path, path)


WEIGHTS = np.array([1.0, 0.5, 2.0])


@pytest.mark.parametrize(
    ("function", "rewritten"),
    [
        (lambda a, b: math.sqrt(np.sum(WEIGHTS * (a - b) ** 2)) + np.hypot(a[0], -b[1]), True),
        (lambda a, b: max(0.5, 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b)), True),
        (lambda a, b: np.minimum(np.abs(a - b), 2 - np.cos(a)).max() if a[0] > 0 else (b[1:] % 3).mean(), True),
        (lambda a, b: np.cumsum(np.abs(a - b)).sum(), False),
    ],
)
def test_arithmetic_on_whole_points(function, rewritten):
    X = walks([15, 9, 12], 3)
    assert_close(gpudtw.pairwise(X, cost=function), reference.pairwise(X, cost=function))
    assert (compiling.compiled(CostFunction.of(function), X[0].dtype, 3).python.__name__ == "unrolled") == rewritten


def test_a_maximum_of_whole_points_keeps_nan():
    with pytest.raises(ValueError, match="gave nan"):
        gpudtw.distance([1, -1], [1], cost=lambda a, b: np.maximum(np.sqrt(a), b).sum())


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: np.nan_to_num(np.abs(a - b) / (np.abs(a) + np.abs(b))).sum(),
        lambda a, b: max(0.5, 1 - np.sum(a * b) / np.sqrt(np.sum(a * a) * np.sum(b * b))),
        lambda a, b: np.where(a / b > 2, 1.0, 0.5).sum(),
        lambda a, b: np.abs(a - b).sum() if a[0] > 0 else np.logical_or(a, b).sum() ** 2,
    ],
)
def test_rewriting_keeps_what_numpy_does_with_zeros(function):
    X = walks([5, 4], 3)
    X[0][1] = X[1][2] = 0
    X[0][3] = -3
    with np.errstate(all="ignore"):
        assert_close(gpudtw.pairwise(X, cost=function), reference.pairwise(X, cost=function))


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, w=WEIGHTS, power=2: w[2] * b[0] ** power,
        lambda a, b, *, w=6: w * b[0],
        lambda *both: 6 * both[1][0],
    ],
)
def test_further_parameters_keep_their_defaults(function):
    assert gpudtw.distance([1], [3], cost=function) == 18


def test_a_helper_may_not_read_past_a_point():
    second = njit(lambda point: point[1])
    second(np.ones(2))
    with pytest.raises(ValueError, match="past the end of a point"):
        gpudtw.distance([1, 3], [1, 2], cost=lambda a, b: abs(second(a) - second(b)))


@pytest.mark.parametrize(
    ("function", "cause"), [(lambda a, b: abs(a - b), r"no abs\(array"), (lambda a, b, scale: 1.0, "missing.*scale")]
)
def test_common_slips_are_named(function, cause):
    with pytest.raises(TypeError, match=cause):
        gpudtw.distance([1], [2], cost=function)


def test_rounding_just_below_zero_counts_as_zero():
    x = stack(1, 50, 3)[0]
    assert min(cosine(point, point) for point in x) < 0
    assert 0 <= gpudtw.distance(x, x, cost=cosine) < 1e-14


def troubled(a, b):
    if a[0] == 7 and b[0] == 5:
        return -1e-9
    return math.nan if a[0] == 8 and b[0] == 5 else math.inf if a[0] == 9 and b[0] == 5 else 1.0


@pytest.mark.parametrize("function", [gpudtw.distance, gpudtw.align, gpudtw.cost_matrix])
def test_a_bad_point_cost_is_an_error_even_off_the_path(device, function):
    y = [0] * 11 + [5]
    for first, given_back in [(7, "-1e-09"), (8, "nan")]:
        with pytest.raises(ValueError, match=rf"troubled gave {given_back} for the points \[{first}.\] and \[5.\]"):
            function([first] + [0] * 11, y, cost=troubled, device=device)
    with pytest.raises(ValueError, match="no path of finite cost"):
        function([0, 9], y, cost=troubled, device=device)


def test_cells_outside_the_band_are_not_evaluated_and_inf_forbids_one(device):
    assert gpudtw.distance([8, 0, 0, 0], [0, 0, 5, 0], cost=troubled, window=1, device=device) == 4
    assert gpudtw.distance([0, 9, 0], [0, 5, 0], cost=troubled, device=device) == 4


def test_a_bad_cost_among_many_pairs_names_its_points():
    X, Y = np.zeros((20, 9)), np.zeros((20, 9))
    X[13, 4], Y[11, 6] = 8, 5
    with pytest.raises(ValueError, match=r"\[8.\] and \[5.\]"):
        gpudtw.kneighbors(X, Y, cost=troubled)


def test_an_exception_in_the_function_is_the_cause():
    def strict(a, b):
        if a[0] > 2:
            raise ArithmeticError("too far north")
        return 0.0

    with pytest.raises(ValueError, match=r"too far north.*\[3.\]") as caught:
        gpudtw.distance([1, 3], [1], cost=strict)
    assert isinstance(caught.value.__cause__, ArithmeticError)
    with pytest.raises(ValueError, match=r"past the end of a point: the series have 1 channel"):
        gpudtw.distance([1, 3], [1], cost=lambda a, b: abs(a[1] - b[1]))


def writes(a, b):
    a[0] = 0
    return 0.0


@pytest.mark.parametrize("function", [lambda a, b: pickle.dumps(a), lambda a: 0.0, writes, lambda a, b: a - b, max])
def test_what_numba_cannot_compile_gets_a_short_error(function):
    with pytest.raises(TypeError, match="must be a plain function") as caught:
        gpudtw.distance([1], [2], cost=function)
    assert len(str(caught.value)) < 600
    assert "\n" not in str(caught.value)
    assert function is max or "returns array" in str(caught.value) or caught.value.__cause__ is not None


def test_a_function_is_compiled_once_unless_what_it_reads_changes(monkeypatch):
    loops, loop, weights = [], compiling._loop, np.array([3.0])
    monkeypatch.setattr(compiling, "_loop", lambda *args: loops.append(args) or loop(*args))
    helper = njit(lambda value: abs(value))

    def measured():
        return gpudtw.pairwise(np.zeros((40, 300)), np.ones((9, 300)), cost=lambda a, b: weights[0] * helper(b[0]))[
            0, 0
        ]

    assert (measured(), measured(), len(loops)) == (900, 900, 1)
    weights[0] = 5
    assert (measured(), len(loops)) == (1500, 2)
    assert gpudtw.distance([1], [3], cost=njit(gap)) == 2


def test_a_long_pair_is_swept_in_parts(monkeypatch):
    monkeypatch.setattr(cpu_sweep, "CELLS_BETWEEN_REPORTS", 200)
    X = walks([90, 70, 70, 11])
    assert_close(gpudtw.pairwise(X, cost=uphill, window=9), reference.pairwise(X, cost=uphill, window=9))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("options", [{}, {"window": 2}, {"window": 0.1, "penalty": 3}])
def test_align_costs(dtype, options):
    x, y = (np.random.default_rng(n).integers(0, 5, n) for n in (31, 24))
    costs = reference.point_costs(x, y, "absolute").astype(dtype)
    for matrix in (costs, np.asfortranarray(costs), costs.tolist()):
        found = gpudtw.align_costs(matrix, **options)
        assert found.distance == reference.distance(x, y, "absolute", **options)
        np.testing.assert_array_equal(found.path, reference.path(x, y, cost="absolute", **options))


def test_align_costs_keeps_the_kind_and_avoids_inf(cupy):
    found = gpudtw.align_costs(cupy.asarray(np.array([[1, 1, 9], [9, np.inf, 1], [9, 9, 1]])))
    assert (found.distance, found.path.get().tolist()) == (4, [[0, 0], [0, 1], [1, 2], [2, 2]])


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ([[0, 1, 2], [1, 0, -np.inf]], r"costs\[1, 2\] is -inf"),
        ([[0, np.nan], [1, 0]], r"costs\[0, 1\] is nan"),
        ([[0, 1], [1, np.inf]], "no path of finite cost"),
        ([1, 2], r"\(n, m\) matrix"),
        ([[]], r"\(n, m\) matrix"),
        ([["a"]], "real numbers"),
        (np.ma.masked_equal([[0, 1]], 1), "masked"),
    ],
)
def test_align_costs_refuses_bad_input(costs, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.align_costs(costs)
