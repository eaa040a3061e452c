"""The commands' signatures. The native module does the work."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, Literal

from . import _inputs, _native
from ._inputs import Data
from ._results import Fit, Landscape, Proof, Roots, Sample, Solution, Tail
from ._sources import Formula, NlFile, Recording, Source, from_old_pickle

Numbers = Mapping[str, float]
# Each value is a number, a vector or a matrix.
Settings = Mapping[str, Any]


def _items(mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """A Series serves too, though it has no truth value."""
    return [] if mapping is None else list(mapping.items())


def _formula(
    text: Any,
    set: Settings | None,
    show: str | Iterable[str],
    data: Data | None,
    column: Mapping[str, Any] | None,
    where: str | None,
    sheet: str | None = None,
    lines: tuple[int, int] | None = None,
) -> Formula:
    return Formula(
        _inputs.formula(text),
        [(name, _inputs.setting(name, value)) for name, value in _items(set)],
        [show] if isinstance(show, str) else list(show),
        None if data is None else _inputs.table(data, sheet, lines),
        [(name, str(header)) for name, header in _items(column)],
        where,
    )


def _keywords(scope: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scope.items() if name != "self"}


def _refuse(kind: str, remedy: str, **keywords: Any) -> None:
    for name, value in keywords.items():
        if value is not None and not (isinstance(value, (tuple, list)) and not value):
            raise _native.FormulaError(f"`{name}` does not go with {kind}; {remedy}")


@contextlib.contextmanager
def _keeping_the_best() -> Iterator[None]:
    """After Ctrl-C, the exception has the solution so far as its `result`."""
    try:
        yield
    except KeyboardInterrupt as interruption:
        if printed := vars(interruption).pop("_printed", None):
            vars(interruption)["result"] = Solution(*printed)
        raise


class Problem(_native.Compiled):
    """A formula that is read once, to be evaluated or solved many times. Threads can share it.

    `set` overrides definitions, fixes variables, or gives a name a vector or a matrix. `show` names definitions to
    report at the best point. `data` gives columns, which the formula reads as vectors, and `column` maps a name in the
    formula to a header. `where` is a condition that picks rows, such as "x > 3".

    The formula may be a sympy expression. `bounds` has a pair for each variable, in their natural order.

    Every command takes `time` (seconds to spend), `seed`, `threads` (by default, all cores), and `stats`, which lists
    the work, time and gains of each phase, method and contractor.
    """

    _source: Source
    _bounds: list[tuple[float, float]] | None
    # A traced function has a start, a check that compares an answer with it, and the function itself.
    # A pickle keeps only the start.
    _start: Numbers | None = None
    _check: Any = None
    _original: Any = None

    def __new__(
        cls,
        problem: Any,
        *,
        bounds: Any = None,
        set: Settings | None = None,
        show: str | Iterable[str] = (),
        data: Data | None = None,
        column: Mapping[str, str | int] | None = None,
        where: str | None = None,
    ) -> Problem:
        return cls._read(_formula(problem, set, show, data, column, where), None, _inputs.pairs(bounds))

    @classmethod
    def from_function(
        cls,
        function: Callable[..., Any],
        bounds: Any = None,
        *,
        x0: Any = None,
        args: Any = (),
        constraints: Any = (),
        integrality: Any = None,
    ) -> Problem:
        """Traces `function(x, *args)`, or raises `TraceError`. The keywords take scipy's forms.

        `bounds` or `x0` shows how many variables there are. They are called `x[0]`, `x[1]` and so on. A function
        that returns a vector can only be solved for its zeros.
        """
        from ._arguments import as_tuple
        from ._functions import job_of
        from ._trace.record import Call

        job = job_of(Call(function, as_tuple(args)), bounds, x0, constraints, integrality)
        return cls._from_job(job, may_be_system=True)

    @classmethod
    def _from_job(cls, job: Any, allowance: Any = None, may_be_system: bool = False) -> Problem:
        from ._functions import traced

        problem: Problem
        problem, check, original, start = traced(cls._read, job, allowance, may_be_system)
        problem._check, problem._original, problem._start = check, original, start
        return problem

    @classmethod
    def from_nl(cls, path: str | os.PathLike[str]) -> Problem:
        """Reads a model that AMPL, Pyomo or JuMP wrote, with the names in the `.col` and `.row` files beside it."""
        beside = (Path(path).with_suffix(ending) for ending in (".col", ".row"))
        names, labels = (file.read_text("utf-8-sig", "replace") if file.exists() else "" for file in beside)
        return cls._read(NlFile(Path(path).read_bytes(), names, labels))

    @classmethod
    def _read(
        cls, source: Source, time: float | None = None, bounds: list[tuple[float, float]] | None = None
    ) -> Problem:
        problem = super().__new__(cls, source.unread(), bounds, {"time": time})
        problem._source = source
        problem._bounds = bounds
        return problem

    @classmethod
    def _from_source(cls, fields: tuple[Any, ...], *rest: Any) -> Problem:
        """The pickles of releases up to 0.2 call this."""
        return cls._read(from_old_pickle(fields), *rest)

    def _ordered(self, x: Any) -> Any:
        """The native methods call this for a point that is not a plain array, list, tuple or number."""
        return _inputs.point(x, self.variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._read, (self._source, None, self._bounds), {"_start": self._start}

    def __repr__(self) -> str:
        return f"Problem({str(self)!r})"

    def _refuse_system(self) -> None:
        if isinstance(self._source, Recording) and self._source.is_system:
            raise _native.TraceError("the objective must return one number; `solve` lists the zeros of a vector")

    def minimize(
        self,
        *,
        target: float | None = None,
        digits: int | None = None,
        std_errors: bool = False,
        ci: float | None = None,
        start: Numbers | None = None,
        method: str | None = None,
        E: float | Literal["auto"] | None = None,
        delta: float | None = None,
        eta0: float | None = None,
        theta: float | None = None,
        schedule: str | None = None,
        power: float | None = None,
        ratio: float | None = None,
        level: float | None = None,
        alpha: float | tuple[float, float] | None = None,
        entropy: float | None = None,
        discount: float | None = None,
        trace: bool = False,
        chains: int | None = None,
        steps: int | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        stats: bool = False,
        workers: Any = None,
    ) -> Solution:
        """Finds the global minimum, or after `maximize` the global maximum.

        It stops at the first point as good as `target`. `std_errors` treats the formula as a negative log-likelihood,
        and so does `ci=95`, which adds profile intervals. `digits` adds so many verified digits.
        `E` runs Langevin annealing at the temperature E/ln(e + t), with steps eta0 k^-theta, in place of the automatic
        search; `schedule` gives the temperature as a formula of t instead. `method` may also be "underdamped",
        "exchange", "infinite-swapping", "levy", "state-dependent" or "control". `trace` keeps some chains' paths.

        `workers` is a number of processes, a map or an executor. Each makes its own search, and their evidence is
        pooled. After Ctrl-C, the exception's `result` is the solution so far.
        """
        start = start if start is not None or method or E else self._start
        options = _keywords(locals())
        del options["workers"]
        self._refuse_system()
        with _keeping_the_best():
            if workers is None or workers == 1:
                solution = Solution(*self._minimize(options))
            else:
                from ._pooling import spread

                solution = Solution(*spread(self, options, workers))
        solution._draw_from(self)
        if self._original and solution.point and solution.value is not None:
            solution._move_to(*self._original.on_the_low_side(solution.x, solution.value))
        if self._check and solution.status == "minimum":
            self._check.at_answer(solution.x, solution.value)
        if self._check and solution.proved:
            self._check.before_proof(solution)
        return solution

    def prove(
        self,
        *,
        tol: float | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        stats: bool = False,
    ) -> Proof:
        """Encloses the global minimum by interval arithmetic, to the relative gap `tol` (by default 1e-6)."""
        self._refuse_system()
        proof = Proof(*self._prove(_keywords(locals())))
        proof._draw_from(self)
        if self._check and proof.status == "minimum" and proof.point:
            self._check.at_answer(list(proof.point.values()))
        if self._check and (proof.proved or proof.status == "minimum"):
            self._check.before_proof(proof)
        return proof

    def solve(
        self, *, time: float | None = None, seed: int | None = None, threads: int | None = None, stats: bool = False
    ) -> Roots:
        """Lists the zeros of a function within its bounds and constraints. `sa_jit.solve` takes typed equations."""
        options = _keywords(locals())
        if not isinstance(self._source, Recording):
            raise _native.FormulaError("only a function has zeros to list; give equations to `sa_jit.solve`")
        roots: Any = Roots(*_native.solve(self._source.as_system().unread(), options))
        for root in roots.roots if self._check else ():
            self._check.at_answer(list(root.point.values()))
        if self._check and roots.complete:
            self._check.all_over()
        return roots  # type: ignore[no-any-return]

    def landscape(
        self,
        *,
        tau: float | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        stats: bool = False,
    ) -> Landscape:
        """Finds the critical points and the critical depth; with `tau`, the rates of escape at that temperature."""
        landscape = Landscape(*self._landscape(_keywords(locals())))
        landscape._draw_from(self)
        return landscape

    def tail(
        self,
        *,
        E: float | Literal["auto"] | None = None,
        delta: float | None = None,
        times: Sequence[float] | None = None,
        exact: bool = False,
        method: str | None = None,
        start: Numbers | None = None,
        eta0: float | None = None,
        theta: float | None = None,
        schedule: str | None = None,
        power: float | None = None,
        ratio: float | None = None,
        level: float | None = None,
        alpha: float | tuple[float, float] | None = None,
        entropy: float | None = None,
        discount: float | None = None,
        trace: bool = False,
        chains: int | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        stats: bool = False,
    ) -> Tail:
        """Measures P(f > min f + delta) at `times`: over chains, or with `exact` from the Fokker-Planck equation."""
        return Tail(*self._tail(_keywords(locals())))

    def sample(
        self,
        *,
        tau: float,
        start: Numbers | None = None,
        eta0: float | None = None,
        chains: int | None = None,
        steps: int | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        stats: bool = False,
    ) -> Sample:
        """Draws from the Gibbs measure, whose density is proportional to exp(-f/tau)."""
        return Sample(*self._sample(_keywords(locals())))


def _read_in_time(source: Formula, bounds: Any, options: dict[str, Any]) -> tuple[Problem, dict[str, Any]]:
    """The problem, and the options with the `time` that reading has left."""
    started, time = monotonic(), options.get("time")
    problem = Problem._read(source, time, _inputs.pairs(bounds))
    return problem, options if time is None else options | {"time": _inputs.time_left(time, started)}


def _minimize_function(job: Any, options: dict[str, Any]) -> Solution:
    """A function that cannot be traced is called with numbers, unless an option needs its formula."""
    from ._functions import allowance_of
    from ._pointwise import by_calls

    given = {name for name, value in options.items() if value is not None and value is not False}
    may_be_called = given <= {"time", "seed", "threads", "target", "workers"}
    job.time, job.seed, job.target, job.workers = map(options.get, ("time", "seed", "target", "workers"))
    try:
        problem = Problem._from_job(job, allowance_of(job) if may_be_called else None)
        return problem.minimize(**options | {"time": job.time_left()})._of_function(job.objective.count)
    except _native.TraceError as why:
        if not may_be_called:
            raise
        reason = str(why)
    with _keeping_the_best():
        answer = by_calls(job, False, reason)
    assert answer.printed is not None
    return Solution(*answer.printed)._of_function(job.objective.count, reason)


def minimize(
    problem: Any,
    *,
    bounds: Any = None,
    x0: Any = None,
    args: Any = (),
    constraints: Any = (),
    integrality: Any = None,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    data: Data | None = None,
    column: Mapping[str, str | int] | None = None,
    where: str | None = None,
    **options: Any,
) -> Solution:
    """Finds the global minimum of a formula, a sympy expression or a function.

    The keywords are those of `Problem` or `Problem.from_function`, and of `Problem.minimize`. A function that cannot be
    traced is called with numbers. The solution's `traced` is then false, and its `message` says why.
    """
    if _inputs.is_function(problem):
        from ._arguments import as_tuple
        from ._functions import job_of
        from ._trace.record import Call

        _refuse("a function", "pass them to it with `args`", set=set, show=show, data=data, column=column, where=where)
        return _minimize_function(job_of(Call(problem, as_tuple(args)), bounds, x0, constraints, integrality), options)
    _refuse("a formula", "write them into it", args=args, constraints=constraints, integrality=integrality)
    read, options = _read_in_time(_formula(problem, set, show, data, column, where), bounds, options)
    if x0 is not None:
        options["start"] = _inputs.start(x0, read.variables)
    return read.minimize(**options)


def prove(
    problem: Any,
    *,
    bounds: Any = None,
    set: Settings | None = None,
    data: Data | None = None,
    column: Mapping[str, str | int] | None = None,
    where: str | None = None,
    **options: Any,
) -> Proof:
    """Encloses the global minimum of a formula, or decides an inequality such as "exp(x) >= 1 + x".

    Further keywords are those of `Problem.prove`. An inequality's result is true only if it holds.
    """
    read, options = _read_in_time(_formula(problem, set, (), data, column, where), bounds, options)
    return read.prove(**options)


def fit(
    model: Any,
    data: Data,
    *,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    column: Mapping[str, str | int] | None = None,
    where: str | None = None,
    sheet: str | None = None,
    lines: tuple[int, int] | None = None,
    sigma: Any = None,
    absolute_sigma: bool = False,
    loss: Literal["huber", "cauchy", "soft_l1"] | None = None,
    loss_scale: float | None = None,
    ci: float | None = None,
    start: Numbers | None = None,
    local: bool = False,
    time: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    stats: bool = False,
) -> Fit:
    """Fits a model such as "y ~ a exp(-b x)" by least squares, with no start values.

    `data` has columns, or is the path of a table or a workbook, or a list of paths to stack. Names that are not columns
    are parameters. Columns may be complex, and `where` is a condition that picks rows. `sigma` is a column, a formula
    or an array of uncertainties, or one for each `~`. They count as relative unless `absolute_sigma` is true. `ci=95`
    adds profile intervals, and `local` only descends from `start`. Rows with a missing value are left out, with a
    warning.
    """
    if _inputs.is_function(model):
        raise TypeError("a model is text, such as 'y ~ a x + b'; for a function, use sa_jit.optimize.curve_fit")
    data, sigma = _inputs.with_sigma(data, sigma)
    source = _formula(model, set, show, data, column, where, sheet, lines)
    weighting = dict(sigma=sigma, absolute_sigma=absolute_sigma, loss=loss, loss_scale=loss_scale)
    options = dict(weighting, ci=ci, start=start, local=local, time=time, seed=seed, threads=threads, stats=stats)
    text, report, fitted = _native.fit(source.unread(), options)
    return Fit(text, report)._with_model(fitted, source, weighting)


def solve(
    equations: Any,
    *,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    data: Data | None = None,
    column: Mapping[str, str | int] | None = None,
    where: str | None = None,
    digits: int | None = None,
    time: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    stats: bool = False,
) -> Roots:
    """Lists the real solutions of equations such as "x^2 + y^2 = 4; x y = 1". The keywords are those of `Problem`."""
    options = dict(digits=digits, time=time, seed=seed, threads=threads, stats=stats)
    return Roots(*_native.solve(_formula(equations, set, show, data, column, where).unread(), options))
