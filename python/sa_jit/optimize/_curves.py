"""scipy's `curve_fit`: a descent from `p0`, or without one the search that needs no start values."""

from __future__ import annotations

import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _arguments, _inputs, _native
from .._commands import Problem
from .._functions import allowance_of, region_of
from .._native import FormulaError, TraceError
from .._pointwise import Answer, Job
from .._results import Fit
from .._sources import Recording
from .._trace.arrays import Long, items
from .._trace.broadcast import elementwise, reduced
from .._trace.check import Check
from .._trace.graph import Node, reached
from .._trace.record import Call, Tracer
from .._trace.scalars import subtract, summed
from . import _losses
from ._options import is_global, require_start_within
from ._result import OptimizeWarning, message_of
from ._solving import search, solve, squared
from ._squares import METHODS, UNBOUNDED, factors, limit_calls, variables_of
from ._untraced_curves import fit_by_calls


class TooFewPoints(FormulaError, TypeError):
    """scipy raises a TypeError."""


def _parameter_names(f: Any, count: int | None) -> list[str]:
    try:
        parameters = list(inspect.signature(f).parameters.values())[1:]
    except (TypeError, ValueError):
        parameters = []
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    if count is None and not names:
        raise FormulaError("the function's signature does not show how many parameters it has; give `p0`")
    count = count or len(names)
    return names[:count] if count <= len(names) else [f"p[{k}]" for k in range(count)]


def _floats(name: str, value: Any) -> np.ndarray:
    if type(value) is np.ndarray and value.dtype == float:
        return value
    return np.asarray(value, dtype=complex) if np.iscomplexobj(value) else _arguments.numbers(name, value)


def _is_finite(array: np.ndarray) -> bool:
    return bool(np.isfinite(array).all())


def _data(xdata: Any, ydata: Any, sigma: Any, nan_policy: str | None, is_checked: bool) -> tuple[Any, Any, Any]:
    """The predictors, the observations, and their weights: None, a vector, or a matrix that whitens them."""
    if nan_policy not in (None, "raise", "omit"):
        raise FormulaError(f"`nan_policy` must be None, 'raise' or 'omit', not {nan_policy!r}")
    y = _floats("ydata", ydata)
    is_array = isinstance(xdata, (list, tuple, np.ndarray)) or (_inputs.is_series(xdata) and np.ndim(xdata) == 1)
    x = _floats("xdata", xdata) if is_array else xdata
    scatter = None if sigma is None else _arguments.numbers("sigma", sigma)
    if y.ndim > 1 or not y.size:
        raise FormulaError(f"`ydata` must be a vector of numbers, but has the shape {y.shape}")
    if scatter is not None and scatter.shape != (y.size, y.size):
        scatter = _arguments.spread("sigma", scatter, y.size)
    if nan_policy == "omit" and is_array and x.shape[-1:] == y.shape:
        kept = ~np.isnan(y) & ~np.isnan(x).reshape(-1, y.size).any(axis=0)
        x, y = x[..., kept], y[kept]
        if scatter is not None:
            scatter = scatter[np.ix_(*[kept] * scatter.ndim)]
    if not _is_finite(y) or (is_array and is_checked and not _is_finite(x)):
        raise FormulaError("the data must not contain infs or NaNs; nan_policy='omit' leaves NaNs out")
    return x, y, None if scatter is None else _weights(scatter)


def _weights(scatter: np.ndarray) -> np.ndarray:
    if scatter.ndim == 1:
        if not (scatter > 0).all():
            raise FormulaError("`sigma` must be positive")
        return np.asarray(1 / scatter)
    try:
        if _is_finite(scatter):
            return np.linalg.inv(np.linalg.cholesky(scatter))
    except np.linalg.LinAlgError:
        pass
    raise FormulaError("a matrix `sigma` must be positive definite")


def _curve(f: Any, p: Any, arguments: tuple[Any, ...]) -> Any:
    return f(arguments[0], *p)


def _residuals(f: Any, p: Any, arguments: tuple[Any, ...]) -> Any:
    x, y, weights, is_complex, loss = arguments
    misses = f(x, *p) - y
    if y.ndim and np.shape(misses) != y.shape:
        raise FormulaError(f"the model returns the shape {np.shape(misses)}, but `ydata` has {y.shape}")
    if weights is not None:
        misses = weights @ misses if weights.ndim == 2 else misses * weights
    if is_complex:
        misses = np.concatenate([misses.real, misses.imag])
    return misses if loss is None else _losses.softened(misses, *loss)


