"""Arithmetic on single values, real or complex, in terms of the operations that a model has."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import nonfinite
from .graph import Node, Scalar
from .logic import both, choice, either, negation
from .nonfinite import ON_NUMBERS, completed, is_plainly_finite
from .ranges import range_of
from .watch import refuse

# The operations whose result is never finite if an operand is not.
_NEVER_RECOVER = frozenset("add sub mul neg abs floor ceil round ln log2 log10 log1p sqrt sin cos tan hypot".split())


class Complex(Scalar):
    __slots__ = ("imag", "real")
    types = frozenset({np.complex128})

    def __init__(self, real: Any, imag: Any) -> None:
        self.real, self.imag = real, imag


def is_complex(value: Any) -> bool:
    return isinstance(value, (Complex, complex))


def is_number(value: Any, number: float) -> bool:
    return not isinstance(value, Scalar) and bool(value == number)


def _refuse_complex(name: str, operands: Sequence[Any]) -> None:
    if any(map(is_complex, operands)):
        refuse(f"`{name}` of a complex number is not followed")


def real(operation: str, on_numbers: Callable[..., Any]) -> Callable[..., Any]:
    """One of a model's own operations."""
    ON_NUMBERS[operation] = on_numbers
    may_recover = operation not in _NEVER_RECOVER

    def operate(*operands: Any) -> Any:
        _refuse_complex(operation, operands)
        for operand in operands:
            if type(operand) is Node:
                node = operand.graph.node(operation, *operands)
                if may_recover and not all(map(is_plainly_finite, operands)):
                    return completed(node, on_numbers, operands, is_step=True)
                return node
        return np.asarray(on_numbers(*map(np.float64, operands))).item()

    return operate


def composite(name: str, on_numbers: Callable[..., Any], formula: Callable[..., Any]) -> Callable[..., Any]:
    """An operation whose formula need be right only for finite real operands."""

    def operate(*operands: Any) -> Any:
        _refuse_complex(name, operands)
        if not any(type(each) is Node for each in operands):
            return np.asarray(on_numbers(*map(np.float64, operands))).item()
        if all(map(is_plainly_finite, operands)):
            return formula(*operands)
        has_finite_points = all(type(each) is Node or math.isfinite(each) for each in operands)
        return completed(formula(*operands) if has_finite_points else math.nan, on_numbers, operands, is_step=False)

    return operate


def from_scipy(name: str) -> Callable[..., Any]:
    """A function of scipy.special on plain numbers. Only a function that uses scipy comes to call it."""

    def on_numbers(*numbers: float) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*numbers).real

    return on_numbers


def _from_math(function: Callable[[float], float], at_pole: Callable[[float], float]) -> Callable[[float], float]:
    """As scipy.special has it, which may not be installed."""

    def on_number(x: float) -> float:
        try:
            return function(x)
        except ValueError:
            return at_pole(x)
        except OverflowError:
            return math.inf

    return on_number


_add, _sub, _mul = real("add", np.add), real("sub", np.subtract), real("mul", np.multiply)
_div, _pow, _neg = real("div", np.divide), real("pow", np.power), real("neg", np.negative)
_exp, _log, _sqrt, _abs = real("exp", np.exp), real("ln", np.log), real("sqrt", np.sqrt), real("abs", np.abs)
_sin, _cos, _sinh, _cosh = (real(name, getattr(np, name)) for name in ("sin", "cos", "sinh", "cosh"))
_min, _max = real("min", np.minimum), real("max", np.maximum)
floor, ceil, sign, mod = real("floor", np.floor), real("ceil", np.ceil), real("sign", np.sign), real("mod", np.mod)
hypot, atan2, log1p = real("hypot", np.hypot), real("atan2", np.arctan2), real("log1p", np.log1p)
expm1, logaddexp = real("expm1", np.expm1), real("logaddexp", np.logaddexp)
_round = real("round", lambda x: np.trunc(x + np.copysign(0.5, x)))
lgamma = real("lgamma", _from_math(math.lgamma, lambda x: math.inf))
gamma = real("gamma", _from_math(math.gamma, lambda x: math.nan if x else math.inf))
erfc = real("erfc", math.erfc)


