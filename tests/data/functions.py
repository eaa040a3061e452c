"""Writes functions.csv: for each maths function and argument, the two doubles round mpmath's 300-bit value."""

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp

Function = Callable[..., Any]

mp.mp.prec = 300
UNARY = "sqrt exp expm1 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma"
FUNCTIONS = {name: getattr(mp, name) for name in UNARY.split()} | {
    "ln": mp.log,
    "log2": lambda x: mp.log(x, 2),
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "lgamma": lambda x: mp.log(abs(mp.gamma(x))),
    "digamma": mp.digamma,
    "trigamma": lambda x: mp.psi(1, x),
    "logistic": lambda x: 1 / (1 + mp.exp(-x)),
    "xlnx": lambda x: x * mp.log(x),
}


def repeated_erfc(n: int) -> Function:
    """exp(x^2) times the n-th repeated integral of erfc, from the parabolic cylinder function (DLMF 7.18.11)."""
    return lambda x: mp.exp(x**2 / 2) / mp.sqrt(2 ** (n - 1) * mp.pi) * mp.pcfu(n + mp.mpf(1) / 2, x * mp.sqrt(2))


FUNCTIONS |= {
    "lncosh": lambda x: mp.log1p(2 * mp.sinh(x / 2) ** 2),
    "lnerfc": lambda x: mp.log1p(-mp.erf(x)) if abs(x) < 1 else mp.log(mp.erfc(x)),
    "erfcx": repeated_erfc(0),
    "erfcx1": repeated_erfc(1),
    "erfcx2": repeated_erfc(2),
    "lambertw": mp.lambertw,
    "tetragamma": lambda x: mp.psi(2, x),
}
BINARY = {"pow": mp.power, "hypot": mp.hypot, "atan2": mp.atan2, "logaddexp": lambda a, b: mp.log(mp.e**a + mp.e**b)}
# Near zeros, poles and extremes, where relative error is hardest to keep.
AWKWARD = [1 + 2e-16, 1 - 1e-16, 2.0000001, math.pi, math.pi / 2, 1e22, 1e-300, -2.4570247382208, 1.4616321449683623]

rows: list[str] = []


def add(name: str, function: Function, *arguments: float) -> None:
    value = function(*map(mp.mpf, arguments))
    if isinstance(value, mp.mpf) and mp.isfinite(value) and abs(value) < 1e308:
        near = float(value)
        below = near if near <= value else math.nextafter(near, -math.inf)
        above = near if near >= value else math.nextafter(near, math.inf)
        rows.append(f"{name},{arguments[0]!r},{arguments[-1]!r},{below!r},{above!r}\n")


random.seed(1)
for name, function in (FUNCTIONS | BINARY).items():
    drawn = [random.choice([-1, 1, 1]) * 10 ** random.uniform(-3, 2.2) for _ in range(40)]
    for a in AWKWARD + drawn:
        b = random.uniform(-9, 9)
        if abs(a) > 1e9 and name not in ("sin", "cos", "tan", "ln", "atan"):
            continue
        add(name, function, *((a, b) if name in BINARY else (a,)))


def faddeeva(n: int, part: str) -> Function:
    """A part of the n-th derivative of w(u + iv), from w' = 2i/sqrt(pi) - 2z w."""

    def function(u: Any, v: Any) -> Any:
        z = mp.mpc(u, v)
        w = mp.exp(-z * z) * mp.erfc(-1j * z)
        slope = 2j / mp.sqrt(mp.pi) - 2 * z * w
        return getattr([w, slope, -2 * w - 2 * z * slope][n], part)

    return function


def signed(least: float, most: float) -> float:
    return random.choice([-1, 1]) * 10 ** random.uniform(least, most)


for _ in range(80):
    order = float(random.choice([0, 1, 2, 3, -3, 7, 20, 61, 200]))
    for x in (signed(-3, 4), order * random.uniform(0.8, 1.3)):
        add("besselj", mp.besselj, order, x)
        add("besseli", lambda n, x: mp.besseli(abs(n), x), order, x)
    for n, suffix in enumerate(["", "1", "2"]):
        u, v = signed(-2, random.choice([1, 4])), abs(signed(random.choice([-8, -1]), 1.5))
        add(f"rew{suffix}", faddeeva(n, "real"), u, v)
        add(f"imw{suffix}", faddeeva(n, "imag"), u, v)
    x = random.choice([-1 / math.e + abs(signed(-9, -1)), abs(signed(-300, 300))])
    add("lambertw", mp.lambertw, x)
Path(__file__).with_suffix(".csv").write_text("".join(rows))
