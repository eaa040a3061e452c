"""Calls and searches on processes, threads, maps and a Dask cluster, also when a worker dies."""

import functools
import os
import struct
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from pytest import approx

import sa_jit
from sa_jit import optimize

LEAST = -2.87245688001
RUGGED = "x[1..4] in [-5, 5]; sum((x[i] - 1)^2 - 10cos(2pi(x[i] - 1 + x[1] x[4]/9 - 1/9)), i = 1..4)"


def simulator(x):
    (u,) = struct.unpack("d", struct.pack("d", x[0]))
    return u**4 - 3 * u**2 + 0.5 * u


def dies_once(log):
    """Each finished call adds a line to the log. The worker that finds 40 there dies, and only that one."""

    def function(x):
        (u,) = struct.unpack("d", struct.pack("d", x[0]))
        if log.exists() and len(log.read_text().splitlines()) >= 40:
            try:
                log.with_suffix(".died").touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        value = u**4 - 3 * u**2 + 0.5 * u
        with log.open("a") as file:
            file.write(f"{value!r}\n")
        return value

    return function


def called(log, x):
    return dies_once(log)(x)


def assert_nothing_is_lost(function, log, workers):
    result = optimize.dual_annealing(function, [(-3, 3)], maxfun=150, workers=workers)
    assert log.with_suffix(".died").exists() and result.nfev == 150
    assert result.fun == approx(min(map(float, log.read_text().splitlines()))) == approx(LEAST)


@pytest.mark.parametrize("workers", [2, map])
def test_processes_and_a_map(workers):
    assert optimize.differential_evolution(simulator, [(-3, 3)], workers=workers).fun == approx(LEAST)


def test_all_workers_are_busy_at_once():
    everyone, passed = threading.Barrier(6), []

    def waits_for_all(x):
        value = simulator(x)
        passed.append(everyone.wait(timeout=60))
        return value

    with ThreadPoolExecutor(6) as pool:
        assert optimize.dual_annealing(waits_for_all, [(-3, 3)], maxfun=120, workers=pool).nfev == len(passed) == 120


def test_a_process_that_dies_is_replaced(tmp_path):
    assert_nothing_is_lost(functools.partial(called, tmp_path / "log"), tmp_path / "log", 2)


def test_a_dask_cluster_with_a_worker_that_dies(tmp_path):
    settings = dict(n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        pooled = sa_jit.minimize(RUGGED, workers=client.get_executor())
        assert_nothing_is_lost(dies_once(tmp_path / "log"), tmp_path / "log", client.get_executor())
    assert pooled.value == approx(-40)


def test_searches_pool_their_evidence():
    text = "x[1..8] in [-5, 5]; sum(cos(i x[i] + x[1] x[8]) + (x[i] - sum(x)/9)^2, i = 1..8)"
    each = [sa_jit.minimize(text, seed=seed, threads=1) for seed in (5, 6)]
    pooled = sa_jit.minimize(text, seed=5, workers=2)
    assert not pooled.proved and pooled.value == min(one.value for one in each)
    assert pooled.run.chains == sum(one.run.chains for one in each)
    assert pooled.run.agreeing == sum(one.run.agreeing for one in each if one.value == approx(pooled.value))
    assert f"{pooled.run.agreeing} of {pooled.run.chains}" in str(pooled)


def test_arrays_that_are_not_aligned_are_read_as_they_are():
    """Dask's results lie anywhere in a message, and so do the fields of packed records."""
    records = np.zeros(4, dtype=[("flag", "u1"), ("x", "f8"), ("y", "f8")])
    records["x"], records["y"] = [1, 2, 3, 4], [3, 5, 7, 9]
    assert not records["x"].flags.aligned

    def residuals(x):
        records["y"] = [simulator(x) - LEAST, 0, 0, 0]
        return records["y"]

    fitted = sa_jit.fit("y ~ a x + b", {"x": records["x"], "y": records["y"]})
    assert (fitted.parameters["a"], fitted.parameters["b"]) == approx((2, 1))
    assert simulator(optimize.least_squares(residuals, [-2.0]).x) == approx(LEAST)
