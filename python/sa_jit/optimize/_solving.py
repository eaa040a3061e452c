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
from .._native import FormulaError
from .._pointwise import Answer, Job, Seen, by_calls, descend
from .._trace.record import Call
from ._feasibility import move_inside
from ._result import OptimizeResult, OptimizeWarning

Searcher = Callable[[Job, bool], Answer]

# docs/functions.md states it. Under constraints a descent is dense, and past so many variables the search is faster.
MOST_UNDER_CONSTRAINTS = 150
# After a descent that could not tell, a search must gain this share of the value to take its place.
CLEARLY = 1e-9


def _sum_of_squares(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    through, rest = arguments
    return np.sum(np.square(through(function, x, rest)))


def squared(residuals: Call) -> Call:
    return Call(residuals.function, (residuals.through, residuals.arguments), _sum_of_squares, residuals.calls)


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
            return Answer("interrupted", x, value, 0.0, np.array([value]), 0, count, [(x, value)])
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
    excesses = [each.violation or 0.0 for each in found.constraints]
    violation = max(excesses, default=0.0) if found.status == "infeasible" else 0.0
    answer = Answer(end, x, value, violation, np.array([value]), 0, found.run.chains, _minima(found))
    answer.proved, answer.verdict = bool(end != "stuck" and found.proved and found.attained), verdict
    return answer


def search_by_calls(job: Job, why: str) -> Answer:
    return by_calls(job, False, why)


def search(job: Job, is_local: bool = False, untraced: Callable[[Job, str], Answer] = search_by_calls) -> Answer:
    """The global search, on the trace if there is one. For residuals, only the point and the end are of use."""
    try:
        return _search_trace(job, is_local)
    except FormulaError as why:
        reason = str(why)
    return untraced(job, reason)


def _is_too_large(job: Job) -> bool:
    return bool(job.constraints) and len(job.variables) > MOST_UNDER_CONSTRAINTS


def _finished(job: Job, found: Answer) -> Answer:
    """The end of a search, with what a descent from there adds: residuals, slopes, curvature and multipliers."""
    is_wanted = job.is_squares or (job.wants_curvature and found.is_minimum and not _is_too_large(job))
    if not is_wanted or not np.isfinite(found.x).all():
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
        found.end, found.verdict, found.proved = "stuck", "no root was found", False
    found.slopes, found.inverse, found.multipliers = end.slopes, end.inverse, end.multipliers
    return found


def _warn_of(near: Answer) -> None:
    assert near.elsewhere is not None
    x, value = near.elsewhere
    message = f"the descent ended at a value of {near.value:.6g}, but there is {value:.6g} at x = {x}"
    warnings.warn(f'{message}; method="global" looks for the best', OptimizeWarning, stacklevel=4)


def _after(job: Job, near: Answer, searcher: Searcher) -> Answer:
    """The search that follows a descent which found no minimum, or could not tell."""
    found = _finished(job, searcher(job, True) if near.untraced is None else search_by_calls(job, near.untraced))
    is_no_better = near.violation == 0 and found.value >= near.value - CLEARLY * abs(near.value)
    if found.is_minimum and is_no_better and near.end == "stuck" and not job.is_system:
        near.end = "settled"
        return near
    return found


def solve(job: Job, is_global: bool = True, searcher: Searcher = search) -> Answer:
    """Searches, or descends from the start. After Ctrl-C, the exception has the best point so far as its `result`."""
    try:
        if is_global or (job.constraints and _is_too_large(job)):
            answer = _finished(job, searcher(job, job.wants_curvature))
        else:
            job.looks_elsewhere = not job.is_system
            answer = descend(job)
            if answer.elsewhere is not None:
                _warn_of(answer)
            if answer.end in ("stuck", "unbounded"):
                answer = _after(job, answer, searcher)
    except KeyboardInterrupt as interruption:
        fields = vars(interruption)
        fields.pop("_printed", None)
        if best := fields.pop("_answer", None) or fields.get("result"):
            fields["result"] = OptimizeResult(x=best.x, fun=best.value, success=False, message="interrupted")
        raise
    if job.constraints and answer.is_minimum:
        move_inside(job, answer)
    answer.calls = job.objective.count
    if job.has_pairs:
        answer.calls_for_slopes = answer.calls
    return answer
