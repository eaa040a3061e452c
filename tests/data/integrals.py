"""Prints integrals.tsv: random integrals of a parameter `a`, with their values and slopes from mpmath.

mpmath is told where each peak, kink and singular point is, and a line is kept only if two precisions agree on it.
"""

import random

import mpmath
from mpmath import mpf

COUNT = 500
random.seed(1)


def number(low, high):
    return f"{random.uniform(low, high):.3f}"


def smooth():
    k = number(0.5, 12)
    return random.choice(
        [f"cos({k}*a*t)", f"exp(-a*t/{k})", f"1/(1 + a*t^2*{k})", f"ln({k} + a*t)", f"atan({k}*t - a)", "(t + a)^3"]
    )


def case():
    """An integrand, its ends, and the places between those that need care."""
    end, place, sharp = number(1.5, 6), f"{number(0.2, 0.7)}*a", f"1e{random.randint(1, 6)}"
    around = [f"{place} + {k}/{sharp}" for k in (-1e4, -1e3, -100, -10, -1, 0, 1, 10, 100, 1e3, 1e4)]
    power, rate = number(0.05, 0.85), number(0.05, 5)
    return random.choice(
        [
            (f"{smooth()}*{smooth()}", "0", end, []),
            (f"{smooth()} + {smooth()}", f"a/{end}", f"{end}*a", []),
            (f"{smooth()}*exp(-({sharp}*(t - {place}))^2)*{sharp} + {smooth()}", "0", end, around),
            (f"{smooth()}*{sharp}/(1 + ({sharp}*(t - {place}))^2)", "0", end, around),
            (f"{smooth()}*tanh({sharp}*(t - {place}))", "0", end, around),
            (f"{smooth()}*abs(t - {place})", "0", end, [place]),
            (f"{smooth()}*sign(t - {place})", "0", end, [place]),
            (f"{smooth()}*t^(-{power})", "0", end, []),
            (f"{smooth()}*ln(t)", "0", end, []),
            (f"{smooth()}*exp(-(1 + {rate})*a*t)", "0", "inf", [str(k) for k in range(1, 60, 2)]),
            (f"1/(a + {rate}*t)^(1.5 + {power})", "0", "inf", []),
            (
                f"(1 + t^2)*exp(-a*(t - 100*{rate})^2)",
                "-inf",
                "inf",
                [f"100*{rate} + {k}" for k in (-12, -4, 0, 4, 12)],
            ),
        ]
    )


def function(text):
    code = compile(text.replace("^", "**"), "formula", "eval")
    return lambda **names: mpf(eval(code, vars(mpmath), names))


def reference(integrand, low, high, places, a, digits):
    """The value, the slope, and the integral of the integrand's size."""
    f = function(integrand)

    def integral(a, size=False):
        ends = [function(end)(a=a) for end in (low, high)]
        inner = sorted(t for t in (function(place)(a=a) for place in places) if ends[0] < t < ends[1])
        if not places and high != "inf":
            inner = mpmath.linspace(*ends, 9)[1:-1]
        points = [ends[0], *inner, ends[1]]
        height = (lambda t: abs(f(a=a, t=t))) if size else (lambda t: f(a=a, t=t))
        # A power of the variable takes the singularity out of a stretch that begins at 0.
        first = 0
        if low == "0" and points[1] < mpmath.inf:
            first = mpmath.quad(
                lambda u: 8 * u**7 * points[1] * height(points[1] * u**8), [0, 0.7, 1], maxdegree=3 if size else 7
            )
            points = points[1:]
        return first + mpmath.quad(height, points, maxdegree=3 if size else 7)

    with mpmath.workdps(digits):
        step = mpf(2) ** -24
        below, above = integral(a - step), integral(a + step)
        return (below + above) / 2, (above - below) / (2 * step), integral(a, size=True)


def main():
    kept = 0
    while kept < COUNT:
        integrand, low, high, places = case()
        a = mpf(random.randint(32, 128)) / 64
        rough, fine = (reference(integrand, low, high, places, a, digits) for digits in (20, 25))
        if abs(rough[0] - fine[0]) < 1e-12 * fine[2] and abs(rough[1] - fine[1]) < 1e-9 * fine[2]:
            print(
                f"integral({integrand}, t = {low}..{high})", *(repr(float(x)) for x in (a, *fine)), sep="\t", flush=True
            )
            kept += 1


main()
