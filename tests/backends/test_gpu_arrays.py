"""Arrays that live on a GPU, and host arrays that visit one."""

import numpy as np
import pytest
from scipy.spatial.distance import squareform

import gpudtw
from gpudtw import _backends
from gpudtw._backends.cuda import CudaBackend, probe
from gpudtw._backends.protocol import TileLimits
from gpudtw._core import gpu_library
from tests import reference
from tests.samples import PRECISIONS, assert_close, stack, walks


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(CudaBackend, "tile_limits", lambda *_: TileLimits(0, 1e9, 30, 1000, 1))


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("mode", ["dependent", "independent"])
def test_cupy_in_cupy_out(cupy, small_tiles, dtype, mode):
    X = stack(19, 20, 2, dtype)
    there, expected = cupy.asarray(X), reference.pairwise(X, window=3, mode=mode)
    options = {"window": 3, "mode": mode}
    assert_close(gpudtw.pairwise(there, **options).get(), expected)
    assert_close(gpudtw.pairwise(there, condensed=True, **options).get(), squareform(expected))
    assert_close(gpudtw.pairwise(there[::-2], X, **options).get(), expected[::-2])
    assert_close(gpudtw.pairwise(there, device="cpu", **options).get(), expected)
    assert_close(gpudtw.paired(there, there[::-1], **options).get(), expected[:, ::-1].diagonal())
    assert_close(gpudtw.distance(there[0], there[1], **options), expected[0, 1], dtype)


@pytest.mark.sanitized
def test_ragged_and_padded_on_the_device(cupy, small_tiles):
    X = walks([9, 30, 4, 17, 4, 22, 8, 11])
    padded = cupy.asarray(np.array([np.pad(x, (0, 30 - len(x)), constant_values=np.nan) for x in X]))
    for there in (padded, [cupy.asarray(x) for x in X], [X[0], *map(cupy.asarray, X[1:])]):
        assert_close(gpudtw.pairwise(there, window=0.2).get(), reference.pairwise(X, window=0.2))
        assert_close(gpudtw.paired(there, X[::-1]).get(), reference.paired(X, X[::-1]))


def test_conversions_on_the_device(cupy):
    X = stack(4, 20)
    assert_close(gpudtw.pairwise(cupy.asarray(X + 1e8), dtype="float32").get(), reference.pairwise(X + 1e8))
    assert_close(gpudtw.pairwise(cupy.asarray((X * 1e-25).astype("f4"))).get(), reference.pairwise(X) * 1e-25)
    assert_close(gpudtw.pairwise(cupy.asarray(X.astype("i2"))).get(), reference.pairwise(X.astype("i2")))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_bad_values_on_the_device_are_named(cupy, bad):
    X = stack(300, 50)
    X[217, 31] = bad
    for there in (cupy.asarray(X), cupy.asarray(np.repeat(X, 2, axis=1))[:, ::2]):
        with pytest.raises(ValueError, match=r"series 217 .* position 31"):
            gpudtw.pairwise(there)


def test_out_on_either_side(cupy):
    X = stack(6, 10)
    on_gpu, on_host = cupy.empty((6, 6), np.float64), np.empty((6, 6))
    assert gpudtw.pairwise(X, out=on_gpu) is on_gpu
    assert gpudtw.pairwise(cupy.asarray(X), out=on_host) is on_host
    assert_close(on_gpu.get(), reference.pairwise(X))
    assert_close(on_host, reference.pairwise(X))
    with pytest.raises(ValueError, match="contiguous"):
        gpudtw.pairwise(X, out=on_gpu.T)


def test_a_result_larger_than_the_card_is_refused(cupy):
    with pytest.raises(MemoryError, match=r"8,000,000,000,000 bytes.*out="):
        gpudtw.pairwise(cupy.zeros((10**6, 2)))


@pytest.mark.parametrize("channels", [None, 3])
def test_tiling_and_threads_change_no_bit(cupy, monkeypatch, channels):
    X = walks(range(10, 50, 2), channels, np.float32)
    whole = gpudtw.pairwise(X, window=0.1, device="cuda", n_jobs=1)
    monkeypatch.setattr(CudaBackend, "tile_limits", lambda *_: TileLimits(0, 1e4, 30, 1000, 1))
    np.testing.assert_array_equal(gpudtw.pairwise(X, window=0.1, device="cuda", n_jobs=4), whole)


