"""What a traced function sees in place of the built-in functions, and those of `math`, that need plain numbers."""

from __future__ import annotations

import cmath
import functools
import io
import logging
import math
import operator
import statistics
import sys
import warnings
from collections.abc import Callable, Iterable
from types import UnionType
from typing import Any

import numpy as np

from . import dtypes, routines, scalars
from .arrays import Array, Lazy, Long, Masked, concrete, converted, is_symbolic, items
from .dispatch import call_operator
from .dtypes import as_real, as_result, result_types, typed, types_of
from .graph import Node, Scalar, Symbolic, Types, plain
from .labels import Labelled, pandas_classes, unlabelled
from .logic import choice, either
from .nonfinite import is_missing
from .operations import OPERATIONS
from .reductions import norm
from .watch import active, refuse

# By the identity of what they replace.
REPLACEMENTS: dict[int, Any] = {}
LOGGING = ("debug", "info", "warning", "error", "critical", "exception", "log")
_FLOAT, _BOOL = frozenset({float}), frozenset({bool})


def single(value: Any) -> Any:
    """The only item of an array, which `float` and `math` accept."""
    return items(value).item() if isinstance(value, (Array, Lazy)) else plain(value)


def _replace(replaced: Any, traced: Callable[..., Any]) -> None:
    @functools.wraps(replaced)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        return traced(*arguments, **keywords) if is_symbolic(arguments) else replaced(*concrete(arguments), **keywords)

    REPLACEMENTS[id(replaced)] = replacement


def _real_single(value: Any) -> Any:
    value = as_real(single(value))
    if scalars.is_complex(value):
        refuse("this needs a real number, but gets a complex one")
    return value


def _as_in_math(operation: Callable[..., Any], may_overflow: bool = False) -> Callable[..., Any]:
    """`math` raises an exception where NumPy gives NaN or an infinity."""

    def call(*arguments: Any) -> Any:
        operands = list(map(_real_single, arguments))
        value = dtypes.checked(operation(*operands), operands, ValueError)
        if may_overflow:
            dtypes.check_overflow(value)
        return typed(value, _FLOAT)

    return call


class StandIn(type):
    """A class for `float` and its like, which serve as conversions, as dtypes and in `isinstance`."""

    replaced: Any
    convert: Any

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if not is_symbolic(arguments):
            return cls.replaced(*concrete(arguments), **keywords)
        return cls.convert(*arguments)

    def __instancecheck__(cls, value: Any) -> bool:
        return _isinstance(value, cls.replaced)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.replaced, name)

    def __eq__(cls, other: object) -> bool:
        return bool(cls.replaced == original(other))

    def __hash__(cls) -> int:
        return hash(cls.replaced)


def original(value: Any) -> Any:
    return value.replaced if isinstance(value, StandIn) else value


def _as_complex(real: Any, imag: Any = 0.0) -> Any:
    return as_result(scalars.add(single(real), scalars.multiply(1j, single(imag))), np.dtype(complex))


def _stand_in(replaced: type, convert: Callable[..., Any]) -> None:
    attributes = {"replaced": replaced, "convert": staticmethod(convert), "dtype": np.dtype(replaced)}
    REPLACEMENTS[id(replaced)] = StandIn(replaced.__name__, (), attributes)


_stand_in(float, lambda a: typed(_real_single(a), _FLOAT))
_stand_in(int, lambda a: call_operator(int, np.trunc, _real_single(a)))
_stand_in(complex, _as_complex)
for _kind in (np.float64, np.complex128, np.int64):
    _stand_in(_kind, functools.partial(converted, dtype=_kind))


def _target(value: Any) -> Any:
    """What a proxy stands for. Asking anything else for the attribute could run its own `__getattr__`."""
    return value._traced_target if "_traced_target" in getattr(type(value), "_traced_fields", ()) else value


def classes_of(value: Any) -> Types:
    """The classes that the value may have in the real function."""
    if isinstance(value, Scalar):
        return value.types
    if type(value) is Labelled:
        return frozenset({pandas_classes()[value.ndim != 1]})
    return frozenset({np.ndarray if isinstance(value, (Array, Lazy)) else type(_target(value))})


