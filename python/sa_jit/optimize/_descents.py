"""scipy's local minimisers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import as_tuple
from .._functions import job_of
from .._native import FormulaError
from .._pointwise import Answer, Job
from .._trace.record import Call
from ._callbacks import Callback, adapted
from ._options import give_slopes, is_global, objective_of
from ._result import OptimizeResult, curvature_of, result_of
from ._solving import solve

_METHODS = """nelder-mead powell cg bfgs newton-cg l-bfgs-b tnc cobyla cobyqa slsqp trust-constr dogleg trust-ncg
    trust-exact trust-krylov""".split()
# The calls of one of scipy's iterations: for each variable, and beside those.
CALLS_PER_VARIABLE, CALLS_PER_ITERATION = 2, 4
# Where a method's differ from the usual ones, its statuses at a minimum, at a limit, and where no point is feasible.
_STATUSES = {"slsqp": (0, 9, 4), "trust-constr": (1, 0, 4), "tnc": (0, 3, -1)}
_USUAL_STATUSES = (0, 1, 2)
_FAILED, _STOPPED = 2, 99
_GOLDEN = (3 - math.sqrt(5)) / 2


def _status(answer: Answer, method: str) -> int:
    at_minimum, at_limit, infeasible = _STATUSES.get(method, _USUAL_STATUSES)
    if answer.is_minimum:
        return at_minimum
    if answer.end in ("calls", "time"):
        return at_limit
    return _STOPPED if answer.end == "interrupted" else infeasible if 0 < answer.violation < math.inf else _FAILED


def _limit(job: Job, options: Mapping[str, Any]) -> None:
    job.maxfun = options.get("maxfun") or options.get("maxfev")
    if options.get("maxiter") is not None:
        job.most_calls = 1 + options["maxiter"] * (CALLS_PER_VARIABLE * len(job.variables) + CALLS_PER_ITERATION)


def _slsqp_multipliers(job: Job, answer: Answer) -> np.ndarray:
    """Those of the equalities, and then for each constraint those of its lower limits and of its upper ones."""
    equalities, inequalities, first = [], [], 0
    for call, *ends in job.constraints:
        count = call.at(answer.x).size
        own = np.array(answer.multipliers[first : first + count] or [math.nan] * count)
        lower, upper = (np.broadcast_to(np.asarray(end, dtype=float).ravel(), count) for end in ends)
        equalities += own[lower == upper].tolist()
        inequalities += np.maximum(own, 0)[np.isfinite(lower) & (lower < upper)].tolist()
        inequalities += np.maximum(-own, 0)[np.isfinite(upper) & (lower < upper)].tolist()
        first += count
    return np.array(equalities + inequalities)


def minimize(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    method: str | Callback | None = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: float | None = None,
    callback: Callback | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    time: float | None = None,
) -> OptimizeResult:
    """Descends from `x0` to a minimum of `fun(x, *args)`, within bounds and constraints.

    It warns if it sees a better minimum. `method="global"` searches for the best one, as it also does if the descent
    finds none. Of the `options` it reads `maxiter`, `maxfun`, `maxfev` and `workers`. Only a black box uses `jac`.
    `hess_inv` is the inverse of the Hessian itself, for up to 200 variables, or 30 of a black box.
    """
    searches = is_global(method, _METHODS)
    name = method.lower() if isinstance(method, str) else "slsqp" if constraints else ""
    job = job_of(objective_of(fun, as_tuple(args), jac), bounds, x0, constraints)
    job.time, job.wants_curvature = time, True
    job.callback = adapted(callback, lambda at: (at,), True) if name == "trust-constr" else adapted(callback)
    if options:
        _limit(job, options)
        job.workers = options.get("workers")
    give_slopes(job, jac)
    answer = solve(job, searches)
    result = result_of(answer, _status(answer, name))
    result.update(curvature_of(answer))
    if job.constraints:
        result.maxcv = result.constr_violation = answer.violation
    if name == "slsqp" or job.constraints:
        result.multipliers = _slsqp_multipliers(job, answer)
    return result


def _of_one_number(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    return function(x[0], *arguments)


def minimize_scalar(
    fun: Callable[..., Any],
    bracket: Sequence[float] | None = None,
    bounds: Sequence[float] | None = None,
    args: Any = (),
    method: str | Callback | None = None,
    tol: float | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    time: float | None = None,
) -> OptimizeResult:
    """Descends to a minimum of `fun(x, *args)`, a function of one number.

    It stays within `bounds`, or within a `bracket` of three points. From a `bracket` of two, by default 0 and 1, it
    goes downhill. `method="global"` searches for the best minimum.
    """
    searches = is_global(method, ("brent", "bounded", "golden"))
    objective = Call(fun, as_tuple(args), _of_one_number)
    points = (0.0, 1.0) if bracket is None else tuple(bracket)
    if bounds is not None:
        if len(bounds) != 2 or not np.isfinite(bounds).all():
            raise FormulaError(f"`bounds` must be two finite numbers, not {bounds!r}")
        start = bounds[0] + _GOLDEN * (bounds[1] - bounds[0])
    elif len(points) == 3:
        start, bounds = points[1], None if searches else sorted(points[::2])
    elif len(points) == 2:
        start = min(points, key=lambda x: np.nan_to_num(objective.at(np.array([x]))[0], nan=math.inf))
    else:
        raise FormulaError(f"`bracket` must have two or three points, not {len(points)}")
    job = job_of(objective, None if bounds is None else [tuple(bounds)], [start])
    job.time, job.stays_inside = time, True
    _limit(job, options or {})
    answer = solve(job, searches)
    result = result_of(answer, _status(answer, ""))
    result.x = answer.x[0]
    return result
