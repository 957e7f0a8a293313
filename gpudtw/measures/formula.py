"""The formula of a measure's cell. `Measure.cell` is called once, on values that record what is done to them.

Each backend prints the record in its own language, so both do the same operations in the same order.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

# An operation and its operands. The leaves are ("x", feature), ("y", feature), ("input", name) and ("number", value).
Node: TypeAlias = tuple[Any, ...]
LEAVES = "x", "y", "input", "number"


class Value:
    """A number in a cell. It can be added, subtracted, multiplied and negated, and has an `abs`."""

    def __init__(self, *node: Any) -> None:
        self.node = node

    def __add__(self, other: "Operand") -> "Value":
        # Fusing by rule, rather than as each compiler sees fit, gives every kernel the same bits.
        for product, rest in (self, other), (other, self):
            if isinstance(product, Value) and product.node[0] == "multiply":
                return Value("multiply_add", *product.node[1:], _node(rest))
        return _apply("add", self, other)

    def __sub__(self, other: "Operand") -> "Value":
        return self + -other if "multiply" in (self.node[0], _node(other)[0]) else _apply("subtract", self, other)

    def __mul__(self, other: "Operand") -> "Value":
        return _apply("multiply", self, other)

    def __neg__(self) -> "Value":
        if self.node[0] == "multiply":
            return Value("multiply", ("negate", self.node[1]), self.node[2])
        return _apply("negate", self)

    def __abs__(self) -> "Value":
        return _apply("magnitude", self)


Operand: TypeAlias = Value | float


def least(first: Operand, *others: Operand) -> Value:
    return reduce(lambda a, b: _apply("lesser", a, b), others, Value(*_node(first)))


def greatest(first: Operand, second: Operand) -> Value:
    return _apply("greater", first, second)


def if_within(value: Value, limit: Operand, then: Operand, otherwise: Operand) -> Value:
    return _apply("if_within", value, limit, then, otherwise)


class Point:
    """One of a cell's two points. It has a `value`, the value `before` it, and each of the measure's `features`."""

    def __init__(self, side: str) -> None:
        self._side = side

    def __getattr__(self, feature: str) -> Value:
        return Value(self._side, feature)


class Cell:
    """What a cell is computed from. A step `up` consumes a point of x, one `left` a point of y, a `diagonal` both.

    A feature stands for each channel inside `total` and `norm`, and for the first outside them.
    """

    def __init__(self, multichannel: bool, cost: str, penalised: bool) -> None:
        self.x, self.y = Point("x"), Point("y")
        self.gap = self.x.value - self.y.value
        self.diagonal, self.up, self.left = (Value("input", name) for name in ("diagonal", "up", "left"))
        self.parameter, self.by_lag = Value("input", "parameter"), Value("input", "by_lag")
        self._multichannel, self._cost, self._penalised = multichannel, cost, penalised

    def total(self, each: Value) -> Value:
        """The sum over the channels."""
        return Value("total", (each + Value("input", "sum")).node) if self._multichannel else each

    def norm(self, each: Value) -> Value:
        """The Euclidean length over the channels."""
        return _apply("root", self.total(each * each)) if self._multichannel else abs(each)

    def best(self, diagonal: Value, up: Value, left: Value) -> Value:
        """The least of the three ways into the cell. A cell has one such choice, which its path records."""
        return _apply("best", diagonal, up, left)

    @property
    def point_cost(self) -> Value:
        """That of the option `cost`."""
        if self._cost == "euclidean":
            return self.norm(self.gap)
        return self.total(abs(self.gap) if self._cost == "absolute" else self.gap * self.gap)

    @property
    def unbounded_point_cost(self) -> Value:
        """The same, but infinite against padding, as a square is by itself."""
        return (self.point_cost + self.point_cost) * 0.5 if self._cost == "absolute" else self.point_cost

    @property
    def cheapest(self) -> Value:
        """The best neighbour, with the option `penalty` on those off the diagonal."""
        aside = [cell + self.parameter if self._penalised else cell for cell in (self.up, self.left)]
        return self.best(self.diagonal, *aside)


class Formula(NamedTuple):
    """A cell, as the kernels take it. Each channel of a point has one plane for each name in `planes`."""

    cell: Node
    planes: tuple[str, ...]  # "value" comes first, and any "by_lag" last
    multichannel: bool

    @staticmethod
    def of(cell: Value, multichannel: bool) -> "Formula":
        nodes = list(_walk(cell.node))
        if len({node for node in nodes if node[0] == "best"}) != 1:
            raise ValueError("A measure's cell must choose among its neighbours once, with `best` or `cheapest`.")
        features = dict.fromkeys(["value", *(node[1] for node in nodes if node[0] in ("x", "y"))])
        return Formula(cell.node, (*features, *["by_lag"] * (("input", "by_lag") in nodes)), multichannel)

    @property
    def has_lags(self) -> bool:
        return self.planes[-1] == "by_lag"

    @property
    def totals(self) -> list[Node]:
        """Each adds one channel's term to the input "sum"."""
        return list(dict.fromkeys(node for node in _walk(self.cell) if node[0] == "total"))

    @property
    def effort(self) -> float:
        """Roughly the time of a cell, in cells of DTW, which has two operations besides its choice."""
        return (len({node for node in _walk(self.cell) if node[0] not in LEAVES}) + 1) / 4


def printed(node: Node, known: Callable[[Node], Any], apply: Callable[..., Any]) -> Any:
    """`known` gives the leaves and the totals. `apply` takes an operation's name and its printed operands."""
    if node[0] in (*LEAVES, "total"):
        return known(node)
    return apply(node[0], *(printed(operand, known, apply) for operand in node[1:]))


def _node(operand: Operand) -> Node:
    return operand.node if isinstance(operand, Value) else ("number", float(operand))


def _apply(operation: str, *operands: Operand) -> Value:
    return Value(operation, *map(_node, operands))


def _walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in () if node[0] in LEAVES else node[1:]:
        yield from _walk(operand)
