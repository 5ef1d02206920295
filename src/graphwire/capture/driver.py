"""Runs a graph under a handler, and ends every run with one `Finished` or `Aborted` signal."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import aclosing, closing, suppress
from contextvars import copy_context
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.graph.state import CompiledStateGraph

from graphwire.capture import checkpoints, content, internals
from graphwire.capture.checkpoints import Steps
from graphwire.capture.failures import failure, failure_of
from graphwire.capture.handler import Handler, ignore, questions_of
from graphwire.capture.signals import Aborted, Failure, Finished, Opened, Question, RawPart, Signal
from graphwire.capture.transcript import Transcript

_INTERRUPT = "__interrupt__"
# Not `messages`: the handler already has every token, and that mode nearly doubles its cost.
_MODES = ["updates", "values"]
_RAW_MODES = [*_MODES, "messages", "custom", "tasks", "tools"]


class Driver:
    def __init__(
        self,
        graph: internals.Graph,
        handler: Handler,
        transcript: Transcript,
        feed: Callable[[Signal], None],
        message_key: str,
        *,
        raw: bool = False,
    ) -> None:
        self._graph, self._handler, self._transcript, self._feed = graph, handler, transcript, feed
        self._message_key, self._raw = message_key, raw
        self._has_state = isinstance(graph, CompiledStateGraph)
        self._opened = False
        self._questions: dict[str, Question] | None = None
        self._reason: Failure | None = None
        self._cancel: Callable[[], object] | None = None

    def stop(self, reason: Failure | None) -> None:
        """Safe from any thread. With no reason, the run ends as cancelled."""
        if self._handler.stopping:
            return
        self._reason, self._handler.stopping = reason, True
        if cancel := self._cancel:
            with suppress(RuntimeError):  # its loop has closed
                cancel()

    def run(self, input: Any, config: RunnableConfig, context: Any, before: Steps[None]) -> None:
        error = None
        try:
            checkpoints.perform(before)
            with internals.watching(self._handler):
                parts: Any = self._graph.stream(input, **self._options(config, context))
                with closing(parts):
                    for part in parts:
                        self._take(part)
        except BaseException as raised:
            error = raised
        try:
            self._end(checkpoints.perform(self._ending(error, config)))
        except Exception as raised:
            self._end(Aborted(failure_of(raised, {})))

    async def arun(self, input: Any, config: RunnableConfig, context: Any, before: Steps[None]) -> None:
        error = None
        try:
            await checkpoints.aperform(before)
            # A deadline moved to now is asyncio's way to cancel part of a task.
            async with asyncio.timeout(None) as deadline:
                self._cancel_by(deadline)
                with internals.watching(self._handler):
                    parts: Any = self._graph.astream(input, **self._options(config, context))
                    async with aclosing(parts):
                        async for part in parts:
                            self._take(part)
        except BaseException as raised:
            error = raised
        self._cancel = None
        task = asyncio.current_task()
        if abandoned := bool(task and task.cancelling()):
            self.stop(None)
        try:
            self._end(await checkpoints.aperform(self._ending(error, config)))
        except (Exception, asyncio.CancelledError) as raised:
            self._end(Aborted(failure_of(raised, {}) if isinstance(raised, Exception) else None))
        if abandoned:
            raise asyncio.CancelledError

    def _end(self, ending: Finished | Aborted) -> None:
        """LangGraph's own cycles hold the handler until the next collection, so it lets go of the run."""
        self._feed(ending)
        self._feed = ignore
        self._handler.disconnect()

    async def run_in_thread(
        self, input: Any, config: RunnableConfig, context: Any, before: Steps[None]
    ) -> None:
        run = partial(self.run, input, config, context, before)
        running = asyncio.get_running_loop().run_in_executor(None, copy_context().run, run)
        try:
            await asyncio.shield(running)
        finally:
            self.stop(None)
            await running

    def _cancel_by(self, deadline: asyncio.Timeout) -> None:
        def expire() -> None:
            if self._cancel and not deadline.expired():
                deadline.reschedule(0)

        loop = asyncio.get_running_loop()
        self._cancel = lambda: loop.call_soon_threadsafe(expire)

    def _options(self, config: RunnableConfig, context: Any) -> dict[str, Any]:
        self._handler.tee_next_writer = self._raw
        ours: RunnableConfig = {"callbacks": [self._handler]}
        must_merge = config.get("callbacks") or internals.in_runnable()
        return {
            "config": merge_configs(config, ours) if must_merge else config | ours,
            "context": context,
            "stream_mode": _RAW_MODES if self._raw else _MODES,
            "subgraphs": self._raw,
        }

    def _take(self, part: tuple[Any, ...]) -> None:
        mode, data = part[-2:]
        if self._raw:
            self._feed(RawPart(mode, part[0], data))
            if part[0]:
                return
        if mode == "updates":
            self._updates(data)
        elif mode == "values" and self._has_state and not (isinstance(data, dict) and _INTERRUPT in data):
            self._values(content.as_fields(data))

    def _updates(self, updates: Mapping[str, Any]) -> None:
        if _INTERRUPT in updates:
            asked = {question.id: question for question in questions_of(updates[_INTERRUPT])}
            self._questions = (self._questions or {}) | asked
            return
        for node in updates.keys() & self._graph.nodes.keys():
            update = updates[node]
            if not self._opened:
                # An input that writes nothing is not followed by a `values` part.
                self._values(self._handler.first_input or {} if self._has_state else {})
            if update is None and self._has_state:
                continue
            several = self._has_state and isinstance(update, list) and "__root__" not in self._graph.channels
            for each in update if several else [update]:
                self._transcript.update(node, content.as_fields(each), cached="__metadata__" in updates)
            if not self._has_state:
                self._values(content.as_fields(update))

    def _values(self, values: Mapping[str, Any]) -> None:
        if not self._opened:
            self._opened = True
            self._feed(Opened(self._transcript.open(values)))
        self._feed(self._transcript.step(values))

    def _ending(self, error: BaseException | None, config: RunnableConfig) -> Steps[Finished | Aborted]:
        handler = self._handler
        if handler.fault:
            return Aborted(handler.fault)
        if error is not None:
            stopped, handler.stopping = handler.stopping, True  # sync nodes outlive their run
            if not stopped:
                return Aborted(failure_of(error, handler.origins))
            if handler.finished_tools and self._reason is None:
                finished = dict(handler.finished_tools)
                yield from checkpoints.close_tool_calls(
                    self._graph, _latest(config), self._message_key, finished
                )
            return Aborted(self._reason)
        answer = self._transcript.answer(handler.produced)
        if self._questions is None:
            return Finished(answer)
        if not checkpoints.has_saver(self._graph):
            return Aborted(failure("no_checkpointer"))
        if self._questions:
            return Finished(answer, list(self._questions.values()))
        state = yield from checkpoints.read_state(self._graph, _latest(config))
        upcoming: Sequence[str] = state.next if state else ()
        return Finished(answer, breakpoint=upcoming or None)


def _latest(config: RunnableConfig) -> RunnableConfig:
    return {
        "configurable": {
            key: value for key, value in config["configurable"].items() if key != "checkpoint_id"
        }
    }
