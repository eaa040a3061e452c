"""Published kinetic models fitted with no start values, and random systems integrated beside LSODA."""

import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.integrate import odeint
from scipy.optimize import least_squares

from common import run, table

# scipy's starts are the true parameters, each wrong by up to this factor.
WRONG_BY = 10
STARTS = 10
SAME_FIT = 1.001
MOST_STEPS = 50_000


@dataclass
class Model:
    name: str
    # The rate of each state, in a syntax that is both ours and Python's.
    rates: dict[str, str]
    initial: list[float]
    truth: dict[str, float]
    measured: list[str]
    times: Any


MODELS = [
    Model(
        "isomerisation of alpha-pinene (Box and others, 1973)",
        {"A": "-(k1 + k2)*A", "B": "k1*A", "C": "k2*A - (k3 + k4)*C + k5*F", "D": "k3*C", "F": "k4*C - k5*F"},
        [100, 0, 0, 0, 0],
        {"k1": 5.93e-5, "k2": 2.96e-5, "k3": 2.05e-5, "k4": 2.75e-4, "k5": 4.0e-5},
        ["A", "B", "C", "D", "F"],
        np.array([1230, 3060, 4920, 7800, 10680, 15030, 22620, 36420.0]),
    ),
    Model(
        "cracking of gas oil (Tjoa and Biegler, 1991)",
        {"A": "-(k1 + k3)*A**2", "B": "k1*A**2 - k2*B"},
        [1, 0],
        {"k1": 12, "k2": 8, "k3": 2},
        ["A", "B"],
        np.linspace(0.025, 0.95, 20),
    ),
    Model(
        "stiff autocatalysis (Robertson, 1966)",
        {"A": "-k1*A + k3*B*C", "B": "k1*A - k3*B*C - k2*B**2", "C": "k2*B**2"},
        [1, 0, 0],
        {"k1": 0.04, "k2": 3e7, "k3": 1e4},
        ["A", "B", "C"],
        np.geomspace(1e-3, 1e4, 30),
    ),
    Model(
        "target-mediated drug disposition (Mager and Jusko, 2001)",
        {
            "L": "-kel*L - kon*L*R + koff*P",
            "R": "kdeg*(12 - R) - kon*L*R + koff*P",
            "P": "kon*L*R - (koff + kint)*P",
        },
        [100, 12, 0],
        {"kel": 0.015, "kon": 0.091, "koff": 0.01, "kdeg": 0.0089, "kint": 0.03},
        ["L", "R", "P"],
        np.geomspace(0.02, 500, 40),
    ),
    Model(
        "warfarin's indirect response (Dayneka, Garg and Jusko, 1993)",
        {"G": "-ka*G", "C": "ka*G/V - kel*C", "R": "kout*(100*(1 - C/(c50 + C)) - R)"},
        [100, 0, 100],
        {"ka": 1.2, "V": 8, "kel": 0.017, "kout": 0.05, "c50": 1.2},
        ["C", "R"],
        np.array([0.5, 1, 2, 3, 6, 9, 12, 24, 36, 48, 72, 96, 120, 144.0]),
    ),
    Model(
        "relaxation oscillator (FitzHugh, 1961)",
        {"u": "c*(u - u**3/3 + w + z)", "w": "-(u - a + b*w)/d"},
        [-1, 1],
        {"a": 0.7, "b": 0.8, "c": 3, "d": 4, "z": -0.6},
        ["u"],
        np.linspace(0.5, 80, 160),
    ),
]


def integrator(rates: dict[str, str], names: list[str]) -> Callable[..., Any]:
    source = f"lambda y, t, {', '.join(names)}: (lambda {', '.join(rates)}: [{', '.join(rates.values())}])(*y)"
    function = eval(source, {"sin": np.sin, "exp": np.exp})

    def solution(initial: Any, times: Any, parameters: Any, **accuracy: Any) -> Any:
        return odeint(function, initial, np.r_[0, times], args=tuple(parameters), **accuracy)[1:]

    return solution


def equations_of(rates: dict[str, str], initial: Any) -> str:
    pairs = zip(rates.items(), initial, strict=True)
    return "; ".join(f"{state}' = {rate}; {state}(0) = {float(first)!r}" for (state, rate), first in pairs)


