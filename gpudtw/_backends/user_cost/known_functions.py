"""The functions of NumPy, math and Python that a rewritten cost may call, each as it works on symbols."""

import builtins
import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from gpudtw._backends.user_cost import symbols as s
from gpudtw._backends.user_cost.symbols import ANY, BOOL, FLOAT, INT, NUMBERS, Symbols, UnknownMeaningError, elementwise

_ALIKE = "exp", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "fabs"
# math's name for each of these functions of NumPy.
_OF_ONE_FLOAT = {name: name for name in (*_ALIKE, "sqrt", "degrees", "radians")} | {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "deg2rad": "radians",
    "rad2deg": "degrees",
}
_OF_TWO_FLOATS = {"arctan2": "atan2", "hypot": "hypot"}
_TESTS = {"isnan": "{0} != {0}", "isinf": "abs({0}) == inf", "isfinite": "abs({0}) < inf"}

_isnan = elementwise(_TESTS["isnan"], ANY, FLOAT, gives=BOOL)
_fmax, _fmin = (elementwise(f"{{0}} if ({{0}} {sign}= {{1}}) | ({{1}} != {{1}}) else {{1}}", ANY) for sign in "><")


def _norm(values: Any, ord: float | None = None) -> Symbols:
    if ord is None or (ord == 2 and values.ndim == 1):
        return s.sqrt(s.total(s.multiply(values, values)))
    if values.ndim != 1 or ord not in (1, np.inf):
        raise UnknownMeaningError
    return s.METHODS["sum" if ord == 1 else "max"](s.as_kind(s.absolute(values), FLOAT))


def _variance(values: Any) -> Symbols:
    return s.mean(s.power(s.subtract(values, s.mean(values)), 2))


def _logical(name: str) -> Callable[..., Symbols]:
    return lambda x, y: s.OPERATORS[name](s.truth(x), s.truth(y))


def _on_symbols(builtin: Callable[..., Any], rewrite: Callable[..., Any]) -> Callable[..., Any]:
    """Plain numbers stay plain, so that they can still serve as indices."""
    return lambda *operands: (rewrite if any(isinstance(one, Symbols) for one in operands) else builtin)(*operands)


def _extreme(builtin: Callable[..., Any], sign: str) -> Callable[..., Any]:
    """Python's min and max return a NaN only if it comes first, where NumPy's always do."""
    pick = _on_symbols(builtin, elementwise(f"{{1}} if {{1}} {sign} {{0}} else {{0}}", ANY))
    return lambda *operands: reduce(pick, operands if len(operands) > 1 else operands[0])


_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: elementwise(f"math.{own}({{0}})", NUMBERS, FLOAT) for name, own in _OF_ONE_FLOAT.items()},
    **{name: elementwise(f"math.{own}({{0}}, {{1}})", NUMBERS, FLOAT) for name, own in _OF_TWO_FLOATS.items()},
    **{name: elementwise(test, ANY, FLOAT, gives=BOOL) for name, test in _TESTS.items()},
    **{f"logical_{name}": _logical(name) for name in ("and", "or", "xor")},
    **s.METHODS,
    "logical_not": lambda x: s.UNARY["invert"](s.truth(x)),
    "add": s.add,
    "subtract": s.subtract,
    "multiply": s.multiply,
    "divide": s.divide,
    "mod": s.OPERATORS["mod"],
    "power": s.power,
    "square": lambda x: s.multiply(x, x),
    "negative": s.UNARY["neg"],
    "abs": s.absolute,
    "sign": elementwise("1.0 if {0} > 0 else -1.0 if {0} < 0 else {0} - {0}", s.FLOATS),
    "maximum": s.maximum,
    "minimum": s.minimum,
    "amax": s.METHODS["max"],
    "amin": s.METHODS["min"],
    "fmax": _fmax,
    "fmin": _fmin,
    "nanmax": s.reduction(_fmax),
    "nanmin": s.reduction(_fmin),
    "nansum": lambda x: s.total(s.where(_isnan(x), False, x)),
    "count_nonzero": lambda x: s.total(s.truth(x)),
    "var": _variance,
    "std": lambda x: s.sqrt(_variance(x)),
    "diff": lambda x: s.subtract(x[..., 1:], x[..., :-1]),
    "where": s.where,
    "array": lambda items: s.symbols(items).copy(),
    "zeros": lambda shape: s.symbols(np.zeros(shape)),
    "empty": lambda shape: s.symbols(np.zeros(shape)),
    "ones": lambda shape: s.symbols(np.ones(shape)),
    "zeros_like": lambda x: s.as_kind(np.zeros(x.shape, bool), s.symbols(x).kind),
    "arange": np.arange,
    "float32": elementwise("float32({0})", ANY, gives=FLOAT),
    "float64": elementwise("float64({0})", ANY, gives=FLOAT),
}
_BUILTINS: dict[str, Callable[..., Any]] = {
    # These use only the operators of what they are given.
    **{name: getattr(builtins, name) for name in ("abs", "enumerate", "len", "pow", "range", "sum", "zip")},
    "bool": _on_symbols(bool, s.truth),
    "float": _on_symbols(float, _NUMPY["float64"]),
    "int": _on_symbols(int, lambda x: s.as_kind(x, INT)),
    "min": _extreme(min, "<"),
    "max": _extreme(max, ">"),
}
_IN_MATH = _OF_ONE_FLOAT | _OF_TWO_FLOATS | {name: name for name in _TESTS}

# By the identity of the real function, since a cost may know it by any name.
KNOWN_FUNCTIONS: dict[int, Callable[..., Any]] = {
    **{id(getattr(np, name)): function for name, function in _NUMPY.items()},
    **{id(getattr(math, own)): _NUMPY[name] for name, own in _IN_MATH.items()},
    **{id(getattr(builtins, name)): function for name, function in _BUILTINS.items()},
    id(np.linalg.norm): _norm,
    id(math.pow): lambda base, exponent: s.power(s.as_kind(base, FLOAT), exponent),
}
