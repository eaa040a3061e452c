"""The ufuncs that the tracer follows, by their full names. The tests compare each with the real one."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import scalars
from .graph import NOT_FOLLOWED, Node
from .logic import at_most, below, both, choice, negation, same
from .nonfinite import only_finite
from .ranges import range_of
from .scalars import (
    absolute,
    add,
    composite,
    divide,
    erfc,
    exp,
    expm1,
    floor,
    from_scipy,
    gamma,
    is_integer,
    lgamma,
    log,
    log1p,
    logaddexp,
    mod,
    multiply,
    negative,
    power,
    real,
    subtract,
)
from .watch import refuse

Operation = Callable[..., Any]


def _numpy(name: str, formula: Operation) -> Operation:
    return composite(name, getattr(np, name), formula)


def _scipy(name: str, formula: Operation) -> Operation:
    return composite(name, from_scipy(name), formula)


def _of_truths(operation: Operation) -> Operation:
    def operate(*operands: Any) -> Any:
        if not all(each.is_truth if type(each) is Node else isinstance(each, bool) for each in operands):
            refuse("`&`, `|`, `^` and `~` are followed only on comparisons")
        return operation(*operands)

    return operate


def _from(least: float, name: str, *operands: Any) -> None:
    """Refuses an operation where the model's own has less of a domain."""
    if any(scalars.is_complex(each) or range_of(each).low < least for each in operands):
        refuse(f"`{name}` is followed only from {least:.4g} up, and the bounds do not show that its argument is")


def _over_argument(top: Operation) -> Operation:
    return lambda x: choice(same(x, 0), 1.0, divide(top(x), x))


def _times_logarithm(logarithm: Operation) -> Operation:
    return lambda x, y: choice(same(x, 0), 0.0, multiply(x, logarithm(y)))


def _is_pole(a: Any) -> Any:
    """Whether a value is at a pole of the gamma function."""
    return range_of(a).may_rest and both(at_most(a, 0), is_integer(a))


def _off_poles(name: str, *operands: Any) -> None:
    if any(_is_pole(each) is not False for each in operands):
        refuse(f"`{name}` is not followed at 0 and the negative integers, and the bounds do not rule them out")


def log_beta(a: Any, b: Any) -> Any:
    return subtract(add(lgamma(a), lgamma(b)), lgamma(add(a, b)))


def _betaln(a: Any, b: Any) -> Any:
    _off_poles("betaln", a, b)
    return log_beta(a, b)


def _gamma_ratio(top: list[Any], bottom: list[Any]) -> Any:
    """A product of gamma functions over another, by logarithms, which do not overflow."""
    value = exp(subtract(*(scalars.summed([lgamma(each) for each in side]) for side in (top, bottom))))
    for each in top + bottom:
        value = multiply(value, choice(both(below(each, 0), below(1, mod(each, 2))), -1.0, 1.0))
    return value


def _beta(a: Any, b: Any) -> Any:
    _off_poles("beta", a, b)
    return _gamma_ratio([a, b], [add(a, b)])


def _binom(n: Any, k: Any) -> Any:
    value = _gamma_ratio([add(n, 1)], [add(k, 1), add(subtract(n, k), 1)])
    return choice(_is_pole(add(n, 1)), math.nan, value)


def _relative_entropy(a: Any, b: Any, inside: Any, at_zero: Any) -> Any:
    edge = choice(both(same(a, 0), at_most(0, b)), at_zero, math.inf)
    return choice(both(below(0, a), below(0, b)), inside, edge)


def _huber(delta: Any, r: Any) -> Any:
    outer = multiply(delta, subtract(absolute(r), divide(delta, 2)))
    return choice(below(delta, 0), math.inf, choice(at_most(absolute(r), delta), divide(power(r, 2), 2), outer))


def _pseudo_huber(delta: Any, r: Any) -> Any:
    value = multiply(delta, subtract(scalars.hypot(delta, r), delta))
    return choice(below(delta, 0), math.inf, value)


_besselj, _besseli = real("besselj", from_scipy("jv")), real("besseli", from_scipy("iv"))
_voigt, _lambertw = real("voigt", from_scipy("voigt_profile")), real("lambertw", from_scipy("lambertw"))


