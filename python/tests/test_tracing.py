"""A trace has the function's values, leaves everything as it was, and is refused where it would be wrong."""

import cmath
import dataclasses
import functools
import math
import queue
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.linalg
import scipy.optimize
import sympy
from pytest import approx
from scipy import special, stats
from scipy.spatial import distance

import sa_jit
from sa_jit import optimize

RANDOM = np.random.RandomState(3)
T = np.linspace(0.1, 5, 6000)
Y = 2 * np.exp(-0.7 * T) + RANDOM.normal(0, 0.05, T.size)
FEATURES, LABELS = RANDOM.normal(size=(300, 4)), RANDOM.rand(300) < 0.5
SHORT, COUNTS = Y[::500].copy(), RANDOM.poisson(3, 20)
BUFFER, HISTORY, CALLS = np.zeros(4), [], 0
BOX = [(-2, 2)] * 4


class Base:
    def wave(self, u):
        return math.cos(u)


@dataclasses.dataclass
class Particle(Base):
    place: float

    def wave(self, u):
        return super().wave(u) + math.sin(self.squared)

    @property
    def squared(self):
        return math.pow(self.place, 2)


def keeps_a_log(x):
    global CALLS
    CALLS += 1
    HISTORY.append(x.copy())
    value = x @ x
    print("%d: %g" % (CALLS, value), f"{value:.3f}")  # noqa: UP031
    return value


def uses_a_buffer(x):
    BUFFER[:] = x
    BUFFER[0] *= 3
    return np.sum(BUFFER**2)


def masks(x):
    y = x.copy()
    y[y < 0] = 0.5
    y[x > 1] += x[x > 1] ** 2
    return y.sum() + np.sum(x[x < -1] ** 2) + len(x[x > 0]) + np.sum(SHORT[SHORT > x[0]])


def guards(x):
    if x[0] < -1:
        raise ValueError("too low")
    value = np.log(x[1]) + np.sqrt(x[2] + 1)
    return value if np.isfinite(value) else 1e6


def penalty(u):
    if u > 1:
        return (u - 1) ** 2
    return 0.0 if u > -1 else (u + 1) ** 4


def adds_in_place(x):
    def add_peak(curve, centre):
        curve += np.exp(-((T[:300] - centre) ** 2))

    curve = np.zeros(300)
    add_peak(curve, x[0])
    return np.sum((curve - Y[:300]) ** 2)


def long_sum_in_place(x):
    curve = np.zeros_like(T)
    for centre in x:
        curve += np.exp(-((T - centre) ** 2))
    curve -= Y
    return curve @ curve


def imports_late(x):
    from math import exp

    return exp(x[0]) if type(x) is np.ndarray and isinstance(x[1], float) else 0


def matrix(x):
    return np.array([[5 + x[0], x[1], 1], [x[1], 6, x[2]], [1, x[2], 7 + x[3]]])


