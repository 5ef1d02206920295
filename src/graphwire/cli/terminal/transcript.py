"""Turns events into what a person reads."""

from collections import defaultdict
from typing import Any, TextIO

from graphwire.cli.terminal.blocks import Block, Blocks
from graphwire.cli.terminal.names import TaskNames
from graphwire.cli.terminal.screens import screen_for
from graphwire.cli.terminal.text import as_text, brief, one_line, printable
from graphwire.events import (
    Citation,
    Data,
    Done,
    Error,
    Event,
    Interrupt,
    Message,
    Paused,
    Reasoning,
    Stage,
    Start,
    State,
    Task,
    Token,
    Tool,
)
from graphwire.events.fold import STAGE_ENDINGS

_MARKS = {"running": ("·", "dim"), "done": ("✓", "green"), "failed": ("✗", "red"), "cancelled": ("-", "dim")}


class Transcript:
    """Call `show` with each event of one or more runs. Call `close` if they may stop short of an ending."""

    def __init__(self, out: TextIO) -> None:
        self._screen = screen_for(out)
        self._blocks = Blocks(self._screen)
        self._names = TaskNames()
        self._messages: dict[str, Block] = {}
        self._open_steps: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._tool_args: dict[str, str] = {}

    def show(self, event: Event) -> None:
        match event:
            case Token() if block := self._messages.get(event.message):
                self._blocks.append(block, event.text)
            case Reasoning() if block := self._messages.get(event.message):
                self._reasoning(block, event.text)
            case Start():
                self._screen.start()
            case Message():
                self._message(event)
            case Task():
                self._task(event)
            case Stage():
                self._stage(event)
            case Tool():
                self._tool(event)
            case Citation():
                for doc in event.docs:
                    self._line(f"  {self._names.prefix(event.task)}source: {_source(doc)}", "blue")
            case Data():
                self._line(f"  {self._names.prefix(event.task)}{event.name or 'data'}: {brief(event.value)}")
            case State():
                for key, value in event.values.items():
                    self._line(f"  {key} = {brief(value)}")
            case Interrupt():
                self._blocks.line(f"\n{question_text(event)}", "yellow")
            case Paused() | Done() | Error():
                self._end(event)

    def close(self) -> None:
        try:
            self._blocks.flush()
        finally:
            self._screen.busy.clear()
            self._screen.stop()

    def _line(self, text: str, style: str = "dim") -> None:
        self._blocks.line(text[:2] + one_line(text[2:]), style)

    def _progress(self, key: object, progress: str, text: str) -> None:
        self._screen.busy.pop(key, None)
        if progress == "running" and self._screen.is_live:
            self._screen.busy[key] = text
        elif progress in _MARKS:
            mark, style = _MARKS[progress]
            self._line(f"{mark} {text}", style)

    def _task(self, event: Task) -> None:
        self._names.see(event)
        if event.status == "start":
            return
        # A task's end settles its open steps. A waiting one keeps them, since a resume does not repeat them.
        steps = (
            self._open_steps[event.id] if event.status == "waiting" else self._open_steps.pop(event.id, {})
        )
        for stage, text in steps.items():
            self._progress((event.id, stage), event.status, text)

    def _stage(self, event: Stage) -> None:
        text = self._names.prefix(event.task) + (event.text or _stage_text(event))
        progress = STAGE_ENDINGS.get(event.status, "running")
        if progress == "running":
            self._open_steps[event.task][event.stage] = text
        else:
            self._open_steps[event.task].pop(event.stage, None)
        self._progress((event.task, event.stage), progress, text)

    def _tool(self, event: Tool) -> None:
        if event.args is not None:
            self._tool_args[event.id] = f" {brief(event.args)}"
        text = f"{self._names.prefix(event.task)}tool {event.name}{self._tool_args.get(event.id, '')}"
        if event.status == "preparing":
            self._screen.busy[event.id] = text
        else:
            result = "" if event.result is None else f" → {brief(event.result)}"
            self._progress(event.id, event.status, text + result)

    def _reasoning(self, block: Block, text: str) -> None:
        is_first = not (block.is_shown or block.pieces)
        self._blocks.append(block, "(thinking) " * is_first + text, "dim italic")

    def _message(self, event: Message) -> None:
        if event.status == "start":
            self._messages[event.id] = Block(self._names.path(event.task) or "answer")
        elif (block := self._messages.get(event.id)) is None:
            return
        elif event.status in ("retracted", "replaced"):
            self._take_back(block, event)
        else:
            if event.status == "stopped" and (block.is_shown or block.pieces):
                self._blocks.append(block, "(stopped)", "yellow")
            self._blocks.close(block)

    def _take_back(self, block: Block, event: Message) -> None:
        """Printed text cannot be erased, so the reader is told."""
        was_shown = block.is_shown
        self._blocks.withdraw(block)
        if event.status == "replaced":
            title = f"{block.title} (replaces its text above)" if was_shown else block.title
            self._messages[event.id] = block = Block(title)
            self._blocks.append(block, event.text or "")
            self._blocks.close(block)
        elif was_shown:
            self._line(f"(the text of {block.title} above is withdrawn)", "yellow")

    def _end(self, event: Paused | Done | Error) -> None:
        if isinstance(event, Error):
            self._line(f"Error: {event.message} ({event.code}, ref {event.ref})", "bold red")
        elif isinstance(event, Done) and event.reason == "cancelled":
            self._line("Cancelled.", "yellow")
        elif isinstance(event, Done) and (usage := event.usage):
            self._line(f"{usage.input_tokens} tokens in, {usage.output_tokens} out")
        self.close()


def _stage_text(event: Stage) -> str:
    status = "" if event.status in ("start", "done") else f": {event.status}"
    return f"{event.stage}{status}{f' {brief(event.data)}' if event.data else ''}"


def _source(doc: Any) -> str:
    if not isinstance(doc, dict):
        return brief(doc)
    fields = {**doc["metadata"], **doc} if isinstance(doc.get("metadata"), dict) else doc  # a Document
    names = [brief(fields[key]) for key in ("id", "title", "source", "url") if fields.get(key)]
    return " · ".join(names) or brief(doc)


def question_text(question: Interrupt) -> str:
    """Never shortened: the user must see all that they approve."""
    value = question.value
    if not isinstance(value, dict) or not value:
        return printable(f"? {'The graph is waiting.' if value is None else as_text(value)}")
    listed = ("options",) if question.options else ()
    lines = [
        as_text(item) if key == "question" else f"{key}: {as_text(item)}"
        for key, item in value.items()
        if key not in listed
    ]
    return printable("? " + "\n  ".join(lines or ["Choose one."]))
