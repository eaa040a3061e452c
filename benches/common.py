"""What the benchmarks share: running the program, reading cases and printing tables."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PROGRAM = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release/sa-jit"
HEADLINE = "x^4 - 3x^2 + 0.5x"
RANA = """x[1..5] in [-512, 512]
a(i) = sqrt(abs(x[i+1] + 1 - x[i])); b(i) = sqrt(abs(x[i+1] + 1 + x[i]))
minimize sum(x[i] sin(a(i)) cos(b(i)) + (x[i+1] + 1) cos(a(i)) sin(b(i)), i = 1..4)"""

Json = dict[str, Any]


@dataclass
class Run:
    text: str
    wall: float
    cpu: float

    @property
    def out(self) -> Json:
        return dict(json.loads(self.text))


def run(*arguments: object, program: Path = PROGRAM, stdin: str = "") -> Run:
    """Runs the release build once, as a whole process."""
    start = time.perf_counter()
    command = [str(program), *map(str, arguments), "--json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as child:
        assert child.stdin is not None
        assert child.stdout is not None
        child.stdin.write(stdin)
        child.stdin.close()
        text = child.stdout.read()
        usage = os.wait4(child.pid, 0)[2]
    return Run(text, time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def megabytes(*arguments: object) -> float:
    """The peak resident memory of one run, by GNU time, since a child of Python inherits Python's own peak."""
    command = ["time", "-f", "%M", str(PROGRAM), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return int(done.stderr.split()[-1]) / 1024


def cases(name: str) -> list[Json]:
    return [json.loads(line) for line in (HERE / f"cases/{name}.jsonl").read_text().splitlines()]


def more_cases() -> list[Json]:
    """MORE_PROBLEMS names a file of further problems, one JSON object a line: name, problem, minimum and tolerance."""
    more = os.environ.get("MORE_PROBLEMS")
    return list(map(json.loads, Path(more).read_text().splitlines())) if more else []


def tolerance(case: Json) -> float:
    """How near its known minimum counts as solving a problem."""
    return float(case.get("tolerance", 1e-6 * max(1.0, abs(case["minimum"]))))


def solves(case: Json, value: float | None) -> bool:
    return value is not None and value <= case["minimum"] + tolerance(case)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
