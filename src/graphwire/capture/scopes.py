"""Builds the tree of graphs, nodes and tools from LangChain's run ids, which never lose a parent."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from langgraph.types import Command
from msgspec import Struct
from msgspec.structs import replace

from graphwire.capture import internals
from graphwire.capture.shape import ERROR_HANDLER_PREFIX, shape_of
from graphwire.capture.signals import Scope

_UNNAMED = "LangGraph"


class Place(Struct):
    """Where a LangChain run stands. A plain runnable shares its parent's place."""

    scope: Scope
    owner: int
    """The run that is the scope itself."""
    namespace: str | None
    aside: bool = False
    agent_step: bool = False
    restarts: bool = False
    """A graph that counts its steps on from an earlier call, so they are numbered from `first_step`."""
    first_step: int | None = None
    given: Sequence[Any] = ()
    """The messages that a node was given."""
    model_failed: bool = False
    """The last model step in this node raised."""


class Scopes:
    def __init__(self) -> None:
        self._places: dict[int, Place] = {}
        self._has_root = False
        self._task_slots: defaultdict[tuple[str | None, str], dict[str, int]] = defaultdict(dict)
        self._renumbered: dict[tuple[str | None, str], str] = {}

    def find(self, run_id: UUID | None) -> Place | None:
        """The place of a run or, given none, of the calling code."""
        run_id = run_id or getattr(internals.ambient_callbacks(), "parent_run_id", None)
        return self._places.get(run_id.int) if run_id else None

    def own(self, place: Place) -> Place | None:
        return self._places.get(place.owner)

    def newest_node(self) -> Place | None:
        return next((p for p in reversed(list(self._places.values())) if p.scope.kind == "node"), None)

    def forget(self, run_id: UUID) -> None:
        self._places.pop(run_id.int, None)

    def add_chain(
        self,
        run_id: UUID,
        parent: Place | None,
        name: str,
        input: Any,
        tags: list[str],
        metadata: Mapping[str, Any],
    ) -> Place | None:
        if parent is None and self._has_root:
            return None
        namespace = metadata.get("langgraph_checkpoint_ns")
        if start := internals.starting_graph():
            self._has_root = True
            place = Place(_graph(start, parent, name, metadata), run_id.int, namespace)
            place.restarts = not (start.attached or input is None or isinstance(input, Command))
        elif parent is None:
            return None
        elif namespace not in (None, parent.namespace):
            place = Place(_node(parent, tags, metadata), run_id.int, namespace)
            if parent.scope.kind == "node":
                place.scope.slot = self._task_slot(parent, place.scope)
        else:
            place = _runnable(parent, name, tags)
        self._places[run_id.int] = place
        return place

    def _task_slot(self, caller: Place, task: Scope) -> str:
        """A retried node runs its `@task`s again under new numbers. Each takes over an earlier one's slot."""
        attempts = self._task_slots[caller.namespace, task.name]
        slot = self._renumbered.get((caller.namespace, task.slot), task.slot)
        if (
            slot not in attempts
            and (earlier := next(iter(attempts), None))
            and attempts[earlier] != caller.owner
        ):
            slot = self._renumbered[caller.namespace, task.slot] = earlier
        attempts.pop(slot, None)
        attempts[slot] = caller.owner
        return slot

    def add_tool(self, run_id: UUID, parent: Place, name: str, call_id: str | None, tags: list[str]) -> Place:
        scope = Scope("tool", name, parent.scope, parent.scope.shape, call_id or "", tags=tags)
        scope.key = parent.scope.key
        place = self._places[run_id.int] = Place(scope, run_id.int, parent.namespace)
        return place

    def add_alias(self, run_id: UUID, parent: Place) -> None:
        self._places[run_id.int] = parent


def _key(metadata: Mapping[str, Any]) -> str | None:
    key = metadata.get("task_key")
    return None if key is None else str(key)


def _graph(
    start: internals.GraphStart, parent: Place | None, name: str, metadata: Mapping[str, Any]
) -> Scope:
    outer, key = parent.scope if parent else None, _key(metadata)
    if name == _UNNAMED and outer is not None:
        name = outer.name
    hint = "" if start.attached else start.thread
    return Scope("graph", name, outer, shape_of(start.graph), f"{name}|{key}", hint, key=key)


def _node(parent: Place, tags: list[str], metadata: Mapping[str, Any]) -> Scope:
    name, step = metadata["langgraph_node"], metadata["langgraph_step"]
    if parent.scope.parent is None:
        slot = metadata["langgraph_checkpoint_ns"].rpartition(":")[2]
    else:
        # A child that starts over gets new task ids from LangGraph, but takes the same steps.
        if parent.restarts and parent.first_step is None:
            parent.first_step = step
        number = step - (parent.first_step or 0) if parent.scope.kind == "graph" else 0
        slot = f"{name}|{number}|{metadata['langgraph_path']}"
    step += name.startswith(ERROR_HANDLER_PREFIX)
    return Scope(
        "node", name, parent.scope, parent.scope.shape, slot, step=step, key=_key(metadata), tags=tags
    )


def _runnable(parent: Place, name: str, tags: list[str]) -> Place:
    scope = parent.scope
    if scope.kind != "node" or parent.aside or parent.agent_step:
        return parent
    if (name == "Prompt" and scope.shape.agent == "react") or (
        "seq:step:1" not in tags and internals.in_edge()
    ):
        return replace(parent, aside=True)
    if scope.shape.agent == "create_agent" and internals.in_agent_step():
        # An async `with_retry` or `with_fallbacks` starts the model in a new task, off this stack.
        return replace(parent, agent_step=True)
    return parent
