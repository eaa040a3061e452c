"""Sums, extremes, moments and norms along axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import TraceError
from . import scalars
from .arrays import (
    Masked,
    dense,
    elementwise,
    operand,
    reduced,
)
from .graph import OPERATIONS, ROUTINES, routine


def _reduction(combine: Callable[[list[Any]], Any], neutral: Any, has_dtype: bool) -> Callable[..., Any]:
    def reduce(a: Any, axis: Any = None, *rest: Any, keepdims: Any = False, where: Any = True, **keywords: Any) -> Any:
        if any(each is not None for each in rest[has_dtype:]) or not set(keywords) <= {"dtype", "initial"}:
            raise TraceError("these arguments of a reduction cannot be traced")
        if isinstance(a, Masked):
            a, axis = a.filled(neutral), None
        a = a if where is True else elementwise(scalars.select, where, a, neutral)
        result = reduced(combine, a, axis, keepdims is True)
        return (
            elementwise(lambda *both: combine(list(both)), result, keywords["initial"])
            if "initial" in keywords
            else result
        )

    return reduce


def _folding(name: str, neutral: Any) -> Callable[[list[Any]], Any]:
    def fold(values: list[Any]) -> Any:
        # In pairs, which keeps the graph shallow.
        values = values or [neutral]
        while len(values) > 1:
            values = [functools.reduce(OPERATIONS[name], values[k : k + 2]) for k in range(0, len(values), 2)]
        return scalars.truth(values[0]) if isinstance(neutral, bool) else values[0]

    return fold


_NEUTRAL = dict(
    multiply=1.0, minimum=math.inf, maximum=-math.inf, logical_and=True, logical_or=False, hypot=0.0, logaddexp=0.0
)
REDUCTIONS = {name: _reduction(_folding(name, each), each, name == "multiply") for name, each in _NEUTRAL.items()}
total = REDUCTIONS["add"] = _reduction(scalars.summed, 0.0, True)
ROUTINES.update(sum=total, prod=REDUCTIONS["multiply"], all=REDUCTIONS["logical_and"], any=REDUCTIONS["logical_or"])
ROUTINES.update(
    dict.fromkeys(["min", "amin"], REDUCTIONS["minimum"]) | dict.fromkeys(["max", "amax"], REDUCTIONS["maximum"])
)


def _count(a: Any, axis: Any) -> Any:
    return a.size if axis is None or isinstance(a, Masked) else np.prod(np.take(a.shape, axis)).item()


@routine("mean")
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return total(a, axis, keepdims=keepdims) / _count(operand(a), axis)


@routine("average")
def average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return mean(a, axis)
    a, weights = operand(a), operand(weights)
    if weights.shape != a.shape:
        weights = np.reshape(weights, [-1 if k == axis % a.ndim else 1 for k in range(a.ndim)])
    return total(a * weights, axis) / np.sum(weights, axis)


@routine("var")
def variance(a: Any, axis: Any = None, dtype: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    a = operand(a)
    return total(_squares(a - mean(a, axis, keepdims=True)), axis, keepdims=keepdims) / (_count(a, axis) - ddof)


def _squares(a: Any) -> Any:
    return elementwise(lambda z: z.real**2 + z.imag**2, a)


@routine("norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord is None or ord == "fro" or (ord == 2 and (np.ndim(x) == 1 or isinstance(axis, int))):
        return np.sqrt(total(_squares(x), axis, keepdims=keepdims))
    if np.ndim(x) > 1 and not isinstance(axis, int):
        raise TraceError("of a matrix, only the Frobenius norm can be traced")
    sizes = elementwise(scalars.absolute, x)
    if math.isinf(ord):
        return (np.max if ord > 0 else np.min)(sizes, axis, keepdims=keepdims)
    return (
        total(sizes**ord, axis, keepdims=keepdims) ** (1 / ord) if ord else total(sizes != 0, axis, keepdims=keepdims)
    )


@routine("logsumexp")
def logsumexp(a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    # The model rewrites this so that it does not overflow.
    return np.log(total(np.exp(operand(a)) * b, axis, keepdims=keepdims))


def distances(differences: Any, metric: str) -> Any:
    if metric == "sqeuclidean":
        return total(differences**2, -1)
    orders = {"euclidean": 2, "cityblock": 1, "chebyshev": math.inf}
    if metric not in orders:
        raise TraceError(f"the distance `{metric}` cannot be traced")
    return norm(differences, orders[metric], -1)


@routine("pdist")
def pdist(points: Any, metric: str = "euclidean") -> Any:
    first, second = np.triu_indices(len(points), 1)
    return distances(dense(points)[first] - dense(points)[second], metric)
