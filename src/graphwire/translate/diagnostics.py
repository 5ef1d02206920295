"""What a run tells its observer: the inspector, `graphwire check` and recordings. None of it reaches clients.

An observer is called at once, from any thread, under the run's lock. It gets every event as it is made,
before text is merged, with these records in between. They hold private data.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct

from graphwire.capture.signals import Outcome, RawPart
from graphwire.events import Event
from graphwire.events.types import Role

__all__ = [
    "AnswerRecord",
    "CallRecord",
    "Observer",
    "ProgressRecord",
    "RawPart",
    "Record",
    "StateRecord",
    "SwallowedRecord",
    "TaskRecord",
    "Verdict",
]


class Verdict(Struct, frozen=True):
    """Whether a model call is shown, by which of the policy's five rules, and what would show it."""

    role: Role | None
    rule: int
    reason: str
    fix: str | None = None


class TaskRecord(Struct, frozen=True):
    """Every node and child graph, announced or not."""

    id: str
    name: str
    kind: Literal["node", "graph"]
    status: Literal["start"] | Outcome
    parent: str | None
    step: int
    """The step of its graph. Nodes with the same one run side by side."""
    thread: str
    """Tells apart the threads of child graphs that have their own config."""
    forgets: bool
    """Its graph keeps no checkpoints."""


class CallRecord(Struct, frozen=True):
    """Sent when a model call starts and when it ends."""

    id: str
    """Also the id of its message, if it has one."""
    task: str
    node: str
    model: str
    verdict: Verdict
    status: Literal["start"] | Outcome
    prompt: Sequence[str] = ()
    streamed: bool = False
    cached: bool = False
    text: str = ""
    calls_tools: bool = False


class AnswerRecord(Struct, frozen=True):
    """The graph's answer was sent whole. `call` is the hidden model call that wrote it, if one did."""

    node: str
    call: str | None


class ProgressRecord(Struct, frozen=True):
    """A task wrote progress. `repeat` says that an earlier attempt had sent the same."""

    id: str
    task: str
    repeat: bool


class SwallowedRecord(Struct, frozen=True):
    """A child graph with its own config interrupted, and the node that called it ran on."""

    node: str
    graph: str
    task: str | None
    """The child graph's."""


class StateRecord(Struct, frozen=True):
    """The served graph's state, before its first step and after each one."""

    values: Mapping[str, Any]
    first: bool


Record = (
    Event | TaskRecord | CallRecord | AnswerRecord | ProgressRecord | SwallowedRecord | StateRecord | RawPart
)
Observer = Callable[[Record], None]
