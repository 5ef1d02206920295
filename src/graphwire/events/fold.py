"""Folds a thread's events into its view."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from graphwire.events.merging import merge_text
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
    State,
    Task,
    Token,
    Tool,
    Usage,
)
from graphwire.events.view import MessageView, Part, Progress, StepView, TaskView, ToolView, Turn, View

# A stage's status is the app's own word. Any word but these leaves the step open until its task ends.
STAGE_ENDINGS: dict[str, Progress] = {
    **dict.fromkeys(("done", "complete", "completed", "finished", "success", "ok", "end", "skipped"), "done"),
    **dict.fromkeys(("failed", "error"), "failed"),
    **dict.fromkeys(("cancelled", "canceled"), "cancelled"),
}

_P = TypeVar("_P", bound=Part)


def fold(events: Iterable[Event]) -> View:
    """Events that name a part or a turn which began before them are passed over."""
    turns: list[TurnFold] = []
    state: dict[str, Any] = {}
    for event in merge_text(events):
        if isinstance(event, State):
            state.update(event.values)
        elif isinstance(event, Start) and (event.resumes is None or not turns):
            if turns:
                turns[-1].abandon()
            if event.replaces is not None:
                del turns[next((i for i, t in enumerate(turns) if t.turn.id == event.replaces), 0) :]
            turns.append(TurnFold(event))
        elif turns:
            turns[-1].apply(event)
    return View(turns[-1].turn.status if turns else "idle", [each.finish() for each in turns], state)


class TurnFold:
    """One turn, an event at a time. `steps` are by task."""

    def __init__(self, start: Start) -> None:
        self.turn = Turn(start.run, start.run, "running", [], [], start.message, start.message_id)
        self._parts: dict[tuple[object, ...], Part] = {}
        self.steps: defaultdict[str, list[StepView]] = defaultdict(list)

    def finish(self) -> Turn:
        self.turn.parts = list(self._parts.values())
        return self.turn

    def abandon(self) -> None:
        if self.turn.status != "paused":
            return
        self.turn.status, self.turn.questions = "cancelled", []
        for part in self._parts.values():
            if isinstance(part, TaskView | ToolView) and part.status == "waiting":
                part.status = "cancelled"
            elif isinstance(part, StepView) and part.progress == "waiting":
                part.progress = "cancelled"

    def apply(self, event: Event) -> None:
        turn = self.turn
        match event:
            case Token() if message := self.find(MessageView, event.message):
                message.text += event.text
            case Reasoning() if message := self.find(MessageView, event.message):
                message.reasoning += event.text
            case Message():
                self._message(event)
            case Task():
                self._task(event)
            case Stage():
                self._stage(event)
            case Tool():
                self._tool(event)
            case Citation() | Data():
                self._parts[type(event), event.id] = event
            case Interrupt():
                turn.questions.append(event)
            case Start():
                turn.run, turn.status, turn.questions, turn.error = event.run, "running", [], None
            case Paused():
                turn.status = "paused"
            case Done():
                turn.status = "done" if event.reason == "complete" else "cancelled"
                turn.usage = _sum(turn.usage, event.usage)
            case Error():
                turn.status, turn.questions, turn.error = "error", [], event

    def find(self, kind: type[_P], *key: str) -> _P | None:
        part = self._parts.get((kind, *key))
        return part if isinstance(part, kind) else None

    def _message(self, event: Message) -> None:
        key = (MessageView, event.id)
        if event.status == "start":
            self._parts[key] = MessageView(event.id, event.role, "streaming", "", "", event.task)
        elif event.status == "retracted":
            self._parts.pop(key, None)
        elif message := self.find(*key):
            message.status = "stopped" if event.status == "stopped" else "done"
            if event.text is not None:
                message.text = event.text

    def _task(self, event: Task) -> None:
        status: Progress = "running" if event.status == "start" else event.status
        view = TaskView(event.id, event.name, event.kind, status, event.parent, event.tool, event.key)
        self._parts[TaskView, event.id] = view
        for step in self.steps[event.id]:
            step.progress = STAGE_ENDINGS.get(step.status, status)

    def _stage(self, event: Stage) -> None:
        step = self.find(StepView, event.task, event.stage)
        if step is None:
            step = StepView(event.id, event.task, event.stage, "", "", "running")
            self._parts[StepView, event.task, event.stage] = step
            self.steps[event.task].append(step)
        step.status, step.text, step.data = event.status, event.text, event.data
        step.progress = STAGE_ENDINGS.get(event.status, "running")

    def _tool(self, event: Tool) -> None:
        tool = self.find(ToolView, event.id)
        if tool is None:
            tool = ToolView(event.id, event.task, event.name, event.status, "")
            self._parts[ToolView, event.id] = tool
        tool.task, tool.status, tool.result = event.task, event.status, event.result
        tool.args_text += event.args_delta or ""
        if event.args is not None:
            tool.args = event.args


def _sum(a: Usage | None, b: Usage | None) -> Usage | None:
    if a is None or b is None:
        return a or b
    return Usage(
        a.input_tokens + b.input_tokens, a.output_tokens + b.output_tokens, a.total_tokens + b.total_tokens
    )
