"""Python objectives as scipy's users write them, each with a known global minimum."""

import functools
import inspect
import itertools
import math
import pickle
import struct
import subprocess
import sys
import zlib
from math import sin

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import sympy
from pytest import approx
from scipy import special, stats
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

# isort: split
import sa_jit
from sa_jit import optimize

SHIFT = np.array([1.0, -2.0, 0.5, 3.0])
CHAIN = np.array([[2, -1, 0], [-1, 2, -1], [0, -1, 2]])
TOWNS = np.array([[0, 0], [4, 0], [5, 3], [0, 2]])
READINGS = np.array([0.0, 1.0, 2.0, 3.0, 10.0])
NODES = np.cos(np.linspace(0, np.pi, 7))
WELLS = np.array([[-3.0, -3.0], [3.0, -1.0], [0.0, 4.0]])
TIMES = np.sort(np.random.RandomState(0).uniform(0, 5, 60))


def rastrigin(x, shift=SHIFT, height=10):
    z = x - shift
    return height * len(x) + np.sum(z**2 - height * np.cos(2 * np.pi * z))


def freudenstein_roth(x):
    a, b = x[::2], x[1::2]
    return np.sum((a - 13 + ((5 - b) * b - 2) * b) ** 2 + (a - 29 + ((b + 1) * b - 14) * b) ** 2)


def lennard_jones(x):
    atoms = x.reshape(-1, 3)
    squares = ((atoms[:, None, :] - atoms[None, :, :]) ** 2).sum(axis=-1)
    pairs = squares[np.triu_indices(len(atoms), k=1)]
    return 4 * np.sum(pairs**-6 - pairs**-3)


def springs(k):
    stiffness = np.array([[k[0] + k[1], -k[1]], [-k[1], k[1]]])
    return np.linalg.solve(stiffness, [0, 1])[1] + 4 * k[0] + k[1] / 4


def huber(x):
    r = np.abs(READINGS - x[0])
    return np.where(r <= 1, r**2 / 2, r - 0.5).sum()


def saturated(x):
    return np.sum((np.clip(x, -1, 1) - [2, 0.5, -3]) ** 2) + np.sum(np.maximum(np.abs(x) - 1, 0))


def griewank(x):
    z = x - SHIFT[:3]
    return 1 + np.dot(z, z) / 400 - np.prod(np.cos(z / np.sqrt(np.arange(1, z.size + 1))))


def staircase(x):
    return np.sum((np.cumsum(x) - [1, 3, 6, 10]) ** 2) + np.mean((np.diff(x) - 1) ** 2)


def gaussian_wells(x):
    d = x - WELLS
    return -np.einsum("i,i->", [1, 3, 2], np.exp(-np.einsum("ij,ij->i", d, d)))


def styblinski_tang(x):
    x = np.asarray(x)
    return 0.5 * (x**4 - 16 * x**2 + 5 * x).sum()


def copied_and_changed(x):
    z = np.array(x, dtype=float)
    z -= SHIFT
    z[0] *= 2
    return np.sum(z**2 - np.cos(5 * z))


def preallocated(x):
    residuals = np.zeros(len(x))
    for i in range(len(x)):
        residuals[i] = x[i] ** 3 - (i + 1) ** 3
        if i > 0:
            residuals[i] += x[i] - x[i - 1] - 1
    return residuals @ residuals


def eggholder(x):
    y = x[1] + 47
    return -y * math.sin(math.sqrt(math.fabs(x[0] / 2 + y))) - x[0] * math.sin(math.sqrt(math.fabs(x[0] - y)))


def mccormick(point):
    x, y = point
    return sin(x + y) + (x - y) ** 2 - 1.5 * x + 2.5 * y + 1


def builtins_only(x):
    return 2 * sum(abs(value - i) for i, value in enumerate(x)) + max(x) - min(x[0], x[1], 0.5)


def regimes(x):
    a, b = x
    if a < -1:
        return (a + 3) ** 2 + b**2 + 1
    elif a < 2 and b > 0:
        return (a - 1) ** 2 + (b - 2) ** 2
    if not -4 < b < -1:
        return 3 + a**2
    return (a - 3) ** 2 + (b + 2) ** 2 - 1


def guarded(x):
    if x[0] <= 0:
        return np.inf
    if abs(x[0] - 7) < 0.02:
        return (x[0] - 7) ** 2 - 1
    return x[0] - 2 * math.log(x[0])


def branch_for_each_reading(x):
    total = 0.0
    for reading in range(41):
        if reading > x[0]:
            total += 3 * (reading - x[0])
        else:
            total += x[0] - reading
    return total


def camel(x):
    def hump(u):
        return (4 - 2.1 * u**2 + u**4 / 3) * u**2

    return hump(x[0]) + x[0] * x[1] + double_well(x[1])


