"""Drives one turn from the terminal: a run, and the runs that resume it."""

import asyncio
import signal
import threading
import uuid
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager
from typing import Any

from langgraph.types import Command

from graphwire.cli.exits import ExitCode, exit_after, say
from graphwire.cli.log_lines import LogLines
from graphwire.cli.outputs import Output
from graphwire.cli.prompt import NoAnswer, Prompt
from graphwire.cli.scratch_saver import scratch_saver
from graphwire.cli.target import Target
from graphwire.cli.terminal.transcript import question_text
from graphwire.events import Done, Event, Interrupt, OpenParts, Paused, Start, Terminal, Token
from graphwire.wire import Wire

_GRACE_SECONDS = 2


class Session:
    def __init__(
        self, target: Target, output: Output, runner: asyncio.Runner, *, sync: bool = False, **options: Any
    ) -> None:
        """`options` go to `Wire.stream`."""
        self._wire = Wire(target.graph, target.policy, checkpointer=scratch_saver(target.graph))
        self._output, self._runner = output, runner
        self._options = {"thread": str(uuid.uuid4()), **options}
        self._sync = sync
        self._cancelling = threading.Lock()
        self._open = OpenParts()
        self._questions: list[Interrupt] = []
        self._is_running = False
        self._ending: Terminal | None = None

    def converse(self, input: Any, prompt: Prompt, log: LogLines) -> ExitCode:
        while True:
            self._run(input)
            log.report()
            if not isinstance(self._ending, Paused):
                return ExitCode.DONE if isinstance(self._ending, Done) else ExitCode.FAILED
            try:
                input = Command(resume={q.id: prompt.answer(q, self._heading(q)) for q in self._questions})
            except NoAnswer as reason:
                say(f"Paused. {reason}")
                return ExitCode.PAUSED

    def _heading(self, question: Interrupt) -> str:
        """Of several questions, the one that is being answered is shown again."""
        if len(self._questions) == 1:
            return ""
        position = self._questions.index(question) + 1
        return f"\nQuestion {position} of {len(self._questions)}\n{question_text(question)}\n"

    def _run(self, input: Any) -> None:
        try:
            if self._sync:
                self._stream(input)
            else:
                self._runner.run(self._astream(input))
        except KeyboardInterrupt:
            self._end_as_cancelled()
            raise
        finally:
            self._output.close()

    def _stream(self, input: Any) -> None:
        with self._bounding_ctrl_c(), closing(self._wire.stream(input, **self._options)) as events:
            for event in events:
                self._show(event)

    async def _astream(self, input: Any) -> None:
        with self._bounding_ctrl_c():
            async with aclosing(self._wire.astream(input, **self._options)) as events:
                async for event in events:
                    self._show(event)

    def _show(self, event: Event) -> None:
        if not isinstance(event, Token):
            self._note(event)
        try:
            self._output.show(event)
        except BrokenPipeError:
            self._exit_soon(ExitCode.PIPE_CLOSED)
            raise

    def _note(self, event: Event) -> None:
        self._open.see(event)
        if isinstance(event, Start):
            self._is_running, self._ending, self._questions = True, None, []
        elif isinstance(event, Interrupt):
            self._questions.append(event)
        elif isinstance(event, Terminal):
            self._is_running, self._ending = False, event

    def _end_as_cancelled(self) -> None:
        """The stream was left early, and what reads our output still needs an ending."""
        with self._cancelling:
            if self._is_running:
                for event in [*self._open.closing("cancelled"), Done("cancelled")]:
                    self._show(event)

    @contextmanager
    def _bounding_ctrl_c(self) -> Iterator[None]:
        usual = signal.getsignal(signal.SIGINT)

        def interrupt(number: int, frame: Any) -> None:
            if callable(usual):  # else Ctrl-C is ignored, as in a background job
                self._exit_soon(ExitCode.INTERRUPTED)
                usual(number, frame)

        signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, usual)

    def _exit_soon(self, code: ExitCode) -> None:
        """A node that blocks cannot be stopped, and the clean-up would wait for it."""
        exit_after(_GRACE_SECONDS, code, self._end_as_cancelled)
