"""Moves an answer by its last digits, so that a test such as `g(x) >= 0` holds of it as the user computes that."""

from __future__ import annotations

import numpy as np

from .._pointwise import Answer, Job

# A dense Jacobian by differences is worth it up to so many variables.
MOST_VARIABLES = 150
# As shares of a variable's size: the step of a difference, and how far inside the moves aim in turn.
STEP = 1e-7
MARGINS = (1e-15, 1e-14, 1e-13, 1e-11)
# A constraint within this share of what the variables add to it is held too. No variable moves by more.
NEAR = 1e-7


def _rooms(job: Job, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far inside each finite limit the point is, and whether that is of an inequality."""
    rooms, kinds = [], []
    for call, *ends in job.constraints:
        values, lower, upper = np.broadcast_arrays(call.at(x), *(np.ravel(end).astype(float) for end in ends))
        for room, has_limit in (values - lower, np.isfinite(lower)), (upper - values, np.isfinite(upper)):
            rooms.append(room[has_limit])
            kinds.append((lower < upper)[has_limit])
    return np.concatenate(rooms), np.concatenate(kinds)


def move_inside(job: Job, answer: Answer) -> None:
    x = answer.x
    rooms, is_inequality = _rooms(job, x)
    lower, upper, whole = np.transpose(job.variables)
    sizes = np.maximum(abs(x), STEP * abs(x).max()) + STEP**2
    free = np.flatnonzero((whole == 0) & (lower < x - NEAR * sizes) & (x + NEAR * sizes < upper))
    is_spent = job.maxfun is not None and job.objective.count >= job.maxfun
    if not (rooms[is_inequality] < 0).any() or not 0 < len(free) <= MOST_VARIABLES or is_spent:
        return
    moves = np.eye(len(x))[free] * sizes
    slopes = np.transpose([_rooms(job, x + STEP * move)[0] - rooms for move in moves]) / STEP
    reaches = abs(slopes).sum(axis=1)
    held = (rooms < NEAR * reaches) & (reaches > 0)
    for margin in MARGINS if np.isfinite(slopes).all() else ():
        wanted = np.where(is_inequality, margin, 0) - rooms / np.where(held, reaches, 1)
        shares = np.linalg.lstsq(slopes[held] / reaches[held, None], wanted[held], rcond=NEAR)[0]
        moved = x + shares @ moves
        if abs(shares).max() < NEAR and (_rooms(job, moved)[0][is_inequality] >= 0).all():
            outputs = job.objective.at(moved)
            if abs(outputs[0] - answer.value) <= NEAR * (abs(answer.value) + 1):
                answer.x, answer.value, answer.outputs = moved, outputs.item(0), outputs
            return
