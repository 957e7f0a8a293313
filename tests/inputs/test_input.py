"""What the functions accept, and what they say when they refuse."""

import numpy as np
import pandas as pd
import pytest

import gpudtw
from tests import reference
from tests.samples import assert_close, stack, walks

NAN, X = np.nan, stack(4, 6)


@pytest.mark.parametrize(
    ("collection", "message"),
    [
        ([[0, 1, 2], [0, NAN, 2]], "X series 1 has NaN at position 1"),
        (np.array([[0, 1, 2], [0, NAN, 2]]), "X series 1 has NaN at position 1"),
        ([[0, 1, 2], [NAN, 2]], "X series 1 has NaN at position 0"),
        ([[0, 1, None, 2]], "X series 0 has NaN at position 2"),
        (np.array([[[0, 1], [2, NAN]]]), "X series 0 has NaN at position 1"),
        (np.array([[0, 1], [2, -np.inf]]), "X series 1 has an infinite value at position 1"),
        (np.array([[0, 1], [NAN, NAN]]), "X series 1 is empty"),
        ([[0, 1], []], "X series 1 is empty"),
        (np.ma.masked_equal([[0, 1], [2, 3]], 3), "X series 1 has a masked value at position 1"),
        ([np.ma.masked_equal([0.0, 1], 0)], "X series 0 has a masked value at position 0"),
        (pd.DataFrame({"a": [1, None], "b": [2, 3]}, dtype="Int64"), "X series 1 has NaN at position 0"),
        ([], "no series"),
        (np.empty((0, 5)), "empty"),
        (np.empty((5, 0)), "empty"),
        ([1, 2, 3], r"pass \[X\]"),
        (np.arange(3), r"pass \[X\]"),
        (np.zeros((2, 2, 2, 2)), r"shape is \(2, 2, 2, 2\)"),
        (None, r"shape is \(\)"),
        ([["1", "2"]], "holds text"),
        (pd.DataFrame({"label": ["1", "2"], "a": [1.0, 2.0]}), "holds text"),
        (np.ones((2, 2), complex), "complex"),
        (np.zeros((2, 2), "M8[s]"), "datetime"),
        ([[[1, 2], [3]]], "regular array"),
        ([np.zeros((4, 1)), np.zeros((4, 2))], r"\(4, 1\).*\(4, 2\)"),
        (np.zeros((3, 1, 50)), "axes may be swapped"),
    ],
)
def test_bad_collections(collection, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.pairwise(collection)


def test_a_bad_value_is_found_in_any_chunk():
    many = np.zeros((3000, 100))
    many[2900, 7] = NAN
    for collection in (many, list(many)):
        with pytest.raises(ValueError, match="Y series 2900 has NaN at position 7"):
            gpudtw.pairwise(X, collection)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.zeros((4, 1)), np.zeros((4, 2)), r"\(4, 1\) and \(4, 2\)"),
        (np.ones(3), np.array([0, NAN, 1]), "y has NaN at position 1"),
        (np.array([np.inf, 1.0]), np.ones(3), "x has an infinite value at position 0"),
        (np.ones(3), np.empty(0), "y is empty"),
        (np.ones((2, 2, 2)), np.ones(3), "x must be one series"),
        (3.0, np.ones(3), "x must be one series"),
        (np.ma.masked_equal([1.0, 2], 2), np.ones(3), "x has a masked value at position 1"),
    ],
)
def test_bad_pairs(x, y, message):
    with pytest.raises(ValueError, match=message):
        gpudtw.distance(x, y)


