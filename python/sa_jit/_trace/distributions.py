"""The densities of scipy.stats that likelihoods most often use."""

from __future__ import annotations

import inspect
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .algebra import require_positive_definite
from .arrays import concrete, is_symbolic
from .broadcast import elementwise, operand
from .dtypes import REAL, as_result
from .labels import unlabelled
from .logic import both, choice, either, every, negation, same
from .nonfinite import is_missing
from .operations import expit, log_beta, log_expit, log_ndtr, ndtr, xlog1py, xlogy
from .scalars import atan2, divide, exp, expm1, is_integer, is_number, less, less_equal, lgamma, log, log1p, multiply
from .watch import refuse

_LOG_ROOT_TAU = math.log(math.tau) / 2
# The methods that give a density, each with whether its variable is whole, and whether it gives the logarithm.
_DENSITIES = {"pdf": (False, False), "logpdf": (False, True), "pmf": (True, False), "logpmf": (True, True)}
# The methods that give a tail, with their values where the support starts.
_TAILS = {"cdf": 0.0, "sf": 1.0, "logcdf": -math.inf, "logsf": 0.0}
Formula = Callable[..., Any]


def _all_positive(*shapes: Any) -> Any:
    return every(less(0, each) for each in shapes)


def _is_chance(p: Any) -> Any:
    return both(less_equal(0, p), less_equal(p, 1))


@dataclass
class _Family:
    """Each formula takes the standardised value and the shapes, and need be right only inside the support."""

    log_density: Formula
    start: float = -math.inf
    end: Formula = lambda *_: math.inf
    is_valid: Formula = _all_positive
    # Whether the density is zero at the start itself.
    is_open: bool = False
    # `cdf` and `sf`, and their logarithms where `log` of them would lose a tail.
    tails: dict[str, Formula] | None = None


def _symmetric(cdf: Formula, logcdf: Formula, of: Formula = lambda x: x) -> dict[str, Formula]:
    return {
        "cdf": lambda *each: cdf(of(*each)),
        "sf": lambda *each: cdf(-of(*each)),
        "logcdf": lambda *each: logcdf(of(*each)),
        "logsf": lambda *each: logcdf(-of(*each)),
    }


def _exponential(side: str, other: str, exponent: Formula) -> dict[str, Formula]:
    return {
        side: lambda *each: exp(exponent(*each)),
        f"log{side}": exponent,
        other: lambda *each: -expm1(exponent(*each)),
    }


def _extreme(x: Any, c: Any) -> Any:
    """`ln(1 + c x)/c`, which is `x` at `c = 0`."""
    return choice(same(c, 0), x, divide(log1p(multiply(c, x)), c))


def _within(x: Any, c: Any, value: Any) -> Any:
    """Where `1 + c x` is positive. At `c = -1` the density is still 1 at that end."""
    return choice(less(-1, multiply(c, x)), value, choice(both(same(c, -1), same(x, 1)), 0.0, -math.inf))


FAMILIES = {
    "norm": _Family(lambda x: -(x**2) / 2 - _LOG_ROOT_TAU, tails=_symmetric(ndtr, log_ndtr)),
    "cauchy": _Family(
        lambda x: -log1p(x**2) - math.log(math.pi),
        tails={"cdf": lambda x: atan2(1, -x) / math.pi, "sf": lambda x: atan2(1, x) / math.pi},
    ),
    "laplace": _Family(lambda x: -abs(x) - math.log(2)),
    "logistic": _Family(lambda x: log_expit(x) + log_expit(-x), tails=_symmetric(expit, log_expit)),
    "gumbel_r": _Family(lambda x: -x - exp(-x), tails=_exponential("cdf", "sf", lambda x: -exp(-x))),
    "gumbel_l": _Family(lambda x: x - exp(x), tails=_exponential("sf", "cdf", lambda x: -exp(x))),
    "genextreme": _Family(
        lambda x, c: _within(x, -c, (c - 1) * _extreme(x, -c) - exp(-_extreme(x, -c))), is_valid=lambda c: True
    ),
    "genpareto": _Family(lambda x, c: _within(x, c, -(c + 1) * _extreme(x, c)), 0, is_valid=lambda c: True),
    "uniform": _Family(lambda x: 0 * x, 0, lambda: 1),
    "halfnorm": _Family(lambda x: math.log(2) - x**2 / 2 - _LOG_ROOT_TAU, 0),
    "rayleigh": _Family(
        lambda x: log(x) - x**2 / 2, 0, is_open=True, tails=_exponential("sf", "cdf", lambda x: -(x**2) / 2)
    ),
    "chi2": _Family(lambda x, df: xlogy(df / 2 - 1, x) - x / 2 - lgamma(df / 2) - df * math.log(2) / 2, 0),
    "invgamma": _Family(lambda x, a: -(a + 1) * log(x) - 1 / x - lgamma(a), 0, is_open=True),
    "pareto": _Family(
        lambda x, b: log(b) - (b + 1) * log(x), 1, tails=_exponential("sf", "cdf", lambda x, b: -b * log(x))
    ),
    "geom": _Family(lambda k, p: xlog1py(k - 1, -p) + log(p), 1, is_valid=lambda p: both(less(0, p), less_equal(p, 1))),
    "t": _Family(lambda x, df: -(df + 1) / 2 * log1p(x**2 / df) - log_beta(df / 2, 0.5) - log(df) / 2),
    "skewnorm": _Family(lambda x, a: math.log(2) + log_ndtr(a * x) - x**2 / 2 - _LOG_ROOT_TAU, is_valid=lambda a: True),
    "expon": _Family(lambda x: -x, 0, tails=_exponential("sf", "cdf", lambda x: -x)),
    "lognorm": _Family(
        lambda x, s: -((log(x) / s) ** 2) / 2 - log(s * x) - _LOG_ROOT_TAU,
        0,
        is_open=True,
        tails=_symmetric(ndtr, log_ndtr, lambda x, s: log(x) / s),
    ),
    "gamma": _Family(lambda x, a: xlogy(a - 1, x) - x - lgamma(a), 0),
    "beta": _Family(lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - log_beta(a, b), 0, lambda a, b: 1),
    "weibull_min": _Family(
        lambda x, c: log(c) + xlogy(c - 1, x) - x**c, 0, tails=_exponential("sf", "cdf", lambda x, c: -(x**c))
    ),
    "poisson": _Family(lambda k, mu: xlogy(k, mu) - mu - lgamma(k + 1), 0, is_valid=lambda mu: less_equal(0, mu)),
    "bernoulli": _Family(lambda k, p: xlogy(k, p) + xlog1py(1 - k, -p), 0, lambda p: 1, _is_chance),
    "binom": _Family(
        lambda k, n, p: xlogy(k, p) + xlog1py(n - k, -p) - log_beta(n - k + 1, k + 1) - log(n + 1),
        0,
        lambda n, p: n,
        lambda n, p: every([less_equal(0, n), is_integer(n), _is_chance(p)]),
    ),
    "nbinom": _Family(
        lambda k, n, p: n * log(p) + xlog1py(k, -p) - log_beta(n, k + 1) - log(n + k),
        0,
        is_valid=lambda n, p: both(_all_positive(n, p), less_equal(p, 1)),
    ),
}


