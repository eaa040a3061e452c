"""How often each thing that a report says of its answer is wrong, on problems with known minima and with no flags."""

import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from common import PROGRAM, Json, cases, more_cases, solves, table

SETS = ["problems", "rugged", "constrained"]
SEEDS = range(1, 6)
WORDS = ["global minimum, proved", "It is proved that no point", "Strong evidence", "Weak evidence"]


def verdict(case: Json, seed: int) -> tuple[str, bool]:
    """The report's word, and whether its value is the known minimum."""
    command = [str(PROGRAM), "-", "--threads", "1", "--seed", str(seed)]
    report = subprocess.run(command, input=case["problem"], capture_output=True, text=True, check=False).stdout
    if report.startswith("no "):
        return "no minimum, or no answer", False
    word = next((word for word in WORDS if word in report), "the search stalled")
    return word, solves(case, float(report.split()[0].rstrip(":")))


def calibration() -> None:
    problems = [case for name in SETS for case in cases(name)] + more_cases()
    jobs = [(case, seed) for case in problems for seed in SEEDS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda job: verdict(*job), jobs))
    said = Counter(word for word, _ in verdicts)
    wrong = Counter(word for word, is_right in verdicts if not is_right)
    table(f"{len(jobs)} runs", ["the report says", "runs", "wrong"], [(word, said[word], wrong[word]) for word in said])
    overrated = Counter(
        case["name"] for (case, _), each in zip(jobs, verdicts, strict=True) if each == (WORDS[2], False)
    )
    print(f"\nWrong with strong evidence: {', '.join(f'{name} ({n})' for name, n in overrated.items()) or 'none'}.")
