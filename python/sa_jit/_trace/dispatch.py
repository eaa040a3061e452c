"""Sends NumPy's calls to the routines. A function that has none runs as it is, on an array of objects."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._native import TraceError
from . import scalars
from .algebra import matmul
from .arrays import (
    Array,
    Lazy,
    Long,
    concrete,
    elementwise,
    is_symbolic,
    items,
    wrapped,
    writable,
)
from .graph import OPERATIONS, ROUTINES, Scalar
from .reductions import REDUCTIONS
from .routines import asarray


def _objects(value: Any) -> Any:
    if isinstance(value, (Array, Lazy)):
        return items(value) if is_symbolic(value) else concrete(value)
    return type(value)(map(_objects, value)) if type(value) in (list, tuple) else value


def call_numpy(function: Any, arguments: Any, keywords: dict[str, Any]) -> Any:
    name = function.__name__
    if name in ("shape", "ndim", "size") and len(arguments) == 1 and hasattr(arguments[0], name):
        return getattr(arguments[0], name)
    if name in ("copyto", "put", "fill_diagonal", "putmask", "place"):
        return function(items(arguments[0]), *_objects(arguments[1:]), **keywords)
    if not is_symbolic([arguments, keywords]):
        return writable(function(*concrete(arguments), **{key: concrete(value) for key, value in keywords.items()}))
    out = keywords.pop("out", None)
    if name in ROUTINES:
        result = ROUTINES[name](*arguments, **keywords)
    else:
        # Without its dispatcher, which would come back here for a traced scalar.
        own = getattr(function, "__wrapped__", None) or getattr(function, "_implementation", function)
        result = wrapped(own(*_objects(arguments), **{key: _objects(value) for key, value in keywords.items()}))
    return result if out is None else _stored(result, out)


class _Replaced(Scalar):
    """Fills an array whose update in place gave a lazy array, which another name for the old one would not see."""

    @property
    def real(self) -> Any:
        raise TraceError("an array is changed in place through another name")

    imag = real


def _stored(result: Any, out: Any) -> Any:
    """`a += b` takes what this returns for the new `a`, so an array that cannot hold the result is replaced."""
    if isinstance(out, Long) and isinstance(result, Long) and out.is_lazy and out.terms.shape == result.terms.shape:
        out.terms[...] = result.terms
    elif isinstance(out, Array) and isinstance(result, Long):
        items(out)[...] = _Replaced()
        return result
    elif isinstance(out, (Array, Long)) or (isinstance(out, np.ndarray) and not is_symbolic(result)):
        out[...] = result if isinstance(out, (Array, Long)) else concrete(result)
    else:
        return result
    return out


_PAIRS: dict[str, Callable[..., Any]] = {
    "modf": lambda a: (a - np.trunc(a), np.trunc(a)),
    "divmod": lambda a, b: (a // b, a % b),
}


def call_ufunc(ufunc: Any, method: str, operands: Any, keywords: dict[str, Any]) -> Any:
    name, (out, *_) = ufunc.__name__, keywords.pop("out", (None,))
    where = keywords.pop("where", True)
    if method == "at":
        target, key, *given = operands
        places = np.arange(target.size).reshape(target.shape)[key]
        for place, *own in np.broadcast(places, *map(items, given)) if given else zip(places.flat, strict=True):
            items(target).flat[place] = OPERATIONS[name](items(target).flat[place], *own)
        return None
    if not is_symbolic(operands):
        result = writable(getattr(ufunc, method)(*concrete(operands), **keywords))
    elif name in ("matmul", "vecdot", "matvec"):
        result = (
            matmul(*operands)
            if name == "matmul"
            else np.sum(
                operands[0] * np.expand_dims(operands[1], -2)
                if name == "matvec"
                else np.conj(operands[0]) * operands[1],
                axis=-1,
            )
        )
    elif name in _PAIRS:
        result = _PAIRS[name](*operands)
    elif name not in OPERATIONS:
        raise TraceError(f"a model has no function like `{name}`")
    elif method == "__call__":
        result = elementwise(OPERATIONS[name], *operands)
    elif method == "outer":
        first, second = map(asarray, operands)
        result = elementwise(
            OPERATIONS[name], first[(slice(None),) * np.ndim(first) + (None,) * np.ndim(second)], second
        )
    elif method == "reduce":
        result = REDUCTIONS[name](operands[0], **{"axis": 0, **keywords})
    else:
        loop = np.frompyfunc(OPERATIONS[name], 2, 1)
        result = wrapped(getattr(loop, method)(items(operands[0]), *operands[1:], axis=keywords.get("axis", 0)))
    if where is not True:
        result = elementwise(scalars.select, where, result, math.nan if out is None else out)
    return result if out is None else _stored(result, out)
