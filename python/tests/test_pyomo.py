"""Pyomo models, solved through AMPL's protocol by the `sa-jit` on PATH.

AMPL_SOLVER names another solver, against which to check the tests themselves.
"""

import itertools
import json
import math
import os
import pickle
import subprocess

import pyomo.environ as pyo
import pytest
from pyomo.common.errors import ApplicationError
from pyomo.mpec import Complementarity, complements
from pytest import approx

import sa_jit

SOLVER = os.environ.get("AMPL_SOLVER", "sa-jit")
only_sa_jit = pytest.mark.skipif(SOLVER != "sa-jit", reason="about sa-jit's own options or output")


def run(model, **keywords):
    return pyo.SolverFactory(f"asl:{SOLVER}").solve(model, timelimit=120, **keywords)


def solve(model, **keywords):
    results = run(model, **keywords)
    assert pyo.check_optimal_termination(results) and results.solver.id in (0, 1)
    return results


def check(model, objective, **point):
    assert pyo.value(model.objective) == approx(objective, rel=1e-5, abs=1e-5)
    assert {name: model.find_component(name).value for name in point} == approx(point, abs=2e-3)


def refusal(model, caplog, **keywords):
    """The solver's complaint, from its output or from a failure's message, or None if it made none."""
    try:
        results = run(model, load_solutions=False, **keywords)
    except ApplicationError:
        return caplog.text.lower()
    return str(results.solver.message).lower() if 500 <= results.solver.id < 600 else None


def plane(low=-5, high=5):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(low, high), initialize=1)
    m.y = pyo.Var(bounds=(low, high), initialize=1)
    return m


def wells():
    """It starts in the worst of four wells."""
    m = plane()
    m.objective = pyo.Objective(expr=sum(v**4 - 3 * v**2 + 0.5 * v for v in (m.x, m.y)))
    return m


def cluster(atoms):
    """Lennard-Jones atoms, whose minimum is far too hard to prove."""
    m = pyo.ConcreteModel()
    m.p = pyo.Var(range(atoms), range(3), bounds=(-2, 2))
    pairs = itertools.combinations(range(atoms), 2)
    squares = [sum((m.p[i, k] - m.p[j, k]) ** 2 for k in range(3)) for i, j in pairs]
    m.objective = pyo.Objective(expr=4 * sum(s**-6 - s**-3 for s in squares))
    return m


@only_sa_jit
def test_version():
    solver = pyo.SolverFactory("asl:sa-jit")
    version = subprocess.check_output(["sa-jit", "--version"], text=True).split()[1]
    assert solver.available() and ".".join(map(str, solver.version()[:3])) == version


def test_nonconvex_from_a_bad_start():
    m = wells()
    solve(m)
    check(m, 2 * -2.8724568800149, x=-1.264459, y=-1.264459)


def test_maximize_with_a_constant():
    m = plane(-1, 2)
    m.objective = pyo.Objective(expr=7 + m.x * pyo.sin(10 * math.pi * m.x) - (m.y - 0.5) ** 2, sense=pyo.maximize)
    solve(m)
    check(m, 8.850273767, x=1.850547, y=0.5)


def test_equality_and_inequality():
    m = pyo.ConcreteModel()
    m.x = x = pyo.Var(range(4), bounds=(1, 5), initialize=3)
    m.objective = pyo.Objective(expr=x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2])
    m.product = pyo.Constraint(expr=pyo.prod(x.values()) >= 25)
    m.sphere = pyo.Constraint(expr=sum(v**2 for v in x.values()) == 40)
    solve(m)
    check(m, 17.0140172892)
    assert [v.value for v in x.values()] == approx([1, 4.743, 3.82115, 1.379408], abs=2e-3)


def test_ranges_active_at_either_end():
    m = plane()
    m.ring = pyo.Constraint(expr=(4, m.x**2 + m.y**2, 9))
    m.strip = pyo.Constraint(expr=(1, m.x + 2, 3))
    m.objective = pyo.Objective(expr=(m.x - 0.9) ** 2 + (m.y - 0.3) ** 2)
    solve(m)
    check(m, 0.01 + (3**0.5 - 0.3) ** 2, x=1, y=3**0.5)


