"""Results, as views of their JSON. `_results.pyi` lists each one's attributes."""

import json
import os
import warnings
from collections.abc import Sequence
from typing import Any

from . import _inputs, _native
from ._notebook import Picture, page
from ._sources import Formula, from_old_pickle

# The objects under these keys map names to numbers, and stay dicts.
_BY_NAME = {
    "point",
    "start",
    "shown",
    "parameters",
    "std_errors",
    "shown_errors",
    "intervals",
    "mean",
    "variance",
    "bound_multipliers",
}


def _view(value: Any) -> Any:
    if isinstance(value, list):
        return [_view(entry) for entry in value]
    return Record(value) if isinstance(value, dict) else value


class Record:
    """A JSON object whose keys are attributes."""

    def __init__(self, keys: dict[str, Any]) -> None:
        # A root's digits are by name, while a minimum's are a value and a point.
        by_name = _BY_NAME | {"digits"} if "verified" in keys else _BY_NAME
        vars(self).update({key: value if key in by_name else _view(value) for key, value in keys.items()})

    def __repr__(self) -> str:
        return f"({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"


class Result(Record):
    """A command's result. It prints as the command line's report."""

    # The JSON has this key only on request.
    stats: Sequence[Record] = ()

    def __init__(self, text: str, report: str, stacklevel: int = 3) -> None:
        keys = json.loads(text)
        super().__init__(keys)
        self._json = text
        self._report = report.rstrip()
        for warning in keys["warnings"]:
            warnings.warn(warning, RuntimeWarning, stacklevel=stacklevel)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(json.loads(self._json))

    def __repr__(self) -> str:
        return self._report

    def _rows(self) -> tuple[list[str], list[Sequence[Any]]]:
        """The header and the rows of a notebook's table."""
        return ["variable", "value"], list((vars(self).get("point") or {}).items())

    def _repr_html_(self) -> str:
        return page(self._report, *self._rows(), None)


class Drawn(Result):
    """A result that has a picture."""

    # It is not pickled, since it may hold all its data.
    _problem: Any = None

    def _draw_from(self, problem: Any) -> None:
        self._problem = problem

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_problem", "_fitted")}

    def _figure(self) -> str:
        return _native.figure(type(self).__name__, self._json, self._problem)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Picture | None:
        """Draws the result as `--plot` does: into an SVG file, or with no path as a picture for a notebook."""
        if path is None:
            return Picture(self._figure())
        if not os.fspath(path).lower().endswith(".svg"):
            raise _native.FormulaError("a figure is written as SVG, so its path must end in .svg")
        _native.save_figure(self._figure(), path)
        return None

    def _repr_html_(self) -> str:
        try:
            return page(self._report, *self._rows(), self._figure())
        except _native.FormulaError:
            return super()._repr_html_()


class Traced(Drawn):
    """With `trace=True`, `trace` has rows of chain, step, t, temperature, f and the variables. The JSON has none."""

    trace: Any = None

    def __init__(self, text: str, report: str, trace: Any = None) -> None:
        super().__init__(text, report, stacklevel=4)
        if trace is not None:
            self.trace = trace


class Solution(Traced):
    """The best point found, and how sure that is."""

    status: str
    value: float | None
    point: dict[str, float] | None
    target_met: bool | None
    # What a traced function returns at the point.
    _fun: float | None = None
    # For a function: whether it was traced, its calls with numbers, and why it could not be traced.
    traced: bool | None = None
    nfev: int | None = None
    message: str | None = None

    def _of_function(self, calls: int, untraced: str | None = None) -> "Solution":
        self.traced, self.nfev, self.message = untraced is None, calls, untraced
        if untraced is not None:
            self._report += f"\nIt was called {calls:,} times, since {untraced.splitlines()[0]}."
        return self

    def _move_to(self, x: Any, fun: float) -> None:
        point = dict(zip(self.point or (), x.tolist(), strict=True))
        if point != self.point:
            self.point = point
            self.value = fun
            self._json = json.dumps(self.to_dict() | {"point": point, "value": fun})
        self._fun = fun

    @property
    def fun(self) -> float | None:
        """The value, under scipy's name. For a Python function, it is what that returns at `x`."""
        return self.value if self._fun is None else self._fun

    @property
    def x(self) -> Any:
        """The point as an array, in the order of `variables`."""
        import numpy as np

        return None if self.point is None else np.array(list(self.point.values()), dtype=float)

    @property
    def success(self) -> bool:
        """Whether a minimum was found, and any target met. Only `proved` says that it is the global one."""
        return self.status == "minimum" and self.target_met is not False


