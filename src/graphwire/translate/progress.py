"""Turns written values into `stage`, `citation` and `data` events, each sent once per turn."""

from typing import Any

from graphwire.capture.signals import Wrote
from graphwire.events import Citation, Data, Stage, to_json
from graphwire.events.values import plain
from graphwire.translate.diagnostics import ProgressRecord
from graphwire.translate.ids import digest
from graphwire.translate.memory import Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.tasks import Tasks, Work


class Progress:
    def __init__(self, tasks: Tasks, outbox: Outbox, memory: Memory) -> None:
        self._tasks, self._outbox = tasks, outbox
        self._sent = {event.id for event in memory.events if isinstance(event, Stage | Citation | Data)}

    def write(self, wrote: Wrote, work: Work, tool: str | None) -> None:
        value, name = plain(wrote.value), plain(wrote.name)
        # By content, not position: an attempt may skip what an earlier one said, and tools race.
        content = digest(work.id, tool, name, payload=to_json(value))
        work.counts[content] += 1
        id = digest(content, work.counts[content])
        if observer := self._outbox.observer:
            observer(ProgressRecord(id, work.id, repeat=id in self._sent))
        if id not in self._sent:
            self._sent.add(id)
            self._tasks.announce(work)
            self._outbox.emit(_event(id, work.id, value, name))


def _event(id: str, task: str, value: Any, name: str | None) -> Stage | Citation | Data:
    match value:
        case {"stage": stage, "status": status, **rest}:
            data = {str(key): item for key, item in rest.items() if key != "text"}
            return Stage(id, task, _words(stage), _words(status), _words(rest.get("text")), data or None)
        case {"kind": "citation", "docs": docs}:
            return Citation(id, task, docs if isinstance(docs, list) else [docs])
    return Data(id, task, value, name)


def _words(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value).decode()
