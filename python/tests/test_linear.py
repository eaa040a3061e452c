"""Linear programs, with integers and without, against HiGHS."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, sparse

import sa_jit


def linear(weights, columns):
    return " ".join(f"{weight:+g} x{column}" for weight, column in zip(weights, columns, strict=True))


def program(seed, rows, columns, whole_share, equal_share=0.1):
    """Sparse rows round a known point, so that there is one. Returns the text, and the arguments of `milp`."""
    random = np.random.default_rng(seed)
    is_whole = random.random(columns) < whole_share
    uppers = random.choice([1, 4, 30], columns)
    known = np.floor(random.random(columns) * (uppers + 1))
    costs = random.integers(-20, 21, columns) / 4
    places = (
        np.arange(rows)[:, None] * columns // rows + np.sort(random.random((rows, 12)).argsort()[:, :4])
    ) % columns
    weights = random.choice([-7, -2.5, -1, 0.3, 1, 2, 9], places.shape)
    levels = (weights * known[places]).sum(axis=1).round(1)
    is_equal = random.random(rows) < equal_share
    limits = levels + np.where(is_equal, 0, random.integers(1, 6, rows))
    lines = [f"{'integer ' * int(is_whole[j])}x{j} in [0, {uppers[j]}]" for j in range(columns)]
    lines.append(f"minimize {linear(costs, range(columns))}")
    for i in range(rows):
        lines.append(f"subject to {linear(weights[i], places[i])} {'==' if is_equal[i] else '<='} {limits[i]:g}")
    matrix = sparse.csr_array((weights.ravel(), (np.repeat(np.arange(rows), 4), places.ravel())), (rows, columns))
    return "\n".join(lines), {
        "c": costs,
        "constraints": optimize.LinearConstraint(matrix, np.where(is_equal, limits, -np.inf), limits),
        "integrality": is_whole,
        "bounds": optimize.Bounds(0, uppers),
        "options": {"mip_rel_gap": 0},
    }


@pytest.mark.parametrize("whole_share", [0, 0.5, 1])
@pytest.mark.parametrize("seed", range(20))
def test_the_proved_minimum_is_that_of_highs(seed, whole_share):
    text, arguments = program(seed, 20 + seed, 30, whole_share)
    least = optimize.milp(**arguments).fun
    proof = sa_jit.Problem(text).prove()
    assert proof.proved
    assert (proof.lower, proof.upper) == approx((least, least), rel=3e-6, abs=3e-6)


def test_ten_thousand_rows():
    text, arguments = program(0, 10_000, 8_000, 0, equal_share=0)
    solution = sa_jit.minimize(text)
    assert solution.proved
    assert solution.value == approx(optimize.milp(**arguments).fun, rel=1e-8)
