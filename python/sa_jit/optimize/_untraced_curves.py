"""Fits a model that can only be called, with no start values. A call may be a whole simulation, so each one counts."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from .._pointwise import Answer, Job, by_calls
from ._allowance import Allowance
from ._solving import CLEARLY, search_by_calls

# Shares of the data's variation: a fit that leaves less is exact, and one that leaves more may be far from the best.
EXACT = 1e-12
POOR = 0.1
# So many residuals can show a pattern. Noise has a correlation of neighbours within so many standard deviations of 0.
FEWEST_POINTS = 16
DEVIATIONS = 2.0
# The seconds of calls that the search gets where only noise seems left. A narrow line can hide in noise.
BRIEF = 0.5
# A call is given up if it takes so many times as long as the descent's: at first, and after many were given up.
SLOW, LEAST_SLOW = 100, 10
# A call is taken to last at least so many seconds, so that a busy machine does not make it seem slow.
SHORTEST_CALL = 2e-3


def _usual_start(lower: float, upper: float) -> float:
    """Where scipy begins, so that a script's model is known to work there."""
    if math.isfinite(lower):
        return lower / 2 + upper / 2 if math.isfinite(upper) else lower + 1
    return upper - 1 if math.isfinite(upper) else 1.0


def _unexplained(job: Job, misses: np.ndarray) -> float:
    """The share of the data's variation that is left, if `xdata` and `ydata` are one curve."""
    x, y, weights, _, _ = job.objective.arguments
    if not isinstance(x, np.ndarray) or not x.shape == y.shape == misses.shape or np.ndim(weights) > 1:
        return math.inf
    weights = np.ones(y.size) if weights is None else weights
    variation = np.sum(((y - np.average(y, weights=weights**2)) * weights) ** 2) if weights.any() else 0.0
    return float(misses @ misses / variation) if variation > 0 else math.inf


def _seems_noise(x: np.ndarray, misses: np.ndarray) -> bool:
    """Whether the residuals have no pattern along `x`."""
    in_order = misses[np.argsort(x, kind="stable")]
    correlation = in_order[1:] @ in_order[:-1] / (misses @ misses)
    return bool(x.size >= FEWEST_POINTS and correlation < DEVIATIONS / math.sqrt(x.size))


def _whole_curve(model: Callable[..., Any], size: int, x: Any, *parameters: float) -> Any:
    """An integrator that gives up returns the points that it reached. Such parameters are outside the problem."""
    curve = model(x, *parameters)
    return np.full(size, math.nan) if np.ndim(curve) == 1 and np.size(curve) < size else curve


def fit_by_calls(job: Job, why: str) -> Answer:
    """A descent comes first. The search follows unless it fits exactly, and is brief if only noise seems left."""
    if job.start is not None:
        return search_by_calls(job, why)
    began = monotonic()
    near = by_calls(replace(job, start=[_usual_start(lower, upper) for lower, upper, _ in job.variables]), True, why)
    usual = max((monotonic() - began) / max(near.calls, 1), SHORTEST_CALL)
    left = _unexplained(job, near.outputs) if near.end == "settled" else math.inf
    if left <= EXACT:
        return near
    x, y, *_ = job.objective.arguments
    model = functools.partial(_whole_curve, job.objective.function, y.size)
    is_brief = job.time is None and left <= POOR and _seems_noise(x, near.outputs)
    least = LEAST_SLOW * usual
    allowed = Allowance(model, least, least, BRIEF) if is_brief else Allowance(model, SLOW * usual, least)
    found = search_by_calls(replace(job, objective=replace(job.objective, function=allowed)), why)
    if near.end == "settled" and not found.value < near.value * (1 - CLEARLY):
        return near
    # Calls that were given up may have barred the way down. Workers give them up on copies of their own.
    if allowed.has_given_up or job.workers is not None:
        return by_calls(replace(job, start=found.x.tolist(), time=None), True, why)
    return found
