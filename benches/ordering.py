"""Permutations: tours beside their optimum from HiGHS, and moves a second beside a hand-written C loop."""

import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from common import HERE, run, table

SECONDS = 2
TOUR = "d(a, b) = hypot(X[a] - X[b], Y[a] - Y[b]); minimize sum(d(p[i], p[i+1]), i = 1..n-1) + d(p[n], p[1])"
ASSIGNMENT = "minimize sum(F[i, j] D[p[i], p[j]], i = 1..n, j = 1..n)"


def problem(objective: str, **tables: np.ndarray) -> str:
    n = len(next(iter(tables.values())))
    data = "; ".join(f"{name} = {values.tolist()}" for name, values in tables.items())
    return f"{data}; n = {n}; permutation p[1..n]; {objective}"


def shortest_tour(distances: np.ndarray, known: float) -> float:
    """By Dantzig, Fulkerson and Johnson's cuts, on the edges whose reduced cost allows a better tour."""
    n = len(distances)
    ends = np.array(np.triu_indices(n, 1))
    edges = np.arange(ends.shape[1])
    degrees = sparse.csc_array((np.ones(ends.size), (ends.ravel(), np.tile(edges, 2))))
    relaxed = linprog(distances[tuple(ends)], A_eq=degrees, b_eq=np.full(n, 2), bounds=(0, 1))
    kept = relaxed.lower.marginals <= known - relaxed.fun + 1e-6
    ends, rows = ends[:, kept], [LinearConstraint(degrees[:, kept], 2, 2)]
    while True:
        best = milp(
            distances[tuple(ends)], constraints=rows, integrality=1, bounds=Bounds(0, 1), options={"mip_rel_gap": 0}
        )
        used = ends[:, best.x > 0.5]
        count, parts = connected_components(sparse.coo_array((np.ones(n), used), shape=(n, n)), directed=False)
        if count == 1:
            return float(best.fun)
        for part in range(count):
            inside = (parts[ends] == part).all(axis=0)
            rows.append(LinearConstraint(sparse.csr_array(inside[None] * 1.0), ub=(parts == part).sum() - 1))


def tours(seeds: tuple[int, ...] = (1, 3, 5)) -> None:
    """At the seeds 2 and 4, HiGHS needs more than minutes for the optimum."""
    rows = []
    for seed in seeds:
        cities = np.random.default_rng(seed).integers(0, 10_000, (200, 2))
        done = run("-", "--time", SECONDS, "--threads", 1, stdin=problem(TOUR, X=cities[:, 0], Y=cities[:, 1]))
        best = shortest_tour(cdist(cities, cities), done.out["value"])
        rows.append([seed, f"{best:.1f}", f"{100 * (done.out['value'] / best - 1):.3f}", done.wall])
    table("Random tours of 200 cities, on one thread", ["seed", "optimum", "% above it", "seconds"], rows)


def moves() -> None:
    random = np.random.default_rng(0)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "orders"
        subprocess.run(["gcc", "-O3", "-march=native", HERE / "peers/orders.c", "-o", peer, "-lm"], check=True)
        for kind, n in [*product(["tour", "neighbours"], [200, 1000]), ("assignment", 30), ("assignment", 100)]:
            if kind != "assignment":
                cities = random.integers(0, 10_000, (n, 2))
                text, matrices = problem(TOUR, X=cities[:, 0], Y=cities[:, 1]), [cdist(cities, cities)]
                count, hot = 1e8, 5_000 / n**0.5
            else:
                matrices = [random.integers(0, 100, (n, n)) for _ in range(2)]
                text = problem(ASSIGNMENT, D=matrices[0], F=matrices[1])
                count, hot = 1e9 / n, 700 * n**0.5
            numbers = " ".join(map(str, np.ravel(matrices)))
            command = [str(part) for part in (peer, kind, n, int(count), hot, hot / 10)]
            done = subprocess.run(command, input=numbers, capture_output=True, text=True, check=True)
            theirs, value = map(float, done.stdout.split())
            out = run("-", "--time", count / theirs, "--threads", 1, stdin=text).out
            ours = out["run"]["chain_steps"] / out["run"]["seconds"]["search"]
            rows.append([f"{kind}, {n}", ours / 1e6, theirs / 1e6, ours / theirs, f"{out['value'] / value:.4f}"])
    header = ["problem", "sa-jit", "C", "ratio", "our value over C's, in the same time"]
    table("Millions of moves a second, on one thread", header, rows)
