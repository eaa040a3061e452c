"""Proofs beside SCIP, by kind and size, with two seconds each on one thread."""

import statistics
from collections import defaultdict

from common import Json, cases, more_cases, run, table
from peers import scip

SECONDS = 2
SMALL = 10


def kind(case: Json, variables: int) -> tuple[str, str]:
    text = case["problem"]
    name = "with integers" if "integer " in text else "constraints" if "subject to" in text else "bounds alone"
    return name, f"up to {SMALL}" if variables <= SMALL else "more"


def compare(title: str, problems: list[Json]) -> None:
    groups: dict[tuple[str, str], list[tuple[float | None, scip.Result]]] = defaultdict(list)
    missed = []
    for case in problems:
        ours = run("prove", "-", "--time", SECONDS, "--threads", 1, stdin=case["problem"])
        theirs = scip.solve(case["problem"], SECONDS, 1e-6 * max(1.0, abs(case["minimum"])))
        groups[kind(case, len(ours.out["variables"]))].append((ours.wall if ours.out["proved"] else None, theirs))
        if theirs.seconds and not ours.out["proved"]:
            missed.append(case["name"])
    rows = []
    for (name, size), results in sorted(groups.items()):
        stated = [(ours, theirs.seconds) for ours, theirs in results if theirs.can_state]
        others = [ours for ours, theirs in results if not theirs.can_state]
        closed = [sum(each[tool] is not None for each in stated) for tool in (0, 1)]
        ratios = [theirs / ours for ours, theirs in stated if ours and theirs]
        apart = f"{sum(ours is not None for ours in others)} of {len(others)}"
        rows.append((name, size, len(stated), *closed, statistics.median(ratios) if ratios else "", apart))
    header = ["kind", "variables", "problems", "sa-jit closes", "SCIP closes", "its time over ours", "not for SCIP"]
    table(title, header, rows)
    print(f"\nClosed by SCIP alone: {', '.join(missed) or 'none'}.")


def beside_scip() -> None:
    compare("Standard problems", cases("problems") + cases("constrained"))
    if more := more_cases():
        compare("Further problems", more)
