"""Device arrays in host memory. Like CuPy's, they neither mix with NumPy's nor convert by themselves."""

from functools import wraps
from tempfile import TemporaryFile
from types import SimpleNamespace

import numpy as np

from tests.host_cuda.streams import now

POISON = 0xFE  # hugely negative in every type, so it wins any minimum and spoils any index
LAZY_BYTES = 1 << 32


class OutOfMemoryError(MemoryError):
    pass


class Allocation:
    """Counts against the card's memory while it lives, and remembers the stream that used it last."""

    size = 0

    def __init__(self, machine, size):
        self.machine, self.device, self.stream = machine, machine.current.device, machine.stream()
        self.owner, self.used_at = self.stream, now()
        while machine.freed_early:
            owner, stream, time = machine.freed_early.pop()
            if not owner.follows(stream, time):
                raise AssertionError("memory went back to one stream's pool while another may still use it")
        machine.reserve(size)
        self.size = size
        # A huge array is mapped instead, so that only the pages that a test touches take memory.
        if size > LAZY_BYTES:
            with TemporaryFile() as file:
                memory = np.asarray(np.memmap(file, np.uint8, "w+", shape=size + 256))
        else:
            memory = np.full(size + 256, POISON, np.uint8)
        self.bytes = memory[-memory.ctypes.data % 256 :][:size]

    def __del__(self):
        self.machine.reserve(-self.size)
        if self.size and not self.owner.follows(self.stream, self.used_at):
            self.machine.freed_early.append((self.owner, self.stream, self.used_at))

    def use(self):
        if self.device != self.machine.current.device:
            raise ValueError(f"an array on device {self.device} is used on {self.machine.current.device}")
        stream = self.machine.stream()
        if self.size and not stream.follows(self.stream, self.used_at):
            raise AssertionError("an array is used on another stream before its own was synchronised")
        self.stream, self.used_at = stream, now()