def _bessel(name: str, operation: Operation) -> Operation:
    def of_order(order: Any, a: Any) -> Any:
        if type(order) is Node or order % 1:
            refuse(f"`{name}` is followed only for a constant whole order")
        return operation(order, a)

    return _scipy(name, of_order)


def _voigt_profile(x: Any, sigma: Any, width: Any) -> Any:
    _from(0, "voigt_profile", sigma, width)
    is_spike = both(same(sigma, 0), same(width, 0)) if range_of(sigma).may_rest else False
    return choice(is_spike, choice(same(x, 0), math.inf, 0.0), _voigt(x, sigma, width))


_wofz_imaginary = real(NOT_FOLLOWED, lambda x, y: sys.modules["scipy.special"].wofz(complex(x, y)).imag)


def _wofz(z: Any) -> Any:
    """A model has only the real part of Faddeeva's function, which is Voigt's profile."""
    _from(0, "wofz", z.imag)
    profile = _voigt(z.real, math.sqrt(0.5), z.imag)
    return scalars.Complex(multiply(math.sqrt(math.pi), profile), _wofz_imaginary(z.real, z.imag))


def lambertw(z: Any) -> Any:
    _from(-1 / math.e, "lambertw", z)
    return _lambertw(z)


def _scaled_bessel(order: int) -> Operation:
    return lambda a: multiply(_besseli(order, a), exp(negative(absolute(a))))


xlogy, xlog1py = _scipy("xlogy", _times_logarithm(log)), _scipy("xlog1py", _times_logarithm(log1p))
ndtr = real("normcdf", lambda a: math.erfc(-a / math.sqrt(2)) / 2)
arctan = real("atan", np.arctan)
sinc = _numpy("sinc", lambda a: _over_argument(scalars.sin)(multiply(math.pi, a)))
i0 = _scipy("i0", lambda a: _besseli(0, a))


def expit(a: Any) -> Any:
    return divide(1.0, add(1, exp(negative(a))))


def log_expit(a: Any) -> Any:
    return negative(logaddexp(0.0, negative(a)))


def _log_ndtr(a: Any) -> Any:
    """From the odds, which keep the digits of both tails."""
    scaled = divide(a, math.sqrt(2))
    return log_expit(subtract(log(erfc(negative(scaled))), log(erfc(scaled))))


log_ndtr = _scipy("log_ndtr", _log_ndtr)


def clip(a: Any, low: Any, high: Any) -> Any:
    return scalars.minimum(scalars.maximum(a, low), high)


_AS_IN_SCALARS = """add subtract multiply divide negative conjugate absolute power exp expm1 log log1p sqrt logaddexp
    sin cos tan sinh cosh tanh hypot minimum maximum fmin fmax floor ceil trunc sign equal less less_equal
    isfinite isnan isinf logical_and logical_or logical_xor logical_not""".split()
_NUMPY: dict[str, Operation] = {
    **{name: getattr(scalars, name) for name in _AS_IN_SCALARS},
    **{name: real(name, getattr(np, name)) for name in ("cbrt", "log2", "log10")},
    **{f"arc{name}": real(f"a{name}", getattr(np, f"arc{name}")) for name in ("sin", "cos", "sinh", "cosh", "tanh")},
    **dict.fromkeys(["deg2rad", "radians"], lambda a: multiply(a, math.pi / 180)),
    **dict.fromkeys(["rad2deg", "degrees"], lambda a: multiply(a, 180 / math.pi)),
    "arctan": arctan,
    "arctan2": scalars.atan2,
    "clip": clip,
    "remainder": mod,
    "rint": scalars.rounded,
    "fabs": absolute,
    "true_divide": divide,
    "float_power": power,
    "bitwise_and": _of_truths(scalars.logical_and),
    "bitwise_or": _of_truths(scalars.logical_or),
    "bitwise_xor": _of_truths(scalars.logical_xor),
    "invert": _of_truths(scalars.logical_not),
    "greater": lambda a, b: scalars.less(b, a),
    "greater_equal": lambda a, b: scalars.less_equal(b, a),
    "not_equal": lambda a, b: negation(scalars.equal(a, b)),
    "positive": lambda a: a,
    "square": lambda a: power(a, 2),
    "reciprocal": lambda a: divide(1.0, a),
    "exp2": lambda a: power(2.0, a),
    "floor_divide": _numpy("floor_divide", lambda a, b: floor(divide(a, b))),
    "fmod": _numpy("fmod", lambda a, b: multiply(scalars.sign(a), mod(absolute(a), absolute(b)))),
    "copysign": lambda a, b: multiply(absolute(a), choice(_signbit(b), -1.0, 1.0)),
    "signbit": lambda a: _signbit(a),
    "heaviside": _numpy("heaviside", lambda a, middle: choice(same(a, 0), middle, choice(below(a, 0), 0.0, 1.0))),
}


