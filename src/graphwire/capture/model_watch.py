"""The half of the callback handler that follows model calls."""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.outputs import LLMResult

from graphwire.capture import calls, content, internals
from graphwire.capture.failures import Stopped, outcome_of
from graphwire.capture.scopes import Place
from graphwire.capture.signals import Call, CallEnded, CallStarted, Fragment, Fragments, Signal, Text, Thought
from graphwire.capture.watch import Watch

_T = TypeVar("_T")


class ModelWatch(Watch):
    def __init__(self, feed: Callable[[Signal], None]) -> None:
        super().__init__(feed)
        self._calls: dict[int, tuple[Call, Place]] = {}

    def on_chat_model_start(self, serialized: Any, messages: list[list[Any]], **kwargs: Any) -> None:
        self._start_call(messages[0], **kwargs)

    def on_llm_start(self, serialized: Any, prompts: list[str], **kwargs: Any) -> None:
        self._start_call(prompts, **kwargs)

    def _start_call(
        self, prompt: Sequence[Any], run_id: UUID, parent_run_id: UUID | None, **kwargs: Any
    ) -> None:
        place = self._live(self._scopes.find(parent_run_id))
        if place is None or (self._calls and internals.in_model()):
            return
        tags, metadata = kwargs.get("tags") or [], kwargs.get("metadata") or {}
        if parent_run_id is None:  # it replaced its callbacks, and lost its inherited tags with them
            ambient = internals.ambient_callbacks()
            tags, metadata = [*tags, *ambient.tags], {**ambient.inheritable_metadata, **metadata}
        params = kwargs.get("invocation_params") or {}
        model = str(metadata.get("ls_model_name") or params.get("_type") or "model")
        call = Call(run_id.hex, place.scope, model, tags, prompt)
        call.mark = calls.mark_of(tags, metadata, params, kwargs.get("options") or {})
        call.step = self._is_step(place, tags, params)
        call.aside = place.aside or (_is_react_step_node(place) and not call.step)
        for chain in place.chains():
            chain.calls.append(call)
        self._calls[run_id.int] = (call, place.own)
        self._feed(CallStarted(call))

    def _is_step(self, place: Place, tags: Sequence[str], params: Mapping[str, Any]) -> bool:
        shape = place.scope.shape
        if place.scope.kind != "node" or place.aside or shape.agent is None:
            return False
        if shape.agent == "hand-built":
            return not shape.tools.isdisjoint(
                calls.tool_names([params.get("tools"), params.get("toolConfig")])
            )
        # An async `with_retry` or `with_fallbacks` starts its model in a new task, off the agent's stack.
        ambient = self._scopes.find(None)
        if place.agent_step or (ambient and ambient.agent_step):
            return True
        return place.step_tag in tags if shape.agent == "react" else internals.in_agent_step()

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
                self.produced.add(ended.said.id)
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


def _is_react_step_node(place: Place) -> bool:
    scope = place.scope
    return (scope.shape.agent, scope.kind, scope.name) == ("react", "node", "agent")
