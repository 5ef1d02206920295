"""Where a run's events and notes wait to be stored."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from graphwire.events import Event, OpenParts, Reasoning, Token, Tool, merge_text
from graphwire.events.values import clean_text
from graphwire.translate.diagnostics import Observer
from graphwire.translate.memory import Memory, Note
from graphwire.translate.redaction import Redactor


class Batch(NamedTuple):
    events: list[Event]
    notes: list[Note]


class Outbox:
    def __init__(
        self, memory: Memory, redact: Callable[[str], str] | None, observer: Observer | None
    ) -> None:
        self.events: list[Event] = []
        self.urgent = False
        self.open = OpenParts(memory.events)
        self.observer = observer
        self.redactor = Redactor(redact) if redact else None
        self._notes: list[Note] = []

    def emit(self, event: Event) -> None:
        for each in self.redactor.filter(event) if self.redactor else (event,):
            self.open.see(each)
            self.events.append(each)
            if self.observer:
                self.observer(each)

    def note(self, note: Note) -> None:
        self._notes.append(note)

    def drain(self) -> Batch:
        events = merge_text(self.events) if len(self.events) > 1 else self.events
        batch = Batch(list(map(_clean, events)), self._notes)
        self.events, self._notes, self.urgent = [], [], False
        return batch


def _clean(event: Event) -> Event:
    """After merging, since a provider may cut a surrogate pair in two."""
    if type(event) is Token or type(event) is Reasoning:
        text = clean_text(event.text)
        return event if text is event.text else replace(event, text=text)
    if type(event) is Tool and event.args_delta:
        return replace(event, args_delta=clean_text(event.args_delta))
    return event
