"""How often each thing that a report says of its answer is wrong, on problems with known minima and with no flags."""

import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import fresh
from common import PROGRAM, Json, cases, more_cases, solves, table

SETS = ["problems", "rugged", "constrained"]
SEEDS = range(1, 6)
FRESH = range(1000, 1300)
WORDS = ["global minimum, proved", "It is proved that no point", "Strong evidence", "Some evidence", "Weak evidence"]


def report(text: str, *flags: str) -> str:
    command = [str(PROGRAM), "-", "--threads", "1", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False).stdout


def value(said: str) -> float:
    return float(said.split()[0].rstrip(":"))


def verdict(case: Json, seed: int) -> tuple[str, bool]:
    """The report's word, and whether its value is the known minimum."""
    said = report(case["problem"], "--seed", str(seed))
    if said.startswith("no "):
        return "no minimum, or no answer", False
    return next((word for word in WORDS if word in said), "the search stalled"), solves(case, value(said))


def fresh_case(number: int) -> Json:
    """Its known minimum is what a search finds that starts at the planted point."""
    family, text, point = fresh.problem(number)
    starts = [f"--start=x[{i + 1}]={x}" for i, x in enumerate(point)]
    return {"name": family, "problem": text, "minimum": value(report(text, "--seed", "99", *starts))}


def count(title: str, jobs: list[tuple[Json, int]]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda job: verdict(*job), jobs))
    said = Counter(word for word, _ in verdicts)
    wrong = Counter(word for word, is_right in verdicts if not is_right)
    table(title, ["the report says", "runs", "wrong"], [(word, said[word], wrong[word]) for word in said])
    overrated = Counter(
        case["name"] for (case, _), each in zip(jobs, verdicts, strict=True) if each == (WORDS[2], False)
    )
    print(f"\nWrong with strong evidence: {', '.join(f'{name} ({n})' for name, n in overrated.items()) or 'none'}.")


def calibration() -> None:
    known = [case for name in SETS for case in cases(name)] + more_cases()
    count("Problems that were used in development", [(case, seed) for case in known for seed in SEEDS])
    count("Fresh problems", [(case, seed) for case in map(fresh_case, FRESH) for seed in SEEDS[:2]])
