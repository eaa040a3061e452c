"""States a problem, with its constraints and integers, for SCIP."""

import itertools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyscipopt

from . import formula


@dataclass
class Result:
    can_state: bool
    seconds: float | None = None
    """Of its solve, if it closed the gap."""


def _power(base: Any, exponent: Any) -> Any:
    return base**exponent if isinstance(exponent, float) else pyscipopt.exp(exponent * pyscipopt.log(base))


FUNCTIONS = {name: getattr(pyscipopt, name) for name in ("sqrt", "exp", "log", "sin", "cos")} | {"pow": _power}


def _rows(line: str) -> Iterator[tuple[str, str]]:
    """Each comparison in a constraint, as its operator and its left side less its right."""
    pieces = re.split(r"(<=|>=|==)", line.removeprefix("subject to"))
    for (left, right), relation in zip(itertools.pairwise(pieces[::2]), pieces[1::2], strict=True):
        yield relation, f"({left}) - ({right})"


def _statements(line: str) -> list[str]:
    """Bounds on a list of names, one name at a time."""
    listed = re.fullmatch(r"(\w+(?:, \w+)+)( in .*| [<>]= .*)", line)
    return [name + listed[2] for name in listed[1].split(", ")] if listed else [line]


def solve(text: str, seconds: float, gap: float) -> Result:
    """Each statement has a line of its own, the objective begins with `minimize`, and no constraint has an index."""
    lines = [statement for line in text.splitlines() for statement in _statements(line)]
    whole = {name for line in lines if line.startswith("integer ") for name in re.findall(r"\w+", line)[1:]}
    given = [line for line in lines if not line.startswith(("subject to", "integer ", "var "))]
    definitions = "\n".join(line for line in given if not line.startswith("minimize"))
    rows = [row for line in lines if line.startswith("subject to") for row in _rows(line)]
    parts = [formula.load("\n".join(given)), *(formula.load(f"{definitions}\nminimize {row}") for _, row in rows)]

    model = pyscipopt.Model()
    model.hideOutput()
    bounds = {key: side for part in parts for key, side in zip(part.keys, part.bounds, strict=True)}
    variables = {
        key: model.addVar(lb=low, ub=high, vtype="I" if key[0] in whole else "C") for key, (low, high) in bounds.items()
    }
    objective = model.addVar(lb=None)
    model.setObjective(objective)

    def expression(part: formula.Problem) -> Any:
        # SCIP treats a polynomial best as such, but its other operations need general expressions.
        plain = [variables[key] for key in part.keys]
        is_polynomial = not re.search(r"sqrt|exp|log|sin|cos|pow|abs|/|\*\* *(?!2\b)", part.source)
        return part.over(FUNCTIONS)(plain if is_polynomial else list(map(pyscipopt.scip.buildGenExprObj, plain)))

    try:
        model.addCons(expression(parts[0]) <= objective)
        for (relation, _), value in zip(rows, map(expression, parts[1:]), strict=True):
            model.addCons(value <= 0 if relation == "<=" else value >= 0 if relation == ">=" else value == 0)
    except (TypeError, NotImplementedError, ValueError):
        return Result(can_state=False)
    model.setParams({"limits/time": seconds, "limits/absgap": gap})
    start = time.perf_counter()
    try:
        model.optimize()
    except Exception:  # pyscipopt raises nothing more specific
        return Result(can_state=True)
    is_closed = model.getStatus() in ("optimal", "gaplimit")
    return Result(can_state=True, seconds=time.perf_counter() - start if is_closed else None)
