"""Starts with the first request and stops on a signal, since a mounted app gets no lifespan events."""

import asyncio
import contextvars
import logging
import signal
import threading
from collections.abc import Callable, Coroutine
from types import FrameType
from typing import Any

from graphwire.runs.pool import ElasticPool
from graphwire.runs.service import Runs

logger = logging.getLogger("graphwire.http")

_LONGEST_SWEEP_INTERVAL = 600.0


class Lifecycle:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._signalled = False

    def begin(self) -> None:
        loop = asyncio.get_running_loop()
        if loop is self._loop:
            return
        self._loop, self._signalled, self._runs.closing = loop, False, False
        limits = self._runs.limits
        if limits.threads is not None:
            # LangGraph runs sync nodes there, and asyncio's own has only four more threads than cores.
            loop.set_default_executor(ElasticPool(limits.threads, "graphwire-node", linger=30))
        if limits.retention is not None:
            self._spawn(self._sweep(limits.retention))
        self._hook_signals(loop)

    async def end(self) -> None:
        await self._runs.drain(self._runs.limits.grace)
        for task in self._tasks:
            task.cancel()
        self._loop = None

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work, context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _sweep(self, retention: float) -> None:
        while True:
            try:
                await self._runs.sweep(retention)
            except Exception:
                logger.exception("Could not delete expired threads. The next sweep tries again.")
            await asyncio.sleep(min(retention / 2, _LONGEST_SWEEP_INTERVAL))

    def _hook_signals(self, loop: asyncio.AbstractEventLoop) -> None:
        """Holds a stop signal back from the server until the runs have ended.

        The server would wait for open streams without limit, and not at all for a run that nobody follows.
        """
        if threading.current_thread() is not threading.main_thread():
            return
        if not callable(signal.getsignal(signal.SIGTERM)):
            return  # no server is listening for signals
        for number in (signal.SIGTERM, signal.SIGINT):
            if callable(server := signal.getsignal(number)):
                signal.signal(number, self._handler(loop, server))

    def _handler(
        self, loop: asyncio.AbstractEventLoop, server: Callable[[int, FrameType | None], Any]
    ) -> Callable[[int, FrameType | None], None]:
        async def drain_then_pass_on(number: int, grace: float) -> None:
            try:
                await self._runs.drain(grace)
            finally:
                server(number, None)

        def handle(number: int, frame: FrameType | None) -> None:
            if loop is not self._loop or not loop.is_running():
                server(number, frame)
                return
            # A second Ctrl-C cuts the grace period short. Supervisors repeat SIGTERM without meaning that.
            grace = 0 if self._signalled and number == signal.SIGINT else self._runs.limits.grace
            self._signalled = True
            loop.call_soon_threadsafe(lambda: self._spawn(drain_then_pass_on(number, grace)))

        return handle
