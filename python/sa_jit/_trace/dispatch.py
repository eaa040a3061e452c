"""Sends each operator, ufunc and NumPy function to what follows it, and refuses those that are not listed."""

from __future__ import annotations

import functools
import math
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import dtypes, labels, routines, scalars
from .algebra import matmul, summable
from .arrays import (
    Array,
    Lazy,
    Long,
    Masked,
    concrete,
    converted,
    dense,
    dtype_of,
    is_symbolic,
    items,
    nested,
    settled,
    wrapped,
    writable,
)
from .broadcast import elementwise, operand
from .dtypes import PYTHON, as_result, promoted, result_types, typed, types_of
from .graph import FLOAT, MAYBE_COMPLEX, Node, Rules, Scalar, Symbolic, Types, plain
from .nonfinite import is_missing
from .operations import ON_INTEGERS, OPERATIONS
from .reductions import REDUCTIONS
from .routines import ROUTINES
from .watch import active, is_called_by_pandas, refuse

# The modules that have listed functions. One of the same name elsewhere may mean something else.
_MODULES = ("numpy", "numpy.linalg", "scipy.special", "scipy.linalg", "scipy.spatial.distance")
_ADDING, _COMPARING, _FILLING = (
    {f"numpy.{name}" for name in names} for names in (routines.ADDING, routines.COMPARING, routines.FILLING)
)
_ON_OBJECTS = {f"numpy.{name}" for name in routines.MOVING} | _ADDING | _COMPARING | _FILLING
# The functions that read an attribute, with its name.
_SIZES: dict[Any, str] = {np.shape: "shape", np.ndim: "ndim", np.size: "size"}
# The functions that give a Series for a Series, though they are no ufuncs.
_KEEPING_LABELS = (np.clip, np.round, np.around)
_PLAIN_TARGET = "a value that depends on the variables is put into a plain array"
_ARITHMETIC = frozenset({operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.neg})
_IN_REDUCTIONS = frozenset({operator.add, operator.mul, operator.le, operator.ge})
_RAISING = frozenset({operator.truediv, operator.floordiv, operator.mod, operator.pow})
_SCALAR_METHODS = """T all any astype clip conj conjugate copy cumprod cumsum dtype flatten item max mean min prod
    ravel reshape round squeeze std sum tolist transpose var""".split()


def full_name(function: Any) -> str:
    name = getattr(function, "__name__", "")
    for module in _MODULES:
        if module in sys.modules and vars(sys.modules[module]).get(name) is function:
            return f"{module}.{name}"
    # The method of a plain array calls a ufunc that has no public name.
    is_clip = isinstance(function, np.ufunc) and name == "clip"
    return f"numpy.{name}" if is_clip or function is np.lib.stride_tricks.sliding_window_view else name


def is_listed(function: Any) -> bool:
    name = full_name(function)
    return name in ROUTINES or name in _ON_OBJECTS or function in _SIZES


def _operation(name: str, dtype: np.dtype) -> Callable[..., Any]:
    if name not in OPERATIONS:
        refuse(f"a model has no function like `{name}`")
    return ON_INTEGERS.get(name, OPERATIONS[name]) if dtype.kind == "i" else OPERATIONS[name]


def _result_dtype(ufunc: np.ufunc, types: Types) -> np.dtype:
    if ufunc in (np.add, np.invert) and np.bool_ in types and len(types) > 1:
        refuse("a value is a bool on one path and a number on another; use float")
    return promoted(types)


def _refuse_skipped_nan(operands: Sequence[Any]) -> None:
    """A Series of objects takes no traced value for NaN, and so would not skip it."""
    doubtful = [each for each in operands if type(each) is Node and not each.is_finite]
    if doubtful and is_called_by_pandas() and any(is_missing(each) is not False for each in doubtful):
        refuse("pandas gets single values that may be NaN; compute with whole columns, or with NumPy")


