"""Traces functions, and writes down their steps for the native module."""

from __future__ import annotations

import linecache
import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

import numpy as np

from .._native import Template, TraceError
from . import dtypes, scalars
from .adapt import Adapter
from .arrays import Array, Long, items, objects
from .broadcast import elementwise, operand
from .graph import FLOAT, NOT_FOLLOWED, Datum, Graph, Node, reached
from .paths import Paths
from .watch import Watch, is_users, refuse

# Data of this length stay columns. Shorter ones cost little to trace one by one.
LONG = 200
REMEDY = "Write that step with NumPy, `math` or `scipy.special`, or type the problem as a formula."

T = TypeVar("T")


def directly(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    return function(x, *arguments)


@dataclass
class Call:
    """`through(function, x, arguments)` gives the values that are wanted, of traced or real `x`."""

    function: Any
    arguments: tuple[Any, ...] = ()
    through: Callable[[Any, Any, tuple[Any, ...]], Any] = directly
    # Its one item counts the calls with numbers that have returned. Other views of the function share it.
    calls: list[int] = field(default_factory=lambda: [0])

    @property
    def count(self) -> int:
        return self.calls[0]

    def numbers(self, x: np.ndarray) -> np.ndarray:
        """The values at a point, which it may change. One that is complex is NaN."""
        values = np.asarray(self.through(self.function, x, self.arguments)).ravel()
        self.calls[0] += 1
        if values.dtype is dtypes.REAL:
            return values
        if values.dtype.kind == "c":
            return np.where(values.imag == 0, values.real, math.nan).astype(float)
        if values.dtype.kind not in "biuf" and not all(hasattr(value, "__float__") for value in values.tolist()):
            raise TypeError(f"the function returns {values.tolist()[0]!r}, which is not a number\n  {self.place}")
        return values.astype(float)

    def at(self, x: np.ndarray) -> np.ndarray:
        """The values at a point, or NaN where the function raises."""
        with np.errstate(all="ignore"):
            return self.values(x)

    def values(self, x: np.ndarray) -> np.ndarray:
        """`at`, for a caller that has silenced NumPy."""
        try:
            return self.numbers(np.array(x, dtype=float))
        except Exception:
            return np.full(1, math.nan)

    def overflows_at(self, x: np.ndarray) -> bool:
        try:
            with np.errstate(all="ignore", over="raise", under="raise"):
                self.through(self.function, np.array(x, dtype=float), self.arguments)
        except Exception as why:
            return isinstance(why, (FloatingPointError, OverflowError))
        return False

    @property
    def place(self) -> str:
        function = getattr(self.function, "func", self.function)
        code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
        return repr(function) if code is None else _place(code.co_filename, code.co_firstlineno)


class Allowance:
    """The time for tracing: some seconds, and then as long as so many calls with numbers would take."""

    def __init__(self, seconds: float, calls: int, call: Call, x: np.ndarray) -> None:
        self._end, self._calls, self._call, self._x = monotonic() + seconds, calls, call, x

    def is_spent(self) -> bool:
        began = monotonic()
        if began > self._end and self._calls:
            calls, self._calls = self._calls, 0
            self._call.at(self._x)
            self._end += calls * (monotonic() - began)
        return began > self._end


@dataclass
class _Steps:
    """The nodes that lead to some roots, as the native module takes them."""

    steps: list[tuple[str, list[int]]] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    columns: list[np.ndarray] = field(default_factory=list)
    data: list[Any] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)

    @classmethod
    def to(cls, roots: list[Node]) -> _Steps:
        found = cls()
        places: dict[int, int] = {}
        for node in reached(roots):
            operands = [places[each.number] for each in node.operands]
            if node.operation == "checked":
                places[node.number] = operands[0]
            else:
                places[node.number] = len(found.steps)
                found.steps.append((node.operation, operands or [found._leaf(node)]))
            if node.operation == NOT_FOLLOWED:
                raise TraceError(f"the function cannot be traced: {NOT_FOLLOWED} is not followed")
        found.outputs = [places[root.number] for root in roots]
        return found

    def _leaf(self, node: Node) -> int:
        """Its place in its own list. A model has no infinities: where one is reached, the point is outside."""
        if node.operation == "number":
            self.numbers.append(node.value if node.is_finite else math.nan)
            return len(self.numbers) - 1
        if node.operation == "column":
            self.columns.append(np.where(np.isfinite(node.value), node.value, math.nan))
            return len(self.columns) - 1
        if node.operation == "datum":
            self.data.append(node.value)
            return len(self.data) - 1
        return int(node.value)


def _place(file: str, line: int) -> str:
    return f'File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'.rstrip()


