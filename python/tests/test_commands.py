"""Each command against a closed form, and with the libraries that users have beside it."""

import doctest
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import sympy

import sa_jit

WELLS = "x^4 - 3x^2 + 0.5x"
ROSENBROCK = "100(y - x^2)^2 + (1 - x)^2"
LOW, PASS, HIGH = sorted(np.roots([4, 0, -6, 0.5]).real)


def wells(x):
    return x**4 - 3 * x**2 + 0.5 * x


def test_the_front_page_runs():
    assert doctest.testmod(sa_jit) == (0, 3)


def test_a_result_has_the_json_keys_and_scipys_names():
    result = sa_jit.minimize("x^4 - 3x^2 + a x", set={"a": 0.5}, E=1.2, seed=3)
    assert result.fun == result.value == result.to_dict()["value"] == pytest.approx(wells(LOW), abs=1e-14)
    assert result.x.tolist() == [result.point["x"]] == pytest.approx([LOW], abs=1e-14)
    assert result.success and result.hessian.verdict == "nondegenerate" and result.run.seed == 3
    assert result.theory.above_critical_depth is False
    assert "-2.87245688" in str(result)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("text, options", [("x^3", {}), ("exp(x)", {}), ("x^2", {"target": -1})])
def test_success_is_false_without_an_answer(text, options):
    assert not sa_jit.minimize(text, **options).success


def test_prove_landscape_tail_and_sample():
    problem = sa_jit.Problem(WELLS)
    proof = problem.prove(tol=1e-9)
    assert proof.proved and proof.lower <= wells(LOW) + 1e-15 and proof.upper - proof.lower < 3e-9
    assert problem.landscape().critical_depth == pytest.approx(wells(PASS) - wells(HIGH))
    early, late = problem.tail(E=3, delta=0.5, times=[0.1, 1000], exact=True).tail
    assert early.probability > late.probability > 0
    sample = sa_jit.Problem("(x - 1)^2").sample(tau=0.5)
    assert (sample.mean["x"], sample.variance["x"]) == pytest.approx((1, 0.25), rel=0.05)
    assert sample.draws.mean() == pytest.approx(1, rel=0.05)


def test_derivatives_equal_scipys_and_serve_as_its_callbacks():
    problem, x = sa_jit.Problem(ROSENBROCK), np.array([-1.2, 1.0])
    assert problem.variables == ["x", "y"]
    for point in (x, list(x), tuple(x), x[::-1][::-1], np.repeat(x, 2)[::2]):
        assert problem.value(point) == pytest.approx(scipy.optimize.rosen(x))
        assert problem.gradient(point) == pytest.approx(scipy.optimize.rosen_der(x))
        assert problem.hessian(point) == pytest.approx(scipy.optimize.rosen_hess(x))
    assert problem.value(np.array([0, 0])) == 1
    found = scipy.optimize.minimize(problem.value, x, jac=problem.gradient, hess=problem.hessian, method="trust-exact")
    assert found.x == pytest.approx([1, 1])


def test_the_text_of_a_sympy_expression_is_a_formula():
    x, y = sympy.symbols("x y")
    for expression in (
        sympy.Rational(1, 2) * x**2 - sympy.exp(-y) / 3 + sympy.pi * sympy.sqrt(x),
        sympy.E**x + sympy.Abs(y) + sympy.Max(x, y) * sympy.Min(x, 2) + sympy.sign(y),
        sympy.log(x) * sympy.atan2(y, x) + sympy.erf(y) + sympy.loggamma(x) + sympy.ceiling(y) + sympy.asinh(y),
        sympy.Piecewise((x**2, x < 0), (y, y > 1), (x * y, True)),
        x ** sympy.Rational(-3, 2) + 1.5e-20 * y + sympy.floor(y),
    ):
        expected = float(expression.subs({x: 0.7, y: -0.4}))
        assert sa_jit.Problem(str(expression)).value([0.7, -0.4]) == pytest.approx(expected, rel=1e-14)


def test_fit_takes_any_mapping_of_columns():
    x = np.arange(12)
    columns = {"x": x, "y": 3 * np.exp(-0.4 * x), "who": ["a"] * 12}
    for data in (columns, {name: list(values) for name, values in columns.items()}, pd.DataFrame(columns)):
        assert sa_jit.fit("y ~ a exp(-b x)", data).parameters == pytest.approx({"a": 3, "b": 0.4})


