"""The commands' signatures. The native module does the work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from time import monotonic
from typing import Any, Literal

from . import _inputs, _native
from ._inputs import Columns
from ._results import Fit, Landscape, Proof, Roots, Sample, Solution, Tail

Numbers = Mapping[str, float]
# Each value is a number, a vector or a matrix.
Settings = Mapping[str, Any]
# What is left of a time limit that reading has used up, since a limit must be positive.
_LEAST_TIME = 1e-9


def _items(mapping: Mapping[str, Any] | None) -> list[tuple[str, Any]]:
    """A Series serves too, though it has no truth value."""
    return [] if mapping is None else list(mapping.items())


def _source(
    text: str, set: Settings | None, show: str | Iterable[str], data: Columns | None, column: Mapping[str, Any] | None
) -> tuple[Any, ...]:
    if not isinstance(text, str):
        raise TypeError(f"a formula is text, not {type(text).__name__}; for a sympy expression, pass its str()")
    return (
        text,
        [(name, _inputs.setting(name, value)) for name, value in _items(set)],
        [show] if isinstance(show, str) else list(show),
        None if data is None else _inputs.columns(data),
        [(name, str(header)) for name, header in _items(column)],
    )


def _keywords(scope: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scope.items() if name != "self"}


class Problem(_native.Compiled):
    """A formula that is read once, to be evaluated or solved many times. Threads can share it.

    `set` overrides definitions, fixes variables, or gives a name a vector or a matrix. `show` names definitions to
    report at the best point. `data` gives columns, which the formula reads as vectors, and `column` maps a name in the
    formula to a header.

    Every command takes `time` (seconds to spend), `seed`, and `threads` (by default, all cores).
    """

    _source: tuple[Any, ...]

    def __new__(
        cls,
        problem: str,
        *,
        set: Settings | None = None,
        show: str | Iterable[str] = (),
        data: Columns | None = None,
        column: Mapping[str, str | int] | None = None,
    ) -> Problem:
        return cls._from_source(_source(problem, set, show, data, column))

    @classmethod
    def _from_source(cls, source: tuple[Any, ...], time: float | None = None) -> Problem:
        problem = super().__new__(cls, source, {"time": time})
        problem._source = source
        return problem

    def _ordered(self, x: Any) -> Any:
        """The native methods call this for a point that is not a plain array, list, tuple or number."""
        return _inputs.point(x, self.variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_source, (self._source,)

    def __repr__(self) -> str:
        return f"Problem({str(self)!r})"

    def minimize(
        self,
        *,
        target: float | None = None,
        std_errors: bool = False,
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
    ) -> Solution:
        """Finds the global minimum, or after `maximize` the global maximum.

        It stops at the first point as good as `target`. `std_errors` treats the formula as a negative log-likelihood.
        `E` runs Langevin annealing at the temperature E/ln(e + t), with steps eta0 k^-theta, in place of the automatic
        search; `schedule` gives the temperature as a formula of t instead. `method` may also be "underdamped",
        "exchange", "infinite-swapping", "levy", "state-dependent" or "control". `trace` keeps some chains' paths.
        """
        return Solution(*self._minimize(_keywords(locals())))

    def prove(
        self,
        *,
        tol: float | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Proof:
        """Encloses the global minimum by interval arithmetic, to the relative gap `tol` (by default 1e-6)."""
        return Proof(*self._prove(_keywords(locals())))

    def landscape(
        self,
        *,
        tau: float | None = None,
        time: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Landscape:
        """Finds the critical points and the critical depth; with `tau`, the rates of escape at that temperature."""
        return Landscape(*self._landscape(_keywords(locals())))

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
    ) -> Sample:
        """Draws from the Gibbs measure, whose density is proportional to exp(-f/tau)."""
        return Sample(*self._sample(_keywords(locals())))


def minimize(
    problem: str,
    *,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    data: Columns | None = None,
    column: Mapping[str, str | int] | None = None,
    **options: Any,
) -> Solution:
    """Finds a formula's global minimum. The keywords are those of `Problem` and of `Problem.minimize`."""
    started, time = monotonic(), options.get("time")
    read = Problem._from_source(_source(problem, set, show, data, column), time)
    if time is not None:
        options["time"] = max(time - (monotonic() - started), _LEAST_TIME)
    return read.minimize(**options)


def fit(
    model: str,
    data: Columns,
    *,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    column: Mapping[str, str | int] | None = None,
    sigma: str | None = None,
    absolute_sigma: bool = False,
    start: Numbers | None = None,
    time: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Fit:
    """Fits a model such as "y ~ a exp(-b x)" by least squares, with no start values.

    Names that are not columns of `data` are parameters. `sigma` names a column of uncertainties, which count as
    relative unless `absolute_sigma` is true. Rows with a missing value are left out, with a warning.
    """
    options = dict(sigma=sigma, absolute_sigma=absolute_sigma, start=start, time=time, seed=seed, threads=threads)
    return Fit(*_native.fit(_source(model, set, show, data, column), options))


def solve(
    equations: str,
    *,
    set: Settings | None = None,
    show: str | Iterable[str] = (),
    data: Columns | None = None,
    column: Mapping[str, str | int] | None = None,
    time: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> Roots:
    """Lists the real solutions of equations such as "x^2 + y^2 = 4; x y = 1". The keywords are those of `Problem`."""
    options = dict(time=time, seed=seed, threads=threads)
    return Roots(*_native.solve(_source(equations, set, show, data, column), options))
