"""A pandas Series that depends on the variables. Unlike an array, it has labels, and its reductions skip NaN."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .arrays import Array, Lazy, Masked, dense, dtype_of
from .watch import refuse

# The methods that NumPy's functions of the same name call.
SKIPPING = ("sum", "prod", "mean", "min", "max", "var", "std")
_OPERATORS = dict(abs=np.abs, pow=np.power, add=np.add, sub=np.subtract, mul=np.multiply, div=np.divide, dot=np.dot)


class Series(Lazy):
    def __init__(self, values: Any, index: Any) -> None:
        # After a mask that depends on the variables, `index` is still that of the whole.
        self.values, self._index = values, index

    def dense(self) -> Array:
        return dense(self.values)

    def to_numpy(self) -> Any:
        return self.values

    def copy(self) -> Series:
        return Series(self.values.copy(), self._index)

    def clip(self, lower: Any = None, upper: Any = None) -> Any:
        return labelled(np.clip(self.values, *unlabelled([lower, upper])), [self, lower, upper])

    def astype(self, dtype: Any) -> Series:
        return Series(self.values.astype(dtype), self._index)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values.tolist())

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(self.values, Masked):
            if isinstance(key, slice):
                return Series(self.values[key], self._index[key])
            if isinstance(key, (int, np.integer, str)):
                return self.values[self._index.get_loc(key)]
            if dtype_of(key).kind == "b":
                common_index([self, key])
                chosen = self.values[unlabelled(key)]
                return Series(chosen, self._index if isinstance(chosen, Masked) else self._index[np.asarray(key, bool)])
        refuse("this index of a Series is not followed; use its .values")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("shape", "ndim", "size", "dtype", "any", "all", "tolist"):
            return getattr(self.values, name)
        if name == "iloc":
            return self.values
        if name in SKIPPING:
            return _skipping(name, self.values)
        if name in _OPERATORS:
            return lambda *other: _OPERATORS[name](self, *other)
        refuse(f"`{name}` of a Series is not followed; use its .values")


def _skipping(name: str, values: Any) -> Callable[..., Any]:
    def reduce(axis: Any = None, *, skipna: bool = True, **keywords: Any) -> Any:
        spread = {"ddof": 1} if name in ("var", "std") else {}
        return getattr(np, "nan" * skipna + name)(values, **spread | keywords)

    return reduce


def _is_pandas(value: Any) -> bool:
    return type(value).__name__ == "Series" and type(value).__module__.startswith("pandas")


def common_index(operands: Sequence[Any]) -> Any:
    """The labels of the Series among them, or None."""
    found = [each._index for each in operands if type(each) is Series]
    found += [each.index for each in operands if _is_pandas(each)]
    if not all(found[0].equals(each) for each in found[1:]):
        refuse("aligning Series with different labels is not followed; use their .values")
    return found[0] if found else None


def labelled(result: Any, operands: Sequence[Any]) -> Any:
    """The result of an operation on each item, as pandas gives it."""
    index = common_index(operands)
    return Series(result, index) if index is not None and getattr(result, "ndim", 0) == 1 else result


def unlabelled(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(unlabelled, value))
    if type(value) is dict:
        return {key: unlabelled(each) for key, each in value.items()}
    return value.values if type(value) is Series else value.to_numpy() if _is_pandas(value) else value
