"""The ways in which scipy's solvers call a callback, and in which that stops them."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._result import OptimizeResult

Callback = Callable[..., Any]


def _wants_result(callback: Callback) -> bool:
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:
        return False


def adapted(
    callback: Callback | None,
    further: Callable[[OptimizeResult], tuple[Any, ...]] = lambda _: (),
    may_stop_by_value: bool = False,
) -> Callable[[np.ndarray, float], bool] | None:
    """What hears of each improvement, and returns whether to go on. A callback gets `x` and `further` arguments."""
    if callback is None:
        return None
    if not callable(callback):
        raise TypeError(f"`callback` must be a function, not {type(callback).__name__}")
    wants_result = _wants_result(callback)
    numbers = itertools.count(1)

    def hear(x: np.ndarray, value: float) -> bool:
        state = OptimizeResult(x=x, fun=value, nit=next(numbers), success=True, message="in progress", convergence=0.0)
        state.update(population=x[None], population_energies=np.array([value]))
        try:
            returned = callback(intermediate_result=state) if wants_result else callback(x.copy(), *further(state))
        except StopIteration:
            return False
        return not (may_stop_by_value and returned)

    return hear
