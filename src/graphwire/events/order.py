"""The one checker of the protocol's invariants.

A thread is a sequence of turns, and a turn is a run plus the runs that resume it.

- A run opens with `start` and ends with exactly one terminal event. Nothing is open by then,
  and only `paused` leaves parts `waiting`. `paused` follows at least one `interrupt`; nothing else does.
- A task opens in this run, inside its open parent, before any event that it makes. It closes after them.
  It may open again, when it resumes or is retried.
- A message goes `start`, text, then `done` or `stopped`. `replaced` and `retracted` also close it,
  and may come later in the turn. Nothing follows `retracted`.
- A tool card opens as `preparing` or `running`, and never returns to `preparing`.
- No id is used twice, and no text is empty.
"""

from collections import Counter
from collections.abc import Iterable

from graphwire.errors import InvariantError
from graphwire.events.parts import OpenParts
from graphwire.events.types import (
    Citation,
    Data,
    Done,
    Error,
    Event,
    Interrupt,
    Message,
    Paused,
    Reasoning,
    Stage,
    Start,
    Task,
    Token,
    Tool,
)


def check_events(events: Iterable[Event]) -> None:
    """Raises `InvariantError` unless these are whole runs of one thread, from the start of a turn."""
    checker = OrderChecker()
    for event in events:
        checker.check(event)
    checker.finish()


class OrderChecker:
    def __init__(self) -> None:
        self._count = 0
        self._running = False
        self._last_run: str | None = None
        self._ids: set[str] = set()
        self._open = OpenParts()
        self._children: Counter[str | None] = Counter()
        self._tasks: dict[str, Task] = {}
        self._messages: dict[str, Message] = {}
        self._tools: dict[str, Tool] = {}
        self._questions: set[str] = set()

    def check(self, event: Event) -> None:
        self._count += 1
        if fault := self._fault(event):
            raise InvariantError(f"Event {self._count}, {event!r}: {fault}.")
        self._open.see(event)

    def finish(self) -> None:
        if self._running or not self._count:
            raise InvariantError("The run has no terminal event.")

    def _fault(self, event: Event) -> str | None:
        if isinstance(event, Start):
            return self._start(event)
        if not self._running:
            return "it comes before `start` or after the terminal event"
        match event:
            case Token() | Reasoning():
                return self._text(event)
            case Task():
                return self._task(event)
            case Stage() | Citation() | Data():
                return self._outside(event.task) or self._reused(event.id)
            case Message():
                return self._message(event)
            case Tool():
                return self._tool(event)
            case Interrupt():
                return self._interrupt(event)
            case Paused() | Done() | Error():
                return self._end(event)
        return None

    def _start(self, event: Start) -> str | None:
        if self._running:
            return "the run before it has not ended"
        if event.resumes is None:
            self._tasks, self._messages, self._tools = {}, {}, {}
        elif self._last_run not in (None, event.resumes):
            return "it does not resume the run before it"
        self._running, self._last_run, self._questions = True, event.run, set()
        return self._reused(event.run)

    def _reused(self, id: str) -> str | None:
        if id in self._ids:
            return "its id was used before"
        self._ids.add(id)
        return None

    def _is_working(self, task: str) -> bool:
        return task in self._tasks and self._tasks[task].status == "start"

    def _outside(self, task: str | None) -> str | None:
        return None if task is None or self._is_working(task) else f"task {task} is not open"

    def _task(self, event: Task) -> str | None:
        before, was_working = self._tasks.get(event.id), self._is_working(event.id)
        self._tasks[event.id] = event
        if before and (before.name, before.kind, before.parent) != (event.name, event.kind, event.parent):
            return "the task changed its name, kind or parent"
        if event.status == "start":
            if was_working:
                return "the task is already open"
            self._children[event.parent] += 1
            return self._outside(event.parent) or (None if before else self._reused(event.id))
        if event.id not in self._open.tasks:
            return "the task is not open"
        self._children[event.parent] -= was_working
        return "a child task is still open" if self._children[event.id] else None

    def _message(self, event: Message) -> str | None:
        before = self._messages.get(event.id)
        self._messages[event.id] = event
        if (event.text is not None) != (event.status == "replaced"):
            return "`text` goes with `replaced`, and only with it"
        if event.status == "start":
            return self._outside(event.task) or self._reused(event.id)
        if before is None or before.status == "retracted":
            return "there is no such message"
        if (before.role, before.task) != (event.role, event.task):
            return "the message changed its role or task"
        if event.status in ("done", "stopped") and before.status != "start":
            return "the message is not open"
        return None

    def _text(self, event: Token | Reasoning) -> str | None:
        message = self._open.messages.get(event.message)
        if message is None:
            return "its message is not open"
        if isinstance(event, Token) and event.task != message.task:
            return "it names another task than its message"
        return self._outside(message.task) if event.text else "its text is empty"

    def _tool(self, event: Tool) -> str | None:
        before = self._tools.get(event.id)
        self._tools[event.id] = event
        if event.task not in self._tasks:
            return "its task was never announced"
        if before is None and event.status not in ("preparing", "running"):
            return "the card was never opened"
        if before and before.name != event.name:
            return "the card changed its name"
        if before and event.status == "preparing" and before.status != "preparing":
            return "the card is announced twice"
        if event.status in ("preparing", "running"):
            return self._outside(event.task)
        return None if event.id in self._open.tools else "the card is not open"

    def _interrupt(self, event: Interrupt) -> str | None:
        if event.id in self._questions:
            return "the question is asked twice"
        self._questions.add(event.id)
        if event.task is not None and event.task not in self._tasks:
            return "its task was never announced"
        return None if all(id in self._tools for id in event.tools or ()) else "it gates an unknown tool"

    def _end(self, event: Paused | Done | Error) -> str | None:
        self._running = False
        paused = isinstance(event, Paused)
        if left := self._open.closing("waiting" if paused else "cancelled"):
            return f"{left[0].type} {getattr(left[0], 'id', '')} is still open"
        # A worker can die between a question and its `paused`.
        if paused != bool(self._questions) and not isinstance(event, Error):
            return "`paused` and `interrupt` come together"
        return None