def _signbit(a: Any) -> Any:
    if type(a) is not Node:
        return bool(np.signbit(a))
    if range_of(a).may_rest and range_of(a).holds(0) and _may_be_minus_zero(a):
        refuse("the sign of a value that may be -0.0 is not followed; compare it with 0")
    return scalars.less(a, 0)


def _may_be_minus_zero(a: Node) -> bool:
    while a.operation in ("add", "sub", "sum"):
        a = a.operands[0]
    if a.operation in ("number", "column"):
        return bool(np.any(np.signbit(a.value) & (a.value == 0)))
    return not a.is_truth and a.operation not in ("x", "abs")


_SCIPY: dict[str, Operation] = {
    **{name: _NUMPY[name] for name in ("cbrt", "exp2", "expm1", "log1p")},
    "exp10": lambda a: power(10.0, a),
    "round": scalars.rounded,
    "gamma": gamma,
    "gammaln": _scipy("gammaln", lgamma),
    "loggamma": _scipy("loggamma", lambda a: choice(below(a, 0), math.nan, lgamma(a))),
    "psi": real("digamma", from_scipy("psi")),
    "beta": _scipy("beta", _beta),
    "betaln": _scipy("betaln", _betaln),
    "binom": _scipy("binom", _binom),
    "erf": real("erf", math.erf),
    "erfc": erfc,
    "erfcx": real("erfcx", from_scipy("erfcx")),
    "ndtr": ndtr,
    "log_ndtr": log_ndtr,
    "voigt_profile": _scipy("voigt_profile", _voigt_profile),
    "wofz": _wofz,
    "expit": expit,
    "log_expit": log_expit,
    "logit": _scipy("logit", lambda a: log(divide(a, subtract(1, a)))),
    "exprel": _scipy("exprel", _over_argument(expm1)),
    "jv": _bessel("jv", _besselj),
    "iv": _bessel("iv", _besseli),
    "j0": _scipy("j0", lambda a: _besselj(0, a)),
    "j1": _scipy("j1", lambda a: _besselj(1, a)),
    "i0": i0,
    "i1": _scipy("i1", lambda a: _besseli(1, a)),
    "i0e": _scipy("i0e", _scaled_bessel(0)),
    "i1e": _scipy("i1e", _scaled_bessel(1)),
    "xlogy": xlogy,
    "xlog1py": xlog1py,
    "entr": _scipy("entr", lambda a: choice(below(a, 0), -math.inf, negative(xlogy(a, a)))),
    "rel_entr": _scipy("rel_entr", lambda a, b: _relative_entropy(a, b, multiply(a, log(divide(a, b))), 0.0)),
    "kl_div": _scipy(
        "kl_div", lambda a, b: _relative_entropy(a, b, add(subtract(multiply(a, log(divide(a, b))), a), b), b)
    ),
    "huber": _scipy("huber", _huber),
    "pseudo_huber": _scipy("pseudo_huber", _pseudo_huber),
}

OPERATIONS = {f"numpy.{name}": each for name, each in _NUMPY.items()}
OPERATIONS |= {f"scipy.special.{name}": each for name, each in _SCIPY.items()}


def _or_zero(name: str) -> Operation:
    return lambda a, b: choice(same(b, 0), 0, only_finite(OPERATIONS[name](a, b)))


# What differs where the result is one of NumPy's integers.
ON_INTEGERS = {name: _or_zero(name) for name in ("numpy.floor_divide", "numpy.remainder", "numpy.fmod")}
ON_INTEGERS["numpy.invert"] = lambda a: subtract(-1, a)
