"""Calls one function on many workers: processes of its own, an executor such as Dask's, or a map."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from typing import Any

import numpy as np

from ._native import FormulaError

# docs/limits.md states it.
MOST_WORKERS = 1024
# The arguments that a map gets at once: from each of as many threads as it has workers, or from one if that is unknown.
BATCH, BATCH_FROM_ONE = 8, 64
# Its own processes are started again after one has died, up to so many times in a row without a finished call.
MOST_RESTARTS = 3
# How often a thread that waits asks whether the run has ended, in seconds.
POLL = 0.1

_installed: Any = None


def _install(function: Callable[[Any], Any]) -> None:
    """A process gets the function once, with all its data."""
    global _installed
    _installed = function


def _call_installed(argument: Any) -> Any:
    return _installed(argument)


def _width(owner: Any) -> int | None:
    """How many calls a pool can make at once. Neither the standard library nor Dask has a public name for that."""
    if hasattr(client := getattr(owner, "_client", owner), "nthreads"):
        return max(sum(client.nthreads().values()), 1)
    return getattr(owner, "_max_workers", None) or getattr(owner, "_processes", None)


class Workers:
    """`count` threads may use it together, each with `batch` arguments at once. It is a context manager."""

    def __init__(self, given: Any, function: Callable[[Any], Any]) -> None:
        self._function, self._executor, self._map = function, None, None
        self._is_own = isinstance(given, (int, np.integer))
        self._lock = threading.Lock()
        self._restarts = 0
        self._is_ended = False
        self.batch = 1
        if self._is_own:
            if not (given == -1 or 1 <= given <= MOST_WORKERS):
                raise FormulaError(f"`workers` must be from 1 to {MOST_WORKERS}, or -1 for all cores, not {given}")
            self.count = (os.cpu_count() or 1) if given == -1 else int(given)
            self._start()
        elif hasattr(given, "submit"):
            self._executor = given.get_executor() if hasattr(given, "get_executor") else given
            self.count = min(_width(given) or os.cpu_count() or 1, MOST_WORKERS)
        elif callable(given):
            width = _width(getattr(given, "__self__", None))
            self._map, self.count, self.batch = given, min(width or 1, MOST_WORKERS), BATCH if width else BATCH_FROM_ONE
        else:
            raise FormulaError(f"`workers` must be a number, a map or an executor, not {given!r}")

    def _start(self) -> None:
        self._executor = ProcessPoolExecutor(self.count, initializer=_install, initargs=(self._function,))
        # Where processes are forked, that happens now, before there are other threads.
        self._executor.submit(int).result()

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *_: Any) -> None:
        self._is_ended = True
        if self._is_own and self._executor is not None:
            self._executor.shutdown(wait=False, cancel_futures=True)

    def _restart(self, broken: Any, why: BrokenExecutor) -> None:
        with self._lock:
            if not self._is_own or self._restarts >= MOST_RESTARTS:
                raise why
            if self._executor is broken:
                self._restarts += 1
                self._start()

    def _submitted(self, left: dict[int, Any], executor: Any) -> Iterator[tuple[int, Any]]:
        """Takes each argument out of `left` as its result comes."""
        function = _call_installed if self._is_own else self._function
        pending: dict[Future[Any], int] = {executor.submit(function, argument): k for k, argument in left.items()}
        try:
            while pending and not self._is_ended:
                done = wait(pending, POLL, FIRST_COMPLETED).done
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    k, result = pending.pop(future), future.result()
                    del left[k]
                    self._restarts = 0
                    yield k, result
        finally:
            for future in pending:
                future.cancel()

    def each(self, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Each argument's place and result, as they are finished. An exception ends the waiting of all threads."""
        left = dict(enumerate(arguments))
        try:
            if self._map is not None:
                yield from enumerate(self._map(self._function, arguments))
            while self._map is None and left and not self._is_ended:
                executor = self._executor
                try:
                    yield from self._submitted(left, executor)
                except BrokenExecutor as why:
                    self._restart(executor, why)
        except BaseException:
            self._is_ended = True
            raise
