"""What users pickled with an earlier release still opens, whole."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import sa_jit

LOW = min(np.roots([4, 0, -6, 0.5]).real)
LEAST = LOW**4 - 3 * LOW**2 + 0.5 * LOW
RESULTS = {
    "solution": "Solution",
    "annealed": "Solution",
    "proof": "Proof",
    "landscape": "Landscape",
    "tail": "Tail",
    "sample": "Sample",
    "fit": "Fit",
}


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((Path(__file__).parents[2] / "tests/stored/python-0.1.pickle").read_bytes())


def test_stored_problems_keep_their_settings_and_data(stored):
    # x^4 - 3x^2 + a x, with a set to 0.5.
    assert isinstance(stored["problem"], sa_jit.Problem)
    assert stored["problem"].value([2]) == 5
    assert stored["problem"].minimize().value == pytest.approx(LEAST)
    # The sum of the squares of y - m, for y = 1, 2 and 6.
    assert stored["with_data"].value([0]) == 41
    assert stored["with_data"].minimize().point == pytest.approx({"m": 3})


@pytest.mark.parametrize("key", RESULTS)
def test_stored_results_keep_their_class_json_and_report(stored, key):
    result = stored[key]
    assert type(result) is getattr(sa_jit, RESULTS[key])
    assert result.to_dict()["variables"] == result.variables == (["a", "b"] if key == "fit" else ["x"])
    assert all(hasattr(result, name) for name in result.to_dict())
    assert len(str(result).splitlines()) > 1


def test_stored_results_keep_their_numbers(stored):
    solution = stored["solution"]
    assert solution.success and solution.proved
    assert solution.fun == pytest.approx(LEAST)
    assert list(solution.x) == pytest.approx([LOW])
    assert solution.hessian.eigenvalues == pytest.approx([12 * LOW**2 - 6])
    assert stored["annealed"].theory.E == 1.2
    assert (stored["proof"].lower, stored["proof"].upper) == pytest.approx((LEAST, LEAST))
    assert len(stored["landscape"].critical_points) == 3
    assert stored["tail"].tail[0].probability == 50 / 64
    assert stored["sample"].draws.shape == (14, 1)
    assert stored["fit"].parameters == pytest.approx({"a": 8.067855878, "b": 0.7013136756})


@pytest.fixture(scope="module")
def second():
    return pickle.loads((Path(__file__).parents[2] / "tests/stored/python-0.2.pickle").read_bytes())


def test_problems_of_the_second_release_keep_their_arrays_bounds_and_models(second):
    # w' C w on sum(w) == 1, for C = diag(2, 6).
    assert second["with_array"].minimize().value == pytest.approx(1.5)
    # (x - 3)^2 on [0, 1].
    assert second["with_bounds"].minimize().value == pytest.approx(4)
    # The sum of (x - (1, 2))^2, traced, on x[0] + x[1] <= 1.
    assert second["traced"].value([0, 0]) == 5
    assert list(second["traced"].minimize().x) == pytest.approx([0, 1], abs=1e-8)
    # (x - 3)^2 + y on [0, 2] x [1, 5], as Pyomo wrote it.
    assert second["from_nl"].minimize().point == pytest.approx({"x": 2, "y": 1})


def test_results_of_the_second_release_keep_their_numbers(second):
    assert type(second["roots"]) is sa_jit.Roots
    assert second["roots"].complete
    assert [root.point["x"] for root in second["roots"].roots] == pytest.approx([-(2**0.5), 2**0.5])
    assert second["drop_in"].proved and second["drop_in"].x == pytest.approx([LOW])
    assert second["annealed"].value == pytest.approx(LEAST)
    assert second["annealed"].trace.shape[-1] == 6


def test_fits_of_the_second_release_still_predict(second):
    # A line through (0, 1), (1, 3), (2, 4) and (3, 8), whose least squares are 0.7 + 2.2 x with a variance of 0.9.
    line = second["fit"]
    assert line.predict({"x": [10]}) == pytest.approx([22.7])
    assert np.array(line.covariance) == pytest.approx(0.9 * np.linalg.inv([[4, 6], [6, 14]]))
    assert line.intervals["b"][0] < 2.2 < line.intervals["b"][1]
    # y' = -k y, on samples of 8 * 2^-t.
    assert second["kinetics"].predict({"time": [5]}) == pytest.approx([0.25])


@pytest.fixture(scope="module")
def third():
    return pickle.loads((Path(__file__).parents[2] / "tests/stored/python-0.3.pickle").read_bytes())


def test_problems_of_the_third_release_keep_their_meaning(third):
    # The integral of (t^2 - a t)^2 over [0, 1].
    assert third["integral"].minimize().value == pytest.approx(1 / 80)
    # The squares of y - m, for those of 1, 2, 6 and 50 that are below 10.
    assert third["selected"].minimize().point == pytest.approx({"m": 3})
    # 2, 9 and 4 in some order, with the weights 1, 2 and 3.
    assert third["permutation"].minimize().value == 23
    # The squares of k - x, traced, for k from 0 to 199.
    assert third["traced_sum"].minimize().x == pytest.approx([99.5])
    # The sum is 3, and the difference is 1.
    assert list(third["system"].solve().roots[0].point.values()) == pytest.approx([2, 1])


def test_results_of_the_third_release_keep_their_numbers(third):
    assert third["digits"].digits.point["x"] == "1.4142135623730950488"
    assert third["inequality"].holds is False and not third["inequality"]
    # The greater eigenvalue of [[x, 1], [1, 2 - x]].
    assert third["black_box"].traced is False and third["black_box"].fun == pytest.approx(2)
    # (x - 1)^2 + 2 (y + 2)^2.
    assert third["descent"].x == pytest.approx([1, -2])
    assert np.diag(third["descent"].hess_inv) == pytest.approx([0.5, 0.25])
    # 2 + 3j w.
    assert third["complex_fit"].predict({"w": [10]}) == pytest.approx([2 + 30j])
