"""The type that each value has in the real function, on which `True + True`, `1 / 0` and `isinstance` depend.

The type of a result is found by doing the real operation on specimens of its operands' types.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import nonfinite, scalars
from .graph import FLOAT, MAYBE_COMPLEX, Node, Scalar, Types, plain
from .logic import below, both, every, negation
from .nonfinite import only_finite
from .ranges import range_of
from .scalars import Complex
from .watch import active, refuse

PYTHON: Types = frozenset({bool, int, float, complex})
REAL = np.dtype(float)
_FOLLOWED = frozenset(map(np.dtype, (bool, np.int64, float, complex)))
_LARGEST_INTEGER = 2.0**63
# A little less than the largest float, so that a model can tell when a value is beyond it.
_OVERFLOW = 0.999 * sys.float_info.max


def types_of(value: Any) -> Types:
    kind: type = type(value)
    return value.types if isinstance(value, Scalar) else _as_types(kind)


@functools.lru_cache(maxsize=256)
def _as_types(kind: type) -> Types:
    """A subclass of one of Python's numbers, such as an IntEnum, counts as that."""
    is_numpys = issubclass(kind, np.generic)
    return frozenset({kind if is_numpys else next((base for base in kind.__mro__ if base in PYTHON), kind)})


@functools.lru_cache(maxsize=256)
def promoted(types: Types) -> np.dtype:
    """The dtype of an array of such values."""
    return np.result_type(*types or FLOAT)


def require_followed(dtype: np.dtype) -> None:
    if dtype not in _FOLLOWED:
        refuse(f"a value of the type {dtype} is not followed; use float or int")


@functools.lru_cache(maxsize=4096)
def result_types(function: Callable[..., Any], *operands: Types) -> Types:
    with np.errstate(all="ignore"):
        return frozenset(type(function(*(kind(1) for kind in kinds))) for kinds in itertools.product(*operands))


def typed(value: Any, types: Types) -> Any:
    """The value as it is, labelled with these types."""
    if type(value) is Node:
        return value.graph.typed(value, types)
    return next(iter(types))(value) if len(types) == 1 and not isinstance(value, Scalar) else value


def as_result(value: Any, dtype: np.dtype) -> Any:
    """A value that was computed in real numbers, as NumPy gives it in this dtype."""
    if dtype is REAL and type(value) is Node and value.types == FLOAT:
        return value
    require_followed(dtype)
    if dtype.kind == "c":
        is_traced = isinstance(value, Scalar)
        return Complex(typed(value.real, FLOAT), typed(value.imag, FLOAT)) if is_traced else np.complex128(value)
    if scalars.is_complex(value):
        refuse(f"a complex value is stored as {dtype}")
    if dtype.kind == "b":
        return scalars.truth(value)
    if dtype.kind == "i" and type(value) is Node:
        reach = range_of(value)
        if not reach.is_whole or nonfinite.conditions_of(value):
            refuse("an integer array or scalar gets a value that may be a fraction, infinite or NaN; use float")
        if _LARGEST_INTEGER <= max(-reach.low, reach.high) < math.inf:
            refuse("an int64 may overflow within the bounds; use float")
    return typed(value, frozenset({dtype.type}))


def cast(value: Any, dtype: np.dtype) -> Any:
    """As `astype` converts."""
    if dtype.kind in "if":
        value = scalars.trunc(value.real) if dtype.kind == "i" else value.real
    return as_result(value, dtype)


def checked(value: Any, operands: Sequence[Any], error: type[Exception]) -> Any:
    """The result of an operation that raises `error`, or an overflow, where NumPy would give NaN or an infinity."""
    if type(value) is not Node:
        return value
    watch = value.graph.watch
    if watch.may_be_caught():
        is_ordinary = every(map(scalars.isfinite, operands))
        raise_if(both(is_ordinary, negation(scalars.isfinite(value))), error)
    if value.is_finite or any(nonfinite.conditions_of(each) for each in operands if not scalars.is_complex(each)):
        return value
    return only_finite(value)


def check_overflow(value: Any) -> None:
    if type(value) is Node and value.graph.watch.may_be_caught():
        raise_if(both(scalars.isfinite(value), below(_OVERFLOW, scalars.absolute(value))), OverflowError)


def raise_if(condition: Any, error: type[Exception]) -> None:
    """Takes both paths, so that a handler of the function is followed."""
    if condition:
        active().throw(error("the value is outside the operation's domain"))


def _numpy_raises(outer_modes: dict[str, Any]) -> bool:
    if "raise" in [*np.geterr().values(), *outer_modes.values()]:
        return True
    return any(each[0] == "error" and issubclass(RuntimeWarning, each[2]) for each in warnings.filters)


def refuse_caught_signals() -> None:
    """NumPy can be told to raise at every overflow and underflow, which a model knows nothing of."""
    watch = active()
    if watch.is_catching and _numpy_raises(watch.error_modes) and watch.may_be_caught():
        refuse("NumPy is set to raise floating-point errors, and the function may catch them")


def _may_be_negative(value: Any) -> bool:
    """On this path."""
    return range_of(value).low < 0 and (type(value) is not Node or value.graph.paths.extent(value)[0] < 0)


def may_be_complex(value: Any) -> bool:
    """Python's `(-1.0) ** 0.5` is complex, where the step that stands for it is NaN."""
    return type(value) is Node and complex in value.types


def as_real(value: Any) -> Any:
    """The operand of something that raises a TypeError at a complex number."""
    if not may_be_complex(value):
        return value
    if value.graph.watch.may_be_caught():
        refuse(MAYBE_COMPLEX)
    return typed(only_finite(value), frozenset({float}))


def python_result(function: Callable[..., Any], value: Any, operands: Sequence[Any], types: Types) -> Any:
    """The result of an operator on Python's own numbers, which raise where NumPy's do not."""
    if function in (operator.truediv, operator.floordiv, operator.mod):
        value = checked(value, operands, ZeroDivisionError)
    elif function is operator.pow and complex not in types:
        exponent = range_of(operands[1])
        if _may_be_negative(operands[0]) and not exponent.is_whole:
            return typed(value, types | {complex})
        value = checked(value, operands, ZeroDivisionError)
        check_overflow(value)
        types |= {float} if exponent.low < 0 else set()
    elif function in (int, round, math.floor, math.ceil):
        value = whole_result(value)
    return typed(value, types)


def whole_result(value: Any) -> Any:
    """Python has no integer for NaN or an infinity."""
    if type(value) is not Node or value.is_finite:
        return value
    if value.graph.watch.may_be_caught():
        raise_if(scalars.isnan(value), ValueError)
        raise_if(scalars.isinf(value), OverflowError)
    return only_finite(value)


def joined(condition: Any, a: Any, b: Any) -> Any:
    """A choice between two scalars, which has the types of both."""
    value = scalars.select(condition, plain(a), plain(b))
    return typed(value, types_of(a) | types_of(b)) if type(value) is Node else value


def is_ordinary(value: Any) -> bool:
    """Whether arithmetic with one of NumPy's floats gives another."""
    return value.types == FLOAT if type(value) is Node else type(value) in (float, int, np.float64)
