"""Type a formula, get its global minimum, and learn how sure that is.

>>> import sa_jit
>>> result = sa_jit.minimize("x^4 - 3x^2 + a x", set={"a": 0.5})
>>> round(result.value, 6), result.proved
(-2.872457, True)

Keywords are the command line's flags, and a result's attributes are its JSON keys.
"""

from ._commands import Problem, fit, minimize, prove, solve
from ._native import VERSION as __version__
from ._native import FormulaError, TraceError
from ._results import Fit, Landscape, Proof, Roots, Sample, Solution, Tail

# The results' classes are here for type annotations, and are not made by callers.
__all__ = [
    "Fit",
    "FormulaError",
    "Landscape",
    "Problem",
    "Proof",
    "Roots",
    "Sample",
    "Solution",
    "Tail",
    "TraceError",
    "__version__",
    "fit",
    "minimize",
    "prove",
    "solve",
]
