"""scipy's global solvers. All run the one global search."""

from __future__ import annotations

import dataclasses
import itertools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import as_tuple
from .._functions import job_of
from .._native import FormulaError
from .._pointwise import Answer, Job, by_calls
from .._trace.record import Call
from .._workers import Workers
from ._callbacks import Callback, adapted
from ._options import give_slopes, objective_of, require, require_box, require_start_within, seed_of, unpacked
from ._result import OptimizeResult, OptimizeWarning, curvature_of, result_of
from ._solving import search, solve

Objective = Callable[..., Any]

# The calls of one of scipy's local searches, for each variable and one more.
CALLS_PER_DESCENT = 30
_STRATEGIES = [
    base + crossover
    for base in ("best1", "best2", "rand1", "rand2", "randtobest1", "currenttobest1")
    for crossover in ("bin", "exp")
]


def _with_constraints(result: OptimizeResult, job: Job) -> OptimizeResult:
    """Adds by how much the point misses each constraint."""
    if job.constraints:
        values = [(call.at(result.x), low, high) for call, low, high in job.constraints]
        result.constr = [np.maximum(np.maximum(low - value, value - high), 0) for value, low, high in values]
        result.maxcv = result.constr_violation = max(float(each.max(initial=0)) for each in result.constr)
        if result.maxcv > 0 and not result.success:
            result.message += f" (MAXCV = {result.maxcv:.6g})"
    return result


def _minima(answer: Answer) -> tuple[np.ndarray, np.ndarray]:
    """The best point comes first."""
    others = answer.minima[1:]
    return np.array([answer.x, *(x for x, _ in others)]), np.array([answer.value, *(value for _, value in others)])


def _is_accepted(accept_test: Callback, x: np.ndarray, value: float) -> bool:
    return bool(accept_test(f_new=value, x_new=x, f_old=value, x_old=x))


def _if_accepted(function: Any, x: np.ndarray, arguments: tuple[Any, ...]) -> Any:
    through, rest, accept_test = arguments
    value = through(function, x.copy(), rest)
    return value if _is_accepted(accept_test, x, value) else math.inf


def _search_accepted(job: Job, accept_test: Callback | None) -> Answer:
    """If the best point is rejected, every point is put to the test."""
    found = search(job)
    if accept_test is None or not found.is_minimum or _is_accepted(accept_test, found.x, found.value):
        return found
    given = job.objective
    tested = Call(given.function, (given.through, given.arguments, accept_test), _if_accepted, given.calls)
    return by_calls(
        dataclasses.replace(job, objective=tested, has_pairs=False), False, "`accept_test` rejects its minimum"
    )


def basinhopping(
    func: Objective,
    x0: ArrayLike,
    niter: int = 100,
    T: float = 1.0,
    stepsize: float = 0.5,
    minimizer_kwargs: Mapping[str, Any] | None = None,
    take_step: Callback | None = None,
    accept_test: Callback | None = None,
    callback: Callback | None = None,
    interval: int = 50,
    disp: bool = False,
    niter_success: int | None = None,
    rng: Any = None,
    *,
    target_accept_rate: float = 0.5,
    stepwise_factor: float = 0.9,
    seed: Any = None,
    time: float | None = None,
) -> OptimizeResult:
    """Finds the global minimum of `func(x, *args)`, with `x0` as one start.

    `minimizer_kwargs` gives `args`, `jac`, `bounds` and `constraints`. The answer is one that `accept_test` accepts.
    `callback(x, f, accepted)` stops the run by returning true. `niter` limits the calls of a black box.
    """
    require(
        lambda share: 0 < share < 1, "in (0, 1)", target_accept_rate=target_accept_rate, stepwise_factor=stepwise_factor
    )
    for name, given in ("take_step", take_step), ("accept_test", accept_test):
        if given is not None and not callable(given):
            raise TypeError(f"`{name}` must be a function, not {type(given).__name__}")
    local = minimizer_kwargs or {}
    objective = objective_of(func, as_tuple(local.get("args", ())), local.get("jac"))
    job = job_of(objective, local.get("bounds"), x0, local.get("constraints", ()))
    job.seed, job.time, job.callback = seed_of(rng, seed), time, adapted(callback, lambda at: (at.fun, True), True)
    job.most_calls = (niter + 1) * CALLS_PER_DESCENT * (len(job.variables) + 1)
    job.wants_curvature = True
    give_slopes(job, local.get("jac"))
    answer = solve(job, True, lambda job, _: _search_accepted(job, accept_test))
    result = _with_constraints(result_of(answer), job)
    # scipy makes all its hops, and reports on the best descent.
    result.success |= answer.end == "calls" and bool(answer.minima)
    lowest = OptimizeResult(result, status=int(not result.success))
    lowest.update(curvature_of(answer))
    result.update(
        lowest_optimization_result=lowest, minimization_failures=0, message=[result.message], status=lowest.status
    )
    return result


