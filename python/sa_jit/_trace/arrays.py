"""Arrays of traced values. Long ones, and those that a comparison has masked, stay lazy while they can."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._native import TraceError
from . import scalars
from .graph import Graph, Node, Scalar, Symbolic, plain, reached
from .scalars import Complex

# The methods that are NumPy's function of the same name.
_METHODS = "sum prod mean var std min max any all dot round cumsum cumprod conj conjugate trace"


def _method(function: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: function(*arguments, **keywords)


def _forwarding(kind: Any) -> Any:
    for name in _METHODS.split():
        setattr(kind, name, _method(getattr(np, name)))
    kind.clip = lambda self, min=None, max=None: np.clip(self, min, max)
    kind.astype = lambda self, dtype, **_: converted(self, dtype)
    kind.real, kind.imag = property(np.real), property(np.imag)
    # A Series that meets a traced value becomes an array.
    kind.values, kind.to_numpy = property(lambda self: self), lambda self: self
    kind.abs, kind.pow = _method(np.abs), _method(np.power)
    return kind


@_forwarding
class Array(Symbolic, np.ndarray):
    """Its items are objects, traced or plain, but it calls itself an array of floats."""

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        flat = items(self).ravel().tolist()
        if any(map(scalars.is_complex, flat)):
            return np.dtype(complex)
        return np.dtype(bool if flat and all(map(scalars.is_truth, flat)) else float)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int or type(key) is slice:
            item = super().__getitem__(key)
        elif _is_mask(key, self):
            return Masked(self.copy(), dense(key).copy())
        else:
            item = super().__getitem__(_settled(key))
        # So that a division by zero gives what it does in the real array.
        return np.float64(item) if type(item) is float else item

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_mask(key, self) and (np.ndim(value) == 0 or (isinstance(value, Masked) and value.has_mask(key))):
            value = value.whole if isinstance(value, Masked) else value
            items(self)[...] = elementwise(scalars.select, items(key), items(value), items(self))
        else:
            given = items(value)
            items(self)[_settled(key)] = given.item() if given.size == 1 else given

    def __pow__(self, exponent: Any, _: Any = None) -> Any:
        return np.power(self, exponent)

    def sort(self, axis: Any = -1, **_: Any) -> None:  # type: ignore[override]
        self[...] = np.sort(self, axis)


class Lazy(Symbolic, NDArrayOperatorsMixin):
    """It becomes an `Array` for whatever it cannot do itself."""

    __array_ufunc__ = Symbolic.__array_ufunc__

    def dense(self) -> Array:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.dense(), name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return items(self)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return iter(self.dense())

    def __getitem__(self, key: Any) -> Any:
        return self.dense()[key]

    def __bool__(self) -> bool:
        return bool(self.dense())


@_forwarding
class Masked(Lazy):
    """`whole[mask]`, whose length depends on the variables."""

    ndim = 1

    def __init__(self, whole: Array, mask: Array) -> None:
        self.whole, self.mask = whole, mask

    def has_mask(self, mask: Any) -> bool:
        own, other = items(self.mask), items(mask)
        return own.shape == other.shape and all(a is b for a, b in zip(own.flat, other.flat, strict=True))

    @property
    def size(self) -> Any:
        return scalars.summed(items(self.mask).ravel().tolist())

    def filled(self, value: Any) -> Array:
        return dense(elementwise(scalars.select, self.mask, self.whole, value))

    def dense(self) -> Array:
        return self.whole[_settled(self.mask)]  # type: ignore[no-any-return]


@_forwarding
class Long(Lazy):
    """An array with one long axis. Along it `terms` has one item, which stands for all `rows`. `axis` is negative."""

    def __init__(self, terms: np.ndarray, axis: int, rows: int) -> None:
        self.terms, self.axis, self.rows = terms, axis, rows
        self._dense: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.rows if k == self.axis else self.terms.shape[k] for k in range(-self.ndim, 0))

    @property
    def ndim(self) -> int:
        return self.terms.ndim

    @property
    def size(self) -> int:
        return self.terms.size * self.rows

    @property
    def dtype(self) -> Any:
        return self.terms.view(Array).dtype

    @property
    def T(self) -> Any:
        return Long(self.terms.T, -1 - self.ndim - self.axis, self.rows) if self.is_lazy else self.dense().T

    @property
    def is_lazy(self) -> bool:
        """Once it has been written out, that array may have been changed."""
        return self._dense is None

    def copy(self) -> Any:
        return Long(self.terms.copy(), self.axis, self.rows) if self.is_lazy else self.dense().copy()

    def ravel(self) -> Any:
        return (
            Long(self.terms.ravel(), -1, self.rows) if self.is_lazy and self.terms.size == 1 else self.dense().ravel()
        )

    def flatten(self) -> Any:
        return self.copy().ravel()

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        if self.is_lazy and all(each is None or type(each) in (int, slice) for each in keys):
            # Which axis of the result is the long one shows in a stand-in that has no data.
            marks = np.lib.stride_tricks.as_strided(
                np.zeros(self.rows, bool), self.shape, np.eye(self.ndim, dtype=int)[self.axis]
            )[key]
            if np.ndim(marks) and 1 in marks.strides and marks.shape[marks.strides.index(1)] == self.rows > 1:
                return Long(self.terms[key], marks.strides.index(1) - marks.ndim, self.rows)
        return self.dense()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.dense()[key] = value

    def dense(self) -> Array:
        if self._dense is None:
            rows = [_in_rows(term, self.rows) for term in self.terms.flat]
            spread = objects(rows).reshape(*self.terms.shape, self.rows)
            self._dense = np.swapaxes(spread, self.axis - 1, -1).reshape(self.shape).view(Array)
        return self._dense


def _in_rows(term: Any, rows: int) -> list[Any]:
    if isinstance(term, Complex):
        return list(map(Complex, _in_rows(term.real, rows), _in_rows(term.imag, rows)))
    if not isinstance(term, Node) or not term.rows:
        return [term] * rows
    done: dict[int, list[Any]] = {}
    for node in reached([term], lambda node: node.rows):
        if node.operation == "column":
            done[node.number] = node.value.astype(bool if node.is_truth else float).tolist()
        else:
            operands = [done.get(each.number) or [each] * rows for each in node.operands]
            done[node.number] = [node.graph.node(node.operation, *row) for row in zip(*operands, strict=True)]
    return done[term.number]


def objects(values: Any) -> np.ndarray:
    """An array of just these items, of which there may be nested lists."""
    return np.array(values, dtype=object)


def items(value: Any) -> np.ndarray:
    """As a plain array of objects, which for an `Array` is a view."""
    if isinstance(value, Lazy):
        value = value.dense()
    if isinstance(value, Array):
        return value.view(np.ndarray)
    if isinstance(value, (list, tuple)) and is_symbolic(value):
        return np.stack([items(each) for each in value])
    array = np.asarray(value)
    return array.astype(float if array.dtype.kind == "f" else array.dtype).astype(object)


def dense(value: Any) -> Array:
    return value if isinstance(value, Array) else items(value).view(Array)


def wrapped(result: Any) -> Any:
    """What NumPy made of plain arrays of objects."""
    if type(result) is np.ndarray and result.dtype == object:
        return result.view(Array) if result.ndim else result.item()
    return type(result)(map(wrapped, result)) if type(result) in (list, tuple) else result


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for each in value:
            yield from _leaves(each)
    elif isinstance(value, dict):
        yield from _leaves(list(value.values()))
    elif isinstance(value, np.ndarray):
        if isinstance(value, Array) or value.dtype == object:
            yield from value.view(np.ndarray).flat
    else:
        yield value


def is_symbolic(value: Any) -> bool:
    """Whether anything in it depends on the variables."""
    return any(isinstance(leaf, (Scalar, Lazy)) for leaf in _leaves(value))


def holds_traced(value: Any) -> bool:
    """Whether it has any of the tracer's values, which may be arrays of plain numbers."""
    if isinstance(value, (list, tuple, dict)):
        return any(map(holds_traced, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Symbolic) or (isinstance(value, np.ndarray) and is_symbolic(value))


def graph_of(value: Any) -> Graph | None:
    for leaf in _leaves(value):
        if isinstance(leaf, Node):
            return leaf.graph
        parts = leaf.terms if isinstance(leaf, Long) else [leaf.real, leaf.imag] if isinstance(leaf, Complex) else None
        if parts is not None and (graph := graph_of(parts)):
            return graph
    return None


def concrete(value: Any) -> Any:
    """Something that is not symbolic, with real arrays for the tracer's."""
    if isinstance(value, Array):
        return items(value).astype(value.dtype)
    return type(value)(map(concrete, value)) if type(value) in (list, tuple) else value


def writable(value: Any) -> Any:
    """An array of floats as one that can be given traced values."""
    if type(value) is np.ndarray and value.dtype.kind in "fc" and value.ndim:
        return value.astype(object).view(Array)
    return value


def converted(value: Any, dtype: Any) -> Any:
    """A copy, as `astype` makes."""
    kind = np.dtype(dtype)
    if not is_symbolic(value):
        return writable(np.array(concrete(value), dtype=kind))
    if kind.kind in "fc" and kind.itemsize < np.dtype(float if kind.kind == "f" else complex).itemsize:
        raise TraceError(f"rounding to {kind} cannot be traced; use float")
    conversions: dict[str, Callable[[Any], Any]] = {
        "b": scalars.truth,
        "i": scalars.trunc,
        "u": scalars.trunc,
        "c": lambda a: Complex(a.real, a.imag),
        "f": lambda a: a.real,
    }
    return elementwise(conversions.get(kind.kind, lambda a: a), value)


def _is_mask(key: Any, array: Array) -> bool:
    return isinstance(key, (Array, Long)) and key.shape == array.shape and key.dtype == bool and is_symbolic(key)


def _settled(key: Any) -> Any:
    """An index as plain numbers, on this path."""
    if isinstance(key, tuple):
        return tuple(map(_settled, key))
    if isinstance(key, (Array, Lazy)) or (isinstance(key, list) and is_symbolic(key)):
        array = dense(key)
        if array.dtype == bool:
            return items(array).astype(bool)
        return np.reshape(
            [each.__index__() if isinstance(each, Node) else int(each) for each in items(array).flat], array.shape
        )
    return key.__index__() if isinstance(key, Node) else key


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
    if isinstance(value, Long) and not value.is_lazy:
        return value.dense()
    if isinstance(value, Symbolic) or type(value) in (float, int, bool, complex):
        return value
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise TraceError("a masked array cannot be traced; pass its .compressed() values")
    if isinstance(value, np.matrix):
        raise TraceError("np.matrix cannot be traced; use arrays, and `@` for their product")
    return dense(value) if is_symbolic(value) else np.asarray(concrete(value))


def elementwise(operation: Callable[..., Any], *values: Any) -> Any:
    """Broadcasts as a ufunc does."""
    operands = [operand(each) for each in values]
    masks = [each.mask for each in operands if isinstance(each, Masked)]
    if masks and all(each.has_mask(masks[0]) if isinstance(each, Masked) else np.ndim(each) == 0 for each in operands):
        return Masked(
            elementwise(operation, *(each.whole if isinstance(each, Masked) else each for each in operands)), masks[0]
        )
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

        return Long(loop(*map(terms, operands)), axis, rows)
    return wrapped(loop(*map(items, operands)))


def total(term: Any, rows: int) -> Any:
    """The sum of one of a `Long`'s terms."""
    if isinstance(term, Complex):
        return Complex(total(term.real, rows), total(term.imag, rows))
    return term.graph.total(term) if isinstance(term, Node) and term.rows else scalars.multiply(rows, term)


def reduced(combine: Callable[[list[Any]], Any], value: Any, axis: Any = None, keepdims: bool = False) -> Any:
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
        kept, shape = list(range(ndim)), [1 if k in axes else length for k, length in enumerate(array.shape)]
    if is_lazy and ndim + value.axis not in axes:
        return Long(objects(results).reshape(shape), kept.index(ndim + value.axis) - len(kept), value.rows)
    return wrapped(objects([total(each, value.rows) for each in results] if is_lazy else results).reshape(shape))
