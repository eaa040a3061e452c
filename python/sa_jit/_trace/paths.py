"""Follows both sides of each `if`, by running the function again."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .graph import Graph, Node, operand_value
from .logic import at_most
from .ranges import range_of

# docs/limits.md states it.
MOST_PATHS = 4096
_PENDING = object()


@dataclass
class _Fork:
    condition: Node
    # What the function returned where the condition holds. That side is run first.
    then: Any = _PENDING


class Paths:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._forks: list[_Fork] = []
        self._depth = self._count = 0
        # By node, the least and the greatest value that it can have on this path.
        self._known: dict[int, tuple[float, float]] = {}

    def explore(self, run: Callable[[], Any], join: Callable[[Node, Any, Any], Any]) -> Any:
        """What `run` returns on all its paths, joined. It may itself explore."""
        outer = self._forks, self._depth, self._count, self._known
        forks: list[_Fork] = []
        self._count = 1
        try:
            while True:
                self._forks, self._depth, self._known = forks, 0, dict(outer[3])
                value = run()
                if self._depth < len(forks):
                    self._refuse_change()
                while forks and forks[-1].then is not _PENDING:
                    fork = forks.pop()
                    value = join(fork.condition, fork.then, value)
                if not forks:
                    return value
                forks[-1].then = value
        finally:
            self._forks, self._depth, self._count, self._known = outer

    @property
    def has_forked(self) -> bool:
        return bool(self._forks)

    def _refuse_change(self) -> None:
        self.graph.refuse("the function does not take the same branches when it is called again with the same values")

    def extent(self, node: Node) -> tuple[float, float]:
        if node.operation == "number":
            return node.value, node.value
        if node.number in self._known:
            return self._known[node.number]
        if node.operation == "x":
            return self.graph.lower[node.value], self.graph.upper[node.value]
        return (0, 1) if node.is_truth else (-math.inf, math.inf)

    def _settled(self, condition: Node) -> bool | None:
        low, high = self.extent(condition)
        if low == high:
            return bool(low)
        if condition.operation == "select":
            return None
        (a_low, a_high), (b_low, b_high) = map(self.extent, condition.operands) if condition.operands else [(0, 1)] * 2
        if a_high < b_low:
            return condition.operation != "=="
        if b_high < a_low or (b_high == a_low and condition.operation == "<"):
            return False
        return True if a_high == b_low and condition.operation == "<=" else None

    def _learn(self, condition: Node, holds: bool) -> None:
        self._known[condition.number] = (holds, holds)
        if condition.operation == "==" and holds:
            a, b = condition.operands
            orders = [(a, b, False), (b, a, False)]
        elif condition.operation in ("<", "<="):
            a, b = condition.operands if holds else condition.operands[::-1]
            orders = [(a, b, holds == (condition.operation == "<"))]
        else:
            return
        for a, b, is_strict in orders:
            (a_low, a_high), (b_low, b_high) = self.extent(a), self.extent(b)
            below = np.nextafter(b_high, -math.inf) if is_strict else b_high
            above = np.nextafter(a_low, math.inf) if is_strict else a_low
            self._known[a.number], self._known[b.number] = (a_low, min(a_high, below)), (max(b_low, above), b_high)

    def decide(self, condition: Node | bool) -> bool:
        if not isinstance(condition, Node):
            return condition
        holds = self._settled(condition)
        if holds is not None:
            return holds
        if self._depth == len(self._forks):
            self._count += 1
            self.graph.watch.keep_time()
            if self._count > MOST_PATHS:
                self.graph.refuse(
                    f"the function has more than {MOST_PATHS} paths through its branches; write them with np.where, "
                    "or move each `if` into a small function that only returns a value"
                )
            self._forks.append(_Fork(condition))
        fork = self._forks[self._depth]
        if fork.condition is not condition:
            self._refuse_change()
        self._depth += 1
        holds = fork.then is _PENDING
        self._learn(condition, holds)
        return holds

    def whole_value(self, node: Node) -> int:
        """The value of an index on this path. Each value that it can take is a path."""
        low, high, is_whole, _ = range_of(node)
        if not is_whole or not high - low < MOST_PATHS:
            self.graph.refuse(
                "an index or a count depends on the variables, and is not a whole number with narrow bounds"
            )
        least, most = math.ceil(low), math.floor(high)
        while least < most:
            middle = (least + most) // 2
            if self.decide(at_most(operand_value(node), middle + 0.5)):
                most = middle
            else:
                least = middle + 1
        return least
