"""The functions of whole arrays that the tracer follows. The tests compare each with the real one."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import algebra, reductions, scalars
from .algebra import det, dot, solve, summable
from .arrays import Long, concrete, converted, dense, dtype_of, is_symbolic, items, settled, wrapped
from .broadcast import elementwise, operand
from .graph import Scalar
from .logic import choice
from .nonfinite import INF, MINUS_INF, is_missing
from .operations import clip as clip_item
from .operations import i0, lambertw, sinc
from .reductions import REDUCTIONS, distances, logsumexp, nanvar, total, variance, without_nan
from .watch import refuse

_TRUTH = np.dtype(bool)
_LARGEST = sys.float_info.max


def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return np.nonzero(items(condition).astype(bool))
    return elementwise(scalars.select, condition, *choices)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    pairs = list(zip(condlist, choicelist, strict=True))
    return functools.reduce(lambda rest, pair: where(*pair, rest), reversed(pairs), default)


def piecewise(x: Any, condlist: Any, funclist: Any, *arguments: Any, **keywords: Any) -> Any:
    conditions = condlist if isinstance(condlist, (list, tuple)) else [condlist]
    pieces = [piece(x, *arguments, **keywords) if callable(piece) else piece for piece in funclist]
    # The last piece whose condition holds counts.
    otherwise = pieces[-1] if len(pieces) > len(conditions) else 0.0
    return converted(select(conditions[::-1], pieces[: len(conditions)][::-1], otherwise), dtype_of(x))


def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low = next(end for end in (a_min, min, -math.inf) if end is not None)
    high = next(end for end in (a_max, max, math.inf) if end is not None)
    return elementwise(clip_item, a, low, high)


def polyval(p: Any, x: Any) -> Any:
    return functools.reduce(lambda value, coefficient: value * operand(x) + coefficient, operand(p), 0.0)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    places = summable(xp).tolist()
    values = summable(fp).tolist()
    if len(places) != len(values) or any(scalars.less(b, a) is True for a, b in itertools.pairwise(places)):
        refuse("`interp` is followed only on rising points, with a value for each")

    def between(x: Any, first: int, last: int) -> Any:
        if last <= first + 1:
            slope = scalars.divide(values[last] - values[first], places[last] - places[first])
            return values[first] + slope * (x - places[first])
        middle = (first + last) // 2
        is_below = scalars.less(x, places[middle])
        if isinstance(is_below, bool):
            return between(x, first, middle) if is_below else between(x, middle, last)
        return scalars.select(is_below, between(x, first, middle), between(x, middle, last))

    def at(x: Any) -> Any:
        is_beyond = scalars.less(places[-1], x)
        inside = scalars.select(is_beyond, values[-1] if right is None else right, between(x, 0, len(places) - 1))
        return scalars.select(scalars.less(x, places[0]), values[0] if left is None else left, inside)

    return elementwise(at, x)


def _lesser(a: Any, b: Any) -> Any:
    """In a sort, NaN comes last."""
    return choice(is_missing(a), b, choice(is_missing(b), a, scalars.minimum(a, b)))


def sort(a: Any, axis: Any = -1, kind: Any = None) -> Any:
    """Batcher's merge exchange, whose comparisons do not depend on the values."""
    array = summable(a).flatten() if axis is None else summable(a).copy()
    # With a last axis, each line is an array even in a vector.
    lines = np.moveaxis(array, axis or 0, 0)[..., None]
    lesser, greater = (np.frompyfunc(each, 2, 1) for each in (_lesser, scalars.maximum))
    count = len(lines)
    for run in (1 << k for k in range(count.bit_length())):
        for gap in (run >> k for k in range(run.bit_length())):
            for first, k in itertools.product(range(gap % run, count - gap, 2 * gap), range(gap)):
                i, j = first + k, first + k + gap
                if j < count and i // (2 * run) == j // (2 * run):
                    lines[i], lines[j] = lesser(lines[i], lines[j]), greater(lines[i], lines[j])
    return wrapped(array)


