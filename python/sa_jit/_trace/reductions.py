"""Sums, extremes, moments and norms along axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import dtypes, scalars
from .arrays import Masked, dense
from .broadcast import elementwise, operand, reduced
from .operations import OPERATIONS
from .watch import active, refuse


def _reduction(combine: Callable[[list[Any]], Any], neutral: Any, has_dtype: bool) -> Callable[..., Any]:
    result_dtype = np.dtype(bool) if isinstance(neutral, bool) else None

    def reduce(
        a: Any, axis: Any = None, *rest: Any, dtype: Any = None, keepdims: Any = False, where: Any = True, **last: Any
    ) -> Any:
        dtype = rest[0] if has_dtype and rest else dtype
        if any(each is not None for each in rest[has_dtype:]) or not set(last) <= {"initial"}:
            refuse("these arguments of a reduction are not followed")
        if dtype is not None:
            a = operand(a).astype(dtype)
        if isinstance(a, Masked):
            if math.isinf(neutral) and not last and active().may_be_caught():
                dtypes.raise_if(a.size == 0, ValueError)
            a = elementwise(scalars.select, a.mask, a.whole, neutral)
            axis = None
        a = a if where is True else elementwise(scalars.select, where, a, neutral)
        result = reduced(combine, a, axis, keepdims is True, result_dtype)
        return elementwise(lambda *both: combine(list(both)), result, last["initial"]) if last else result

    return reduce


def _folding(name: str, neutral: Any) -> Callable[[list[Any]], Any]:
    operation = OPERATIONS[f"numpy.{name}"]

    def fold(values: list[Any]) -> Any:
        # In pairs, which keeps the graph shallow.
        values = values or [neutral]
        while len(values) > 1:
            values = [functools.reduce(operation, values[k : k + 2]) for k in range(0, len(values), 2)]
        return values[0]

    return fold


_NEUTRAL = dict(multiply=1.0, minimum=math.inf, maximum=-math.inf, fmin=math.nan, fmax=math.nan)
_NEUTRAL |= dict(logical_and=True, logical_or=False, hypot=0.0, logaddexp=-math.inf)
# The `reduce` of each ufunc, by its name.
REDUCTIONS = {name: _reduction(_folding(name, each), each, name == "multiply") for name, each in _NEUTRAL.items()}
total = REDUCTIONS["add"] = _reduction(scalars.summed, 0.0, True)


def _count(a: Any, axis: Any) -> Any:
    return a.size if axis is None or isinstance(a, Masked) else np.prod(np.take(a.shape, axis)).item()


def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return total(a, axis, dtype, keepdims=keepdims) / _count(operand(a), axis)


def average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return mean(a, axis)
    a, weights = operand(a), operand(weights)
    if weights.shape != a.shape:
        weights = np.reshape(weights, [-1 if k == axis % a.ndim else 1 for k in range(a.ndim)])
    return total(a * weights, axis) / np.sum(weights, axis)


def variance(a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    a = operand(a)
    deviations = a - mean(a, axis, dtype, keepdims=not isinstance(a, Masked))
    return total(_squares(deviations), axis, keepdims=keepdims) / (_count(a, axis) - ddof)


def without_nan(a: Any, fill: Any) -> Any:
    return elementwise(lambda value: scalars.select(scalars.isnan(value), fill, value), a)


def count_numbers(a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    return total(~np.isnan(operand(a)), axis, keepdims=keepdims)


def nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return total(without_nan(a, 0.0), axis, keepdims=keepdims) / count_numbers(a, axis, keepdims)


def nanvar(a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    a = operand(a)
    squares = _squares(a - nanmean(a, axis, keepdims=not isinstance(a, Masked)))
    spare = count_numbers(a, axis) - ddof
    return np.where(spare > 0, total(np.where(np.isnan(a), 0.0, squares), axis) / spare, math.nan)


def _squares(a: Any) -> Any:
    return elementwise(lambda z: scalars.add(scalars.power(z.real, 2), scalars.power(z.imag, 2)), a)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is None or ord == "fro" or (ord == 2 and (np.ndim(x) == 1 or isinstance(axis, int))):
        return np.sqrt(total(_squares(x), axis, keepdims=keepdims))
    if np.ndim(x) > 1 and not isinstance(axis, int):
        refuse("of a matrix, only the Frobenius norm can be traced")
    sizes = elementwise(scalars.absolute, x)
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(sizes, axis, keepdims=keepdims)
    if not ord:
        return total(sizes != 0, axis, keepdims=keepdims)
    return total(sizes**ord, axis, keepdims=keepdims) ** (1 / ord)


def logsumexp(a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    # The model rewrites this so that it does not overflow.
    return np.log(total(np.exp(operand(a)) * b, axis, keepdims=keepdims))


def distances(differences: Any, metric: str) -> Any:
    if metric == "sqeuclidean":
        return total(differences**2, -1)
    orders = {"euclidean": 2, "cityblock": 1, "chebyshev": math.inf}
    if metric not in orders:
        refuse(f"the distance `{metric}` cannot be traced")
    return norm(differences, orders[metric], -1)


def pdist(points: Any, metric: str = "euclidean") -> Any:
    first, second = np.triu_indices(len(points), 1)
    return distances(dense(points)[first] - dense(points)[second], metric)
