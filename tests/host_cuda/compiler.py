"""Compiles CUDA source for the host and launches it, refusing whatever a GPU would misread."""

import ctypes
import hashlib
import os
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

from tests.host_cuda.memory import DeviceArray

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build" / "host-cuda"
COMPILER = [os.environ.get("CXX", "c++"), "-std=c++17", "-fPIC", "-w", "-U_FORTIFY_SOURCE", f"-I{HERE}"]
CHECKED = [
    "-O1",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-exceptions",
    "-fsanitize=thread,alignment",
]
ONE_LAUNCH = threading.Lock()


class KernelFault(AssertionError):
    """On a GPU this would be a crash, a hang or a wrong answer."""


def _library(source, flags, links=()):
    headers = "".join(path.read_text() for path in sorted(HERE.glob("*.hpp")))
    path = BUILD / f"{hashlib.sha256(repr((source, flags, links, headers)).encode()).hexdigest()[:20]}.so"
    if not path.exists():
        BUILD.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            Path(folder, "unit.cpp").write_text(source)
            for step in ([*flags, "-c", "unit.cpp"], ["-shared", "unit.o", *links, "-ldl", "-o", "unit.so"]):
                done = subprocess.run([*COMPILER, *step], cwd=folder, capture_output=True, text=True)
                if done.returncode:
                    raise KernelFault(done.stderr[:4000])
            Path(folder, "unit.so").replace(path)
    return path


@cache
def _scheduler():
    path = _library((HERE / "scheduler.cpp").read_text(), ["-O2"])
    library = ctypes.CDLL(str(path))
    library.launch.restype = ctypes.c_char_p
    return path, library


class Kernel:
    num_regs = 128

    def __init__(self, source, name, machine):
        unit = f"""#include "cuda.hpp"
{source}
extern "C" void describe(char* text) {{ host::describe(&{name}, text); }}
extern "C" void call(void** values) {{ host::call(&{name}, values); }}
"""
        self.name, self.machine, self.device = name, machine, machine.current.device
        self.library = ctypes.CDLL(str(_library(unit, CHECKED, [str(_scheduler()[0])])))
        text = ctypes.create_string_buffer(1000)
        self.library.describe(text)
        self.parameters = text.value.decode().split()

    def __call__(self, grid, block, args):
        (grid_x, grid_y), (threads,) = (*grid, 1)[:2], block
        self._require(0 < grid_x < 2**31 and 0 < grid_y < 2**16, f"grid {grid} is out of range")
        self._require(0 < threads <= 1024 and threads % 32 == 0, f"block {block} is not whole warps")
        self._require(self.device == self.machine.current.device, "it was loaded on another device")
        self._require(len(args) == len(self.parameters), f"it takes {len(self.parameters)} arguments")
        values = [self._marshal(number, argument) for number, argument in enumerate(args)]
        pointers = np.array([value.ctypes.data for value in values], np.uintp)
        arrays = [argument.host_view() for argument in args if isinstance(argument, DeviceArray)]
        spans = np.array([(array.ctypes.data, array.ctypes.data + array.nbytes) for array in arrays], np.uintp)
        self.machine.before_launch(self.name, self.device)
        with ONE_LAUNCH:
            self.machine.launches.append((self.name, self.machine.current.device, self.machine.stream()))
            fault = _scheduler()[1].launch(
                self.library.call,
                pointers.ctypes,
                spans.ctypes,
                len(spans),
                grid_x,
                grid_y,
                threads,
                self.machine.backwards,
            )
        self._require(fault is None, fault and fault.decode())

    def _marshal(self, number, argument):
        wanted = self.parameters[number]
        given = f"argument {number} is {getattr(argument, 'dtype', type(argument).__name__)}, not {wanted}"
        if not wanted.endswith("*"):
            self._require(isinstance(argument, np.generic) and argument.dtype.str[1:] == wanted, given)
            return np.array(argument)
        self._require(isinstance(argument, DeviceArray), f"argument {number} is not a device array")
        self._require(argument.flags.c_contiguous, f"argument {number} is not contiguous")
        array = argument.host_view()
        record = f"r{array.shape[-1] * array.itemsize}*" if array.ndim == 2 else None
        self._require(wanted in (f"{array.dtype.str[1:]}*", record), given)
        return np.array(array.ctypes.data, np.uintp)

    def _require(self, condition, fault):
        if not condition:
            raise KernelFault(f"{self.name}: {fault}")