def test_fixed_pinned_free_and_half_bounded_variables():
    m = pyo.ConcreteModel()
    m.fixed, m.pinned, m.free = pyo.Var(), pyo.Var(bounds=(2, 2)), pyo.Var()
    m.above, m.below = pyo.Var(bounds=(1, None)), pyo.Var(bounds=(None, -4))
    m.fixed.fix(3)
    m.objective = pyo.Objective(expr=(m.free + m.fixed * m.pinned) ** 2 + m.above**2 + m.below**2 - m.pinned)
    solve(m)
    check(m, 15, fixed=3, pinned=2, free=-6, above=1, below=-4)


def test_named_expressions():
    m = plane()
    m.inner = pyo.Expression(expr=m.x**2 + 2 * m.y - 1)
    m.outer = pyo.Expression(expr=m.inner**2 + 3 * m.x)
    m.gap = pyo.Expression(expr=(m.x - m.y) ** 2)
    m.least = pyo.Constraint(expr=m.inner >= 1)
    m.near = pyo.Constraint(expr=m.gap + m.inner**2 <= 2)
    m.objective = pyo.Objective(expr=m.outer + m.inner)
    solve(m)
    check(m, -1 - 3 * 5**0.5, x=-1 - 5**0.5, y=-2 - 5**0.5)


@pytest.mark.parametrize("classes", ["both constraint objective linear", "constraint linear", "both objective"])
def test_integers_in_each_class_of_variable(classes):
    """The format orders variables by where they are nonlinear, and marks integers only by their place."""
    m = pyo.ConcreteModel()
    m.limits = pyo.ConstraintList()
    terms, expected = [], {}
    for name in classes.split():
        for kind, domain, goal, best in [
            ("real", pyo.Reals, 1.4, 1.4),
            ("whole", pyo.Integers, 3.4, 3),
            ("bit", pyo.Binary, 0.4, 0),
        ]:
            v = pyo.Var(domain=domain, bounds=(0, 9))
            m.add_component(f"{name}_{kind}", v)
            expected[v.name] = best
            terms.append((v - goal) ** 2 if name in ("both", "objective") else -v)
            if name != "objective":
                m.limits.add(v <= goal if name == "linear" else v**2 <= goal**2)
    m.objective = pyo.Objective(expr=sum(terms))
    solve(m)
    assert {name: m.find_component(name).value for name in expected} == approx(expected, abs=2e-3)


def test_expr_if():
    m = plane()
    across = pyo.Expr_if(IF=m.x <= 0, THEN=(m.x + 2) ** 2 + 1, ELSE=(m.x - 3) ** 2)
    up = pyo.Expr_if(IF=pyo.inequality(0.5, m.y, 4), THEN=(m.y - 2) ** 2 - 1, ELSE=m.y**2)
    m.objective = pyo.Objective(expr=across + up)
    solve(m)
    check(m, -1, x=3, y=2)


def test_smooth_unary_functions():
    trigonometric = ["sin", "cos", "tan", "asin", "acos", "atan"]
    names = ["exp", "log", "log10", "sqrt", *trigonometric, *(f"{name}h" for name in trigonometric)]
    roots = {name: 1.6 if name == "acosh" else 0.6 for name in names}
    m = pyo.ConcreteModel()
    m.x = pyo.Var(names, bounds=lambda _, name: (roots[name] - 0.5, roots[name] + 0.3))
    misses = [getattr(pyo, name)(m.x[name]) - getattr(math, name)(roots[name]) for name in names]
    m.objective = pyo.Objective(expr=sum(miss**2 for miss in misses))
    solve(m)
    assert m.x.extract_values() == approx(roots, abs=1e-4)


