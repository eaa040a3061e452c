"""The operations that a function has done on its variables, with equal ones shared."""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .watch import Watch, active, instructions_left, is_tracing, refuse

# docs/limits.md states it.
MOST_STEPS = 3_000_000
STEPS_BETWEEN_LOOKS = 256
# A step that fails the trace if the result depends on it.
NOT_FOLLOWED = "the imaginary part of `wofz`"
COMPARISONS = frozenset({"<", "<=", "=="})
# The operations that lack a value for some finite operands.
PARTIAL = frozenset("div mod pow sqrt ln log2 log10 log1p asin acos acosh atanh gamma lgamma digamma".split())
# The types that a value may have in the real function.
Types = frozenset[type]
FLOAT: Types = frozenset({np.float64})
BOOL: Types = frozenset({np.bool_})
_NEEDS_NUMBER = "this needs a plain number, but gets a value that depends on the variables"
MAYBE_COMPLEX = "`**` of a Python float that may be negative gives a complex number; use np.power"


class Datum(NamedTuple):
    """A number or a column among the arrays of data that come anew with each call. Nothing is known of its values."""

    array: int
    first: int
    stride: int = 0
    # 0 for a single number.
    rows: int = 0


class Rules(NamedTuple):
    """What a traced value does when Python or NumPy asks. The values lie below all that they do, so they are told."""

    call_operator: Callable[..., Any]
    call_ufunc: Callable[[Any, str, Any, dict[str, Any]], Any]
    call_numpy: Callable[[Any, Any, dict[str, Any]], Any]
    scalar_attribute: Callable[[Any, str], Any]
    round_to: Callable[[Any, int], Any]


def _operator(function: Any, ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Any, *other: Any) -> Any:
        operands = (*other, self) if is_reflected else (self, *other)
        if not other or isinstance(other[0], SCALARS):
            return self.rules.call_operator(function, ufunc, *operands)
        if isinstance(other[0], (list, tuple)) or hasattr(other[0], "__array__"):
            return self.rules.call_ufunc(ufunc, "__call__", operands, {})
        if isinstance(other[0], numbers.Number):
            refuse(f"arithmetic with a {type(other[0]).__name__} is not followed; use float")
        return NotImplemented

    return operate


def _both_ways(function: Any, ufunc: np.ufunc) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function, ufunc), _operator(function, ufunc, is_reflected=True)


def _refusing(why: str) -> Callable[..., Any]:
    return lambda *_, **__: refuse(why)


class Symbolic:
    """Anything that NumPy and pandas must hand back to the tracer."""

    __slots__ = ()
    __pandas_priority__ = __array_priority__ = 10_000
    # `dispatch` sets it.
    rules: Rules

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        return self.rules.call_ufunc(ufunc, method, operands, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return self.rules.call_numpy(function, arguments, keywords)

    def __repr__(self) -> str:
        if is_tracing():
            active().allow_text()
        return "<traced>"

    __str__ = __repr__

    def __format__(self, specification: str) -> str:
        return repr(self)

    __reduce_ex__ = _refusing("a value that depends on the variables is pickled")


class Scalar(Symbolic):
    """A real or complex value that depends on the variables."""

    __slots__ = ()
    shape, ndim, size = (), 0, 1
    types: Types

    __add__, __radd__ = _both_ways(operator.add, np.add)
    __sub__, __rsub__ = _both_ways(operator.sub, np.subtract)
    __mul__, __rmul__ = _both_ways(operator.mul, np.multiply)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv, np.divide)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv, np.floor_divide)
    __mod__, __rmod__ = _both_ways(operator.mod, np.remainder)
    __pow__, __rpow__ = _both_ways(operator.pow, np.power)
    __and__, __rand__ = _both_ways(operator.and_, np.bitwise_and)
    __or__, __ror__ = _both_ways(operator.or_, np.bitwise_or)
    __xor__, __rxor__ = _both_ways(operator.xor, np.bitwise_xor)
    __lt__, __gt__ = _both_ways(operator.lt, np.less)
    __le__, __ge__ = _both_ways(operator.le, np.less_equal)
    __eq__ = _operator(operator.eq, np.equal)
    __ne__ = _operator(operator.ne, np.not_equal)
    __neg__ = _operator(operator.neg, np.negative)
    __pos__ = _operator(operator.pos, np.positive)
    __invert__ = _operator(operator.invert, np.invert)
    __abs__ = _operator(abs, np.absolute)
    __floor__ = _operator(math.floor, np.floor)
    __ceil__ = _operator(math.ceil, np.ceil)
    __trunc__ = _operator(int, np.trunc)
    _rounded = _operator(round, np.rint)
    __hash__ = _refusing("a value that depends on the variables is the key of a dict or in a set")
    __complex__ = _refusing(_NEEDS_NUMBER)

    def __round__(self, decimals: int | None = None) -> Any:
        return self._rounded() if decimals is None else self.rules.round_to(self, decimals)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __float__(self) -> float:
        return _number_for_text(math.nan)

    def __int__(self) -> int:
        return int(_number_for_text(0))

    def __copy__(self, memo: Any = None) -> Scalar:
        return self

    __deepcopy__ = __copy__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.rules.scalar_attribute(self, name)


def _number_for_text(number: float) -> float:
    """Only `"%g" % value` may have a plain number, and then as any other text."""
    doing = instructions_left(sys._getframe(2))[0]
    if doing.opname != "BINARY_MODULO" and (doing.opname, doing.argrepr) != ("BINARY_OP", "%"):
        refuse(_NEEDS_NUMBER)
    active().allow_text()
    return number


