"""scipy.optimize's solvers with their own meanings, so that a script changes only its import.

>>> from sa_jit.optimize import dual_annealing
>>> result = dual_annealing(lambda x: x[0] ** 4 - 3 * x[0] ** 2 + 0.5 * x[0], [(-5, 5)])
>>> round(result.fun, 6), result.proved
(-2.872457, True)

The global solvers all run one search. The others descend from their start, or with `method="global"` run that search
too. A function is traced and compiled if it can be, and is otherwise called with numbers. Keywords that tune scipy's
methods are accepted and ignored. Every solver takes `time`, in seconds. Other names, such as `brentq` and
`linprog`, are scipy's own.
"""

import contextlib
import importlib
from typing import Any

from .._arguments import Bounds, LinearConstraint, NonlinearConstraint
from ._curves import curve_fit
from ._descents import minimize, minimize_scalar
from ._result import OptimizeResult, OptimizeWarning
from ._searches import basinhopping, brute, differential_evolution, direct, dual_annealing, shgo
from ._squares import fsolve, least_squares, root

__all__ = [
    "Bounds",
    "LinearConstraint",
    "NonlinearConstraint",
    "OptimizeResult",
    "OptimizeWarning",
    "basinhopping",
    "brute",
    "curve_fit",
    "differential_evolution",
    "direct",
    "dual_annealing",
    "fsolve",
    "least_squares",
    "minimize",
    "minimize_scalar",
    "root",
    "shgo",
]


def __getattr__(name: str) -> Any:
    if not name.startswith("_"):
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module("scipy.optimize"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}, and no installed scipy.optimize has it")