def gradient(f: Any, *spacing: Any, edge_order: Any = 1) -> Any:
    if np.ndim(f) != 1:
        refuse("`gradient` can be traced only on a vector")
    weights = np.gradient(np.eye(len(f)), *concrete(spacing), axis=0, edge_order=edge_order)
    return dense([row[row != 0] @ dense(f)[row != 0] for row in weights])


def quantile(a: Any, q: Any, axis: Any = None) -> Any:
    if is_symbolic(q):
        refuse("a quantile is followed only at constant levels")
    lines = np.moveaxis(sort(a, axis), axis or 0, 0)

    def at(place: float) -> Any:
        low = lines[math.floor(place)]
        share = place % 1
        value = low * (1 - share) + lines[math.ceil(place)] * share if share else low
        return elementwise(lambda last, value: choice(is_missing(last), math.nan, value), lines[-1], value)

    places = np.asarray(concrete(q), float) * (len(lines) - 1)
    return dense([at(place) for place in places.tolist()]) if places.ndim else at(places.item())


def _nanmedian(a: Any, axis: Any = None) -> Any:
    if np.ndim(a) > 1 and axis is not None:
        return _apply_along_axis(_nanmedian, axis, a)
    numbers = [each for each in dense(a).ravel() if not is_missing(each)]
    return quantile(numbers, 0.5) if numbers else np.float64(math.nan)


def _copied(a: Any, dtype: Any = None, *, ndmin: int = 0, is_copy: bool = True) -> Any:
    a = operand(a)
    dtype = dtype_of(a) if dtype is None or dtype is object else np.dtype(dtype)
    if is_copy or isinstance(a, Scalar) or dtype != dtype_of(a):
        a = converted(a, dtype)
    return a if np.ndim(a) >= ndmin else dense(a)[(None,) * (ndmin - np.ndim(a))]


def array(
    object: Any, dtype: Any = None, *, copy: Any = True, order: Any = None, subok: Any = False, ndmin: int = 0
) -> Any:
    return _copied(object, dtype, ndmin=ndmin, is_copy=bool(copy))


def asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None, device: Any = None) -> Any:
    return _copied(a, dtype, is_copy=bool(copy))


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    filled = np.broadcast_to(items(fill_value), settled(shape))
    return converted(filled, dtype_of(fill_value) if dtype is None else dtype)


def full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return full(np.shape(a) if shape is None else shape, fill_value, dtype_of(a) if dtype is None else dtype)


def _like(fill: int) -> Callable[..., Any]:
    return lambda a, dtype=None, *, shape=None: full_like(a, fill, dtype, shape=shape)


def _blank(name: str) -> Callable[..., Any]:
    """Makes an array whose shape depends on the variables."""
    return lambda shape, dtype=float: converted(getattr(np, name)(settled(shape)), dtype)


def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    return start + np.multiply.outer(np.linspace(0, 1, num, endpoint=endpoint), stop - start)


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    def is_near(a: Any, b: Any) -> Any:
        reach = scalars.add(atol, scalars.multiply(rtol, scalars.absolute(b)))
        is_within = scalars.less_equal(scalars.absolute(scalars.subtract(a, b)), reach)
        return scalars.select(scalars.isinf(b), scalars.equal(a, b), is_within)

    return elementwise(is_near, a, b, dtype=_TRUTH)


def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    ends = {INF: _LARGEST if posinf is None else posinf, MINUS_INF: -_LARGEST if neginf is None else neginf}

    def replaced(number: Any) -> Any:
        value = scalars.select(scalars.isnan(number), nan, number)
        for kind, end in ends.items():
            value = scalars.select(scalars.is_kind(number, kind), end, value)
        return value

    result = elementwise(replaced, x)
    if not copy and np.ndim(x):
        x[...] = result
    return result


