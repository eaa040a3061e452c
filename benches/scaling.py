"""Time and memory at the usual size and at ten times that. A ratio near 10 or below is linear."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from common import HEADLINE, megabytes, run, table

Command = Callable[[Path, int], list[object]]


def from_text(text: Callable[[int], str], *flags: object) -> Command:
    def command(folder: Path, size: int) -> list[object]:
        (folder / "problem.sa").write_text(text(size))
        return [*flags, folder / "problem.sa"]

    return command


def rows(folder: Path, size: int) -> list[object]:
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, size)
    y = 3 * np.exp(-0.7 * x) + 1 + random.normal(0, 0.1, size)
    np.savetxt(folder / "rows.csv", np.column_stack([x, y]), fmt="%.9g", delimiter=",", header="x,y")
    return ["fit", "y ~ a exp(-b x) + c", folder / "rows.csv"]


def groups(folder: Path, size: int) -> list[object]:
    random = np.random.default_rng(0)
    group, x = np.repeat(np.arange(size), 200), np.tile(np.linspace(0, 10, 200), size)
    y = (2 + np.sin(group)) * np.exp(-(1 + np.cos(group) / 2) * x) + 1 + random.normal(0, 0.1, len(x))
    np.savetxt(folder / "groups.csv", np.column_stack([group, x, y]), fmt="%.9g", delimiter=",", header="g,x,y")
    return ["fit", "y ~ a[g] exp(-b[g] x) + c", folder / "groups.csv"]


def courses(folder: Path, size: int) -> list[object]:
    return ["fit", "u' = b (c - u); u(0) = a; y ~ u(x)", rows(folder, size)[-1]]


def likelihood(folder: Path, size: int) -> list[object]:
    np.savetxt(folder / "y.csv", np.random.default_rng(0).normal(5, 2, size), fmt="%.9g", header="y", comments="")
    return ["s > 0; sum(ln(s) + (y - m)^2/(2s^2))", "--data", folder / "y.csv"]


def definitions(size: int) -> str:
    return "a0 = x\n" + "".join(f"a{k + 1} = sin(a{k}) + x\n" for k in range(size))


AT = ("eval", "--at", "x=0.5")
JOBS: list[tuple[str, int, Command]] = [
    ("chains", 100_000, lambda _, size: [HEADLINE, "--E", 1.2, "--steps", 200, "--chains", size]),
    ("terms of a sum", 100_000, from_text(lambda size: f"sum(sin(x + i)/i, i = 1..{size})", *AT)),
    ("terms written out", 20_000, from_text(lambda size: "+".join(f"(x - {k})^2" for k in range(size)), *AT)),
    ("terms in LaTeX", 20_000, from_text(lambda size: "+".join(rf"\frac{{x^2}}{{{k + 1}}}" for k in range(size)), *AT)),
    ("chained definitions", 10_000, from_text(definitions, *AT)),
    ("variables, minimised", 10_000, from_text(lambda size: f"sum(x[i]^4 - 3x[i]^2 + x[i]/i, i = 1..{size})")),
    ("rows of a likelihood", 100_000, likelihood),
    ("rows of a fit", 100_000, rows),
    ("groups of a fit", 40, groups),
    ("rows of a differential equation", 100_000, courses),
    ("rows of a sweep", 1_000, lambda _, size: ["x^4 - 3x^2 + a x", "--sweep", f"a=-1:1:{size}"]),
]


def tenfold() -> None:
    def measure(command: Command, size: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            arguments = command(Path(folder), size)
            return min(run(*arguments).wall for _ in range(3)), megabytes(*arguments)

    lines = []
    for name, size, command in JOBS:
        (seconds, memory), (more_seconds, more_memory) = measure(command, size), measure(command, 10 * size)
        lines.append((name, f"{10 * size:,}", more_seconds, more_seconds / seconds, more_memory, more_memory / memory))
    table("Ten times the size", ["what grows", "to", "seconds", "ratio", "MB", "ratio"], lines)
