"""Traces functions, writes down their steps for the native module, and checks a model against them."""

from __future__ import annotations

import dis
import linecache
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._native import TraceError
from . import scalars
from .adapt import Adapter
from .arrays import Array, elementwise, objects, operand
from .graph import Graph, Node, reached
from .paths import Paths

# Data of this length stay columns. Shorter ones cost little to trace one by one.
LONG = 200
SAMPLES = 8
# A model agrees with its function to this share of the value, or of the least that was sampled.
AGREEMENT, AGREEMENT_AT_ZERO = 1e-9, 1e-12
# Or to so many times its own rounding error, up to this share.
ROUNDING_ERRORS, MOST_ROUNDING = 100, 1e-4
REMEDY = "Write that step with NumPy, `math` or `scipy.special`, or type the problem as a formula."
_LIBRARIES = ("sa_jit", "numpy", "scipy", "pandas")

T = TypeVar("T")


@dataclass
class Call:
    """`through(function, x, arguments)` gives the values that are wanted, of traced or real `x`."""

    function: Any
    arguments: tuple[Any, ...] = ()
    through: Callable[[Any, Any, tuple[Any, ...]], Any] = lambda function, x, arguments: function(x, *arguments)

    def at(self, x: np.ndarray) -> np.ndarray:
        """NaN where the function raises."""
        try:
            with np.errstate(all="ignore"):
                values = np.ravel(self.through(self.function, np.array(x, dtype=float), self.arguments))
            return np.where(values.imag == 0, values.real, math.nan).astype(float)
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


def _explained(why: Exception, graph: Graph, call: Call) -> TraceError:
    frames, why = graph.failed_in or traceback.walk_tb(why.__traceback__), graph.failure or why
    own = [
        (frame, line)
        for frame, line in frames
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES
    ]
    place = _place(own[-1][0].f_code.co_filename, own[-1][1]) if own else call.place
    cause = str(why) if isinstance(why, TraceError) else f"it raises {type(why).__name__}: {why}"
    return TraceError(f"the function cannot be traced: {cause}\n  {place}\n{REMEDY}")