def _density(family: _Family, method: str, x: Any, shapes: list[Any], scale: Any) -> Any:
    is_whole, is_logarithm = _DENSITIES[method]
    is_outside = (less_equal if family.is_open else less)(x, family.start) if family.start > -math.inf else False
    if (end := family.end(*shapes)) is not math.inf:
        is_outside = either(is_outside, less(end, x))
    if is_whole:
        is_outside = either(is_outside, both(negation(is_missing(x)), negation(is_integer(x))))
    value = family.log_density(x, *shapes) - log(scale)
    return choice(is_outside, -math.inf, value) if is_logarithm else choice(is_outside, 0.0, exp(value))


def _tail(family: _Family, method: str, x: Any, shapes: list[Any]) -> Any:
    assert family.tails is not None
    if method in family.tails:
        value = family.tails[method](x, *shapes)
    else:
        sides = ("cdf", "sf") if method == "logcdf" else ("sf", "cdf")
        tail, rest = (family.tails[side](x, *shapes) for side in sides)
        value = choice(less(rest, 0.5), log1p(-rest), log(tail))
    return choice(family.start > -math.inf and less_equal(x, family.start), _TAILS[method], value)


def _multivariate_normal(x: Any, mean: Any = 0.0, cov: Any = 1.0) -> Any:
    offsets = operand(x) - operand(mean)
    cov = operand(cov)
    size = np.shape(offsets)[-1]
    cov = cov if np.ndim(cov) == 2 else cov * np.eye(size)
    require_positive_definite(cov)
    distances = np.sum(offsets @ np.linalg.inv(cov) * offsets, axis=-1)
    return -(distances + np.log(np.linalg.det(cov))) / 2 - size * _LOG_ROOT_TAU


def _is_multivariate_normal(value: Any) -> bool:
    """A frozen one keeps the family that it was made from."""
    return isinstance(getattr(value, "_dist", value), type(sys.modules["scipy.stats"].multivariate_normal))


def is_distribution(value: Any) -> bool:
    is_scipys = type(value).__module__.startswith("scipy.stats")
    return is_scipys and hasattr(value, "cdf") and (hasattr(value, "shapes") or _is_multivariate_normal(value))


class Distribution:
    """One of scipy's distributions, perhaps frozen with some parameters."""

    def __init__(self, original: Any, arguments: tuple[Any, ...] = (), keywords: dict[str, Any] | None = None) -> None:
        self._original, self._arguments, self._keywords = original, arguments, keywords or {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Distribution:
        return Distribution(self._original, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if not callable(getattr(self._original, name)):
            return getattr(self._original, name)
        return lambda *arguments, **keywords: self._call(name, arguments + self._arguments, keywords | self._keywords)

    def _call(self, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        arguments, keywords = unlabelled(arguments), unlabelled(keywords)
        if not is_symbolic([arguments, keywords]):
            return getattr(self._original, method)(*concrete(arguments), **concrete(keywords))
        if _is_multivariate_normal(self._original) and method in ("pdf", "logpdf"):
            frozen = {name: getattr(self._original, name) for name in ("mean", "cov") if hasattr(self._original, "cov")}
            value = _multivariate_normal(*arguments, **(keywords | frozen))
            return value if method == "logpdf" else np.exp(value)
        family = FAMILIES.get(self._original.name)
        is_density = method in _DENSITIES
        if family is None or not (is_density or (family.tails and method in _TAILS)):
            refuse(f"`{self._original.name}.{method}` is not followed; write out its formula")
        names = [*inspect.signature(family.log_density).parameters, "loc", "scale"]
        given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, arguments, strict=False)) | keywords

        def at(*values: Any) -> Any:
            x, *shapes, loc, scale = (as_result(each, REAL) for each in values)
            x = x - loc if is_number(scale, 1) else (x - loc) / scale
            value = _density(family, method, x, shapes, scale) if is_density else _tail(family, method, x, shapes)
            return choice(both(less(0, scale), family.is_valid(*shapes)), value, math.nan)

        return elementwise(at, *(given[name] for name in names))
