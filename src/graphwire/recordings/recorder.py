"""The observer that turns a thread's runs into a recording's entries."""

import threading
import time
from collections.abc import Callable

from msgspec.structs import replace

from graphwire.events import Error, Event, OpenParts, Paused, Reasoning, Start, Task, Terminal, Token, Tool
from graphwire.events.parts import Ending
from graphwire.events.values import clean_text, plain
from graphwire.recordings.format import Entry, Raw
from graphwire.translate.diagnostics import Observer, RawPart, Record, TaskRecord


class Recorder:
    """Pass `observe` as a stream's `observer`, and give `ended` each terminal event that it yields."""

    def __init__(self, add: Callable[[Entry], None]) -> None:
        self._add = add
        self._lock = threading.RLock()
        self._began: float | None = None
        self._open = OpenParts()
        self._steps: dict[str, int] = {}
        self._halves: dict[tuple[str, str], str] = {}

    def observe(self, run: str, thread: str) -> Observer:
        return self._take

    def ended(self, terminal: Terminal) -> None:
        """An observer misses the ending of a run that is abandoned, or whose `redact` raises."""
        ending: Ending = "failed" if isinstance(terminal, Error) else "cancelled"
        with self._lock:
            for event in [
                *self._open.closing("waiting" if isinstance(terminal, Paused) else ending),
                terminal,
            ]:
                self._take(event)

    def _take(self, record: Record) -> None:
        with self._lock:
            if isinstance(record, Start):
                self._began = time.perf_counter()
            if self._began is None:
                return
            at = round(time.perf_counter() - self._began, 4)
            if isinstance(record, TaskRecord):
                self._steps.setdefault(record.id, record.step)
            elif isinstance(record, RawPart):
                self._add(Entry(at, raw=Raw(record.type, plain(record.namespace), plain(record.data))))
            elif isinstance(record, Event) and (event := self._encodable(record)):
                self._event(at, event)

    def _event(self, at: float, event: Event) -> None:
        self._open.see(event)
        starts = isinstance(event, Task) and event.status == "start"
        self._add(Entry(at, event, self._steps.get(event.id) if isinstance(event, Task) and starts else None))
        if isinstance(event, Terminal):
            self._began = None

    def _encodable(self, event: Event) -> Event | None:
        if isinstance(event, Token | Reasoning):
            text = self._whole_characters((event.type, event.message), event.text)
            return replace(event, text=text) if text else None
        if isinstance(event, Tool) and event.args_delta:
            text = self._whole_characters((event.type, event.id), event.args_delta)
            return replace(event, args_delta=text) if text else None
        return event

    def _whole_characters(self, owner: tuple[str, str], piece: str) -> str:
        """A provider may cut a surrogate pair in two. The first half waits for the second."""
        text = self._halves.pop(owner, "") + piece
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._halves[owner] = text[:-1], text[-1]
        return clean_text(text)
