"""Bounds, starts and constraints in the forms that scipy takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._native import FormulaError

FREE = (-math.inf, math.inf, False)
_PLAIN = frozenset({float, int, np.float64})


@dataclass
class Bounds:
    """`lb <= x <= ub`."""

    lb: Any = -math.inf
    ub: Any = math.inf
    keep_feasible: Any = False


@dataclass
class LinearConstraint:
    """`lb <= A @ x <= ub`."""

    A: Any
    lb: Any = -math.inf
    ub: Any = math.inf
    keep_feasible: Any = False


@dataclass
class NonlinearConstraint:
    """`lb <= fun(x) <= ub`. The derivatives that are given are not used."""

    fun: Any
    lb: Any
    ub: Any
    jac: Any = "2-point"
    hess: Any = None
    keep_feasible: Any = False
    finite_diff_rel_step: Any = None
    finite_diff_jac_sparsity: Any = None


def numbers(name: str, value: Any, missing: float = math.nan) -> np.ndarray:
    """An array of floats, with `missing` for None."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c":
            raise ValueError("they are complex")
        return (
            np.where(array == np.array(None), missing, array).astype(float)
            if array.dtype == object
            else array.astype(float)
        )
    except (TypeError, ValueError) as why:
        raise FormulaError(f"`{name}` must be numbers: {why}") from None


def spread(name: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.size not in (1, count):
        raise FormulaError(f"`{name}` has {values.size} entries, but {count} are needed")
    return values.ravel() if values.size == count else np.full(count, values.item())


def start(x0: Any, name: str = "x0") -> np.ndarray | None:
    if x0 is None:
        return None
    x = numbers(name, x0)
    if x.size == 0 or x.size != max(x.shape, default=1) or not np.isfinite(x).all():
        raise FormulaError(f"`{name}` must be a vector of finite numbers, but is {x0!r}")
    return x.ravel()


def start_list(x0: Any, name: str = "x0") -> list[float]:
    """`start`, quickly enough for a loop of small solves."""
    values = x0.tolist() if type(x0) is np.ndarray and x0.ndim == 1 else x0
    if type(values) in (list, tuple) and values and _PLAIN.issuperset(map(type, values)):
        floats = list(map(float, values))
        if math.isfinite(sum(floats)):
            return floats
    x = start(x0, name)
    if x is None:
        raise FormulaError(f"`{name}` is needed")
    return list(x.tolist())


def variables(bounds: Any, count: int | None, integrality: Any = None) -> list[tuple[float, float, bool]]:
    """Each one's bounds, and whether it is an integer."""
    if bounds is None and integrality is None and count is not None:
        return [FREE] * count
    lower, upper = box(bounds, count)
    whole = [False] * len(lower)
    if integrality is not None:
        whole = (spread("integrality", numbers("integrality", integrality, 0), len(lower)) != 0).tolist()
    return list(zip(lower.tolist(), upper.tolist(), whole, strict=True))


def limits(label: str, ends: Sequence[Any], count: int) -> list[tuple[float, float]]:
    """The two ends of each of a constraint's outputs."""
    lower, upper = (spread(f"the limit of {label}", numbers("a limit", end), count).tolist() for end in ends)
    pairs = list(zip(lower, upper, strict=True))
    if not all(low <= high and low < math.inf and high > -math.inf for low, high in pairs):
        raise FormulaError(f"the limits of {label} leave it no value")
    return pairs


def box(bounds: Any, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the upper bounds. Unless `count` is given, they show how many variables there are."""
    if bounds is None:
        if count is None:
            raise FormulaError("give `bounds` or `x0`, to show how many variables the function has")
        bounds = Bounds()
    if hasattr(bounds, "lb") and hasattr(bounds, "ub"):
        lower, upper = bounds.lb, bounds.ub
    else:
        try:
            lower, upper = zip(*bounds, strict=True)
        except (TypeError, ValueError):
            raise FormulaError(
                "`bounds` must be a list with a pair (lower, upper) for each variable, or a Bounds"
            ) from None
    lower, upper = numbers("bounds", lower, -math.inf), numbers("bounds", upper, math.inf)
    count = max(lower.size, upper.size) if count is None else count
    lower, upper = spread("bounds", lower, count), spread("bounds", upper, count)
    for k in np.flatnonzero(~(lower <= upper) | (lower == math.inf) | (upper == -math.inf)):
        raise FormulaError(f"the bounds ({lower[k]}, {upper[k]}) leave variable {k} no value")
    return lower, upper


def as_tuple(args: Any) -> tuple[Any, ...]:
    """As in scipy's `minimize`, a single argument needs no tuple."""
    return args if isinstance(args, tuple) else (args,)


def constraints(given: Any, count: int) -> Iterator[tuple[Any, tuple[Any, ...], Any, Any]]:
    """Each one's function, its further arguments, and its two ends."""
    is_several = isinstance(given, (list, tuple, Iterator))
    for k, each in enumerate(given if is_several else [] if given is None else [given]):
        if isinstance(each, Mapping):
            kind = str(each.get("type")).lower()
            if kind not in ("eq", "ineq") or not callable(each.get("fun")):
                raise FormulaError(f"constraint {k} needs a 'type', which is 'eq' or 'ineq', and a function 'fun'")
            arguments = each.get("args", ())
            yield (
                each["fun"],
                tuple(arguments) if isinstance(arguments, list) else as_tuple(arguments),
                0,
                0 if kind == "eq" else math.inf,
            )
        elif not (hasattr(each, "lb") and hasattr(each, "ub")):
            raise FormulaError(
                f"constraint {k} must be a dict, a LinearConstraint or a NonlinearConstraint, not {each!r}"
            )
        elif hasattr(each, "A"):
            matrix = np.atleast_2d(numbers("A", each.A.toarray() if hasattr(each.A, "toarray") else each.A))
            if matrix.shape[1:] != (count,):
                raise FormulaError(
                    f"the matrix of constraint {k} has the shape {matrix.shape}, but there are {count} variables"
                )
            yield _product, (matrix,), each.lb, each.ub
        else:
            yield getattr(each, "fun", np.positive), (), each.lb, each.ub


def _product(x: Any, matrix: np.ndarray) -> Any:
    if type(x) is np.ndarray:
        return matrix @ x
    return [row[row != 0] @ x[row != 0] if row.any() else 0.0 for row in matrix]
