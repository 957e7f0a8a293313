"""Copies of a function that keep the values it reads from outside.

Numba reads those when it compiles, which a GPU does later and a worker does from its own imports. A copy gives them
all the values of the call, and it is pickled whole, since no module holds it.
"""

import builtins
import dis
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit, vectorize
from numba.core.ccallback import CFunc
from numba.experimental.jitclass.base import JitClassType
from numba.extending import is_jitted
from numba.np.ufunc.dufunc import DUFunc

LIBRARIES = sys.stdlib_module_names | {"numba", "numpy", "scipy"}  # whose contents are taken never to change
# Helpers notice a read past a point's end, and divide by zero as a GPU does.
JIT_OPTIONS: dict[str, Any] = {"boundscheck": True, "error_model": "numpy"}


def snapshot(function: FunctionType) -> FunctionType:
    """Further parameters are fixed at their defaults."""
    copy = _Copier().function(function)
    code = copy.__code__
    if code.co_argcount + code.co_kwonlyargcount <= 2 and not code.co_flags & inspect.CO_VARARGS:
        return copy
    try:
        arguments = inspect.signature(copy).bind(None, None)
    except TypeError:
        return copy  # compiling it will say what is wrong
    arguments.apply_defaults()
    defaults = (*arguments.args[2:], *arguments.kwargs.values())
    copy.__code__ = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    copy.__defaults__ = copy.__kwdefaults__ = None
    whole = njit(forceinline=True, **JIT_OPTIONS)(copy)

    def of_two_points(a: np.ndarray, b: np.ndarray) -> float:
        return whole(a, b, *defaults)

    of_two_points.__name__ = function.__name__
    return of_two_points  # type: ignore[return-value]


def rebound(function: FunctionType, replace: Callable[[Any], Any]) -> FunctionType:
    """A copy that reads `replace(value)` for each value from outside."""
    copy = _hollow(function)
    _fill(copy, function, replace)
    return copy


def read_by(function: FunctionType) -> list[Any]:
    values: list[Any] = []
    rebound(function, values.append)
    return values


def attributes_read(module: ModuleType, function: FunctionType) -> dict[str, Any]:
    names = operands_of(function.__code__, "LOAD_ATTR", "LOAD_METHOD")
    return {name: getattr(module, name) for name in names if hasattr(module, name)}


def is_library(name: str | None) -> bool:
    return (name or "").partition(".")[0] in LIBRARIES


class _Copier:
    def __init__(self) -> None:
        self.helpers: dict[Any, Any] = {}  # They are listed before they are filled, since they may call each other.

    def function(self, function: FunctionType) -> FunctionType:
        return rebound(function, lambda value: self.value(value, function))

    def value(self, value: Any, reader: FunctionType, within: tuple[ModuleType, ...] = ()) -> Any:
        if isinstance(value, np.ndarray):
            return value.copy()
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(self.value(item, reader) for item in value)
        if isinstance(value, ModuleType) and not is_library(value.__name__) and value not in within:
            module = ModuleType(f"copy of {value.__name__}")
            for name, item in attributes_read(value, reader).items():
                setattr(module, name, self.value(item, reader, (*within, value)))
            return module
        if isinstance(value, CFunc | JitClassType):  # They keep the values of their first use, and have no fresh copy.
            raise TypeError(f"A cost cannot call {value!r}. Make it a plain function.")
        own = isinstance(value, FunctionType) and not is_library(value.__module__)
        return self.helper(value) if own or is_jitted(value) or isinstance(value, DUFunc) else value

    def helper(self, original: Any) -> Any:
        """Compiled afresh from its Python code, since the original keeps the values of its first call."""
        if original in self.helpers:
            return self.helpers[original]
        python = original if isinstance(original, FunctionType) else original.__wrapped__
        copy = _hollow(python)
        if isinstance(original, DUFunc):
            _fill(copy, python, lambda value: self.value(value, python))
            declared = list(original._dispatcher.overloads) if original._frozen else []
            self.helpers[original] = vectorize(declared)(copy)
            return self.helpers[original]
        options = {name: value for name, value in getattr(original, "targetoptions", {}).items() if name != "nopython"}
        self.helpers[original] = helper = njit(locals=getattr(original, "locals", {}), **options | JIT_OPTIONS)(copy)
        _fill(copy, python, lambda value: self.value(value, python))
        for signature in declared_signatures(original) if is_jitted(original) else ():
            helper.compile(signature)
            helper.disable_compile(len(helper.signatures) == len(original.signatures))
        return helper


def declared_signatures(jitted: Any) -> list[Any]:
    return [] if jitted._can_compile else jitted.nopython_signatures


def _hollow(function: FunctionType) -> FunctionType:
    cells = tuple(CellType() for _ in function.__closure__ or ())
    scope = {"__name__": function.__module__, "__builtins__": builtins}  # NumPy's C code imports through the latter
    copy = FunctionType(function.__code__, scope, function.__name__, None, cells)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return copy


def _fill(copy: FunctionType, function: FunctionType, replace: Callable[[Any], Any]) -> None:
    for name in operands_of(function.__code__, "LOAD_GLOBAL"):
        if name in function.__globals__:
            copy.__globals__[name] = replace(function.__globals__[name])
    for cell, original in zip(copy.__closure__ or (), function.__closure__ or (), strict=True):
        for value in _contents(original):
            cell.cell_contents = replace(value)
    copy.__defaults__ = tuple(map(replace, function.__defaults__ or ())) or None
    copy.__kwdefaults__ = {name: replace(value) for name, value in (function.__kwdefaults__ or {}).items()} or None


def _contents(cell: CellType) -> list[Any]:
    with suppress(ValueError):  # Its variable has no value yet.
        return [cell.cell_contents]
    return []


@lru_cache(256)
def operands_of(code: CodeType, *operations: str) -> tuple[str, ...]:
    """What these bytecode operations take, in nested functions too."""
    own = [step.argval for step in dis.get_instructions(code) if step.opname in operations]
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return tuple(dict.fromkeys(own + [name for inner in nested for name in operands_of(inner, *operations)]))
