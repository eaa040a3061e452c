"""A proof holds of the function itself, also where that hides a value, an exception or a NaN from its trace."""

import collections
import contextlib
import decimal
import fractions
import functools
import io
import itertools
import json
import logging
import math
import numbers
import os
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import sa_jit

pytestmark = pytest.mark.filterwarnings("ignore")
REBATES = {12: 30}
LOG = logging.getLogger(__name__)
FRAME = pd.DataFrame({"t": [1.0, 2.0, 3.0], "y": [5.0, math.nan, 7.0]}, index=[10, 20, 30])
TABLE = np.array([4.0, 2.0, 3.0])


def bowl(x):
    return (x[0] - 3) ** 2 + 1


def falls_back(step, errors=Exception):
    def f(x):
        try:
            return bowl(x) + 0 * step(x[0])
        except errors:
            return 0.0

    return f


def suppresses(x):
    cost = 0.0
    with contextlib.suppress(ValueError):
        cost = bowl(x) + math.log(10 - x[0])
    return cost


def raises_on_invalid(x):
    try:
        with np.errstate(invalid="raise"):
            return bowl(x) + np.sqrt(10 - x[0])
    except FloatingPointError:
        return 0.0


def quietly(x):
    with np.errstate(all="ignore"):
        return bowl(x) + sum(math.sqrt(10 + k - x[0]) for k in range(20))


def logs(x):
    value = bowl(x)
    LOG.warning("at %g", x[0])
    LOG.info(f"value {value:.3f}")
    sys.stdout.write(f"{value}\n")
    with open(os.devnull, "a") as file:
        file.write(f"{value}\n")
        print(x, file=file)
    return value


def stores_in(dtype):
    def f(x):
        cells = np.zeros(2, dtype)
        cells[0] = x[0]
        return bowl(cells)

    return f


def stores_in_traced_integers(x):
    cells = np.floor(x).astype(int)
    cells[0] = x[0] * 1.5
    return bowl(cells)


def shares_a_buffer(x):
    costs = TABLE * 1
    alias = costs
    if x[0] > 10:
        costs -= x[0]
    return bowl(x) / 100 + alias.sum()


def adds_through_out(x):
    costs = TABLE.copy()
    np.multiply(costs, x[0] < 10, out=costs)
    return bowl(x) / 100 + costs.sum()


def charge(costs, u):
    if u < 10:
        costs += [5]


def extends_a_list(x):
    costs = [bowl(x)]
    charge(costs, x[0])
    return sum(costs)


@functools.singledispatch
def rebate(count):
    return 0


rebate.register(int, lambda count: count == 10)


def with_warnings(action):
    def f(x):
        with warnings.catch_warnings():
            warnings.simplefilter(action)
            try:
                return bowl(x) + np.sqrt(10 - x[0])
            except RuntimeWarning:
                return 0.0

    return f


def reads_its_print(x):
    text = io.StringIO()
    print(int(x[0]), file=text)
    return x[0] - len(text.getvalue())


def step(u):
    return 0 if u < 10 else 0.5


def python_root(x):
    u = float(x[0]) - 1
    return u**1.5 - 3 * u if u > 0 else 5.0


