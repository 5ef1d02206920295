"""Splits a leading `<think>…</think>` from a reply, however the reply is cut into chunks."""

from typing import Literal

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkSplitter:
    def __init__(self) -> None:
        self.state: Literal["start", "thinking", "after", "answer"] = "start"
        self._space: list[str] = []
        self._held = ""

    def feed(self, piece: str) -> tuple[str, str]:
        """The reasoning and the answer text that are now certain."""
        if self.state == "answer":
            return "", piece
        text, reasoning, self._held = self._held + piece, "", ""
        if self.state == "start":
            body = text.lstrip()
            self._space.append(text[: len(text) - len(body)])
            if body.startswith(_OPEN):
                self.state, text = "thinking", body[len(_OPEN) :]
            elif _OPEN.startswith(body):
                self._held = body
                return "", ""
            else:
                self.state, text = "answer", "".join(self._space) + body
        if self.state == "thinking":
            reasoning, closed, text = text.partition(_CLOSE)
            if closed:
                self.state = "after"
            elif (tag := reasoning.rfind("<")) >= 0 and _CLOSE.startswith(reasoning[tag:]):
                reasoning, self._held = reasoning[:tag], reasoning[tag:]
        if self.state == "after" and (text := text.lstrip()):
            self.state = "answer"
        return reasoning, text

    def finish(self) -> tuple[str, str]:
        held, self._held = self._held, ""
        if self.state == "thinking":
            return held, ""
        return "", "".join(self._space) + held if held else ""


def without_thinking(text: str) -> str:
    if text.lstrip()[:1] not in ("", _OPEN[0]):
        return text
    splitter = ThinkSplitter()
    return splitter.feed(text)[1] + splitter.finish()[1]
