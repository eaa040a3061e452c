"""Minimises a function point by point: on its template if a descent has one, and otherwise by calling it."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import numpy as np

from . import _arguments, _inputs, _native
from ._native import FormulaError
from ._templates import Variables, template_of
from ._trace.record import Call
from ._workers import Workers

# A solver that scipy keeps off the bounds stays inside them by this share of the range.
MARGIN = 1e-12
# A point, and its value.
Seen = tuple[np.ndarray, float]


@dataclass(slots=True)
class Job:
    """`Task` in `src/pointwise/task.rs` describes most of these."""

    objective: Call
    variables: Variables
    start: list[float] | None = None
    # Each with its two limits.
    constraints: Sequence[tuple[Call, Any, Any]] = ()
    is_squares: bool = False
    is_system: bool = False
    wants_curvature: bool = False
    looks_elsewhere: bool = False
    # Whether the function may fail on the bounds themselves.
    stays_inside: bool = False
    # The user's own slopes, with a row for each output.
    slopes: Callable[[np.ndarray], Any] | None = None
    # Whether the function itself returns them, after its values.
    has_pairs: bool = False
    # A hard limit on the calls, and one that leaves out those of tracing.
    maxfun: float | None = None
    most_calls: float | None = None
    target: float | None = None
    time: float | None = None
    seed: int | None = None
    workers: Any = None
    # It gets a point and its value, and returns whether to go on.
    callback: Callable[[np.ndarray, float], bool] | None = None
    began: float = field(default_factory=monotonic)

    def time_left(self) -> float | None:
        if self.time is not None and not self.time > 0:
            raise FormulaError(f"`time` must be a positive number, not {self.time}")
        return None if self.time is None else _inputs.time_left(self.time, self.began)

    def first_point(self) -> np.ndarray:
        return _native.first_point(self.variables, self.start)


@dataclass(slots=True)
class Answer:
    """`Outcome` in `src/pointwise/task.rs` describes most of these."""

    end: str
    x: np.ndarray
    value: float
    violation: float
    outputs: np.ndarray
    calls_for_slopes: int
    improvements: int
    minima: list[Seen]
    slopes: Any = None
    inverse: Any = None
    multipliers: Sequence[float] = ()
    elsewhere: Seen | None = None
    raised: BaseException | None = None
    # All the calls of the function with numbers.
    calls: int = 0
    # Why the function was called with numbers, or None if it was traced.
    untraced: str | None = None
    proved: bool = False
    # What the global search of a trace says of its end.
    verdict: str | None = None
    # The JSON and the report of a global search by calls.
    printed: tuple[str, str] | None = None

    @property
    def is_minimum(self) -> bool:
        return self.end in ("settled", "target") and self.violation == 0


@dataclass
class _Outputs:
    """All the outputs at a point."""

    objective: Call
    is_squares: bool
    # Each with the number of its outputs.
    constraints: list[tuple[Call, int]]
    size: int | None = None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.joined(self.objective.numbers(x.copy() if self.constraints else x), x)

    def joined(self, own: np.ndarray, x: np.ndarray) -> np.ndarray:
        """With the objective's own outputs given. As in scipy, constraints are never sent to a worker."""
        self.size = self.size or (own.size if self.is_squares else 1)
        if own.size != self.size or not own.size:
            # One NaN may stand for all the residuals.
            if own.size != 1 or math.isfinite(own[0]):
                wanted = "as many residuals each time" if self.is_squares else "one number"
                raise FormulaError(f"the function must return {wanted}, not {own.size}\n  {self.objective.place}")
        if not self.constraints:
            return own
        rows = (_arguments.spread("a constraint", call.numbers(x.copy()), count) for call, count in self.constraints)
        return np.concatenate([own, *rows])


class _Pairs:
    """A function that returns its values and their slopes. It keeps the latest slopes, to save a second call."""

    def __init__(self) -> None:
        self._x = b""
        self._slopes: Any = ()

    def values(self, function: Any, x: np.ndarray, arguments: tuple[Any, ...]) -> Any:
        self._x = x.tobytes()
        values, self._slopes = function(x, *arguments)
        return values

    def slopes(self, x: np.ndarray) -> Any:
        """Elsewhere they are left to differences, whose calls are counted."""
        return self._slopes if x.tobytes() == self._x else ()


def _sized(job: Job) -> tuple[_Outputs, list[tuple[float, float]]]:
    """The outputs, and the limits of each row. A first call of each constraint shows how many it has."""
    outputs, rows = _Outputs(job.objective, job.is_squares, []), []
    for k, (call, *ends) in enumerate(job.constraints):
        count = call.numbers(job.first_point()).size
        outputs.constraints.append((call, count))
        rows += _arguments.limits(f"constraint {k}", ends, count)
    return outputs, rows


