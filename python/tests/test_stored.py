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
