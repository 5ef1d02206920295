"""What a run knows of the earlier runs of its turn: their events, and notes that are stored beside them.

A note holds only ids, node names and digests, so a store never has text that the policy hides.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from graphwire.capture.signals import Draw
from graphwire.events import Event, Paused, Turn, fold

_N = TypeVar("_N", bound="Note")


class _Note(msgspec.Struct, array_like=True, frozen=True):
    pass


class TurnNote(_Note, frozen=True, tag="turn"):
    anchors: list[str]


class TaskNote(_Note, frozen=True, tag="task"):
    """The id of a task whose position alone does not give it."""

    hint: str
    task: str


class MessageNote(_Note, frozen=True, tag="message"):
    id: str
    source: str | None
    digest: str
    streamed: bool
    committed: bool
    calls_tools: bool


class HiddenNote(_Note, frozen=True, tag="hidden"):
    """A hidden model's text, which must not later pass for an answer."""

    digest: str


class DrawNote(_Note, frozen=True, tag="draw"):
    task: str
    draw: Draw


Note = TurnNote | TaskNote | MessageNote | HiddenNote | DrawNote
_decoder: msgspec.json.Decoder[Note] = msgspec.json.Decoder(Note)


def encode_note(note: Note) -> str:
    return msgspec.json.encode(note).decode()


class Memory:
    def __init__(self, events: Sequence[Event] = (), notes: Sequence[str] = ()) -> None:
        self.events = events
        view = fold(events) if events else None
        self.turn = view.turns[-1] if view and view.turns else Turn("", "", "done", [], [])
        self.paused = bool(events) and isinstance(events[-1], Paused)
        self._notes: dict[type, list[Any]] = {}
        for note in map(_decoder.decode, notes):
            self._notes.setdefault(type(note), []).append(note)
        opened = self.notes(TurnNote)
        self.anchors = opened[0].anchors if opened else None

    def notes(self, kind: type[_N]) -> Sequence[_N]:
        return self._notes.get(kind, ())
