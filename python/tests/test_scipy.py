"""scipy's local solvers keep their meaning, on a trace and on a black box."""

import collections
import math
import struct

import numpy as np
import pytest
import scipy.optimize
from pytest import approx
from scipy import integrate

import sa_jit
from sa_jit import _templates, optimize


def hidden(function):
    """The same function, which nothing can trace."""
    return lambda x, *rest: function(np.array(struct.unpack(f"{len(x)}d", struct.pack(f"{len(x)}d", *x))), *rest)


@pytest.fixture(params=["traced", "black box"])
def wrap(request):
    return hidden if request.param == "black box" else lambda function: function


def wells(x):
    return x[0] ** 4 - 3 * x[0] ** 2 + 0.5 * x[0]


def test_minimize_descends_and_tells_of_a_better_minimum():
    with pytest.warns(scipy.optimize.OptimizeWarning, match='method="global"'):
        near = optimize.minimize(lambda x: wells(x), [1.0])
    assert near.fun == approx(-1.64842513147) and near.success and near.traced and not near.proved
    assert isinstance(near, scipy.optimize.OptimizeResult)
    assert optimize.minimize(wells, [1.0], method="global").fun == approx(-2.87245688001)


@pytest.mark.filterwarnings("ignore::scipy.optimize.OptimizeWarning")
def test_the_result_has_the_slope_and_the_inverse_hessian(wrap):
    result = optimize.minimize(wrap(scipy.optimize.rosen), [-1.2, 1.0])
    assert result.x == approx([1, 1], abs=1e-6) and result.jac == approx([0, 0], abs=1e-4)
    assert result.hess_inv.todense() == approx(np.linalg.inv(scipy.optimize.rosen_hess([1.0, 1.0])), rel=0.1)
    assert result.traced == (wrap is not hidden)


def test_constraints_hold_exactly_and_have_their_multipliers(wrap):
    """Problem 71 of Hock and Schittkowski."""
    constraints = [{"type": "ineq", "fun": lambda x: np.prod(x) - 25}, {"type": "eq", "fun": lambda x: x @ x - 40}]
    cost = wrap(lambda x: x[0] * x[3] * np.sum(x[:3]) + x[2])
    result = optimize.minimize(cost, [1, 5, 5, 1], method="SLSQP", bounds=[(1, 5)] * 4, constraints=constraints)
    assert result.success and result.fun == approx(17.0140172892) and np.prod(result.x) >= 25
    assert result.multipliers == approx([-0.16146857, 0.55229366], rel=1e-4)


def test_a_descent_without_a_minimum_is_no_success(wrap):
    assert not optimize.minimize(wrap(lambda x: x[0] + x[1] ** 2), [0.0, 1.0]).success
    apart = [optimize.LinearConstraint([[1]], 2), optimize.NonlinearConstraint(lambda x: x[0] ** 2, 0, 1)]
    assert optimize.minimize(wrap(lambda x: x[0] ** 2), [0.0], method="SLSQP", constraints=apart).status == 4
    stopped = optimize.minimize(wrap(scipy.optimize.rosen), [-1.2, 1.0], options={"maxiter": 1})
    assert not stopped.success and stopped.status == 1


def test_a_start_on_a_hill_is_left(wrap):
    assert optimize.minimize(wrap(lambda x: (x[0] ** 2 - 1) ** 2), [0.0]).fun == approx(0, abs=1e-12)


@pytest.mark.parametrize("loss", ["linear", "soft_l1", "huber", "cauchy", "arctan"])
def test_least_squares_has_scipys_losses(wrap, loss):
    t = np.linspace(0, 4, 30)
    y = 3 * np.exp(-t) + 0.05 * np.cos(37 * t) + 2 * (np.arange(30) % 11 == 4)
    options = dict(loss=loss, f_scale=0.1, bounds=([0, 0], [2.9, 9]), ftol=1e-15, xtol=1e-15, gtol=1e-15)
    residuals = wrap(lambda p: p[0] * np.exp(-p[1] * t) - y)
    ours, theirs = (solver.least_squares(residuals, [2.5, 1.1], **options) for solver in (optimize, scipy.optimize))
    assert ours.x == approx(theirs.x, rel=1e-4) and ours.cost == approx(theirs.cost)
    assert ours.fun == approx(theirs.fun, abs=1e-4) and list(ours.active_mask) == list(theirs.active_mask)


