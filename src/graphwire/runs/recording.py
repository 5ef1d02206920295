"""Moves one run's events from its execution into the store. Both drivers use it.

`take` gives the next append, `write` stores the appends of many runs, and `settle` turns the outcome into
what readers may now see.
"""

import logging
import time
from collections.abc import Sequence

from msgspec.structs import replace

from graphwire.errors import StoreUnavailable
from graphwire.events import Done, Error, Event, OpenParts, Paused, Start, to_sse
from graphwire.runs import log, telemetry
from graphwire.runs.claims import WORKER_LOST, Admission
from graphwire.runs.execution import Execution
from graphwire.runs.feed import Chunk
from graphwire.runs.oversize import fit
from graphwire.store import Append, Ending, Store, WouldBlock, frames
from graphwire.translate.memory import Note, encode_note

DELAY = 0.04
"""The longest that text waits for more text."""
_TITLE_LENGTH = 80

Outcome = bytes | Exception | None
"""None if stored. Else the store's failure, or what the store holds where the append should have gone."""


def write(store: Store, appends: Sequence[Append]) -> list[Outcome]:
    try:
        stored = store.append(appends)
        return [
            None if ok else store.read([(a.run, a.after)])[0] for a, ok in zip(appends, stored, strict=True)
        ]
    except WouldBlock:
        raise
    except Exception as error:
        return [error] * len(appends)


class Recording:
    def __init__(
        self,
        execution: Execution,
        admission: Admission,
        patience: float,
        event_bytes: int | None,
        meter: telemetry.RunMeter | None = None,
    ) -> None:
        self.execution, self._meter = execution, meter
        self.id, self.thread = admission.claim.run, admission.claim.thread
        self.length = 0
        self.over = False
        self._user, self._opening = admission.claim.user, admission.opening
        self._patience, self._event_bytes = patience, event_bytes
        self._open = OpenParts(admission.past.events if admission.past else ())
        self._notes: list[Note] = []
        self._unsent: Append | None = None
        self._events: list[Event] = []
        self._ahead: list[Event] = []
        self._failing_since: float | None = None
        self._failed: Error | None = None

    @property
    def is_failing(self) -> bool:
        return self._failing_since is not None

    def stop(self, code: str | None = None, message: str = "") -> None:
        self.execution.stop(code, message)

    def fail(self, code: str, message: str) -> None:
        """Ends the run in this error, even if the execution has already queued another ending."""
        self._failed = self._failed or self._failure(code, message)
        self.stop()

    @property
    def is_measured(self) -> bool:
        return self._meter is not None

    def read_ahead(self) -> list[Event]:
        """Gives new events before they are stored, for a private log, which needs them only to resume."""
        events, notes = self.execution.drain()
        self._ahead += events
        self._notes += notes
        if events and _ending(events[-1]) == "complete":
            del self._ahead[:-1]  # the log forgets a finished turn at once
        return events

    def take(self) -> Append | None:
        """An append that failed is offered again, unchanged."""
        if self._unsent is None and not self.over:
            if self._meter:
                self._meter.taking()
            try:
                events, notes = self.execution.drain()
                self._notes += notes
                events, self._ahead = self._ahead + events, []
                self._unsent = self._pack(events) if events else None
            except Exception as error:
                if not self.length:
                    raise
                # One run's fault must not hold up the others in its flush.
                self._failed = self._failure("internal", "The run's events could not be encoded.", error)
                self.stop()
                self._unsent = self._pack([self._failed])
        return self._unsent

    def _pack(self, events: list[Event]) -> Append:
        data = frames.encode(events, self.length)
        if self._event_bytes and len(data) > self._event_bytes:
            events = self._fit(events, self._event_bytes)
            data = frames.encode(events, self.length)
        if self._failed and _ending(events[-1]):
            events = self._ending_in(self._failed, events[:-1])
            data = frames.encode(events, self.length)
        opening = None
        if not self.length:
            opening = replace(self._opening, title=_title(events[0]))
        ending = _ending(events[-1])
        notes, self._notes, self._events = self._notes, [], events
        kept = [] if ending == "complete" else list(map(encode_note, notes))
        return Append(self.id, self.length, self.length + len(events), data, kept, opening, ending)

    def _fit(self, events: list[Event], limit: int) -> list[Event]:
        fitted: list[Event] = []
        for event in events:
            pieces, lost = fit(event, limit)
            fitted += pieces
            if lost:
                self.fail("event_too_large", f"A `{event.type}` event was larger than {limit} bytes.")
        return fitted

    def _ending_in(self, error: Error, events: list[Event]) -> list[Event]:
        parts = self._open
        left = OpenParts([*parts.tasks.values(), *parts.tools.values(), *parts.messages.values(), *events])
        return [*events, *left.closing("failed"), error]

    def settle(self, outcome: Outcome) -> Chunk | None:
        """None means that the store failed, and the append should be tried again soon."""
        append = self._unsent
        assert append is not None
        if outcome is None:
            return self._stored(append)
        if isinstance(outcome, bytes):
            return self._fenced(outcome)
        if not self.length:
            raise outcome
        self._failing_since = self._failing_since or time.monotonic()
        if time.monotonic() - self._failing_since < self._patience:
            return None
        return self._give_up(self._failure("store_unavailable", "The run could not be saved.", outcome))

    def _stored(self, append: Append) -> Chunk:
        for event in () if append.ending else self._events:
            self._open.see(event)
        self._unsent = self._failing_since = None
        self.length, self.over = append.last, append.ending is not None
        if self._meter:
            self._meter.stored(self._events, append.opening is not None)
        if append.opening:
            log.note(logging.DEBUG, "started", self.id, self.thread, self._user)
        if append.ending:
            self._report(append.ending, self._events[-1])
        return Chunk(append.after, append.last, append.frames, self.over, self._events)

    def _report(self, ending: Ending, last: Event) -> None:
        cause = f" code={last.code!r} ref={last.ref}" if type(last) is Error else ""
        log.note(logging.INFO, f"ended as {ending}{cause}", self.id, self.thread, self._user)
        if self._meter:
            self._meter.over()
            telemetry.count_ending(ending, last)

    def _fenced(self, page: bytes) -> Chunk:
        """Another worker took this one for dead, and wrote the ending."""
        if not self.length:
            raise StoreUnavailable("The claim on this thread ran out before the run began.")
        rest = Chunk.read(page, self.length)
        if not rest.final:
            return self._give_up(self._failure(*WORKER_LOST))
        self._abandon()
        if self._meter:
            self._meter.over()  # the ending was counted where it was written
        return rest

    def _give_up(self, error: Error) -> Chunk:
        """Its frames have no ids: a client that reconnects gets the ending that the store will hold."""
        self._abandon()
        self._report("error", error)
        events = self._ending_in(error, [])
        return Chunk(self.length, self.length, b"".join(map(to_sse, events)), True, events)

    def _abandon(self) -> None:
        self.over, self._unsent = True, None
        self.stop()

    def _failure(self, code: str, message: str, cause: Exception | None = None) -> Error:
        return log.failure(code, message, self.id, self.thread, self._user, cause)


def _ending(event: Event) -> Ending | None:
    if type(event) is Done:
        return event.reason
    return "paused" if type(event) is Paused else "error" if type(event) is Error else None


def _title(start: Event) -> str:
    text = start.message if isinstance(start, Start) and start.message else ""
    title = " ".join(text[: 4 * _TITLE_LENGTH].split())
    return title if len(title) <= _TITLE_LENGTH else f"{title[: _TITLE_LENGTH - 1]}…"