def race(model: Model, path: Path) -> tuple[object, ...]:
    random = np.random.default_rng(0)
    solution = integrator(model.rates, list(model.truth))
    columns = [list(model.rates).index(state) for state in model.measured]
    truth = np.array(list(model.truth.values()))

    def measured(parameters: Any) -> Any:
        return solution(model.initial, model.times, parameters, rtol=1e-8, atol=1e-12, mxstep=2000)[:, columns]

    sigmas = 0.02 * np.abs(measured(truth)).max(axis=0)
    data = measured(truth) + sigmas * random.normal(size=(len(model.times), len(columns)))
    np.savetxt(path, np.c_[model.times, data], delimiter=",", header=",".join(["time", *model.measured]), comments="")
    responses = "; ".join(f"{state} ~ {state}(time)" for state in model.measured)
    weights = [word for sigma in sigmas for word in ("--sigma", f"({sigma})")]
    text = f"var {', '.join(model.truth)}; {equations_of(model.rates, model.initial)}; {responses}"
    ours = run("fit", text, path, *weights, "--threads", 1)

    def residuals(logarithms: Any) -> Any:
        misses = (measured(truth * np.exp(logarithms)) - data) / sigmas
        return np.clip(np.nan_to_num(misses, nan=1e6), -1e6, 1e6).ravel()

    began = time.process_time()
    starts = np.log(WRONG_BY) * random.uniform(-1, 1, (STARTS, len(truth)))
    theirs = [2 * least_squares(residuals, start, diff_step=1e-4, max_nfev=100).cost for start in starts]
    seconds = (time.process_time() - began) / STARTS
    best = min(ours.out["rss"], *theirs)
    reached = sum(rss < SAME_FIT * best for rss in theirs)
    return model.name, ours.cpu, ours.out["rss"] / best, seconds, f"{reached} of {STARTS}"


def published() -> None:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = [race(model, Path(folder) / "data.csv") for model in MODELS]
    header = ["model", "seconds", "chi-squared over best", "scipy's seconds a start", "starts that reach the best"]
    table("Published models", header, rows)


def random_system(random: Generator) -> tuple[str, dict[str, str], Any]:
    """A kind, rates that all have the factor `k`, and initial values."""
    kind = str(random.choice(["chain", "diffusion", "reactions", "stiff reactions", "oscillators", "relaxation"]))
    n = 2 * int(random.integers(1, 26))
    u = [f"u{i}" for i in range(n)]
    initial = np.r_[10 ** random.uniform(-3, 6), np.zeros(n - 1)]
    if kind == "chain":
        speeds = 10 ** random.uniform(0, 2) * 10 ** random.uniform(-0.5, 0.5, n)
        rates = [f"-{speeds[i]}*{u[i]}" + (f" + {speeds[i - 1]}*{u[i - 1]}" if i else "") for i in range(n)]
    elif kind == "diffusion":
        speed = 10 ** random.uniform(0, 4)
        initial += random.choice([0, 20])
        rates = [f"{speed}*({u[max(i - 1, 0)]} - 2*{u[i]} + {u[min(i + 1, n - 1)]})" for i in range(n)]
    elif kind.endswith("reactions"):
        initial[0] = 1
        rates = ["0"] * n
        for product in [*range(1, n), *random.integers(n, size=n)]:
            first, second = random.integers(max(product, 1)), random.integers(n)
            speed = 10 ** random.uniform(-1, 6 if kind == "stiff reactions" else 1)
            flow = f"{speed}*{u[first]}*(0.1 + {u[second]})"
            rates[first] += f" - {flow}"
            rates[product] += f" + {flow}"
    else:
        initial[0] = 2
        damping = 10 ** random.uniform(0, 2) if kind == "relaxation" else 0
        rates = []
        for i in range(0, n, 2):
            pull = f"{random.uniform(1, 9)}*{u[i]} + {u[max(i - 2, 0)]} + 0.5*sin(3*t)"
            rates += [u[i + 1], f"{damping}*(1 - {u[i]}**2)*{u[i + 1]} - {pull}"]
    return kind, {state: f"k*({rate})" for state, rate in zip(u, rates, strict=True)}, initial


def errors(rates: dict[str, str], initial: Any, path: Path) -> tuple[float, float]:
    """The error of the last state over its size, by our solver and by LSODA as it comes. Failure is infinite."""
    times = np.linspace(0.5, 10, 20)
    solution = integrator(rates, ["k"])
    size = np.abs(solution(initial, times, [1], rtol=1e-9, atol=1e-20 * initial.max(), mxstep=MOST_STEPS)[:, -1]).max()
    truth = solution(initial, times, [1], rtol=1e-13, atol=1e-14 * size, mxstep=MOST_STEPS)[:, -1]
    np.savetxt(path, np.c_[times, truth], delimiter=",", header="time,y", comments="")
    model = f"{equations_of(rates, initial)}; k in [1, 1]; y ~ {list(rates)[-1]}(time)"
    ours = np.sqrt(run("fit", model, path, "--threads", 1).out.get("rss", np.inf))
    return ours / size, np.linalg.norm(solution(initial, times, [1], mxstep=MOST_STEPS)[:, -1] - truth) / size


def beside_lsoda(count: int = 300, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    found: dict[str, list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(count):
            kind, rates, initial = random_system(random)
            found.setdefault(kind, []).append(errors(rates, initial, Path(folder) / "data.csv"))
    rows = []
    for kind, pairs in sorted(found.items()):
        ours, theirs = np.transpose(pairs)
        wrong = [int(np.sum(~(each < 1e-4))) for each in (ours, theirs)]
        rows.append((kind, len(pairs), statistics.median(ours), wrong[0], statistics.median(theirs), wrong[1]))
    table("Random systems", ["kind", "systems", "median error", "past 1e-4", "LSODA's", "past 1e-4"], rows)
