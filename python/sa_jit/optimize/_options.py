"""The arguments that several of scipy's solvers share, and the checks that its documentation states."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from .._arguments import as_tuple
from .._native import FormulaError
from .._pointwise import Job
from .._trace.record import Call


def seed_of(*given: Any) -> int | None:
    for each in given:
        if isinstance(each, (int, np.integer)):
            return int(each) % 2**64
        if hasattr(each, "bytes"):
            return int.from_bytes(each.bytes(8), "little")
    return None


def unpacked(args: Any) -> tuple[Any, ...]:
    """All of scipy's solvers but `minimize` unpack a list or an array too."""
    return tuple(args) if isinstance(args, (list, np.ndarray)) else () if args is None else as_tuple(args)


def _first_of_pair(function: Any, x: Any, arguments: tuple[Any, ...]) -> Any:
    return function(x, *arguments)[0]


def objective_of(function: Any, args: tuple[Any, ...], jac: Any = None) -> Call:
    """With `jac=True`, the function returns its slopes too."""
    return Call(function, args, _first_of_pair) if jac is True else Call(function, args)


def give_slopes(job: Job, jac: Any) -> None:
    """Lets a black box use the user's slopes."""
    arguments = job.objective.arguments
    if callable(jac):
        job.slopes = lambda x: jac(x, *arguments)
    job.has_pairs = jac is True


def is_global(method: Any, known: Collection[str]) -> bool:
    """Whether `method` asks for the global search. Any of scipy's own means the descent."""
    if isinstance(method, str) and method.lower() not in known and method.lower() != "global":
        raise FormulaError(f"`method` is {method!r}, which is unknown; it may be {', '.join(known)} or global")
    return isinstance(method, str) and method.lower() == "global"


def require(holds: Callable[[Any], Any], needed: str, **given: Any) -> None:
    for name, value in given.items():
        if not holds(value):
            raise FormulaError(f"{name} must be {needed}. It is {value!r}")


def require_box(job: Job) -> None:
    for k, (lower, upper, _) in enumerate(job.variables):
        if not np.isfinite([lower, upper]).all():
            raise FormulaError(f"the bounds ({lower}, {upper}) of variable {k} must be finite; `shgo` takes open ones")


def require_start_within(job: Job, name: str) -> None:
    for k, (x, (lower, upper, _)) in enumerate(zip(job.start or (), job.variables, strict=False)):
        if not lower <= x <= upper:
            raise FormulaError(f"`{name}[{k}]` is {x}, which is outside its bounds ({lower}, {upper})")
