"""Arrays of traced values. Long ones, and those that a comparison has masked, stay lazy while they can."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from . import dtypes, scalars
from .dtypes import REAL, as_result, promoted, typed, types_of
from .graph import Datum, Graph, Node, Scalar, Symbolic, plain, reached
from .scalars import Complex
from .watch import refuse

# The methods that are NumPy's function of the same name.
_FORWARDED = """sum prod mean var std min max any all dot round cumsum cumprod conj conjugate trace argmin argmax
    argsort nonzero searchsorted take put""".split()
# The attributes of an ndarray that only describe or move its items.
_INHERITED = """T mT base copy diagonal flags flatten itemsize nbytes ndim ravel repeat reshape shape size squeeze
    strides swapaxes transpose view setflags device""".split()
# How an array holds a plain number, by the kind of its dtype.
_PLAIN: dict[str, type] = {"b": bool, "i": int, "f": float, "c": complex}


def _method(function: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: function(*arguments, **keywords)


def _forwarding(kind: Any) -> Any:
    for name in _FORWARDED:
        setattr(kind, name, _method(getattr(np, name)))
    kind.clip = lambda self, min=None, max=None, out=None: np.clip(self, min, max, out=out)
    kind.astype = lambda self, dtype, copy=True: converted(self, dtype)
    kind.real, kind.imag = property(np.real), property(np.imag)
    return kind


def _only_if_plain(name: str) -> property:
    def get(array: Array) -> Any:
        if is_symbolic(array) or name in ("partition", "resize", "setfield"):
            refuse(f"`{name}` of an array is not followed")
        return getattr(concrete(array), name)

    return property(get)


def _closed(kind: Any) -> Any:
    """The rest of an ndarray's methods would see objects where the real function has numbers."""
    for name in dir(np.ndarray):
        if not name.startswith("_") and name not in vars(kind) and name not in _INHERITED:
            setattr(kind, name, _only_if_plain(name))
    return kind


@_closed
@_forwarding
class Array(Symbolic, np.ndarray):
    """An array whose items are objects, traced or plain. All have one type, which gives the dtype that it claims."""

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        return promoted(types_of(items(self).item(0))) if self.size else REAL

    @property
    def flat(self) -> Any:  # type: ignore[override]
        if not self.flags.c_contiguous:
            refuse("`flat` is followed only on a contiguous array")
        return self.reshape(-1)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int or type(key) is slice:
            return _as_numpys(super().__getitem__(key))
        if _is_mask(key, self):
            return Masked(self.copy(), dense(key).copy())
        return _as_numpys(super().__getitem__(settled(key)))

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if _is_mask(key, self) and (value.has_mask(key) if isinstance(value, Masked) else np.ndim(value) == 0):
            given = converted(value.whole if isinstance(value, Masked) else value, self.dtype)
            items(self)[...] = items(np.where(dense(key), given, self))
        elif isinstance(value, (Scalar, float)):
            items(self)[settled(key)] = plain(dtypes.cast(value, self.dtype))
        else:
            given = _mapped(dtypes.cast, items(value), self.dtype)
            items(self)[settled(key)] = given.item() if given.size == 1 else given

    def __pow__(self, exponent: Any, _: Any = None) -> Any:
        return np.power(self, exponent)

    def sort(self, axis: Any = -1, kind: Any = None) -> None:  # type: ignore[override]
        self[...] = np.sort(self, axis)

    def fill(self, value: Any) -> None:
        self[...] = value

    def item(self, *place: Any) -> Any:
        return as_pythons(items(self).item(*place))

    def tolist(self) -> Any:
        return _mapped(as_pythons, items(self)).tolist()


def _as_numpys(value: Any) -> Any:
    return np.dtype(type(value)).type(value) if type(value) in dtypes.PYTHON else value


def as_pythons(value: Any) -> Any:
    """A value of an array as `ndarray.item` gives it."""
    return typed(value, frozenset({_PLAIN[promoted(value.types).kind]})) if type(value) is Node else plain(value)


