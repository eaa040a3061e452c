"""Copies of a function and of all that it reaches, in which `math`, NumPy and the built-ins accept traced values.

A copy has its own globals, closure and attributes, which are filled as they are read. So other threads see no
difference, and what the function stores while it is traced is thrown away.
"""

from __future__ import annotations

import builtins
import collections
import dis
import enum
import functools
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import dtypes, routines
from .arrays import (
    Array,
    Long,
    as_pythons,
    concrete,
    converted,
    first_item,
    holds_traced,
    is_symbolic,
    items,
    unknown_data,
    wrapped,
    writable,
)
from .broadcast import elementwise, operand
from .dispatch import call_numpy, is_listed
from .distributions import Distribution, is_distribution
from .graph import SCALARS, Graph, Node, Symbolic
from .replacements import LOGGING, REPLACEMENTS, StandIn, classes_of, dropped, is_log, only, original
from .splines import Spline, is_spline
from .watch import STANDARD_LIBRARY, may_catch, refuse

# The packages whose functions are called as they are, or through `routines`.
NUMERICAL = frozenset({"numpy", "scipy"})
LEFT_ALONE = STANDARD_LIBRARY | {"pandas", "matplotlib", "sa_jit"}
# The modules of the standard library that have something to replace.
_OPENED = ("math", "cmath", "builtins", "statistics", "functools", "logging", "warnings", "sys")
# An array from one of these is made to be filled in.
_BLANKS: list[Any] = [np.zeros, np.ones, np.empty, np.full, np.eye, np.identity]
_BLANKS += [np.zeros_like, np.ones_like, np.empty_like, np.full_like]
_CACHED = type(functools.cache(abs))
_OPERATORS = "add sub mul truediv matmul pow".split()
_SPECIAL_METHODS = [
    f"__{name}__" for name in "call getitem setitem len iter next contains bool neg abs enter exit eq hash lt".split()
]
_SPECIAL_METHODS += [f"__{side}{name}__" for name in _OPERATORS for side in ("", "r", "i")]
_STORES = {"STORE_GLOBAL", "STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR", "YIELD_VALUE"}
_MUTATORS = frozenset(
    """append appendleft extend insert pop popleft remove discard clear update add sort reverse fill setdefault
    next""".split()
)


def package_of(value: Any) -> str:
    module = value.__name__ if isinstance(value, types.ModuleType) else getattr(value, "__module__", None)
    return (module if isinstance(module, str) else type(value).__module__).partition(".")[0]


@functools.lru_cache(maxsize=1024)
def _may_have_effects(code: types.CodeType) -> bool:
    return bool(_MUTATORS & set(code.co_names)) or any(
        each.opname in _STORES or (each.opname == "STORE_DEREF" and each.argval in code.co_freevars)
        for each in dis.get_instructions(code)
    )


@functools.lru_cache(maxsize=1024)
def _works_in_place(code: types.CodeType) -> bool:
    return any(
        each.opname.startswith("INPLACE_") or (each.opname == "BINARY_OP" and each.argrepr.endswith("="))
        for each in dis.get_instructions(code)
    )


def joined(condition: Node, a: Any, b: Any) -> Any:
    """What a function returns on the two sides of a branch, as one value."""
    if a is b:
        return a
    if type(a) is type(b) and type(a) in (tuple, list) and len(a) == len(b):
        return type(a)(joined(condition, *pair) for pair in zip(a, b, strict=True))
    if isinstance(a, SCALARS) and isinstance(b, SCALARS):
        return dtypes.joined(condition, a, b)
    if all(isinstance(each, (*SCALARS, np.ndarray, Symbolic)) for each in (a, b)) and np.shape(a) == np.shape(b):
        return np.where(condition, a, b)
    refuse("a function returns different kinds of value from the two sides of a branch")


class _Globals(dict[str, Any]):
    def __init__(self, namespace: dict[str, Any], adapter: Adapter) -> None:
        super().__init__({name: namespace.get(name) for name in ("__name__", "__package__", "__spec__")})
        self["__builtins__"] = adapter.builtins
        self._namespace, self._adapter = namespace, adapter

    def __missing__(self, name: str) -> Any:
        value = self[name] = self._adapter.adapt(self._namespace[name])
        return value


