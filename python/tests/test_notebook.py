"""Results show as tables with their picture, and a long run shows its progress."""

import base64
import pickle
import re
import sys
from types import SimpleNamespace

import pytest

import sa_jit

WELLS = "x^4 - 3x^2 + 0.5x"


def picture_in(page):
    return base64.b64decode(re.search('base64,([^"]*)"', page)[1]).decode()


def test_a_solution_shows_its_point_and_its_picture(tmp_path):
    found = sa_jit.minimize(WELLS)
    page = found._repr_html_()
    assert "<td>x</td><td>-1.264458979</td>" in page
    assert found.plot(tmp_path / "p.svg") is None
    assert picture_in(page) == found.plot()._repr_svg_() == (tmp_path / "p.svg").read_text()
    assert "global minimum, proved" in picture_in(page)


def test_a_fit_shows_its_errors_and_text_stays_text():
    data = {"x": [1, 2, 3, 1, 2, 3], "y": [2, 4.1, 6, 1, 2.1, 3], "g": ["<b>"] * 3 + ["c"] * 3}
    fit = sa_jit.fit("y ~ a[g] x", data)
    page = fit._repr_html_()
    assert f"<td>{fit.std_errors['a[c]']:.10g}</td>" in page
    assert "<td>a[&lt;b&gt;]</td>" in page
    assert "<b>]" not in page + picture_in(page)


def test_roots_are_rows():
    assert sa_jit.solve("x^2 = 4")._repr_html_().count("<td>True</td>") == 2


def test_a_pickle_has_no_problem_to_draw():
    proof = pickle.loads(pickle.dumps(sa_jit.Problem(WELLS).prove()))
    assert "<table>" in proof._repr_html_()
    with pytest.raises(sa_jit.FormulaError, match="without its problem"):
        proof.plot()


def test_a_long_run_shows_progress_and_clears_it(monkeypatch):
    lines = []

    def display(bundle, **_):
        lines.append(bundle["text/plain"])
        return SimpleNamespace(update=display)

    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell, display=SimpleNamespace(display=display))
    )
    sa_jit.minimize("sum(sin(x[i] x[i+1] + i) + (x[i] - x[13 - i])^2/50, i = 1..11)", time=3)
    assert " s, best " in lines[0]
    assert lines[-1] == ""
