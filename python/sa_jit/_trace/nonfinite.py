"""NumPy's NaN and infinities, for a model that has neither.

A model is undefined wherever one of its steps is, but NumPy can come back to a number: `nan < 1` is false, and
`exp(-inf)` is 0. So each step has conditions under which it is NaN, `inf` or `-inf`. NumPy itself is asked what an
operation makes of those, and where that is a number, the model gets a choice.

A pole that the variables only pass through, such as that of `exp(-1/x)`, is left undefined unless the function asks
about it. NumPy's value there is a limit of the values around it, and a choice would cost the model its smoothness.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .graph import PARTIAL, Node, operand_value, reached
from .logic import at_most, below, both, choice, either, every, negation, same, some
from .ranges import range_of
from .watch import refuse

NAN, INF, MINUS_INF = "nan", "inf", "-inf"
# By those three names, the condition for each that may arise. No two hold at once.
Conditions = dict[str, Any]
# A number as it prints, which tells NaN and True from the rest, or the place of an operand that is given back.
Outcome = str | int
# Each of a model's operations, on plain numbers. `scalars` fills it.
ON_NUMBERS: dict[str, Callable[..., Any]] = {}
# Sizes that stand for all those of one sign. The whole ones count only for a value that may rest on them.
_SIZES = (1e-3, 0.4, 2.5, 1000.5)
_WHOLE_SIZES = (1.0, 2.0, 3.0)


class _Case(NamedTuple):
    """Some of the values of an operand."""

    condition: Any
    samples: tuple[float, ...]


def _possible(conditions: Conditions) -> Conditions:
    return {kind: condition for kind, condition in conditions.items() if condition is not False}


def _hits(a: Any, number: float, with_poles: bool) -> Any:
    return (with_poles or range_of(a).may_rest) and same(a, number)


def _fraction(a: Any) -> Any:
    return 0.0 if range_of(a).is_whole else a.graph.node("mod", a, 1) if type(a) is Node else a % 1


def _of_domain(operation: str, a: Any, b: Any, with_poles: bool) -> Conditions:
    """Where finite operands give no finite result."""
    if operation in ("ln", "log2", "log10", "log1p"):
        end = -1 if operation == "log1p" else 0
        return {NAN: below(a, end), MINUS_INF: _hits(a, end, with_poles)}
    if operation in ("sqrt", "acosh"):
        return {NAN: below(a, 1 if operation == "acosh" else 0)}
    if operation in ("asin", "acos", "atanh"):
        poles = {INF: _hits(a, 1, with_poles), MINUS_INF: _hits(a, -1, with_poles)} if operation == "atanh" else {}
        return {NAN: either(below(a, -1), below(1, a)), **poles}
    if operation == "mod":
        return {NAN: _hits(b, 0, with_poles)}
    if operation == "div" and (pole := _hits(b, 0, with_poles)) is not False:
        return {NAN: both(pole, same(a, 0)), INF: both(pole, below(0, a)), MINUS_INF: both(pole, below(a, 0))}
    if operation == "pow":
        has_no_root = (type(b) is Node or b % 1 != 0) and both(below(a, 0), below(0, _fraction(b)))
        return {NAN: has_no_root, INF: both(below(b, 0), _hits(a, 0, with_poles))}
    if operation in ("gamma", "lgamma", "digamma") and (with_poles or range_of(a).may_rest):
        negative = both(below(a, 0), same(_fraction(a), 0))
        if operation == "lgamma":
            return {INF: either(same(a, 0), negative)}
        return {NAN: negative, INF if operation == "gamma" else MINUS_INF: same(a, 0)}
    return {}


def _finite_cases(a: Any, is_finite: Any, with_poles: bool) -> list[_Case]:
    if type(a) is not Node:
        return [_Case(True, (float(a),))] if math.isfinite(a) else []
    reach = range_of(a)
    sizes = _WHOLE_SIZES if reach.is_whole else _SIZES + _WHOLE_SIZES * reach.may_rest
    cases = [_Case(_hits(a, 0, with_poles), (0.0,))]
    for sign, condition in (1, below(0, a)), (-1, below(a, 0)):
        cases.append(_Case(condition, tuple(min(max(sign * size, reach.low), reach.high) for size in sizes)))
    return [_Case(both(is_finite, condition), samples) for condition, samples in cases if condition is not False]


@functools.lru_cache(maxsize=4096)
def _outcome(on_numbers: Callable[..., Any], *samples: tuple[float, ...]) -> Outcome | None:
    """What the operation gives at all these samples of its operands, if that is one thing."""
    points = list(itertools.product(*samples))
    with np.errstate(all="ignore"):
        results = [np.asarray(on_numbers(*map(np.float64, point))).item() for point in points]
    if len(texts := {repr(result if isinstance(result, bool) else result + 0.0) for result in results}) == 1:
        return texts.pop()
    for k in range(len(samples)):
        if all(result == point[k] for result, point in zip(results, points, strict=True)):
            return k
    return None


def _outcomes(on_numbers: Any, operands: Sequence[Any], with_poles: bool) -> Iterator[tuple[Any, Outcome]]:
    """Each condition under which some operand is not finite, with the outcome there."""
    known = [conditions_of(each, with_poles) for each in operands]
    if not any(known):
        return
    special = [[_Case(condition, (float(kind),)) for kind, condition in each.items()] for each in known]
    anything = [(-2.5, -1.0, 0.0, 0.4, 1.0, 2.5, *map(float, each)) for each in known]
    for k, cases in enumerate(special):
        for case in cases:
            # Most outcomes do not depend on the other operands, and then their conditions stay short.
            outcome = _outcome(on_numbers, *anything[:k], case.samples, *anything[k + 1 :])
            if isinstance(outcome, str):
                yield case.condition, outcome
                continue
            choices = [
                [case] if j == k else special[j] + _finite_cases(each, negation(some(known[j].values())), with_poles)
                for j, each in enumerate(operands)
            ]
            for chosen in itertools.product(*choices):
                outcome = _outcome(on_numbers, *(each.samples for each in chosen))
                if outcome is None:
                    refuse("a value may be infinite or NaN, and what becomes of it is not followed; narrow the bounds")
                yield every([case.condition, *(each.condition for each in chosen if each is not case)]), outcome


def _of_sum(terms: list[Conditions], anywhere: Callable[[list[Any]], Any]) -> Conditions:
    nan, above, under = (anywhere([term[kind] for term in terms if kind in term]) for kind in (NAN, INF, MINUS_INF))
    nan = either(nan, both(above, under))
    return {NAN: nan, INF: both(above, negation(nan)), MINUS_INF: both(under, negation(nan))}


def _in_any_row(conditions: list[Any]) -> Any:
    holds = some(conditions)
    return below(0, holds.graph.total(holds)) if type(holds) is Node and holds.rows else holds


def _of_node(node: Node, with_poles: bool) -> Conditions:
    operation = node.operation
    if operation == "number":
        return {repr(node.value): True}
    if operation == "column":
        tests: dict[str, Any] = {NAN: np.isnan, INF: np.isposinf, MINUS_INF: np.isneginf}
        return {kind: node.graph.column(test(node.value)) for kind, test in tests.items()}
    if operation == "checked" or node.is_truth:
        # The real function raises an exception where such a step is undefined, or does not come to it.
        return {}
    operands = [operand_value(each) for each in node.operands]
    parts = [conditions_of(each, with_poles) for each in operands]
    if operation == "select":
        kinds = parts[1] | parts[2]
        return {kind: choice(operands[0], parts[1].get(kind, False), parts[2].get(kind, False)) for kind in kinds}
    if operation in ("add", "sum", "total"):
        return _of_sum(parts, _in_any_row if operation == "total" else some)
    if operation not in PARTIAL and not any(parts):
        return {}
    found: Conditions = {}
    is_finite = negation(some(condition for part in parts for condition in part.values()))
    if is_finite is not False:
        domain = _of_domain(operation, operands[0], operands[-1], with_poles)
        found = {kind: both(is_finite, condition) for kind, condition in domain.items()}
    for condition, outcome in _outcomes(ON_NUMBERS[operation], operands, with_poles):
        if isinstance(outcome, str) and outcome in (NAN, INF, MINUS_INF):
            found[outcome] = either(found.get(outcome, False), condition)
    return found


def conditions_of(a: Any, with_poles: bool = False) -> Conditions:
    if type(a) is not Node:
        return {} if math.isfinite(a) else {repr(float(a)): True}
    if a.is_finite:
        return {}
    known = a.graph.nonfinite[with_poles]
    if a.number not in known:
        for node in reached([a], lambda node: not node.is_finite and node.number not in known):
            known[node.number] = _possible(_of_node(node, with_poles))
    return known[a.number]  # type: ignore[no-any-return]


def is_kind(a: Any, *kinds: str) -> Any:
    """The condition that a value is one of these, at poles too."""
    return some(condition for kind, condition in conditions_of(a, with_poles=True).items() if kind in kinds)


def finite(a: Any) -> Any:
    return negation(is_kind(a, NAN, INF, MINUS_INF))


def is_missing(a: Any) -> Any:
    """The condition that a value is NaN, other than at a pole that the variables only pass through."""
    return conditions_of(a).get(NAN, False)


def is_plainly_finite(a: Any) -> bool:
    return a.is_finite if type(a) is Node else math.isfinite(a)


def only_finite(a: Any) -> Any:
    """A value that the real function never has as NaN or an infinity: it raises, or does not come to that step."""
    return a.graph.node("checked", a) if type(a) is Node and not a.is_finite else a


def _value(outcome: Outcome, operands: Sequence[Any]) -> Any:
    if isinstance(outcome, int):
        return operands[outcome]
    return outcome == "True" if outcome in ("True", "False") else float(outcome)


def completed(value: Any, on_numbers: Callable[..., Any], operands: Sequence[Any], is_step: bool) -> Any:
    """`value`, which is right for finite operands, with what `on_numbers` gives for the others.

    If it `is_step`, it is one operation of a model, and already undefined wherever the result is not finite.
    """
    found: dict[Outcome, Any] = {}
    for condition, outcome in _outcomes(on_numbers, operands, with_poles=False):
        if not is_step or outcome not in (NAN, INF, MINUS_INF):
            found[outcome] = either(found.get(outcome, False), condition)
    for outcome, condition in found.items():
        value = choice(condition, _value(outcome, operands), value)
    return value


def comparison(relation: Callable[[Any, Any], Any], on_numbers: Any) -> Callable[[Any, Any], Any]:
    """NumPy's meaning of `below`, `at_most` or `same`."""

    def compare(a: Any, b: Any) -> Any:
        if type(a) is not Node and type(b) is not Node:
            return bool(on_numbers(a, b))
        if is_plainly_finite(a) and is_plainly_finite(b):
            return relation(a, b)
        has_special_constant = any(type(each) is not Node and not math.isfinite(each) for each in (a, b))
        holds = relation(a, b)
        # `a == a` and `a < inf` are ways to ask whether a value is finite, so they count the poles.
        cases = list(_outcomes(on_numbers, (a, b), with_poles=a is b or has_special_constant))
        if has_special_constant:
            # The cases leave nothing over, and a model cannot compare with such a constant.
            holds = cases[-1][1] == "True"
        for condition, outcome in cases:
            holds = choice(condition, outcome == "True", holds)
        return holds

    return compare


less = comparison(below, np.less)
less_equal = comparison(at_most, np.less_equal)
equal = comparison(same, np.equal)
