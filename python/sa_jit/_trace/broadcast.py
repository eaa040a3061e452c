"""Applies an operation on single values across arrays, keeping long and masked ones lazy."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import scalars
from .arrays import Long, Masked, concrete, dense, graph_of, is_symbolic, items, objects, uniform, wrapped
from .dtypes import REAL
from .graph import Graph, Node, Symbolic, plain
from .labels import Labelled
from .scalars import Complex
from .watch import refuse


def _as_columns(graph: Graph, data: np.ndarray, axis: int) -> np.ndarray:
    def column(cells: np.ndarray) -> Any:
        if cells.dtype.kind == "c":
            return Complex(graph.column(cells.real), graph.column(cells.imag))
        return graph.column(cells)

    lines = np.moveaxis(data, axis, -1)
    terms = objects([column(cells) for cells in lines.reshape(-1, lines.shape[-1])])
    return np.moveaxis(terms.reshape(*lines.shape[:-1], 1), -1, axis)


def _long_axis(operands: list[Any], graph: Graph) -> tuple[int, int] | None:
    """The axis and the length along which all the operands can stay lazy, if there is one."""
    found = {(each.axis, each.rows) for each in operands if isinstance(each, Long)}
    if not found:
        data = [each for each in operands if np.ndim(each) and not is_symbolic(each)]
        longest = max(((length, k - each.ndim) for each in data for k, length in enumerate(each.shape)), default=(0, 0))
        found = {longest[::-1]} if longest[0] >= graph.long else set()
    if len(found) != 1:
        return None
    ((axis, rows),) = found
    for each in operands:
        length = each.shape[axis] if np.ndim(each) >= -axis else 1
        if length > 1 and not isinstance(each, Long) and (length != rows or is_symbolic(each)):
            return None
    return axis, rows


def operand(value: Any) -> Any:
    """A number, a real array, or one of the tracer's values."""
    if type(value) is Labelled:
        value = value.values
    if isinstance(value, Long) and not value.is_lazy:
        return value.dense()
    if isinstance(value, Symbolic) or type(value) in (float, int, bool, complex):
        return value
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        refuse("a masked array cannot be traced; pass its .compressed() values")
    if isinstance(value, np.matrix):
        refuse("np.matrix cannot be traced; use arrays, and `@` for their product")
    if is_symbolic(value):
        return dense(value)
    array = np.asarray(concrete(value))
    return np.array(array.tolist()) if array.dtype == object else array


def _inexact(results: np.ndarray) -> np.dtype:
    return np.dtype(complex) if any(map(scalars.is_complex, results.flat)) else REAL


def elementwise(operation: Callable[..., Any], *values: Any, dtype: np.dtype | None = None) -> Any:
    """Broadcasts as a ufunc does. Without a `dtype`, the results are floats or complex numbers."""
    operands = [operand(each) for each in values]
    masks = [each.mask for each in operands if isinstance(each, Masked)]
    if masks and all(each.has_mask(masks[0]) if isinstance(each, Masked) else np.ndim(each) == 0 for each in operands):
        wholes = (each.whole if isinstance(each, Masked) else each for each in operands)
        return Masked(dense(elementwise(operation, *wholes, dtype=dtype)), masks[0])
    operands = [each.dense() if isinstance(each, Masked) else each for each in operands]
    loop = np.frompyfunc(lambda *each: plain(operation(*map(plain, each))), len(operands), 1)
    graph = graph_of(operands)
    may_be_long = graph and any(isinstance(each, Long) or getattr(each, "size", 1) >= graph.long for each in operands)
    if graph and may_be_long and (along := _long_axis(operands, graph)):
        axis, rows = along

        def terms(each: Any) -> np.ndarray:
            if isinstance(each, Long):
                return each.terms
            is_data = np.ndim(each) >= -axis and each.shape[axis] == rows
            return _as_columns(graph, concrete(each), axis) if is_data else items(each)

        results = loop(*map(terms, operands))
        return Long(uniform(results, dtype or _inexact(results)), axis, rows)
    results = np.asarray(loop(*map(items, operands)), dtype=object)
    return wrapped(results, dtype or _inexact(results))


def _total(term: Any, rows: int) -> Any:
    """The sum of one of a `Long`'s terms."""
    if isinstance(term, Complex):
        return Complex(_total(term.real, rows), _total(term.imag, rows))
    return term.graph.total(term) if isinstance(term, Node) and term.rows else scalars.multiply(rows, term)


def reduced(
    combine: Callable[[list[Any]], Any], value: Any, axis: Any = None, keepdims: bool = False, dtype: Any = None
) -> Any:
    """Makes one value of all those along the axes."""
    value = operand(value)
    ndim = np.ndim(value)
    axes = sorted({range(ndim)[each] for each in (range(ndim) if axis is None else np.atleast_1d(axis).tolist())})
    is_lazy = isinstance(value, Long) and (ndim + value.axis not in axes or combine is scalars.summed)
    array = value.terms if is_lazy else items(value)
    kept = [k for k in range(ndim) if k not in axes]
    shape = [array.shape[k] for k in kept]
    lines = array.transpose(kept + axes).reshape(int(np.prod(shape)), -1 if array.size else 0)
    results = [combine(line) for line in lines.tolist()]
    if keepdims:
        kept = list(range(ndim))
        shape = [1 if k in axes else length for k, length in enumerate(array.shape)]
    stays_long = is_lazy and ndim + value.axis not in axes
    if is_lazy and not stays_long:
        results = [_total(each, value.rows) for each in results]
    array = objects(results).reshape(shape)
    array = uniform(array, dtype or _inexact(array))
    return Long(array, kept.index(ndim + value.axis) - len(kept), value.rows) if stays_long else wrapped(array)
