"""Twins of a checkpointer: the same connection and data, with a few methods changed.

A twin is a shallow copy in a subclass, so it has whatever else this release of LangGraph gives a saver.
"""

import asyncio
import copy
import functools
import inspect
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver

from graphwire.store import sqlite_file

Saver = BaseCheckpointSaver[Any]

WRITE_GUARD: ContextVar[Callable[[], None]] = ContextVar("graphwire_write_guard", default=lambda: None)
"""A `guarded` saver calls it before each write. It raises to forbid the write."""

_WRITES = ("put", "aput", "put_writes", "aput_writes")


def with_async(saver: Saver) -> Saver:
    """Gives a sync-only saver async methods that use a thread."""
    if type(saver).aget_tuple not in (BaseCheckpointSaver.aget_tuple, SqliteSaver.aget_tuple):
        return saver
    return _twin(saver, _threaded)


def guarded(saver: Saver) -> Saver:
    """The newest checkpoint wins, so one from a run that lost its thread would undo every later turn."""
    return _twin(saver, _guarded)


def _twin(saver: Saver, subclass: Callable[[Any], type[Saver]]) -> Saver:
    twin = copy.copy(saver)
    twin.__class__ = subclass(type(saver))
    return twin


@functools.cache
def _threaded(kind: type[Saver]) -> type[Saver]:
    names = [name for name in dir(kind) if not name.startswith("_") and hasattr(kind, f"a{name}")]
    return type(
        kind.__name__, (kind,), {f"a{name}": _in_thread(kind, name) for name in names} | {"alist": _alist}
    )


def _in_thread(kind: type[Saver], name: str) -> Callable[..., Awaitable[Any]]:
    # LangGraph reads a method's signature to learn which arguments it takes.
    @functools.wraps(getattr(kind, name))
    async def method(self: Saver, *args: Any, **kwargs: Any) -> Any:
        if isinstance(self, SharedFileSaver) and (done := self.try_at_once(name, args, kwargs)):
            return done[0]
        return await asyncio.to_thread(getattr(self, name), *args, **kwargs)

    return method


async def _alist(self: Saver, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
    for found in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
        yield found


@functools.cache
def _guarded(kind: type[Saver]) -> type[Saver]:
    return type(kind.__name__, (kind,), {name: _after_guard(getattr(kind, name)) for name in _WRITES})


def _after_guard(write: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(write)
    def method(*args: Any, **kwargs: Any) -> Any:
        WRITE_GUARD.get()()
        return write(*args, **kwargs)

    @functools.wraps(write)
    async def async_method(*args: Any, **kwargs: Any) -> Any:
        return await method(*args, **kwargs)

    return async_method if inspect.iscoroutinefunction(write) else method


class SharedFileSaver(SqliteSaver):
    """A small write to a local file costs less than the hop to a thread, unless the file is locked."""

    _QUICK = ("get_tuple", "put", "put_writes")

    def __init__(self, path: Path) -> None:
        super().__init__(sqlite_file.connect(path, waits=True))
        self._quick = SqliteSaver(sqlite_file.connect(path, waits=False))
        self.is_setup = self._quick.is_setup = True

    def try_at_once(self, name: str, args: Any, kwargs: Any) -> tuple[Any] | None:
        if name not in self._QUICK:
            return None
        quick = self._quick
        if quick.serde is not self.serde:  # LangGraph clones a saver to give it a graph's allowed types
            quick = self._quick = copy.copy(quick)
            quick.serde = self.serde
        try:
            return (getattr(quick, name)(*args, **kwargs),)
        except sqlite3.OperationalError as error:
            if sqlite_file.is_locked(error):
                return None
            raise
