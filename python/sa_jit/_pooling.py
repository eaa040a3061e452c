"""Spreads independent searches of one problem over workers, and pools their evidence."""

from __future__ import annotations

import functools
import json
import math
from typing import Any

from . import _native
from ._workers import Workers

# Two searches have reached the same value within this share of it, or of 1.
SAME_VALUE = 1e-8
_STATUSES = ("unbounded", "minimum", "not_attained", "not_found")


def _search(problem: Any, options: dict[str, Any], seed: int) -> dict[str, Any]:
    return dict(json.loads(problem._minimize(options | {"seed": seed})[0]))


def _rank(found: dict[str, Any]) -> tuple[bool, bool, float]:
    """The least is best."""
    has_point = found["status"] in _STATUSES and found["value"] is not None
    sign = -1 if found["sense"] == "maximize" else 1
    return not found["proved"], found["status"] != "unbounded", sign * found["value"] if has_point else math.inf


def _pooled(results: list[dict[str, Any]]) -> tuple[str, str]:
    best = min(sorted(results, key=lambda found: found["run"]["seed"]), key=_rank)
    run, value = dict(best["run"]), _rank(best)[-1]
    for key in "chains", "chain_steps":
        run[key] = sum(found["run"][key] for found in results)
    if run["agreeing"] is not None:
        same = (found for found in results if abs(_rank(found)[-1] - value) <= SAME_VALUE * max(abs(value), 1))
        run["agreeing"] = sum(found["run"]["agreeing"] or 0 for found in same)
    text = json.dumps(best | {"run": run})
    return text, _native.report_of(text)


def spread(problem: Any, options: dict[str, Any], given: Any) -> tuple[str, str]:
    """The JSON and the report of one search for each worker. The first proof ends them."""
    results: list[dict[str, Any]] = []
    search = functools.partial(_search, problem, options | {"threads": options["threads"] or 1})
    with Workers(given, search) as workers:
        try:
            for _, found in workers.each([((options["seed"] or 0) + k) % 2**64 for k in range(workers.count)]):
                results.append(found)
                if found["proved"] or found["target_met"]:
                    break
        except KeyboardInterrupt as interruption:
            if results:
                vars(interruption)["_printed"] = _pooled(results)
            raise
    return _pooled(results)
