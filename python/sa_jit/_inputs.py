"""Formulas as text, and columns and points as plain arrays, with regard to a Series' labels and an array's mask.

NumPy is imported only where it is needed, since it takes longer to load than most problems take to solve.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

from ._native import FormulaError
from ._sources import ColumnData, FileData

# What is left of a time limit that is used up, since a limit must be positive.
_LEAST_TIME = 1e-9


class Columns(Protocol):
    """A dict of sequences, a data frame, or any other mapping of columns."""

    def keys(self) -> Iterable[Any]: ...
    def __getitem__(self, header: Any, /) -> Any: ...


Data = Columns | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def time_left(limit: float, began: float) -> float:
    return max(limit - (monotonic() - began), _LEAST_TIME)


def is_series(values: Any) -> bool:
    return hasattr(values, "reindex") and hasattr(values, "index")


def _aligned(columns: list[Any]) -> list[Any]:
    """Rows are matched by label, as in a data frame. A label that a Series lacks is a missing value there."""
    indexes = [values.index for values in columns if is_series(values)]
    if all(index.equals(indexes[0]) for index in indexes):
        return columns
    if len(indexes) < len(columns) or not all(index.is_unique for index in indexes):
        raise FormulaError(
            "the columns have different labels, so it is not clear which rows belong together; "
            "pass one data frame, or use .to_numpy() to pair them by position"
        )
    labels = indexes[0].append(indexes[1:]).unique()
    return [values.reindex(labels) for values in columns]


def _cells(header: object, values: Any) -> Any:
    """Floats, pairs of parts, or else text, which is refused only if the formula reads it and it is not numbers."""
    import numpy as np

    array = np.ma.array(values)
    if array.ndim != 1:
        raise FormulaError(f"the column `{header}` must have one dimension, not {array.ndim}")
    if array.dtype.kind in "biuf":
        return np.ma.filled(array.astype(float), np.nan)
    if array.dtype.kind == "c":
        return _cells(header, array.real), _cells(header, array.imag)
    return ["" if cell is None or cell is np.ma.masked else str(cell) for cell in array]


def with_sigma(data: Any, sigma: Any) -> tuple[Any, Any]:
    """The data and the formulas of their uncertainties. Numbers, or a list of them for each `~`, become columns."""
    if sigma is None or isinstance(sigma, str):
        return data, sigma
    if not hasattr(sigma, "__len__") or not getattr(sigma, "ndim", 1):
        return data, f"({float(sigma)!r})"
    is_list = isinstance(sigma, (list, tuple)) and all(hasattr(each, "__len__") for each in sigma)
    each = list(sigma) if is_list else [sigma]
    if all(isinstance(one, str) for one in each):
        return data, each
    if not hasattr(data, "keys"):
        raise FormulaError("`sigma` can be an array only beside a mapping of columns; name a column of the file")
    columns = {header: data[header] for header in data.keys()}
    for k, one in enumerate(each):
        if not isinstance(one, str):
            names = (f"the_array_{number}" for number in range(1, len(columns) + 2))
            each[k] = next(name for name in names if name not in columns)
            columns[each[k]] = one
    return columns, each


def table(data: Any, sheet: str | None = None, lines: tuple[int, int] | None = None) -> ColumnData | FileData:
    """A mapping of columns, a path or a list of paths, as the native module takes it."""
    if not hasattr(data, "keys"):
        paths = data if isinstance(data, (list, tuple)) else [data]
        if not paths or not all(isinstance(path, (str, os.PathLike)) for path in paths):
            raise TypeError(f"data are a mapping of columns, a path or a list of paths, not {type(data).__name__}")
        return FileData([Path(path).read_bytes() for path in paths], sheet, None if lines is None else tuple(lines))
    if sheet is not None or lines is not None:
        raise FormulaError("`sheet` and `lines` need a file")
    headers = list(data.keys())
    aligned = _aligned([data[header] for header in headers])
    return ColumnData([(str(header), _cells(header, values)) for header, values in zip(headers, aligned, strict=True)])


def setting(name: str, value: Any) -> Any:
    """A number as it is, and a vector or a matrix as a list of columns."""
    if not hasattr(value, "__len__") or isinstance(value, str):
        return value
    import numpy as np

    try:
        array: Any = np.ma.filled(np.ma.array(value, dtype=float), np.nan)
    except (TypeError, ValueError) as why:
        raise FormulaError(f"`{name}` must be a number, a vector or a matrix of numbers: {why}") from None
    if array.ndim > 2 or array.size == 0:
        raise FormulaError(f"`{name}` must be a number, a vector or a matrix, but has the shape {array.shape}")
    return float(array) if array.ndim == 0 else list(array.reshape(len(array), -1).T)


def point(x: Any, variables: Sequence[str]) -> Any:
    """The numbers in the order of `variables`. Labels that are not text, such as a Series' default, name nothing."""
    import numpy as np

    if np.ma.is_masked(x):
        raise FormulaError("the point has a masked entry, but each variable needs a number")
    if not hasattr(x, "items") or not any(isinstance(label, str) for label in x.keys()):
        return x
    by_name = {"".join(str(label).split()): value for label, value in x.items()}
    if len(x) != len(variables) or by_name.keys() != set(variables):
        raise FormulaError(
            f"the point's labels are {list(x.keys())[:12]}, but the variables are {list(variables[:12])}; "
            "label it with those, or pass a plain array in their order"
        )
    return [by_name[name] for name in variables]


def start(x0: Any, variables: Sequence[str]) -> dict[str, float]:
    from ._arguments import numbers

    x = numbers("x0", point(x0, variables)).ravel().tolist()
    if len(x) != len(variables):
        raise FormulaError(f"`x0` has {len(x)} numbers, but the variables are {list(variables[:12])}")
    return dict(zip(variables, x, strict=True))


def pairs(bounds: Any) -> list[tuple[float, float]] | None:
    if bounds is None:
        return None
    from ._arguments import box

    lower, upper = box(bounds, None)
    return list(zip(lower.tolist(), upper.tolist(), strict=True))


def _is_sympy(given: Any) -> bool:
    return hasattr(given, "free_symbols")


def is_function(given: Any) -> bool:
    """A sympy symbol can be called too."""
    return callable(given) and not _is_sympy(given)


def formula(given: Any) -> str:
    """Text as it is; and a list of statements, a sympy expression, an equation or a list of them as text."""
    if isinstance(given, str):
        return given
    parts = given if isinstance(given, (list, tuple)) else [given]
    if parts and all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    if not parts or not all(map(_is_sympy, parts)):
        remedy = "; for a function, use Problem.from_function" if callable(given) else ""
        raise TypeError(f"a formula is text or a sympy expression, not {type(given).__name__}{remedy}")
    import sympy

    # Their names must not be taken for constants or for products, nor its constants for names.
    names = sorted({str(symbol) for part in parts for symbol in part.atoms(sympy.Symbol) & part.free_symbols})
    bases = {str(base) for part in parts for base in part.atoms(sympy.IndexedBase)}
    declared = [name for name in names if name not in bases]
    constants = {sympy.E: sympy.Symbol("exp(1)")}
    if "pi" in names:
        constants[sympy.pi] = sympy.Symbol("acos(-1)")
    heads = []
    if declared:
        heads.append(f"var {', '.join(declared)}")
    if any(part.has(sympy.I) for part in parts):
        heads.append("imaginary I")
    lines = [part.xreplace(constants) for part in parts]
    return "; ".join(
        heads + [f"{line.lhs} == {line.rhs}" if isinstance(line, sympy.Eq) else str(line) for line in lines]
    )
