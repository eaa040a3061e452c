"""A fit's files, predictions and figures."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import sa_jit
from sa_jit.optimize import curve_fit

X = np.linspace(0, 4, 20)


def test_a_fit_predicts_and_draws_after_pickling(tmp_path):
    fit = sa_jit.fit("u' = -k u; u(0) = a; y ~ u(x)", {"x": X, "y": 3 * np.exp(-0.5 * X)})
    fit = pickle.loads(pickle.dumps(fit))
    assert fit.predict({"x": [10, 0]}) == pytest.approx([3 * np.exp(-5), 3])
    fit.plot(tmp_path / "fit.svg")
    fit.to_csv(tmp_path / "fit.csv")
    assert "confidence band" in (tmp_path / "fit.svg").read_text()
    assert np.genfromtxt(tmp_path / "fit.csv", delimiter=",", names=True)["fit"] == pytest.approx(3 * np.exp(-0.5 * X))


def test_residuals_are_the_data_less_the_fit_in_the_rows_that_were_used():
    line = sa_jit.fit("y ~ a + b x", {"x": [2, 0, 7, 1], "y": [2, 0, np.nan, 4]})
    assert line.residuals == pytest.approx([-1, -1, 2])
    assert pickle.loads(pickle.dumps(line)).residuals == pytest.approx([-1, -1, 2])
    both = sa_jit.fit("u ~ a; v ~ b", {"u": [1, 3, 5], "v": [1, 1, 4]}, where="u > 1").residuals
    assert (both["u"], both["v"]) == (pytest.approx([-1, 1]), pytest.approx([-1.5, 1.5]))


def test_several_responses_are_predicted_by_name_and_complex_ones_whole():
    z = 2 / (1 + 3j * X)
    fit = sa_jit.fit("imaginary j; u + j v ~ a/(1 + j b x)", {"x": X, "u": z.real, "v": z.imag})
    assert fit.predict({"x": [1]}) == pytest.approx([2 / (1 + 3j)])
    both = sa_jit.fit("u ~ a x; v ~ a + x", {"x": X, "u": 2 * X, "v": 2 + X}).predict({"x": [5]})
    assert (both["u"][0], both["v"][0]) == pytest.approx((10, 7))


def test_a_workbook_is_read_by_its_path():
    fit = sa_jit.fit("y ~ a + b x", Path(__file__).parents[2] / "tests/data/line.xlsx", sheet="line")
    assert fit.parameters == pytest.approx({"a": 1.5, "b": 0.5})


def test_intervals_and_covariance_of_a_line():
    fit = sa_jit.fit("y ~ a + b x", {"x": [0, 1, 2, 3], "y": [1, 3, 2, 4]}, ci=95)
    assert fit.intervals["b"] == pytest.approx(0.8 + np.array([-1, 1]) * 4.30265273 * 0.18**0.5, rel=1e-5)
    assert np.array(fit.covariance) == pytest.approx(np.array([[0.63, -0.27], [-0.27, 0.18]]))


def test_a_fit_that_runs_to_infinity_is_no_success():
    x = np.arange(1.0, 7)
    with pytest.warns(RuntimeWarning, match="infinity"):
        fit = sa_jit.fit("y ~ v x/(k + x); k > 0", {"x": x, "y": x**1.1})
    assert (fit.success, fit.status, fit.runaways) == (False, "not_attained", ["k", "v"])
    with pytest.warns(RuntimeWarning), pytest.raises(RuntimeError, match="infinity"):
        curve_fit(lambda x, v, k: v * x / (k + x), x, x**1.1, bounds=(0, np.inf))
    assert sa_jit.fit("y ~ v x/(k + x); k > 0", {"x": x, "y": x**0.9}).success


def test_a_fit_is_not_repeated_to_predict_or_draw(monkeypatch, tmp_path):
    fit = sa_jit.fit("y ~ a x", {"x": X, "y": 2 * X})
    calls = []
    native_fit = sa_jit._native.fit
    monkeypatch.setattr(sa_jit._native, "fit", lambda *arguments: calls.append(1) or native_fit(*arguments))
    for copy, descents in [(fit, 0), (pickle.loads(pickle.dumps(fit)), 1)]:
        assert [copy.predict({"x": [x]})[0] for x in (5, 6)] == pytest.approx([10, 12])
        copy.plot(tmp_path / "fit.svg")
        assert len(calls) == descents


def test_complex_columns_arrays_of_uncertainties_and_chosen_rows():
    assert sa_jit.fit("imaginary j; z ~ a/(1 + j b x)", {"x": X, "z": 2 / (1 + 3j * X)}).parameters == pytest.approx(
        {"a": 2, "b": 3}
    )
    y, sigma = 2 * X + np.cos(37 * X), 1 + X
    fit = sa_jit.fit("y ~ a x + b", {"x": X, "y": y}, sigma=sigma, where="x > 1")
    assert list(fit.parameters.values()) == pytest.approx(np.polyfit(X[X > 1], y[X > 1], 1, w=1 / sigma[X > 1]))
