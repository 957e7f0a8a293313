"""The caller's arrays: which library and device they belong to, and how to view them without a copy.

Inside the library an array is NumPy's or CuPy's. Tensors and data frames become one of those here.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from gpudtw import gpu_library

Array: TypeAlias = Any

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# Less does not repay pinning. More would stay locked, as CuPy pools pinned memory for good.
PINNED_BYTES = range(1 << 16, 1 << 28)


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_pandas(value: object) -> bool:
    return hasattr(type(value), "iloc") and type(value).__module__.startswith("pandas")


def is_cupy(value: object) -> bool:
    return hasattr(type(value), "__cuda_array_interface__") and hasattr(value, "get")


class ResultTooLargeError(MemoryError):
    """Doing the work in smaller parts would not help."""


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


def cast(array: Array, dtype: np.dtype) -> Array:
    """`astype` without a needless copy. CuPy's own takes float32 below 1.2e-38 for 0, so those go by their bits."""
    if array.dtype == dtype:
        return array
    with np.errstate(over="ignore"):
        result = array.astype(dtype)
    if not is_cupy(array) or {array.dtype, dtype} != {FLOAT32, FLOAT64}:
        return result
    xp, unit = namespace(array), 2.0**-149  # Such a number is its low bits times this unit.
    if dtype == FLOAT64:
        bits = array.view(np.int32)
        return xp.where(result == 0, (bits & 0x7FFFFF) * xp.where(bits < 0, -unit, unit), result)
    low_bits = xp.rint(xp.minimum(abs(array), 2.0**-126) / unit).astype(np.int32)
    return (result.view(np.int32) | xp.where(result == 0, low_bits, np.int32(0))).view(FLOAT32)


def refuse_gradients(*inputs: Any) -> None:
    """A result without a gradient would sit in a loss and silently train nothing."""
    tensors = (item for value in inputs for item in _members(value) if is_tensor(item))
    if any(tensor.requires_grad for tensor in tensors) and sys.modules["torch"].is_grad_enabled():
        raise ValueError(
            "A tensor requires a gradient, but this call has none to give. For training use gpudtw.torch.soft_dtw "
            "or SoftDTWLoss. Otherwise pass tensor.detach(), or use torch.no_grad()."
        )


def detached(value: Any) -> Any:
    """A tensor, or a list of them, without its gradient. Anything else is returned as it is."""
    if isinstance(value, list | tuple) and any(map(is_tensor, _members(value))):
        return list(map(detached, value))
    return value.detach() if is_tensor(value) else value


def to_numpy(value: Any) -> np.ndarray:
    """Any of the caller's arrays, on the host."""
    return view(value.detach().cpu()) if is_tensor(value) else np.asarray(to_host(value))


def off_gpu(value: Any) -> Any:
    """For labels and weights. Call it before `Home.entered()`, while the stream that made them is still current."""
    return value.get() if is_cupy(value) else value


def to_host_briefly(array: Array) -> np.ndarray:
    """In pinned memory, which is quick to copy into but scarce: for arrays that are soon dropped."""
    if not is_cupy(array) or array.nbytes not in PINNED_BYTES:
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
    array = value.to_numpy() if is_pandas(value) else np.asarray(value)  # which is slow on a DataFrame
    if array.dtype == object and hasattr(value, "isna"):
        return value.to_numpy(dtype=object, na_value=np.nan)
    return array


@contextmanager
def on_stream(cupy: Any, stream: Any) -> Iterator[None]:
    """On leaving a `with`, CuPy forgets a stream that the caller had set by `use`."""
    before = cupy.cuda.get_current_stream()
    try:
        with stream:
            yield
    finally:
        before.use()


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
    cupy_stream: Any = None  # CuPy's current one, if some arrays are CuPy's and `stream` is another of torch's

    @staticmethod
    def of(*inputs: Any) -> "Home":
        arrays = [item for value in inputs for item in _members(value) if type(item) is not np.ndarray]
        if not arrays:
            return HOST
        tensors = [array for array in arrays if is_tensor(array)]
        gpu_tensors = [tensor for tensor in tensors if tensor.is_cuda]
        cupy_gpus = {array.device.id for array in arrays if is_cupy(array)}
        gpus = cupy_gpus | {tensor.device.index for tensor in gpu_tensors}
        if not gpus:
            return Home(tensors[0].device if tensors else None)
        if len(gpus) > 1:
            raise ValueError(f"The arrays are on different GPUs, {sorted(gpus)}. Move them to one.")
        return Home(gpu_tensors[0].device if gpu_tensors else None, gpus.pop()).now(mixed=bool(cupy_gpus))

    @staticmethod
    def of_untracked(*inputs: Any) -> "Home":
        """For calls whose result could end up in a loss."""
        if (home := Home.of(*inputs)) is not HOST:
            refuse_gradients(*inputs)
        return home

    def now(self, mixed: bool = False) -> "Home":
        """With the streams that are current at this moment. If `mixed`, tensors come with CuPy arrays."""
        if self.gpu is None:
            return self
        cupy = gpu_library.cupy()
        with cupy.cuda.Device(self.gpu):
            own = cupy.cuda.get_current_stream()
            if self.torch_device is None:
                return Home(None, self.gpu, own)
            handle = _StreamHandle(sys.modules["torch"].cuda.current_stream(self.gpu).cuda_stream)
            other = own if mixed and own.ptr != handle.address else None
            return Home(self.torch_device, self.gpu, cupy.cuda.Stream.from_external(handle), other)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Make the caller's device and stream current in this thread."""
        if self.gpu is None:
            yield
            return
        cupy = gpu_library.cupy()
        with cupy.cuda.Device(self.gpu), on_stream(cupy, self.stream):
            if self.cupy_stream is not None:
                self.stream.wait_event(self.cupy_stream.record())
            try:
                yield
            finally:
                if self.cupy_stream is not None:
                    self.cupy_stream.wait_event(self.stream.record())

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
        allocate = partial(torch.empty, shape, dtype=getattr(torch, dtype.name), device=self.torch_device)
        try:
            return view(allocate())
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        gpu_library.cupy().get_default_memory_pool().free_all_blocks()  # or CuPy's may
        return view(allocate())

    def upload(self, array: np.ndarray) -> Array:
        """A CuPy copy in memory from the caller's allocator, without waiting for the GPU."""
        if self.torch_device is None:
            return gpu_library.cupy().asarray(array)
        return view(sys.modules["torch"].from_numpy(array).pin_memory().to(self.torch_device, non_blocking=True))

    def deliver(self, array: Array) -> Any:
        """`array` in the caller's library, on the caller's device."""
        array = to_host(array) if self.gpu is None else gpu_library.cupy().asarray(array)
        if self.torch_device is None:
            return array
        torch = sys.modules["torch"]
        return (torch.from_dlpack(array) if is_cupy(array) else torch.from_numpy(array)).to(self.torch_device)


HOST = Home()


def _members(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value if value and not isinstance(value[0], int | float) else ()
    return () if value is None else (value,)