def double_well(u):
    return 4 * u**2 * (u**2 - 1)


def misfit_to(frame):
    def misfit(p):
        return ((frame["y"] - p[0] * np.sin(p[1] * frame["t"])) ** 2).sum()

    return misfit


class Ackley:
    def __init__(self, centre):
        self.centre, self.calls = centre, 0

    def __call__(self, x):
        self.calls += 1  # state that does not change the value
        z = x - self.centre
        return 20 + np.e - 20 * np.exp(-0.2 * self.radius(z)) - np.exp(np.cos(2 * np.pi * z).mean())

    def radius(self, z):
        return np.sqrt(np.mean(z**2))


def special_functions(x):
    return special.gammaln(x[0]) + special.j0(x[1]) + (special.expit(x[2]) - 0.75) ** 2 + special.erf(x[3] - 1) ** 2


def growth(rate, capacity):
    size, sizes = 0.5, []
    for _ in range(60):
        size += 0.2 * rate * size * (1 - size / capacity)
        sizes.append(size)
    return np.array(sizes[::6])


def circuit(x):
    omega, phase = x
    impedance = 3 + 2j * omega + 1 / (0.125j * omega)
    return np.abs(impedance) + np.exp(1j * phase).real


def case(name, f, bounds, value, x=None, **keywords):
    return pytest.param(f, bounds, value, x, keywords, id=name)


WAVE = pd.DataFrame({"t": TIMES, "y": 2 * np.sin(7.3 * TIMES)})
CENSUS = growth(0.8, 12)
BOX = [(-5, 5)]

OBJECTIVES = [
    case("vectorised", rastrigin, BOX * 4, 0, SHIFT),
    case("slices", freudenstein_roth, [(-10, 10)] * 4, 0, [5, 4, 5, 4]),
    case("reshape-broadcast", lennard_jones, [(-1.5, 1.5)] * 12, -6),
    case("matmul", lambda x: x @ CHAIN @ x / (x.T @ x), [(0.1, 1), (-1, 1), (-1, 1)], 2 - 2**0.5),
    case("norm", lambda x: np.linalg.norm(TOWNS - x, axis=1).sum(), BOX * 2, 34**0.5 + 20**0.5, [20 / 11, 12 / 11]),
    case("solve", springs, [(0.1, 10)] * 2, 5, [0.5, 2]),
    case("where", huber, [(-20, 20)], 10, [2]),
    case("clip-maximum", saturated, BOX * 3, 5, [1, 0.5, -1]),
    case("prod", griewank, [(-20, 20)] * 3, 0, SHIFT[:3]),
    case("cumsum-diff", staircase, BOX * 4, 0, [1, 2, 3, 4]),
    case("einsum", gaussian_wells, BOX * 2, -3, [3, -1]),
    case("polyval", lambda c: np.max(np.abs(np.polyval([1, *c], NODES))), BOX * 3, 0.25, [0, -0.75, 0]),
    case("asarray", styblinski_tang, BOX * 3, 3 * -39.16616570377142, [-2.903534] * 3),
    case("array-dtype-float", copied_and_changed, BOX * 4, -4, SHIFT),
    case("zeros-filled-in-a-loop", preallocated, BOX * 4, 0, [1, 2, 3, 4]),
    case("import-math", eggholder, [(-512, 512)] * 2, -959.6406627208, [512, 404.2318]),
    case("from-math-unpacking", mccormick, [(-1.5, 4), (-3, 4)], -(3**0.5) / 2 - np.pi / 3, [-0.547198, -1.547198]),
    case("builtins", builtins_only, BOX * 3, 2, [0, 1, 2]),
    case("if-elif-return", regimes, BOX * 2, -1, [3, -2]),
    case("inf-guard-and-rare-branch", guarded, [(-2, 10)], -1, [7]),
    case("nested-functions", camel, [(-3, 3), (0, 2)], -1.031628453489877, [-0.089842, 0.712656]),
    case("closure-pandas", misfit_to(WAVE), [(0, 5), (0, 20)], 0, [2, 7.3]),
    case("args", rastrigin, BOX * 2, 0, [2, -1], args=(np.array([2, -1]), 3)),
    case("callable-class", Ackley(SHIFT[:2]), BOX * 2, 0, SHIFT[:2]),
    case("partial", functools.partial(rastrigin, shift=1.5, height=4), BOX * 2, 0, [1.5, 1.5]),
    case("special", special_functions, [(0.1, 20)] * 4, -0.5242456862384, [1.461632, 3.831706, np.log(3), 1]),
    case("euler-loop", lambda p: np.sum((growth(*p) - CENSUS) ** 2), [(0.1, 2), (5, 30)], 0, [0.8, 12]),
    case("complex", circuit, [(0.1, 10), (0, 6)], 2, [2, np.pi]),
    case("integrality", camel, [(1, 3), (-2, 2)], 0.4973400676, [1, -0.762844], integrality=[True, False]),
    case("rosen", rosen, BOX * 4, 0, [1] * 4),
    case("branch-for-each-reading", branch_for_each_reading, [(0, 40)], 630, [30]),
    case(
        "norm-logpdf",
        lambda p: -stats.norm.logpdf(READINGS, loc=p[0], scale=p[1]).sum(),
        [(-10, 10), (0.1, 10)],
        len(READINGS) / 2 * (np.log(2 * np.pi * READINGS.var()) + 1),
        [READINGS.mean(), READINGS.std()],
    ),
]


