"""Matrices as settings, and systems of equations."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import sa_jit

PORTFOLIO = "w[1..3] in [0, 1]; minimize w' C w; subject to sum(w) == 1"
COVARIANCE = np.array([[4.0, 1.0, 0.0], [1.0, 3.0, 0.5], [0.0, 0.5, 2.0]])


@pytest.mark.parametrize("given", [COVARIANCE, COVARIANCE.tolist(), pd.DataFrame(COVARIANCE)])
def test_a_matrix_is_set(given):
    weights = np.linalg.solve(COVARIANCE, np.ones(3))
    problem = pickle.loads(pickle.dumps(sa_jit.Problem(PORTFOLIO, set={"C": given})))
    assert problem.minimize().x == approx(weights / weights.sum())


def test_rows_stay_rows():
    roots = sa_jit.solve("var x[1..2]; A x = b", set={"A": [[1, 2], [3, 4]], "b": np.array([5, 11])})
    assert [list(root.point.values()) for root in roots.roots] == [[1, 2]]
    assert roots.complete and pickle.loads(pickle.dumps(roots)).roots[0].verified


@pytest.mark.parametrize("given", [np.zeros((2, 2, 2)), [], [[1, 2], [3]], [[1, np.nan], [0, 1]]])
def test_what_is_no_matrix_is_refused_by_name(given):
    with pytest.raises(sa_jit.FormulaError, match="`C`"):
        sa_jit.Problem(PORTFOLIO, set={"C": given})
