"""Stores the new events of all runs on one event loop in one transaction, then shows them to readers."""

import asyncio
import contextvars
import threading
import time
from collections import deque
from contextlib import suppress

from graphwire.runs.feed import Feed
from graphwire.runs.gateway import Gateway
from graphwire.runs.recording import DELAY, Outcome, Recording, write
from graphwire.store import Append

_BUDGET = 0.044
"""From a token to its reader's socket. What is left of 50 ms is for a reader on another worker."""
_SHORTEST_WAIT = 0.008
_TIMER_SLACK = 0.002
_LAG_DECAY = 0.95
"""Stalls come in runs, as when a busy process collects garbage, so one is remembered for a second or two."""


class Live:
    """A run that this process drives."""

    __slots__ = ("feed", "pump", "recording", "stop_with", "stored", "task")

    recording: Recording
    task: "asyncio.Task[None]"

    def __init__(self, pump: "Pump", feed: Feed) -> None:
        self.pump, self.feed = pump, feed
        self.stored = False
        """Its `start` is in the store."""
        self.stop_with: tuple[str | None, str] | None = None

    def stop(self, code: str | None = None, message: str = "") -> None:
        """A run that is still starting stops as soon as it has started."""
        self.stop_with = code, message
        if self.stored:
            self.recording.stop(code, message)

    def wake(self, urgent: bool) -> None:
        if self.stored:
            self.pump.wake(self, urgent)


class Pump:
    def __init__(self, gateway: Gateway) -> None:
        self.users = 0
        self._gateway = gateway
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        # Wake-ups come from inside nodes, whose context should not outlive them.
        self._context = contextvars.Context()
        self._waiting: deque[Live] = deque()
        self._timer_set = False
        self._lag = 0.0
        """How long recent flushes took, from when they were due until their readers had written."""
        self._due: dict[Live, None] = {}
        self._flushing: asyncio.Task[None] | None = None

    def wake(self, live: Live, urgent: bool) -> None:
        """Any thread may call it."""
        if not urgent:
            self._waiting.append(live)
            if self._timer_set:
                return
            self._timer_set = True
        if threading.get_ident() == self._loop_thread:
            self._schedule(live, urgent)
        else:
            with suppress(RuntimeError):  # a sync node outlived the loop
                self._loop.call_soon_threadsafe(self._schedule, live, urgent, context=self._context)

    def _schedule(self, live: Live, urgent: bool) -> None:
        if urgent:
            self._due[live] = None
            # Never at once: the caller holds its execution's lock, and a loop may start tasks eagerly.
            self._loop.call_soon(self._start_flush, context=self._context)
        else:
            # The oldest text may sit through two flushes: one before the loop sees it, and its own.
            wait = min(DELAY, max(_BUDGET - 2 * self._lag, _SHORTEST_WAIT))
            self._set_timer(time.monotonic() + wait)

    def _set_timer(self, due: float) -> None:
        self._loop.call_later(due - time.monotonic(), self._time_is_up, due, context=self._context)

    def _time_is_up(self, due: float) -> None:
        # uvloop counts from the start of its turn, so after a long turn it would leave the graphs no time.
        if due - time.monotonic() > _TIMER_SLACK:
            self._set_timer(due)
            return
        self._timer_set = False
        while self._waiting:
            self._due[self._waiting.popleft()] = None
        self._start_flush()
        # Either way this comes after the readers, whom the flush wakes first.
        if self._flushing:
            self._flushing.add_done_callback(lambda _: self._note_lag(due))
        else:
            self._loop.call_soon(self._note_lag, due)

    def _note_lag(self, due: float) -> None:
        """A slow store, many readers or a busy loop then shorten the wait, and do not add to it."""
        self._lag = max(min(time.monotonic() - due, _BUDGET / 2), self._lag * _LAG_DECAY)

    def _start_flush(self) -> None:
        if self._flushing is not None:
            return
        due, self._due = self._due, {}
        batch = {live: append for live in due if (append := live.recording.take())}
        if not batch:
            return
        appends = list(batch.values())
        if done := self._gateway.try_at_once(write, appends):
            self._settle(batch, done[0])
        else:
            self._flushing = self._loop.create_task(self._flush_slowly(batch))

    async def _flush_slowly(self, batch: dict[Live, Append]) -> None:
        outcomes: list[Outcome] = [InterruptedError("The write was cancelled.")] * len(batch)
        try:
            outcomes = await self._gateway.call(write, list(batch.values()))
        except Exception as error:
            outcomes = [error] * len(batch)
        finally:
            self._flushing = None
            self._settle(batch, outcomes)
            self._start_flush()

    def _settle(self, batch: dict[Live, Append], outcomes: list[Outcome]) -> None:
        for live, outcome in zip(batch, outcomes, strict=True):
            was_failing = live.recording.is_failing
            if chunk := live.recording.settle(outcome):
                live.feed.publish(chunk)
            # Events that arrived behind a failed append have already spent their wake-up.
            if chunk is None or was_failing:
                self.wake(live, False)