def test_a_missing_value_drops_its_row_with_a_warning():
    for y in ([1, 3, None, 7], [1, 3, math.nan, 7], pd.array([1, 3, pd.NA, 7], dtype="Int64")):
        with pytest.warns(RuntimeWarning):
            fit = sa_jit.fit("y ~ a + b x", {"x": range(4), "y": y})
        assert fit.rows == 3 and fit.parameters == pytest.approx({"a": 1, "b": 2})


@pytest.mark.parametrize(
    "call",
    [
        lambda: sa_jit.minimize("x +"),
        lambda: sa_jit.minimize("x^2", set={"b": 1}),
        lambda: sa_jit.minimize("x^2", E=-1),
        lambda: sa_jit.minimize("x^2", chains=-1),
        lambda: sa_jit.minimize("x^2", method="fast"),
        lambda: sa_jit.Problem("x^2").gradient([1, 2]),
        lambda: sa_jit.fit("y ~ a x", {"x": [1, 2, 3], "y": [1, 2]}),
        lambda: sa_jit.fit("y ~ a x", {"x": [1, 2, 3], "y": ["one", "two", "three"]}),
    ],
)
def test_bad_input_is_a_value_error(call):
    with pytest.raises(sa_jit.FormulaError) as raised:
        call()
    assert isinstance(raised.value, ValueError)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_problems_and_results_pickle():
    problem = sa_jit.Problem("sum((t[i] - m)^2, i = 1..len(t)) + c", set={"c": 1}, data={"t": [1, 3]})
    copy = pickle.loads(pickle.dumps(problem))
    assert copy.value([2]) == 3
    for result in (copy.minimize(), copy.prove(), copy.landscape(), copy.sample(tau=1)):
        again = pickle.loads(pickle.dumps(result))
        assert (type(again), again.to_dict(), str(again)) == (type(result), result.to_dict(), str(result))


def test_a_pickle_holds_the_data_as_it_was():
    t = np.array([1.0, 3.0])
    problem = sa_jit.Problem("sum((t[i] - m)^2, i = 1..len(t))", data={"t": t})
    t[:] = 0
    assert pickle.loads(pickle.dumps(problem)).value([2]) == 2


def test_the_manuals_example_runs():
    page = (Path(__file__).parents[2] / "docs/scripting.md").read_text()
    scope = {}
    exec(page.split("```python")[1].split("```")[0], scope)
    assert scope["result"].value == pytest.approx(wells(LOW))


@pytest.mark.parametrize("page", ["README.md", "docs/functions.md", "docs/scripting.md"])
def test_every_example_in_python_runs(page):
    for block in (Path(__file__).parents[2] / page).read_text().split("```python")[1:]:
        exec(block.split("```")[0], {})


def test_sympys_lone_e_is_not_minimised_in_silence():
    x = sympy.Symbol("x")
    with pytest.raises(sa_jit.FormulaError, match="`E` could be Euler.s number"):
        sa_jit.minimize(str((x - sympy.E) ** 2))


def test_a_series_is_read_by_its_labels():
    problem, point = sa_jit.Problem("a x^2 + y", set=pd.Series({"a": 2})), pd.Series({"y": 5.0, "x": 3.0})
    assert problem.value(point) == problem.value(pd.Series([3.0, 5.0])) == 23
    assert problem.gradient(point).tolist() == [12, 1]
    with pytest.raises(sa_jit.FormulaError, match="labels"):
        problem.value(pd.Series({"x": 3.0, "z": 5.0}))
    with pytest.raises(sa_jit.FormulaError, match="y = 5"):
        sa_jit.minimize("x^2 + y^2; y in [0, 4]", start=point)


def test_columns_are_matched_by_their_labels():
    x = pd.Series([0.0, 1.0, 2.0, 3.0])
    y = (1 + 2 * x)[::-1]
    assert sa_jit.fit("y ~ a + b x", {"x": x, "y": y}).parameters == pytest.approx({"a": 1, "b": 2})
    with pytest.raises(sa_jit.FormulaError, match="labels"):
        sa_jit.fit("y ~ a + b x", {"x": x, "y": y, "z": [1, 2, 3, 4]})


