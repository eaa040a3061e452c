"""scipy's `curve_fit`, on the search that needs no start values."""

from __future__ import annotations

import inspect
import math
import warnings
from typing import Any

import numpy as np

from . import _arguments, _inputs, _native
from ._commands import Problem
from ._native import FormulaError, TraceError
from ._results import Fit
from ._sources import Recording
from ._trace.arrays import Long, items
from ._trace.broadcast import elementwise, reduced
from ._trace.check import Check, Region
from ._trace.graph import Node, reached
from ._trace.record import Call, Tracer, quickly_or_literally
from ._trace.scalars import subtract, summed

# A central difference is best where it moves the curve by about the cube root of the rounding error.
STEP = 6e-6
STEP_TRIES = 4


class OptimizeWarning(UserWarning):
    """The covariance of a fit could not be estimated."""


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


def _data(xdata: Any, ydata: Any, sigma: Any, nan_policy: str | None) -> tuple[Any, np.ndarray, np.ndarray | None]:
    if nan_policy not in (None, "raise", "omit"):
        raise FormulaError(f"`nan_policy` must be None, 'raise' or 'omit', not {nan_policy!r}")
    y = _arguments.numbers("ydata", ydata)
    x = (
        _arguments.numbers("xdata", xdata)
        if isinstance(xdata, (list, tuple, np.ndarray)) or _inputs.is_series(xdata) and np.ndim(xdata) == 1
        else xdata
    )
    scatter = None if sigma is None else _arguments.numbers("sigma", sigma)
    if y.ndim != 1 or not y.size:
        raise FormulaError(f"`ydata` must be a vector of numbers, but has the shape {y.shape}")
    if scatter is not None and scatter.shape != (y.size, y.size):
        scatter = _arguments.spread("sigma", scatter, y.size)
    if nan_policy == "omit" and isinstance(x, np.ndarray) and x.shape[-1:] == y.shape:
        kept = ~np.isnan(y) & ~np.isnan(x).reshape(-1, y.size).any(axis=0)
        x = x[..., kept]
        y = y[kept]
        if scatter is not None:
            scatter = scatter[np.ix_(*[kept] * scatter.ndim)]
    if not np.isfinite(y).all() or (isinstance(x, np.ndarray) and not np.isfinite(x).all()):
        raise FormulaError("the data must not contain infs or NaNs; nan_policy='omit' leaves NaNs out")
    if scatter is not None and not (
        np.isfinite(scatter).all() and (np.diag(scatter) if scatter.ndim == 2 else scatter).min() > 0
    ):
        raise FormulaError("`sigma` must be positive and finite")
    return x, y, scatter


def _jacobian(residuals: Any, at: np.ndarray, size: float) -> np.ndarray:
    """The Jacobian by differences of the function itself, with steps that do not depend on the parameters' units."""
    middle = residuals(at)
    columns = []
    for k, unit in enumerate(np.eye(len(at))):
        step = STEP * (abs(at[k]) or 1)
        for _ in range(STEP_TRIES):
            sides = [(residuals(at + sign * step * unit) - middle) / (sign * step) for sign in (1, -1)]
            slopes = np.mean([side for side in sides if np.isfinite(side).all()] or [np.zeros_like(middle)], axis=0)
            moved = np.linalg.norm(slopes) * step / (STEP * size)
            if 1e-3 < moved < 10:
                break
            step /= np.clip(moved, 1e-4, 1e4)
        columns.append(slopes)
    return np.transpose(columns)


def _covariance(jacobian: np.ndarray, variance: float) -> np.ndarray:
    lengths = np.linalg.norm(jacobian, axis=0)
    if lengths.all() and math.isfinite(variance):
        _, values, directions = np.linalg.svd(jacobian / lengths, full_matrices=False)
        # The differences themselves are no better than this.
        if values[-1] > STEP**2 * values[0]:
            return (directions.T / values**2) @ directions / np.outer(lengths, lengths) * variance  # type: ignore[no-any-return]
    warnings.warn("Covariance of the parameters could not be estimated", OptimizeWarning, stacklevel=3)
    return np.full((len(lengths),) * 2, math.inf)


def _fit_rows(
    recording: Recording, scatter: np.ndarray | None, start: dict[str, float] | None
) -> tuple[np.ndarray, int]:
    """The best parameters of a model that is one formula of its columns, and the work that they took."""
    sigma = None
    if scatter is not None:
        sigma = f"column_{len(recording.columns)}"
        recording.columns.append(scatter)
    text, report, _ = _native.fit(recording.unread(), {"start": start, "sigma": sigma})
    fit = Fit(text, report)
    if not fit.success:
        raise RuntimeError(f"Optimal parameters not found: {fit}")
    return np.array(list(fit.parameters.values())), fit.run.chain_steps


