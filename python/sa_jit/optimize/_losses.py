"""Robust losses, as residuals whose squares add up to the loss."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._native import FormulaError

# Keeps `rho(z)/z` from being 0/0.
_TRIFLE = 1e-30
# Each has `rho(z)/z`, where `z` is the square of a scaled residual.
_RATIOS = {
    "soft_l1": lambda z: 2 / (1 + np.sqrt(1 + z)),
    "huber": lambda z: (2 * np.sqrt(np.maximum(z, 1)) - 1) / np.maximum(z, 1),
    "cauchy": lambda z: np.log1p(z + _TRIFLE) / (z + _TRIFLE),
    "arctan": lambda z: np.arctan(z + _TRIFLE) / (z + _TRIFLE),
}


def checked(loss: Any, scale: Any) -> tuple[Any, float] | None:
    """A loss with its scale, or None for plain squares."""
    if not (callable(loss) or loss == "linear" or loss in _RATIOS):
        raise FormulaError(f"`loss` must be a function, linear or one of {', '.join(_RATIOS)}, not {loss!r}")
    if not scale > 0:
        raise FormulaError(f"`f_scale` must be positive, not {scale!r}")
    return None if loss == "linear" else (loss, float(scale))


def softened(residuals: Any, loss: Any, scale: float) -> Any:
    z = (residuals / scale) ** 2
    ratio = loss(z + _TRIFLE)[0] / (z + _TRIFLE) if callable(loss) else _RATIOS[loss](z)
    return residuals * np.sqrt(ratio)
