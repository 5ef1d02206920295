"""The one callback handler of a run. It works inline, on whichever thread or task made the callback."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.messages import ToolMessage
from langchain_core.outputs import LLMResult
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphInterrupt, ParentCommand

from graphwire.capture import calls, content, internals
from graphwire.capture.failures import Stopped, failure, failure_of, outcome_of
from graphwire.capture.scopes import Place, Scopes
from graphwire.capture.signals import (
    Call,
    CallEnded,
    CallStarted,
    Entered,
    Failure,
    Fragment,
    Fragments,
    Left,
    Question,
    Said,
    Scope,
    Signal,
    Swallowed,
    Text,
    Thought,
    ToolResult,
    Wrote,
)

_T = TypeVar("_T")
_LIMITERS = ("ModelCallLimitMiddleware", "ToolCallLimitMiddleware")
_RETRIES_SPENT = "Model call failed after "


def questions_of(interrupts: Sequence[Any]) -> list[Question]:
    return [Question(each.id, each.value, getattr(each, "response_schema", None)) for each in interrupts]


class Handler(GraphCallbackHandler):
    run_inline = True
    raise_error = True  # a lost event must fail the run, not be logged and forgotten
    ignore_llm = ignore_chain = ignore_agent = ignore_chat_model = False  # attributes beat properties

    def __init__(
        self, feed: Callable[[Signal], None], askers: Callable[[Scope], Sequence[str]], answer_key: str
    ) -> None:
        """`askers` gives, for a node, the ids of the tool calls that asked its answered questions."""
        self._feed, self._askers = feed, askers
        self._keys = tuple({"messages": None, answer_key: None})  # agents inside use the first
        self._scopes = Scopes()
        self._calls: dict[int, tuple[Call, Place]] = {}
        self._asked: dict[str, Scope] = {}
        self._guarded: set[Scope] = set()
        self.stopping = False
        self.tee_next_writer = False
        self.fault: Failure | None = None
        self.origins: dict[str, BaseException] = {}
        self.finished_tools: dict[str, ToolMessage] = {}
        """Results that the served graph has not committed yet."""
        self.reply_ids: set[object] = set()

    def adopt(self, writer: internals.Writer, *, idle: bool) -> internals.Writer:
        """A writer that somebody reads is left alone, or forwarded events would come twice."""
        if not self.tee_next_writer:
            return self._write if idle else writer
        self.tee_next_writer = False

        def write_both(value: Any) -> None:
            writer(value)
            self._write(value)

        return write_both

    def _write(self, value: Any) -> None:
        outside = internals.ambient_callbacks() is None  # a bare thread that was handed the writer
        self._wrote(self._scopes.newest_node() if outside else self._scopes.find(None), value, None)

    def on_custom_event(self, name: str, data: Any, *, run_id: UUID, **kwargs: Any) -> None:
        self._wrote(self._scopes.find(run_id), data, name)

    def _wrote(self, place: Place | None, value: Any, name: str | None) -> None:
        if self._live(place) and place:
            self._feed(Wrote(place.scope, value, name))

    def _live(self, place: Place | None) -> bool:
        """Whether this is the run's own work. If it is, and the run was stopped, it goes no further."""
        if place is not None and self.stopping:
            raise Stopped
        return place is not None

    def _abort(self, fault: Failure) -> None:
        self.fault, self.stopping = self.fault or fault, True

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **kwargs: Any
    ) -> None:
        parent = self._scopes.find(parent_run_id)
        self._live(parent)
        tags, metadata = kwargs.get("tags") or [], kwargs.get("metadata") or {}
        try:
            place = self._scopes.add_chain(run_id, parent, kwargs.get("name") or "", inputs, tags, metadata)
        except Exception as error:  # raised into the graph, it could be retried or caught
            self._abort(failure_of(error, {}))
            raise Stopped from error
        if place and place.owner == run_id.int:
            if place.scope.kind == "node":
                place.given = [each for key in self._keys for each in content.written(inputs, key)]
            self._feed(Entered(place.scope))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._end(run_id):
            self._feed(self._returned(place, outputs))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._end(run_id, keep=self.stopping):
            handoff = isinstance(error, ParentCommand)
            self._feed(self._returned(place, error.args[0]) if handoff else _raised(place.scope, error))

    def _end(self, run_id: UUID, *, keep: bool = False) -> Place | None:
        """The run's place, if it is a scope. A cancelled sync node runs on, and must still be known."""
        place = self._scopes.find(run_id)
        if not keep:
            self._scopes.forget(run_id)
        return place if place and place.owner == run_id.int else None

    def _returned(self, place: Place, update: Any) -> Left:
        scope = place.scope
        said: list[Said] = []
        results: list[ToolResult] = []
        for key in self._keys if scope.kind == "node" else ():
            if messages := content.written(update, key):
                replies, answers = content.read_update(messages, place.given)
                said, results = said + replies, results + answers
        for result in results:
            self.finished_tools.pop(result.call_id, None)
        if said and scope.shape.agent == "create_agent":
            if scope.name.startswith(_LIMITERS) and said[-1].new:
                return Left(scope, "done", said, results, gave_up="call_limit")
            invented = said[-1].id not in self.reply_ids
            if invented and (place.model_failed or said[-1].text.startswith(_RETRIES_SPENT)):
                return Left(scope, "done", said, results, gave_up="model_error")
        return Left(scope, "done", said, results)

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        place = self._scopes.find(event.run_id)
        if place and place.scope.parent is not None:
            self._feed(Swallowed(place.scope))

    def on_retriever_start(
        self, *args: Any, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        if parent := self._scopes.find(parent_run_id):
            self._scopes.add_alias(run_id, parent)

    def on_retriever_end(self, *args: Any, run_id: UUID, **kwargs: Any) -> None:
        self._scopes.forget(run_id)

    def on_tool_start(
        self,
        serialized: Any,
        input_str: str,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        **kwargs: Any,
    ) -> None:
        parent = self._scopes.find(parent_run_id)
        if not (self._live(parent) and parent):
            return
        name, call_id = serialized["name"], kwargs.get("tool_call_id")
        place = self._scopes.add_tool(run_id, parent, name, call_id, kwargs.get("tags") or [])
        self._feed(Entered(place.scope, kwargs.get("inputs")))
        if call_id and any(askers := self._askers(parent.scope)) and parent.scope not in self._guarded:
            self._guarded.add(parent.scope)
            internals.before_each_interrupt(
                lambda position: self._check_asker(askers[position : position + 1])
            )

    def _check_asker(self, asker: Sequence[str]) -> None:
        """Tools in one node share its answers, and take them in the order in which they happen to ask."""
        place = self._scopes.find(None)
        if any(asker) and place and asker[0] not in (scope.slot for scope in place.scope.lineage()):
            self._abort(failure("ambiguous_interrupt"))
            raise Stopped

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._end(run_id):
            if isinstance(output, ToolMessage) and len(place.scope.lineage()) == 3:
                self.finished_tools[output.tool_call_id] = output
            self._feed(Left(place.scope, "failed" if getattr(output, "status", "") == "error" else "done"))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if place := self._end(run_id, keep=self.stopping):
            left = _raised(place.scope, error)
            if left.outcome == "failed":
                self.origins["tool_error"] = error
            if any(self._is_second_asker(place.scope, question) for question in left.questions):
                self._abort(failure("ambiguous_interrupt"))
            self._feed(left)

    def _is_second_asker(self, tool: Scope, question: Question) -> bool:
        """Answering it would run the whole ToolNode again, the tool that was already approved included."""
        first = self._asked.setdefault(question.id, tool)
        askers = {first.slot} if first.parent is tool.parent else set()
        if tool.parent and tool.name in tool.shape.tools:
            askers.update(self._askers(tool.parent))
        return bool(askers - {tool.slot, ""})

    def on_chat_model_start(self, serialized: Any, messages: list[list[Any]], **kwargs: Any) -> None:
        self._start_call(messages[0], **kwargs)

    def on_llm_start(self, serialized: Any, prompts: list[str], **kwargs: Any) -> None:
        self._start_call(prompts, **kwargs)

    def _start_call(
        self, prompt: Sequence[Any], run_id: UUID, parent_run_id: UUID | None, **kwargs: Any
    ) -> None:
        place = self._scopes.find(parent_run_id)
        if not (self._live(place) and place) or internals.in_model():
            return
        tags, metadata = kwargs.get("tags") or [], kwargs.get("metadata") or {}
        if parent_run_id is None:  # it replaced its callbacks, and lost its inherited tags with them
            ambient = internals.ambient_callbacks()
            tags, metadata = [*tags, *ambient.inheritable_tags], {**ambient.inheritable_metadata, **metadata}
        params = kwargs.get("invocation_params") or {}
        mark = calls.mark_of(tags, metadata, params, kwargs.get("options") or {})
        model = str(metadata.get("ls_model_name") or params.get("_type") or "model")
        call = Call(
            run_id.hex, place.scope, model, tags, prompt, mark, self._is_step(place, params), place.aside
        )
        self._calls[run_id.int] = (call, self._scopes.own(place) or place)
        self._feed(CallStarted(call))

    def _is_step(self, place: Place, params: Mapping[str, Any]) -> bool:
        scope = place.scope
        if scope.kind != "node" or place.aside:
            return False
        match scope.shape.agent:
            case "create_agent":
                ambient = self._scopes.find(None)
                return place.agent_step or bool(ambient and ambient.agent_step) or internals.in_agent_step()
            case "react":
                return scope.name == "agent"
            case "hand-built":
                given = calls.tool_names([params.get("tools"), params.get("toolConfig")])
                return not scope.shape.tools.isdisjoint(given)
        return False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, run_id: UUID, **kwargs: Any) -> None:
        self.take_token(run_id, token, chunk)

    def take_token(self, run_id: UUID, token: Any, chunk: Any) -> None:
        entry = self._calls.get(run_id.int)
        if entry is None:
            return
        if self.stopping:
            raise Stopped
        call, message = entry[0], getattr(chunk, "message", None)
        fragments = getattr(message, "tool_call_chunks", None)
        if message is not None and (type(token) is not str or message.additional_kwargs):
            token, reasoning = content.text_and_reasoning(message)
            if reasoning:
                self._feed(Thought(call, reasoning))
        if token:
            call.pieces.append(token)
            if not call.signalled:
                call.signalled = True
                self._feed(Text(call))
        if fragments:
            pieces = [
                Fragment(f.get("index"), f.get("id"), f.get("name"), f.get("args") or "") for f in fragments
            ]
            self._feed(Fragments(call, pieces))

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if entry := self._calls.pop(run_id.int, None):
            call, place = entry
            ended = calls.ending(call, response)
            place.model_failed &= not call.step
            if ended.said and ended.said.id:
                self.reply_ids.add(ended.said.id)
            self._feed(ended)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if entry := self._calls.get(run_id.int) if self.stopping else self._calls.pop(run_id.int, None):
            call, place = entry
            outcome = outcome_of(error)
            if outcome == "failed":
                self.origins["model_error"] = error
                place.model_failed |= call.step
            self._feed(CallEnded(call, outcome))

    # Merely having these two methods makes `model.invoke()` stream.
    def tap_output_iter(self, run_id: UUID, output: Iterator[_T]) -> Iterator[_T]:
        return output

    def tap_output_aiter(self, run_id: UUID, output: AsyncIterator[_T]) -> AsyncIterator[_T]:
        return output


def _raised(scope: Scope, error: BaseException) -> Left:
    asked = error.args[0] if isinstance(error, GraphInterrupt) and error.args else ()
    return Left(scope, outcome_of(error), questions=questions_of(asked))