def curve_fit(
    f: Any,
    xdata: Any,
    ydata: Any,
    p0: Any = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    check_finite: bool | None = None,
    bounds: Any = (-math.inf, math.inf),
    method: str | None = None,
    jac: Any = None,
    *,
    full_output: bool = False,
    nan_policy: str | None = None,
    **kwargs: Any,
) -> tuple[Any, ...]:
    """Fits `f(xdata, *parameters)` to `ydata`, and returns `popt` and `pcov`. `p0` is only one more start.

    Raises `RuntimeError` if the fit is best as parameters run to infinity.
    """
    if not callable(f):
        raise TypeError(f"the model must be a function, not {type(f).__name__}")
    if kwargs.get("loss", "linear") != "linear":
        raise FormulaError("`curve_fit` takes no robust `loss`; minimise that loss with `sa_jit.minimize`")
    start = _arguments.start(p0, "p0")
    names = _parameter_names(f, None if start is None else len(start))
    if not hasattr(bounds, "lb") and not (hasattr(bounds, "__len__") and len(bounds) == 2):
        raise FormulaError("`bounds` must be a pair of the lower bounds and the upper bounds, or a Bounds")
    lower, upper = _arguments.box(bounds if hasattr(bounds, "lb") else _arguments.Bounds(*bounds), len(names))
    x, y, scatter = _data(xdata, ydata, sigma, nan_policy)
    if y.size < len(names):
        raise FormulaError(f"{y.size} points cannot fix {len(names)} parameters")
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(scatter)) if np.ndim(scatter) == 2 else None  # type: ignore[arg-type]
    except np.linalg.LinAlgError:
        raise FormulaError("a matrix `sigma` must be positive definite") from None

    def weighted(misses: Any) -> Any:
        if whitening is not None:
            return whitening @ misses
        return misses if scatter is None else misses / scatter

    curve = Call(f, (x,), lambda f, p, data: f(*data, *p))
    squares = Call(f, (x,), lambda f, p, data: np.sum(weighted(f(*data, *p) - y) ** 2))

    def attempt(is_literal: bool) -> tuple[np.ndarray, int]:
        tracer = Tracer(lower, upper, np.zeros(len(names), bool), is_literal, long=max(y.size, 2))
        predicted = tracer.trace(curve)
        if np.shape(predicted) not in ((), (1,), y.shape):
            raise TraceError(
                f"the model returns the shape {np.shape(predicted)}, but `ydata` has {y.shape}\n  {curve.place}"
            )
        rss = reduced(summed, weighted(elementwise(subtract, predicted, y)) ** 2)
        problem = Problem._read(Recording(*tracer.recording(names, items(rss).item())))
        check = Check([(squares, 1)], problem, Region(lower, upper, tracer.graph.whole, start))
        inside = None if start is None else np.clip(start, lower, upper)
        begin = (
            dict(zip(names, inside.tolist(), strict=True))
            if inside is not None and np.isfinite(squares.at(inside)).all()
            else None
        )
        term = predicted.terms.item() if isinstance(predicted, Long) and predicted.is_lazy else None
        if whitening is None and _is_one_formula(term):
            recording = Recording(*tracer.recording(names, term, observed=tracer.graph.column(y)))
            best, work = _fit_rows(recording, scatter, begin)
        else:
            # Its rows are not one formula of their data, so this is a minimum like any other.
            found: Any = problem.minimize(start=begin)
            if not found.success:
                raise RuntimeError(f"Optimal parameters not found: {found}")
            best, work = found.x, found.run.chain_steps
        check.at_answer(best)
        return best, work

    def residuals(at: np.ndarray) -> Any:
        return weighted(np.resize(curve.at(at), y.size) - y)

    popt, work = quickly_or_literally(attempt)
    misses = residuals(popt)
    spare = y.size - len(names)
    variance = 1.0 if absolute_sigma else misses @ misses / spare if spare else math.inf
    pcov = _covariance(_jacobian(residuals, popt, np.linalg.norm(weighted(y)).item() or 1.0), variance)
    return (popt, pcov, {"fvec": misses, "nfev": max(work, 1)}, "best fit found", 1) if full_output else (popt, pcov)


def _is_one_formula(term: Any) -> bool:
    """Whether a term is one formula of columns with no gaps, and has no sum over them."""
    return (
        isinstance(term, Node)
        and term.rows > 0
        and not any(
            node.operation == "total" or (node.operation == "column" and not node.is_finite) for node in reached([term])
        )
    )
