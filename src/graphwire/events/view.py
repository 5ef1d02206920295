"""What a thread looks like to its user. `fold` builds it; the browser client builds the same JSON."""

from typing import Any, Literal

import msgspec

from graphwire.events.types import Citation, Data, Error, Interrupt, Role, ToolStatus, Usage

Status = Literal["running", "paused", "done", "cancelled", "error"]
Progress = Literal["running", "waiting", "done", "failed", "cancelled"]


class _View(msgspec.Struct, omit_defaults=True, repr_omit_defaults=True):
    pass


class TaskView(_View, tag="task"):
    id: str
    name: str
    kind: Literal["node", "graph"]
    status: Progress
    task: str | None = None  # the parent, named as on every other part
    tool: str | None = None
    key: str | None = None


class StepView(_View, tag="step"):
    """The latest word on one stage of one task. `progress` says whether to show a spinner."""

    id: str
    task: str
    stage: str
    status: str
    text: str
    progress: Progress
    data: dict[str, Any] | None = None


class MessageView(_View, tag="message"):
    id: str
    role: Role
    status: Literal["streaming", "done", "stopped"]
    text: str
    reasoning: str
    task: str | None = None


class ToolView(_View, tag="tool"):
    id: str
    task: str
    name: str
    status: ToolStatus
    args_text: str
    args: dict[str, Any] | None = None
    result: Any = None


Part = TaskView | StepView | MessageView | ToolView | Citation | Data


class Turn(_View):
    """One user message and every run that it led to. `parts` are in order of first appearance."""

    id: str
    run: str
    status: Status
    parts: list[Part]
    questions: list[Interrupt]
    message: str | None = None
    message_id: str | None = None
    error: Error | None = None
    usage: Usage | None = None

    @property
    def tasks(self) -> list[TaskView]:
        return [part for part in self.parts if isinstance(part, TaskView)]

    @property
    def steps(self) -> list[StepView]:
        return [part for part in self.parts if isinstance(part, StepView)]

    @property
    def messages(self) -> list[MessageView]:
        return [part for part in self.parts if isinstance(part, MessageView)]

    @property
    def tools(self) -> list[ToolView]:
        return [part for part in self.parts if isinstance(part, ToolView)]

    @property
    def sources(self) -> list[Any]:
        return [doc for part in self.parts if isinstance(part, Citation) for doc in part.docs]

    @property
    def answers(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "answer" and message.text]


class View(_View):
    status: Status | Literal["idle"]
    turns: list[Turn]
    state: dict[str, Any]
