"""Likelihoods, regressions and fits on data in files, beside the NumPy or scipy call that a user would write instead.

Times are of one processor. Ours is the whole process. The peer reads the same files, is not charged for its imports,
and is given derivatives and a start. A ratio is our time over the peer's plus 10 ms, for starting a process.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse, special, stats
from threadpoolctl import threadpool_limits

from common import run, table

Array = NDArray[Any]
SEEDS = (1, 2, 3)
PROCESS_SECONDS = 0.01


@dataclass
class Data:
    """Makes a job's files, and reads them back for the peer."""

    folder: Path
    random: np.random.Generator

    def table(self, **columns: Array) -> Path:
        path, rows = self.folder / "table.csv", np.column_stack(list(columns.values()))
        np.savetxt(path, rows, fmt="%.8g", delimiter=",", header=",".join(columns), comments="")
        return path

    def columns(self) -> Array:
        return np.loadtxt(self.folder / "table.csv", delimiter=",", skiprows=1, unpack=True)

    def arrays(self, **arrays: Array) -> list[object]:
        flags: list[object] = []
        for name, array in arrays.items():
            np.savetxt(self.folder / f"{name}.csv", array, fmt="%.10g", delimiter=",")
            flags += ["--data", f"{name}={self.folder / name}.csv"]
        return flags

    def array(self, name: str) -> Array:
        return np.loadtxt(self.folder / f"{name}.csv", delimiter=",")


# Our arguments, and the peer, which returns its minimum.
Job = tuple[list[object], Callable[[], float]]


def descend(loss: Callable[[Array], tuple[float, Array]], start: Array, bounds: optimize.Bounds | None = None) -> float:
    options = {"ftol": 1e-13, "gtol": 1e-8}
    return float(optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).fun)


def curve_fit(model: Callable[..., Array], x: Any, y: Array, start: Any) -> float:
    return float(np.sum((model(x, *optimize.curve_fit(model, x, y, start)[0]) - y) ** 2))


def linear_model(x: Array, y: Array, cumulant: Callable[[Array], Array], mean: Callable[[Array], Array]) -> float:
    def loss(w: Array) -> tuple[float, Array]:
        z = x @ w
        return cumulant(z).sum() - y @ z, x.T @ (mean(z) - y)

    return descend(loss, np.zeros(x.shape[1]))


def logistic_model(x: Array, y: Array) -> float:
    return linear_model(x, y, partial(np.logaddexp, 0), special.expit)


def coin_tosses(data: Data, rows: int, size: int) -> tuple[Array, Array]:
    x = data.random.normal(size=(rows, size))
    return x, data.random.binomial(1, special.expit(x @ data.random.normal(size=size) / 3))


def logistic(data: Data, rows: int) -> Job:
    x, y = coin_tosses(data, rows, 20)
    arguments = ["var w[1..20]; z = X w; sum(ln(1 + exp(z)) - y z)", *data.arrays(X=x, y=y)]
    return arguments, lambda: logistic_model(data.array("X"), data.array("y"))


def logistic_on_columns(data: Data) -> Job:
    def peer() -> float:
        y, *columns = data.columns()
        return logistic_model(np.column_stack([*columns, np.ones_like(y)]), y)

    x, y = coin_tosses(data, 100_000, 10)
    path = data.table(y=y, **{f"x{k}": column for k, column in enumerate(x.T)})
    form = " + ".join(f"b{k} x{k}" for k in range(10))
    return [f"z = c + {form}; sum(ln(1 + exp(z)) - y z)", "--data", path], peer


def poisson(data: Data) -> Job:
    x = data.random.normal(size=(10_000, 10))
    flags = data.arrays(X=x, y=data.random.poisson(np.exp(x @ data.random.normal(size=10) / 5)))
    arguments = ["var w[1..10]; z = X w; sum(exp(z) - y z)", *flags]
    return arguments, lambda: linear_model(data.array("X"), data.array("y"), np.exp, np.exp)