@pytest.mark.parametrize(
    ("option", "error", "message"),
    [
        ({"window": 1.0}, ValueError, "ambiguous"),
        ({"window": 5.0}, ValueError, "int for a radius"),
        ({"window": -1}, ValueError, "negative"),
        ({"window": NAN}, ValueError, "share"),
        ({"window": True}, TypeError, "window must be"),
        ({"window": "10%"}, TypeError, "window must be"),
        ({"mode": "both"}, ValueError, "mode must be"),
        ({"dtype": "float16"}, ValueError, "float32 or float64"),
        ({"dtype": "nonsense"}, ValueError, "float32 or float64"),
        ({"device": "gpu"}, ValueError, "device must be"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
        ({"n_jobs": 1.5}, ValueError, "n_jobs"),
        ({"progress": "yes"}, TypeError, "progress"),
    ],
)
def test_bad_options(option, error, message):
    for call in (lambda: gpudtw.distance(X[0], X[1], **option), lambda: gpudtw.pairwise(X, **option)):
        with pytest.raises(error, match=message):
            call()


def test_mismatched_calls():
    with pytest.raises(ValueError, match="4 and 3"):
        gpudtw.paired(X, X[:3])
    with pytest.raises(ValueError, match="Y must be None"):
        gpudtw.pairwise(X, X, condensed=True)


def test_bad_out_is_left_untouched():
    frozen = np.ones((4, 4))
    frozen.flags.writeable = False
    for out, message in [
        (np.ones((4, 3)), "shape"),
        (np.ones((4, 4), "f4"), "float32"),
        (frozen, "read-only"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpudtw.pairwise(X, out=out)
        assert (out == 1).all()
    square = stack(4, 4)
    with pytest.raises(ValueError, match="overlaps X"):
        gpudtw.pairwise(square, out=square)
    with pytest.raises(TypeError, match="out must be"):
        gpudtw.pairwise(X, out=[])


def test_a_result_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"32,000,000,000,000 bytes.*out="):
        gpudtw.pairwise(np.zeros((2_000_000, 2)))


def test_pandas_goes_by_position():
    frame = pd.DataFrame(X, index=[3, 1, 0, 2], columns=[5, 4, 3, 2, 1, 0])
    assert_close(gpudtw.pairwise(frame), reference.pairwise(X))
    assert_close(gpudtw.pairwise(frame.astype("Float64")), reference.pairwise(X))
    assert_close(gpudtw.distance(frame.iloc[0], frame.iloc[1]), reference.distance(X[0], X[1]))
    ragged = walks([3, 5, 4])
    assert_close(gpudtw.pairwise(pd.Series(ragged, index=[2, 0, 1])), reference.pairwise(ragged))


def test_cpu_tensors_give_tensors():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(X, dtype=torch.float32)
    for given in (tensor, list(tensor)):
        result = gpudtw.pairwise(given, device=tensor.device, dtype=torch.float32)
        assert result.dtype == torch.float32
        assert_close(result.numpy(), reference.pairwise(X))
    assert gpudtw.paired(tensor.bfloat16(), X).dtype == torch.float64
    assert gpudtw.znormalize(tensor).shape == torch.Size([4, 6])
    out = torch.empty(4, 4)
    assert torch.equal(gpudtw.pairwise(tensor, out=out), result)


def test_a_missing_gpu_is_an_error_with_the_install_line(monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "cupy", None)
    with pytest.raises(RuntimeError, match=r"needs CuPy.*pip install \"\.\[cuda13\]\""):
        gpudtw.distance(X[0], X[1], device="cuda")


@pytest.mark.parametrize(
    "call",
    [
        *(gpudtw.pairwise, gpudtw.soft_pairwise, gpudtw.lower_bound, gpudtw.kneighbors),
        *(gpudtw.znormalize, gpudtw.interpolate_missing, gpudtw.dba, gpudtw.soft_barycenter),
        lambda X: gpudtw.paired(list(X), X.detach()),
        lambda X: gpudtw.soft_dtw(X[0], X[1]),
        lambda X: gpudtw.soft_alignment(X[0], X[1]),
        lambda X: gpudtw.cost_matrix(X[0], X[1]),
        lambda X: gpudtw.envelope(X, window=1),
        lambda X: gpudtw.radius_neighbors(X, radius=1),
        lambda X: gpudtw.search(X[0, :3], X[1]),
        lambda X: gpudtw.synthesize(X, [0, 0, 1, 1]),
        lambda X: gpudtw.KMeans(2).fit(X).transform(X),
    ],
)
def test_a_result_never_drops_a_gradient_silently(call):
    torch = pytest.importorskip("torch")
    tracked = torch.tensor(X, requires_grad=True)
    with pytest.raises(ValueError, match=r"gpudtw\.torch\.soft_dtw.*detach"):
        call(tracked)
    with torch.no_grad():
        assert call(tracked) is not None


def test_paths_and_predictions_need_no_gradient():
    tracked, labels = pytest.importorskip("torch").tensor(X, requires_grad=True), [0, 0, 1, 1]
    assert gpudtw.align(tracked[0], tracked[1]).distance == gpudtw.distance(tracked[0], tracked[1]) > 0
    assert gpudtw.KNeighborsClassifier(normalize=True).fit(tracked, labels).predict(tracked).tolist() == labels


def test_out_may_not_be_a_second_map_of_the_input(tmp_path):
    np.save(tmp_path / "x.npy", stack(4, 4))
    series, out = (np.load(tmp_path / "x.npy", mmap_mode=mode) for mode in ("r", "r+"))
    with pytest.raises(ValueError, match="overlaps X"):
        gpudtw.pairwise(series, out=out)
    np.testing.assert_array_equal(gpudtw.pairwise(series[:2], out=out[2].reshape(2, 2)), gpudtw.pairwise(series[:2]))
