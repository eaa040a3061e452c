"""What the variables' bounds show of a value, wherever it is finite."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .graph import Node, reached

Ends = tuple[float, float]
_ALL: Ends = (-math.inf, math.inf)


class Range(NamedTuple):
    low: float
    high: float
    is_whole: bool
    # Whether it may keep one value over a whole region, row or choice of integers, and not only pass through it.
    may_rest: bool

    def holds(self, number: float) -> bool:
        return self.low <= number <= self.high


def _product(a: Any, b: Any) -> Ends:
    corners = [p * q if p and q else 0.0 for p in a[:2] for q in b[:2]]
    return min(corners), max(corners)


def _inverse(a: Any) -> Ends:
    low, high = a[:2]
    if low < 0 < high or low == high == 0:
        return _ALL
    return 1 / high if high else -math.inf, 1 / low if low else math.inf


def _size(a: Range) -> Ends:
    return max(a.low, -a.high, 0.0), max(-a.low, a.high)


def _power(a: Range, b: Range) -> Ends:
    is_odd = b.low == b.high and b.low % 2 == 1
    if is_odd and b.low < 0:
        return _inverse(np.power(a[:2], -b.low).tolist())
    is_even = b.low == b.high and b.low % 2 == 0
    if a.low < 0 and b.low < b.high:
        # A negative base has a power of either sign wherever the exponent is whole.
        largest = np.power.outer(_size(a), b[:2]).max().item()
        return -largest, largest
    bases = a[:2] if is_odd else _size(a) if is_even else (max(a.low, 0.0), max(a.high, 0.0))
    corners = np.power.outer(bases, b[:2])
    return corners.min().item(), corners.max().item()


def _rising(function: Any, start: float = -math.inf, end: float = math.inf) -> Callable[[Range], Ends]:
    def ends(a: Range) -> Ends:
        return float(function(min(max(a.low, start), end))), float(function(max(min(a.high, end), start)))

    return ends


def _rounded(x: float) -> Any:
    return np.trunc(x + np.copysign(0.5, x))


_ENDS: dict[str, Any] = {
    "add": lambda a, b: (a.low + b.low, a.high + b.high),
    "sub": lambda a, b: (a.low - b.high, a.high - b.low),
    "sum": lambda *terms: (sum(term.low for term in terms), sum(term.high for term in terms)),
    "neg": lambda a: (-a.high, -a.low),
    "mul": _product,
    "div": lambda a, b: (
        (min(a.low / b.low, a.high / b.low), max(a.low / b.low, a.high / b.low))
        if b.low == b.high != 0
        else _product(a, _inverse(b))
    ),
    "pow": _power,
    "abs": _size,
    "mod": lambda a, b: (min(b.low, 0.0), max(b.high, 0.0)),
    "min": lambda a, b: (min(a.low, b.low), min(a.high, b.high)),
    "max": lambda a, b: (max(a.low, b.low), max(a.high, b.high)),
    "hypot": lambda a, b: (max(_size(a)[0], _size(b)[0]), _size(a)[1] + _size(b)[1]),
    "logaddexp": lambda a, b: (max(a.low, b.low), max(a.high, b.high) + 1),
    "checked": lambda a: (a.low, a.high),
    "cosh": lambda a: (1.0, float(np.cosh(_size(a)[1]))),
    "acos": lambda a: (0.0, math.pi),
    "atan2": lambda a, b: (-math.pi, math.pi),
    "erfc": lambda a: (math.erfc(a.high), math.erfc(a.low)),
    "erfcx": lambda a: (0.0, math.inf),
    "normcdf": _rising(lambda x: math.erfc(-x / math.sqrt(2)) / 2),
    "gamma": lambda a: (0.5, math.inf) if a.low > 0 else _ALL,
    "erf": _rising(math.erf),
    "round": _rising(_rounded),
    "sqrt": _rising(np.sqrt, 0),
    "ln": _rising(np.log, 0),
    "log2": _rising(np.log2, 0),
    "log10": _rising(np.log10, 0),
    "log1p": _rising(np.log1p, -1),
    "asin": _rising(np.arcsin, -1, 1),
    "atan": _rising(np.arctan),
    "asinh": _rising(np.arcsinh),
    "acosh": _rising(np.arccosh, 1),
    "sin": lambda a: (-1.0, 1.0),
    "cos": lambda a: (-1.0, 1.0),
}
_ENDS.update({name: _rising(getattr(np, name)) for name in "exp expm1 cbrt sinh tanh floor ceil sign".split()})
_STEPS = frozenset({"floor", "ceil", "round", "sign"})
_KINKS = frozenset({"abs", "min", "max", "mod", "select"})
_KEEP_WHOLE = frozenset({"add", "sub", "mul", "neg", "sum", "total", "checked"}) | _KINKS


def _of_numbers(numbers: np.ndarray) -> Range:
    finite = numbers[np.isfinite(numbers)]
    if not finite.size:
        return Range(*_ALL, True, True)
    return Range(finite.min().item(), finite.max().item(), bool((finite % 1 == 0).all()), True)


def _is_kink_of(a: Node, b: Node) -> bool:
    """Then the two may cancel over a region, as in `abs(x) - x`."""
    return a.operation in _KINKS and any(each is b for each in a.operands)


def _may_rest(node: Node, parts: list[Range]) -> bool:
    operation = node.operation
    if operation in ("min", "max", "select"):
        return any(part.may_rest for part in parts)
    if operation in ("add", "sub") and any(map(_is_kink_of, node.operands, node.operands[::-1])):
        return True
    factors = parts if operation == "mul" else parts[:1] if operation in ("div", "pow") else []
    return all(part.may_rest for part in parts) or any(part.may_rest and part.holds(0) for part in factors)


def _of_node(node: Node, known: dict[int, Range]) -> Range:
    operation, graph = node.operation, node.graph
    if node.is_truth and operation != "number":
        return Range(0.0, 1.0, True, True)
    if operation == "number":
        return range_of(node.value)
    if operation == "column":
        return _of_numbers(node.value)
    if operation == "datum":
        return Range(*_ALL, False, True)
    if operation == "x":
        low, high, is_whole = (each[node.value].item() for each in (graph.lower, graph.upper, graph.whole))
        return Range(low, high, is_whole, is_whole or low == high)
    parts = [known[each.number] for each in node.operands]
    if operation == "select":
        parts = [known[each.number] for each in node.operands[1:] if each.operation != "number" or each.is_finite]
        parts = parts or [range_of(math.nan)]
        low, high = min(part.low for part in parts), max(part.high for part in parts)
    elif operation == "mul" and node.operands[0] is node.operands[1]:
        low, high = _product(_size(parts[0]), _size(parts[0]))
    elif operation == "total":
        low, high = parts[0].low * node.value, parts[0].high * node.value
    else:
        low, high = _ENDS[operation](*parts) if operation in _ENDS else _ALL
    if not low <= high or low == math.inf or high == -math.inf:
        low, high = _ALL
    keeps_whole = operation in _KEEP_WHOLE or (operation == "pow" and parts[1].low >= 0)
    is_whole = operation in _STEPS or (keeps_whole and all(part.is_whole for part in parts))
    return Range(low, high, is_whole, is_whole or _may_rest(node, parts))


def range_of(value: Any) -> Range:
    if type(value) is not Node:
        number = float(value)
        return Range(number, number, number % 1 == 0, True) if math.isfinite(number) else Range(*_ALL, True, True)
    known = value.graph.ranges
    if value.number not in known:
        with np.errstate(all="ignore"):
            for node in reached([value], lambda node: node.number not in known):
                known[node.number] = _of_node(node, known)
    return known[value.number]  # type: ignore[no-any-return]
