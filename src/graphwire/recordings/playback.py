"""Stands in for a graph's execution, so that a server plays a recording through its usual log and routes."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from graphwire.capture.inputs import typed_text
from graphwire.capture.internals import Graph
from graphwire.errors import NotPending
from graphwire.events import PROTOCOL, Done, Error, Event, Interrupt, Paused, Start, Terminal, Token
from graphwire.policy import Policy
from graphwire.recordings.format import Entry, Recording
from graphwire.recordings.pace import seconds_until
from graphwire.runs.execution import Batch, Past, Request
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory
from graphwire.translate.outbox import Outbox

_ID_FIELDS = ("id", "task", "parent", "tool", "message")
_BURST = 1000
_OVER = Error("recording_ended", "The recording ends at this question.", "replay")


class Script:
    """A recording's turns, each a list of runs."""

    def __init__(self, recording: Recording, speed: float) -> None:
        self.speed = speed
        self._turns: list[list[list[Entry]]] = []
        self._by_message: dict[str | None, int] = {}
        for entry in recording.entries:
            if isinstance(start := entry.event, Start):
                if start.resumes is None or not self._turns:
                    self._by_message.setdefault(start.message, len(self._turns))
                    self._turns.append([])
                self._turns[-1].append([])
            elif entry.event is not None:
                self._turns[-1][-1].append(entry)

    @property
    def messages(self) -> list[str]:
        return [message for message in self._by_message if message]

    def turn(self, message: str | None) -> list[list[Entry]]:
        """The turn that was recorded for this message, or else the first."""
        return self._turns[self._by_message.get(message, 0)]


class Playback:
    """One run. Any answer to a question leads to the run that was recorded next."""

    def __init__(
        self,
        script: Script,
        graph: Graph,
        policy: Policy,
        request: Request,
        *,
        run: str,
        thread: str,
        past: Past | None,
        wake: Callable[[bool], None],
        observer: Any = None,
    ) -> None:
        self._script, self._request, self._wake = script, request, wake
        self._memory = Memory(past.events if past and request.continues else ())
        self._outbox = Outbox(self._memory, None, observer)
        typed = None if request.continues else typed_text(graph, policy, request.input)
        resumes = past.run if past and self._memory.events else None
        self._start = Start(run, thread, PROTOCOL, typed, resumes, request.message_id, request.replaces)
        self._starts = [each for each in (*self._memory.events, self._start) if isinstance(each, Start)]
        self._loop = asyncio.get_running_loop()
        self._stopped: asyncio.Future[Terminal] = self._loop.create_future()

    async def aprepare(self) -> None:
        if self._request.continues:
            answered = getattr(self._request.input, "resume", None) or ()
            pending = {question.id for question in self._memory.turn.questions}
            if not answered or not pending.issuperset(answered):
                raise NotPending("A recording goes on only from its pending question. Send a new message.")
        self._outbox.emit(self._start)

    async def arun(self) -> None:
        runs, position = self._script.turn(self._starts[0].message), len(self._starts) - 1
        try:
            ending = await self._play(runs[position]) if position < len(runs) else _OVER
        except asyncio.CancelledError:
            self._end(Done("cancelled"))
            raise
        self._end(ending)

    async def _play(self, entries: Sequence[Entry]) -> Terminal:
        began, asking = time.monotonic(), False
        for count, entry in enumerate(entries):
            wait = seconds_until(entry, began, self._script.speed)
            # Once a question is out, only `paused` may follow.
            if not asking and (wait > 0 or count % _BURST == 0):
                await asyncio.wait([self._stopped], timeout=max(wait, 0))
                if self._stopped.done():
                    return self._stopped.result()
            assert entry.event is not None
            if isinstance(entry.event, Terminal):
                return entry.event
            asking |= isinstance(entry.event, Interrupt)
            self._outbox.emit(self._with_own_ids(entry.event))
            self._wake(type(entry.event) is not Token)
        raise AssertionError("A recording's runs end in a terminal event.")

    def _with_own_ids(self, event: Event) -> Event:
        """Ids are unique within a thread, which may play one turn many times."""
        suffix = digest(self._starts[0].run)[:6]
        ids: dict[str, Any] = {
            name: f"{id}-{suffix}" for name in _ID_FIELDS if (id := getattr(event, name, None))
        }
        if isinstance(event, Interrupt) and event.tools:
            ids["tools"] = [f"{id}-{suffix}" for id in event.tools]
        return replace(event, **ids)

    def _end(self, ending: Terminal) -> None:
        if not isinstance(ending, Paused):
            for event in self._outbox.open.closing("cancelled"):
                self._outbox.emit(event)
        self._outbox.emit(ending)
        self._wake(True)

    def stop(self, code: str | None = None, message: str = "") -> None:
        """Safe from any thread."""
        ending = Error(code, message, "replay") if code else Done("cancelled")
        with suppress(RuntimeError):  # its loop has closed
            self._loop.call_soon_threadsafe(self._stop, ending)

    def _stop(self, ending: Terminal) -> None:
        if not self._stopped.done():
            self._stopped.set_result(ending)

    def drain(self) -> Batch:
        return self._outbox.drain()