def gamma(data: Data) -> Job:
    def peer() -> float:
        x = data.columns()
        return float(-stats.gamma.logpdf(x, *stats.gamma.fit(x, floc=0)).sum())

    path = data.table(x=data.random.gamma(3, 2, 1000))
    return ["k, s > 0; sum(lgamma(k) + k ln(s) + x/s - (k - 1) ln(x))", "--data", path], peer


def mixture(data: Data) -> Job:
    def expectation_maximisation(x: Array) -> float:
        means, widths, weights = np.quantile(x, data.random.random(3)), np.full(3, x.std()), np.full(3, 1 / 3)
        value = np.inf
        for _ in range(500):
            shares = weights / widths * np.exp(-0.5 * ((x - means) / widths) ** 2)
            density = shares.sum(axis=1, keepdims=True)
            before, value = value, -np.log(density).sum()
            if before - value < 1e-10 * abs(value):
                break
            shares /= density
            counts = shares.sum(axis=0)
            weights, means = counts / len(x), (shares * x).sum(axis=0) / counts
            widths = np.sqrt((shares * (x - means) ** 2).sum(axis=0) / counts)
        return float(value)

    def peer() -> float:
        x = data.columns()[:, None]
        return min(expectation_maximisation(x) for _ in range(5))

    cluster = data.random.choice(3, 10_000, p=[0.5, 0.3, 0.2])
    path = data.table(x=data.random.normal(np.take([0, 4, 9], cluster), np.take([1, 0.7, 1.5], cluster)))
    problem = """m[1..3] in [-5, 15]; s[1..3] in [0.2, 5]; w[1..3] in [0, 1]
        g(k) = (w[k]/s[k]) exp(-(x - m[k])^2/(2s[k]^2))
        minimize -sum(ln(g(1) + g(2) + g(3))); subject to sum(w) == 1"""
    return [problem, "--data", path], peer


def regression(data: Data, rows: int, size: int) -> list[object]:
    a = data.random.normal(size=(rows, size))
    truth = data.random.normal(size=size) * (data.random.random(size) < 0.3)
    return data.arrays(A=a, b=a @ truth + data.random.normal(size=rows))


def least_squares(data: Data) -> Job:
    def peer() -> float:
        return float(np.sqrt(np.linalg.lstsq(data.array("A"), data.array("b"))[1][0]))

    return ["var x[1..100]; norm(A x - b)", *regression(data, 1000, 100)], peer


def lasso(data: Data) -> Job:
    def peer() -> float:
        a, b = data.array("A"), data.array("b")

        def loss(parts: Array) -> tuple[float, Array]:
            residual = a @ (parts[:100] - parts[100:]) - b
            slopes = 2 * a.T @ residual
            return residual @ residual + 50 * parts.sum(), np.r_[slopes, -slopes] + 50

        return descend(loss, np.zeros(200), optimize.Bounds(0, np.inf))

    return ["var x[1..100]; sum((A x - b)^2) + 50 norm(x, 1)", *regression(data, 1000, 100)], peer


def least_deviations(data: Data) -> Job:
    def peer() -> float:
        a, b = data.array("A"), data.array("b")
        return float(-optimize.linprog(b, A_eq=a.T, b_eq=np.zeros(15), bounds=(-1, 1)).fun)

    return ["var x[1..15]; sum(abs(A x - b))", *regression(data, 5000, 15)], peer


def portfolio(data: Data) -> Job:
    def peer() -> float:
        covariance = data.array("C")
        root = linalg.cholesky(covariance)
        w = optimize.nnls(root, linalg.solve_triangular(root, np.ones(300), trans="T"))[0]
        return float(w @ covariance @ w / w.sum() ** 2)

    factors = data.random.normal(size=(300, 10))
    flags = data.arrays(C=factors @ factors.T / 10 + np.diag(data.random.uniform(0.5, 2, 300)))
    return ["w[1..300] in [0, 1]; minimize w' C w; subject to sum(w) == 1", *flags], peer


