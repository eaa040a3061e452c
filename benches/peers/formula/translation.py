"""Writes a syntax tree as Python source, with its sums unrolled or kept as loops."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .syntax import Node, Program
from .vocabulary import ARITY, CONSTANTS, FOLDS, LIBRARY, TEMPLATES, FormulaError

# A sum that is typed out is as deep as it is long.
sys.setrecursionlimit(100_000)

_Value = float | str  # a constant, or Python code
_Scope = Mapping[str, _Value]
Key = tuple[str, tuple[int, ...]]  # a variable: its name and its indices


def _code(value: _Value) -> str:
    if isinstance(value, str):
        return value
    return f"({value!r})" if math.copysign(1, value) < 0 else repr(value)


def constant_of(value: _Value, what: str) -> float:
    if isinstance(value, str):
        raise FormulaError(f"{what} must be a constant")
    return value


def whole_of(value: _Value) -> int:
    if not constant_of(value, "an index").is_integer():
        raise FormulaError(f"the index {value} is not a whole number")
    return int(value)


def _apply(template: str, *values: _Value) -> _Value:
    """Fill in a code template, and evaluate it now if every operand is a constant."""
    code = template.format(*map(_code, values))
    if any(isinstance(v, str) for v in values):
        return code
    try:
        return float(eval(code, {**LIBRARY, "inf": math.inf}))
    except (ArithmeticError, ValueError):
        return code  # undefined, which matters only if this branch is ever taken


class Translator:
    """Writes the body of `def f(x)`. It unrolls loops unless it is given `slots`."""

    def __init__(self, program: Program, slots: Mapping[Key, int] | None = None) -> None:
        self.program = program
        self.slots = slots
        self.variables: dict[Key, str] = {}
        self.arrays: dict[str, NDArray[Any]] = {}
        self.lines: list[str] = []
        self.known: list[dict[object, _Value]] = [{}]  # values at hand, per open block
        self.expanding: list[str] = []
        self.counter = itertools.count()

    def emit(self, line: str) -> None:
        self.lines.append("    " * len(self.known) + line)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        self.emit(header)
        self.known.append({})
        yield
        self.known.pop()

    def fresh(self) -> str:
        return f"t{next(self.counter)}"

    def once(self, key: object, compute: Callable[[], _Value]) -> _Value:
        """Compute a value into a local, unless an open block already holds it."""
        for known in self.known:
            if key in known:
                return known[key]
        value = compute()
        if isinstance(value, str) and not value.isidentifier():
            name = self.fresh()
            self.emit(f"{name} = {value}")
            value = name
        self.known[-1][key] = value
        return value

    def bind(self, value: _Value) -> _Value:
        return self.once(value, lambda: value) if isinstance(value, str) else value

    def value(self, node: Node, scope: _Scope) -> _Value:
        kind, name = node.kind, node.text
        if kind == "num":
            return float(name)
        if kind == "name":
            if name in scope:
                return scope[name]
            if name in self.program.definitions:
                return self.expand(name, self.program.definitions[name], {})
            return CONSTANTS[name] if name in CONSTANTS else self.variable(name, [])
        if kind == "fold":
            return self.fold(node, scope)
        if kind == "call" and name == "if" and len(node.args) == 3:
            return self.choice(node, scope)
        if kind in ("table", "range"):
            raise FormulaError(f"a {kind} is not a number")
        args = [self.value(a, scope) for a in node.args]
        if kind == "index":
            is_table = name in self.program.definitions
            return self.entry(name, args) if is_table else self.variable(name, args)
        if kind == "call":
            return self.call(name, args)
        if kind == "^":
            return self.power(*args)
        template = {"neg": "(-{0})", "not": "(not {0})"}.get(kind, f"({{0}} {kind} {{1}})")
        result = _apply(template, *args)
        return self.bind(result) if isinstance(result, str) and len(result) > 400 else result

    def expand(self, name: str, body: Node, scope: _Scope) -> _Value:
        if name in self.expanding:
            raise FormulaError(f"{name!r} is defined in terms of itself")
        self.expanding.append(name)
        value = self.once((name, *scope.values()), lambda: self.value(body, scope))
        self.expanding.pop()
        return value

    @staticmethod
    def power(base: _Value, exponent: _Value) -> _Value:
        if isinstance(exponent, str) or not exponent.is_integer():
            return _apply("pow({0}, {1})", base, exponent)
        whole = f"{{0}} ** {abs(int(exponent))}"
        return _apply(f"(1.0 / {whole})" if exponent < 0 else f"({whole})", base)

    def call(self, name: str, args: list[_Value]) -> _Value:
        own = self.program.functions.get(name)
        arity = len(own[0]) if own else ARITY[name]
        if len(args) != arity and (own or name not in ("min", "max") or len(args) < arity):
            raise FormulaError(f"{name} takes {arity} argument(s)")
        if own:
            return self.expand(name, own[1], dict(zip(own[0], map(self.bind, args), strict=True)))
        if name in TEMPLATES:
            return _apply(TEMPLATES[name], *map(self.bind, args))
        return _apply(f"{name}({', '.join(['{}'] * len(args))})", *args)

    def choice(self, node: Node, scope: _Scope) -> _Value:
        test, then, otherwise = node.args
        condition = self.value(test, scope)
        if not isinstance(condition, str):
            return self.value(then if condition else otherwise, scope)
        result = self.fresh()
        for header, branch in ((f"if {condition}:", then), ("else:", otherwise)):
            with self.block(header):
                self.emit(f"{result} = {_code(self.value(branch, scope))}")
        return result

    def fold(self, node: Node, scope: _Scope) -> _Value:
        body, index, span = node.args
        template, unit = FOLDS[node.text]
        first, last = (self.value(end, scope) for end in span.args)
        if self.slots is None:
            total: _Value = unit
            for count, i in enumerate(range(whole_of(first), whole_of(last) + 1)):
                term = self.value(body, {**scope, index.text: float(i)})
                total = _apply(template, total, term) if count else term
                total = self.bind(total) if count % 16 == 15 else total
            return self.bind(total)
        result, counter = self.fresh(), self.fresh()
        self.emit(f"{result} = {unit}")
        with self.block(f"for {counter} in range(int({_code(first)}), int({_code(last)}) + 1):"):
            term = self.value(body, {**scope, index.text: self.bind(f"float({counter})")})
            self.emit(f"{result} = {template.format(result, _code(term))}")
        return result

    def table(self, node: Node) -> Any:
        if node.kind == "table":
            return [self.table(row) for row in node.args]
        return constant_of(Translator(self.program).value(node, {}), "a table entry")

    def entry(self, name: str, indices: list[_Value]) -> _Value:
        array = f"table_{name}"
        if array not in self.arrays:
            rows = self.table(self.program.definitions[name])
            try:
                self.arrays[array] = np.array(rows)
            except ValueError:
                raise FormulaError(f"the rows of {name!r} differ in length") from None
        table = self.arrays[array]
        if len(indices) != table.ndim:
            raise FormulaError(f"{name!r} takes {table.ndim} indices")
        if self.slots is not None:
            return f"{array}[{', '.join(f'int({_code(i)}) - 1' for i in indices)}]"
        at = tuple(whole_of(i) - 1 for i in indices)
        if not all(0 <= i < size for i, size in zip(at, table.shape, strict=True)):
            raise FormulaError(f"an index of {name!r} is out of range")
        return float(table[at])

    def variable(self, name: str, indices: list[_Value]) -> str:
        if self.slots is None:
            key = (name, tuple(map(whole_of, indices)))
            return self.variables.setdefault(key, f"v{len(self.variables)}")
        # A variable without a slot occurs only in code that never runs.
        slots = {at: s for (n, at), s in self.slots.items() if (n, len(at)) == (name, len(indices))}
        if not slots or not indices:
            return f"x[{slots.get((), 0)}]"
        low, high = np.min(list(slots), axis=0), np.max(list(slots), axis=0)
        array = f"slots{len(indices)}_{name}"
        self.arrays[array] = np.zeros(high - low + 1, dtype=np.uint32)
        for at, slot in slots.items():
            self.arrays[array][tuple(at - low)] = slot
        offsets = (f"int({_code(i)}) - {start}" for i, start in zip(indices, low, strict=True))
        return f"x[{array}[{', '.join(offsets)}]]"

    def body(self) -> str:
        self.emit(f"return {_code(self.value(self.program.objective, {}))}")
        return "\n".join(self.lines)
