"""A problem's box, and its objective as a Python function."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from .syntax import Node, parse
from .translation import Key, Translator, constant_of, whole_of
from .vocabulary import LIBRARY, FormulaError


def _define(source: str, namespace: Mapping[str, Any]) -> Callable[..., Any]:
    scope: dict[str, Any] = {**namespace, "inf": math.inf, "nan": math.nan}
    exec(source, scope)  # noqa: S102 - generated above from a parsed formula
    function: Callable[..., Any] = scope["f"]
    return function


def _natural(key: Key) -> tuple[list[tuple[str, int]], tuple[int, ...]]:
    pieces = re.findall(r"(\D+)(\d*)", key[0])
    return [(letters, int(digits or -1)) for letters, digits in pieces], key[1]


class Problem:
    """An objective over a box. Points list coordinates in the natural order of their names."""

    def __init__(self, text: str) -> None:
        self._program = parse(text)
        translator = Translator(self._program)
        body = translator.body()
        box = self._box()
        keys = sorted({*translator.variables, *box}, key=_natural)
        self._slots = {key: slot for slot, key in enumerate(keys)}
        locals_ = ", ".join(translator.variables.get(key, "_") for key in keys)

        self.keys: list[Key] = keys
        self.bounds: list[tuple[float, float]] = [box.get(k, (-math.inf, math.inf)) for k in keys]
        self.source: str = f"def f(x):\n    [{locals_}] = x\n{body}\n"

    def _box(self) -> dict[Key, tuple[float, float]]:
        def constant(node: Node) -> float:
            return constant_of(Translator(self._program).value(node, {}), "a bound")

        def indices(node: Node) -> range:
            first, last = node.args if node.kind == "range" else (node, node)
            return range(whole_of(constant(first)), whole_of(constant(last)) + 1)

        box: dict[Key, tuple[float, float]] = {}
        for target, low, high in self._program.bounds:
            if target.kind not in ("name", "index") or target.text in self._program.definitions:
                raise FormulaError("only a variable can have bounds")
            for at in itertools.product(*map(indices, target.args)):
                old = box.get((target.text, at), (-math.inf, math.inf))
                box[target.text, at] = (
                    max(old[0], constant(low)),
                    min(old[1], constant(high)),
                )
        return box

    def over(self, functions: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
        """The objective with `sin`, `exp`, ... replaced, for another number type."""
        return _define(self.source, {**LIBRARY, **functions})

    def looped(self) -> Callable[..., Any]:
        """The objective with its loops kept, for `numba.njit(error_model="numpy")`.

        Compiled that way it follows IEEE rules: `1/0` is infinite, not undefined.
        """
        translator = Translator(self._program, self._slots)
        return _define(f"def f(x):\n{translator.body()}\n", {**LIBRARY, **translator.arrays})


def load(problem_text: str) -> Problem:
    """Read a problem. Raises `FormulaError` if the text is not valid."""
    return Problem(problem_text)