def allocate(machine, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind not in "fiub" or dtype == np.longdouble:
        raise TypeError(f"CuPy has no {dtype}")
    allocation = Allocation(machine, int(np.prod(shape, dtype=object)) * dtype.itemsize)
    return DeviceArray(allocation.bytes.view(dtype).reshape(shape), allocation)


def upload(machine, array):
    """Like CuPy's `asarray`, it keeps Fortran order."""
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        transposed = upload(machine, array.T)
        return DeviceArray(transposed.host_view().T, transposed.allocation)
    result = allocate(machine, array.shape, array.dtype.newbyteorder("="))
    result.host_view()[...] = array
    return result


def flushed(value):
    """CuPy compiles with -ftz=true, so its float32 arithmetic and casts take subnormal numbers for 0."""
    if getattr(value, "dtype", None) != np.float32 or not isinstance(value, np.ndarray | np.generic):
        return value
    subnormal = (abs(value) < np.finfo(np.float32).tiny) & (value != 0)
    return np.where(subnormal, np.copysign(np.float32(0), value), value) if subnormal.any() else value


def flushing(function):
    """For a function that computes, rather than only moves, its values."""

    @wraps(function)
    def apply(*args, **options):
        return flushed(function(*map(flushed, args), **options))

    return apply


def casting(function):
    """For a function that computes only if it changes the dtype."""

    @wraps(function)
    def apply(array, *args, **options):
        result = function(array, *args, **options)
        return result if result.dtype == array.dtype else flushing(function)(array, *args, **options)

    return apply


def on_device(machine, function, *args, **options):
    """Apply a NumPy function as CuPy would: to device arrays only, giving device arrays."""
    inputs = []

    def strip(value):
        if isinstance(value, np.ndarray):
            raise TypeError(f"{function.__name__} got a NumPy array among device arrays")
        if isinstance(value, DeviceArray):
            inputs.append(value)
            return value.host_view()
        return type(value)(map(strip, value)) if isinstance(value, list | tuple) else value

    def wrap(value):
        if isinstance(value, tuple):
            return tuple(map(wrap, value))
        if not isinstance(value, np.ndarray | np.generic):
            return value
        for source in inputs:
            if isinstance(value, np.ndarray) and np.may_share_memory(value, source.allocation.bytes):
                return DeviceArray(value, source.allocation, source._memory)
        return upload(machine, np.asarray(value))

    try:
        with np.errstate(all="ignore"):
            return wrap(function(*strip(args), **{name: strip(value) for name, value in options.items()}))
    finally:
        inputs.clear()  # the recursive closures are a cycle, which would keep the arrays on the card


def _assign(array, index, value):
    """NumPy keeps the last of several values for one place, and CuPy any."""
    scatters = any(isinstance(part, np.ndarray) for part in (index if isinstance(index, tuple) else [index]))
    value = np.array(value, array.dtype) if scatters else value
    array[index] = (
        value
        if getattr(value, "dtype", array.dtype) == array.dtype
        else flushed(np.asarray(flushed(value), array.dtype))
    )
    if scatters and not np.array_equal(*np.broadcast_arrays(array[index], value), equal_nan=True):
        raise AssertionError("different values are assigned to one place")


class DeviceArray:
    __array_ufunc__ = None
    __cuda_array_interface__ = None
    __hash__ = None

    def __init__(self, array, allocation, memory=None):
        """`memory` is what CuPy takes for the array's owner. Each import through DLPack has one of its own."""
        self._array, self.allocation, self._memory = array, allocation, memory or allocation
        self.data, self.strides = SimpleNamespace(ptr=array.ctypes.data), array.strides
        self.shape, self.dtype, self.ndim, self.size = array.shape, array.dtype, array.ndim, array.size
        self.nbytes, self.flags = array.nbytes, SimpleNamespace(c_contiguous=array.flags.c_contiguous)
        self.device = SimpleNamespace(id=allocation.device)

    def host_view(self):
        self.allocation.use()
        return self._array

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return len(self._array)

    def get(self, out=None):
        self.allocation.machine.downloads.append(self.nbytes)
        if out is None:
            out = np.empty(self.shape, self.dtype)
        if (out.shape, out.dtype) != (self.shape, self.dtype) or not out.flags.c_contiguous:
            raise ValueError("out does not match")
        out[...] = self.host_view()
        self.allocation.machine.stream().synchronize()
        return out

    def set(self, array):
        if type(array) is not np.ndarray or (array.shape, array.dtype) != (self.shape, self.dtype):
            raise ValueError("the array does not match")
        self.host_view()[...] = array

    def __setitem__(self, index, value):
        on_device(self.allocation.machine, _assign, self, index, value)

    @property
    def T(self):
        return self.transpose()


ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or"]
OPERATORS = [
    *(prefix + name for name in ARITHMETIC for prefix in ("", "r", "i")),
    *("getitem", "abs", "neg", "invert", "lt", "le", "gt", "ge", "eq", "ne", "float", "int", "bool"),
]
METHODS = [
    *("all", "any", "argmax", "argmin", "astype", "copy", "fill", "max", "min", "reshape", "sum", "transpose"),
    *("cumsum", "nonzero", "swapaxes", "take", "view"),
]
COMPUTING = {*ARITHMETIC, *(f"r{name}" for name in ARITHMETIC), "abs", "neg", "lt", "le", "gt", "ge", "eq", "ne"}
COMPUTING |= {"argmax", "argmin", "cumsum", "max", "min", "sum"}


def _method(name):
    function = getattr(np.ndarray, name)
    if name.strip("_") in COMPUTING:
        function = flushing(function)
    elif name == "astype":
        function = casting(function)
    return lambda self, *args, **options: on_device(self.allocation.machine, function, self, *args, **options)


for _name in [f"__{operator}__" for operator in OPERATORS] + METHODS:
    setattr(DeviceArray, _name, _method(_name))