FUNCTIONS = {
    "log": keeps_a_log,
    "buffer": uses_a_buffer,
    "masks": masks,
    "guards": guards,
    "in-place": adds_in_place,
    "long-in-place": long_sum_in_place,
    "late-import": imports_late,
    "classes": lambda x: Particle(x[0]).wave(x[1]),
    "a-branch-in-each-term": lambda x: sum(penalty(x[k % 4] * (1 + k / 50)) for k in range(50)),
    "vectorize": lambda x: np.vectorize(penalty)(x[0] * T).mean() + np.vectorize(penalty)(x).sum(),
    "cache": lambda x: functools.lru_cache(lambda u: math.sin(u))(x[0]),
    "long": lambda x: np.mean((Y - x[0] * np.exp(-x[1] * T)) ** 2) + np.std(Y - x[2] * T),
    "long-rows": lambda x: np.sum(np.log1p(np.exp(FEATURES @ x)) - LABELS * FEATURES.dot(x)),
    "long-mixture": lambda x: -special.logsumexp(-((Y[:, None] - x[None, :]) ** 2), axis=1).sum(),
    "long-norms": lambda x: np.linalg.norm(FEATURES - x, axis=1).max() + (FEATURES * x)[:, 2].sum(),
    "long-written-out": lambda x: np.diff(np.sin(x[0] * T[:300])).sum() + (x[1] ** np.arange(250) / 2.0**250).sum(),
    "long-choice": lambda x: np.where(T < x[0] + 2, Y - x[1], 0).sum() + np.sum((x[2] * Y)[T > x[3] + 2]),
    "long-complex": lambda x: abs(np.sum(Y * np.exp(1j * x[0] * T))),
    "series": lambda x: (pd.Series(Y) - x[0] * pd.Series(T)).abs().mean(),
    "order": lambda x: np.sort(x) @ [1, 2, 3, 4] + np.median(x[:3]) + sorted(x)[1] + np.argmax(x) + np.ptp(x),
    "rounding": lambda x: (
        np.round(x[0], 1) + int(x[1]) + x[2] // 0.3 + x[3] % -0.7 + np.fmod(x[0], 0.3) + np.modf(x)[0][1]
    ),
    "index": lambda x: SHORT[int(x[0] + 2)] + [1, 5, 2, 7, 3][round(x[1]) + 2],
    "algebra": lambda x: (
        np.linalg.det(matrix(x)) + np.trace(scipy.linalg.inv(matrix(x))) + np.linalg.cholesky(matrix(x))[2, 1]
    ),
    "shapes": lambda x: (
        np.kron(x, np.roll(x, 1)).var() + np.r_[x, 1].sum() + np.hstack([x, SHORT]).sum() + np.tile(x, 2)[5]
    ),
    "calculus": lambda x: (
        np.trapezoid(x**2) + np.gradient(x)[1] + np.convolve(x, [1, 2])[2] + np.cross(x[:3], x[1:])[0]
    ),
    "polynomials": lambda x: np.poly1d(x)(0.3) + np.poly1d([1, 2])(x[0]) + np.polynomial.polynomial.polyval(0.3, x),
    "tables": lambda x: np.interp(x[0], [-1, 0, 1.5], [3, 1, 2]) + np.piecewise(x, [x < 0], [np.sin, 2]).sum(),
    "distances": lambda x: distance.pdist(x.reshape(2, 2)).sum() + math.dist(x[:2], x[2:]) + math.hypot(*x),
    "complex": lambda x: cmath.phase(cmath.sqrt(complex(x[0], x[1])) ** 3) + np.angle(np.tanh(x[2] + 1j * x[3])),
    "special": lambda x: (
        special.jv(2, x[0]) + special.voigt_profile(x[1], 1, 2) + special.log_ndtr(x[2]) + np.sinc(x[3])
    ),
    "densities": lambda x: (
        stats.poisson.logpmf(COUNTS, x[0] + 3).sum()
        + stats.gamma.logpdf(T[:9], x[1] + 3, scale=2).sum()
        + stats.t(4, x[2], 2).pdf(1)
        + stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]).pdf(x[:2])
        + stats.multivariate_normal.logpdf(FEATURES[:5, :3], x[1:], matrix(x)).sum()
        + stats.norm.sf(x[3], scale=2)
        + stats.lognorm.cdf(2, x[0] + 3)
        + stats.beta.pdf(0.3, x[0] + 3, 2)
        + stats.binom.pmf(2, 5, special.expit(x[1]))
        + stats.nbinom.logpmf(2, x[0] + 3, 0.4)
        + sum(
            each.logpdf(1.2, x[0] / 2)
            for each in (stats.cauchy, stats.laplace, stats.logistic, stats.gumbel_r, stats.expon)
        )
        + sum(each.pdf(1.2, x[1] + 3) for each in (stats.skewnorm, stats.weibull_min))
    ),
}


