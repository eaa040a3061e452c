"""Traces functions, and writes down their steps for the native module."""

from __future__ import annotations

import linecache
import math
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._native import TraceError
from . import dtypes, scalars
from .adapt import Adapter
from .arrays import Array, objects
from .broadcast import elementwise, operand
from .graph import FLOAT, Graph, Node, reached
from .paths import Paths
from .watch import Watch, is_users, refuse

# Data of this length stay columns. Shorter ones cost little to trace one by one.
LONG = 200
REMEDY = "Write that step with NumPy, `math` or `scipy.special`, or type the problem as a formula."

T = TypeVar("T")


@dataclass
class Call:
    """`through(function, x, arguments)` gives the values that are wanted, of traced or real `x`."""

    function: Any
    arguments: tuple[Any, ...] = ()
    through: Callable[[Any, Any, tuple[Any, ...]], Any] = lambda function, x, arguments: function(x, *arguments)

    def at(self, x: np.ndarray) -> np.ndarray:
        """The values at a point, or NaN where the function raises."""
        with np.errstate(all="ignore"):
            return self.values(x)

    def values(self, x: np.ndarray) -> np.ndarray:
        """`at`, for a caller that has silenced NumPy."""
        try:
            values = np.asarray(self.through(self.function, np.array(x, dtype=float), self.arguments)).ravel()
            real = np.where(values.imag == 0, values.real, math.nan) if values.dtype.kind == "c" else values
            return real.astype(float)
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


def _place(file: str, line: int) -> str:
    return f'File "{file}", line {line}\n    {linecache.getline(file, line).strip()}'.rstrip()


def _explained(why: Exception, watch: Watch, call: Call) -> TraceError:
    frames, why = watch.failed_in or traceback.walk_tb(why.__traceback__), watch.failure or why
    users = [(frame, line) for frame, line in frames if is_users(frame)]
    place = _place(users[-1][0].f_code.co_filename, users[-1][1]) if users else call.place
    cause = str(why) if isinstance(why, TraceError) else f"it raises {type(why).__name__}: {why}"
    return TraceError(f"the function cannot be traced: {cause}\n  {place}\n{REMEDY}")


class Tracer:
    def __init__(
        self, lower: np.ndarray, upper: np.ndarray, whole: np.ndarray, is_literal: bool, long: int = LONG
    ) -> None:
        self.graph, self._is_literal = Graph(lower, upper, whole), is_literal
        self.graph.paths = Paths(self.graph)
        self.graph.long = math.inf if is_literal else long

    def trace(self, call: Call) -> Any:
        """What the call returns, on all paths together."""
        graph, watch = self.graph, self.graph.watch

        def run() -> Any:
            adapter = Adapter(graph, self._is_literal)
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
        nodes = reached(roots)
        places: dict[int, int] = {}
        steps: list[tuple[str, list[int]]] = []
        numbers: list[float] = []
        columns: list[np.ndarray] = []
        for node in nodes:
            operands = [places[each.number] for each in node.operands]
            if node.operation == "checked":
                places[node.number] = operands[0]
                continue
            # A model has no infinities: where one is reached, the point is outside the problem.
            if node.operation == "number":
                operands = [len(numbers)]
                numbers.append(node.value if node.is_finite else math.nan)
            elif node.operation == "column":
                operands = [len(columns)]
                columns.append(np.where(np.isfinite(node.value), node.value, math.nan))
            places[node.number] = len(steps)
            steps.append((node.operation, [node.value] if node.operation == "x" else operands))
        variables = list(zip(names, graph.lower.tolist(), graph.upper.tolist(), graph.whole.tolist(), strict=True))
        outputs = [places[root.number] for root in roots]
        limits = [(label, output, low, high) for (label, _, low, high), output in zip(rows, outputs[1:], strict=False)]
        return variables, steps, numbers, columns, outputs[0], limits, None if observed is None else outputs[-1]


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
