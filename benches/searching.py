"""The automatic search beside scipy's dual_annealing and pycma, all on one thread."""

import contextlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import cma
import numba
import numpy as np
from scipy.optimize import dual_annealing

from common import Json, Run, cases, run, solves, table, tolerance
from peers import formula

# Stopping a peer early only flatters its time.
SECONDS = 3.0
CLUSTER_SEEDS = 20
CLUSTER_SECONDS = 60

Objective = Callable[[Any], float]
Method = Callable[[Objective, Any], object]


def compiled(case: Json) -> tuple[Objective, Any]:
    """The objective, already compiled by numba, and its bounds."""
    problem = formula.load(case["problem"])
    objective = numba.njit(error_model="numpy")(problem.looped())
    objective(np.mean(problem.bounds, axis=1) + 0.01)
    return objective, np.array(problem.bounds)


def by_dual_annealing(objective: Objective, bounds: Any) -> None:
    dual_annealing(objective, bounds, rng=0)


def by_endless_dual_annealing(objective: Objective, bounds: Any) -> None:
    dual_annealing(objective, bounds, rng=0, maxiter=10**9, maxfun=1e12)


def by_cma(objective: Objective, bounds: Any) -> None:
    """With BIPOP restarts, from the middle 80% of the box, and with a fifth of it as the first step."""
    (lower, upper), random = bounds.T, np.random.default_rng(0)
    width = upper - lower
    options = {"bounds": [lower, upper], "seed": 1, "verbose": -9}
    cma.fmin2(
        objective,
        lambda: lower + width * random.uniform(0.1, 0.9, len(width)),
        width.max() / 5,
        options,
        restarts=9,
        bipop=True,
    )


def peer(case: Json, problem: tuple[Objective, Any], method: Method, races: bool = False) -> tuple[float, float]:
    """The best value that a peer sees, and the time of its call. In a race it stops at the known minimum."""
    (objective, bounds), best, start = problem, np.inf, time.perf_counter()

    def watched(x: Any) -> float:
        nonlocal best
        if time.perf_counter() - start > SECONDS or (races and solves(case, best)):
            raise TimeoutError
        value = objective(x)
        best = min(best, value)
        return min(1e100, value)

    with contextlib.suppress(TimeoutError):
        method(watched, bounds)
    return best, time.perf_counter() - start


def race(case: Json, seconds: float, seed: int = 0) -> Run:
    target = f"--target={case['minimum'] + tolerance(case)!r}"
    return run(case["problem"], target, "--time", seconds, "--threads", 1, "--seed", seed)


def beside_dual_annealing() -> None:
    problems = cases("problems")
    ours = [run(case["problem"], "--threads", 1) for case in problems]
    theirs = [peer(case, compiled(case), by_dual_annealing) for case in problems]
    missed = [case["name"] for case, mine in zip(problems, ours, strict=True) if not solves(case, mine.out["value"])]
    their_count = sum(solves(case, value) for case, (value, _) in zip(problems, theirs, strict=True))
    rows = [
        ("sa-jit, whole process", len(problems) - len(missed), 1e3 * statistics.median(mine.wall for mine in ours)),
        ("dual_annealing, its call", their_count, 1e3 * statistics.median(seconds for _, seconds in theirs)),
    ]
    table(f"Defaults on {len(problems)} problems", ["tool", "solved", "median ms"], rows)
    ratio = statistics.median(seconds / mine.wall for mine, (_, seconds) in zip(ours, theirs, strict=True))
    print(f"\nMedian ratio of times: {ratio:.1f}. Missed by sa-jit: {', '.join(missed) or 'none'}.")


def rugged() -> None:
    problems = cases("rugged")
    times: dict[str, list[float | None]] = {"sa-jit": [], "pycma": [], "dual_annealing": []}
    for case in problems:
        problem, mine = compiled(case), race(case, SECONDS)
        theirs = [peer(case, problem, method, races=True) for method in (by_cma, by_endless_dual_annealing)]
        for tool, (value, seconds) in zip(times, [(mine.out["value"], mine.wall), *theirs], strict=True):
            times[tool].append(seconds if solves(case, value) else None)
    rows = []
    for tool, own in times.items():
        solved = [case for case, seconds in zip(problems, own, strict=True) if seconds]
        ratios = [theirs / mine for theirs, mine in zip(own, times["sa-jit"], strict=True) if theirs and mine]
        rows.append((tool, *(sum(case["dim"] == n for case in solved) for n in (5, 10, 20)), statistics.median(ratios)))
    header = ["tool", "5 variables", "10", "20", "median time over sa-jit's, where both solve"]
    table(f"BBOB's 24 functions: solved in {SECONDS:g} s", header, rows)
    missed = [case["name"] for case, seconds in zip(problems, times["sa-jit"], strict=True) if not seconds]
    print(f"\nMissed by sa-jit: {', '.join(missed) or 'none'}.")


def cluster() -> None:
    case = next(case for case in cases("problems") if case["name"] == "lennard-jones-38")
    runs = [race(case, CLUSTER_SECONDS, seed) for seed in range(1, CLUSTER_SEEDS + 1)]
    times = sorted(done.wall for done in runs)
    row = (sum(solves(case, done.out["value"]) for done in runs), times[0], statistics.median(times), times[-1])
    table(
        f"Seconds to 38 Lennard-Jones atoms, over {CLUSTER_SEEDS} seeds", ["reached", "least", "median", "most"], [row]
    )
