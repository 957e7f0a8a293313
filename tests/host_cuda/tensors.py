"""A stand-in for the little of a CUDA build of torch that gpudtw/_core/arrays.py uses, on the stand-in cards."""

from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from tests.host_cuda import memory
from tests.host_cuda.streams import Stream


class Place(NamedTuple):
    type: str
    index: int | None = None


class Tensor:
    requires_grad = False

    def __init__(self, torch, array):
        self.torch, self.array, self.shape, self.dtype = torch, array, array.shape, array.dtype
        self.is_cuda = isinstance(array, memory.DeviceArray)
        self.device = Place("cuda", array.device.id) if self.is_cuda else Place("cpu")

    def __getitem__(self, index):
        with self.torch.working_on(self.device.index or 0):
            return Tensor(self.torch, self.array[index])

    def detach(self):
        return self

    resolve_conj = resolve_neg = pin_memory = detach

    def is_floating_point(self):
        return self.dtype.kind == "f"

    def element_size(self):
        return self.dtype.itemsize

    def numpy(self):
        return np.asarray(self.array)

    def cpu(self):
        return self.to(Place("cpu"))

    def to(self, device, non_blocking=False):
        if device == self.device:
            return self
        with self.torch.working_on(self.device.index if self.is_cuda else device.index):
            return Tensor(
                self.torch, self.array.get() if self.is_cuda else memory.upload(self.torch.machine, self.array)
            )


class Torch:
    """Like the real one, it has current streams of its own, and keeps memory from CuPy until `empty_cache`."""

    Tensor, float32, float64, int64 = Tensor, np.float32, np.float64, np.int64

    def __init__(self, machine):
        self.machine, self.cached, self.streams = machine, 0, {}
        for device in (0, 1):
            with machine.switched(device, machine.default_stream):
                self.streams[device] = Stream(machine)
        self.cuda = SimpleNamespace(
            current_stream=lambda device: SimpleNamespace(cuda_stream=self.streams[device].ptr),
            empty_cache=lambda: self.cache(-self.cached),
        )

    def cache(self, size):
        self.machine.reserve(size)
        self.cached += size

    @contextmanager
    def working_on(self, device):
        with self.machine.switched(device, self.streams[device]):
            try:
                yield
            except MemoryError as error:
                raise RuntimeError("CUDA out of memory.") from error

    def empty(self, size, *, dtype, device):
        with self.working_on(device.index):
            return Tensor(self, memory.allocate(self.machine, size, dtype))

    def from_numpy(self, array):
        return Tensor(self, array)

    def to_dlpack(self, tensor):
        return SimpleNamespace(array=tensor.array)

    def from_dlpack(self, array):
        self.streams[array.device.id].wait_event(self.machine.stream().record())
        return Tensor(self, array)
