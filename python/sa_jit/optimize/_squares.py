"""scipy's solvers for residuals: the least sum of their squares, and their zeros."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _arguments
from .._arguments import as_tuple
from .._native import FormulaError
from .._pointwise import Answer, Job
from .._templates import Variables
from .._trace.record import Call
from . import _losses
from ._callbacks import Callback, adapted
from ._options import give_slopes, is_global, objective_of, require_start_within
from ._result import OptimizeResult, message_of
from ._solving import solve

METHODS = ("trf", "dogbox", "lm")
UNBOUNDED = (-math.inf, math.inf)
_ROOT_METHODS = """hybr lm broyden1 broyden2 anderson linearmixing diagbroyden excitingmixing krylov df-sane""".split()


def variables_of(bounds: Any, count: int, method: Any) -> Variables:
    """From a pair of all the lower bounds and all the upper ones."""
    if bounds is UNBOUNDED:
        return _arguments.variables(None, count)
    if not hasattr(bounds, "lb") and not (hasattr(bounds, "__len__") and len(bounds) == 2):
        raise FormulaError("`bounds` must be a pair of the lower bounds and the upper bounds, or a Bounds")
    variables = _arguments.variables(bounds if hasattr(bounds, "lb") else _arguments.Bounds(*bounds), count)
    if method == "lm" and variables != _arguments.variables(None, count):
        raise FormulaError("`method` 'lm' takes no bounds; leave the method out")
    return variables


def limit_calls(job: Job, evaluations: float | None) -> None:
    """`least_squares` does not count the calls for a Jacobian."""
    if evaluations is not None:
        if not evaluations > 0:
            raise FormulaError(f"`max_nfev` must be positive, not {evaluations}")
        job.most_calls = evaluations * (len(job.variables) + 1)


def factors(answer: Answer) -> dict[str, np.ndarray]:
    """MINPACK's QR factorisation of the Jacobian, with no columns swapped."""
    slopes = np.zeros((len(answer.outputs), len(answer.x))) if answer.slopes is None else answer.slopes
    q, r = np.linalg.qr(slopes)
    return {"q": q, "r": r, "qtf": q.T @ answer.outputs}