def test_a_root_is_the_one_near_the_start_and_a_miss_is_none(wrap):
    system = wrap(lambda v: [v[0] + v[1] - 3, v[0] * v[1] - 2])
    assert optimize.fsolve(system, [0.8, 2.3]) == approx([1, 2]) == optimize.root(system, [2.3, 0.8]).x[::-1]
    assert optimize.fsolve(wrap(lambda x: np.exp(x) - 2), [50.0]) == approx([math.log(2)])
    unlike = wrap(lambda v: [1e9 * (v[0] + v[1] - 3), 1e-9 * (v[0] * v[1] - 2)])
    assert optimize.fsolve(unlike, [0.8, 2.3]) == approx([1, 2])
    with pytest.warns(RuntimeWarning, match="no root"):
        optimize.fsolve(wrap(lambda x: x**2 + 1e-3), [1.0])


def test_minimize_scalar_keeps_off_its_bounds():
    found = optimize.minimize_scalar(lambda x: float(repr(float(x))) + 0 * math.log(x), bounds=(0, 5))
    assert found.success and 0 < found.x < 1e-9
    assert optimize.minimize_scalar(lambda x: math.cos(x), bracket=(7, 9, 12)).x == approx(3 * math.pi)


def test_brute_gives_its_grid():
    ranges = (slice(-2, 2.5, 0.5), (0, 1))
    ours, theirs = (
        solver.brute(lambda x: wells(x) + x[1], ranges, Ns=3, full_output=True, finish=None)
        for solver in (optimize, scipy.optimize)
    )
    assert all(a == approx(b) for a, b in zip(ours, theirs, strict=True))
    assert optimize.brute(wells, [(-2, 2)]) == approx([-1.26445], abs=1e-4)


def test_curve_fit_through_a_solver_and_of_complex_data():
    t = np.linspace(0, 10, 15)

    def model(t, rate, size):
        return integrate.odeint(lambda y, _: -rate * y, size, t)[:, 0]

    for p0 in [1, 1], None:
        assert optimize.curve_fit(model, t, 2 * np.exp(-0.3 * t), p0)[0] == approx([0.3, 2], rel=1e-5)
    assert optimize.curve_fit(lambda w, r, c: r / (1 + 1j * w * c), t, 4 / (1 + 0.7j * t))[0] == approx([4, 0.7])


def test_accept_test_rules_out_the_best_well():
    found = optimize.basinhopping(wells, [1.0], accept_test=lambda x_new, **_: bool(x_new[0] > 0))
    assert found.success and found.fun == approx(-1.64842513147)


def test_a_black_box_counts_its_calls_and_raises_its_own_errors():
    seen = []
    logged = hidden(lambda x: seen.append(wells(x)) or seen[-1])
    result = optimize.dual_annealing(logged, [(-3, 3)], maxfun=40)
    assert result.nfev == len(seen) == 40 and result.fun == min(seen) and not result.success
    with pytest.raises(KeyError, match="mesh"):
        optimize.differential_evolution(hidden(lambda x: {}["mesh"]), [(-3, 3)])
    with pytest.raises(KeyError, match="adjoint"):
        optimize.minimize(hidden(wells), [1.0], jac=lambda x: {}["adjoint"])


def test_a_callback_hears_of_each_improvement_and_can_stop_the_run():
    heard = []
    result = optimize.dual_annealing(hidden(wells), [(-3, 3)], callback=lambda x, f, _: heard.append(f) or f < -1)
    assert heard[0] == 0 and heard == sorted(heard, reverse=True) and result.fun == heard[-1] and not result.success


def test_ctrl_c_leaves_the_best_point():
    seen = []

    def interrupted(x):
        if len(seen) == 30:
            raise KeyboardInterrupt
        seen.append(wells(x))
        return seen[-1]

    for run in optimize.differential_evolution, lambda f, bounds: sa_jit.minimize(f, bounds=bounds):
        seen.clear()
        with pytest.raises(KeyboardInterrupt) as caught:
            run(hidden(interrupted), [(-3, 3)])
        assert caught.value.result.fun == min(seen)


