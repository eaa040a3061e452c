"""scipy.optimize's global solvers and `curve_fit`, so that a script changes only its import.

>>> from sa_jit.optimize import dual_annealing
>>> result = dual_annealing(lambda x: x[0] ** 4 - 3 * x[0] ** 2 + 0.5 * x[0], [(-5, 5)])
>>> round(result.fun, 6), result.proved
(-2.872457, True)

All run the same global search on the traced function. Keywords that tune scipy's methods are accepted and ignored, and
so are derivatives, which are taken exactly. A `callback` is called once, with the answer.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arguments import Bounds, LinearConstraint, NonlinearConstraint, as_tuple
from ._commands import Problem
from ._curves import OptimizeWarning, curve_fit
from ._trace.record import Call

__all__ = [
    "Bounds",
    "LinearConstraint",
    "NonlinearConstraint",
    "OptimizeResult",
    "OptimizeWarning",
    "basinhopping",
    "curve_fit",
    "differential_evolution",
    "direct",
    "dual_annealing",
    "minimize",
    "shgo",
]

# `minimize` gives `hess_inv` up to this many variables.
_LARGEST_INVERSE = 200


class OptimizeResult(dict[str, Any]):
    """A dict whose keys are attributes. `proved` says whether `x` is proved to be the global minimum."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the result has no `{name}`; it has {', '.join(self)}")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(
            f"{key:>{width}}: " + str(value).replace("\n", "\n" + " " * (width + 2)) for key, value in self.items()
        )


def _seed(*given: Any) -> int | None:
    for each in given:
        if isinstance(each, (int, np.integer)):
            return int(each) % 2**64
        if hasattr(each, "bytes"):
            return int.from_bytes(each.bytes(8), "little")
    return None


def _objective(function: Any, args: Any, jac: Any = None) -> Call:
    """With `jac=True`, the function returns its gradient too."""
    if jac is True:
        return Call(function, as_tuple(args), lambda f, x, rest: f(x, *rest)[0])
    return Call(function, as_tuple(args))


def _unpacked(args: Any) -> tuple[Any, ...]:
    """All of scipy's solvers but `minimize` unpack a list or an array too."""
    return tuple(args) if isinstance(args, (list, np.ndarray)) else () if args is None else as_tuple(args)


def _best_seen(problem: Problem, found: Any, is_local: bool) -> tuple[np.ndarray, float]:
    """A local solver does not follow a function that falls without limit, unless it falls towards a wall."""
    if found.point is None:
        return np.full(len(found.variables), math.nan), math.nan
    seen = [(found.x, problem._original.value(found.x))]
    if found.status in ("unbounded", "not_attained") and found.minima:
        if is_local and found.status == "unbounded" and not problem._original.has_wall_at(found.x):
            seen.clear()
        seen += [(x, problem._original.value(x)) for x in _minima(found)[0]]
    return min(seen, key=lambda each: each[1])


def _search(
    objective: Call,
    bounds: Any,
    x0: Any,
    constraints: Any = (),
    integrality: Any = None,
    seed: int | None = None,
    is_local: bool = False,
) -> tuple[OptimizeResult, Any, Problem]:
    problem = Problem._from_call(objective, bounds, x0, constraints, integrality)
    found: Any = problem.minimize(seed=seed)
    x, fun = _best_seen(problem, found, is_local)
    message = str(found).partition("\n")[0]
    if found.success:
        # The headline begins with the value and the point, which the result has already.
        message = message.rpartition(": ")[2]
    # A guard such as `1e6 if x[0] <= 0 else ...` stands for a bound, and its author wants the point beside it.
    is_at_a_wall = found.status == "not_attained" and problem._original.has_wall_at(x)
    success = found.success or is_at_a_wall
    steps = max(found.run.chain_steps, 1)
    result = OptimizeResult(
        message="best point found, beside a jump or an edge of the function" if is_at_a_wall else message,
        success=success,
        status=int(not success),
        fun=fun,
        x=x,
        nit=found.run.chains,
        nfev=steps,
        njev=steps,
        proved=bool(found.success and found.proved and found.attained),
    )
    if found.constraints:
        result.maxcv = result.constr_violation = max(each.violation or 0.0 for each in found.constraints)
    return result, found, problem


def _report(callback: Callable[..., Any] | None, result: OptimizeResult, *rest: Any) -> OptimizeResult:
    if callback is not None:
        try:
            wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}
        except ValueError:
            wants_result = False
        try:
            if wants_result:
                callback(intermediate_result=result)
            else:
                callback(result.x.copy(), *rest)
        except StopIteration:
            pass
    return result


def _inverse(hessian: np.ndarray) -> np.ndarray:
    """The pseudo-inverse at a unit diagonal, so that the variables' units do not decide what counts as singular."""
    if not np.isfinite(hessian).all():
        return hessian * math.nan
    lengths = np.sqrt(abs(np.diag(hessian)))
    lengths[lengths == 0] = 1
    scales = np.outer(lengths, lengths)
    return np.asarray(np.linalg.pinv(hessian / scales, hermitian=True) / scales)


