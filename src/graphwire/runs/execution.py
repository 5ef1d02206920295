"""One run of a graph, from the checks before it to its terminal event. It knows nothing of stores."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command
from msgspec import Struct

from graphwire.capture import checkpoints, inputs
from graphwire.capture.checkpoints import Steps
from graphwire.capture.driver import Driver
from graphwire.capture.handler import Handler, ignore
from graphwire.capture.internals import Graph
from graphwire.capture.selfcheck import check_capture
from graphwire.capture.shape import shape_of
from graphwire.capture.signals import Failure, Signal
from graphwire.capture.transcript import Transcript
from graphwire.events import PROTOCOL, Error, Event, Start
from graphwire.events.values import clean_text, plain
from graphwire.policy import Policy
from graphwire.runs import log, resuming
from graphwire.translate.diagnostics import Observer
from graphwire.translate.memory import Memory
from graphwire.translate.outbox import Batch
from graphwire.translate.translator import NOW, Translator

__all__ = ["Batch", "Execution", "Observer", "Past", "Request"]


class Request(Struct, frozen=True):
    input: Any
    """Whatever the graph takes. A `Command` or `None` continues the open turn.
    Build a client's answers with `inputs.build_resume`, so that an unknown id is refused."""
    config: RunnableConfig | None = None
    context: Any = None
    message_id: str | None = None
    replaces: str | None = None
    """The first run of the turn that this one replaces, with every turn after it."""
    branch_at: float | None = None
    """When the replaced run was claimed, by `time.time()`."""
    user: str | None = None
    """For the log. It is set when the thread is claimed."""
    raw: bool = False
    """Also give the observer LangGraph's own stream parts."""
    sync: bool = False
    """Run the graph's `stream`, on a thread, even from async code."""

    @property
    def continues(self) -> bool:
        return self.input is None or isinstance(self.input, Command)


class Past(Struct, frozen=True):
    """What the store knows of the thread."""

    run: str
    completed: bool
    events: Sequence[Event] = ()
    """The open turn's, if the request continues it."""
    notes: Sequence[str] = ()


class Execution:
    def __init__(
        self,
        graph: Graph,
        policy: Policy,
        request: Request,
        *,
        run: str,
        thread: str,
        past: Past | None,
        wake: Callable[[bool], None],
        observer: Observer | None = None,
    ) -> None:
        """`wake(urgent)` says that `drain` has something. It runs under a lock, so it must only signal."""
        check_capture()
        self._graph, self._request, self._wake = graph, request, wake
        self._input, ids = request.input, (run, thread, request.user)
        config = request.config or {}
        self._config: RunnableConfig = {
            **config,
            "configurable": {**config.get("configurable", {}), "thread_id": thread},
        }
        self._clean_slate = past is not None and past.completed
        open_turn = past if past and request.continues and not past.completed and past.events else None
        self._memory = memory = Memory(open_turn.events, open_turn.notes) if open_turn else Memory()
        typed = None if request.continues else plain(inputs.typed_text(graph, policy, request.input))
        start = Start(
            run,
            thread,
            PROTOCOL,
            typed,
            open_turn.run if open_turn else None,
            request.message_id,
            request.replaces,
        )
        self._translator = Translator(start, policy, shape_of(graph), memory, partial(_report, ids), observer)
        # Reentrant, since encoding a value or redacting it runs the app's code, which may report progress.
        self._lock = threading.RLock()
        self._told = 0
        """The urgency that `wake` has been told of since the last drain."""
        key = inputs.answer_key(graph, policy)
        has_own = key not in (None, "answer") and "messages" not in graph.channels
        self._messages_key = key if key and has_own else "messages"
        transcript = Transcript(key, memory.anchors, continues=request.continues)
        handler = Handler(self._feed, self._translator.draws, key or "messages")
        self._driver = Driver(graph, handler, transcript, self._feed, self._messages_key, raw=request.raw)

    def prepare(self) -> None:
        """Raises a `Refusal`, or queues `start`."""
        checkpoints.perform(self._prepare())

    async def aprepare(self) -> None:
        await checkpoints.aperform(self._prepare())

    def run(self) -> None:
        self._driver.run(self._input, self._config, self._request.context, self._abandon())

    async def arun(self) -> None:
        in_sync = self._request.sync or shape_of(self._graph).sync_only
        drive = self._driver.run_in_thread if in_sync else self._driver.arun
        await drive(self._input, self._config, self._request.context, self._abandon())
        self._wake = ignore  # its owner holds this, and the cycle would keep the run's text in memory

    def stop(self, code: str | None = None, message: str = "") -> None:
        """Safe from any thread. The run ends as cancelled or, given a code, in that error."""
        self._driver.stop(Failure(code, message) if code else None)

    def drain(self) -> Batch:
        with self._lock:
            try:
                self._translator.collect_text()
            except Exception as error:
                self._fail(error)
            self._told = 0
            return self._translator.outbox.drain()

    def _prepare(self) -> Steps[None]:
        graph, request, config = self._graph, self._request, self._config
        state = None
        answers: dict[str, Any] = {}
        if request.input is None:
            state = yield from checkpoints.read_state(graph, config)
            resuming.check_retry(state, self._memory)
        elif resuming.is_resume(request.input):
            state = yield from checkpoints.read_state(graph, config)
            self._input, answers = resuming.checked_resume(request.input, state, self._memory)
        elif request.branch_at is not None and (
            at := (yield from checkpoints.turn_input(graph, config, request.branch_at))
        ):
            config["configurable"]["checkpoint_id"] = at.checkpoint["id"]
        with self._lock:
            try:
                self._translator.begin(
                    answers.values(), updated=bool(state and checkpoints.was_updated(state))
                )
            except Exception as error:
                self._fail(error)
            self._wake(self._translator.ended)

    def _abandon(self) -> Steps[None]:
        """A new turn leaves behind whatever the last one had not finished."""
        branches = "checkpoint_id" in self._config["configurable"]
        if not (self._request.continues or self._clean_slate or branches):
            yield from checkpoints.close_tool_calls(
                self._graph, self._config, self._messages_key, {}, self._input
            )

    def _feed(self, signal: Signal) -> None:
        with self._lock:
            try:
                self._translator.feed(signal)
            except Exception as error:
                self._fail(error)
            if (urgency := self._translator.urgency()) > self._told:
                self._told = urgency
                self._wake(urgency == NOW)

    def _fail(self, error: Exception) -> None:
        self._driver.stop(None)
        if not self._translator.ended:
            self._translator.abort_on_fault(error)


def _report(ids: tuple[str, str, str | None], failure: Failure) -> Error:
    return log.failure(clean_text(failure.code), clean_text(failure.message), *ids, failure.cause)