def call_operator(function: Any, ufunc: np.ufunc, *operands: Any) -> Any:
    """One of Python's operators on scalars, which `ufunc` does for NumPy's."""
    name = f"numpy.{ufunc.__name__}"
    dtypes.refuse_caught_signals()
    if function in _IN_REDUCTIONS:
        _refuse_skipped_nan(operands)
    if function in _ARITHMETIC and all(map(dtypes.is_ordinary, operands)):
        return typed(OPERATIONS[name](*map(plain, operands)), FLOAT)
    if function not in _ARITHMETIC:
        if function in (abs, operator.eq, operator.ne) and any(map(dtypes.may_be_complex, operands)):
            refuse(MAYBE_COMPLEX)
        operands = tuple(map(dtypes.as_real, operands))
    types = result_types(function, *map(types_of, operands))
    operands = tuple(map(plain, operands))
    dtype = _result_dtype(ufunc, types)
    is_pythons = types <= PYTHON
    value = (OPERATIONS[name] if is_pythons and ufunc is not np.invert else _operation(name, dtype))(*operands)
    if any(map(scalars.is_complex, operands)):
        return as_result(value, dtype)
    if is_pythons:
        return dtypes.python_result(function, value, operands, types)
    if any(map(dtypes.may_be_complex, operands)):
        return typed(value, FLOAT | {complex})
    may_raise = function in _RAISING and types & PYTHON and type(value) is Node and not value.is_finite
    if may_raise and active().may_be_caught():
        refuse("a value is Python's float on one path and NumPy's on another, and only the first raises; use float")
    return as_result(value, dtype) if len(types) == 1 else typed(value, types)


def round_to(value: Any, decimals: int) -> Any:
    return typed(scalars.rounded(dtypes.as_real(value), decimals), value.types - {complex})


def scalar_attribute(value: Any, name: str) -> Any:
    if not any(hasattr(kind, name) for kind in value.types):
        if f"numpy.{name}" not in OPERATIONS:
            raise AttributeError(f"a number has no attribute {name!r}")
        # NumPy's loops over plain objects call a method of the ufunc's name.
        return functools.partial(getattr(np, name), value)
    if name == "is_integer":
        return lambda: typed(scalars.is_integer(value), frozenset({bool}))
    if name not in _SCALAR_METHODS:
        refuse(f"`{name}` of a number is not followed")

    def as_scalar(result: Any) -> Any:
        return result[()] if isinstance(result, Array) and not result.ndim else result

    found = getattr(dense(value), name)
    return (lambda *each, **keywords: as_scalar(found(*each, **keywords))) if callable(found) else as_scalar(found)


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    """Some arguments, with `change` applied to all in them that is symbolic, and the rest made concrete."""

    def changed(leaf: Any) -> Any:
        return change(leaf) if isinstance(leaf, (Symbolic, np.ndarray)) and is_symbolic(leaf) else concrete(leaf)

    return nested(changed, value)


def _specimen(value: Any) -> Any:
    if isinstance(value, Scalar):
        return next(iter(value.types))(1) if len(value.types) == 1 else dtype_of(value).type(1)
    return np.ones(1 if isinstance(value, Masked) else value.shape, dtype_of(value))