class _Proxy:
    """A module, a class or an instance whose attributes are adapted. Those that are set stay with the proxy."""

    _traced_fields = ("_traced_target", "_traced_adapter")
    _traced_target: Any
    _traced_adapter: Adapter

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self._traced_target)

    def _traced_property(self, name: str) -> Any:
        found = next((vars(kind)[name] for kind in type(self._traced_target).__mro__ if name in vars(kind)), None)
        return found if isinstance(found, property) else None

    def __getattr__(self, name: str) -> Any:
        if accessor := self._traced_property(name):
            return self._traced_adapter.adapt(accessor.fget)(self)
        found = getattr(self._traced_target, name)
        # `np.pi` stays itself, though it may also be an argument whose value is to change.
        is_constant = type(found) is float and package_of(self._traced_target) in LEFT_ALONE | NUMERICAL
        return found if is_constant and inspect.ismodule(self._traced_target) else self._traced_adapter.adapt(found)

    def __setattr__(self, name: str, value: Any) -> None:
        if accessor := self._traced_property(name):
            self._traced_adapter.adapt(accessor.fset)(self, value)
        else:
            vars(self)[name] = value


@functools.cache
def _proxy_class(methods: tuple[str, ...]) -> type:
    def forward(name: str) -> Callable[..., Any]:
        def method(self: _Proxy, *arguments: Any, **keywords: Any) -> Any:
            special = getattr(type(self._traced_target), name)
            if isinstance(special, types.FunctionType):
                return self._traced_adapter.adapt(special)(self, *arguments, **keywords)
            if name == "__call__" and isinstance(self._traced_target, type):
                return self._traced_adapter.construct(self._traced_target, arguments, keywords)
            return special(self._traced_target, *arguments, **keywords)

        return method

    return type("Proxy", (_Proxy,), {name: forward(name) for name in methods})


class _TypeStandIn(StandIn):
    def __call__(cls, *arguments: Any, **_: Any) -> Any:
        return cls.convert(cls, *arguments)