def _request(job: Job, variables: Variables, rows: list[Any], calls: float, is_first: bool = False) -> tuple[Any, ...]:
    flags = job.is_squares, job.is_system, job.wants_curvature, job.looks_elsewhere, is_first
    time = None if job.time is None else job.time_left()
    limits = None if calls > 2**63 else int(max(calls, 0)), job.target, time, job.seed
    return variables, job.start, rows, flags, limits, job.callback


def _inside(job: Job) -> Variables:
    variables = []
    for (lower, upper, is_whole), x in zip(job.variables, job.first_point().tolist(), strict=True):
        finite = [end for end in (lower, upper) if math.isfinite(end)]
        margin = 0 if is_whole else MARGIN * (max((abs(x - end) for end in finite), default=0) or lower < upper)
        variables.append(
            (lower + margin, upper - margin, is_whole) if margin < (upper - lower) / 2 else (x, x, is_whole)
        )
    return variables


def _raising(answer: Answer) -> Answer:
    """Raises what ended the run. An error of the function at a point that only a look elsewhere tried is dropped."""
    raised = answer.raised
    if raised is None or (isinstance(raised, Exception) and answer.end == "settled"):
        return answer
    if isinstance(raised, KeyboardInterrupt):
        vars(raised).update(_answer=answer, _printed=answer.printed)
    raise raised


def by_calls(job: Job, is_local: bool, why: str, is_first: bool = False) -> Answer:
    """Calls the function with numbers. `why` says why it is not traced."""
    is_alone = job.workers is None or job.workers == 1
    if job.has_pairs and is_alone:
        pairs = _Pairs()
        job = replace(job, objective=replace(job.objective, through=pairs.values), slopes=pairs.slopes)
    outputs, rows = _sized(job)
    before = job.objective.count
    calls = min(math.inf if job.maxfun is None else job.maxfun - before, job.most_calls or math.inf)
    request = _request(job, _inside(job) if job.stays_inside else job.variables, rows, calls, is_first)

    # An exception of the user's slopes ends the run at the next call.
    failures: list[Exception] = []

    def one_by_one(points: list[np.ndarray], finished: list[Any]) -> None:
        if failures:
            raise failures[0]
        finished[0] = outputs(points[0])

    def on_workers(workers: Workers, points: list[np.ndarray], finished: list[Any]) -> None:
        for k, own in workers.each([x.copy() for x in points]):
            finished[k] = outputs.joined(own, points[k])

    def slopes(x: np.ndarray) -> np.ndarray:
        assert job.slopes is not None
        try:
            given = job.slopes(x)
        except Exception as why:
            failures.append(why)
            raise
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given, dtype=float).ravel("F")

    with contextlib.ExitStack() as stack:
        # The search goes where the function's author did not expect it.
        quieter: dict[str, Any] = {kind: "ignore" for kind, mode in np.geterr().items() if mode == "warn"}
        stack.enter_context(np.errstate(**quieter))
        if is_alone:
            given = slopes if job.slopes is not None and not rows else None
            fields, printed = _native.minimize_by_calls(request, one_by_one, given, is_local, 1, 1)
        else:
            workers = stack.enter_context(Workers(job.workers, job.objective.numbers))
            threads, batch = (1, workers.count * workers.batch) if is_local else (workers.count, workers.batch)
            evaluate = functools.partial(on_workers, workers)
            fields, printed = _native.minimize_by_calls(request, evaluate, None, is_local, threads, batch)
    answer = Answer(*fields)
    # Workers count on copies of their own.
    job.objective.calls[0] = before + answer.calls
    answer.untraced, answer.printed = why, printed
    return _raising(answer)


def descend(job: Job) -> Answer:
    """From the start to the minimum below it."""
    assert job.start is not None
    calls = [job.objective, *[each[0] for each in job.constraints]] if job.constraints else [job.objective]
    template, data, is_first = template_of(calls, job.variables, job.start)
    if isinstance(template, str):
        return by_calls(job, True, template, is_first)
    outputs, rows = _sized(job) if job.constraints else (job.objective.numbers, [])
    request = _request(job, job.variables, rows, job.most_calls or math.inf, is_first)
    fields = template.descend(request, data, outputs)
    if fields is None:
        return by_calls(job, True, "the function cannot be traced: its values are not those of its trace")
    answer = Answer(*fields)
    return answer if answer.raised is None else _raising(answer)
