"""Rewrites a point cost that does arithmetic on whole arrays as one on single numbers.

`np.abs(a - b).sum()` allocates two arrays for every cell, which takes a hundred times as long as its arithmetic,
and a GPU cannot do it at all. Run on arrays of symbols, it lets NumPy spell that arithmetic out. It is run
once for each way through its comparisons.
"""

import math
from collections.abc import Callable
from functools import reduce
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gpudtw.snapshots import is_library, rebound

MOST_LINES = 1000  # more take too long to compile

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}
_ALIKE = "sqrt", "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "tanh", "fabs", "hypot"
# NumPy's name for each of math's functions.
_FUNCTIONS = {name: name for name in (*_ALIKE, "degrees", "radians")} | {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "deg2rad": "radians",
    "rad2deg": "degrees",
}


def unrolled(function: FunctionType, channels: int) -> FunctionType | None:
    """None if it does anything but arithmetic and comparisons."""
    lines = ["def unrolled(a, b):"]
    pending: list[list[bool]] = [[]]
    scope: dict[str, Any] = {"math": math, "inf": math.inf, "nan": math.nan}
    try:
        symbolic = _with_symbolic_math(function)
        while pending:
            run = _Run(lines, pending)
            a, b = (np.array([run.define(f"{point}[{channel}]") for channel in range(channels)]) for point in "ab")
            run.write(f"return {_text(symbolic(a, b))}")
        exec("\n".join(lines), scope)
    except Exception:
        return None
    return scope["unrolled"]


def _with_symbolic_math(value: Any) -> Any:
    """A function's copy that can take symbols, as can the functions that it calls."""
    value = getattr(value, "py_func", value)
    if value is math:
        return SimpleNamespace(**vars(math) | {name: _function(name) for name in _FUNCTIONS.values()})
    if isinstance(value, BuiltinFunctionType) and value.__module__ == "math" and value.__name__ in _FUNCTIONS.values():
        return _function(value.__name__)
    if isinstance(value, ModuleType) and not is_library(value.__name__):
        return SimpleNamespace(**{name: _with_symbolic_math(item) for name, item in vars(value).items()})
    if not isinstance(value, FunctionType) or is_library(value.__module__):
        return value
    copy = rebound(value, _with_symbolic_math)
    copy.__globals__.setdefault("min", _extreme(min, "<"))
    copy.__globals__.setdefault("max", _extreme(max, ">"))
    return copy


def _extreme(builtin: Callable[..., Any], sign: str) -> Callable[..., Any]:
    """Python's min and max return a NaN only if it comes first. NumPy's always do, and numba.cuda's never."""

    def pick(best: Any, other: Any) -> Any:
        for symbol in (operand for operand in (best, other) if isinstance(operand, _Symbol)):
            return symbol.run.define("{1} if {1} {2} {0} else {0}".format(_text(best), _text(other), sign))
        return builtin(best, other)

    return lambda *operands: reduce(pick, operands if len(operands) > 1 else operands[0])


class _Run:
    """One way through the function. It writes only what follows the outcomes that it was given."""

    def __init__(self, lines: list[str], pending: list[list[bool]]) -> None:
        self.lines, self.pending, self.given = lines, pending, pending.pop()
        self.outcomes: list[bool] = []
        self.count = 0

    def write(self, line: str) -> None:
        if len(self.lines) > MOST_LINES:
            raise OverflowError
        if len(self.outcomes) >= len(self.given):
            self.lines.append(" " * (1 + sum(self.outcomes)) + line)

    def define(self, expression: str) -> "_Symbol":
        self.count += 1
        self.write(f"v{self.count} = {expression}")
        return _Symbol(self, f"v{self.count}")

    def decide(self, left: str, sign: str, right: str) -> bool:
        if left == right:
            raise TypeError("a test for NaN")
        self.write(f"if math.isnan({left}) or math.isnan({right}): return nan")  # as np.maximum would
        self.write(f"if {left} {sign} {right}:")
        if len(self.outcomes) >= len(self.given):
            self.pending.append([*self.outcomes, False])
        self.outcomes.append([*self.given[len(self.outcomes) :], True][0])
        return self.outcomes[-1]


class _Symbol:
    """A number that has a name in the program. NumPy calls the methods that are named after its functions."""

    def __init__(self, run: _Run, name: str) -> None:
        self.run, self.name = run, name

    def __abs__(self) -> "_Symbol":
        return self.run.define(f"abs({self.name})")

    def __neg__(self) -> "_Symbol":
        return self.run.define(f"-{self.name}")

    def __bool__(self) -> bool:
        return self != 0


def _text(number: Any) -> str:
    if isinstance(number, _Symbol):
        return number.name
    return f"({int(number) if isinstance(number, int | np.integer) else float(number)})"


def _operator(template: str) -> Callable[..., Any]:
    def apply(symbol: _Symbol, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return symbol.run.define(template.format(symbol.name, _text(other)))

    return apply


def _comparison(sign: str) -> Callable[..., bool]:
    return lambda symbol, other: symbol.run.decide(symbol.name, sign, _text(other))


def _function(name: str) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        for symbol in (operand for operand in operands if isinstance(operand, _Symbol)):
            return symbol.run.define(f"math.{name}({', '.join(map(_text, operands))})")
        return getattr(math, name)(*operands)

    return apply


for _name, _sign in _OPERATORS.items():
    setattr(_Symbol, f"__{_name}__", _operator(f"{{0}} {_sign} {{1}}"))
    setattr(_Symbol, f"__r{_name}__", _operator(f"{{1}} {_sign} {{0}}"))
for _name, _sign in _COMPARISONS.items():
    setattr(_Symbol, f"__{_name}__", _comparison(_sign))
for _name, _in_math in _FUNCTIONS.items():
    setattr(_Symbol, _name, _function(_in_math))
