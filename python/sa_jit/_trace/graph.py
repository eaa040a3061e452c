"""The operations that a function has done on its variables, with equal ones shared."""

from __future__ import annotations

import dis
import math
import sys
import traceback
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from .._native import TraceError

# docs/limits.md states it.
MOST_STEPS = 3_000_000
COMPARISONS = frozenset({"<", "<=", "=="})


def _dispatch() -> Any:
    from . import dispatch

    return dispatch


def _operator(ufunc: np.ufunc, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(self: Any, *other: Any) -> Any:
        operands = (*other, self) if is_reflected else (self, *other)
        if not other or isinstance(other[0], SCALARS):
            return OPERATIONS[ufunc.__name__](*map(plain, operands))
        if isinstance(other[0], (list, tuple)) or hasattr(other[0], "__array__"):
            return self.__array_ufunc__(ufunc, "__call__", *operands)
        return NotImplemented

    return operate


class Symbolic:
    """Anything that NumPy and pandas must hand back to the tracer."""

    __slots__ = ()
    __pandas_priority__ = __array_priority__ = 10_000

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        return _dispatch().call_ufunc(ufunc, method, operands, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _dispatch().call_numpy(function, arguments, keywords)

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return "<traced>"

    __str__ = __repr__


class Scalar(Symbolic):
    """A real or complex value that depends on the variables. It passes for one of NumPy's scalars."""

    __slots__ = ()
    shape, ndim, size = (), 0, 1

    __add__, __radd__ = _operator(np.add), _operator(np.add, True)
    __sub__, __rsub__ = _operator(np.subtract), _operator(np.subtract, True)
    __mul__, __rmul__ = _operator(np.multiply), _operator(np.multiply, True)
    __truediv__, __rtruediv__ = _operator(np.divide), _operator(np.divide, True)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _operator(np.floor_divide, True)
    __mod__, __rmod__ = _operator(np.remainder), _operator(np.remainder, True)
    __pow__, __rpow__ = _operator(np.power), _operator(np.power, True)
    __and__ = __rand__ = _operator(np.bitwise_and)
    __or__ = __ror__ = _operator(np.bitwise_or)
    __xor__ = __rxor__ = _operator(np.bitwise_xor)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)
    __eq__, __ne__ = _operator(np.equal), _operator(np.not_equal)
    __neg__, __pos__, __invert__ = _operator(np.negative), _operator(np.positive), _operator(np.invert)
    __abs__, __floor__, __ceil__ = _operator(np.absolute), _operator(np.floor), _operator(np.ceil)
    __trunc__ = _operator(np.trunc)
    __hash__ = object.__hash__

    def __round__(self, decimals: int | None = None) -> Any:
        return OPERATIONS["round"](self, decimals or 0)

    def __copy__(self, memo: Any = None) -> Scalar:
        return self

    __deepcopy__ = __copy__

    def __getattr__(self, name: str) -> Any:
        if name in OPERATIONS:
            # NumPy's loops over plain objects call a method of the ufunc's name.
            return lambda *others: OPERATIONS[name](self, *others)
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_dispatch().dense(self), name)


class Node(Scalar):
    """One real result. With `rows`, it stands for a result in each row of some long columns of data."""

    __slots__ = ("graph", "is_truth", "number", "operands", "operation", "rows", "value")
    graph: Graph
    number: int
    operation: str
    operands: tuple[Node, ...]
    # A leaf's number, column or variable, or how many rows a total is over.
    value: Any
    rows: int
    is_truth: bool

    @property
    def real(self) -> Node:
        return self

    @property
    def imag(self) -> float:
        return 0.0

    def __bool__(self) -> bool:
        return bool(self.graph.paths.decide(OPERATIONS["truth"](self)))

    def __index__(self) -> int:
        return int(self.graph.paths.whole_value(self))

    def __float__(self) -> float:
        # `"%g" % value` only makes text, as in a log of the calls.
        caller = sys._getframe(1)
        doing = next(each for each in dis.get_instructions(caller.f_code) if each.offset >= caller.f_lasti)
        if doing.opname == "BINARY_MODULO" or (doing.opname, doing.argrepr) == ("BINARY_OP", "%"):
            return math.nan
        self.graph.refuse("this needs a plain number, but gets a value that depends on the variables")

    def __int__(self) -> int:
        self.graph.refuse("this needs a plain integer, but gets a value that depends on the variables")


SCALARS = (Scalar, float, int, complex, np.number, np.bool_)
# By the names of NumPy's ufuncs. `scalars` fills it.
OPERATIONS: dict[str, Callable[..., Any]] = {}
# Functions of whole arrays, by their names in NumPy or scipy. Each is called only if some argument is symbolic.
ROUTINES: dict[str, Callable[..., Any]] = {}


def routine(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def enter(function: Callable[..., Any]) -> Callable[..., Any]:
        ROUTINES.update(dict.fromkeys(names, function))
        return function

    return enter


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def operand_value(node: Node) -> Any:
    """A constant as the number that it is."""
    return node.value if node.operation == "number" else node


class Graph:
    def __init__(self, lower: np.ndarray, upper: np.ndarray, whole: np.ndarray) -> None:
        self.lower, self.upper, self.whole = lower, upper, whole
        self.nodes: list[Node] = []
        self._shared: dict[tuple[Any, ...], Node] = {}
        # What is known of where each node has a value.
        self.domains: dict[int, Any] = {}
        # Kept, since the function may catch it.
        self.failure: TraceError | None = None
        self.failed_in: list[tuple[Any, int]] = []
        self.paths: Any = None
        # Data of this length or more stay columns.
        self.long = math.inf
        self.variables = [self._add(("x", k), "x", (), k, 0) for k in range(len(lower))]

    def refuse(self, why: str) -> NoReturn:
        self.failure, self.failed_in = TraceError(why), list(traceback.walk_stack(sys._getframe()))[::-1]
        raise self.failure

    def _add(self, key: tuple[Any, ...], operation: str, operands: tuple[Node, ...], value: Any, rows: int) -> Node:
        if len(self.nodes) >= MOST_STEPS:
            self.refuse(f"the function takes more than {MOST_STEPS:,} steps")
        node = self._shared[key] = Node()
        node.graph, node.number, node.operation, node.operands = self, len(self.nodes), operation, operands
        node.value, node.rows = value, rows
        node.is_truth = operation in COMPARISONS or (
            operation == "select" and all(each.is_truth for each in operands[1:])
        )
        self.nodes.append(node)
        return node

    def operand(self, value: Any) -> Node:
        if type(value) is Node:
            if value.graph is not self:
                self.refuse("the function uses a value that it kept from an earlier call")
            return value
        # A model has no infinities: where one arises, the point is outside the problem.
        number = float(value) if math.isfinite(value) else math.nan
        key = ("number", number, isinstance(value, bool))
        node = self._shared.get(key)
        if node is None:
            node = self._add(key, "number", (), value if isinstance(value, bool) else number, 0)
            node.is_truth = isinstance(value, bool)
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
        data = np.where(np.isfinite(cells), cells, math.nan).astype(float).tobytes()
        key = ("column", data, cells.dtype == bool)
        node = self._shared.get(key)
        if node is None:
            node = self._add(key, "column", (), np.frombuffer(data), len(cells))
            node.is_truth = cells.dtype == bool
        return node

    def total(self, term: Node) -> Node:
        """The sum over its rows."""
        key = ("total", term.number)
        known = self._shared.get(key)
        return self._add(key, "total", (term,), term.rows, 0) if known is None else known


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
