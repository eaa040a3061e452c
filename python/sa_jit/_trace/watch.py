"""Fails a trace when a traced value goes where the tracer cannot follow, even if the function catches the error."""

from __future__ import annotations

import bisect
import contextlib
import dis
import functools
import sys
import traceback
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from types import CodeType, FrameType, TracebackType
from typing import Any, NoReturn

import numpy as np

from .._native import TraceError

# Each frame with the line that it was at, outermost first.
Stack = list[tuple[FrameType, int]]

STANDARD_LIBRARY = sys.stdlib_module_names - {"__main__", "test"}
_LIBRARIES = STANDARD_LIBRARY | {"sa_jit", "numpy", "scipy", "pandas"}
_HANDLERS = {"PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_WITH"}
_NEVER_SWALLOW = ("errstate", "catch_warnings", "open")
# Words in the names of the instructions by which a value can outlive its statement, or steer it.
_USES = ("STORE", "JUMP", "RETURN", "YIELD", "FOR_ITER")
_ACTIVE: ContextVar[Watch] = ContextVar("watch")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def is_users(frame: FrameType) -> bool:
    return _package(frame) not in _LIBRARIES


def _stack() -> Stack:
    """The frames of libraries are left out, since they would keep their arguments alive."""
    return [each for each in traceback.walk_stack(sys._getframe()) if is_users(each[0])][::-1]


def _caller(skipped: tuple[str, ...] = ("sa_jit",)) -> FrameType:
    """The innermost frame of another package."""
    frame = sys._getframe()
    while frame.f_back is not None and _package(frame) in skipped:
        frame = frame.f_back
    return frame


def is_called_by_pandas() -> bool:
    return "pandas" in sys.modules and _package(_caller(("sa_jit", "numpy"))) == "pandas"


@functools.lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> tuple[list[int], list[dis.Instruction]]:
    instructions = list(dis.get_instructions(code))
    return [each.offset for each in instructions], instructions


def instructions_left(frame: FrameType) -> list[dis.Instruction]:
    """The instruction that the frame is running, and those after it."""
    offsets, instructions = _instructions(frame.f_code)
    return instructions[bisect.bisect_right(offsets, frame.f_lasti) - 1 :]


def _statement_end(frame: FrameType) -> dis.Instruction | None:
    """The instruction that drops or raises what the frame is computing, unless something may use that before."""
    for each in instructions_left(frame):
        if each.opname in ("POP_TOP", "RAISE_VARARGS"):
            return each
        if any(word in each.opname for word in _USES):
            break
    return None


@functools.lru_cache(maxsize=1024)
def may_catch(code: CodeType) -> bool:
    """Whether the code, or a function defined in it, has a `try`, or a `with` that may swallow an exception."""
    instructions = _instructions(code)[1]
    handlers = sum(each.opname in _HANDLERS for each in instructions)
    harmless = sum(each.opname != "LOAD_CONST" and each.argval in _NEVER_SWALLOW for each in instructions)
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return handlers > harmless or any(map(may_catch, inner))


def _origin(place: TracebackType) -> TracebackType:
    while place.tb_next is not None:
        place = place.tb_next
    return place


@dataclass(eq=False)
class _Doubt:
    """A step that fails the trace at the end of the run, unless it has been shown to be harmless by then."""

    why: str
    stack: Stack
    # For text, the frame and the end of the statement that made it.
    statement: tuple[FrameType, dis.Instruction] | None = None
    reference: Any = None