def smoothing(data: Data) -> Job:
    def peer() -> float:
        y, bend = data.columns(), sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (n - 2, n))
        x = sparse.linalg.spsolve((sparse.eye(n) + 100 * bend.T @ bend).tocsc(), y)
        return float(np.sum((x - y) ** 2) + 100 * np.sum((bend @ x) ** 2))

    n = 10_000
    path = data.table(y=np.sin(np.linspace(0, 20, n)) + 0.3 * data.random.normal(size=n))
    problem = f"n = {n}; var x[1..n]; sum((x - y)^2) + 100 sum((x[1..n-2] - 2x[2..n-1] + x[3..n])^2)"
    return [problem, "--data", path], peer


def low_rank(data: Data) -> Job:
    def peer() -> float:
        matrix = data.array("M")

        def loss(both: Array) -> tuple[float, Array]:
            u, v = both[:300].reshape(100, 3), both[300:].reshape(3, 100)
            residual = u @ v - matrix
            return np.sum(residual**2), 2 * np.r_[(residual @ v.T).ravel(), (u.T @ residual).ravel()]

        return min(descend(loss, normal(size=600)) for _ in range(4))

    normal = data.random.normal
    flags = data.arrays(M=normal(size=(100, 3)) @ normal(size=(3, 100)) + 0.1 * normal(size=(100, 100)))
    return ["var U[1..100, 1..3]; var V[1..3, 1..100]; sum((U V - M)^2)", *flags], peer


def two_decays(data: Data) -> Job:
    def model(t: Array, a: float, p: float, b: float, q: float) -> Array:
        return a * np.exp(-t / p) + b * np.exp(-t / q)

    def peer() -> float:
        t, y = data.columns()
        return curve_fit(model, t, y, [1, 1, 1, 3])

    t = np.linspace(0, 10, 20_000)
    path = data.table(t=t, y=model(t, 3, 0.7, 2, 4) + 0.05 * data.random.normal(size=len(t)))
    return ["sum((y - a exp(-t/p) - b exp(-t/q))^2)", "--data", path], peer


def voigt_peaks(data: Data) -> Job:
    def model(x: Array, *parameters: float) -> Array:
        area, centre, sigma, width = np.reshape(parameters, (4, 5))
        return np.asarray(special.voigt_profile(x[:, None] - centre, sigma, width) @ area)

    def peer() -> float:
        x, y = data.columns()
        return curve_fit(model, x, y, truth + 0.05 * data.random.normal(size=20))

    uniform = data.random.uniform
    truth = np.r_[uniform(1, 5, 5), 10 * np.arange(5) + uniform(3, 7, 5), uniform(0.4, 1, 10)]
    x = np.linspace(0, 50, 2000)
    path = data.table(x=x, y=model(x, *truth) + 0.01 * data.random.normal(size=len(x)))
    return ["fit", "y ~ sum(a[k] voigt(x - c[k], s[k], g[k]), k = 1..5)", path], peer


def groups(data: Data) -> Job:
    def peer() -> float:
        _, t, y = data.columns()
        pattern = sparse.hstack([sparse.kron(sparse.eye(n), np.ones((20, 1))), np.ones((len(t), 1))])
        found = optimize.least_squares(lambda p: p[g] * np.exp(-t / p[-1]) - y, np.ones(n + 1), jac_sparsity=pattern)
        return float(2 * found.cost)

    n = 990
    g, t = np.repeat(np.arange(n), 20), np.tile(np.linspace(0, 5, 20), n)
    y = data.random.uniform(1, 5, n)[g] * np.exp(-t / 2) + 0.05 * data.random.normal(size=len(t))
    return ["fit", "y ~ a[g] exp(-t/tau)", data.table(g=g, t=t, y=y)], peer


