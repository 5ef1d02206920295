"""Gets the answer to an interrupt. An answer is only ever one that the user gave."""

import json
from collections import deque
from collections.abc import Iterable
from typing import Any, TextIO

from graphwire.cli.policy_flags import json_or_text
from graphwire.cli.terminal.text import as_text, one_line
from graphwire.errors import BadInput
from graphwire.events import Interrupt


class NoAnswer(Exception):
    """The run stays paused. The text says why."""


class Prompt:
    """Takes the `prepared` answers in order, and then asks on `keyboard`, if there is one."""

    def __init__(self, prepared: Iterable[str], keyboard: TextIO | None, out: TextIO) -> None:
        self._prepared = deque(prepared)
        self._keyboard, self._out = keyboard, out

    def answer(self, question: Interrupt, heading: str = "") -> Any:
        while True:
            is_person = not self._prepared and self._keyboard is not None and self._keyboard.isatty()
            text = self._prepared.popleft() if self._prepared else self._read(heading, question)
            try:
                return parse_answer(question, text)
            except BadInput as error:
                if not is_person:  # a script's next line was meant for the next question
                    raise NoAnswer(str(error)) from error
                self._out.write(f"{error}\n")

    def _read(self, heading: str, question: Interrupt) -> str:
        line = ""
        if self._keyboard is not None:
            self._out.write(f"{heading}{_hint(question)}\n> ")
            self._out.flush()
            try:
                line = self._keyboard.readline()
            except (OSError, UnicodeError) as error:
                raise NoAnswer(f"Cannot read standard input: {error}. Answer with --resume VALUE.") from error
            finally:
                if not (line.endswith("\n") and self._keyboard.isatty()):  # else the terminal echoed it
                    self._out.write(f"{one_line(line)}\n")
                    self._out.flush()
        if not line:
            raise NoAnswer(f"Answer with --resume VALUE. {_hint(question)}")
        return line


def parse_answer(question: Interrupt, text: str) -> Any:
    text = text.strip()
    for names, value in _choices(question):
        if text in names:
            return value
    close = [value for names, value in _choices(question) if text.casefold() in map(str.casefold, names)]
    if len(close) == 1:
        return close[0]
    if text.startswith(("{", "[")):  # also beside options, as when a tool call is edited
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise BadInput(f"That is not valid JSON: {error}. To send it as text, quote it.") from error
    if question.options or not text:
        raise BadInput(f"{text!r} is not an answer to this question. {_hint(question)}")
    return json_or_text(text)


def _choices(question: Interrupt) -> list[tuple[list[str], Any]]:
    """What may be typed for each option. The first name is the one to show."""
    options = question.options or []
    labels = [one_line(as_text(option)) for option in options]
    if question.approval:
        words = (["approve", "yes", "y"], ["reject", "no", "n"])
        return [
            ([*names, label], option) for names, label, option in zip(words, labels, options, strict=True)
        ]
    # Numbers would be ambiguous beside options that are numbers themselves.
    mark = "#" if any(label.isdigit() for label in labels) else ""
    return [([label, f"{mark}{n}"], options[n - 1]) for n, label in enumerate(labels, 1)]


def _hint(question: Interrupt) -> str:
    if question.approval:
        return "Type approve (y) or reject (n)."
    if question.options:
        return f"Choose: {'  '.join(f'[{names[1]}] {names[0]}' for names, _ in _choices(question))}"
    return "Type text, or JSON such as true or false."
