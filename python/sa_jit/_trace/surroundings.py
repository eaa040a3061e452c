"""All that some calls can read beside their variables, so that a later call can tell whether a trace still holds."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from .adapt import LEFT_ALONE, NUMERICAL, package_of
from .distributions import is_distribution

# Past these, comparing the surroundings would cost more than a small solve.
MOST_OBJECTS = 400
MOST_BYTES = 1 << 27
_LIBRARIES = LEFT_ALONE | NUMERICAL
_PLAIN = frozenset({int, bool, str, bytes, complex, type(None), range, np.int64, np.bool_, type(...)})
_FLOATS = frozenset({float, np.float64})
_DATA = frozenset({np.dtype(float), np.dtype(np.int64)})
_ROUTINES = (types.FunctionType, types.ModuleType, type, np.ufunc, type(np.sum))
# With these, code can read what it does not name.
_REFLECTION = frozenset({"eval", "exec", "globals", "__import__", "modules"})


class Opaque(Exception):
    """Something in the surroundings may change unseen."""


def _names(code: types.CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, types.CodeType) for name in _names(each))
    return list(dict.fromkeys([*code.co_names, *inner]))


@functools.lru_cache(maxsize=1024)
def _names_read(code: types.CodeType) -> list[str] | None:
    """None if the code uses reflection, or names a module of the user's that it may import itself."""
    names = _names(code)
    is_users = (name in sys.modules and package_of(sys.modules[name]) not in _LIBRARIES for name in names)
    return None if not _REFLECTION.isdisjoint(names) or any(is_users) else names


@functools.lru_cache(maxsize=1024)
def _is_library(module: Any) -> bool:
    """A function that `exec` made, as sympy's `lambdify` does, has no module of its own."""
    return isinstance(module, str) and module != "builtins" and module.partition(".")[0] in _LIBRARIES


class Surroundings:
    """Two calls with equal `shape` differ at most in the values of their `leaves`, which are floats and arrays."""

    __slots__ = ("_places", "leaves", "shape")

    def __init__(self) -> None:
        self.shape: list[Any] = []
        self.leaves: list[Any] = []
        # By identity, where in the shape each object was first met.
        self._places: dict[int, int] = {}

    def add_call(self, function: Any, arguments: tuple[Any, ...]) -> None:
        self.shape.append(len(arguments))
        self._add_all((function, *arguments))

    def _add_all(self, values: Iterable[Any]) -> None:
        shape, places = self.shape, self._places
        for value in values:
            kind = type(value)
            if kind in _PLAIN:
                shape.append((kind, value))
            elif id(value) in places:
                shape.append(places[id(value)])
            else:
                places[id(value)] = len(shape)
                if kind in _FLOATS:
                    shape.append(kind)
                    self.leaves.append(value)
                elif kind is types.FunctionType and not _is_library(value.__module__):
                    self._add_function(value)
                else:
                    self._add(value, kind)
            if len(shape) > MOST_OBJECTS:
                raise Opaque

    def _add(self, value: Any, kind: type) -> None:
        if len(self.shape) > MOST_OBJECTS:
            raise Opaque
        if kind is tuple or kind is list:
            self.shape.append((kind, len(value)))
            self._add_all(value)
        elif kind is np.ndarray and value.dtype.kind in "biufc" and value.nbytes <= MOST_BYTES:
            is_leaf = value.dtype in _DATA and value.size > 0 and value.ndim > 0
            self.shape.append((value.dtype, value.shape, None if is_leaf else value.tobytes()))
            if is_leaf:
                self.leaves.append(value)
        elif isinstance(value, _ROUTINES) and package_of(value) in _LIBRARIES:
            self.shape.append(value)
        else:
            self._add_other(value, kind)

    def _add_function(self, function: types.FunctionType) -> None:
        code, namespace = function.__code__, function.__globals__
        read = _names_read(code)
        if read is None:
            raise Opaque
        names = tuple(filter(namespace.__contains__, read))
        self.shape.append((code, names))
        if names:
            self._add_all(map(namespace.__getitem__, names))
        if function.__closure__:
            try:
                self._add_all([cell.cell_contents for cell in function.__closure__])
            except ValueError:
                raise Opaque from None
        if function.__defaults__ or function.__kwdefaults__ or function.__dict__:
            self._add_all([function.__defaults__, function.__kwdefaults__, function.__dict__])

    def _add_other(self, value: Any, kind: type) -> None:
        if kind is dict and all(type(key) in _PLAIN for key in value):
            self.shape.append((dict, *value))
            self._add_all(value.values())
        elif kind is types.BuiltinFunctionType and isinstance(value.__self__, (types.ModuleType, type(None))):
            self.shape.append(value)
        elif is_distribution(value) and hasattr(value, "shapes"):
            self.shape.append(value)
        elif kind in _WRAPPERS:
            self.shape.append(kind)
            self._add_all([getattr(value, name) for name in _WRAPPERS[kind]])
        elif isinstance(value, (type, types.ModuleType)):
            self.shape.append(value)
            self._add_members(value)
            self._add_all(getattr(value, "__bases__", ()))
        elif _is_plain_instance(value):
            self._add_all([kind])
            self._add_members(value)
        else:
            raise Opaque

    def _add_members(self, owner: Any) -> None:
        """Of the names that Python itself gives a class or a module, only methods count."""
        members = {
            name: member
            for name, member in vars(owner).items()
            if not name.startswith("__") or (type(member) is types.FunctionType and name not in _NEVER_CALLED)
        }
        self.shape.append(tuple(members))
        self._add_all(members.values())


_WRAPPERS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__func__", "__self__"),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
}
_NEVER_CALLED = frozenset({"__repr__", "__str__"})


def _is_plain_instance(value: Any) -> bool:
    """Whether all its state is in its attributes."""
    kind = type(value)
    bases = kind.__mro__[:-1]
    return kind is types.SimpleNamespace or (
        hasattr(value, "__dict__")
        and all(base.__new__ is object.__new__ and not vars(base).get("__slots__") for base in bases)
        and package_of(kind) not in _LIBRARIES
    )
