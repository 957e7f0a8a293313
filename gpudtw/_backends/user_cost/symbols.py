"""Arrays of symbols, whose arithmetic writes a program on single numbers.

These are not NumPy's arrays, and NumPy cannot convert them. They have only the operations that are spelled out here,
each with NumPy's meaning. Anything else raises, and so does an operation that NumPy and Python read differently.
"""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

BOOL, INT, FLOAT = range(3)  # Mixing two kinds gives the later one.
_KINDS = {np.dtype(name): kind for name, kind in {"?": BOOL, "i4": INT, "i8": INT, "f4": FLOAT, "f8": FLOAT}.items()}


class UnknownMeaningError(Exception):
    """The function does something that has no rewrite, so it must run as it is written."""


class Program(Protocol):
    def define(self, expression: str) -> str:
        """The name of a new variable with this value."""

    def decide(self, condition: str) -> bool:
        """The way to go this time. The other is taken in a later run."""


PROGRAM: ContextVar[Program] = ContextVar("program")


class Symbols:
    """Each element of `names` is a variable or a literal of the program. A single number has no axes."""

    __array_ufunc__ = None  # NumPy's operators then defer to these.
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, names: Any, kind: int) -> None:
        self.names, self.kind = np.asarray(names, object), kind
        self.shape, self.ndim, self.size = self.names.shape, self.names.ndim, self.names.size

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise UnknownMeaningError

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator["Symbols"]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> "Symbols":
        return Symbols(self.names[index], self.kind)

    def __setitem__(self, index: Any, value: Any) -> None:
        value = as_kind(value, self.kind)
        self.names[index] = value.names[()]

    def __bool__(self) -> bool:
        return PROGRAM.get().decide(truth(self).names.item())

    @property
    def T(self) -> "Symbols":
        return Symbols(self.names.T, self.kind)

    def copy(self) -> "Symbols":
        return Symbols(self.names.copy(), self.kind)


def symbols(value: Any) -> Symbols:
    """Constants become literals."""
    if isinstance(value, Symbols):
        return value
    if isinstance(value, list | tuple):
        kind = max(symbols(item).kind for item in value)
        return Symbols(np.stack([as_kind(item, kind).names for item in value]), kind)
    if (array := np.asarray(value)).dtype not in _KINDS:
        raise UnknownMeaningError
    literal = "float32({})" if array.dtype == np.float32 else "({})"
    return Symbols(np.frompyfunc(literal.format, 1, 1)(array), _KINDS[array.dtype])


def as_kind(value: Any, kind: int) -> Symbols:
    value = symbols(value)
    if value.kind > kind:
        raise UnknownMeaningError
    if value.kind == kind:
        return value
    # float32 holds a bool exactly, and does not widen the float32 numbers that it meets.
    return _each("1 if {0} else 0" if kind == INT else ("float32({0})", "float64({0})")[value.kind], kind, value)


def truth(value: Any) -> Symbols:
    value = symbols(value)
    return value if value.kind == BOOL else _each("{0} != 0", BOOL, value)


def elementwise(
    template: str, accepts: range, works_in: int = BOOL, gives: int | None = None
) -> Callable[..., Symbols]:
    """A function whose operands, once mixed, must be of a kind that it `accepts`. It widens them to `works_in`."""
    count = 1 + ("{1}" in template)

    def apply(*operands: Any) -> Symbols:
        mixed = max(symbols(operand).kind for operand in operands)
        if len(operands) != count or mixed not in accepts:  # NumPy takes a further operand for `out`.
            raise UnknownMeaningError
        kind = max(mixed, works_in)
        return _each(template, kind if gives is None else gives, *(as_kind(operand, kind) for operand in operands))

    return apply


def _each(template: str, kind: int, *operands: Symbols) -> Symbols:
    define = np.frompyfunc(lambda *names: PROGRAM.get().define(template.format(*names)), len(operands), 1)
    return Symbols(define(*(operand.names for operand in operands)), kind)


# True + True is True in NumPy but 2 in Python, and they differ on some powers and remainders of integers too.
ANY, BOOLS, NUMBERS, FLOATS = range(BOOL, FLOAT + 1), range(BOOL, INT), range(INT, FLOAT + 1), range(FLOAT, FLOAT + 1)

