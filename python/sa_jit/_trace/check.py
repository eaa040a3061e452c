"""Compares a model with the real functions that it was traced from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Any, NoReturn

import numpy as np

from .._native import Compiled, TraceError
from .record import Call

# docs/functions.md states these. Every trace is compared at a few points, and one that has a proof at many.
SAMPLES, SURVEY = 8, 256
# Up to so many choices of the integers are all tried.
SMALL_DOMAIN = 4096
# A slow function gets these seconds for the integers and for the other points, but no fewer points than this.
DOMAIN_SECONDS, SURVEY_SECONDS, LEAST_SURVEY = 1.0, 0.05, 64
_GOLDEN = (math.sqrt(5) - 1) / 2
# A model agrees with its function to this share of the value, or of the least that was sampled.
AGREEMENT, AGREEMENT_AT_ZERO = 1e-9, 1e-12
# Or to so many times its own rounding error, up to this share.
ROUNDING_ERRORS, MOST_ROUNDING = 100, 1e-4
# In a survey, a function may be below its model by this share of the model's height over the lower bound.
DIP = 0.1


@dataclass
class Region:
    """The variables' bounds, which of them are integers, and the start if there is one."""

    lower: np.ndarray
    upper: np.ndarray
    whole: np.ndarray
    start: np.ndarray | None

    def nearest(self, points: np.ndarray) -> np.ndarray:
        integers = np.clip(np.round(points), np.ceil(self.lower), np.floor(self.upper))
        return np.where(self.whole, integers, np.clip(points, self.lower, self.upper)) + 0.0

    def _spread(self, shares: np.ndarray, centre: np.ndarray, widths: Any, is_near: Any) -> np.ndarray:
        """Between the bounds. Where one is missing or the point `is_near`, within `widths` times the centre's size."""
        reach = widths * np.where(centre == 0, 1, abs(centre))
        low = np.where(np.isfinite(self.lower) & ~is_near, self.lower, np.maximum(centre - reach, self.lower))
        high = np.where(np.isfinite(self.upper) & ~is_near, self.upper, np.minimum(centre + reach, self.upper))
        return self.nearest(low * (1 - shares) + high * shares)

    @property
    def centre(self) -> np.ndarray:
        return np.clip(np.zeros(len(self.lower)) if self.start is None else self.start, self.lower, self.upper)

    def samples(self) -> np.ndarray:
        """Half are near the start, where a function that is seldom defined has values."""
        is_near = (np.arange(SAMPLES)[:, None] % 2 == 0) & (self.start is not None)
        shares = np.random.default_rng(0).random((SAMPLES, len(self.lower)))
        return self._spread(shares, self.centre, np.where(is_near, 0.1, 2), is_near)

    def all_integers(self, answer: np.ndarray) -> np.ndarray:
        """Each choice of the integers with the rest as in the answer, or none if there are too many."""
        least = np.ceil(self.lower[self.whole])
        counts = (np.floor(self.upper[self.whole]) - least + 1).tolist()
        size = int(math.prod(counts)) if counts and 0 < math.prod(counts) <= SMALL_DOMAIN else 0
        points = np.tile(answer, (size, 1))
        rest = np.arange(size)
        for k, first, count in zip(np.flatnonzero(self.whole), least, counts, strict=True) if size else ():
            points[:, k] = first + rest % count
            rest = rest // count
        return points

    def survey(self, answer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points, and whether each is a typical one. The others have bounds, zeros and round numbers in them."""
        random = np.random.default_rng(1)
        shape = (SURVEY, len(answer))
        kinds = np.arange(SURVEY)[:, None] % 8
        shares = random.random(shape)
        is_even = (0 < kinds[:, 0]) & (kinds[:, 0] < 6)
        # These leave no wide gap in any variable, even if the survey is cut short.
        steps = np.arange(1, is_even.sum() + 1).reshape(SURVEY // LEAST_SURVEY, -1, 1) * _GOLDEN % 1
        shares[is_even] = random.permuted(np.repeat(steps, len(answer), axis=2), axis=1).reshape(-1, len(answer))
        points = self._spread(shares, answer, 10 ** random.uniform(-2, 1, (SURVEY, 1)), kinds == 0)
        ends = np.where(random.random(shape) < 0.5, self.lower, self.upper)
        special = np.choose(random.integers(3, size=shape), [ends, np.round(points), np.zeros(shape)])
        points = np.where((kinds >= 6) & np.isfinite(special) & (random.random(shape) < 0.75), special, points)
        # A lower point often differs from the answer in one variable only.
        stays = (kinds % 2 == 1) & (np.arange(len(answer)) != random.integers(len(answer), size=(SURVEY, 1)))
        return self.nearest(np.where(stays, answer, points)), kinds[:, 0] < 6


def _shift(lower: float, upper: float) -> float:
    """What a model takes from a row that has only one end, so as to have that at zero."""
    ends = {lower, upper} - {-math.inf, math.inf}
    return ends.pop() if len(ends) == 1 else 0.0


class Check:
    """Each call has the number of its values. The first is the objective, and `limits` are those of the rest."""

    def __init__(
        self,
        calls: Sequence[tuple[Call, int]],
        model: Compiled,
        region: Region,
        limits: Sequence[tuple[float, float]] = (),
    ) -> None:
        self._calls, self._model, self._region = calls, model, region
        self._owners = [call for call, count in calls for _ in range(count)]
        self._low, self._high = np.reshape(limits, (-1, 2)).T
        self._shifts = np.array([0.0, *(_shift(*ends) for ends in limits)])
        self._surveyed: tuple[np.ndarray, np.ndarray] | None = None
        points = region.samples()
        expected = self._expected(points)
        sizes = abs(expected)
        self._least = np.nan_to_num(np.fmin.reduce(np.where(sizes > 0, sizes, math.nan), axis=0), posinf=0)
        self._compare(points, expected, *self._modelled(points))

    def _expected(self, points: np.ndarray, seconds: float = math.inf) -> np.ndarray:
        """A row for each point that there is time for."""
        rows = np.empty((len(points), len(self._owners)))
        end = monotonic() + seconds
        done = 0
        with np.errstate(all="ignore"):
            while done < len(points) and (done < LEAST_SURVEY or monotonic() < end):
                first = 0
                for call, count in self._calls:
                    values = call.values(points[done])
                    rows[done, first : first + count] = values if len(values) == count else np.resize(values, count)
                    first += count
                done += 1
        return rows[:done]

    def _modelled(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's values, and their rounding errors."""
        outputs = np.reshape([self._model._outputs(x) for x in points], (len(points), len(self._owners), 2))
        return outputs[..., 0] + self._shifts, outputs[..., 1]

    def at_answer(self, x: Any, value: float | None = None) -> None:
        points = np.array([x], dtype=float)
        values, errors = self._modelled(points)
        values[0, 0] = values[0, 0] if value is None else value
        self._compare(points, self._expected(points), values, errors, is_answer=True)

    def _compare(
        self, points: np.ndarray, expected: np.ndarray, values: np.ndarray, errors: np.ndarray, is_answer: bool = False
    ) -> None:
        with np.errstate(all="ignore"):
            rounding = np.fmin(ROUNDING_ERRORS * errors, MOST_ROUNDING * np.maximum(abs(expected), self._least))
            allowed = AGREEMENT * abs(expected) + AGREEMENT_AT_ZERO * self._least + rounding
            agrees = np.where(np.isfinite(expected), abs(values - expected) <= allowed, ~np.isfinite(values))
        for i, k in np.argwhere(~agrees):
            if is_answer or not self._owners[k].overflows_at(points[i]):
                _refuse(self._owners[k], points[i], f"{expected[i, k]}, but its trace gives {values[i, k]}")

    def all_over(self) -> None:
        """Compares them at many points, before a claim that a list of zeros is complete."""
        centre = self._region.nearest(self._region.centre)
        points, is_typical = self._region.survey(centre)
        points = np.vstack([self._region.all_integers(centre), points[is_typical]])
        expected = self._expected(points, DOMAIN_SECONDS)
        self._compare(points[: len(expected)], expected, *self._modelled(points[: len(expected)]))

    def before_proof(self, result: Any) -> None:
        """Looks for a point of the real function that is below the lower bound of a solution or a proof."""
        least = math.inf if result.status == "infeasible" else result.lower
        if least is None:
            return
        points, expected = self._surveyed = self._surveyed or self._survey(result.point, least)
        values, rows = expected[:, 0], expected[:, 1:]
        is_feasible = np.isfinite(expected).all(axis=1) & ((self._low <= rows) & (rows <= self._high)).all(axis=1)
        with np.errstate(all="ignore"):
            tops = values + AGREEMENT * (abs(values) + self._least[0])
        for i in np.flatnonzero(is_feasible & (tops < least)):
            # Between the integers, a proof is of real arithmetic, which a loss of digits does not disprove.
            error = 0.0 if self._region.whole.all() else np.nan_to_num(self._model._outputs(points[i])[0][1], posinf=0)
            if tops[i] + error < least:
                claim = "has no feasible point" if least == math.inf else f"has no value below {least}"
                _refuse(self._owners[0], points[i], f"{values[i]}, but its trace {claim}")

    def _survey(self, point: Mapping[str, float] | None, least: float) -> tuple[np.ndarray, np.ndarray]:
        """Many points, and the real values there."""
        region = self._region
        answer = region.nearest(np.array(list(point.values()), dtype=float) if point else region.centre)
        grid = region.all_integers(answer)
        on_grid = self._expected(grid, DOMAIN_SECONDS)
        if len(grid) and region.whole.all():
            return grid[: len(on_grid)], on_grid
        points, is_typical = region.survey(answer)
        expected = self._expected(points, SURVEY_SECONDS)
        for i in np.flatnonzero(is_typical[: len(expected)] & np.isfinite(expected).all(axis=1)):
            self._refuse_dip(points[i], expected[i, 0].item(), least)
        return np.vstack([grid[: len(on_grid)], points[: len(expected)]]), np.vstack([on_grid, expected])

    def _refuse_dip(self, x: np.ndarray, real: float, least: float) -> None:
        """Where the function is well below its model, it may be below the bound nearby. A loss of digits is less."""
        value = self._model.value(x)
        if value - real <= DIP * abs(value - least) + MOST_ROUNDING * max(abs(real), self._least[0]):
            return
        error = self._model._outputs(x)[0][1]
        is_rounding = error > 0 if math.isnan(value) else value - real <= ROUNDING_ERRORS * error
        if not is_rounding and not self._owners[0].overflows_at(x):
            _refuse(self._owners[0], x, f"{real}, but its trace gives {value}")


def _refuse(call: Call, x: np.ndarray, gives: str) -> NoReturn:
    where = np.array2string(x, threshold=8, separator=", ")
    if np.array_equal(call.at(x), call.at(x), equal_nan=True):
        why = f"at x = {where} it gives {gives}"
        remedy = "Look for an overflow or a loss of digits, or type the problem as a formula."
    else:
        why = f"two calls at x = {where} give different values"
        remedy = "Draw random numbers once, outside the function, and keep no state that changes its value."
    raise TraceError(f"the function cannot be traced: {why}\n  {call.place}\n{remedy}")
