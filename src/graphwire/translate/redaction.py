"""Applies `Policy.redact` to the content of events, even where a secret is cut across tokens."""

from collections.abc import Callable

from msgspec.structs import replace

from graphwire.events import Event, Message, Reasoning, Token
from graphwire.events.values import map_text

LOOKAHEAD = 64
"""Characters of live text held back, so that a secret up to this long is seen whole."""

_STEP = 16
_CONTENT = {
    "start": ("message",),
    "task": ("key",),
    "stage": ("stage", "text", "data"),
    "citation": ("docs",),
    "data": ("name", "value"),
    "message": ("text",),
    "tool": ("args", "result"),
    "state": ("values",),
    "interrupt": ("value", "options"),
    "error": ("message",),
}


class _Held:
    def __init__(self, sample: Token | Reasoning) -> None:
        self.sample, self.text, self.next_try = sample, "", LOOKAHEAD + _STEP


class Redactor:
    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._held: dict[str, _Held] = {}
        self._raw: dict[str, list[str]] = {}
        self._sent: dict[str, list[str]] = {}

    def filter(self, event: Event) -> list[Event]:
        if isinstance(event, Token | Reasoning):
            return self._text(event)
        if isinstance(event, Message) and event.status != "start":
            return self._close(event)
        return [self._content(event)]

    def _apply(self, text: str) -> str:
        result = self._redact(text)
        if not isinstance(result, str):
            raise TypeError(f"Policy.redact must return a string, not {type(result).__name__}.")
        return str.__str__(result)  # a subclass cannot be encoded

    def _content(self, event: Event) -> Event:
        fields = {name: map_text(getattr(event, name), self._apply) for name in _CONTENT.get(event.type, ())}
        return replace(event, **fields)

    def _text(self, event: Token | Reasoning) -> list[Event]:
        events: list[Event] = []
        held = self._held.get(event.message)
        if held is None or type(held.sample) is not type(event):
            events += self._release(held, len(held.text)) if held else ()
            held = self._held[event.message] = _Held(event)
        held.text += event.text
        if len(held.text) >= held.next_try:
            events += self._release(held, self._safe_cut(held.text))
            held.next_try = max(LOOKAHEAD, len(held.text)) * 5 // 4  # backs off, to stay linear
        return events

    def _safe_cut(self, text: str) -> int:
        """The end of a word, far enough back, at which cutting changes nothing."""
        cut = len(text) - LOOKAHEAD
        while cut and text[cut - 1].isascii() and not text[cut - 1].isspace():
            cut -= 1
        return cut if cut and self._apply(text[:cut]) + self._apply(text[cut:]) == self._apply(text) else 0

    def _release(self, held: _Held, cut: int) -> list[Event]:
        raw, held.text = held.text[:cut], held.text[cut:]
        text = self._apply(raw) if raw else ""
        if isinstance(held.sample, Token):
            self._raw.setdefault(held.sample.message, []).append(raw)
            self._sent.setdefault(held.sample.message, []).append(text)
        return [replace(held.sample, text=text)] if text else []

    def _close(self, event: Message) -> list[Event]:
        held = self._held.pop(event.id, None)
        keeps_text = event.status in ("done", "stopped")
        events = self._release(held, len(held.text)) if held and keeps_text else []
        raw, sent = "".join(self._raw.pop(event.id, ())), "".join(self._sent.pop(event.id, ()))
        if keeps_text and raw and (whole := self._apply(raw)) != sent:
            return [replace(event, status="replaced", text=whole)]
        return [*events, self._content(event)]