def _in_numpys_dtype(result: Any, function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    """If some argument is an integer or a boolean, the real function shows what its result would be."""
    kinds: set[str] = set()
    _each(lambda each: kinds.add(dtype_of(each).kind), [arguments, keywords])
    if kinds <= {"f", "c"} or not isinstance(result, (Symbolic, np.generic)):
        return result
    dtype = np.asarray(function(*_each(_specimen, arguments), **_each(_specimen, keywords))).dtype
    if dtype == dtype_of(result):
        return result
    return converted(result, dtype, as_result) if isinstance(result, (Array, Lazy)) else as_result(result, dtype)


def _on_objects(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    name = full_name(function)
    if name in _COMPARING:
        values = (value for each in arguments for value in items(each).flat if value is not None)
        if any(is_missing(value) is not False for value in values):
            refuse(f"`{function.__name__}` of a value that may be NaN is not followed; narrow the bounds")
    as_objects = summable if name in _ADDING else items
    # Without its dispatcher, which would come back here for a traced scalar.
    inner = getattr(function, "__wrapped__", None) or getattr(function, "_implementation", function)
    arguments, keywords = _each(
        lambda each: each if isinstance(each, Scalar) else as_objects(each), [arguments, keywords]
    )
    return wrapped(inner(*arguments, **keywords))


def _fill(function: Any, target: Any, *arguments: Any, **keywords: Any) -> None:
    if not isinstance(target, (Array, Long)):
        refuse(_PLAIN_TARGET)
    filled = items(target).copy()
    arguments, keywords = _each(
        lambda each: settled(each) if dtype_of(each).kind == "b" else items(each), [arguments, keywords]
    )
    function(filled, *arguments, **keywords)
    target[...] = filled


def _on_labelled(function: Any, series: labels.Labelled, *arguments: Any, **keywords: Any) -> Any:
    """NumPy calls the method of a Series, with its own defaults."""
    if function is np.cumsum:
        return series.cumsum(*arguments, **keywords)
    defaults = ({"ddof": 0} if function in (np.var, np.std) else {}) | ({} if arguments else {"axis": None})
    return getattr(series, labels.METHODS[function])(*arguments, **defaults | keywords)


def call_numpy(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    name = full_name(function)
    given = arguments
    if function in _SIZES and len(arguments) == 1 and hasattr(arguments[0], _SIZES[function]):
        return getattr(arguments[0], _SIZES[function])
    if arguments and type(arguments[0]) is labels.Labelled and (function in labels.METHODS or function is np.cumsum):
        return _on_labelled(function, *arguments, **keywords)
    is_traced = is_symbolic([arguments, keywords])
    if name in _FILLING and (is_traced or isinstance(arguments[0], Array)):
        return _fill(function, *arguments, **keywords)
    out = keywords.pop("out", None)
    dtypes.refuse_caught_signals()
    if not is_traced:
        result = writable(function(*concrete(arguments), **concrete(keywords)))
        return result if out is None else _stored(result, out)
    arguments, keywords = labels.unlabelled([arguments, keywords])
    if name in ROUTINES:
        result = ROUTINES[name](*arguments, **keywords)
    elif name in _ON_OBJECTS:
        result = _on_objects(function, arguments, keywords)
    elif function in _SIZES:
        result = function(*_each(_specimen, arguments), **keywords)
    else:
        refuse(f"`{name}` is not followed")
    if name in routines.KEEPING_DTYPE or name in _ON_OBJECTS:
        result = _in_numpys_dtype(result, function, arguments, keywords)
    if function in _KEEPING_LABELS:
        result = labels.labelled(result, given)
    return result if out is None else _stored(result, out)


def _stored(result: Any, out: Any) -> Any:
    """`a += b` takes what this returns for the new `a`, so an array that cannot hold the result is replaced."""
    if type(out) is labels.Labelled:
        return labels.labelled(_stored(labels.unlabelled(result), out.values), [out])
    result = labels.unlabelled(result)
    dtype = dtype_of(out)
    if not np.can_cast(dtype_of(result), dtype, "same_kind"):
        raise TypeError(f"a result of the type {dtype_of(result)} cannot be stored in an array of {dtype}")
    if isinstance(out, Masked) and isinstance(result, Masked):
        out.whole = converted(result.whole, dtype)
    elif isinstance(out, Long) and isinstance(result, Long) and out.is_lazy and out.terms.shape == result.terms.shape:
        out.terms[...] = converted(result, dtype).terms
    elif isinstance(out, Long) or (isinstance(out, Array) and not (isinstance(result, Long) and out.base is None)):
        out[...] = result
    elif not is_symbolic(result):
        out[...] = concrete(result)
    else:
        active().allow_replacement(out)
        return converted(result if np.shape(result) == out.shape else np.broadcast_to(result, out.shape), dtype)
    return out


# The ufuncs that give two results, or work along axes.
_COMPOUND: dict[str, Callable[..., Any]] = {
    "numpy.modf": lambda a: (np.where(np.isinf(a), 0.0, a - np.trunc(a)), np.trunc(a) * 1.0),
    "numpy.divmod": lambda a, b: (np.floor_divide(a, b), np.remainder(a, b)),
    "numpy.matmul": matmul,
    "numpy.vecdot": lambda a, b: np.sum(np.conj(a) * b, axis=-1),
    "numpy.matvec": lambda a, b: np.sum(a * np.expand_dims(b, -2), axis=-1),
}


def _applied(ufunc: np.ufunc, name: str, operands: list[Any]) -> Any:
    _operation(name, dtypes.REAL)
    if any(map(dtypes.may_be_complex, operands)):
        refuse(MAYBE_COMPLEX)
    kinds = (
        frozenset({each.dtype.type}) if isinstance(each, (np.ndarray, Lazy)) else types_of(each) for each in operands
    )
    dtype = _result_dtype(ufunc, result_types(ufunc, *kinds))
    if all(isinstance(each, (Scalar, float, int)) for each in operands):
        return as_result(_operation(name, dtype)(*operands), dtype)
    return elementwise(_operation(name, dtype), *operands, dtype=dtype)


def _at(ufunc: np.ufunc, target: Any, key: Any, *given: Any) -> None:
    if not isinstance(target, (Array, Long)):
        refuse(_PLAIN_TARGET)
    places = np.arange(target.size).reshape(target.shape)[settled(key)]
    for place, *others in np.broadcast(places, *map(items, given)) if given else zip(places.flat, strict=True):
        where = np.unravel_index(place, target.shape)
        target[where] = ufunc(target[where], *others)


def _by_method(ufunc: np.ufunc, method: str, operands: list[Any], keywords: dict[str, Any]) -> Any:
    name = full_name(ufunc)
    keywords = {key: each for key, each in keywords.items() if each is not None or key == "axis"}
    if method == "reduce" and name.removeprefix("numpy.") in REDUCTIONS:
        return REDUCTIONS[ufunc.__name__](*operands, **{"axis": 0, **keywords})
    if method in ("reduce", "accumulate", "reduceat") and set(keywords) <= {"axis"}:
        loop = np.frompyfunc(_operation(name, dtype_of(operands[0])), 2, 1)
        return wrapped(getattr(loop, method)(summable(operands[0]), *operands[1:], **keywords))
    refuse(f"this use of `{name}.{method}` is not followed")


def call_ufunc(ufunc: Any, method: str, operands: Any, keywords: dict[str, Any]) -> Any:
    if method == "at":
        return _at(ufunc, *operands)
    name = full_name(ufunc)
    out = keywords.pop("out", (None,))[0]
    dtypes.refuse_caught_signals()
    where = keywords.pop("where", True) if method == "__call__" else True
    given = [operand(labels.unlabelled(each)) for each in operands]
    if not is_symbolic([given, keywords]):
        result = writable(getattr(ufunc, method)(*concrete(given), **keywords))
    elif method not in ("__call__", "outer"):
        result = _in_numpys_dtype(_by_method(ufunc, method, given, keywords), getattr(ufunc, method), given, keywords)
    elif keywords.keys() - {"dtype"} or np.dtype(keywords.get("dtype")) != float:
        refuse(f"these arguments of `{name}` are not followed")
    elif name in _COMPOUND:
        result = _in_numpys_dtype(_COMPOUND[name](*given), ufunc, given, {})
    else:
        given = [converted(each, float) for each in given] if keywords.get("dtype") else given
        if method == "outer" and np.ndim(given[0]):
            given[0] = given[0][(slice(None),) * np.ndim(given[0]) + (None,) * np.ndim(given[1])]
        result = _applied(ufunc, name, given)
    if where is not True:
        result = np.where(where, result, math.nan if out is None else out)
    if method == "__call__":
        result = labels.labelled(result, operands)
    return result if out is None else _stored(result, out)


Symbolic.rules = Rules(call_operator, call_ufunc, call_numpy, scalar_attribute, round_to)
