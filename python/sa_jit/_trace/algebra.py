"""Products of arrays, and the factorisations of small matrices."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from . import dtypes, scalars
from .arrays import concrete, converted, dense, dtype_of, is_symbolic, items, objects, wrapped
from .broadcast import elementwise, operand
from .nonfinite import only_finite
from .ranges import range_of
from .reductions import total
from .watch import active, refuse

# Elimination with a choice of pivots takes the cube of this in steps for each.
LARGEST_SYSTEM = 40


def summable(a: Any) -> np.ndarray:
    """An array's items as floats or complex numbers, whose sums are the usual ones."""
    return items(a if dtype_of(a).kind in "fc" else converted(a, float))


def matmul(a: Any, b: Any) -> Any:
    a, b = (operand(each.toarray() if hasattr(each, "toarray") else each) for each in (a, b))
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} have no matrix product")
    if b.ndim == 1:
        return total(elementwise(scalars.multiply, a, b), -1)
    if a.ndim == 1:
        return total(elementwise(scalars.multiply, a[:, None], b), -2)
    left = a[(slice(None),) * a.ndim + (None,)]
    right = b[(slice(None),) * (b.ndim - 2) + (None,)]
    return total(elementwise(scalars.multiply, left, right), -2)


def dot(a: Any, b: Any) -> Any:
    a, b = operand(a), operand(b)
    if not np.ndim(a) or not np.ndim(b):
        return elementwise(scalars.multiply, a, b)
    return matmul(a, b) if b.ndim <= 2 else wrapped(np.dot(summable(a), summable(b)))


def einsum(subscripts: str, *operands: Any, optimize: Any = False) -> Any:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if "." in subscripts:
        return wrapped(np.einsum(subscripts, *map(summable, operands), optimize=True))
    letters = list(dict.fromkeys(inputs.replace(",", "")))
    output = output if arrow else "".join(sorted(letter for letter in letters if inputs.count(letter) == 1))
    order = [*output, *(letter for letter in letters if letter not in output)]

    def spread(axes: str, array: Any) -> Any:
        wanted = "".join(letter for letter in order if letter in axes)
        if wanted != axes:
            places = np.arange(array.size).reshape(array.shape)
            array = array.ravel()[np.einsum(f"{axes}->{wanted}", places)]
        return array[tuple(slice(None) if letter in axes else None for letter in order)] if axes else array

    factors = map(spread, inputs.split(","), map(operand, operands))
    product = functools.reduce(functools.partial(elementwise, scalars.multiply), factors)
    return total(product, tuple(range(len(output), len(order))))


def _eliminated(matrix: Any, right: np.ndarray) -> tuple[Any, Any]:
    """The determinant and the solution, by Gauss's elimination. The pivots are chosen within the model."""
    count = len(matrix)
    if np.shape(matrix) != (count, count) or count > LARGEST_SYSTEM:
        refuse(f"only one square matrix of up to {LARGEST_SYSTEM} rows can be solved or inverted in a trace")
    rows = list(dense(np.hstack([summable(matrix), right])))
    determinant = 1.0
    if count == 2:
        (a, b), (c, d) = rows[0][:2], rows[1][:2]
        determinant = a * d - b * c
        first = rows[0][2:]
        second = rows[1][2:]
        return determinant, np.stack([d * first - b * second, a * second - c * first]) / determinant
    for k in range(count):
        for i in (i for i in range(k + 1, count) if not scalars.is_number(rows[i][k], 0)):
            is_larger = abs(rows[i][k]) > abs(rows[k][k])
            rows[k], rows[i] = (
                elementwise(scalars.select, is_larger, rows[i], rows[k]),
                elementwise(scalars.select, is_larger, rows[k], rows[i]),
            )
            determinant = determinant * scalars.select(is_larger, -1.0, 1.0)
        pivot = rows[k][k]
        determinant = determinant * pivot
        if not right.size and not scalars.is_complex(pivot) and range_of(pivot).may_rest:
            # A singular matrix still has a determinant.
            pivot = np.where(pivot == 0, 1.0, pivot)
        rows[k] = rows[k] / pivot
        for i in (i for i in range(count) if i != k and not scalars.is_number(rows[i][k], 0)):
            rows[i] = rows[i] - rows[i][k] * rows[k]
    return determinant, np.stack(rows)[:, count:]


