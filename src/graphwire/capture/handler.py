"""The one callback handler of a run. It works inline, on whichever thread or task made the callback."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from langchain_core.messages import ToolMessage
from langgraph.callbacks import GraphInterruptEvent, GraphResumeEvent
from langgraph.constants import START
from langgraph.errors import GraphInterrupt, ParentCommand

from graphwire.capture import content, internals
from graphwire.capture.failures import failure, failure_of, outcome_of
from graphwire.capture.model_watch import ModelWatch
from graphwire.capture.scopes import Place
from graphwire.capture.sharing import SharedNode
from graphwire.capture.signals import (
    Discarded,
    Draw,
    Drew,
    Entered,
    Left,
    Question,
    Said,
    Scope,
    Signal,
    Swallowed,
    ToolResult,
    Wrote,
)

_LIMITERS = ("ModelCallLimitMiddleware", "ToolCallLimitMiddleware")
_RETRIES_SPENT = "Model call failed after "


def questions_of(interrupts: Sequence[Any]) -> list[Question]:
    return [Question(each.id, each.value, getattr(each, "response_schema", None)) for each in interrupts]


def ignore(_: object) -> Any:
    return ()


class Handler(ModelWatch):
    def __init__(
        self, feed: Callable[[Signal], None], draws: Callable[[Scope], Sequence[Draw]], answer_key: str
    ) -> None:
        """`draws` gives what a node's tool calls drew in the turn's earlier runs."""
        super().__init__(feed)
        self._draws = draws
        self._keys = tuple({"messages": None, answer_key: None})  # agents inside use the first
        self._resumed: set[Scope] = set()
        self.tee_next_writer = False
        self.first_input: Mapping[str, Any] | None = None
        """The state that the run's first node was given."""
        self.finished_tools: dict[str, ToolMessage] = {}
        """Results that the served graph has not committed yet."""

    def disconnect(self) -> None:
        self._feed = self._draws = ignore

    def adopt(self, writer: internals.Writer, *, idle: bool) -> internals.Writer:
        """A writer that somebody reads is left alone, or forwarded events would come twice."""
        also, self.tee_next_writer = writer if self.tee_next_writer else None, False
        return partial(self._write, also) if idle or also else writer

    def _write(self, also: internals.Writer | None, value: Any, *, node: Place | None = None) -> None:
        if also:
            also(value)
        # A bare thread that was handed the writer has no config to say where it is.
        self._wrote(self._scopes.find(None) or node, value, None)

    def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self._wrote(self._scopes.find(run_id), data, name)

    def _wrote(self, place: Place | None, value: Any, name: str | None) -> None:
        if place := self._live(place):
            self._feed(Wrote(place.scope, value, name))

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        parent = self._live(self._scopes.find(parent_run_id))
        tags, metadata = kwargs.get("tags") or [], kwargs.get("metadata") or {}
        try:
            place = self._scopes.add_chain(run_id, parent, kwargs.get("name") or "", inputs, tags, metadata)
            if place and place.is_scope:
                self._feed(Entered(place.scope))
                if place.scope.kind == "node":
                    self._enter_node(place, inputs)
        except Exception as error:
            raise self._abort(failure_of(error, {})) from error

    def _enter_node(self, place: Place, state: Any) -> None:
        scope = place.scope
        place.given = [each for key in self._keys for each in content.written(state, key)]
        if self.first_input is None and scope.name != START:
            self.first_input = content.as_fields(state)
        node = place.unshared = internals.starting_node()
        if isinstance(node.writer, partial) and node.writer.func == self._write:
            node.set_writer(partial(node.writer, node=place))
        if scope.name in scope.shape.tool_nodes:
            self._share(place, one_asker=True)

    def _share(self, place: Place, *, one_asker: bool) -> None:
        node, place.unshared = place.unshared, None
        if node is not None:
            SharedNode(
                self._draws(place.scope),
                self._current_call,
                lambda draw: self._feed(Drew(place.scope, draw)),
                lambda: self._abort(failure("ambiguous_interrupt")),
                one_asker=one_asker,
            ).guard(node)

    def _current_call(self) -> str | None:
        place = self._scopes.find(None)
        tools = (
            [scope for scope in place.scope.lineage() if scope.kind == "tool" and scope.slot] if place else []
        )
        # Outside its tool, as in `wrap_tool_call`, only the stack knows the call.
        return internals.running_call() or (tools[0].slot if tools else None)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        place = self._scopes.remove(run_id)
        if place and place.is_scope:
            self._feed(self._returned(place, outputs))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        place = self._end(run_id)
        if place is None:
            return
        failed = outcome_of(error) == "failed"
        if not place.is_scope:
            if failed and place.calls:
                self._feed(Discarded(place.calls))
        elif isinstance(error, ParentCommand):
            self._feed(self._returned(place, error.args[0]))
        else:
            if failed and place.scope.kind == "graph":
                self._scopes.expect_retry(place)
            self._feed(_raised(place.scope, error))

    def _end(self, run_id: UUID) -> Place | None:
        """A cancelled sync node runs on, so after a stop its place is kept, to stop what it does next."""
        return self._scopes.find(run_id) if self.stopping else self._scopes.remove(run_id)

    def _returned(self, place: Place, update: Any) -> Left:
        scope = place.scope
        said: list[Said] = []
        results: list[ToolResult] = []
        removed: list[str] = []
        for key in self._keys if scope.kind == "node" else ():
            if values := content.written(update, key):
                replies, answers = content.read_update(values, place.given)
                said, results, removed = said + replies, results + answers, removed + content.removals(values)
                self.produced.update(each for each in values if self._is_new_string(each, place))
        for result in results:
            self.finished_tools.pop(result.call_id, None)
        left = Left(scope, "done", said, results, removed)
        if said and scope.shape.agent == "create_agent":
            invented = said[-1].id not in self.produced
            if scope.name.startswith(_LIMITERS) and said[-1].new:
                left.gave_up = "call_limit"
            elif invented and (place.model_failed or said[-1].text.startswith(_RETRIES_SPENT)):
                left.gave_up = "model_error"
        return left

    def _is_new_string(self, value: Any, place: Place) -> bool:
        """A node that returns its whole state hands back the last turn's answer: the very object or, from a
        child graph that resumed, an equal one.
        """
        resumed = place.scope in self._resumed
        return isinstance(value, str) and not any(
            value is old or (resumed and value == old) for old in place.given
        )

    def on_resume(self, event: GraphResumeEvent) -> None:
        if place := self._scopes.find(event.run_id):
            self._resumed.update(place.scope.lineage())

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        place = self._scopes.find(event.run_id)
        if place and place.scope.parent is not None:
            self._feed(Swallowed(place.scope))

    def on_retriever_start(
        self, *args: Any, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        if parent := self._scopes.find(parent_run_id):
            self._scopes.add_runnable(run_id, parent)

    def on_retriever_end(self, *args: Any, run_id: UUID, **kwargs: Any) -> None:
        self._scopes.remove(run_id)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any) -> None:
        if parent := self._live(self._scopes.find(kwargs.get("parent_run_id"))):
            name, call_id = serialized["name"], kwargs.get("tool_call_id")
            place = self._scopes.add_tool(run_id, parent, name, call_id, kwargs.get("tags") or [])
            self._feed(Entered(place.scope, kwargs.get("inputs")))
            if call_id:
                self._share(parent.own, one_asker=False)

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._scopes.remove(run_id):
            scope = place.scope
            # A wrapper may change a result, perhaps to scrub it, before the node commits it.
            if isinstance(output, ToolMessage) and len(scope.lineage()) == 3 and not scope.shape.wraps_tools:
                self.finished_tools[output.tool_call_id] = output
            self._feed(Left(scope, "failed" if getattr(output, "status", "") == "error" else "done"))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._end(run_id):
            left = _raised(place.scope, error)
            if left.outcome == "failed":
                self.origins["tool_error"] = error
            self._feed(left)


def _raised(scope: Scope, error: BaseException) -> Left:
    asked = error.args[0] if isinstance(error, GraphInterrupt) and error.args else ()
    return Left(scope, outcome_of(error), questions=questions_of(asked))
