"""A strict stand-in for CuPy: small cards whose kernels run on the host."""

import inspect
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import cache, partial
from types import SimpleNamespace

import numpy as np

from tests.host_cuda import memory
from tests.host_cuda.compiler import Kernel
from tests.host_cuda.streams import Stream

ARRAY_FUNCTIONS = [
    *("arange", "ascontiguousarray", "concatenate", "full", "isfinite", "isnan"),
    *("ceil", "exp", "nanmax", "nanmin", "rint", "sqrt", "zeros"),
    *("argpartition", "argsort", "broadcast_to", "count_nonzero", "flatnonzero", "isinf", "lexsort", "maximum"),
    *("minimum", "negative", "repeat", "searchsorted", "sort", "stack", "where"),
]


class Current(threading.local):
    device = 0

    def __init__(self):
        self.streams, self.entered = {}, defaultdict(list)


class Machine:
    """The state behind the stand-in, which tests set and inspect."""

    def __init__(self, backwards):
        self.backwards, self.current, self.lock = backwards, Current(), threading.RLock()
        self.capacity, self.used, self.peak = 1 << 32, 0, 0
        self.launches, self.downloads, self.pinned = [], [], []
        self.staged = 0  # the most bytes that an upload has left in pinned memory
        self.cards, self.before_launch = 2, lambda name, device: None
        self.attributes = {
            "MultiProcessorCount": 2,
            "ClockRate": 1_000_000,
            "SingleToDoublePrecisionPerfRatio": 2,
            "KernelExecTimeout": 0,
        }
        self.pooled = 0  # bytes that tests say the pool keeps from other libraries
        self.streams, self.finished, self.freed_early = {}, {}, []
        self.default_stream = Stream(self)
        self.default_stream.device_id = -1

    def stream(self):
        return self.current.streams.get(self.current.device, self.default_stream)

    @contextmanager
    def switched(self, device, stream):
        """Work as another library would, which leaves CuPy's current stream alone."""
        before = self.current.device, self.current.streams
        self.current.device, self.current.streams = device, {device: stream}
        try:
            yield
        finally:
            self.current.device, self.current.streams = before

    def pool(self, size):
        self.reserve(size)
        self.pooled += size

    def pin(self, size):
        self.pinned.append(size)
        return bytearray(size)

    def reserve(self, size):
        with self.lock:
            if size > 0 and self.used + size > self.capacity:
                raise memory.OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
            self.used += size
            self.peak = max(self.peak, self.used)


class Device:
    def __init__(self, machine, device=None):
        self.machine, self.id = machine, machine.current.device if device is None else device
        if self.id not in range(machine.cards):
            raise RuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        self.compute_capability = "90"
        self.attributes = machine.attributes

    def synchronize(self):
        for stream in list(self.machine.streams.values()):
            if stream.device_id in (-1, self.id):
                stream.synchronize()

    def use(self):
        self.machine.current.device = self.id

    def __enter__(self):
        self.previous, self.machine.current.device = self.machine.current.device, self.id
        return self

    def __exit__(self, *_):
        self.machine.current.device = self.previous


class RawModule:
    def __init__(self, machine, *, code, options, name_expressions):
        self.machine, self.code, self.names = machine, code, name_expressions

    def get_function(self, name):
        if name not in self.names:
            raise KeyError(f"{name} was not among the name expressions")
        return Kernel(self.code, name, self.machine)


class StandIn:
    __version__ = "14.2.0"
    ndarray = memory.DeviceArray

    def __init__(self, backwards=False):
        machine = Machine(backwards)
        self._machine = machine
        for name in ARRAY_FUNCTIONS:
            setattr(self, name, _as_cupy_takes(name, partial(memory.on_device, machine, _as_cupy_computes(name))))
        self.minimum.at = partial(memory.on_device, machine, _minimum_at)
        self.empty = partial(memory.allocate, machine)
        self.RawModule = partial(RawModule, machine)
        self.cuda = SimpleNamespace(
            Device=partial(Device, machine),
            Stream=partial(Stream, machine),
            get_current_stream=machine.stream,
            alloc_pinned_memory=machine.pin,
            runtime=SimpleNamespace(
                getDevice=lambda: machine.current.device,
                getDeviceCount=lambda: machine.cards,
                getDeviceProperties=lambda _: {"name": b"Host-run card", "totalGlobalMem": machine.capacity},
                memGetInfo=lambda: (machine.capacity - machine.used, machine.capacity),
                driverGetVersion=lambda: 13000,
            ),
        )
        self.cuda.Stream.from_external = lambda handle: machine.streams[handle.__cuda_stream__()[1]]

    def get_default_memory_pool(self):
        return SimpleNamespace(free_all_blocks=lambda: self._machine.pool(-self._machine.pooled))

    def from_dlpack(self, capsule):
        return memory.DeviceArray(capsule.array._array, capsule.array.allocation, memory=object())

    def may_share_memory(self, a, b):
        return a._memory is b._memory and np.may_share_memory(a._array, b._array)

    def asarray(self, a, dtype=None):
        if isinstance(a, memory.DeviceArray):
            return a if dtype is None else a.astype(dtype, copy=False)
        self._machine.staged = max(self._machine.staged, np.asarray(a, dtype).nbytes)
        return memory.upload(self._machine, np.asarray(a, dtype))


def _as_cupy_computes(name):
    if name in ("maximum", "minimum", "nanmax", "nanmin", "negative", "sqrt"):
        return memory.flushing(getattr(np, name))
    return memory.casting(np.ascontiguousarray) if name == "ascontiguousarray" else getattr(np, name)


def _minimum_at(array, indices, values):
    if array.dtype.str[1:] not in ("i4", "u4", "u8", "f4"):  # its float64 one rounds to float32
        raise TypeError(f"CuPy has no exact atomic minimum of {array.dtype}")
    np.minimum.at(array, indices, values)


@cache
def _real_signature(name):
    with suppress(ImportError, ValueError):  # ufuncs have no signature
        import cupy

        function = getattr(cupy, name)
        return inspect.signature(function) if inspect.isfunction(function) else None


def _as_cupy_takes(name, function):
    """CuPy's functions take fewer options than NumPy's."""

    def checked(*args, **options):
        if signature := _real_signature(name):
            signature.bind(*args, **options)
        return function(*args, **options)

    return checked