def check(result, f, value, x=None, args=()):
    assert result.success
    assert isinstance(result.x, np.ndarray)
    assert result.fun == approx(value, rel=1e-6, abs=1e-6)
    assert result.fun == approx(f(result.x, *args), rel=1e-9, abs=1e-9)
    if x is not None:
        assert result.x == approx(x, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("f, bounds, value, x, keywords", OBJECTIVES)
def test_objective(f, bounds, value, x, keywords):
    for result in sa_jit.minimize(f, bounds=bounds, **keywords), optimize.differential_evolution(f, bounds, **keywords):
        check(result, f, value, x, keywords.get("args", ()))
    if not keywords:
        problem = sa_jit.Problem.from_function(f, bounds=bounds)
        for point in np.random.RandomState(1).uniform(*np.transpose(bounds), size=(20, len(bounds))):
            assert not np.isfinite(f(point)) or problem.value(point) == approx(f(point), rel=1e-9, abs=1e-9)


CONSTRAINED = [
    case("Bounds", styblinski_tang, Bounds([-2, -5], [5, np.inf]), -29 - 39.16616570377142, [-2, -2.903534]),
    case("None-ends", lambda x: np.sum((x - SHIFT[:3]) ** 2), [(2, None), (None, -3), (None, None)], 2, [2, -3, 0.5]),
    case(
        "dicts",
        lambda x: x[0] * x[3] * np.sum(x[:3]) + x[2],
        [(1, 5)] * 4,
        17.0140172892,
        [1, 4.743, 3.82115, 1.379408],
        constraints=(
            {"type": "ineq", "fun": lambda x, least: np.prod(x) - least, "args": (25,)},
            {"type": "eq", "fun": lambda x: x @ x - 40},
        ),
    ),
    case(
        "LinearConstraint",
        lambda x: -((x[0] - 1) ** 2) - 2 * (x[1] - 1) ** 2,
        [(0, 10)] * 2,
        -8,
        [1, 3],
        constraints=LinearConstraint([[1, 1], [1, -1]], [-np.inf, -2], [4, 3]),
    ),
    case(
        "NonlinearConstraint",
        lambda x: x[0] ** 2 + 3 * x[1] ** 2,
        BOX * 2,
        4,
        [2, 0],
        constraints=[NonlinearConstraint(lambda x: [x @ x, x[0] ** 3], [4, -1], [9, np.inf])],
    ),
]


@pytest.mark.parametrize("f, bounds, value, x, keywords", CONSTRAINED)
def test_constrained(f, bounds, value, x, keywords):
    x0 = np.full(len(x), 2.0)
    check(optimize.minimize(f, x0, method="global", bounds=bounds, **keywords), f, value, x)
    check(sa_jit.minimize(f, x0=x0, bounds=bounds, **keywords), f, value, x)


TRAP = [2.75, 2.75]
DROP_INS = {
    "basinhopping": (TRAP, {"niter": 5, "T": 2.0, "minimizer_kwargs": {"method": "BFGS"}, "seed": 1}),
    "differential_evolution": (Bounds([-5, -5], [5, 5]), {"strategy": "best1exp", "popsize": 5, "rng": 1}),
    "direct": (BOX * 2, {"eps": 1e-2, "maxiter": 10, "locally_biased": False}),
    "dual_annealing": (np.array(BOX * 2), {"maxiter": 3, "initial_temp": 100.0, "x0": TRAP, "rng": 1}),
    "minimize": (TRAP, {"method": "global", "tol": 1e-3, "options": {"maxiter": 500}}),
    "shgo": (BOX * 2, {"n": 16, "iters": 1, "sampling_method": "sobol"}),
}


@pytest.mark.parametrize("name", DROP_INS)
def test_drop_in_is_global_whatever_the_tuning(name):
    second, tuning = DROP_INS[name]
    result = getattr(optimize, name)(styblinski_tang, second, **tuning)
    check(result, styblinski_tang, 2 * -39.16616570377142, [-2.903534] * 2)
    assert result["fun"] == result.fun and result.message and result.nfev > 0 and result.nit >= 0
    assert isinstance(result.proved, bool)


def test_x0_gives_the_size_and_x_keeps_the_callers_order():
    def f(x):
        return sum((x[i] - i) ** 2 for i in reversed(range(12)) if i != 3)

    result = sa_jit.minimize(f, x0=np.zeros(13))
    assert result.x.shape == (13,)
    assert np.delete(result.x, [3, 12]) == approx([0, 1, 2, *range(4, 12)], abs=1e-5)


def test_scipy_is_not_needed():
    script = (
        "import sys; sys.modules['scipy'] = None\n"
        "from sa_jit.optimize import dual_annealing\n"
        "print(dual_annealing(lambda x: (x[0] - 1) ** 2 + 3, [(-5, 5)]).fun)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", script])) == approx(3)


