"""Draws the message of Tang and Zhou's paper for a double well: `python examples/tails.py tails.svg`.

It needs matplotlib, and `sa-jit` on the PATH.
"""

import json
import subprocess
import sys
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

WELLS = "x^4 - 3x^2 + 0.5x"
DELTA = ["--delta", "1"]
# Theorem 2's shrinking steps would take 1e14 of them to reach the last of these times.
CONSTANT_STEPS = ["--eta0", "0.01", "--theta", "0", "--chains", "2048"]
METHODS = "langevin,underdamped,exchange,infinite-swapping,levy,state-dependent,control"


def run(command: str, *flags: str) -> list[Any]:
    """One result for each row of a sweep."""
    done = subprocess.run(["sa-jit", command, WELLS, *flags, "--json"], stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def times(last_decade: int) -> list[str]:
    return ["--times", ",".join(f"{10 ** (k / 3):.4g}" for k in range(3 * last_decade + 1))]


def curve(result: Any) -> tuple[list[float], list[float]]:
    """A share of zero has no place on a logarithmic axis."""
    points = [point for point in result["tail"] if point["probability"] > 0]
    return [point["t"] for point in points], [point["probability"] for point in points]


def draw_schedules(axes: Axes, critical_depth: float) -> None:
    multiples = [0.5, 1, 2]
    sweep = ["--sweep", "E=" + ",".join(str(multiple * critical_depth) for multiple in multiples)]
    continuous = run("tail", *DELTA, *sweep, *times(8), "--exact")
    discrete = run("tail", *DELTA, *sweep, *times(4), *CONSTANT_STEPS)
    for multiple, exact, chains in zip(multiples, continuous, discrete, strict=True):
        (line,) = axes.loglog(*curve(exact), label=f"E = {multiple:g} E*")
        axes.loglog(*curve(chains), "o", color=line.get_color(), markersize=3)
    rate, (t, tail) = continuous[-1]["theory"]["rate"], curve(continuous[-1])
    axes.loglog(t, [2 * tail[0] * time**-rate for time in t], "k--", label=f"theorem's slope at 2 E*: -{rate:.2g}")
    axes.set(title="Continuous process (lines) and chains (dots)", ylabel="P(f > min f + 1)")


def draw_methods(axes: Axes, critical_depth: float) -> None:
    flags = ["--E", str(critical_depth / 2), "--sweep", f"method={METHODS}"]
    for result in run("tail", *DELTA, *flags, *times(3), *CONSTANT_STEPS):
        axes.loglog(*curve(result), ".-", label=result["set"]["method"])
    axes.set(title="Each method at E = 0.5 E*")


def main(path: str) -> None:
    critical_depth = run("landscape")[0]["critical_depth"]
    plt.rcParams["svg.fonttype"] = "none"
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    draw_schedules(left, critical_depth)
    draw_methods(right, critical_depth)
    for axes in (left, right):
        axes.set(xlabel="t")
        axes.legend(fontsize="small", loc="lower left")
    figure.savefig(path)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "tails.svg")