def _explained(why: Exception, watch: Watch, call: Call) -> TraceError:
    frames, why = watch.failed_in or traceback.walk_tb(why.__traceback__), watch.failure or why
    users = [(frame, line) for frame, line in frames if is_users(frame)]
    place = _place(users[-1][0].f_code.co_filename, users[-1][1]) if users else call.place
    cause = str(why) if isinstance(why, TraceError) else f"it raises {type(why).__name__}: {why}"
    return TraceError(f"the function cannot be traced: {cause}\n  {place}\n{REMEDY}")


class Tracer:
    """The values of the floats and arrays in `data` stay unknown."""

    def __init__(
        self,
        lower: np.ndarray,
        upper: np.ndarray,
        whole: np.ndarray,
        is_literal: bool,
        long: int = LONG,
        allowance: Allowance | None = None,
        data: Sequence[Any] = (),
    ) -> None:
        self.graph, self._is_literal, self._data = Graph(lower, upper, whole), is_literal, data
        if allowance is not None:
            self.graph.watch.is_late = allowance.is_spent
        self.graph.paths = Paths(self.graph)
        self.graph.long = math.inf if is_literal else long

    def trace(self, call: Call) -> Any:
        """What the call returns, on all paths together."""
        graph, watch = self.graph, self.graph.watch

        def run() -> Any:
            adapter = Adapter(graph, self._is_literal, self._data)
            x = objects(graph.variables).view(Array)
            try:
                value = call.through(adapter.adapt(call.function), x, adapter.adapt(call.arguments))
            except Exception as why:
                if watch.failure or not (graph.paths.has_forked and watch.is_guard(why, why.__traceback__)):
                    raise
                value = math.nan
            watch.end_run()
            # Where it is complex, the point is outside the problem, as it is where the step is undefined.
            value = operand(dtypes.typed(value, FLOAT) if dtypes.may_be_complex(value) else value)
            if isinstance(value, np.ndarray) and not isinstance(value, Array) and value.dtype.kind not in "biufc":
                refuse(f"it returns {value.tolist()!r}, which is not a number")
            return value

        try:
            with watch.tracing(), np.errstate(all="ignore"):
                value = graph.paths.explore(run, lambda *parts: elementwise(scalars.select, *parts))
                return elementwise(_real, value)
        except Exception as why:
            raise _explained(why, watch, call) from why

    def recording(
        self,
        names: Sequence[str],
        objective: Any,
        rows: Sequence[tuple[str, Any, float, float]] = (),
        observed: Any = None,
    ) -> tuple[Any, ...]:
        """The steps as the native module takes them. With `observed`, the objective is a model of that column."""
        graph = self.graph
        roots = [graph.operand(each) for each in [objective, *(row[1] for row in rows)]]
        roots += [] if observed is None else [graph.operand(observed)]
        found = _Steps.to(roots)
        variables = list(zip(names, graph.lower.tolist(), graph.upper.tolist(), graph.whole.tolist(), strict=True))
        objective, *rest = found.outputs
        limits = [(label, output, low, high) for (label, _, low, high), output in zip(rows, rest, strict=False)]
        last = None if observed is None else rest[-1]
        return variables, found.steps, found.numbers, found.columns, objective, limits, last

    def template(self, calls: Sequence[Call]) -> Template:
        """The outputs of all the calls in turn, with the unknown data left open."""
        roots: list[Node] = []
        for value in map(self.trace, calls):
            term = value.terms.item() if isinstance(value, Long) and value.is_lazy and value.terms.size == 1 else None
            roots += map(self.graph.operand, [term] if isinstance(term, Node) and term.rows else items(value).ravel())
        found = _Steps.to(roots)
        # The constant columns are further arrays of data.
        steps = [("datum", [len(found.data) + at[0]]) if name == "column" else (name, at) for name, at in found.steps]
        columns = [Datum(len(self._data) + k, 0, 1, len(cells)) for k, cells in enumerate(found.columns)]
        return Template(len(self.graph.lower), steps, found.numbers, found.data + columns, found.columns, found.outputs)


def _real(value: Any) -> Any:
    if scalars.is_complex(value) and not scalars.is_number(value.imag, 0):
        refuse("it returns a complex number; return its `abs` or its `.real` part")
    if scalars.is_number(value, -math.inf):
        refuse("it returns minus infinity")
    return value.real if isinstance(value, (Node, scalars.Complex)) else float(value.real)


def quickly_or_literally(attempt: Callable[[bool], T]) -> T:
    """The quick way of tracing follows most functions. See `Adapter` for the other."""
    try:
        return attempt(False)
    except TraceError:
        pass
    return attempt(True)
