"""What a recording showed, as a tree of tasks, without its ids, its times or its cuts into tokens."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec

from graphwire.events import (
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
    State,
    Task,
    Token,
    Tool,
)
from graphwire.recordings.format import Entry

# The ids that LangChain and providers make up, where they turn up inside a value.
_MADE_UP_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b"
    r"|\b(?:call|toolu|msg|resp|chatcmpl)[_-](?=[A-Za-z_-]*[0-9A-Z])[\w-]{16,}"
)
_encode = msgspec.json.Encoder(order="sorted").encode


@dataclass(eq=False, slots=True)
class Area:
    """One task, or a turn, which holds what belongs to no task."""

    label: str
    parent: "Area | None" = None
    step: int | None = None
    lines: list[str] = field(default_factory=list)
    racing: set[int] = field(default_factory=set)
    """The lines whose place is a matter of timing, since the task did several things at once."""
    children: list["Area"] = field(default_factory=list)
    at_work: int = 0
    """How many messages and tool calls are under way."""
    last_race: int = -1
    handed_calls: int = 0
    mark: int = 0
    """Equal for two areas that hold the same, in whatever order."""

    @property
    def path(self) -> str:
        labels, area = [], self
        while area.parent:
            labels.append(area.label)
            area = area.parent
        return " › ".join(reversed(labels)) or "outside any task"

    def add(self, line: str) -> int:
        if self.at_work > 1:
            self.last_race = len(self.lines)
            self.racing.add(self.last_race)
        self.lines.append(line)
        return len(self.lines) - 1

    def racing_lines(self) -> set[str]:
        # A ToolNode runs its calls side by side, even if by luck one ended before the next began.
        return set(self.lines) if self.handed_calls > 1 else {self.lines[index] for index in self.racing}


@dataclass(slots=True)
class _Bubble:
    area: Area
    line: int
    node: str = ""
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)


class Outline:
    """Takes entries whose events keep the invariants. Without `text`, it has no wording or values."""

    def __init__(self, entries: Iterable[Entry], *, text: bool) -> None:
        self.turns: list[Area] = []
        self.endings: list[str] = []
        self.counts: Counter[str] = Counter()
        self.raw_counts: Counter[str] = Counter()
        self._text = text
        self._areas: list[Area] = []
        self._tasks: dict[str, Area] = {}
        self._bubbles: dict[str, _Bubble] = {}
        self._cards: dict[str, Tool] = {}
        self._busy: dict[tuple[str, str], tuple[Area, int]] = {}
        self._run = 0
        for entry in entries:
            if entry.event is not None:
                self._take(entry.event, entry.step)
            elif entry.raw is not None:
                self.raw_counts[entry.raw.type] += 1
        for area in reversed(self._areas):  # children first
            below = sorted(child.mark for child in area.children)
            area.mark = hash((area.label, *sorted(area.lines), *below))

    def _take(self, event: Event, step: int | None) -> None:
        if type(event) is Token:
            bubble = self._bubbles[event.message]
            bubble.node = event.node
            bubble.text.append(event.text)
            return
        match event:
            case Reasoning():
                self._bubbles[event.message].reasoning.append(event.text)
                return
            case Tool(status="preparing") if event.id in self._cards:
                # Only a piece of the arguments, or the whole of them.
                if event.args is not None and self._text:
                    self._tasks[event.task].add(f"tool {event.name} arguments{self._values(event.args)}")
                return
            case Start():
                self._start(event)
            case Task():
                self._task(event, step)
            case Message():
                self._message(event)
            case Tool():
                self._tool(event)
            case Paused() | Done() | Error():
                self.endings.append(_ending(event))
                # Not `usage`, which counts hidden calls too.
                self.turns[-1].add(self.endings[-1] + self._words(getattr(event, "message", None)))
            case Stage() | Citation() | Data() | State() | Interrupt():
                self._in(getattr(event, "task", None)).add(self._line(event))
        self.counts[event.type] += 1

    def _in(self, task: str | None) -> Area:
        return self.turns[-1] if task is None else self._tasks[task]

    def _values(self, *values: Any) -> str:
        shown = [_encode(value).decode() for value in values if value is not None] if self._text else []
        return _MADE_UP_ID.sub("<id>", "".join(f" {each}" for each in shown))

    def _words(self, text: str | None) -> str:
        return f" {_encode(text).decode()}" if text and self._text else ""

    def _start(self, event: Start) -> None:
        if event.resumes is None or not self.turns:
            self.turns.append(Area(""))
            self._areas.append(self.turns[-1])
            self._run, self._cards = 0, {}
        self._run += 1
        self.turns[-1].add("resumed" if event.resumes else f"start{self._words(event.message)}")

    def _task(self, event: Task, step: int | None) -> None:
        if event.id not in self._tasks:
            parent = self._in(event.parent)
            self._tasks[event.id] = area = Area(self._label(event), parent, step)
            parent.children.append(area)
            self._areas.append(area)
        run = f" in run {self._run}" if self._run > 1 else ""
        self._tasks[event.id].add(f"{event.kind} {event.status}{run}")

    def _label(self, task: Task) -> str:
        key = f" [{_MADE_UP_ID.sub('<id>', task.key)}]" if task.key else ""
        launcher = self._cards.get(task.tool or "")
        return f"{task.name}{key}" + (f" (from tool {launcher.name})" if launcher else "")

    def _message(self, event: Message) -> None:
        area = self._in(event.task)
        if event.status == "start":
            self._bubbles[event.id] = _Bubble(area, self._begin(("message", event.id), area, event.role))
            return
        area.add(f"{event.role} {event.status}{self._words(event.text)}")
        self._finish(("message", event.id))
        if bubble := self._bubbles.pop(event.id, None):
            node = f" by {bubble.node}" if bubble.node and not area.parent else ""
            reasoning = (
                f" after reasoning{self._words(''.join(bubble.reasoning))}" if bubble.reasoning else ""
            )
            area.lines[bubble.line] += node + self._words("".join(bubble.text)) + reasoning
            self.counts.update(["token"] * bool(bubble.text) + ["reasoning"] * bool(bubble.reasoning))

    def _tool(self, event: Tool) -> None:
        area, before = self._tasks[event.task], self._cards.get(event.id)
        self._cards[event.id] = event
        line = f"tool {event.name} {event.status}{self._values(event.args, event.result)}"
        if event.status == "running" and ("tool", event.id) not in self._busy:
            area.handed_calls += before is not None and before.task != event.task
            self._begin(("tool", event.id), area, line)
        else:
            area.add(line)
            self._finish(("tool", event.id))

    def _begin(self, part: tuple[str, str], area: Area, line: str) -> int:
        area.at_work += 1
        self._busy[part] = area, area.add(line)
        return self._busy[part][1]

    def _finish(self, part: tuple[str, str]) -> None:
        if busy := self._busy.pop(part, None):
            area, first = busy
            if area.last_race >= first:
                area.racing.update((first, len(area.lines) - 1))
            area.at_work -= 1

    def _line(self, event: Stage | Citation | Data | State | Interrupt) -> str:
        match event:
            case Stage():
                return f"stage {event.stage} {event.status}{self._values(event.text or None, event.data)}"
            case Citation():
                return f"citation of {len(event.docs)}{self._values(event.docs)}"
            case Data():
                return f"data{f' {event.name}' if event.name else ''}{self._values(event.value)}"
            case State():
                return f"state {', '.join(sorted(event.values))}{self._values(event.values)}"
        gated = ", ".join(sorted(self._cards[id].name for id in event.tools or ()))
        options = f" with {len(event.options)} options" if event.options else ""
        kind = ("interrupt for approval" if event.approval else "interrupt") + (
            f" on {gated}" if gated else ""
        )
        return kind + options + self._values(event.value, event.options)


def _ending(event: Paused | Done | Error) -> str:
    if isinstance(event, Paused):
        return "paused"
    return f"done ({event.reason})" if isinstance(event, Done) else f"error ({event.code})"
