"""A traced objective as its author wrote it, which has the last word on an answer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ._trace.check import Region
from ._trace.record import Call

# Steps to the points next to one, as shares of a coordinate: a few doubles, and a few thousand.
NUDGES = (1e-15, 1e-12)
# Over such a step, a rise by this share of the value and 1 is a jump.
JUMP = 1e-6


def _is_jump(value: float, to: float) -> bool:
    return not to - value <= JUMP * (abs(value) + 1)


@dataclass
class Original:
    call: Call
    region: Region

    def value(self, x: np.ndarray) -> float:
        """Infinite outside the problem."""
        value = float(self.call.at(x)[0])
        return value if math.isfinite(value) else math.inf

    def _neighbours(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """The nearest first. A tiny coordinate may be added to a number near 1, so it moves by that size too."""
        for sizes in (abs(x), np.maximum(abs(x), 1)):
            for step in (sign * share * sizes for share in NUDGES for sign in (1, -1)):
                yield self.region.nearest(x + step)
                for k in range(len(x)):
                    yield self.region.nearest(np.where(np.arange(len(x)) == k, x + step, x))

    def on_the_low_side(self, x: np.ndarray, value: float) -> tuple[np.ndarray, float]:
        """The point and the function's value there. If its rounding puts `x` behind a wall, it is one next to `x`."""
        here = self.value(x)
        if _is_jump(value, here):
            for nearby in self._neighbours(x):
                if not _is_jump(value, there := self.value(nearby)):
                    return nearby, there
        return x, here

    def has_wall_at(self, x: np.ndarray) -> bool:
        """Whether the function jumps up, or ends, right next to `x`."""
        here = self.value(x)
        return here < math.inf and any(
            _is_jump(here, self.value(nearby)) and not self.call.overflows_at(nearby) for nearby in self._neighbours(x)
        )
