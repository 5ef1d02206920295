"""One turn's records with their times, and the questions that several rules ask of them."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from msgspec.structs import replace

from graphwire.capture import content
from graphwire.events import Event, Turn, fold
from graphwire.events.values import clean_text
from graphwire.events.view import MessageView
from graphwire.policy import Policy
from graphwire.translate.diagnostics import CallRecord, Observer, Record, StateRecord, TaskRecord
from graphwire.translate.think import without_thinking

_R = TypeVar("_R")


@dataclass(frozen=True)
class Block:
    """A stretch in which the app's own code held the event loop."""

    at: float
    seconds: float
    node: str | None
    place: str


@dataclass(frozen=True)
class Call:
    """A model call that has ended. `started` and `ended` are positions in the trace."""

    record: CallRecord
    prompt: str
    started: int
    ended: int

    @cached_property
    def text(self) -> str:
        return clean_text(without_thinking(self.record.text)).strip()


@dataclass
class Trace:
    """Pass `observe` as a stream's `observer`. Read the rest once the turn is over."""

    policy: Policy
    answer_key: str | None
    has_checkpointer: bool
    max_silence: float
    records: list[Record] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    stalls: list[tuple[float, float]] = field(default_factory=list)
    """When the machine did not let this process run, and for how long."""

    def observe(self, run: str, thread: str) -> Observer:
        return self._add

    def _add(self, record: Record) -> None:
        if isinstance(record, StateRecord):
            record = replace(record, values=dict(record.values))
        self.records.append(record)
        self.times.append(time.perf_counter())

    def of(self, kind: type[_R]) -> Iterator[tuple[int, _R]]:
        return ((position, each) for position, each in enumerate(self.records) if isinstance(each, kind))

    @cached_property
    def events(self) -> list[Event]:
        return [each for each in self.records if isinstance(each, Event)]

    @cached_property
    def turn(self) -> Turn:
        return fold(self.events).turns[-1]

    @cached_property
    def answers(self) -> dict[str, MessageView]:
        """The answers that stayed on the screen, in order."""
        return {each.id: each for each in self.turn.messages if each.role == "answer" and each.text}

    @cached_property
    def tasks(self) -> dict[str, TaskRecord]:
        return {task.id: task for _, task in self.of(TaskRecord)}

    @cached_property
    def calls(self) -> dict[str, Call]:
        starts = {
            each.id: (position, each) for position, each in self.of(CallRecord) if each.status == "start"
        }
        return {
            each.id: Call(each, "\n".join(starts[each.id][1].prompt), starts[each.id][0], position)
            for position, each in self.of(CallRecord)
            if each.status != "start"
        }

    @cached_property
    def states(self) -> list[Mapping[str, Any]]:
        return [state.values for _, state in self.of(StateRecord)]

    def at_work(self, moment: float) -> list[TaskRecord]:
        """The innermost tasks that were running then."""
        running: dict[str, TaskRecord] = {}
        for position, task in self.of(TaskRecord):
            if self.times[position] > moment:
                break
            if task.status == "start":
                running[task.id] = task
            else:
                running.pop(task.id, None)
        parents = {task.parent for task in running.values()}
        return [task for task in running.values() if task.id not in parents]


def texts_in(value: Any) -> list[str]:
    """The strings and the AI messages' texts that a state key holds."""
    texts = []
    for item in content.as_list(value):
        if isinstance(item, str):
            texts.append(item)
        elif (message := content.as_message(item)) and message.type.lower().startswith("ai"):
            texts.append(str(message.text))
    return texts
