"""Primitives whose faults a whole call could hide, each held directly to what it promises."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import gpudtw
from gpudtw import _backends
from gpudtw._backends.protocol import Form
from gpudtw._core import gpu_library
from gpudtw._core.arrays import to_host
from gpudtw._inputs.reading import read_collection
from gpudtw._pruning import intervals
from gpudtw.measures.window import Window
from gpudtw.subsequence.scanning import Scanner
from tests.samples import PRECISIONS, stack


def on(device):
    return _backends.CPU if device == "cpu" else _backends.holding(gpu_library.cupy().empty(1, np.float32))


@pytest.fixture
def backend(device):
    return on(device)


def batch_of(series, radius, backend):
    batch = read_collection(series, "X", "time_first").take(slice(None), Window.parse(radius))
    batch.values = backend.receive(batch.values)
    return batch


def assert_bounds(bounds, costs, tightness):
    """A bound of 0 would hold too, so they must also come near."""
    assert (bounds <= costs * (1 + 1e-5)).all(), "a bound is above the cost"
    assert bounds.sum() > tightness * costs.sum()


@pytest.mark.sanitized
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("radius", [1, 2, 6])
def test_bounds_on_stretches_are_below_their_costs(backend, radius, normalize):
    (query,), (recording,), xp = stack(1, 33, 2), stack(1, 160, 2, seed=1), backend.xp
    stretches = np.concatenate([query[None], sliding_window_view(recording, 33, axis=0).swapaxes(1, 2)])
    stretches = gpudtw.znormalize(stretches) if normalize else stretches
    costs = gpudtw.pairwise(stretches[:1], stretches[1:], window=radius, device="cpu")[0] ** 2

    (path,) = Scanner(backend, batch_of([query], radius, backend), 1.0, False, normalize).paths
    planes, bounds = backend.receive(np.ascontiguousarray(recording.T)), xp.zeros(len(costs))
    unit = np.ascontiguousarray(np.broadcast_to([[0.0], [1], [0]], (2, 3, len(costs))))
    moments = backend.moments(planes, 33) if normalize else backend.receive(unit)
    backend.stretch_bounds(planes, moments, *path.passes[0], 1e300, bounds)
    assert_bounds(first := to_host(bounds).copy(), costs, 0.4)
    envelope = backend.sliding_max(xp.stack((planes, -planes), axis=1), radius)
    backend.stretch_bounds(envelope, moments, *path.passes[1], 1e300, bounds)
    assert_bounds(to_host(bounds), costs, 1.005 * first.sum() / costs.sum())


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype", PRECISIONS)
def test_bounds_on_pairs_are_below_their_costs(backend, dtype):
    X, Y = stack(9, 37, 2, dtype), stack(70, 37, 2, dtype, seed=1)
    costs = gpudtw.pairwise(X, Y, window=3, device="cpu") ** 2
    x, y = intervals.facing(backend, batch_of(X, 3, backend), batch_of(Y, 3, backend))
    pairs = backend.receive(np.ascontiguousarray(np.argwhere(costs > -1), np.int32))

    def listed(left, right):
        return to_host(backend.listed_gaps(left, right, pairs)).reshape(costs.shape)

    forward, backward = listed(x.envelope, y.points), listed(x.points, y.envelope)
    overlap = np.minimum(listed(x.envelope, y.core), listed(x.core, y.envelope))
    assert_bounds(to_host(backend.gaps(x.envelope, y.points)), costs, 0.6)
    assert_bounds(forward, costs, 0.6)
    assert_bounds(forward + backward - overlap, costs, 0.7)


@pytest.mark.parametrize("form", Form)
def test_the_last_tile_of_a_huge_matrix(backend, form, monkeypatch, tmp_path):
    """It has over 2 ** 31 entries in either form. On the host, only the pages that are touched take memory."""
    size = 66_000 if form >= Form.CONDENSED else 46_400
    shape = (size * (size - 1) // 2,) if form >= Form.CONDENSED else (size, size)
    if hasattr(backend.xp, "_machine"):
        monkeypatch.setattr(backend.xp._machine, "capacity", 1 << 35)
    if backend.xp is np:
        result = np.asarray(np.memmap(tmp_path / "matrix", np.float32, "w+", shape=shape))
    else:
        result = backend.xp.empty(shape, np.float32)
    block = np.array([[1, 2], [3, 4]], np.float32)
    backend.place(backend.receive(block), np.arange(size - 4, size - 2), np.arange(size - 2, size), result, form, size)
    found = to_host(result[-5:-1]).reshape(2, 2) if form >= Form.CONDENSED else to_host(result[-4:-2, -2:])
    np.testing.assert_array_equal(found, block)
    if form is Form.MIRRORED:
        np.testing.assert_array_equal(to_host(result[-2:, -4:-2]), block.T)
