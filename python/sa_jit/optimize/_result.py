"""Results and warnings, which are of scipy's classes where it is installed."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._pointwise import Answer


class _Result(dict[str, Any]):
    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __dir__(self) -> list[str]:
        return list(self)


class OptimizeWarning(UserWarning):
    """A better minimum was seen, or the covariance of a fit could not be estimated."""


if not TYPE_CHECKING:
    try:
        from scipy.optimize import OptimizeResult as _Result
        from scipy.optimize import OptimizeWarning as OptimizeWarning
    except ImportError:
        pass


class OptimizeResult(_Result):
    """A dict whose keys are attributes.

    Beside scipy's, `proved` says whether `x` is proved to be the global minimum, and `traced` whether the function ran
    as compiled code.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the result has no `{name}`; it has {', '.join(self)}")
        return self[name]

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(
            f"{key:>{width}}: " + str(value).replace("\n", "\n" + " " * (width + 2)) for key, value in self.items()
        )


class InverseHessian(np.ndarray):
    """An array that also has the methods of the operator that scipy's L-BFGS-B gives."""

    def todense(self) -> np.ndarray:
        return np.array(self)

    def matvec(self, vector: Any) -> np.ndarray:
        return np.asarray(self.todense() @ vector)


_ENDS = {
    "settled": "a minimum was found",
    "target": "the target was reached",
    "calls": "the limit on calls or iterations was reached",
    "time": "the time ran out",
    "interrupted": "`callback` raised `StopIteration`, or asked to stop early",
    "stuck": "no minimum was found: the descent could not go on",
    "unbounded": "no minimum: the function falls as far out as it was followed",
}


def message_of(answer: Answer) -> str:
    message = answer.verdict or _ENDS[answer.end]
    if answer.verdict is None and answer.violation > 0 and answer.end in ("settled", "stuck"):
        message = "no feasible point was found" if answer.value < math.inf else "no point with a value was found"
    return message if answer.untraced is None else f"{message}. It was called with numbers, since {answer.untraced}"


def result_of(answer: Answer, status: int | None = None) -> OptimizeResult:
    """The fields that every solver has, for a function of one value."""
    return OptimizeResult(
        message=message_of(answer),
        success=answer.is_minimum,
        status=int(not answer.is_minimum) if status is None else status,
        fun=answer.outputs.item(0) if answer.outputs.size else math.nan,
        x=answer.x,
        nit=answer.improvements,
        nfev=answer.calls,
        njev=answer.calls_for_slopes,
        proved=answer.proved,
        traced=answer.untraced is None,
    )


def curvature_of(answer: Answer) -> dict[str, np.ndarray]:
    """The fields `jac` and, if it is known, `hess_inv`."""
    fields = {"jac": np.full(len(answer.x), math.nan) if answer.slopes is None else answer.slopes[0].copy()}
    return fields if answer.inverse is None else fields | {"hess_inv": answer.inverse.view(InverseHessian)}