def _is_guard(why: Exception) -> bool:
    """Whether the function itself said `raise` or `assert`."""
    last = why.__traceback__
    while last is not None and last.tb_next is not None:
        last = last.tb_next
    if last is None or isinstance(why, (TraceError, TypeError)):
        return False
    is_own = str(last.tb_frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES
    return is_own and dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


class Tracer:
    def __init__(
        self, lower: np.ndarray, upper: np.ndarray, whole: np.ndarray, is_literal: bool, long: int = LONG
    ) -> None:
        self.graph, self._is_literal = Graph(lower, upper, whole), is_literal
        self.graph.paths = Paths(self.graph)
        self.graph.long = math.inf if is_literal else long

    def trace(self, call: Call) -> Any:
        """What it returns, on all paths together."""
        graph = self.graph

        def run() -> Any:
            adapter = Adapter(graph, self._is_literal)
            x = objects(graph.variables).view(Array)
            try:
                value = call.through(adapter.adapt(call.function), x, adapter.adapt(call.arguments))
            except Exception as why:
                if graph.failure or not (graph.paths.has_forked and _is_guard(why)):
                    raise
                return math.nan
            if graph.failure:
                raise graph.failure
            value = operand(value)
            if isinstance(value, np.ndarray) and not isinstance(value, Array) and value.dtype.kind not in "biufc":
                raise TraceError(f"it returns {value.tolist()!r}, which is not a number")
            return value

        try:
            with np.errstate(all="ignore"):
                value = graph.paths.explore(run, lambda *parts: elementwise(scalars.select, *parts))
                return elementwise(_real, value)
        except Exception as why:
            raise _explained(why, graph, call) from why

    def recording(
        self,
        names: Sequence[str],
        objective: Any,
        rows: Sequence[tuple[str, Any, float, float]] = (),
        observed: Any = None,
    ) -> tuple[Any, ...]:
        """As the native module takes it. With `observed`, the objective is a model of that column."""
        graph = self.graph
        roots = [graph.operand(each) for each in [objective, *(row[1] for row in rows)]]
        roots += [] if observed is None else [graph.operand(observed)]
        nodes = reached(roots)
        places = {node.number: place for place, node in enumerate(nodes)}
        steps: list[tuple[str, list[int]]] = []
        numbers: list[float] = []
        columns: list[np.ndarray] = []
        for node in nodes:
            if node.operation in ("number", "column"):
                table: list[Any] = numbers if node.operation == "number" else columns
                steps.append((node.operation, [len(table)]))
                table.append(node.value)
            else:
                steps.append(
                    (
                        node.operation,
                        [node.value] if node.operation == "x" else [places[each.number] for each in node.operands],
                    )
                )
        variables = list(zip(names, graph.lower.tolist(), graph.upper.tolist(), graph.whole.tolist(), strict=True))
        outputs = [places[root.number] for root in roots]
        limits = [(label, output, low, high) for (label, _, low, high), output in zip(rows, outputs[1:], strict=False)]
        return variables, steps, numbers, columns, outputs[0], limits, None if observed is None else outputs[-1]


def _real(value: Any) -> Any:
    if scalars.is_complex(value) and not scalars.is_number(value.imag, 0):
        raise TraceError("it returns a complex number; return its `abs` or its `.real` part")
    if scalars.is_number(value, -math.inf):
        raise TraceError("it returns minus infinity")
    return value.real if isinstance(value, (Node, scalars.Complex)) else float(value.real)


def quickly_or_literally(attempt: Callable[[bool], T]) -> T:
    """The quick way of tracing follows most functions. See `Adapter` for the other."""
    try:
        return attempt(False)
    except TraceError:
        pass
    return attempt(True)


def sample_points(graph: Graph, start: np.ndarray | None) -> Iterator[np.ndarray]:
    """Within the bounds, and near the start, where a function that is seldom defined has values."""
    random, lower, upper = np.random.default_rng(0), graph.lower, graph.upper
    centre = np.clip(np.zeros(len(lower)) if start is None else start, lower, upper)
    reach = 2 * np.where(centre == 0, 1, abs(centre))
    for k in range(SAMPLES):
        is_near = start is not None and k % 2 == 0
        near = reach / 20 if is_near else reach
        low = np.where(np.isfinite(lower) & ~np.bool_(is_near), lower, np.maximum(centre - near, lower))
        high = np.where(np.isfinite(upper) & ~np.bool_(is_near), upper, np.minimum(centre + near, upper))
        share = random.random(len(lower))
        x = low * (1 - share) + high * share
        yield np.where(graph.whole, np.clip(np.round(x), np.ceil(lower), np.floor(upper)), np.clip(x, lower, upper))


class Check:
    """Compares a model with the functions that it was traced from. Each call has the number of its values."""

    def __init__(
        self, calls: Sequence[tuple[Call, int]], outputs: Callable[[Any], Any], points: Iterator[np.ndarray]
    ) -> None:
        self._calls, self._outputs = calls, outputs
        samples = [(x, self._expected(x)) for x in points]
        sizes = abs(np.array([values for _, values in samples]))
        self._least = np.nan_to_num(np.fmin.reduce(np.where(sizes > 0, sizes, math.nan), axis=0), posinf=0)
        for x, values in samples:
            self._compare(x, values, is_answer=False)

    def _expected(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([np.resize(call.at(x), count) for call, count in self._calls])

    def at_answer(self, x: np.ndarray, value: float | None = None) -> None:
        self._compare(x, self._expected(x), is_answer=True, value=value)

    def _compare(self, x: np.ndarray, expected: np.ndarray, is_answer: bool, value: float | None = None) -> None:
        values, errors = np.array(self._outputs(x)).T
        values[0] = values[0] if value is None else value
        with np.errstate(all="ignore"):
            rounding = np.fmin(ROUNDING_ERRORS * errors, MOST_ROUNDING * np.maximum(abs(expected), self._least))
            allowed = AGREEMENT * abs(expected) + AGREEMENT_AT_ZERO * self._least + rounding
            agrees = np.where(np.isfinite(expected), abs(values - expected) <= allowed, ~np.isfinite(values))
        owners = [call for call, count in self._calls for _ in range(count)]
        for k in np.flatnonzero(~agrees):
            call = owners[k]
            if not is_answer and call.overflows_at(x):
                continue
            where = np.array2string(x, threshold=8, separator=", ")
            if np.array_equal(call.at(x), call.at(x), equal_nan=True):
                why = f"at x = {where} it gives {expected[k]}, but its trace gives {values[k]}"
                remedy = "Look for a caught exception or a loss of digits, or type the problem as a formula."
            else:
                why = f"two calls at x = {where} give different values"
                remedy = "Draw random numbers once, outside the function, and keep no state that changes its value."
            raise TraceError(f"the function cannot be traced: {why}\n  {call.place}\n{remedy}")