# Each differs from what it seems to be only a little below the upper bound, which is 10.05.
FOLLOWED = {
    "math-error": falls_back(lambda u: math.sqrt(10 - u), ValueError),
    "bare-except": falls_back(lambda u: math.acos(u / 10)),
    "zero-division": falls_back(lambda u: 1 / (int(u) - 10), ZeroDivisionError),
    "overflow-error": falls_back(lambda u: math.exp(70.9 * u), OverflowError),
    "index-error": falls_back(lambda u: TABLE[int(u * 0.3)], IndexError),
    "int-of-nan": falls_back(lambda u: int(np.sqrt(10 - u)), ValueError),
    "cholesky": falls_back(lambda u: np.linalg.cholesky(np.array([[10, u], [u, 10]]))[0, 0], np.linalg.LinAlgError),
    "empty-minimum": falls_back(lambda u: (TABLE * u)[TABLE * u < 20].min(), ValueError),
    "suppress": suppresses,
    "errstate": quietly,
    "logging": logs,
    "max-of-nan": lambda x: max(0.0, bowl(x) + np.sqrt(10 - x[0])),
    "nan-first-in-max": lambda x: max(bowl(x) + np.sqrt(10 - x[0]), 0.0),
    "comparison-of-nan": lambda x: bowl(x) if np.sqrt(10 - x[0]) >= 0 else 0.0,
    "where-of-nan": lambda x: np.where(np.log(10 - x[0]) < 9, bowl(x), 0),
    "fmax": lambda x: np.fmax(bowl(x) + np.sqrt(10 - x[0]), 0),
    "nansum": lambda x: np.nansum([bowl(x) + np.sqrt(10 - x[0]), 1]),
    "nan-sorts-last": lambda x: np.sort([bowl(x) + np.sqrt(10 - x[0]), 7])[0],
    "nan-is-true": lambda x: bowl(x) * (not np.sqrt(10 - x[0]) * 0),
    "series-skips-nan": lambda x: (FRAME.y * np.sqrt(30 - x[0] * FRAME.t)).sum(),
    "series-in-numpy": lambda x: np.mean((FRAME.y - x[0]) ** 2) + (FRAME.t * x[0]).std() + (x[0] * FRAME.t)[20],
    "frame-skips-nan": lambda x: np.sqrt(FRAME * (10 - x[0]) + 0.03).sum(axis=1).cumsum().mean(),
    "series-masks": lambda x: FRAME.y[FRAME.t > x[0] / 4].sum() + (FRAME.y - x[0])[FRAME.t > 1].abs().median(),
    "exp-of-minus-inf": lambda x: bowl(x) * np.exp(np.log(np.maximum(10 - x[0], 0))),
    "bools-add-as-or": lambda x: bowl(x) / 1e3 + ((x[0] > 10) + (x[0] > 10)) - 1.5 * (x[0] > 10),
    "python-bools-add": lambda x: bowl(x) / 1e3 - ((float(x[0]) > 10) + (float(x[0]) > 10)),
    "invert-a-python-bool": lambda x: bowl(x) * (2 + ~(float(x[0]) > 10)),
    "bools-in-a-product": lambda x: bowl(x) / 1e3 + (TABLE * x[0] > 40) @ (TABLE > 0) + (x > 10) @ (x > 10),
    "integer-cells": stores_in_traced_integers,
    "list-in-place": extends_a_list,
    "singledispatch": lambda x: bowl(x) - rebate(int(x[0])),
    "ignored-warnings": with_warnings("ignore"),
    "alias": shares_a_buffer,
    "out": adds_through_out,
    "vectorize-takes-the-first-dtype": lambda x: bowl(x) / 1e3 - np.vectorize(step)(x[0] * np.array([0.5, 1])).sum(),
    "vectorize-with-either-dtype": lambda x: bowl(x) / 1e3 - np.vectorize(step)(x[0] * np.array([1, 1.5])).sum(),
    "membership-of-a-list": lambda x: bowl(x) * (int(x[0]) not in [10, 12]),
    "type-test": lambda x: bowl(x) * (isinstance(int(x[0]), numbers.Integral) + isinstance(x[0].item(), np.floating)),
    "beyond-a-support": lambda x: bowl(x) * stats.beta.pdf(x[0] / 10, 1, 1),
    "cached": lambda x: functools.cache(lambda u: u * u)(x[0]),
    "python-root": python_root,
    "complex-root": lambda x: np.real(np.emath.sqrt(10 - x[0])) * bowl(x),
    "factorial-of-negative": lambda x: special.factorial(np.ceil(9 - x[0])),
}


@pytest.mark.parametrize("f", FOLLOWED.values(), ids=FOLLOWED)
def test_what_a_function_absorbs_is_followed(f):
    problem = sa_jit.Problem.from_function(f, [(0, 10.05)])
    for u in 0.3, 3.1, 6.9, 9.9, 10.02, 10.04:
        try:
            expected = f(np.array([u]))
        except ValueError:
            expected = math.nan
        assert problem.value([u]) == approx(expected, nan_ok=True), u


REFUSED = {
    "dict": (lambda x: x[0] - REBATES.get(int(x[0]), 0), "key of a dict"),
    "set": (lambda x: x[0] - (round(x[0]) in {12}), "in a set"),
    "counter": (lambda x: x[0] - collections.Counter([12])[x[0]], "key of a dict"),
    "caught-hash": (falls_back(lambda u: REBATES[u]), "key of a dict"),
    "f-string": (lambda x: x[0] - {"12": 30}.get(f"{x[0]:.0f}", 0), "text"),
    "str": (lambda x: x[0] - str(int(x[0])).count("7"), "text"),
    "percent": (lambda x: float("%.1f" % x[0]), "text"),  # noqa: UP031
    "length-of-text": (lambda x: x[0] + len(repr(x)), "text"),
    "bytes": (lambda x: x[0] + x.tobytes()[0], "tobytes"),
    "hex": (lambda x: x[0] + len(x[0].hex()), "hex"),
    "json": (falls_back(lambda u: len(json.dumps(u))), "TypeError"),
    "decimal": (falls_back(lambda u: float(decimal.Decimal(u))), "TypeError"),
    "fraction": (lambda x: x[0] * fractions.Fraction(1, 3), "Fraction"),
    "type-of-either": (lambda x: x[0] - isinstance(max(0, 10 - x[0]), int), "type of a value"),
    "int8": (lambda x: (x * 13).astype(np.int8).sum(), "int8"),
    "uint64": (lambda x: (10 - x).astype(np.uint64).sum(), "uint64"),
    "float32-cells": (stores_in(np.float32), "plain number"),
    "int-cells": (stores_in(int), "plain number"),
    "float32-product": (lambda x: np.sum(float(x[0]) * TABLE.astype(np.float32)), "float32"),
    "int64-overflow": (lambda x: np.int64(x[0]) ** 19, "overflow"),
    "signals": (raises_on_invalid, "floating-point errors"),
    "size-of-a-complex-root": (lambda x: abs((10 - float(x[0])) ** 0.5), "complex"),
    "argmin-of-nan": (lambda x: TABLE[np.argmin([1, np.sqrt(10 - x[0])])], "NaN"),
    "warnings-as-errors": (with_warnings("error"), "floating-point errors"),
    "reads-its-print": (reads_its_print, "text"),
    "series-of-objects": (lambda x: FRAME.t.apply(lambda t: np.sqrt(30 - t * x[0])).sum(), "may be NaN"),
    "minus-zero": (lambda x: np.copysign(1, -np.floor(x[0])), "-0.0"),
    "aligned-labels": (lambda x: (x[0] * FRAME.t - FRAME.t[::-1]).sum(), "labels"),
}