def _fit_rows(job: Job) -> Answer | None:
    """The search of `fit`, if the model is one formula of columns."""
    x, y, weights, is_complex, loss = job.objective.arguments
    if is_complex or loss or not y.ndim or (weights is not None and (weights.ndim == 2 or not weights.all())):
        return None
    region = region_of(job)
    names = _parameter_names(job.objective.function, len(job.variables))
    tracer = Tracer(region.lower, region.upper, region.whole, False, max(y.size, 2), allowance_of(job))
    predicted = tracer.trace(Call(job.objective.function, (x,), _curve))
    term = predicted.terms.item() if isinstance(predicted, Long) and predicted.is_lazy and predicted.ndim == 1 else None
    if not _is_one_formula(term) or predicted.shape != y.shape:
        return None
    rss = reduced(summed, (elementwise(subtract, predicted, y) * (1.0 if weights is None else weights)) ** 2)
    squares = squared(job.objective)
    check = Check([(squares, 1)], Problem._read(Recording(*tracer.recording(names, items(rss).item()))), region)
    recording = Recording(*tracer.recording(names, term, observed=tracer.graph.column(y)))
    options: dict[str, Any] = {"time": job.time_left()}
    if job.start is not None and _is_finite(squares.at(job.first_point())):
        options["start"] = dict(zip(names, job.first_point().tolist(), strict=True))
    if weights is not None:
        options["sigma"] = f"column_{len(recording.columns)}"
        recording.columns.append(1 / weights)
    fit = Fit(*_native.fit(recording.unread(), options)[:2])
    best = np.array(list(fit.parameters.values()))
    if fit.success:
        check.at_answer(best)
    answer = Answer("settled" if fit.success else "stuck", best, fit.rss, 0.0, np.zeros(0), 0, 1, [])
    answer.verdict = "best fit found" if fit.success else str(fit)
    return answer


def _search(job: Job, is_local: bool) -> Answer:
    try:
        found = _fit_rows(job)
    except TraceError:
        found = None
    return found or search(job, is_local, fit_by_calls)


def curve_fit(
    f: Callable[..., Any],
    xdata: Any,
    ydata: ArrayLike,
    p0: ArrayLike | None = None,
    sigma: ArrayLike | None = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = UNBOUNDED,
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    time: float | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Fits `f(xdata, *parameters)` to `ydata`, which may be complex, and returns `popt` and `pcov`.

    It descends from `p0`. Without one, or with `method="global"`, it searches for the best fit. `sigma` has standard
    deviations, of which an infinite one leaves its point out, or a covariance matrix. Of the further keywords it reads
    `loss`, `f_scale`, `maxfev`, `max_nfev` and `workers`. It raises `RuntimeError` if no fit is found, as when the best
    parameters are infinite.
    """
    if not callable(f):
        raise TypeError(f"the model must be a function, not {type(f).__name__}")
    if "args" in kwargs:
        raise FormulaError("`curve_fit` takes no `args`; bind them to the model with functools.partial")
    searches = is_global(method, METHODS) or p0 is None
    start = None if p0 is None else _arguments.start_list(p0, "p0")
    count = len(_parameter_names(f, None) if start is None else start)
    x, y, weights = _data(xdata, ydata, sigma, nan_policy, check_finite is not False)
    is_complex = y.dtype.kind == "c"
    if y.ndim and y.size * (1 + is_complex) < count:
        raise TooFewPoints(f"{y.size} points cannot fix {count} parameters")
    loss = _losses.checked(kwargs.get("loss", "linear"), kwargs.get("f_scale", 1.0)) if kwargs else None
    objective = Call(f, (x, y, weights, is_complex, loss), _residuals)
    job = Job(objective, variables_of(bounds, count, method), start, is_squares=True, wants_curvature=True, time=time)
    if bounds is not UNBOUNDED:
        job.stays_inside = True
        if not searches:
            require_start_within(job, "p0")
    if kwargs and not searches:
        job.workers = kwargs.get("workers")
        limit_calls(job, kwargs.get("maxfev") or kwargs.get("max_nfev"))
    answer = solve(job, searches, _search)
    if not answer.is_minimum:
        raise RuntimeError(f"Optimal parameters not found: {message_of(answer)}")
    misses = answer.outputs
    spare = misses.size - count
    if answer.inverse is None or not (absolute_sigma or spare > 0):
        warnings.warn("Covariance of the parameters could not be estimated", OptimizeWarning, stacklevel=2)
        covariance = np.full((count, count), math.inf)
    else:
        covariance = answer.inverse if absolute_sigma else answer.inverse * (misses.dot(misses) / spare)
    if not full_output:
        return answer.x, covariance
    parts = factors(answer)
    triangle = np.zeros((count, misses.size))
    triangle[:, :count] = parts["r"].T
    details = {"fvec": misses, "nfev": answer.calls, "fjac": triangle, "ipvt": np.arange(count), "qtf": parts["qtf"]}
    return answer.x, covariance, details, message_of(answer), 1


def _is_one_formula(term: Any) -> bool:
    """Whether a term is one formula of columns with no gaps, and has no sum over them."""
    return (
        isinstance(term, Node)
        and term.rows > 0
        and not any(
            node.operation == "total" or (node.operation == "column" and not node.is_finite) for node in reached([term])
        )
    )
