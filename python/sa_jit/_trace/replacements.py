"""What a traced function sees in place of the built-in functions, and those of `math`, that need plain numbers."""

from __future__ import annotations

import builtins
import cmath
import functools
import math
import numbers
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from . import routines, scalars
from .arrays import Array, Lazy, Long, Masked, concrete, converted, is_symbolic, items
from .graph import OPERATIONS, ROUTINES, Node, Scalar, plain
from .reductions import norm, total
from .scalars import Complex

# By the identity of what they replace.
REPLACEMENTS: dict[int, Any] = {}


def single(value: Any) -> Any:
    """The only item of an array, which `float` and `math` accept."""
    return items(value).item() if isinstance(value, (Array, Lazy)) else plain(value)


def _replace(own: Any, traced: Callable[..., Any]) -> None:
    @functools.wraps(own)
    def either(*arguments: Any, **keywords: Any) -> Any:
        return traced(*arguments, **keywords) if is_symbolic(arguments) else own(*concrete(arguments), **keywords)

    REPLACEMENTS[id(own)] = either


def _on_singles(operation: Callable[..., Any], lift: Callable[[Any], Any] = lambda a: a) -> Callable[..., Any]:
    return lambda *arguments: operation(*(lift(single(each)) for each in arguments))


class StandIn(type):
    """A class for `float` and its like, which serve as conversions, as dtypes and in `isinstance`."""

    own: Any
    convert: Any

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        if not is_symbolic(arguments):
            return cls.own(*concrete(arguments), **keywords)
        return cls.convert(*arguments)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(pretended(value), cls.own)

    def __getattr__(cls, name: str) -> Any:
        return getattr(cls.own, name)

    def __eq__(cls, other: object) -> bool:
        return bool(cls.own == original(other))

    def __hash__(cls) -> int:
        return hash(cls.own)


def original(value: Any) -> Any:
    return value.own if isinstance(value, StandIn) else value


def _as_complex(real: Any, imag: Any = 0.0) -> Complex:
    return Complex(real.real, real.imag) + (1j * imag)  # type: ignore[no-any-return]


def _stand_in(own: type, convert: Callable[..., Any]) -> None:
    REPLACEMENTS[id(own)] = StandIn(
        own.__name__, (), {"own": own, "convert": staticmethod(convert), "dtype": np.dtype(own)}
    )


_stand_in(float, _on_singles(lambda a: a.real))
_stand_in(int, _on_singles(scalars.trunc))
_stand_in(complex, _on_singles(_as_complex))
for _kind in (np.float64, np.complex128, np.int64):
    _stand_in(_kind, functools.partial(converted, dtype=_kind))


def _target(value: Any) -> Any:
    """Of a proxy. Asking anything else for the attribute could run its own `__getattr__`."""
    return value._traced_target if "_traced_target" in getattr(type(value), "_traced_fields", ()) else value


def pretended(value: Any) -> Any:
    """What a traced value passes for."""
    if isinstance(value, Scalar):
        return np.float64(0) if isinstance(value, Node) else np.complex128(0)
    return np.empty(0) if isinstance(value, (Array, Lazy)) else _target(value)


def _isinstance(value: Any, kinds: Any) -> bool:
    return isinstance(pretended(value), _class(kinds))


def _class(kind: Any) -> Any:
    return tuple(map(_class, kind)) if isinstance(kind, tuple) else original(_target(kind))


def _extreme(own: Any, operation: str) -> Callable[..., Any]:
    def extreme(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and isinstance(arguments[0], Masked) and not keywords:
            return ROUTINES[own.__name__](arguments[0])
        values = list(arguments[0] if len(arguments) == 1 else arguments)
        if "key" in keywords or not is_symbolic(values) or any(np.size(each) != 1 for each in values):
            return own(values, **keywords)
        return functools.reduce(OPERATIONS[operation], map(single, values))

    return extreme


def _sum(values: Any, start: Any = 0) -> Any:
    if isinstance(values, (Long, Masked)):
        return start + total(values, 0)
    values = list(values)
    if all(isinstance(each, (Scalar, numbers.Number)) for each in values) and is_symbolic(values):
        return start + scalars.summed(list(map(plain, values)))
    return sum(values, start)


def _logical(own: Any, name: str) -> Callable[[Any], Any]:
    def combine(values: Any) -> Any:
        so_far = own([])
        for value in values:
            so_far = OPERATIONS[name](so_far, single(value) if is_symbolic(value) else bool(value))
            if so_far is (not own([])):
                break
        return so_far

    return combine


def _sorted(values: Any, *, key: Any = None, reverse: bool = False) -> list[Any]:
    values = list(values)
    if key is None and is_symbolic(values) and all(isinstance(each, (Node, numbers.Real)) for each in values):
        return list(routines.sort(values))[:: -1 if reverse else 1]
    return sorted(values, key=key, reverse=reverse)


for _own, _traced in [
    (isinstance, _isinstance),
    (min, _extreme(min, "minimum")),
    (max, _extreme(max, "maximum")),
    (sum, _sum),
    (math.fsum, _sum),
    (all, _logical(all, "logical_and")),
    (any, _logical(any, "logical_or")),
    (sorted, _sorted),
    (divmod, lambda a, b: (a // b, a % b)),
    (issubclass, lambda kind, kinds: issubclass(_class(kind), _class(kinds))),
    (len, lambda value: value.size if isinstance(value, Masked) else len(value)),
    (statistics.mean, lambda values: np.mean(routines.asarray(list(values)))),
    (builtins.print, lambda *_, **__: None),
]:
    REPLACEMENTS[id(_own)] = _traced

_NUMPY_NAMES = {"atan2": "arctan2", "pow": "power", "lgamma": "gammaln"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
}
for _name in dir(math):
    if _NUMPY_NAMES.get(_name, _name) in OPERATIONS and _name != "remainder":
        _replace(getattr(math, _name), _on_singles(OPERATIONS[_NUMPY_NAMES.get(_name, _name)]))
for _name in ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _replace(getattr(cmath, _name), _on_singles(OPERATIONS[_name], _as_complex))
_replace(math.modf, lambda a: (a - scalars.trunc(a), scalars.trunc(a)))
_replace(cmath.phase, _on_singles(scalars.angle))
_replace(
    math.log, _on_singles(lambda a, base=None: scalars.log(a) if base is None else scalars.log(a) / scalars.log(base))
)
_replace(math.hypot, _on_singles(lambda *sides: functools.reduce(scalars.hypot, sides)))
_replace(math.dist, lambda p, q: norm(routines.asarray(p) - routines.asarray(q)))
_replace(math.factorial, _on_singles(lambda n: scalars.gamma(n + 1)))
_replace(
    math.isclose,
    lambda a, b, *, rel_tol=1e-9, abs_tol=0.0: (
        abs(a - b) <= scalars.maximum(rel_tol * scalars.maximum(abs(a), abs(b)), abs_tol)
    ),
)
