"""The few questions put to a thread's checkpoints, and the one write made to them.

Each is written once, as a generator that yields the graph or saver methods it needs called.
`perform` calls them as they are, and `aperform` calls their async twins.
"""

from collections.abc import AsyncIterator, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.channels import LastValue
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.constants import END
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StateSnapshot, StateUpdate

from graphwire.capture import content, internals
from graphwire.capture.internals import Graph
from graphwire.capture.shape import shape_of

_T = TypeVar("_T")
Steps = Generator[tuple[object, str, tuple[Any, ...], dict[str, Any]], Any, _T]

_PAGE = 20
_UNANSWERED = (
    "This call has no result: the user stopped it or moved on. It was not approved, or did not finish."
)


def perform(steps: Steps[_T]) -> _T:
    result = None
    while True:
        try:
            target, method, args, kwargs = steps.send(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        result = getattr(target, method)(*args, **kwargs)
        if isinstance(result, Iterator):
            result = list(result)


async def aperform(steps: Steps[_T]) -> _T:
    result = None
    while True:
        try:
            target, method, args, kwargs = steps.send(result)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        result = getattr(target, "a" + method)(*args, **kwargs)
        result = [each async for each in result] if isinstance(result, AsyncIterator) else await result


def has_saver(graph: Graph) -> bool:
    return isinstance(graph.checkpointer, BaseCheckpointSaver)


def read_state(graph: Graph, config: RunnableConfig) -> Steps[StateSnapshot | None]:
    """None for a thread with no checkpoint."""
    if not has_saver(graph):
        return None
    state: StateSnapshot = yield graph, "get_state", (config,), {}
    return state if state.created_at else None


def was_updated(state: StateSnapshot) -> bool:
    """By `update_state`, which gives the waiting tasks new ids and forgets their questions."""
    return (state.metadata or {}).get("source") == "update"


def pending_ids(state: StateSnapshot) -> list[str]:
    # A finished task still lists the question that it once asked.
    return list({each.id: None for task in state.tasks if task.result is None for each in task.interrupts})


def turn_input(graph: Graph, config: RunnableConfig, started: float) -> Steps[CheckpointTuple | None]:
    """The checkpoint that took the input of the turn begun then. New input there replaces the turn."""
    root: RunnableConfig = {
        "configurable": {"thread_id": config["configurable"]["thread_id"], "checkpoint_ns": ""}
    }
    found: CheckpointTuple | None = None
    while has_saver(graph):
        query = {"filter": {"source": "input"}, "before": found and found.config, "limit": _PAGE}
        page = yield graph.checkpointer, "list", (root,), query
        later = [
            each for each in page if datetime.fromisoformat(each.checkpoint["ts"]).timestamp() >= started
        ]
        found = later[-1] if later else found
        if len(later) < _PAGE:
            break
    return found


def close_tool_calls(
    graph: Graph, config: RunnableConfig, key: str, finished: Mapping[str, ToolMessage], input: Any = None
) -> Steps[None]:
    """Answers the calls that a stopped or abandoned turn left open. Providers refuse a history with any."""
    if not isinstance(graph, CompiledStateGraph) or key not in graph.channels:
        return
    state = yield from read_state(graph, config)
    # A graph may end on a call by design. But an update with no task left may be our own, cut short.
    if state is None or not (state.tasks or was_updated(state)):
        return
    messages = list(content.written(state.values, key))
    unanswered = _unanswered([*messages, *content.written(input, key)])
    if not unanswered and not any(_has_results(task.result, key) for task in state.tasks):
        return
    closing = [
        finished.get(id) or ToolMessage(content=_UNANSWERED, tool_call_id=id, name=name, status="error")
        for id, name in unanswered.items()
    ]
    node = state.tasks[0].name if state.tasks else min(shape_of(graph).nodes)
    # Ending the step first keeps what its finished tasks wrote; new input would drop that.
    updates = [[StateUpdate(None, END)]]
    if closing:
        replaces = isinstance(graph.channels[key], LastValue)
        updates.append([StateUpdate({key: messages + closing if replaces else closing}, node)])
    # A cancelled ToolNode routes as ever, so that the turn can still be continued.
    routes = finished and node in shape_of(graph).tool_nodes
    yield (
        graph if routes else internals.without_edges(graph, node),
        "bulk_update_state",
        (config, updates),
        {},
    )


def _has_results(update: Any, key: str) -> bool:
    return any(isinstance(content.as_message(each), ToolMessage) for each in content.written(update, key))


def _unanswered(messages: Sequence[Any]) -> dict[str, str]:
    answered = set()
    for message in map(content.as_message, reversed(messages)):
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
        elif isinstance(message, AIMessage):
            return {
                id: call["name"] for call in message.tool_calls if (id := call["id"]) and id not in answered
            }
    return {}
