"""A descent reuses its function's trace with new data, and never a stale one."""

import functools
import math
import types

import numpy as np
import pytest
import scipy.optimize
from pytest import approx

from sa_jit import _templates, optimize
from sa_jit._trace.record import Tracer

CENTRE = 0.0
ROUNDS = [1.0, 2.5, -3.0, 4.0, 0.0, 1.0, 7.0, math.pi, 9.0]


@pytest.fixture
def traces(monkeypatch):
    """The templates that are made."""
    made, template = [], Tracer.template
    monkeypatch.setattr(Tracer, "template", lambda *each: made.append(template(*each)) or made[-1])
    monkeypatch.setattr(_templates, "_KEPT", {})
    monkeypatch.setattr(_templates, "_HISTORIES", {})
    return made


def of_global(x):
    return (x[0] - CENTRE) ** 2 + np.pi


class Model:
    shift = 0.0

    def __init__(self):
        self.settings = {"centres": [0.0]}

    def cost(self, x):
        return (x[0] - self.settings["centres"][0] - self.shift) ** 2


MODEL, SPACE, SHORT, LONG = Model(), types.SimpleNamespace(), np.zeros(2), np.zeros((40, 3))


def by_global(centre):
    globals()["CENTRE"] = centre
    return of_global, ()


def by_attribute(centre):
    MODEL.settings["centres"][0] = centre
    return MODEL.cost, ()


def by_class_attribute(centre):
    Model.shift = centre
    return Model().cost, ()


def by_namespace(centre):
    SPACE.centre = centre
    return lambda x: (x[0] - SPACE.centre) ** 2, ()


def by_short_array(centre):
    SHORT[:] = centre - 1, centre + 1
    return lambda x: np.sum((x[0] - SHORT) ** 2), ()


def by_long_array(centre):
    LONG[:, 1] = centre + np.linspace(-1, 1, 40)
    return lambda x: np.mean((x[0] - LONG[:, 1]) ** 2) + np.sum((x[0] - LONG[:, 1].mean()) ** 2 + LONG[3:5, 1]), ()


CHANGES = {
    "global": by_global,
    "attribute": by_attribute,
    "class attribute": by_class_attribute,
    "namespace": by_namespace,
    "short array": by_short_array,
    "long array": by_long_array,
    "closure": lambda centre: (lambda x: (x[0] - centre) ** 2, ()),
    "argument": lambda centre: (lambda x, c: (x[0] - c) ** 2 + np.pi * x[0] - math.pi * x[0], (centre,)),
    "default": lambda centre: (lambda x, c=centre: (x[0] - c) ** 2, ()),
    "partial": lambda centre: (functools.partial(lambda c, x: (x[0] - c) ** 2, centre), ()),
    "branch": lambda centre: (lambda x: (x[0] - centre) ** 2 if centre > 2 else (x[0] - centre) ** 2 + 5, ()),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_new_data_reuse_the_trace(change, traces, monkeypatch):
    monkeypatch.setattr(Model, "shift", 0.0)
    for centre in ROUNDS:
        function, args = change(centre)
        result = optimize.minimize(function, [0.3], args=args)
        assert result.traced and result.x == approx([centre], abs=1e-7)
    assert 2 <= len(traces) <= 4


def test_other_code_shapes_and_whole_numbers_get_other_traces(traces):
    for power, centres in (2, [1.0, 3.0]), (4, [1.0, 5.0]), (2, [1.0, 2.0, 9.0]):
        found = optimize.minimize(lambda x, n, c: np.sum((x[0] - c) ** n), [0.0], args=(power, np.array(centres)))
        assert found.traced and found.x == approx([np.mean(centres)])
    assert len(traces) == 3


def test_what_cannot_be_seen_is_never_reused(traces):
    hidden = bytearray(1)
    for centre in range(12):
        hidden[0] = centre
        assert optimize.minimize(lambda x: (x[0] - hidden[0]) ** 2, [0.3]).x == approx([centre], abs=1e-7)
    assert len(traces) < 12


def test_data_with_gaps_after_data_without(traces):
    def cost(p, y):
        return np.sum(np.where(np.isnan(y), 0, p[0] - y) ** 2)

    for y in [1.0, 2, 3], [2.0, 3, 7], [4.0, math.nan, 8], [0.0, 1, 2]:
        assert optimize.minimize(cost, [0.0], args=(np.array(y),)).x == approx([np.nanmean(y)])


def test_a_loop_of_fits_gives_scipys_parameters_and_covariances(traces):
    def decay(t, a, tau, c):
        return a * np.exp(-t / tau) + c

    t, random = np.linspace(1, 50, 300), np.random.default_rng(0)
    for _ in range(40):
        sigma = random.uniform(0.5, 2, len(t))
        y = decay(t, 100, 12, 3) + sigma * random.normal(size=len(t))
        ours, theirs = (solver.curve_fit(decay, t, y, [80, 9, 0], sigma) for solver in (optimize, scipy.optimize))
        assert ours[0] == approx(theirs[0], rel=1e-5) and ours[1] == approx(theirs[1], rel=1e-3)
    assert len(traces) == 2
