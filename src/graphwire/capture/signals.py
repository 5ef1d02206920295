"""What happened in a run, before any decision on what the user may see."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

Outcome = Literal["done", "failed", "interrupted", "cancelled"]
Guard = Callable[[str], str]


class Shape(Struct, frozen=True):
    """What a graph's structure says about its model calls."""

    nodes: frozenset[str]
    tools: frozenset[str]
    """The tools that its `ToolNode`s can run."""
    tool_nodes: frozenset[str]
    wraps_tools: bool
    agent: Literal["create_agent", "react", "hand-built"] | None = None
    output_guard: Guard | None = None
    """Redacts as its `PIIMiddleware` does for replies, which callbacks see raw."""
    guard: Guard | None = None
    """The same, for replies and tool results together."""
    sync_only: bool = False
    """It is, or has as a node, an agent whose middleware fails under `astream`."""
    forgets: bool = False
    """It was compiled with `checkpointer=False`."""


class Scope(Struct, eq=False):
    """One attempt at a graph, a node or a tool call. The served graph is the scope with no parent."""

    kind: Literal["graph", "node", "tool"]
    name: str
    parent: "Scope | None"
    shape: Shape
    """Its own graph's, or that of the graph around it."""
    slot: str = ""
    """Names it within its parent, the same on every attempt. For a tool, the provider's call id."""
    hint: str = ""
    """Tells scopes with one slot apart: child graphs by thread, the served graph's nodes across turns."""
    step: int = 0
    key: str | None = None
    tags: Sequence[str] = ()
    retries: "Scope | None" = None
    """The failed call of a child graph that this one repeats."""

    def lineage(self) -> list["Scope"]:
        """Itself, then its ancestors up to the served graph."""
        scopes, scope = [self], self
        while scope.parent is not None:
            scopes.append(scope := scope.parent)
        return scopes


class Call(Struct, eq=False):
    """One model call."""

    id: str
    scope: Scope
    model: str
    tags: Sequence[str]
    prompt: Sequence[Any]
    mark: Literal["nostream", "internal", "structured"] | None = None
    step: bool = False
    """It is the model step of the agent that it is in."""
    aside: bool = False
    """It runs in an edge or a prompt function, not in the node's own work."""
    pieces: list[str] = field(default_factory=list)
    """Text that has not been taken yet. An append to this list is all that most tokens cost."""
    signalled: bool = False

    def take_text(self) -> str:
        """Safe beside an appending thread: a piece that comes after the flag drops is signalled anew."""
        self.signalled = False
        count = len(self.pieces)
        text = "".join(self.pieces[:count])
        del self.pieces[:count]
        return text


class ToolCall(Struct, frozen=True):
    id: str | None
    name: str
    args: dict[str, Any]


class Fragment(Struct, frozen=True):
    """A piece of a streamed tool call. Only the first piece is sure to have an id and a name."""

    index: int | None
    id: str | None
    name: str | None
    args: str


class Said(Struct, frozen=True):
    """An AI message, or a string that stands for one."""

    id: str | None
    text: str
    reasoning: str = ""
    calls: Sequence[ToolCall] = ()
    new: bool = True
    """False if the node that returned it had been given it."""


class ToolResult(Struct, frozen=True):
    call_id: str
    content: Any
    failed: bool


class Question(Struct, frozen=True):
    id: str
    value: Any
    schema: Any = None


class Entered(Struct, frozen=True):
    scope: Scope
    args: Mapping[str, Any] | None = None
    """A tool's arguments, as it is really called."""


class Left(Struct):
    scope: Scope
    outcome: Outcome
    said: Sequence[Said] = ()
    results: Sequence[ToolResult] = ()
    removed: Sequence[str] = ()
    """The ids of the messages that it removes."""
    questions: Sequence[Question] = ()
    gave_up: Literal["model_error", "call_limit"] | None = None
    """What it said is a middleware's report of this failure."""


class CallStarted(Struct, frozen=True):
    call: Call


class Text(Struct, frozen=True):
    """The call has text to take. It is not signalled again until that is taken."""

    call: Call


class Thought(Struct, frozen=True):
    call: Call
    text: str


class Fragments(Struct, frozen=True):
    call: Call
    fragments: Sequence[Fragment]


class CallEnded(Struct, frozen=True):
    call: Call
    outcome: Outcome
    said: Said | None = None
    usage: tuple[int, int, int] | None = None
    cached: bool = False


class Discarded(Struct, frozen=True):
    """A chain failed after these calls, as when its parser refuses their reply."""

    calls: Sequence[Call]


class Draw(Struct, frozen=True, array_like=True):
    """Which tool call got which number for an interrupt or a child graph."""

    counter: Literal["interrupt", "subgraph"]
    position: int
    call: str


class Drew(Struct, frozen=True):
    scope: Scope
    draw: Draw


class Wrote(Struct, frozen=True):
    """A value written to the stream writer, or dispatched under a name."""

    scope: Scope
    value: Any
    name: str | None = None


class Opened(Struct, frozen=True):
    """Where this turn begins in the thread's messages, for a later run of the turn to find."""

    anchors: Sequence[str]


class Stepped(Struct, frozen=True):
    """The served graph's state, before its first step and after each one."""

    values: Mapping[str, Any]
    first: bool
    answer: str | None = None
    """The string that this step put under the answer key."""


class Swallowed(Struct, frozen=True):
    """A child graph with its own config interrupted, which does not pause its parent."""

    scope: Scope


class RawPart(Struct, frozen=True):
    """One of LangGraph's own stream parts. Only sent on request."""

    type: str
    namespace: Sequence[str]
    data: Any


class Failure(Struct, frozen=True):
    code: str
    message: str
    """Safe to show."""
    cause: BaseException | None = None


class Answer(Struct, frozen=True):
    """What this turn has committed under the answer key. The graph's own answer is the last of it."""

    said: Sequence[Said]
    node: str
    step: int
    """Which of this run's steps wrote it, counted from 1."""
    overwrites: bool
    """The key holds one value, not a list of messages."""


class Finished(Struct, frozen=True):
    """The graph completed or, if there are questions or a breakpoint, paused."""

    answer: Answer
    questions: Sequence[Question] = ()
    breakpoint: Sequence[str] | None = None


class Aborted(Struct, frozen=True):
    """The graph failed or, with no failure, was cancelled."""

    failure: Failure | None


Signal = (
    Entered
    | Left
    | CallStarted
    | Text
    | Thought
    | Fragments
    | CallEnded
    | Discarded
    | Drew
    | Wrote
    | Opened
    | Stepped
    | Swallowed
    | RawPart
    | Finished
    | Aborted
)