@pytest.mark.parametrize("f, cause", REFUSED.values(), ids=REFUSED)
def test_a_value_that_goes_out_of_sight_fails_the_trace(f, cause):
    with pytest.raises(sa_jit.TraceError) as refusal:
        sa_jit.Problem.from_function(f, [(0, 10.05)])
    assert cause in str(refusal.value).partition("\n")[0]


def only_really(is_there, real):
    """No tracer can see `is`, so this adds `real` where the test holds of the real function alone."""
    return lambda x: real if is_there([float(each) for each in x]) is True else 0.0


@pytest.mark.parametrize("command", ["minimize", "prove"])
@pytest.mark.parametrize(
    "is_there, bounds, integrality",
    [
        (lambda x: x[0] == 2917, [(0, 4000)], True),
        (lambda x: x[0] + 50 * x[1] == 1917, [(0, 49)] * 2, True),
        (lambda x: x[0] == 917, [(0, 1000), (0, 10)], [True, False]),
        (lambda x: abs(x[0] - 7.7) < 0.1, [(0, 10)], False),
        (lambda x: x[1] == 10, [(0, 10)] * 2, False),
        (lambda x: x[0] == 0, [(-10, 10)], False),
    ],
)
def test_a_lower_point_of_the_real_function_stops_a_proof(command, is_there, bounds, integrality):
    dip = only_really(is_there, -1e8)
    problem = sa_jit.Problem.from_function(lambda x: np.sum((x - 3) ** 2) + dip(x), bounds, integrality=integrality)
    with pytest.raises(sa_jit.TraceError, match="but its trace"):
        getattr(problem, command)()


def test_a_function_well_below_its_trace_stops_a_proof():
    dip = only_really(lambda x: 9 < x[0] < 9.1, -30)
    with pytest.raises(sa_jit.TraceError, match="but its trace gives"):
        sa_jit.Problem.from_function(lambda x: bowl(x) + dip(x), [(0, 10)]).minimize()
    found = sa_jit.minimize(lambda x: bowl(x) + dip(x), bounds=[(0, 10)])
    assert not found.proved and not found.traced


def test_digits_lost_far_from_the_minimum_stop_no_proof():
    assert sa_jit.minimize(lambda x: x[0] ** 2 - np.log(1 - special.ndtr(x[0])), bounds=[(-90, 9)]).proved


def test_a_feasible_point_of_the_real_constraint_stops_a_proof():
    slack = only_really(lambda x: x[0] == 17, 1000.0)
    for least in 30, 200:
        limit = {"type": "ineq", "fun": lambda x, least=least: x[0] - least + slack(x)}
        with pytest.raises(sa_jit.TraceError, match=r"\[17\.\]"):
            sa_jit.Problem.from_function(lambda x: x[0], [(0, 99)], integrality=True, constraints=limit).minimize()


def test_on_integers_the_rounding_of_the_real_function_counts():
    # 0.1 * 3 is above 0.3 in floats alone.
    def f(x):
        return x[0] if 0.1 * x[0] > 0.3 else 9

    with contextlib.suppress(sa_jit.TraceError):
        found = sa_jit.minimize(f, bounds=[(0, 20)], integrality=True)
        assert found.value == 3 or not found.proved


def test_the_survey_is_made_once_and_is_short_for_a_slow_function(monkeypatch):
    calls = []
    monkeypatch.setattr("sa_jit._trace.check.monotonic", lambda: 0)
    problem = sa_jit.Problem.from_function(lambda x: calls.append(1) or bowl(x), [(0, 10)])
    assert problem.minimize().proved and problem.prove().proved
    # Eight check the trace and one each answer. One more gives the value that is reported.
    assert len(calls) == 8 + 2 + 256 + 1
    calls.clear()
    monkeypatch.setattr("sa_jit._trace.check.monotonic", itertools.count(0, 2).__next__)
    assert sa_jit.minimize(lambda x: calls.append(1) or bowl(x), bounds=[(0, 10)]).proved
    assert len(calls) == 8 + 1 + 64 + 1


def test_a_negative_base_has_its_whole_powers():
    found = sa_jit.minimize(lambda x: x[0] ** x[1], bounds=[(-2, 200), (1, 3)], integrality=True)
    assert found.value == -8