def ringdown(t, amplitude, decay, omega, offset):
    return amplitude * np.exp(-decay * t) * np.sin(omega * t) + offset


TRUTH = [3, 0.4, 11, 1]
SIGMA = 0.05 + 0.03 * TIMES
SIGNAL = ringdown(TIMES, *TRUTH) + 2 * SIGMA * np.random.RandomState(2).normal(size=len(TIMES))
FITS = {
    "no-p0": {},
    "sigma": {"sigma": SIGMA},
    "absolute-sigma": {"sigma": SIGMA, "absolute_sigma": True},
    "bounds-and-a-poor-p0": {"bounds": (0, [10, np.inf, 50, 5]), "p0": [1, 1, 30, 0]},
}


@pytest.mark.parametrize("keywords", FITS.values(), ids=FITS)
def test_curve_fit_matches_scipy_started_at_the_truth(keywords):
    expected, covariance = scipy.optimize.curve_fit(ringdown, TIMES, SIGNAL, **{**keywords, "p0": TRUTH})
    popt, pcov = optimize.curve_fit(ringdown, TIMES, SIGNAL, **keywords)
    scale = np.sqrt(np.outer(np.diag(covariance), np.diag(covariance)))
    assert popt == approx(expected, rel=1e-4)
    assert pcov / scale == approx(covariance / scale, abs=2e-3)


def test_curve_fit_at_a_bound_with_full_output():
    bounds = (0, [2, 5, 50, 5])
    expected, _ = scipy.optimize.curve_fit(ringdown, TIMES, SIGNAL, [1.9, *TRUTH[1:]], bounds=bounds)
    popt, _, info, _, flag = optimize.curve_fit(ringdown, list(TIMES), list(SIGNAL), bounds=bounds, full_output=True)
    assert popt[0] == approx(2) and popt == approx(expected, rel=1e-4)
    assert info["fvec"] == approx(ringdown(TIMES, *popt) - SIGNAL) and flag in (1, 2, 3, 4)


def test_sympy_expression():
    x, y = sympy.symbols("x y")
    well = x**4 - 3 * x**2 + sympy.Rational(1, 2) * x
    assert sa_jit.minimize(well).fun == approx(-2.8724568800149)
    result = sa_jit.minimize(well + sympy.exp(y), bounds=[(-2, 2), (0, 1)])
    assert result.fun == approx(1 - 2.8724568800149) and result.point["y"] == approx(0, abs=1e-9)


def test_traced_problem_pickles_and_prints_as_a_formula():
    tilt = 0.5
    traced = sa_jit.Problem.from_function(lambda x: np.polyval([1, 0, -3, tilt, 0], x[0]) + x[1], bounds=[(-2, 2)] * 2)
    for problem in pickle.loads(pickle.dumps(traced)), sa_jit.Problem(str(traced)):
        assert problem.gradient([1, 0]) == approx([-1.5, 1])
        assert problem.minimize().fun == approx(-2 - 2.8724568800149)
        assert problem.prove().proved


def noisy(x):
    return x[0] ** 2 + np.random.normal(scale=0.1)


CALLS = itertools.count()


def drifting(x):
    return (x[0] - next(CALLS)) ** 2


def opaque(x):
    return zlib.crc32(struct.pack("d", x[0])) / 2**32


@pytest.mark.parametrize("f", [noisy, drifting, opaque])
def test_untraceable_function_makes_no_formula(f):
    assert issubclass(sa_jit.TraceError, sa_jit.FormulaError)
    assert not sa_jit.minimize(f, bounds=BOX, time=0.2).traced
    with pytest.raises(sa_jit.TraceError) as refusal:
        sa_jit.Problem.from_function(f, BOX)
    if f is opaque:
        (_, text), first = inspect.getsourcelines(f)
        assert str(first + 1) in str(refusal.value) or text.strip() in str(refusal.value)