class Proof(Drawn):
    """Two numbers between which the global minimum lies."""

    # A stored proof may lack these keys.
    unverified_value: float | None = None
    holds: bool | None = None
    inequality: bool = False

    def __bool__(self) -> bool:
        """`if prove("x^2 >= x")` must not pass for an inequality that is false or undecided."""
        return self.holds is True or not self.inequality


class Landscape(Drawn):
    """The critical points, how they connect, and the assumptions of Tang and Zhou."""


class Tail(Traced):
    """The chance of being more than `delta` above the minimum, over time."""


class Sample(Result):
    """Moments of the Gibbs measure. `draws` has a row for each draw, and is not in the JSON."""

    def __init__(self, text: str, report: str, draws: Any) -> None:
        super().__init__(text, report)
        self.draws = draws


def _by_response(columns: list[tuple[str, list[float]]]) -> Any:
    """An array, or a dict of several. The two parts of a complex response are joined."""
    import numpy as np

    values: dict[str, Any] = {}
    for label, column in columns:
        if label.startswith("im(") and f"re({label[3:]}" in values:
            values[label[3:-1]] = values.pop(f"re({label[3:]}") + 1j * np.array(column)
        else:
            values[label] = np.array(column)
    return values if len(values) > 1 else values.popitem()[1]


class Fit(Drawn):
    """The parameters that fit a table best."""

    parameters: dict[str, float | None]
    # A result that an earlier release pickled has none of these.
    status: str | None = None
    # The source and the options that bring the fitted model back.
    _model: tuple[Formula, dict[str, Any]] | None = None
    # Compiled code does not pickle.
    _fitted: _native.FittedModel | None = None

    def _with_model(self, fitted: _native.FittedModel, source: Formula, options: dict[str, Any]) -> "Fit":
        start = {name: value for name, value in self.parameters.items() if value is not None}
        self._model = source, options | {"start": start, "local": True}
        self._fitted = fitted
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        source, options = state.get("_model", (None, None))
        if type(source) is tuple:
            vars(self)["_model"] = from_old_pickle(source), options

    @property
    def success(self) -> bool:
        """False if parameters run to infinity, or the run ended before the fit converged."""
        return self.status in ("minimum", None)

    def _fitted_model(self) -> _native.FittedModel:
        """After unpickling, one descent from the stored parameters makes it again."""
        if self._fitted is None:
            if self._model is None:
                raise _native.FormulaError("this fit was stored without its model; fit it again")
            source, options = self._model
            _, _, self._fitted = _native.fit(source.unread(), options)
        return self._fitted

    def predict(self, data: Any) -> Any:
        """The model's values on these columns: an array, or with several `~` a dict of arrays by their left sides.

        One value serves for a whole column.
        """
        import numpy as np

        names = self._model[0].column_names if self._model else []
        if hasattr(data, "keys"):
            headers = {str(header) for header in data.keys()}
            names = [(name, header) for name, header in names if header in headers]
            sizes = [np.size(data[header]) for header in data.keys()]
            data = {key: np.full(max(sizes), data[key]) if np.isscalar(data[key]) else data[key] for key in data.keys()}
        return _by_response(self._fitted_model().predict(_inputs.table(data), names))

    @property
    def residuals(self) -> Any:
        """The data less the fit in each row that was used, unweighted, in the form that `predict` gives."""
        return _by_response(self._fitted_model().residuals())

    def _figure(self) -> str:
        return self._fitted_model().figure()

    def _rows(self) -> tuple[list[str], list[Sequence[Any]]]:
        errors = vars(self).get("std_errors") or {}
        return ["parameter", "value", "standard error"], [
            (*pair, errors.get(pair[0])) for pair in self.parameters.items()
        ]

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes each row's data, fit, residual and 95% confidence band."""
        self._fitted_model().save_residuals(path)


class Roots(Result):
    """The real solutions of a system of equations."""

    def _rows(self) -> tuple[list[str], list[Sequence[Any]]]:
        roots = vars(self)["roots"]
        return [*vars(self)["variables"], "verified"], [(*root.point.values(), root.verified) for root in roots]