def image(data: Data) -> Job:
    def model(pixels: Any, a: float, u: float, v: float, s: float, t: float, b: float) -> Array:
        return np.asarray(a * np.exp(-((pixels[0] - u) ** 2) / (2 * s**2) - (pixels[1] - v) ** 2 / (2 * t**2)) + b)

    def peer() -> float:
        x, y, z = data.columns()
        top = z.argmax()
        return curve_fit(model, (x, y), z, [z[top], x[top], y[top], 25, 25, np.median(z)])

    x, y = np.mgrid[:512, :512].reshape(2, -1)
    u, v = data.random.uniform(150, 350, 2)
    path = data.table(x=x, y=y, z=model((x, y), 100, u, v, 13, 17, 10) + 2 * data.random.normal(size=len(x)))
    return ["fit", "z ~ a exp(-(x - u)^2/(2s^2) - (y - v)^2/(2t^2)) + b", path], peer


def straight_line(data: Data) -> Job:
    def peer() -> float:
        x, y = data.columns()
        return float(np.polyfit(x, y, 1, full=True)[1][0])

    x = np.arange(1_000_000) % 1000
    return ["fit", "y ~ a x + b", data.table(x=x, y=np.round(2 * x + 5 * data.random.normal(size=len(x)), 1))], peer


JOBS: list[tuple[str, str, Callable[[Data], Job]]] = [
    ("logistic regression, 10,000 by 20", "L-BFGS-B", partial(logistic, rows=10_000)),
    ("the same, 100,000 by 20", "L-BFGS-B", partial(logistic, rows=100_000)),
    ("the same on 10 named columns", "L-BFGS-B", logistic_on_columns),
    ("Poisson regression, 10,000 by 10", "L-BFGS-B", poisson),
    ("gamma distribution, 1,000 rows", "`gamma.fit`", gamma),
    ("mixture of three, 10,000 rows", "five runs of EM", mixture),
    ("least squares, 1,000 by 100", "`lstsq`", least_squares),
    ("lasso, 1,000 by 100", "L-BFGS-B", lasso),
    ("least absolute deviations, 5,000 by 15", "`linprog` on the dual", least_deviations),
    ("portfolio of 300", "`nnls`", portfolio),
    ("smoothing, 10,000 points", "`spsolve`", smoothing),
    ("rank 3 of 100 by 100", "four runs of L-BFGS-B", low_rank),
    ("two decays as a plain sum, 20,000 rows", "`curve_fit`", two_decays),
    ("five Voigt peaks, 2,000 rows", "`curve_fit`", voigt_peaks),
    ("990 groups with a shared rate", "sparse `least_squares`", groups),
    ("a spot in 512 by 512 pixels", "`curve_fit`", image),
    ("a line through 1,000,000 rows", "`polyfit`", straight_line),
]


def measure(make: Callable[[Data], Job], seed: int) -> tuple[float, float, bool]:
    """Our seconds, the peer's, and whether our minimum is as low as the peer's."""
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        arguments, peer = make(Data(Path(folder), np.random.default_rng(seed)))
        began = time.process_time()
        expected = peer()
        seconds = time.process_time() - began
        ours = run(*arguments, "--threads", 1)
    result = ours.out
    value = result.get("rss", result.get("value"))
    return ours.cpu, seconds, value is not None and value <= expected + 1e-6 * abs(expected)


def beside_scipy() -> None:
    lines, ratios = [], []
    for name, peer_name, make in JOBS:
        ours, theirs, right = zip(*(measure(make, seed) for seed in SEEDS), strict=True)
        our_ms, their_ms = 1e3 * statistics.median(ours), 1e3 * statistics.median(theirs)
        ratios.append(our_ms / (their_ms + 1e3 * PROCESS_SECONDS))
        lines.append((name, peer_name, round(our_ms), round(their_ms), f"{ratios[-1]:.2g}", sum(right)))
    table("Everyday jobs on data", ["job", "peer", "sa-jit, ms", "peer, ms", "ratio", f"right, of {len(SEEDS)}"], lines)
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.2f}.")