class Watch:
    """Keeps the first reason why a trace fails."""

    def __init__(self) -> None:
        self.failure: TraceError | None = None
        self.failed_in: Stack = []
        # Whether any function of this run can catch an exception.
        self.is_catching = False
        # What NumPy does at floating-point errors outside the trace.
        self.error_modes: dict[str, Any] = dict(np.geterr())
        # Whether the trace has taken too long.
        self.is_late: Callable[[], bool] = lambda: False
        self._doubts: list[_Doubt] = []
        self._thrown: Exception | None = None

    def _fail(self, why: str, stack: Stack) -> TraceError:
        if self.failure is None:
            self.failure = TraceError(why)
            self.failed_in = stack
        return self.failure

    def refuse(self, why: str) -> NoReturn:
        raise self._fail(why, _stack())

    def keep_time(self) -> None:
        if self.is_late():
            self.refuse("tracing it takes longer than calling it would")

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        token = _ACTIVE.set(self)
        debugger = sys.gettrace()
        try:
            yield
        finally:
            _ACTIVE.reset(token)
            if self.is_catching:
                self.is_catching = False
                sys.settrace(debugger)

    def end_run(self) -> None:
        if self._doubts:
            self._fail(self._doubts[0].why, self._doubts[0].stack)
        if self.failure:
            raise self.failure

    def allow_text(self) -> None:
        """Text in place of a number is harmless only if the statement that makes it prints, logs or raises it."""
        why = "a value that depends on the variables is turned into text, other than within a `print`"
        frame = _caller()
        end = _statement_end(frame)
        if end is None:
            self.refuse(why)
        if end.opname != "RAISE_VARARGS":
            self._doubts.append(_Doubt(why, _stack(), (frame, end)))

    def note_print(self) -> None:
        frame = _caller()
        statement = frame, _statement_end(frame)
        self._doubts = [doubt for doubt in self._doubts if doubt.statement != statement]

    def allow_replacement(self, array: Any) -> None:
        """`a += b` may give a new array if the old one has no other name, and so is freed by that statement."""
        doubt = _Doubt("an array is changed in place through another name", _stack())
        if array.base is not None:
            self.refuse(doubt.why)
        frame = _caller()
        line = frame.f_lineno

        def on_freed(_: Any) -> None:
            if _caller() is frame and frame.f_lineno == line:
                self._doubts.remove(doubt)

        doubt.reference = weakref.ref(array, on_freed)
        self._doubts.append(doubt)

    def watch_handlers(self) -> None:
        """From now on, an exception that only a traced value would cause fails the trace, though it is caught."""
        if not self.is_catching:
            self.is_catching = True
            sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        if not is_users(frame) or not may_catch(frame.f_code):
            return None
        frame.f_trace_lines = False
        return self._on_event

    def _on_event(self, frame: FrameType, event: str, details: Any) -> Any:
        if event == "exception":
            kind, why, place = details
            if place is not None and not self.is_guard(why, place) and not _is_unrelated(kind, why, place):
                self._fail(f"it raises {kind.__name__}: {why}", list(traceback.walk_tb(place)))
        return self._on_event

    def may_be_caught(self) -> bool:
        """Whether an exception here could end in a handler of the function."""
        return self.is_catching and any(
            frame.f_trace == self._on_event for frame, _ in traceback.walk_stack(sys._getframe())
        )

    def throw(self, why: Exception) -> NoReturn:
        """Raises what the real operation raises on this path."""
        self._thrown = why
        raise why

    def is_guard(self, why: Exception, place: TracebackType | None) -> bool:
        """Whether the real function raises this too: by `raise` or `assert`, or as `throw` says."""
        if why is self._thrown:
            return True
        if place is None or isinstance(why, (TraceError, TypeError)):
            return False
        origin = _origin(place)
        instruction = dis.opname[origin.tb_frame.f_code.co_code[origin.tb_lasti]]
        return is_users(origin.tb_frame) and instruction == "RAISE_VARARGS"


def _is_unrelated(kind: type, why: Exception, place: TracebackType) -> bool:
    """Whether no traced value can have caused an exception."""
    if issubclass(kind, (StopIteration, GeneratorExit, ImportError, NameError, OSError)):
        return True
    frame = _origin(place).tb_frame
    if issubclass(kind, IndexError):
        # NumPy also raises it at an index of the wrong type, such as a traced mask, and calls none of the tracer's code
        # on the way. Only the wording tells the two apart, and any other wording fails the trace.
        return "out of" in str(why) and (is_users(frame) or frame.f_code.co_name == "__getitem__")
    return issubclass(kind, (KeyError, ArithmeticError)) and is_users(frame)


def active() -> Watch:
    """The watch of the trace that this thread is making. Outside a trace, its failures reach no one."""
    return _ACTIVE.get(None) or Watch()


def is_tracing() -> bool:
    return _ACTIVE.get(None) is not None


def refuse(why: str) -> NoReturn:
    active().refuse(why)
