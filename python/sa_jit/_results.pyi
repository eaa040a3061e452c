from collections.abc import Sequence
from os import PathLike
from typing import Any, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._native import FittedModel
from ._notebook import Picture
from ._sources import Formula

class Record: ...

@type_check_only
class Hessian(Record):
    verdict: str
    basis: str
    eigenvalues: list[float]
    index: int
    zero_modes: int

@type_check_only
class Minimum(Record):
    value: float | None
    point: dict[str, float]
    hessian: Hessian
    share: float | None

@type_check_only
class Constraint(Record):
    label: str
    name: str | None
    active: bool
    violation: float | None
    multiplier: float | None

@type_check_only
class Seconds(Record):
    compile: float
    search: float
    total: float

@type_check_only
class Control(Record):
    entropy: float
    discount: float
    cells: int
    residual: float

@type_check_only
class Annealing(Record):
    E: float
    eta0: float
    theta: float
    time: float
    tamed: float
    rejected: float
    in_best_well: float | None
    schedule: str | None
    ratio: float | None
    capped: float | None
    control: Control | None

@type_check_only
class Moment(Record):
    chain_steps: int
    best: float | None
    temperature: float | None

@type_check_only
class Run(Record):
    method: str
    seed: int
    chains: int
    agreeing: int | None
    chain_steps: int
    stop: str
    seconds: Seconds
    annealing: Annealing | None
    history: list[Moment]

@type_check_only
class Assumption(Record):
    holds: bool | None
    basis: str
    why: str

@type_check_only
class Assumptions(Record):
    nondegenerate: Assumption
    growth: Assumption
    curvature: Assumption
    unique_minimum: Assumption
    unique_saddles: Assumption
    dominant_barrier: Assumption
    lipschitz: Assumption

@type_check_only
class Theory(Record):
    E: float
    delta: float
    critical_depth: float | None
    critical_depth_basis: str
    applies: bool | None
    above_critical_depth: bool | None
    rate: float | None
    best_E: float | None
    steps_qualify: bool | None
    assumptions: Assumptions | None

@type_check_only
class Escape(Record):
    rate: float
    time: float | None

@type_check_only
class CriticalPoint(Record):
    point: dict[str, float]
    value: float | None
    index: int
    eigenvalues: list[float]
    verdict: str
    kind: str | None
    is_optimum: bool
    joins: list[int] | None
    also_joins: list[int]
    depth: float | None
    exit: int | None
    eyring_kramers: Escape | None

@type_check_only
class TailPoint(Record):
    t: float
    probability: float
    standard_error: float | None

@type_check_only
class Root(Record):
    point: dict[str, float]
    verified: bool
    digits: dict[str, str] | None
    shown: dict[str, float | None]

@type_check_only
class Digits(Record):
    value: str
    point: dict[str, str]

@type_check_only
class ClosedForms(Record):
    value: str | None
    point: dict[str, str | None]

@type_check_only
class Stat(Record):
    kind: str
    name: str
    calls: int
    work: int
    seconds: float
    gains: int

class Result(Record):
    schema: int
    variables: list[str]
    sense: str
    warnings: list[str]
    reading: str | None
    stats: Sequence[Stat]
    def __init__(self, text: str, report: str) -> None: ...
    def to_dict(self) -> dict[str, Any]: ...

class Drawn(Result):
    def _draw_from(self, problem: Any) -> None: ...
    def plot(self, path: str | PathLike[str] | None = None) -> Picture | None: ...

class Traced(Drawn):
    def __init__(self, text: str, report: str, trace: NDArray[np.float64] | None = None) -> None: ...
    @property
    def trace(self) -> NDArray[np.float64] | None: ...

class Solution(Traced):
    status: str
    value: float | None
    log_value: float | None
    point: dict[str, float] | None
    hessian: Hessian | None
    minima: list[Minimum]
    other_extrema: list[Minimum]
    more_ties: bool
    proved: bool
    attained: bool | None
    lower: float | None
    upper: float | None
    target_met: bool | None
    shown: dict[str, float | None]
    constraints: list[Constraint]
    bound_multipliers: dict[str, float | None]
    digits: Digits | None
    closed_form: ClosedForms | None
    std_errors: dict[str, float | None] | None
    shown_errors: dict[str, float | None] | None
    intervals: dict[str, list[float | None]] | None
    ci: float | None
    theory: Theory | None
    run: Run
    def _move_to(self, x: Any, fun: float) -> None: ...
    def _of_function(self, calls: int, untraced: str | None = None) -> Solution: ...
    @property
    def traced(self) -> bool | None: ...
    @property
    def nfev(self) -> int | None: ...
    @property
    def message(self) -> str | None: ...
    @property
    def fun(self) -> float | None: ...
    @property
    def x(self) -> NDArray[np.float64] | None: ...
    @property
    def success(self) -> bool: ...

class Proof(Drawn):
    proved: bool
    holds: bool | None
    inequality: bool
    lower: float | None
    upper: float | None
    point: dict[str, float] | None
    unverified_value: float | None
    unique: bool
    boxes: int | None
    attained: bool | None
    status: str
    stop: str
    seconds: float
    def __bool__(self) -> bool: ...

class Landscape(Drawn):
    status: str
    critical_points: list[CriticalPoint]
    complete: bool
    critical_depth: float | None
    critical_depth_basis: str
    deepest_trap: int | None
    assumptions: Assumptions
    eyring_kramers: Escape | None

class Tail(Traced):
    minimum: float
    start: dict[str, float]
    tail: list[TailPoint]
    theory: Theory
    run: Run | None
    schedule: str | None

class Sample(Result):
    tau: float
    mean: dict[str, float]
    variance: dict[str, float]
    mean_f: float | None
    run: Run
    def __init__(self, text: str, report: str, draws: NDArray[np.float64]) -> None: ...
    @property
    def draws(self) -> NDArray[np.float64]: ...

class Fit(Drawn):
    status: str | None
    runaways: list[str]
    parameters: dict[str, float | None]
    std_errors: dict[str, float | None]
    covariance: list[list[float | None]]
    correlation: list[list[float | None]]
    intervals: dict[str, list[float | None]] | None
    ci: float | None
    alternatives: list[Alternative]
    shown: dict[str, float | None]
    shown_errors: dict[str, float | None] | None
    rss: float
    reduced_chi_squared: float | None
    aic: float | None
    bic: float | None
    loss: float | None
    loss_function: str | None
    loss_scale: float | None
    rows: int
    degrees_of_freedom: int
    r_squared: float | None
    columns: list[str]
    sigma: str | None
    absolute_sigma: bool
    local: bool
    run: Run
    @property
    def success(self) -> bool: ...
    def _with_model(self, fitted: FittedModel, source: Formula, options: dict[str, Any]) -> Fit: ...
    def predict(self, data: Any) -> Any: ...
    @property
    def residuals(self) -> Any: ...
    def to_csv(self, path: str | PathLike[str]) -> None: ...

class Alternative(Record):
    parameters: dict[str, float]
    rss: float

class Roots(Result):
    roots: list[Root]
    count: int
    complete: bool
    stop: str
    seconds: float