add, subtract, multiply = (elementwise(f"{{0}} {sign} {{1}}", NUMBERS) for sign in "+-*")
divide = elementwise("{0} / {1}", ANY, FLOAT)
absolute, sqrt = elementwise("abs({0})", NUMBERS), elementwise("math.sqrt({0})", NUMBERS, FLOAT)
maximum, minimum = (elementwise(f"{{0}} if ({{0}} {sign}= {{1}}) | ({{0}} != {{0}}) else {{1}}", ANY) for sign in "><")


def power(base: Any, exponent: Any) -> Symbols:
    if type(exponent) is int and exponent >= 0:  # This compiles to multiplications.
        return elementwise(f"{{0}} ** {exponent}", FLOATS)(base)
    return elementwise("{0} ** {1}", FLOATS)(base, exponent)


def where(condition: Any, chosen: Any, other: Any) -> Symbols:
    kind = max(symbols(chosen).kind, symbols(other).kind)
    return _each("{1} if {0} else {2}", kind, truth(condition), as_kind(chosen, kind), as_kind(other, kind))


def reduction(combine: Callable[..., Symbols], prepare: Callable[[Any], Symbols] = symbols) -> Callable[..., Symbols]:
    def apply(values: Any, axis: int | None = None) -> Symbols:
        values = prepare(values)
        names = values.names.ravel() if axis is None else np.moveaxis(values.names, axis, 0)
        return reduce(combine, Symbols(names, values.kind)).copy()

    return apply


def counted(values: Any) -> Symbols:
    """Sums and products take bools for integers."""
    return as_kind(values, max(INT, symbols(values).kind))


total = reduction(add, counted)


def mean(values: Any, axis: int | None = None) -> Symbols:
    sums = total(values, axis)
    return divide(sums, symbols(values).size // sums.size)


def dot(x: Any, y: Any) -> Symbols:
    x, y = symbols(x), symbols(y)
    if not (0 < x.ndim < 3 and 0 < y.ndim < 3 and x.shape[-1] == len(y)):
        raise UnknownMeaningError
    return total(multiply(x, y), -1) if y.ndim == 1 else total(multiply(x[..., None], y), -2)


OPERATORS: dict[str, Callable[..., Symbols]] = {
    "add": add,
    "sub": subtract,
    "mul": multiply,
    "truediv": divide,
    "floordiv": elementwise("{0} // {1}", FLOATS),
    "mod": elementwise("{0} % {1}", FLOATS),
    "pow": power,
    "matmul": dot,
    "and": elementwise("{0} & {1}", BOOLS),
    "or": elementwise("{0} | {1}", BOOLS),
    "xor": elementwise("{0} != {1}", BOOLS),
}
COMPARISONS = {
    name: elementwise(f"{{0}} {sign} {{1}}", ANY, INT, gives=BOOL)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items()
}
UNARY = {"abs": absolute, "neg": elementwise("-{0}", NUMBERS), "invert": elementwise("not {0}", BOOLS)}
# Each is both a method of an array and a function of NumPy.
METHODS: dict[str, Callable[..., Symbols]] = {
    "sum": total,
    "prod": reduction(multiply, counted),
    "mean": mean,
    "max": reduction(maximum),
    "min": reduction(minimum),
    "any": reduction(OPERATORS["or"], truth),
    "all": reduction(OPERATORS["and"], truth),
    "dot": dot,
    "clip": lambda values, low, high: minimum(maximum(values, low), high),
}


def _reflected(operator: Callable[..., Symbols], right: Symbols, left: Any) -> Symbols:
    return operator(left, right)


def _in_place(operator: Callable[..., Symbols], target: Symbols, operand: Any) -> Symbols:
    """Other names for an array see the change. A single number is only replaced."""
    if target.ndim == 0:
        return operator(target, operand)
    target[...] = operator(target, operand)
    return target


def _add_method(name: str, function: Callable[..., Symbols]) -> None:
    setattr(Symbols, name, lambda *arguments, **keywords: function(*arguments, **keywords))


for _name, _function in (OPERATORS | COMPARISONS | UNARY).items():
    _add_method(f"__{_name}__", _function)
for _name, _function in OPERATORS.items():
    _add_method(f"__r{_name}__", partial(_reflected, _function))
    _add_method(f"__i{_name}__", partial(_in_place, _function))
for _name, _function in METHODS.items():
    _add_method(_name, _function)
