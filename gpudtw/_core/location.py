"""Which library and device a call's arrays belong to, and so where its results go."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gpudtw._core import gpu_library
from gpudtw._core.arrays import (
    Array,
    is_cupy,
    is_out_of_memory,
    is_tensor,
    members_of,
    on_stream,
    refuse_gradients,
    to_gpu,
    to_host,
    view,
    view_of_plain,
)


@dataclass(frozen=True)
class _StreamHandle:
    """CUDA's stream protocol, which older versions of torch do not speak."""

    address: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.address


@dataclass(frozen=True)
class ArrayLocation:
    """Where a call's arrays live, and so where its results go."""

    torch_device: Any = None
    gpu: int | None = None
    stream: Any = None  # the caller's current one
    cupy_stream: Any = None  # CuPy's current one, if some arrays are CuPy's and `stream` is another of torch's

    @staticmethod
    def of(*inputs: Any) -> "ArrayLocation":
        others = [value for value in inputs if value is not None and type(value) is not np.ndarray]
        arrays = [item for value in others for item in members_of(value) if type(item) is not np.ndarray]
        if not arrays:
            return HOST
        tensors = [array for array in arrays if is_tensor(array)]
        gpu_tensors = [tensor for tensor in tensors if tensor.is_cuda]
        cupy_gpus = {array.device.id for array in arrays if is_cupy(array)}
        gpus = cupy_gpus | {tensor.device.index for tensor in gpu_tensors}
        if not gpus:
            return ArrayLocation(tensors[0].device if tensors else None)
        if len(gpus) > 1:
            raise ValueError(f"The arrays are on different GPUs, {sorted(gpus)}. Move them to one.")
        return ArrayLocation(gpu_tensors[0].device if gpu_tensors else None, gpus.pop()).now(mixed=bool(cupy_gpus))

    @staticmethod
    def of_tensor(tensor: Any) -> "ArrayLocation":
        """As `of`, in a fraction of the time."""
        if not tensor.is_cuda:
            return ArrayLocation(tensor.device)
        stream = sys.modules["torch"].cuda.current_stream(tensor.device.index)
        return _on_torch_stream(gpu_library.cupy(), tensor.device, stream.cuda_stream)

    @staticmethod
    def of_untracked(*inputs: Any) -> "ArrayLocation":
        """As `of`, but it refuses tensors that require a gradient. It is for calls whose result could enter a loss."""
        if (location := ArrayLocation.of(*inputs)) is not HOST:
            refuse_gradients(*inputs)
        return location

    def now(self, mixed: bool = False) -> "ArrayLocation":
        """This location with the streams that are current now. If `mixed`, tensors come with CuPy arrays."""
        if self.gpu is None:
            return self
        cupy = gpu_library.cupy()
        with cupy.cuda.Device(self.gpu):
            own = cupy.cuda.get_current_stream()
            if self.torch_device is None:
                return ArrayLocation(None, self.gpu, own)
            handle = _StreamHandle(sys.modules["torch"].cuda.current_stream(self.gpu).cuda_stream)
            other = own if mixed and own.ptr != handle.address else None
            return ArrayLocation(self.torch_device, self.gpu, cupy.cuda.Stream.from_external(handle), other)

    def entered(self) -> AbstractContextManager[None]:
        """Make the caller's device and stream current in this thread."""
        return nullcontext() if self.gpu is None else self._entered_on_gpu()

    @contextmanager
    def _entered_on_gpu(self) -> Iterator[None]:
        cupy = gpu_library.cupy()
        with cupy.cuda.Device(self.gpu), on_stream(cupy, self.stream):
            if self.cupy_stream is not None:
                self.stream.wait_event(self.cupy_stream.record())
            try:
                yield
            finally:
                if self.cupy_stream is not None:
                    self.cupy_stream.wait_event(self.stream.record())

    def on(self, gpu: int | None) -> "ArrayLocation":
        """Where to allocate on a device that may not be the caller's."""
        return self if gpu == self.gpu else ArrayLocation(gpu=gpu)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        """A NumPy or CuPy array to fill and then `deliver`."""
        if self.gpu is None:
            return np.empty(shape, dtype)
        if self.torch_device is None:
            return gpu_library.cupy().empty(shape, dtype)
        torch = sys.modules["torch"]  # its allocator may be holding all the card's free memory
        allocate = partial(torch.empty, shape, dtype=getattr(torch, dtype.type.__name__), device=self.torch_device)
        try:
            return view_of_plain(allocate())
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        gpu_library.cupy().get_default_memory_pool().free_all_blocks()  # CuPy's pool may be holding it instead.
        return view_of_plain(allocate())

    def upload(self, array: np.ndarray) -> Array:
        """A CuPy copy in memory from the caller's allocator, without waiting for the GPU."""
        if self.torch_device is None:
            return to_gpu(array)
        return view(sys.modules["torch"].from_numpy(array).pin_memory().to(self.torch_device, non_blocking=True))

    def deliver(self, array: Array) -> Any:
        """`array` in the caller's library, on the caller's device."""
        array = to_host(array) if self.gpu is None else to_gpu(array)
        if self.torch_device is None:
            return array
        torch = sys.modules["torch"]
        return (torch.from_dlpack(array) if is_cupy(array) else torch.from_numpy(array)).to(self.torch_device)


@lru_cache(maxsize=64)
def _on_torch_stream(cupy: Any, device: Any, address: int) -> ArrayLocation:
    with cupy.cuda.Device(device.index):
        return ArrayLocation(device, device.index, cupy.cuda.Stream.from_external(_StreamHandle(address)))


HOST = ArrayLocation()
