"""Choices and conditions as a model has them: a comparison of a value that is not finite is itself undefined."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from .graph import Node, operand_value
from .ranges import range_of

# Deeper in two branches than this, their common parts are not looked for.
DEEPEST_FACTORING = 200


def _compare(operation: str, a: Any, b: Any) -> Any:
    return (a if type(a) is Node else b).graph.node(operation, a, b)


def below(a: Any, b: Any) -> Any:
    """`a < b`. A comparison that the variables' bounds settle is a plain bool."""
    left, right = range_of(a), range_of(b)
    if left.high < right.low or left.low >= right.high:
        return left.high < right.low
    return _compare("<", a, b)


def at_most(a: Any, b: Any) -> Any:
    return negation(below(b, a))


def same(a: Any, b: Any) -> Any:
    left, right = range_of(a), range_of(b)
    if left.high < right.low or right.high < left.low:
        return False
    return a is b or left.low == left.high == right.low == right.high or _compare("==", a, b)


def _only_difference(a: Node, b: Node) -> int | None:
    """The one operand in which two steps differ, if a choice may take its place."""
    if a.operation != b.operation or len(a.operands) != len(b.operands) or a.is_truth:
        return None
    differing = [k for k, (p, q) in enumerate(zip(a.operands, b.operands, strict=True)) if p is not q]
    # An exponent or an order must stay a constant, and a total must keep its rows.
    is_fixed = a.operation in ("select", "total", "besselj", "besseli") or (a.operation == "pow" and differing == [1])
    return differing[0] if len(differing) == 1 and not is_fixed else None


def choice(condition: Any, a: Any, b: Any, depth: int = 0) -> Any:
    """What both sides share is taken out, so that a branch in a loop leaves a sum of small choices."""
    if not isinstance(condition, Node):
        return a if condition else b
    a = True if a is condition else a
    b = False if b is condition else b
    if a is True and b is False:
        return condition
    graph = condition.graph
    then, otherwise = graph.operand(a), graph.operand(b)
    if then is otherwise:
        return a
    if depth < DEEPEST_FACTORING and (k := _only_difference(then, otherwise)) is not None:
        inner = choice(condition, operand_value(then.operands[k]), operand_value(otherwise.operands[k]), depth + 1)
        return graph.node(then.operation, *then.operands[:k], inner, *then.operands[k + 1 :])
    for whole, part, is_then in (then, otherwise, True), (otherwise, then, False):
        if whole.operation in ("add", "sub") and whole.operands[0] is part:
            extra = operand_value(whole.operands[1])
            sides = (extra, 0) if is_then else (0, extra)
            return graph.node(whole.operation, part, graph.node("select", condition, *sides))
    return graph.node("select", condition, then, otherwise)


def negation(a: Any) -> Any:
    if isinstance(a, Node) and a.operation in ("<", "<="):
        return a.graph.node("<=" if a.operation == "<" else "<", *a.operands[::-1])
    return choice(a, False, True)


def both(a: Any, b: Any) -> Any:
    """`b` need be defined only where `a` holds."""
    return a if a is b else choice(a, b, False)


def either(a: Any, b: Any) -> Any:
    """`b` need be defined only where `a` fails."""
    return a if a is b else choice(a, True, b)


def every(conditions: Iterable[Any]) -> Any:
    return functools.reduce(both, conditions, True)


def some(conditions: Iterable[Any]) -> Any:
    return functools.reduce(either, conditions, False)