def _as_one_column(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    return function(x[:, None], *arguments)


def differential_evolution(
    func: Objective,
    bounds: Any,
    args: Any = (),
    strategy: str | Callback = "best1bin",
    maxiter: int | None = 1000,
    popsize: int = 15,
    tol: float = 0.01,
    mutation: float | tuple[float, float] = (0.5, 1),
    recombination: float = 0.7,
    rng: Any = None,
    callback: Callback | None = None,
    disp: bool = False,
    polish: bool | Callback = True,
    init: str | ArrayLike = "latinhypercube",
    atol: float = 0,
    updating: str = "immediate",
    workers: Any = 1,
    constraints: Any = (),
    x0: ArrayLike | None = None,
    *,
    integrality: ArrayLike | None = None,
    vectorized: bool = False,
    seed: Any = None,
    time: float | None = None,
) -> OptimizeResult:
    """Finds the global minimum of `func(x, *args)` within bounds and constraints, with any integers.

    A black box gets up to `(maxiter + 1) * popsize` calls for each variable, on `workers`: a number of processes, a map
    or an executor. `callback(x, convergence)` stops the run by returning true. `population` holds the distinct minima
    that were found, best first.
    """
    require(
        lambda given: callable(given) or given in _STRATEGIES, "a function or one of scipy's names", strategy=strategy
    )
    objective = Call(func, unpacked(args), _as_one_column) if vectorized else Call(func, unpacked(args))
    job = job_of(objective, bounds, x0, constraints, integrality)
    require_start_within(job, "x0")
    job.seed, job.time, job.workers, job.stays_inside = seed_of(rng, seed), time, workers, True
    job.callback = adapted(callback, lambda at: (at.convergence,), True)
    n = len(job.variables)
    polishing = CALLS_PER_DESCENT * (n + 1) if polish else 0
    job.most_calls = None if maxiter is None else (maxiter + 1) * max(popsize * n, 5) + polishing
    answer = solve(job)
    result = _with_constraints(result_of(answer), job)
    result.population, result.population_energies = _minima(answer)
    return result


def direct(
    func: Objective,
    bounds: Any,
    *,
    args: Any = (),
    eps: float = 1e-4,
    maxfun: int | None = None,
    maxiter: int = 1000,
    locally_biased: bool = True,
    f_min: float = -math.inf,
    f_min_rtol: float = 1e-4,
    vol_tol: float = 1e-16,
    len_tol: float = 1e-6,
    callback: Callback | None = None,
    time: float | None = None,
) -> OptimizeResult:
    """Finds the global minimum of `func(x, *args)` within finite bounds.

    It stops within `f_min_rtol` of a known minimum `f_min`, with the status 3, and at `maxfun` calls of a black box,
    with 1. Otherwise a minimum has the status 4 or 5, by whether `vol_tol` or `len_tol` is the looser.
    """
    counts = {"maxiter": maxiter} | ({} if maxfun is None else {"maxfun": maxfun})
    require(lambda share: 0 <= share <= 1, "between 0 and 1", vol_tol=vol_tol, len_tol=len_tol, f_min_rtol=f_min_rtol)
    require(lambda count: isinstance(count, (int, np.integer)), "of type int", **counts)
    require(lambda count: count > 0, "> 0", **counts)
    require(lambda flag: isinstance(flag, (bool, np.bool_)), "True or False", locally_biased=locally_biased)
    job = job_of(Call(func, unpacked(args)), bounds, None)
    require_box(job)
    job.maxfun, job.time, job.callback, job.stays_inside = maxfun, time, adapted(callback), True
    job.most_calls = maxiter * CALLS_PER_DESCENT * len(job.variables)
    if f_min > -math.inf:
        job.target = f_min + f_min_rtol * (abs(f_min) or 1)
    answer = solve(job)
    statuses = {"target": 3, "calls": 1 if answer.calls == maxfun else 2}
    settled = 4 if vol_tol ** (1 / len(job.variables)) >= len_tol else 5
    return result_of(answer, statuses.get(answer.end, settled if answer.is_minimum else -1))


def dual_annealing(
    func: Objective,
    bounds: Any,
    args: Any = (),
    maxiter: int = 1000,
    minimizer_kwargs: Mapping[str, Any] | None = None,
    initial_temp: float = 5230.0,
    restart_temp_ratio: float = 2e-5,
    visit: float = 2.62,
    accept: float = -5.0,
    maxfun: float = 1e7,
    rng: Any = None,
    no_local_search: bool = False,
    callback: Callback | None = None,
    x0: ArrayLike | None = None,
    *,
    seed: Any = None,
    time: float | None = None,
    workers: Any = 1,
) -> OptimizeResult:
    """Finds the global minimum of `func(x, *args)` within finite bounds.

    A black box is called at most `maxfun` times. `callback(x, f, context)` stops the run by returning true.
    """
    require(lambda ratio: 0 < ratio < 1, "in (0, 1)", restart_temp_ratio=restart_temp_ratio)
    job = job_of(Call(func, unpacked(args)), bounds, x0)
    require_box(job)
    job.seed, job.time, job.maxfun, job.workers, job.stays_inside = seed_of(rng, seed), time, maxfun, workers, True
    job.callback = adapted(callback, lambda at: (at.fun, 0), True)
    n = len(job.variables)
    job.most_calls = 2 * n * maxiter + CALLS_PER_DESCENT * (n + 1) * math.isqrt(int(maxiter))
    give_slopes(job, (minimizer_kwargs or {}).get("jac"))
    answer = solve(job)
    if answer.end in ("settled", "stuck") and not answer.value < math.inf:
        raise FormulaError("the function has no finite value at any point that was tried")
    result = result_of(answer)
    # In scipy, to make all the iterations is a success.
    result.success |= answer.end == "calls" and result.nfev < maxfun and bool(answer.minima)
    result.update(message=[result.message], nhev=0, status=int(not result.success))
    return result


def shgo(
    func: Objective,
    bounds: Any,
    args: Any = (),
    constraints: Any = None,
    n: int | None = 100,
    iters: int | None = 1,
    callback: Callback | None = None,
    minimizer_kwargs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    sampling_method: str | Callback = "simplicial",
    *,
    workers: Any = 1,
    time: float | None = None,
) -> OptimizeResult:
    """Finds the global minimum of `func(x, *args)` within bounds and constraints.

    `xl` and `funl` hold the distinct minima that were found, best first. They need not be all. Of the `options` it
    reads `maxfev`, `maxev`, `maxtime` and `jac`, and warns of a value that is clearly below `f_min`.
    """
    known = ("simplicial", "halton", "sobol")
    require(
        lambda given: callable(given) or given in known,
        f"a function or one of {known}",
        sampling_method=sampling_method,
    )
    local = {**(options or {}), **(minimizer_kwargs or {})}
    objective = objective_of(func, unpacked(args), local.get("jac"))
    job = job_of(objective, bounds, None, local.get("constraints") if constraints is None else constraints)
    job.time, job.maxfun, job.workers = time or local.get("maxtime"), local.get("maxfev") or local.get("maxev"), workers
    job.callback = adapted(callback)
    give_slopes(job, local.get("jac"))
    answer = solve(job)
    result = _with_constraints(result_of(answer), job)
    known_least = local.get("f_min")
    if known_least is not None and answer.value < known_least - local.get("f_tol", 1e-4) * (abs(known_least) or 1):
        warnings.warn(
            f"`f_min` is {known_least}, but there is a value of {answer.value}", OptimizeWarning, stacklevel=2
        )
    result.xl, result.funl = _minima(answer)
    result.update(nlfev=result.nfev, nljev=result.njev, nlhev=0)
    return result


def _axis(given: Any, points: int) -> np.ndarray:
    if isinstance(given, slice):
        return np.asarray(np.mgrid[given], dtype=float)
    return _axis(slice(*given), points) if len(given) > 2 else np.linspace(given[0], given[1], points)


def brute(
    func: Objective,
    ranges: Sequence[Any],
    args: Any = (),
    Ns: int = 20,
    full_output: bool = False,
    finish: Any = True,
    disp: bool = False,
    workers: Any = 1,
    *,
    time: float | None = None,
) -> Any:
    """The global minimiser of `func(x, *args)` within `ranges`, each a slice or a pair that gets `Ns` points.

    With `finish=None` it is the best point of that grid. `full_output` adds the value, the grid and its values.
    """
    axes = [_axis(each, Ns) for each in ranges]
    objective = Call(func, unpacked(args))
    if full_output or finish is None:
        points = [np.array(point) for point in itertools.product(*axes)]
        with Workers(map if workers == 1 else workers, objective.numbers) as pool:
            values = np.reshape([value for _, value in sorted(pool.each(points))], [len(axis) for axis in axes])
    if finish is None:
        lowest = int(np.argmin(np.where(np.isnan(values), math.inf, values)))
        x, value = points[lowest][0] if len(axes) == 1 else points[lowest], values.flat[lowest]
    else:
        job = job_of(objective, [(axis.min(), axis.max()) for axis in axes], None)
        job.time, job.workers = time, workers
        answer = solve(job)
        x, value = answer.x, answer.value
    if not full_output:
        return x
    return x, value, axes[0] if len(axes) == 1 else np.array(np.meshgrid(*axes, indexing="ij")), values