def test_abs_powers_and_division():
    m = plane(0.1, 5)
    m.z = pyo.Var(bounds=(-5, 5))
    m.objective = pyo.Objective(expr=m.x**1.5 + 1.5 / m.x + abs(2**m.y - 8) + abs(m.z + 1) - m.z / 2)
    solve(m)
    check(m, 3, x=1, y=3, z=-1)


def test_floor_and_ceil():
    m = plane()
    m.x.value, m.y.value = 2.3, -1.7
    m.objective = pyo.Objective(expr=(m.x - 2.5) ** 2 + (m.y + 1.5) ** 2 + (pyo.floor(m.x) + pyo.ceil(m.y) - 1) ** 2)
    solve(m)
    check(m, 0, x=2.5, y=-1.5)


def test_linear_only():
    m = plane(0, None)
    m.wood = pyo.Constraint(expr=6 * m.x + 4 * m.y <= 24)
    m.labour = pyo.Constraint(expr=m.x + 2 * m.y <= 6)
    m.objective = pyo.Objective(expr=5 * m.x + 4 * m.y, sense=pyo.maximize)
    solve(m)
    check(m, 21, x=3, y=1.5)


def test_no_objective():
    m = plane(0, 5)
    m.circle = pyo.Constraint(expr=m.x**2 + m.y**2 == 25)
    m.line = pyo.Constraint(expr=m.x - m.y == 1)
    solve(m)
    assert (m.x.value, m.y.value) == approx((4, 3), abs=1e-5)


def labelled():
    m = pyo.ConcreteModel()
    m.flow = pyo.Var(["north", "far south"], bounds=(0, 10))
    m.e = pyo.Var(bounds=(-5, 5))
    m.demand = pyo.Constraint(expr=m.flow["north"] + m.flow["far south"] >= 3)
    m.objective = pyo.Objective(expr=m.flow["north"] ** 2 + 2 * m.flow["far south"] ** 2 + (m.e + 1) ** 2)
    return m


def test_symbolic_labels():
    m = labelled()
    solve(m, symbolic_solver_labels=True)
    check(m, 6, e=-1)
    assert m.flow.extract_values() == approx({"north": 2, "far south": 1}, abs=2e-3)


@only_sa_jit
def test_nl_file_as_the_problem_takes_its_names(tmp_path):
    path = tmp_path / "flows.nl"
    labelled().write(str(path), io_options={"symbolic_solver_labels": True})
    result = json.loads(subprocess.check_output(["sa-jit", path, "--json"]))
    assert result["point"] == approx({"flow[north]": 2, "flow[far south]": 1, "e": -1}, abs=1e-5)
    assert [constraint["label"] for constraint in result["constraints"]] == ["demand"]


@pytest.mark.parametrize("sense", [pyo.minimize, pyo.maximize], ids=["minimize", "maximize"])
def test_duals_are_the_objectives_slopes_by_the_right_sides(sense):
    m = pyo.ConcreteModel()
    m.x = x = pyo.Var(range(5), bounds=(-9, 9))
    rows = [x[0] >= 1, x[1] <= -2, x[2] == -3, (4, x[3], 8), x[4] ** 3 + x[4] <= -2, x[0] + x[1] <= 7]
    m.rows = pyo.Constraint(range(6), rule=lambda _, i: rows[i])
    m.objective = pyo.Objective(expr=int(sense) * sum(v**2 for v in x.values()), sense=sense)
    m.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    solve(m)
    assert [int(sense) * m.dual[row] for row in m.rows.values()] == approx([2, -4, -6, 8, -0.5, 0], abs=1e-5)


@only_sa_jit
def test_options_and_the_code_for_a_proof():
    m = wells()
    assert solve(m, options={"prove": 1, "seed": 3, "threads": 1, "time": 20}).solver.id == 0
    check(m, 2 * -2.8724568800149)


@only_sa_jit
def test_codes_for_a_best_found_and_for_a_proof_out_of_time():
    m = cluster(7)
    assert solve(m).solver.id == 1
    check(m, -16.505384)
    m = cluster(7)
    assert 400 <= run(m, options={"prove": 1, "time": 1}).solver.id < 500
    assert pyo.value(m.objective) < -15


