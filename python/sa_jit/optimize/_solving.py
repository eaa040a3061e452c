"""The two modes: the global search, and the descent that falls back on it."""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .._commands import Problem
from .._functions import allowance_of
from .._native import TraceError
from .._pointwise import Answer, Job, Seen, by_calls, descend
from .._trace.record import Call
from ._result import OptimizeResult, OptimizeWarning

# docs/functions.md states it. Under constraints a descent is dense, and past so many variables the search is faster.
MOST_UNDER_CONSTRAINTS = 150
# After a descent that could not tell, a search must gain this share of the value to take its place.
CLEARLY = 1e-9


def _sum_of_squares(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    through, rest = arguments
    residuals = through(function, x, rest)
    return np.sum(np.square(residuals))


def squared(residuals: Call) -> Call:
    return Call(residuals.function, (residuals.through, residuals.arguments), _sum_of_squares)


def _minima(found: Any) -> list[Seen]:
    return [(np.array(list(each.point.values()), dtype=float), each.value) for each in found.minima]


def _best_seen(problem: Problem, found: Any, is_local: bool) -> Seen:
    """A local solver does not follow a function that falls without limit, unless it falls towards a wall."""
    if found.point is None:
        return np.full(len(found.variables), math.nan), math.nan
    seen = [(found.x, problem._original.value(found.x))]
    if found.status in ("unbounded", "not_attained") and found.minima:
        if is_local and found.status == "unbounded" and not problem._original.has_wall_at(found.x):
            seen.clear()
        seen += [(x, problem._original.value(x)) for x, _ in _minima(found)]
    return min(seen, key=lambda each: each[1])


def _stopped_at(job: Job, points: list[Seen]) -> Answer | None:
    """Tells the callback of these points in turn. If it stops the run, this is the answer."""
    for count, (x, value) in enumerate(points if job.callback else (), 1):
        if job.callback and not job.callback(x.copy(), value):
            return Answer("interrupted", x, value, 0.0, np.array([value]), (job.objective.count, 0, count), [(x, value)])
    return None


def _search_trace(job: Job, is_local: bool) -> Answer:
    if job.is_squares:
        job = dataclasses.replace(job, objective=squared(job.objective))
    problem = Problem._from_job(job, allowance_of(job))
    found: Any = problem.minimize(seed=job.seed, time=job.time_left(), target=job.target)
    x, value = _best_seen(problem, found, is_local)
    if job.callback and found.point is not None:
        first = job.first_point()
        seen = [(first, problem._original.value(first))]
        seen += [each for each in reversed(_minima(found)[1:]) if value < each[1] < seen[0][1]]
        if stopped := _stopped_at(job, [*seen, (x, value)]):
            return stopped
    headline = str(found).partition("\n")[0]
    # A guard such as `1e6 if x[0] <= 0 else ...` stands for a bound, and its author wants the point beside it.
    if found.status == "not_attained" and problem._original.has_wall_at(x):
        end, verdict = "settled", "best point found, beside a jump or an edge of the function"
    elif found.status == "minimum":
        # The headline begins with the value and the point, which the result has already.
        end, verdict = "target" if found.target_met else "settled", headline.rpartition(": ")[2]
    else:
        end, verdict = "time" if found.run.stop == "time" else "stuck", headline
    steps = max(found.run.chain_steps, 1)
    excesses = [each.violation or 0.0 for each in found.constraints]
    violation = max(excesses, default=0.0) if found.status == "infeasible" else 0.0
    answer = Answer(end, x, value, violation, np.array([value]), (steps, steps, found.run.chains), _minima(found))
    answer.proved, answer.verdict = bool(end != "stuck" and found.proved and found.attained), verdict
    return answer


def search(job: Job, is_local: bool = False) -> Answer:
    """The global search, on the trace if there is one. For residuals, only the point and the end are of use."""
    try:
        return _search_trace(job, is_local)
    except TraceError as why:
        reason = str(why)
    return by_calls(job, False, reason)


def _is_too_large(job: Job) -> bool:
    return bool(job.constraints) and len(job.variables) > MOST_UNDER_CONSTRAINTS


def _finished(job: Job, found: Answer) -> Answer:
    """The end of a search, with what a descent from there adds: residuals, slopes, curvature and multipliers."""
    if _is_too_large(job) or not np.isfinite(found.x).all() or not (found.is_minimum or job.is_squares):
        return found
    brief = None if found.is_minimum else 1
    again = dataclasses.replace(job, start=found.x.tolist(), looks_elsewhere=False, callback=None, time=None)
    again.most_calls = brief
    end = descend(again) if found.untraced is None else by_calls(again, True, found.untraced)
    if not end.outputs.size:
        return found
    if job.is_squares or (end.violation == 0 and end.value <= found.value):
        found.x, found.value, found.outputs = end.x, end.value, end.outputs
    if job.is_system and end.end != "settled" and found.is_minimum:
        found.end, found.verdict = "stuck", "no root was found"
    if found.untraced is not None:
        found.counts = end.counts[0], found.counts[1] + end.counts[1], found.counts[2]
    found.slopes, found.inverse, found.multipliers = end.slopes, end.inverse, end.multipliers
    return found


def solve(job: Job, is_global: bool, searcher: Callable[[Job, bool], Answer] = search) -> Answer:
    """Descends from the start. It searches instead if that is asked for, or if the descent finds no minimum."""
    if is_global or _is_too_large(job):
        return _finished(job, searcher(job, True))
    job.looks_elsewhere = not job.is_system
    near = descend(job)
    if near.elsewhere is not None:
        x, value = near.elsewhere
        message = f"the descent ended at a value of {near.value:.6g}, but there is {value:.6g} at x = {x}"
        warnings.warn(f'{message}; method="global" looks for the best', OptimizeWarning, stacklevel=4)
    if near.end not in ("stuck", "unbounded"):
        return near
    found = _finished(job, searcher(job, True) if near.untraced is None else by_calls(job, False, near.untraced))
    is_no_better = near.violation == 0 and found.value >= near.value - CLEARLY * abs(near.value)
    if found.is_minimum and is_no_better and near.end == "stuck" and not job.is_system:
        near.end = "settled"
        return near
    return found


def keeping_the_best(run: Callable[..., Answer], *arguments: Any) -> Answer:
    """After Ctrl-C, the exception has the best point so far as its `result`."""
    try:
        return run(*arguments)
    except KeyboardInterrupt as interruption:
        fields = vars(interruption)
        fields.pop("_printed", None)
        best = fields.pop("_answer", None) or fields.get("result")
        if best is not None:
            fields["result"] = OptimizeResult(x=best.x, fun=best.value, success=False, message="interrupted")
        raise
