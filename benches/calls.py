"""Functions that can only be called, loops of small solves, and many workers. The package must be a release build."""

import contextlib
import statistics
import struct
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize
from scipy import integrate, interpolate

import sa_jit.optimize
from common import table
from porting import OBJECTIVES

SEEDS = 3
CALLS_PER_VARIABLE = 4000
MOST_VARIABLES = 12
SLEEP, WORKERS = 0.05, 8
LOOP = 300


class Finished(BaseException):
    pass


def plain(x: Any) -> Any:
    """No trace gets through this."""
    return np.array(struct.unpack(f"{len(x)}d", struct.pack(f"{len(x)}d", *x)))


def calls_needed(solver: Any, f: Any, bounds: Any, least: float, seed: int) -> int | None:
    """Until the first value within 1e-6 of the minimum. The box is moved, so that its centre is no help."""
    calls, is_solved = [0], [False]
    shift = np.random.default_rng(seed).uniform(0, 0.1, len(bounds)) * np.diff(bounds).ravel()

    def counted(x: Any) -> float:
        value = float(f(np.clip(plain(x), *np.transpose(bounds))))
        calls[0] += 1
        is_solved[0] = value <= least + 1e-6 * max(1, abs(least))
        if is_solved[0] or calls[0] >= CALLS_PER_VARIABLE * len(bounds):
            raise Finished
        return value

    with contextlib.suppress(Finished), np.errstate(all="ignore"):
        solver(counted, np.add(bounds, np.c_[0 * shift, shift]), rng=seed)
    return calls[0] if is_solved[0] else None


def black_boxes() -> None:
    solvers = {
        "sa-jit": sa_jit.optimize.differential_evolution,
        "differential_evolution": scipy.optimize.differential_evolution,
        "dual_annealing": scipy.optimize.dual_annealing,
    }
    problems = [(f, [ends] * size, least) for _, f, size, ends, least in OBJECTIVES if size <= MOST_VARIABLES]
    rows = []
    for name, solver in solvers.items():
        runs = [
            (calls_needed(solver, *problem, seed), len(problem[1])) for problem in problems for seed in range(SEEDS)
        ]
        costs = [calls or 2 * CALLS_PER_VARIABLE * size for calls, size in runs]
        rows.append(
            (name, f"{sum(calls is not None for calls, _ in runs)} of {len(runs)}", statistics.geometric_mean(costs))
        )
    table("Black boxes", ["solver", "solved", "calls, in the geometric mean"], rows)


def loop_jobs() -> dict[str, Callable[[Any, int], Any]]:
    random = np.random.default_rng(0)
    x, t = np.linspace(-5, 5, 1000), np.linspace(0, 5, 12)
    noises = random.normal(size=(LOOP, len(x)))
    spline = interpolate.CubicSpline(np.arange(9.0), (np.arange(9) - 4.2) ** 2)

    def peak(x: Any, height: float, centre: float, width: float) -> Any:
        return height / (1 + ((x - centre) / width) ** 2)

    def decay(t: Any, rate: float, size: float) -> Any:
        return integrate.odeint(lambda y, _: -rate * y**1.5, size, t)[:, 0]

    def logistic(w: Any, data: Any) -> Any:
        return np.sum(np.logaddexp(0, data @ w)) + w @ w

    simplex = {"type": "eq", "fun": lambda w: np.sum(w) - 1}
    return {
        "`curve_fit`, a peak on 1,000 points": lambda solver, k: solver.curve_fit(
            peak, x, peak(x, 20, 1, 0.7) + noises[k], [15, 0.5, 1]
        ),
        "`curve_fit` through `odeint`": lambda solver, k: solver.curve_fit(
            decay, t, decay(t, 0.5, 3) + noises[k, :12] / 50, [1, 2]
        ),
        "`minimize`, a logistic loss on 200 rows": lambda solver, k: solver.minimize(
            logistic, np.zeros(5), (noises[k].reshape(200, 5),)
        ),
        "`minimize` with an equality": lambda solver, k: solver.minimize(
            lambda w: np.sum((w - noises[k, :8]) ** 4), np.ones(8) / 8, bounds=[(0, 1)] * 8, constraints=simplex
        ),
        "`minimize_scalar` of a spline": lambda solver, k: solver.minimize_scalar(
            lambda u: spline(u) + noises[k, 0] * u, bounds=(0, 8)
        ),
        "`fsolve`, Kepler's equation": lambda solver, k: solver.fsolve(
            lambda e, m: e - 0.6 * np.sin(e) - m, 1.0, (noises[k, 0],)
        ),
    }


def loops() -> None:
    rows = []
    for name, job in loop_jobs().items():
        times = []
        for solver in sa_jit.optimize, scipy.optimize:
            began = time.process_time()
            for k in range(LOOP):
                job(solver, k)
            times.append(1e3 * (time.process_time() - began) / LOOP)
        rows.append((name, *times, times[1] / times[0]))
    table(f"Loops of {LOOP} solves", ["job", "ms", "scipy's ms", "ratio"], rows)


def sleeps(x: Any) -> float:
    (u,) = plain(x)
    time.sleep(SLEEP)
    return float(u**4 - 3 * u**2 + 0.5 * u)


def workers() -> None:
    rows = []
    for count in 1, WORKERS:
        began = time.perf_counter()
        result = sa_jit.optimize.differential_evolution(sleeps, [(-3, 3)], workers=count)
        rows.append((count, result.fun, result.nfev, time.perf_counter() - began))
    table("A function that sleeps 50 ms", ["workers", "value", "calls", "seconds"], rows)
    print(f"\n{WORKERS} workers finish {rows[0][-1] / rows[1][-1]:.1f} times as soon.")
