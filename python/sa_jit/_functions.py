"""A Python objective with its bounds and constraints, as a problem."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _arguments
from ._native import FormulaError, TraceError
from ._original import Original
from ._trace.arrays import items
from ._trace.check import Check, Region
from ._trace.record import Call, Tracer, quickly_or_literally

P = TypeVar("P")


def traced(
    build: Callable[[tuple[Any, ...]], P],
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
        calls, rows = [(objective, 1)], []
        for k, (function, arguments, *ends) in enumerate(given):
            call = Call(function, arguments)
            own = items(tracer.trace(call)).ravel()
            low, high = (
                _arguments.spread(f"the limit of constraint {k}", _arguments.numbers("a limit", end), len(own)).tolist()
                for end in ends
            )
            if not all(a <= b and a < math.inf and b > -math.inf for a, b in zip(low, high, strict=True)):
                raise FormulaError(f"the limits of constraint {k} leave it no value")
            rows += [
                (f"constraint {k}" + f", element {j}" * (len(own) > 1), own[j], low[j], high[j])
                for j in range(len(own))
            ]
            calls.append((call, len(own)))
        problem: Any = build(tracer.recording(labels, values.item(), rows))
        return problem, Check(calls, problem, region, [row[2:] for row in rows])

    problem, check = quickly_or_literally(attempt)
    original = Original(objective, region)
    if start is None:
        return problem, check, original, {}
    inside = region.nearest(start)
    is_defined = np.isfinite(objective.at(inside)).all()
    return problem, check, original, dict(zip(labels, inside.tolist(), strict=True)) if is_defined else {}
