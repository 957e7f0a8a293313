"""Runs the numba.cuda kernel in Numba's simulator, behind the stand-in's launches.

The simulator checks no types and wraps negative indices. So arguments are checked here against the kernel's
signature, and its pointers and shared memory refuse any place outside their arrays.
"""

import sys

import numpy as np
from numba.cuda import simulator, types
from numba.cuda.np.numpy_support import as_dtype
from numba.cuda.simulator import kernelapi

from gpudtw._backends.user_cost import cuda_kernel, cuda_sweep
from tests.host_cuda.compiler import ONE_LAUNCH, KernelFault
from tests.host_cuda.memory import DeviceArray


class Pointer:
    def __init__(self, array):
        self.array = array

    def _checked(self, index):
        if not 0 <= index < len(self.array):
            raise KernelFault(f"index {index} is outside an array of {len(self.array)}")
        return index

    def __getitem__(self, index):
        if isinstance(index, slice):
            return Pointer(self.array[index])
        value = self.array[self._checked(index)]
        return int(value) if isinstance(value, np.integer) else value  # Numba widens to 64 bits

    def __setitem__(self, index, value):
        self.array[self._checked(index)] = value


class SharedMemory(Pointer):
    """Unwritten cells are so low that they win any minimum."""

    def __init__(self, size, real):
        super().__init__(np.full(size, -1e30, real))


def carray(pointer, shape):
    if isinstance(shape, int):
        return pointer.array[:shape]
    return Pointer(pointer.array.reshape(-1, shape[1])[: max(0, shape[0])])


def shared_array(shared, size, real):
    return shared._allocations.setdefault("cells", SharedMemory(size, real))


class Module:
    """In place of a cubin it loads the kernel itself, and its signature."""

    def __init__(self, machine):
        self.machine, self.device = machine, machine.current.device

    def load(self, image):
        self.kernel, self.parameters = image

    def get_function(self, name):
        return self.launch

    def launch(self, grid, block, args):
        if self.device != self.machine.current.device or not 0 < grid[0] < 2**31:
            raise KernelFault(f"a grid of {grid} on device {self.machine.current.device}")
        values = [_marshal(*both) for both in zip(args, self.parameters, strict=True)]
        with ONE_LAUNCH:
            self.machine.launches.append(("wave", self.device, self.machine.stream()))
            interval = sys.getswitchinterval()
            sys.setswitchinterval(1e-6)  # the simulator polls its threads
            try:
                simulator.jit(self.kernel)[grid, block](*values)
            finally:
                sys.setswitchinterval(interval)


def _marshal(argument, wanted):
    if isinstance(wanted, types.CPointer):
        fits = isinstance(argument, DeviceArray) and argument.flags.c_contiguous
        if fits and argument.dtype == as_dtype(wanted.dtype):
            return Pointer(argument.host_view().reshape(-1))
    elif isinstance(argument, np.generic) and argument.dtype == as_dtype(wanted):
        return int(argument) if isinstance(argument, np.integer) else argument
    raise KernelFault(f"{getattr(argument, 'dtype', type(argument))} is passed for {wanted}")


def simulate(stand_in, monkeypatch, block=4, span=2):
    """Small blocks and tiles are quick, and put seams into short series."""
    monkeypatch.setattr(cuda_kernel.cuda, "jit", lambda function, device: function)
    monkeypatch.setattr(cuda_kernel, "carray", carray)
    monkeypatch.setattr(
        cuda_kernel, "assemble", lambda kernel, dtype, *_: ((kernel, cuda_kernel.parameters(dtype)), "")
    )
    monkeypatch.setattr(kernelapi.FakeCUDAShared, "array", shared_array)
    monkeypatch.setattr(stand_in.cuda, "Module", lambda: Module(stand_in._machine), raising=False)
    for name, value in {"BLOCK": block, "SPAN": span, "THREADS_PER_MULTIPROCESSOR": 4}.items():
        monkeypatch.setattr(cuda_sweep, name, value)
