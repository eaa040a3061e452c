"""Keeps the traces of descents, so that a loop traces and compiles its function once.

A trace takes the values around its function for constants. Those that a later call has changed become unknown data of a
second trace, which then serves for any values of them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np

from ._native import FormulaError, Template
from ._trace.record import Allowance, Call, Tracer, quickly_or_literally
from ._trace.surroundings import Opaque, Surroundings

Variables = list[tuple[float, float, bool]]

# docs/functions.md states these. A trace may take these seconds, and as long as so many calls for each variable.
SECONDS, CALLS_PER_VARIABLE = 0.25, 30
# One piece of code is traced so often at will, and after that only once in so many seconds.
FREE_TRACES, PAUSE = 4, 0.5
# The most traces that are kept, and the bytes of the constant arrays in all but the newest.
MOST_KEPT, MOST_BYTES = 64, 1 << 27
# Data of this length stay columns.
LONG = 12


@dataclass
class _Kept:
    # Or why there is none.
    template: Template | str
    variables: Variables
    # The places among the leaves of the unknown data, and of each of the others with its value.
    unknown: list[int]
    constants: list[tuple[int, Any]]


@dataclass
class _History:
    traces: int = 0
    last_trace: float = -math.inf


_KEPT: dict[tuple[Any, ...], _Kept] = {}
_HISTORIES: dict[Any, _History] = {}


def _remember(table: dict[Any, Any], key: Any, value: Any) -> None:
    table.pop(key, None)
    table[key] = value
    for oldest in list(table)[:-MOST_KEPT]:
        table.pop(oldest, None)


def _forget_large() -> None:
    total = 0
    for key, kept in reversed(list(_KEPT.items())[:-1]):
        total += sum(len(value) for _, value in kept.constants)
        if total > MOST_BYTES:
            _KEPT.pop(key, None)


def _value(leaf: Any) -> Any:
    return leaf.tobytes() if type(leaf) is np.ndarray else leaf.hex()


def _data(leaves: list[Any], unknown: list[int]) -> list[Any]:
    return [leaves[k] if isinstance(leaves[k], float) else leaves[k].ravel().astype(float, copy=False) for k in unknown]


def _is_within(variables: Variables, others: Variables) -> bool:
    pairs = zip(variables, others, strict=True)
    return all(a[0] >= b[0] and a[1] <= b[1] and a[2] == b[2] for a, b in pairs)


def _widened(variables: Variables, others: Variables) -> Variables:
    """A bound that has moved is dropped, though its sign stays."""
    return [
        (
            a[0] if a[0] == b[0] else 0.0 if min(a[0], b[0]) >= 0 else -math.inf,
            a[1] if a[1] == b[1] else 0.0 if max(a[1], b[1]) <= 0 else math.inf,
            a[2],
        )
        for a, b in zip(variables, others, strict=True)
    ]


def _traced(calls: Sequence[Call], variables: Variables, start: Sequence[float], data: list[Any]) -> Template | str:
    lower, upper, whole = map(np.array, zip(*variables, strict=True))
    allowance = Allowance(SECONDS, CALLS_PER_VARIABLE * len(variables), calls[0], np.clip(start, lower, upper))
    try:
        return quickly_or_literally(
            lambda is_literal: Tracer(lower, upper, whole, is_literal, LONG, allowance, data).template(calls)
        )
    except FormulaError as why:
        return str(why)


def _surroundings(calls: Sequence[Call], variables: int) -> tuple[tuple[Any, ...], list[Any]]:
    """Their shape, which is empty if it cannot be known, and their leaves."""
    found = Surroundings()
    try:
        for call in calls:
            found.shape.append(call.through)
            found.add_call(call.function, call.arguments)
    except (Opaque, RecursionError):
        return (), []
    return (variables, *found.shape), found.leaves


def template_of(
    calls: Sequence[Call], variables: Variables, start: Sequence[float]
) -> tuple[Template | str, list[Any], bool]:
    """A template of the calls' outputs or why there is none, this call's data, and whether it is the code's first."""
    key, leaves = _surroundings(calls, len(variables))
    kept = _KEPT.get(key)
    unknown: list[int] = []
    if kept is not None:
        changed = [k for k, value in kept.constants if _value(leaves[k]) != value]
        if not changed and (variables == kept.variables or _is_within(variables, kept.variables)):
            return kept.template, _data(leaves, kept.unknown), False
        unknown, variables = [*kept.unknown, *changed], _widened(variables, kept.variables)

    function = getattr(calls[0].function, "func", calls[0].function)
    code = getattr(function, "__code__", type(function))
    history = _HISTORIES.get(code) or _History()
    if history.traces >= FREE_TRACES and monotonic() < history.last_trace + PAUSE:
        return "the function changes too much from call to call to be traced each time", [], False
    constants = [(k, _value(leaf)) for k, leaf in enumerate(leaves) if k not in unknown]
    template = _traced(calls, variables, start, [leaves[k] for k in unknown])
    _remember(_HISTORIES, code, _History(history.traces + 1, monotonic()))
    if key:
        _remember(_KEPT, key, _Kept(template, variables, unknown, constants))
        _forget_large()
    return template, _data(leaves, unknown), history.traces == 0
