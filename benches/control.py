"""An optimal control problem of growing size, beside Ipopt."""

import time

import casadi

from common import megabytes, run, table

ROUNDS = 5
# Rayleigh's oscillator, by Euler's method. Each step has two states and a control.
RAYLEIGH = """n = {n}; h = 4.5/n
u[0..n-1] in [-1, 1]
minimize h sum(x[k]^2 + u[k]^2, k = 0..n-1)
subject to x[k+1] == x[k] + h y[k], k = 0..n-1
subject to y[k+1] == y[k] + h*(-x[k] + y[k] (1.4 - 0.14 y[k]^2) + 4u[k]), k = 0..n-1
subject to x[0] == -5
subject to y[0] == -5"""


def ipopt(n: int) -> tuple[float, float, float]:
    """The minimum from a start at zero, and the seconds to build the derivatives and then to solve."""
    start, h = time.perf_counter(), 4.5 / n
    x, y, u = casadi.SX.sym("x", n + 1), casadi.SX.sym("y", n + 1), casadi.SX.sym("u", n)
    force = -x[:-1] + y[:-1] * (1.4 - 0.14 * y[:-1] ** 2) + 4 * u
    rows = casadi.vertcat(x[1:] - x[:-1] - h * y[:-1], y[1:] - y[:-1] - h * force, x[0] + 5, y[0] + 5)
    problem = {"x": casadi.vertcat(x, y, u), "f": h * (casadi.sumsqr(x[:-1]) + casadi.sumsqr(u)), "g": rows}
    solver = casadi.nlpsol("solver", "ipopt", problem, {"print_time": False, "ipopt": {"print_level": 0, "sb": "yes"}})
    built, reach = time.perf_counter(), casadi.DM([casadi.inf] * (2 * n + 2) + [1] * n)
    value = float(solver(lbx=-reach, ubx=reach, lbg=0, ubg=0)["f"])
    return value, built - start, time.perf_counter() - built


def beside_ipopt() -> None:
    rows = []
    for n in (333, 3333):
        text, (value, building, solving) = (
            RAYLEIGH.format(n=n),
            min((ipopt(n) for _ in range(ROUNDS)), key=lambda r: r[2]),
        )
        firsts = [run(text, "--threads", 1, "--seed", seed, "--target", value * (1 + 1e-6)) for seed in range(ROUNDS)]
        assert all(done.out["target_met"] for done in firsts)
        first, whole = sorted(done.wall for done in firsts)[ROUNDS // 2], run(text, "--threads", 1).wall
        rows.append((3 * n + 2, first, whole, megabytes(text, "--threads", 1), building, solving))
    header = ["variables", "first solution, s", "whole search, s", "MB", "CasADi's setup, s", "Ipopt's solve, s"]
    table("Rayleigh's control problem", header, rows)
