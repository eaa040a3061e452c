"""The annealing step beside hand-vectorised C and JAX, and the cost of a whole run."""

import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import HEADLINE, HERE, RANA, ROOT, Json, cases, megabytes, run, table

ROUNDS = 15


def seconds_for(case: Json, steps: int) -> float:
    starts = [f"--start={name}={value}" for name, value in case["start"].items()]
    flags = ["--E", case["E"], "--eta0", case["eta0"], "--theta", 0, "--chains", case["chains"], "--threads", 1]
    return run(case["problem"], *starts, *flags, "--steps", steps).cpu


def peer_nanoseconds(*command: object) -> float:
    return float(json.loads(subprocess.check_output(["taskset", "-c", "0", *map(str, command)]))["ns_per_chain_step"])


def steps() -> None:
    """Contenders take turns, so that each meets the machine's quiet moments. A long run less a short one leaves out
    compiling and polishing."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        peer = Path(folder) / "peer"
        flags = ["-O3", "-march=native", "-ffast-math", "-fopenmp-simd", "-mprefer-vector-width=512"]
        subprocess.run(["gcc", *flags, HERE / "peers/langevin.c", "-o", peer, "-lm"], check=True)
        for case in cases("speed"):
            name, count = case["name"], case["steps"]
            rounds = [
                (seconds_for(case, count // 4), seconds_for(case, count), peer_nanoseconds(peer, name, "simd32"))
                for _ in range(ROUNDS)
            ]
            short, long, in_c = map(min, zip(*rounds, strict=True))
            ours = 1e9 * (long - short) / ((count - count // 4) * case["chains"])
            in_jax = peer_nanoseconds(sys.executable, HERE / "peers/langevin_jax.py", name, "--noise=custom")
            rows.append((name, ours, in_c, in_jax, in_c / ours, in_jax / ours))
    header = ["workload", "sa-jit", "C", "JAX", "speed over C's", "speed over JAX's"]
    table("Nanoseconds a chain-step, on one thread", header, rows)


def threads() -> None:
    """Two separate processes show what the machine gives two cores."""
    problems = {case["name"]: case["problem"] for case in cases("problems")}
    jobs: dict[str, tuple[object, ...]] = {
        "annealing, 4,096 chains in a double well": (HEADLINE, "--E", 1.2, "--chains", 4096, "--steps", 300_000),
        "search, 38 Lennard-Jones atoms": (problems["lennard-jones-38"], "--time", 2),
        "proof by branch and bound, Kowalik": ("prove", problems["kowalik"]),
        "proof along a chain, Rana 5": ("prove", RANA),
    }

    def rate(job: tuple[object, ...], processes: int, threads: int) -> float:
        with ThreadPoolExecutor() as pool:
            runs = list(pool.map(lambda _: run(*job, "--threads", threads), range(processes)))
        return float(sum((each.out.get("boxes") or each.out["run"]["chain_steps"]) / each.wall for each in runs))

    rows = []
    for name, job in jobs.items():
        rounds = [(rate(job, 1, 1), rate(job, 1, 2), rate(job, 2, 1)) for _ in range(ROUNDS // 2)]
        one, two, both = map(max, zip(*rounds, strict=True))
        rows.append((name, two / one, both / one))
    table("Steps or boxes a second on two cores, over those on one", ["job", "two threads", "two processes"], rows)


def process() -> None:
    headline = (HEADLINE, "--E", 1.2)

    def compile_time(example: str, *flags: object) -> float:
        runs = (run(ROOT / "examples" / example, *flags, "--E", 1, "--time", 0.01) for _ in range(ROUNDS))
        return float(1e3 * statistics.median(each.out["run"]["seconds"]["compile"] for each in runs))

    rows = [
        ("the headline command, ms", 1e3 * statistics.median(run(*headline).wall for _ in range(41))),
        ("its memory, MB", megabytes(*headline)),
        ("its memory with 1,000 times the steps, MB", megabytes(*headline, "--steps", 2_000_000)),
        ("text to gradient, Müller-Brown, ms", compile_time("mueller-brown.sa")),
        ("text to gradient, 75 Lennard-Jones atoms, ms", compile_time("lennard-jones.sa", "--set", "n=75")),
    ]
    table("Whole runs", ["measure", "value"], rows)
