"""The caller's arrays: which library and device they belong to, and how to view them without a copy.

Inside the library an array is NumPy's or CuPy's. Tensors and data frames become one of those here.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from gpudtw import gpu_library

Array: TypeAlias = Any


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_cupy(value: object) -> bool:
    return hasattr(type(value), "__cuda_array_interface__") and hasattr(value, "get")


def is_out_of_memory(error: Exception) -> bool:
    """Only CuPy's pool raises MemoryError. torch, and CUDA when it loads a kernel or starts, raise RuntimeError."""
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and "out of memory" in str(error))


def release_torch_cache() -> None:
    """torch keeps the GPU memory that it has freed, where CuPy cannot have it."""
    if (torch := sys.modules.get("torch")) is not None:
        torch.cuda.empty_cache()


def namespace(array: Array) -> Any:
    return gpu_library.cupy() if is_cupy(array) else np


def to_host(array: Array) -> np.ndarray:
    return array.get() if is_cupy(array) else array


def to_numpy(value: Any) -> np.ndarray:
    """Any of the caller's arrays, on the host."""
    return value.detach().cpu().numpy() if is_tensor(value) else np.asarray(to_host(value))


def to_host_briefly(array: Array) -> np.ndarray:
    """In pinned memory, which is quick to copy into but scarce: for arrays that are soon dropped."""
    if not is_cupy(array) or array.nbytes < 1 << 16:
        return to_host(array)
    pinned = gpu_library.cupy().cuda.alloc_pinned_memory(array.nbytes)
    return array.get(out=np.frombuffer(pinned, array.dtype, array.size).reshape(array.shape))


def view(value: Any) -> Array:
    """`value` as a NumPy or CuPy array. GPU tensors must be viewed inside `Home.entered()`."""
    if type(value) is np.ndarray or is_cupy(value):
        return value
    if is_tensor(value):
        tensor = value.detach().resolve_conj().resolve_neg()
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.double()  # NumPy has no bfloat16
        if not tensor.is_cuda:
            return tensor.cpu().numpy()
        # A capsule skips the protocol's handshake between streams: there is only torch's.
        return gpu_library.cupy().from_dlpack(sys.modules["torch"].to_dlpack(tensor))
    array = np.asarray(value)
    if array.dtype == object and hasattr(value, "isna"):
        return value.to_numpy(dtype=object, na_value=np.nan)
    return array


@dataclass(frozen=True)
class _StreamHandle:
    """CUDA's stream protocol, which older versions of torch do not speak."""

    address: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.address


@dataclass(frozen=True)
class Home:
    """Where a call's arrays live, and so where its results go."""

    torch_device: Any = None
    gpu: int | None = None
    stream: Any = None  # the caller's current one

    @staticmethod
    def of(*inputs: Any) -> "Home":
        arrays = [item for value in inputs for item in _members(value) if type(item) is not np.ndarray]
        tensors = [array for array in arrays if is_tensor(array)]
        gpu_tensors = [tensor for tensor in tensors if tensor.is_cuda]
        gpus = {tensor.device.index for tensor in gpu_tensors}
        gpus |= {array.device.id for array in arrays if is_cupy(array)}
        if not gpus:
            return Home(tensors[0].device if tensors else None)
        if len(gpus) > 1:
            raise ValueError(f"The arrays are on different GPUs, {sorted(gpus)}. Move them to one.")
        cupy, gpu = gpu_library.cupy(), gpus.pop()
        with cupy.cuda.Device(gpu):
            if not gpu_tensors:
                return Home(None, gpu, cupy.cuda.get_current_stream())
            handle = _StreamHandle(sys.modules["torch"].cuda.current_stream(gpu).cuda_stream)
            return Home(gpu_tensors[0].device, gpu, cupy.cuda.Stream.from_external(handle))

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Make the caller's device and stream current in this thread."""
        if self.gpu is None:
            yield
        else:
            with gpu_library.cupy().cuda.Device(self.gpu), self.stream:
                yield

    def on(self, gpu: int | None) -> "Home":
        """Where to allocate on a device that may not be the caller's."""
        return self if gpu == self.gpu else Home(gpu=gpu)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        """A NumPy or CuPy array to fill and then `deliver`."""
        if self.gpu is None:
            return np.empty(shape, dtype)
        if self.torch_device is None:
            return gpu_library.cupy().empty(shape, dtype)
        torch = sys.modules["torch"]  # its allocator may be holding all the card's free memory
        return view(torch.empty(shape, dtype=getattr(torch, dtype.name), device=self.torch_device))

    def upload(self, array: np.ndarray) -> Array:
        """A CuPy copy in memory from the caller's allocator, without waiting for the GPU."""
        if self.torch_device is None:
            return gpu_library.cupy().asarray(array)
        return view(sys.modules["torch"].from_numpy(array).pin_memory().to(self.torch_device, non_blocking=True))

    def deliver(self, array: Array) -> Any:
        """`array` in the caller's library, on the caller's device."""
        if self.gpu is not None:
            array = gpu_library.cupy().asarray(array)
        if self.torch_device is None:
            return to_host(array) if self.gpu is None else array
        torch = sys.modules["torch"]
        return (torch.from_dlpack(array) if is_cupy(array) else torch.from_numpy(array)).to(self.torch_device)


def _members(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value if value and not isinstance(value[0], int | float) else ()
    return () if value is None else (value,)