def test_resident_input_stays_on_its_device_and_stream(machine):
    cupy = gpu_library.cupy()
    probe.usable(1)
    with cupy.cuda.Device(1), cupy.cuda.Stream() as stream:
        X = cupy.asarray(stack(8, 10))
        machine.launches.clear()
        machine.downloads.clear()
        with cupy.cuda.Device(0):
            result = gpudtw.pairwise(X)
    assert result.device.id == 1
    assert {launch[1:] for launch in machine.launches} == {(1, stream)}
    assert machine.downloads == []


def test_devices_must_agree(machine):
    cupy = gpu_library.cupy()
    X = cupy.asarray(stack(2, 5))
    with cupy.cuda.Device(1):
        Y = cupy.asarray(stack(2, 5))
    with pytest.raises(ValueError, match="different GPUs"):
        gpudtw.pairwise(X, Y)
    with pytest.raises(ValueError, match="on cuda:0, but device is 'cuda:1'"):
        gpudtw.pairwise(X, device="cuda:1")
    with pytest.raises(RuntimeError, match="no GPU of that number"):
        gpudtw.pairwise(stack(2, 5), device="cuda:7")


def test_input_larger_than_the_card_is_tiled_over_streams(machine):
    machine.capacity = 1 << 18
    X, Y = stack(3000, 16), stack(2, 16, seed=1)
    assert X.nbytes > machine.capacity
    assert_close(gpudtw.pairwise(X, Y, device="cuda:1", n_jobs=3), gpudtw.pairwise(X, Y, device="cpu"))
    assert {device for _, device, _ in machine.launches} == {1}
    assert len({stream for _, _, stream in machine.launches}) > 1


def test_auto_uses_the_gpu_only_when_it_pays(machine, monkeypatch):
    X = stack(4, 10)
    gpudtw.pairwise(X)
    assert machine.launches == []
    monkeypatch.setattr(_backends.CpuBackend, "cell_rate", lambda *_: 1.0)
    assert_close(gpudtw.pairwise(X), reference.pairwise(X))
    assert any("double" in name for name, _, _ in machine.launches)


def test_a_card_that_answers_wrongly_is_never_used(machine, monkeypatch):
    monkeypatch.setattr(_backends.CpuBackend, "cell_rate", lambda *_: 1.0)
    monkeypatch.setattr("gpudtw._backends.cuda.cards.Card.launch", lambda *_, **__: None)
    X = stack(4, 10)
    assert_close(gpudtw.pairwise(X), reference.pairwise(X))
    with pytest.raises(RuntimeError, match=r"test launch gave .* pip install"):
        gpudtw.pairwise(X, device="cuda")


@pytest.mark.cuda
def test_condensed_offsets_past_32_bits(real_cupy):
    if real_cupy.cuda.runtime.memGetInfo()[0] < 12e9:
        pytest.skip("needs 12 GB on the card")
    X = real_cupy.arange(65_537, dtype=np.float32)[:, None] ** 2
    result = gpudtw.pairwise(X, condensed=True)
    tail = X[-3:, 0].get()
    assert_close(result[-3:].get(), [tail[1] - tail[0], tail[2] - tail[0], tail[2] - tail[1]])


@pytest.mark.cuda
@pytest.mark.parametrize("side_stream", [False, True])
def test_tensors_stay_on_their_stream(real_cupy, side_stream):
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this torch has no CUDA")
    X = stack(12, 30, 2, np.float32)
    source = torch.from_numpy(X).cuda()
    gpudtw.pairwise(source)  # compiles, which would hide a race by its delay
    tensor = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if side_stream else torch.cuda.current_stream()):
        torch.cuda._sleep(200_000_000)  # work on any other stream would see only zeros
        tensor.copy_(source).requires_grad_()
        result = gpudtw.pairwise(tensor)
        assert result.device == tensor.device
        assert_close(result.cpu().numpy(), reference.pairwise(X))
        assert gpudtw.znormalize(tensor).device == tensor.device
        assert gpudtw.pairwise(tensor.bfloat16(), device="cpu").device == tensor.device
        out = torch.empty(12, 12, device="cuda")
        assert gpudtw.pairwise(tensor, out=out) is out
        assert torch.equal(out, result)
