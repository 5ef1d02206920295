"""The closed set of events. A field that is `None` by default is absent on the wire, never null."""

from typing import Any, ClassVar, Literal

import msgspec

PROTOCOL = 1

TaskStatus = Literal["start", "waiting", "done", "failed", "cancelled"]
MessageStatus = Literal["start", "done", "stopped", "replaced", "retracted"]
ToolStatus = Literal["preparing", "running", "waiting", "done", "failed", "cancelled"]
Role = Literal["answer", "subtask"]


class _Event(msgspec.Struct, frozen=True, omit_defaults=True, repr_omit_defaults=True, tag=str.lower):
    type: ClassVar[str]


class Start(_Event, frozen=True):
    """Opens a run. Without `resumes` it also opens a turn, and abandons whatever was waiting."""

    type = "start"
    run: str
    thread: str
    protocol: int
    message: str | None = None
    resumes: str | None = None
    message_id: str | None = None
    replaces: str | None = None


class Task(_Event, frozen=True):
    """Opens or closes the area of one node or child graph."""

    type = "task"
    id: str
    name: str
    kind: Literal["node", "graph"]
    status: TaskStatus
    parent: str | None = None
    tool: str | None = None
    key: str | None = None


class Stage(_Event, frozen=True):
    """A step's progress, in the graph's own words."""

    type = "stage"
    id: str
    task: str
    stage: str
    status: str
    text: str
    data: dict[str, Any] | None = None


class Citation(_Event, frozen=True):
    """Sources for the text that follows."""

    type = "citation"
    id: str
    task: str
    docs: list[Any]


class Data(_Event, frozen=True):
    """Any other value that the graph wrote to its stream."""

    type = "data"
    id: str
    task: str
    value: Any
    name: str | None = None


class Message(_Event, frozen=True):
    """Opens, closes, rewrites or removes a bubble."""

    type = "message"
    id: str
    role: Role
    status: MessageStatus
    task: str | None = None
    text: str | None = None


class Token(_Event, frozen=True):
    """Text to append to a bubble."""

    type = "token"
    text: str
    message: str
    node: str
    task: str | None = None


class Reasoning(_Event, frozen=True):
    """Text to append to a bubble's thinking panel."""

    type = "reasoning"
    text: str
    message: str


class Tool(_Event, frozen=True):
    """Updates a tool card."""

    type = "tool"
    id: str
    task: str
    name: str
    status: ToolStatus
    args_delta: str | None = None
    args: dict[str, Any] | None = None
    result: Any = None


class State(_Event, frozen=True):
    """The listed state keys that changed."""

    type = "state"
    values: dict[str, Any]


class Interrupt(_Event, frozen=True):
    """A question for the user. `options` are resume values; with `approval`, they are approve then reject."""

    type = "interrupt"
    id: str
    value: Any
    task: str | None = None
    tools: list[str] | None = None
    options: list[Any] | None = None
    approval: bool = False


class Paused(_Event, frozen=True):
    """Terminal: the run waits for the user."""

    type = "paused"


class Usage(msgspec.Struct, frozen=True):
    """Tokens of every model call in one run, hidden ones included."""

    input_tokens: int
    output_tokens: int
    total_tokens: int


class Done(_Event, frozen=True):
    """Terminal: the run completed or was cancelled."""

    type = "done"
    reason: Literal["complete", "cancelled"]
    usage: Usage | None = None


class Error(_Event, frozen=True):
    """Terminal: the run failed. `ref` finds the cause in the server's log."""

    type = "error"
    code: str
    message: str
    ref: str


Terminal = Paused | Done | Error
Event = (
    Start
    | Task
    | Stage
    | Citation
    | Data
    | Message
    | Token
    | Reasoning
    | Tool
    | State
    | Interrupt
    | Paused
    | Done
    | Error
)
