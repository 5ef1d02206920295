"""A run's events, with what a test asks about them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import msgspec

from graphwire.events import Event, Reasoning, Token, check_events, fold, merge_text, to_sse
from graphwire.recordings import Recording

_ID_FIELDS = ("type", "id", "task", "run", "thread", "protocol", "resumes", "tools")


class Transcript(list[Event]):
    """The events, checked against the protocol's invariants. `turn` is the view of the last turn.

    For a run that resumes another, give the thread's events so far as `earlier`. Each assertion returns the
    transcript, and its failure lists what the user saw.
    """

    def __init__(self, events: Iterable[Event], earlier: Sequence[Event] = ()) -> None:
        super().__init__(events)
        self._thread = [*earlier, *self]
        check_events(self._thread)
        turns = fold(self._thread).turns
        self._tasks = {task.id: task for turn in turns for task in turn.tasks}
        self.turn = turns[-1]
        self.answers = self.turn.answers
        self.end = self._thread[-1]

    @cached_property
    def recording(self) -> Recording:
        return Recording.of(self._thread)

    @cached_property
    def wire(self) -> str:
        """The events as a client receives them."""
        return b"".join(map(to_sse, self)).decode()

    def of(self, type: str) -> list[Any]:
        return [event for event in self if event.type == type]

    def statuses(self, type: str) -> list[str]:
        return [event.status for event in self.of(type)]

    def path(self, task: str) -> str:
        """The task's name after its ancestors', each with its key if it has one."""
        view = self._tasks[task]
        name = f"{view.name}[{view.key}]" if view.key else view.name
        return f"{self.path(view.task)}/{name}" if view.task else name

    @property
    def texts(self) -> list[tuple[str, str]]:
        """Each message's task and text, sorted, since parallel tasks come in any order."""
        return sorted((self.path(each.task) if each.task else "", each.text) for each in self.turn.messages)

    @property
    def cards(self) -> list[tuple[str, str]]:
        return [(tool.name, tool.status) for tool in self.turn.tools]

    def assert_ended(self, status: str = "done") -> Self:
        """`status` is `done`, `paused`, `cancelled` or `error`."""
        __tracebackhide__ = True
        return self._expect(
            self.turn.status == status, f"The turn ended as {self.turn.status}, not {status}."
        )

    def assert_answer(self, containing: str) -> Self:
        """Exactly one answer holds this text."""
        __tracebackhide__ = True
        count = sum(containing in answer for answer in self.answers)
        return self._expect(count == 1, f"Expected one answer with {containing!r}, but {count} have it.")

    def assert_streamed(self) -> Self:
        """The last answer came from a task at work, and not whole after the graph had finished."""
        __tracebackhide__ = True
        answers = [each for each in self.turn.messages if each.role == "answer" and each.text]
        self._expect(bool(answers), "No answer was shown.")
        return self._expect(answers[-1].task is not None, "The answer arrived whole. Run graphwire check.")

    def assert_hidden(self, *secrets: str) -> Self:
        """No event holds any of these, even if it was cut across tokens or taken back later."""
        __tracebackhide__ = True
        texts: dict[tuple[str, str], str] = {}
        for event in self:
            if piece := getattr(event, "args_delta", None) or getattr(event, "text", None):
                owner = event.type, getattr(event, "message", None) or getattr(event, "id", "")
                texts[owner] = texts.get(owner, "") + piece
        sent = [*texts.values(), *_strings(msgspec.to_builtins(list(self)))]
        for secret in secrets:
            self._expect(not any(secret in text for text in sent), f"{secret!r} was sent to the user.")
        return self

    def assert_stages(self, *names: str) -> Self:
        """These stages were shown, and first appeared in this order. Others may come between."""
        __tracebackhide__ = True
        shown = [step.stage for step in self.turn.steps]
        rest = iter(shown)
        in_order = all(name in rest for name in names)
        return self._expect(in_order, f"Expected the stages {list(names)}, but saw {shown}.")

    def assert_tool(self, name: str, status: str = "done") -> Self:
        __tracebackhide__ = True
        found = (name, status) in self.cards
        return self._expect(found, f"Expected the tool {name} to be {status}, but saw {self.cards}.")

    def assert_cited(self, *ids: str) -> Self:
        """Sources with these ids were shown. A source that is not an object is its own id."""
        __tracebackhide__ = True
        cited = [doc.get("id") if isinstance(doc, dict) else doc for doc in self.turn.sources]
        found = all(id in cited for id in ids)
        return self._expect(found, f"Expected the sources {list(ids)}, but saw {cited}.")

    def _expect(self, holds: bool, fault: str) -> Self:
        __tracebackhide__ = True
        if not holds:
            raise AssertionError(f"{fault}\nThe user saw:\n{self}")
        return self

    def __str__(self) -> str:
        return "\n".join(self._line(event) for event in merge_text(self) if event.type != "task")

    def _line(self, event: Event) -> str:
        fields = msgspec.to_builtins(event)
        task = fields.get("task")
        hidden = (*_ID_FIELDS, "message", "node") if isinstance(event, Token | Reasoning) else _ID_FIELDS
        details = " ".join(f"{name}={value!r}" for name, value in fields.items() if name not in hidden)
        return f"  {event.type:<10}{f'{self.path(task)}: ' if task else ''}{details}".rstrip()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)