def _with_options(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    rest, keywords, loss = arguments
    residuals = function(x, *rest, **keywords)
    return residuals if loss is None else _losses.softened(np.multiply(residuals, 1.0), *loss)


def least_squares(
    fun: Callable[..., Any],
    x0: ArrayLike,
    jac: Any = "2-point",
    bounds: Any = UNBOUNDED,
    method: str = "trf",
    ftol: float | None = 1e-8,
    xtol: float | None = 1e-8,
    gtol: float | None = 1e-8,
    x_scale: Any = None,
    loss: str | Callback = "linear",
    f_scale: float = 1.0,
    diff_step: Any = None,
    tr_solver: str | None = None,
    tr_options: Mapping[str, Any] | None = None,
    jac_sparsity: Any = None,
    max_nfev: int | None = None,
    verbose: int = 0,
    args: Any = (),
    kwargs: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    workers: Any = None,
    *,
    time: float | None = None,
) -> OptimizeResult:
    """Descends from `x0` to the least sum of squares, or robust `loss`, of the residuals `fun(x, *args, **kwargs)`.

    `bounds` is a pair of all the lower bounds and all the upper ones. `method="global"` searches for the best minimum.
    `cost` is half the sum. `workers` share the calls for a black box's Jacobian.
    """
    searches, start, robust = is_global(method, METHODS), _arguments.start_list(x0), _losses.checked(loss, f_scale)
    args, keywords = tuple(args), dict(kwargs or {})
    is_plain = robust is None and not keywords
    objective = Call(fun, args) if is_plain else Call(fun, (args, keywords, robust), _with_options)
    job = Job(objective, variables_of(bounds, len(start), method), start, is_squares=True, wants_curvature=True)
    job.time, job.workers, job.stays_inside = time, workers, True
    # The callback hears of the cost.
    hear = adapted(callback)
    job.callback = None if hear is None else lambda x, value: hear(x, value / 2)
    if not searches:
        require_start_within(job, "x0")
    limit_calls(job, max_nfev)
    if is_plain:
        give_slopes(job, jac)
    answer = solve(job, searches)
    if not answer.value < math.inf:
        raise FormulaError("the residuals are not finite at any point that was tried")
    slopes = np.full((len(answer.outputs), len(start)), math.nan) if answer.slopes is None else answer.slopes
    gradient = answer.outputs @ slopes
    at_bounds = _at_bounds(job.variables, answer.x)
    return OptimizeResult(
        message=message_of(answer),
        success=answer.is_minimum,
        status=2 if answer.is_minimum else -2 if answer.end == "interrupted" else 0,
        fun=answer.outputs if robust is None else Call(fun, (args, keywords, None), _with_options).at(answer.x),
        x=answer.x,
        cost=float(answer.outputs @ answer.outputs) / 2,
        jac=slopes,
        grad=gradient,
        optimality=float(abs(gradient[at_bounds * gradient >= 0]).max(initial=0)),
        active_mask=at_bounds,
        nfev=answer.calls,
        njev=answer.calls_for_slopes,
        proved=answer.proved,
        traced=answer.untraced is None,
    )


def _at_bounds(variables: Variables, point: np.ndarray) -> np.ndarray:
    """-1 at a lower bound, and 1 at an upper one. A black box stays just inside."""
    near = [
        [math.isclose(x, end, rel_tol=1e-10, abs_tol=1e-10) for end in ends[:2]]
        for x, ends in zip(point.tolist(), variables, strict=True)
    ]
    return np.array([-1 if at_lower else int(at_upper) for at_lower, at_upper in near])


def _system(objective: Call, x0: Any) -> Job:
    start = _arguments.start_list(x0.ravel() if isinstance(x0, np.ndarray) else x0)
    return Job(objective, [_arguments.FREE] * len(start), start, is_squares=True, is_system=True)


def _root_status(answer: Answer) -> int:
    return 1 if answer.is_minimum else 2 if answer.end in ("calls", "time") else 5


def _root_message(answer: Answer) -> str:
    return message_of(answer).replace("a minimum was found", "a root was found")


def fsolve(
    func: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    fprime: Callback | None = None,
    full_output: bool = False,
    col_deriv: bool = False,
    xtol: float = 1.49012e-8,
    maxfev: int = 0,
    band: tuple[int, int] | None = None,
    epsfcn: float | None = None,
    factor: float = 100,
    diag: ArrayLike | None = None,
    *,
    method: str | None = None,
    time: float | None = None,
) -> Any:
    """The zero of `func(x, *args)` that a descent from `x0` reaches, or else one that the global search finds.

    If there is none, it warns. `full_output` gives `x`, a dict of details, a status that is 1 at a zero, and a message.
    """
    searches = method is not None and is_global(method, _ROOT_METHODS)
    job = _system(Call(func, as_tuple(args)), x0)
    job.time, job.maxfun, job.wants_curvature = time, maxfev or None, bool(full_output)
    answer = solve(job, searches)
    if not full_output:
        if not answer.is_minimum:
            warnings.warn(_root_message(answer), RuntimeWarning, stacklevel=2)
        return answer.x
    parts = factors(answer)
    details = {"nfev": answer.calls, "njev": answer.calls_for_slopes, "fvec": answer.outputs, "qtf": parts["qtf"]}
    details |= {"fjac": parts["q"].T, "r": parts["r"][np.triu_indices_from(parts["r"])]}
    return answer.x, details, _root_status(answer), _root_message(answer)


def _in_shape(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    shape, rest = arguments
    return function(x.reshape(shape), *rest)


def root(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    method: str = "hybr",
    jac: Any = None,
    tol: float | None = None,
    callback: Callback | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    time: float | None = None,
) -> OptimizeResult:
    """The zero of `fun(x, *args)` that a descent from `x0` reaches, or else one that the global search finds.

    With `method="lm"` and more equations than unknowns, it is the least sum of squares. `callback(x, f)` gets each
    better point with its residuals.
    """
    searches = is_global(method, _ROOT_METHODS)
    objective = objective_of(fun, as_tuple(args), jac)
    # MINPACK's methods see a vector, and the others keep the start's shape.
    shape = np.shape(x0) if np.ndim(x0) > 1 and method not in ("hybr", "lm") else None
    if shape is not None:
        objective = Call(fun, (shape, as_tuple(args)), _in_shape)
    if method == "lm" and objective.at(np.ravel(x0)).size > np.size(x0):
        return least_squares(lambda x: objective.through(fun, x, objective.arguments), np.ravel(x0), time=time)
    job = _system(objective, x0)
    job.time, job.maxfun = time, (options or {}).get("maxfev") or None
    job.callback = adapted(callback, lambda at: (objective.at(at.x),))
    answer = solve(job, searches)
    return OptimizeResult(
        message=_root_message(answer),
        success=answer.is_minimum,
        status=_root_status(answer),
        fun=answer.outputs,
        x=answer.x if shape is None else answer.x.reshape(shape),
        method=method,
        nfev=answer.calls,
        nit=answer.improvements,
        proved=answer.proved,
        traced=answer.untraced is None,
    )