def only(answers: Iterable[Any]) -> Any:
    """The answer to a test of a value's type."""
    first, *others = set(answers)
    if others:
        refuse("the function tests the type of a value, which depends on the variables")
    return first


def _isinstance(value: Any, kinds: Any) -> bool:
    if not isinstance(value, Symbolic):
        return isinstance(_target(value), _class(kinds))
    return bool(only(issubclass(each, _class(kinds)) for each in classes_of(value)))


def _class(kind: Any) -> Any:
    if isinstance(kind, (tuple, UnionType)):
        return tuple(map(_class, kind if isinstance(kind, tuple) else kind.__args__))
    return original(_target(kind))


def _extreme(replaced: Any, operation: Callable[[Any, Any], Any], of_array: Any) -> Callable[..., Any]:
    def of_two(a: Any, b: Any) -> Any:
        # The first stays unless a comparison holds, which none does of NaN.
        value = choice(either(is_missing(a), is_missing(b)), plain(a), operation(plain(a), plain(b)))
        return typed(value, types_of(a) | types_of(b))

    def extreme(*arguments: Any, **keywords: Any) -> Any:
        first = arguments[0]
        if len(arguments) == 1 and isinstance(first, Masked) and not keywords:
            if all(is_missing(each) is False for each in items(first.whole).flat):
                return of_array(first)
        values = list(first if len(arguments) == 1 else arguments)
        if "key" in keywords or not is_symbolic(values) or not all(map(_is_real_scalar, values)):
            return replaced(values, **keywords)
        return functools.reduce(of_two, map(as_real, values))

    return extreme


def _is_real_scalar(value: Any) -> bool:
    return isinstance(value, (Node, float, int, np.floating, np.integer, np.bool_))


def _sum(values: Any, start: Any = 0) -> Any:
    if isinstance(values, (Long, Masked)):
        return start + np.sum(values, 0)
    values = list(values)
    if type(start) not in (int, float) or not all(map(_is_real_scalar, values)) or not is_symbolic(values):
        return sum(values, start)
    if any(map(dtypes.may_be_complex, values)):
        return sum(values, start)
    types = types_of(start)
    for each in set(map(types_of, values)):
        types = result_types(operator.add, types, each)
    dtypes.require_followed(dtypes.promoted(types))
    return typed(scalars.add(start, scalars.summed(list(map(plain, values)))), types)


