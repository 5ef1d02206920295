"""The messages that a turn has shown, and the events that open, close, rewrite and remove them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from graphwire.capture.signals import Outcome
from graphwire.events import Message, Token
from graphwire.events.types import MessageStatus, Role, TaskStatus
from graphwire.events.values import clean_text
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory, MessageNote
from graphwire.translate.outbox import Outbox


def fingerprint(text: str) -> str:
    return digest(text.strip())


class Bubble(Struct, eq=False):
    id: str
    role: Role
    task: str | None
    node: str = ""
    status: Literal["start", "done", "stopped", "retracted"] = "start"
    text: str = ""
    fingerprint: str = ""
    source: str | None = None
    """The id of the LangChain message that it shows."""
    streamed: bool = True
    """It was shown as the answer, not sent whole for want of one."""
    committed: bool = False
    calls_tools: bool = False
    broke: Outcome | None = None
    """Its call ended badly. It stays open until a retry removes it or the run's failure keeps it."""


class Bubbles:
    def __init__(self, outbox: Outbox, memory: Memory) -> None:
        self._outbox = outbox
        self._all: dict[str, Bubble] = {}
        self._by_task: defaultdict[str | None, dict[str, Bubble]] = defaultdict(dict)
        self._by_source: dict[str, Bubble] = {}
        self._doomed: defaultdict[str | None, list[Bubble]] = defaultdict(list)
        if memory.events:
            self._restore(memory)

    def _restore(self, memory: Memory) -> None:
        notes = {note.id: note for note in memory.notes(MessageNote)}
        for view in memory.turn.messages:
            bubble = Bubble(view.id, view.role, view.task, text=view.text)
            bubble.status = "done" if view.status == "done" else "stopped"
            if note := notes.get(view.id):
                bubble.source, bubble.fingerprint = note.source, note.digest
                bubble.streamed, bubble.committed = note.streamed, note.committed
                bubble.calls_tools = note.calls_tools
            self._add(bubble)

    def __iter__(self) -> Iterator[Bubble]:
        return iter(list(self._all.values()))

    def answers(self) -> list[Bubble]:
        return [bubble for bubble in self._all.values() if bubble.role == "answer" and bubble.text]

    def answers_of(self, tasks: Iterable[str]) -> list[Bubble]:
        bubbles = (bubble for task in tasks for bubble in self._by_task.get(task, {}).values())
        return [bubble for bubble in bubbles if bubble.role == "answer" and bubble.text]

    def showing(self, source: str | None) -> Bubble | None:
        bubble = self._by_source.get(source or "")
        return bubble if bubble and bubble.status != "retracted" else None

    def disown(self, source: str | None) -> None:
        """A later call got the same message id, so that id no longer stands for the shown text."""
        self._by_source.pop(source or "", None)

    def newest(self) -> Bubble | None:
        return next((bubble for bubble in reversed(self._all.values()) if bubble.role == "answer"), None)

    def open(self, bubble: Bubble) -> None:
        self._add(bubble)
        self._emit(bubble, "start")
        self._outbox.urgent = True

    def _add(self, bubble: Bubble) -> None:
        self._all[bubble.id] = self._by_task[bubble.task][bubble.id] = bubble
        if bubble.source:
            self._by_source[bubble.source] = bubble

    def send_whole(self, bubble: Bubble, text: str) -> None:
        self.open(bubble)
        self._outbox.emit(Token(text, bubble.id, bubble.node, bubble.task))
        self.close(bubble, text)

    def close(self, bubble: Bubble, text: str) -> None:
        bubble.text, bubble.fingerprint, bubble.status = text, fingerprint(text), "done"
        self._emit(bubble, "done")
        self.remember(bubble)

    def rewrite(self, bubble: Bubble, text: str) -> None:
        if text == bubble.text or fingerprint(text) == bubble.fingerprint:
            return
        if not text.strip():
            self.retract(bubble)
            return
        bubble.text, bubble.fingerprint, bubble.status = text, fingerprint(text), "done"
        self._emit(bubble, "replaced", clean_text(text))
        self.remember(bubble)

    def remember(self, bubble: Bubble) -> None:
        if bubble.source:
            self._by_source[bubble.source] = bubble
        flags = (bubble.streamed, bubble.committed, bubble.calls_tools)
        self._outbox.note(MessageNote(bubble.id, bubble.source, bubble.fingerprint, *flags))

    def break_off(self, bubble: Bubble, outcome: Outcome, text: str) -> None:
        bubble.broke, bubble.text, bubble.fingerprint = outcome, text, fingerprint(text)
        self.doom(bubble.id)

    def doom(self, id: str) -> None:
        """Its text goes if the task calls a shown model again."""
        if bubble := self._all.get(id):
            self._doomed[bubble.task].append(bubble)

    def retract(self, bubble: Bubble) -> None:
        if self._all.pop(bubble.id, None):
            del self._by_task[bubble.task][bubble.id]
            bubble.status = "retracted"
            self._emit(bubble, "retracted")

    def task_restarts(self, task: str, *, broke_off: bool) -> None:
        """After a pause its text stays until the model is called again. After a failure it goes now."""
        self._doomed[task] = list(self._by_task.get(task, {}).values())
        if broke_off:
            self.call_starts(task)

    def call_starts(self, task: str) -> None:
        for bubble in self._doomed.pop(task, ()):
            self.retract(bubble)

    def task_closes(self, task: str, status: TaskStatus) -> None:
        """The run goes on without it, so a failed answer is not the answer."""
        for bubble in list(self._by_task.get(task, {}).values()):
            if bubble.role == "answer" and "failed" in (status, bubble.broke):
                self.retract(bubble)
            elif bubble.status == "start":
                self.stop(bubble)

    def stop(self, bubble: Bubble) -> None:
        bubble.status = "stopped"
        self._emit(bubble, "stopped")

    def _emit(self, bubble: Bubble, status: MessageStatus, text: str | None = None) -> None:
        self._outbox.emit(Message(bubble.id, bubble.role, status, bubble.task, text))
