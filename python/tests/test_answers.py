"""An answer is the best point that was seen, with the function's own value."""

import numpy as np
import pytest
from pytest import approx

import sa_jit
from sa_jit import optimize

BOX = [(-2, 2)] * 2
WALLS = {
    "open": (lambda x: 1e6 if x[0] <= 0 else (x[0] + 1) ** 2 + (x[1] - 1) ** 2, 1),
    "lost in a sum": (lambda x: 1e6 if x[0] + 1 <= 1 else (x[0] + 1) ** 2 + (x[1] - 1) ** 2, 1),
    "rounded": (lambda x: 1e6 if x[0] + 0.1 <= 0.4 else (x[0] + 1) ** 2 + (x[1] - 1) ** 2, 1.69),
    "closed": (lambda x: 1e6 if 3 * x[0] < 0.9 else (x[0] + 1) ** 2 + (x[1] - 1) ** 2, 1.69),
    "curved": (lambda x: 1e10 if x @ x >= 1 else x[0] + 2 * x[1], -(5**0.5)),
    "corner": (lambda x: 1e6 if np.any(x <= 0) else np.sum((x + 1) ** 2 + np.sin(5 * x)), 2),
}


@pytest.mark.parametrize(("function", "least"), WALLS.values(), ids=WALLS)
def test_the_point_beside_a_penalty_wall_is_kept(function, least):
    results = [
        optimize.differential_evolution(function, BOX, seed=0),
        optimize.minimize(function, [0.5, 0.6], method="global"),
    ]
    assert all(result.success for result in results)
    for result in [*results, sa_jit.minimize(function, bounds=BOX)]:
        assert result.fun == function(result.x) == approx(least, rel=1e-9)


@pytest.mark.parametrize("name", sorted(WALLS.keys() - {"corner"}))
def test_a_descent_slides_along_a_penalty_wall(name):
    function, least = WALLS[name]
    result = optimize.minimize(function, [0.5, 0.6])
    assert result.success and result.fun == function(result.x) == approx(least, rel=1e-7)


def test_a_limit_at_infinity_is_no_wall():
    result = optimize.minimize(lambda x: 1e6 if x[0] <= 0 else 1 / x[0] + (x[1] - 1) ** 2, [0.5, 0.6])
    assert not result.success and result.fun < 1e-6


def test_hess_inv_does_not_depend_on_units():
    sizes, centre = np.array([6, 2e-11]), np.array([1000, 2e-9])
    covariance = np.array([[1, 0.5], [0.5, 1]])
    precision = np.linalg.inv(covariance)

    def cost(p):
        z = (p - centre) / sizes
        return 0.5 * z @ precision @ z

    assert optimize.minimize(cost, [900, 2.2e-9]).hess_inv / np.outer(sizes, sizes) == approx(covariance)
