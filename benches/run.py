"""Builds the program, runs benchmarks beside their peers, and prints Markdown tables.

python benches/run.py [NAME ...]
"""

import subprocess
import sys
from collections.abc import Callable

import annealing
import calculus
import calls
import control
import dynamics
import everyday
import evidence
import fitting
import integers
import kinetics
import mapping
import ordering
import porting
import proving
import releases
import scaling
import scripting
import searching
from common import ROOT

BENCHMARKS: dict[str, Callable[[], None]] = {
    "steps": annealing.steps,
    "process": annealing.process,
    "threads": annealing.threads,
    "release": releases.beside_previous_release,
    "landscapes": mapping.landscapes,
    "proofs": proving.beside_scip,
    "fits": fitting.fits,
    "equations": kinetics.equations,
    "published": dynamics.published,
    "lsoda": dynamics.beside_lsoda,
    "local": kinetics.local,
    "constraints": fitting.constraints,
    "control": control.beside_ipopt,
    "integers": integers.beside_highs,
    "tours": ordering.tours,
    "moves": ordering.moves,
    "calculus": calculus.main,
    "scripting": scripting.sweep_and_calls,
    "everyday": everyday.beside_scipy,
    "drop-in": porting.drop_in,
    "black-boxes": calls.black_boxes,
    "loops": calls.loops,
    "workers": calls.workers,
    "scaling": scaling.tenfold,
    "search": searching.beside_dual_annealing,
    "rugged": searching.rugged,
    "cluster": searching.cluster,
    "evidence": evidence.calibration,
}

if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {', '.join(BENCHMARKS)}")
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    for name in names:
        BENCHMARKS[name]()
