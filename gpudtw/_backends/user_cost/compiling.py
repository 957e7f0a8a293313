"""Compiles the caller's point cost for the CPU, once a process, and says what is wrong with it."""

import inspect
import re
import threading
import warnings
from dataclasses import dataclass
from functools import cache
from types import FunctionType
from typing import Any, NoReturn

import numpy as np
from numba import cfunc, from_dtype, njit, types
from numba.core.errors import NumbaPerformanceWarning
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from gpudtw._backends.cpu.arguments import frozen
from gpudtw._backends.user_cost.unrolling import unrolled
from gpudtw.measures.cost_function import ALLOWED, CostFunction
from gpudtw.measures.snapshots import JIT_OPTIONS

COMPILING = threading.RLock()  # or each thread of a call would compile
ROUNDING = 8  # epsilons by which a cost such as 1 - cosine may fall below 0


@dataclass(frozen=True)
class Compiled:
    name: str
    python: FunctionType  # for a GPU to compile
    one: Any  # Numba's dispatcher, for one pair of points
    loop: Any  # a C function of (x's points, y's points, count, costs), which writes NaN for an exception
    may_misindex: bool  # whether an index may be out of bounds, which only the CPU would notice

    def refuse(self, a: np.ndarray, b: np.ndarray) -> NoReturn:
        """Raise the error for two points whose cost was bad."""
        points = " and ".join(np.array2string(point, separator=", ", threshold=8) for point in (a, b))
        try:
            cost = self.one(frozen(a), frozen(b))
        except Exception as error:
            raise ValueError(f"The cost {self.name} raised {error!r} for the points {points}.") from error
        found = "NaN or a negative number" if cost >= 0 else cost  # the kernel may have rounded otherwise
        raise ValueError(f"The cost {self.name} gave {found} for the points {points}. A point cost must be 0 or more.")


def compiled(function: Any, dtype: np.dtype, channels: int) -> Compiled:
    with COMPILING:
        return _compiled(function, dtype, channels)


def least_accepted(dtype: np.dtype) -> np.floating:
    return dtype.type(-ROUNDING * np.finfo(dtype).eps)


def first_cause(error: Exception) -> str:
    """The line of a compiler's long message that names the fault."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    text = re.sub(r"No implementation of function .* found for signature:\s*>>>", "there is no", text)
    lines = (line.strip() for line in text.splitlines())
    cause = next((line for line in lines if line and not line.startswith("Failed in")), type(error).__name__)
    return cause[:160].rstrip(".:")


@cache
def _compiled(function: CostFunction, dtype: np.dtype, channels: int) -> Compiled:
    one = _for_one_pair(function.python, function.name, dtype)
    try:
        one(*[frozen(np.ones(channels, dtype))] * 2)
    except IndexError as error:  # A GPU would read past the point instead.
        raise ValueError(
            f"The cost {function.name} reads past the end of a point: the series have {channels} channel(s)."
        ) from error
    except Exception:
        pass  # these points may be outside its domain
    makes_arrays = re.search("NRT_MemInfo_alloc|numba_xx", one.inspect_llvm(one.signatures[0]))  # or calls BLAS
    quick = (makes_arrays and on_numbers(one, dtype, channels)) or one
    return Compiled(function.name, quick.py_func, one, *_loop(quick, dtype, channels))


def on_numbers(one: Any, dtype: np.dtype, channels: int) -> Any:
    """An equal function that uses no NumPy, or None."""
    if (python := unrolled(one.py_func, channels)) is None:
        return None
    try:
        return _for_one_pair(python, "", dtype)
    except TypeError:
        return None


def _for_one_pair(python: FunctionType, name: str, dtype: np.dtype) -> Any:
    point = _point_type(dtype)
    try:
        inspect.signature(python).bind(point, point)  # Numba's own message for this is unreadable
        with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
            one = njit(forceinline=True, **JIT_OPTIONS)(python)
            returned = one.get_call_template((point, point), {}) and one.nopython_signatures[0].return_type
    except Exception as error:
        raise TypeError(f"Numba cannot compile the cost {name}: {first_cause(error)}. {ALLOWED}") from error
    if not isinstance(returned, types.Float | types.Integer | types.Boolean):
        raise TypeError(f"The cost {name} returns {returned}. {ALLOWED}")
    return one


def _point_type(dtype: np.dtype) -> Any:
    return types.Array(from_dtype(dtype), 1, "C", readonly=True)


def _loop(one: Any, dtype: np.dtype, channels: int) -> tuple[Any, bool]:
    """The C function, and whether a bounds check is left in it that the compiler could not prove needless."""
    reals = types.CPointer(from_dtype(dtype))
    try:  # LLVM would otherwise shape the function's loops before it knows how short they are
        result = _on_pointers(njit(inline="always", **JIT_OPTIONS)(one.py_func), dtype, channels)
    except Exception:  # Numba cannot paste in all that it can call
        result = _on_pointers(one, dtype, channels)

    @intrinsic
    def cost_or_nan(_: Any, x: Any, y: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            context.add_linking_libs([result.library])
            status, cost = context.call_internal_no_propagate(builder, result.fndesc, result.signature, args)
            return builder.select(status.is_error, cost.type(np.nan), cost)

        return result.signature, emit

    @cfunc(types.void(reals, reals, types.intp, reals))
    def loop(x: Any, y: Any, count: int, costs: Any) -> None:
        for number in range(count):
            costs[number] = cost_or_nan(x, y, number)

    return loop, "IndexError" in result.library.get_llvm_str()


def _on_pointers(function: Any, dtype: np.dtype, channels: int) -> Any:
    """The number of channels is a constant, so that loops over them unroll and bounds checks fold away."""
    point_type, real = _point_type(dtype), from_dtype(dtype)

    @intrinsic
    def point_at(_: Any, first: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            size, itemsize = (context.get_constant(types.intp, value) for value in (channels, dtype.itemsize))
            point, data = (
                context.make_array(point_type)(context, builder),
                builder.gep(args[0], [builder.mul(args[1], size)]),
            )
            return populate_array(point, data, [size], [itemsize], itemsize, None)._getvalue()

        return point_type(first, number), emit

    @njit(real(types.CPointer(real), types.CPointer(real), types.intp), forceinline=True, **JIT_OPTIONS)
    def cost_at(x: Any, y: Any, number: int) -> float:
        return function(point_at(x, number), point_at(y, number))

    return cost_at.overloads[cost_at.signatures[0]]
