"""A point cost that the caller wrote, and what identifies it."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np

PointFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], float]

ALLOWED = (
    "It must be a plain function (def or lambda) that takes two points, each a read-only 1-D array of channels, and "
    "returns one real number. It may use arithmetic, if, loops, the math module, the NumPy functions that Numba "
    "supports, and other functions that are decorated with numba.njit."
)


@dataclass(frozen=True)
class CostFunction:
    """Two are equal if they have the same code and read the same values.

    Numba freezes what a function reads from outside. So one that is defined or unpickled again needs no new
    compilation, and one whose globals have changed does.
    """

    digest: str
    python: FunctionType = field(compare=False)

    @staticmethod
    def of(function: Any) -> "CostFunction":
        python = getattr(function, "py_func", function)
        if not isinstance(python, FunctionType):
            raise TypeError(f"Numba cannot compile the cost {function!r}. {ALLOWED}")
        return CostFunction(hashlib.sha256(repr(_described(python, ())).encode()).hexdigest(), python)

    def __str__(self) -> str:
        return f"function {self.digest[:16]}"

    @property
    def name(self) -> str:
        return self.python.__name__


def _described(value: Any, callers: tuple[FunctionType, ...]) -> Any:
    """Nested lists, whose text is the same in every process."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, tuple):
        return [getattr(value, "_fields", ()), *(_described(item, callers) for item in value)]
    if isinstance(value, CodeType):
        layout = value.co_argcount, value.co_kwonlyargcount, value.co_flags & ~inspect.CO_NESTED
        return [value.co_code, value.co_names, layout, _described(value.co_consts, callers)]
    if isinstance(value, FunctionType) and value not in callers:
        return _described((value.__code__, value.__defaults__, *_read_by(value)), (*callers, value))
    return getattr(value, "__name__", None) or repr(value)


def _read_by(function: FunctionType) -> Iterator[Any]:
    names = list(_names_in(function.__code__))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in values + [function.__globals__[name] for name in names if name in function.__globals__]:
        yield value
        if isinstance(value, ModuleType) and value is not np:
            yield from (vars(value)[name] for name in names if name in vars(value))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
