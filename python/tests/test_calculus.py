"""Integrals, inequalities and digits from Python."""

from pytest import approx

import sa_jit


def test_an_integral_is_minimised_and_differentiated():
    problem = sa_jit.Problem("integral((t^2 - a t)^2, t = 0..1)")
    assert problem.minimize().point["a"] == approx(0.75)
    assert problem.gradient([0.0]) == approx([-0.5])


def test_an_inequality_is_decided():
    assert sa_jit.Problem("exp(x) >= 1 + x").prove().holds is True
    refuted = sa_jit.Problem("x^2 >= x").prove()
    assert refuted.holds is False
    assert refuted.point["x"] ** 2 < refuted.point["x"]


def test_digits_and_closed_forms():
    found = sa_jit.minimize("x + 2/x; x > 0", digits=30)
    assert found.digits.point["x"] == "1.41421356237309504880168872421"
    assert found.closed_form.point == {"x": "sqrt(2)"}
    assert sa_jit.solve("x^3 = 8", digits=5).roots[0].digits == {"x": "2.0000"}