def solve(a: Any, b: Any) -> Any:
    if not is_symbolic(a):
        return matmul(np.linalg.inv(concrete(a)), b)
    determinant, solution = _eliminated(a, items(b).reshape(len(b), -1))
    if active().may_be_caught():
        dtypes.raise_if(determinant == 0 or np.isnan(determinant), np.linalg.LinAlgError)
    return solution.reshape(np.shape(b))


def scipy_solve(a: Any, b: Any, *, lower: bool = False, assume_a: Any = None, check_finite: bool = True) -> Any:
    if assume_a in ("sym", "symmetric", "pos", "positive definite"):
        half = np.tril(operand(a)) if lower else np.triu(operand(a)).T
        a = half + np.tril(half, -1).T
        if assume_a.startswith("pos"):
            require_positive_definite(a)
    elif assume_a not in (None, "gen", "general"):
        refuse(f"`assume_a={assume_a!r}` is not followed")
    return solve(a, b)


def det(a: Any) -> Any:
    """A small one has no pivots to choose."""
    a = dense(summable(a))
    if a.shape in [(2, 2), (3, 3), (4, 4)]:
        return scalars.summed([(-1) ** k * a[0, k] * det(np.delete(a[1:], k, axis=1)) for k in range(len(a))])
    return a[0, 0] if a.shape == (1, 1) else _eliminated(a, objects([[]] * len(a)))[0]


def cholesky(a: Any, *, upper: bool = False) -> Any:
    a = dense(a).T if upper else dense(a)
    if a.dtype == complex or a.ndim != 2:
        refuse("`cholesky` is followed only on one real matrix")
    factor = dense(np.zeros(a.shape))
    for i, j in zip(*np.tril_indices(len(factor)), strict=True):
        rest = a[i, j] - np.sum(factor[i, :j] * factor[j, :j])
        if i == j and active().may_be_caught():
            dtypes.raise_if(rest <= 0, np.linalg.LinAlgError)
        factor[i, j] = only_finite(np.sqrt(rest)) if i == j else rest / factor[j, j]
    return factor.T if upper else factor


def solve_triangular(
    a: Any, b: Any, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False, *, check_finite: bool = True
) -> Any:
    a, rows = dense(summable(a)), list(dense(summable(b)))
    if a.dtype == complex or a.ndim != 2:
        refuse("`solve_triangular` is followed only on one real matrix")
    if trans not in (0, "N"):
        a, lower = a.T, not lower
    order = list(range(len(a)) if lower else reversed(range(len(a))))
    for place, i in enumerate(order):
        rest = rows[i] - sum(a[i, j] * rows[j] for j in order[:place])
        rows[i] = rest if unit_diagonal else rest / a[i, i]
    return np.stack(rows)


def cho_factor(a: Any, lower: bool = False, *, check_finite: bool = True) -> tuple[Any, bool]:
    """The other triangle keeps the matrix's own entries."""
    rest = np.triu(dense(a), 1) if lower else np.tril(dense(a), -1)
    return cholesky(a, upper=not lower) + rest, lower


def cho_solve(c_and_lower: tuple[Any, bool], b: Any, *, check_finite: bool = True) -> Any:
    factor, lower = c_and_lower
    return solve_triangular(factor, solve_triangular(factor, b, int(not lower), lower), int(lower), lower)


def require_positive_definite(a: Any) -> None:
    """Takes the path on which the real function raises, if that may be caught."""
    if active().may_be_caught():
        cholesky(a)
