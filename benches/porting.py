"""Plain NumPy objectives, under scipy's dual_annealing and under ours. The package must be a release build."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize
from numpy import cos, exp, pi, sin, sqrt

import sa_jit.optimize
from common import table

ROUNDS = 3
T = np.linspace(0, 5, 200)
FOXHOLES = np.array([[a, b] for b in range(-32, 33, 16) for a in range(-32, 33, 16)])
HARTMANN_A = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
HARTMANN_P = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
SHEKEL_A = np.array([[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7]])


def count(x: Any) -> Any:
    return np.arange(1, len(x) + 1)


def levy(x: Any) -> Any:
    w = 1 + (x - 1) / 4
    inner = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * sin(pi * w[:-1] + 1) ** 2))
    return sin(pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + sin(2 * pi * w[-1]) ** 2)


def lennard_jones(x: Any) -> Any:
    atoms = x.reshape(-1, 3)
    squares = ((atoms[:, None] - atoms[None]) ** 2).sum(axis=-1)[np.triu_indices(len(atoms), 1)]
    return 4 * np.sum(squares**-6 - squares**-3)


def eggholder(x: Any) -> Any:
    y = x[1] + 47
    return -y * sin(sqrt(abs(x[0] / 2 + y))) - x[0] * sin(sqrt(abs(x[0] - y)))


def hundred_digit(x: Any) -> Any:
    a, b = x
    return exp(sin(50 * a)) + sin(60 * exp(b)) + sin(70 * sin(a)) + sin(sin(80 * b)) - sin(10 * (a + b)) + x @ x / 4


def branin(x: Any) -> Any:
    return (x[1] - 5.1 / (4 * pi**2) * x[0] ** 2 + 5 / pi * x[0] - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x[0]) + 10


def ringdown(p: Any) -> Any:
    return p[0] * exp(-p[1] * T) * sin(p[2] * T)


SIGNAL = ringdown([3, 0.4, 11])
# Each has its name, the function, the number of variables, their range and the published or evident minimum.
OBJECTIVES: list[tuple[str, Callable[[Any], Any], int, tuple[float, float], float]] = [
    ("Rastrigin", lambda x: np.sum(x**2 - 10 * cos(2 * pi * x) + 10), 10, (-4, 5.12), 0),
    (
        "Ackley",
        lambda x: 20 + exp(1) - 20 * exp(-0.2 * sqrt(np.mean(x**2))) - exp(np.mean(cos(2 * pi * x))),
        10,
        (-20, 32),
        0,
    ),
    ("Rosenbrock", lambda x: np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2), 10, (-5, 10), 0),
    ("Griewank", lambda x: 1 + x @ x / 4000 - np.prod(cos(x / sqrt(count(x)))), 10, (-400, 600), 0),
    ("Schwefel", lambda x: -np.sum(x * sin(sqrt(abs(x)))), 10, (-500, 500), -4189.828872724),
    ("Styblinski-Tang", lambda x: np.sum(x**4 - 16 * x**2 + 5 * x) / 2, 10, (-5, 5), -391.6616570377),
    ("Levy", levy, 10, (-10, 10), 0),
    ("Michalewicz", lambda x: -np.sum(sin(x) * sin(count(x) * x**2 / pi) ** 20), 10, (0, pi), -9.6601517156),
    ("Zakharov", lambda x: x @ x + (count(x) @ x / 2) ** 2 + (count(x) @ x / 2) ** 4, 10, (-5, 10), 0),
    (
        "Dixon-Price",
        lambda x: (x[0] - 1) ** 2 + np.sum(count(x)[1:] * (2 * x[1:] ** 2 - x[:-1]) ** 2),
        10,
        (-10, 10),
        0,
    ),
    ("Trid", lambda x: np.sum((x - 1) ** 2) - x[1:] @ x[:-1], 10, (-100, 100), -210),
    ("Alpine", lambda x: np.sum(abs(x * sin(x) + 0.1 * x)), 10, (-7, 10), 0),
    ("Salomon", lambda x: 1 - cos(2 * pi * np.linalg.norm(x)) + 0.1 * np.linalg.norm(x), 5, (-60, 100), 0),
    (
        "Shekel",
        lambda x: -np.sum(1 / (((x - SHEKEL_A) ** 2).sum(axis=1) + [0.1, 0.2, 0.2, 0.4, 0.4])),
        4,
        (0, 10),
        -10.1531996791,
    ),
    (
        "Hartmann",
        lambda x: -exp(-(HARTMANN_A * (x - HARTMANN_P) ** 2).sum(axis=1)) @ [1, 1.2, 3, 3.2],
        3,
        (0, 1),
        -3.8627797873,
    ),
    (
        "foxholes",
        lambda x: 1 / (0.002 + np.sum(1 / (count(FOXHOLES) + ((x - FOXHOLES) ** 6).sum(axis=1)))),
        2,
        (-65, 65),
        0.9980038378,
    ),
    (
        "Shubert",
        lambda x: np.prod(cos(np.outer(x, np.arange(2, 7)) + np.arange(1, 6)) @ np.arange(1, 6)),
        2,
        (-10, 10),
        -186.7309088310,
    ),
    ("eggholder", eggholder, 2, (-512, 512), -959.6406627209),
    ("hundred-digit challenge", hundred_digit, 2, (-1, 1), -3.3068686475),
    ("Branin", branin, 2, (-5, 15), 0.3978873577),
    ("Himmelblau", lambda x: (x[0] ** 2 + x[1] - 11) ** 2 + (x[0] + x[1] ** 2 - 7) ** 2, 2, (-5, 5), 0),
    ("drop wave", lambda x: -(1 + cos(12 * sqrt(x @ x))) / (x @ x / 2 + 2), 2, (-4, 5.12), -1),
    ("7 Lennard-Jones atoms", lennard_jones, 21, (-2, 2), -16.505384168),
    ("ringdown, 200 points", lambda p: np.sum((ringdown(p) - SIGNAL) ** 2), 3, (0, 20), 0),
]


def timed(solver: Callable[..., Any], f: Callable[[Any], Any], bounds: Any, seed: int) -> tuple[float, float]:
    start = time.perf_counter()
    value = solver(f, bounds, rng=seed).fun
    return time.perf_counter() - start, value


def drop_in() -> None:
    rows: list[tuple[Any, ...]] = []
    ratios = []
    for name, f, size, ends, minimum in OBJECTIVES:
        cells = []
        for module in sa_jit.optimize, scipy.optimize:
            seconds, values = zip(
                *(timed(module.dual_annealing, f, [ends] * size, seed) for seed in range(ROUNDS)), strict=True
            )
            cells += [
                1e3 * statistics.median(seconds),
                sum(value <= minimum + 1e-6 * max(1, abs(minimum)) for value in values),
            ]
        rows.append((name, size, *cells))
        ratios.append(cells[2] / cells[0])
    totals = [sum(row[k] for row in rows) for k in (3, 5)]
    table(
        "The drop-in dual_annealing",
        ["objective", "variables", "ms", f"solved of {ROUNDS}", "scipy's ms", "solved"],
        rows,
    )
    print(f"\nOf {ROUNDS * len(rows)} runs, sa-jit solves {totals[0]} and scipy {totals[1]}.")
    print(f"The median ratio of times is {statistics.median(ratios):.1f}.")
