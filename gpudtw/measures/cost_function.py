"""A point cost that the caller wrote, and what identifies it."""

import hashlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np
from numba.extending import is_jitted

from gpudtw.measures.snapshots import attributes_read, declared_signatures, is_library, read_by, snapshot

PointFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], float]

ALLOWED = (
    "It must be a plain function (def or lambda) that takes two points, each a read-only 1-D array of channels (write "
    "a[0] even if there is one), and returns one real number. It may use arithmetic, if, loops, the math module, the "
    "NumPy functions that Numba supports, and other such functions."
)


@dataclass(frozen=True)
class CostFunction:
    """Two are equal if they have the same code and read the same values.

    Numba freezes what a function reads from outside. So one that is defined or unpickled again needs no new
    compilation, and one whose globals have changed does.
    """

    digest: str
    python: FunctionType = field(compare=False)  # a snapshot

    @staticmethod
    def of(function: Any) -> "CostFunction":
        python = getattr(function, "py_func", function)
        if not isinstance(python, FunctionType):
            raise TypeError(f"Numba cannot compile the cost {function!r}. {ALLOWED}")
        digest = hashlib.sha256(repr(_described(_parts(python, ()), (python,))).encode()).hexdigest()
        if (key := (digest, python.__name__)) not in _KNOWN:
            _KNOWN[key] = CostFunction(digest, snapshot(python))
        return _KNOWN[key]

    def __str__(self) -> str:
        return f"function {self.digest[:16]}"

    @property
    def name(self) -> str:
        return self.python.__name__


_KNOWN: dict[tuple[str, str], CostFunction] = {}


def _described(value: Any, callers: tuple[Any, ...]) -> Any:
    """Nested lists, whose text is the same in every process. `callers` are the functions and modules that led here."""
    if isinstance(value, np.ndarray | np.generic):
        return [value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, tuple):
        return [getattr(value, "_fields", ()), *(_described(item, callers) for item in value)]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, CodeType):
        layout = value.co_argcount, value.co_kwonlyargcount, value.co_flags & ~inspect.CO_NESTED
        return [value.co_code, value.co_names, value.co_varnames, layout, _described(value.co_consts, callers)]
    if isinstance(value, EnumType):
        return repr(value.__members__)
    if not isinstance(name := getattr(value, "__name__", None), str):
        return repr(value)
    if isinstance(value, np.ufunc):  # Only some versions give it a module.
        return ["ufunc", name]
    if is_library(home := name if isinstance(value, ModuleType) else getattr(value, "__module__", None)):
        return [home, name]
    if any(value is caller for caller in callers):
        return ["caller", [value is caller for caller in callers].index(True)]
    return _described(_parts(value, callers), (*callers, value))


def _parts(value: Any, callers: tuple[Any, ...]) -> tuple[Any, ...]:
    """What decides the behaviour of a function, module or class of the caller's."""
    if isinstance(value, FunctionType):
        return value.__code__, *read_by(value)
    if isinstance(value, ModuleType):
        reader = next(caller for caller in reversed(callers) if isinstance(caller, FunctionType))
        return tuple(attributes_read(value, reader).items())
    if is_jitted(value):
        return value.py_func, str(declared_signatures(value)), str(value.locals)
    return value.__name__, getattr(value, "_fields", None), getattr(value, "__wrapped__", None)
