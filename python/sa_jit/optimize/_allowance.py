"""Limits the time of a model's calls. A simulation may never return from parameters that a search tries."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import Any


class _Overdue(BaseException):
    """Like an interrupt, it passes through a model's `except Exception`."""


@dataclass
class Allowance:
    """A model whose value is NaN in a call that takes over `each` seconds, and in all once `left` are used up.

    Each call that is given up halves `each`, down to `least`.
    """

    model: Callable[..., Any]
    each: float
    least: float
    left: float = math.inf
    has_given_up: bool = False

    def __call__(self, *arguments: Any) -> Any:
        began, tracer = monotonic(), sys.gettrace()

        def on_entering_a_function(*_: Any) -> None:
            if monotonic() - began >= min(self.each, self.left):
                raise _Overdue

        # Unlike a signal, this works on any thread and any system.
        sys.settrace(on_entering_a_function)
        try:
            return self.model(*arguments)
        except _Overdue:
            self.each, self.has_given_up = max(self.each / 2, self.least), True
            return math.nan
        finally:
            sys.settrace(tracer)
            self.left -= monotonic() - began
