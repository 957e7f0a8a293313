"""`layout=`: channels may come first anywhere, and a shape that looks swapped is refused until the caller says."""

import numpy as np
import pytest

import gpudtw
from gpudtw._core.arrays import to_host
from tests.samples import stack, walks

X, Y, LABELS = stack(6, 9, 2), stack(6, 7, 2, seed=1), np.arange(6) % 2
RAGGED = walks([9, 7, 8, 9, 6, 9], 2)
REFUSAL = r'layout="time_first".*layout="channels_first"'


def swapped(series):
    return [one.T for one in series] if isinstance(series, list) else series.swapaxes(-1, -2)


def stream(X, Y, **options):
    search = gpudtw.StreamSearch(Y[0], k=3, **options)
    for chunk in X:
        search.update(chunk)
    return search.matches


GIVING_NUMBERS = {
    "distance": lambda X, Y, **o: gpudtw.distance(X[0], Y[0], **o),
    "align": lambda X, Y, **o: gpudtw.align(X[0], Y[0], **o).path,
    "align_paired": lambda X, Y, **o: gpudtw.align_paired(X, Y, **o)[1].path,
    "cost_matrix": lambda X, Y, **o: gpudtw.cost_matrix(X[0], Y[0], **o),
    "paired": gpudtw.paired,
    "pairwise": gpudtw.pairwise,
    "lower_bound": gpudtw.lower_bound,
    "kneighbors": gpudtw.kneighbors,
    "radius_neighbors": lambda X, Y, **o: gpudtw.radius_neighbors(X, Y, radius=99, **o).distances,
    "leave_one_out": lambda X, Y, **o: gpudtw.leave_one_out(X, LABELS, **o).indices,
    "select_window": lambda X, Y, **o: gpudtw.select_window(X, LABELS, **o).errors,
    "medoid": lambda X, Y, **o: gpudtw.medoid(X, **o),
    "soft_dtw": lambda X, Y, **o: gpudtw.soft_dtw(X[0], Y[0], **o),
    "soft_alignment": lambda X, Y, **o: gpudtw.soft_alignment(X[0], Y[0], **o),
    "soft_pairwise": gpudtw.soft_pairwise,
    "search": lambda X, Y, **o: gpudtw.search(Y[0], X[0], **o),
    "stream": stream,
    "classifier": lambda X, Y, **o: gpudtw.KNeighborsClassifier(normalize=True, **o).fit(X, LABELS).kneighbors(Y),
    "regressor": lambda X, Y, **o: gpudtw.KNeighborsRegressor(window="auto", **o).fit(X, LABELS).predict(Y),
    "adaptive": lambda X, Y, **o: gpudtw.AdaptiveClassifier(**o).fit(X, LABELS).scores(Y),
    "k-means": lambda X, Y, **o: gpudtw.KMeans(2, init=Y[:2], gamma=1, **o).fit(X).transform(Y),
    "centroid": lambda X, Y, **o: gpudtw.NearestCentroid(**o).fit(X, LABELS).predict(Y),
}
GIVING_SERIES = {
    "znormalize": lambda X, Y, **o: gpudtw.znormalize(X, **o),
    "interpolate_missing": lambda X, Y, **o: gpudtw.interpolate_missing(X, **o),
    "envelope": lambda X, Y, **o: gpudtw.envelope(X, window=1, **o)[1],
    "dba": lambda X, Y, **o: [gpudtw.dba(X, init=init, **o).series for init in ("medoid", Y[0])],
    "soft_barycenter": lambda X, Y, **o: [gpudtw.soft_barycenter(X, init=Y[0], max_iter=2, **o).series],
    "soft_dtw_grad": lambda X, Y, **o: gpudtw.soft_dtw_grad(X[0], Y[0], **o)[1:],
    "synthesize": lambda X, Y, **o: gpudtw.synthesize(X, LABELS, random_state=0, **o)[0],
    "centres": lambda X, Y, **o: gpudtw.KMeans(2, random_state=0, **o).fit(X).cluster_centers_,
    "centroids": lambda X, Y, **o: gpudtw.NearestCentroid(**o).fit(X, LABELS).centroids_,
}
CALLS = GIVING_NUMBERS | GIVING_SERIES


@pytest.mark.parametrize("collection", [X, RAGGED], ids=["array", "ragged"])
@pytest.mark.parametrize("name", CALLS)
def test_channels_may_come_first(name, collection):
    expected, found = CALLS[name](collection, Y), CALLS[name](swapped(collection), swapped(Y), layout="channels_first")
    if name in GIVING_SERIES:
        expected, found = swapped(list(expected)), list(found)
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("name", CALLS)
def test_a_shape_that_looks_swapped_needs_a_layout(name):
    wide = stack(6, 2, 9)
    with pytest.raises(ValueError, match=REFUSAL):
        CALLS[name](wide, wide)
    assert CALLS[name](wide, wide, layout="time_first") is not None
    with pytest.raises(ValueError, match="layout must be"):
        CALLS[name](X, Y, layout="aeon")


