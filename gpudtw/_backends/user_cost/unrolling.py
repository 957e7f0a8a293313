"""Rewrites a point cost that does arithmetic on whole arrays as one on single numbers.

`np.abs(a - b).sum()` allocates two arrays for every cell, which takes a hundred times as long as its arithmetic,
and a GPU cannot do it at all. So the function is run on symbols, once for each way through its branches.

The rewrite is sound because that run can reach nothing whose meaning is unknown: each value that the function reads
from outside is a plain constant, a known function, or a helper that is run in the same way.
"""

import builtins
import math
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from gpudtw._backends.user_cost.known_functions import KNOWN_FUNCTIONS
from gpudtw._backends.user_cost.symbols import FLOAT, PROGRAM, Symbols, UnknownMeaningError, as_kind, symbols
from gpudtw.measures.snapshots import declared_signatures, operands_of, rebound

MAX_LINES = 1000  # More take too long to compile.


def unrolled(function: FunctionType, channels: int) -> FunctionType | None:
    """None if it does anything that has no rewrite."""
    lines = ["def unrolled(a, b):"]
    pending: list[list[bool]] = [[]]
    scope = {"math": math, "inf": math.inf, "nan": math.nan, "float32": np.float32, "float64": np.float64}
    try:
        symbolic = _on_symbols(function)
        while pending:
            PROGRAM.set(run := _Run(lines, pending))
            a, b = (Symbols([f"{point}[{channel}]" for channel in range(channels)], FLOAT) for point in "ab")
            run.write(f"return {as_kind(symbolic(a, b), FLOAT).names.item()}")
        exec("\n".join(lines), scope)
    except Exception:  # Its own errors too are best raised by the function as it is written.
        return None
    return scope["unrolled"]  # type: ignore[return-value]


def _on_symbols(function: FunctionType) -> FunctionType:
    # `except` could swallow a refusal, and `is` would compare symbols instead of their values.
    if operands_of(function.__code__, "PUSH_EXC_INFO", "IS_OP"):
        raise UnknownMeaningError
    copy = rebound(function, _translated)
    for name in operands_of(function.__code__, "LOAD_GLOBAL"):
        if name not in copy.__globals__:
            copy.__globals__[name] = _translated(getattr(builtins, name))
    return copy


def _translated(value: Any) -> Any:
    """What a run on symbols sees in place of a value from outside."""
    if id(value) in KNOWN_FUNCTIONS:
        return KNOWN_FUNCTIONS[id(value)]
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return symbols(value)
    if isinstance(value, int | float | str | None | np.ndarray | np.generic):
        return value
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_translated, value))
    if isinstance(value, ModuleType):
        return _Module(value)
    if is_jitted(value) and not declared_signatures(value) and not value.locals:  # Declared types would cast values.
        return _on_symbols(value.py_func)
    raise UnknownMeaningError


class _Module:
    def __init__(self, module: ModuleType) -> None:
        self.__module = module

    def __getattr__(self, name: str) -> Any:
        return _translated(getattr(self.__module, name))


class _Run:
    """One way through the function. It writes only what follows the outcomes that it was given."""

    def __init__(self, lines: list[str], pending: list[list[bool]]) -> None:
        self.lines, self.pending, self.given = lines, pending, pending.pop()
        self.outcomes: list[bool] = []
        self.count = 0

    def write(self, line: str) -> None:
        if len(self.lines) > MAX_LINES:
            raise UnknownMeaningError
        if len(self.outcomes) >= len(self.given):
            self.lines.append(" " * (1 + sum(self.outcomes)) + line)

    def define(self, expression: str) -> str:
        self.count += 1
        self.write(f"v{self.count} = {expression}")
        return f"v{self.count}"

    def decide(self, condition: str) -> bool:
        self.write(f"if {condition}:")
        if len(self.outcomes) >= len(self.given):
            self.pending.append([*self.outcomes, False])
            self.outcomes.append(True)
        else:
            self.outcomes.append(self.given[len(self.outcomes)])
        return self.outcomes[-1]
