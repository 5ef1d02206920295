"""Routes each signal of one run to the part that it concerns, and ends the run exactly once."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any, Literal

from msgspec.structs import replace

from graphwire.capture import content
from graphwire.capture.failures import failure
from graphwire.capture.signals import (
    Aborted,
    Call,
    CallEnded,
    CallStarted,
    Discarded,
    Draw,
    Drew,
    Entered,
    Failure,
    Finished,
    Fragments,
    Left,
    Opened,
    RawPart,
    Scope,
    Shape,
    Signal,
    Stepped,
    Swallowed,
    Text,
    Thought,
    Wrote,
)
from graphwire.events import Done, Error, Paused, Start, Task, Terminal, Usage
from graphwire.events.parts import Ending
from graphwire.policy import Policy
from graphwire.translate.answer import Answers
from graphwire.translate.authors import Authors
from graphwire.translate.bubbles import Bubbles
from graphwire.translate.cards import Cards
from graphwire.translate.diagnostics import CallRecord, Observer, Record, StateRecord, SwallowedRecord
from graphwire.translate.hints import hint
from graphwire.translate.ids import digest
from graphwire.translate.memory import DrawNote, Memory, TurnNote
from graphwire.translate.outbox import Outbox
from graphwire.translate.progress import Progress
from graphwire.translate.questions import Questions, edited_calls
from graphwire.translate.speech import Speech
from graphwire.translate.state import SharedState
from graphwire.translate.tasks import ENDED, PAUSED, Tasks
from graphwire.translate.visibility import judge

SOON, NOW = 1, 2


class Translator:
    """Not thread-safe: its owner holds a lock."""

    def __init__(
        self,
        start: Start,
        policy: Policy,
        shape: Shape,
        memory: Memory,
        report: Callable[[Failure], Error],
        observer: Observer | None = None,
    ) -> None:
        """`report` logs a failure's cause, and gives the event that refers to it."""
        self._report = report
        self._start, self._policy, self._shape, self._memory = start, policy, shape, memory
        self.outbox = outbox = Outbox(memory, policy.redact, observer)
        self.ended = self._begun = False
        self._bubbles = Bubbles(outbox, memory)
        self._tasks = Tasks(outbox, memory, self._bubbles.task_closes)
        self._authors = Authors(outbox, memory)
        self._answers = Answers(start.run, policy, self._tasks, self._bubbles, self._authors, outbox)
        self._cards = Cards(policy, self._tasks, outbox, memory, self._authors.failure_in)
        self._state = SharedState(policy, outbox, shape.guard, resumes=start.resumes is not None)
        self._draws: defaultdict[str, list[Draw]] = defaultdict(list)
        for note in memory.notes(DrawNote):
            self._draws[note.task].append(note.draw)
        self._speeches: dict[Call, Speech] = {}
        self._speaking: deque[Speech] = deque()
        self._usage: tuple[int, ...] | None = None

    @cached_property
    def _progress(self) -> Progress:
        return Progress(self._tasks, self.outbox, self._memory)

    @cached_property
    def _questions(self) -> Questions:
        return Questions(self._policy, self._tasks, self._cards, self.outbox, self._memory)

    def begin(self, answers: Collection[Any] = (), *, updated: bool = False) -> None:
        """`updated` says that the app has changed the thread's state since the last run."""
        if answers:
            self._cards.edits = edited_calls(answers)
        if updated:
            self._tasks.expect_new_ids(self._memory)
        start, guard = self._start, self._shape.guard
        self.outbox.emit(replace(start, message=guard(start.message)) if guard and start.message else start)
        self._begun = True
        if start.resumes and not self._memory.paused:
            for bubble in self._bubbles:
                if bubble.status == "stopped":
                    self._bubbles.retract(bubble)

    def draws(self, node: Scope) -> Sequence[Draw]:
        """It is called without the lock. With earlier draws no node is deferred, so it only reads."""
        work = self._tasks.at(node) if self._draws else None
        return self._draws.get(work.id, ()) if work else ()

    def feed(self, signal: Signal) -> None:
        if type(signal) is not Text:
            if self._speaking:
                self.collect_text()
            if not self.ended:
                self._route(signal)
        elif speech := self._speeches.get(signal.call):
            if speech.has_spoken and not self.outbox.observer:
                self._speaking.append(speech)
            else:
                speech.take_text()

    def urgency(self) -> int:
        """`NOW` or `SOON` if there is something to drain, else 0."""
        outbox = self.outbox
        return NOW if outbox.urgent else SOON if self._speaking or outbox.events else 0

    def collect_text(self) -> None:
        """After its first token, a message's text piles up until it is drained or anything else happens."""
        while self._speaking:
            self._speaking.popleft().take_text()

    def _route(self, signal: Signal) -> None:
        match signal:
            case Entered():
                self._entered(signal)
            case Left():
                self._left(signal)
            case Stepped():
                self._observe(StateRecord(signal.values, signal.first))
                self._answers.stepped(signal)
                self._state.step(signal)
            case CallStarted():
                self._call_started(signal.call)
            case CallEnded() if speech := self._speeches.pop(signal.call, None):
                self._call_ended(speech, signal)
            case Opened() if self._memory.anchors is None:
                self.outbox.note(TurnNote(list(signal.anchors)))
            case Finished():
                self._finished(signal)
            case Thought() if speech := self._speeches.get(signal.call):
                speech.thought(signal.text)
            case Fragments() if speech := self._speeches.get(signal.call):
                self._cards.fragments(speech, signal.fragments)
            case Wrote() if work := self._tasks.at(signal.scope):
                card = self._cards.of(signal.scope)
                self._progress.write(signal, work, card.id if card else None)
            case Discarded():
                for call in signal.calls:
                    self._bubbles.doom(digest(call.id))
            case Drew() if work := self._tasks.at(signal.scope):
                self.outbox.note(DrawNote(work.id, signal.draw))
            case Swallowed():
                node = next(scope.name for scope in signal.scope.lineage() if scope.kind == "node")
                child = self._tasks.at(signal.scope)
                self._observe(SwallowedRecord(node, signal.scope.name, child.id if child else None))
            case RawPart():
                self._observe(signal)
            case Aborted():
                self.abort(signal.failure)

    def _observe(self, record: Record) -> None:
        if observer := self.outbox.observer:
            observer(record)

    def _entered(self, signal: Entered) -> None:
        scope = signal.scope
        if scope.kind == "tool":
            if work := self._tasks.at(scope):
                self._cards.tool_starts(scope, work, signal.args)
            return
        if self._tasks.defer(scope):
            return
        launcher = self._cards.of(scope.parent)
        if entered := self._tasks.enter(scope, launcher.id if launcher else None):
            work, broke_off = entered
            self._bubbles.task_restarts(work.id, broke_off=broke_off)
            self._cards.task_restarts(work)

    def _left(self, left: Left) -> None:
        silent = left.outcome == "done" and not (left.said or left.results or left.removed)
        if silent and self._tasks.drop_deferred(left.scope):
            return
        work = self._tasks.at(left.scope)
        if work and left.questions:
            self._questions.raised(left, work)
        if left.scope.kind == "tool":
            self._cards.tool_ends(left.scope, left.outcome)
        elif work:
            if left.said or left.removed:
                self._answers.node_returned(work, left)
            self._cards.node_ends(work, left)
            self._tasks.leave(left.scope, "failed" if left.gave_up else left.outcome)

    def _call_started(self, call: Call) -> None:
        work = self._tasks.at(call.scope)
        if work is None:
            return
        verdict, policy = judge(call, self._policy), self._policy
        speech = Speech(call, work, verdict, self._tasks, self._bubbles, self.outbox, policy.reasoning)
        self._speeches[call] = speech
        self._answers.call_started(speech)
        if verdict.role:
            self._bubbles.call_starts(work.id)
        if observer := self.outbox.observer:
            prompt = content.prompt_text(call.prompt)
            observer(CallRecord(speech.id, work.id, speech.node, call.model, verdict, "start", prompt))

    def _call_ended(self, speech: Speech, ended: CallEnded) -> None:
        said, model = ended.said, speech.call.model
        speech.end(ended)
        self._cards.call_ended(speech, said.calls if said else ())
        if said:
            self._answers.call_ended(speech, said)
            if speech.verdict.role and said.text and not (speech.streamed or ended.cached):
                hint(
                    "The model %r gave no chunks, so its text arrives whole. Is its streaming turned off?",
                    model,
                )
        if ended.usage:
            self._usage = tuple(map(sum, zip(self._usage or (0, 0, 0), ended.usage, strict=True)))
        if observer := self.outbox.observer:
            call = (speech.id, speech.work.id, speech.node, model, speech.verdict, ended.outcome, ())
            text, calls_tools = (said.text, bool(said.calls)) if said else ("", False)
            observer(CallRecord(*call, speech.streamed, ended.cached, text, calls_tools))

    def _finished(self, finished: Finished) -> None:
        report = finished.answer.said[-1].text if finished.answer.said else ""
        if code := self._authors.failure_in(report):
            self.abort(failure(code, RuntimeError(report)))
            return
        pauses = bool(finished.questions or finished.breakpoint)
        self._tasks.settle_failures()
        # At a pause, the reply may not have reached its guard yet.
        if not (pauses and self._policy.committed_only):
            self._state.send_changes()
            self._answers.settle(finished.answer, self._shape.output_guard if pauses else None)
        if finished.questions:
            self._questions.ask(finished.questions)
        elif finished.breakpoint:
            self._questions.ask_to_continue(self._start.run, finished.breakpoint)
        self._end("waiting" if pauses else "cancelled", Paused() if pauses else self._done("complete"))

    def abort(self, failure: Failure | None) -> None:
        if failure is None:
            self._end("cancelled", self._done("cancelled"))
            return
        self._end("failed", self._report(failure))

    def abort_on_fault(self, error: Exception) -> None:
        """For a fault in `redact`, an observer or this package. Nothing held back is sent."""
        self.outbox.redactor = self.outbox.observer = None
        if not self._begun:
            self.outbox.emit(replace(self._start, message=None))
        self._tasks.forget()
        self.abort(failure("internal_error", error))

    def _done(self, reason: Literal["complete", "cancelled"]) -> Done:
        return Done(reason, Usage(*self._usage) if self._usage else None)

    def _end(self, ending: Ending, terminal: Terminal) -> None:
        self._speeches.clear()
        self._speaking.clear()
        outbox = self.outbox
        for event in outbox.open.closing(ending):
            if not isinstance(event, Task):
                outbox.emit(event)
        self._tasks.close_all(PAUSED if ending == "waiting" else ENDED)
        for event in outbox.open.closing("waiting" if ending == "waiting" else "cancelled"):
            outbox.emit(event)
        outbox.emit(terminal)
        outbox.urgent = self.ended = True