def test_a_masked_entry_is_not_a_number():
    for cells in ([1, 3, 99, 7], ["1", "3", "99", "7"]):
        with pytest.warns(RuntimeWarning, match="missing"):
            fit = sa_jit.fit("y ~ a + b x", {"x": range(4), "y": np.ma.array(cells, mask=[0, 0, 1, 0])})
        assert fit.parameters == pytest.approx({"a": 1, "b": 2})
    with pytest.raises(sa_jit.FormulaError, match="masked"):
        sa_jit.Problem("x + y").value(np.ma.array([1.0, 2.0], mask=[0, 1]))


def test_the_time_limit_covers_reading():
    with pytest.raises(sa_jit.FormulaError, match="being read"):
        sa_jit.minimize("sum(sum(sin(x[i] + x[j]), j = 1..1000), i = 1..1000)", time=0.01)


def test_a_schedule_a_method_and_a_trace():
    wells = sa_jit.Problem("x^4 - 3x^2 + 0.5x")
    quenched = wells.minimize(schedule="0.01/(1 + t)", start={"x": 1.2}, chains=4, steps=10, trace=True)
    assert quenched.point["x"] > 0 and quenched.trace.shape == (44, 6)
    _, _, t, temperature, f, x = quenched.trace.T
    assert temperature == pytest.approx(0.01 / (1 + t)) and f == pytest.approx(x**4 - 3 * x**2 + 0.5 * x)
    tail = wells.tail(method="levy", alpha=1.5, power=0.6, level=-2, times=[1], chains=64)
    assert (tail.run.method, tail.schedule, tail.trace) == ("levy", "E/(1 + t)^1.2", None)


def test_every_command_keeps_statistics_on_request():
    problem = sa_jit.Problem("x^4 - 3x^2 + 0.5x")
    assert not problem.minimize().stats
    for result in [
        sa_jit.minimize("x^2 - x", stats=True),
        problem.prove(stats=True),
        problem.landscape(stats=True),
        problem.tail(E=2, times=[1], chains=16, stats=True),
        problem.sample(tau=1, steps=2000, stats=True),
        sa_jit.solve("x^2 = 2", stats=True),
        sa_jit.fit("y ~ a x", {"x": [1, 2, 3], "y": [2, 4, 6.1]}, stats=True),
    ]:
        assert [stat.calls for stat in result.stats if (stat.kind, stat.name) == ("phase", "read")] == [1]
        assert "Statistics" in str(result)


def test_messages_spell_options_as_keywords():
    with pytest.raises(sa_jit.FormulaError, match='or with set={"n": 10}'):
        sa_jit.minimize("sum(x[i], i = 1..n)")
    with pytest.raises(sa_jit.FormulaError, match='column={"x": "Its header"} or column={"x": 1}'):
        sa_jit.fit("u ~ a x", {"x": [1, 2], "y": [2, 4]})


def test_an_inequality_is_true_only_if_it_holds():
    assert sa_jit.prove("exp(x) >= 1 + x")
    assert not sa_jit.prove("x^2 >= x")
    assert sa_jit.prove("x^2 + a", set={"a": 3}, tol=1e-9).lower == pytest.approx(3)


def test_prove_counts_reading_against_its_time(monkeypatch):
    given = {}
    monkeypatch.setattr(sa_jit.Problem, "prove", lambda _, **options: given.update(options))
    sa_jit.prove("sum((x[i] - i)^2, i = 1..1000)", time=20)
    assert 0 < given["time"] < 20


def test_equations_may_be_a_list():
    assert sa_jit.solve(["x + y = 3", "x - y = 1"]).roots[0].point == {"x": 2, "y": 1}


def test_one_value_serves_for_a_column_in_a_prediction():
    plane = sa_jit.fit("z ~ a x + b y", {"x": [1, 0, 1], "y": [0, 1, 1], "z": [2, 3, 5]})
    assert plane.predict({"x": [1, 2], "y": 10}) == pytest.approx([32, 34])
    assert plane.predict({"x": 1, "y": 10}) == pytest.approx([32])
