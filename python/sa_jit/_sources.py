"""What a problem is made from. These pickle, and the native module reads their fields by name."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from ._native import Unread

if TYPE_CHECKING:
    import numpy as np

# The label of the rows that a function's own values are, where its zeros are wanted. Pickles hold it, so it stays.
EQUATIONS = "the function"


class ColumnData(NamedTuple):
    """Each header with its cells, which are floats, the two parts of complex numbers, or text."""

    columns: list[tuple[str, np.ndarray | tuple[np.ndarray, np.ndarray] | list[str]]]


class FileData(NamedTuple):
    """The bytes of tables to stack, and the part of each to read."""

    contents: list[bytes]
    sheet: str | None
    lines: tuple[int, ...] | None


class Formula(NamedTuple):
    text: str
    # Each value is a number, or the columns of a vector or a matrix.
    settings: list[tuple[str, float | list[np.ndarray]]]
    shown: list[str]
    data: ColumnData | FileData | None
    # Each name in the formula, with the header or the position of its column.
    column_names: list[tuple[str, str]]
    # What the rows must meet.
    condition: str | None = None

    def unread(self) -> Unread:
        return Unread.from_formula(self)


class Recording(NamedTuple):
    """The steps that a function was seen to take. `Trace` in `src/front/trace.rs` describes the fields."""

    variables: list[tuple[str, float, float, bool]]
    steps: list[tuple[str, list[int]]]
    numbers: list[float]
    columns: list[np.ndarray]
    objective: int
    rows: list[tuple[str, int, float, float]]
    observed: int | None

    def unread(self) -> Unread:
        return Unread.from_recording(self)

    @property
    def is_system(self) -> bool:
        """Whether its function returns several values, which are its first rows."""
        return bool(self.rows) and self.rows[0][0].startswith(EQUATIONS)

    def as_system(self) -> Recording:
        """With the objective as one more equation."""
        if self.is_system:
            return self
        return self._replace(
            steps=[*self.steps, ("number", [len(self.numbers)])],
            numbers=[*self.numbers, 0.0],
            objective=len(self.steps),
            rows=[(EQUATIONS, self.objective, 0.0, 0.0), *self.rows],
        )


class NlFile(NamedTuple):
    """The bytes of an `.nl` file, and the texts of the `.col` and `.row` files."""

    contents: bytes
    names: str
    labels: str

    def unread(self) -> Unread:
        return Unread.from_nl(self)


Source = Formula | Recording | NlFile


def from_old_pickle(fields: tuple[Any, ...]) -> Source:
    """Releases up to 0.2 stored a source as a bare tuple, whose length is all that shows its kind."""
    if len(fields) == len(NlFile._fields):
        return NlFile(*fields)
    if len(fields) == len(Recording._fields):
        return Recording(*fields)
    text, settings, shown, data, column_names = fields
    if data is not None:
        data = FileData(*data) if isinstance(data, tuple) else ColumnData(data)
    return Formula(text, settings, shown, data, column_names)