class Node(Scalar):
    """One real result. With `rows`, it stands for a result in each row of some long columns of data."""

    __slots__ = ("graph", "is_finite", "is_truth", "number", "operands", "operation", "rows", "types", "value")
    graph: Graph
    number: int
    operation: str
    operands: tuple[Node, ...]
    # A leaf's number, column, variable or `Datum`, or how many rows a total is over.
    value: Any
    rows: int
    is_truth: bool
    # Whether its form alone shows that it has a value everywhere.
    is_finite: bool

    @property
    def real(self) -> Node:
        if complex in self.types:
            refuse(MAYBE_COMPLEX)
        return self

    @property
    def imag(self) -> float:
        return 0.0 * self.real.size

    def __bool__(self) -> bool:
        return bool(self.graph.paths.decide(self.graph.operand(self) if self.is_truth else plain(self != 0)))

    def __index__(self) -> int:
        if not all(hasattr(kind, "__index__") for kind in self.types):
            raise TypeError("a float cannot be an index or a count")
        return int(self.graph.paths.whole_value(self.graph.operand(self)))


SCALARS = (Scalar, float, int, complex, np.number, np.bool_)


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def operand_value(node: Node) -> Any:
    """A constant as the number that it is."""
    return node.value if node.operation == "number" else node


def _has_value_everywhere(operation: str, operands: tuple[Node, ...]) -> bool:
    if operation not in PARTIAL:
        return operation != "checked"
    last = operands[-1]
    if last.operation != "number":
        return False
    if operation == "pow":
        return bool(last.value >= 0 and last.value % 1 == 0)
    return operation in ("div", "mod") and last.value != 0


class Graph:
    def __init__(self, lower: np.ndarray, upper: np.ndarray, whole: np.ndarray) -> None:
        self.lower, self.upper, self.whole = lower, upper, whole
        self.nodes: list[Node] = []
        self._shared: dict[tuple[Any, ...], Node] = {}
        # What `ranges` and `nonfinite` have worked out, by node.
        self.ranges: dict[int, Any] = {}
        self.nonfinite: dict[bool, dict[int, Any]] = {False: {}, True: {}}
        self.watch = Watch()
        self.paths: Any = None
        # Data of this length or more stay columns.
        self.long = math.inf
        self.variables = [self._add(("x", k), "x", (), k, 0) for k in range(len(lower))]

    def refuse(self, why: str) -> NoReturn:
        self.watch.refuse(why)

    def _add(self, key: tuple[Any, ...], operation: str, operands: tuple[Node, ...], value: Any, rows: int) -> Node:
        if len(self.nodes) >= MOST_STEPS:
            self.refuse(f"the function takes more than {MOST_STEPS:,} steps")
        if len(self.nodes) % STEPS_BETWEEN_LOOKS == 0:
            self.watch.keep_time()
        node = self._shared[key] = Node()
        node.graph, node.number, node.operation, node.operands = self, len(self.nodes), operation, operands
        node.value, node.rows = value, rows
        chooses_truths = operation == "select" and all(each.is_truth for each in operands[1:])
        node.is_truth = operation in COMPARISONS or chooses_truths
        node.types = BOOL if node.is_truth else FLOAT
        node.is_finite = _has_value_everywhere(operation, operands) and all([each.is_finite for each in operands])
        self.nodes.append(node)
        return node

    def typed(self, node: Node, types: Types) -> Node:
        """The node's step, as a value of other types."""
        if node.types == types:
            return node
        node = self.nodes[node.number]
        key = ("typed", node.number, types)
        if node.types != types and key not in self._shared:
            twin = self._shared[key] = Node()
            for name in Node.__slots__:
                setattr(twin, name, getattr(node, name))
            twin.types = types
        return self._shared.get(key, node)

    def operand(self, value: Any) -> Node:
        if type(value) is Node:
            if value.graph is not self:
                self.refuse("the function uses a value that it kept from an earlier call")
            return self.nodes[value.number]
        is_truth = isinstance(value, (bool, np.bool_))
        number = float(value) if value == value else math.nan
        key = ("number", number, is_truth)
        node = self._shared.get(key)
        if node is None:
            node = self._add(key, "number", (), bool(value) if is_truth else number, 0)
            node.is_truth = is_truth
            node.is_finite = math.isfinite(number)
        return node

    def node(self, operation: str, *values: Any) -> Node:
        operands = tuple(map(self.operand, values))
        key = (operation, *[each.number for each in operands])
        known = self._shared.get(key)
        if known is not None:
            return known
        return self._add(key, operation, operands, None, max([each.rows for each in operands]))

    def column(self, cells: np.ndarray) -> Any:
        if (cells == cells[0]).all():
            return cells[0].item()
        data = cells.astype(float).tobytes()
        key = ("column", data, cells.dtype == bool)
        node = self._shared.get(key)
        if node is None:
            node = self._add(key, "column", (), np.frombuffer(data), len(cells))
            node.is_truth = cells.dtype == bool
            node.types = BOOL if node.is_truth else FLOAT
            node.is_finite = bool(np.isfinite(node.value).all())
        return node

    def datum(self, place: Datum) -> Node:
        key = ("datum", place)
        known = self._shared.get(key)
        return self._add(key, "datum", (), place, place.rows) if known is None else known

    def total(self, term: Node) -> Node:
        """The sum of a term over its rows."""
        key = ("total", term.number)
        known = self._shared.get(key)
        return self._add(key, "total", (self.operand(term),), term.rows, 0) if known is None else known


def reached(roots: Iterable[Node], is_wanted: Callable[[Node], Any] = lambda _: True) -> list[Node]:
    """The wanted nodes that lead to the roots, operands first."""
    seen: dict[int, Node] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node.number not in seen and is_wanted(node):
            seen[node.number] = node
            pending.extend(node.operands)
    return [seen[number] for number in sorted(seen)]
