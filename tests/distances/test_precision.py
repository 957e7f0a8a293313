"""Long sums, distant series and tiny values give right answers, whatever float32 or a GPU would do to them."""

import numpy as np
import pytest

import gpudtw
from gpudtw._core.arrays import to_host
from tests.samples import stack, walks

FAR_APART = np.array([[1e8, 1e8 + 1], [1e8, 1e8 + 2], *stack(9, 2)])


def stalling(steps):
    """After the first step, each term is under half of what float32 can add to the sum."""
    x = np.full(steps, 2.0**-12.01, np.float32)
    x[0] = 1
    return x, np.zeros(steps, np.float32)


def test_ten_million_float32_steps():
    x, y = np.random.default_rng(0).normal(size=(2, 10**7)).astype(np.float32)
    assert gpudtw.distance(x, y, window=5) == pytest.approx(gpudtw.distance(x, y, window=5, dtype="f8"), rel=1e-6)


LONG_CALLS = {
    "distance": gpudtw.distance,
    "align": lambda x, y, **o: gpudtw.align(x, y, **o).distance,
    "pairwise": lambda x, y, **o: gpudtw.pairwise([x, y], **o),
    "kneighbors": lambda x, y, **o: gpudtw.kneighbors([x, y, y + 1], **o).distances,
    "radius_neighbors": lambda x, y, **o: gpudtw.radius_neighbors([x, y], radius=2, **o).distances[0],
    "lower_bound": lambda x, y, **o: gpudtw.lower_bound([x], [y], **o),
    "dba": lambda x, y, **o: gpudtw.dba([x], init=y, max_iter=0, **o).cost,
    "soft_dtw": lambda x, y, **o: gpudtw.soft_dtw(x, y, gamma=0, **o),
    "soft_pairwise": lambda x, y, **o: gpudtw.soft_pairwise([x], [y], gamma=0, **o),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_float32_sums_do_not_stall(device, name):
    pair, options = stalling(4500), {"window": 0, "device": device}
    found, exact = LONG_CALLS[name](*pair, **options), LONG_CALLS[name](*pair, **options, dtype="float64")
    np.testing.assert_allclose(found, exact, rtol=1e-6)
    assert getattr(found, "dtype", np.float32) == np.float32


def test_other_sums_do_not_stall(tmp_path):
    x, y = stalling(4500)
    exact = gpudtw.distance(x, y, window=0, dtype="float64") ** 2
    assert gpudtw.distance(x, y, window=0, cost=lambda a, b: (a[0] - b[0]) ** 2) == pytest.approx(exact, rel=1e-6)
    assert gpudtw.cost_matrix(x, y, window=0)[-1, -1] == pytest.approx(exact, rel=1e-6)
    assert gpudtw.align_costs((x * x)[:, None]).distance == pytest.approx(exact, rel=1e-6)


def test_a_long_torch_loss_does_not_stall():
    torch = pytest.importorskip("torch")
    x, y = stalling(20_000)
    loss = gpudtw.torch.soft_dtw(torch.tensor(x)[None], torch.tensor(y)[None], gamma=0, window=0)
    assert (loss.dtype, loss.item()) == (torch.float32, pytest.approx((x.astype(float) ** 2).sum(), rel=1e-6))


def test_series_far_apart_keep_their_shapes(device):
    options = {"dtype": "float32", "device": device}
    matrix = gpudtw.pairwise(FAR_APART, **options)
    assert (matrix.dtype, matrix[0, 1]) == (np.float32, 1)
    np.testing.assert_allclose(matrix, gpudtw.pairwise(FAR_APART), rtol=1e-6)
    np.testing.assert_array_equal(gpudtw.kneighbors(FAR_APART, **options).distances[:2, 0], [1, 1])
    assert gpudtw.soft_pairwise(FAR_APART, gamma=0, **options)[0, 1] == 1
    model = gpudtw.KMeans(2, init=FAR_APART[1:3], **options).fit(FAR_APART)
    assert model.cluster_centers_[0].tolist() == [1e8, 1e8 + 1.5]


def test_a_cost_function_keeps_distant_series_too():
    assert gpudtw.distance(*FAR_APART[:2], dtype="float32", cost=lambda a, b: abs(a[0] - b[0])) == 1


def test_stores_work_in_float64_too(tmp_path):
    pytest.importorskip("zarr")
    for number, (X, options) in enumerate([(FAR_APART, {"dtype": "float32"}), (list(stalling(4500)), {"window": 0})]):
        stored = gpudtw.pairwise(X, out=tmp_path / f"{number}.zarr", **options)
        np.testing.assert_array_equal(stored[:], gpudtw.pairwise(X, **options), strict=True)
        found = gpudtw.kneighbors(X, checkpoint=tmp_path / str(number), **options)
        np.testing.assert_array_equal(found, gpudtw.kneighbors(X, **options))
    with pytest.raises(ValueError, match="other input"):
        gpudtw.pairwise(FAR_APART + np.eye(11, 2) / 4 * (FAR_APART > 99), out=tmp_path / "0.zarr", dtype="float32")


@pytest.mark.sanitized
@pytest.mark.parametrize("query", [[3e-200, 1e-200], [3e-320, 1e-320], [0, 0]])
def test_search_tells_tiny_values_apart(device, query):
    unit = query[1] or 1e-200
    series = [7, 2 * unit, 2 * unit, *query, 1e100]
    found = gpudtw.search(query, series, k=2, exclusion=0, normalize=False, window=0, device=device)
    assert (found.starts[0], found.distances[0]) == (3, 0)
    assert found.distances[1] == pytest.approx((2**0.5 if query[0] else 2) * unit, rel=1e-3, abs=0)
    assert gpudtw.StreamSearch(query, normalize=False, device=device).update(series).matches.starts.tolist() == [3]


@pytest.mark.parametrize(("dtype", "unit"), [(np.float64, 1e-200), (np.float32, 1e-30)])
def test_tiny_series_among_larger_ones(device, dtype, unit):
    X = np.array([[3 * unit, unit], [9 * unit, unit], [4 * unit, unit], [1, 2]], dtype)
    np.testing.assert_allclose(gpudtw.pairwise(X, device=device)[0], [0, 6 * unit, unit, 5**0.5], rtol=1e-6)
    assert gpudtw.kneighbors(list(X), device=device).indices[0, 0] == 2


@pytest.mark.sanitized
def test_subnormal_float32_is_the_same_on_a_gpu(cupy):
    X = (np.array([[3, -1, 0, 5], [9, 1, -7, 2], [4, 4, 4, 1]]) * 2.0**-145).astype(np.float32)
    padded = np.pad(X, ((0, 0), (0, 1)), constant_values=np.nan)
    calls = [
        gpudtw.pairwise,
        gpudtw.znormalize,
        lambda X, **o: gpudtw.kneighbors(list(X), **o).distances,
        lambda X, **o: gpudtw.envelope(X, window=1)[0],
        lambda X, **o: gpudtw.dba(X, **o).series,
        lambda X, **o: gpudtw.search(X[0, :2], X[1], normalize=False, **o).distances,
    ]
    for call in calls:
        assert call(X).any()
        np.testing.assert_allclose(to_host(call(cupy.asarray(X))), call(X), rtol=1e-6)
    np.testing.assert_array_equal(gpudtw.pairwise(cupy.asarray(padded)).get(), gpudtw.pairwise(X))
    np.testing.assert_array_equal(gpudtw.pairwise(X, device="cuda"), gpudtw.pairwise(X))


@pytest.mark.parametrize("normalize", [False, True])
def test_a_threshold_finds_its_own_distance(device, normalize):
    pairs = [np.array([[2.8, 2.9, 2.9, 0.2], [2.1, 2.8, 2.6, 1.5]], np.float32)]
    pairs += [np.array(walks([3 + seed * 9] * 2, dtype=np.float32, seed=seed)) for seed in range(12)]
    for pair in pairs:
        limit = gpudtw.distance(*(gpudtw.znormalize(pair) if normalize else pair), device=device)
        options = {"normalize": normalize, "k": None, "device": device}
        found = gpudtw.search(*pair, max_distance=limit, **options)
        assert (found.starts.tolist(), found.distances[0] <= limit) == ([0], True)
        assert gpudtw.search(*pair, max_distance=limit * 0.9999, **options).starts.size == 0
        limit = gpudtw.distance(*pair, device=device)
        assert gpudtw.radius_neighbors(pair, radius=limit, device=device).indices[0].tolist() == [1]
