"""Keeps a client's retry from standing in for an answer.

LangGraph takes an empty input as leave to go on from the newest checkpoint, whatever waits there.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import pairwise

from langchain_core.runnables import RunnableConfig
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from graphwire.capture import checkpoints
from graphwire.capture.checkpoints import Steps
from graphwire.capture.internals import Graph
from graphwire.errors import NotPending
from graphwire.events import Event, Paused, Start
from graphwire.runs.claims import Admission, made_at


def check_retry(graph: Graph, admission: Admission) -> Steps[None]:
    thread, events = admission.thread, admission.past.events if admission.past else ()
    if thread.ending == "paused":
        raise NotPending("There is nothing to retry: this thread waits for an answer. Send `resume`.")
    if not checkpoints.has_saver(graph):
        return
    config: RunnableConfig = {"configurable": {"thread_id": thread.id}}
    state: StateSnapshot = yield graph, "get_state", (config,), {"subgraphs": True}
    if not state.created_at:
        return
    # The first turn of an assigned thread may have begun before graphwire, with no input of ours.
    if events and isinstance(first := events[0], Start) and (first.message or thread.turn > 1):
        saved = yield from checkpoints.turn_input(graph, config, made_at(first.run))
        if saved is None:
            raise NotPending("This turn ended before its message was saved. Send the message again.")
    if (yield from _at_new_breakpoint(graph, graph, state, _last_answered(events))):
        raise NotPending("This turn ended at a breakpoint that nobody has answered. Send the message again.")


def _last_answered(events: Sequence[Event]) -> float:
    """When a run last went on from a pause."""
    resumed = [after for last, after in pairwise(events) if type(last) is Paused and type(after) is Start]
    return made_at(resumed[-1].run) if resumed else 0


def _at_new_breakpoint(root: Graph, graph: Graph, state: StateSnapshot, answered: float) -> Steps[bool]:
    """A run can break off after the checkpoint at a breakpoint, and before it has asked."""
    if not state.next or not state.created_at:
        return False
    if datetime.fromisoformat(state.created_at).timestamp() > answered:
        if _names_any(graph.interrupt_before_nodes, state.next):
            return True
        if graph.interrupt_after_nodes and state.parent_config:
            before: StateSnapshot = yield root, "get_state", (state.parent_config,), {}
            if _names_any(graph.interrupt_after_nodes, [task.name for task in before.tasks]):
                return True
    children = dict(graph.get_subgraphs())
    for task in state.tasks:
        child, inner = children.get(task.name), task.state
        known = isinstance(child, Pregel) and isinstance(inner, StateSnapshot)
        if known and (yield from _at_new_breakpoint(root, child, inner, answered)):  # type: ignore[arg-type]
            return True
    return False


def _names_any(breakpoints: Collection[str], nodes: Collection[str]) -> bool:
    return breakpoints == "*" or any(node in breakpoints for node in nodes)