def _logical(replaced: Any, operation: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    def combine(values: Any) -> Any:
        so_far = replaced([])
        for value in values:
            is_traced = isinstance(value, (Scalar, Array)) and is_symbolic(value)
            so_far = operation(so_far, single(value) if is_traced else bool(value))
            if so_far is (not replaced([])):
                break
        return typed(so_far, _BOOL)

    return combine


def _sorted(values: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    values = list(values)
    are_numbers = key is None and is_symbolic(values) and all(map(_is_real_scalar, values))
    if are_numbers and all(is_missing(each) is False for each in values):
        types = frozenset().union(*map(types_of, values))
        return [typed(each, types) for each in routines.sort(values)][:: -1 if reverse else 1]
    return sorted(values, key=key, reverse=reverse)


def _length(value: Any) -> Any:
    return value.size if isinstance(value, Lazy) and isinstance(unlabelled(value), Masked) else len(value)


def dropped(*_: Any, **__: Any) -> None:
    """In place of what prints or logs."""
    active().note_print()


class _Sink(io.StringIO):
    write = writelines = dropped  # type: ignore[assignment]


def is_log(value: Any) -> bool:
    """Whether the function cannot read back what it writes there."""
    if value is sys.stdout or value is sys.stderr:
        return True
    if isinstance(value, io.TextIOWrapper):
        return not value.closed and not value.readable()
    return isinstance(value, (_Sink, logging.Logger, logging.LoggerAdapter))


def _print(*values: Any, file: Any = None, **keywords: Any) -> None:
    if file is None or is_log(_target(file)):
        dropped()
    else:
        print(*values, file=file, **keywords)


def _open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
    return _Sink() if mode in ("a", "at") else open(file, mode, *arguments, **keywords)


def _uncached(*arguments: Any, **_: Any) -> Any:
    """A cache would hash its arguments."""
    return arguments[0] if arguments and callable(arguments[0]) else lambda function: function


def _factorial(n: Any) -> Any:
    result_types(math.factorial, types_of(n))
    return typed(dtypes.checked(scalars.gamma(scalars.add(n, 1)), [n], ValueError), frozenset({int}))


def _logarithm(a: Any, *base: Any) -> Any:
    return _as_in_math(scalars.log)(a) / _logarithm(*base) if base else _as_in_math(scalars.log)(a)


def _hypot(first: Any, *others: Any) -> Any:
    return functools.reduce(scalars.hypot, others, first) if others else scalars.absolute(first)


def _isclose(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> Any:
    is_near = abs(a - b) <= np.maximum(rel_tol * np.maximum(abs(a), abs(b)), abs_tol)
    return typed(np.where(np.isinf(a) | np.isinf(b), a == b, is_near), _BOOL)


def _test(operation: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda a: typed(operation(_real_single(a)), _BOOL)


def _of_complex(operation: Callable[[Any], Any], dtype: type = complex) -> Callable[[Any], Any]:
    return lambda a: as_result(operation(_as_complex(a)), np.dtype(dtype))


for _replaced, _traced in [
    (isinstance, _isinstance),
    (min, _extreme(min, scalars.minimum, np.min)),
    (max, _extreme(max, scalars.maximum, np.max)),
    (sum, _sum),
    (math.fsum, lambda values: REPLACEMENTS[id(float)](_sum(values, 0.0))),
    (all, _logical(all, scalars.logical_and)),
    (any, _logical(any, scalars.logical_or)),
    (sorted, _sorted),
    (divmod, lambda a, b: (a // b, a % b)),
    (issubclass, lambda kind, kinds: issubclass(_class(kind), _class(kinds))),
    (len, _length),
    (statistics.mean, lambda values: np.mean(routines.asarray(list(values)))),
    (functools.lru_cache, _uncached),
    (functools.cache, _uncached),
    (print, _print),
    (open, _open),
    (warnings.warn, dropped),
    *((getattr(logging, name), dropped) for name in LOGGING),
]:
    REPLACEMENTS[id(_replaced)] = _traced

_SAME_NAMES = "sqrt cbrt log2 log10 log1p sin cos tan tanh fabs fmod copysign degrees radians".split()
_OVERFLOWING = "exp exp2 expm1 sinh cosh pow gamma".split()
_FULL_NAMES = {
    **{name: f"numpy.{name}" for name in _SAME_NAMES + _OVERFLOWING},
    **{f"a{name}": f"numpy.arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{name: f"scipy.special.{name}" for name in ("gamma", "erf", "erfc")},
    "pow": "numpy.power",
}
# The functions of `math` and `cmath` that are followed. `floor`, `ceil` and `trunc` ask the value itself.
MATH: dict[str, Callable[..., Any]] = {
    **{name: _as_in_math(OPERATIONS[full], name in _OVERFLOWING) for name, full in _FULL_NAMES.items()},
    **{name: _test(getattr(scalars, name)) for name in ("isnan", "isinf", "isfinite")},
    "log": _logarithm,
    "lgamma": _as_in_math(scalars.lgamma),
    "hypot": _as_in_math(_hypot),
    "dist": lambda p, q: typed(norm(routines.asarray(p) - routines.asarray(q)), _FLOAT),
    "modf": lambda a: tuple(typed(each, _FLOAT) for each in np.modf(_real_single(a))),
    "factorial": _factorial,
    "isclose": _isclose,
}
CMATH = {name: _of_complex(getattr(scalars, name)) for name in "exp log sqrt sin cos tan sinh cosh tanh".split()}
CMATH["phase"] = _of_complex(scalars.angle, float)
for _module, _functions in (math, MATH), (cmath, CMATH):
    for _name in _functions.keys() & vars(_module).keys():
        _replace(getattr(_module, _name), _functions[_name])
