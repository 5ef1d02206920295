"""Builds the tree of graphs, nodes and tools from LangChain's run ids, which never lose a parent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from uuid import UUID

from langgraph.types import Command
from msgspec import Struct, field

from graphwire.capture import internals
from graphwire.capture.shape import ERROR_HANDLER_PREFIX, shape_of
from graphwire.capture.signals import Call, Scope

_UNNAMED = "LangGraph"


class Place(Struct, eq=False):
    """Where a LangChain run stands: it is a scope, or a plain runnable inside one."""

    scope: Scope
    namespace: str | None
    aside: bool = False
    inside: "Place | None" = None
    """The run around a plain runnable."""
    agent_step: bool = False
    step_tag: str | None = None
    """In `create_react_agent`'s chain of prompt and model, the tag of the model."""
    calls: list[Call] = field(default_factory=list)
    """The model calls made under a plain runnable."""
    input: Any = None
    restarts: bool = False
    """A graph that counts its steps on from an earlier call, so they are numbered from `first_step`."""
    first_step: int | None = None
    given: Sequence[Any] = ()
    """The messages that a node was given."""
    model_failed: bool = False
    """The last model step in this node raised."""
    unshared: internals.NodeStart | None = None

    @property
    def is_scope(self) -> bool:
        return self.inside is None

    @property
    def own(self) -> "Place":
        return self.inside.own if self.inside else self

    def chains(self) -> Iterator["Place"]:
        """The plain runnables from here up to the scope."""
        place = self
        while place.inside:
            yield place
            place = place.inside


class Scopes:
    def __init__(self) -> None:
        self._places: dict[int, Place] = {}
        self._has_root = False
        self._failed_graphs: dict[tuple[Scope | None, str, int], Place] = {}
        self._task_slots: defaultdict[tuple[str | None, str], dict[str, Scope]] = defaultdict(dict)
        self._renumbered: dict[tuple[str | None, str], str] = {}

    def find(self, run_id: UUID | None) -> Place | None:
        """The place of a run or, given none, of the calling code."""
        run_id = run_id or getattr(internals.ambient_callbacks(), "parent_run_id", None)
        return self._places.get(run_id.int) if run_id else None

    def remove(self, run_id: UUID) -> Place | None:
        place = self._places.pop(run_id.int, None)
        if place:
            place.unshared = None  # its writer refers back to the place, and a cycle waits for the collector
        return place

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
            place = Place(_graph(start, parent, name, metadata), namespace, input=input)
            place.restarts = not (start.attached or input is None or isinstance(input, Command))
            if failed := self._failed_graphs.pop(_attempt(place), None):
                place.scope.retries = failed.scope
        elif parent is None:
            return None
        elif namespace not in (None, parent.namespace):
            place = Place(_node(parent, tags, metadata), namespace)
            if parent.scope.kind == "node":
                place.scope.slot = self._task_slot(parent, place.scope)
        else:
            return _classified(self.add_runnable(run_id, parent), parent, tags)
        place.aside = bool(parent and parent.aside) or (
            place.scope.kind == "graph" and _in_edge(parent, tags)
        )
        self._places[run_id.int] = place
        return place

    def expect_retry(self, graph: Place) -> None:
        """The same node may call it again with the very same input, as `with_retry` does."""
        self._failed_graphs[_attempt(graph)] = graph

    def _task_slot(self, caller: Place, task: Scope) -> str:
        """A retried node runs its `@task`s again under new numbers. Each takes over an earlier one's slot."""
        attempts = self._task_slots[caller.namespace, task.name]
        slot = self._renumbered.get((caller.namespace, task.slot), task.slot)
        earlier = next(iter(attempts), None)
        if slot not in attempts and earlier and attempts[earlier] is not caller.scope:
            slot = self._renumbered[caller.namespace, task.slot] = earlier
        attempts.pop(slot, None)
        attempts[slot] = caller.scope
        return slot

    def add_tool(self, run_id: UUID, parent: Place, name: str, call_id: str | None, tags: list[str]) -> Place:
        outer = parent.scope
        scope = Scope("tool", name, outer, outer.shape, call_id or "", key=outer.key, tags=tags)
        place = self._places[run_id.int] = Place(scope, parent.namespace, parent.aside)
        return place

    def add_runnable(self, run_id: UUID, parent: Place) -> Place:
        place = Place(parent.scope, parent.namespace, parent.aside, parent, parent.agent_step)
        self._places[run_id.int] = place
        return place


def _attempt(graph: Place) -> tuple[Scope | None, str, int]:
    return graph.scope.parent, graph.scope.slot + graph.scope.hint, id(graph.input)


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
    outer, name, step = parent.scope, metadata["langgraph_node"], metadata["langgraph_step"]
    # After a new start or a lost checkpoint, LangGraph gives new task ids but takes the same steps.
    if outer.parent and parent.restarts and parent.first_step is None:
        parent.first_step = step
    number = step - (parent.first_step or 0) if outer.kind == "graph" else 0
    slot = f"{name}|{number}|{metadata['langgraph_path']}"
    hint = "" if outer.parent else metadata["langgraph_checkpoint_ns"]
    step += name.startswith(ERROR_HANDLER_PREFIX)
    return Scope("node", name, outer, outer.shape, slot, hint, step, key=_key(metadata), tags=tags)


def _in_edge(parent: Place | None, tags: list[str]) -> bool:
    """A node's own work is its first step. Its edges come later, as do the other parts of a chain."""
    if parent is None or not parent.is_scope or parent.scope.kind != "node":
        return False
    return "seq:step:1" not in tags and internals.in_edge()


def _classified(place: Place, parent: Place, tags: list[str]) -> Place:
    if place.scope.kind != "node" or place.aside or place.agent_step:
        return place
    place.aside = _in_edge(parent, tags)
    if place.scope.shape.agent == "create_agent":
        place.agent_step = internals.in_agent_step()
    elif place.scope.shape.agent == "react":
        place.agent_step, place.step_tag = parent.step_tag in tags, internals.react_model_tag()
    return place