def test_a_trace_that_takes_too_long_gives_way_to_calls(monkeypatch):
    monkeypatch.setattr(_templates, "SECONDS", -1)
    monkeypatch.setattr(_templates, "CALLS_PER_VARIABLE", 0)
    result = optimize.minimize(lambda x: sum(k * (x[0] - 1) ** 2 for k in range(300)), [0.0])
    assert result.x == approx([1]) and not result.traced and "longer" in result.message


def test_the_zeros_of_a_function():
    def zeros(function, bounds):
        roots = sa_jit.Problem.from_function(function, bounds).solve()
        assert roots.complete
        return np.array([list(root.point.values()) for root in roots.roots])

    assert zeros(lambda x: x[0] ** 2 - 3 * x[0], [(-9, 9)]) == approx(np.array([[0], [3]]))
    assert zeros(lambda x: [x @ x - 5, x[0] * x[1] - 2], [(0, 9)] * 2) == approx(np.array([[1, 2], [2, 1]]))


def test_names_that_are_not_ours_are_scipys():
    from sa_jit.optimize import brentq

    assert brentq is scipy.optimize.brentq
    assert not hasattr(optimize, "no_such_solver")


def test_a_simulation_is_fitted_without_a_start():
    def infected(t, spread, recovery):
        def rates(_, y):
            return [-spread * y[0] * y[1], spread * y[0] * y[1] - recovery * y[1]]

        return integrate.solve_ivp(rates, (0, 10), [0.99, 0.01], t_eval=t, rtol=1e-6).y[1]

    t = np.linspace(0, 10, 100)
    cases = infected(t, 2, 0.5) + np.random.default_rng(0).normal(0, 0.005, t.size)
    assert optimize.curve_fit(infected, t, cases)[0] == approx([2, 0.5], rel=0.02)


def test_a_black_box_model_that_never_returns_in_places_is_fitted():
    def wave(t, rate):
        while -1.5 < hidden(lambda p: p[0])([rate]) < -1.4:
            stuck.append(rate)
        return np.sin(rate * t)

    t, stuck = np.linspace(0, 5, 60), collections.deque(maxlen=1)
    assert optimize.curve_fit(wave, t, np.sin(4 * t), bounds=(-5, 5))[0] == approx([4])
    assert stuck


def test_a_black_box_model_finds_a_line_that_passes_for_noise():
    def spectrum(x, slope, place):
        return slope * x + 3 * np.exp(-(((x - hidden(lambda p: p[0])([place])) / 0.3) ** 2))

    x = np.arange(40.0)
    counts = spectrum(x, 1, 31) + np.random.default_rng(0).normal(0, 0.05, x.size)
    assert optimize.curve_fit(spectrum, x, counts, bounds=([0, 0], [5, 39]))[0] == approx([1, 31], abs=0.1)


def test_a_black_box_model_is_searched_where_the_descent_leaves_a_pattern():
    def wave(t, rate):
        # It gives up early, as an integrator does.
        return np.sin(hidden(lambda p: p[0])([rate]) * t)[: None if rate > -1 else 3]

    t = np.linspace(0, 5, 60)
    assert optimize.curve_fit(wave, t, np.sin(4 * t))[0] == approx([4])


def test_a_black_box_without_bounds_is_not_called_at_wild_points():
    seen = []
    result = sa_jit.minimize(hidden(lambda x: seen.append(abs(x).max()) or np.sum((x - 2) ** 2)), x0=[1, 1])
    assert result.x == approx([2, 2])
    assert max(seen) < 1e4


def test_a_constraint_never_sees_a_fraction_for_an_integer():
    seen = []
    rule = {"type": "ineq", "fun": hidden(lambda x: seen.append(x[0]) or 4 - x[0])}
    result = sa_jit.minimize(hidden(lambda x: -x[0]), bounds=[(0.5, 5)], x0=[0.5], integrality=[1], constraints=rule)
    assert result.x == [4]
    assert set(seen) <= {1, 2, 3, 4, 5}
