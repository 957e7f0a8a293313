"""Whose stream, device and memory a call uses, when CuPy and torch share a card."""

import sys

import numpy as np
import pytest

import gpudtw
from gpudtw._core import arrays, gpu_library
from tests.host_cuda.tensors import Place, Torch
from tests.samples import assert_close, stack

X = stack(6, 20, dtype=np.float32)
LABELS = np.arange(6) % 2


@pytest.fixture
def torch(machine, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", stand_in := Torch(machine))
    return stand_in


def tensor(torch, array, gpu=0):
    return torch.from_numpy(array).to(Place("cuda", gpu))


@pytest.mark.parametrize("resident", [False, True])
def test_a_stream_that_was_set_by_use_stays_current(cupy, resident):
    before, stream = cupy.cuda.get_current_stream(), cupy.cuda.Stream(non_blocking=True)
    stream.use()
    try:
        gpudtw.pairwise(cupy.asarray(X) if resident else X, device="cuda", n_jobs=1)
        assert cupy.cuda.get_current_stream().ptr == stream.ptr
    finally:
        before.use()


@pytest.mark.parametrize(
    "call",
    [
        gpudtw.pairwise,
        gpudtw.soft_pairwise,
        gpudtw.znormalize,
        lambda X: gpudtw.kneighbors(X, k=2, window=2).distances,
        lambda X: gpudtw.align(X[0], X[1]).path,
        lambda X: gpudtw.dba(X, max_iter=2).series,
        lambda X: gpudtw.search(X[0][:8], X[1], k=2).distances,
    ],
)
def test_tensors_are_worked_on_in_their_device_and_stream(torch, machine, call):
    gpudtw.distance(X[0], X[1], device="cuda:1")  # the first call tests the card, in a stream of its own
    machine.launches.clear()
    found = call(tensor(torch, X, gpu=1))
    assert {launch[1:] for launch in machine.launches} == {(1, torch.streams[1])}
    assert found.device == Place("cuda", 1)
    np.testing.assert_allclose(found.cpu().numpy(), call(X), rtol=1e-4, atol=1e-4)


def test_cupy_arrays_among_tensors_are_ordered_with_their_own_stream(torch):
    cupy = gpu_library.cupy()
    gpudtw.distance(X[0], X[1], device="cuda")
    out = cupy.zeros((6, 6), np.float32)
    gpudtw.pairwise(tensor(torch, X), cupy.asarray(X[::-1]), out=out)
    assert_close(out.get(), gpudtw.pairwise(X, X[::-1]))


def test_tensors_on_the_host_need_no_cuda_in_torch(torch):
    torch.from_dlpack = None
    x, y = torch.from_numpy(X[0]), torch.from_numpy(X[1])
    found = gpudtw.soft_alignment(x, y, device="cuda").numpy()
    np.testing.assert_allclose(found, gpudtw.soft_alignment(X[0], X[1]), atol=1e-4)


def test_labels_may_be_on_another_gpu(torch):
    there = gpu_library.cupy().asarray(X)
    new, labels = gpudtw.synthesize(there, tensor(torch, LABELS, gpu=1), max_iter=1, random_state=0)
    assert (new.device.id, labels.device.index) == (0, 1)
    np.testing.assert_allclose(new.get(), gpudtw.synthesize(X, LABELS, max_iter=1, random_state=0)[0], atol=1e-5)


def test_matches_arrive_in_the_stream_that_asks_for_them(machine):
    cupy = gpu_library.cupy()
    with cupy.cuda.Stream():
        stream_search = gpudtw.StreamSearch(X[0, 5:13]).update(cupy.asarray(X[0]))
    assert stream_search.matches.starts.get().tolist() == [5]


@pytest.mark.parametrize("call", [gpudtw.paired, lambda X, Y, **options: gpudtw.align(X[0], Y[0], **options).path])
def test_memory_that_torch_has_cached_is_taken_back(torch, machine, call):
    expected = call(X, X[::-1], device="cuda")
    torch.cache(machine.capacity - machine.used - 640)
    np.testing.assert_array_equal(call(X, X[::-1], device="cuda"), expected)


def test_memory_that_cupy_has_pooled_is_given_to_torch(torch, machine):
    many = tensor(torch, stack(40, 5))
    expected = gpudtw.pairwise(many).cpu().numpy()
    machine.pool(machine.capacity - machine.used - expected.nbytes // 2)
    np.testing.assert_array_equal(gpudtw.pairwise(many).cpu().numpy(), expected)


def test_only_small_downloads_are_pinned(machine, monkeypatch):
    monkeypatch.setattr(arrays, "PINNED_BYTES", range(100, 1000))
    for size in (10, 100, 1000):
        np.testing.assert_array_equal(arrays.to_host_briefly(gpu_library.cupy().arange(size)), np.arange(size))
    assert machine.pinned == [800]


def test_out_may_not_overlap_another_import_of_the_same_tensor(torch):
    buffer = tensor(torch, stack(9, 4))
    with pytest.raises(ValueError, match="overlaps X"):
        gpudtw.pairwise(buffer[:4], out=buffer[1:5])
    assert_close(gpudtw.pairwise(buffer[:4], out=buffer[4:8]).cpu().numpy(), gpudtw.pairwise(stack(4, 4)))


def test_labels_and_weights_are_read_on_the_stream_that_made_them(torch):
    cupy, series = gpu_library.cupy(), tensor(torch, X)
    assert gpudtw.leave_one_out(series, cupy.asarray(LABELS)).error == gpudtw.leave_one_out(X, LABELS).error
    assert gpudtw.medoid(series, weights=cupy.asarray(LABELS)) == gpudtw.medoid(X, weights=LABELS)
    assert gpudtw.KMeans(2).fit(series, sample_weight=cupy.asarray(LABELS)).inertia_ > 0
