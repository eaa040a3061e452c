"""The rest of NumPy's and scipy's functions of whole arrays."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import TraceError
from . import scalars
from .algebra import det, dot, solve
from .arrays import (
    Array,
    Lazy,
    Long,
    Masked,
    concrete,
    converted,
    dense,
    elementwise,
    is_symbolic,
    items,
    operand,
    wrapped,
    writable,
)
from .graph import OPERATIONS, ROUTINES, Scalar, routine
from .reductions import distances, logsumexp, total, variance


def _or_else(a: Any, other: Any) -> Any:
    return elementwise(lambda x: scalars.select(scalars.defined(x), x, other), a)


@routine("where")
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(items(condition).astype(bool))
    return elementwise(scalars.select, condition, *choices)


@routine("select")
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    pairs = list(zip(condlist, choicelist, strict=True))
    return functools.reduce(lambda rest, pair: where(*pair, rest), reversed(pairs), default)


@routine("piecewise")
def piecewise(x: Any, condlist: Any, funclist: Any, *arguments: Any, **keywords: Any) -> Any:
    conditions = condlist if isinstance(condlist, (list, tuple)) else [condlist]
    pieces = [piece(x, *arguments, **keywords) if callable(piece) else piece for piece in funclist]
    # The last piece whose condition holds counts.
    return select(
        conditions[::-1], pieces[: len(conditions)][::-1], pieces[-1] if len(pieces) > len(conditions) else 0.0
    )


@routine("clip")
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (
        next(end for end in ends if end is not None) for ends in [(a_min, min, -math.inf), (a_max, max, math.inf)]
    )
    return elementwise(OPERATIONS["clip"], a, low, high)


@routine("polyval")
def polyval(first: Any, second: Any) -> Any:
    return functools.reduce(lambda value, coefficient: value * operand(second) + coefficient, operand(first), 0.0)


@routine("interp")
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    places, values = items(xp).tolist(), items(fp).tolist()

    def between(x: Any, first: int, last: int) -> Any:
        if last == first + 1:
            slope = scalars.divide(values[last] - values[first], places[last] - places[first])
            return values[first] + slope * (x - places[first])
        middle = (first + last) // 2
        is_below = scalars.less(x, places[middle])
        if isinstance(is_below, bool):
            return between(x, first, middle) if is_below else between(x, middle, last)
        return scalars.select(is_below, between(x, first, middle), between(x, middle, last))

    def at(x: Any) -> Any:
        inside = scalars.select(
            scalars.less(places[-1], x), values[-1] if right is None else right, between(x, 0, len(places) - 1)
        )
        return scalars.select(scalars.less(x, places[0]), values[0] if left is None else left, inside)

    return elementwise(at, x)


@routine("sort")
def sort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    """Batcher's merge exchange, whose comparisons do not depend on the values."""
    array = items(a).flatten() if axis is None else items(a).copy()
    lines = np.moveaxis(array, axis or 0, 0)
    count = len(lines)
    for run in (1 << k for k in range(count.bit_length())):
        for gap in (run >> k for k in range(run.bit_length())):
            for first, k in itertools.product(range(gap % run, count - gap, 2 * gap), range(gap)):
                i, j = first + k, first + k + gap
                if j < count and i // (2 * run) == j // (2 * run):
                    lines[i], lines[j] = (
                        elementwise(f, lines[i], lines[j]) for f in (scalars.minimum, scalars.maximum)
                    )
    return array.view(Array)


@routine("gradient")
def gradient(f: Any, *spacing: Any, edge_order: Any = 1) -> Any:
    if np.ndim(f) != 1:
        raise TraceError("`gradient` can be traced only on a vector")
    weights = np.gradient(np.eye(len(f)), *concrete(spacing), axis=0, edge_order=edge_order)
    return dense([row[row != 0] @ dense(f)[row != 0] for row in weights])


@routine("median")
def median(a: Any, axis: Any = None) -> Any:
    lines = np.moveaxis(sort(a, axis), axis or 0, 0)
    return (lines[(len(lines) - 1) // 2] + lines[len(lines) // 2]) / 2


def _copied(a: Any, dtype: Any = None, *, ndmin: int = 0, is_copy: bool = True) -> Any:
    a = operand(a)
    if dtype is not None and (is_copy or np.dtype(dtype) != dense(a).dtype if not isinstance(a, Lazy) else True):
        a = converted(a, dtype)
    elif is_copy and not isinstance(a, (Scalar, Masked)):
        a = a.copy()
    return a if np.ndim(a) >= ndmin else dense(a)[(None,) * (ndmin - np.ndim(a))]


@routine("array", "copy")
def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = None, subok: Any = False, ndmin: int = 0
) -> Any:
    return _copied(object, dtype, ndmin=ndmin, is_copy=bool(copy))


@routine("asarray", "asanyarray", "ascontiguousarray", "asfarray", "asarray_chkfinite")
def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, **_: Any) -> Any:
    return _copied(a, dtype, is_copy=bool(copy))


