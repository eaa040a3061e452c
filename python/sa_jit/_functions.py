"""A Python objective with its bounds and constraints, as a problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _arguments
from ._native import FormulaError, TraceError
from ._original import Original
from ._sources import Recording
from ._trace.arrays import items
from ._trace.check import Check, Region
from ._trace.record import Call, Tracer, quickly_or_literally

P = TypeVar("P")


def _rows(label: str, outputs: np.ndarray, ends: list[Any]) -> list[tuple[str, Any, float, float]]:
    """A label, a traced value and two ends for each output of a constraint."""
    lower, upper = (
        _arguments.spread(f"the limit of {label}", _arguments.numbers("a limit", end), len(outputs)).tolist()
        for end in ends
    )
    rows = []
    for j, (output, low, high) in enumerate(zip(outputs, lower, upper, strict=True)):
        if not (low <= high and low < math.inf and high > -math.inf):
            raise FormulaError(f"the limits of {label} leave it no value")
        rows.append((f"{label}, element {j}" if len(outputs) > 1 else label, output, low, high))
    return rows


def traced(
    build: Callable[[Recording], P],
    objective: Call,
    bounds: Any,
    x0: Any,
    constraints: Any = (),
    integrality: Any = None,
    names: Sequence[str] | None = None,
) -> tuple[P, Check, Original, dict[str, float]]:
    """The problem that `build` makes of the trace, the check that it passed, the objective, and the start by name."""
    if not callable(objective.function):
        raise TypeError(f"the objective must be a function, not {type(objective.function).__name__}")
    start = _arguments.start(x0)
    lower, upper = _arguments.box(bounds, None if start is None else len(start))
    count = len(lower)
    whole = _arguments.spread("integrality", _arguments.numbers("integrality", integrality, 0), count) != 0
    given = list(_arguments.constraints(constraints, count))
    region = Region(lower, upper, whole, start)
    labels = names or [f"x[{k}]" for k in range(count)]

    def attempt(is_literal: bool) -> tuple[P, Check]:
        tracer = Tracer(lower, upper, whole, is_literal)
        values = items(tracer.trace(objective))
        if values.size != 1:
            raise TraceError(
                f"the objective must return one number, not an array of the shape {values.shape}\n  {objective.place}"
            )
        calls = [(objective, 1)]
        rows = []
        for k, (function, arguments, *ends) in enumerate(given):
            call = Call(function, arguments)
            outputs = items(tracer.trace(call)).ravel()
            rows += _rows(f"constraint {k}", outputs, ends)
            calls.append((call, len(outputs)))
        problem: Any = build(Recording(*tracer.recording(labels, values.item(), rows)))
        return problem, Check(calls, problem, region, [row[2:] for row in rows])

    problem, check = quickly_or_literally(attempt)
    original = Original(objective, region)
    if start is None:
        return problem, check, original, {}
    inside = region.nearest(start)
    is_defined = np.isfinite(objective.at(inside)).all()
    return problem, check, original, dict(zip(labels, inside.tolist(), strict=True)) if is_defined else {}
