"""Linear programs with integers, as a user writes them with sums, beside HiGHS on the same matrices.

Times are of one processor. Ours is the whole process, which reads the text. HiGHS is charged for its solve alone.
"""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import optimize, sparse

from common import run, table

Array = NDArray[Any]
SEEDS = (1, 2, 3)
PROCESS_SECONDS = 0.01
GAP = 1e-6


@dataclass
class Program:
    """A minimisation, as text and as arrays. Its variables are at least zero."""

    text: str
    costs: Array
    uppers: Array
    is_whole: Array
    rows: list[tuple[Any, Any, Any]]


def data(**arrays: Array) -> str:
    return "".join(f"{name} = {array.tolist()}\n" for name, array in arrays.items())


def row_sums(m: int, n: int) -> Any:
    return sparse.kron(sparse.eye(m), np.ones((1, n)))


def column_sums(m: int, n: int) -> Any:
    return sparse.kron(np.ones((1, m)), sparse.eye(n))


def production_plan(random: Generator, n: int = 52) -> Program:
    demand, setup = random.integers(10, 90, n), random.integers(150, 500, n)
    most = int(demand.sum())
    text = f"""{data(demand=demand, setup=setup)}binary on[1..{n}]; make[1..{n}], stock[1..{n}] in [0, {most}]
minimize dot(setup, on) + sum(stock)
subject to make[1] - stock[1] == demand[1]
stock[t-1] + make[t] - stock[t] == demand[t], t = 2..{n}
make[t] <= {most} on[t], t = 1..{n}"""
    eye, none = np.eye(n), np.zeros((n, n))
    balance, switch = np.hstack([none, eye, np.eye(n, k=-1) - eye]), np.hstack([-most * eye, eye, none])
    costs, uppers = np.r_[setup, np.zeros(n), np.ones(n)], np.repeat([1, most, most], n)
    return Program(text, costs, uppers, np.repeat([1, 0, 0], n), [(balance, demand, demand), (switch, -np.inf, 0)])


def warehouses(random: Generator, m: int = 15, n: int = 40) -> Program:
    sites, towns = random.random((m, 1, 2)), random.random((n, 2))
    need, rent = random.integers(5, 35, n), random.integers(400, 900, m)
    haul = (10 * need * np.linalg.norm(sites - towns, axis=2)).round()
    text = f"""{data(need=need, rent=rent, haul=haul)}binary used[1..{m}]; share[1..{m}, 1..{n}] in [0, 1]
minimize dot(rent, used) + sum(haul[i,j] share[i,j], i = 1..{m}, j = 1..{n})
subject to sum(share[i,j], i = 1..{m}) == 1, j = 1..{n}
sum(need[j] share[i,j], j = 1..{n}) <= 170 used[i], i = 1..{m}"""
    served = sparse.hstack([sparse.csr_array((n, m)), column_sums(m, n)])
    room = sparse.hstack([-170 * sparse.eye(m), sparse.kron(sparse.eye(m), need[None])])
    is_whole = np.repeat([1, 0], [m, m * n])
    return Program(text, np.r_[rent, haul.ravel()], np.ones(1), is_whole, [(served, 1, 1), (room, -np.inf, 0)])


def jobs_on_machines(random: Generator, m: int = 5, n: int = 40) -> Program:
    price, hours = random.integers(10, 50, (m, n)), random.integers(5, 25, (m, n))
    free = (0.8 * hours.sum(axis=1) / m).round()
    text = f"""{data(price=price, hours=hours, spare=free)}binary x[1..{m}, 1..{n}]
minimize sum(price[i,j] x[i,j], i = 1..{m}, j = 1..{n})
subject to sum(x[i,j], i = 1..{m}) == 1, j = 1..{n}
sum(hours[i,j] x[i,j], j = 1..{n}) <= spare[i], i = 1..{m}"""
    rows = [(column_sums(m, n), 1, 1), (row_sums(m, n).multiply(hours.ravel()), -np.inf, free)]
    return Program(text, price.ravel(), np.ones(1), np.ones(1), rows)


def budgets(random: Generator, m: int = 5, n: int = 40) -> Program:
    spend = random.integers(1, 100, (m, n))
    gain, cap = spend.sum(axis=0) // m + random.integers(0, 50, n), spend.sum(axis=1) // 2
    text = f"""{data(spend=spend, gain=gain, cap=cap)}binary x[1..{n}]
minimize -dot(gain, x)
subject to sum(spend[i,j] x[j], j = 1..{n}) <= cap[i], i = 1..{m}"""
    return Program(text, -gain, np.ones(1), np.ones(1), [(spend, -np.inf, cap)])


def shipping(random: Generator, n: int = 100) -> Program:
    fare, wanted = random.integers(1, 100, (n, n)), random.integers(10, 50, n)
    text = f"""{data(fare=fare, wanted=wanted)}x[1..{n}, 1..{n}] in [0, 40]
minimize sum(fare[i,j] x[i,j], i = 1..{n}, j = 1..{n})
subject to sum(x[i,j], i = 1..{n}) >= wanted[j], j = 1..{n}
sum(x[i,j], j = 1..{n}) <= 40, i = 1..{n}"""
    rows = [(column_sums(n, n), wanted, np.inf), (row_sums(n, n), -np.inf, 40)]
    return Program(text, fare.ravel(), np.full(1, 40), np.zeros(1), rows)


PROGRAMS: dict[str, Callable[[Generator], Program]] = {
    "production plan, 52 weeks": production_plan,
    "15 warehouses for 40 towns": warehouses,
    "40 jobs on 5 machines": jobs_on_machines,
    "40 projects under 5 budgets": budgets,
    "shipping, 100 by 100, with no integers": shipping,
}


def race(program: Program) -> tuple[float, float, bool]:
    """Our seconds, those of HiGHS, and whether we proved its minimum."""
    start = time.process_time()
    least = optimize.milp(
        program.costs,
        integrality=program.is_whole,
        bounds=optimize.Bounds(0, program.uppers),
        constraints=[optimize.LinearConstraint(*row) for row in program.rows],
        options={"mip_rel_gap": GAP},
    ).fun
    seconds = time.process_time() - start
    done = run("prove", "-", "--threads", 1, "--tol", GAP, stdin=program.text)
    return done.cpu, seconds, done.out["proved"] and abs(done.out["upper"] - least) <= 2 * GAP * abs(least)


def beside_highs() -> None:
    rows = []
    for name, make in PROGRAMS.items():
        ours, theirs, are_right = zip(*(race(make(np.random.default_rng(seed))) for seed in SEEDS), strict=True)
        ratio = statistics.median(a / (b + PROCESS_SECONDS) for a, b in zip(ours, theirs, strict=True))
        milliseconds = [round(1000 * statistics.median(times)) for times in (ours, theirs)]
        rows.append((name, *milliseconds, ratio, sum(are_right)))
    table("Linear and integer programs", ["program", "sa-jit, ms", "HiGHS, ms", "ratio", "proved, of 3"], rows)
