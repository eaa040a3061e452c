"""Fits of differential equations beside scipy's differential evolution, and local fits beside curve_fit."""

import statistics
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.integrate import odeint
from scipy.optimize import curve_fit, differential_evolution

import sa_jit
from common import run, table

PATIENCE = 20


@dataclass
class System:
    name: str
    text: str
    rates: Callable[..., list[float]]
    initial: list[float]
    truth: list[float]
    end: float


# The states are u and v, which are both measured, and the parameters are a to d.
SYSTEMS = [
    System(
        "two reactions",
        "u' = -a u; v' = a u - b v",
        lambda u, v, a, b: [-a * u, a * u - b * v],
        [1, 0],
        [0.2, 0.07],
        40,
    ),
    System(
        "epidemic",
        "u' = -a u v; v' = a u v - b v",
        lambda u, v, a, b: [-a * u * v, (a * u - b) * v],
        [762, 1],
        [0.0022, 0.44],
        14,
    ),
    System(
        "Monod growth",
        "u' = a u v/(b + v); v' = -c u v/(b + v)",
        lambda u, v, a, b, c: [a * u * v / (b + v), -c * u * v / (b + v)],
        [0.12, 12],
        [0.45, 1.8, 0.94],
        14,
    ),
    System(
        "Lotka-Volterra",
        "u' = a u - b u v; v' = d u v - c v",
        lambda u, v, a, b, c, d: [(a - b * v) * u, (d * u - c) * v],
        [35, 4],
        [0.48, 0.025, 0.93, 0.028],
        20,
    ),
    System(
        "FitzHugh-Nagumo",
        "u' = c (u - u^3/3 + v); v' = -(u - a + b v)/c",
        lambda u, v, a, b, c: [c * (u - u**3 / 3 + v), -(u - a + b * v) / c],
        [-1, 1],
        [0.2, 0.2, 3],
        20,
    ),
    System(
        "pendulum",
        "u' = v; v' = -a sin(u) - b v",
        lambda u, v, a, b: [v, -a * np.sin(u) - b * v],
        [2.6, 0],
        [15.8, 0.17],
        10,
    ),
    System(
        "stiff reactions",
        "u' = -a u + b v; v' = a u - b v - c v",
        lambda u, v, a, b, c: [b * v - a * u, a * u - (b + c) * v],
        [1, 0],
        [900, 400, 0.3],
        20,
    ),
]


def solution(system: System, times: Any, parameters: Any) -> Any:
    return odeint(lambda y, _: system.rates(*y, *parameters), system.initial, np.r_[0, times], rtol=1e-7, atol=1e-10)[
        1:
    ]


def race(system: System, folder: Path) -> tuple[str, float, float, float, float, float]:
    times = np.geomspace(1e-4, system.end, 60) if "stiff" in system.name else np.linspace(0, system.end, 61)[1:]
    exact = solution(system, times, system.truth)
    data = exact + np.random.default_rng(0).normal(0, 0.02 * exact.std(), exact.shape)
    np.savetxt(folder / "data.csv", np.c_[times, data], delimiter=",", header="x,p,q", comments="")
    positive = ", ".join("abcd"[: len(system.truth)])
    model = f"{system.text}; u(0) = {system.initial[0]}; v(0) = {system.initial[1]}; p ~ u(x); q ~ v(x); {positive} > 0"
    ours = run("fit", model, folder / "data.csv", "--threads", 1)

    def rss(parameters: Any) -> float:
        return float(np.nan_to_num(np.sum((solution(system, times, parameters) - data) ** 2), nan=1e300))

    start = time.perf_counter()
    theirs = differential_evolution(
        rss,
        [(x / 10, x * 10) for x in system.truth],
        rng=0,
        callback=lambda intermediate_result: time.perf_counter() - start > PATIENCE,
    )
    seconds = time.perf_counter() - start
    best = min(ours.out["rss"], theirs.fun, rss(system.truth))
    return system.name, ours.wall, ours.out["rss"] / best, seconds, theirs.fun / best, seconds / ours.wall


def equations() -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = [race(system, Path(folder)) for system in SYSTEMS]
    table("Differential equations", ["system", "seconds", "RSS over best", "scipy's", "RSS over best", "ratio"], rows)
    print(f"\nThe median ratio of times is {statistics.median(row[-1] for row in rows):.0f}.")


def peaks(x: Any, a: float, b: float, c: float, d: float, f: float, g: float) -> Any:
    return a * np.exp(-(((x - b) / c) ** 2)) + d * np.exp(-(((x - f) / g) ** 2))


def local() -> None:
    """The package must be a release build."""
    rows, start = [], {"a": 2.0, "b": 3.5, "c": 1.5, "d": 2.0, "f": 6.5, "g": 1.0}
    for size in 100, 1_000, 10_000, 100_000:
        x = np.linspace(0, 10, size)
        y = peaks(x, 3, 4, 1, 1.5, 7, 0.6) + np.random.default_rng(0).normal(0, 0.1, size)
        model = "y ~ a exp(-((x - b)/c)^2) + d exp(-((x - f)/g)^2)"
        calls: list[Callable[[], Any]] = [
            partial(sa_jit.fit, model, {"x": x, "y": y}, start=start, local=True, threads=1),
            partial(curve_fit, peaks, x, y, list(start.values())),
        ]
        ours, theirs = (1e3 * min(timeit.repeat(call, number=1, repeat=7)) for call in calls)
        rows.append((size, ours, theirs, theirs / ours))
    table("Two peaks from a start", ["rows", "ms", "curve_fit's", "ratio"], rows)
