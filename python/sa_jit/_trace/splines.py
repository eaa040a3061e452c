"""The piecewise polynomials of scipy.interpolate, at places that depend on the variables."""

from __future__ import annotations

import math
import sys
from typing import Any

from . import scalars
from .arrays import concrete, is_symbolic
from .broadcast import elementwise
from .dtypes import REAL, as_result
from .labels import unlabelled
from .logic import choice, either
from .watch import refuse


def is_spline(value: Any) -> bool:
    module = sys.modules.get("scipy.interpolate")
    return module is not None and isinstance(value, (module.PPoly, module.BSpline))


class Spline:
    """A `PPoly`, such as a `CubicSpline` or a `PchipInterpolator`, or a `BSpline`."""

    def __init__(self, original: Any) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        x = unlabelled(x)
        if not is_symbolic(x):
            return self._original(concrete(x), nu, extrapolate)
        pieces = self._original
        extrapolate = pieces.extrapolate if extrapolate is None else extrapolate
        if hasattr(pieces, "t"):
            ends = pieces.t[pieces.k], pieces.t[-pieces.k - 1]
            pieces = sys.modules["scipy.interpolate"].PPoly.from_spline(pieces)
        else:
            ends = pieces.x[0], pieces.x[-1]
        if pieces.c.ndim != 2 or pieces.c.dtype != float or not ends[0] < ends[1]:
            refuse("only a spline of one real value, on rising knots, is followed")
        first, last = map(float, ends)
        knots, coefficients = pieces.x.tolist(), pieces.derivative(nu).c.T.tolist()
        kept = [k for k in range(len(coefficients)) if first <= knots[k] < knots[k + 1] <= last]

        def among(x: Any, places: list[int]) -> Any:
            if len(places) > 1:
                half = len(places) // 2
                return choice(scalars.less(x, knots[places[half]]), among(x, places[:half]), among(x, places[half:]))
            value = 0.0
            for coefficient in coefficients[places[0]]:
                value = scalars.add(scalars.multiply(value, x - knots[places[0]]), coefficient)
            return value

        def at(x: Any) -> Any:
            x = as_result(x, REAL)
            if extrapolate == "periodic":
                x = first + scalars.mod(x - first, last - first)
            is_outside = not extrapolate and either(scalars.less(x, first), scalars.less(last, x))
            return choice(is_outside, math.nan, among(x, kept))

        return elementwise(at, x)
