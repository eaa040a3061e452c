"""Objectives with an integral, a recurrence or a differential equation, beside scipy's global solvers on the same."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize
from scipy.integrate import quad, solve_ivp

from common import run, table

SERIES = np.round(np.cumsum(np.random.default_rng(0).normal(0.1, 1, 500)) + np.sin(np.arange(500)), 3).tolist()


@dataclass
class Job:
    name: str
    text: str
    bounds: dict[str, tuple[float, float]]
    function: Callable[[Sequence[float]], float]


def approximation(x: Sequence[float]) -> float:
    a, b, c = x
    return quad(lambda t: (math.exp(-t * t) - a * math.cos(b * t) - c) ** 2, 0, 2)[0]


def warranty(x: Sequence[float]) -> float:
    age, shape = x
    return (1 - 0.8 * math.exp(-(age**shape)) + 0.05 * shape**2) / quad(lambda t: math.exp(-(t**shape)), 0, age)[0]


def holt(x: Sequence[float]) -> float:
    a, b, damping = map(float, x)
    level, trend, total = SERIES[0], 0.0, 0.0
    for y in SERIES[1:]:
        error = y - level - damping * trend
        level, trend, total = y - (1 - a) * error, damping * trend + b * error, total + error * error
    return total


def pendulum(x: Sequence[float]) -> float:
    gain, damping = x

    def rates(_: float, y: Sequence[float]) -> list[float]:
        force = gain * y[0] + damping * y[1]
        return [y[1], math.sin(y[0]) - force, y[0] ** 2 + 0.1 * force**2]

    return solve_ivp(rates, (0, 10), [1, 0, 0], method="LSODA", rtol=1e-8, atol=1e-10).y[2, -1]


JOBS = [
    Job(
        "integral: approximation",
        "integral((exp(-t^2) - a cos(b t) - c)^2, t = 0..2)",
        dict.fromkeys("abc", (-3, 3)),
        approximation,
    ),
    Job(
        "integral: age of replacement",
        "(1 - 0.8 exp(-T^k) + 0.05 k^2)/integral(exp(-t^k), t = 0..T)",
        {"T": (0.1, 5), "k": (1, 4)},
        warranty,
    ),
    Job(
        "recurrence: Holt's smoothing",
        f"y = {SERIES}; l[1] = y[1]; s[1] = 0; r[t] = y[t] - l[t-1] - d s[t-1], t = 2..500;"
        "l[t] = y[t] - (1 - a) r[t], t = 2..500; s[t] = d s[t-1] + b r[t], t = 2..500; minimize sum(r^2)",
        dict.fromkeys("abd", (0, 1)),
        holt,
    ),
    Job(
        "differential equation: a controller",
        "u = k y + c y'; y'' = sin(y) - u; J' = y^2 + 0.1 u^2; y(0) = 1; y'(0) = 0; J(0) = 0; minimize J(10)",
        dict.fromkeys("kc", (0, 10)),
        pendulum,
    ),
]


def main() -> None:
    rows = []
    for job in JOBS:
        text = "; ".join([job.text, *(f"{name} in {list(ends)}" for name, ends in job.bounds.items())])
        ours = min((run("-", stdin=text) for _ in range(3)), key=lambda done: done.wall)
        row = [job.name, f"{1000 * ours.wall:.0f}"]
        for solver in optimize.differential_evolution, optimize.dual_annealing:
            start = time.perf_counter()
            theirs = solver(job.function, list(job.bounds.values()), seed=0).fun
            ratio = (time.perf_counter() - start) / ours.wall
            excess = theirs / ours.out["value"] - 1
            row.append(f"{ratio:.1f}" + (f" (its value is off by {excess:+.1e})" if abs(excess) > 1e-5 else ""))
        rows.append(row)
    table(
        "scipy's time over ours, as a whole process",
        ["job", "our ms", "differential_evolution", "dual_annealing"],
        rows,
    )