def _mapped(function: Callable[..., Any], array: np.ndarray, *rest: Any) -> np.ndarray:
    return objects([plain(function(value, *rest)) for value in array.flat]).reshape(array.shape)


class Lazy(Symbolic, NDArrayOperatorsMixin):
    """A value that becomes an `Array` for whatever it cannot do itself."""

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

    def __copy__(self, memo: Any = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__


@_forwarding
class Masked(Lazy):
    """`whole[mask]`, whose length depends on the variables."""

    ndim = 1

    def __init__(self, whole: Array, mask: Array) -> None:
        self.whole, self.mask = whole, mask

    def has_mask(self, mask: Any) -> bool:
        kept, other = items(self.mask), items(mask)
        return kept.shape == other.shape and all(a is b for a, b in zip(kept.flat, other.flat, strict=True))

    @property
    def size(self) -> Any:
        return typed(scalars.summed(items(self.mask).ravel().tolist()), frozenset({int}))

    @property
    def dtype(self) -> Any:
        return self.whole.dtype

    def dense(self) -> Array:
        return self.whole[settled(self.mask)]  # type: ignore[no-any-return]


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
        is_one_line = self.is_lazy and self.terms.size == 1
        return Long(self.terms.ravel(), -1, self.rows) if is_one_line else self.dense().ravel()

    def flatten(self) -> Any:
        return self.copy().ravel()

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        if self.is_lazy and all(each is None or type(each) in (int, slice) for each in keys):
            # Which axis of the result is the long one shows in a stand-in that has no data.
            strides = np.eye(self.ndim, dtype=int)[self.axis]
            marks = np.lib.stride_tricks.as_strided(np.zeros(self.rows, bool), self.shape, strides)[key]
            if np.ndim(marks) and 1 in marks.strides and marks.shape[marks.strides.index(1)] == self.rows > 1:
                return Long(self.terms[key], marks.strides.index(1) - marks.ndim, self.rows)
        return self.dense()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.dense()[key] = value

    def dense(self) -> Array:
        if self._dense is None:
            rows = [_in_rows(term, self.rows) for term in self.terms.flat]
            spread = _mapped(as_result, objects(rows), self.dtype).reshape(*self.terms.shape, self.rows)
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
            done[node.number] = node.value[:rows].astype(bool if node.is_truth else float).tolist()
        elif node.operation == "datum":
            array, first, stride, _ = node.value
            done[node.number] = [node.graph.datum(Datum(array, first + row * stride)) for row in range(rows)]
        else:
            operands = [done.get(each.number) or [each] * rows for each in node.operands]
            done[node.number] = [node.graph.node(node.operation, *row) for row in zip(*operands, strict=True)]
    return done[term.number]


def first_item(value: Any) -> Any:
    if isinstance(value, Long) and value.is_lazy:
        return wrapped(objects(_in_rows(value.terms.item(0), 1)[0]), value.dtype)
    return dense(value)[(0,) * np.ndim(value)]


def objects(values: Any) -> np.ndarray:
    """An array of just these items, of which there may be nested lists."""
    return np.array(values, dtype=object)


def items(value: Any) -> np.ndarray:
    """The value as a plain array of objects, which for an `Array` is a view."""
    if isinstance(value, Lazy):
        value = value.dense()
    if isinstance(value, Array):
        return value.view(np.ndarray)
    if isinstance(value, (list, tuple)) and is_symbolic(value):
        return np.stack([items(each) for each in value])
    array = np.asarray(value)
    return array.astype(float if array.dtype.kind == "f" else array.dtype).astype(object)


def dense(value: Any) -> Array:
    return value if isinstance(value, Array) else uniform(items(value)).view(Array)


def uniform(array: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """An array of objects with all its items in one dtype, by default the one that NumPy would choose."""
    found = {value.types if type(value) is Node else type(value) for value in array.flat}
    if dtype is None:
        dtype = promoted(frozenset().union(*(_types_in(each) for each in found)))
    dtypes.require_followed(dtype)
    is_uniform = found <= {frozenset({dtype.type}), _PLAIN[dtype.kind]}
    return array if is_uniform else _mapped(as_result, array, dtype)


def _types_in(found: Any) -> Any:
    return found if isinstance(found, frozenset) else Complex.types if found is Complex else {found}


def wrapped(result: Any, dtype: np.dtype | None = None) -> Any:
    """What NumPy made of plain arrays of objects."""
    if type(result) in (list, tuple):
        return type(result)(wrapped(each, dtype) for each in result)
    if type(result) is np.ndarray and result.dtype == object:
        array = uniform(result, dtype)
        return array.view(Array) if array.ndim else _as_numpys(array.item())
    if isinstance(result, Scalar) or type(result) in dtypes.PYTHON:
        return as_result(result, dtype or promoted(types_of(result)))
    return result


def nested(change: Callable[[Any], Any], value: Any) -> Any:
    """Lists, tuples and dicts, to any depth, with `change` applied to all else that is in them."""
    if type(value) in (list, tuple):
        return type(value)(nested(change, each) for each in value)
    if type(value) is dict:
        return {key: nested(change, each) for key, each in value.items()}
    return change(value)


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
    return nested(lambda leaf: items(leaf).astype(leaf.dtype) if isinstance(leaf, Array) else leaf, value)


def writable(value: Any) -> Any:
    """An array of floats as one that can be given traced values."""
    if type(value) is not np.ndarray or value.dtype not in (float, complex) or not value.ndim:
        return value
    # It owns its items, so that each view of it keeps it alive.
    array = Array(value.shape, object)
    items(array)[...] = value
    return array


def dtype_of(value: Any) -> np.dtype:
    if isinstance(value, Scalar):
        return promoted(value.types)
    if isinstance(value, (Array, Lazy)):
        return value.dtype  # type: ignore[no-any-return]
    return dense(value).dtype if is_symbolic(value) else np.asarray(concrete(value)).dtype  # type: ignore[no-any-return]


def converted(value: Any, dtype: Any, convert: Callable[[Any, np.dtype], Any] = dtypes.cast) -> Any:
    """A copy, as `astype` makes."""
    dtype = np.dtype(dtype)
    if not is_symbolic(value):
        return writable(np.array(concrete(value), dtype=dtype))
    if isinstance(value, Masked):
        return Masked(converted(value.whole, dtype, convert), value.mask)
    if isinstance(value, Long) and value.is_lazy:
        return Long(_mapped(convert, value.terms, dtype), value.axis, value.rows)
    return wrapped(_mapped(convert, items(value), dtype), dtype)


def _is_mask(key: Any, array: Array) -> bool:
    return isinstance(key, (Array, Long)) and key.shape == array.shape and key.dtype == bool and is_symbolic(key)


def settled(key: Any) -> Any:
    """An index as plain numbers, on this path."""
    if isinstance(key, tuple):
        return tuple(map(settled, key))
    if isinstance(key, (Array, Lazy)) or (isinstance(key, list) and is_symbolic(key)):
        array = dense(key)
        if array.dtype == bool:
            return items(array).astype(bool)
        places = [each.__index__() if isinstance(each, Node) else int(each) for each in items(array).flat]
        return np.reshape(places, array.shape)
    return key.__index__() if isinstance(key, Node) else key


def unknown_data(graph: Graph, number: int, like: Any) -> Any:
    """What stands for a float or an array whose values will be those of a call's array of this number."""
    if not isinstance(like, np.ndarray):
        return typed(graph.datum(Datum(number, 0)), frozenset({type(like)}))
    types = frozenset({like.dtype.type})
    axis = int(np.argmax(like.shape))
    rows = like.shape[axis] if like.shape[axis] >= graph.long else 0
    firsts = np.arange(like.size).reshape(like.shape)
    firsts = firsts.take([0], axis) if rows else firsts
    stride = int(np.prod(like.shape[axis + 1 :])) if rows else 0
    nodes = [typed(graph.datum(Datum(number, first, stride, rows)), types) for first in firsts.ravel().tolist()]
    terms = objects(nodes).reshape(firsts.shape)
    return Long(terms, axis - like.ndim, rows) if rows else terms.view(Array)