def _like(fill: Any) -> Callable[..., Any]:
    def like(a: Any, *given: Any, dtype: Any = None, shape: Any = None, **keywords: Any) -> Any:
        value = fill if fill is not None else given[0] if given else keywords["fill_value"]
        return full(np.shape(a) if shape is None else shape, value, dtype or (given[fill is None :] or [None])[0])

    return like


@routine("full")
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    if not is_symbolic(fill_value):
        return writable(np.full(shape, concrete(fill_value), dtype or float))
    return wrapped(np.broadcast_to(items(fill_value), shape).copy())


@routine("linspace")
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    return start + np.multiply.outer(np.linspace(0, 1, num, endpoint=endpoint), stop - start)


@routine("isclose")
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return elementwise(lambda a, b: scalars.less_equal(abs(a - b), atol + rtol * abs(b)), a, b)


ROUTINES.update(
    zeros_like=_like(0.0),
    empty_like=_like(0.0),
    ones_like=_like(1.0),
    full_like=_like(None),
    std=lambda *arguments, **keywords: np.sqrt(variance(*arguments, **keywords)),
    nansum=lambda a, axis=None: total(_or_else(a, 0.0), axis),
    nanmean=lambda a, axis=None: total(_or_else(a, 0.0), axis) / total(np.isfinite(a), axis),
    nan_to_num=lambda x, nan=0.0, **_: _or_else(x, nan),
    count_nonzero=lambda a, axis=None: total(elementwise(scalars.truth, a), axis),
    ptp=lambda a, axis=None: np.max(a, axis) - np.min(a, axis),
    real=lambda val: elementwise(lambda z: z.real, val),
    imag=lambda val: elementwise(lambda z: z.imag, val),
    angle=lambda z, deg=False: elementwise(scalars.angle, z) * (180 / math.pi if deg else 1),
    iscomplexobj=lambda x: dense(x).dtype == complex,
    isrealobj=lambda x: dense(x).dtype != complex,
    isreal=lambda x: elementwise(lambda z: scalars.equal(z.imag, 0), x),
    isscalar=lambda x: isinstance(x, Scalar),
    result_type=lambda *each: np.result_type(*(dense(one).dtype if is_symbolic(one) else one for one in each)),
    sinc=lambda x: elementwise(OPERATIONS["sinc"], x),
    i0=lambda x: elementwise(OPERATIONS["i0"], x),
    fix=np.trunc,
    allclose=lambda *arguments, **keywords: np.all(isclose(*arguments, **keywords)),
    array_equal=lambda a, b: np.shape(a) == np.shape(b) and np.all(elementwise(scalars.equal, a, b)),
    ravel=lambda a: (a if isinstance(a, Long) else dense(a)).ravel(),
    atleast_1d=lambda a: _copied(a, ndmin=1, is_copy=False),
    outer=lambda a, b: elementwise(scalars.multiply, np.ravel(a)[:, None], np.ravel(b)),
    vdot=lambda a, b: dot(np.conj(np.ravel(a)), np.ravel(b)),
    inv=lambda a: solve(a, np.eye(len(a))),
    slogdet=lambda a: (np.sign(det(a)), np.log(abs(det(a)))),
    lambertw=lambda z: elementwise(OPERATIONS["lambertw"], z),
    factorial=lambda n: elementwise(scalars.gamma, operand(n) + 1),
    softmax=lambda x, axis=None: np.exp(operand(x) - logsumexp(x, axis, keepdims=True)),
    log_softmax=lambda x, axis=None: operand(x) - logsumexp(x, axis, keepdims=True),
    cdist=lambda a, b, metric="euclidean": distances(operand(a)[:, None] - operand(b)[None], metric),
    **dict.fromkeys(["round", "around", "round_"], lambda a, decimals=0: elementwise(scalars.rounded, a, decimals)),
    **{
        name: lambda u, v, name=name: distances(operand(u) - operand(v), name)
        for name in ("euclidean", "sqeuclidean", "cityblock")
    },
)
