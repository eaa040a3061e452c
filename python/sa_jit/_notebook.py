"""How results and runs show in a notebook. Nothing here imports IPython unless it is running."""

import sys
import threading
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from time import monotonic
from typing import Any

MOST_ROWS = 20
# The seconds between two lines of progress.
PAUSE = 0.5


class Picture:
    """A plot, which shows when it ends a notebook's cell. `svg` is its text."""

    def __init__(self, svg: str) -> None:
        self.svg = svg

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<a picture: end a notebook's cell with it, or give plot() a path>"


def _cell(value: Any) -> str:
    return escape("" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value))


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = ["".join(f"<th>{escape(name)}</th>" for name in header)]
    lines += ["".join(f"<td>{_cell(value)}</td>" for value in row) for row in rows[:MOST_ROWS]]
    if len(rows) > MOST_ROWS:
        lines.append(f'<td colspan="{len(header)}">and {len(rows) - MOST_ROWS:,} more</td>')
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def page(report: str, header: Sequence[str], rows: Sequence[Sequence[Any]], svg: str | None) -> str:
    """The report's first line, a table beside the picture, and the rest of the report."""
    first, _, rest = report.partition("\n")
    table = f"<div>{_table(header, rows)}</div>" if rows else ""
    # As an image it survives the cleaning that an untrusted notebook gets.
    source = svg and b64encode(svg.encode()).decode()
    picture = f'<img width="560" alt="The result" src="data:image/svg+xml;base64,{source}">' if source else ""
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(first)}</b>'
        f'<div style="display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start">{table}{picture}</div>'
        f'<pre style="white-space: pre-wrap">{escape(rest)}</pre></div>'
    )


class Progress:
    """One line under a running cell, which goes when the run ends. Outside a notebook it shows nothing."""

    def __init__(self) -> None:
        ipython = sys.modules.get("IPython")
        is_cell = threading.current_thread() is threading.main_thread()
        self._ipython: Any = ipython if ipython and is_cell and hasattr(ipython.get_ipython(), "kernel") else None
        self._handle: Any = None
        self._due = 0.0

    def show(self, line: str) -> None:
        if self._ipython is None or monotonic() < self._due:
            return
        self._due = monotonic() + PAUSE
        if self._handle is None:
            self._handle = self._ipython.display.display({"text/plain": line}, raw=True, display_id=True)
        else:
            self._handle.update({"text/plain": line}, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": ""}, raw=True)
