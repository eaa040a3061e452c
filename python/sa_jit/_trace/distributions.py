"""The densities of scipy.stats that likelihoods most often use."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import TraceError
from .arrays import concrete, elementwise, is_symbolic, operand
from .graph import OPERATIONS
from .scalars import absolute, betaln, divide, exp, less_equal, lgamma, log, log1p, select, xlog1py, xlogy

_LOG_ROOT_TAU = math.log(math.tau) / 2
_ndtr, _atan = OPERATIONS["ndtr"], OPERATIONS["arctan"]

# Each has the start of its support, the logarithm of its standard density, and perhaps its distribution function.
_FAMILIES: dict[str, tuple[float, Callable[..., Any], Callable[..., Any] | None]] = {
    "norm": (-math.inf, lambda x: -(x**2) / 2 - _LOG_ROOT_TAU, _ndtr),
    "cauchy": (-math.inf, lambda x: -log1p(x**2) - math.log(math.pi), lambda x: 0.5 + _atan(x) / math.pi),
    "laplace": (-math.inf, lambda x: -absolute(x) - math.log(2), None),
    "logistic": (-math.inf, lambda x: -x - 2 * log1p(exp(-x)), OPERATIONS["expit"]),
    "gumbel_r": (-math.inf, lambda x: -x - exp(-x), lambda x: exp(-exp(-x))),
    "t": (-math.inf, lambda x, df: -(df + 1) / 2 * log1p(divide(x**2, df)) - betaln(df / 2, 0.5) - log(df) / 2, None),
    "skewnorm": (-math.inf, lambda x, a: log(2 * _ndtr(a * x)) - x**2 / 2 - _LOG_ROOT_TAU, None),
    "expon": (0, lambda x: -x, lambda x: 1 - exp(-x)),
    "lognorm": (
        0,
        lambda x, s: -(divide(log(x), s) ** 2) / 2 - log(s * x) - _LOG_ROOT_TAU,
        lambda x, s: _ndtr(divide(log(x), s)),
    ),
    "gamma": (0, lambda x, a: xlogy(a - 1, x) - x - lgamma(a) + 0 * log(a), None),
    "beta": (0, lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b) + 0 * (log(a) + log(b)), None),
    "weibull_min": (0, lambda x, c: log(c) + xlogy(c - 1, x) - x**c, lambda x, c: 1 - exp(-(x**c))),
    "poisson": (0, lambda k, mu: xlogy(k, mu) - mu - lgamma(k + 1), None),
    "bernoulli": (0, lambda k, p: xlogy(k, p) + xlog1py(1 - k, -p), None),
    "binom": (0, lambda k, n, p: xlogy(k, p) + xlog1py(n - k, -p) - betaln(n - k + 1, k + 1) - log(n + 1), None),
    "nbinom": (0, lambda k, n, p: n * log(p) + xlog1py(k, -p) - betaln(n, k + 1) - log(n + k), None),
}
_METHODS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf")


def _multivariate_normal(x: Any, mean: Any = 0.0, cov: Any = 1.0) -> Any:
    offsets, cov = operand(x) - operand(mean), operand(cov)
    size = np.shape(offsets)[-1]
    cov = cov if np.ndim(cov) == 2 else cov * np.eye(size)
    distances = np.sum(offsets @ np.linalg.inv(cov) * offsets, axis=-1)
    return -(distances + np.log(np.linalg.det(cov))) / 2 - size * _LOG_ROOT_TAU


def is_distribution(value: Any) -> bool:
    return (
        type(value).__module__.startswith("scipy.stats")
        and hasattr(value, "cdf")
        and (hasattr(value, "shapes") or "multivariate_normal" in type(value).__name__)
    )


class Distribution:
    """One of scipy's, perhaps frozen with some parameters."""

    def __init__(self, own: Any, arguments: tuple[Any, ...] = (), keywords: dict[str, Any] | None = None) -> None:
        self._own, self._arguments, self._keywords = own, arguments, keywords or {}

    def __call__(self, *arguments: Any, **keywords: Any) -> Distribution:
        return Distribution(self._own, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if not callable(getattr(self._own, name)):
            return getattr(self._own, name)
        return lambda *arguments, **keywords: self._call(name, arguments + self._arguments, keywords | self._keywords)

    def _call(self, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not is_symbolic([arguments, keywords]):
            return getattr(self._own, method)(
                *concrete(arguments), **{key: concrete(each) for key, each in keywords.items()}
            )
        if type(self._own).__name__.startswith("multivariate_normal") and method in ("pdf", "logpdf"):
            frozen = {name: getattr(self._own, name) for name in ("mean", "cov") if hasattr(self._own, "cov")}
            value = _multivariate_normal(*arguments, **(keywords | frozen))
            return value if method == "logpdf" else np.exp(value)
        lowest, log_density, below = _FAMILIES.get(self._own.name, (0, None, None))
        is_density = method.endswith(("pdf", "pmf"))
        if method not in _METHODS or log_density is None or not (is_density or below):
            raise TraceError(f"`{self._own.name}.{method}` cannot be traced; write out its formula")
        names = ["x", *list(inspect.signature(log_density).parameters)[1:], "loc", "scale"]
        given = {"loc": 0.0, "scale": 1.0} | dict(zip(names, arguments, strict=False)) | keywords

        def at(x: Any, *parameters: Any) -> Any:
            *shapes, loc, scale = parameters
            standard = divide(x - loc, scale)
            is_within = lowest == -math.inf or less_equal(lowest, standard)
            if is_density:
                value = log_density(standard, *shapes) - log(scale)
                return (
                    select(is_within, value, -math.inf)
                    if method.startswith("log")
                    else select(is_within, exp(value), 0.0)
                )
            assert below is not None
            value = select(is_within, below(standard, *shapes), 0.0)
            if method.endswith("sf"):
                value = below(-standard) if below is _ndtr else 1 - value
            return select(less_equal(scale, 0), math.nan, log(value) if method.startswith("log") else value)

        return elementwise(at, *(given[name] for name in names))
