"""A Python objective with its bounds and constraints, as a problem."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _arguments
from ._native import TraceError
from ._original import Original
from ._pointwise import Job
from ._sources import EQUATIONS, Recording
from ._trace.arrays import items
from ._trace.check import Check, Region
from ._trace.record import Allowance, Call, Tracer, quickly_or_literally

# docs/functions.md states these. A trace may take these seconds, and as long as so many calls for each variable.
SECONDS, CALLS_PER_VARIABLE = 1.0, 1000


class Traced(NamedTuple):
    problem: Any
    # What compares an answer with the function.
    check: Check
    original: Original
    start: dict[str, float]


def job_of(objective: Call, bounds: Any, x0: Any, constraints: Any = (), integrality: Any = None) -> Job:
    """Reads arguments in scipy's forms."""
    if not callable(objective.function):
        raise TypeError(f"the objective must be a function, not {type(objective.function).__name__}")
    start = None if x0 is None else _arguments.start_list(x0)
    variables = _arguments.variables(bounds, None if start is None else len(start), integrality)
    given = _arguments.constraints(constraints, len(variables))
    return Job(objective, variables, start, [(Call(f, arguments), low, high) for f, arguments, low, high in given])


def region_of(job: Job) -> Region:
    lower, upper, whole = map(np.array, zip(*job.variables, strict=True))
    return Region(lower, upper, whole, None if job.start is None else np.array(job.start))


def allowance_of(job: Job) -> Allowance:
    """The time for tracing a function that can be called instead."""
    if job.time is not None:
        return Allowance(job.time / 2, 0, job.objective, job.first_point())
    calls = min(CALLS_PER_VARIABLE * len(job.variables), job.maxfun or np.inf)
    return Allowance(SECONDS, int(calls), job.objective, job.first_point())


def _rows(label: str, outputs: np.ndarray, ends: list[Any]) -> list[tuple[str, Any, float, float]]:
    """A label, a traced value and two ends for each output of a constraint."""
    pairs = enumerate(zip(outputs, _arguments.limits(label, ends, len(outputs)), strict=True))
    return [(f"{label}, element {j}" if len(outputs) > 1 else label, output, *ends) for j, (output, ends) in pairs]


def _zero(function: Any, x: Any, arguments: tuple[Any, ...]) -> float:
    return 0.0


def traced(
    build: Callable[[Recording], Any], job: Job, allowance: Allowance | None = None, may_be_system: bool = False
) -> Traced:
    """The problem that `build` makes of the trace. In a system, each of several values is to be zero."""
    region = region_of(job)
    labels = [f"x[{k}]" for k in range(len(job.variables))]

    def attempt(is_literal: bool) -> tuple[Any, Check]:
        tracer = Tracer(region.lower, region.upper, region.whole, is_literal, allowance=allowance)
        values = items(tracer.trace(job.objective))
        if values.size == 1:
            objective, calls, rows = values.item(), [(job.objective, 1)], []
        elif may_be_system and values.size:
            objective, rows = 0.0, _rows(EQUATIONS, values.ravel(), [0, 0])
            calls = [(Call(job.objective.function, (), _zero), 1), (job.objective, values.size)]
        else:
            shape = f"not an array of the shape {values.shape}"
            raise TraceError(f"the objective must return one number, {shape}\n  {job.objective.place}")
        for k, (call, *ends) in enumerate(job.constraints):
            outputs = items(tracer.trace(call)).ravel()
            rows += _rows(f"constraint {k}", outputs, ends)
            calls.append((call, len(outputs)))
        problem = build(Recording(*tracer.recording(labels, objective, rows)))
        return problem, Check(calls, problem, region, [row[2:] for row in rows])

    problem, check = quickly_or_literally(attempt)
    inside = None if region.start is None else region.nearest(region.start)
    is_defined = inside is not None and np.isfinite(job.objective.at(inside)).all()
    start = dict(zip(labels, inside.tolist(), strict=True)) if inside is not None and is_defined else {}
    return Traced(problem, check, Original(job.objective, region), start)
