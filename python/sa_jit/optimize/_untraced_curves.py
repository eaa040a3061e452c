"""Fits a model that can only be called, with no start values. A call may be a whole simulation, so each one counts."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .._pointwise import Answer, Job, by_calls

# Shares of the data's variation: a fit that leaves less is exact, and one that leaves more may be far from the best.
EXACT = 1e-12
POOR = 0.1
# So many residuals can show a pattern. Noise has a correlation of neighbours within so many standard deviations of 0.
FEWEST_POINTS = 16
DEVIATIONS = 2.0


def _usual_start(lower: float, upper: float) -> float:
    """Where scipy begins, so that a script's model is known to work there."""
    if math.isfinite(lower):
        return lower / 2 + upper / 2 if math.isfinite(upper) else lower + 1
    return upper - 1 if math.isfinite(upper) else 1.0


def _leaves_only_noise(job: Job, misses: np.ndarray) -> bool:
    """Whether the residuals are small and have no pattern along `xdata`, so that no parameters can do much better."""
    x, y, weights, _, _ = job.objective.arguments
    if not isinstance(x, np.ndarray) or not x.shape == y.shape == misses.shape or np.ndim(weights) > 1:
        return False
    weights = np.ones(y.size) if weights is None else weights
    variation = np.sum(((y - np.average(y, weights=weights**2)) * weights) ** 2) if weights.any() else 0.0
    rss = misses @ misses
    if rss <= EXACT * variation:
        return True
    in_order = misses[np.argsort(x, kind="stable")]
    correlation = in_order[1:] @ in_order[:-1] / rss
    return bool(y.size >= FEWEST_POINTS and rss <= POOR * variation and correlation < DEVIATIONS / math.sqrt(y.size))


def _whole_curve(model: Callable[..., Any], size: int, x: Any, *parameters: float) -> Any:
    """An integrator that gives up returns the points that it reached. Such parameters are outside the problem."""
    curve = model(x, *parameters)
    return np.full(size, math.nan) if np.ndim(curve) == 1 and np.size(curve) < size else curve


def fit_by_calls(job: Job, why: str) -> Answer:
    """A descent comes first, and the global search follows unless the descent leaves only noise."""
    if job.start is not None:
        return by_calls(job, False, why)
    near = by_calls(replace(job, start=[_usual_start(lower, upper) for lower, upper, _ in job.variables]), True, why)
    if near.end == "settled" and _leaves_only_noise(job, near.outputs):
        return near
    model = functools.partial(_whole_curve, job.objective.function, job.objective.arguments[1].size)
    return by_calls(replace(job, objective=replace(job.objective, function=model)), False, why)