def add(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return Complex(add(a.real, b.real), add(a.imag, b.imag))
    return b if is_number(a, 0) else a if is_number(b, 0) else _add(a, b)


def subtract(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return Complex(subtract(a.real, b.real), subtract(a.imag, b.imag))
    return a if is_number(b, 0) else _sub(a, b)


def multiply(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        ac, bd, ad, bc = (
            multiply(*pair) for pair in [(a.real, b.real), (a.imag, b.imag), (a.real, b.imag), (a.imag, b.real)]
        )
        return Complex(subtract(ac, bd), add(ad, bc))
    for factor, other in (a, b), (b, a):
        if is_number(factor, 1):
            return other
        if is_number(factor, 0) and isinstance(other, Node) and other.is_finite:
            return 0.0
    return _mul(a, b)


def divide(a: Any, b: Any) -> Any:
    if is_complex(b):
        return divide(multiply(a, conjugate(b)), add(power(b.real, 2), power(b.imag, 2)))
    return Complex(divide(a.real, b), divide(a.imag, b)) if is_complex(a) else _div(a, b)


def negative(a: Any) -> Any:
    return Complex(_neg(a.real), _neg(a.imag)) if is_complex(a) else _neg(a)


def conjugate(a: Any) -> Any:
    return Complex(a.real, _neg(a.imag)) if is_complex(a) else a


def absolute(a: Any) -> Any:
    return hypot(a.real, a.imag) if is_complex(a) else _abs(a.real)


def angle(a: Any) -> Any:
    return atan2(a.imag, a.real)


def _polar(size: Any, turn: Any) -> Complex:
    return Complex(multiply(size, _cos(turn)), multiply(size, _sin(turn)))


def exp(a: Any) -> Any:
    return _polar(_exp(a.real), a.imag) if is_complex(a) else _exp(a)


def log(a: Any) -> Any:
    return Complex(_log(absolute(a)), angle(a)) if is_complex(a) else _log(a)


def sqrt(a: Any) -> Any:
    return power(a, 0.5) if is_complex(a) else _sqrt(a)


def is_integer(a: Any) -> Any:
    return range_of(a).is_whole or equal(mod(a, 1), 0)


def power(a: Any, b: Any) -> Any:
    if is_complex(b):
        return exp(multiply(b, log(Complex(a.real, a.imag))))
    if not is_complex(a):
        return _exp(b) if is_number(a, math.e) else _pow(a, b)
    if isinstance(b, Node) or b != round(b):
        return _polar(_pow(absolute(a), b), multiply(b, angle(a)))
    if b <= 0:
        return divide(1.0, power(a, -b)) if b else 1.0
    half = power(a, b // 2)
    return multiply(multiply(half, half), a if b % 2 else 1.0)


def _wave(of_real: Any, real_part: tuple[Any, Any], imaginary: tuple[Any, Any], direction: int) -> Callable[[Any], Any]:
    def wave(a: Any) -> Any:
        if not is_complex(a):
            return of_real(a)
        parts = [multiply(f(a.real), g(a.imag)) for f, g in (real_part, imaginary)]
        return Complex(parts[0], multiply(direction, parts[1]))

    return wave


sin, cos = _wave(_sin, (_sin, _cosh), (_cos, _sinh), 1), _wave(_cos, (_cos, _cosh), (_sin, _sinh), -1)
sinh, cosh = _wave(_sinh, (_sinh, _cos), (_cosh, _sin), 1), _wave(_cosh, (_cosh, _cos), (_sinh, _sin), 1)


def _ratio(name: str, top: Any, bottom: Any) -> Callable[[Any], Any]:
    of_real = real(name, getattr(np, name))
    return lambda a: divide(top(a), bottom(a)) if is_complex(a) else of_real(a)


tan, tanh = _ratio("tan", sin, cos), _ratio("tanh", sinh, cosh)


def summed(terms: Sequence[Any]) -> Any:
    if any(map(is_complex, terms)):
        return Complex(summed([term.real for term in terms]), summed([term.imag for term in terms]))
    nodes = [term for term in terms if type(term) is Node]
    rest = sum(term for term in terms if type(term) is not Node)
    return add(nodes[0].graph.node("sum", *nodes) if len(nodes) > 1 else nodes[0], rest) if nodes else rest


def less(a: Any, b: Any) -> Any:
    _refuse_complex("<", (a, b))
    return nonfinite.less(a, b)


def less_equal(a: Any, b: Any) -> Any:
    _refuse_complex("<=", (a, b))
    return nonfinite.less_equal(a, b)


def equal(a: Any, b: Any) -> Any:
    if is_complex(a) or is_complex(b):
        return both(equal(a.real, b.real), equal(a.imag, b.imag))
    return nonfinite.equal(a, b)


def truth(a: Any) -> Any:
    if not isinstance(a, Scalar):
        return bool(a)
    return a.graph.operand(a) if type(a) is Node and a.is_truth else negation(equal(a, 0))


def select(condition: Any, a: Any, b: Any) -> Any:
    condition = truth(condition)
    if isinstance(condition, Node) and (is_complex(a) or is_complex(b)):
        return Complex(choice(condition, a.real, b.real), choice(condition, a.imag, b.imag))
    return choice(condition, a, b)


def logical_not(a: Any) -> Any:
    return negation(truth(a))


def logical_and(a: Any, b: Any) -> Any:
    return both(truth(a), truth(b))


def logical_or(a: Any, b: Any) -> Any:
    return either(truth(a), truth(b))


def logical_xor(a: Any, b: Any) -> Any:
    return select(a, logical_not(b), truth(b))


def is_kind(a: Any, *kinds: str) -> Any:
    """The condition that a value, or a part of it, is NaN or one of the infinities."""
    return either(is_kind(a.real, *kinds), is_kind(a.imag, *kinds)) if is_complex(a) else nonfinite.is_kind(a, *kinds)


def isnan(a: Any) -> Any:
    return is_kind(a, nonfinite.NAN)


def isinf(a: Any) -> Any:
    return is_kind(a, nonfinite.INF, nonfinite.MINUS_INF)


def isfinite(a: Any) -> Any:
    return both(isfinite(a.real), isfinite(a.imag)) if is_complex(a) else nonfinite.finite(a)


def minimum(a: Any, b: Any) -> Any:
    return b if is_number(a, math.inf) else a if is_number(b, math.inf) else _min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return b if is_number(a, -math.inf) else a if is_number(b, -math.inf) else _max(a, b)


def fmin(a: Any, b: Any) -> Any:
    return select(isnan(a), b, select(isnan(b), a, minimum(a, b)))


def fmax(a: Any, b: Any) -> Any:
    return select(isnan(a), b, select(isnan(b), a, maximum(a, b)))


def trunc(a: Any) -> Any:
    _refuse_complex("trunc", (a,))
    return a if range_of(a).is_whole else select(less(a, 0), ceil(a), floor(a))


def rounded(a: Any, decimals: int = 0) -> Any:
    """Halves go to even numbers."""
    _refuse_complex("round", (a,))
    if decimals > 0:
        return divide(rounded(multiply(a, 10.0**decimals)), 10.0**decimals)
    if decimals < 0:
        return multiply(rounded(divide(a, 10.0**-decimals)), 10.0**-decimals)
    if range_of(a).is_whole:
        return a
    return select(equal(mod(a, 1), 0.5), multiply(2, _round(divide(a, 2))), _round(a))