class Adapter:
    """Makes the copies for one run of a function.

    If it `is_literal`, every array of floats can hold traced values, and each path goes through the whole function.
    That is slower, but follows more programs. The values of the floats and arrays in `data` stay unknown.
    """

    def __init__(self, graph: Graph, is_literal: bool, data: Sequence[Any] = ()) -> None:
        self._graph, self._is_literal = graph, is_literal
        self._unknown = {id(each): unknown_data(graph, k, each) for k, each in enumerate(data)}
        # By identity. The original is kept beside its copy, so that its identity is not used again.
        self._copies: dict[int, tuple[Any, Any]] = {}
        self._globals: dict[int, _Globals] = {}
        self._effects = 0
        self.builtins = (
            vars(builtins) | _BUILTINS | {"__import__": self._import, "super": self._super, "type": self._type()}
        )

    def _import(self, *arguments: Any, **keywords: Any) -> Any:
        # C code imports through this too, with a list for its fourth argument.
        module = __import__(*arguments, **keywords)
        return module if len(arguments) > 3 and isinstance(arguments[3], list) else self.adapt(module)

    def _type(self) -> Any:
        def call(_: Any, *arguments: Any) -> Any:
            return self.adapt(only(classes_of(*arguments))) if len(arguments) == 1 else type(*arguments)

        return _TypeStandIn("type", (), {"replaced": type, "convert": call})

    def _super(self, *arguments: Any) -> Any:
        if not arguments:
            frame = sys._getframe(1)
            arguments = frame.f_locals["__class__"], frame.f_locals[frame.f_code.co_varnames[0]]
        return self._proxy(super(*(getattr(each, "_traced_target", each) for each in arguments)), [])

    def construct(self, kind: Any, arguments: Any, keywords: Any) -> Any:
        if kind.__new__ is not object.__new__ or not isinstance(kind.__init__, types.FunctionType):
            return self.adapt(kind(*arguments, **keywords))
        instance = self.adapt(object.__new__(kind))
        self.adapt(kind.__init__)(instance, *arguments, **keywords)
        return instance

    def adapt(self, value: Any) -> Any:
        if id(value) in self._unknown:
            return self._unknown[id(value)]
        if value is None or type(value) in (float, int, str, bool) or issubclass(type(value), (Symbolic, _Proxy)):
            return value
        if id(value) in REPLACEMENTS:
            return REPLACEMENTS[id(value)]
        if id(value) not in self._copies:
            self._keep(value, self._copy(value))
        return self._copies[id(value)][1]

    def _keep(self, value: Any, copy: Any) -> Any:
        self._copies[id(value)] = value, copy
        return copy

    def _copy(self, value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray:
            return writable(value) if self._is_literal else value
        if kind is tuple:
            return tuple(map(self.adapt, value))
        # A container may hold itself, so its copy is kept before it is filled.
        if kind in (list, collections.deque):
            copy = self._keep(value, kind())
            copy.extend(map(self.adapt, value))
            return copy
        if kind in (dict, collections.defaultdict, collections.OrderedDict):
            copy = self._keep(value, value.copy())
            copy.update({key: self.adapt(each) for key, each in value.items()})
            return copy
        if is_log(value):
            copy = self._proxy(value, [])
            vars(copy).update(dict.fromkeys([*LOGGING, "write"], dropped))
            return copy
        unwrapped = self._unwrapped(value)
        return self._by_package(value) if unwrapped is None else unwrapped

    def _unwrapped(self, value: Any) -> Any:
        """The copy of something that wraps a function, or None if it is nothing of the kind."""
        kind = type(value)
        if kind is types.MethodType and package_of(value) not in LEFT_ALONE | NUMERICAL:
            return types.MethodType(self.adapt(value.__func__), self.adapt(value.__self__))
        if kind is functools.partial:
            return functools.partial(self.adapt(value.func), *self.adapt(value.args), **self.adapt(value.keywords))
        if kind is types.FunctionType and hasattr(value, "dispatch") and hasattr(value, "registry"):
            # `functools.singledispatch` made it.
            def dispatched(first: Any, *rest: Any, **keywords: Any) -> Any:
                return self.adapt(value.dispatch(only(classes_of(first))))(first, *rest, **keywords)

            return dispatched
        if kind is np.vectorize:
            function = self.adapt(value.pyfunc)
            return self._vectorize(function, value.otypes, excluded=value.excluded, signature=value.signature)
        if kind is _CACHED or (kind.__module__.startswith("numba") and hasattr(value, "py_func")):
            return self.adapt(value.__wrapped__)
        return None

    def _by_package(self, value: Any) -> Any:
        """The copy of a module, a function, a class or an instance. Most of what libraries define is left alone."""
        kind = type(value)
        package = package_of(value)
        if isinstance(value, types.ModuleType):
            is_opened = package not in LEFT_ALONE or package in _OPENED
            return self._proxy(value, []) if is_opened else value
        if package in NUMERICAL:
            return self._numerical(value)
        if kind is types.FunctionType:
            # One that `exec` made, as sympy's `lambdify` does, has no module of its own.
            return value if package in LEFT_ALONE and package != "builtins" else self._function(value)
        if package in LEFT_ALONE and kind is not types.SimpleNamespace:
            return value
        if isinstance(value, (tuple, dict, list, np.ndarray, enum.Enum, enum.EnumMeta, BaseException)):
            return value
        if isinstance(value, type):
            return value if issubclass(value, (BaseException, tuple)) else self._proxy(value, ["__call__"])
        methods = [name for name in _SPECIAL_METHODS if any(name in vars(base) for base in kind.__mro__[:-1])]
        return self._proxy(value, methods)

    def _proxy(self, target: Any, methods: list[str]) -> Any:
        proxy = _proxy_class(tuple(methods))()
        vars(proxy).update(_traced_target=target, _traced_adapter=self)
        return proxy

    def _function(self, function: types.FunctionType) -> Any:
        if package_of(function) not in NUMERICAL and may_catch(function.__code__):
            self._graph.watch.watch_handlers()
        if id(function.__globals__) not in self._globals:
            self._globals[id(function.__globals__)] = _Globals(function.__globals__, self)
        # A function may be in its own closure, so the cells are filled last.
        fresh = [cell for cell in function.__closure__ or () if id(cell) not in self._copies]
        for cell in fresh:
            self._keep(cell, types.CellType())
        cells = tuple(self._copies[id(cell)][1] for cell in function.__closure__ or ())
        copy = types.FunctionType(
            function.__code__, self._globals[id(function.__globals__)], function.__name__, None, cells
        )
        called = self._keep(function, copy if self._is_literal else self._joining(copy))
        for cell in fresh:
            if cell != types.CellType():
                self._copies[id(cell)][1].cell_contents = self.adapt(cell.cell_contents)
        copy.__defaults__, copy.__kwdefaults__ = self.adapt(function.__defaults__), self.adapt(function.__kwdefaults__)
        for name, each in vars(function).items():
            vars(called)[name] = each if name.startswith("__") else self.adapt(each)
        return called

    def _joining(self, function: Any) -> Any:
        """The paths of a function that only returns a value are joined at its end, so that they do not multiply."""

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if _may_have_effects(function.__code__):
                self._effects += 1
                return function(*arguments, **keywords)
            paths, effects = self._graph.paths, self._effects
            mutable = (Array, Long, np.ndarray, list) if _works_in_place(function.__code__) else Array
            arrays = [(each, _contents(each)) for each in (*arguments, *keywords.values()) if isinstance(each, mutable)]

            def run() -> Any:
                try:
                    value = function(*arguments, **keywords)
                except Exception:
                    if paths.has_forked and not self._graph.watch.failure:
                        self._graph.refuse("a branch raises an exception")
                    raise
                if paths.has_forked and (self._effects != effects or not all(_holds(*each) for each in arrays)):
                    self._graph.refuse("a function with branches changes its surroundings")
                return value

            return paths.explore(run, joined)

        return call

    def _vectorize(self, pyfunc: Any, otypes: Any = None, *, excluded: Any = None, signature: Any = None) -> Any:
        def on_items(*values: Any, **keywords: Any) -> Any:
            return self._graph.paths.explore(lambda: pyfunc(*map(as_pythons, values), **keywords), joined)

        def call(*arguments: Any, **keywords: Any) -> Any:
            if signature or any(isinstance(each, int) for each in excluded or ()):
                refuse("`np.vectorize` is not followed with a signature or excluded positions")
            results = elementwise(functools.partial(on_items, **keywords), *arguments)
            if otypes:
                return converted(results, original(otypes[0]))
            # The first result sets the dtype, so an integer there cuts off the fractions of all the others.
            first = [first_item(operand(each)) for each in arguments]
            if len(found := _dtypes_of(on_items(*first, **keywords))) > 1:
                # Without joining its paths, each has its own.
                found = _dtypes_of(pyfunc(*first, **keywords))
            return converted(results, only(found))

        return call

    def _numerical(self, value: Any) -> Any:
        if value is np.vectorize:
            return self._vectorize
        if is_distribution(getattr(value, "dist", None)):
            return Distribution(value.dist, value.args, value.kwds)
        if is_distribution(value):
            return Distribution(value)
        if is_spline(value):
            return Spline(value)
        if isinstance(value, np.ufunc):
            return _Ufunc(value)
        if value is np.poly1d:
            return lambda p: functools.partial(routines.polyval, p) if is_symbolic(p) else value(p)
        if isinstance(value, (type(np.r_), type(np.c_))):
            return _Concatenator(value)
        if isinstance(value, (type, np.poly1d)) or not callable(value) or not getattr(value, "__name__", ""):
            return value
        # These are scipy's ways to accept any kind of array.
        array_api = sys.modules.get("scipy._lib._array_api")
        if value is getattr(array_api, "array_namespace", None):
            return lambda *_, **__: self.adapt(np)
        if value is getattr(array_api, "xp_promote", None):
            return lambda *each, **_: tuple(map(routines.asarray, each)) if len(each) > 1 else routines.asarray(*each)
        if value is np.fromiter:
            return lambda values, dtype, count=-1: self.adapt(np.array)(list(values), dtype)
        # What is not listed is traced like the user's own code, if it is written in Python.
        source = getattr(value, "_implementation", value)
        is_opened = inspect.isfunction(source) and not is_listed(value)

        def call(*arguments: Any, **keywords: Any) -> Any:
            if is_opened and is_symbolic([arguments, keywords]):
                return self._function(source)(*arguments, **keywords)
            arguments = tuple(map(original, arguments))
            keywords = {key: original(each) for key, each in keywords.items()}
            if value in _BLANKS or self._is_literal or holds_traced([arguments, keywords]):
                return call_numpy(value, arguments, keywords)
            return value(*arguments, **keywords)

        return call


def _dtypes_of(value: Any) -> set[np.dtype]:
    return {np.dtype(kind) for kind in dtypes.types_of(dtypes.as_real(value))}


def _contents(value: Any) -> list[Any]:
    """What an operator such as `+=` could change in an argument."""
    if isinstance(value, Long):
        return value.terms.ravel().tolist() if value.is_lazy else _contents(value.dense())  # type: ignore[no-any-return]
    if isinstance(value, Array):
        return items(value).ravel().tolist()  # type: ignore[no-any-return]
    return [value.tobytes()] if isinstance(value, np.ndarray) else list(value) if isinstance(value, list) else []


def _holds(value: Any, before: list[Any]) -> bool:
    now = _contents(value)
    return len(now) == len(before) and all(
        a is b or (type(a) is bytes and a == b) for a, b in zip(now, before, strict=True)
    )


class _Ufunc:
    """A ufunc that accepts lists of traced values, whose items NumPy does not ask how to handle them."""

    def __init__(self, ufunc: Any) -> None:
        self._ufunc = ufunc

    def _apply(self, method: str, *operands: Any, **keywords: Any) -> Any:
        traced = (operand(each) if isinstance(each, (list, tuple)) and is_symbolic(each) else each for each in operands)
        return getattr(self._ufunc, method)(*traced, **keywords)

    def __call__(self, *operands: Any, **keywords: Any) -> Any:
        return self._apply("__call__", *operands, **keywords)

    def __getattr__(self, name: str) -> Any:
        return (
            functools.partial(self._apply, name) if callable(getattr(self._ufunc, name)) else getattr(self._ufunc, name)
        )


class _Concatenator:
    """`np.r_` or `np.c_`."""

    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        return wrapped(self._indexer[tuple(items(each) if is_symbolic(each) else concrete(each) for each in parts)])


_BUILTINS = {name: REPLACEMENTS[id(builtin)] for name, builtin in vars(builtins).items() if id(builtin) in REPLACEMENTS}
