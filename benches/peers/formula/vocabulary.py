"""The functions and constants of the language, and how Python spells them."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


class FormulaError(ValueError):
    """The text is not a valid problem."""


# Functions that the generated source calls by name.
LIBRARY: dict[str, Callable[..., Any]] = {
    name: getattr(math, name)
    for name in re.findall(
        r"\w+",
        "sqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 "
        "sinh cosh tanh asinh acosh atanh erf erfc gamma lgamma hypot pow copysign",
    )
} | {"cbrt": np.cbrt}

# Functions that are written out in place.
TEMPLATES = {
    "ln": "log({0})",
    "abs": "abs({0})",
    "sign": "(1.0 if {0} > 0.0 else -1.0 if {0} < 0.0 else 0.0 * {0})",
    "floor": "({0} // 1.0)",
    "ceil": "(-(-{0} // 1.0))",
    "round": "copysign(abs({0}) // 1.0 + (1.0 if abs({0}) % 1.0 >= 0.5 else 0.0), {0})",
    "mod": "({0} % {1})",
}
ARITY = (
    dict.fromkeys([*LIBRARY.keys() - {"copysign"}, *TEMPLATES], 1)
    | dict.fromkeys(["atan2", "hypot", "pow", "mod", "min", "max"], 2)
    | {"if": 3}
)
FOLDS = {
    "sum": ("({0} + {1})", 0.0),
    "prod": ("({0} * {1})", 1.0),
    "min": ("min({0}, {1})", sys.float_info.max),
    "max": ("max({0}, {1})", -sys.float_info.max),
}
CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
