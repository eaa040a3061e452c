"""A pandas Series or DataFrame that depends on the variables. It has labels, and its reductions skip NaN."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .arrays import Array, Lazy, Masked, dense, dtype_of, nested
from .watch import refuse

SKIPPING = ("sum", "prod", "mean", "min", "max", "var", "std")
# NumPy's functions that call a method of a Series, with its name.
METHODS = {getattr(np, name): name for name in SKIPPING} | {np.amin: "min", np.amax: "max"}
_OPERATORS: dict[str, Any] = dict(abs=np.abs, pow=np.power, add=np.add, sub=np.subtract, mul=np.multiply)
_OPERATORS |= dict(div=np.divide, dot=np.matmul, round=np.round)


class Labelled(Lazy):
    def __init__(self, values: Any, axes: list[Any]) -> None:
        # After a mask that depends on the variables, the labels are still those of the whole.
        self.values, self._axes = values, axes

    def dense(self) -> Array:
        return dense(self.values)

    def to_numpy(self, dtype: Any = None) -> Any:
        return self.values.astype(dtype or self.values.dtype)

    def copy(self) -> Labelled:
        return Labelled(self.values.copy(), self._axes)

    def astype(self, dtype: Any) -> Labelled:
        return Labelled(self.values.astype(dtype), self._axes)

    def clip(self, lower: Any = None, upper: Any = None) -> Any:
        return np.clip(self, lower, upper)

    def cumsum(self) -> Labelled:
        is_missing = np.isnan(self.values)
        sums = np.cumsum(np.where(is_missing, 0, self.values), axis=0)
        return Labelled(np.where(is_missing, self.values, sums), self._axes)

    def _reduced(self, name: str, axis: Any = 0, *, skipna: bool = True, **keywords: Any) -> Any:
        spread = {"ddof": 1} if name in ("var", "std") else {}
        result = getattr(np, "nan" * skipna + name)(self.values, axis, **spread | keywords)
        return Labelled(result, [self._axes[1 - axis]]) if np.ndim(result) else result

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values.tolist() if len(self._axes) == 1 else self._axes[1])

    def __len__(self) -> int:
        return len(self.values)

    def _places(self, key: Any) -> Any:
        if len(self._axes) == 1 and not isinstance(self.values, Masked):
            if isinstance(key, (int, np.integer, str)):
                return self._axes[0].get_loc(key)
            if isinstance(key, slice) or dtype_of(key).kind == "b":
                _common_axes([self, key])
                return unlabelled(key)
        refuse("this index of a Series or DataFrame is not followed; use its .values")

    def __getitem__(self, key: Any) -> Any:
        places = self._places(key)
        chosen = self.values[places]
        if isinstance(chosen, Masked):
            return Labelled(chosen, self._axes)
        places = np.asarray(places, bool) if isinstance(places, (Array, Lazy)) else places
        return Labelled(chosen, [self._axes[0][places]]) if np.ndim(chosen) else chosen

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[self._places(key)] = unlabelled(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("shape", "ndim", "size", "dtype", "tolist"):
            return getattr(self.values, name)
        if name == "iloc":
            return self.values
        if name in SKIPPING or name == "median":
            return lambda *arguments, **keywords: self._reduced(name, *arguments, **keywords)
        if name in _OPERATORS:
            return lambda *other: _OPERATORS[name](self, *other)
        refuse(f"`{name}` of a Series or DataFrame is not followed; use its .values")


def pandas_classes() -> tuple[type, type]:
    """The classes with one axis and with two. Only a function that has imported pandas comes to ask."""
    return sys.modules["pandas"].Series, sys.modules["pandas"].DataFrame


def _is_pandas(value: Any) -> bool:
    return type(value).__module__.startswith("pandas") and type(value) in pandas_classes()


def _common_axes(operands: Sequence[Any]) -> list[Any]:
    """pandas matches labels where NumPy broadcasts, from the last axis on."""
    found = [each._axes for each in operands if type(each) is Labelled]
    found += [each.axes for each in operands if _is_pandas(each)]
    longest: list[Any] = max(found, key=len, default=[])
    if not all(a.equals(b) for axes in found for a, b in zip(axes[::-1], longest[::-1], strict=False)):
        refuse("aligning Series with different labels is not followed; use their .values")
    return longest


def labelled(result: Any, operands: Sequence[Any]) -> Any:
    """A result as pandas gives it. Booleans have no NaN, and stay an array, which pandas accepts as a mask."""
    axes = _common_axes(operands)
    if axes and 0 < getattr(result, "ndim", 0) <= len(axes) and dtype_of(result).kind != "b":
        return Labelled(result, axes[: result.ndim])
    return result


def unlabelled(value: Any) -> Any:
    def values_of(leaf: Any) -> Any:
        return leaf.values if type(leaf) is Labelled else leaf.to_numpy() if _is_pandas(leaf) else leaf

    return nested(values_of, value)
