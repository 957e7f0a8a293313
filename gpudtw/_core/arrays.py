"""The caller's arrays, and how to view them without a copy.

Inside the library an array is NumPy's or CuPy's. Tensors and data frames become one of those here.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from gpudtw._core import gpu_library

Array: TypeAlias = Any

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

# Less does not repay pinning. More would stay locked, as CuPy pools pinned memory for good.
PINNED_BYTES = range(1 << 16, 1 << 28)
MOST_STAGED_BYTES = 1 << 24


def is_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_pandas(value: object) -> bool:
    return hasattr(type(value), "iloc") and type(value).__module__.startswith("pandas")


def is_cupy(value: object) -> bool:
    return type(value) is not np.ndarray and hasattr(type(value), "__cuda_array_interface__") and hasattr(value, "get")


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


def to_gpu(array: Array) -> Array:
    """On the current card. CuPy's `asarray` would copy a large array to pinned memory first, and keep that for good."""
    cupy = gpu_library.cupy()
    if is_cupy(array) or array.nbytes <= MOST_STAGED_BYTES:
        return cupy.asarray(array)
    result = cupy.empty(array.shape, dtype := array.dtype.newbyteorder("="))
    result.set(np.ascontiguousarray(array, dtype))  # CUDA has read pageable memory by the time this returns.
    return result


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
    tensors = (item for value in inputs for item in members_of(value) if is_tensor(item))
    if any(tensor.requires_grad for tensor in tensors) and sys.modules["torch"].is_grad_enabled():
        raise ValueError(
            "A tensor requires a gradient, but this call has none to give. For training use gpudtw.torch.soft_dtw "
            "or SoftDTWLoss. Otherwise pass tensor.detach(), or use torch.no_grad()."
        )


def detached(value: Any) -> Any:
    """A tensor, or a list of them, without its gradient. Anything else is returned as it is."""
    if isinstance(value, list | tuple) and any(map(is_tensor, members_of(value))):
        return list(map(detached, value))
    return value.detach() if is_tensor(value) else value


def to_numpy(value: Any) -> np.ndarray:
    """Any of the caller's arrays, on the host."""
    return view(value.detach().cpu()) if is_tensor(value) else np.asarray(to_host(value))


def off_gpu(value: Any) -> Any:
    """Labels or weights on the host. Call it before `ArrayLocation.entered()`, while their stream is current."""
    return value.get() if is_cupy(value) else value


def to_host_briefly(array: Array) -> np.ndarray:
    """A host copy in pinned memory, which is quick to fill but scarce. It is for arrays that are soon dropped."""
    if not is_cupy(array) or array.nbytes not in PINNED_BYTES:
        return to_host(array)
    pinned = gpu_library.cupy().cuda.alloc_pinned_memory(array.nbytes)
    return array.get(out=np.frombuffer(pinned, array.dtype, array.size).reshape(array.shape))


def view_of_plain(tensor: Any) -> Array:
    """`view` of a tensor that has no gradient, no pending negation and a dtype of NumPy's."""
    if not tensor.is_cuda:
        return tensor.cpu().numpy()
    # A capsule skips the protocol's handshake between streams: there is only torch's.
    return gpu_library.cupy().from_dlpack(sys.modules["torch"].to_dlpack(tensor))


def view(value: Any) -> Array:
    """`value` as a NumPy or CuPy array. GPU tensors must be viewed inside `ArrayLocation.entered()`."""
    if type(value) is np.ndarray or is_cupy(value):
        return value
    if is_tensor(value):
        tensor = value.detach().resolve_conj().resolve_neg()
        if tensor.is_floating_point() and tensor.element_size() < 4:
            tensor = tensor.double()  # NumPy has no bfloat16
        return view_of_plain(tensor)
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


def members_of(value: Any) -> Any:
    """The arrays that one argument may hold."""
    if isinstance(value, list | tuple):
        return value if value and not isinstance(value[0], int | float) else ()
    return () if value is None else (value,)
