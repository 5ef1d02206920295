"""Recognises text that must not pass for an answer: a hidden model's, or a middleware's failure report."""

from collections.abc import Iterator
from typing import Any

from graphwire.capture.signals import Said
from graphwire.translate.bubbles import fingerprint
from graphwire.translate.memory import HiddenNote, Memory
from graphwire.translate.outbox import Outbox
from graphwire.translate.speech import Speech
from graphwire.translate.think import without_thinking

_TELLING = 12
"""A shorter text, such as a grader's "no", turns up inside other texts by chance."""


class Authors:
    def __init__(self, outbox: Outbox, memory: Memory) -> None:
        self._outbox = outbox
        self._hidden: dict[str, Speech | None] = {note.digest: None for note in memory.notes(HiddenNote)}
        """By the fingerprint of the text, and by message id. None for a call of an earlier run."""
        self._quotable: list[tuple[str, Speech]] = []
        self._failures: dict[str, str] = {}

    def hid(self, speech: Speech, said: Said, *, remember: bool) -> None:
        text = without_thinking(said.text).strip()
        if text and said.id:
            self._hidden[said.id] = speech
        fields = _strings([call.args for call in said.calls]) if speech.call.mark == "structured" else ()
        for each in filter(None, (text, *fields)):
            self._hidden[fingerprint(each)] = speech
            if len(each) >= _TELLING:
                self._quotable.append((each, speech))
            if remember:
                self.remember(each)

    def remember(self, text: str) -> None:
        self._outbox.note(HiddenNote(fingerprint(text)))

    def writer(self, said: Said, *, quoted: bool) -> tuple[bool, Speech | None]:
        """Whether a hidden model wrote the text or, with `quoted`, a part of it; and its call, if known."""
        for key in (said.id, fingerprint(said.text)):
            if key in self._hidden:
                return True, self._hidden[key]
        quotes = (speech for text, speech in reversed(self._quotable) if text in said.text)
        speech = next(quotes, None) if quoted else None
        return speech is not None, speech

    def reported(self, report: str, code: str) -> None:
        if report:
            self._failures[report] = code

    def failure_in(self, text: str) -> str | None:
        """The error code, if the text passes on a middleware's report of a failure."""
        return next((code for report, code in self._failures.items() if report in text), None)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
