"""Descents, proofs and the headline command beside the previous release, which is built from git history."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from common import HEADLINE, PROGRAM, RANA, ROOT, cases, run, table

RELEASE = "4d56031"
ROUNDS = 5
SECONDS = 2
LONG_SUM = "sum(sin(x + i)/i, i = 1..1000000)"


def build_release() -> Path:
    folder = PROGRAM.parent.parent / RELEASE
    if not (folder / "sa-jit").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir", "target"], cwd=folder, check=True)
        shutil.copy(folder / "target/release/sa-jit", folder)
    return folder / "sa-jit"


def steps_a_second(program: Path, problem: str) -> float:
    done = run(problem, "--threads", 1, "--time", SECONDS, program=program)
    return float(done.out["run"]["chain_steps"] / done.cpu)


def boxes_a_second(program: Path, problem: str) -> float:
    """Over the whole command, with the searching that it does between rounds."""
    out = run("prove", problem, "--threads", 1, "--time", SECONDS, program=program).out
    return float(out["boxes"] / out["seconds"])


def beside_previous_release() -> None:
    programs = [build_release(), PROGRAM]
    problems = {case["name"]: case["problem"] for case in cases("problems")}
    cluster = problems["lennard-jones-38"]
    measures: list[tuple[str, int, Callable[[Path], float]]] = [
        ("descent steps, 38 Lennard-Jones atoms", ROUNDS, lambda program: steps_a_second(program, cluster)),
        ("boxes, Kowalik", ROUNDS, lambda program: boxes_a_second(program, problems["kowalik"])),
        ("boxes, Rana 5", ROUNDS, lambda program: boxes_a_second(program, RANA)),
        (
            "evaluations of a million terms",
            2,
            lambda program: 1 / run("eval", LONG_SUM, "--at", "x=0.5", program=program).wall,
        ),
        ("headline commands", 20 * ROUNDS, lambda program: 1 / run(HEADLINE, "--E", 1.2, program=program).wall),
    ]
    rows = []
    for name, rounds, rate in measures:
        then, now = map(max, zip(*([rate(program) for program in programs] for _ in range(rounds)), strict=True))
        rows.append((name, then, now, now / then))
    table("How many a second, at best", ["of", "previous release", "now", "ratio"], rows)