@pytest.mark.parametrize("f", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_trace_and_its_formula_have_the_functions_values(f):
    traced = sa_jit.Problem.from_function(f, BOX)
    written = sa_jit.Problem(str(traced))
    for x in np.random.RandomState(4).uniform(-2, 2, (12, 4)):
        try:
            with np.errstate(all="ignore"):
                expected = f(x.copy())
        except ValueError:
            expected = math.nan
        assert [traced.value(x), written.value(x)] == approx([expected] * 2, rel=1e-9, abs=1e-10, nan_ok=True)


def test_long_data_are_one_loop():
    t = np.linspace(0, 5, 100_000)
    y = 2 * np.exp(-0.7 * t)
    problem = sa_jit.Problem.from_function(lambda p: np.sum((y - p[0] * np.exp(-p[1] * t)) ** 2), [(0, 5)] * 2)
    assert str(problem).count("exp(") == 1
    assert problem.minimize().x == approx([2, 0.7])


def test_nothing_is_changed_even_while_tracing():
    seen = []

    def look():
        seen.append((math.sin, np.zeros, np.array, type(np.zeros(2))))

    def f(x):
        other = threading.Thread(target=lookers.get())
        other.start()
        other.join()
        return math.sin(x[0]) + keeps_a_log(x) + uses_a_buffer(x)

    lookers = queue.Queue()
    for _ in range(99):
        lookers.put(look)
    look()
    sa_jit.Problem.from_function(f, BOX)
    assert len(seen) > 2 and len(set(seen)) == 1
    assert all(type(x) is np.ndarray and x.dtype == float for x in [*HISTORY, BUFFER])


def hides_its_failure(x):
    try:
        return scipy.optimize.brentq(lambda u: u**3 + u - x[0], -9, 9)
    except Exception:
        return 0.0


def converges(x):
    u = 1.0
    while abs(u * u - x[0] ** 2 - 1) > 1e-9:
        u = (u + (x[0] ** 2 + 1) / u) / 2
    return u


@pytest.mark.parametrize(
    "f, cause",
    [
        (hides_its_failure, "brentq"),
        (converges, "4096 paths"),
        (lambda x: x**2, "one number"),
        (lambda x: None, "None, which is not a number"),
        (lambda x: x[0] * 1j, "complex"),
        (lambda x: x[7], "IndexError"),
        (lambda x: special.airy(x[0])[0], "airy"),
        (lambda x: x.astype(np.float32).sum(), "float32"),
    ],
)
def test_a_refusal_names_its_cause(f, cause):
    with pytest.raises(sa_jit.TraceError, match=cause):
        sa_jit.Problem.from_function(f, BOX).minimize()


@pytest.mark.parametrize(
    "keywords, cause",
    [
        ({}, "`bounds` or `x0`"),
        ({"bounds": (0, 1)}, "a pair"),
        ({"bounds": [(1, 0)]}, "no value"),
        ({"bounds": BOX, "x0": [1, 2]}, "4 entries"),
        ({"x0": ["a"]}, "must be numbers"),
        ({"x0": [1], "constraints": [{"fun": abs}]}, "'type'"),
        ({"x0": [1], "constraints": abs}, "must be a dict"),
        ({"x0": [1], "constraints": optimize.LinearConstraint([[1, 2]], 0, 1)}, "shape"),
        ({"x0": [1], "set": {"a": 1}}, "`args`"),
    ],
)
def test_a_bad_argument_is_named(keywords, cause):
    with pytest.raises(sa_jit.FormulaError, match=cause):
        sa_jit.minimize(lambda x: x[0] ** 2, **keywords)


def test_a_lower_limit_has_a_positive_multiplier():
    found = sa_jit.minimize(lambda x: x[0] ** 2, x0=[3], constraints={"type": "ineq", "fun": lambda x: x[0] - 2})
    assert found.constraints[0].multiplier == approx(4)


def test_no_minimum_is_no_success():
    result = optimize.minimize(lambda x: x[0] ** 3 - 3 * x[0], [0.5], method="global")
    assert not result.success and not result.proved and result.x == approx([1]) and "no minimum" in result.message


def hinge(t, corner, slope):
    y = np.zeros_like(t)
    y[t > corner] = slope * (t[t > corner] - corner)
    return y


def euler(t, rate, size):
    sizes = [size]
    for step in np.diff(t):
        sizes.append(sizes[-1] * (1 - step * rate))
    return sizes


X = T[::200]
MODELS = {
    "mask": (hinge, X, [2.05, 3], None),
    "recurrence": (euler, X, [0.7, 2], None),
    "two-columns": (lambda xy, a, b: a * np.sin(b * xy[0]) + xy[1], np.array([X, X**2]), [2, 1.5], None),
    "tiny-units": (lambda t, a, tau: a * np.exp(-t / tau), X * 1e-9, [3e-12, 2e-9], None),
    "any-number": (lambda t, *p: p[0] / (1 + np.exp(p[1] - t)), X, [3, 2], None),
    "data-on-a-pole": (lambda t, a, b: a * np.exp(-b / t), X - X[0], [2, 1], None),
    "correlated": (lambda t, a, b: a * t**b, X, [2, 0.5], 0.5 ** abs(np.subtract.outer(range(30), range(30)))),
}


@pytest.mark.parametrize("f, x, truth, sigma", MODELS.values(), ids=MODELS)
def test_curve_fit_agrees_with_scipy_from_the_truth(f, x, truth, sigma):
    exact = np.array(f(x, *truth))
    y = exact + 0.01 * abs(exact).max() * np.random.RandomState(5).normal(size=30)
    in_units, covariance = scipy.optimize.curve_fit(lambda x, *p: f(x, *np.multiply(p, truth)), x, y, [1, 1], sigma)
    popt, pcov = optimize.curve_fit(f, x, y, [1, 1] if f is MODELS["any-number"][0] else None, sigma)
    assert popt / truth == approx(in_units, rel=1e-4)
    assert pcov / np.outer(truth, truth) == approx(covariance, rel=1e-2)


def test_sympy_names_are_never_constants_or_products():
    e, x, y, xy = sympy.symbols("e x y xy")
    problem = sa_jit.Problem(e * sympy.E + x * y + xy**2 + sympy.Abs(x), bounds=[(0, 1)] * 4)
    assert problem.variables == ["e", "x", "xy", "y"] and problem.value([1, 2, 3, 4]) == approx(math.e + 19)
    assert sa_jit.solve([sympy.Eq(x**2, 4), y - x]).count == 2