@only_sa_jit
def test_bare_stub_and_the_options_variable(tmp_path):
    cluster(7).write(str(tmp_path / "atoms.nl"))
    environment = {**os.environ, "sa-jit_options": "prove=1 time=1"}
    subprocess.run(["sa-jit", "atoms", "-AMPL"], cwd=tmp_path, env=environment, check=True, timeout=60)
    (line,) = [line for line in (tmp_path / "atoms.sol").read_text().splitlines() if line.startswith("objno")]
    assert 400 <= int(line.split()[2]) < 500


def test_unknown_option_is_refused_by_name(caplog):
    assert "no_such_option" in (refusal(wells(), caplog, options={"no_such_option": 1}) or "")


def test_infeasible():
    m = plane()
    m.disc = pyo.Constraint(expr=m.x**2 + m.y**2 <= 1)
    m.line = pyo.Constraint(expr=m.x + m.y >= 3)
    m.objective = pyo.Objective(expr=m.x)
    assert run(m, load_solutions=False).solver.termination_condition == pyo.TerminationCondition.infeasible


def test_unbounded():
    m = plane(0, None)
    m.wedge = pyo.Constraint(expr=m.x - m.y <= 1)
    m.objective = pyo.Objective(expr=-m.x - m.y)
    assert run(m, load_solutions=False).solver.termination_condition == pyo.TerminationCondition.unbounded


@only_sa_jit
def test_complementarity_is_refused_by_name(caplog):
    m = plane()
    m.either = Complementarity(expr=complements(m.x >= 0, m.y >= 0))
    m.objective = pyo.Objective(expr=(m.x - 1) ** 2 + (m.y - 2) ** 2)
    assert "complementarity" in (refusal(m, caplog) or "")


@pytest.mark.parametrize(("kind", "upper", "best"), [(1, 1, 5), (2, 1, 7), (2, None, 7)])
def test_special_ordered_sets(kind, upper, best):
    """They arrive only as suffixes, which are easily skipped."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(4), bounds=(0, upper))
    m.caps = pyo.Constraint(range(4), rule=lambda m, i: m.x[i] ** 2 <= 1)
    m.ordered = pyo.SOSConstraint(var=m.x, sos=kind)
    m.objective = pyo.Objective(expr=pyo.sum_product([5, 1, 4, 3], m.x, index=range(4)), sense=pyo.maximize)
    solve(m)
    check(m, best)


def test_piecewise_as_pyomo_writes_it_by_default():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(0, 4))
    m.y = pyo.Var()
    m.curve = pyo.Piecewise(m.y, m.x, pw_pts=[0, 1, 2, 3, 4], f_rule=[0, 5, 2, 6, -1], pw_constr_type="EQ")
    m.middle = pyo.Constraint(expr=(0.9, m.x, 3.2))
    m.objective = pyo.Objective(expr=m.y)
    solve(m)
    check(m, 2, x=2)


def test_a_thousand_sparse_variables():
    goals = [math.sin(i) for i in range(1000)]
    pairs = range(0, 1000, 2)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(1000), bounds=(-5, 5))
    m.cover = pyo.Constraint(pairs, rule=lambda m, i: m.x[i] + m.x[i + 1] >= 1)
    m.objective = pyo.Objective(expr=sum((m.x[i] - goal) ** 2 for i, goal in enumerate(goals)))
    solve(m)
    check(m, sum(max(0, 1 - goals[i] - goals[i + 1]) ** 2 / 2 for i in pairs))
    assert min(row.lslack() for row in m.cover.values()) > -1e-6


def test_the_package_reads_an_nl_file(tmp_path):
    labelled().write(str(tmp_path / "flows.nl"), io_options={"symbolic_solver_labels": True})
    problem = pickle.loads(pickle.dumps(sa_jit.Problem.from_nl(tmp_path / "flows.nl")))
    assert problem.minimize(start={"flow[far south]": 3}).point["flow[north]"] == approx(2)
    assert sa_jit.minimize(str(problem)).value == approx(6)