def _factorial(n: Any) -> Any:
    return scalars.select(scalars.less(n, 0), 0.0, scalars.gamma(scalars.add(n, 1)))


def _apply_along_axis(func1d: Any, axis: int, arr: Any, *arguments: Any, **keywords: Any) -> Any:
    def on_line(line: np.ndarray) -> np.ndarray:
        return items(func1d(dense(line), *arguments, **keywords))

    return wrapped(np.apply_along_axis(on_line, axis, items(arr)))


def _take(a: Any, indices: Any, axis: Any = None, *, mode: str = "raise") -> Any:
    return wrapped(np.take(items(a), settled(indices), axis, mode=mode))  # type: ignore[call-overload]


def _inverse(a: Any) -> Any:
    return solve(a, np.eye(len(a)))


def _in(module: str, **functions: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {f"{module}.{name}": function for name, function in functions.items()}


# These compute in floats. On integers and booleans, NumPy is asked for the dtype of the result.
KEEPING_DTYPE = _in(
    "numpy",
    sum=total,
    prod=REDUCTIONS["multiply"],
    **dict.fromkeys(["min", "amin"], REDUCTIONS["minimum"]),
    **dict.fromkeys(["max", "amax"], REDUCTIONS["maximum"]),
    nanmin=REDUCTIONS["fmin"],
    nanmax=REDUCTIONS["fmax"],
    nansum=lambda a, *rest, **keywords: total(without_nan(a, 0.0), *rest, **keywords),
    nanprod=lambda a, *rest, **keywords: np.prod(without_nan(a, 1.0), *rest, **keywords),
    nan_to_num=nan_to_num,
    ptp=lambda a, axis=None: np.max(a, axis) - np.min(a, axis),
    where=where,
    select=select,
    clip=clip,
    sort=sort,
    # NumPy leaves the order within each part open.
    partition=lambda a, kth, axis=-1: sort(a, axis),
    polyval=polyval,
    dot=dot,
    einsum=algebra.einsum,
    outer=lambda a, b: elementwise(scalars.multiply, np.ravel(a)[:, None], np.ravel(b)),
    vdot=lambda a, b: dot(np.conj(np.ravel(a)), np.ravel(b)),
    real=lambda val: elementwise(lambda z: z.real, val),
    imag=lambda val: elementwise(lambda z: z.imag, val),
    **dict.fromkeys(["round", "around"], lambda a, decimals=0: elementwise(scalars.rounded, a, decimals)),
)

# By their full names. Each is called only if some argument depends on the variables.
ROUTINES = {
    **KEEPING_DTYPE,
    **_in(
        "numpy",
        array=array,
        copy=lambda a, order="K": array(a),
        **dict.fromkeys(["asarray", "asanyarray", "ascontiguousarray", "asarray_chkfinite"], asarray),
        astype=lambda x, dtype, copy=True: converted(x, dtype),
        atleast_1d=lambda a: _copied(a, ndmin=1, is_copy=False),
        ravel=lambda a, order="C": a.ravel() if isinstance(a, Long) and order == "C" else dense(a).ravel(order),
        take=_take,
        zeros=_blank("zeros"),
        empty=_blank("zeros"),
        ones=_blank("ones"),
        full=full,
        zeros_like=_like(0),
        empty_like=_like(0),
        ones_like=_like(1),
        full_like=full_like,
        linspace=linspace,
        all=REDUCTIONS["logical_and"],
        any=REDUCTIONS["logical_or"],
        count_nonzero=lambda a, axis=None: np.sum(converted(a, bool), axis),
        mean=reductions.mean,
        average=reductions.average,
        var=variance,
        std=lambda *arguments, **keywords: np.sqrt(variance(*arguments, **keywords)),
        nanmean=reductions.nanmean,
        nanvar=nanvar,
        nanstd=lambda *arguments, **keywords: np.sqrt(nanvar(*arguments, **keywords)),
        median=lambda a, axis=None: quantile(a, 0.5, axis),
        nanmedian=_nanmedian,
        quantile=quantile,
        percentile=lambda a, q, axis=None: quantile(a, np.divide(q, 100), axis),
        piecewise=piecewise,
        interp=interp,
        gradient=gradient,
        apply_along_axis=_apply_along_axis,
        angle=lambda z, deg=False: elementwise(scalars.angle, z) * (180 / math.pi if deg else 1),
        sinc=lambda x: elementwise(sinc, x),
        i0=lambda x: elementwise(i0, x),
        fix=np.trunc,
        isin=lambda element, test_elements: np.any(
            np.equal.outer(operand(element), np.ravel(operand(test_elements))), -1
        ),
        isclose=isclose,
        allclose=lambda *arguments, **keywords: np.all(isclose(*arguments, **keywords)),
        array_equal=lambda a, b: np.shape(a) == np.shape(b) and np.all(np.equal(operand(a), operand(b))),
        isreal=lambda x: elementwise(lambda z: scalars.equal(z.imag, 0), x, dtype=_TRUTH),
        iscomplexobj=lambda x: dtype_of(x).kind == "c",
        isrealobj=lambda x: dtype_of(x).kind != "c",
        isscalar=lambda element: isinstance(element, Scalar),
        result_type=lambda *each: np.result_type(*(dtype_of(one) if is_symbolic(one) else one for one in each)),
    ),
    **_in(
        "numpy.linalg",
        norm=reductions.norm,
        solve=solve,
        inv=_inverse,
        det=det,
        slogdet=lambda a: (np.sign(det(a)), np.log(abs(det(a)))),
        cholesky=algebra.cholesky,
    ),
    **_in(
        "scipy.linalg",
        norm=reductions.norm,
        solve=algebra.scipy_solve,
        inv=lambda a, *, check_finite=True: _inverse(a),
        det=lambda a, *, check_finite=True: det(a),
        cholesky=lambda a, lower=False, *, check_finite=True: algebra.cholesky(a, upper=not lower),
        cho_factor=algebra.cho_factor,
        cho_solve=algebra.cho_solve,
        solve_triangular=algebra.solve_triangular,
    ),
    **_in(
        "scipy.special",
        lambertw=lambda z: elementwise(lambertw, z, dtype=np.dtype(complex)),
        factorial=lambda n: elementwise(_factorial, n),
        logsumexp=logsumexp,
        softmax=lambda x, axis=None: np.exp(operand(x) - logsumexp(x, axis, keepdims=True)),
        log_softmax=lambda x, axis=None: operand(x) - logsumexp(x, axis, keepdims=True),
    ),
    **_in(
        "scipy.spatial.distance",
        pdist=reductions.pdist,
        cdist=lambda a, b, metric="euclidean": distances(operand(a)[:, None] - operand(b)[None], metric),
        **{
            name: lambda u, v, name=name: distances(operand(u) - operand(v), name)
            for name in ("euclidean", "sqeuclidean", "cityblock")
        },
    ),
}

# NumPy's own code runs on an array of objects for those that only move items,
MOVING = """append array_split atleast_2d atleast_3d block broadcast_arrays broadcast_to column_stack compress
    concatenate delete diag diagflat diagonal dstack expand_dims extract flip fliplr flipud hsplit hstack insert
    matrix_transpose meshgrid moveaxis pad repeat reshape resize roll rollaxis rot90 sliding_window_view split squeeze
    stack swapaxes take_along_axis tile transpose tril triu unstack vsplit vstack""".split()
# that only add, multiply and divide them,
ADDING = """convolve correlate cross cumprod cumsum diff ediff1d inner kron polyadd polyder polyint polymul polysub
    tensordot trace trapezoid trapz vander""".split()
# that only compare them, with a path for each outcome,
COMPARING = "argmax argmin argsort argwhere flatnonzero nonzero searchsorted unique".split()
# and that put them into the first argument.
FILLING = "copyto fill_diagonal place put putmask".split()