@pytest.mark.parametrize("shape", [(5, 24, 51), (5, 2, 8), (5, 3, 152), (5, 1, 2)])
def test_any_array_with_more_channels_than_steps_is_refused(shape):
    with pytest.raises(ValueError, match=REFUSAL):
        gpudtw.pairwise(np.zeros(shape))


@pytest.mark.parametrize("call", [gpudtw.distance, gpudtw.align, gpudtw.cost_matrix, gpudtw.soft_dtw, gpudtw.search])
def test_a_pair_of_single_steps_is_refused(call):
    with pytest.raises(ValueError, match=REFUSAL):
        call([[0, 1, 0, 0]], [[0, 0, 1, 0]])


def test_both_readings_of_a_pair_of_rows():
    x, y = [[0, 1, 0, 0]], [[0, 0, 1, 0]]
    assert gpudtw.distance(x, y, layout="channels_first") == 0
    assert gpudtw.distance(x, y, layout="time_first") == 2**0.5
    with pytest.raises(ValueError, match=REFUSAL):
        gpudtw.paired([x], [y])


def test_an_estimator_takes_what_kneighbors_takes():
    series = [np.ones((1, 2)), np.zeros((1, 2))]
    assert gpudtw.KNeighborsClassifier().fit(series, [0, 1]).predict(series).tolist() == [0, 1]
    assert gpudtw.KMeans(2, init=series, normalize=True).fit(series).predict(series).shape == (2,)


@pytest.mark.sanitized
@pytest.mark.parametrize("order", "CF")
def test_arrays_on_a_gpu_in_any_order(cupy, order):
    there, options = cupy.asarray(np.array(swapped(X), order=order)), {"layout": "channels_first"}
    np.testing.assert_allclose(gpudtw.pairwise(there, **options).get(), gpudtw.pairwise(X))
    np.testing.assert_allclose(gpudtw.znormalize(there, **options).get(), swapped(gpudtw.znormalize(X)))
    np.testing.assert_allclose(gpudtw.dba(there, **options).series.get(), gpudtw.dba(X).series.T)
    on_host = gpudtw.dba(np.array(swapped(X), order=order), mode="independent", device="cuda", **options).series
    np.testing.assert_allclose(to_host(on_host), gpudtw.dba(X, mode="independent").series.T)


def test_a_store_is_the_same_in_either_layout(tmp_path):
    pytest.importorskip("zarr")
    stored = gpudtw.pairwise(swapped(X), layout="channels_first", out=tmp_path / "d.zarr")[:]
    np.testing.assert_array_equal(stored, gpudtw.pairwise(X))
    np.testing.assert_array_equal(gpudtw.pairwise(X, out=tmp_path / "d.zarr")[:], stored)


def test_torch_refuses_only_single_steps():
    torch = pytest.importorskip("torch")
    x, y = torch.tensor(swapped(X), requires_grad=True), torch.tensor(swapped(Y))
    gpudtw.torch.SoftDTWLoss(reduction="sum", layout="channels_first")(x, y).backward()
    np.testing.assert_allclose(x.grad[0].T, gpudtw.soft_dtw_grad(X[0], Y[0])[1])
    assert gpudtw.torch.soft_dtw(x, x).shape == (6,)
    with pytest.raises(ValueError, match=REFUSAL):
        gpudtw.torch.SoftDTWLoss()(torch.zeros(8, 1, 100), torch.ones(8, 1, 100))


def test_commands_take_the_layout_of_binary_files(cli, tmp_path):
    file, centres = tmp_path / "x.npy", tmp_path / "centres.npy"
    np.save(file, swapped(X))
    status, _, error = cli("pairwise", file)
    assert (status, "--layout time_first" in error, "--layout channels_first" in error) == (2, True, True)
    printed = cli("pairwise", file, "--layout", "channels_first")[1]
    np.testing.assert_allclose(np.loadtxt(printed.splitlines(), delimiter=","), gpudtw.pairwise(X))
    assert cli("cluster", file, "-k", 2, "--layout", "channels_first", "--centers", centres)[0] == 0
    assert np.load(centres).shape == (2, 2, 9)
    np.save(query := tmp_path / "query.npy", X[0, 2:6].T)
    np.save(file, X[0].T)
    assert cli("search", query, file, "--layout", "channels_first")[1].splitlines()[1].startswith("2,")
    np.savetxt(text := tmp_path / "x.csv", X[:, :, 0], delimiter=",")
    assert cli("pairwise", text, "--layout", "channels_first")[0] == 2
