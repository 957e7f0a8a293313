"""A GPU: what it can do, its compiled kernels and its streams."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends.cuda.source import COMPILER_OPTIONS, source_of
from gpudtw._core.arrays import on_stream

BLOCK = 128  # threads; kernels/warp.cuh has the same number
WARPS_PER_BLOCK = BLOCK // 32
WATCHED_SECONDS = 0.3  # a launch, by the planners' models. A watchdog ends one after about 2 s.
SLOW_FLOAT64 = 8  # From this ratio to float32 on, the float64 units alone set the pace.


@lru_cache(maxsize=4096)
def _c_int(value: int) -> np.int32:
    """Making dozens of these would take as long as the launch."""
    return np.int32(int(value))


class Capacity(NamedTuple):
    """What the planners need to know of a card."""

    multiprocessors: int
    double_slowdown: int
    launch_clocks: float  # that a launch may take

    def cell_clocks(self, dtype: np.dtype, usual: float, float64_instructions: float) -> float:
        """The clocks that a scheduler spends on one cell in each lane of a warp."""
        is_slow = dtype.itemsize == 8 and self.double_slowdown >= SLOW_FLOAT64
        return float64_instructions * self.double_slowdown if is_slow else usual


class Card:
    def __init__(self, cupy: Any, index: int) -> None:
        self.cupy, self.index = cupy, index
        device = cupy.cuda.Device(index)
        attributes, self.capability = device.attributes, int(device.compute_capability)
        properties = cupy.cuda.runtime.getDeviceProperties(index)
        self.name: str = properties["name"].decode()
        self.memory: int = properties["totalGlobalMem"]
        self.multiprocessors: int = attributes["MultiProcessorCount"]
        self.hertz: float = attributes["ClockRate"] * 1e3
        launch_clocks = WATCHED_SECONDS * self.hertz if attributes["KernelExecTimeout"] else np.inf
        self.capacity = Capacity(self.multiprocessors, attributes["SingleToDoublePrecisionPerfRatio"], launch_clocks)
        self.timing = threading.Lock()  # See tuning.py.
        self._kernels: dict[str, Any] = {}
        self._idle_streams: list[Any] = []
        self._compiling = threading.Lock()

    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        """Roughly the cells a second. It sizes tiles and picks the device, nothing more."""
        slots: float = 2 * channels + (2 if self.capability == 90 else 4)
        if dtype.itemsize == 8:
            slots = self.capacity.cell_clocks(dtype, 1.3 * slots * self.capacity.double_slowdown, 2.2 * channels)
        return self.multiprocessors * 128 * self.hertz / slots

    def kernel(self, name: str) -> Any:
        """Compiled on first use. This card must be current."""
        if name not in self._kernels:
            with self._compiling:
                if name not in self._kernels:
                    try:
                        self._kernels[name] = self._compiled(name)
                    except OSError:  # CuPy's cache is full or read-only. It heeds this setting at each compilation.
                        os.environ["CUPY_CACHE_IN_MEMORY"] = "1"
                        self._kernels[name] = self._compiled(name)
        return self._kernels[name]

    def _compiled(self, name: str) -> Any:
        module = self.cupy.RawModule(code=source_of(name), options=COMPILER_OPTIONS, name_expressions=[name])
        return module.get_function(name)

    def launch(self, name: str, warps: int, *arguments: Any, layers: int = 1) -> None:
        """Launch on the current stream. CuPy would pass a Python int as 64 bits; here it is a C int."""
        arguments = tuple([_c_int(value) if isinstance(value, int) else value for value in arguments])
        self.kernel(name)((-(-warps // WARPS_PER_BLOCK), layers), (BLOCK,), arguments)

    def resident_warps(self, name: str) -> int:
        """How many warps of a kernel run at once, given its registers."""
        registers = -(-self.kernel(name).num_regs // 8) * 8
        return self.multiprocessors * min(8, 65536 // (registers * BLOCK)) * WARPS_PER_BLOCK

    @contextmanager
    def own_stream(self) -> Iterator[None]:
        """Work on a stream that no other thread has. Streams are kept, as CuPy pools memory by stream."""
        if threading.current_thread().name.startswith("gpudtw"):
            self.cupy.cuda.Device(self.index).use()  # Going back to a new thread's card 0 would start a context there.
        with self.cupy.cuda.Device(self.index):
            try:
                stream = self._idle_streams.pop()
            except IndexError:
                stream = self.cupy.cuda.Stream(non_blocking=True)
            try:
                with on_stream(self.cupy, stream):
                    yield
            finally:
                self._idle_streams.append(stream)