def minimize(
    fun: Any,
    x0: Any,
    args: Any = (),
    method: Any = None,
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    tol: Any = None,
    callback: Any = None,
    options: Any = None,
) -> OptimizeResult:
    """The global minimum, whatever the method. `x0` gives the size, and is one of the starts."""
    result, _, problem = _search(_objective(fun, args, jac), bounds, x0, constraints, is_local=True)
    result.jac = problem.gradient(result.x)
    if len(result.x) <= _LARGEST_INVERSE:
        result.hess_inv = _inverse(problem.hessian(result.x))
    return _report(callback, result, *([result] if method == "trust-constr" else []))


def basinhopping(
    func: Any,
    x0: Any,
    niter: Any = 100,
    T: Any = 1.0,
    stepsize: Any = 0.5,
    minimizer_kwargs: Any = None,
    take_step: Any = None,
    accept_test: Any = None,
    callback: Any = None,
    interval: Any = 50,
    disp: Any = False,
    niter_success: Any = None,
    rng: Any = None,
    *,
    target_accept_rate: Any = 0.5,
    stepwise_factor: Any = 0.9,
    seed: Any = None,
) -> OptimizeResult:
    """`minimizer_kwargs` gives `args`, `bounds` and `constraints`. `accept_test` must accept the answer."""
    local = minimizer_kwargs or {}
    objective = _objective(func, local.get("args", ()), local.get("jac"))
    result = _search(objective, local.get("bounds"), x0, local.get("constraints", ()), seed=_seed(rng, seed))[0]
    if accept_test is not None and not accept_test(f_new=result.fun, x_new=result.x, f_old=result.fun, x_old=result.x):
        result.update(
            success=False,
            proved=False,
            status=1,
            message="`accept_test` rejects the minimum; state it as bounds or constraints",
        )
    result.update(lowest_optimization_result=OptimizeResult(result), minimization_failures=0, message=[result.message])
    return _report(callback, result, result.fun, result.success)


def differential_evolution(
    func: Any,
    bounds: Any,
    args: Any = (),
    strategy: Any = "best1bin",
    maxiter: Any = 1000,
    popsize: Any = 15,
    tol: Any = 0.01,
    mutation: Any = (0.5, 1),
    recombination: Any = 0.7,
    rng: Any = None,
    callback: Any = None,
    disp: Any = False,
    polish: Any = True,
    init: Any = "latinhypercube",
    atol: Any = 0,
    updating: Any = "immediate",
    workers: Any = 1,
    constraints: Any = (),
    x0: Any = None,
    *,
    integrality: Any = None,
    vectorized: Any = False,
    seed: Any = None,
) -> OptimizeResult:
    """`population` holds the distinct minima that were found, best first."""
    objective = Call(func, _unpacked(args))
    if vectorized:
        objective.through = lambda f, x, rest: f(x[:, None], *rest)
    result, found, _ = _search(objective, bounds, x0, constraints, integrality, _seed(rng, seed))
    result.population, result.population_energies = _minima(found)
    return _report(callback, result, 1.0)


def _minima(found: Any) -> tuple[np.ndarray, np.ndarray]:
    points = np.array([list(each.point.values()) for each in found.minima], dtype=float)
    return points.reshape(-1, len(found.variables)), np.array([each.value for each in found.minima], dtype=float)


def direct(
    func: Any,
    bounds: Any,
    *,
    args: Any = (),
    eps: Any = 1e-4,
    maxfun: Any = None,
    maxiter: Any = 1000,
    locally_biased: Any = True,
    f_min: Any = -math.inf,
    f_min_rtol: Any = 1e-4,
    vol_tol: Any = 1e-16,
    len_tol: Any = 1e-6,
    callback: Any = None,
) -> OptimizeResult:
    """The global minimum within the bounds."""
    return _report(callback, _search(Call(func, _unpacked(args)), bounds, None)[0])


def dual_annealing(
    func: Any,
    bounds: Any,
    args: Any = (),
    maxiter: Any = 1000,
    minimizer_kwargs: Any = None,
    initial_temp: Any = 5230.0,
    restart_temp_ratio: Any = 2e-5,
    visit: Any = 2.62,
    accept: Any = -5.0,
    maxfun: Any = 1e7,
    rng: Any = None,
    no_local_search: Any = False,
    callback: Any = None,
    x0: Any = None,
    *,
    seed: Any = None,
) -> OptimizeResult:
    """The global minimum within the bounds."""
    result = _search(Call(func, _unpacked(args)), bounds, x0, seed=_seed(rng, seed))[0]
    result.update(message=[result.message], nhev=0)
    return _report(callback, result, result.fun, 0)


def shgo(
    func: Any,
    bounds: Any,
    args: Any = (),
    constraints: Any = None,
    n: Any = 100,
    iters: Any = 1,
    callback: Any = None,
    minimizer_kwargs: Any = None,
    options: Any = None,
    sampling_method: Any = "simplicial",
    *,
    workers: Any = 1,
) -> OptimizeResult:
    """`xl` and `funl` hold the distinct minima that were found, best first. They need not be all."""
    local = {**(options or {}), **(minimizer_kwargs or {})}
    objective = _objective(func, _unpacked(args), local.get("jac"))
    result, found, _ = _search(
        objective, bounds, None, local.get("constraints") if constraints is None else constraints
    )
    result.xl, result.funl = _minima(found)
    result.update(nlfev=result.nfev, nljev=result.njev, nlhev=0)
    return _report(callback, result)
